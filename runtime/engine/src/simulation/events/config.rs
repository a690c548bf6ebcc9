//! The scenario's `[event.NAME]` sections, and the actions that they give.

use ironbird_world::Text;
use ironbird_world::config::{KeyError, leaves, require, unknown};
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    CreateEntity, Message, MessageType, Packet, SetFormation, encode_json, is_announcement,
};
use ironbird_world::property::PropertyName;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::simulation::entities::Entities;
use crate::simulation::formations::Formations;
use crate::simulation::properties::table::PropertyTable;

const MAX_TIME_S: f64 = 1e9;

type Fields = serde_json::Map<String, serde_json::Value>;

/// One `[event.NAME]` section.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EventConfig {
    /// When the event happens, in seconds after the start and after each reset.
    pub(super) at_s: f64,
    /// The properties to write, by their paths, such as `set.ownship.failures.engine = true`.
    #[serde(default)]
    #[schemars(with = "ironbird_world::config::AnyTable")]
    set: toml::Table,
    /// The messages to send. Each is a table that has the message's name in `message`, and the
    /// message's fields beside it.
    #[serde(default)]
    send: Vec<Fields>,
}

/// One thing that an event does.
pub(super) enum Action {
    SetProperty {
        entity: EntityId,
        property: PropertyName,
        value: f64,
    },
    /// Sends this encoded message.
    Send(Vec<u8>),
}

impl Action {
    /// The entity that the action is for.
    pub(super) fn target(&self) -> Option<EntityId> {
        match self {
            Self::SetProperty { entity, .. } => Some(*entity),
            Self::Send(message) => Packet::parse(message).ok()?.entity(),
        }
    }
}

pub(super) struct NamedAction {
    /// The type of the message, or the path of the property.
    pub(super) command: String,
    pub(super) action: Action,
}

/// All that an event can refer to, against which it is checked before the run.
pub(crate) struct EventTargets<'a> {
    pub(crate) sim: &'a PropertyTable,
    pub(crate) entities: &'a Entities,
    pub(crate) formations: &'a Formations,
    pub(crate) message_types: &'a [MessageType],
}

fn text_field<'a>(fields: &'a Fields, key: &str) -> Option<&'a str> {
    fields.get(key)?.as_str()
}

/// TOML has no null, so a null here is what has become of a number that is not finite.
fn contains_null(value: &serde_json::Value) -> bool {
    match value {
        serde_json::Value::Array(items) => items.iter().any(contains_null),
        serde_json::Value::Object(fields) => fields.values().any(contains_null),
        other => other.is_null(),
    }
}

impl EventConfig {
    /// Whether the event creates an entity of this type.
    pub fn creates(&self, type_name: &str) -> bool {
        self.send.iter().any(|fields| {
            text_field(fields, "message") == Some(CreateEntity::NAME)
                && text_field(fields, "type") == Some(type_name)
        })
    }

    /// Takes out the event's commands to the recorder. Returns false if the event then does nothing.
    pub fn remove_recording_commands(&mut self) -> bool {
        self.send.retain(|fields| {
            !text_field(fields, "message").is_some_and(|name| name.starts_with("recording."))
        });
        !self.is_empty()
    }

    fn is_empty(&self) -> bool {
        self.set.is_empty() && self.send.is_empty()
    }

    /// Checks the event, and returns what it does: first its `set`, and then its `send`.
    pub(super) fn actions(&self, targets: &EventTargets<'_>) -> Result<Vec<NamedAction>, KeyError> {
        require("at_s", self.at_s, 0.0..=MAX_TIME_S)?;
        if self.is_empty() {
            return Err(KeyError::here("an event needs `set` or `send`"));
        }
        let mut actions = Vec::new();
        for leaf in leaves(&self.set) {
            let action = targets.set_action(&leaf.key.join("."), leaf.value);
            actions.push(action.map_err(|error| error.within(&leaf.key).within(&["set"]))?);
        }
        for (index, fields) in self.send.iter().enumerate() {
            let action = targets.send_action(fields.clone());
            actions.push(
                action
                    .map_err(|why| KeyError::here(why).within(&["send", &format!("[{index}]")]))?,
            );
        }
        Ok(actions)
    }
}

impl EventTargets<'_> {
    fn set_action(&self, path: &str, value: &toml::Value) -> Result<NamedAction, KeyError> {
        let (owner, name) = path.split_once('.').unwrap_or((path, ""));
        let entity = self.entities.find_by_name(owner).ok();
        if entity.is_none() && owner != "sim" {
            let names = self.entities.all().iter().map(|entity| entity.state().name.as_str());
            return Err(KeyError::here(unknown("entity", owner, names.chain(["sim"]))));
        }
        let table = entity.map_or(self.sim, |entity| entity.properties());
        let action = Action::SetProperty {
            entity: entity.map_or(EntityId::SIM, |entity| entity.id()),
            property: Text::clipped(name),
            value: table.assignment(name, value)?.value,
        };
        Ok(NamedAction { command: path.into(), action })
    }

    fn send_action(&self, mut fields: Fields) -> Result<NamedAction, String> {
        if let Some((field, _)) = fields.iter().find(|(_, value)| contains_null(value)) {
            return Err(format!("`{}` has a number that is not finite", field.escape_debug()));
        }
        let name_field = fields
            .remove("message")
            .ok_or("this table needs the key `message`, such as \"formation.set\"")?;
        let name = name_field.as_str().unwrap_or_default();
        let sendable = self.message_types.iter().filter(|known| !is_announcement(&known.name));
        let Some(message_type) = sendable.clone().find(|known| known.name == name) else {
            return Err(unknown("message", name, sendable.map(|known| &*known.name)));
        };
        message_type.conform(&mut fields, &self.entities.states())?;
        let bytes = encode_json(name, &fields).map_err(|why| why.to_string())?;
        if let Ok(request) =
            Packet::parse(&bytes).and_then(|packet| packet.decode::<SetFormation>())
        {
            self.formations
                .check_set_formation(&request, self.sim)
                .map_err(|refusal| refusal.reason())?;
        }
        Ok(NamedAction { command: name.into(), action: Action::Send(bytes) })
    }
}
