//! The loop's side of the bus.
//!
//! In each frame the loop drains the clients' rings, publishes a frame and signals. Once the bus is
//! created, nothing here allocates, waits, or makes a system call other than the futex wake.
//! The exception is a frame for which no block has been given [`memory`] in time.

pub(crate) mod draining;
mod journaling;
pub(crate) mod memory;
pub(crate) mod plan;
mod publishing;
pub(crate) mod sample;

use std::hint::black_box;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use ironbird_world::message::MAX_MESSAGE_BYTES;
use ironbird_world::settings::{BLOCK_SIZES, Setting};
use ironbird_world::stage::Stage;
use ironbird_world::store::StoreEntry;
use memory::BusMemory;
use plan::Plan;
use sample::SampleCopy;
use zerocopy::IntoBytes;

use crate::error::CreateError;
use crate::housekeeping::Housekeeper;
use crate::layout::offsets::Layout;
use crate::name::BusName;
use crate::os::prefetch::Intent;
use crate::protocol::log::Appender;
use crate::protocol::pool::{Publisher, SPARE_BLOCKS};
use crate::protocol::signal::CLOSED;
use crate::segment::Segment;
use crate::segment::create::StaticContents;
use crate::segment::ownership::Ownership;
use crate::swarms::{StagedBlock, SwarmPublisher};

const WORDS_PER_CACHE_LINE: usize = 8;
/// How many cache lines of the journal are warmed up. That is as much as a frame with a few
/// inputs takes.
const WARM_JOURNAL_LINES: usize = 8;

/// What the bus has dropped or refused.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Losses {
    /// How many messages met a full ring.
    pub sends_refused: u64,
    /// How many latency samples clients could not take or deliver.
    pub samples_dropped: u64,
    /// How often a ring held something other than valid records.
    pub malformed: u64,
    /// How many frames found no free block, because a client broke the protocol or `/dev/shm` is full.
    pub unpublished: u64,
}

/// What the loop keeps about one client slot, out of the clients' reach.
#[derive(Clone, Default)]
pub(crate) struct SlotState {
    /// How far the slot's message ring has been read.
    pub(crate) ring_cursor: u64,
    /// The reply to a request, which is held back until the frame with its effect is published.
    pending_reply: Option<u64>,
    /// Whether the first message was left in the ring because the receiver was not ready for it.
    has_deferred_message: bool,
    /// How many records have been taken for the coming frame.
    taken: usize,
}

/// Where the journal and the bulk log ended at one moment.
#[derive(Clone, Copy, Default)]
struct BulkLogMark {
    journal_position: u64,
    bulk_log_position: u64,
}

/// The owner of a bus. Dropping it wakes every client and removes the segment.
pub struct Backend {
    pub(crate) segment: Arc<Segment>,
    memory: Arc<BusMemory>,
    pub(crate) publisher: Publisher,
    journal_appender: Appender,
    pub(crate) slots: Vec<SlotState>,
    /// For each settings block, the commit word of the value that was adopted last.
    pub(crate) adopted_commits: [u64; BLOCK_SIZES.len()],
    heartbeat_ns: u64,
    /// The block that holds the newest frame.
    newest_block: Option<usize>,
    /// The sample that is being copied into the journal.
    sample: Option<SampleCopy>,
    /// The swarms' side of the bus, until it is handed out.
    pub(crate) swarm_publisher: Option<SwarmPublisher>,
    /// The last time that another eighth of the bulk log was filled.
    latest_bulk_log_mark: BulkLogMark,
    /// The time before that.
    previous_bulk_log_mark: BulkLogMark,
    losses: Losses,
    /// Holds the record or the setting that was copied out of the segment last.
    pub(crate) buffer: [u8; MAX_MESSAGE_BYTES],
    ownership: Arc<Ownership>,
}

const _: () = {
    let mut block = 0;
    while block < BLOCK_SIZES.len() {
        assert!(BLOCK_SIZES[block] <= MAX_MESSAGE_BYTES, "a setting must fit in a message");
        block += 1;
    }
};

impl Backend {
    /// Makes the bus. Clients can attach once the first frame has been signalled.
    pub fn create(name: &BusName, plan: Plan<'_>) -> Result<(Self, Housekeeper), CreateError> {
        let system_error = |error| CreateError::System(name.clone(), error);
        let message_types =
            serde_json::to_vec(plan.message_types).map_err(|error| system_error(error.into()))?;
        let layout = Layout::new(plan.shape(message_types.len()))
            .ok_or_else(|| system_error(io::ErrorKind::InvalidInput.into()))?;
        let contents = StaticContents {
            catalogue: plan.catalogue.records(),
            message_types: &message_types,
            visuals: plan.visuals.as_bytes(),
        };
        Self::with_layout(name, layout, contents, plan.first_journal_bytes())
    }

