//! A change of pattern in time, and the aims that it gives around a moving anchor.

use glam::{DMat3, DVec3, Vec3};
use ironbird_world::reckoning::Kinematics;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::aim::Aim;
use super::anchor::Agility;
use super::assignment::MIN_GAP_SHARE;
use super::local_frame::LocalFrame;

/// The greatest slope of the minimum-jerk curve from 0 to 1.
pub(crate) const PEAK_RATE: f64 = 1.875;
/// The greatest second derivative of that curve.
const PEAK_ACCELERATION: f64 = 5.7735;
/// The ways round the leader that are tried. Up comes first, since the ground is the other way.
const BOW_DIRECTIONS: [DVec3; 5] = [DVec3::NEG_Z, DVec3::NEG_X, DVec3::Y, DVec3::NEG_Y, DVec3::X];
/// The sizes of bow that are tried, as multiples of the patterns' least gap.
const BOW_SIZES: [f64; 6] = [0.5, 1.0, 1.5, 2.0, 4.0, 8.0];
/// The swells that are tried. To enter or leave a sphere, the leader may need wider gaps.
const SWELLS: [f64; 4] = [0.0, 0.5, 1.0, 2.0];
/// A curved path is checked against the leader as this many straight lines.
const CHORD_COUNT: u32 = 32;

/// How all members go from their old slots to their new ones: in step, with the least jerk.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Transition {
    /// When the transition starts.
    pub start_s: f64,
    /// How long the transition takes.
    pub duration_s: f64,
    /// Every path is bent by this at its middle, to go round the leader. Being the same for all, it
    /// changes no distance between them.
    pub bow_m: DVec3,
    /// The whole pattern is larger by this share at the middle, also to make way for the leader.
    pub swell: f64,
}

/// Turns a member's old and new slots into its aim, at one moment. Each field has a term for the
/// position, for the velocity and for the acceleration.
#[derive(Clone, Copy, Debug)]
pub struct SlotTransform {
    /// What all members' aims have in common.
    pub(crate) common: [DVec3; 3],
    /// What the old slot is multiplied by.
    pub(crate) of_start: [DMat3; 3],
    /// What the displacement from the old slot to the new one is multiplied by.
    pub(crate) of_displacement: [DMat3; 3],
}

/// A number that changes in time, with its first two derivatives.
#[derive(Clone, Copy)]
struct Varying {
    value: f64,
    rate: f64,
    acceleration: f64,
}

/// One member's old and new slots.
#[derive(Clone, Copy)]
struct Move {
    from_m: DVec3,
    to_m: DVec3,
}

/// The attitude of an anchor that turns steadily, with its first two derivatives.
struct Rotation {
    value: DMat3,
    rate: DMat3,
    acceleration: DMat3,
}

impl Varying {
    /// The product of two such numbers, by the product rule.
    fn times(self, other: Self) -> Self {
        Self {
            value: self.value * other.value,
            rate: self.value * other.rate + self.rate * other.value,
            acceleration: self.value * other.acceleration
                + 2.0 * self.rate * other.rate
                + self.acceleration * other.value,
        }
    }
}

impl Rotation {
    fn of(anchor: &Kinematics, frame: &LocalFrame) -> Self {
        let value = DMat3::from_quat(frame.ned_from_ecef * anchor.ecef_from_body);
        let rates_radps = anchor.body_rates_radps;
        let cross_product = DMat3::from_cols(
            rates_radps.cross(DVec3::X),
            rates_radps.cross(DVec3::Y),
            rates_radps.cross(DVec3::Z),
        );
        let rate = value * cross_product;
        Self { value, rate, acceleration: rate * cross_product }
    }

    /// The matrices that give the position, the velocity and the acceleration of a fixed vector that
    /// is scaled by `scale` and rotated. This is the product rule again.
    fn scaled(&self, scale: Varying) -> [DMat3; 3] {
        [
            self.value * scale.value,
            self.rate * scale.value + self.value * scale.rate,
            self.acceleration * scale.value
                + self.rate * (2.0 * scale.rate)
                + self.value * scale.acceleration,
        ]
    }
}

/// How near the straight line from `start_m` to `end_m` comes to the leader.
fn distance_from_leader_m(start_m: DVec3, end_m: DVec3) -> f64 {
    let fraction = -start_m.dot(end_m - start_m) / start_m.distance_squared(end_m).max(1e-12);
    start_m.lerp(end_m, fraction.clamp(0.0, 1.0)).length()
}

impl Transition {
    /// Plans the transition between slots that have been assigned. `leader_gap_m` is the patterns'
    /// least gap, if there is a leader to go round. Returns `None` if no way round it is found.
    pub fn plan(
        from_m: &[Vec3],
        to_m: &[Vec3],
        leader_gap_m: Option<f32>,
        agility: &Agility,
    ) -> Option<Self> {
        let pairs = from_m.iter().zip(to_m);
        let moves = pairs.map(|(from, to)| Move { from_m: from.as_dvec3(), to_m: to.as_dvec3() });
        let shape = match leader_gap_m {
            Some(gap_m) => Self::shape_around_leader(moves.clone(), gap_m.into())?,
            None => Self::default(),
        };
        let longest_m = moves.map(|each| shape.max_length_m(each)).fold(0.0, f64::max);
        let speed_limited_s = PEAK_RATE * longest_m / agility.transition_mps;
        let acceleration_limited_s =
            (PEAK_ACCELERATION * longest_m / agility.transition_mps2).sqrt();
        Some(Self { duration_s: speed_limited_s.max(acceleration_limited_s), ..shape })
    }

