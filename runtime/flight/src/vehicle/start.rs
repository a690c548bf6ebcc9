//! A vehicle's first state: as given, trimmed, or standing on the ground. Balance is found through
//! the same equations and the same components as the flight, and without allocating.

use glam::{DMat3, DQuat, DVec2, DVec3};
use ironbird_world::attitude::Euler;
use ironbird_world::entity::EntityKind;
use ironbird_world::wgs84::{Geodetic, Vertical};

use super::{Vehicle, World};
use crate::rigid_body::Slope;
use crate::{RigidBody, Signals};

const ROUNDS: usize = 25;
const TOLERANCE: f64 = 1e-6;
/// A position has nine decimals of a metre, so a much finer nudge would be lost in it.
const NUDGE: f64 = 1e-5;
/// A DAVE-ML model does not say where it stalls.
const MODELLED_ALPHA_RAD: (f64, f64) = (-0.2, 0.5);

/// The usual speed of a final approach, as a multiple of the stalling speed.
const APPROACH_MARGIN: f64 = 1.3;

/// How fast a vehicle starts.
#[derive(Clone, Copy, Debug)]
pub enum Speed {
    /// Through the air, along the nose.
    Air(f64),
    /// Over the ground: north, east and down.
    Ground(DVec3),
}

/// How a vehicle starts.
#[derive(Clone, Copy, Debug)]
pub struct Start {
    /// Its height is not used if it starts `on_ground`.
    pub place: Geodetic,
    /// It stands on its contacts.
    pub on_ground: bool,
    /// By default along its path through the air, or north.
    pub heading_rad: Option<f64>,
    /// By default level, or as trimmed.
    pub pitch_rad: Option<f64>,
    /// By default level, or as trimmed.
    pub roll_rad: Option<f64>,
    /// On the ground, either kind is over the ground.
    pub speed: Speed,
    /// Relative to the stars. By default it is at rest on the Earth.
    pub rates_radps: Option<DVec3>,
    /// It holds its height and speed.
    pub trim: bool,
}

/// The path that an aeroplane is trimmed on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FlightPath {
    /// At the speed of its start.
    Level,
    /// At its approach speed, down this gradient over the ground. One that cannot hold that with
    /// its engine glides.
    Approach(f64),
}

/// Why a vehicle cannot start as it was asked to.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The wing would have to be at the stall or past it.
    #[error("the wing cannot carry the weight without stalling; raise the speed")]
    TooSlow,
    /// Full throttle is not enough.
    #[error("it needs more than full throttle; lower the speed, the altitude or the weight")]
    TooLittlePower,
    /// It gains speed with the throttle closed.
    #[error("it gains speed even at idle")]
    TooMuchPower,
    /// The trim's travel is not enough.
    #[error("it needs more than full pitch trim")]
    TooLittleTrim,
    /// Pitch trim changes nothing.
    #[error("`controls.pitch_trim` moves nothing; give the type an actuator or a control law")]
    NoTrim,
    /// The throttle changes nothing.
    #[error(
        "`controls.throttle` gives no thrust here; it needs a running engine, air, and an actuator"
    )]
    NoThrust,
    /// The search did not end.
    #[error("no balance of its forces was found")]
    NoBalance,
    /// There is nothing to stand on, or with.
    #[error("it needs terrain, and at least three contacts")]
    NoFooting,
    /// It tips over, or its struts bottom.
    #[error("its contacts cannot bear it here; see the slope, its weight and its gear lever")]
    Collapses,
}

/// Where a search ended without a balance.
struct Stuck {
    /// What it would have tried next, had it no bounds.
    wanted: DVec3,
    slopes: DMat3,
}

/// Newton's method on three unknowns, within bounds. The last call of `residual` is the answer.
fn solve(
    mut guess: DVec3,
    [least, most]: [DVec3; 2],
    mut residual: impl FnMut(DVec3) -> DVec3,
) -> Result<DVec3, Stuck> {
    let mut stuck = Stuck { wanted: guess, slopes: DMat3::IDENTITY };
    for _ in 0..ROUNDS {
        let error = residual(guess);
        if error.length() < TOLERANCE {
            return Ok(guess);
        }
        let inward = (least + most - 2.0 * guess).signum() * NUDGE;
        let [x, y, z] =
            [0, 1, 2].map(|n| (residual(guess + DVec3::AXES[n] * inward) - error) / inward[n]);
        stuck.slopes = DMat3::from_cols(x, y, z);
        let Some(inverse) = stuck.slopes.try_inverse() else { break };
        stuck.wanted = guess - inverse * error;
        let next = stuck.wanted.clamp(least, most);
        if next == guess {
            break;
        }
        guess = next;
    }
    Err(stuck)
}

