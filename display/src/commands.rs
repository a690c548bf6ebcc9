//! The registry of commands to displays, and what they can do to a channel's picture.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use glam::{Affine3A, DQuat, DVec3, Vec3};
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::{
    DisplayAddress, Message, MoveCamera, Packet, ShowPatch, SwitchNode, TransformNode,
};
use ironbird_world::settings::{Camera, View};
use ironbird_world::store::StoreEntry;

use crate::eye::turn;

type Obey = dyn Fn(&Packet<'_>, &mut Staging) -> Option<()> + Send + Sync;

/// The commands that displays obey, by name. The default has the built-in ones.
#[derive(Clone)]
pub struct Commands(BTreeMap<&'static str, Arc<Obey>>);

/// What has been done to one node.
#[derive(Clone, Copy, Default)]
pub(crate) struct Alteration {
    /// In body axes, from the node's origin.
    pub(crate) transform: Affine3A,
    pub(crate) is_hidden: bool,
}

/// How one picture of one channel differs from what the simulation alone would give. For each
/// picture it starts afresh, and gets every standing command in the order in which they were sent.
pub struct Staging {
    pub(crate) camera: Camera,
    pub(crate) follow: Option<String>,
    /// From the camera, in its axes.
    pub(crate) eye: (DVec3, DQuat),
    /// The whole model has no name.
    pub(crate) nodes: BTreeMap<EntityId, BTreeMap<Option<String>, Alteration>>,
    pub(crate) notices: Vec<String>,
    /// The path of the property that the corner patch shows.
    pub(crate) patch: Option<String>,
}

impl Staging {
    /// Before any command.
    pub(crate) fn new(camera: Camera) -> Self {
        Self {
            camera,
            follow: None,
            eye: (DVec3::ZERO, DQuat::IDENTITY),
            nodes: BTreeMap::new(),
            notices: Vec::new(),
            patch: None,
        }
    }

    fn node(&mut self, entity: EntityId, node: Option<&str>) -> &mut Alteration {
        self.nodes.entry(entity).or_default().entry(node.map(String::from)).or_default()
    }

    /// Scales a node or the whole model, turns it by yaw, pitch and roll, and moves it forward, right and down.
    /// It replaces any earlier transform of the same.
    pub fn transform(
        &mut self,
        entity: EntityId,
        node: Option<&str>,
        offset_m: [f64; 3],
        angles_deg: [f64; 3],
        scale: f64,
    ) {
        self.node(entity, node).transform = Affine3A::from_scale_rotation_translation(
            Vec3::splat(scale as f32),
            turn(angles_deg.into()).as_quat(),
            DVec3::from(offset_m).as_vec3(),
        );
    }

    /// Shows or hides a node, or the whole entity.
    pub fn switch(&mut self, entity: EntityId, node: Option<&str>, on: bool) {
        self.node(entity, node).is_hidden = !on;
    }

    /// This channel's copy of the camera. A built-in command's `follow` wins over its `entity`.
    pub fn camera(&mut self) -> &mut Camera {
        &mut self.camera
    }

    /// Moves the eye forward, right and down from the camera, and turns it by yaw, pitch and roll.
    /// It replaces any earlier move.
    pub fn move_eye(&mut self, offset_m: [f64; 3], angles_deg: [f64; 3]) {
        self.eye = (offset_m.into(), turn(angles_deg.into()));
    }

    /// Shows a line of text where the devices' warnings are.
    pub fn notice(&mut self, text: &str) {
        self.notices.push(text.into());
    }

    pub(crate) fn of(&self, entity: EntityId, node: Option<&str>) -> Alteration {
        let mut nodes = self.nodes.get(&entity).into_iter().flatten();
        nodes.find(|own| own.0.as_deref() == node).map_or_else(Alteration::default, |own| *own.1)
    }

    pub(crate) fn shows(&self, entity: &EntityState) -> bool {
        !self.of(entity.id, None).is_hidden
    }
}

fn move_camera(command: MoveCamera, staging: &mut Staging) {
    let MoveCamera {
        follow,
        view,
        azimuth_deg,
        elevation_deg,
        distance_m,
        offset_m,
        angles_deg,
        ..
    } = command;
    let camera = &mut staging.camera;
    camera.view = view
        .and_then(|view| view.as_str().parse::<View>().ok())
        .map_or(camera.view, |view| view as u32);
    camera.azimuth_deg = azimuth_deg.unwrap_or(camera.azimuth_deg);
    camera.elevation_deg = elevation_deg.unwrap_or(camera.elevation_deg);
    camera.distance_m = distance_m.unwrap_or(camera.distance_m);
    staging.follow = follow.map(|name| name.to_string()).or(staging.follow.take());
    staging.eye = (offset_m.unwrap_or(staging.eye.0), angles_deg.map_or(staging.eye.1, turn));
}

impl Default for Commands {
    fn default() -> Self {
        let mut commands = Self(BTreeMap::new());
        commands.add(move_camera);
        commands.add(|ShowPatch { from, .. }, staging| staging.patch = Some(from.to_string()));
        commands.add(|SwitchNode { entity, node, on, .. }, staging| {
            staging.switch(entity, node.as_ref().map(|node| node.as_str()), on)
        });
        commands.add(|TransformNode { entity, node, offset_m, angles_deg, scale, .. }, staging| {
            let [offset_m, angles_deg] =
                [offset_m, angles_deg].map(|own| own.unwrap_or_default().into());
            staging.transform(
                entity,
                node.as_ref().map(|node| node.as_str()),
                offset_m,
                angles_deg,
                scale.unwrap_or(1.0),
            );
        });
        commands
    }
}

impl fmt::Debug for Commands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}

impl Commands {
    /// Adds a type of command, in the place of any of its name.
    pub fn add<M: Message>(&mut self, obey: impl Fn(M, &mut Staging) + Send + Sync + 'static) {
        self.0.insert(
            M::NAME,
            Arc::new(move |packet, staging| {
                packet.decode().ok().map(|command| obey(command, staging))
            }),
        );
    }

    /// Obeys those of the `kept` commands that are for a channel which `answers_to` some names.
    /// Gives the names of those that it could not, and tells `obeyed` of the others.
    pub(crate) fn obey(
        &self,
        mut kept: Vec<StoreEntry>,
        answers_to: impl Fn(&str) -> bool,
        staging: &mut Staging,
        mut obeyed: impl FnMut(&StoreEntry, &Packet<'_>),
    ) -> Vec<String> {
        kept.sort_by_key(|entry| entry.key);
        let is_ours = |command: &Packet<'_>| {
            DisplayAddress::of(command)
                .is_ok_and(|own| own.to.is_none_or(|to| answers_to(to.as_str())))
        };
        let mut failed = Vec::new();
        for entry in &kept {
            let Some(command) = entry.value.packet().filter(is_ours) else { continue };
            match self.0.get(command.name()).and_then(|obey| obey(&command, staging)) {
                Some(()) => obeyed(entry, &command),
                None => failed.push(command.name().into()),
            }
        }
        failed
    }
}
