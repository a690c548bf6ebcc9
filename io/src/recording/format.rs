//! The channels of a recording, and what their messages hold. Every message is JSON.

use ironbird_bus::ClientId;
use ironbird_world::message::{Outcome, Packet};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// The newest format that this build reads, and the one that it writes.
pub(super) const VERSION: u64 = 1;

/// What a channel carries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Topic {
    Gap,
    Frames,
    Input,
    Event,
    Snapshot,
    Sim,
    Drones,
    /// There is a channel for each name.
    Entity,
}

impl Topic {
    pub(super) const FIXED: [(Self, &str); 7] = [
        (Self::Gap, "/gap"),
        (Self::Frames, "/frames"),
        (Self::Input, "/input"),
        (Self::Event, "/event"),
        (Self::Snapshot, "/snapshot"),
        (Self::Sim, "/sim"),
        (Self::Drones, "/drones"),
    ];
    pub(super) const ENTITY_PREFIX: &str = "/entity/";

    /// `None` for a channel that some other tool has added.
    pub(super) fn of(name: &str) -> Option<Self> {
        let fixed = Self::FIXED.iter().find(|fixed| fixed.1 == name).map(|fixed| fixed.0);
        fixed.or(name.starts_with(Self::ENTITY_PREFIX).then_some(Self::Entity))
    }

    /// The fields of its JSON schema, other than any `properties`.
    pub(super) fn fields(self) -> Value {
        let [integer, number, string, object] =
            ["integer", "number", "string", "object"].map(|kind| json!({ "type": kind }));
        let list = |items: &Value| json!({ "type": "array", "items": items });
        match self {
            Self::Gap => json!({ "first_frame": integer, "last_frame": integer, "reason": string }),
            Self::Frames => json!({
                "first_frame": integer, "missed": integer, "wake_max_us": number, "work_max_us": number,
                "wake_ns": list(&integer), "work_ns": list(&integer),
                "state_hash": list(&string), "locator": list(&integer),
            }),
            Self::Input | Self::Event => json!({
                "frame": integer, "client": integer, "outcome": string,
                "type": string, "fields": object, "wire": string,
            }),
            Self::Snapshot => json!({
                "format": string, "version": integer, "clock": object, "sim": object,
                "stored": list(&object), "streams": list(&object), "entities": list(&object),
                "external": list(&object), "remote": object, "drones": string,
            }),
            Self::Sim => json!({ "frame": integer, "entities": integer }),
            Self::Drones => {
                // Foxglove's parser refuses a whole schema that has a list of lists, so those are left out.
                let swarm = json!({
                    "name": string, "time_s": number, "origin_ecef_m": list(&number),
                    "ecef_from_ned": list(&number), "centre_ned_m": list(&number), "radius_m": number,
                    "battery_e4": list(&integer),
                    "status": list(&integer),
                });
                json!({ "frame": integer, "swarms": list(&json!({ "type": "object", "properties": swarm })) })
            }
            Self::Entity => json!({
                "frame": integer, "id": integer, "name": string, "display_name": string,
                "parent": integer, "kind": string, "damage": string, "schema": integer,
                "halted": { "type": "boolean" }, "dis_type": list(&integer),
                "position_ecef_m": list(&number), "velocity_ecef_mps": list(&number),
                "acceleration_ecef_mps2": list(&number), "ecef_from_body": list(&number),
                "body_rates_radps": list(&number), "latitude_deg": number, "longitude_deg": number,
                "altitude_m": number, "heading_deg": number, "pitch_deg": number, "roll_deg": number,
            }),
        }
    }
}

/// Frames that are not in the file.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gap {
    /// The first of them.
    pub first_frame: u64,
    /// The last, unless the gap goes on to the end of the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_frame: Option<u64>,
    /// For people.
    pub reason: String,
}

/// A state hash. It is text, since many readers of JSON round a number of 64 bits.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Hash(#[serde(with = "hex")] pub(super) [u8; 8]);

/// The hash and the timing of each of some frames in a row.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Frames {
    /// The first of them.
    pub first_frame: u64,
    pub(super) missed: u64,
    pub(super) wake_max_us: f64,
    pub(super) work_max_us: f64,
    #[serde(skip_deserializing)]
    pub(super) wake_ns: Vec<u64>,
    #[serde(skip_deserializing)]
    pub(super) work_ns: Vec<u64>,
    pub(super) state_hash: Vec<Hash>,
    pub(super) locator: Vec<u32>,
}

impl Frames {
    /// Each frame's number, state hash and locator.
    pub fn digests(&self) -> impl Iterator<Item = (u64, u64, u32)> {
        let all = self.state_hash.iter().zip(&self.locator).zip(0..);
        all.map(|((hash, &locator), n)| {
            (self.first_frame.saturating_add(n), u64::from_be_bytes(hash.0), locator)
        })
    }
}

/// A message that the loop took or sent.
#[derive(Debug, Serialize, Deserialize)]
pub struct Letter {
    /// The frame that took or sent it.
    pub frame: u64,
    /// Who sent an input; whom an event was for, if not for all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) client: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) outcome: Option<String>,
    #[serde(rename = "type", skip_deserializing)]
    name: String,
    #[serde(skip_deserializing)]
    fields: Map<String, Value>,
    /// Its very bytes, which a rerun takes.
    #[serde(with = "hex")]
    pub wire: Vec<u8>,
}

impl Letter {
    pub(super) fn new(
        frame: u64,
        client: Option<ClientId>,
        outcome: Option<&str>,
        wire: &[u8],
    ) -> Self {
        let packet = Packet::parse(wire).ok();
        Self {
            frame,
            client: client.map(ClientId::to_bits),
            outcome: outcome.map(String::from),
            name: packet.map_or("", |packet| packet.name()).into(),
            fields: packet.and_then(|packet| packet.to_json().ok()).unwrap_or_default(),
            wire: wire.into(),
        }
    }

    /// Whether other clients got it.
    pub(super) fn was_heard(&self) -> bool {
        match &self.outcome {
            Some(word) => Outcome::named(word).is_some_and(Outcome::is_passed_on),
            None => self.client.is_none(),
        }
    }

    /// Who sent an input.
    pub fn sender(&self) -> ClientId {
        self.client.map_or(ClientId::LOOP, ClientId::from_bits)
    }
}
