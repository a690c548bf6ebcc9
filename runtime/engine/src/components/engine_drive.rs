//! The shafts by which engines drive their accessories, such as an alternator or a vacuum pump.

use ironbird_flight::EngineNames;
use ironbird_flight::values::Output;

use crate::simulation::component::{context::Context, setup::Setup};

pub(super) struct EngineDrive {
    name: Option<String>,
    /// An engine that is not a piston engine has no speed.
    rpm: Option<Output>,
}

impl EngineDrive {
    /// One drive for each piston engine. A vehicle that has none gets one drive, which turns at full
    /// speed while `engine.running` is on.
    pub(super) fn all(setup: &mut Setup<'_>) -> Vec<Self> {
        let systems = setup.values.systems();
        let mut drives = Vec::new();
        for name in systems.piston_engines() {
            let rpm = systems.find(&EngineNames(name.as_deref()).path("engine.rpm"));
            drives.push(Self { name, rpm });
        }
        if drives.is_empty() {
            drives.push(Self { name: None, rpm: None });
        }
        drives
    }

    /// This engine's form of a path that an engine with no name has.
    pub(super) fn path(&self, plain: &str) -> String {
        EngineNames(self.name.as_deref()).path(plain)
    }

    /// A name within a group, such as `breakers`, with this engine's name before it.
    pub(super) fn below(&self, plain: &str) -> String {
        match &self.name {
            Some(name) => format!("{name}.{plain}"),
            None => plain.into(),
        }
    }

    /// The share of its output that an accessory gives, if that grows evenly between these speeds.
    pub(super) fn output_share(&self, context: &Context<'_>, [min_rpm, full_rpm]: [f64; 2]) -> f64 {
        match self.rpm {
            Some(rpm) => ((context.get(rpm) - min_rpm) / (full_rpm - min_rpm)).clamp(0.0, 1.0),
            None => context.signals().engine_running,
        }
    }
}
