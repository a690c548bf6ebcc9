//! What a run has found of each formation, swarm and show.

use ironbird_flight::safety::Survey;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// How well the members kept their places. Counts are floats so that a snapshot can hold them.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
#[non_exhaustive]
pub struct Tracking {
    /// The farthest that any was from where it should be.
    pub most_error_m: f64,
    /// When.
    pub most_error_s: f64,
    /// Which, counted from 0.
    pub most_error_of: f64,
    squared_error_m2: f64,
    /// Members times steps, and how many of those were saturated.
    samples: f64,
    saturated: f64,
    /// How many have ever been saturated.
    pub strained: f64,
    /// How many are wrecks.
    pub crashed: f64,
    /// The share of its charge or fuel that the emptiest has left.
    pub battery: f64,
}

/// Of one formation, swarm or show.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Findings {
    /// Its section, such as `swarm.stars`.
    pub section: String,
    /// Of its members; a formation's leader is last.
    pub names: Vec<String>,
    /// Against its limits.
    pub survey: Survey,
    /// Against its places.
    pub tracking: Tracking,
}

impl Tracking {
    /// One step of `count` members, of which `worst` was the farthest off.
    pub(in crate::simulation) fn add(
        &mut self,
        time_s: f64,
        (worst, error_m): (usize, f64),
        squared_error_m2: f64,
        [count, saturated]: [usize; 2],
    ) {
        if error_m > self.most_error_m {
            (self.most_error_m, self.most_error_s, self.most_error_of) =
                (error_m, time_s, worst as f64);
        }
        self.squared_error_m2 += squared_error_m2;
        self.samples += count as f64;
        self.saturated += saturated as f64;
    }

    /// The root mean square, over all members and the whole run.
    pub fn rms_error_m(&self) -> f64 {
        (self.squared_error_m2 / self.samples.max(1.0)).sqrt()
    }

    /// The share of the same that was flown saturated.
    pub fn saturated_share(&self) -> f64 {
        self.saturated / self.samples.max(1.0)
    }
}
