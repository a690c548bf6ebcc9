//! The swarms' rate group: a pool of blocks of its own, and an annex to the journal.
//!
//! Its thread fills a block in place and *stages* it. Readers see that only once the loop has adopted
//! it, which is one store. What a recording needs of a swarm is too large for a frame, so that thread
//! appends it to the annex, and the loop journals only where it lies.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ironbird_world::message::MAX_MESSAGE_BYTES;
use ironbird_world::swarm::{Drone, SwarmInfo, Swarms};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::layout::BlockHeader;
use crate::protocol::log::{Appender, Cursor, Record};
use crate::protocol::pool::Publisher;
use crate::segment::Segment;

/// What a bus must hold for swarms. The default is none.
#[derive(Clone, Copy, Debug, Default)]
pub struct SwarmPlan {
    /// How many there are.
    pub swarms: u32,
    /// In all of them.
    pub drones: u32,
    /// The most that is annexed for one of their frames.
    pub annexed_bytes: u64,
}

/// A block that has been filled, for the loop to adopt.
#[derive(Clone, Copy, Debug)]
pub struct Staged(pub(crate) u64);

/// Where something lies in the annex.
#[derive(Clone, Copy, Debug, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct Annexed {
    position: u64,
    number: u64,
    pub(crate) end: u64,
}

/// The side of the bus that belongs to the swarms' thread. A bus has one.
pub struct SwarmPublisher {
    segment: Arc<Segment>,
    publisher: Publisher,
    appender: Appender,
}

/// The offsets of a block's infos and drones, and how many there are of each.
fn parts(segment: &Segment, block: usize) -> [(usize, usize); 2] {
    let (infos, shape) =
        (segment.layout.swarm_block(block) + size_of::<BlockHeader>(), segment.layout.shape);
    [(infos, shape.swarms as usize), (infos + segment.layout.info_bytes(), shape.drones as usize)]
}

/// # Safety
/// `block` must not be written for `'a`.
pub(crate) unsafe fn read(segment: &Segment, block: usize) -> Swarms<'_> {
    let [infos, drones] = parts(segment, block);
    // SAFETY: by the caller's word.
    unsafe {
        Swarms { infos: segment.plain(infos.0, infos.1), drones: segment.plain(drones.0, drones.1) }
    }
}

/// `None` if it has been overwritten.
pub(crate) fn read_annexed(
    segment: &Segment,
    Annexed { position, number, end }: Annexed,
) -> Option<Vec<u8>> {
    let (mut cursor, mut whole, mut buffer) =
        (Cursor { position, number }, Vec::new(), [0; MAX_MESSAGE_BYTES]);
    while cursor.position < end {
        let (_, piece) =
            segment.annex().read(&mut cursor, end, &mut buffer).filter(|(lost, _)| *lost == 0)?;
        whole.extend(piece.bytes);
    }
    Some(whole)
}

fn annex(segment: &Segment, appender: &mut Appender, parts: &[&[u8]]) -> Annexed {
    let Cursor { position, number } = appender.end;
    for bytes in parts.iter().flat_map(|part| part.chunks(MAX_MESSAGE_BYTES)) {
        segment.annex().append(appender, &Record { tag: 0, frame: 0, stamp: 0, bytes });
    }
    Annexed { position, number, end: appender.end.position }
}

impl SwarmPublisher {
    pub(crate) fn new(segment: Arc<Segment>) -> Self {
        Self {
            publisher: Publisher::new(segment.layout.swarm_block_count()),
            appender: Appender::default(),
            segment,
        }
    }

    /// Lets `write` fill a block in place. The one before must have been adopted. It is not called,
    /// and this gives `None`, only if a client has broken the protocol.
    pub fn stage(&mut self, write: impl FnOnce(&mut [SwarmInfo], &mut [Drone])) -> Option<Staged> {
        let staged = &self.segment.header().swarms.staged;
        self.segment.swarm_pool(staged).publish(&mut self.publisher, |block| {
            let [infos, drones] = parts(&self.segment, block);
            // SAFETY: the pool calls this with the block locked and unpinned, and the parts do not overlap.
            let (infos, drones) = unsafe {
                (
                    self.segment.plain_mut(infos.0, infos.1),
                    self.segment.plain_mut(drones.0, drones.1),
                )
            };
            write(infos, drones);
        })?;
        Some(Staged(staged.load(Relaxed)))
    }

    /// Appends these to the annex, as one thing.
    pub fn annex(&mut self, parts: &[&[u8]]) -> Annexed {
        annex(&self.segment, &mut self.appender, parts)
    }

    /// The same, for the infos and the drones of the last block that was staged, or the one before.
    pub fn annex_block(&mut self, Staged(word): Staged) -> Annexed {
        // SAFETY: only `stage` writes a block, and it cannot run while `self` is borrowed.
        let Swarms { infos, drones } = unsafe { read(&self.segment, (word >> 8) as u8 as usize) };
        annex(&self.segment, &mut self.appender, &[infos.as_bytes(), drones.as_bytes()])
    }
}
