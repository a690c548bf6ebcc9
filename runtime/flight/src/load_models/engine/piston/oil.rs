//! The oil's pressure, a leak, and the seizure that follows it.

use ironbird_world::config::KeyError;

use crate::load_models::context::LoadContext;
use crate::load_models::engine::names::EngineNames;
use crate::load_models::setup::LoadSetup;
use crate::values::{Memory, Output};

/// The relief valve holds warm oil at this pressure, which is 75 psi, from this share of the rated speed.
const RELIEF_PA: f64 = 517e3;
const RELIEF_SPEED: f64 = 0.55;
/// Each kelvin below this temperature adds this share to the pressure.
const WARM_DEGC: f64 = 85.0;
const THICKENING_PK: f64 = 0.004;
/// A leak empties the sump in this time. The pump draws air once less than this share is left.
const LEAK_S: f64 = 60.0;
const LOW_OIL: f64 = 0.5;
/// An engine that turns at its rated speed with no oil seizes after this time.
const SEIZURE_S: f64 = 60.0;
/// The torque that a seized engine resists with, as a share of the rated one.
const SEIZED_FRICTION: f64 = 2.0;

pub(super) struct Oil {
    leak: Output,
    /// The share of the oil that has been lost, and how near the engine is to seizing.
    state: Memory<2>,
}

pub(super) struct Lubrication {
    pub(super) pressure_pa: f64,
    pub(super) lost: f64,
    /// What wear adds to the friction, as a share of the rated torque.
    pub(super) friction: f64,
}

impl Lubrication {
    /// Whether there is oil for the governor's own pump.
    pub(super) fn feeds_governor(&self) -> bool {
        self.lost < 1.0
    }
}

impl Oil {
    pub(super) fn new(names: EngineNames<'_>, setup: &mut LoadSetup<'_>) -> Result<Self, KeyError> {
        Ok(Self {
            leak: setup.values.systems().switch(
                &names.path("failures.oil_leak"),
                "A failure that loses the oil within a minute. The engine seizes about a minute later",
                false,
            )?,
            state: setup.memory(&names.path("engine.oil"))?,
        })
    }

    /// Gives the engine all its oil again. A leak then starts afresh.
    pub(super) fn refill(&self, context: &mut LoadContext<'_>) {
        *context.memory(self.state) = [0.0; 2];
    }

    #[inline]
    pub(super) fn advance(
        &self,
        context: &mut LoadContext<'_>,
        speed: f64,
        oil_degc: f64,
    ) -> Lubrication {
        let mut lost = 0.0;
        let mut wear = 0.0;
        let mut supply = 1.0;
        if context.is_on(self.leak) {
            [lost, wear] = *context.memory(self.state);
            lost = (lost + context.step_s / LEAK_S).min(1.0);
            supply = ((1.0 - lost) / LOW_OIL).min(1.0);
            wear = (wear + (1.0 - supply) * speed * context.step_s / SEIZURE_S).min(1.0);
        }
        *context.memory(self.state) = [lost, wear];
        let pumped = (speed * (1.0 / RELIEF_SPEED)).min(1.0);
        let thickness = (1.0 + THICKENING_PK * (WARM_DEGC - oil_degc)).max(0.0);
        let wear_squared = wear * wear;
        Lubrication {
            pressure_pa: RELIEF_PA * pumped * thickness * supply,
            lost,
            friction: SEIZED_FRICTION * wear_squared * wear_squared * wear_squared,
        }
    }
}
