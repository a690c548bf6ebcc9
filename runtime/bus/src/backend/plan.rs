//! How large a bus is to be: as a scenario asks, and in full.

use ironbird_world::config::{KeyError, require};
use ironbird_world::message::MessageType;
use ironbird_world::property::Catalogue;

use crate::SwarmPlan;
use crate::layout::{JOURNAL_BYTES, MAX_SEATS, Shape};

/// The scenario's `[bus]` section.
#[derive(Clone, Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// How many clients can be attached at once.
    pub seats: u32,
    /// How many attributes and values of extended data there can be, together.
    pub entries: u32,
    /// How many more entities there can be than the scenario has.
    pub spare_entities: u32,
    /// How many entities of other simulators there can be.
    pub remote_entities: Option<u32>,
}

impl Default for Config {
    fn default() -> Self {
        Self { seats: 32, entries: 256, spare_entities: 32, remote_entities: None }
    }
}

impl Config {
    /// Refuses values that no bus can have.
    pub fn check(&self) -> Result<(), KeyError> {
        require("seats", self.seats, 4..=MAX_SEATS as u32)?;
        require("entries", self.entries, 0..=4096)?;
        require("remote_entities", self.remote_entities.unwrap_or(0), 0..=20_000)?;
        require("spare_entities", self.spare_entities, 0..=10_000)
    }
}

/// What a bus must hold.
#[derive(Clone, Copy, Debug)]
pub struct Plan<'a> {
    /// Frames a second.
    pub rate_hz: u32,
    /// Clients at once.
    pub seats: u32,
    /// The most entities in a frame.
    pub entities: u32,
    /// The most stored property values in a frame.
    pub values: u32,
    /// What those values are.
    pub catalogue: &'a Catalogue,
    /// Places in the store.
    pub entries: u32,
    /// The types of message that clients can look up.
    pub types: &'a [MessageType],
    /// What displays need to know of the scenario, in their own words; or nothing.
    pub visuals: &'a str,
    /// The least that the journal must hold. It is at least 1 MiB, and at most 1 GiB.
    pub journal_bytes: u64,
    /// The slower rate group.
    pub swarms: SwarmPlan,
}

impl Plan<'_> {
    /// `type_bytes` is the length of its types as JSON.
    pub(super) fn shape(&self, type_bytes: usize) -> Shape {
        let (least, most) = (*JOURNAL_BYTES.start(), *JOURNAL_BYTES.end());
        let SwarmPlan { swarms, drones, annexed_bytes } = self.swarms;
        let annex_bytes = (4 * annexed_bytes).clamp(4 * least, most).next_power_of_two();
        Shape {
            rate_hz: self.rate_hz,
            seats: self.seats,
            entities: self.entities,
            values: self.values,
            properties: self.catalogue.records().len() as u32,
            entries: self.entries,
            type_bytes: type_bytes as u32,
            visual_bytes: self.visuals.len() as u32,
            journal_bytes: self.journal_bytes.clamp(least, most).next_power_of_two(),
            swarms,
            drones,
            annex_bytes: if swarms == 0 { 0 } else { annex_bytes },
        }
    }
}
