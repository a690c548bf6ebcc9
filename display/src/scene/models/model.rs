//! A model with its joints, and how those are posed for a rendered frame.

use glam::{Affine3A, DVec3, Vec3};

use super::drives::node_drive;
use super::mesh::{Part, PartStyle};
use super::texture::Texture;
use crate::config::{ModelConfig, NodeConfig};

/// How many nodes that no property drives can be commanded. Each costs a draw call of its own.
const MAX_UNDRIVEN_JOINTS: usize = 64;
/// A node's origin counts as being at its mesh if it is no further from the mesh's bounding box
/// than this share of the box's diagonal.
const MAX_ORIGIN_DISTANCE_SHARE: f32 = 0.2;
const MIN_RADIUS_M: f64 = 0.01;

/// What commands have done to one node, or to a whole model.
#[derive(Clone, Copy, Default)]
pub(crate) struct NodeOverride {
    /// A transform in body axes, about the node's origin.
    pub(crate) transform: Affine3A,
    pub(crate) is_hidden: bool,
}

/// A node that can move.
struct Joint {
    name: String,
    /// The index of the nearest joint above this one, which is always lower than this one's.
    parent: Option<usize>,
    body_from_node: Affine3A,
    /// How a property turns the joint. Without this, only a command moves it.
    drive: Option<NodeConfig>,
}

/// The outermost points of a model, where an aeroplane has its navigation lights.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extremities {
    pub(crate) left_m: Vec3,
    pub(crate) right_m: Vec3,
    pub(crate) tail_m: Vec3,
}

#[derive(Default)]
pub(crate) struct Model {
    pub(crate) parts: Vec<Part>,
    pub(crate) textures: Vec<Texture>,
    joints: Vec<Joint>,
    /// The names of all the nodes, whether they move or not.
    pub(super) node_names: Vec<String>,
    /// The nodes that their names would move, if their origins were at their meshes.
    pub(super) misplaced_nodes: Vec<String>,
    /// The radius of a sphere about the origin that holds the whole model.
    pub(crate) radius_m: f64,
    /// Where the cockpit camera is.
    pub(crate) eye_m: DVec3,
    pub(crate) extremities: Extremities,
    /// Why the type's file could not be loaded, if this model is a placeholder.
    pub(crate) load_error: Option<String>,
    /// The name of the file that could not be loaded, if this model is a placeholder.
    pub(crate) failed_file_name: Option<String>,
}

#[derive(Clone, Copy)]
struct BoundingBox {
    min: Vec3,
    max: Vec3,
}

impl BoundingBox {
    const EMPTY: Self = Self { min: Vec3::INFINITY, max: Vec3::NEG_INFINITY };

    fn include(&mut self, other: Self) {
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    fn is_far_from(self, point: Vec3) -> bool {
        let nearest = point.max(self.min).min(self.max);
        point.distance(nearest) > MAX_ORIGIN_DISTANCE_SHARE * self.min.distance(self.max)
    }
}

impl Model {
    /// Applies a transform to the whole model, and then measures its radius and its extremities.
    pub(super) fn apply_transform(&mut self, transform: Affine3A) {
        for joint in &mut self.joints {
            joint.body_from_node = transform * joint.body_from_node;
        }
        self.radius_m = MIN_RADIUS_M;
        self.extremities = Extremities::default();
        for vertex in self.parts.iter_mut().flat_map(|part| &mut part.vertices) {
            let position = transform.transform_point3(vertex.position.into());
            vertex.position = position.into();
            vertex.normal =
                transform.transform_vector3(vertex.normal.into()).normalize_or(Vec3::NEG_Z).into();

            self.radius_m = self.radius_m.max(position.length().into());
            if position.y < self.extremities.left_m.y {
                self.extremities.left_m = position;
            }
            if position.y > self.extremities.right_m.y {
                self.extremities.right_m = position;
            }
            if position.x < self.extremities.tail_m.x {
                self.extremities.tail_m = position;
            }
        }
    }

