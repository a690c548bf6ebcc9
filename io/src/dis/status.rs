//! The state of an exercise as `ironbird dis` shows it: who is there, and what was ignored.
//!
//! A run publishes its counts as attributes whose keys start with `dis.`, and any client can read
//! them back from there.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ironbird_bus::{Client, FrameError};
use ironbird_world::remote::Protocol;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::counts::PduCounts;
use super::receiver::Receiver;
use crate::exercise::{EntitySummary, insert_list, read_attributes, read_list};

const CLASH: &str = "clash";
/// A run publishes the counts of this many unknown types, and of this many other exercises.
const MAX_PUBLISHED_NUMBERS: usize = 24;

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

impl ExerciseStatus {
    pub(super) fn without_entities(receiver: &Receiver) -> Self {
        Self { entities: Vec::new(), counts: receiver.counts(), clashes: receiver.clashes.clone() }
    }

    /// Reads the status of the run that `client` is attached to. It is `None` if that run does not
    /// listen to DIS.
    pub fn of_run(client: &mut Client) -> Result<Option<Self>, FrameError> {
        let attributes = read_attributes(client, Protocol::Dis);
        let entities = EntitySummary::all_of_run(client, Protocol::Dis)?;
        if !attributes.contains_key("accepted") && entities.is_empty() {
            return Ok(None);
        }
        let clashes = read_list(&attributes, CLASH);
        let counts = serde_json::from_value(attributes.into()).unwrap_or_default();
        Ok(Some(Self { entities, counts, clashes }))
    }

    pub(super) fn to_attributes(&self) -> Map<String, Value> {
        let mut attributes = Map::new();
        attributes.insert("accepted".into(), json!(self.counts.accepted));
        attributes.insert("ignored".into(), json!(self.counts.ignored));
        attributes.insert("unknown_types".into(), json!(largest(&self.counts.unknown_types)));
        attributes.insert("other_exercises".into(), json!(largest(&self.counts.other_exercises)));
        insert_list(&mut attributes, CLASH, &self.clashes);
        attributes
    }
}
