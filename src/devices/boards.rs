//! Reads serial boards with no simulation running, each on a thread of its own.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use ironbird_io::serial::{BoardStatus, InputSample, LampTest, Probe, SerialBoard};
use tracing::info;

/// How long a board has to boot and to send something.
const START_TIMEOUT: Duration = Duration::from_secs(5);

/// A board whose protocol does not mark the end of its inputs is taken to send them all in this time.
const FULL_REPORT_TIME: Duration = Duration::from_millis(1200);

/// Newer samples are dropped while this many are waiting.
const MAX_QUEUED_SAMPLES: usize = 4096;

/// Dropping this turns the boards' outputs off, and closes their ports.
pub(crate) struct Boards {
    readers: Vec<Arc<BoardReader>>,
    threads: Vec<JoinHandle<()>>,
    samples: Receiver<BoardSample>,
}

/// A value from the board of the section `[serial.LABEL]`.
pub(crate) struct BoardSample {
    pub(crate) label: String,
    pub(crate) input: InputSample,
}

/// What one board's thread shares with the command.
#[derive(Default)]
struct BoardReader {
    label: String,
    status: Mutex<BoardStatus>,
    is_ready: AtomicBool,
    should_stop: AtomicBool,
}

impl Boards {
    /// Starts reading `boards`, which are keyed by the labels of their sections.
    pub(crate) fn open(boards: IndexMap<String, SerialBoard>, lamp_test: LampTest) -> Self {
        let (sender, samples) = mpsc::sync_channel(MAX_QUEUED_SAMPLES);
        let mut readers = Vec::new();
        let mut threads = Vec::new();
        for (label, board) in boards {
            let reader = Arc::new(BoardReader { label, ..BoardReader::default() });
            readers.push(reader.clone());
            let sender = sender.clone();
            threads.push(thread::spawn(move || reader.run(board, lamp_test, &sender)));
        }
        Self { readers, threads, samples }
    }

    /// Returns whether every board has been read and has finished its lamp test, or has had its time.
    pub(crate) fn are_ready(&self) -> bool {
        self.readers.iter().all(|reader| reader.is_ready.load(Relaxed))
    }

    /// Returns the status of each board, by the label of its section.
    pub(crate) fn statuses(&self) -> IndexMap<&str, BoardStatus> {
        self.readers.iter().map(|reader| (&*reader.label, reader.lock_status().clone())).collect()
    }

    /// Takes the samples that have arrived since the last call.
    pub(crate) fn take_samples(&self) -> Vec<BoardSample> {
        self.samples.try_iter().take(MAX_QUEUED_SAMPLES).collect()
    }
}

impl Drop for Boards {
    fn drop(&mut self) {
        for reader in &self.readers {
            reader.should_stop.store(true, Relaxed);
        }
        for thread in self.threads.drain(..) {
            // A thread that has panicked has already printed why.
            let _ = thread.join();
        }
    }
}

impl BoardReader {
    fn run(&self, board: SerialBoard, lamp_test: LampTest, samples: &SyncSender<BoardSample>) {
        let mut probe = Probe::from(board);
        let started = Instant::now();
        let mut first_input = None;
        while !self.should_stop.load(Relaxed) {
            let tested_before = probe.status.outputs_tested;
            for input in probe.poll(lamp_test) {
                // `ironbird devices` never takes the samples, so a full queue is normal.
                let _ = samples.try_send(BoardSample { label: self.label.clone(), input });
            }
            let status = &probe.status;

            let has_tested_all = status.outputs_tested > status.outputs.len();
            if let Some(output) = &status.output_under_test
                && status.outputs_tested > tested_before
                && !has_tested_all
            {
                let label = self.label.escape_debug();
                info!("serial `{label}`: lamp test: `{}`", output.escape_debug());
            }

            if first_input.is_none() && !status.inputs.is_empty() {
                first_input = Some(Instant::now());
            }
            let has_reported = !status.inputs.is_empty()
                && first_input.is_some_and(|time| time.elapsed() > FULL_REPORT_TIME);
            let is_read = status.is_settled || has_reported || started.elapsed() > START_TIMEOUT;
            let is_tested =
                matches!(lamp_test, LampTest::Off) || has_tested_all || status.outputs.is_empty();
            *self.lock_status() = status.clone();
            self.is_ready.store(is_read && is_tested, Relaxed);
        }
    }

    fn lock_status(&self) -> MutexGuard<'_, BoardStatus> {
        self.status.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
