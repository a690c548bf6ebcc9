//! What commands can do to one rendered frame.

use std::collections::BTreeMap;

use glam::{Affine3A, DVec3, Vec3};
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::LoadFile;
use ironbird_world::settings::Camera;

use super::camera::EyeOffset;
use super::models::NodeOverride;
use super::rotation::rotation_from_degrees;
use super::sequence::Sequence;

/// The overrides of one entity's nodes, by name. The key `None` stands for the whole model.
pub(super) type NodeOverrides = BTreeMap<Option<String>, NodeOverride>;

/// How one rendered frame of one channel differs from what the simulation alone would give.
///
/// It starts afresh for each rendered frame, and then gets every kept command in the order in
/// which the commands were sent.
pub struct Staging {
    pub(super) camera: Camera,
    /// The name of an entity or a swarm for the camera to follow.
    pub(super) follow: Option<String>,
    pub(crate) eye_offset: EyeOffset,
    pub(super) overrides: BTreeMap<EntityId, NodeOverrides>,
    pub(super) notices: Vec<String>,
    /// The path of the property that the corner patch shows.
    pub(crate) patch_property: Option<String>,
    /// The files that are shown in the scene.
    pub(crate) loads: Vec<LoadFile>,
    pub(super) sequences: Vec<Sequence>,
    /// The simulation's time at which the command that is being applied was sent, if it is a sequence.
    pub(super) sent_s: f64,
}

impl Staging {
    /// The staging to which no command has yet been applied.
    pub(super) fn new(camera: Camera) -> Self {
        Self {
            camera,
            follow: None,
            eye_offset: EyeOffset::default(),
            overrides: BTreeMap::new(),
            notices: Vec::new(),
            patch_property: None,
            loads: Vec::new(),
            sequences: Vec::new(),
            sent_s: 0.0,
        }
    }

    /// Scales a node, or the whole model if `node` is `None`. Then turns it by yaw, pitch and roll,
    /// and moves it forward, right and down. This replaces any earlier transform of the same node.
    pub fn transform(
        &mut self,
        entity: EntityId,
        node: Option<&str>,
        offset_m: [f64; 3],
        angles_deg: [f64; 3],
        scale: f64,
    ) {
        self.override_mut(entity, node).transform = Affine3A::from_scale_rotation_translation(
            Vec3::splat(scale as f32),
            rotation_from_degrees(angles_deg.into()).as_quat(),
            DVec3::from(offset_m).as_vec3(),
        );
    }

    /// Shows or hides a node, or the whole entity if `node` is `None`.
    pub fn switch(&mut self, entity: EntityId, node: Option<&str>, on: bool) {
        self.override_mut(entity, node).is_hidden = !on;
    }

    /// Gives this channel's copy of the camera. The `follow` field of the built-in camera command
    /// takes precedence over the copy's `entity`.
    pub fn camera(&mut self) -> &mut Camera {
        &mut self.camera
    }

    /// Moves the eye forward, right and down from the camera, and turns it by yaw, pitch and roll.
    /// This replaces any earlier move.
    pub fn move_eye(&mut self, offset_m: [f64; 3], angles_deg: [f64; 3]) {
        self.eye_offset = EyeOffset {
            translation_m: offset_m.into(),
            rotation: rotation_from_degrees(angles_deg.into()),
        };
    }

    /// Shows a line of text where the devices' warnings are.
    pub fn notice(&mut self, text: &str) {
        self.notices.push(text.into());
    }

    /// Hides the nodes of each sequence that are not its node at `time_s`.
    pub(super) fn step_sequences(&mut self, time_s: f64) {
        for sequence in std::mem::take(&mut self.sequences) {
            let shown = sequence.node_at(time_s);
            for node in sequence.nodes() {
                // The node that is due stays hidden if another command has hidden it.
                self.override_mut(sequence.entity(), Some(node.as_str())).is_hidden |=
                    shown.is_some_and(|shown| shown != node);
            }
        }
    }

    fn override_mut(&mut self, entity: EntityId, node: Option<&str>) -> &mut NodeOverride {
        self.overrides.entry(entity).or_default().entry(node.map(String::from)).or_default()
    }

    /// What commands have done to a node, or to the whole model if `node` is `None`.
    pub(crate) fn override_of(&self, entity: EntityId, node: Option<&str>) -> NodeOverride {
        let Some(overrides) = self.overrides.get(&entity) else { return NodeOverride::default() };
        // A look-up by key would have to allocate a `String` for each node of each rendered frame.
        for (name, node_override) in overrides {
            if name.as_deref() == node {
                return *node_override;
            }
        }
        NodeOverride::default()
    }

    /// Whether the entity is drawn, as it is unless a command has hidden it.
    pub(crate) fn shows(&self, entity: &EntityState) -> bool {
        !self.override_of(entity.id, None).is_hidden
    }
}
