//! The state of a block of drones, and one step of one drone: position and attitude control, rotors,
//! drag, ground and battery.
//!
//! The step must vectorise, so it has no branch: each `if` is a blend of two values that are both
//! computed, and conditions are joined with `&` and `|`.

use std::f32::consts::FRAC_1_SQRT_2;

use glam::{Vec2, Vec3};
use ironbird_world::swarm::Drone;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::aims::{ACCELERATION, Aims, POSITION, VELOCITY};
use super::airframe::{AirSample, Airframe};
use super::lanes::{Row, VectorRows, load, store};
use crate::branchless::{clamp, max, min, select};

const STEP_S: f32 = super::rate::STEP_S as f32;
const GRAVITY_MPS2: f32 = 9.806_65;

// These are the bandwidths of the control loops, from the outermost in.
const POSITION_GAIN_PS: f32 = 1.6;
const VELOCITY_GAIN_PS: f32 = 4.0;
const INTEGRAL_GAIN_PS2: f32 = 2.5;
const TILT_GAIN_PS: f32 = 10.0;
const HEADING_GAIN_PS: f32 = 1.5;
const RATE_GAINS_PS: Vec3 = Vec3::new(25.0, 25.0, 6.0);

/// The controller never asks for less lift than this, so that the thrust keeps a direction.
const MIN_LIFT_MPS2: f32 = 0.3 * GRAVITY_MPS2;
// The mixer keeps the thrust outside this range of shares for turning.
const MIN_THRUST: f32 = 0.05;
const MAX_THRUST: f32 = 0.9;
/// The greatest share of thrust that is moved across the rotors about one axis.
const MAX_MOMENT_DEMAND: f32 = 0.25;
/// A rotor below this share has stopped. One that only decayed would end as a subnormal number, and
/// those are very slow.
const STOPPED_THRUST: f32 = 1e-6;

/// An aim this near to the ground means to land.
const LANDING_HEIGHT_M: f32 = 0.03;
const LANDING_MPS: f32 = 0.2;
const MAX_TOUCHDOWN_MPS: f32 = 3.0;
/// A drone that starts this near to the ground stands on it.
const STANDING_HEIGHT_M: f32 = 0.01;
/// A drone that goes faster than this has diverged.
const MAX_CREDIBLE_MPS: f32 = 1000.0;

/// How each rotor rolls, pitches and yaws the body.
const MIXER: [Vec3; 4] = {
    const ARM: f32 = FRAC_1_SQRT_2;
    [
        Vec3::new(-ARM, ARM, 1.0),
        Vec3::new(-ARM, -ARM, -1.0),
        Vec3::new(ARM, -ARM, 1.0),
        Vec3::new(ARM, ARM, -1.0),
    ]
};
/// For each axis, the sum of the squares of the mixer's entries.
const MIXER_SQUARES: Vec3 = Vec3::new(2.0, 2.0, 4.0);

// These are the bits of `Block::flags`. The status of a published drone is its top byte.
const STATUS_SHIFT: u32 = 24;
const ON_GROUND: u32 = (Drone::ON_GROUND as u32) << STATUS_SHIFT;
const SATURATED: u32 = (Drone::SATURATED as u32) << STATUS_SHIFT;
pub(super) const CRASHED: u32 = (Drone::CRASHED as u32) << STATUS_SHIFT;
/// The drone has been saturated at some time. This bit is not published.
pub(super) const EVER_SATURATED: u32 = 1 << 31;

/// The state of some drones, in north, east and down. Snapshots hold these very bytes.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, align(64))]
pub(super) struct Block {
    pub(super) position_m: VectorRows,
    pub(super) velocity_mps: VectorRows,
    /// The vector part of the attitude's quaternion.
    pub(super) attitude_xyz: VectorRows,
    /// The scalar part of the attitude's quaternion.
    pub(super) attitude_w: Row,
    rates_radps: VectorRows,
    /// The share of its greatest thrust that each rotor gives.
    rotor_thrusts: [Row; 4],
    /// The integral term of the velocity loop.
    integral_mps2: VectorRows,
    /// The state of the turbulence, which has unit variance.
    turbulence: VectorRows,
    /// The share of the battery that has gone.
    pub(super) discharge: Row,
    /// Red, green, blue and status, a byte each from the lowest.
    pub(super) flags: Row<u32>,
}

