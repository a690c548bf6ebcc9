//! The equations of motion: from a vehicle's loads to the derivative of its state.

use glam::{DMat3, DQuat, DVec3};

use super::readings::update_air_data;
use crate::environment::FlightEnvironment;
use crate::load_models::{GroundSurvey, LoadModelSet, Motion};
use crate::rigid_body::{RigidBody, StateDerivative, inertia_tensor};
use crate::signals::Signals;

/// What is worked out once at the start of a step, and holds for all of its stages.
pub(super) struct StepContext<'a> {
    environment: &'a FlightEnvironment,
    step_s: f64,
    start_ecef_m: DVec3,
    start_altitude_msl_m: f64,
    start_density_kgpm3: f64,
    inertia_kgm2: DMat3,
    inverse_inertia: DMat3,
    /// The ground beneath the vehicle, if it is near enough to touch.
    pub(super) ground: Option<GroundSurvey>,
}

impl<'a> StepContext<'a> {
    pub(super) fn new(
        signals: &Signals,
        environment: &'a FlightEnvironment,
        step_s: f64,
        ground: Option<GroundSurvey>,
    ) -> Self {
        let inertia_kgm2 = inertia_tensor(signals.inertia_kgm2, signals.products_kgm2);
        Self {
            environment,
            step_s,
            start_ecef_m: signals.body.position_ecef_m,
            start_altitude_msl_m: signals.altitude_msl_m,
            start_density_kgpm3: signals.density_kgpm3,
            inertia_kgm2,
            inverse_inertia: inertia_kgm2.inverse(),
            ground,
        }
    }

    /// How the state changes at `body`, which is within a step of the start. The air data and the
    /// accelerations among the signals are left as they are at `body`.
    pub(super) fn derivative(
        &self,
        load_models: &mut LoadModelSet,
        values: &mut [f64],
        body: &RigidBody,
    ) -> StateDerivative {
        let earth = self.environment.earth;
        let signals = Signals::of_mut(values);
        let motion = Motion::new(body, earth, signals.wind_ecef_mps);
        // These do not depend on the loads. Starting them first lets the processor overlap them with
        // the long chain from the air data to the moments.
        let free_fall_mps2 =
            earth.free_fall_ecef_mps2(body.position_ecef_m, body.velocity_ecef_mps);
        let inertial_rates_radps = body.inertial_rates_body_radps;
        let gyroscopic_nm = inertial_rates_radps.cross(self.inertia_kgm2 * inertial_rates_radps);
        let half_rates = DQuat::from_vec4((motion.earth_rates_body_radps * 0.5).extend(0.0));
        let attitude_rate_ps = body.ecef_from_body * half_rates;

        // Over one step the density falls along a straight line, to a part in a million.
        let climb_m = signals.up_ecef.dot(body.position_ecef_m - self.start_ecef_m);
        signals.altitude_msl_m = self.start_altitude_msl_m + climb_m;
        signals.density_kgpm3 =
            self.start_density_kgpm3 * (1.0 - signals.density_lapse_pm * climb_m);
        update_air_data(signals, motion.air_velocity_body_mps, motion.earth_rates_body_radps);

        let is_near_ground = self.ground.is_some();
        let loads =
            load_models.total_loads(values, self.environment, self.step_s, &motion, is_near_ground);

        let signals = Signals::of_mut(values);
        signals.specific_force_mps2 = loads.force_body_n * (1.0 / signals.mass_kg);
        let acceleration_ecef_mps2 =
            motion.body_from_ecef.transpose() * signals.specific_force_mps2 + free_fall_mps2;

        let mut moment_nm = loads.moment_body_nm;
        if signals.balance_m != DVec3::ZERO {
            moment_nm -= signals.balance_m.cross(loads.force_body_n);
        }
        if loads.pitch_per_alpha_rate_nms != 0.0 {
            let alpha_rate_radps = alpha_rate_radps(&motion, acceleration_ecef_mps2);
            moment_nm.y += loads.pitch_per_alpha_rate_nms * alpha_rate_radps;
        }
        signals.angular_acceleration_radps2 = self.inverse_inertia * (moment_nm - gyroscopic_nm);
        StateDerivative {
            velocity_ecef_mps: body.velocity_ecef_mps,
            acceleration_ecef_mps2,
            attitude_rate_ps,
            angular_acceleration_body_radps2: signals.angular_acceleration_radps2,
        }
    }
}

/// How fast the angle of attack grows, in a steady wind.
fn alpha_rate_radps(motion: &Motion<'_>, acceleration_ecef_mps2: DVec3) -> f64 {
    let velocity_mps = motion.air_velocity_body_mps;
    let change_mps2 = motion.body_from_ecef * acceleration_ecef_mps2
        - motion.earth_rates_body_radps.cross(velocity_mps);
    let chordwise_m2ps2 = velocity_mps.x * velocity_mps.x + velocity_mps.z * velocity_mps.z;
    // The floor keeps the rate finite at rest.
    (velocity_mps.x * change_mps2.z - velocity_mps.z * change_mps2.x) / chordwise_m2ps2.max(1.0)
}
