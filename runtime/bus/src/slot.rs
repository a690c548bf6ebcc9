//! Claiming a client slot, and freeing it after its client has left or died.
//!
//! A slot belongs to whoever holds the lock on its byte of the segment's file. The kernel releases
//! that lock when its holder dies, and whoever takes it next cleans up.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use ironbird_world::message::{ClientLeft, Message};

use crate::client_id::ClientId;
use crate::os::clock::monotonic_ns;
use crate::os::file_lock;
use crate::ring_record::RecordKind;
use crate::segment::{BACKEND_LOCK_BYTE, Segment};

/// Room for an encoded [`ClientLeft`].
const DEPARTURE_BYTES: usize = 32;

/// The byte of the segment's file that the client in slot `index` keeps locked.
pub(crate) fn lock_byte(index: usize) -> usize {
    BACKEND_LOCK_BYTE + 1 + index
}

/// Takes the lowest free slot, for as long as the segment's file stays open. Returns `None` if
/// every slot is taken.
pub(crate) fn claim(segment: &Segment) -> io::Result<Option<ClientId>> {
    for (index, slot) in segment.slots().iter().enumerate() {
        if !file_lock::try_lock(&segment.file, lock_byte(index))? {
            continue;
        }
        if !vacate(segment, index) {
            file_lock::unlock(&segment.file, lock_byte(index));
            continue;
        }
        slot.set_name(&program_name());
        slot.activity.clear();
        segment.header().clients.slots_used.fetch_max(index as u64 + 1, Relaxed);
        let turnover = slot.turnover.fetch_add(1, Release);
        return Ok(Some(ClientId::from_turnover(index, turnover)));
    }
    Ok(None)
}

fn program_name() -> String {
    let program = std::env::args_os().next().unwrap_or_default();
    Path::new(&program).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// If the client in slot `index` has died, runs `before_vacating` and then frees the slot. `file`
/// must be a description of the segment's file that holds no slot.
pub(crate) fn reclaim_if_dead(
    segment: &Segment,
    file: &File,
    index: usize,
    before_vacating: impl FnOnce(),
) {
    let is_occupied = segment.slots()[index].is_occupied();
    if is_occupied && file_lock::try_lock(file, lock_byte(index)).unwrap_or(false) {
        before_vacating();
        vacate(segment, index);
        file_lock::unlock(file, lock_byte(index));
    }
}

/// Releases all that the client in slot `index` held, and tells the loop that it has left. The
/// caller must hold the slot's lock.
///
/// Returns false if the slot's ring has no room for that message yet. Whoever locks the slot next
/// then tries again.
pub(crate) fn vacate(segment: &Segment, index: usize) -> bool {
    let slot = &segment.slots()[index];
    let turnover = slot.turnover.load(Acquire);
    let is_vacant = turnover.is_multiple_of(2);
    if is_vacant {
        return true;
    }
    slot.shown.word.store(0, Relaxed);
    slot.journal_hold.word.store(0, Relaxed);
    segment.barrier().leave(index);
    segment.frame_pool().unpin_all(index);
    segment.adopted_swarm_pool().unpin_all(index);
    segment.signal().due_ns[index].store(0, Relaxed);

    let mut buffer = [0; DEPARTURE_BYTES];
    let Ok(departure) = ClientLeft {}.encode(&mut buffer) else { return false };
    let tag = RecordKind::Message.to_tag(ClientId::from_turnover(index, turnover));
    if slot.messages.ring().push(tag, monotonic_ns(), departure).is_none() {
        return false;
    }
    slot.turnover.fetch_add(1, Release);
    true
}