/// What is the same for every drone in one step.
#[derive(Clone, Copy)]
pub(super) struct Conditions {
    airframe: Airframe,
    air: AirSample,
    /// The unit vector along which the noses should point.
    heading: Vec2,
    /// The z of the quaternion of a drone that stands level on that heading.
    standing_z: f32,
    /// The w of that quaternion.
    standing_w: f32,
}

/// How well one drone followed its aim in one step.
pub(super) struct Tracking {
    pub(super) squared_error_m2: f32,
    pub(super) is_saturated: bool,
}

/// The body's axes in north, east and down.
struct BodyAxes {
    forward: Vec3,
    right: Vec3,
    down: Vec3,
}

/// The input of the position loop.
struct Setpoint {
    position_error_m: Vec3,
    velocity_mps: Vec3,
    acceleration_mps2: Vec3,
}

/// A vector that a limit may have cut short.
struct Limited {
    vector: Vec3,
    is_cut: bool,
}

/// What a drone's rotors give together.
struct RotorOutput {
    /// The mean of their shares of full thrust.
    thrust: f32,
    angular_acceleration_radps2: Vec3,
}

impl Conditions {
    pub(super) fn new(airframe: Airframe, air: AirSample, heading_rad: f64) -> Self {
        let (sin_half, cos_half) = libm::sincos(heading_rad / 2.0);
        Self {
            airframe,
            air,
            heading: glam::DVec2::from_angle(heading_rad).as_vec2(),
            standing_z: sin_half as f32,
            standing_w: cos_half as f32,
        }
    }
}

impl BodyAxes {
    #[inline(always)]
    fn of_quaternion(Vec3 { x, y, z }: Vec3, w: f32) -> Self {
        Self {
            forward: Vec3::new(
                1.0 - 2.0 * (y * y + z * z),
                2.0 * (x * y + w * z),
                2.0 * (x * z - w * y),
            ),
            right: Vec3::new(
                2.0 * (x * y - w * z),
                1.0 - 2.0 * (x * x + z * z),
                2.0 * (y * z + w * x),
            ),
            down: Vec3::new(
                2.0 * (x * z + w * y),
                2.0 * (y * z - w * x),
                1.0 - 2.0 * (x * x + y * y),
            ),
        }
    }
}

/// Shortens the level part of a vector to at most `max_length`.
#[inline(always)]
fn limit_level(vector: Vec3, max_length: f32) -> Limited {
    let length = (vector.x * vector.x + vector.y * vector.y).sqrt();
    let scale = max_length / max(length, max_length + 1e-9);
    Limited {
        vector: Vec3::new(vector.x * scale, vector.y * scale, vector.z),
        is_cut: length > max_length,
    }
}

/// Packs red, green and blue into three bytes.
#[inline(always)]
fn pack_light(light: Vec3) -> u32 {
    // Adding 2²³ leaves the nearest whole number in the low bits.
    let byte = |part: f32| (clamp(part, 0.0, 1.0) * 255.0 + 8_388_608.0).to_bits() & 0xff;
    byte(light.x) | byte(light.y) << 8 | byte(light.z) << 16
}

#[inline(always)]
fn flag_if(condition: bool, flag: u32) -> u32 {
    u32::from(condition) * flag
}

/// Three numbers that are uniform from -0.5 to 0.5, from ten bits each of a hash.
#[inline(always)]
fn noise(drone: u32, seed: u32) -> Vec3 {
    let mut hash = drone.wrapping_mul(0x9e37_79b9) ^ seed;
    hash = (hash ^ hash >> 16).wrapping_mul(0x7feb_352d);
    hash = (hash ^ hash >> 15).wrapping_mul(0x846c_a68b);
    hash ^= hash >> 16;
    let part = |shift: u32| ((hash >> shift & 0x3ff) as i32 as f32 - 511.5) * (1.0 / 1024.0);
    Vec3::new(part(0), part(10), part(20))
}

