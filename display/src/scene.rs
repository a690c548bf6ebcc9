//! All that one picture shows, and the values that can be asked of it.

use std::rc::Rc;
use std::sync::Arc;

use ironbird_bus::Frame;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::property::Directory;
use ironbird_world::settings::{Camera, Channel, Head};
use ironbird_world::swarm::{Drone, Swarm, Swarms};
use ironbird_world::wgs84::Vertical;

use crate::Staging;
use crate::config::{ChannelConfig, Scenery};
use crate::eye::Subject;
use crate::trails::Trails;
use crate::world::World;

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
