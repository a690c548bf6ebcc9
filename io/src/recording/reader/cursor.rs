//! Reads a recording's messages in order, a block at a time.

use std::collections::VecDeque;

use super::item::{Item, Lazy};
use super::recording::{RawMessage, Recording};
use crate::recording::sample::{Sample, entity_count_in};
use crate::recording::topic::Topic;

/// A position in a recording, which iterates over the items from there on.
pub struct Cursor<'a> {
    recording: &'a Recording,
    next_block: usize,
    /// The messages that are left of the block that was read last.
    queue: VecDeque<RawMessage>,
    /// How many damaged blocks the cursor has skipped.
    pub damaged_blocks: u64,
}

impl<'a> Cursor<'a> {
    /// Starts at the beginning of the recording.
    pub fn new(recording: &'a Recording) -> Self {
        Self { recording, next_block: 0, queue: VecDeque::new(), damaged_blocks: 0 }
    }

    /// Starts at the last snapshot that is not after `frame`, or else at the beginning.
    pub fn at_snapshot(recording: &'a Recording, frame: u64) -> Self {
        Self::at_last(recording, Topic::Snapshot, frame)
    }

    /// Starts at the last message of `topic` that is not after `frame`, or else at the beginning.
    pub(in crate::recording) fn at_last(
        recording: &'a Recording,
        topic: Topic,
        frame: u64,
    ) -> Self {
        let is_wanted = |message: &RawMessage| message.topic == topic && message.frame <= frame;
        for block in (0..recording.blocks_through(frame)).rev() {
            if let Ok(mut messages) = recording.read_block(block)
                && let Some(index) = messages.iter().rposition(is_wanted)
            {
                let queue = messages.split_off(index).into();
                return Self { recording, next_block: block + 1, queue, damaged_blocks: 0 };
            }
        }
        Self::new(recording)
    }

    /// Reads blocks until there is a message in the queue, or the recording ends.
    fn fill_queue(&mut self) {
        while self.queue.is_empty() && self.next_block < self.recording.blocks.len() {
            match self.recording.read_block(self.next_block) {
                Ok(messages) => self.queue = messages.into(),
                Err(_) => {
                    self.recording.report_damaged_block(self.next_block);
                    self.damaged_blocks += 1;
                }
            }
            self.next_block += 1;
        }
    }

    pub(in crate::recording) fn next_message(&mut self) -> Option<RawMessage> {
        self.fill_queue();
        self.queue.pop_front()
    }

    /// Joins the simulation's message with its entities' messages, unless some are missing.
    fn collect_sample(&mut self, sim_message: RawMessage) -> Option<Lazy<Sample>> {
        let frame = sim_message.frame;
        let Some(entity_count) = entity_count_in(&sim_message.json) else {
            self.recording.count_unreadable(frame, 1);
            return None;
        };
        let mut sample = Lazy::new(sim_message);
        for _ in 0..entity_count {
            self.fill_queue();
            let entity = self
                .queue
                .pop_front_if(|next| next.topic == Topic::Entity && next.frame == frame)?;
            sample.messages.push(entity.json);
        }
        Some(sample)
    }
}

impl Iterator for Cursor<'_> {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        loop {
            let message = self.next_message()?;
            let item = match message.topic {
                Topic::Gap => Item::Gap(Lazy::new(message)),
                Topic::Frames => Item::Frames(Lazy::new(message)),
                Topic::Input => Item::Input(Lazy::new(message)),
                Topic::Event => Item::Event(Lazy::new(message)),
                Topic::Snapshot => Item::Snapshot(Lazy::new(message)),
                Topic::Drones => Item::Drones(Lazy::new(message)),
                Topic::Sim => match self.collect_sample(message) {
                    Some(sample) => Item::Sample(sample),
                    None => continue,
                },
                // The simulation's message that this entity belongs to has been lost.
                Topic::Entity => continue,
            };
            return Some(item);
        }
    }
}
