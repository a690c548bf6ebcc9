//! An `ironbird` command with one component of its own. The component lights a lamp when the
//! engine has been at full power for too long.

use std::process::ExitCode;

use ironbird::world::config::KeyError;
use ironbird::world::property::{Kind, PropertyInfo};
use ironbird::{Component, Context, Memory, Output, Plugins, Reading, Setup};
use serde::Deserialize;

/// The keys that a scenario gives the component.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    limit_s: f64,
}

struct PowerLimit {
    limit_s: f64,
    throttle: Reading,
    lamp: Output,
    /// One number that changes in flight. Ironbird holds it, so snapshots and resets include it.
    elapsed_s: Memory<1>,
}

impl PowerLimit {
    fn new(keys: Keys, setup: &mut Setup<'_>) -> Result<Self, KeyError> {
        let description = "Whether the engine has been at full power for too long";
        let lamp = PropertyInfo::new("lamps.power_limit", Kind::Bool, "", description);
        Ok(Self {
            limit_s: keys.limit_s,
            throttle: setup.reading("controls.throttle")?,
            lamp: setup.declare(lamp, 0.0)?,
            elapsed_s: setup.memory("power_limit.elapsed_s")?,
        })
    }
}

impl Component for PowerLimit {
    /// Runs once in each frame.
    fn step(&mut self, context: &mut Context<'_>) {
        let is_at_full_power = context.get(self.throttle) > 0.95;
        let step_s = context.step_s;
        let [elapsed_s] = context.memory(self.elapsed_s);
        *elapsed_s = if is_at_full_power { *elapsed_s + step_s } else { 0.0 };
        let is_lit = *elapsed_s > self.limit_s;
        context.set(self.lamp, f64::from(is_lit));
    }
}

fn main() -> ExitCode {
    ironbird::main_with(&Plugins::default().component("power_limit", PowerLimit::new))
}
