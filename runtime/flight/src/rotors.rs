//! A ring of fixed-pitch rotors, with the mixer that shares the demands among them.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3};
use ironbird_world::config::{KeyError, require, require_positive};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Signals;
use crate::atmosphere::SEA_LEVEL_DENSITY_KGPM3;

pub(crate) const MOST_ROTORS: usize = 8;

/// They are evenly spaced with none straight ahead, and turn in alternate directions.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rotors {
    /// 4, 6 or 8.
    pub(crate) count: usize,
    pub(crate) arm_m: f64,
    /// Of each, at sea level.
    pub(crate) thrust_n: f64,
    pub(crate) lag_s: f64,
    pub(crate) torque_per_thrust_m: f64,
    /// For each, how its thrust rolls, pitches and yaws the body, from -1 to 1.
    #[serde(skip)]
    levers: [DVec3; MOST_ROTORS],
}

impl Rotors {
    pub(crate) fn prepare(&mut self) -> Result<(), KeyError> {
        if ![4, 6, MOST_ROTORS].contains(&self.count) {
            return Err(KeyError::at("count", "`count` must be 4, 6 or 8"));
        }
        for (rotor, lever) in self.levers[..self.count].iter_mut().enumerate() {
            let place = DVec2::from_angle(TAU * (rotor as f64 + 0.5) / self.count as f64);
            *lever = DVec3::new(-place.y, place.x, if rotor % 2 == 0 { 1.0 } else { -1.0 });
        }
        require_positive("arm_m", self.arm_m)?;
        require_positive("thrust_n", self.thrust_n)?;
        require_positive("torque_per_thrust_m", self.torque_per_thrust_m)?;
        require("lag_s", self.lag_s, 0.0..=10.0)
    }

    /// Each rotor follows its demand with a first-order lag. An endless step settles them.
    pub(crate) fn spool(&self, signals: &mut Signals, step_s: f64) {
        let turning = DVec3::new(signals.rotors_roll, signals.rotors_pitch, signals.rotors_yaw);
        let share = 1.0 / (1.0 + self.lag_s / step_s);
        for (thrust, lever) in signals.rotor_thrusts.iter_mut().zip(&self.levers[..self.count]) {
            let demand = (signals.engine_throttle + turning.dot(*lever)).clamp(0.0, 1.0);
            *thrust += (demand * signals.engine_running - *thrust) * share;
        }
    }

    /// The force and the moment, in body axes.
    pub(crate) fn loads(&self, signals: &Signals) -> (DVec3, DVec3) {
        let each_n = self.thrust_n * signals.density_kgpm3 / SEA_LEVEL_DENSITY_KGPM3;
        let thrusts = &signals.rotor_thrusts[..self.count];
        let turning: DVec3 =
            thrusts.iter().zip(self.levers).map(|(share, lever)| lever * share).sum();
        let arms_m = DVec3::new(self.arm_m, self.arm_m, self.torque_per_thrust_m);
        (DVec3::NEG_Z * each_n * thrusts.iter().sum::<f64>(), turning * arms_m * each_n)
    }

    /// The share of their greatest power that they draw: by momentum theory, thrust to the 1.5.
    pub(crate) fn output(&self, signals: &Signals) -> f64 {
        let thrusts = signals.rotor_thrusts[..self.count].iter();
        thrusts.map(|share| share * share.sqrt()).sum::<f64>() / self.count as f64
    }
}
