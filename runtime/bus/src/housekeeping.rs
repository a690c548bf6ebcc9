//! The backend's work that needs system calls, and so cannot be the loop's: freeing the slots of
//! dead clients, collecting the latencies that clients measure, and keeping the bus's files.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ironbird_world::message::Outcome;
use tracing::warn;

use crate::journal::event::JournalEvent;
use crate::journal::reader::JournalReader;
use crate::latency_sample::{LatencySample, MAX_SAMPLE_BYTES, ShownMark};
use crate::layout::shared::ClientSlot;
use crate::os::clock::monotonic_ns;
use crate::protocol::ring::Popped;
use crate::segment::Segment;
use crate::segment::ownership::{FileStatus, Ownership};
use crate::slot::reclaim_if_dead;

/// An input that has not been shown counts as overdue after this long. A younger one may merely
/// not have had its turn.
const OVERDUE_AFTER_NS: u64 = 250_000_000;

/// Does the backend's housekeeping, on a thread other than the loop's.
pub struct Housekeeper {
    segment: Arc<Segment>,
    /// A description of the segment's file that holds no lock, with which to try the slots' locks.
    file: File,
    /// How far each client slot's sample ring has been read.
    sample_cursors: Vec<u64>,
    ownership: Arc<Ownership>,
    /// What the last check of the bus's files found, so that a change is reported only once.
    file_status: FileStatus,
}

impl Housekeeper {
    pub(crate) fn new(segment: Arc<Segment>, ownership: Arc<Ownership>) -> io::Result<Self> {
        Ok(Self {
            file: segment.reopen()?,
            sample_cursors: vec![0; segment.layout.slot_count()],
            segment,
            ownership,
            file_status: FileStatus::Present,
        })
    }

    /// Frees the slots of dead clients, and hands `record` each latency that clients have measured
    /// since the last call. Call it some tens of times a second.
    pub fn poll(&mut self, mut record: impl FnMut(LatencySample<'_>)) {
        self.restore_files();
        let segment = &self.segment;
        for (index, slot) in segment.used_slots().iter().enumerate() {
            reclaim_if_dead(segment, &self.file, index, || {
                record_unshown_inputs(segment, slot, &mut record);
            });
            collect_samples(segment, slot, &mut self.sample_cursors[index], &mut record);
        }
    }

    /// Shows every client a text about the run. Returns false if the text is over 32 KiB.
    pub fn publish_status(&mut self, text: &[u8]) -> bool {
        self.segment.write_status(text)
    }

    /// Polls for the last time. An output that has hung must not pass for want of samples, so each
    /// input that it has still not shown is recorded with its age as its latency.
    pub fn finish(&mut self, mut record: impl FnMut(LatencySample<'_>)) {
        self.poll(&mut record);
        for slot in self.segment.used_slots() {
            record_unshown_inputs(&self.segment, slot, &mut record);
        }
    }

    /// Puts back the bus's files in `/dev/shm`, if something has removed them.
    fn restore_files(&mut self) {
        let status = self.ownership.restore_files(&self.segment.file);
        if status == self.file_status {
            return;
        }
        self.file_status = status;
        match status {
            FileStatus::Present => {}
            FileStatus::Restored => warn!(
                "the bus's files in /dev/shm were removed, as systemd does at logout; they are back"
            ),
            FileStatus::Lost => warn!(
                "the bus's files in /dev/shm were removed, and another backend has taken its name; \
                 new clients find this one again when that has ended"
            ),
        }
    }
}

/// Moves the samples in a slot's ring to the bus's histograms and to `record`.
fn collect_samples(
    segment: &Segment,
    slot: &ClientSlot,
    cursor: &mut u64,
    record: &mut impl FnMut(LatencySample<'_>),
) {
    let ring = slot.samples.ring();
    let owner_name = slot.name();
    let mut buffer = [0; MAX_SAMPLE_BYTES];
    // The bound keeps a client that pushes without end from holding up the others.
    for _ in 0..ring.words.len() {
        let Popped::Record { tag, stamp, bytes } = ring.pop(cursor, &mut buffer) else { break };
        if let Some(sample) = LatencySample::decode(tag, stamp, bytes, owner_name.as_str()) {
            segment.record_latency(sample.stage, sample.duration_ns, 1);
            record(sample);
        }
    }
}

/// Records the age of each overdue input that the client in `slot` has not shown.
fn record_unshown_inputs(
    segment: &Arc<Segment>,
    slot: &ClientSlot,
    record: &mut impl FnMut(LatencySample<'_>),
) {
    let Some(shown) = ShownMark::from_word(slot.shown.word.swap(0, Relaxed)) else { return };
    let now_ns = monotonic_ns();
    let journal_end = segment.journal().head.load(Relaxed);
    if shown.journal_position < segment.journal().oldest.load(Relaxed) {
        segment.header().clients.samples_dropped.fetch_add(1, Relaxed);
    }
    let mut journal = JournalReader::at_position(segment.clone(), shown.journal_position);
    while let Some(entry) = journal.read_before(journal_end) {
        if let JournalEvent::Consumed { read_ns, outcome: Outcome::Applied, .. } = entry.event
            && now_ns.saturating_sub(read_ns) > OVERDUE_AFTER_NS
        {
            record(LatencySample::new(
                slot.name().as_str(),
                shown.stage,
                read_ns,
                now_ns - read_ns,
            ));
        }
    }
}
