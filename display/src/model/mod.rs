//! The shapes of entities. All are in body axes at rest: x forward, y right, z down, in metres.

mod aircraft;
mod builder;
mod gltf_document;
mod gltf_file;
mod gltf_material;
mod painter;
mod skin;
mod vehicles;

pub(crate) use builder::{Builder, Colour};
use glam::{Affine3A, DVec3, Mat3, Quat, Vec3};
use glium::uniforms::SamplerWrapFunction;
use ironbird_world::entity::{EntityKind, EntityState};
use ironbird_world::remote::is_helicopter;
pub(crate) use painter::{Crowd, Instance, ModelPainter};
use skin::Skin;

use crate::commands::Alteration;
use crate::config::{ModelConfig, NodeConfig, Shape};

/// SISO-REF-010's categories of light civilian aeroplane.
const LIGHT_AEROPLANES: std::ops::RangeInclusive<u16> = 80..=85;

/// How many nodes that no property drives can be commanded. Each is drawn by itself, which costs.
const MOST_LOOSE_JOINTS: usize = 64;
/// A node's origin is at its mesh if it is no further from the mesh's box than this share of the
/// box's diagonal.
const HINGE_REACH: f32 = 0.2;
/// glTF has x to the left, y up and z forward.
const BODY_FROM_GLTF: Mat3 = Mat3::from_cols(Vec3::NEG_Y, Vec3::NEG_Z, Vec3::X);

/// Nodes that move in any model that has them, unless its type says otherwise: the name, the
/// property, the gain, the axis (0 to 2 for x to z), the value at rest, and whether it spins.
const USUAL_NODES: [(&str, &str, f64, usize, f64, bool); 15] = [
    ("aileron_left", "surfaces.aileron_deg", 1.0, 0, 0.0, false),
    ("aileron_right", "surfaces.aileron_deg", -1.0, 0, 0.0, false),
    ("elevator", "surfaces.elevator_deg", -1.0, 0, 0.0, false),
    ("rudder", "surfaces.rudder_deg", -1.0, 1, 0.0, false),
    ("flap_left", "surfaces.flaps_deg", -1.0, 0, 0.0, false),
    ("flap_right", "surfaces.flaps_deg", -1.0, 0, 0.0, false),
    ("gear_nose", "gear.extension", -95.0, 0, 1.0, false),
    ("gear_left", "gear.extension", 90.0, 2, 1.0, false),
    ("gear_right", "gear.extension", -90.0, 2, 1.0, false),
    ("steering", "gear.steering_deg", -1.0, 1, 0.0, false),
    ("propeller", "engine.running", 2300.0, 2, 0.0, true),
    ("rotor_1", "engine.running", 2300.0, 1, 0.0, true),
    ("rotor_2", "engine.running", -2300.0, 1, 0.0, true),
    ("rotor_3", "engine.running", 2300.0, 1, 0.0, true),
    ("rotor_4", "engine.running", -2300.0, 1, 0.0, true),
];

#[derive(Clone, Copy)]
struct Vertex {
    position: [f32; 3],
    normal: [f32; 3],
    colour: [f32; 4],
    place: [f32; 2],
}
glium::implement_vertex!(Vertex, position, normal, colour, place);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Opacity {
    #[default]
    Solid,
    /// Pixels with less than this are holes.
    Cut(f32),
    Glass,
}

/// How a skin is read.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Sampling {
    /// Across it, and down it.
    wrap: [SamplerWrapFunction; 2],
    /// Whether its texels keep their edges when they are magnified.
    is_blocky: bool,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { wrap: [SamplerWrapFunction::Repeat; 2], is_blocky: false }
    }
}

/// What triangles must share to be drawn at once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Finish {
    joint: Option<usize>,
    skin: Option<usize>,
    sampling: Sampling,
    opacity: Opacity,
    is_unlit: bool,
}

struct Part {
    finish: Finish,
    vertices: Vec<Vertex>,
    indices: Vec<u32>,
}

/// A node that moves. Its parent comes before it.
struct Joint {
    name: String,
    parent: Option<usize>,
    body_from_node: Affine3A,
    /// With none, only a command moves it.
    drive: Option<NodeConfig>,
}

#[derive(Default)]
pub(crate) struct Model {
    parts: Vec<Part>,
    joints: Vec<Joint>,
    skins: Vec<Skin>,
    /// The names of all its nodes, moving or not.
    pub(crate) nodes: Vec<String>,
    /// Those whose names would move them, if their origins were at their meshes.
    pub(crate) unhinged: Vec<String>,
    pub(crate) radius_m: f64,
    pub(crate) eye_m: DVec3,
    /// Its leftmost, rightmost and hindmost points, where an aeroplane has its lights.
    pub(crate) extremes_m: [Vec3; 3],
    /// Why it is a placeholder.
    pub(crate) trouble: Option<String>,
    /// The name of the file that it stands in for.
    pub(crate) lacks: Option<String>,
}

