//! Reads the bus for a display: the scenario once for each run, and a scene for each rendered
//! frame.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use ironbird_bus::{Client, Frame, Health, RenderInputs};
use ironbird_world::config::unknown;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    Answer, CommandKey, DISPLAY_COMMANDS, DisplayAddress, LoadFile, Outcome, Packet,
};
use ironbird_world::settings::{Camera, Channel, Channels, Site};
use ironbird_world::store::{StoreEntry, WARNINGS};
use tracing::warn;
use zerocopy::IntoBytes;

use super::assets::Assets;
use super::commands::{Commands, UnknownCommand};
use super::contents::Scene;
use super::interpolation::Interpolator;
use super::loaded_files::LoadedFiles;
use super::staging::Staging;
use super::trail_history::TrailHistory;
use crate::config::{ChannelConfig, Visuals};
use crate::error::DisplayError;

/// A display logs no more than this many warnings about commands in one run.
const MAX_COMMAND_WARNINGS: usize = 32;

/// All that the bus says about one channel.
pub(crate) struct ChannelSetup {
    /// The channel's name and geometry, from their settings block.
    pub(crate) channel: Channel,
    /// The channel's section of the scenario.
    pub(crate) config: ChannelConfig,
}

impl ChannelSetup {
    /// Whether a command is for every channel, for this one, or for one of this one's groups.
    fn is_addressed_by(&self, command: &Packet<'_>) -> bool {
        let Ok(address) = DisplayAddress::of(command) else { return false };
        let Some(audience) = address.to else { return true };
        let name = audience.as_str();
        name == self.channel.name.as_str() || self.config.groups.iter().any(|group| group == name)
    }
}

/// Follows a bus from run to run, and makes a [`Scene`] for each rendered frame.
pub(crate) struct SceneReader {
    commands: Commands,
    /// Assets take long to load, so they are kept while the runs have the same site and scenery.
    assets: Option<Rc<Assets>>,
    run: RunState,
}

/// What a reader forgets when a new run starts.
#[derive(Default)]
struct RunState {
    instance: u64,
    channels: BTreeMap<String, ChannelConfig>,
    /// The frame of the newest command that the reader has seen.
    newest_command_frame: Option<u64>,
    /// The warnings about commands that have been logged, so that none is logged twice.
    command_warnings: BTreeSet<String>,
    files: LoadedFiles,
    /// The new commands whose files are still being read.
    unanswered_loads: Vec<UnansweredLoad>,
    interpolator: Interpolator,
    trails: TrailHistory,
}

struct UnansweredLoad {
    load: LoadFile,
    /// The command as it was sent.
    bytes: Vec<u8>,
}

/// The entries of the store, sorted by what a display does with them.
#[derive(Default)]
struct DisplayEntries {
    warnings: Vec<String>,
    /// The kept commands, in the order in which they were sent.
    commands: Vec<StoreEntry>,
    /// All the other attributes and the extended data, which instruments may show.
    values: Vec<StoreEntry>,
}

impl DisplayEntries {
    fn read(client: &Client) -> Self {
        let mut entries = Self::default();
        for entry in client.store_entries() {
            let is_attribute = entry.entity == EntityId::SIM;
            if is_attribute && entry.key.as_str().starts_with(WARNINGS) {
                entries.warnings.extend(entry.value.get::<String>());
            }
            if is_attribute && entry.key.as_str().starts_with(DISPLAY_COMMANDS) {
                entries.commands.push(entry);
            } else {
                entries.values.push(entry);
            }
        }
        entries.commands.sort_by_key(|entry| entry.key);
        entries
    }
}

impl SceneReader {
    pub(crate) fn new(commands: &Commands) -> Self {
        Self { commands: commands.clone(), assets: None, run: RunState::default() }
    }

