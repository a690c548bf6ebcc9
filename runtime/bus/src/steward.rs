//! The backend's housekeeping: dead clients' seats, and the latencies that clients measure.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ironbird_world::message::Outcome;
use ironbird_world::stage::Stage;
use tracing::warn;

use crate::layout::Seat;
use crate::protocol::log::Cursor;
use crate::protocol::ring::{Popped, Ring};
use crate::segment::{Listing, Ownership, Segment};
use crate::{ClientName, Event, JournalReader, monotonic_ns, seat};

/// An input younger than this may merely not have had its turn.
const OVERDUE_NS: u64 = 250_000_000;

/// A latency that a client has measured.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sample<'a> {
    /// The [name](crate::ClientName) of that client.
    pub client: &'a str,
    /// What it is the time of.
    pub stage: Stage,
    /// When that began, on the monotonic clock: for an input, when it was read.
    pub began_ns: u64,
    /// How long it took.
    pub duration_ns: u64,
}

/// In a ring a sample's tag is its stage and its stamp its duration. Its bytes are when it began,
/// and then, if it was relayed from another host, its client's name.
const SAMPLE_BYTES: usize = 8 + size_of::<ClientName>();

impl<'a> Sample<'a> {
    /// From its fields, in order.
    pub fn new(client: &'a str, stage: Stage, began_ns: u64, duration_ns: u64) -> Self {
        Self { client, stage, began_ns, duration_ns }
    }

    pub(crate) fn push_to(&self, ring: &Ring<'_>) -> Option<u64> {
        let (mut bytes, name) = ([0; SAMPLE_BYTES], ClientName::clipped(self.client));
        let length = 8 + name.as_str().len();
        bytes[..8].copy_from_slice(&self.began_ns.to_ne_bytes());
        bytes[8..length].copy_from_slice(name.as_str().as_bytes());
        ring.push(self.stage as u32, self.duration_ns, &bytes[..length])
    }

    fn decode(tag: u32, stamp: u64, bytes: &'a [u8], seat: &'a str) -> Option<Self> {
        let (began, relayed) = bytes.split_first_chunk()?;
        let client = str::from_utf8(relayed).ok().filter(|own| !own.is_empty()).unwrap_or(seat);
        Some(Self::new(client, *Stage::ALL.get(tag as usize)?, u64::from_ne_bytes(*began), stamp))
    }
}

/// The backend's housekeeping, which needs system calls and so is not the loop's.
pub struct Steward {
    segment: Arc<Segment>,
    file: File,
    cursors: Vec<u64>,
    ownership: Arc<Ownership>,
    listing: Listing,
}

impl Steward {
    pub(crate) fn new(segment: Arc<Segment>, ownership: Arc<Ownership>) -> std::io::Result<Self> {
        let cursors = vec![0; segment.layout.seat_count()];
        Ok(Self { file: segment.reopen()?, segment, cursors, ownership, listing: Listing::Listed })
    }

    /// Puts back the bus's files in `/dev/shm`, if something has removed them.
    fn keep_listed(&mut self) {
        let listing = self.ownership.keep_listed(&self.segment.file);
        match listing {
            _ if listing == self.listing => {}
            Listing::Listed => {}
            Listing::Restored => warn!(
                "the bus's files in /dev/shm were removed, as systemd does at logout; they are back"
            ),
            Listing::Lost => warn!(
                "the bus's files in /dev/shm were removed, and another backend has taken its name; \
                 new clients find this one again when that has ended"
            ),
        }
        self.listing = listing;
    }

    /// Frees the seats of dead clients, and hands `record` each latency that clients have measured
    /// since the last round. Call it some tens of times a second.
    pub fn round(&mut self, mut record: impl FnMut(Sample<'_>)) {
        self.keep_listed();
        for (index, seat) in self.segment.used_seats().iter().enumerate() {
            seat::reclaim(&self.segment, &self.file, index, || {
                unshown(&self.segment, seat, &mut record)
            });
            let (ring, name, mut relayed) = (seat.samples.ring(), seat.name(), [0; SAMPLE_BYTES]);
            for _ in 0..ring.words.len() {
                let Popped::Record { tag, stamp, bytes } =
                    ring.pop(&mut self.cursors[index], &mut relayed)
                else {
                    break;
                };
                if let Some(sample) = Sample::decode(tag, stamp, bytes, name.as_str()) {
                    self.segment.tally(sample.stage, stamp, 1);
                    record(sample);
                }
            }
        }
    }

    /// Shows every client a text about the run. False if it is over 32 KiB.
    pub fn post(&mut self, text: &[u8]) -> bool {
        self.segment.post(text)
    }

    /// The last round. An output that has hung must not pass for want of samples, so each input
    /// that it still owes is recorded at its age.
    pub fn finish(&mut self, mut record: impl FnMut(Sample<'_>)) {
        self.round(&mut record);
        self.segment.used_seats().iter().for_each(|seat| unshown(&self.segment, seat, &mut record));
    }
}

/// Records the age of each overdue input that a seat's client has not shown.
fn unshown(segment: &Arc<Segment>, seat: &Seat, record: &mut impl FnMut(Sample<'_>)) {
    let shown = seat.shown.word.swap(0, Relaxed);
    let Some(&stage) = Stage::ALL.get(usize::from(shown as u8).wrapping_sub(1)) else { return };
    let (now_ns, end) = (monotonic_ns(), segment.log().head.load(Relaxed));
    if shown >> 8 < segment.log().oldest.load(Relaxed) {
        segment.header().seating.samples_dropped.fetch_add(1, Relaxed);
    }
    let mut journal =
        JournalReader::new(segment.clone(), Cursor { position: shown >> 8, number: 0 });
    while let Some(entry) = journal.read_before(end) {
        if let Event::Consumed { read_ns, outcome: Outcome::Applied, .. } = entry.event
            && now_ns.saturating_sub(read_ns) > OVERDUE_NS
        {
            record(Sample::new(seat.name().as_str(), stage, read_ns, now_ns - read_ns));
        }
    }
}