/// The built-in model of an entity whose type names none.
pub(crate) fn usual_shape(entity: &EntityState) -> Shape {
    match entity.kind() {
        EntityKind::FixedWing if LIGHT_AEROPLANES.contains(&entity.dis_type[3]) => Shape::Trainer,
        EntityKind::FixedWing => Shape::Jet,
        EntityKind::GroundVehicle => Shape::Truck,
        EntityKind::Multirotor if is_helicopter(&entity.dis_type) => Shape::Helicopter,
        EntityKind::Multirotor => Shape::Quadcopter,
        _ if matches!(entity.dis_type, [1, 3 | 4, ..]) => Shape::Ship,
        _ => Shape::Ball,
    }
}

fn drive(config: &ModelConfig, node: &str) -> Option<NodeConfig> {
    config.nodes.get(node).cloned().or_else(|| {
        let &(_, from, gain, axis, zero, spin) =
            USUAL_NODES.iter().find(|usual| usual.0 == node)?;
        Some(NodeConfig { from: from.into(), axis: DVec3::AXES[axis].into(), gain, zero, spin })
    })
}

impl Model {
    /// `usual` is for a type that names neither a shape nor a file.
    pub(crate) fn of(config: &ModelConfig, usual: Shape) -> Self {
        let mut builder = Builder::new(config);
        let eye_m = match config.shape.unwrap_or(usual) {
            Shape::Trainer => aircraft::trainer(&mut builder),
            Shape::Jet => aircraft::jet(&mut builder),
            Shape::Quadcopter => vehicles::quadcopter(&mut builder),
            Shape::Truck => vehicles::truck(&mut builder),
            Shape::Helicopter => vehicles::helicopter(&mut builder),
            Shape::Ship => vehicles::ship(&mut builder),
            Shape::Ball => vehicles::ball(&mut builder),
        };
        let (built_in, eye_m) =
            (builder.finish(), config.eye_m.map_or(eye_m.as_dvec3(), DVec3::from));
        let scale = Vec3::splat(config.scale.unwrap_or(1.0) as f32);
        let (turn, offset_m) = (
            Quat::from_rotation_z(config.yaw_deg.to_radians() as f32),
            DVec3::from(config.offset_m),
        );
        let placed = Affine3A::from_scale_rotation_translation(scale, turn, offset_m.as_vec3());
        let model = match config.file.as_ref().map(|path| (path, gltf_file::load(path, config))) {
            None => built_in.moved(placed),
            Some((_, Ok(model))) => model.moved(placed),
            Some((path, Err(why))) => Self {
                trouble: Some(format!("cannot draw {}: {why}", path.display())),
                lacks: path.file_name().map(|name| name.to_string_lossy().into()),
                ..vehicles::placeholder(built_in.radius_m as f32)
            },
        };
        Self { eye_m, ..model }
    }

    /// Also measures it.
    fn moved(mut self, by: Affine3A) -> Self {
        self.joints.iter_mut().for_each(|joint| joint.body_from_node = by * joint.body_from_node);
        (self.radius_m, self.extremes_m) = (0.01, [Vec3::ZERO; 3]);
        for vertex in self.parts.iter_mut().flat_map(|part| &mut part.vertices) {
            let position = by.transform_point3(vertex.position.into());
            let normal = by.transform_vector3(vertex.normal.into()).normalize_or(Vec3::NEG_Z);
            (vertex.position, vertex.normal) = (position.into(), normal.into());
            self.radius_m = self.radius_m.max(position.length().into());
            for (extreme, towards) in
                self.extremes_m.iter_mut().zip([Vec3::NEG_Y, Vec3::Y, Vec3::NEG_X])
            {
                *extreme =
                    if position.dot(towards) > extreme.dot(towards) { position } else { *extreme };
            }
        }
        self
    }

    fn part(&mut self, finish: Finish) -> &mut Part {
        let place = self.parts.iter().position(|part| part.finish == finish).unwrap_or_else(|| {
            self.parts.push(Part { finish, vertices: Vec::new(), indices: Vec::new() });
            self.parts.len() - 1
        });
        &mut self.parts[place]
    }

    /// Adds a node, and gives the joint that moves what hangs on it.
    fn add_node(
        &mut self,
        name: &str,
        parent: Option<usize>,
        body_from_node: Affine3A,
        config: &ModelConfig,
    ) -> Option<usize> {
        self.nodes.push(name.into());
        let drive = drive(config, name);
        let loose = self.joints.iter().filter(|joint| joint.drive.is_none()).count();
        if drive.is_none() && (name.is_empty() || loose >= MOST_LOOSE_JOINTS) {
            return parent;
        }
        self.joints.push(Joint { name: name.into(), parent, body_from_node, drive });
        Some(self.joints.len() - 1)
    }

