//! Finds an equilibrium: in level flight, on an approach, in a hover, or standing on the ground.
//!
//! The search uses the same equations and the same components as the flight, and does not allocate.

use glam::{DQuat, DVec3};
use ironbird_world::attitude::Euler;
use ironbird_world::wgs84::Vertical;

use super::dynamics::Vehicle;
use super::initial_conditions::{InitialConditions, StartError};
use super::newton::{NoConvergence, solve};
use crate::environment::FlightEnvironment;
use crate::load_models::{AlphaRange, GroundSurvey};
use crate::rigid_body::{RigidBody, StateDerivative};
use crate::signals::Signals;

/// The angles of attack that are searched when no load model says where the wing stalls.
const DEFAULT_ALPHA_RANGE: AlphaRange = AlphaRange { min_rad: -0.2, max_rad: 0.5 };
const FIRST_ALPHA_RAD: f64 = 0.05;
const MAX_GLIDE_RAD: f64 = 0.7;
/// The greatest pitch or roll of a multirotor in trimmed flight.
const MAX_TILT_RAD: f64 = 1.2;
/// How far a standing vehicle's pitch or roll may be from the slope of the ground.
const MAX_LEAN_RAD: f64 = 0.5;
/// The usual speed of a final approach, as a multiple of the stalling speed.
const APPROACH_MARGIN: f64 = 1.3;
/// Struts are so stiff that the last bit of the position is worth a millionth of a m/s². The
/// residuals of standing are scaled by this, so that the search can meet its tolerance.
const STANDING_RESIDUAL_SCALE: f64 = 0.01;

/// A vehicle whose initial state is being worked out.
pub(super) struct TrimProblem<'a> {
    pub(super) vehicle: &'a mut Vehicle,
    pub(super) values: &'a mut [f64],
    pub(super) environment: &'a FlightEnvironment,
    /// Brings the entity's components to rest at the values that it is given.
    pub(super) settle_components: &'a mut dyn FnMut(&mut [f64]),
    pub(super) conditions: &'a InitialConditions,
    pub(super) heading_rad: f64,
}

/// How a vehicle's accelerations differ from those of steady flight.
pub(super) struct Imbalance {
    pub(super) acceleration_ecef_mps2: DVec3,
    pub(super) angular_acceleration_radps2: DVec3,
}

