//! The loop's side of the bus. After creation nothing here allocates, waits or makes a system call
//! other than the futex wake.

pub(crate) mod copy;
mod journaling;
mod plan;

use std::hint::black_box;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use ironbird_world::message::{MAX_MESSAGE_BYTES, Outcome};
use ironbird_world::property::PropertyInfo;
use ironbird_world::settings::{BLOCK_SIZES, Setting};
use ironbird_world::stage::Stage;
use ironbird_world::store::StoreEntry;
pub use plan::{Config, Plan};
use zerocopy::IntoBytes;

use crate::layout::Layout;
use crate::protocol::log::Appender;
use crate::protocol::pool::Publisher;
use crate::protocol::ring::Popped;
use crate::protocol::signal::CLOSED;
use crate::seat::{MESSAGE, REQUEST, SETTING};
use crate::segment::{Ownership, Segment};
use crate::{
    BusName, ClientId, CreateError, Event, FrameInfo, FrameWriter, Staged, Steward, SwarmPublisher,
};

/// A message taken from a client's ring.
#[derive(Clone, Copy, Debug)]
pub struct Inbound<'a> {
    /// Who sent it.
    pub sender: ClientId,
    /// When the input behind it was read, by the sender's word.
    pub read_ns: u64,
    /// The wire form, not yet validated.
    pub bytes: &'a [u8],
}

/// What the bus has dropped or refused.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Losses {
    /// Messages that met a full ring.
    pub sends_refused: u64,
    /// Latency samples that clients could not take or deliver.
    pub samples_dropped: u64,
    /// Times that a ring held something other than records.
    pub rubbish: u64,
    /// Frames for which no block was free, because a client broke the protocol.
    pub unpublished: u64,
}

#[derive(Clone, Default)]
struct SeatState {
    cursor: u64,
    reply: Option<u64>,
    /// Its first message has been left in the ring, as it was not ready.
    is_held: bool,
}

/// The owner of a bus. Dropping it wakes every client and removes the segment.
pub struct Backend {
    segment: Arc<Segment>,
    publisher: Publisher,
    appender: Appender,
    seats: Vec<SeatState>,
    commits: [u64; BLOCK_SIZES.len()],
    heartbeat_ns: u64,
    /// The block of the newest frame.
    newest: Option<usize>,
    /// It is handed out once.
    swarm_publisher: Option<SwarmPublisher>,
    /// The last two times that an eighth of the annex was filled: where the journal and the annex ended.
    annex_marks: [(u64, u64); 2],
    losses: Losses,
    buffer: [u8; MAX_MESSAGE_BYTES],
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
    pub fn create(name: &BusName, plan: Plan<'_>) -> Result<(Self, Steward), CreateError> {
        let system = |error| CreateError::System(name.clone(), error);
        let types = serde_json::to_vec(plan.types).map_err(|error| system(error.into()))?;
        let layout = Layout::of(plan.shape(types.len()))
            .ok_or_else(|| system(io::ErrorKind::InvalidInput.into()))?;
        Self::laid_out(name, layout, plan.catalogue.records(), [&types, plan.visuals.as_bytes()])
    }

    /// `texts` are the message types and the visuals.
    fn laid_out(
        name: &BusName,
        layout: Layout,
        catalogue: &[PropertyInfo],
        texts: [&[u8]; 2],
    ) -> Result<(Self, Steward), CreateError> {
        let ownership = Arc::new(Ownership::take(name)?);
        let swarms = layout.shape.swarms;
        let segment = Arc::new(ownership.create(layout, catalogue, texts)?);
        let steward = Steward::new(segment.clone(), ownership.clone())
            .map_err(|error| CreateError::System(name.clone(), error))?;
        let backend = Self {
            publisher: Publisher::new(segment.layout.block_count()),
            appender: Appender::default(),
            seats: vec![SeatState::default(); segment.layout.seat_count()],
            commits: [0; _],
            heartbeat_ns: 0,
            newest: None,
            swarm_publisher: (swarms > 0).then(|| SwarmPublisher::new(segment.clone())),
            annex_marks: [(0, 0); 2],
            losses: Losses::default(),
            buffer: [0; _],
            segment,
            ownership,
        };
        Ok((backend, steward))
    }

