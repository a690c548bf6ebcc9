//! A propeller of fixed pitch or of constant speed, and the moments that it puts on its aeroplane.

mod blades;
mod governor;

use blades::Blades;
pub(super) use blades::{BladeLoads, Inflow};
use glam::{DVec2, DVec3};
use governor::Governor;
pub(super) use governor::GovernorInputs;
use ironbird_world::config::{KeyError, require, within};
use schemars::JsonSchema;
use serde::Deserialize;

use super::root::zero_of;
use crate::atmosphere::{SEA_LEVEL_DENSITY_KGPM3, SEA_LEVEL_SOUND_MPS};

pub(super) const RADPS_PER_RPM: f64 = std::f64::consts::TAU / 60.0;
/// Still air at sea level.
pub(super) const AT_REST: Inflow =
    Inflow { axial_mps: 0.0, density_kgpm3: SEA_LEVEL_DENSITY_KGPM3 };
/// The efficiency that the blades have in cruise.
const CRUISE_EFFICIENCY: f64 = 0.88;

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Rotation {
    #[default]
    Clockwise,
    Anticlockwise,
}

/// A propeller, which turns at its engine's speed.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PropellerKeys {
    /// The diameter of the disc.
    diameter_m: f64,
    /// The number of blades.
    pub(super) blades: u32,
    /// The width of a blade, at three quarters of the radius.
    chord_m: f64,
    /// The moment of inertia of the propeller and the engine's turning parts.
    inertia_kgm2: f64,
    /// The power that `chord_m`, `inertia_kgm2` and `rigging_m3` are given for. With an engine of
    /// another power, they are scaled to suit it. By default they are taken as they are.
    design_power_w: Option<f64>,
    /// The blades' pitch, or with a `governor` their finest. It is the angle of their line of no
    /// lift at three quarters of the radius, which is some 4° more than that of their face.
    pitch_deg: f64,
    /// With this table the propeller is of constant speed, and follows `controls.propeller`.
    governor: Option<Governor>,
    /// The way that it turns, as the pilot sees it. The default is `clockwise`.
    #[serde(default)]
    rotation: Rotation,
    /// The rolling and the yawing moment that the slipstream's swirl makes on the wing and the fin,
    /// as shares of the torque. The first works against the torque, and the second swings the nose
    /// left behind a clockwise propeller.
    #[serde(default)]
    swirl: [f64; 2],
    /// The rolling and the yawing moment for each pascal of dynamic pressure, with which the airframe
    /// is rigged against this propeller.
    #[serde(default)]
    rigging_m3: [f64; 2],
}

pub(super) struct Propeller {
    keys: PropellerKeys,
    blades: Blades,
    pub(super) inertia_kgm2: f64,
    /// This is 1 for a propeller that turns as a right roll does, and otherwise -1.
    sense: f64,
}

/// The speed and the pitch at which a propeller takes just its engine's torque.
pub(super) struct Equilibrium {
    pub(super) rpm: f64,
    pub(super) pitch_deg: f64,
}

/// The state of a propeller and its shaft, which holds for one step.
pub(super) struct Shaft {
    pub(super) rpm: f64,
    /// The torque that the engine gives the propeller.
    pub(super) torque_nm: f64,
    pub(super) air_torque_nm: f64,
    pub(super) crossflow_nmspm: f64,
}

impl PropellerKeys {
    fn check(&self, rated_rpm: f64) -> Result<(), KeyError> {
        require("diameter_m", self.diameter_m, 0.1..=10.0)?;
        require("blades", self.blades, 1..=12)?;
        require("chord_m", self.chord_m, 0.005..=self.diameter_m / 4.0)?;
        require("inertia_kgm2", self.inertia_kgm2, 1e-5..=1e4)?;
        require("design_power_w", self.design_power_w.unwrap_or(1e3), 100.0..=1e8)?;
        require("pitch_deg", self.pitch_deg, 5.0..=50.0)?;
        for share in self.swirl {
            require("swirl", share, 0.0..=2.0)?;
        }
        for volume_m3 in self.rigging_m3 {
            require("rigging_m3", volume_m3, 0.0..=100.0)?;
        }
        if let Some(governor) = &self.governor {
            governor.check(self.pitch_deg, rated_rpm).map_err(within(&["governor"]))?;
        }
        let tip_mach = rated_rpm * RADPS_PER_RPM * self.diameter_m / 2.0 / SEA_LEVEL_SOUND_MPS;
        if tip_mach > 1.0 {
            let message = format!(
                "at {rated_rpm} rpm the tips would be at Mach {tip_mach:.2}; make `diameter_m` smaller"
            );
            return Err(KeyError::at("diameter_m", message));
        }
        Ok(())
    }
}

