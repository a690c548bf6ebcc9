//! One step of one drone: position and attitude control, rotors, drag, ground and battery.

use std::f32::consts::FRAC_1_SQRT_2;

use glam::{Vec2, Vec3};
use ironbird_world::swarm::Drone;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::airframe::{Airframe, Breeze};
use super::lanes::{Row, choose, clamp, get, greater, lesser, put};

const STEP_S: f32 = super::STEP_S as f32;
pub(super) const GRAVITY_MPS2: f32 = 9.806_65;
/// The bandwidths of the loops, from the outermost in.
const POSITION_PS: f32 = 1.6;
const VELOCITY_PS: f32 = 4.0;
const INTEGRAL_PS2: f32 = 2.5;
const TILT_PS: f32 = 10.0;
const HEADING_PS: f32 = 1.5;
const RATE_PS: Vec3 = Vec3::new(25.0, 25.0, 6.0);
/// The mixer keeps the rest of the thrust for turning.
const MOST_THRUST: f32 = 0.9;
const MOST_TURNING: f32 = 0.25;
/// An aim this near to the ground means to land, and at this speed.
const LANDED_M: f32 = 0.03;
const SETTLING_MPS: f32 = 0.2;
const HARDEST_LANDING_MPS: f32 = 3.0;
/// How each rotor rolls, pitches and yaws the body.
const LEVERS: [Vec3; 4] = {
    const ARM: f32 = FRAC_1_SQRT_2;
    [
        Vec3::new(-ARM, ARM, 1.0),
        Vec3::new(-ARM, -ARM, -1.0),
        Vec3::new(ARM, -ARM, 1.0),
        Vec3::new(ARM, ARM, -1.0),
    ]
};

/// In `marks`, above the light and the status: it has been saturated at some time.
pub(super) const STRAINED: u32 = 1 << 31;
pub(super) const STATUS_SHIFT: u32 = 24;

/// The state of some drones, in north, east and down. Snapshots hold these very bytes.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, align(64))]
pub(super) struct Block {
    pub(super) position_m: [Row; 3],
    pub(super) velocity_mps: [Row; 3],
    /// The vector and the scalar of its attitude.
    pub(super) axis: [Row; 3],
    pub(super) scalar: Row,
    rates_radps: [Row; 3],
    /// The share of its greatest thrust that each gives.
    pub(super) rotors: [Row; 4],
    learnt_mps2: [Row; 3],
    /// Turbulence, with unit variance.
    eddies: [Row; 3],
    /// The share of the battery that has gone.
    pub(super) used: Row,
    /// Red, green, blue and status, a byte each.
    pub(super) marks: Row<u32>,
}

/// What some drones are to fly in one step.
#[derive(Clone, Copy, FromBytes)]
#[repr(C, align(64))]
pub(super) struct Aims {
    pub(super) motion: [[Row; 3]; 3],
    pub(super) light: [Row; 3],
    /// Under each, down from the origin.
    pub(super) ground_m: Row,
}

/// What is the same for every drone in one step.
#[derive(Clone, Copy)]
pub(super) struct Conditions {
    pub(super) airframe: Airframe,
    pub(super) breeze: Breeze,
    /// Where the noses should point, and the quaternion's z and w for standing so.
    pub(super) heading: Vec2,
    pub(super) standing: Vec2,
}

/// What came of one drone's step.
pub(super) struct Effort {
    pub(super) squared_error_m2: f32,
    pub(super) is_saturated: bool,
}

/// The body's forward, right and down.
struct Axes([Vec3; 3]);

impl Axes {
    #[inline(always)]
    fn of(Vec3 { x, y, z }: Vec3, w: f32) -> Self {
        Self([
            Vec3::new(1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y + w * z), 2.0 * (x * z - w * y)),
            Vec3::new(2.0 * (x * y - w * z), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z + w * x)),
            Vec3::new(2.0 * (x * z + w * y), 2.0 * (y * z - w * x), 1.0 - 2.0 * (x * x + y * y)),
        ])
    }
}

/// With its level part no longer than `most`, and whether that cut it.
#[inline(always)]
fn limit_level(vector: Vec3, most: f32) -> (Vec3, bool) {
    let length = (vector.x * vector.x + vector.y * vector.y).sqrt();
    let share = most / greater(length, most + 1e-9);
    (Vec3::new(vector.x * share, vector.y * share, vector.z), length > most)
}

/// Three bytes from 0 to 255. Adding 2²³ leaves the nearest whole number in the low bits.
#[inline(always)]
pub(super) fn pack(light: Vec3) -> u32 {
    let byte = |part: f32| (clamp(part, 0.0, 1.0) * 255.0 + 8_388_608.0).to_bits() & 0xff;
    byte(light.x) | byte(light.y) << 8 | byte(light.z) << 16
}

