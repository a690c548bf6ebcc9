//! Short ways for the built-in components to find and declare the usual kinds of property.

use std::ops::RangeInclusive;

use ironbird_flight::values::{Output, Reading};
use ironbird_world::config::{KeyError, within};
use ironbird_world::entity::EntityKind;
use ironbird_world::property::{Kind, PropertyInfo};

use crate::simulation::component::setup::Setup;

impl Setup<'_> {
    /// Refuses an entity of any other kind.
    pub(super) fn require_kind(&self, kind: EntityKind) -> Result<(), KeyError> {
        if self.kind() == kind {
            return Ok(());
        }
        let message = format!(
            "this component is for the kind {}, and the type's is {}",
            kind.name(),
            self.kind().name()
        );
        Err(KeyError::at("type", message))
    }

    /// Finds the property `name`, which the component's `key` gives. An error is at that key.
    pub(super) fn reading_at_key(&self, key: &str, name: &str) -> Result<Reading, KeyError> {
        self.reading(name).map_err(within(&[key]))
    }

    /// Declares a number that only the component writes.
    pub(super) fn declare_gauge(
        &mut self,
        name: &str,
        unit: &str,
        description: &str,
    ) -> Result<Output, KeyError> {
        self.declare(PropertyInfo::new(name, Kind::Float, unit, description), 0.0)
    }

    /// Declares a gauge that is never negative.
    pub(super) fn declare_magnitude(
        &mut self,
        name: &str,
        unit: &str,
        description: &str,
    ) -> Result<Output, KeyError> {
        self.declare(PropertyInfo::new(name, Kind::Float, unit, description).never_negative(), 0.0)
    }

    /// Declares a switch that clients may set, and that starts off.
    pub(super) fn declare_switch(
        &mut self,
        name: &str,
        description: &str,
    ) -> Result<Output, KeyError> {
        self.declare(PropertyInfo::new(name, Kind::Bool, "", description).writable(0.0, 1.0), 0.0)
    }

    /// Declares a number that clients may set, and that starts as near to 0 as its range allows.
    pub(super) fn declare_knob(
        &mut self,
        name: &str,
        unit: &str,
        description: &str,
        range: RangeInclusive<f64>,
    ) -> Result<Output, KeyError> {
        let info = PropertyInfo::new(name, Kind::Float, unit, description)
            .writable(*range.start(), *range.end());
        self.declare(info, 0.0_f64.clamp(info.min, info.max))
    }
}