    /// The start and length of the segment, for locking it in memory.
    pub fn extent(&self) -> (*const u8, usize) {
        self.segment.extent()
    }

    /// How many clients can be attached at once.
    pub fn seats(&self) -> usize {
        self.seats.len()
    }

    /// Brings what the next frame will touch into the processor's caches, and changes nothing.
    pub fn warm_up(&self) {
        let touch = |word: &AtomicU64| _ = black_box(word.load(Relaxed));
        for seat in self.segment.used_seats() {
            [&seat.messages.head.word, &seat.messages.tail.word].into_iter().for_each(touch);
        }
        (0..BLOCK_SIZES.len()).for_each(|block| touch(self.segment.settings(block).commit));
        let log = self.segment.log();
        // As much as a frame takes that is sampled for a recording, in a small scenario.
        let ahead = (self.appender.end.position as usize..).step_by(8).take(20);
        ahead.for_each(|position| touch(&log.words[position & (log.words.len() - 1)]));
        let next = (self.segment.pool().block)(self.publisher.likely_next());
        drop(next.lock.try_lock());
    }

    /// Writes a settings block, whoever holds its lock.
    pub fn write_setting<S: Setting>(&mut self, setting: &S) {
        self.segment.settings(S::BLOCK).write_as_loop(setting.as_bytes());
    }

