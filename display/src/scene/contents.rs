//! All that one rendered frame shows, and the values that can be asked of it.

use std::rc::Rc;
use std::sync::Arc;

use ironbird_bus::Frame;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::property::Directory;
use ironbird_world::settings::{Camera, Channel, Head};
use ironbird_world::store::{Datum, StoreEntry};
use ironbird_world::swarm::{Drone, Swarm, Swarms};
use ironbird_world::wgs84::Vertical;

use super::assets::Assets;
use super::camera::{Eye, Subject};
use super::frustum::Frustum;
use super::loaded_files::LoadedFiles;
use super::staging::Staging;
use super::trail_history::TrailHistory;
use crate::config::{ChannelConfig, Scenery, Size};

/// A swarm's state is extrapolated by no more than this. It is never older than that, unless the
/// swarms have fallen behind.
const MAX_SWARM_EXTRAPOLATION_S: f64 = 0.05;
const DEFAULT_DRONE_TYPE: &str = "quadcopter";

/// All that one rendered frame shows. The frame and the swarms are read in place, on the bus.
pub(crate) struct Scene<'a> {
    /// The instance of the bus, which changes with each run.
    pub(crate) instance: u64,
    pub(crate) frame: Frame<'a>,
    /// The frame's entities, interpolated to `begun_ns`.
    pub(crate) entities: Vec<EntityState>,
    pub(crate) swarms: Swarms<'a>,
    pub(crate) directory: Arc<Directory>,
    /// When the first of the channels began this rendered frame, on the monotonic clock.
    pub(crate) begun_ns: u64,
    pub(crate) assets: Rc<Assets>,
    pub(crate) files: &'a LoadedFiles,
    /// The attributes and the extended data.
    pub(crate) stored: Vec<StoreEntry>,
    pub(crate) trails: &'a TrailHistory,
    /// The bus's camera, as changed by the channel's section and by commands.
    pub(crate) camera: Camera,
    pub(crate) head: Head,
    pub(crate) staging: Staging,
    pub(crate) channel: Channel,
    pub(crate) config: &'a ChannelConfig,
    /// Whether the backend is still publishing frames.
    pub(crate) is_live: bool,
    /// The warnings of devices and the notices of commands. Each may have several lines.
    pub(crate) warnings: Vec<String>,
}

