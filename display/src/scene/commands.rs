//! The registry of commands to displays, and the built-in commands.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use ironbird_world::message::{
    LoadFile, Message, MoveCamera, Packet, SequenceNodes, ShowPatch, SwitchNode, TransformNode,
};
use ironbird_world::settings::View;

use super::rotation::rotation_from_degrees;
use super::sequence::Sequence;
use super::staging::Staging;

/// A command that this build does not know, or cannot decode.
pub(super) struct UnknownCommand;

type Handler = dyn Fn(&Packet<'_>, &mut Staging) -> Result<(), UnknownCommand> + Send + Sync;

/// The commands that displays obey, by name. The default has the built-in ones.
#[derive(Clone)]
pub struct Commands {
    handlers: BTreeMap<&'static str, Arc<Handler>>,
}

impl Default for Commands {
    fn default() -> Self {
        let mut commands = Self { handlers: BTreeMap::new() };
        commands.add(load_file);
        commands.add(move_camera);
        commands.add(sequence_nodes);
        commands.add(show_patch);
        commands.add(switch_node);
        commands.add(transform_node);
        commands
    }
}

impl fmt::Debug for Commands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.handlers.keys()).finish()
    }
}

impl Commands {
    /// Adds a type of command, which replaces any earlier one of the same name.
    pub fn add<M: Message>(&mut self, obey: impl Fn(M, &mut Staging) + Send + Sync + 'static) {
        let handler: Arc<Handler> = Arc::new(move |packet, staging| {
            let command = packet.decode().map_err(|_| UnknownCommand)?;
            obey(command, staging);
            Ok(())
        });
        self.handlers.insert(M::NAME, handler);
    }

    pub(super) fn apply(
        &self,
        command: &Packet<'_>,
        staging: &mut Staging,
    ) -> Result<(), UnknownCommand> {
        let handler = self.handlers.get(command.name()).ok_or(UnknownCommand)?;
        handler(command, staging)
    }
}

fn load_file(command: LoadFile, staging: &mut Staging) {
    staging.loads.push(command);
}

fn sequence_nodes(command: SequenceNodes, staging: &mut Staging) {
    staging.sequences.push(Sequence { command, start_s: staging.sent_s });
}

/// Changes only what the command has a field for.
fn move_camera(command: MoveCamera, staging: &mut Staging) {
    let camera = &mut staging.camera;
    if let Some(name) = command.view
        && let Ok(view) = name.as_str().parse::<View>()
    {
        camera.view = view as u32;
    }
    camera.azimuth_deg = command.azimuth_deg.unwrap_or(camera.azimuth_deg);
    camera.elevation_deg = command.elevation_deg.unwrap_or(camera.elevation_deg);
    camera.distance_m = command.distance_m.unwrap_or(camera.distance_m);
    if let Some(name) = command.follow {
        staging.follow = Some(name.to_string());
    }
    if let Some(offset_m) = command.offset_m {
        staging.eye_offset.translation_m = offset_m;
    }
    if let Some(angles_deg) = command.angles_deg {
        staging.eye_offset.rotation = rotation_from_degrees(angles_deg);
    }
}

fn show_patch(command: ShowPatch, staging: &mut Staging) {
    staging.patch_property = Some(command.from.to_string());
}

fn switch_node(command: SwitchNode, staging: &mut Staging) {
    let node = command.node.as_ref().map(|name| name.as_str());
    staging.switch(command.entity, node, command.on);
}

fn transform_node(command: TransformNode, staging: &mut Staging) {
    staging.transform(
        command.entity,
        command.node.as_ref().map(|name| name.as_str()),
        command.offset_m.unwrap_or_default().into(),
        command.angles_deg.unwrap_or_default().into(),
        command.scale.unwrap_or(1.0),
    );
}
