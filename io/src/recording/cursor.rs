//! Reads a recording's messages in order, a block at a time.

use std::collections::VecDeque;

use ironbird_world::snapshot;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::drones::{DroneSample, Drones};
use super::format::{Frames, Gap, Letter, Topic};
use super::reader::{Raw, Recording};
use super::sample::Sample;
use super::stored::{InSnapshot, Stored};

/// A message that is decoded only if it is wanted. That gives `None` if it is damaged.
pub struct Lazy<T> {
    /// Its frame.
    pub frame: u64,
    messages: Vec<Vec<u8>>,
    decoded: std::marker::PhantomData<T>,
}

impl<T> Lazy<T> {
    pub(super) fn new(Raw { frame, data, .. }: Raw) -> Self {
        Self { frame, messages: vec![data], decoded: Default::default() }
    }
}

impl<T: DeserializeOwned> Lazy<T> {
    /// Not public, so that it is compiled in this crate, which is optimised.
    pub(super) fn parse(&self) -> Option<T> {
        serde_json::from_slice(&self.messages[0]).ok()
    }
}

impl Lazy<Frames> {
    /// What it holds.
    pub fn decode(&self) -> Option<Frames> {
        self.parse()
    }
}

impl Lazy<Letter> {
    /// What it holds.
    pub fn decode(&self) -> Option<Letter> {
        self.parse()
    }
}

impl Lazy<Value> {
    /// A snapshot, in the loop's form.
    pub fn to_snapshot(&self) -> Option<Vec<u8>> {
        snapshot::from_json(&self.parse()?).ok()
    }

    /// Its stored values.
    pub(super) fn stored(&self) -> Option<Stored> {
        serde_json::from_slice(&self.messages[0]).ok().map(InSnapshot::into_stored)
    }
}

impl Lazy<DroneSample> {
    pub(super) fn unpack_in(&self, recording: &Recording) -> Option<Drones> {
        let drones = self.parse().and_then(|sample| sample.unpack(&recording.header.description));
        if drones.is_none() {
            recording.note_unreadable(self.frame, 1);
        }
        drones.map(|drones| Drones { frame: self.frame, ..drones })
    }
}

impl Lazy<Sample> {
    /// As much of it as can be read, in `recording`'s terms. The recording counts the rest.
    pub fn decode_in(&self, recording: &Recording) -> Option<Sample> {
        let description = &recording.header.description;
        let sample =
            Sample::decode(self.frame, &self.messages, &recording.catalogue).filter(|sample| {
                sample.entities.len() <= description.most_entities as usize
                    && sample.values.len() <= description.most_values as usize
            });
        let readable = sample.as_ref().map_or(0, |sample| 1 + sample.entities.len());
        if readable < self.messages.len() {
            recording.note_unreadable(self.frame, self.messages.len() - readable);
        }
        sample
    }

    /// How many entities it should have.
    pub fn entity_count(&self) -> usize {
        self.messages.len() - 1
    }
}

/// One thing in a recording. Inputs and samples come before the `Frames` that have their frames,
/// and a snapshot after.
#[non_exhaustive]
pub enum Item {
    /// Frames are missing here.
    Gap(Lazy<Gap>),
    /// Hashes and timing.
    Frames(Lazy<Frames>),
    /// The loop took a message.
    Input(Lazy<Letter>),
    /// The loop sent one.
    Event(Lazy<Letter>),
    /// The whole state, after its frame.
    Snapshot(Lazy<Value>),
    /// The state that a frame showed.
    Sample(Lazy<Sample>),
    /// The swarms that it had.
    Drones(Lazy<DroneSample>),
}

/// A place in a recording.
pub struct Cursor<'a> {
    recording: &'a Recording,
    next_block: usize,
    queue: VecDeque<Raw>,
    /// How many damaged blocks it has passed over.
    pub damaged: u64,
}

impl<'a> Cursor<'a> {
    /// At the start.
    pub fn new(recording: &'a Recording) -> Self {
        Self { recording, next_block: 0, queue: VecDeque::new(), damaged: 0 }
    }

    /// At the last message of `topic` that is at or before `frame`, or else at the start.
    fn before(recording: &'a Recording, topic: Topic, frame: u64) -> Self {
        let found = (0..recording.blocks_through(frame)).rev().find_map(|block| {
            let mut messages = recording.messages(block)?;
            let place =
                messages.iter().rposition(|raw| raw.topic == topic && raw.frame <= frame)?;
            Some((block + 1, messages.split_off(place).into()))
        });
        let (next_block, queue) = found.unwrap_or_default();
        Self { recording, next_block, queue, damaged: 0 }
    }

    /// At the last snapshot that is not after `frame`.
    pub fn at_snapshot(recording: &'a Recording, frame: u64) -> Self {
        Self::before(recording, Topic::Snapshot, frame)
    }

    /// At the last sample that is not after `frame`.
    pub(super) fn at_sample(recording: &'a Recording, frame: u64) -> Self {
        Self::before(recording, Topic::Sim, frame)
    }

    pub(super) fn at_drones(recording: &'a Recording, frame: u64) -> Self {
        Self::before(recording, Topic::Drones, frame)
    }

    pub(super) fn peek(&mut self) -> Option<&Raw> {
        while self.queue.is_empty() && self.next_block < self.recording.blocks.len() {
            let messages = self.recording.messages(self.next_block);
            if messages.is_none() {
                self.recording.tell_damage(self.next_block);
                self.damaged += 1;
            }
            (self.queue, self.next_block) =
                (messages.unwrap_or_default().into(), self.next_block + 1);
        }
        self.queue.front()
    }

    pub(super) fn pop(&mut self) -> Option<Raw> {
        self.peek()?;
        self.queue.pop_front()
    }

    /// The simulation's message and its entities', unless some are missing.
    fn gather(&mut self, sim: Raw) -> Option<Lazy<Sample>> {
        let Some(count) = Sample::count_in(&sim.data) else {
            self.recording.note_unreadable(sim.frame, 1);
            return None;
        };
        let mut sample = Lazy::new(sim);
        for _ in 0..count {
            self.peek().filter(|raw| raw.topic == Topic::Entity && raw.frame == sample.frame)?;
            sample.messages.push(self.pop()?.data);
        }
        Some(sample)
    }
}

impl Iterator for Cursor<'_> {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        loop {
            let raw = self.pop()?;
            return Some(match raw.topic {
                Topic::Gap => Item::Gap(Lazy::new(raw)),
                Topic::Frames => Item::Frames(Lazy::new(raw)),
                Topic::Input => Item::Input(Lazy::new(raw)),
                Topic::Event => Item::Event(Lazy::new(raw)),
                Topic::Snapshot => Item::Snapshot(Lazy::new(raw)),
                Topic::Sim => match self.gather(raw) {
                    Some(sample) => Item::Sample(sample),
                    None => continue,
                },
                Topic::Drones => Item::Drones(Lazy::new(raw)),
                Topic::Entity => continue,
            });
        }
    }
}
