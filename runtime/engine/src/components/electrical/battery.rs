//! A lead-acid battery: its voltage, its charge, and what it takes from an alternator.

use ironbird_flight::values::Output;
use ironbird_world::config::KeyError;

use crate::simulation::component::{context::Context, setup::Setup};

/// The voltage at rest when nearly flat and when full, as shares of the regulated voltage.
const REST_SHARES: [f64; 2] = [0.82, 0.9];
/// Below this charge the voltage collapses.
const FLAT_CHARGE: f64 = 0.05;
/// A current of one capacity in an hour lowers the voltage by this share.
const SAG_SHARE: f64 = 0.016;
/// A flat battery takes this many capacities in an hour. The current falls as it fills.
const CHARGING_RATE: f64 = 3.0;
const SECONDS_PER_HOUR: f64 = 3600.0;

pub(super) struct Battery {
    capacity_ah: f64,
    charge: Output,
    current_a: Output,
    failed: Output,
}

impl Battery {
    pub(super) fn new(capacity_ah: f64, setup: &mut Setup<'_>) -> Result<Self, KeyError> {
        let mut systems = setup.values.systems();
        Ok(Self {
            capacity_ah,
            charge: systems.lever(
                "electrical.battery_charge",
                "The battery's charge, from flat to full. An instructor may write it",
                1.0,
            )?,
            current_a: systems.gauge(
                "electrical.battery_a",
                "a",
                "What the ammeter shows: the battery's current, with charging positive",
            )?,
            failed: systems.failure("battery", "A failure that cuts the battery off")?,
        })
    }

    /// The share of its full charge that the battery can give.
    pub(super) fn usable_charge(&self, context: &Context<'_>) -> f64 {
        if context.is_on(self.failed) { 0.0 } else { context.get(self.charge) }
    }

    /// The voltage while the battery gives this current, as a share of the regulated voltage.
    pub(super) fn voltage_share(&self, context: &Context<'_>, drawn_a: f64) -> f64 {
        let charge = self.usable_charge(context);
        let [flat_share, full_share] = REST_SHARES;
        let rest_share = flat_share + (full_share - flat_share) * charge;
        let sag_share = SAG_SHARE * drawn_a / self.capacity_ah;
        rest_share * (charge / FLAT_CHARGE).min(1.0) * (1.0 - sag_share).max(0.0)
    }

    /// The current that the battery would take at the regulated voltage.
    pub(super) fn wanted_a(&self, context: &Context<'_>) -> f64 {
        if context.is_on(self.failed) {
            return 0.0;
        }
        CHARGING_RATE * self.capacity_ah * (1.0 - context.get(self.charge))
    }

    /// Passes this current for one step. A positive current charges the battery.
    pub(super) fn pass(&self, context: &mut Context<'_>, current_a: f64) {
        let change = current_a * context.step_s / (self.capacity_ah * SECONDS_PER_HOUR);
        context.set(self.charge, (context.get(self.charge) + change).clamp(0.0, 1.0));
        context.set(self.current_a, current_a);
    }
}
