//! Makes the model that a type's `[model]` table asks for, and says what is wrong with it.

use std::ops::RangeInclusive;

use glam::{Affine3A, DVec3, Quat, Vec3};
use ironbird_world::config::unknown;
use ironbird_world::entity::{EntityKind, EntityState};
use ironbird_world::remote::is_helicopter;

use super::builder::Builder;
use super::model::Model;
use super::{aircraft, gltf_file, light_twin, vehicles};
use crate::config::{ModelConfig, Shape};

/// SISO-REF-010's categories of light civilian aeroplane.
const LIGHT_AEROPLANE_CATEGORIES: RangeInclusive<u16> = 80..=85;
/// Their subcategory for two piston engines.
const TWIN_PISTON: u16 = 12;
const DIS_KIND_PLATFORM: u16 = 1;
const DIS_DOMAIN_SURFACE: u16 = 3;
const DIS_DOMAIN_SUBSURFACE: u16 = 4;

/// The built-in shape of an entity whose type names no model.
pub(crate) fn default_shape(entity: &EntityState) -> Shape {
    let [dis_kind, dis_domain, _country, dis_category, dis_subcategory, ..] = entity.dis_type;
    let is_vessel = dis_kind == DIS_KIND_PLATFORM
        && matches!(dis_domain, DIS_DOMAIN_SURFACE | DIS_DOMAIN_SUBSURFACE);
    match entity.kind() {
        EntityKind::FixedWing if LIGHT_AEROPLANE_CATEGORIES.contains(&dis_category) => {
            if dis_subcategory == TWIN_PISTON {
                Shape::Twin
            } else {
                Shape::Trainer
            }
        }
        EntityKind::FixedWing => Shape::Jet,
        EntityKind::GroundVehicle => Shape::Truck,
        EntityKind::Multirotor if is_helicopter(&entity.dis_type) => Shape::Helicopter,
        EntityKind::Multirotor => Shape::Quadcopter,
        _ if is_vessel => Shape::Ship,
        _ => Shape::Ball,
    }
}

/// Makes a type's model. `default_shape` counts if the type names no shape. A file that cannot be
/// loaded gives a placeholder.
pub(crate) fn load_model(config: &ModelConfig, default_shape: Shape) -> Model {
    // A file needs the built-in shape too, for its default eye point and the size of its
    // placeholder.
    let mut model = build_shape(config, config.shape.unwrap_or(default_shape));
    let eye_m = config.eye_m.map_or(model.eye_m, DVec3::from);

    if let Some(path) = &config.file {
        match gltf_file::load(path, config) {
            Ok(loaded) => model = loaded,
            Err(why) => {
                let mut placeholder = vehicles::placeholder(model.radius_m as f32);
                placeholder.load_error = Some(format!("cannot draw {}: {why}", path.display()));
                placeholder.failed_file_name =
                    path.file_name().map(|name| name.to_string_lossy().into());
                placeholder.eye_m = eye_m;
                return placeholder;
            }
        }
    }
    model.apply_transform(Affine3A::from_scale_rotation_translation(
        Vec3::splat(config.scale.unwrap_or(1.0) as f32),
        Quat::from_rotation_z(config.yaw_deg.to_radians() as f32),
        DVec3::from(config.offset_m).as_vec3(),
    ));
    model.eye_m = eye_m;
    model
}

fn build_shape(config: &ModelConfig, shape: Shape) -> Model {
    let mut builder = Builder::new(config);
    let eye_m = match shape {
        Shape::Trainer => aircraft::trainer(&mut builder),
        Shape::Twin => light_twin::twin(&mut builder),
        Shape::Jet => aircraft::jet(&mut builder),
        Shape::Quadcopter => vehicles::quadcopter(&mut builder),
        Shape::Truck => vehicles::truck(&mut builder),
        Shape::Helicopter => vehicles::helicopter(&mut builder),
        Shape::Ship => vehicles::ship(&mut builder),
        Shape::Ball => vehicles::ball(&mut builder),
    };
    let mut model = builder.finish();
    model.eye_m = eye_m.as_dvec3();
    model
}

impl ModelConfig {
    /// Loads the model, and says if its file cannot be drawn, lacks a node that the table names, or
    /// has a node that cannot move.
    pub fn warnings(&self) -> Vec<String> {
        // Which built-in shape an entity has may depend on its kind, so any shape's nodes will do.
        let shapes = if self.file.is_some() { &[Shape::Trainer][..] } else { &Shape::ALL };
        let mut node_names = Vec::new();
        let mut warnings = Vec::new();
        for &shape in shapes {
            let model = load_model(self, shape);
            if let Some(why) = model.load_error {
                return vec![why + "; a placeholder is drawn"];
            }
            node_names.extend(model.node_names);
            for name in model.misplaced_nodes {
                warnings.push(format!(
                    "the node `{name}` does not move, since its origin is not at its mesh; \
                     put the origin on its hinge"
                ));
            }
        }
        for name in self.nodes.keys() {
            if !node_names.contains(name) {
                warnings.push(unknown("node", name, node_names.iter().map(String::as_str)));
            }
        }
        warnings
    }
}

#[cfg(test)]
mod tests {
    use super::super::model::NodeOverride;
    use super::*;

    const UP: Vec3 = Vec3::NEG_Z;
    const DOWN: Vec3 = Vec3::Z;
    const LEFT: Vec3 = Vec3::NEG_Y;
    const RIGHT: Vec3 = Vec3::Y;

    /// Checks the mean direction in which a node's vertices move when its property has `value`.
    #[track_caller]
    fn assert_moves(shape: Shape, node: &str, value: f64, direction: Vec3) {
        let model = load_model(&ModelConfig::default(), shape);
        let joint = model.joint_names().position(|name| name == node).unwrap();
        let pose = model.pose_joints(0.0, |_| Some(value), |_| NodeOverride::default())[joint];
        let part = model.parts.iter().find(|part| part.style.joint == Some(joint)).unwrap();
        let points = part.vertices.iter().map(|vertex| Vec3::from(vertex.position));
        let movement: Vec3 = points.map(|point| pose.transform_point3(point) - point).sum();
        assert!(movement.normalize().dot(direction) > 0.6, "{shape:?} {node}: {movement}");
    }

    #[test]
    fn each_built_in_surface_moves_the_way_that_its_property_says() {
        for shape in [Shape::Trainer, Shape::Jet] {
            assert_moves(shape, "aileron_left", 20.0, UP);
            assert_moves(shape, "aileron_right", 20.0, DOWN);
            assert_moves(shape, "elevator", 20.0, DOWN);
            assert_moves(shape, "rudder", 20.0, LEFT);
            assert_moves(shape, "flap_left", 20.0, DOWN);
            assert_moves(shape, "flap_right", 20.0, DOWN);
        }
        assert_moves(Shape::Jet, "gear_nose", 0.0, UP);
        assert_moves(Shape::Jet, "gear_left", 0.0, RIGHT);
        assert_moves(Shape::Jet, "gear_right", 0.0, LEFT);
    }
}
