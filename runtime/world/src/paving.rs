//! Where an airfield is paved. Wheels and displays take the same shapes from here.
//!
//! A point is given as its distance along the runway from the middle (x), and to the right (y).

use glam::{DVec2, dvec2};

use crate::settings::Runway;

/// The distance from the runway's left edge to the centreline of the parallel taxiway.
pub const TAXIWAY_OFFSET_M: f64 = 70.0;
/// The distance from the runway's left edge to the far side of the apron.
pub const APRON_FAR_EDGE_M: f64 = 165.0;
const TAXIWAY_WIDTH_M: f64 = 18.0;
const APRON_LENGTH_M: f64 = 260.0;
/// The outer links join the runway this far from its ends.
const OUTER_LINK_INSET_M: f64 = 20.0;
/// The inner links are this share of the way from the runway's middle to the outer links.
const INNER_LINK_SHARE: f64 = 0.3;

/// A paved rectangle.
#[derive(Clone, Copy, Debug)]
pub struct Strip {
    /// The two ends of the strip's centreline.
    pub ends_m: [DVec2; 2],
    /// The width from edge to edge.
    pub width_m: f64,
}

impl Strip {
    fn taxiway(from_m: DVec2, to_m: DVec2) -> Self {
        Self { ends_m: [from_m, to_m], width_m: TAXIWAY_WIDTH_M }
    }

    fn contains(&self, point_m: DVec2) -> bool {
        let [from_m, to_m] = self.ends_m;
        let (direction, length_m) = (to_m - from_m).normalize_and_length();
        let offset_m = point_m - from_m;
        (0.0..=length_m).contains(&direction.dot(offset_m))
            && direction.perp_dot(offset_m).abs() <= self.width_m / 2.0
    }
}

/// Returns the four links to the runway, and then the parallel taxiway.
pub fn taxiways(runway: &Runway) -> [Strip; 5] {
    let outer_link_m = runway.length_m / 2.0 - OUTER_LINK_INSET_M;
    let inner_link_m = outer_link_m * INNER_LINK_SHARE;
    let left_edge_m = -runway.width_m / 2.0;
    let parallel_m = left_edge_m - TAXIWAY_OFFSET_M;
    let half_length_m = outer_link_m + TAXIWAY_WIDTH_M / 2.0;
    let link = |along_m| Strip::taxiway(dvec2(along_m, left_edge_m), dvec2(along_m, parallel_m));
    [
        link(-outer_link_m),
        link(-inner_link_m),
        link(inner_link_m),
        link(outer_link_m),
        Strip::taxiway(dvec2(-half_length_m, parallel_m), dvec2(half_length_m, parallel_m)),
    ]
}

/// Returns the apron, which lies between the parallel taxiway and the hangars.
pub fn apron(runway: &Runway) -> Strip {
    let middle_m = -runway.width_m / 2.0 - TAXIWAY_OFFSET_M.midpoint(APRON_FAR_EDGE_M);
    Strip {
        ends_m: [dvec2(-APRON_LENGTH_M / 2.0, middle_m), dvec2(APRON_LENGTH_M / 2.0, middle_m)],
        width_m: APRON_FAR_EDGE_M - TAXIWAY_OFFSET_M,
    }
}

/// Whether a point is on the runway, on a taxiway or on the apron.
pub(crate) fn is_paved(runway: &Runway, point_m: DVec2) -> bool {
    if point_m.x.abs() < runway.length_m / 2.0 && point_m.y.abs() < runway.width_m / 2.0 {
        return true;
    }
    let from_left_edge_m = -runway.width_m / 2.0 - point_m.y;
    if !(0.0..=APRON_FAR_EDGE_M).contains(&from_left_edge_m) {
        return false;
    }
    taxiways(runway).iter().any(|strip| strip.contains(point_m)) || apron(runway).contains(point_m)
}
