//! The property that a device's control drives.

use ironbird_world::config::KeyError;
use ironbird_world::config::unknown;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Joystick, Motion};
use ironbird_world::property::{Directory, Kind, Property, PropertyInfo};
use ironbird_world::role::{DEFAULT_ROLE, Role, RoleName, Roles};

use crate::dis::Application;
use crate::finest_step::{FinestStep, FinestSteps};
use crate::serial::Sightings;

/// What a scenario offers its devices.
#[derive(Clone, Debug, Default)]
pub struct Wiring {
    /// The properties.
    pub directory: Directory,
    /// Who may drive which of them.
    pub roles: Roles,
    /// The entity that a stick flies when nothing says otherwise.
    pub flown: Option<EntityId>,
    /// Which board has been found on which port.
    pub sightings: Sightings,
    /// How finely the rig's controls step each property.
    pub finest_steps: FinestSteps,
    /// How many of other simulators' entities the run has room for.
    pub remote_entities: u32,
    /// What its DIS connections share.
    pub dis: Application,
    /// Nothing from outside can move a replay's entities.
    pub is_replay: bool,
}

impl Wiring {
    /// The value of a section's `entity` key.
    pub(crate) fn entity(&self, name: Option<&str>) -> Result<EntityId, KeyError> {
        let all = || self.directory.names().filter(|own| own.0 != EntityId::SIM);
        let found =
            name.map_or(self.flown, |name| all().find(|own| own.1 == name).map(|own| own.0));
        let unknown = || unknown("entity", name.unwrap_or("ownship"), all().map(|own| own.1));
        found.ok_or_else(|| KeyError::at("entity", unknown()))
    }

    /// The value of a section's `role` key.
    pub(crate) fn role(&self, name: Option<&String>) -> Result<Option<&Role>, KeyError> {
        let names = || self.roles.0.iter().map(|role| role.name.as_str());
        let Some(name) =
            name.filter(|name| *name != DEFAULT_ROLE || names().any(|known| known == *name))
        else {
            return Ok(None);
        };
        let found = self.roles.0.iter().find(|role| role.name.as_str() == name);
        found.map(Some).ok_or_else(|| KeyError::at("role", unknown("role", name, names())))
    }

    fn rest(&self, Property { entity, info, .. }: &Property) -> Option<f64> {
        let is_multirotor = || self.directory.of(*entity, "rotors.roll").is_some();
        match info.name.as_str() {
            "controls.brake" | "controls.brake_left" | "controls.brake_right" => Some(0.0),
            // It asks for a rate of climb, which is nothing in the middle.
            "controls.throttle" if is_multirotor() => Some(0.5),
            _ => None,
        }
    }

    /// `property`, if `role` may drive it.
    pub(crate) fn target(&self, property: &Property, role: Option<&Role>) -> Option<Target> {
        let (Property { entity, info, path, .. }, role) = (property, role.map(|role| role.name));
        let admitted = self.roles.admits(role.as_ref(), *entity, info.group_and_function().0);
        admitted.then(|| Target {
            entity: *entity,
            path: path.clone(),
            info: *info,
            role,
            rest: self.rest(property),
            finest_step: self.finest_steps.of(path),
        })
    }

    /// The value of a mapping's `to` key.
    pub(crate) fn find(&self, path: &str, role: Option<&Role>) -> Result<Target, KeyError> {
        let property = self.directory.find_writable(path).map_err(|why| KeyError::at("to", why))?;
        self.target(property, role).ok_or_else(|| {
            let role = role.map_or(DEFAULT_ROLE, |role| role.name.as_str());
            KeyError::at(
                "to",
                format!("`{path}` belongs to another role than this device's, `{role}`"),
            )
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Target {
    entity: EntityId,
    pub(crate) path: String,
    pub(crate) info: PropertyInfo,
    role: Option<RoleName>,
    /// Where a spring takes such a control when it is let go. The loop knows that of a stick's axes.
    pub(crate) rest: Option<f64>,
    pub(crate) finest_step: FinestStep,
}

impl Target {
    /// Refuses a property that has no ends to spread a control's travel between.
    pub(crate) fn with_ends(self) -> Result<Self, KeyError> {
        let open = KeyError::at("to", format!("declare `min` and `max` for `{}`", self.info.name));
        self.info.has_ends().then_some(self).ok_or(open)
    }

    /// Whether a contact that it follows is sure to be a switch, and no button.
    pub(crate) fn is_switched(&self) -> bool {
        matches!(
            self.info.group_and_function(),
            ("controls", "gear_down" | "parking_brake" | "flaps")
                | ("autopilot" | "failures", _)
                | ("", "frozen")
        )
    }

    /// The property's value at `fraction` of its range; a switch flips at the middle.
    pub(crate) fn at(&self, fraction: f64) -> f64 {
        let PropertyInfo { min, max, .. } = self.info;
        let value = (min + fraction * (max - min)).clamp(min, max);
        if self.info.kind() == Kind::Float { value } else { value.round() }
    }

    pub(crate) fn input(&self, motion: Motion, value: f64) -> Joystick {
        Joystick { role: self.role, ..Joystick::to(self.entity, &self.info, motion, value) }
    }
}

#[cfg(any(test, fuzzing))]
pub(crate) fn test_wiring() -> Wiring {
    use ironbird_world::entity::{EntityName, EntityState};

    let number = |name, unit| PropertyInfo::new(name, Kind::Float, unit, "");
    let switch = |name| PropertyInfo::new(name, Kind::Bool, "", "").writable(0.0, 1.0);
    let mut catalogue = ironbird_world::property::Catalogue::default();
    catalogue.add_schema([switch("frozen"), switch("reset")]);
    let sticks = ["controls.roll", "controls.pitch", "controls.yaw", "controls.pitch_trim"];
    let others = [
        number("controls.throttle", "").writable(0.0, 1.0),
        number("controls.brake_left", "").writable(0.0, 1.0),
        number("controls.brake_right", "").writable(0.0, 1.0),
        switch("controls.gear_down"),
        number("autopilot.heading_deg", "deg").writable(0.0, 360.0),
        number("airspeed_mps", "mps"),
    ];
    let sticks = sticks.map(|name| number(name, "").writable(-1.0, 1.0));
    let schema = catalogue.add_schema(sticks.into_iter().chain(others));
    let name = EntityName::clipped("ownship");
    let ownship = EntityState { name, id: EntityId(1), schema, ..Default::default() };
    Wiring {
        directory: catalogue.directory(&[ownship], 0),
        flown: Some(ownship.id),
        ..Wiring::default()
    }
}
