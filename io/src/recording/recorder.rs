//! The thread that reads the journal and encodes a recording.

use std::error::Error;
use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ironbird_bus::{BusName, Client, Event, JournalPlace, JournalReader};
use tracing::{info, warn};

use super::backlog::Backlog;
use super::disk::{Disk, Pending};
use super::header::Header;
use super::tape::Tape;

/// A shorter chunk packs less well.
const CHUNK_PERIOD: Duration = Duration::from_millis(500);
/// So that a killed run loses less than a tenth of a second.
const ENDING_PERIOD: Duration = Duration::from_millis(20);
/// It polls, which costs the loop no wake.
const POLL_PERIOD: Duration = Duration::from_millis(10);
/// For how long an unpaced loop is held while the disk refuses.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(5);
const MARK_TIMEOUT: Duration = Duration::from_secs(2);
/// Entries between two words to a waiting loop.
const ENTRIES_AT_ONCE: usize = 1000;
const STACK_BYTES: usize = 512 << 10;

type Failure = Box<dyn Error + Send + Sync>;

/// What a recording came to.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Written {
    /// The length of the file.
    pub bytes: u64,
    /// How many gaps it has.
    pub gaps: u64,
    /// How many frames are in them.
    pub lost_frames: u64,
}

/// A recording in progress.
pub struct Recorder {
    /// From when an empty journal means that the recording is over.
    deadline: Arc<OnceLock<Instant>>,
    is_run_over: Arc<AtomicBool>,
    thread: JoinHandle<Result<Written, Failure>>,
}

struct Work {
    client: Client,
    journal: JournalReader,
    tape: Tape,
    pending: Pending,
    backlog: Backlog,
    most_backlog_bytes: usize,
    written: Written,
}

impl Recorder {
    /// Records a bus from the frame of `first_sequence`, whose entries begin at `place`, until the
    /// journal marks the end. Up to `most_backlog_bytes` of the file may wait for the disk.
    pub fn start(
        bus: &BusName,
        file: File,
        header: &Header,
        first_sequence: u64,
        place: JournalPlace,
        most_backlog_bytes: usize,
    ) -> Result<Self, Failure> {
        let mut client = Client::attach(bus)?;
        client.introduce("recorder");
        let journal = client.journal_from(place);
        client.hold_journal(Some(&journal));
        let entities: Vec<_> =
            client.frame()?.entities.iter().map(|entity| entity.name.to_string()).collect();
        client.let_go();

        let pending = Pending::default();
        let mut tape = Tape::new(pending.clone(), header, &entities, first_sequence)?;
        tape.flush()?;
        let mut disk = Disk::new(file)?;
        // A disk that is full already is better known before the flight.
        if disk.is_regular {
            disk.commit(&pending.take(), &tape.ending())
                .map_err(|why| format!("cannot write the recording: {why}"))?;
        }

        let backlog = Backlog::start(disk)?;
        let work = Work {
            client,
            journal,
            tape,
            pending,
            backlog,
            most_backlog_bytes,
            written: Written::default(),
        };
        let deadline = Arc::<OnceLock<Instant>>::default();
        let is_run_over = Arc::new(AtomicBool::new(false));
        let is_stopping = {
            let (deadline, is_run_over) = (deadline.clone(), is_run_over.clone());
            move || {
                is_run_over.load(Ordering::Acquire)
                    || deadline.get().is_some_and(|at| Instant::now() > *at)
            }
        };
        let builder = thread::Builder::new().name("recorder".into()).stack_size(STACK_BYTES);
        Ok(Self { deadline, is_run_over, thread: builder.spawn(move || work.run(&is_stopping))? })
    }

    /// Call it after the run's last frame. It does not wait.
    pub fn stop(&self) {
        // Release: the recorder that sees this also sees the loop's last entry.
        self.is_run_over.store(true, Ordering::Release);
    }

