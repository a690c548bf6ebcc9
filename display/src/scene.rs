//! What a display reads from the bus: once for each run, and then for each picture.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use ironbird_bus::{Client, Frame, Health, Picture};
use ironbird_world::config::unknown;
use ironbird_world::elevation::Tiles;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::DISPLAY_COMMANDS;
use ironbird_world::property::Directory;
use ironbird_world::settings::{Camera, Channel, Channels, Head, Site};
use ironbird_world::store::{StoreEntry, WARNINGS};
use ironbird_world::swarm::{Drone, Swarm, Swarms};
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Vertical;
use tracing::warn;
use zerocopy::IntoBytes;

use crate::config::{ChannelConfig, Scenery, Shape, Visuals};
use crate::eye::Subject;
use crate::model::{Model, usual_shape};
use crate::motion::Motion;
use crate::trails::Trails;
use crate::{Commands, DisplayError, Staging};

/// A display says no more than this many things about commands in one run.
const MOST_COMPLAINTS: usize = 32;

/// The ground and the models. They come from files, and are kept while runs have the same.
pub(crate) struct World {
    pub(crate) scenery: Scenery,
    pub(crate) terrain: Terrain,
    /// By a type's place in the scenery, if the entity has one, and the shape that suits its kind.
    models: HashMap<(Option<usize>, Shape), Rc<Model>>,
    types: HashMap<u32, usize>,
}

/// Follows a bus from run to run.
#[derive(Default)]
pub(crate) struct Watcher {
    commands: Commands,
    /// What it has said of commands that it cannot obey.
    complaints: BTreeSet<String>,
    instance: u64,
    channels: Vec<(String, ChannelConfig)>,
    world: Option<Rc<World>>,
    motion: Motion,
    trails: Trails,
}

/// All that one picture shows. The frame is read in place.
pub(crate) struct Scene<'a> {
    pub(crate) frame: Frame<'a>,
    /// The frame's, at the moment of the picture.
    pub(crate) entities: Vec<EntityState>,
    pub(crate) swarms: Swarms<'a>,
    pub(crate) directory: Arc<Directory>,
    pub(crate) begun_ns: u64,
    pub(crate) world: Rc<World>,
    pub(crate) trails: &'a Trails,
    pub(crate) camera: Camera,
    pub(crate) head: Head,
    pub(crate) staging: Staging,
    pub(crate) channel: Channel,
    pub(crate) config: &'a ChannelConfig,
    pub(crate) is_live: bool,
    /// What devices have to tell the pilot, each in lines.
    pub(crate) warnings: Vec<String>,
}

impl World {
    fn load(scenery: Scenery, site: &Site) -> Self {
        let mut terrain = Terrain::new(site);
        match scenery.tiles.as_ref().map(|folder| Tiles::load(folder, site)) {
            Some(Ok(tiles)) => terrain = terrain.with_tiles(tiles),
            Some(Err(why)) => warn!("{why}; the ground is drawn level"),
            None => {}
        }
        let mut models = HashMap::new();
        let plain = Shape::ALL.map(|shape| Rc::new(Model::of(&Default::default(), shape)));
        models
            .extend(Shape::ALL.into_iter().zip(plain).map(|(shape, model)| ((None, shape), model)));
        let own = scenery.types.iter().enumerate().filter(|own| own.1.model != Default::default());
        for (place, look) in own {
            let mut last: Option<Rc<Model>> = None;
            for shape in Shape::ALL {
                let is_same = look.model.file.is_some() || look.model.shape.is_some();
                let model = last
                    .clone()
                    .filter(|_| is_same)
                    .unwrap_or_else(|| Model::of(&look.model, shape).into());
                model
                    .trouble
                    .iter()
                    .filter(|_| last.is_none())
                    .for_each(|why| warn!("{why}; a placeholder is drawn"));
                models.insert((Some(place), shape), last.insert(model).clone());
            }
        }
        let schemas = scenery.types.iter().enumerate();
        let types = schemas
            .flat_map(|(place, look)| look.schemas.iter().map(move |&schema| (schema, place)))
            .collect();
        Self { scenery, terrain, models, types }
    }

