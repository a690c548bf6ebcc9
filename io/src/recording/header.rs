//! What stands at the start of a recording, so that it needs no other file.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, UNIX_EPOCH};

use ironbird_bus::Plan;
use ironbird_world::config::{KeyError, require};
use ironbird_world::message::MessageType;
use ironbird_world::property::{Catalogue, Kind, PropertyInfo};
use ironbird_world::settings::Site;
use ironbird_world::swarm::{MOST_DRONES, MOST_SWARMS};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::format::VERSION;

pub(super) const METADATA: &str = "ironbird";
pub(super) const DESCRIPTION: &str = "description.json";
pub(super) const SCENARIO: &str = "scenario.toml";
pub(super) const SHOW: &str = "show.zip";
const COORDINATES: &str = "WGS-84. Positions are Earth-centred and Earth-fixed, in metres, and \
    altitude_m is above the ellipsoid. Body axes are x forward, y right, z down.";
const NS_PER_S: u128 = 1_000_000_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Property {
    name: String,
    #[serde(rename = "type")]
    kind: Kind,
    unit: String,
    description: String,
    /// Its range, if clients could write it.
    #[serde(skip_serializing_if = "Option::is_none")]
    writable: Option<[f64; 2]>,
}

/// The run that was recorded, and all that a bus needs to play it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    /// Which build of which version ran it.
    pub build: String,
    /// How many corrections of the physics that build had.
    #[serde(default)]
    pub corrections: usize,
    /// Frames a second.
    pub rate_hz: u32,
    /// The airfield and the ground.
    pub site: Site,
    /// What the types look like and where the tiles are, in the displays' own words.
    #[serde(default)]
    pub scenery: serde_json::Value,
    /// Nanoseconds since 1970, as text.
    start_ns: String,
    pub(super) most_entities: u32,
    pub(super) most_values: u32,
    pub(super) most_entries: u32,
    #[serde(default)]
    pub(super) swarms: u32,
    #[serde(default)]
    pub(super) drones: u32,
    /// The simulation's properties, and then those of each sort of entity.
    schemas: Vec<Vec<Property>>,
    pub(super) message_types: Vec<MessageType>,
}

/// The description, and the files that a rerun needs.
#[derive(Clone, Debug)]
pub struct Header {
    /// The run.
    pub description: Description,
    /// The scenario, with its includes, overrides and types resolved.
    pub scenario: String,
    /// The files that it names: DAVE-ML models, and types that came into use during the run.
    pub models: BTreeMap<String, String>,
    /// Its show as a zip, unless that is too large to hold.
    pub show: Option<Vec<u8>>,
    /// For the writer.
    pub withheld: Vec<WithheldType>,
    /// For the writer: the show, if it is still being packed when the recording starts.
    pub late_show: Option<Arc<OnceLock<Vec<u8>>>>,
}

/// A type that goes into a recording only once the run has used it.
#[derive(Clone, Debug)]
pub struct WithheldType {
    /// What `entity.create` calls it.
    pub name: String,
    /// The lists of properties that its entities have.
    pub schemas: Vec<u32>,
    /// Its own keys and its models, each under the name that the scenario gives it.
    pub files: BTreeMap<String, String>,
}

impl Description {
    /// Of a run on a bus made from `plan`. It has no build or start yet.
    pub fn new(site: Site, scenery: serde_json::Value, plan: &Plan<'_>) -> Self {
        let describe = |info: &PropertyInfo| Property {
            name: info.name.to_string(),
            kind: info.kind(),
            unit: info.unit.to_string(),
            description: info.description.to_string(),
            writable: info.is_writable().then_some([info.min, info.max]),
        };
        let schema = |number| plan.catalogue.schema(number).iter().map(describe).collect();
        Self {
            build: String::new(),
            corrections: 0,
            rate_hz: plan.rate_hz,
            site,
            scenery,
            start_ns: String::new(),
            most_entities: plan.entities,
            most_values: plan.values,
            most_entries: plan.entries,
            swarms: plan.swarms.swarms,
            drones: plan.swarms.drones,
            schemas: (0..plan.catalogue.schema_count()).map(schema).collect(),
            message_types: plan.types.into(),
        }
    }

    /// Makes now the time of its first frame.
    pub fn start_now(&mut self) {
        self.start_ns = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos().to_string();
    }

    /// Refuses what no run can have had.
    pub(super) fn check(&self) -> Result<(), KeyError> {
        require("rate_hz", self.rate_hz, 1..=1_000_000)?;
        require("most_entities", self.most_entities, 0..=100_000)?;
        require("most_values", self.most_values, 0..=4_000_000)?;
        require("most_entries", self.most_entries, 0..=65_536)?;
        require("swarms", self.swarms as usize, 0..=MOST_SWARMS)?;
        require("drones", self.drones as usize, 0..=MOST_DRONES)?;
        require("schemas", self.schemas.iter().map(Vec::len).min().unwrap_or(0), 1..=usize::MAX)?;
        require("start_ns", self.start_ns.parse().unwrap_or(u64::MAX), 0..=u64::MAX / 2)
    }

    /// With `more` added to the simulation's own properties.
    pub fn catalogue(&self, more: &[PropertyInfo]) -> Catalogue {
        let mut catalogue = Catalogue::default();
        for (number, schema) in self.schemas.iter().enumerate() {
            let own = schema.iter().map(|Property { name, kind, unit, description, writable }| {
                let info = PropertyInfo::new(name, *kind, unit, description);
                writable.map_or(info, |[min, max]| info.writable(min, max))
            });
            catalogue.add_schema(own.chain(more.iter().copied().filter(|_| number == 0)));
        }
        catalogue
    }

    pub(super) fn clock(&self) -> Clock {
        Clock { start_ns: self.start_ns.parse().unwrap_or(0), rate_hz: self.rate_hz.into() }
    }

    /// What other tools show of it.
    pub(super) fn metadata(&self, entities: &[String]) -> BTreeMap<String, String> {
        let pairs = [
            ("format_version", VERSION.to_string()),
            ("build", self.build.clone()),
            ("start_time", self.clock().before_start(0.0)),
            ("rate_hz", self.rate_hz.to_string()),
            ("coordinate_system", COORDINATES.into()),
            ("entities", json!(entities).to_string()),
        ];
        pairs.map(|(key, value)| (key.into(), value)).into()
    }
}

/// Turns frames into MCAP's times, and back.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clock {
    start_ns: u64,
    rate_hz: u128,
}

impl Clock {
    pub(super) fn time_ns(self, frame: u64) -> u64 {
        self.start_ns + (u128::from(frame) * NS_PER_S / self.rate_hz) as u64
    }

    pub(super) fn frame(self, time_ns: u64) -> u64 {
        (u128::from(time_ns.saturating_sub(self.start_ns)) * self.rate_hz).div_ceil(NS_PER_S) as u64
    }

    /// This long before its start, as RFC 3339 writes it.
    pub(super) fn before_start(self, seconds: f64) -> String {
        let time_ns = self.start_ns.saturating_sub((seconds * 1e9) as u64);
        humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_nanos(time_ns)).to_string()
    }
}
