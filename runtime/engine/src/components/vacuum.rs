//! The `vacuum` system: a pump on each engine, and the suction that spins the gyros.

use ironbird_flight::values::Output;
use ironbird_world::config::{KeyError, require};
use schemars::JsonSchema;
use serde::Deserialize;

use super::engine_drive::EngineDrive;
use crate::simulation::component::{Component, context::Context, setup::Setup};

pub(super) const SUCTION: &str = "vacuum.suction_pa";

/// Each engine drives a vacuum pump. Any one of them is enough for `vacuum.suction_pa`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys {
    /// The suction that the regulator holds.
    suction_pa: f64,
    /// The engine's speed from which a pump gives that suction.
    full_rpm: f64,
}

struct Pump {
    drive: EngineDrive,
    failed: Output,
}

pub(crate) struct Vacuum {
    keys: Keys,
    pumps: Vec<Pump>,
    suction_pa: Output,
}

pub(crate) fn build(keys: Keys, setup: &mut Setup<'_>) -> Result<Vacuum, KeyError> {
    require("suction_pa", keys.suction_pa, 1e3..=1e5)?;
    require("full_rpm", keys.full_rpm, 100.0..=1e5)?;
    setup.step_slowly();
    let mut pumps = Vec::new();
    for drive in EngineDrive::all(setup) {
        let name = drive.below("vacuum_pump");
        let failed = setup.values.systems().failure(&name, "A failure of the vacuum pump")?;
        pumps.push(Pump { drive, failed });
    }
    let text = "The suction that spins the attitude and heading gyros";
    Ok(Vacuum { keys, pumps, suction_pa: setup.values.systems().gauge(SUCTION, "pa", text)? })
}

impl Component for Vacuum {
    fn step(&mut self, context: &mut Context<'_>) {
        let mut share: f64 = 0.0;
        for Pump { drive, failed } in &self.pumps {
            if !context.is_on(*failed) {
                share = share.max(drive.output_share(context, [0.0, self.keys.full_rpm]));
            }
        }
        context.set(self.suction_pa, share * self.keys.suction_pa);
    }

    fn settle(&mut self, context: &mut Context<'_>) {
        self.step(context);
    }
}