impl Block {
    /// Puts the drone in `lane` at its aim, hovering or standing. The block must be all zeros.
    pub(super) fn start(&mut self, lane: usize, aims: &Aims, conditions: &Conditions) {
        let aim_m = load(&aims.motion[POSITION], lane);
        let ground_down_m = aims.ground_down_m[lane];
        self.attitude_xyz[2][lane] = conditions.standing_z;
        self.attitude_w[lane] = conditions.standing_w;
        self.discharge[lane] = conditions.airframe.initial_discharge;
        self.flags[lane] = pack_light(load(&aims.light, lane));
        if aim_m.z > ground_down_m - STANDING_HEIGHT_M {
            store(&mut self.position_m, lane, aim_m.with_z(ground_down_m));
            self.flags[lane] |= ON_GROUND;
            return;
        }
        store(&mut self.position_m, lane, aim_m);
        store(&mut self.velocity_mps, lane, load(&aims.motion[VELOCITY], lane));
        for rotor in &mut self.rotor_thrusts {
            rotor[lane] = (GRAVITY_MPS2 / conditions.air.thrust_mps2).min(1.0);
        }
    }

    /// Steps the drone in `lane`, whose index in the swarm is `drone`.
    #[inline(always)]
    pub(super) fn step(
        &mut self,
        lane: usize,
        drone: u32,
        aims: &Aims,
        conditions: &Conditions,
    ) -> Tracking {
        let Conditions { airframe, air, .. } = conditions;
        let position_m = load(&self.position_m, lane);
        let velocity_mps = load(&self.velocity_mps, lane);
        let flags = self.flags[lane];
        let aim_m = load(&aims.motion[POSITION], lane);
        let mut aim_mps = load(&aims.motion[VELOCITY], lane);
        let ground_down_m = aims.ground_down_m[lane];

        let is_landing = (aim_m.z > ground_down_m - LANDING_HEIGHT_M) & (aim_mps.z >= 0.0);
        let was_wrecked = flags & CRASHED != 0;
        // A wreck stays where it fell.
        let rest_down_m = if was_wrecked { position_m.z } else { ground_down_m };
        let is_parked = is_landing & (flags & ON_GROUND != 0);
        let is_running = !(was_wrecked | is_parked) & (self.discharge[lane] < 1.0);
        aim_mps.z += if is_landing { LANDING_MPS } else { 0.0 };

        let axes = BodyAxes::of_quaternion(load(&self.attitude_xyz, lane), self.attitude_w[lane]);
        let error_m = aim_m - position_m;
        let setpoint = Setpoint {
            // A drone is not flown into the ground, wherever its aim is.
            position_error_m: error_m.with_z(min(aim_m.z, ground_down_m) - position_m.z),
            velocity_mps: aim_mps,
            acceleration_mps2: load(&aims.motion[ACCELERATION], lane),
        };
        let Limited { vector: force_demand_mps2, is_cut: is_saturated } =
            self.control_position(lane, setpoint, is_running, conditions);
        let rotors = self.drive_rotors(lane, &axes, force_demand_mps2, is_running, conditions);

        let air_velocity_mps = velocity_mps - self.advance_wind_mps(lane, drone, air);
        let acceleration_mps2 = Vec3::Z * GRAVITY_MPS2
            - axes.down * (rotors.thrust * air.thrust_mps2)
            - air_velocity_mps * (air_velocity_mps.length_squared().sqrt() * air.drag_pm);
        let next_mps = velocity_mps + acceleration_mps2 * STEP_S;
        let next_m = position_m + (velocity_mps + next_mps) * (STEP_S / 2.0);
        // An airframe that the controller cannot hold ends as a wreck, and never as NaN.
        let is_credible = next_mps.length_squared() < MAX_CREDIBLE_MPS * MAX_CREDIBLE_MPS;
        let is_disabled = was_wrecked | !is_credible;
        let is_too_fast = velocity_mps.length_squared() > MAX_TOUCHDOWN_MPS * MAX_TOUCHDOWN_MPS;
        // A drone that rises slowly may be taking off. One that is fast has flown into a slope.
        let is_lifting_off = (next_mps.z < 0.0) & !is_too_fast;
        let is_down = (next_m.z >= ground_down_m) & !is_lifting_off | is_disabled;
        store(&mut self.position_m, lane, select(is_down, position_m.with_z(rest_down_m), next_m));
        store(&mut self.velocity_mps, lane, select(is_down, Vec3::ZERO, next_mps));
        self.integrate_attitude(lane, rotors.angular_acceleration_radps2, is_down, conditions);

        // By momentum theory, power goes as thrust to the 1.5.
        let thrust_drain = airframe.thrust_drain * rotors.thrust * rotors.thrust.sqrt();
        self.discharge[lane] = min(self.discharge[lane] + airframe.idle_drain + thrust_drain, 1.0);

        let is_wrecked = is_disabled | is_down & is_too_fast;
        // The light is masked off, since a load under a condition would need a masked load, which
        // 128-bit code does not have.
        let is_dark = is_wrecked | (self.discharge[lane] >= 1.0);
        let light = pack_light(load(&aims.light, lane)) & u32::from(is_dark).wrapping_sub(1);
        let status = flag_if(is_down, ON_GROUND)
            | flag_if(is_saturated, SATURATED)
            | flag_if(is_wrecked, CRASHED);
        self.flags[lane] =
            light | status | flags & EVER_SATURATED | flag_if(is_saturated, EVER_SATURATED);
        Tracking { squared_error_m2: error_m.length_squared(), is_saturated }
    }

