//! What stands at the start of a recording, so that the recording needs no other file.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::UNIX_EPOCH;

use ironbird_bus::Plan;
use ironbird_world::config::{KeyError, require};
use ironbird_world::message::MessageType;
use ironbird_world::property::{Catalogue, Kind, PropertyInfo};
use ironbird_world::remote::MAX_REMOTE_ENTITIES;
use ironbird_world::settings::Site;
use ironbird_world::swarm::{MAX_DRONES, MAX_SWARMS};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::clock::FrameClock;

/// The newest format that this build reads, and the one that it writes.
pub(super) const FORMAT_VERSION: u64 = 1;

/// The name of the MCAP metadata record that marks a file as a recording.
pub(super) const METADATA_NAME: &str = "ironbird";
pub(super) const DESCRIPTION_ATTACHMENT: &str = "description.json";
pub(super) const SCENARIO_ATTACHMENT: &str = "scenario.toml";
pub(super) const SHOW_ATTACHMENT: &str = "show.zip";

const COORDINATE_SYSTEM: &str = "WGS-84. Positions are Earth-centred and Earth-fixed, in metres, \
    and altitude_m is above the ellipsoid. Body axes are x forward, y right, z down.";

/// A [`PropertyInfo`] as a recording stores it.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Property {
    name: String,
    #[serde(rename = "type")]
    kind: Kind,
    unit: String,
    description: String,
    /// The property's minimum and maximum, if clients could write it.
    #[serde(skip_serializing_if = "Option::is_none")]
    writable: Option<[f64; 2]>,
}

impl Property {
    fn from_info(info: &PropertyInfo) -> Self {
        Self {
            name: info.name.to_string(),
            kind: info.kind(),
            unit: info.unit.to_string(),
            description: info.description.to_string(),
            writable: info.is_writable().then_some([info.min, info.max]),
        }
    }

    fn to_info(&self) -> PropertyInfo {
        let info = PropertyInfo::new(&self.name, self.kind, &self.unit, &self.description);
        match self.writable {
            Some([min, max]) => info.writable(min, max),
            None => info,
        }
    }
}

/// The run that was recorded, and all that a bus needs to play it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    /// The version and the build of Ironbird that flew the run.
    pub build: String,
    /// How many corrections of the physics that build had. The first release did not write this.
    #[serde(default)]
    pub corrections: usize,
    /// The run's frames a second.
    pub rate_hz: u32,
    /// The airfield and the ground.
    pub site: Site,
    /// What the types look like and where the tiles are, in a form that only displays read.
    pub scenery: serde_json::Value,
    /// The time of the first frame in nanoseconds since 1970. It is text, since many readers of
    /// JSON round a number of 64 bits.
    start_ns: String,
    #[serde(rename = "most_entities")]
    pub(super) max_entities: u32,
    #[serde(rename = "most_values")]
    pub(super) max_values: u32,
    /// How many of those entities could be other simulators', and how many values each of them had. An
    /// older recording does not say.
    #[serde(default)]
    pub(super) remote_entities: u32,
    #[serde(default)]
    pub(super) values_per_remote: u32,
    #[serde(rename = "most_entries")]
    pub(super) max_entries: u32,
    pub(super) swarms: u32,
    pub(super) drones: u32,
    /// The simulation's properties, and then those of each kind of entity.
    schemas: Vec<Vec<Property>>,
    pub(super) message_types: Vec<MessageType>,
}

/// A recording's description, and the files that a rerun needs.
#[derive(Clone, Debug)]
pub struct Header {
    /// The run that was recorded.
    pub description: Description,
    /// The scenario, with its includes, overrides and types resolved.
    pub scenario: String,
    /// The files that the scenario names: DAVE-ML models, and types that came into use in the run.
    pub models: BTreeMap<String, String>,
    /// The scenario's show as a zip, unless that is too large to hold.
    pub show: Option<Vec<u8>>,
    /// The types that the recorder adds if the run uses them. A header that is read has none.
    pub withheld: Vec<WithheldType>,
    /// The show, if it is still being packed when the recorder starts.
    pub late_show: Option<Arc<OnceLock<Vec<u8>>>>,
}

