use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ironbird_world::message::Outcome;
use ironbird_world::stage::Stage;

use crate::layout::Seat;
use crate::protocol::log::Cursor;
use crate::protocol::ring::Popped;
use crate::segment::Segment;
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
    /// How long that took.
    pub duration_ns: u64,
}

/// The backend's housekeeping, which needs system calls and so is not the loop's.
pub struct Steward {
    segment: Arc<Segment>,
    file: File,
    cursors: Vec<u64>,
}

impl Steward {
    pub(crate) fn new(segment: Arc<Segment>) -> std::io::Result<Self> {
        let cursors = vec![0; segment.layout.seat_count()];
        Ok(Self { file: segment.reopen()?, segment, cursors })
    }

    /// Frees the seats of dead clients, and hands `record` each latency that clients have measured
    /// since the last round. Call it some tens of times a second.
    pub fn round(&mut self, mut record: impl FnMut(Sample<'_>)) {
        for (index, seat) in self.segment.used_seats().iter().enumerate() {
            seat::reclaim(&self.segment, &self.file, index, || {
                unshown(&self.segment, seat, &mut record)
            });
            let (ring, name, mut relayed) =
                (seat.samples.ring(), seat.name(), [0; size_of::<ClientName>()]);
            for _ in 0..ring.words.len() {
                let Popped::Record { tag, stamp, bytes } =
                    ring.pop(&mut self.cursors[index], &mut relayed)
                else {
                    break;
                };
                if let Some(&stage) = Stage::ALL.get(tag as usize) {
                    self.segment.tally(stage, stamp);
                    // A sample that was relayed from another host carries its own client's name.
                    let client = str::from_utf8(bytes)
                        .ok()
                        .filter(|own| !own.is_empty())
                        .unwrap_or(name.as_str());
                    record(Sample { client, stage, duration_ns: stamp });
                }
            }
        }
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
            record(Sample { client: seat.name().as_str(), stage, duration_ns: now_ns - read_ns });
        }
    }
}
