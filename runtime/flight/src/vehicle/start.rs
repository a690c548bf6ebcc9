//! A vehicle's first state: as it is given, trimmed, or standing on the ground.

use std::panic::{AssertUnwindSafe, catch_unwind};

use glam::{DQuat, DVec2, DVec3};
use ironbird_world::attitude::Euler;
use ironbird_world::entity::EntityKind;

use super::dynamics::Vehicle;
use super::initial_conditions::{FlightPath, InitialConditions, InitialSpeed, StartError};
use super::trim::TrimProblem;
use crate::earth::LevelAxes;
use crate::environment::FlightEnvironment;
use crate::rigid_body::RigidBody;
use crate::signals::Signals;
use crate::turbulence::DrydenState;

/// The initial conditions, with the wind in which the vehicle starts.
struct Request<'a> {
    conditions: &'a InitialConditions,
    ecef_from_ned: DQuat,
    wind_ecef_mps: DVec3,
}

impl Vehicle {
    /// Gives `values` their first state. `settle_components` brings the entity's components to rest
    /// at the values that it is given.
    pub fn start(
        &mut self,
        values: &mut [f64],
        environment: &FlightEnvironment,
        conditions: &InitialConditions,
        flight_path: FlightPath,
        settle_components: &mut dyn FnMut(&mut [f64]),
    ) -> Result<(), StartError> {
        self.clear_location_state(values);
        Signals::of_mut(values).dryden_state = DrydenState::default();
        let request = Request::new(conditions, environment);
        let mut problem = TrimProblem {
            vehicle: self,
            values,
            environment,
            settle_components,
            conditions,
            heading_rad: conditions.heading_rad.or(request.air_track_rad()).unwrap_or(0.0),
        };
        // A plug-in's load model that panics refuses this start, and does not end the run.
        let started = catch_unwind(AssertUnwindSafe(|| request.start(&mut problem, flight_path)));
        started.unwrap_or(Err(StartError::NoBalance))
    }
}

impl<'a> Request<'a> {
    fn new(conditions: &'a InitialConditions, environment: &FlightEnvironment) -> Self {
        let ecef_from_ned = conditions.position.ecef_from_ned();
        let wind_ecef_mps = if conditions.on_ground {
            DVec3::ZERO
        } else {
            let axes =
                LevelAxes { north: ecef_from_ned * DVec3::X, east: ecef_from_ned * DVec3::Y };
            environment.wind_ecef_mps(conditions.position.altitude_m, axes)
        };
        Self { conditions, ecef_from_ned, wind_ecef_mps }
    }

    fn start(
        &self,
        problem: &mut TrimProblem<'_>,
        flight_path: FlightPath,
    ) -> Result<(), StartError> {
        let mut body = if self.conditions.on_ground {
            let standing = problem.trim_standing()?;
            RigidBody {
                velocity_ecef_mps: self.velocity_ecef_mps(standing.ecef_from_body),
                ..standing
            }
        } else if self.conditions.trim {
            self.trimmed_body(problem, flight_path)?
        } else {
            let attitude = self.given_attitude(problem, Euler::default());
            problem.body(
                self.conditions.position.altitude_m,
                self.velocity_ecef_mps(attitude),
                attitude,
            )
        };
        if let Some(rates_radps) = self.conditions.rates_radps {
            body.inertial_rates_body_radps = rates_radps;
        }
        problem.evaluate(body);
        problem.vehicle.update_readings(problem.values, problem.environment);
        // The components settle again, so that sensors show the forces that were just worked out.
        (problem.settle_components)(problem.values);
        if problem.values.iter().all(|value| value.is_finite()) {
            Ok(())
        } else {
            Err(StartError::NoBalance)
        }
    }

    /// Trims the vehicle in flight. Any angles that are given then displace it from its trim.
    fn trimmed_body(
        &self,
        problem: &mut TrimProblem<'_>,
        flight_path: FlightPath,
    ) -> Result<RigidBody, StartError> {
        let heading_rad = problem.heading_rad;
        let velocity_ecef_mps = self.velocity_ecef_mps(problem.level_attitude());
        let trimmed = if problem.vehicle.vehicle_type.kind == EntityKind::Multirotor {
            problem.trim_multirotor(velocity_ecef_mps)?
        } else if let FlightPath::Approach(gradient) = flight_path {
            let airspeed_mps = (velocity_ecef_mps - self.wind_ecef_mps).length();
            problem.trim_approach(airspeed_mps, self.wind_ecef_mps, gradient)?
        } else {
            // An aeroplane is trimmed with no sideslip, whatever heading it is then given.
            problem.heading_rad = self.air_track_rad().unwrap_or(heading_rad);
            problem.trim_powered(velocity_ecef_mps, 0.0)?
        };
        problem.heading_rad = heading_rad;
        let trimmed_angles = Euler::of(self.ecef_from_ned.inverse() * trimmed.ecef_from_body);
        Ok(RigidBody { ecef_from_body: self.given_attitude(problem, trimmed_angles), ..trimmed })
    }

    /// The direction of the path through the air, if a level velocity over the ground is given.
    fn air_track_rad(&self) -> Option<f64> {
        match self.conditions.speed {
            InitialSpeed::Ground(ned_mps) if ned_mps.truncate() != DVec2::ZERO => {
                let air_ned_mps = ned_mps - self.ecef_from_ned.inverse() * self.wind_ecef_mps;
                Some(libm::atan2(air_ned_mps.y, air_ned_mps.x))
            }
            _ => None,
        }
    }

    fn velocity_ecef_mps(&self, ecef_from_body: DQuat) -> DVec3 {
        match self.conditions.speed {
            InitialSpeed::Air(speed_mps) => {
                ecef_from_body * DVec3::X * speed_mps + self.wind_ecef_mps
            }
            InitialSpeed::Ground(ned_mps) => self.ecef_from_ned * ned_mps,
        }
    }

    /// The attitude with the pitch and roll that are given, or else those of `defaults`.
    fn given_attitude(&self, problem: &TrimProblem<'_>, defaults: Euler) -> DQuat {
        problem.attitude(
            self.conditions.pitch_rad.unwrap_or(defaults.pitch_rad),
            self.conditions.roll_rad.unwrap_or(defaults.roll_rad),
        )
    }
}
