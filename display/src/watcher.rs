//! Reads the bus for a display: once for each run, and then for each picture.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use ironbird_bus::{Client, Frame, Health, Picture};
use ironbird_world::config::unknown;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Answer, DISPLAY_COMMANDS, Outcome};
use ironbird_world::settings::{Camera, Channel, Channels, Site};
use ironbird_world::store::{StoreEntry, WARNINGS};
use tracing::warn;
use zerocopy::IntoBytes;

use crate::config::{ChannelConfig, Visuals};
use crate::motion::Motion;
use crate::scene::Scene;
use crate::trails::Trails;
use crate::world::World;
use crate::{Commands, DisplayError, Staging};

/// A display says no more than this many things about commands in one run.
const MOST_COMPLAINTS: usize = 32;

/// Follows a bus from run to run.
#[derive(Default)]
pub(crate) struct Watcher {
    commands: Commands,
    /// The frame of the newest command that it has seen.
    answered_frame: Option<u64>,
    /// What it has said of commands that it cannot obey.
    complaints: BTreeSet<String>,
    instance: u64,
    channels: Vec<(String, ChannelConfig)>,
    world: Option<Rc<World>>,
    motion: Motion,
    trails: Trails,
}

impl Watcher {
    pub(crate) fn new(commands: &Commands) -> Self {
        Self { commands: commands.clone(), ..Self::default() }
    }

    /// Says once of each thing that a command names that there is no such thing.
    fn complain(
        &mut self,
        unknown_commands: Vec<String>,
        staging: &Staging,
        frame: &Frame<'_>,
        world: &World,
    ) {
        let commands = unknown_commands
            .iter()
            .map(|name| format!("this build cannot obey `{}`", name.escape_debug()));
        let altered =
            staging.nodes.iter().filter_map(|(&id, nodes)| Some((frame.entity(id)?, nodes)));
        let nodes = altered.flat_map(|(entity, nodes)| {
            let model = world.model(entity);
            let lacking =
                nodes.keys().flatten().filter(|node| !model.joint_names().any(|own| own == *node));
            lacking.map(|node| {
                format!("`{}`: {}", entity.name, unknown("movable node", node, model.joint_names()))
            })
        });
        for complaint in commands.chain(nodes) {
            if self.complaints.len() < MOST_COMPLAINTS && self.complaints.insert(complaint.clone())
            {
                warn!("{complaint}");
            }
        }
    }

    /// Reads the scenario of a run that it has not seen, which may take a while.
    fn world(&mut self, client: &Client) -> Rc<World> {
        let site: Site = client.setting();
        let known =
            self.world.clone().filter(|world| world.terrain.site().as_bytes() == site.as_bytes());
        if let Some(world) = known.clone().filter(|_| self.instance == client.instance()) {
            return world;
        }
        let Visuals { scenery, channels } = Visuals::of(client);
        let world = known
            .filter(|world| world.scenery == scenery)
            .unwrap_or_else(|| World::load(scenery, &site).into());
        let (instance, channels) = (client.instance(), channels.into_iter().collect());
        *self =
            Self { instance, channels, world: Some(world.clone()), ..Self::new(&self.commands) };
        world
    }

    /// The channel of this name, or else the first.
    pub(crate) fn channel(
        &mut self,
        client: &Client,
        name: Option<&str>,
    ) -> Result<(Channel, &ChannelConfig), DisplayError> {
        self.world(client);
        let channels: Channels = client.setting();
        let found =
            channels.iter().find(|found| name.is_none_or(|name| found.name.as_str() == name));
        let channel = *found.ok_or_else(|| {
            let names = channels.iter().map(|channel| channel.name.as_str());
            DisplayError::Channel(unknown("channel", name.unwrap_or_default(), names))
        })?;
        let place =
            self.channels.iter().position(|own| own.0 == channel.name.as_str()).unwrap_or_else(
                || {
                    self.channels.push((channel.name.to_string(), ChannelConfig::default()));
                    self.channels.len() - 1
                },
            );
        Ok((channel, &self.channels[place].1))
    }

    /// `within` is as for [`Client::picture`].
    pub(crate) fn scene<'a>(
        &'a mut self,
        client: &'a mut Client,
        (channel, config): (Channel, &'a ChannelConfig),
        within: Option<Duration>,
    ) -> Result<Scene<'a>, DisplayError> {
        let is_of = |entry: &StoreEntry, start| {
            entry.entity == EntityId::SIM && entry.key.as_str().starts_with(start)
        };
        let ours = client
            .entries()
            .filter(|entry| is_of(entry, WARNINGS) || is_of(entry, DISPLAY_COMMANDS));
        let (warnings, commands): (Vec<_>, _) = ours.partition(|entry| is_of(entry, WARNINGS));
        let (world, rate_hz, is_live) =
            (self.world(client), client.rate_hz(), client.health() == Health::Live);
        let (mut camera, head) = (client.setting::<Camera>(), client.setting());
        camera.view = config.view.map_or(camera.view, |view| view as u32);
        let mut staging = Staging::new(camera);
        let answers_to = |name: &str| {
            name == channel.name.as_str() || config.groups.iter().any(|own| own == name)
        };
        // Nobody is waiting for the answer to a command from before this display started.
        let newest = commands.iter().map(|entry| entry.frame).max().unwrap_or(0);
        let answered = self.answered_frame.replace(newest).unwrap_or(newest);
        let unknown_commands =
            self.commands.obey(commands, answers_to, &mut staging, |entry, command| {
                if entry.frame > answered {
                    // Without this its sender is told that it is kept.
                    let _ = client.send(&Answer::to(command.bytes(), Outcome::Applied));
                }
            });
        let warnings = warnings
            .iter()
            .filter_map(|entry| entry.value.get())
            .chain(staging.notices.drain(..))
            .collect();
        // Last, so that the state is as fresh as it can be.
        let Picture { frame, swarms, directory, begun_ns, .. } = client.picture(within)?;
        let entities =
            self.motion.smooth(frame.entities, rate_hz, [frame.info.deadline_ns, begun_ns]);
        let time_s = directory.of(EntityId::SIM, "time_s").and_then(|time| frame.value(time));
        self.trails.follow(&entities, time_s.unwrap_or(0.0));
        self.complain(unknown_commands, &staging, &frame, &world);
        let is_redirected =
            std::mem::replace(&mut camera, staging.camera).entity != staging.camera.entity;
        if let Some(name) =
            staging.follow.as_ref().or(config.entity.as_ref().filter(|_| !is_redirected))
        {
            let found = entities.iter().find(|entity| entity.name.as_str() == name);
            camera.entity =
                found.map(|entity| entity.id).or(swarms.id_of(name)).unwrap_or_default();
        }
        let trails = &self.trails;
        Ok(Scene {
            frame,
            entities,
            swarms,
            directory,
            begun_ns,
            world,
            trails,
            camera,
            head,
            staging,
            channel,
            config,
            is_live,
            warnings,
        })
    }
}