    /// Finds the channel called `name`, or the first channel if there is no name.
    pub(crate) fn find_channel(
        &mut self,
        client: &Client,
        name: Option<&str>,
    ) -> Result<ChannelSetup, DisplayError> {
        self.follow_run(client);
        let channels: Channels = client.setting();
        let Some(&channel) =
            channels.iter().find(|channel| name.is_none_or(|name| channel.name.as_str() == name))
        else {
            let names = channels.iter().map(|channel| channel.name.as_str());
            return Err(DisplayError::Channel(unknown("channel", name.unwrap_or_default(), names)));
        };
        let config = self.run.channels.get(channel.name.as_str()).cloned().unwrap_or_default();
        Ok(ChannelSetup { channel, config })
    }

    /// Reads the scene for the next rendered frame of a channel. With a `refresh_period`, the
    /// channel shares the frame that another channel has begun to draw within that period.
    pub(crate) fn read<'a>(
        &'a mut self,
        client: &'a mut Client,
        setup: &'a ChannelSetup,
        refresh_period: Option<Duration>,
    ) -> Result<Scene<'a>, DisplayError> {
        let DisplayEntries { mut warnings, commands, values } = DisplayEntries::read(client);
        let assets = self.follow_run(client);
        let rate_hz = client.rate_hz();
        let is_live = client.health() == Health::Live;
        let head = client.setting();

        let mut channel_camera: Camera = client.setting();
        if let Some(view) = setup.config.view {
            channel_camera.view = view as u32;
        }
        let mut staging = Staging::new(channel_camera);
        self.apply_commands(client, &commands, setup, &mut staging);
        self.run.follow_loads(client, &mut staging);
        warnings.append(&mut staging.notices);

        // The frame is taken last, so that it is as fresh as it can be.
        let RenderInputs { frame, swarms, directory, begun_ns, .. } =
            client.begin_render(refresh_period)?;
        let run = &mut self.run;
        let entities =
            run.interpolator.interpolate(frame.entities, rate_hz, frame.info.deadline_ns, begun_ns);
        let time_s = directory.of(EntityId::SIM, "time_s").and_then(|time| frame.value(time));
        run.trails.record(&entities, time_s.unwrap_or(0.0));
        staging.step_sequences(time_s.unwrap_or(0.0));
        run.warn_of_unknown_nodes(&staging, &frame, &assets);

        // A command's choice of what to follow takes precedence over that of the channel's section.
        let mut camera = staging.camera;
        let followed_name = match &staging.follow {
            Some(name) => Some(name),
            None if camera.entity != channel_camera.entity => None,
            None => setup.config.entity.as_ref(),
        };
        if let Some(name) = followed_name {
            camera.entity = match entities.iter().find(|entity| entity.name.as_str() == name) {
                Some(entity) => entity.id,
                None => swarms.id_of(name).unwrap_or_default(),
            };
        }

        Ok(Scene {
            instance: run.instance,
            frame,
            entities,
            swarms,
            directory,
            begun_ns,
            assets,
            files: &run.files,
            stored: values,
            trails: &run.trails,
            camera,
            head,
            staging,
            channel: setup.channel,
            config: &setup.config,
            is_live,
            warnings,
        })
    }

    /// Whether the last scene lacks a file that is still being read.
    pub(crate) fn is_reading_files(&self) -> bool {
        self.run.files.is_reading()
    }

    /// Gives the assets of the run that is on the bus. If that run is new to the reader, this reads
    /// its scenario, and may take a while to load its models.
    fn follow_run(&mut self, client: &Client) -> Rc<Assets> {
        let site: Site = client.setting();
        self.assets.take_if(|assets| assets.terrain.site().as_bytes() != site.as_bytes());
        if let Some(assets) = &self.assets
            && self.run.instance == client.instance()
        {
            return assets.clone();
        }

        let Visuals { scenery, channels } = Visuals::read(client);
        self.run = RunState { instance: client.instance(), channels, ..RunState::default() };
        self.assets.take_if(|assets| assets.scenery != scenery);
        self.assets.get_or_insert_with(|| Rc::new(Assets::load(scenery, &site))).clone()
    }

    /// Applies the kept commands that are for this channel, and answers those that are new.
    fn apply_commands(
        &mut self,
        client: &Client,
        commands: &[StoreEntry],
        setup: &ChannelSetup,
        staging: &mut Staging,
    ) {
        // Nobody is waiting for the answer to a command from before this display started.
        let newest_frame = commands.iter().map(|entry| entry.frame).max().unwrap_or(0);
        let answered_frame = self.run.newest_command_frame.unwrap_or(newest_frame);
        self.run.newest_command_frame = Some(newest_frame);

        for entry in commands {
            let Some(command) = entry.value.packet() else { continue };
            if !setup.is_addressed_by(&command) {
                continue;
            }
            let sent_ms = CommandKey::parse(entry.key.as_str()).and_then(|key| key.sent_ms);
            staging.sent_s = sent_ms.unwrap_or(0) as f64 / 1e3;
            match self.commands.apply(&command, staging) {
                Ok(()) if entry.frame > answered_frame => {
                    if let Ok(load) = command.decode() {
                        self.run.files.forget(&load);
                        let bytes = command.bytes().into();
                        self.run.unanswered_loads.push(UnansweredLoad { load, bytes });
                    } else {
                        answer(client, command.bytes(), Outcome::Applied);
                    }
                }
                Ok(()) => {}
                Err(UnknownCommand) => {
                    self.run.warn_once(format!(
                        "this build cannot obey `{}`; start this display with the command that has the plug-in",
                        command.name().escape_debug()
                    ));
                }
            }
        }
    }
}

