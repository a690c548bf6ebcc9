//! A `sim.*` property of the environment, which the scenario's key of the same name starts.

use std::ops::RangeInclusive;

use ironbird_flight::values::LayoutBuilder;
use ironbird_world::config::{KeyError, require};
use ironbird_world::property::{Kind, PropertyInfo};

use crate::simulation::properties::table::PropertyTable;
use crate::simulation::properties::typed_handle::TypedHandle;

pub(super) struct Setting {
    key: &'static str,
    range: RangeInclusive<f64>,
    default: f64,
    pub(super) handle: TypedHandle<f64>,
}

impl Setting {
    /// Declares `sim.SECTION.KEY`. A scenario's own property of that name would hide it.
    pub(super) fn declare(
        builder: &mut LayoutBuilder,
        section: &str,
        key: &'static str,
        unit: &str,
        description: &str,
        range: RangeInclusive<f64>,
        default: f64,
    ) -> Self {
        let info = PropertyInfo::new(&format!("{section}.{key}"), Kind::Float, unit, description);
        let info = info.writable(*range.start(), *range.end());
        let handle = TypedHandle::declare_hideable(builder, info, default);
        Self { key, range, default, handle }
    }

    pub(super) fn configure(
        &self,
        sim: &mut PropertyTable,
        given: Option<f64>,
    ) -> Result<(), KeyError> {
        let value = given.unwrap_or(self.default);
        require(self.key, value, self.range.clone())?;
        sim.set(self.handle, value);
        sim.initial_mut()[self.handle.untyped()] = value;
        Ok(())
    }
}
