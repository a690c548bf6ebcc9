//! The `electrical` system: a battery and an alternator for each engine feed a main bus, and the main
//! bus feeds circuits.

mod battery;
mod circuit;

use battery::Battery;
use circuit::{Circuit, CircuitKeys};
use ironbird_flight::values::Output;
use ironbird_world::config::{KeyError, require, within};
use schemars::JsonSchema;
use serde::Deserialize;

use super::engine_drive::EngineDrive;
use crate::simulation::component::{Component, context::Context, setup::Setup};

const MAX_CIRCUITS: usize = 64;
/// An alternator gives nothing below this share of the speed at which it gives its all.
const CUT_IN_SHARE: f64 = 0.25;
/// Equipment works above this share of the regulated voltage.
const MIN_VOLTAGE_SHARE: f64 = 0.65;
/// A battery with less charge cannot turn a starter.
const MIN_STARTING_CHARGE: f64 = 0.2;

/// The electrical system has a master switch, a battery, an alternator on each engine, and circuits.
/// List it before the components that it powers.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys {
    /// The voltage that the alternators hold, such as 14 or 28.
    regulated_v: f64,
    /// The battery's capacity.
    battery_ah: f64,
    /// The greatest current of each alternator.
    alternator_a: f64,
    /// The engine's speed from which an alternator can give that current.
    alternator_rpm: f64,
    /// The current of each piston engine's starter, whose circuit is called `starter`.
    #[serde(default)]
    starter_a: f64,
    /// The current of each piston engine's electric pump, whose circuit is called `fuel_pump`.
    #[serde(default)]
    fuel_pump_a: f64,
    /// Up to 64 more circuits.
    #[serde(default)]
    circuits: Vec<CircuitKeys>,
}

struct Alternator {
    drive: EngineDrive,
    switch: Output,
    failed: Output,
}

pub(crate) struct Electrical {
    regulated_v: f64,
    alternator_a: f64,
    alternator_rpms: [f64; 2],
    battery: Battery,
    alternators: Vec<Alternator>,
    starters: Vec<Circuit>,
    circuits: Vec<Circuit>,
    master: Output,
    bus_failed: Output,
    bus_v: Output,
    alternators_a: Output,
}

pub(crate) fn build(keys: Keys, setup: &mut Setup<'_>) -> Result<Electrical, KeyError> {
    require("regulated_v", keys.regulated_v, 1.0..=1000.0)?;
    require("battery_ah", keys.battery_ah, 0.1..=1e4)?;
    require("alternator_a", keys.alternator_a, 0.0..=1e4)?;
    require("alternator_rpm", keys.alternator_rpm, 100.0..=1e5)?;
    require("starter_a", keys.starter_a, 0.0..=1e4)?;
    require("fuel_pump_a", keys.fuel_pump_a, 0.0..=1e4)?;
    if keys.circuits.len() > MAX_CIRCUITS {
        return Err(KeyError::at("circuits", format!("there can be {MAX_CIRCUITS} circuits")));
    }
    setup.step_slowly();
    let battery = Battery::new(keys.battery_ah, setup)?;
    let mut systems = setup.values.systems();
    let mut electrical = Electrical {
        regulated_v: keys.regulated_v,
        alternator_a: keys.alternator_a,
        alternator_rpms: [CUT_IN_SHARE * keys.alternator_rpm, keys.alternator_rpm],
        battery,
        alternators: Vec::new(),
        starters: Vec::new(),
        circuits: Vec::new(),
        master: systems.switch(
            "switches.master",
            "The master switch, which connects the battery. No alternator works without it",
            true,
        )?,
        bus_failed: systems
            .failure("main_bus", "A failure that takes all electrical power away")?,
        bus_v: systems.gauge("electrical.bus_v", "v", "The voltage of the main bus")?,
        alternators_a: systems.gauge(
            "electrical.alternators_a",
            "a",
            "The current that all the alternators give together",
        )?,
    };
    for drive in EngineDrive::all(setup) {
        electrical.add_engine(drive, &keys, setup)?;
    }
    for (index, keys) in keys.circuits.into_iter().enumerate() {
        let circuit = Circuit::new(keys, &electrical.circuits, setup);
        electrical.circuits.push(circuit.map_err(within(&["circuits", &format!("[{index}]")]))?);
    }
    Ok(electrical)
}

impl Electrical {
    /// Adds an engine's alternator, and the circuits of a piston engine's starter and pump.
    fn add_engine(
        &mut self,
        drive: EngineDrive,
        keys: &Keys,
        setup: &mut Setup<'_>,
    ) -> Result<(), KeyError> {
        let mut circuit = |name: &str, load_a: f64, powered: &str, demand: &str| {
            let systems = setup.values.systems();
            let Some(is_live) = systems.find(&drive.path(powered)) else { return Ok(None) };
            let demand = systems.find(&drive.path(demand));
            Circuit::feeding(is_live, &drive.below(name), load_a, demand, setup).map(Some)
        };
        let starter =
            circuit("starter", keys.starter_a, "engine.starter_powered", "engine.starter_engaged")?;
        let pump =
            circuit("fuel_pump", keys.fuel_pump_a, "engine.pump_powered", "switches.fuel_pump")?;
        self.starters.extend(starter);
        self.circuits.extend(pump);

        let mut systems = setup.values.systems();
        self.alternators.push(Alternator {
            switch: systems.switch(
                &drive.path("switches.alternator"),
                "The alternator's switch",
                true,
            )?,
            failed: systems.failure(&drive.below("alternator"), "A failure of the alternator")?,
            drive,
        });
        Ok(())
    }

    /// The most that the alternators could give now.
    fn available_a(&self, context: &Context<'_>) -> f64 {
        let mut share = 0.0;
        for Alternator { drive, switch, failed } in &self.alternators {
            if context.is_on(*switch) && !context.is_on(*failed) {
                share += drive.output_share(context, self.alternator_rpms);
            }
        }
        share * self.alternator_a
    }
}

impl Component for Electrical {
    fn step(&mut self, context: &mut Context<'_>) {
        let is_connected = context.is_on(self.master) && !context.is_on(self.bus_failed);
        let available_a = if is_connected { self.available_a(context) } else { 0.0 };
        let has_battery = self.battery.voltage_share(context, 0.0) > MIN_VOLTAGE_SHARE;
        let is_live = is_connected && (has_battery || available_a > 0.0);
        let can_start = is_live && self.battery.usable_charge(context) > MIN_STARTING_CHARGE;

        let mut load_a = 0.0;
        for starter in &self.starters {
            load_a += starter.update(context, can_start);
        }
        for circuit in &self.circuits {
            load_a += circuit.update(context, is_live);
        }

        let supplied_a = available_a.min(load_a + self.battery.wanted_a(context));
        let battery_a =
            if has_battery { supplied_a - load_a } else { (supplied_a - load_a).max(0.0) };
        let voltage_share = if !is_live {
            0.0
        } else if available_a > load_a {
            1.0
        } else {
            self.battery.voltage_share(context, -battery_a).max(available_a / load_a.max(1.0))
        };
        self.battery.pass(context, battery_a);
        context.set(self.bus_v, voltage_share * self.regulated_v);
        context.set(self.alternators_a, supplied_a);
    }

    fn settle(&mut self, context: &mut Context<'_>) {
        self.step(context);
    }
}