/// A vehicle whose start is being worked out.
struct Trial<'a> {
    vehicle: &'a mut Vehicle,
    values: &'a mut [f64],
    world: &'a World,
    settle: &'a mut dyn FnMut(&mut [f64]),
    start: &'a Start,
    yaw_rad: f64,
}

impl Trial<'_> {
    fn attitude(&self, pitch_rad: f64, roll_rad: f64) -> DQuat {
        let euler = Euler { yaw_rad: self.yaw_rad, pitch_rad, roll_rad };
        self.start.place.ecef_from_ned() * euler.reference_from_body()
    }

    fn body(&self, altitude_m: f64, velocity_ecef_mps: DVec3, attitude: DQuat) -> RigidBody {
        let (earth, place) =
            (self.world.earth, Vertical { altitude_m, ..self.start.place.vertical() });
        RigidBody::new(earth, earth.position_ecef_m(place), velocity_ecef_mps, attitude)
    }

    /// Puts the vehicle at `body`, with its components and engine settled there.
    fn respond(&mut self, body: RigidBody) -> Slope {
        let signals = Signals::of_mut(self.values);
        signals.body = body;
        self.vehicle.read_out(signals, self.world);
        if self.start.on_ground {
            // It is stood up in a calm, and then takes the wind on its tyres.
            signals.wind_ecef_mps = DVec3::ZERO;
        }
        (self.settle)(self.values);
        self.vehicle.run_engine(self.values, f64::INFINITY);
        let setting = self.vehicle.setting(self.values, self.world);
        let slope = self.vehicle.slope(self.values, self.world, &setting, &body);
        Signals::of_mut(self.values).acceleration_ecef_mps2 = slope.acceleration_ecef_mps2;
        slope
    }

    /// Level flight, which follows the curve of the Earth. Gives the body, and how its rates of
    /// change differ from those of that flight.
    fn level(&mut self, velocity: DVec3, attitude: DQuat) -> (RigidBody, DVec3, DVec3) {
        let mut body = self.body(self.start.place.altitude_m, velocity, attitude);
        let up = self.start.place.vertical().up_ecef;
        let ahead = self.world.earth.vertical(body.position_ecef_m + velocity).up_ecef;
        let transport_radps = up.cross(ahead);
        body.inertial_rates_body_radps += attitude.inverse() * transport_radps;
        let slope = self.respond(body);
        let excess = slope.acceleration_ecef_mps2 - transport_radps.cross(velocity);
        (body, excess, slope.angular_body_radps2)
    }

    /// The angles of attack that a trim may have.
    fn alpha_range_rad(&self) -> (f64, f64) {
        let wing = self.vehicle.kind.aerodynamics.as_ref();
        wing.map_or(MODELLED_ALPHA_RAD, |wing| wing.attached_alpha_rad())
    }

    /// `speed_mps` stands for the approach speed of a wing that does not say where it stalls.
    fn trim_approach(
        &mut self,
        speed_mps: f64,
        wind: DVec3,
        gradient: f64,
    ) -> Result<RigidBody, StartError> {
        let level = self.attitude(0.0, 0.0);
        let ahead = level * DVec3::X;
        let down = level * DVec3::Z;
        // The flaps must have run out before the stalling speed is known.
        self.level(ahead * speed_mps + wind, level);
        let speed_mps = self.vehicle.kind.aerodynamics.as_ref().map_or(speed_mps, |wing| {
            APPROACH_MARGIN * wing.stalling_speed_mps(Signals::of(self.values))
        });
        let velocity = |descent_rad: f64| {
            let (sin, cos) = libm::sincos(descent_rad);
            (ahead * cos + down * sin) * speed_mps + wind
        };

        let descent_rad = libm::atan2((speed_mps + wind.dot(ahead)) * gradient, speed_mps);
        match self.trim_wing(velocity(descent_rad), descent_rad) {
            Err(StartError::NoThrust | StartError::TooMuchPower) => self.trim_glide(velocity),
            powered => powered,
        }
    }

    /// Finds the angle of attack, pitch trim and the angle of descent, with the throttle closed.
    fn trim_glide(&mut self, velocity: impl Fn(f64) -> DVec3) -> Result<RigidBody, StartError> {
        let (least_rad, most_rad) = self.alpha_range_rad();
        let level = self.attitude(0.0, 0.0);
        let bounds = [DVec3::new(least_rad, -1.0, 0.0), DVec3::new(most_rad, 1.0, 0.7)];
        Signals::of_mut(self.values).throttle = 0.0;
        let solved = solve(DVec3::new(0.05, 0.0, 0.1), bounds, |guess| {
            let [alpha_rad, pitch_trim, descent_rad] = guess.into();
            Signals::of_mut(self.values).pitch_trim = pitch_trim;
            let attitude = self.attitude(alpha_rad - descent_rad, 0.0);
            let (_, excess, angular) = self.level(velocity(descent_rad), attitude);
            let excess = level.inverse() * excess;
            DVec3::new(excess.z, angular.y, excess.x)
        });
        solved.map(|_| Signals::of(self.values).body).map_err(|_| StartError::NoBalance)
    }

    /// Finds the angle of attack, pitch trim and throttle. `velocity` goes down through the air at
    /// `descent_rad`.
    fn trim_wing(&mut self, velocity: DVec3, descent_rad: f64) -> Result<RigidBody, StartError> {
        let (least_rad, most_rad) = self.alpha_range_rad();
        let (up, ahead) = (self.start.place.vertical().up_ecef, self.attitude(0.0, 0.0) * DVec3::X);
        let bounds = [DVec3::new(least_rad, -1.0, 0.0), DVec3::new(most_rad, 1.0, 1.0)];
        let solved = solve(DVec3::new(0.05, 0.0, 0.25), bounds, |guess| {
            let signals = Signals::of_mut(self.values);
            (signals.pitch_trim, signals.throttle) = (guess.y, guess.z);
            let (_, excess, angular) =
                self.level(velocity, self.attitude(guess.x - descent_rad, 0.0));
            DVec3::new(excess.dot(up), angular.y, excess.dot(ahead))
        });
        let signals = Signals::of(self.values);
        solved.map(|_| signals.body).map_err(|Stuck { wanted, slopes }| match wanted {
            _ if signals.airspeed_mps < 1.0 => StartError::TooSlow,
            _ if slopes.z_axis == DVec3::ZERO => StartError::NoThrust,
            _ if slopes.y_axis == DVec3::ZERO => StartError::NoTrim,
            _ if wanted.x > most_rad => StartError::TooSlow,
            _ if wanted.z > 1.0 => StartError::TooLittlePower,
            _ if wanted.y.abs() > 1.0 => StartError::TooLittleTrim,
            _ if wanted.z < 0.0 => StartError::TooMuchPower,
            _ => StartError::NoBalance,
        })
    }

    /// Finds pitch, roll and thrust, with the throttle in its middle.
    fn trim_rotors(&mut self, velocity: DVec3) -> Result<RigidBody, StartError> {
        Signals::of_mut(self.values).throttle = 0.5;
        let bounds = [DVec3::new(-1.2, -1.2, 0.0), DVec3::new(1.2, 1.2, 1.0)];
        let solved = solve(DVec3::Z * 0.5, bounds, |guess| {
            Signals::of_mut(self.values).engine_throttle = guess.z;
            self.level(velocity, self.attitude(guess.x, guess.y)).1
        });
        solved.map(|_| Signals::of(self.values).body).map_err(|stuck| match stuck.slopes.z_axis {
            DVec3::ZERO => StartError::NoThrust,
            _ => StartError::TooLittlePower,
        })
    }

    /// Finds the height, pitch and roll at which its contacts bear it.
    fn stand(&mut self) -> Result<RigidBody, StartError> {
        let (kind, terrain) = (self.vehicle.kind.clone(), &self.world.terrain);
        let stance_m = kind.undercarriage.stance_m().filter(|_| terrain.is_solid());
        let ground_m = terrain.height_m(self.start.place.vertical().up_ecef);
        let level = self.attitude(0.0, 0.0);
        self.respond(self.body(
            ground_m + stance_m.ok_or(StartError::NoFooting)?,
            DVec3::ZERO,
            level,
        ));
        let normal = kind.undercarriage.survey(Signals::of(self.values), self.world).normal_ecef;
        let tilt = level.inverse() * normal;
        let height_m = stance_m.unwrap_or(0.0) / -tilt.z;
        let first = DVec3::new(height_m, libm::atan2(-tilt.x, -tilt.z), libm::asin(tilt.y));
        let reach = DVec3::new(height_m, 0.5, 0.5);
        let solved = solve(first, [first - reach, first + reach], |guess| {
            let body = self.body(ground_m + guess.x, DVec3::ZERO, self.attitude(guess.y, guess.z));
            let slope = self.respond(body);
            let [roll, pitch, _] = slope.angular_body_radps2.into();
            // Struts are stiff, and a last bit of the position is worth a millionth of these.
            DVec3::new(slope.acceleration_ecef_mps2.dot(normal), pitch, roll) * 0.01
        });
        let signals = Signals::of_mut(self.values);
        signals.on_ground = 1.0;
        let struck = kind.undercarriage.survey(signals, self.world).struck;
        solved.ok().filter(|_| !struck).map(|_| signals.body).ok_or(StartError::Collapses)
    }
}

