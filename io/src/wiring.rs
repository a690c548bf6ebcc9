//! What a connection is told about the scenario when it is built, and what a run's connections
//! share.

use ironbird_world::config::{KeyError, unknown};
use ironbird_world::entity::EntityId;
use ironbird_world::property::{Directory, Property};
use ironbird_world::role::{DEFAULT_ROLE, Role, Roles};

use crate::dis::Application;
use crate::exercise::SharedIdentity;
use crate::mapping::{FinestSteps, Target};
use crate::sightings::Sightings;

/// What a scenario offers the connections that are built for it.
#[derive(Clone, Debug, Default)]
pub struct Wiring {
    /// Every property of the simulation, by path.
    pub directory: Directory,
    /// The crew's roles, which say who may drive which properties.
    pub roles: Roles,
    /// The entity that a stick flies unless its section says otherwise.
    pub flown: Option<EntityId>,
    /// Which serial board has been found on which port.
    pub sightings: Sightings,
    /// The finest step that the rig's controls take on each property.
    pub finest_steps: FinestSteps,
    /// How many entities of other simulators the run has room for.
    pub remote_entities: u32,
    /// The numbers by which every exercise knows the local entities.
    pub identity: SharedIdentity,
    /// The state that the run's DIS connections share.
    pub dis: Application,
    /// Whether the run is a replay, whose entities cannot be moved from outside.
    pub is_replay: bool,
}

impl Wiring {
    /// Resolves a section's `entity` key. Without the key, the entity is the one that is flown.
    pub(crate) fn entity(&self, name: Option<&str>) -> Result<EntityId, KeyError> {
        let entities = || self.directory.names().filter(|(id, _)| *id != EntityId::SIM);
        let found = match name {
            Some(wanted) => entities().find(|(_, name)| *name == wanted).map(|(id, _)| id),
            None => self.flown,
        };
        found.ok_or_else(|| {
            let known = entities().map(|(_, name)| name);
            KeyError::at("entity", unknown("entity", name.unwrap_or("ownship"), known))
        })
    }

    /// Resolves a section's `role` key. `None` stands for the default role, which a scenario need
    /// not declare.
    pub(crate) fn role(&self, name: Option<&str>) -> Result<Option<&Role>, KeyError> {
        let Some(name) = name else { return Ok(None) };
        let Roles(roles) = &self.roles;
        let found = roles.iter().find(|role| role.name.as_str() == name);
        if found.is_none() && name != DEFAULT_ROLE {
            let known = roles.iter().map(|role| role.name.as_str());
            return Err(KeyError::at("role", unknown("role", name, known)));
        }
        Ok(found)
    }

    /// The entity that a device of `role` flies.
    pub(crate) fn flown_by(&self, role: Option<&Role>) -> Option<EntityId> {
        role.map(|role| role.entity).or(self.flown)
    }

    /// The value to which a spring returns the control of `property`, if that control is sprung.
    fn rest_value(&self, property: &Property) -> Option<f64> {
        let is_multirotor = || self.directory.of(property.entity, "rotors.roll").is_some();
        match property.info.name.as_str() {
            "controls.brake" | "controls.brake_left" | "controls.brake_right" => Some(0.0),
            // A multirotor's throttle commands a rate of climb, which is zero at mid-travel.
            "controls.throttle" if is_multirotor() => Some(0.5),
            _ => None,
        }
    }

    /// Makes `property` the target of a mapping, if `role` may drive it.
    pub(crate) fn target(&self, property: &Property, role: Option<&Role>) -> Option<Target> {
        let role_name = role.map(|role| role.name);
        let (group, _) = property.info.group_and_function();
        if !self.roles.admits(role_name.as_ref(), property.entity, group) {
            return None;
        }
        Some(Target {
            entity: property.entity,
            path: property.path.clone(),
            info: property.info,
            role: role_name,
            rest_value: self.rest_value(property),
            finest_step: self.finest_steps.of(&property.path),
        })
    }

    /// Resolves a mapping's `to` key for a device of `role`.
    pub(crate) fn find_target(&self, path: &str, role: Option<&Role>) -> Result<Target, KeyError> {
        let property =
            self.directory.find_writable(path).map_err(|error| KeyError::at("to", error))?;
        self.target(property, role).ok_or_else(|| {
            let role = role.map_or(DEFAULT_ROLE, |role| role.name.as_str());
            let message = format!("`{path}` belongs to another role than this device's, `{role}`");
            KeyError::at("to", message)
        })
    }
}

/// The wiring of a scenario with one aircraft, `ownship`, that has a few typical properties.
#[cfg(any(test, fuzzing))]
pub(crate) fn test_wiring() -> Wiring {
    use ironbird_world::entity::{EntityName, EntityState};
    use ironbird_world::property::{Catalogue, Kind, PropertyInfo};

    let number = |name, unit| PropertyInfo::new(name, Kind::Float, unit, "");
    let switch = |name| PropertyInfo::new(name, Kind::Bool, "", "").writable(0.0, 1.0);
    let mut catalogue = Catalogue::default();
    catalogue.add_schema([switch("frozen"), switch("reset")]);
    let schema = catalogue.add_schema([
        number("controls.roll", "").writable(-1.0, 1.0),
        number("controls.pitch", "").writable(-1.0, 1.0),
        number("controls.yaw", "").writable(-1.0, 1.0),
        number("controls.pitch_trim", "").writable(-1.0, 1.0),
        number("controls.throttle", "").writable(0.0, 1.0),
        number("controls.propeller", "").writable(0.0, 1.0),
        number("controls.mixture", "").writable(0.0, 1.0),
        number("controls.brake_left", "").writable(0.0, 1.0),
        number("controls.brake_right", "").writable(0.0, 1.0),
        switch("controls.gear_down"),
        number("autopilot.heading_deg", "deg").writable(0.0, 360.0),
        number("airspeed_mps", "mps"),
    ]);
    let name = EntityName::clipped("ownship");
    let ownship = EntityState { name, id: EntityId(1), schema, ..Default::default() };
    Wiring {
        directory: catalogue.directory(&[ownship], 0),
        flown: Some(ownship.id),
        ..Wiring::default()
    }
}
