//! Where things are on the airfield, for cameras as well as for drawing.
//!
//! A position on the airfield has x along the runway from its middle, and y to the right of it.

use glam::{DVec2, DVec3};
use ironbird_world::paving::APRON_FAR_EDGE_M;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Vertical;

/// The height of the tower camera above the airfield.
pub(crate) const TOWER_EYE_HEIGHT_M: f64 = 22.0;
/// How far the middle of the tower stands back from the edge of the apron.
pub(crate) const TOWER_SETBACK_M: f64 = 10.0;

/// The point at `height_m` above the level of the airfield.
pub(crate) fn point_ecef_m(terrain: &Terrain, position_m: DVec2, height_m: f64) -> DVec3 {
    Vertical {
        up_ecef: terrain.up_at_runway_offset(position_m),
        altitude_m: terrain.airfield_height_m() + height_m,
    }
    .to_ecef()
}

/// A position on the far edge of the apron, where the buildings stand.
pub(crate) fn apron_edge_m(terrain: &Terrain, along_m: f64) -> DVec2 {
    DVec2::new(along_m, -terrain.site().runway.width_m / 2.0 - APRON_FAR_EDGE_M)
}

pub(crate) fn tower_eye_ecef_m(terrain: &Terrain) -> DVec3 {
    let position_m = apron_edge_m(terrain, 0.0) - DVec2::Y * TOWER_SETBACK_M;
    point_ecef_m(terrain, position_m, TOWER_EYE_HEIGHT_M)
}
