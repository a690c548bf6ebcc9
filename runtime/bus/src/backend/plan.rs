//! How large a bus is to be: the part that a scenario chooses, and the full plan.

use ironbird_world::config::{KeyError, require};
use ironbird_world::message::MessageType;
use ironbird_world::property::Catalogue;
use ironbird_world::remote::MAX_REMOTE_ENTITIES;

use crate::layout::shape::{MAX_LOG_BYTES, MAX_SLOTS, MIN_LOG_BYTES, Shape};
use crate::swarms::SwarmPlan;

const MIN_SLOTS: u32 = 4;
const MAX_STORE_ENTRIES: u32 = 4096;
const MAX_SPARE_ENTITIES: u32 = 10_000;
/// The bulk log has room for this many of the swarms' largest frames.
const BULK_LOG_FRAMES: u64 = 4;
const MIN_BULK_LOG_BYTES: u64 = 4 * MIN_LOG_BYTES;

/// The scenario's `[bus]` section.
#[derive(Clone, Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The number of client slots, from 4 to 64, which is how many clients can be attached at once.
    /// A window takes two slots. A device or a command takes one.
    pub seats: u32,
    /// How many attributes and values of extended data there can be together, up to 4,096.
    pub entries: u32,
    /// How many entities can be created during the run, up to 10,000.
    pub spare_entities: u32,
    /// How many entities of other simulators there can be, up to 100,000. They take memory only as
    /// they come. The default is 100,000 in a run that listens to DIS or joins an HLA federation.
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
        require("seats", self.seats, MIN_SLOTS..=MAX_SLOTS as u32)?;
        require("entries", self.entries, 0..=MAX_STORE_ENTRIES)?;
        require("remote_entities", self.remote_entities.unwrap_or(0), 0..=MAX_REMOTE_ENTITIES)?;
        require("spare_entities", self.spare_entities, 0..=MAX_SPARE_ENTITIES)
    }
}

/// The part of a [`Plan`] that is for other simulators' entities, and has memory only as they come.
/// The default is for a run that has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct RemotePlan {
    /// How many of the plan's entities they can be.
    pub entities: u32,
    /// How many of the plan's values each of them has.
    pub values_each: u32,
    /// How much the journal may grow for them.
    pub journal_bytes: u64,
}

/// All that a bus must hold.
#[derive(Clone, Copy, Debug)]
pub struct Plan<'a> {
    /// How many frames the loop publishes in a second.
    pub rate_hz: u32,
    /// How many clients can be attached at once.
    pub client_slots: u32,
    /// The most entities that a frame can have.
    pub entities: u32,
    /// The most stored property values that a frame can have.
    pub values: u32,
    /// The properties that those values belong to.
    pub catalogue: &'a Catalogue,
    /// How many entries the store has room for.
    pub store_entries: u32,
    /// The types of message that clients can look up.
    pub message_types: &'a [MessageType],
    /// What displays need to know of the scenario. The bus does not read it, and it may be empty.
    pub visuals: &'a str,
    /// How much the journal must hold at least. It gets no less than 1 MiB, and no more than 1 GiB.
    pub journal_bytes: u64,
    /// What the swarms' rate group needs.
    pub swarms: SwarmPlan,
    /// What other simulators' entities need.
    pub remote: RemotePlan,
}

/// The size of a log that is to hold `wanted_bytes`.
fn log_bytes(wanted_bytes: u64) -> u64 {
    wanted_bytes.clamp(MIN_LOG_BYTES, MAX_LOG_BYTES).next_power_of_two()
}

impl<'a> Plan<'a> {
    /// A plan with no room for entities, values, a store or swarms. Set the fields that are needed.
    pub fn empty(rate_hz: u32, client_slots: u32, catalogue: &'a Catalogue) -> Self {
        Self {
            rate_hz,
            client_slots,
            entities: 0,
            values: 0,
            catalogue,
            store_entries: 0,
            message_types: &[],
            visuals: "",
            journal_bytes: 0,
            swarms: SwarmPlan::default(),
            remote: RemotePlan::default(),
        }
    }

    /// How much of the journal has memory from the start.
    pub(super) fn first_journal_bytes(&self) -> usize {
        log_bytes(self.journal_bytes) as usize
    }

    /// The shape of a bus for this plan, whose message types take `message_type_bytes` as JSON.
    pub(super) fn shape(&self, message_type_bytes: usize) -> Shape {
        let bulk_log_bytes = if self.swarms.swarms == 0 {
            0
        } else {
            let wanted_bytes = BULK_LOG_FRAMES * self.swarms.bulk_log_bytes_per_frame;
            log_bytes(wanted_bytes.max(MIN_BULK_LOG_BYTES))
        };
        Shape {
            rate_hz: self.rate_hz,
            client_slots: self.client_slots,
            entities: self.entities,
            values: self.values,
            remote_entities: self.remote.entities,
            values_per_remote: self.remote.values_each,
            properties: self.catalogue.records().len() as u32,
            store_entries: self.store_entries,
            message_type_bytes: message_type_bytes as u32,
            visual_bytes: self.visuals.len() as u32,
            journal_bytes: log_bytes(log_bytes(self.journal_bytes) + self.remote.journal_bytes),
            swarms: self.swarms.swarms,
            drones: self.swarms.drones,
            bulk_log_bytes,
        }
    }
}