impl Vehicle {
    /// Gives `values` their first state. `settle` brings the entity's components to rest at the
    /// values that it is given.
    pub fn start(
        &mut self,
        values: &mut [f64],
        world: &World,
        start: &Start,
        flight_path: FlightPath,
        settle: &mut dyn FnMut(&mut [f64]),
    ) -> Result<(), StartError> {
        let signals = Signals::of_mut(values);
        signals.forget_place();
        signals.eddies = [0.0; _];
        let (ecef_from_ned, kind) = (start.place.ecef_from_ned(), self.kind.kind);
        let axes = (ecef_from_ned * DVec3::X, ecef_from_ned * DVec3::Y);
        let wind = if start.on_ground {
            DVec3::ZERO
        } else {
            world.wind_ecef_mps(start.place.vertical(), axes)
        };
        let path = match start.speed {
            Speed::Ground(ned_mps) if ned_mps.truncate() != DVec2::ZERO => {
                let through_air = ned_mps - ecef_from_ned.inverse() * wind;
                Some(libm::atan2(through_air.y, through_air.x))
            }
            _ => None,
        };
        let yaw_rad = start.heading_rad.or(path).unwrap_or(0.0);
        let mut trial = Trial { vehicle: self, values, world, settle, start, yaw_rad };
        let velocity = |attitude: DQuat| match start.speed {
            Speed::Air(speed_mps) => attitude * DVec3::X * speed_mps + wind,
            Speed::Ground(ned_mps) => ecef_from_ned * ned_mps,
        };
        let given = |trial: &Trial<'_>, or: Euler| {
            trial.attitude(
                start.pitch_rad.unwrap_or(or.pitch_rad),
                start.roll_rad.unwrap_or(or.roll_rad),
            )
        };

