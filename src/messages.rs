//! The commands `ironbird send` and `ironbird trace`.

use std::time::Duration;

use ironbird_bus::{BusName, Client, JournalEntry, JournalEvent};
use ironbird_world::config::probable_typo_of;
use ironbird_world::message::{FieldType, LoadFile, Message, MessageType, Outcome, Packet};
use ironbird_world::pattern::matches;
use ironbird_world::property::Directory;
use serde::Serialize;
use serde_json::{Map, Value, json};
use tracing::{info, warn};

use crate::attach::{ReconnectingClient, attach};
use crate::failure::Failure;
use crate::terminal::{print, print_or_end};
use crate::typed_value;

const TRACE_HZ: f64 = 100.0;

/// This is long because the answer may come from the recorder, which waits for the disk.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);

/// Prints every type of message that the backend knows, with its fields.
pub(crate) fn list(bus: &BusName) -> Result<(), Failure> {
    for message_type in attach(bus)?.message_types() {
        print(format!("{}\n    {}", message_type.name, message_type.doc))?;
        for field in &message_type.fields {
            print(format!("    {} ({}): {}", field.name, field.kind, field.doc))?;
        }
    }
    Ok(())
}

/// Sends the message `name`, and prints its outcome. Each of `arguments` is a `FIELD=VALUE`.
pub(crate) fn send(bus: &BusName, name: &str, arguments: &[String]) -> Result<(), Failure> {
    let client = attach(bus)?;
    let message_type = find_type(&client, name);
    if message_type.is_none() {
        check_unknown_name(&client, name)?;
    }
    let mut fields = parse_fields(arguments, message_type)?;
    // Displays do not know this command's working folder.
    if name == LoadFile::NAME
        && let Some(Value::String(file)) = fields.get_mut("file")
    {
        let cannot_find =
            |why| Failure::BadInput(format!("cannot find `{}`: {why}", file.escape_debug()));
        let absolute = std::fs::canonicalize(&*file).map_err(cannot_find)?;
        *file = absolute.to_string_lossy().into();
    }
    let outcome = client.request_json(name, fields, ANSWER_TIMEOUT)?;
    if outcome == Outcome::Kept {
        info!("no display obeys it yet; it is kept for any that starts later");
    }
    print(outcome.name())
}

fn find_type<'a>(client: &'a Client, name: &str) -> Option<&'a MessageType> {
    client.message_types().iter().find(|message_type| message_type.name == name)
}

/// Returns the type of a field, whether or not the field is optional.
fn field_type<'a>(message_type: Option<&'a MessageType>, name: &str) -> Option<&'a FieldType> {
    let field = message_type?.fields.iter().find(|field| field.name == name)?;
    let mut kind = &field.kind;
    while let FieldType::Optional(inner) = kind {
        kind = inner;
    }
    Some(kind)
}

/// Clients may use messages that the backend does not know, so only a near miss is refused.
fn check_unknown_name(client: &Client, name: &str) -> Result<(), Failure> {
    let known_names = client.message_types().iter().map(|message_type| message_type.name.as_str());
    let shown = name.escape_debug();
    if let Some(intended) = probable_typo_of(name, known_names) {
        return Err(Failure::BadInput(format!(
            "unknown message `{shown}`; did you mean `{intended}`?"
        )));
    }
    info!("the backend does not know `{shown}`, so its fields are sent unchecked");
    Ok(())
}

fn parse_fields(
    arguments: &[String],
    message_type: Option<&MessageType>,
) -> Result<Map<String, Value>, Failure> {
    let mut fields = Map::new();
    for argument in arguments {
        let Some((name, text)) = argument.split_once('=') else {
            let argument = argument.escape_debug();
            return Err(Failure::BadInput(format!("`{argument}`: write it as FIELD=VALUE")));
        };
        let takes_only_text =
            matches!(field_type(message_type, name), Some(FieldType::String | FieldType::Enum(_)));
        let value = match typed_value::to_json(text) {
            Ok(Value::String(unquoted)) => unquoted.into(),
            // In such a field, `007` and `true` are text.
            _ if takes_only_text => text.into(),
            parsed => parsed?,
        };
        fields.insert(name.into(), value);
    }
    Ok(fields)
}

/// Prints each message whose name fits `pattern`, from this backend and from any that follows it.
pub(crate) fn trace(bus: &BusName, pattern: &str, json: bool) -> Result<(), Failure> {
    let mut connection = ReconnectingClient::new(bus, TRACE_HZ)?;
    loop {
        let instance = connection.client.instance();
        let mut journal = connection.client.journal()?;
        info!("tracing `{pattern}` on bus `{bus}`");
        while connection.client.instance() == instance {
            connection.wait()?;
            while let Some(entry) = journal.read() {
                if entry.lost > 0 {
                    warn!("{} journal entries were overwritten before they were read", entry.lost);
                }
                let Some(message) = TracedMessage::of(&entry, pattern) else { continue };
                if json {
                    print_or_end(json!(message))?;
                } else {
                    print_or_end(message.to_line(&connection.client))?;
                }
            }
        }
    }
}

/// A message that the loop has consumed or raised. It serialises as `trace --json` prints it.
#[derive(Serialize)]
struct TracedMessage {
    frame: u64,
    /// The client slot of the sender. A message that the loop has raised has none.
    #[serde(rename = "seat")]
    sender_slot: Option<u64>,
    #[serde(rename = "type")]
    name: String,
    fields: Map<String, Value>,
    outcome: Option<&'static str>,
}

impl TracedMessage {
    /// Returns the message in a journal entry, if it has one whose name fits `pattern`.
    fn of(entry: &JournalEntry<'_>, pattern: &str) -> Option<Self> {
        let (JournalEvent::Consumed { message, .. } | JournalEvent::Raised { message, .. }) =
            entry.event
        else {
            return None;
        };
        let packet = Packet::parse(message).ok();
        let name = packet.map_or("?", |packet| packet.name());
        if !matches(pattern, name) {
            return None;
        }
        let mut traced = Self {
            frame: entry.frame.saturating_sub(1),
            sender_slot: None,
            name: name.into(),
            fields: packet.and_then(|packet| packet.to_json().ok()).unwrap_or_default(),
            outcome: None,
        };
        if let JournalEvent::Consumed { sender, outcome, .. } = entry.event {
            traced.sender_slot = Some(sender.seat() as u64);
            traced.outcome = Some(outcome.name());
        }
        Some(traced)
    }

    /// Formats the message for people, with entities by their names.
    fn to_line(&self, client: &Client) -> String {
        let sender = self.sender_slot.map_or("loop".into(), |slot| format!("slot {slot}"));
        let mut line = format!("{:>8}  {sender:<7}  {}", self.frame, self.name.escape_debug());
        let message_type = find_type(client, &self.name);
        let directory = client.directory().unwrap_or_default();
        for (field, value) in &self.fields {
            let entity_name = match field_type(message_type, field) {
                Some(FieldType::Entity) => entity_name(&directory, value),
                _ => None,
            };
            let shown = entity_name.map_or(value.to_string(), String::from);
            line += &format!(" {}={shown}", field.escape_debug());
        }
        if let Some(outcome) = self.outcome {
            line += &format!("  [{outcome}]");
        }
        line
    }
}

fn entity_name<'a>(directory: &'a Directory, id: &Value) -> Option<&'a str> {
    let property = directory.iter().find(|property| *id == property.entity.0)?;
    property.path.split('.').next()
}