    /// Its type's place in the scenery.
    fn look(&self, entity: &EntityState) -> Option<usize> {
        if !entity.id.is_remote() {
            return self.types.get(&entity.schema).copied();
        }
        let fits = self.scenery.types.iter().map(|look| look.fit(&entity.dis_type));
        fits.enumerate().filter(|own| own.1.is_some()).max_by_key(|own| own.1).map(|own| own.0)
    }

    pub(crate) fn model(&self, entity: &EntityState) -> &Rc<Model> {
        let shape = usual_shape(entity);
        self.models.get(&(self.look(entity), shape)).unwrap_or(&self.models[&(None, shape)])
    }

    pub(crate) fn type_name(&self, entity: &EntityState) -> &str {
        self.look(entity).map_or(entity.kind().name(), |place| &self.scenery.types[place].name)
    }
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
        let Visuals { scenery, channels } =
            serde_json::from_str(client.visuals()).unwrap_or_default();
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
        let mut staging = Staging { camera, ..Staging::default() };
        let answers_to = |name: &str| {
            name == channel.name.as_str() || config.groups.iter().any(|own| own == name)
        };
        let unknown_commands = self.commands.obey(commands, answers_to, &mut staging);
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

impl Scene<'_> {
    /// One of the simulation's own properties.
    pub(crate) fn sim(&self, name: &str) -> Option<f64> {
        self.value(EntityId::SIM, name)
    }

    /// At the moment of the picture, with the schema of its type so that it has that type's model.
    pub(crate) fn drone(&self, swarm: &Swarm<'_>, index: usize) -> EntityState {
        let Scenery { formations, types, .. } = &self.world.scenery;
        let own = formations
            .iter()
            .find(|look| look.name == swarm.info.name.as_str())
            .and_then(|look| look.type_name.as_deref());
        let schema = types
            .iter()
            .find(|look| look.name == own.unwrap_or("quadcopter"))
            .and_then(|look| look.schemas.first());
        let entity =
            swarm.entity(index, crate::drones::moment_s(swarm, self.sim("time_s").unwrap_or(0.0)));
        EntityState { schema: schema.copied().unwrap_or(entity.schema), ..entity }
    }

    /// What the camera follows, be it an entity, a drone or a whole swarm.
    pub(crate) fn followed(&self) -> Option<Subject> {
        let drone =
            || self.swarms.find(self.camera.entity).map(|(swarm, index)| self.drone(&swarm, index));
        let one = self.subject().copied().or_else(drone).map(|entity| {
            let model = self.world.model(&entity);
            Subject { entity, radius_m: model.radius_m, eye_m: Some(model.eye_m) }
        });
        one.or_else(|| {
            self.swarms.staged(self.camera.entity).map(|swarm| Subject::of_swarm(swarm.info))
        })
    }

    fn of_drone(&self, id: EntityId, name: &str) -> Option<f64> {
        let (swarm, index) = self.swarms.find(id)?;
        let drone = &swarm.drones[index];
        // For a model's rotors.
        let running = (name == "engine.running")
            .then_some((drone.status & (Drone::ON_GROUND | Drone::CRASHED) == 0).into());
        running.or_else(|| {
            Some(
                drone.values()
                    [Drone::properties().iter().position(|info| info.name.as_str() == name)?],
            )
        })
    }

    pub(crate) fn value(&self, entity: EntityId, name: &str) -> Option<f64> {
        match self.directory.of(entity, name) {
            Some(property) => self.frame.value(property),
            None if entity.is_drone() => self.of_drone(entity, name),
            None => self.derived(self.frame.entity(entity).filter(|_| entity.is_remote())?, name),
        }
    }

    /// What a remote entity's instruments can show from its motion alone.
    fn derived(&self, entity: &EntityState, name: &str) -> Option<f64> {
        let vertical = || Vertical::through(entity.position());
        match name {
            "altitude_msl_m" => {
                Some(vertical().altitude_m - self.world.terrain.site().geoid_height_m)
            }
            "vertical_speed_mps" => Some(vertical().up_ecef.dot(entity.velocity_ecef_mps.into())),
            _ => None,
        }
    }

    /// Of what the camera follows.
    pub(crate) fn radius_m(&self) -> f64 {
        self.followed().map_or(1.0, |subject| subject.radius_m)
    }

    /// The entity that the camera follows.
    pub(crate) fn subject(&self) -> Option<&EntityState> {
        self.entities.iter().find(|entity| entity.id == self.camera.entity)
    }
}
