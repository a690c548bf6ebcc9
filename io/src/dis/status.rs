//! The state of an exercise as `ironbird dis` shows it: who is there, and what was ignored.
//!
//! A run publishes its counts as attributes whose keys start with `dis.`, and any client can read
//! them back from there.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use glam::DVec3;
use ironbird_bus::{Client, FrameError};
use ironbird_world::Text;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::SetAttribute;
use ironbird_world::store::Datum;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::counts::PduCounts;
use super::receiver::Receiver;

const ATTRIBUTE_PREFIX: &str = "dis.";
const CLASH_PREFIX: &str = "clash.";
/// A run publishes the counts of this many unknown types, and of this many other exercises.
const MAX_PUBLISHED_NUMBERS: usize = 24;

/// One remote entity.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct EntitySummary {
    /// The entity's name, which is `dis-SITE-APPLICATION-ENTITY`.
    pub name: String,
    /// The entity's marking, in printable ASCII.
    pub marking: String,
    /// The kind, domain, country, category, subcategory, specific and extra of the entity's type.
    pub dis_type: Vec<u16>,
    /// The entity's force: 1 is friendly, 2 opposing and 3 neutral.
    pub force: u8,
    /// The geodetic latitude.
    pub latitude_deg: f64,
    /// The longitude, with east positive.
    pub longitude_deg: f64,
    /// The altitude above the ellipsoid.
    pub altitude_m: f64,
    /// The true heading.
    pub heading_deg: f64,
    /// The speed relative to the Earth.
    pub speed_mps: f64,
    /// The address of the sender's socket. Only a monitor gives it, and a run does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl EntitySummary {
    pub(super) fn new(entity: &EntityState, force: u8, source: Option<String>) -> Self {
        let (position, attitude) = entity.pose();
        // An entity with no marking is displayed under its name.
        let has_marking = entity.display_name != entity.name;
        Self {
            name: entity.name.to_string(),
            marking: if has_marking { entity.display_name.to_string() } else { String::new() },
            dis_type: entity.dis_type[..7].into(),
            force,
            latitude_deg: position.latitude_rad.to_degrees(),
            longitude_deg: position.longitude_rad.to_degrees(),
            altitude_m: position.altitude_m,
            heading_deg: attitude.heading_deg(),
            speed_mps: DVec3::from(entity.velocity_ecef_mps).length(),
            source,
        }
    }
}

/// The state of an exercise.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ExerciseStatus {
    /// The remote entities. A run orders them by their ids, and a monitor by their addresses.
    pub entities: Vec<EntitySummary>,
    /// What became of the PDUs that were received.
    #[serde(flatten)]
    pub counts: PduCounts,
    /// The first few clashes of addresses, in words for the user.
    pub clashes: Vec<String>,
}

/// Keeps the largest counts, since an attribute has room for only so many.
fn largest(counts: &BTreeMap<u8, u64>) -> BTreeMap<&u8, &u64> {
    let mut ranked: Vec<_> = counts.iter().collect();
    ranked.sort_by_key(|&(_, count)| Reverse(count));
    ranked.into_iter().take(MAX_PUBLISHED_NUMBERS).collect()
}

/// One of the run's attributes. Its key is without [`ATTRIBUTE_PREFIX`].
#[derive(PartialEq)]
struct Attribute {
    key: String,
    value: Value,
}

impl ExerciseStatus {
    pub(super) fn without_entities(receiver: &Receiver) -> Self {
        Self { entities: Vec::new(), counts: receiver.counts(), clashes: receiver.clashes.clone() }
    }

    /// Reads the status of the run that `client` is attached to. It is `None` if that run does not
    /// listen to DIS.
    pub fn of_run(client: &mut Client) -> Result<Option<Self>, FrameError> {
        let mut attributes = Map::new();
        for entry in client.store_entries().filter(|entry| entry.entity == EntityId::SIM) {
            if let Some(key) = entry.key.as_str().strip_prefix(ATTRIBUTE_PREFIX) {
                attributes.insert(key.into(), entry.value.to_json());
            }
        }
        let entities = remote_entities(client)?;
        if !attributes.contains_key("accepted") && entities.is_empty() {
            return Ok(None);
        }
        let clashes = attributes
            .iter()
            .filter(|(key, _)| key.starts_with(CLASH_PREFIX))
            .filter_map(|(_, text)| text.as_str().map(String::from))
            .collect();
        let counts = serde_json::from_value(attributes.into()).unwrap_or_default();
        Ok(Some(Self { entities, counts, clashes }))
    }

    fn to_attributes(&self) -> Vec<Attribute> {
        let attribute = |key: &str, value| Attribute { key: key.into(), value };
        let mut attributes = vec![
            attribute("accepted", json!(self.counts.accepted)),
            attribute("ignored", json!(self.counts.ignored)),
            attribute("unknown_types", json!(largest(&self.counts.unknown_types))),
            attribute("other_exercises", json!(largest(&self.counts.other_exercises))),
        ];
        for (text, number) in self.clashes.iter().zip(1..) {
            attributes.push(attribute(&format!("{CLASH_PREFIX}{number}"), json!(text)));
        }
        attributes
    }
}

fn remote_entities(client: &mut Client) -> Result<Vec<EntitySummary>, FrameError> {
    let directory = client.directory()?;
    let frame = client.frame()?;
    let mut summaries = Vec::new();
    for entity in frame.entities.iter().filter(|entity| entity.id.is_remote()) {
        let force = directory.of(entity.id, "dis.force").and_then(|force| frame.value(force));
        summaries.push(EntitySummary::new(entity, force.unwrap_or(0.0) as u8, None));
    }
    Ok(summaries)
}

/// Keeps the run's attributes equal to its connection's counts and clashes.
#[derive(Default)]
pub(super) struct StatusPublisher {
    published: Vec<Attribute>,
}

impl StatusPublisher {
    /// Sets the attributes that have changed. If one cannot be sent, the next call sends all again.
    pub(super) fn publish(&mut self, status: &ExerciseStatus, client: &Client) {
        let attributes = status.to_attributes();
        for attribute in attributes.iter().filter(|attribute| !self.published.contains(attribute)) {
            let message = SetAttribute {
                key: Text::clipped(&format!("{ATTRIBUTE_PREFIX}{}", attribute.key)),
                value: Datum::from_json(&attribute.value).ok(),
            };
            if !client.has_room() || client.send(&message).is_err() {
                return;
            }
        }
        self.published = attributes;
    }
}