    /// Advances a drone's turbulence, and returns the wind that the drone meets.
    #[inline(always)]
    fn advance_wind_mps(&mut self, lane: usize, drone: u32, air: &AirSample) -> Vec3 {
        let previous = load(&self.turbulence, lane);
        let turbulence = previous - previous * air.turbulence_decay
            + noise(drone, air.seed) * air.turbulence_gain;
        store(&mut self.turbulence, lane, turbulence);

        let height_in_layers = -self.position_m[2][lane] * air.layers_pm;
        let [low_mps, middle_mps, high_mps] = air.shears_mps;
        let steady_mps = air.ground_wind_mps
            + low_mps * clamp(height_in_layers, 0.0, 1.0)
            + middle_mps * clamp(height_in_layers - 1.0, 0.0, 1.0)
            + high_mps * clamp(height_in_layers - 2.0, 0.0, 1.0);
        steady_mps.extend(0.0) + turbulence * air.turbulence_rms_mps
    }

    /// Runs the position and velocity loops. Returns the specific force that the rotors should make,
    /// and whether a running drone has met any of its limits.
    #[inline(always)]
    fn control_position(
        &mut self,
        lane: usize,
        setpoint: Setpoint,
        is_running: bool,
        conditions: &Conditions,
    ) -> Limited {
        let Airframe { max_speed_mps, max_climb_mps, tan_max_tilt, .. } = conditions.airframe;
        let unlimited_mps = setpoint.velocity_mps + setpoint.position_error_m * POSITION_GAIN_PS;
        let Limited { vector: mut wanted_mps, is_cut: is_too_fast } =
            limit_level(unlimited_mps, max_speed_mps);
        let is_too_steep = wanted_mps.z.abs() > max_climb_mps;
        wanted_mps.z = clamp(wanted_mps.z, -max_climb_mps, max_climb_mps);

        let error_mps = wanted_mps - load(&self.velocity_mps, lane);
        let integral_mps2 = load(&self.integral_mps2, lane);
        let wanted_mps2 = setpoint.acceleration_mps2 + error_mps * VELOCITY_GAIN_PS + integral_mps2;
        let wanted_lift_mps2 = GRAVITY_MPS2 - wanted_mps2.z;
        let lift_mps2 =
            clamp(wanted_lift_mps2, MIN_LIFT_MPS2, MAX_THRUST * conditions.air.thrust_mps2);
        let force_mps2 = limit_level(wanted_mps2.with_z(-lift_mps2), lift_mps2 * tan_max_tilt);
        let is_force_limited = force_mps2.is_cut | (lift_mps2 != wanted_lift_mps2);

        // The integral stands still while the force is limited, so that it does not wind up.
        let integrated_mps2 = integral_mps2 + error_mps * (INTEGRAL_GAIN_PS2 * STEP_S);
        let next_integral_mps2 = select(is_force_limited, integral_mps2, integrated_mps2);
        store(&mut self.integral_mps2, lane, select(is_running, next_integral_mps2, Vec3::ZERO));
        Limited {
            vector: force_mps2.vector,
            is_cut: is_running & (is_force_limited | is_too_fast | is_too_steep),
        }
    }

