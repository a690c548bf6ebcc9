//! Decides how each entity appears: as a model with its shadow, lights and trail, or as a point.

use std::rc::Rc;

use glam::{Affine3A, DMat3, DVec3, Vec3, vec3};
use ironbird_scenery::noise::ramp;
use ironbird_world::entity::{EntityId, EntityKind, EntityState};
use ironbird_world::settings::View as Following;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Vertical;

use crate::Detail;
use crate::gl::{Glow, Tinted};
use crate::model::{Crowd, Instance, Model};
use crate::scene::Scene;
use crate::sky::Air;
use crate::view::View;

/// An entity whose radius is less than this is a point.
const LEAST_MODEL_PX: f64 = 3.0;
const HIGHEST_SHADOW_M: f64 = 400.0;
const FARTHEST_POINT_M: f64 = 40_000.0;
/// Left, right and tail.
const NAVIGATION_LIGHTS: [Vec3; 3] = [vec3(1.0, 0.1, 0.06), vec3(0.1, 1.0, 0.35), Vec3::ONE];

#[derive(Default)]
pub(crate) struct Traffic {
    pub(crate) crowds: Vec<Crowd>,
    pub(crate) glows: Vec<Glow>,
    pub(crate) trails: Vec<Tinted>,
}

/// That of its `light.red`, `.green` and `.blue`; or else a hue of its own.
fn colour(scene: &Scene<'_>, id: EntityId) -> Vec3 {
    let hue = (f64::from(id.0) * 0.618_034 + 0.47).fract() as f32;
    let own = vec3(0.0, 4.0, 2.0)
        .map(|phase| (((hue * 6.0 + phase) % 6.0 - 3.0).abs() - 1.0).clamp(0.15, 1.0));
    match ["light.red", "light.green", "light.blue"].map(|name| scene.value(id, name)) {
        [None, None, None] => own,
        parts => parts.map(|part| part.unwrap_or(0.0).clamp(0.0, 1.0) as f32).into(),
    }
}

/// The transform that lays a body flat on the ground along the light, and how dark that is.
fn shadow(
    entity: &EntityState,
    radius_m: f64,
    terrain: &Terrain,
    view: &View,
    air: &Air,
) -> Option<(Affine3A, f32)> {
    let ground = |point: DVec3| {
        let up_ecef = Vertical::through(point).up_ecef;
        Vertical { up_ecef, altitude_m: terrain.height_m(up_ecef) }.to_ecef()
    };
    let (position, Vertical { up_ecef: up, altitude_m }) =
        (entity.position(), Vertical::through(entity.position()));
    if !terrain.is_solid() || altitude_m > terrain.range_m()[1] + HIGHEST_SHADOW_M {
        return None;
    }
    // With little light from one side, the shadow is that of the whole sky, and lies below.
    let (beam, direct) = (air.beam.as_dvec3(), ramp(air.beam_light.y / air.sky_light.y, 0.2, 0.8));
    let light = up.lerp(beam, f64::from(direct * ramp(beam.dot(up) as f32, 0.0, 0.2))).normalize();
    let light = (light + up * (0.2 - light.dot(up)).max(0.0)).normalize();
    let height_m = (position - ground(position)).dot(up);
    let centre = ground(position - light * height_m / light.dot(up));
    let (first, second) = up.any_orthonormal_pair();
    let [first, second] = [first, second].map(|way| ground(centre + way * radius_m) - centre);
    let normal = first.cross(second).normalize();
    let normal = normal * normal.dot(up).signum();
    if height_m > HIGHEST_SHADOW_M || light.dot(normal) < 0.1 || !view.sees(centre, 6.0 * radius_m)
    {
        return None;
    }
    let flatten = DMat3::IDENTITY
        - DMat3::from_cols(light * normal.x, light * normal.y, light * normal.z)
            / light.dot(normal);
    let (axes, offset_m) = (
        flatten * DMat3::from_quat(entity.attitude()),
        centre - view.eye_ecef_m + flatten * (position - centre),
    );
    let darkness = (0.25 + 0.25 * direct) * ramp(height_m as f32, HIGHEST_SHADOW_M as f32, 30.0);
    Some((Affine3A::from_mat3_translation(axes.as_mat3(), offset_m.as_vec3()), darkness.max(0.01)))
}

impl Traffic {
    pub(crate) fn add(&mut self, model: &Rc<Model>, instance: Instance) {
        match self.crowds.iter_mut().find(|crowd| Rc::ptr_eq(&crowd.model, model)) {
            Some(crowd) => crowd.instances.push(instance),
            None => self.crowds.push(Crowd { model: model.clone(), instances: vec![instance] }),
        }
    }