    /// Hands `handle` up to `quota` messages from each seat, and journals them with their outcomes
    /// and any settings that have changed.
    pub fn drain(&mut self, quota: usize, mut handle: impl FnMut(Inbound<'_>) -> Outcome) {
        self.drain_into(&mut (), quota, |(), _| true, |(), inbound| handle(inbound), |(), _| {});
    }

    /// As [`Self::drain`], and calls `then` after each message to raise what follows from it.
    /// A message for which `is_ready` is false is left for a later call, with those behind it.
    /// Its own latency then counts from the call that takes it.
    pub fn drain_into<R>(
        &mut self,
        receiver: &mut R,
        quota: usize,
        is_ready: impl Fn(&R, &[u8]) -> bool,
        mut handle: impl FnMut(&mut R, Inbound<'_>) -> Outcome,
        mut then: impl FnMut(&mut R, &mut Self),
    ) {
        for seat in 0..self.segment.used_seats().len() {
            for _ in 0..quota {
                if !self.take(seat, receiver, &is_ready, &mut handle) {
                    break;
                }
                then(receiver, self);
            }
        }
        self.adopt_settings();
    }

    /// Takes one record from a seat's ring. False if there is none.
    fn take<R>(
        &mut self,
        seat: usize,
        receiver: &mut R,
        is_ready: impl FnOnce(&R, &[u8]) -> bool,
        handle: impl FnOnce(&mut R, Inbound<'_>) -> Outcome,
    ) -> bool {
        let state = &mut self.seats[seat];
        let ring = self.segment.seats()[seat].messages.ring();
        let was_held = std::mem::take(&mut state.is_held);
        let popped = ring.pop_if(&mut state.cursor, &mut self.buffer, |bytes| {
            state.is_held = !is_ready(receiver, bytes);
            !state.is_held
        });
        let Popped::Record { tag, stamp, bytes } = popped else {
            self.losses.rubbish += u64::from(popped == Popped::Rubbish);
            return false;
        };
        let read_ns = if was_held { crate::monotonic_ns() } else { stamp };
        let (sender, what) = ClientId::from_tag(seat as u8, tag);
        let block = usize::from(what.wrapping_sub(SETTING));
        if what == MESSAGE || what == REQUEST {
            let outcome = handle(receiver, Inbound { sender, read_ns, bytes });
            let event = Event::Consumed { sender, read_ns, outcome, message: bytes };
            self.segment
                .log()
                .append(&mut self.appender, &event.to_record(self.publisher.sequence + 1));
            if what == REQUEST {
                state.reply = Some(state.cursor << 8 | outcome as u64);
            }
        } else if BLOCK_SIZES.get(block) == Some(&bytes.len()) {
            self.segment.settings(block).write_as_loop(bytes);
        } else {
            self.losses.rubbish += 1;
        }
        true
    }

    /// A block that is being rewritten just now is adopted in the next frame.
    fn adopt_settings(&mut self) {
        for (block, seen) in self.commits.iter_mut().enumerate() {
            let settings = self.segment.settings(block);
            let value = &mut self.buffer[..BLOCK_SIZES[block]];
            if settings.commit.load(Relaxed) != *seen
                && let Some(commit) = settings.try_read(value)
            {
                *seen = commit;
                let event = Event::Adopted { block: block as u8, value };
                let record = event.to_record(self.publisher.sequence + 1);
                self.segment.log().append(&mut self.appender, &record);
            }
        }
    }

    /// Writes one place of the store, as of the coming frame.
    pub fn write_entry(&mut self, place: usize, entry: &StoreEntry) {
        let entry = StoreEntry { frame: self.publisher.sequence + 1, ..*entry };
        self.segment.write_entry(place, entry.as_bytes());
    }

    /// Lets `write` fill a frame of `entity_count` entities in place and return its state hash.
    /// Polling clients see the frame at once; [`Self::signal`] wakes the others.
    pub fn publish(
        &mut self,
        deadline_ns: u64,
        entity_count: usize,
        write: impl FnOnce(FrameWriter<'_>) -> u64,
    ) {
        // Sleepers are due by heartbeat, so no two frames may share one.
        self.heartbeat_ns = deadline_ns.max(self.heartbeat_ns + 1);
        let info = FrameInfo {
            sequence: self.publisher.sequence + 1,
            deadline_ns: self.heartbeat_ns,
            journal_end: [self.appender.end.position, self.appender.end.number],
            entity_count: entity_count as u64,
        };
        let published = self.segment.pool().publish(&mut self.publisher, |block| {
            self.newest = Some(block);
            // SAFETY: the pool calls this with the block locked and unpinned.
            write(unsafe { FrameWriter::locked(&self.segment, block, info) })
        });
        match published {
            Some(state_hash) => self.append(info.sequence, Event::Published { state_hash }),
            None => self.losses.unpublished += 1,
        }
    }

    /// The side of the bus for the swarms' thread, the first time that it is asked for.
    pub fn swarm_publisher(&mut self) -> Option<SwarmPublisher> {
        self.swarm_publisher.take()
    }

    /// Shows readers the block that was staged last.
    pub fn adopt(&mut self, Staged(word): Staged) {
        self.segment.header().swarms.adopted.store(word, Release);
    }

    /// Answers this frame's requests, and wakes the clients that are due.
    pub fn signal(&mut self) {
        for (shared, state) in self.segment.used_seats().iter().zip(&mut self.seats) {
            if let Some(reply) = state.reply.take() {
                // Release: whoever reads the reply also finds the frame that holds its effect.
                shared.reply.store(reply, Release);
            }
        }
        self.segment.signal().raise(self.heartbeat_ns);
        if self.publisher.sequence == 1 {
            self.segment.header().ready.store(1, Release);
        }
    }

    /// Adds `count` samples to the histograms that clients can read.
    pub fn tally(&self, stage: Stage, duration_ns: u64, count: u64) {
        self.segment.tally(stage, duration_ns, count);
    }

    /// Of the newest frame.
    pub fn sequence(&self) -> u64 {
        self.publisher.sequence
    }

    /// What has been dropped or refused so far.
    pub fn losses(&self) -> Losses {
        let seating = &self.segment.header().seating;
        Losses {
            sends_refused: seating.sends_refused.load(Relaxed),
            samples_dropped: seating.samples_dropped.load(Relaxed),
            ..self.losses
        }
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        self.segment.signal().raise(CLOSED);
        self.ownership.give_up();
    }
}