        let mut body = if start.on_ground {
            let body = trial.stand()?;
            RigidBody { velocity_ecef_mps: velocity(body.ecef_from_body), ..body }
        } else if start.trim {
            let velocity = velocity(trial.attitude(0.0, 0.0));
            let level = if kind == EntityKind::Multirotor {
                trial.trim_rotors(velocity)?
            } else if let FlightPath::Approach(gradient) = flight_path {
                trial.trim_approach((velocity - wind).length(), wind, gradient)?
            } else {
                trial.yaw_rad = path.unwrap_or(yaw_rad);
                trial.trim_wing(velocity, 0.0)?
            };
            // Angles that are given displace it from its trim.
            trial.yaw_rad = yaw_rad;
            let trimmed = Euler::of(ecef_from_ned.inverse() * level.ecef_from_body);
            RigidBody { ecef_from_body: given(&trial, trimmed), ..level }
        } else {
            let attitude = given(&trial, Euler::default());
            trial.body(start.place.altitude_m, velocity(attitude), attitude)
        };
        body.inertial_rates_body_radps =
            start.rates_radps.unwrap_or(body.inertial_rates_body_radps);
        trial.respond(body);
        trial.vehicle.read_out(Signals::of_mut(trial.values), world);
        // Again, so that sensors show the forces that have just been worked out.
        (trial.settle)(trial.values);
        let finite = trial.values.iter().all(|value| value.is_finite());
        finite.then_some(()).ok_or(StartError::NoBalance)
    }
}
