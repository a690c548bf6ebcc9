//! The thread that reads the journal and writes the file.

use std::error::Error;
use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ironbird_bus::{BusName, Client, Event, JournalReader};
use tracing::{info, warn};

use super::disk::Disk;
use super::header::Header;
use super::tape::Tape;

/// So that a killed run loses less than a second.
const FLUSH_PERIOD: Duration = Duration::from_millis(500);
/// It polls, which costs the loop no wake.
const POLL_PERIOD: Duration = Duration::from_millis(10);
/// For how long an unpaced loop is held while the disk refuses.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(5);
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
    stop: Arc<AtomicBool>,
    thread: JoinHandle<Result<Written, Failure>>,
}

struct Work {
    client: Client,
    journal: JournalReader,
    tape: Tape,
    disk: Disk,
    written: Written,
}

impl Recorder {
    /// Starts recording a bus. `begin` has the loop start to journal for it, and gives the
    /// sequence of the first such frame.
    pub fn start(
        bus: &BusName,
        file: File,
        header: &Header,
        begin: impl FnOnce() -> Option<u64>,
    ) -> Result<Self, Failure> {
        let (mut client, disk) = (Client::attach(bus)?, Disk::new(file)?);
        client.introduce("recorder");
        let entities: Vec<_> =
            client.frame()?.entities.iter().map(|entity| entity.name.to_string()).collect();
        let journal = client.journal()?;
        client.hold_journal(Some(&journal));
        let first_sequence = begin().ok_or("the loop does not answer")?;
        let tape = Tape::new(disk.pending.clone(), header, &entities, first_sequence)?;
        let mut work = Work { client, journal, tape, disk, written: Written::default() };
        // A disk that is full already is better known before the flight.
        if work.disk.is_regular {
            let ending = work.tape.flush()?;
            work.disk.commit(ending).map_err(|why| format!("cannot write the recording: {why}"))?;
        }
        let stop = Arc::new(AtomicBool::new(false));
        let (builder, told) = (thread::Builder::new().name("recorder".into()), stop.clone());
        Ok(Self { stop, thread: builder.stack_size(STACK_BYTES).spawn(move || work.run(&told))? })
    }

    /// Call it after the last frame. It gives the disk up to `patience` to take the rest.
    pub fn finish(self, patience: Duration) -> Result<Written, Failure> {
        // Release: the recorder that sees this also sees the loop's last entry.
        self.stop.store(true, Ordering::Release);
        let (told, mut said) = (Instant::now(), false);
        while !self.thread.is_finished() {
            if told.elapsed() > patience {
                return Err("the disk does not answer".into());
            } else if told.elapsed() > 2 * FLUSH_PERIOD && !std::mem::replace(&mut said, true) {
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
            let annexed = if let Event::Annexed { place, .. } = entry.event {
                self.client.annexed(*place)
            } else {
                None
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

    /// Tries until the disk has taken it, or the run is over. Meanwhile the journal moves on.
    fn commit(&mut self, ending: &[u8], stop: &AtomicBool) -> io::Result<()> {
        let mut refused = None;
        loop {
            let last_try = stop.load(Ordering::Acquire);
            match self.disk.commit(ending.into()) {
                Ok(()) => break,
                Err(error) if last_try => return Err(error),
                Err(error) => {
                    let since = refused.get_or_insert_with(|| {
                        warn!("cannot write the recording: {error}; the run goes on, and so will the recording if that is mended");
                        Instant::now()
                    });
                    if since.elapsed() > REFUSAL_PATIENCE {
                        self.client.hold_journal(None);
                    }
                    thread::sleep(10 * POLL_PERIOD);
                }
            }
        }
        refused.inspect(|_| info!("the recording is being written again"));
        Ok(())
    }

    fn run(mut self, stop: &AtomicBool) -> Result<Written, Failure> {
        let mut flushed = Instant::now();
        loop {
            let stopping = stop.load(Ordering::Acquire);
            let more = self.read()?;
            if !self.disk.pending.is_empty() || flushed.elapsed() >= FLUSH_PERIOD {
                flushed = Instant::now();
                let ending = self.tape.flush()?;
                self.commit(&ending, stop)?;
            }
            match (more, stopping) {
                (true, _) => {}
                (false, true) => break,
                (false, false) => thread::sleep(POLL_PERIOD),
            }
        }
        if let Some(gap) = self.tape.finish()? {
            self.count_gap(gap);
        }
        self.commit(&[], stop)?;
        self.disk.sync()?;
        Ok(Written { bytes: self.disk.length, ..self.written })
    }
}
