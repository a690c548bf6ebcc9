//! The items that a cursor gives, which are decoded only if they are wanted.

use std::marker::PhantomData;

use ironbird_world::snapshot;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::recording::{RawMessage, Recording};
use crate::recording::drones::{DroneSample, SwarmBlock};
use crate::recording::records::{FrameBatch, Gap, RecordedMessage};
use crate::recording::sample::Sample;
use crate::recording::stored::{StoredValues, values_in_snapshot};

/// One thing in a recording. Inputs and samples come before the `Frames` that have their frames,
/// and a snapshot comes after them.
#[non_exhaustive]
pub enum Item {
    /// Frames are missing here.
    Gap(Lazy<Gap>),
    /// The state hashes and the timing of some frames.
    Frames(Lazy<FrameBatch>),
    /// A message that the loop consumed.
    Input(Lazy<RecordedMessage>),
    /// A message that the loop raised.
    Event(Lazy<RecordedMessage>),
    /// The whole state of the simulation after a frame.
    Snapshot(Lazy<Value>),
    /// The entities and the values that a frame showed.
    Sample(Lazy<Sample>),
    /// The swarms that a frame showed.
    Drones(Lazy<DroneSample>),
}

impl Item {
    pub(in crate::recording) fn frame(&self) -> u64 {
        match self {
            Self::Gap(gap) => gap.frame,
            Self::Frames(batch) => batch.frame,
            Self::Input(message) | Self::Event(message) => message.frame,
            Self::Snapshot(snapshot) => snapshot.frame,
            Self::Sample(sample) => sample.frame,
            Self::Drones(drones) => drones.frame,
        }
    }
}

/// The JSON of a `T`, which has not been decoded. Decoding gives `None` if the JSON is damaged.
pub struct Lazy<T> {
    /// The frame that the item belongs to.
    pub frame: u64,
    /// There is one message, except that a sample also has one for each entity.
    pub(super) messages: Vec<Vec<u8>>,
    decoded: PhantomData<T>,
}

impl<T> Lazy<T> {
    pub(in crate::recording) fn new(message: RawMessage) -> Self {
        Self { frame: message.frame, messages: vec![message.json], decoded: PhantomData }
    }
}

impl<T: DeserializeOwned> Lazy<T> {
    /// This generic function is not public, so that it is compiled in this crate, which is
    /// optimised.
    pub(in crate::recording) fn parse(&self) -> Option<T> {
        serde_json::from_slice(&self.messages[0]).ok()
    }
}

impl Lazy<FrameBatch> {
    /// Decodes the batch, unless it is damaged.
    pub fn decode(&self) -> Option<FrameBatch> {
        self.parse()
    }
}

impl Lazy<RecordedMessage> {
    /// Decodes the message, unless it is damaged.
    pub fn decode(&self) -> Option<RecordedMessage> {
        self.parse()
    }

    /// The bytes of the message, if it was delivered to all the clients that had subscribed to it.
    pub(in crate::recording) fn broadcast_wire(&self) -> Option<Vec<u8>> {
        self.parse().filter(RecordedMessage::was_broadcast).map(|message| message.wire)
    }
}

impl Lazy<Value> {
    /// Decodes a snapshot into the form that the loop restores.
    pub fn to_snapshot(&self) -> Option<Vec<u8>> {
        snapshot::from_json(&self.parse()?).ok()
    }

    /// Decodes only the attributes and the extended data of a snapshot.
    pub(in crate::recording) fn stored_values(&self) -> Option<StoredValues> {
        values_in_snapshot(&self.messages[0])
    }
}

impl Lazy<DroneSample> {
    /// Decodes the swarms. If they are damaged, `recording` counts that.
    pub(in crate::recording) fn decode_in(&self, recording: &Recording) -> Option<SwarmBlock> {
        let block = self
            .parse()
            .and_then(|sample| sample.into_block(self.frame, &recording.header.description));
        if block.is_none() {
            recording.count_unreadable(self.frame, 1);
        }
        block
    }
}

impl Lazy<Sample> {
    /// Decodes as much of the sample as can be read. `recording` counts the rest.
    pub fn decode_in(&self, recording: &Recording) -> Option<Sample> {
        let description = &recording.header.description;
        let sample =
            Sample::decode(self.frame, &self.messages, &recording.catalogue).filter(|sample| {
                sample.entities.len() <= description.max_entities as usize
                    && sample.listed_value_count() <= description.max_values as usize
            });
        let readable = sample.as_ref().map_or(0, |sample| 1 + sample.entities.len());
        if readable < self.messages.len() {
            recording.count_unreadable(self.frame, self.messages.len() - readable);
        }
        sample
    }

    /// How many entities the sample has, if none of them is damaged.
    pub fn entity_count(&self) -> usize {
        self.messages.len() - 1
    }
}