    /// Runs the attitude and rate loops, the mixer and the motors.
    #[inline(always)]
    fn drive_rotors(
        &mut self,
        lane: usize,
        axes: &BodyAxes,
        force_mps2: Vec3,
        is_running: bool,
        conditions: &Conditions,
    ) -> RotorOutput {
        let air = &conditions.air;
        let tilt_gain = TILT_GAIN_PS / force_mps2.length_squared().sqrt();
        let heading_error = conditions.heading.dot(axes.right.truncate());
        let wanted_radps = Vec3::new(
            axes.right.dot(force_mps2) * tilt_gain,
            -axes.forward.dot(force_mps2) * tilt_gain,
            heading_error * HEADING_GAIN_PS,
        );
        let rate_gains_s = RATE_GAINS_PS / (air.authority_radps2 * MIXER_SQUARES);
        let unlimited = (wanted_radps - load(&self.rates_radps, lane)) * rate_gains_s;
        let limit = |demand| clamp(demand, -MAX_MOMENT_DEMAND, MAX_MOMENT_DEMAND);
        let moment_demand = Vec3::new(limit(unlimited.x), limit(unlimited.y), limit(unlimited.z));
        let thrust_demand =
            clamp(-axes.down.dot(force_mps2) * (1.0 / air.thrust_mps2), MIN_THRUST, MAX_THRUST);

        let max_demand = if is_running { 1.0 } else { 0.0 };
        let mut total_thrust = 0.0;
        let mut total_moment = Vec3::ZERO;
        for (rotor, mix) in self.rotor_thrusts.iter_mut().zip(MIXER) {
            let demand = clamp(thrust_demand + moment_demand.dot(mix), 0.0, max_demand);
            let thrust = rotor[lane] + (demand - rotor[lane]) * conditions.airframe.spool_fraction;
            rotor[lane] = if thrust > STOPPED_THRUST { thrust } else { 0.0 };
            total_thrust += rotor[lane];
            total_moment += mix * rotor[lane];
        }
        RotorOutput {
            thrust: total_thrust / 4.0,
            angular_acceleration_radps2: total_moment * air.authority_radps2,
        }
    }

    /// Integrates Euler's equations, and the attitude that follows. A drone that is down stands level.
    #[inline(always)]
    fn integrate_attitude(
        &mut self,
        lane: usize,
        from_rotors_radps2: Vec3,
        is_down: bool,
        conditions: &Conditions,
    ) {
        let inertia_kgm2 = conditions.airframe.inertia_kgm2;
        let rates_radps = load(&self.rates_radps, lane);
        let gyroscopic_radps2 =
            rates_radps.cross(rates_radps * inertia_kgm2) * inertia_kgm2.recip();
        let next_radps = rates_radps + (from_rotors_radps2 - gyroscopic_radps2) * STEP_S;

        let xyz = load(&self.attitude_xyz, lane);
        let w = self.attitude_w[lane];
        let half_turn_rad = next_radps * (STEP_S / 2.0);
        let next_xyz = xyz + half_turn_rad * w + xyz.cross(half_turn_rad);
        let next_w = w - xyz.dot(half_turn_rad);
        // The length is so near to 1 that one step of Newton's method normalises it.
        let scale = 1.5 - 0.5 * (next_xyz.length_squared() + next_w * next_w);

        let Conditions { standing_z, standing_w, .. } = *conditions;
        store(&mut self.rates_radps, lane, select(is_down, Vec3::ZERO, next_radps));
        store(
            &mut self.attitude_xyz,
            lane,
            select(is_down, Vec3::Z * standing_z, next_xyz * scale),
        );
        self.attitude_w[lane] = if is_down { standing_w } else { next_w * scale };
    }
}
