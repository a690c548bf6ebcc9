//! A change of pattern in time, and the places that it gives around a moving anchor.

use glam::{DMat3, DVec3, Vec3};
use ironbird_world::reckoning::Kinematics;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::assignment::SEPARATION;
use super::{Agility, Aim, Local};

/// The peaks of the first two derivatives of the minimum-jerk curve from 0 to 1.
const PEAKS: [f64; 2] = [1.875, 5.7735];
/// Up first: the ground is the other way.
const BOWS: [DVec3; 5] = [DVec3::NEG_Z, DVec3::NEG_X, DVec3::Y, DVec3::NEG_Y, DVec3::X];
const BOW_SIZES: [f64; 6] = [0.5, 1.0, 1.5, 2.0, 4.0, 8.0];
/// To enter or leave a sphere, the leader may need wider gaps.
const SWELLS: [f64; 4] = [0.0, 0.5, 1.0, 2.0];
const BOW_CHORDS: u32 = 32;

/// How all members go from their old offsets to their new ones: in step, with the least jerk.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Change {
    /// When it starts.
    pub began_s: f64,
    /// How long it takes.
    pub duration_s: f64,
    /// Every path is bent by this at its middle, to go round the leader. Being the same for all, it
    /// changes no distance between them.
    pub bow_m: DVec3,
    /// For the same purpose, the whole is larger by this share at its middle.
    pub swell: f64,
}

/// Takes a member's offsets to its aim. Each part is for position, velocity and acceleration.
#[derive(Clone, Copy, Debug)]
pub struct Placing {
    pub(crate) common: [DVec3; 3],
    pub(crate) of_start: [DMat3; 3],
    pub(crate) of_move: [DMat3; 3],
}

/// The product rule, for two values that come with their first two derivatives.
fn product([a, a_rate, a_bend]: [f64; 3], [b, b_rate, b_bend]: [f64; 3]) -> [f64; 3] {
    [a * b, a * b_rate + a_rate * b, a * b_bend + 2.0 * a_rate * b_rate + a_bend * b]
}

impl Change {
    fn offset_m(&self, [from_m, to_m]: [DVec3; 2], share: f64) -> DVec3 {
        let hump = 4.0 * share * (1.0 - share);
        from_m.lerp(to_m, share) * (1.0 + self.swell * hump) + self.bow_m * hump
    }

    /// The most that a path is bent away from its straight line.
    fn bend_m(&self, [from_m, to_m]: [DVec3; 2]) -> f64 {
        self.bow_m.length() + self.swell * from_m.length().max(to_m.length())
    }

    /// Whether a path stays `gap_m` from the leader.
    fn clears(&self, path @ [from_m, to_m]: [DVec3; 2], gap_m: f64) -> bool {
        let nearest_m = |start: DVec3, end: DVec3| {
            let share = -start.dot(end - start) / start.distance_squared(end).max(1e-12);
            start.lerp(end, share.clamp(0.0, 1.0)).length()
        };
        let at = |chord: u32| self.offset_m(path, f64::from(chord) / f64::from(BOW_CHORDS));
        let sag_m = 5.0 * self.bend_m(path) / f64::from(BOW_CHORDS * BOW_CHORDS);
        nearest_m(from_m, to_m) >= gap_m + self.bow_m.length()
            || (0..BOW_CHORDS).all(|chord| nearest_m(at(chord), at(chord + 1)) >= gap_m + sag_m)
    }

    /// For offsets that have been assigned. `leader_gap_m` is the patterns' least gap, if there is a
    /// leader to go round. `None` if no way round it is found.
    pub fn plan(
        from_m: &[Vec3],
        to_m: &[Vec3],
        leader_gap_m: Option<f32>,
        agility: &Agility,
    ) -> Option<Self> {
        let paths = || from_m.iter().zip(to_m).map(|(from, to)| [from.as_dvec3(), to.as_dvec3()]);
        let way = match leader_gap_m.map(f64::from) {
            None => Self::default(),
            Some(gap_m) => {
                let bows =
                    BOW_SIZES.into_iter().flat_map(|size| BOWS.map(|way| way * size * gap_m));
                let bows = std::iter::once(DVec3::ZERO).chain(bows);
                let mut ways = SWELLS.into_iter().flat_map(|swell| {
                    bows.clone().map(move |bow_m| Self { bow_m, swell, ..Self::default() })
                });
                ways.find(|way| {
                    paths().all(|path| way.clears(path, f64::from(SEPARATION) * gap_m))
                })?
            }
        };
        let length_m = |path @ [from, to]: [DVec3; 2]| {
            from.distance(to) * (1.0 + way.swell) + 2.0 * way.bend_m(path)
        };
        let longest_m = paths().map(length_m).fold(0.0, f64::max);
        let duration_s = (PEAKS[0] * longest_m / agility.change_mps)
            .max((PEAKS[1] * longest_m / agility.change_mps2).sqrt());
        Some(Self { duration_s, ..way })
    }

    /// Whether all have arrived.
    pub fn is_over(&self, time_s: f64) -> bool {
        time_s >= self.began_s + self.duration_s
    }

    /// How much of the way is behind them, and the first two derivatives of that.
    pub fn progress(&self, time_s: f64) -> [f64; 3] {
        if self.is_over(time_s) {
            return [1.0, 0.0, 0.0];
        }
        let per_s = 1.0 / self.duration_s.max(1e-3);
        let u = ((time_s - self.began_s) * per_s).max(0.0);
        let rest = 1.0 - u;
        [
            u * u * u * (10.0 + u * (6.0 * u - 15.0)),
            30.0 * u * u * rest * rest * per_s,
            60.0 * u * rest * (rest - u) * per_s * per_s,
        ]
    }

    /// At `time_s`, around `anchor`, in the axes of `local`.
    pub fn placing(&self, time_s: f64, anchor: &Kinematics, local: &Local) -> Placing {
        let turned = DMat3::from_quat(local.ned_from_ecef * anchor.ecef_from_body);
        let [x, y, z] =
            [DVec3::X, DVec3::Y, DVec3::Z].map(|axis| anchor.body_rates_radps.cross(axis));
        let spin = DMat3::from_cols(x, y, z);
        let (still, swung, flung) = (turned, turned * spin, turned * spin * spin);
        // The product rule again, for a vector that is scaled by `share` and turned.
        let scaled = |[share, rate, bend]: [f64; 3]| {
            [
                still * share,
                swung * share + still * rate,
                flung * share + swung * (2.0 * rate) + still * bend,
            ]
        };
        let progress @ [share, rate, bend] = self.progress(time_s);
        let hump = product(progress, [4.0 - 4.0 * share, -4.0 * rate, -4.0 * bend]);
        let (of_bow, size) = (
            scaled(hump),
            [1.0 + self.swell * hump[0], self.swell * hump[1], self.swell * hump[2]],
        );
        let own = local.aim_of(anchor).to_array();
        Placing {
            common: std::array::from_fn(|order| own[order] + of_bow[order] * self.bow_m),
            of_start: scaled(size),
            of_move: scaled(product(size, progress)),
        }
    }
}

impl Placing {
    /// Of the member that goes from one offset to the other.
    pub fn aim(&self, from_m: Vec3, to_m: Vec3) -> Aim {
        let (start, moved) = (from_m.as_dvec3(), (to_m - from_m).as_dvec3());
        Aim::from_array(std::array::from_fn(|order| {
            self.common[order] + self.of_start[order] * start + self.of_move[order] * moved
        }))
    }
}
