//! What the recorder has encoded and the disk has not yet taken, and the thread that writes it. So a
//! disk that pauses holds up neither the loop nor the reading of its journal.

use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tracing::{info, warn};

use super::disk::Disk;

const RETRY_PERIOD: Duration = Duration::from_millis(100);
const STACK_BYTES: usize = 128 << 10;

#[derive(Default)]
struct State {
    lasting: Vec<u8>,
    /// The newest provisional ending, if the disk does not have it yet.
    ending: Option<Vec<u8>>,
    /// The lasting bytes that are being written just now.
    in_hand: usize,
    /// Since when the disk has refused them.
    refused: Option<Instant>,
    is_closing: bool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

pub(super) struct Backlog {
    shared: Arc<Shared>,
    /// It gives the length of the file.
    thread: JoinHandle<io::Result<u64>>,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tries until the disk has taken all, or until it refuses the last of it.
    fn write(&self, mut disk: Disk) -> io::Result<u64> {
        let mut lasting = Vec::new();
        let mut ending = Vec::new();
        loop {
            let is_idle = |state: &mut State| state.ending.is_none() && state.refused.is_none();
            let mut state = self
                .changed
                .wait_while(self.lock(), is_idle)
                .unwrap_or_else(PoisonError::into_inner);
            lasting.append(&mut state.lasting);
            ending = state.ending.take().unwrap_or(ending);
            state.in_hand = lasting.len();
            let is_closing = state.is_closing;
            let refused = state.refused;
            drop(state);

            match disk.commit(&lasting, &ending) {
                Ok(()) if is_closing => return disk.sync().map(|()| disk.length),
                Err(error) if is_closing => return Err(error),
                Ok(()) => {
                    if refused.is_some() {
                        info!("the recording is being written again");
                    }
                    lasting = Vec::new();
                    let mut state = self.lock();
                    state.in_hand = 0;
                    state.refused = None;
                }
                Err(error) => {
                    if refused.is_none() {
                        warn!(
                            "cannot write the recording: {error}; the run goes on, and so will the recording if that is mended"
                        );
                        self.lock().refused = Some(Instant::now());
                    }
                    thread::sleep(RETRY_PERIOD);
                }
            }
        }
    }
}

impl Backlog {
    pub(super) fn start(disk: Disk) -> io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let theirs = shared.clone();
        let builder = thread::Builder::new().name("recording-disk".into()).stack_size(STACK_BYTES);
        Ok(Self { shared, thread: builder.spawn(move || theirs.write(disk))? })
    }

    /// `ending` takes the place of any that is waiting.
    pub(super) fn push(&self, lasting: &[u8], ending: Vec<u8>) {
        let mut state = self.shared.lock();
        state.lasting.extend_from_slice(lasting);
        state.ending = Some(ending);
        self.shared.changed.notify_one();
    }

    pub(super) fn bytes(&self) -> usize {
        let state = self.shared.lock();
        state.lasting.len() + state.in_hand
    }

    /// For how long the disk has been refusing.
    pub(super) fn refused_for(&self) -> Duration {
        self.shared.lock().refused.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Waits until the disk has taken the `last` bytes too, and gives the length of the file.
    pub(super) fn close(self, last: &[u8]) -> io::Result<u64> {
        let mut state = self.shared.lock();
        state.lasting.extend_from_slice(last);
        state.ending = Some(Vec::new());
        state.is_closing = true;
        drop(state);
        self.shared.changed.notify_one();
        self.thread.join().map_err(|_| io::Error::other("its writer panicked"))?
    }
}