    /// `journal_bytes` is how much of the journal is in use from the start.
    pub(crate) fn with_layout(
        name: &BusName,
        layout: Layout,
        contents: StaticContents<'_>,
        journal_bytes: usize,
    ) -> Result<(Self, Housekeeper), CreateError> {
        let ownership = Arc::new(Ownership::acquire(name)?);
        let segment = Arc::new(Segment::create(&ownership, layout, contents)?);
        let housekeeper = Housekeeper::new(segment.clone(), ownership.clone())
            .map_err(|error| CreateError::System(name.clone(), error))?;
        let layout = &segment.layout;
        segment.lock(0..layout.journal);
        let memory = BusMemory::new(segment.clone());
        let block_count =
            if layout.shape.remote_entities == 0 { memory.block_count() } else { SPARE_BLOCKS };
        let first_bytes = layout.journal
            + journal_bytes
            + block_count * memory.block_bytes(0)
            + SwarmPublisher::first_bytes(layout);
        let commit_error = |error| CreateError::of_commit(name, error, first_bytes);
        memory.grow_journal(journal_bytes).map_err(commit_error)?;
        for block in 0..block_count {
            memory.grow_block(block, 0).map_err(commit_error)?;
        }
        let swarm_publisher = SwarmPublisher::new(&segment).map_err(commit_error)?;

        let mut backend = Self {
            memory: Arc::new(memory),
            publisher: Publisher::new(layout.frame_block_count()),
            journal_appender: Appender::default(),
            slots: vec![SlotState::default(); layout.slot_count()],
            adopted_commits: [0; _],
            heartbeat_ns: 0,
            newest_block: None,
            sample: None,
            swarm_publisher,
            latest_bulk_log_mark: BulkLogMark::default(),
            previous_bulk_log_mark: BulkLogMark::default(),
            losses: Losses::default(),
            buffer: [0; _],
            segment,
            ownership,
        };
        backend.adopt_journal_growth();
        Ok((backend, housekeeper))
    }

    /// The parts of the bus whose memory can grow.
    pub fn memory(&self) -> &Arc<BusMemory> {
        &self.memory
    }

    /// Whether all that has memory so far is locked in it.
    pub fn is_memory_locked(&self) -> bool {
        self.segment.is_locked()
    }

    /// How many clients can be attached at once.
    pub fn client_slots(&self) -> usize {
        self.slots.len()
    }

    /// The sequence of the newest frame.
    pub fn sequence(&self) -> u64 {
        self.publisher.sequence
    }

    /// Brings what the next frame will touch into the processor's caches, and changes nothing.
    pub fn warm_up(&self) {
        for slot in self.segment.used_slots() {
            touch(&slot.messages.head.word);
            touch(&slot.messages.tail.word);
        }
        for block in 0..BLOCK_SIZES.len() {
            touch(self.segment.settings(block).commit);
        }
        let all_words = self.segment.journal().words;
        let used_count = all_words.len() - self.journal_appender.unused_words as usize;
        let journal_end = self.journal_appender.end.position as usize & (all_words.len() - 1);
        let coming_lines = all_words[journal_end..used_count].iter().step_by(WORDS_PER_CACHE_LINE);
        for word in coming_lines.take(WARM_JOURNAL_LINES) {
            touch(word);
        }
        let next_block = (self.segment.frame_pool().block_at)(self.publisher.likely_next_block());
        drop(next_block.lock.try_lock());
    }

    /// Writes a settings block, even if a client holds its lock.
    pub fn write_setting<S: Setting>(&mut self, setting: &S) {
        self.segment.settings(S::BLOCK).write_as_loop(setting.as_bytes());
    }

    /// Writes the entry at `index` of the store, and stamps it with the coming frame.
    pub fn write_store_entry(&mut self, index: usize, entry: &StoreEntry) {
        let stamped = StoreEntry { frame: self.publisher.sequence + 1, ..*entry };
        self.segment.write_store_entry(index, stamped.as_bytes());
    }

    /// Hands out the side of the bus that belongs to the swarms' thread. Returns `None` if the bus
    /// has no swarms, and on every later call.
    pub fn take_swarm_publisher(&mut self) -> Option<SwarmPublisher> {
        self.swarm_publisher.take()
    }

    /// Shows readers the swarm block that was staged last.
    pub fn adopt_swarm_block(&mut self, staged: StagedBlock) {
        self.segment.header().swarms.adopted.store(staged.0, Release);
    }

    /// Answers this frame's requests, and wakes the clients that are due.
    pub fn signal(&mut self) {
        for (slot, state) in self.segment.used_slots().iter().zip(&mut self.slots) {
            if let Some(reply) = state.pending_reply.take() {
                // With Release, whoever reads the reply also finds the frame that holds its effect.
                slot.reply.store(reply, Release);
            }
        }
        self.segment.signal().raise(self.heartbeat_ns);
        if self.publisher.sequence == 1 {
            self.segment.header().ready.store(1, Release);
        }
        // Readers have the next block in their caches. Taking it back now spares the next frame that.
        self.segment.prefetch_frame(self.publisher.likely_next_block(), Intent::Write);
    }

    /// Adds `count` samples to the histograms that clients can read.
    pub fn record_latency(&self, stage: Stage, duration_ns: u64, count: u64) {
        self.segment.record_latency(stage, duration_ns, count);
    }

    /// What has been dropped or refused so far.
    pub fn losses(&self) -> Losses {
        let clients = &self.segment.header().clients;
        Losses {
            sends_refused: clients.sends_refused.load(Relaxed),
            samples_dropped: clients.samples_dropped.load(Relaxed),
            ..self.losses
        }
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        self.segment.signal().raise(CLOSED);
        self.ownership.release();
    }
}

/// Loads `word` into the processor's caches.
fn touch(word: &AtomicU64) {
    black_box(word.load(Relaxed));
}