    /// Gives the part that has this style, and first adds it if there is none.
    pub(super) fn part_with_style(&mut self, style: PartStyle) -> &mut Part {
        let index =
            self.parts.iter().position(|part| part.style == style).unwrap_or(self.parts.len());
        if index == self.parts.len() {
            self.parts.push(Part { style, vertices: Vec::new(), indices: Vec::new() });
        }
        &mut self.parts[index]
    }

    /// Adds a node below the joint `parent`, and gives the joint that moves the node's contents.
    /// That is `parent` if the node cannot move by itself.
    pub(super) fn add_node(
        &mut self,
        name: &str,
        parent: Option<usize>,
        body_from_node: Affine3A,
        config: &ModelConfig,
    ) -> Option<usize> {
        self.node_names.push(name.into());
        let drive = node_drive(config, name);
        let undriven_joints = self.joints.iter().filter(|joint| joint.drive.is_none()).count();
        if drive.is_none() && (name.is_empty() || undriven_joints >= MAX_UNDRIVEN_JOINTS) {
            return parent;
        }
        self.joints.push(Joint { name: name.into(), parent, body_from_node, drive });
        Some(self.joints.len() - 1)
    }

    /// Takes the drive from each node whose origin is far from its mesh, unless its type asks for
    /// that drive. Many files leave every node's origin at the model's, and such a node would swing
    /// away from the aircraft.
    pub(super) fn immobilise_misplaced_nodes(&mut self, config: &ModelConfig) {
        let mut bounds = vec![BoundingBox::EMPTY; self.joints.len()];
        for part in &self.parts {
            let Some(joint) = part.style.joint else { continue };
            for vertex in &part.vertices {
                let point = Vec3::from(vertex.position);
                bounds[joint].include(BoundingBox { min: point, max: point });
            }
        }
        // Children come after their parents, so going backwards completes each box before it is
        // used.
        for (index, joint) in self.joints.iter_mut().enumerate().rev() {
            let joint_bounds = bounds[index];
            if let Some(parent) = joint.parent {
                bounds[parent].include(joint_bounds);
            }
            let is_misplaced = joint_bounds.is_far_from(joint.body_from_node.translation.into());
            if is_misplaced && joint.drive.is_some() && !config.nodes.contains_key(&joint.name) {
                joint.drive = None;
                self.misplaced_nodes.push(joint.name.clone());
            }
        }
    }

    pub(crate) fn joint_names(&self) -> impl Iterator<Item = &str> {
        self.joints.iter().map(|joint| joint.name.as_str())
    }

    /// Gives, for each joint, the transform in body axes by which it has moved its contents.
    /// `property_value` reads a property of the entity, and `override_of` says what commands have
    /// done to a node.
    pub(crate) fn pose_joints(
        &self,
        time_s: f64,
        property_value: impl Fn(&str) -> Option<f64>,
        override_of: impl Fn(&str) -> NodeOverride,
    ) -> Vec<Affine3A> {
        let mut poses: Vec<Affine3A> = Vec::with_capacity(self.joints.len());
        for joint in &self.joints {
            let driven = match &joint.drive {
                Some(drive) => {
                    let rotation = drive_rotation(drive, property_value(&drive.from), time_s);
                    joint.body_from_node * rotation * joint.body_from_node.inverse()
                }
                None => Affine3A::IDENTITY,
            };
            let commanded = override_of(&joint.name);
            let local = if commanded.is_hidden {
                // What is shrunk to a point covers no pixel.
                Affine3A::ZERO
            } else {
                let origin = Affine3A::from_translation(joint.body_from_node.translation.into());
                origin * commanded.transform * origin.inverse() * driven
            };
            poses.push(match joint.parent {
                Some(parent) => poses[parent] * local,
                None => local,
            });
        }
        poses
    }
}

/// The rotation of a driven node in its own axes. It is at rest if its property has no value.
fn drive_rotation(drive: &NodeConfig, value: Option<f64>, time_s: f64) -> Affine3A {
    let mut angle_deg = value.map_or(0.0, |value| drive.gain * (value - drive.zero));
    if drive.spin {
        angle_deg *= time_s;
    }
    let axis = DVec3::from(drive.axis).normalize().as_vec3();
    Affine3A::from_axis_angle(axis, (angle_deg % 360.0).to_radians() as f32)
}