impl Propeller {
    pub(super) fn new(keys: PropellerKeys, power_w: f64, rated_rpm: f64) -> Result<Self, KeyError> {
        keys.check(rated_rpm)?;
        let scale = keys.design_power_w.map_or(1.0, |design_w| power_w / design_w);
        Ok(Self {
            keys: PropellerKeys { rigging_m3: keys.rigging_m3.map(|m3| m3 * scale), ..keys },
            blades: Blades::new(keys.diameter_m, keys.blades, keys.chord_m * scale),
            inertia_kgm2: keys.inertia_kgm2 * scale,
            sense: match keys.rotation {
                Rotation::Clockwise => 1.0,
                Rotation::Anticlockwise => -1.0,
            },
        })
    }

    /// Scales the thrust at rest by a factor, and that in cruise to an efficiency.
    pub(super) fn scale_thrust(&mut self, static_scale: f64, efficiency: Option<f64>) {
        self.blades.static_scale = static_scale;
        self.blades.cruise_scale = efficiency.map_or(1.0, |share| share / CRUISE_EFFICIENCY);
    }

    pub(super) fn fine_deg(&self) -> f64 {
        self.keys.pitch_deg
    }

    pub(super) fn disc_m2(&self) -> f64 {
        std::f64::consts::FRAC_PI_4 * self.keys.diameter_m * self.keys.diameter_m
    }

    #[inline]
    pub(super) fn loads(&self, pitch_deg: f64, rpm: f64, inflow: Inflow) -> BladeLoads {
        self.blades.loads(DVec2::from_angle(pitch_deg.to_radians()), rpm * RADPS_PER_RPM, inflow)
    }

    #[inline]
    pub(super) fn next_pitch_deg(
        &self,
        pitch_deg: f64,
        inputs: &GovernorInputs,
        step_s: f64,
    ) -> f64 {
        match &self.keys.governor {
            Some(governor) => governor.next_pitch_deg(pitch_deg, self.fine_deg(), inputs, step_s),
            None => self.fine_deg(),
        }
    }

    /// Where the propeller settles, between two speeds. `lever` is `None` if the governor has failed.
    /// `engine_nm` gives the engine's torque at a speed.
    pub(super) fn equilibrium(
        &self,
        lever: Option<f64>,
        [min_rpm, max_rpm]: [f64; 2],
        inflow: Inflow,
        engine_nm: impl Fn(f64) -> f64,
    ) -> Equilibrium {
        let mut pitch_deg = self.fine_deg();
        if let Some(governor) = &self.keys.governor
            && let Some(lever) = lever
        {
            let rpm = governor.wanted_rpm(lever);
            let torque_nm = engine_nm(rpm);
            let surplus_nm = |pitch_deg| torque_nm - self.loads(pitch_deg, rpm, inflow).torque_nm;
            pitch_deg = match governor.feathered_deg(lever) {
                Some(feathered_deg) => feathered_deg,
                None => zero_of(self.fine_deg(), governor.coarse_deg, surplus_nm),
            };
            if self.fine_deg() < pitch_deg && pitch_deg < governor.coarse_deg {
                return Equilibrium { rpm, pitch_deg };
            }
        }
        let pitch = DVec2::from_angle(pitch_deg.to_radians());
        let rpm = zero_of(min_rpm, max_rpm, |rpm| {
            engine_nm(rpm) - self.blades.loads(pitch, rpm * RADPS_PER_RPM, inflow).torque_nm
        });
        Equilibrium { rpm, pitch_deg }
    }

    /// The moments of the torque, the swirl, the rigging, the P-factor and the gyroscope.
    #[inline]
    pub(super) fn moment_nm(
        &self,
        shaft: &Shaft,
        air_velocity_mps: DVec3,
        rates_radps: DVec3,
        dynamic_pressure_pa: f64,
    ) -> DVec3 {
        let [roll_swirl, yaw_swirl] = self.keys.swirl;
        let [roll_rigging_m3, yaw_rigging_m3] = self.keys.rigging_m3;
        let momentum_nms = self.inertia_kgm2 * shaft.rpm * RADPS_PER_RPM;
        let torque = DVec3::NEG_X * shaft.torque_nm;
        let swirl = DVec3::new(roll_swirl, 0.0, -yaw_swirl) * shaft.air_torque_nm;
        let rigging = DVec3::new(roll_rigging_m3, 0.0, yaw_rigging_m3) * dynamic_pressure_pa;
        let p_factor = air_velocity_mps.with_x(0.0) * -shaft.crossflow_nmspm;
        let gyroscopic = DVec3::X.cross(rates_radps) * momentum_nms;
        (torque + swirl + rigging + p_factor + gyroscopic) * self.sense
    }
}
