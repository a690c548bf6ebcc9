//! The state of a federation as `ironbird hla` shows it.
//!
//! A run publishes it as attributes whose keys start with `hla.`, and any client can read it back from
//! there.

use std::collections::BTreeMap;

use ironbird_bus::{Client, FrameError};
use ironbird_world::remote::Protocol;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::bridge::Membership;
use super::receiver::Receiver;
use crate::exercise::{EntitySummary, attribute_text, insert_list, read_attributes, read_list};

// These are the names of the lists among the attributes.
const FEDERATES: &str = "federates";
const POINTS: &str = "points";
const CLASHES: &str = "clashes";
/// A run's attributes share a small store. So the names of a list are joined by line breaks, and fill
/// only this many attributes, of up to this length.
const MAX_LIST_ATTRIBUTES: usize = 8;
const MAX_LIST_ATTRIBUTE_BYTES: usize = 400;

/// The state of a federation, as one federate has it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FederationStatus {
    /// The federation's name.
    pub federation: String,
    /// The name of the federate whose view this is.
    pub federate: String,
    /// Whether that federate is a member now.
    pub joined: bool,
    /// Why it is not, once an attempt has failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// The names of the other federates that the RTI tells of.
    #[serde(skip_deserializing)]
    pub federates: Vec<String>,
    /// The labels of the announced points at which the federation is not yet synchronised.
    #[serde(skip_deserializing)]
    pub points: Vec<String>,
    /// The logical time that was last granted to a federate that is regulating or constrained.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logical_time_s: Option<f64>,
    /// How far that time is behind the flight.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behind_s: Option<f64>,
    /// The remote entities.
    #[serde(skip_deserializing)]
    pub entities: Vec<EntitySummary>,
    /// How many updates and interactions were used.
    pub accepted: u64,
    /// How many updates, attributes and interactions were ignored, by the reason.
    pub ignored: BTreeMap<String, u64>,
    /// The first few clashes of addresses, in words for the user.
    #[serde(skip_deserializing)]
    pub clashes: Vec<String>,
}

/// Joins names into as few texts as it can.
fn pack(names: &[String]) -> Vec<String> {
    let mut texts: Vec<String> = Vec::new();
    for name in names {
        let name = name.replace('\n', " ");
        match texts.last_mut() {
            Some(last) if last.len() + name.len() < MAX_LIST_ATTRIBUTE_BYTES => {
                *last += &format!("\n{name}");
            }
            _ => texts.push(name),
        }
    }
    texts.truncate(MAX_LIST_ATTRIBUTES);
    texts
}

fn unpack(attributes: &Map<String, Value>, list: &str) -> Vec<String> {
    read_list(attributes, list).iter().flat_map(|text| text.lines()).map(String::from).collect()
}

impl FederationStatus {
    /// What a receiver knows, apart from its entities.
    pub(super) fn of_receiver(membership: &Membership, receiver: &Receiver) -> Self {
        let mut federates = receiver.objects.federate_names();
        federates.remove(membership.federate.as_str());
        Self {
            federation: membership.federation.clone(),
            federate: membership.federate.clone(),
            federates: federates.into_iter().map(String::from).collect(),
            accepted: receiver.inbox.counts.accepted,
            ignored: receiver.inbox.counts.ignored_by_name(),
            clashes: receiver.clashes.clone(),
            ..Self::default()
        }
    }

    /// Reads the status of the run that `client` is attached to. It is `None` if that run has no `[hla]`.
    pub fn of_run(client: &mut Client) -> Result<Option<Self>, FrameError> {
        let attributes = read_attributes(client, Protocol::Hla);
        if !attributes.contains_key("joined") {
            return Ok(None);
        }
        Ok(Some(Self {
            entities: EntitySummary::all_of_run(client, Protocol::Hla)?,
            federates: unpack(&attributes, FEDERATES),
            points: unpack(&attributes, POINTS),
            clashes: read_list(&attributes, CLASHES),
            ..serde_json::from_value(attributes.into()).unwrap_or_default()
        }))
    }

    pub(super) fn to_attributes(&self) -> Map<String, Value> {
        let mut attributes = Map::new();
        attributes.insert("federation".into(), attribute_text(&self.federation));
        attributes.insert("federate".into(), attribute_text(&self.federate));
        if let Some(failure) = &self.failure {
            attributes.insert("failure".into(), attribute_text(failure));
        }
        attributes.insert("logical_time_s".into(), json!(self.logical_time_s));
        attributes.insert("behind_s".into(), json!(self.behind_s));
        attributes.insert("accepted".into(), json!(self.accepted));
        attributes.insert("ignored".into(), json!(self.ignored));
        insert_list(&mut attributes, FEDERATES, &pack(&self.federates));
        insert_list(&mut attributes, POINTS, &pack(&self.points));
        insert_list(&mut attributes, CLASHES, &self.clashes);
        attributes.insert("joined".into(), json!(self.joined));
        attributes.retain(|_, value| !value.is_null());
        attributes
    }
}