impl Block {
    /// Moves its eddy on, and gives the wind that it meets.
    #[inline(always)]
    fn wind_mps(&mut self, lane: usize, index: u32, breeze: &Breeze) -> Vec3 {
        let mut word = index.wrapping_mul(0x9e37_79b9) ^ breeze.seed;
        word = (word ^ word >> 16).wrapping_mul(0x7feb_352d);
        word = (word ^ word >> 15).wrapping_mul(0x846c_a68b);
        word ^= word >> 16;
        let noise = |shift: u32| ((word >> shift & 0x3ff) as i32 as f32 - 511.5) * (1.0 / 1024.0);
        let eddy = get(&self.eddies, lane);
        let eddy = eddy - eddy * breeze.forgetting
            + Vec3::new(noise(0), noise(10), noise(20)) * breeze.shaking;
        put(&mut self.eddies, lane, eddy);
        let (pieces, [low, middle, high]) =
            (-self.position_m[2][lane] * breeze.pieces_pm, breeze.shears_mps);
        let steady = breeze.ground_mps
            + low * clamp(pieces, 0.0, 1.0)
            + middle * clamp(pieces - 1.0, 0.0, 1.0)
            + high * clamp(pieces - 2.0, 0.0, 1.0);
        steady.extend(0.0) + eddy * breeze.spread_mps
    }

    /// The position and velocity loops. Gives the specific force that the rotors should make.
    #[inline(always)]
    fn guide(
        &mut self,
        lane: usize,
        [error_m, aim_mps, aim_mps2]: [Vec3; 3],
        is_running: bool,
        now: &Conditions,
    ) -> (Vec3, bool) {
        let Airframe { speed_mps, climb_mps, tan_tilt, .. } = now.airframe;
        let (mut wanted_mps, is_fast) = limit_level(aim_mps + error_m * POSITION_PS, speed_mps);
        let is_steep = wanted_mps.z.abs() > climb_mps;
        wanted_mps.z = clamp(wanted_mps.z, -climb_mps, climb_mps);
        let (lacking_mps, learnt_mps2) =
            (wanted_mps - get(&self.velocity_mps, lane), get(&self.learnt_mps2, lane));
        let asked_mps2 = aim_mps2 + lacking_mps * VELOCITY_PS + learnt_mps2;
        let lift_mps2 = clamp(
            GRAVITY_MPS2 - asked_mps2.z,
            0.3 * GRAVITY_MPS2,
            MOST_THRUST * now.breeze.thrust_mps2,
        );
        let (force_mps2, is_tilted) =
            limit_level(asked_mps2.with_z(-lift_mps2), lift_mps2 * tan_tilt);
        let is_spent = is_tilted | (lift_mps2 != GRAVITY_MPS2 - asked_mps2.z);
        // It learns only from what it was able to do.
        let learnt_mps2 =
            choose(is_spent, learnt_mps2, learnt_mps2 + lacking_mps * (INTEGRAL_PS2 * STEP_S));
        put(&mut self.learnt_mps2, lane, choose(is_running, learnt_mps2, Vec3::ZERO));
        (force_mps2, is_running & (is_spent | is_fast | is_steep))
    }

    /// The attitude and rate loops, the mixer and the motors. Gives the mean thrust and the turning.
    #[inline(always)]
    fn spin(
        &mut self,
        lane: usize,
        Axes([forward, right, down]): &Axes,
        force_mps2: Vec3,
        is_running: bool,
        now: &Conditions,
    ) -> (f32, Vec3) {
        let gain = TILT_PS / force_mps2.length_squared().sqrt();
        let off_heading = now.heading.dot(right.truncate());
        let wanted_radps = Vec3::new(
            right.dot(force_mps2) * gain,
            -forward.dot(force_mps2) * gain,
            off_heading * HEADING_PS,
        );
        // The levers' squares sum to 2, 2 and 4.
        let gains = RATE_PS / (now.breeze.turning_radps2 * Vec3::new(2.0, 2.0, 4.0));
        let Vec3 { x, y, z } = (wanted_radps - get(&self.rates_radps, lane)) * gains;
        let most = |part| clamp(part, -MOST_TURNING, MOST_TURNING);
        let turning = Vec3::new(most(x), most(y), most(z));
        let thrust =
            clamp(-down.dot(force_mps2) * (1.0 / now.breeze.thrust_mps2), 0.05, MOST_THRUST);
        let (mut sum, mut moment) = (0.0, Vec3::ZERO);
        for (rotor, lever) in self.rotors.iter_mut().zip(LEVERS) {
            let demand =
                clamp(thrust + turning.dot(lever), 0.0, if is_running { 1.0 } else { 0.0 });
            let share = rotor[lane] + (demand - rotor[lane]) * now.airframe.spool;
            // One that only decayed would end as a subnormal number, and those are very slow.
            rotor[lane] = if share > 1e-6 { share } else { 0.0 };
            (sum, moment) = (sum + rotor[lane], moment + lever * rotor[lane]);
        }
        (sum / 4.0, moment * now.breeze.turning_radps2)
    }

