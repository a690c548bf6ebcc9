//! The part of a client that belongs to one run of the backend.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ironbird_world::message::MessageType;

use super::directory_cache::DirectoryCache;
use crate::client_id::ClientId;
use crate::error::AttachError;
use crate::frame_info::FrameInfo;
use crate::journal::reader::JournalReader;
use crate::layout::shared::ClientSlot;
use crate::name::BusName;
use crate::os::file_lock;
use crate::protocol::pool::Pin;
use crate::protocol::signal::CLOSED;
use crate::segment::{BACKEND_LOCK_BYTE, Segment};
use crate::slot;

/// A mapped segment and a client slot in it. Dropping this frees the slot.
pub(crate) struct Attachment {
    pub(crate) segment: Arc<Segment>,
    pub(super) id: ClientId,
    /// The process that took the slot.
    process_id: u32,
    pub(crate) frame_pin: Cell<Option<Pin>>,
    pub(crate) swarm_pin: Cell<Option<Pin>>,
    /// Whether a caller is reading the swarms in place, so that their pin must not move.
    pub(super) are_swarms_borrowed: Cell<bool>,
    /// The word of the `RenderStart` that this client has rendered last.
    pub(super) last_render_start: Cell<u64>,
    /// When this client last arrived at the swap barrier, if it takes part.
    pub(super) barrier_arrival_ns: Cell<Option<u64>>,
    pub(super) directory: DirectoryCache,
    /// The backend's message types, once they have been parsed.
    pub(super) message_types: OnceCell<Vec<MessageType>>,
    /// A reader at the first input for which `Client::shown` has not yet given a sample.
    pub(super) unshown_inputs: Option<JournalReader>,
}

impl Attachment {
    pub(super) fn new(name: &BusName) -> Result<Self, AttachError> {
        let segment = Arc::new(Segment::open(name)?);
        let claimed =
            slot::claim(&segment).map_err(|error| AttachError::System(name.clone(), error))?;
        let Some(id) = claimed else {
            return Err(AttachError::Full {
                name: name.clone(),
                seats: segment.layout.slot_count(),
            });
        };
        Ok(Self {
            segment,
            id,
            process_id: std::process::id(),
            frame_pin: Cell::new(None),
            swarm_pin: Cell::new(None),
            are_swarms_borrowed: Cell::new(false),
            last_render_start: Cell::new(0),
            barrier_arrival_ns: Cell::new(None),
            directory: DirectoryCache::default(),
            message_types: OnceCell::new(),
            unshown_inputs: None,
        })
    }

    pub(super) fn slot_index(&self) -> usize {
        self.id.slot.into()
    }

    pub(crate) fn slot(&self) -> &ClientSlot {
        &self.segment.slots()[self.slot_index()]
    }

    /// Whether the backend is alive. It may be stopped.
    pub(super) fn has_backend(&self) -> bool {
        self.segment.signal().heartbeat_ns.load(Relaxed) != CLOSED
            && file_lock::is_held(&self.segment.file, BACKEND_LOCK_BYTE)
    }

    /// A reader of the journal that starts just past the inputs of `frame`.
    pub(super) fn journal_after(&self, frame: &FrameInfo) -> JournalReader {
        JournalReader::new(self.segment.clone(), frame.journal_end())
    }

    /// Notes for the list of clients that this one has read the frame with this sequence.
    pub(super) fn note_read(&self, sequence: u64) {
        self.slot().activity.last_read_sequence.store(sequence, Relaxed);
    }

    /// Notes for the list of clients that this one has sent a message.
    pub(crate) fn note_sent(&self) {
        let activity = &self.slot().activity;
        activity.last_sent_sequence.store(self.segment.frame_pool().newest_sequence(), Relaxed);
        activity.messages.fetch_add(1, Relaxed);
    }

    /// Notes for the list of clients that this one has lost messages, samples or journal entries.
    pub(super) fn note_drops(&self, count: u64) {
        self.slot().activity.drops.fetch_add(count, Relaxed);
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        // A forked child has only a copy, and the slot is still its parent's.
        if std::process::id() != self.process_id {
            return;
        }
        slot::vacate(&self.segment, self.slot_index());
        // Closing the file would unlock it too, but a journal reader may keep it open.
        file_lock::unlock(&self.segment.file, slot::lock_byte(self.slot_index()));
    }
}