    /// Many files leave every node's origin at the model's. Such a node would swing away from the
    /// aircraft, so it moves only if its type asks for that.
    fn fix_nodes_with_far_origins(&mut self, config: &ModelConfig) {
        let mut boxes = vec![[Vec3::INFINITY, Vec3::NEG_INFINITY]; self.joints.len()];
        let widen =
            |[least, most]: [Vec3; 2], [from, to]: [Vec3; 2]| [least.min(from), most.max(to)];
        for part in &self.parts {
            let Some(joint) = part.finish.joint else { continue };
            let points = part.vertices.iter().map(|vertex| [Vec3::from(vertex.position); 2]);
            boxes[joint] = points.fold(boxes[joint], widen);
        }
        for (index, joint) in self.joints.iter_mut().enumerate().rev() {
            let [least, most] = boxes[index];
            if let Some(parent) = joint.parent {
                boxes[parent] = widen(boxes[parent], [least, most]);
            }
            let origin = Vec3::from(joint.body_from_node.translation);
            let is_far =
                origin.distance(origin.max(least).min(most)) > HINGE_REACH * least.distance(most);
            if is_far && !config.nodes.contains_key(&joint.name) && joint.drive.take().is_some() {
                self.unhinged.push(joint.name.clone());
            }
        }
    }

    pub(crate) fn joint_names(&self) -> impl Iterator<Item = &str> {
        self.joints.iter().map(|joint| joint.name.as_str())
    }

    /// How each joint has moved what hangs on it. `value` gives a property of the entity, and
    /// `commanded` what has been done to a node.
    pub(crate) fn pose(
        &self,
        time_s: f64,
        value: impl Fn(&str) -> Option<f64>,
        commanded: impl Fn(&str) -> Alteration,
    ) -> Vec<Affine3A> {
        let turn = |drive: &NodeConfig| {
            let angle_deg =
                value(&drive.from).map_or(0.0, |value| drive.gain * (value - drive.zero));
            let angle_deg = angle_deg * if drive.spin { time_s } else { 1.0 } % 360.0;
            Affine3A::from_axis_angle(
                DVec3::from(drive.axis).normalize().as_vec3(),
                angle_deg.to_radians() as f32,
            )
        };
        let mut poses: Vec<Affine3A> = Vec::new();
        for Joint { name, parent, body_from_node, drive } in &self.joints {
            let driven = drive.as_ref().map_or(Affine3A::IDENTITY, |drive| {
                *body_from_node * turn(drive) * body_from_node.inverse()
            });
            let (Alteration { transform, is_hidden }, origin) =
                (commanded(name), Affine3A::from_translation(body_from_node.translation.into()));
            // What is shrunk to a point covers no pixel.
            let own = if is_hidden {
                Affine3A::ZERO
            } else {
                origin * transform * origin.inverse() * driven
            };
            poses.push(parent.map_or(own, |parent| poses[parent] * own));
        }
        poses
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_built_in_surface_moves_the_way_that_its_property_says() {
        let (up, down, left, right) = (Vec3::NEG_Z, Vec3::Z, Vec3::NEG_Y, Vec3::Y);
        let both = [
            ("aileron_left", 20.0, up),
            ("aileron_right", 20.0, down),
            ("elevator", 20.0, down),
            ("rudder", 20.0, left),
            ("flap_left", 20.0, down),
            ("flap_right", 20.0, down),
        ];
        let gear = [("gear_nose", 0.0, up), ("gear_left", 0.0, right), ("gear_right", 0.0, left)];
        let cases = both.iter().flat_map(|case| [(Shape::Trainer, case), (Shape::Jet, case)]);
        for (shape, &(name, value, towards)) in
            cases.chain(gear.iter().map(|case| (Shape::Jet, case)))
        {
            let model = Model::of(&ModelConfig::default(), shape);
            let joint = model.nodes.iter().position(|own| own == name).unwrap();
            let pose = model.pose(0.0, |_| Some(value), |_| Alteration::default())[joint];
            let part = model.parts.iter().find(|part| part.finish.joint == Some(joint)).unwrap();
            let points = part.vertices.iter().map(|vertex| Vec3::from(vertex.position));
            let moved: Vec3 = points.map(|point| pose.transform_point3(point) - point).sum();
            assert!(moved.normalize().dot(towards) > 0.6, "{shape:?} {name}: {moved}");
        }
    }
}