/// An entity type that goes into a recording only once the run has used it.
#[derive(Clone, Debug)]
pub struct WithheldType {
    /// What `entity.create` calls the type.
    pub name: String,
    /// The numbers of the schemas that the type's entities have.
    pub schemas: Vec<u32>,
    /// The type's own file and its models, each under the name that the scenario gives it.
    pub files: BTreeMap<String, String>,
}

impl Description {
    /// Describes a run on a bus that is made from `plan`. The build and the start are left empty.
    pub fn new(site: Site, scenery: serde_json::Value, plan: &Plan<'_>) -> Self {
        let describe_schema =
            |number| plan.catalogue.schema(number).iter().map(Property::from_info).collect();
        Self {
            build: String::new(),
            corrections: 0,
            rate_hz: plan.rate_hz,
            site,
            scenery,
            start_ns: String::new(),
            max_entities: plan.entities,
            max_values: plan.values,
            remote_entities: plan.remote.entities,
            values_per_remote: plan.remote.values_each,
            max_entries: plan.store_entries,
            swarms: plan.swarms.swarms,
            drones: plan.swarms.drones,
            schemas: (0..plan.catalogue.schema_count()).map(describe_schema).collect(),
            message_types: plan.message_types.into(),
        }
    }

    /// Makes the present moment the time of the first frame.
    pub fn start_now(&mut self) {
        self.start_ns = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos().to_string();
    }

    /// Refuses values that no run can have had.
    pub(super) fn check(&self) -> Result<(), KeyError> {
        require("rate_hz", self.rate_hz, 1..=1_000_000)?;
        require("most_entities", self.max_entities, 0..=100_000 + 2 * MAX_REMOTE_ENTITIES)?;
        require("most_values", self.max_values, 0..=6_000_000)?;
        require("remote_entities", self.remote_entities, 0..=self.max_entities)?;
        let max_per_remote = self.max_values / self.remote_entities.max(1);
        require("values_per_remote", self.values_per_remote, 0..=max_per_remote)?;
        require("most_entries", self.max_entries, 0..=65_536)?;
        require("swarms", self.swarms as usize, 0..=MAX_SWARMS)?;
        require("drones", self.drones as usize, 0..=MAX_DRONES)?;
        let shortest_schema = self.schemas.iter().map(Vec::len).min().unwrap_or(0);
        require("schemas", shortest_schema, 1..=usize::MAX)?;
        require("start_ns", self.start_ns.parse().unwrap_or(u64::MAX), 0..=u64::MAX / 2)
    }

    /// The recording's catalogue, with `extra_sim_properties` after the simulation's own.
    pub fn catalogue(&self, extra_sim_properties: &[PropertyInfo]) -> Catalogue {
        let mut catalogue = Catalogue::default();
        for (number, schema) in self.schemas.iter().enumerate() {
            let extra = if number == 0 { extra_sim_properties } else { &[] };
            catalogue.add_schema(schema.iter().map(Property::to_info).chain(extra.iter().copied()));
        }
        catalogue
    }

    pub(super) fn clock(&self) -> FrameClock {
        FrameClock::new(self.start_ns.parse().unwrap_or(0), self.rate_hz)
    }

    /// The MCAP metadata, which is what other tools show of a recording.
    pub(super) fn metadata(&self, entity_names: &[String]) -> BTreeMap<String, String> {
        BTreeMap::from([
            ("format_version".into(), FORMAT_VERSION.to_string()),
            ("build".into(), self.build.clone()),
            ("start_time".into(), self.clock().date_before_start(0.0)),
            ("rate_hz".into(), self.rate_hz.to_string()),
            ("coordinate_system".into(), COORDINATE_SYSTEM.into()),
            ("entities".into(), json!(entity_names).to_string()),
        ])
    }
}