/// If the answer is lost, the sender is only told that the command is kept.
fn answer(client: &Client, command: &[u8], outcome: Outcome) {
    let _ = client.send(&Answer::to(command, outcome));
}

impl RunState {
    /// Has the files read that are to be shown, and answers their commands once they have been.
    fn follow_loads(&mut self, client: &Client, staging: &mut Staging) {
        self.files.follow(&staging.loads);
        self.unanswered_loads.retain(|UnansweredLoad { load, bytes }| {
            let Some(model) = self.files.get(load) else { return staging.loads.contains(load) };
            let is_drawn = model.load_error.is_none();
            answer(client, bytes, if is_drawn { Outcome::Applied } else { Outcome::CannotDraw });
            false
        });
        let errors =
            staging.loads.iter().filter_map(|load| self.files.get(load)?.load_error.clone());
        staging.notices.extend(errors);
    }

    /// Warns of each node that a command names, and that neither its entity's model nor a loaded file
    /// can move.
    fn warn_of_unknown_nodes(&mut self, staging: &Staging, frame: &Frame<'_>, assets: &Assets) {
        if self.files.is_reading() {
            return;
        }
        for (&id, overrides) in &staging.overrides {
            let mut known = Vec::new();
            let owner = match frame.entity(id) {
                Some(entity) => {
                    known.extend(assets.model(entity).joint_names().map(String::from));
                    entity.name.as_str()
                }
                None if id == EntityId::SIM => "sim",
                None => continue,
            };
            for load in staging.loads.iter().filter(|load| load.entity.unwrap_or_default() == id) {
                known.push(load.node_name().to_string());
                if let Some(model) = self.files.get(load) {
                    known.extend(model.joint_names().map(String::from));
                }
            }
            for node in overrides.keys().flatten().filter(|&node| !known.contains(node)) {
                let why = unknown("movable node", node, known.iter().map(String::as_str));
                self.warn_once(format!("`{owner}`: {why}"));
            }
        }
    }

    fn warn_once(&mut self, warning: String) {
        if self.command_warnings.len() < MAX_COMMAND_WARNINGS
            && !self.command_warnings.contains(&warning)
        {
            warn!("{warning}");
            self.command_warnings.insert(warning);
        }
    }
}
