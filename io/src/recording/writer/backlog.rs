//! The bytes that have been encoded and are not yet on the disk, and the thread that writes them.
//!
//! Because of the backlog, a disk that pauses holds up neither the loop nor the reading of its
//! journal.

use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tracing::{info, warn};

use super::disk::DiskFile;

const RETRY_PERIOD: Duration = Duration::from_millis(100);
const STACK_BYTES: usize = 128 << 10;

#[derive(Default)]
struct State {
    /// Bytes that stay in the file, and that the thread has not taken yet.
    permanent: Vec<u8>,
    /// The newest provisional ending, if the thread has not taken it yet.
    ending: Option<Vec<u8>>,
    /// How many permanent bytes the thread is writing just now.
    bytes_in_flight: usize,
    /// When writes began to fail, if they still do.
    failing_since: Option<Instant>,
    is_closing: bool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

pub(super) struct Backlog {
    shared: Arc<Shared>,
    /// The thread returns the length of the file.
    thread: JoinHandle<io::Result<u64>>,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until there is something new to write, or a failed write to try again.
    fn wait_for_work(&self) -> MutexGuard<'_, State> {
        let is_idle = |state: &mut State| state.ending.is_none() && state.failing_since.is_none();
        self.changed.wait_while(self.lock(), is_idle).unwrap_or_else(PoisonError::into_inner)
    }

    /// Writes until the backlog is closed. Only a failure of the last write is an error.
    fn write_until_closed(&self, mut file: DiskFile) -> io::Result<u64> {
        let mut permanent = Vec::new();
        let mut ending = Vec::new();
        loop {
            let mut state = self.wait_for_work();
            permanent.append(&mut state.permanent);
            if let Some(newest) = state.ending.take() {
                ending = newest;
            }
            state.bytes_in_flight = permanent.len();
            let is_closing = state.is_closing;
            let was_failing = state.failing_since.is_some();
            drop(state);

            match file.commit(&permanent, &ending) {
                Ok(()) if is_closing => return file.close(),
                Err(error) if is_closing => return Err(error),
                Ok(()) => {
                    if was_failing {
                        info!("the recording is being written again");
                    }
                    // Unlike clearing the buffer, this frees what it grew to during a stall.
                    permanent = Vec::new();
                    let mut state = self.lock();
                    state.bytes_in_flight = 0;
                    state.failing_since = None;
                }
                Err(error) => {
                    if !was_failing {
                        warn!(
                            "cannot write the recording: {error}; the run goes on, and so will the recording if that is mended"
                        );
                        self.lock().failing_since = Some(Instant::now());
                    }
                    thread::sleep(RETRY_PERIOD);
                }
            }
        }
    }
}

impl Backlog {
    pub(super) fn start(file: DiskFile) -> io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let for_thread = shared.clone();
        let builder = thread::Builder::new().name("recording-disk".into()).stack_size(STACK_BYTES);
        let thread = builder.spawn(move || for_thread.write_until_closed(file))?;
        Ok(Self { shared, thread })
    }

    /// Queues `permanent`. The provisional `ending` replaces any that is still waiting.
    pub(super) fn push(&self, permanent: &[u8], ending: Vec<u8>) {
        let mut state = self.shared.lock();
        state.permanent.extend_from_slice(permanent);
        state.ending = Some(ending);
        self.shared.changed.notify_one();
    }

    pub(super) fn unwritten_bytes(&self) -> usize {
        let state = self.shared.lock();
        state.permanent.len() + state.bytes_in_flight
    }

    /// For how long writes have been failing.
    pub(super) fn failing_for(&self) -> Duration {
        self.shared.lock().failing_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Queues the file's `last_bytes`, waits until all is on the disk, and returns the file's
    /// length.
    pub(super) fn close(self, last_bytes: &[u8]) -> io::Result<u64> {
        let mut state = self.shared.lock();
        state.permanent.extend_from_slice(last_bytes);
        state.ending = Some(Vec::new());
        state.is_closing = true;
        drop(state);
        self.shared.changed.notify_one();
        self.thread.join().map_err(|_| io::Error::other("its writer panicked"))?
    }
}