impl TrimProblem<'_> {
    pub(super) fn attitude(&self, pitch_rad: f64, roll_rad: f64) -> DQuat {
        let euler = Euler { yaw_rad: self.heading_rad, pitch_rad, roll_rad };
        self.conditions.position.ecef_from_ned() * euler.reference_from_body()
    }

    pub(super) fn level_attitude(&self) -> DQuat {
        self.attitude(0.0, 0.0)
    }

    /// A body at the initial latitude and longitude, which turns with the Earth.
    pub(super) fn body(
        &self,
        altitude_m: f64,
        velocity_ecef_mps: DVec3,
        ecef_from_body: DQuat,
    ) -> RigidBody {
        let earth = self.environment.earth;
        let position = Vertical { altitude_m, ..self.conditions.position.vertical() };
        RigidBody::new(earth, earth.position_ecef_m(position), velocity_ecef_mps, ecef_from_body)
    }

    /// Puts the vehicle at `body`, with its components and load models settled there.
    pub(super) fn evaluate(&mut self, body: RigidBody) -> StateDerivative {
        let Self { vehicle, values, environment, .. } = self;
        Signals::of_mut(values).body = body;
        vehicle.update_readings(values, environment);
        if self.conditions.on_ground {
            // The vehicle is stood up in a calm, and then takes the wind on its tyres.
            Signals::of_mut(values).wind_ecef_mps = DVec3::ZERO;
        }
        (self.settle_components)(values);
        vehicle.settle_load_models(values, environment);
        let context = vehicle.step_context(values, environment, 0.0);
        let derivative = context.derivative(&mut vehicle.load_models, values, &body);
        Signals::of_mut(values).acceleration_ecef_mps2 = derivative.acceleration_ecef_mps2;
        derivative
    }

    /// Trims an aeroplane at its approach speed, on a path of this gradient over the ground.
    /// `fallback_speed_mps` is the approach speed of a wing that does not say where it stalls.
    pub(super) fn trim_approach(
        &mut self,
        fallback_speed_mps: f64,
        wind_ecef_mps: DVec3,
        gradient: f64,
    ) -> Result<RigidBody, StartError> {
        let level = self.level_attitude();
        let ahead = level * DVec3::X;
        let down = level * DVec3::Z;
        // The flaps must have run out before the stalling speed is known.
        self.imbalance(ahead * fallback_speed_mps + wind_ecef_mps, level);
        let speed_mps = match self.vehicle.load_models.stalling_speed_mps(self.signals()) {
            Some(stalling_speed_mps) => APPROACH_MARGIN * stalling_speed_mps,
            None => fallback_speed_mps,
        };
        let velocity_at = |descent_rad: f64| {
            let (sin, cos) = libm::sincos(descent_rad);
            (ahead * cos + down * sin) * speed_mps + wind_ecef_mps
        };
        let sink_mps = (speed_mps + wind_ecef_mps.dot(ahead)) * gradient;
        let descent_rad = libm::atan2(sink_mps, speed_mps);
        match self.trim_powered(velocity_at(descent_rad), descent_rad) {
            Err(StartError::NoThrust | StartError::TooMuchPower) => self.trim_glide(velocity_at),
            powered => powered,
        }
    }

    /// Trims an aeroplane under power. The velocity goes down through the air at `descent_rad`.
    pub(super) fn trim_powered(
        &mut self,
        velocity_ecef_mps: DVec3,
        descent_rad: f64,
    ) -> Result<RigidBody, StartError> {
        let first_guess = DVec3::new(FIRST_ALPHA_RAD, 0.0, 0.25);
        let solution = self.trim_longitudinal(velocity_ecef_mps, descent_rad, 0.0, first_guess)?;
        if let Some(roll_rad) = self.trim_lateral(velocity_ecef_mps, solution.x - descent_rad) {
            // The bank and the rudder disturb the pitch and the drag a little.
            self.trim_longitudinal(velocity_ecef_mps, descent_rad, roll_rad, solution)?;
        }
        Ok(self.signals().body)
    }

    /// Finds an aeroplane's angle of attack, pitch trim and throttle, and returns those three.
    fn trim_longitudinal(
        &mut self,
        velocity_ecef_mps: DVec3,
        descent_rad: f64,
        roll_rad: f64,
        first_guess: DVec3,
    ) -> Result<DVec3, StartError> {
        let alpha_range = self.alpha_range();
        let up = self.up_ecef();
        let ahead = self.level_attitude() * DVec3::X;
        let min = DVec3::new(alpha_range.min_rad, -1.0, 0.0);
        let max = DVec3::new(alpha_range.max_rad, 1.0, 1.0);
        let solved = solve(first_guess, min, max, |guess| {
            let DVec3 { x: alpha_rad, y: pitch_trim, z: throttle } = guess;
            self.signals_mut().pitch_trim = pitch_trim;
            self.signals_mut().throttle = throttle;
            let attitude = self.attitude(alpha_rad - descent_rad, roll_rad);
            let imbalance = self.imbalance(velocity_ecef_mps, attitude);
            DVec3::new(
                imbalance.acceleration_ecef_mps2.dot(up),
                imbalance.angular_acceleration_radps2.y,
                imbalance.acceleration_ecef_mps2.dot(ahead),
            )
        });
        solved.map_err(|failure| self.explain_powered_failure(&failure))
    }

    /// Finds a multirotor's pitch, roll and thrust, with its throttle lever in the middle.
    pub(super) fn trim_multirotor(
        &mut self,
        velocity_ecef_mps: DVec3,
    ) -> Result<RigidBody, StartError> {
        self.signals_mut().throttle = 0.5;
        let min = DVec3::new(-MAX_TILT_RAD, -MAX_TILT_RAD, 0.0);
        let max = DVec3::new(MAX_TILT_RAD, MAX_TILT_RAD, 1.0);
        let solved = solve(DVec3::new(0.0, 0.0, 0.5), min, max, |guess| {
            let DVec3 { x: pitch_rad, y: roll_rad, z: thrust_share } = guess;
            self.signals_mut().engine_throttle = thrust_share;
            let attitude = self.attitude(pitch_rad, roll_rad);
            self.imbalance(velocity_ecef_mps, attitude).acceleration_ecef_mps2
        });
        match solved {
            Ok(_) => Ok(self.signals().body),
            Err(failure) if failure.jacobian.z_axis == DVec3::ZERO => Err(StartError::NoThrust),
            Err(_) => Err(StartError::TooLittlePower),
        }
    }

    /// Finds the height, pitch and roll at which the vehicle's contacts bear it.
    pub(super) fn trim_standing(&mut self) -> Result<RigidBody, StartError> {
        let terrain = &self.environment.terrain;
        let terrain_height_m = terrain.height_m(self.up_ecef());
        let stance_m = match self.vehicle.load_models.characteristics().stance_m {
            Some(stance_m) if terrain.is_solid() => stance_m,
            _ => return Err(StartError::NoFooting),
        };
        let level = self.level_attitude();
        self.evaluate(self.body(terrain_height_m + stance_m, DVec3::ZERO, level));

        // The search starts with the vehicle lying parallel to the slope.
        let normal_ecef = self.survey_ground()?.normal_ecef;
        let normal_level = level.inverse() * normal_ecef;
        let first_guess = DVec3::new(
            stance_m / -normal_level.z,
            libm::atan2(-normal_level.x, -normal_level.z),
            libm::asin(normal_level.y),
        );
        let range = DVec3::new(first_guess.x, MAX_LEAN_RAD, MAX_LEAN_RAD);
        let solved = solve(first_guess, first_guess - range, first_guess + range, |guess| {
            let DVec3 { x: height_m, y: pitch_rad, z: roll_rad } = guess;
            let attitude = self.attitude(pitch_rad, roll_rad);
            let body = self.body(terrain_height_m + height_m, DVec3::ZERO, attitude);
            let derivative = self.evaluate(body);
            let angular_radps2 = derivative.angular_acceleration_body_radps2;
            let rising_mps2 = derivative.acceleration_ecef_mps2.dot(normal_ecef);
            DVec3::new(rising_mps2, angular_radps2.y, angular_radps2.x) * STANDING_RESIDUAL_SCALE
        });
        self.signals_mut().on_ground = 1.0;
        if solved.is_err() || self.survey_ground()?.is_struck {
            return Err(StartError::Collapses);
        }
        Ok(self.signals().body)
    }

    /// Finds an aeroplane's angle of attack, pitch trim and angle of descent, with the throttle
    /// closed. `velocity_at` gives the velocity for an angle of descent.
    fn trim_glide(&mut self, velocity_at: impl Fn(f64) -> DVec3) -> Result<RigidBody, StartError> {
        let alpha_range = self.alpha_range();
        let level = self.level_attitude();
        let first_guess = DVec3::new(FIRST_ALPHA_RAD, 0.0, 0.1);
        let min = DVec3::new(alpha_range.min_rad, -1.0, 0.0);
        let max = DVec3::new(alpha_range.max_rad, 1.0, MAX_GLIDE_RAD);
        self.signals_mut().throttle = 0.0;
        let solved = solve(first_guess, min, max, |guess| {
            let DVec3 { x: alpha_rad, y: pitch_trim, z: descent_rad } = guess;
            self.signals_mut().pitch_trim = pitch_trim;
            let attitude = self.attitude(alpha_rad - descent_rad, 0.0);
            let imbalance = self.imbalance(velocity_at(descent_rad), attitude);
            let level_mps2 = level.inverse() * imbalance.acceleration_ecef_mps2;
            DVec3::new(level_mps2.z, imbalance.angular_acceleration_radps2.y, level_mps2.x)
        });
        let DVec3 { x: alpha_rad, z: descent_rad, .. } = solved.or(Err(StartError::NoBalance))?;
        self.trim_lateral(velocity_at(descent_rad), alpha_rad - descent_rad);
        Ok(self.signals().body)
    }

    fn explain_powered_failure(&self, failure: &NoConvergence) -> StartError {
        let DVec3 { x: alpha_rad, y: pitch_trim, z: throttle } = failure.unbounded_guess;
        if self.signals().airspeed_mps < 1.0 {
            StartError::TooSlow
        } else if failure.jacobian.z_axis == DVec3::ZERO || self.signals().engine_running == 0.0 {
            StartError::NoThrust
        } else if failure.jacobian.y_axis == DVec3::ZERO {
            StartError::NoTrim
        } else if alpha_rad > self.alpha_range().max_rad {
            StartError::TooSlow
        } else if throttle > 1.0 {
            StartError::TooLittlePower
        } else if pitch_trim.abs() > 1.0 {
            StartError::TooLittleTrim
        } else if throttle < 0.0 {
            StartError::TooMuchPower
        } else {
            StartError::NoBalance
        }
    }

    /// Puts the vehicle in steady flight, which follows the curve of the Earth, and says how far its
    /// loads are from keeping it there.
    pub(super) fn imbalance(
        &mut self,
        velocity_ecef_mps: DVec3,
        ecef_from_body: DQuat,
    ) -> Imbalance {
        let altitude_m = self.conditions.position.altitude_m;
        let mut body = self.body(altitude_m, velocity_ecef_mps, ecef_from_body);
        let a_second_later =
            self.environment.earth.vertical(body.position_ecef_m + velocity_ecef_mps);
        let transport_radps = self.up_ecef().cross(a_second_later.up_ecef);
        body.inertial_rates_body_radps += ecef_from_body.inverse() * transport_radps;
        let derivative = self.evaluate(body);
        Imbalance {
            acceleration_ecef_mps2: derivative.acceleration_ecef_mps2
                - transport_radps.cross(velocity_ecef_mps),
            angular_acceleration_radps2: derivative.angular_acceleration_body_radps2,
        }
    }

    fn survey_ground(&mut self) -> Result<GroundSurvey, StartError> {
        let survey = self.vehicle.load_models.survey_ground(self.values, self.environment);
        survey.ok_or(StartError::NoFooting)
    }

    /// The angles of attack that a trim may have.
    fn alpha_range(&self) -> AlphaRange {
        self.vehicle.load_models.characteristics().attached_alpha.unwrap_or(DEFAULT_ALPHA_RANGE)
    }

    fn up_ecef(&self) -> DVec3 {
        self.conditions.position.vertical().up_ecef
    }

    fn signals(&self) -> &Signals {
        Signals::of(self.values)
    }

    fn signals_mut(&mut self) -> &mut Signals {
        Signals::of_mut(self.values)
    }
}
