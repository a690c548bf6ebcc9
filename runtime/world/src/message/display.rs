//! Commands to displays. The loop keeps each message whose name starts with [`DISPLAY_COMMANDS`] in
//! the store, so that a display which starts later obeys it too.

use std::path::Path;

use glam::DVec3;

use super::builtin::builtin;
use super::node_names::{NodeName, NodeNames};
use crate::entity::{EntityId, EntityName};
use crate::store::Key;
use crate::text::Text;
use crate::wire::codec::{Reader, WireError};
use crate::wire::packet::{Message, Packet};

/// The prefix of a display command's name, and of the key of the attribute that keeps the command.
pub const DISPLAY_COMMANDS: &str = "display.";

/// The name of a channel, or of a group of them.
pub type Audience = Text<32>;

builtin! {
    /// Moves a node of an entity's model, with all that hangs on it. The entity's true position
    /// does not change.
    pub struct TransformNode = "display.node.transform" {
        /// The channel or the group that the command is for. By default it is for every channel.
        to: Option<Audience>,
        /// The entity whose model is changed, or `sim` for a loaded file that is fixed to the ground.
        entity: EntityId,
        /// The name of the node. By default the whole model is moved.
        node: Option<NodeName>,
        /// How far the node is moved forward, right and down.
        offset_m: Option<DVec3>,
        /// The yaw, pitch and roll by which the node is turned about its origin.
        angles_deg: Option<DVec3>,
        /// The factor by which the node is enlarged, from 0.001 to 1000.
        scale: Option<f64>,
    }

    /// Hides a node of an entity's model, with all that hangs on it, or shows it again.
    pub struct SwitchNode = "display.node.switch" {
        /// The channel or the group that the command is for. By default it is for every channel.
        to: Option<Audience>,
        /// The entity whose model is changed, or `sim` for a loaded file that is fixed to the ground.
        entity: EntityId,
        /// The name of the node. By default the command is for the whole entity, with its lights,
        /// label and trail.
        node: Option<NodeName>,
        /// Whether the node is drawn.
        on: bool,
    }

    /// Shows a glTF file in the scene, fixed to the ground or to an entity. It replaces any earlier one
    /// that has the same entity and the same `node`.
    pub struct LoadFile = "display.load" {
        /// The channel or the group that the command is for. By default it is for every channel.
        to: Option<Audience>,
        /// The glTF 2.0 file, `.gltf` or `.glb`. Its x axis must point left, its y axis up and its z
        /// axis forward.
        file: Text<256>,
        /// The name by which other commands move or hide the whole file, as one more node of its
        /// entity or of `sim`. The default is the file's name without its ending.
        node: Option<NodeName>,
        /// The entity that carries the model. By default the model is fixed to the ground, and faces
        /// north.
        entity: Option<EntityId>,
        /// The latitude of a model that is fixed to the ground. The default is the airfield's.
        latitude_deg: Option<f64>,
        /// The longitude of a model that is fixed to the ground. The default is the airfield's.
        longitude_deg: Option<f64>,
        /// That model's height above the ellipsoid. By default it stands on the ground.
        altitude_m: Option<f64>,
        /// How far the model is moved forward, right and down.
        offset_m: Option<DVec3>,
        /// The yaw, pitch and roll by which the model is turned.
        angles_deg: Option<DVec3>,
        /// The factor by which the model is enlarged, from 0.001 to 1000.
        scale: Option<f64>,
    }

    /// Shows the nodes of a list one at a time, by the simulation's time, and hides the others. It
    /// replaces any earlier sequence that has the same entity and the same first node.
    pub struct SequenceNodes = "display.sequence" {
        /// The channel or the group that the command is for. By default it is for every channel.
        to: Option<Audience>,
        /// The entity whose nodes these are. By default they belong to models that are fixed to the
        /// ground.
        entity: Option<EntityId>,
        /// The names of 1 to 32 nodes, in their order. A name may come more than once.
        nodes: NodeNames,
        /// For how long each node is shown, from 0.001. With 0 the sequence is ended, and all are shown.
        step_s: f64,
        /// Whether the sequence starts again after its last node. Otherwise that node stays. The
        /// default is true.
        repeat: Option<bool>,
    }

    /// Gives channels a camera of their own. Each field that is left out follows the shared camera.
    pub struct MoveCamera = "display.camera" {
        /// The channel or the group that the command is for. By default it is for every channel.
        to: Option<Audience>,
        /// The name of the entity, drone or swarm that the camera follows.
        follow: Option<EntityName>,
        /// The view: `cockpit`, `chase`, `top-down`, `tower` or `orbit`.
        view: Option<Text<16>>,
        /// In the orbit view, the true bearing from the entity to the eye.
        azimuth_deg: Option<f64>,
        /// In the orbit view, the angle of the eye above the entity.
        elevation_deg: Option<f64>,
        /// In the chase, top-down and orbit views, the distance from the entity to the eye.
        distance_m: Option<f64>,
        /// How far the eye is moved forward, right and down from the place that the view gives it.
        offset_m: Option<DVec3>,
        /// The yaw, pitch and roll by which the eye is turned from the direction that the view
        /// gives it.
        angles_deg: Option<DVec3>,
    }

    /// Draws a patch in the lower left corner, for a photodiode or a camera. The patch is white
    /// while a property is above 0, and is otherwise black.
    pub struct ShowPatch = "display.patch" {
        /// The channel or the group that the command is for. By default it is for every channel.
        to: Option<Audience>,
        /// The path of the property that the patch shows.
        from: Text<96>,
    }

    /// Takes back the commands that have been sent to displays.
    pub struct ResetDisplays = "display.reset" {
        /// Only the commands that were sent to this channel or group are taken back. By default all
        /// are.
        to: Option<Audience>,
    }
}

