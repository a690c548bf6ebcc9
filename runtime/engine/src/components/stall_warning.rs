//! The `stall_warning` sensor: a vane that sounds a horn above an angle of attack.

use ironbird_flight::values::Output;
use ironbird_world::config::{KeyError, require};
use ironbird_world::entity::EntityKind;
use ironbird_world::property::{Kind, PropertyInfo};
use schemars::JsonSchema;
use serde::Deserialize;

use super::power::Power;
use crate::simulation::component::{Component, context::Context, setup::Setup};

/// The vane needs this much airflow to move it.
const MIN_AIRFLOW_MPS: f64 = 12.0;
/// Beyond this angle of attack the air comes from behind, and does not lift the vane.
const MAX_ALPHA_DEG: f64 = 120.0;

/// This component gives the property `stall_warning`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct StallKeys {
    /// The angle of attack above which the warning is on. It is on only while air crosses the
    /// wing's chord at over 12 m/s.
    alpha_deg: f64,
    /// The circuit without which the warning is off. By default it needs none, like a reed horn.
    power: Option<String>,
}

pub(crate) struct StallWarning {
    min_alpha_deg: f64,
    horn: Output,
    power: Power,
}

pub(crate) fn build(keys: StallKeys, setup: &mut Setup<'_>) -> Result<StallWarning, KeyError> {
    setup.require_kind(EntityKind::FixedWing)?;
    require("alpha_deg", keys.alpha_deg, 0.0..=90.0)?;
    let horn =
        PropertyInfo::new("stall_warning", Kind::Bool, "", "Whether the wing is near its stall");
    Ok(StallWarning {
        min_alpha_deg: keys.alpha_deg,
        horn: setup.declare(horn, 0.0)?,
        power: Power::find(setup, "power", keys.power.as_deref())?,
    })
}

impl Component for StallWarning {
    fn sense(&mut self, context: &mut Context<'_>) {
        let signals = context.signals();
        let is_steep = (self.min_alpha_deg..MAX_ALPHA_DEG).contains(&signals.alpha_deg);
        // Air that flows along the span does not lift the vane.
        let is_lifted = is_steep
            && signals.equivalent_airspeed_mps * libm::cos(signals.beta_deg.to_radians())
                > MIN_AIRFLOW_MPS;
        context.set(self.horn, f64::from(is_lifted && self.power.is_on(context)));
    }
}
