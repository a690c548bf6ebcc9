//! Where an airfield is paved. Wheels and displays take the same shapes from here.
//!
//! A place is given along the runway from its middle, and to the right of it.

use glam::{DVec2, dvec2};

use crate::settings::Runway;

/// From the runway's left edge to the middle of the parallel taxiway.
pub const TAXIWAY_M: f64 = 70.0;
/// From the runway's left edge to the far side of the apron.
pub const APRON_M: f64 = 165.0;
const TAXIWAY_WIDTH_M: f64 = 18.0;
const APRON_LENGTH_M: f64 = 260.0;

/// A paved rectangle.
#[derive(Clone, Copy, Debug)]
pub struct Strip {
    /// Of its centreline.
    pub ends_m: [DVec2; 2],
    /// From edge to edge.
    pub width_m: f64,
}

impl Strip {
    fn contains(&self, place_m: DVec2) -> bool {
        let [from_m, to_m] = self.ends_m;
        let (direction, length_m) = (to_m - from_m).normalize_and_length();
        let offset_m = place_m - from_m;
        (0.0..=length_m).contains(&direction.dot(offset_m))
            && direction.perp_dot(offset_m).abs() <= self.width_m / 2.0
    }
}

/// The four links to the runway, and then the parallel taxiway.
pub fn taxiways(runway: &Runway) -> [Strip; 5] {
    let end_m = runway.length_m / 2.0 - 20.0;
    let edge_m = -runway.width_m / 2.0;
    let parallel_m = edge_m - TAXIWAY_M;
    let link = |share: f64| [dvec2(end_m * share, edge_m), dvec2(end_m * share, parallel_m)];
    let reach_m = end_m + TAXIWAY_WIDTH_M / 2.0;
    let parallel = [dvec2(-reach_m, parallel_m), dvec2(reach_m, parallel_m)];
    [link(-1.0), link(-0.3), link(0.3), link(1.0), parallel]
        .map(|ends_m| Strip { ends_m, width_m: TAXIWAY_WIDTH_M })
}

/// Between the parallel taxiway and the hangars.
pub fn apron(runway: &Runway) -> Strip {
    let middle_m = -runway.width_m / 2.0 - TAXIWAY_M.midpoint(APRON_M);
    Strip {
        ends_m: [dvec2(-APRON_LENGTH_M / 2.0, middle_m), dvec2(APRON_LENGTH_M / 2.0, middle_m)],
        width_m: APRON_M - TAXIWAY_M,
    }
}

/// Whether a place is on a taxiway or on the apron.
pub(crate) fn is_beside(runway: &Runway, place_m: DVec2) -> bool {
    let from_edge_m = -runway.width_m / 2.0 - place_m.y;
    (0.0..=APRON_M).contains(&from_edge_m)
        && taxiways(runway).iter().chain([&apron(runway)]).any(|strip| strip.contains(place_m))
}
