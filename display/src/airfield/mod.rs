//! The runway, its lights and a few buildings. Places are along the runway from its middle, and to
//! the right of it. The buildings mean nothing to a vehicle.

mod lights;
mod paint;

use std::rc::Rc;

use glam::{Affine3A, DMat3, DVec2, DVec3, Vec3, vec3};
use glium::{Surface, VertexBuffer};
use ironbird_world::paving::APRON_M;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Vertical;
use lights::Lights;

use crate::gl::{Brushes, Gl, Pass, Tint, Tinted};
use crate::model::{Builder, Colour, Instance, Model};
use crate::sky::Air;
use crate::traffic::Traffic;
use crate::view::View;
use crate::{DisplayError, gl_error};

const TOWER_EYE_M: f64 = 22.0;
const WALL: Colour = [0.74, 0.73, 0.69];
const ROOF: Colour = [0.42, 0.45, 0.48];

pub(crate) fn point_ecef_m(terrain: &Terrain, place_m: DVec2, height_m: f64) -> DVec3 {
    Vertical { up_ecef: terrain.by_runway(place_m), altitude_m: terrain.floor_m() + height_m }
        .to_ecef()
}

fn beside_apron_m(terrain: &Terrain, along_m: f64) -> DVec2 {
    DVec2::new(along_m, -terrain.site().runway.width_m / 2.0 - APRON_M)
}

pub(crate) fn tower_eye_ecef_m(terrain: &Terrain) -> DVec3 {
    point_ecef_m(terrain, beside_apron_m(terrain, 0.0) - DVec2::Y * 10.0, TOWER_EYE_M)
}

fn tower(builder: &mut Builder<'_>) {
    let mut storey = |half_m: f32, from_m: f32, to_m: f32, colour| {
        builder.block(
            vec3(-half_m, -10.0 - half_m, -from_m),
            vec3(half_m, -10.0 + half_m, -to_m),
            colour,
        )
    };
    storey(2.6, 0.0, 19.5, WALL);
    storey(4.6, 19.5, 20.7, WALL);
    storey(4.2, 20.7, 23.4, [0.08, 0.16, 0.2]);
    storey(4.9, 23.4, 24.0, [0.7, 0.16, 0.12]);
    builder.block(vec3(6.0, -18.0, 0.0), vec3(52.0, -2.0, -7.0), WALL);
    builder.block(vec3(8.0, -18.1, -3.6), vec3(50.0, -1.9, -5.6), [0.1, 0.17, 0.22]);
}

fn hangar(builder: &mut Builder<'_>) {
    let gable = [(-18.0, 0.0), (-18.0, -7.0), (0.0, -11.0), (18.0, -7.0), (18.0, 0.0)];
    builder.prism(&gable.map(|(x, z)| vec3(x, 0.0, z)), Vec3::NEG_Y * 32.0, WALL);
    for side in [-1.0, 1.0] {
        let slope = [(0.0, -11.0), (0.0, -11.4), (18.8 * side, -7.2), (18.8 * side, -6.8)];
        builder.prism(&slope.map(|(x, z)| vec3(x, 0.6, z)), Vec3::NEG_Y * 33.2, ROOF);
    }
    builder.block(vec3(-15.0, 0.0, 0.0), vec3(15.0, 0.3, -6.2), [0.2, 0.3, 0.42]);
}

pub(crate) struct Airfield {
    middle_ecef_m: DVec3,
    radius_m: f64,
    paint: VertexBuffer<Tinted>,
    lights: Lights,
    ecef_from_runway: DMat3,
    buildings: Vec<(Rc<Model>, DVec3)>,
}

impl Airfield {
    pub(crate) fn new(gl: &Gl, terrain: &Terrain) -> Result<Self, DisplayError> {
        let middle_ecef_m = point_ecef_m(terrain, DVec2::ZERO, 0.0);
        let [along, right] = [DVec2::X, DVec2::Y]
            .map(|step| (point_ecef_m(terrain, step, 0.0) - middle_ecef_m).normalize());
        let [tower, hangar] = [tower, hangar].map(|build| {
            let config = Default::default();
            let mut builder = Builder::new(&config);
            build(&mut builder);
            Rc::new(builder.finish())
        });
        let buildings = [(&tower, 0.0), (&hangar, -50.0), (&hangar, -98.0), (&hangar, 100.0)];
        Ok(Self {
            middle_ecef_m,
            radius_m: terrain.site().runway.length_m / 2.0 + 500.0,
            paint: VertexBuffer::immutable(gl, &paint::triangles(terrain)).map_err(gl_error)?,
            lights: Lights::new(terrain),
            ecef_from_runway: DMat3::from_cols(along, right, along.cross(right)),
            buildings: buildings
                .map(|(model, along_m)| {
                    (model.clone(), point_ecef_m(terrain, beside_apron_m(terrain, along_m), 0.0))
                })
                .into(),
        })
    }

    /// Adds its lights and buildings, but not one that the eye is in.
    pub(crate) fn furnish(&self, traffic: &mut Traffic, view: &View, air: &Air) {
        traffic.glows.extend(self.lights.glows(view, air));
        for (model, ecef_m) in &self.buildings {
            let offset_m = Vec3::from(view.offset_m(*ecef_m));
            let eye_m = self.ecef_from_runway.transpose() * -offset_m.as_dvec3();
            let is_inside = eye_m.distance(DVec3::new(0.0, -10.0, -TOWER_EYE_M)) < 5.0;
            if view.sees(*ecef_m, model.radius_m) && !is_inside && offset_m.length() < 20_000.0 {
                let eye_from_body =
                    Affine3A::from_mat3_translation(self.ecef_from_runway.as_mat3(), offset_m);
                traffic.add(model, Instance { eye_from_body, joints: Vec::new(), darkness: 0.0 });
            }
        }
    }

    /// After the ground, and before all that stands on it.
    pub(crate) fn draw(
        &self,
        target: &mut impl Surface,
        pass: &Pass<'_>,
        brushes: &Brushes,
    ) -> Result<(), DisplayError> {
        if !(pass.view.sees(self.middle_ecef_m, self.radius_m)
            && pass.reaches(self.middle_ecef_m, self.radius_m))
        {
            return Ok(());
        }
        let tint = Tint {
            offset_m: pass.view.offset_m(self.middle_ecef_m),
            light: pass.air.ground_light(),
            hazed: 1.0,
        };
        brushes.triangles(target, (pass, pass.painted()), &self.paint, tint)
    }
}
