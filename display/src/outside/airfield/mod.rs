//! Draws the airfield: its paving and markings, its lights, and a few buildings.
//!
//! A position on the airfield has x along the runway from its middle, and y to the right of it.

mod buildings;
mod lights;
mod markings;
mod runway_end;

use buildings::Buildings;
use glam::{DVec2, DVec3};
use glium::VertexBuffer;
use ironbird_world::terrain::Terrain;
use lights::Lights;

use super::atmosphere::Atmosphere;
use super::models::ModelBatches;
use super::pass::Pass;
use super::unlit::{ColouredVertex, LightPoint, Shading, UnlitPainter};
use crate::error::{DisplayError, gl_error};
use crate::gl::{Gl, Target};
use crate::scene::Frustum;
use crate::scene::airfield::point_ecef_m;

/// All the paving lies within half of the runway's length and this much more from its middle.
const PAVING_MARGIN_M: f64 = 500.0;

pub(super) struct Airfield {
    middle_ecef_m: DVec3,
    paving_radius_m: f64,
    /// The triangles of the paving and its markings, measured from the middle of the runway.
    markings: VertexBuffer<ColouredVertex>,
    lights: Lights,
    buildings: Buildings,
}

impl Airfield {
    pub(super) fn new(gl: &Gl, terrain: &Terrain) -> Result<Self, DisplayError> {
        Ok(Self {
            middle_ecef_m: point_ecef_m(terrain, DVec2::ZERO, 0.0),
            paving_radius_m: terrain.site().runway.length_m / 2.0 + PAVING_MARGIN_M,
            markings: VertexBuffer::immutable(gl, &markings::triangles(terrain))
                .map_err(gl_error)?,
            lights: Lights::new(terrain),
            buildings: Buildings::new(terrain),
        })
    }

    pub(super) fn add_lights(
        &self,
        points: &mut Vec<LightPoint>,
        frustum: &Frustum,
        atmosphere: &Atmosphere,
    ) {
        self.lights.add_visible(points, frustum, atmosphere.night);
    }

    pub(super) fn add_buildings(&self, models: &mut ModelBatches, frustum: &Frustum) {
        self.buildings.add_visible(models, frustum);
    }

    /// The markings write no depth, so they must be drawn after the ground and before all that
    /// stands on it.
    pub(super) fn draw_markings(
        &self,
        target: &mut Target<'_>,
        pass: &Pass<'_>,
        unlit: &UnlitPainter,
    ) -> Result<(), DisplayError> {
        let is_in_view = pass.frustum.intersects_sphere(self.middle_ecef_m, self.paving_radius_m);
        if !is_in_view || !pass.reaches(self.middle_ecef_m, self.paving_radius_m) {
            return Ok(());
        }
        let shading = Shading {
            origin_m: pass.frustum.offset_from_eye_m(self.middle_ecef_m),
            light: pass.atmosphere.ground_light(),
            haze_share: 1.0,
        };
        unlit.draw_triangles(target, pass, &self.markings, shading, &pass.decal())
    }
}