impl Scene<'_> {
    /// The part of the world that the channel shows on a target of this size.
    pub(crate) fn frustum(&self, size: Size) -> Frustum {
        let eye = Eye::new(&self.camera, self.subject(), &self.assets.terrain)
            .displaced(self.staging.eye_offset);
        Frustum::new(&eye, &self.head, &self.channel, size)
    }

    /// The value of a property of an entity or a drone, by its name below the entity. A name
    /// under `data` is that of a number in its extended data.
    pub(crate) fn value(&self, id: EntityId, name: &str) -> Option<f64> {
        if let Some(property) = self.directory.of(id, name) {
            self.frame.value(property)
        } else if let Some(key) = name.strip_prefix("data.") {
            self.stored_value(id, key)?.to_number()
        } else if id.is_drone() {
            self.drone_value(id, name)
        } else if id.is_remote() {
            self.remote_entity_value(self.frame.entity(id)?, name)
        } else {
            None
        }
    }

    /// A value of an entity's extended data, or for `sim` an attribute. The last level of `key` may
    /// name one count of a map.
    pub(crate) fn stored_value(&self, id: EntityId, key: &str) -> Option<Datum> {
        let find = |key: &str| {
            self.stored.iter().find(|entry| entry.entity == id && entry.key.as_str() == key)
        };
        if let Some(entry) = find(key) {
            return Some(entry.value);
        }
        let (map_key, name) = key.rsplit_once('.')?;
        Datum::new(&find(map_key)?.value.count(name)?).ok()
    }

    /// The value of one of the simulation's properties, by its name below `sim`.
    pub(crate) fn sim_value(&self, name: &str) -> Option<f64> {
        self.value(EntityId::SIM, name)
    }

    pub(crate) fn time_s(&self) -> f64 {
        self.sim_value("time_s").unwrap_or(0.0)
    }

    pub(crate) fn frame_number(&self) -> Option<u64> {
        self.sim_value("frame").map(|frame| frame as u64)
    }

    /// The entity that the camera follows. This is `None` if it follows a drone or a swarm.
    pub(crate) fn followed_entity(&self) -> Option<&EntityState> {
        self.entity(self.camera.entity)
    }

    /// An entity, where it is drawn.
    pub(crate) fn entity(&self, id: EntityId) -> Option<&EntityState> {
        let index = self.entities.binary_search_by_key(&id, |entity| entity.id).ok()?;
        Some(&self.entities[index])
    }

    /// The radius of whatever the camera follows.
    pub(crate) fn subject_radius_m(&self) -> f64 {
        self.subject().map_or(1.0, |subject| subject.radius_m)
    }

    /// The simulation time at which a swarm is drawn. Swarms are stepped less often than the loop.
    pub(crate) fn swarm_time_s(&self, swarm: &Swarm<'_>) -> f64 {
        let age_s = self.time_s() - swarm.info.time_s;
        swarm.info.time_s + age_s.clamp(-MAX_SWARM_EXTRAPOLATION_S, MAX_SWARM_EXTRAPOLATION_S)
    }

    /// One drone as an entity. It gets the schema of its type, so that it gets that type's model.
    pub(crate) fn drone(&self, swarm: &Swarm<'_>, index: usize) -> EntityState {
        let Scenery { formations, types, .. } = &self.assets.scenery;
        let formation =
            formations.iter().find(|formation| formation.name == swarm.info.name.as_str());
        let type_name = formation
            .and_then(|formation| formation.type_name.as_deref())
            .unwrap_or(DEFAULT_DRONE_TYPE);

        let mut entity = swarm.entity(index, self.swarm_time_s(swarm));
        if let Some(appearance) = types.iter().find(|appearance| appearance.name == type_name)
            && let Some(&schema) = appearance.schemas.first()
        {
            entity.schema = schema;
        }
        entity
    }

    fn subject(&self) -> Option<Subject> {
        let entity = if let Some(entity) = self.followed_entity() {
            *entity
        } else if let Some((swarm, index)) = self.swarms.find(self.camera.entity) {
            self.drone(&swarm, index)
        } else {
            let swarm = self.swarms.whole_swarm(self.camera.entity)?;
            return Some(Subject::of_swarm(swarm.info));
        };
        let model = self.assets.model(&entity);
        Some(Subject { entity, radius_m: model.radius_m, cockpit_eye_m: Some(model.eye_m) })
    }

    fn drone_value(&self, id: EntityId, name: &str) -> Option<f64> {
        let (swarm, index) = self.swarms.find(id)?;
        let drone = &swarm.drones[index];
        // A drone has no such property, but the rotors of its model turn by it.
        if name == "engine.running" {
            let is_flying = drone.status & (Drone::ON_GROUND | Drone::CRASHED) == 0;
            return Some(is_flying.into());
        }
        let property = Drone::properties().iter().position(|info| info.name.as_str() == name)?;
        Some(drone.values()[property])
    }

    /// Derives from a remote entity's motion the few values that its instruments can show.
    fn remote_entity_value(&self, entity: &EntityState, name: &str) -> Option<f64> {
        match name {
            "altitude_msl_m" => {
                let altitude_m = Vertical::through(entity.position()).altitude_m;
                Some(altitude_m - self.assets.terrain.site().geoid_height_m)
            }
            "vertical_speed_mps" => {
                let up_ecef = Vertical::through(entity.position()).up_ecef;
                Some(up_ecef.dot(entity.velocity_ecef_mps.into()))
            }
            _ => None,
        }
    }
}