    /// Whether all members have arrived.
    pub fn is_over(&self, time_s: f64) -> bool {
        time_s >= self.start_s + self.duration_s
    }

    /// How much of the way is behind the members, from 0 to 1.
    pub fn fraction(&self, time_s: f64) -> f64 {
        self.progress(time_s).value
    }

    /// The transform at `time_s`, which gives aims around `anchor` in the axes of `frame`.
    pub fn slot_transform(
        &self,
        time_s: f64,
        anchor: &Kinematics,
        frame: &LocalFrame,
    ) -> SlotTransform {
        let rotation = Rotation::of(anchor, frame);
        let progress = self.progress(time_s);
        // The hump is 4p(1 - p): it is 0 at both ends, and 1 in the middle.
        let hump = progress.times(Varying {
            value: 4.0 - 4.0 * progress.value,
            rate: -4.0 * progress.rate,
            acceleration: -4.0 * progress.acceleration,
        });
        let size = Varying {
            value: 1.0 + self.swell * hump.value,
            rate: self.swell * hump.rate,
            acceleration: self.swell * hump.acceleration,
        };
        let of_bow = rotation.scaled(hump);
        let anchor_motion = frame.aim_of(anchor).derivatives();
        SlotTransform {
            common: std::array::from_fn(|order| anchor_motion[order] + of_bow[order] * self.bow_m),
            of_start: rotation.scaled(size),
            of_displacement: rotation.scaled(size.times(progress)),
        }
    }

    /// The minimum-jerk curve from 0 to 1.
    fn progress(&self, time_s: f64) -> Varying {
        if self.is_over(time_s) {
            return Varying { value: 1.0, rate: 0.0, acceleration: 0.0 };
        }
        let per_s = 1.0 / self.duration_s.max(1e-3);
        let u = ((time_s - self.start_s) * per_s).max(0.0);
        let rest = 1.0 - u;
        Varying {
            value: u * u * u * (10.0 + u * (6.0 * u - 15.0)),
            rate: 30.0 * u * u * rest * rest * per_s,
            acceleration: 60.0 * u * rest * (rest - u) * per_s * per_s,
        }
    }

    /// The least swell, and then the least bow, with which every path stays clear of the leader.
    fn shape_around_leader(moves: impl Iterator<Item = Move> + Clone, gap_m: f64) -> Option<Self> {
        let min_gap_m = f64::from(MIN_GAP_SHARE) * gap_m;
        for swell in SWELLS {
            let bows_m = BOW_SIZES
                .into_iter()
                .flat_map(|size| BOW_DIRECTIONS.map(|direction| direction * size * gap_m));
            for bow_m in std::iter::once(DVec3::ZERO).chain(bows_m) {
                let shape = Self { bow_m, swell, ..Self::default() };
                if moves.clone().all(|each| shape.clears_leader(each, min_gap_m)) {
                    return Some(shape);
                }
            }
        }
        None
    }

    /// Where a member is relative to the leader, when this `fraction` of its way is behind it.
    fn offset_m(&self, path: Move, fraction: f64) -> DVec3 {
        let hump = 4.0 * fraction * (1.0 - fraction);
        path.from_m.lerp(path.to_m, fraction) * (1.0 + self.swell * hump) + self.bow_m * hump
    }

    /// The most that a path is bent away from its straight line.
    fn max_bend_m(&self, path: Move) -> f64 {
        self.bow_m.length() + self.swell * path.from_m.length().max(path.to_m.length())
    }

    /// An upper bound on the length of a path.
    fn max_length_m(&self, path: Move) -> f64 {
        path.from_m.distance(path.to_m) * (1.0 + self.swell) + 2.0 * self.max_bend_m(path)
    }

    /// Whether a path stays `gap_m` from the leader.
    fn clears_leader(&self, path: Move, gap_m: f64) -> bool {
        if distance_from_leader_m(path.from_m, path.to_m) >= gap_m + self.bow_m.length() {
            return true;
        }
        // The curve sags from each of its chords by no more than this.
        let sag_m = 5.0 * self.max_bend_m(path) / f64::from(CHORD_COUNT * CHORD_COUNT);
        let vertex_m = |index: u32| self.offset_m(path, f64::from(index) / f64::from(CHORD_COUNT));
        (0..CHORD_COUNT).all(|chord| {
            distance_from_leader_m(vertex_m(chord), vertex_m(chord + 1)) >= gap_m + sag_m
        })
    }
}

impl SlotTransform {
    /// The aim of the member that goes from the slot `from_m` to the slot `to_m`.
    pub fn aim(&self, from_m: Vec3, to_m: Vec3) -> Aim {
        let start_m = from_m.as_dvec3();
        let displacement_m = (to_m - from_m).as_dvec3();
        let derivative = |order: usize| {
            self.common[order]
                + self.of_start[order] * start_m
                + self.of_displacement[order] * displacement_m
        };
        Aim::new(derivative(0), derivative(1), derivative(2))
    }
}
