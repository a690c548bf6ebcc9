//! The thread that reads the journal and encodes a recording, and the handle that controls it.

use std::error::Error;
use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ironbird_bus::{BusName, Client, JournalEntry, JournalEvent, JournalPosition, JournalReader};
use tracing::{info, warn};

use super::backlog::Backlog;
use super::disk::DiskFile;
use super::encoder::{Encoder, LostFrames};
use super::memory_sink::MemorySink;
use super::promise;
use crate::recording::header::Header;

/// A shorter chunk compresses less well.
const CHUNK_PERIOD: Duration = Duration::from_millis(500);
/// The provisional ending is renewed this often, so a killed run loses less than 0.1 s.
const ENDING_PERIOD: Duration = Duration::from_millis(20);
/// The recorder polls the journal, which costs the loop no wake.
const POLL_PERIOD: Duration = Duration::from_millis(10);
const DISK_POLL_PERIOD: Duration = Duration::from_millis(1);
/// An unpaced loop is held back for this long while writes to the disk fail.
const FAILING_DISK_TIMEOUT: Duration = Duration::from_secs(5);
const END_MARK_TIMEOUT: Duration = Duration::from_secs(2);
/// After this many entries, an unpaced loop that is waiting is told how far the recorder has read.
const ENTRIES_PER_BATCH: usize = 1000;
const STACK_BYTES: usize = 512 << 10;

type RecorderError = Box<dyn Error + Send + Sync>;

/// The size of a finished recording, and what it lacks.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct RecordingSummary {
    /// The length of the file.
    pub bytes: u64,
    /// How many gaps the recording has.
    pub gaps: u64,
    /// How many frames are in those gaps.
    pub lost_frames: u64,
}

/// Tells the recorder's thread when an empty journal means that the recording is over.
#[derive(Default)]
struct StopSignal {
    is_run_over: AtomicBool,
    end_mark_deadline: OnceLock<Instant>,
}

impl StopSignal {
    fn is_raised(&self) -> bool {
        // Acquire pairs with the store in `Recorder::stop`.
        self.is_run_over.load(Ordering::Acquire)
            || self.end_mark_deadline.get().is_some_and(|deadline| Instant::now() > *deadline)
    }
}

/// A recording in progress.
pub struct Recorder {
    stop_signal: Arc<StopSignal>,
    thread: JoinHandle<Result<RecordingSummary, RecorderError>>,
}

impl Recorder {
    /// Records a bus from the frame of `first_sequence`, whose entries begin at `journal_position`,
    /// until the journal marks the end. Up to `max_backlog_bytes` of the file may wait for the
    /// disk.
    pub fn start(
        bus: &BusName,
        file: File,
        header: &Header,
        first_sequence: u64,
        journal_position: JournalPosition,
        max_backlog_bytes: usize,
    ) -> Result<Self, RecorderError> {
        let mut client = Client::attach(bus)?;
        client.introduce("recorder");
        let journal = client.journal_from(journal_position);
        client.hold_journal(Some(&journal));
        let entity_names: Vec<_> =
            client.frame()?.entities.iter().map(|entity| entity.name.to_string()).collect();
        client.let_go();

        let sink = MemorySink::default();
        let mut encoder = Encoder::new(sink.clone(), header, &entity_names, first_sequence)?;
        encoder.flush()?;
        let mut file = DiskFile::new(file)?;
        // A disk that is full already is better known before the flight.
        if file.is_regular {
            file.commit(&sink.take_bytes(), &encoder.provisional_ending())
                .map_err(|why| format!("cannot write the recording: {why}"))?;
        }

        let stop_signal = Arc::<StopSignal>::default();
        let worker = Worker {
            client,
            journal,
            encoder,
            sink,
            backlog: Backlog::start(file)?,
            max_backlog_bytes,
            stop_signal: stop_signal.clone(),
            summary: RecordingSummary::default(),
        };
        let builder = thread::Builder::new().name("recorder".into()).stack_size(STACK_BYTES);
        Ok(Self { stop_signal, thread: builder.spawn(move || worker.run())? })
    }

    /// Ends the recording after the run's last frame. This does not wait.
    pub fn stop(&self) {
        // With Release, the thread that sees this store also sees the loop's last entry.
        self.stop_signal.is_run_over.store(true, Ordering::Release);
    }

    /// Call this once the loop has said that it marks the end in the journal. The recording then
    /// ends even if the mark itself is lost in a gap.
    pub fn stop_at_mark(&self) {
        // The loop writes the mark within the frame in which it says so, and that frame may have to
        // wait for a processor.
        self.stop_signal.end_mark_deadline.get_or_init(|| Instant::now() + END_MARK_TIMEOUT);
    }

