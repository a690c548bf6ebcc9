//! Positions as a pilot who lands on one end of the runway sees them.

use glam::{DVec2, dvec2};
use ironbird_world::settings::Runway;

#[derive(Clone, Copy)]
pub(super) struct RunwayEnd {
    /// This is 1 for a landing towards +x, and -1 for a landing the other way.
    pub(super) direction: f64,
    length_m: f64,
}

impl RunwayEnd {
    pub(super) fn both(runway: &Runway) -> [Self; 2] {
        [-1.0, 1.0].map(|direction| Self { direction, length_m: runway.length_m })
    }

    /// The position on the airfield that is `past_m` beyond this end's threshold, and `right_m` to
    /// the pilot's right of the centreline.
    pub(super) fn position_m(self, past_m: f64, right_m: f64) -> DVec2 {
        dvec2(past_m - self.length_m / 2.0, right_m) * self.direction
    }
}
