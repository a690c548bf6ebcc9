//! Commands to displays. The loop keeps each message whose name starts with [`DISPLAY_COMMANDS`] in
//! the store, so that a display which starts later obeys it too.

use glam::DVec3;

use super::builtin::builtin;
use crate::entity::{EntityId, EntityName};
use crate::text::Text;
use crate::wire::codec::{Reader, WireError};
use crate::wire::packet::{Message, Packet};

/// The prefix of a display command's name, and of the key of the attribute that keeps the command.
pub const DISPLAY_COMMANDS: &str = "display.";

/// The name of a channel, or of a group of them.
pub type Audience = Text<32>;
/// The name of a node of a model.
pub type NodeName = Text<64>;

builtin! {
    /// Moves a node of an entity's model, with all that hangs on it. The entity's true position
    /// does not change.
    pub struct TransformNode = "display.node.transform" {
        /// The channel or the group that the command is for. By default it is for every channel.
        to: Option<Audience>,
        /// The entity whose model is changed.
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
        /// The entity whose model is changed.
        entity: EntityId,
        /// The name of the node. By default the command is for the whole entity, with its lights,
        /// label and trail.
        node: Option<NodeName>,
        /// Whether the node is drawn.
        on: bool,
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
        Self::read_fields(&mut Reader::new(command.fields))
    }
}
