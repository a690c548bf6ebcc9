//! A multirotor type, reduced to what a swarm flies; and the air that it flies in.

use glam::{DVec3, Vec2, Vec3};
use ironbird_world::config::KeyError;

use super::STEP_S;
use crate::atmosphere::{Air, SEA_LEVEL_DENSITY_KGPM3};
use crate::turbulence::Dryden;
use crate::{VehicleType, Weather};

/// The wind's profile is this many straight pieces, from the ground to the top of the swarm.
pub(super) const SHEARS: usize = 3;
/// Eddies pass a hovering drone at least this fast.
const LEAST_WIND_MPS: f64 = 2.0;

/// Six or eight rotors are flown as four with the same thrust and the same moments.
#[derive(Clone, Copy, Debug)]
pub struct Airframe {
    /// At full thrust, at sea level.
    thrust_mps2: f64,
    /// What one rotor at full thrust gives on an arm of full length, about each axis.
    turning_radps2: DVec3,
    pub(super) inertia_kgm2: Vec3,
    drag_m2pkg: f64,
    /// The share of the way to its demand that a rotor goes in a step.
    pub(super) spool: f32,
    /// The shares of the battery that a step takes: idling, and more at full thrust.
    pub(super) draw: [f32; 2],
    pub(super) used_at_start: f32,
    pub(super) speed_mps: f32,
    pub(super) climb_mps: f32,
    pub(super) tan_tilt: f32,
}

/// The air during one step, and what the airframe can do in it.
#[derive(Clone, Copy, Debug)]
pub struct Breeze {
    pub(super) thrust_mps2: f32,
    pub(super) turning_radps2: Vec3,
    pub(super) drag_pm: f32,
    pub(super) ground_mps: Vec2,
    /// What each piece of the profile adds.
    pub(super) shears_mps: [Vec2; SHEARS],
    pub(super) pieces_pm: f32,
    pub(super) spread_mps: Vec3,
    /// The share of an eddy that is forgotten, and the weight of what takes its place.
    pub(super) forgetting: Vec3,
    pub(super) shaking: Vec3,
    pub(super) seed: u32,
}

impl Airframe {
    /// The limits are its stabiliser's.
    pub fn new(
        kind: &VehicleType,
        [speed_mps, climb_mps, tilt_deg]: [f64; 3],
    ) -> Result<Self, KeyError> {
        let rotors = kind.rotors.filter(|_| kind.mass_kg > 0.0);
        let rotors = rotors
            .ok_or(KeyError::at("type", "a swarm needs a multirotor that has a `mass_kg`"))?;
        let thrust_n = rotors.thrust_n * rotors.count as f64;
        let [capacity, amount] = kind.resources.supply().unwrap_or([f64::MAX; 2]);
        let [idle_ps, full_ps] = kind.resources.idle_and_full_ps;
        Ok(Self {
            thrust_mps2: thrust_n / kind.mass_kg,
            turning_radps2: DVec3::new(rotors.arm_m, rotors.arm_m, rotors.torque_per_thrust_m)
                * thrust_n
                / 4.0
                / kind.inertia_kgm2,
            inertia_kgm2: kind.inertia_kgm2.as_vec3(),
            drag_m2pkg: kind.drag_area_m2 / kind.mass_kg,
            spool: (STEP_S / (STEP_S + rotors.lag_s)) as f32,
            draw: [idle_ps, full_ps - idle_ps].map(|rate| (rate * STEP_S / capacity) as f32),
            used_at_start: (1.0 - amount / capacity) as f32,
            speed_mps: speed_mps as f32,
            climb_mps: climb_mps as f32,
            tan_tilt: libm::tan(tilt_deg.to_radians()) as f32,
        })
    }

    /// For a swarm whose ground is at `ground_msl_m`, and whose top is `top_m` above that. No two
    /// `draw`s give the same turbulence.
    pub fn breeze(&self, weather: &Weather, [ground_msl_m, top_m]: [f64; 2], draw: u64) -> Breeze {
        let (top_m, piece_m) = (top_m.max(1.0), top_m.max(1.0) / SHEARS as f64);
        let density_kgpm3 = Air::at(ground_msl_m + top_m / 2.0).density_kgpm3;
        let wind_mps = |piece: usize| weather.wind_mps(ground_msl_m + piece as f64 * piece_m);
        let dryden = Dryden::new(weather.settings().turbulence_mps, top_m / 2.0, 0.0);
        let [spread_mps, forgetting] =
            dryden.first_order(wind_mps(1).length().max(LEAST_WIND_MPS) * STEP_S);
        let thinning = density_kgpm3 / SEA_LEVEL_DENSITY_KGPM3;
        Breeze {
            thrust_mps2: (self.thrust_mps2 * thinning) as f32,
            turning_radps2: (self.turning_radps2 * thinning).as_vec3(),
            drag_pm: (0.5 * density_kgpm3 * self.drag_m2pkg) as f32,
            ground_mps: wind_mps(0).as_vec2(),
            shears_mps: std::array::from_fn(|piece| {
                (wind_mps(piece + 1) - wind_mps(piece)).as_vec2()
            }),
            pieces_pm: (1.0 / piece_m) as f32,
            spread_mps: spread_mps.as_vec3(),
            forgetting: forgetting.as_vec3(),
            // Noise that is uniform from -0.5 to 0.5 has a variance of a twelfth.
            shaking: (forgetting * (2.0 - forgetting) * 12.0).map(f64::sqrt).as_vec3(),
            seed: (crate::wind::uniform(weather.seed, draw) * f64::from(u32::MAX)) as u32,
        }
    }
}
