//! `ironbird send` and `trace`.

use std::time::Duration;

use ironbird_bus::{BusName, Client, Entry, Event};
use ironbird_world::config::slip_for;
use ironbird_world::message::{FieldType, Outcome, Packet};
use ironbird_world::pattern::matches;
use serde_json::{Map, Value, json};
use tracing::{info, warn};

use crate::attachment::{Follower, attach, json_value};
use crate::failure::{Failure, print, print_in_stream};

const TRACE_HZ: f64 = 100.0;
/// The answer may be the recorder's, which waits for the disk.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) fn list(bus: &BusName) -> Result<(), Failure> {
    for known in attach(bus)?.message_types() {
        print(format!("{}\n    {}", known.name, known.doc))?;
        known.fields.iter().try_for_each(|field| {
            print(format!("    {} ({}): {}", field.name, field.kind, field.doc))
        })?;
    }
    Ok(())
}

fn takes_text(kind: &FieldType) -> bool {
    match kind {
        FieldType::Optional(kind) => takes_text(kind),
        other => matches!(other, FieldType::String | FieldType::Enum(_)),
    }
}

pub(crate) fn send(bus: &BusName, name: &str, arguments: &[String]) -> Result<(), Failure> {
    let client = attach(bus)?;
    let types = client.message_types();
    let known = types.iter().find(|known| known.name == name);
    if known.is_none() {
        if let Some(meant) = slip_for(name, types.iter().map(|known| known.name.as_str())) {
            return Err(Failure::BadInput(format!(
                "unknown message `{}`; did you mean `{meant}`?",
                name.escape_debug()
            )));
        }
        info!(
            "the backend does not know `{}`, so its fields are sent unchecked",
            name.escape_debug()
        );
    }
    let mut fields = Map::new();
    for argument in arguments {
        let unfit =
            || Failure::BadInput(format!("`{}`: write it as FIELD=VALUE", argument.escape_debug()));
        let (field, text) = argument.split_once('=').ok_or_else(unfit)?;
        // Where only text will do, `007` and `true` are text.
        let textual = known.is_some_and(|known| {
            known.fields.iter().any(|its| its.name == field && takes_text(&its.kind))
        });
        let value = match json_value(text) {
            Ok(Value::String(quoted)) => quoted.into(),
            _ if textual => text.into(),
            other => other?,
        };
        fields.insert(field.into(), value);
    }
    let outcome = client.request_json(name, fields, ANSWER_TIMEOUT)?;
    if outcome == Outcome::Kept {
        info!("no display obeys it yet; it is kept for any that starts later");
    }
    print(outcome.name())
}

pub(crate) fn trace(bus: &BusName, pattern: &str, json: bool) -> Result<(), Failure> {
    let mut follower = Follower::new(bus, TRACE_HZ)?;
    loop {
        let (instance, mut journal) = (follower.client.instance(), follower.client.journal()?);
        info!("tracing `{pattern}` on bus `{bus}`");
        while follower.client.instance() == instance {
            follower.wait()?;
            while let Some(entry) = journal.read() {
                if entry.lost > 0 {
                    warn!("{} journal entries were overwritten before they were read", entry.lost);
                }
                match describe(&entry, pattern) {
                    Some(message) if json => print_in_stream(message)?,
                    Some(message) => print_in_stream(line(&follower.client, &message))?,
                    None => {}
                }
            }
        }
    }
}

fn describe(entry: &Entry<'_>, pattern: &str) -> Option<Value> {
    let (seat, outcome, message) = match entry.event {
        Event::Consumed { sender, outcome, message, .. } => {
            (Some(sender.seat()), Some(outcome.name()), message)
        }
        Event::Raised { message, .. } => (None, None, message),
        _ => return None,
    };
    let packet = Packet::parse(message).ok();
    let name =
        Some(packet.map_or("?", |packet| packet.name())).filter(|name| matches(pattern, name))?;
    let fields = packet.and_then(|packet| packet.to_json().ok()).unwrap_or_default();
    Some(
        json!({ "frame": entry.frame.saturating_sub(1), "seat": seat, "type": name, "fields": fields, "outcome": outcome }),
    )
}

/// For people: entities by name, where the type says which fields they are.
fn line(client: &Client, message: &Value) -> String {
    let name = message["type"].as_str().unwrap_or_default();
    let sender = message["seat"].as_u64().map_or("loop".into(), |seat| format!("seat {seat}"));
    let mut line =
        format!("{:>8}  {sender:<7}  {}", message["frame"].to_string(), name.escape_debug());
    let known = client.message_types().iter().find(|known| known.name == name);
    let directory = client.directory().unwrap_or_default();
    for (field, value) in message["fields"].as_object().into_iter().flatten() {
        let entity = [FieldType::Entity, FieldType::Optional(Box::new(FieldType::Entity))];
        let is_entity = known.is_some_and(|known| {
            known.fields.iter().any(|its| its.name == *field && entity.contains(&its.kind))
        });
        let owner = is_entity
            .then(|| directory.iter().find(|property| *value == property.entity.0))
            .flatten();
        let shown = owner
            .and_then(|property| property.path.split('.').next())
            .map_or(value.to_string(), String::from);
        line += &format!(" {}={shown}", field.escape_debug());
    }
    message["outcome"].as_str().map_or(line.clone(), |outcome| format!("{line}  [{outcome}]"))
}