    /// One that is no model is at least a dot.
    fn add_lights(
        &mut self,
        scene: &Scene<'_>,
        entity: &EntityState,
        body: Affine3A,
        is_model: bool,
        air: &Air,
    ) {
        let mut glow = |at_m: Vec3, colour: Vec3, opacity: f32, size_px: f32| {
            let position = body.transform_point3(at_m).into();
            self.glows.extend((opacity > 0.0).then_some(Glow {
                position,
                colour: colour.extend(opacity).into(),
                size_px,
            }));
        };
        let size_px = (11.0 - body.translation.length().log10() * 1.4).clamp(4.0, 10.0);
        match (entity.kind(), is_model) {
            (EntityKind::Multirotor, _) => {
                let colour = colour(scene, entity.id);
                let brightness = colour.max_element();
                glow(
                    Vec3::Z * 0.06,
                    colour / brightness,
                    brightness,
                    size_px * (1.0 + 0.5 * air.night),
                );
            }
            (EntityKind::FixedWing, _) if air.night > 0.0 => {
                let lights =
                    scene.world.model(entity).extremes_m.into_iter().zip(NAVIGATION_LIGHTS);
                lights.for_each(|(at_m, colour)| glow(at_m, colour, air.night, size_px * 1.2));
            }
            (_, false) => glow(Vec3::ZERO, air.sky_light * 0.25, 0.9, 4.5),
            (_, true) => {}
        }
    }

    /// Adds their lights, and gives up to `most` of each that are near enough to be models.
    fn add_swarms(
        &mut self,
        scene: &Scene<'_>,
        view: &View,
        air: &Air,
        most: usize,
    ) -> Vec<EntityState> {
        let (time_s, mut near) = (scene.sim("time_s").unwrap_or(0.0), Vec::new());
        for swarm in scene.swarms.iter().filter(|swarm| !swarm.drones.is_empty()) {
            let near_m = scene.world.model(&scene.drone(&swarm, 0)).radius_m * view.focal_px
                / LEAST_MODEL_PX;
            let found =
                crate::drones::light(&swarm, time_s, (view, air), near_m as f32, &mut self.glows);
            near.extend(found.into_iter().take(most).map(|index| scene.drone(&swarm, index)));
        }
        near
    }

    pub(crate) fn of(scene: &Scene<'_>, view: &View, air: &Air, detail: Detail) -> Self {
        let (mut traffic, time_s) = (Self::default(), scene.sim("time_s").unwrap_or(0.0));
        let mut models_left: usize = if detail == Detail::Light { 40 } else { 4000 };
        let drones = traffic.add_swarms(scene, view, air, models_left);
        let mut nearest: Vec<_> = scene
            .entities
            .iter()
            .chain(&drones)
            .filter(|own| scene.staging.shows(own))
            .map(|own| (own.position().distance(view.eye_ecef_m), own))
            .collect();
        nearest.sort_by(|one, other| one.0.total_cmp(&other.0));
        let is_behind = matches!(scene.camera.view(), Following::Cockpit | Following::Chase);
        let trailed = nearest.iter().filter(|(_, own)| {
            scene.camera.trails != 0
                && !own.id.is_drone()
                && !(is_behind && own.id == scene.camera.entity)
        });
        traffic.trails =
            scene.trails.ribbons(trailed.map(|(_, own)| (*own, colour(scene, own.id))), view);
        for (distance_m, entity) in nearest {
            let model = scene.world.model(entity);
            let moved = scene.staging.of(entity.id, None).transform;
            let radius_m = model.radius_m * f64::from(moved.x_axis.length())
                + f64::from(moved.translation.length());
            let radius_px = radius_m / distance_m * view.focal_px;
            let is_inside =
                scene.camera.view() == Following::Cockpit && entity.id == scene.camera.entity;
            let is_seen = !is_inside && view.sees(entity.position(), radius_m);
            let is_model = radius_px > LEAST_MODEL_PX && models_left > 0;
            let body = Affine3A::from_rotation_translation(
                entity.attitude().as_quat(),
                view.offset_m(entity.position()).into(),
            );
            let shadow = is_model
                .then(|| shadow(entity, model.radius_m, &scene.world.terrain, view, air))
                .flatten();
            for (eye_from_body, darkness) in
                shadow.into_iter().chain((is_seen && is_model).then_some((body, 0.0)))
            {
                let joints = model.pose(
                    time_s,
                    |name| scene.value(entity.id, name),
                    |node| scene.staging.of(entity.id, Some(node)),
                );
                traffic.add(
                    model,
                    Instance { eye_from_body: eye_from_body * moved, joints, darkness },
                );
                models_left = models_left.saturating_sub(1);
            }
            if is_seen && distance_m < FARTHEST_POINT_M && !entity.id.is_drone() {
                traffic.add_lights(scene, entity, body * moved, is_model, air);
            }
        }
        traffic
    }
}
