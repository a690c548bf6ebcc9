//! Keeps a connection's status in the run's attributes, from which any client can read it back.
//! Their keys start with the protocol's name.

use ironbird_bus::Client;
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::SetAttribute;
use ironbird_world::remote::Protocol;
use ironbird_world::store::Datum;
use serde_json::{Map, Value};

/// A longer text would not fit in an attribute.
const MAX_TEXT_BYTES: usize = 420;

/// Cuts a text to the length that an attribute can hold.
pub(crate) fn attribute_text(text: &str) -> Value {
    text[..text.floor_char_boundary(MAX_TEXT_BYTES)].into()
}

/// Adds the attributes `NAME.1`, `NAME.2` and so on.
pub(crate) fn insert_list(attributes: &mut Map<String, Value>, name: &str, texts: &[String]) {
    for (text, number) in texts.iter().zip(1..) {
        attributes.insert(format!("{name}.{number}"), attribute_text(text));
    }
}

/// The inverse of [`insert_list`].
pub(crate) fn read_list(attributes: &Map<String, Value>, name: &str) -> Vec<String> {
    let text_of = |number: u32| attributes.get(&format!("{name}.{number}"))?.as_str();
    (1..).map_while(text_of).map(String::from).collect()
}

/// Reads a protocol's attributes, by the rest of their keys.
pub(crate) fn read_attributes(client: &Client, protocol: Protocol) -> Map<String, Value> {
    let prefix = format!("{}.", protocol.name());
    let mut attributes = Map::new();
    for entry in client.store_entries().filter(|entry| entry.entity == EntityId::SIM) {
        if let Some(key) = entry.key.as_str().strip_prefix(&prefix) {
            attributes.insert(key.into(), entry.value.to_json());
        }
    }
    attributes
}

pub(crate) struct AttributePublisher {
    protocol: Protocol,
    published: Map<String, Value>,
}

impl AttributePublisher {
    pub(crate) fn new(protocol: Protocol) -> Self {
        Self { protocol, published: Map::new() }
    }

    /// Sets the attributes that have changed, and removes those that have gone. What cannot be sent
    /// is sent by a later call.
    pub(crate) fn publish(&mut self, attributes: Map<String, Value>, client: &Client) {
        let protocol = self.protocol.name();
        let send = |key: &str, value: Option<Datum>| {
            let key = Text::clipped(&format!("{protocol}.{key}"));
            client.has_room() && client.send(&SetAttribute { key, value }).is_ok()
        };
        self.published.retain(|key, _| attributes.contains_key(key) || !send(key, None));
        for (key, value) in attributes {
            if self.published.get(&key) != Some(&value) && send(&key, Datum::from_json(&value).ok())
            {
                self.published.insert(key, value);
            }
        }
    }
}
