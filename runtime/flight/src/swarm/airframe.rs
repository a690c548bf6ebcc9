//! A multirotor type, reduced to what a swarm flies; and the air that it flies in.

use glam::{DVec3, Vec2, Vec3};
use ironbird_world::config::KeyError;

use super::rate::STEP_S;
use crate::atmosphere::SEA_LEVEL_DENSITY_KGPM3;
use crate::random::uniform;
use crate::resources::{ConsumptionRates, Supply};
use crate::turbulence::Dryden;
use crate::vehicle_type::VehicleType;
use crate::wind::Weather;

/// The wind's profile is this many straight layers, from the ground to the top of the swarm.
const WIND_LAYERS: usize = 3;
/// Turbulence passes a hovering drone at least this fast.
const MIN_TURBULENCE_SPEED_MPS: f64 = 2.0;
const ENDLESS_SUPPLY: Supply = Supply { capacity: f64::MAX, initial_amount: f64::MAX };

/// The limits that a multirotor's stabiliser keeps it within.
#[derive(Clone, Copy, Debug)]
pub struct FlightEnvelope {
    /// The greatest level speed.
    pub speed_mps: f64,
    /// The greatest speed up or down.
    pub climb_mps: f64,
    /// The greatest angle of the thrust from the vertical.
    pub tilt_deg: f64,
}

/// The parameters of a swarm's drones. Six or eight rotors are flown as four with the same thrust
/// and the same moments.
#[derive(Clone, Copy, Debug)]
pub struct Airframe {
    /// The acceleration at full thrust, at sea level.
    thrust_mps2: f64,
    /// What one rotor at full thrust gives on an arm of full length, about each axis, at sea level.
    authority_radps2: DVec3,
    pub(super) inertia_kgm2: Vec3,
    drag_area_m2pkg: f64,
    /// The share of the way to its demand that a rotor goes in a step.
    pub(super) spool_fraction: f32,
    /// The share of the battery that a step takes at idle.
    pub(super) idle_drain: f32,
    /// The further share of the battery that a step takes at full thrust.
    pub(super) thrust_drain: f32,
    /// The share of the battery that has gone at the start.
    pub(super) initial_discharge: f32,
    pub(super) max_speed_mps: f32,
    pub(super) max_climb_mps: f32,
    pub(super) tan_max_tilt: f32,
}

/// The air during one step, and what the airframe can do in it.
#[derive(Clone, Copy, Debug)]
pub struct AirSample {
    /// The acceleration at full thrust, in this air.
    pub(super) thrust_mps2: f32,
    /// What one rotor at full thrust gives about each axis, in this air.
    pub(super) authority_radps2: Vec3,
    /// The deceleration by drag, over the square of the airspeed.
    pub(super) drag_pm: f32,
    pub(super) ground_wind_mps: Vec2,
    /// What each layer of the profile adds to the wind, from the lowest up.
    pub(super) shears_mps: [Vec2; WIND_LAYERS],
    pub(super) layers_pm: f32,
    pub(super) turbulence_rms_mps: Vec3,
    /// The share of the turbulence's state that is lost in the step.
    pub(super) turbulence_decay: Vec3,
    /// The weight of the noise that takes its place.
    pub(super) turbulence_gain: Vec3,
    pub(super) seed: u32,
}

impl Airframe {
    /// Reduces a multirotor type. The error is at the swarm's key `type`.
    pub fn new(vehicle_type: &VehicleType, envelope: FlightEnvelope) -> Result<Self, KeyError> {
        if vehicle_type.lists_loads() {
            let message =
                "a swarm flies only a type's [rotors] and drag, and this type has [[loads]]";
            return Err(KeyError::at("type", message));
        }
        let mass_kg = vehicle_type.mass_kg;
        let characteristics = vehicle_type.section_characteristics()?;
        let rotors = match characteristics.rotor_ring {
            Some(rotors) if mass_kg > 0.0 => rotors,
            _ => {
                return Err(KeyError::at(
                    "type",
                    "a swarm needs a multirotor that has a `mass_kg`",
                ));
            }
        };
        let battery = vehicle_type.resources.supply().unwrap_or(ENDLESS_SUPPLY);
        let ConsumptionRates { idle_ps, full_ps } = vehicle_type.resources.rates;
        let drain = |rate_ps: f64| (rate_ps * STEP_S / battery.capacity) as f32;
        let moment_of_one_rotor_nm = rotors.moment_arms_m * rotors.total_thrust_n / 4.0;
        Ok(Self {
            thrust_mps2: rotors.total_thrust_n / mass_kg,
            authority_radps2: moment_of_one_rotor_nm / vehicle_type.inertia_kgm2,
            inertia_kgm2: vehicle_type.inertia_kgm2.as_vec3(),
            drag_area_m2pkg: characteristics.drag_area_m2 / mass_kg,
            spool_fraction: (STEP_S / (STEP_S + rotors.lag_s)) as f32,
            idle_drain: drain(idle_ps),
            thrust_drain: drain(full_ps - idle_ps),
            initial_discharge: (1.0 - battery.initial_amount / battery.capacity) as f32,
            max_speed_mps: envelope.speed_mps as f32,
            max_climb_mps: envelope.climb_mps as f32,
            tan_max_tilt: libm::tan(envelope.tilt_deg.to_radians()) as f32,
        })
    }

    /// The air for a swarm whose ground is at `ground_msl_m`, and whose top is `top_m` above that.
    /// No two values of `draw` give the same turbulence.
    pub fn sample_air(
        &self,
        weather: &Weather,
        ground_msl_m: f64,
        top_m: f64,
        draw: u64,
    ) -> AirSample {
        let depth_m = top_m.max(1.0);
        let layer_m = depth_m / WIND_LAYERS as f64;
        let wind_at_mps =
            |boundary: usize| weather.wind_mps(ground_msl_m + boundary as f64 * layer_m);
        let density_kgpm3 = weather.atmosphere.at(ground_msl_m + depth_m / 2.0).density_kgpm3;
        let density_ratio = density_kgpm3 / SEA_LEVEL_DENSITY_KGPM3;
        let dryden = Dryden::new(weather.settings().turbulence_mps, depth_m / 2.0, 0.0);
        let drift_m = wind_at_mps(1).length().max(MIN_TURBULENCE_SPEED_MPS) * STEP_S;
        let decay = dryden.first_order_decay(drift_m);
        AirSample {
            thrust_mps2: (self.thrust_mps2 * density_ratio) as f32,
            authority_radps2: (self.authority_radps2 * density_ratio).as_vec3(),
            drag_pm: (0.5 * density_kgpm3 * self.drag_area_m2pkg) as f32,
            ground_wind_mps: wind_at_mps(0).as_vec2(),
            shears_mps: std::array::from_fn(|layer| {
                (wind_at_mps(layer + 1) - wind_at_mps(layer)).as_vec2()
            }),
            layers_pm: (1.0 / layer_m) as f32,
            turbulence_rms_mps: dryden.rms_mps().as_vec3(),
            turbulence_decay: decay.as_vec3(),
            // Noise that is uniform from -0.5 to 0.5 has a variance of a twelfth.
            turbulence_gain: (decay * (2.0 - decay) * 12.0).map(f64::sqrt).as_vec3(),
            seed: (uniform(weather.seed, draw) * f64::from(u32::MAX)) as u32,
        }
    }
}
