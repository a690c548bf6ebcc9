//! The names and descriptions of an entity's values.

use std::ops::{Range, RangeInclusive};

use ironbird_world::config::unknown;
use ironbird_world::property::{PropertyInfo, PropertyName};
use zerocopy::IntoBytes;

use super::handles::Handle;

/// What each value in an entity's array is.
#[derive(Clone, Default)]
pub struct Layout {
    /// The published values, in the order in which a frame holds them.
    pub properties: Vec<PropertyInfo>,
    /// The handle of each property. The handles are in no particular order.
    pub handles: Vec<Handle>,
    /// The values that snapshots hold, and frames do not.
    pub inner: Vec<InnerValue>,
    /// The properties of systems that are not shown, because a user has declared their names.
    pub shadowed: Vec<PropertyName>,
    /// The controls that a trim moves, besides those among the signals.
    pub trimmed_controls: Vec<Handle>,
}

/// State that is not published, and that may be several numbers wide.
#[derive(Clone, Debug, PartialEq)]
pub struct InnerValue {
    /// The name under which a snapshot stores it.
    pub name: String,
    /// The positions of its numbers in the entity's array.
    pub indices: Range<usize>,
    /// A snapshot in which any of the numbers is outside this range is implausible.
    pub(crate) plausible_range: Option<RangeInclusive<f64>>,
}

impl Layout {
    /// Whether the two layouts describe the same values in the same positions.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.handles == other.handles
            && self.inner == other.inner
            && self.properties.as_bytes() == other.properties.as_bytes()
    }

    /// The index of a property in [`Self::properties`], or a message that names the nearest.
    pub fn find(&self, name: &str) -> Result<usize, String> {
        let names = || self.properties.iter().map(|info| info.name.as_str());
        names().position(|known| known == name).ok_or_else(|| unknown("property", name, names()))
    }

    /// The name of the property or inner value that `handle` is part of.
    pub fn name_of(&self, handle: Handle) -> Option<&str> {
        if let Some(index) = self.index_of(handle) {
            return Some(self.properties[index].name.as_str());
        }
        let inner = self.inner.iter().find(|inner| inner.indices.contains(&handle.index()))?;
        Some(&inner.name)
    }

    /// The index in [`Self::properties`] of the value at `handle`, if that value is published.
    pub(super) fn index_of(&self, handle: Handle) -> Option<usize> {
        self.handles.iter().position(|&known| known == handle)
    }
}

/// Whether a snapshot may hold an inner value of this name for an entity that has none.
///
/// Release 0.1 wrote the state of every built-in load model for every vehicle, whether or not the
/// vehicle had that model.
pub fn is_optional_inner_value(name: &str) -> bool {
    const NAMES: [&str; 11] = [
        "state.reference_area_m2",
        "state.reference_span_m",
        "state.reference_chord_m",
        "state.force_coefficients",
        "state.lift_coefficient",
        "state.drag_coefficient",
        "state.moment_coefficients",
        "state.thrust_n",
        "state.thrust_moment_nm",
        "state.rotor_thrusts",
        "state.treads_m",
    ];
    NAMES.contains(&name)
}
