//! The key `power`, by which a component depends on a circuit.

use ironbird_flight::values::Reading;
use ironbird_world::config::KeyError;

use crate::simulation::component::{context::Context, setup::Setup};

/// The supply of a component. One whose keys name no circuit always has power.
#[derive(Clone, Copy)]
pub(super) struct Power(Option<Reading>);

impl Power {
    /// Finds the property that the component's `key` names.
    pub(super) fn find(
        setup: &mut Setup<'_>,
        key: &str,
        name: Option<&str>,
    ) -> Result<Self, KeyError> {
        let Some(name) = name else { return Ok(Self(None)) };
        // A user's property may hide the circuit's, and must not leave the component without power.
        match setup.values.systems().find(name) {
            Some(circuit) => Ok(Self(Some(circuit.into()))),
            None => Ok(Self(Some(setup.reading_at_key(key, name)?))),
        }
    }

    #[inline]
    pub(super) fn is_on(self, context: &Context<'_>) -> bool {
        self.0.is_none_or(|circuit| context.is_on(circuit))
    }
}