    /// Call it once the loop has said that it marks the end. The mark itself may be lost in a gap.
    pub fn stop_at_mark(&self) {
        // The loop writes the mark within the frame in which it says so, and that may have to wait
        // for a processor.
        let _ = self.deadline.set(Instant::now() + MARK_TIMEOUT);
    }

    /// Whether [`Self::finish`] would not wait.
    pub fn is_finished(&self) -> bool {
        self.thread.is_finished()
    }

    /// Gives the disk up to `patience` to take the rest.
    pub fn finish(self, patience: Duration) -> Result<Written, Failure> {
        let began = Instant::now();
        let mut has_said = false;
        while !self.thread.is_finished() {
            if began.elapsed() > patience {
                return Err("the disk does not answer".into());
            } else if began.elapsed() > 2 * CHUNK_PERIOD && !std::mem::replace(&mut has_said, true)
            {
                info!("waiting for the disk to take the end of the recording");
            }
            thread::sleep(Duration::from_millis(1));
        }
        self.thread.join().map_err(|_| "the recorder panicked")?
    }
}

impl Work {
    /// Takes some entries. False if there were no more.
    fn read(&mut self) -> Result<bool, Failure> {
        let mut count = 0;
        while count < ENTRIES_AT_ONCE
            && let Some(entry) = self.journal.read()
        {
            count += 1;
            let annexed = match entry.event {
                Event::Annexed { place, .. } => self.client.annexed(*place),
                _ => None,
            };
            if let Some(gap) = self.tape.take(&entry, annexed.as_deref())? {
                self.count_gap(gap);
            }
        }
        self.client.hold_journal(Some(&self.journal));
        Ok(count == ENTRIES_AT_ONCE)
    }

    fn count_gap(&mut self, [first, last]: [u64; 2]) {
        self.written.gaps += 1;
        self.written.lost_frames += last + 1 - first.min(last);
        let seconds = |frame| frame as f64 / f64::from(self.client.rate_hz());
        let (from_s, to_s) = (seconds(first), seconds(last));
        warn!(
            "the disk did not keep up: the recording has a gap from {from_s:.3} s to {to_s:.3} s"
        );
    }

    /// Meanwhile the journal moves on, unless the loop is unpaced.
    fn await_room(&self, is_stopping: &dyn Fn() -> bool) {
        while self.backlog.bytes() > self.most_backlog_bytes && !is_stopping() {
            if self.backlog.refused_for() > REFUSAL_PATIENCE {
                self.client.hold_journal(None);
            }
            thread::sleep(Duration::from_millis(1));
        }
    }

    fn encode(&mut self, is_stopping: &dyn Fn() -> bool) -> Result<(), Failure> {
        let mut chunked = Instant::now();
        let mut ended = Instant::now();
        while !self.tape.is_cut() {
            self.await_room(is_stopping);
            let is_last_look = is_stopping();
            let has_more = self.read()?;
            let is_chunk_due = !self.pending.is_empty()
                || self.tape.has_new_channel()
                || chunked.elapsed() >= CHUNK_PERIOD;
            if is_chunk_due {
                chunked = Instant::now();
                self.tape.flush()?;
            }
            if is_chunk_due || ended.elapsed() >= ENDING_PERIOD {
                ended = Instant::now();
                self.backlog.push(&self.pending.take(), self.tape.ending());
            }
            match (has_more, is_last_look) {
                (true, _) => {}
                (false, true) => break,
                (false, false) => thread::sleep(POLL_PERIOD),
            }
        }
        if let Some(gap) = self.tape.finish()? {
            self.count_gap(gap);
        }
        Ok(())
    }

    fn run(mut self, is_stopping: &dyn Fn() -> bool) -> Result<Written, Failure> {
        let encoded = self.encode(is_stopping);
        drop(self.client);
        let bytes = self.backlog.close(&self.pending.take())?;
        encoded.map(|()| Written { bytes, ..self.written })
    }
}