crate::message! {
    /// The fields that say what any display command applies to. A command replaces the last one
    /// that had the same name and the same address.
    pub struct DisplayAddress = "display" {
        /// The channel or the group that the command is for. By default it is for all.
        to: Option<Audience>,
        /// The entity that the command is about. The command is dropped when that is removed.
        entity: Option<EntityId>,
        /// The node of that entity's model.
        node: Option<NodeName>,
    }
}

impl DisplayAddress {
    /// Reads the address of a display command of any type.
    pub fn of(command: &Packet<'_>) -> Result<Self, WireError> {
        let mut address = Self::read_fields(&mut Reader::new(command.fields))?;
        address.entity = address.entity.filter(|&entity| entity != EntityId::SIM);
        match command.name() {
            LoadFile::NAME => address.node = Some(command.decode::<LoadFile>()?.node_name()),
            SequenceNodes::NAME => {
                address.node = command.decode::<SequenceNodes>()?.nodes.as_slice().first().copied();
            }
            _ => {}
        }
        Ok(address)
    }
}

impl LoadFile {
    /// The name by which other commands know the whole model.
    pub fn node_name(&self) -> NodeName {
        let stem = Path::new(self.file.as_str()).file_stem().and_then(|stem| stem.to_str());
        self.node.unwrap_or_else(|| Text::clipped(stem.unwrap_or_default()))
    }
}

/// The key of the attribute that keeps a display command is the prefix, the command's number, and then
/// for a sequence the milliseconds of `sim.time_s` at which it was sent.
#[doc(hidden)]
pub struct CommandKey {
    /// Commands are numbered in the order in which they were sent.
    pub number: u64,
    /// Only a sequence has this.
    pub sent_ms: Option<u64>,
}

impl CommandKey {
    /// Returns `None` for the key of any other attribute.
    pub fn parse(key: &str) -> Option<Self> {
        let mut levels = key.strip_prefix(DISPLAY_COMMANDS)?.split('.');
        let number = levels.next()?.parse().ok()?;
        Some(Self { number, sent_ms: levels.next().and_then(|level| level.parse().ok()) })
    }

    /// Keys sort by their numbers. This does not allocate.
    pub fn to_key(&self) -> Key {
        let number = self.number;
        match self.sent_ms {
            Some(ms) => Key::formatted(format_args!("{DISPLAY_COMMANDS}{number:010}.{ms}")),
            None => Key::formatted(format_args!("{DISPLAY_COMMANDS}{number:010}")),
        }
    }
}
