//! The channels of a recording, and the JSON schemas of their messages.

use serde_json::{Value, json};

/// What a channel carries. The variants' names are written into files, as the titles of schemas.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Topic {
    Gap,
    Frames,
    Input,
    Event,
    Snapshot,
    Sim,
    Drones,
    /// There is a channel of this topic for each entity's name.
    Entity,
}

impl Topic {
    /// The topics that have one channel each, in the order of their discriminants.
    pub(super) const FIXED: [Self; 7] = [
        Self::Gap,
        Self::Frames,
        Self::Input,
        Self::Event,
        Self::Snapshot,
        Self::Sim,
        Self::Drones,
    ];

    /// The name of the topic's channel. For [`Self::Entity`], an entity's name follows it.
    pub(super) fn channel_name(self) -> &'static str {
        match self {
            Self::Gap => "/gap",
            Self::Frames => "/frames",
            Self::Input => "/input",
            Self::Event => "/event",
            Self::Snapshot => "/snapshot",
            Self::Sim => "/sim",
            Self::Drones => "/drones",
            Self::Entity => "/entity/",
        }
    }

    /// Returns `None` for a channel that some other tool has added.
    pub(super) fn of_channel(name: &str) -> Option<Self> {
        if name.starts_with(Self::Entity.channel_name()) {
            return Some(Self::Entity);
        }
        Self::FIXED.into_iter().find(|topic| topic.channel_name() == name)
    }

    /// The fields of the topic's JSON schema, without the simulation's or an entity's properties.
    pub(super) fn schema_fields(self) -> Value {
        let integer = json!({ "type": "integer" });
        let number = json!({ "type": "number" });
        let string = json!({ "type": "string" });
        let object = json!({ "type": "object" });
        let list = |items: &Value| json!({ "type": "array", "items": items });
        match self {
            Self::Gap => json!({ "first_frame": integer, "last_frame": integer, "reason": string }),
            Self::Frames => json!({
                "first_frame": integer, "missed": integer,
                "wake_max_us": number, "work_max_us": number,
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
                "weather": object, "external": list(&object), "remote": object, "drones": string,
            }),
            Self::Sim => json!({ "frame": integer, "entities": integer }),
            Self::Drones => {
                // Foxglove's parser refuses a whole schema that has a list of lists, so the columns
                // of vectors are left out.
                let swarm_fields = json!({
                    "name": string, "time_s": number,
                    "origin_ecef_m": list(&number), "ecef_from_ned": list(&number),
                    "centre_ned_m": list(&number), "radius_m": number,
                    "battery_e4": list(&integer), "status": list(&integer),
                });
                let swarm = json!({ "type": "object", "properties": swarm_fields });
                json!({ "frame": integer, "swarms": list(&swarm) })
            }
            Self::Entity => json!({
                "frame": integer, "id": integer, "name": string, "display_name": string,
                "parent": integer, "kind": string, "damage": string, "schema": integer,
                "halted": { "type": "boolean" }, "dis_type": list(&integer),
                "position_ecef_m": list(&number), "velocity_ecef_mps": list(&number),
                "acceleration_ecef_mps2": list(&number),
                "ecef_from_body": list(&number), "body_rates_radps": list(&number),
                "latitude_deg": number, "longitude_deg": number, "altitude_m": number,
                "heading_deg": number, "pitch_deg": number, "roll_deg": number,
            }),
        }
    }
}
