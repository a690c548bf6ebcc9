//! A ring of fixed-pitch rotors, with the mixer that shares the demands among them.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3};
use ironbird_world::config::{KeyError, require, require_positive, within};
use ironbird_world::entity::EntityKind::Multirotor;
use schemars::JsonSchema;
use serde::Deserialize;

use super::characteristics::{Characteristics, RotorRing};
use super::context::LoadContext;
use super::descriptor::{Descriptor, KindRestriction, Sections, TypeFile};
use super::loads::Loads;
use super::model::LoadModel;
use super::setup::LoadSetup;
use crate::atmosphere::SEA_LEVEL_DENSITY_KGPM3;
use crate::values::Memory;

const MAX_ROTORS: usize = 8;

pub(super) const DESCRIPTOR: Descriptor = Descriptor {
    name: "rotors",
    register: |registry, name| registry.add(name, Keys::build),
    entry_schema: Keys::json_schema,
    section_keys: &["rotors"],
    sections_schema: RotorSections::json_schema,
    restrictions: &[KindRestriction { key: &["rotors"], kinds: &[Multirotor] }],
    read_sections: |file| Ok(Box::new(file.parse::<RotorSections>(&["rotors"])?)),
};

#[derive(Debug, Deserialize, JsonSchema)]
struct RotorSections {
    /// The rotors of a multirotor.
    rotors: Option<Keys>,
}

/// The rotors of a multirotor are evenly spaced, with none straight ahead. They turn in alternate
/// directions.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Keys {
    /// The number of rotors: 4, 6 or 8.
    count: usize,
    /// The distance from the centre of gravity to each rotor.
    arm_m: f64,
    /// The full thrust of each rotor, at sea level.
    thrust_n: f64,
    /// The time constant with which a rotor follows its demand.
    lag_s: f64,
    /// A rotor's reaction torque, divided by its thrust.
    torque_per_thrust_m: f64,
}

struct Rotors {
    keys: Keys,
    /// For each rotor, how its thrust rolls, pitches and yaws the body, from -1 to 1.
    mixer: [DVec3; MAX_ROTORS],
    /// Each rotor's share of its greatest thrust.
    thrust_shares: Memory<MAX_ROTORS>,
}

impl Sections for RotorSections {
    fn missing(&self, file: &TypeFile<'_>) -> Option<&'static str> {
        if file.kind == Multirotor && self.rotors.is_none() && !file.lists_loads {
            return Some("[rotors]");
        }
        None
    }

    fn check(&self, _file: &TypeFile<'_>) -> Result<(), KeyError> {
        let Some(keys) = &self.rotors else { return Ok(()) };
        keys.check().map_err(within(&["rotors"]))
    }

    fn build(&self, setup: &mut LoadSetup<'_>) -> Result<Option<Box<dyn LoadModel>>, KeyError> {
        let Some(keys) = self.rotors else { return Ok(None) };
        Ok(Some(Box::new(keys.build(setup)?)))
    }
}

impl Keys {
    fn check(&self) -> Result<(), KeyError> {
        if ![4, 6, MAX_ROTORS].contains(&self.count) {
            return Err(KeyError::at("count", "`count` must be 4, 6 or 8"));
        }
        require_positive("arm_m", self.arm_m)?;
        require_positive("thrust_n", self.thrust_n)?;
        require_positive("torque_per_thrust_m", self.torque_per_thrust_m)?;
        require("lag_s", self.lag_s, 0.0..=10.0)
    }

    fn build(self, setup: &mut LoadSetup<'_>) -> Result<Rotors, KeyError> {
        self.check()?;
        let mut mixer = [DVec3::ZERO; MAX_ROTORS];
        for (rotor, row) in mixer[..self.count].iter_mut().enumerate() {
            let direction = DVec2::from_angle(TAU * (rotor as f64 + 0.5) / self.count as f64);
            let yaw = if rotor % 2 == 0 { 1.0 } else { -1.0 };
            *row = DVec3::new(-direction.y, direction.x, yaw);
        }
        let thrust_shares = setup.values.unique_memory("state.rotor_thrusts");
        setup.values.set_plausible_range(thrust_shares, 0.0..=1.0);
        Ok(Rotors { keys: self, mixer, thrust_shares })
    }

    fn moment_arms_m(&self) -> DVec3 {
        DVec3::new(self.arm_m, self.arm_m, self.torque_per_thrust_m)
    }
}

impl Rotors {
    /// Moves each rotor's thrust this `fraction` of the way to its demand.
    fn spool(&self, context: &mut LoadContext<'_>, fraction: f64) {
        let signals = context.signals();
        let moment_demand =
            DVec3::new(signals.rotors_roll, signals.rotors_pitch, signals.rotors_yaw);
        let throttle = signals.engine_throttle;
        let running = signals.engine_running;
        let shares = context.memory(self.thrust_shares);
        for (share, &row) in shares.iter_mut().zip(&self.mixer[..self.keys.count]) {
            let demand = (throttle + moment_demand.dot(row)).clamp(0.0, 1.0);
            *share += (demand * running - *share) * fraction;
        }
    }

    fn shares<'a>(&self, context: &'a LoadContext<'_>) -> &'a [f64] {
        &context.values[self.thrust_shares][..self.keys.count]
    }
}

impl LoadModel for Rotors {
    fn loads(&mut self, context: &mut LoadContext<'_>) -> Loads {
        let full_thrust_n = self.keys.thrust_n * context.density_kgpm3() / SEA_LEVEL_DENSITY_KGPM3;
        let shares = self.shares(context);
        let moment_shares: DVec3 =
            shares.iter().zip(&self.mixer).map(|(share, row)| row * share).sum();
        Loads::new(
            DVec3::NEG_Z * full_thrust_n * shares.iter().sum::<f64>(),
            moment_shares * self.keys.moment_arms_m() * full_thrust_n,
        )
    }

    fn advance(&mut self, context: &mut LoadContext<'_>) {
        // This first-order lag is stable at any step.
        self.spool(context, 1.0 / (1.0 + self.keys.lag_s / context.step_s));
    }

    fn settle(&mut self, context: &mut LoadContext<'_>) {
        self.spool(context, 1.0);
    }

    fn power_share(&self, context: &LoadContext<'_>) -> Option<f64> {
        // By momentum theory, power goes as thrust to the 1.5.
        let total: f64 = self.shares(context).iter().map(|share| share * share.sqrt()).sum();
        Some(total / self.keys.count as f64)
    }

    fn describe(&self, characteristics: &mut Characteristics) {
        characteristics.rotor_ring = Some(RotorRing {
            total_thrust_n: self.keys.thrust_n * self.keys.count as f64,
            moment_arms_m: self.keys.moment_arms_m(),
            lag_s: self.keys.lag_s,
        });
    }
}
