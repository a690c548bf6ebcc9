//! The tower and the hangars. They are only drawn: no vehicle collides with them.

use std::rc::Rc;

use glam::{Affine3A, DMat3, DVec2, DVec3, Vec3, vec2, vec3};
use ironbird_world::terrain::Terrain;

use crate::config::ModelConfig;
use crate::outside::models::{Instance, ModelBatches};
use crate::scene::Frustum;
use crate::scene::airfield::{TOWER_EYE_HEIGHT_M, TOWER_SETBACK_M, apron_edge_m, point_ecef_m};
use crate::scene::models::{Builder, Model, Rgb};

/// Where the hangars stand, along the runway from its middle.
const HANGARS_ALONG_M: [f64; 3] = [-50.0, -98.0, 100.0];
const MAX_DISTANCE_M: f32 = 20_000.0;
/// The tower is not drawn for an eye that is this near to the tower camera, which is inside it.
const TOWER_CAB_RADIUS_M: f64 = 5.0;

const WALL: Rgb = [0.74, 0.73, 0.69];
const HANGAR_ROOF: Rgb = [0.42, 0.45, 0.48];
const HANGAR_DOOR: Rgb = [0.2, 0.3, 0.42];
const CAB_GLASS: Rgb = [0.08, 0.16, 0.2];
const CAB_ROOF: Rgb = [0.7, 0.16, 0.12];
const TERMINAL_GLASS: Rgb = [0.1, 0.17, 0.22];

struct Building {
    model: Rc<Model>,
    ecef_m: DVec3,
}

pub(super) struct Buildings {
    /// The axes of every building are along the runway, to the right of it, and down.
    ecef_from_runway: DMat3,
    buildings: Vec<Building>,
}

impl Buildings {
    pub(super) fn new(terrain: &Terrain) -> Self {
        let middle_ecef_m = point_ecef_m(terrain, DVec2::ZERO, 0.0);
        let along = (point_ecef_m(terrain, DVec2::X, 0.0) - middle_ecef_m).normalize();
        let right = (point_ecef_m(terrain, DVec2::Y, 0.0) - middle_ecef_m).normalize();

        let site_ecef_m = |along_m| point_ecef_m(terrain, apron_edge_m(terrain, along_m), 0.0);
        let mut buildings =
            vec![Building { model: build(tower_and_terminal), ecef_m: site_ecef_m(0.0) }];
        let hangar = build(hangar);
        for along_m in HANGARS_ALONG_M {
            buildings.push(Building { model: hangar.clone(), ecef_m: site_ecef_m(along_m) });
        }
        Self { ecef_from_runway: DMat3::from_cols(along, right, along.cross(right)), buildings }
    }

    pub(super) fn add_visible(&self, models: &mut ModelBatches, frustum: &Frustum) {
        let tower_camera_m = DVec3::new(0.0, -TOWER_SETBACK_M, -TOWER_EYE_HEIGHT_M);
        for Building { model, ecef_m } in &self.buildings {
            let from_eye_m = Vec3::from(frustum.offset_from_eye_m(*ecef_m));
            let eye_in_building_m = self.ecef_from_runway.transpose() * -from_eye_m.as_dvec3();
            let holds_the_eye = eye_in_building_m.distance(tower_camera_m) < TOWER_CAB_RADIUS_M;
            if frustum.intersects_sphere(*ecef_m, model.radius_m)
                && !holds_the_eye
                && from_eye_m.length() < MAX_DISTANCE_M
            {
                let eye_from_body =
                    Affine3A::from_mat3_translation(self.ecef_from_runway.as_mat3(), from_eye_m);
                models.add(
                    model,
                    Instance {
                        eye_from_body,
                        joint_poses: Vec::new(),
                        shadow_opacity: 0.0,
                        charring: 0.0,
                    },
                );
            }
        }
    }
}

fn build(add_parts: fn(&mut Builder<'_>)) -> Rc<Model> {
    let config = ModelConfig::default();
    let mut builder = Builder::new(&config);
    add_parts(&mut builder);
    Rc::new(builder.finish())
}

fn tower_and_terminal(builder: &mut Builder<'_>) {
    tower_storey(builder, 2.6, 0.0, 19.5, WALL);
    tower_storey(builder, 4.6, 19.5, 20.7, WALL);
    tower_storey(builder, 4.2, 20.7, 23.4, CAB_GLASS);
    tower_storey(builder, 4.9, 23.4, 24.0, CAB_ROOF);
    builder.block(vec3(6.0, -18.0, 0.0), vec3(52.0, -2.0, -7.0), WALL);
    builder.block(vec3(8.0, -18.1, -3.6), vec3(50.0, -1.9, -5.6), TERMINAL_GLASS);
}

fn tower_storey(
    builder: &mut Builder<'_>,
    half_width_m: f32,
    floor_m: f32,
    ceiling_m: f32,
    colour: Rgb,
) {
    let middle_y = -TOWER_SETBACK_M as f32;
    let lower_corner = vec3(-half_width_m, middle_y - half_width_m, -floor_m);
    let upper_corner = vec3(half_width_m, middle_y + half_width_m, -ceiling_m);
    builder.block(lower_corner, upper_corner, colour);
}

/// The points of the outlines are x and z.
fn hangar(builder: &mut Builder<'_>) {
    let gable =
        [vec2(-18.0, 0.0), vec2(-18.0, -7.0), vec2(0.0, -11.0), vec2(18.0, -7.0), vec2(18.0, 0.0)];
    builder.prism(&gable.map(|point| vec3(point.x, 0.0, point.y)), Vec3::NEG_Y * 32.0, WALL);
    for side in [-1.0, 1.0] {
        let roof =
            [vec2(0.0, -11.0), vec2(0.0, -11.4), vec2(18.8 * side, -7.2), vec2(18.8 * side, -6.8)];
        builder.prism(
            &roof.map(|point| vec3(point.x, 0.6, point.y)),
            Vec3::NEG_Y * 33.2,
            HANGAR_ROOF,
        );
    }
    builder.block(vec3(-15.0, 0.0, 0.0), vec3(15.0, 0.3, -6.2), HANGAR_DOOR);
}