    /// Euler's equations, and the attitude that follows.
    #[inline(always)]
    fn turn(&mut self, lane: usize, turning_radps2: Vec3, is_down: bool, now: &Conditions) {
        let (rates, inertia) = (get(&self.rates_radps, lane), now.airframe.inertia_kgm2);
        let rates =
            rates + (turning_radps2 - rates.cross(rates * inertia) * inertia.recip()) * STEP_S;
        let (axis, scalar, half) =
            (get(&self.axis, lane), self.scalar[lane], rates * (STEP_S / 2.0));
        let (axis, scalar) = (axis + half * scalar + axis.cross(half), scalar - axis.dot(half));
        let (unit, standing) =
            (1.5 - 0.5 * (axis.length_squared() + scalar * scalar), now.standing);
        put(&mut self.rates_radps, lane, choose(is_down, Vec3::ZERO, rates));
        put(&mut self.axis, lane, choose(is_down, Vec3::Z * standing.x, axis * unit));
        self.scalar[lane] = if is_down { standing.y } else { scalar * unit };
    }

    /// One step of the drone in `lane`, which is the swarm's at `index`.
    #[inline(always)]
    pub(super) fn fly(&mut self, lane: usize, index: u32, aims: &Aims, now: &Conditions) -> Effort {
        let (position_m, velocity_mps) =
            (get(&self.position_m, lane), get(&self.velocity_mps, lane));
        let (aim_m, mut aim_mps) = (get(&aims.motion[0], lane), get(&aims.motion[1], lane));
        let ground_m = aims.ground_m[lane];
        let bit = |bit: u8, is_set: bool| u32::from(is_set) * (u32::from(bit) << STATUS_SHIFT);
        let (marks, is_landing) =
            (self.marks[lane], (aim_m.z > ground_m - LANDED_M) & (aim_mps.z >= 0.0));
        let is_wreck = marks & bit(Drone::CRASHED, true) != 0;
        // A wreck stays where it fell.
        let rest_m = if is_wreck { position_m.z } else { ground_m };
        let is_parked = is_landing & (marks & bit(Drone::ON_GROUND, true) != 0);
        let is_running = !(is_wreck | is_parked) & (self.used[lane] < 1.0);
        aim_mps.z += if is_landing { SETTLING_MPS } else { 0.0 };

        let axes = Axes::of(get(&self.axis, lane), self.scalar[lane]);
        let error_m = aim_m - position_m;
        // It is not flown into the ground, wherever its place is.
        let reachable_m = error_m.with_z(lesser(aim_m.z, ground_m) - position_m.z);
        let (force_mps2, is_saturated) =
            self.guide(lane, [reachable_m, aim_mps, get(&aims.motion[2], lane)], is_running, now);
        let (thrust, turning_radps2) = self.spin(lane, &axes, force_mps2, is_running, now);

        let air_mps = velocity_mps - self.wind_mps(lane, index, &now.breeze);
        let acceleration_mps2 = Vec3::Z * GRAVITY_MPS2
            - axes.0[2] * (thrust * now.breeze.thrust_mps2)
            - air_mps * (air_mps.length_squared().sqrt() * now.breeze.drag_pm);
        let next_mps = velocity_mps + acceleration_mps2 * STEP_S;
        let next_m = position_m + (velocity_mps + next_mps) * (STEP_S / 2.0);
        // An airframe that the controller cannot hold ends as a wreck, and never as NaN.
        let is_sound = next_mps.length_squared() < 1e6;
        let is_wreck = is_wreck | !is_sound;
        let is_down = (next_m.z >= ground_m) & (next_mps.z >= 0.0) | is_wreck;
        put(&mut self.position_m, lane, choose(is_down, position_m.with_z(rest_m), next_m));
        put(&mut self.velocity_mps, lane, choose(is_down, Vec3::ZERO, next_mps));
        self.turn(lane, turning_radps2, is_down, now);

        // By momentum theory, power goes as thrust to the 1.5.
        let [idle, full] = now.airframe.draw;
        self.used[lane] = lesser(self.used[lane] + idle + full * thrust * thrust.sqrt(), 1.0);
        let is_wreck = is_wreck
            | is_down & (velocity_mps.length_squared() > HARDEST_LANDING_MPS * HARDEST_LANDING_MPS);
        // A load under a condition would need a mask, which 128-bit code does not have.
        let light = pack(get(&aims.light, lane))
            & u32::from(is_wreck | (self.used[lane] >= 1.0)).wrapping_sub(1);
        let status = bit(Drone::ON_GROUND, is_down)
            | bit(Drone::SATURATED, is_saturated)
            | bit(Drone::CRASHED, is_wreck);
        self.marks[lane] = light | status | marks & STRAINED | (u32::from(is_saturated) * STRAINED);
        Effort { squared_error_m2: error_m.length_squared(), is_saturated }
    }
}