    /// Whether [`Self::finish`] would return without waiting.
    pub fn is_finished(&self) -> bool {
        self.thread.is_finished()
    }

    /// Waits up to `timeout` for the rest of the recording to be written to the disk.
    pub fn finish(self, timeout: Duration) -> Result<RecordingSummary, RecorderError> {
        let began = Instant::now();
        let mut has_logged_wait = false;
        while !self.thread.is_finished() {
            if began.elapsed() > timeout {
                return Err("the disk does not answer".into());
            }
            if began.elapsed() > 2 * CHUNK_PERIOD && !has_logged_wait {
                info!("waiting for the disk to take the end of the recording");
                has_logged_wait = true;
            }
            thread::sleep(DISK_POLL_PERIOD);
        }
        self.thread.join().map_err(|_| "the recorder panicked")?
    }
}

/// What the recorder's thread owns.
struct Worker {
    client: Client,
    journal: JournalReader,
    encoder: Encoder,
    sink: MemorySink,
    backlog: Backlog,
    max_backlog_bytes: usize,
    stop_signal: Arc<StopSignal>,
    summary: RecordingSummary,
}

impl Worker {
    fn run(mut self) -> Result<RecordingSummary, RecorderError> {
        let encoded = self.encode_until_stopped();
        // An unpaced loop must not be held back while the disk takes the rest.
        drop(self.client);
        let bytes = self.backlog.close(&self.sink.take_bytes())?;
        encoded?;
        Ok(RecordingSummary { bytes, ..self.summary })
    }

    fn encode_until_stopped(&mut self) -> Result<(), RecorderError> {
        let mut last_chunk = Instant::now();
        let mut last_ending = Instant::now();
        while !self.encoder.has_ended() {
            self.wait_for_room_in_backlog();
            // The signal is read before the journal, so that no entry from before it is missed.
            let is_stopping = self.stop_signal.is_raised();
            let is_journal_drained = self.encode_batch()? < ENTRIES_PER_BATCH;

            let is_chunk_due = !self.sink.is_empty()
                || self.encoder.needs_flush()
                || last_chunk.elapsed() >= CHUNK_PERIOD;
            if is_chunk_due {
                last_chunk = Instant::now();
                self.encoder.flush()?;
            }
            if is_chunk_due || last_ending.elapsed() >= ENDING_PERIOD {
                last_ending = Instant::now();
                self.backlog.push(&self.sink.take_bytes(), self.encoder.provisional_ending());
            }
            if is_journal_drained {
                if is_stopping {
                    break;
                }
                thread::sleep(POLL_PERIOD);
            }
        }
        if let Some(gap) = self.encoder.finish()? {
            self.report_gap(gap);
        }
        Ok(())
    }

    /// Encodes up to [`ENTRIES_PER_BATCH`] entries of the journal, and returns how many there were.
    fn encode_batch(&mut self) -> Result<usize, RecorderError> {
        let mut count = 0;
        while count < ENTRIES_PER_BATCH
            && let Some(entry) = self.journal.read()
        {
            count += 1;
            let JournalEntry { frame, lost, event, .. } = entry;
            let gap = match event {
                JournalEvent::Promised { kind } => {
                    let has_ended = || self.stop_signal.is_raised();
                    let bulk = promise::fetch(self.journal.clone(), frame, kind, has_ended);
                    self.encoder.encode(frame, lost, JournalEvent::Promised { kind }, bulk)?
                }
                JournalEvent::BulkLogged { range, .. } => {
                    self.encoder.encode(frame, lost, event, self.client.read_bulk_log(*range))?
                }
                _ => self.encoder.encode(frame, lost, event, None)?,
            };
            if let Some(gap) = gap {
                self.report_gap(gap);
            }
        }
        self.client.hold_journal(Some(&self.journal));
        Ok(count)
    }

    fn report_gap(&mut self, gap: LostFrames) {
        self.summary.gaps += 1;
        self.summary.lost_frames += gap.last + 1 - gap.first.min(gap.last);
        let rate_hz = f64::from(self.client.rate_hz());
        let from_s = gap.first as f64 / rate_hz;
        let to_s = gap.last as f64 / rate_hz;
        warn!(
            "the disk did not keep up: the recording has a gap from {from_s:.3} s to {to_s:.3} s"
        );
    }

    /// While this waits the journal moves on, unless the loop is unpaced.
    fn wait_for_room_in_backlog(&self) {
        while self.backlog.unwritten_bytes() > self.max_backlog_bytes
            && !self.stop_signal.is_raised()
        {
            if self.backlog.failing_for() > FAILING_DISK_TIMEOUT {
                self.client.hold_journal(None);
            }
            thread::sleep(DISK_POLL_PERIOD);
        }
    }
}
