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
    /// Moves a node of an entity's model, with all that hangs on it, from where it would be.
    pub struct TransformNode = "display.node.transform" {
        /// A channel, or a group; by default all.
        to: Option<Audience>,
        /// Whose model.
        entity: EntityId,
        /// By default the whole model.
        node: Option<NodeName>,
        /// Forward, right and down.
        offset_m: Option<DVec3>,
        /// Yaw, pitch and roll, about the node's origin.
        angles_deg: Option<DVec3>,
        /// From 0.001 to 1000.
        scale: Option<f64>,
    }

    /// Hides a node of an entity's model, with all that hangs on it, or shows it again.
    pub struct SwitchNode = "display.node.switch" {
        /// A channel, or a group; by default all.
        to: Option<Audience>,
        /// Whose model.
        entity: EntityId,
        /// By default the whole entity, with its lights, label and trail.
        node: Option<NodeName>,
        /// Whether it is drawn.
        on: bool,
    }

    /// Gives channels a camera of their own. What is left out is the shared camera's.
    pub struct MoveCamera = "display.camera" {
        /// A channel, or a group; by default all.
        to: Option<Audience>,
        /// The name of an entity, a drone or a swarm.
        follow: Option<EntityName>,
        /// `cockpit`, `chase`, `top-down`, `tower` or `orbit`.
        view: Option<Text<16>>,
        /// In orbit, the true bearing from the entity to the eye.
        azimuth_deg: Option<f64>,
        /// In orbit, how far the eye is above the entity's level.
        elevation_deg: Option<f64>,
        /// In chase, top-down and orbit.
        distance_m: Option<f64>,
        /// Then moves the eye forward, right and down.
        offset_m: Option<DVec3>,
        /// Then turns it: yaw, pitch and roll.
        angles_deg: Option<DVec3>,
    }

    /// Draws a patch in the lower left corner, for a photodiode or a camera. It is white in each
    /// picture of a frame in which a property is above 0, and otherwise black.
    pub struct ShowPatch = "display.patch" {
        /// A channel, or a group; by default all.
        to: Option<Audience>,
        /// The property's path.
        from: Text<96>,
    }

    /// Takes commands back.
    pub struct ResetDisplays = "display.reset" {
        /// Those that were sent to this channel or group; by default every one.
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
