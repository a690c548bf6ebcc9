//! Work that takes longer than a step, and whose result is taken at a fixed later one.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use crate::os;

/// With no more drones than this, it is quick enough to do at once.
const FEW: usize = 1000;

/// How it shares the processors with the swarms' thread.
#[derive(Clone, Copy)]
pub(super) enum Haste {
    /// Just below that thread, so that displays cannot make it late.
    Soon,
    /// It may take seconds, so it gets no real-time priority.
    Leisurely,
}

pub(super) enum Errand<T> {
    Done(T),
    Running(JoinHandle<T>),
}

impl<T: Send + 'static> Errand<T> {
    pub(super) fn start<W: FnOnce() -> T + Send + 'static>(
        drones: usize,
        haste: Haste,
        work: W,
    ) -> Self {
        if drones <= FEW {
            return Self::Done(work());
        }
        // The work is shared, so that it is not lost with a thread that cannot start.
        let shared = Arc::new(Mutex::new(Some(work)));
        let take_and_do = |shared: &Mutex<Option<_>>| {
            let work: Option<W> = shared.lock().unwrap_or_else(PoisonError::into_inner).take();
            work.expect("only one takes it")()
        };
        let theirs = shared.clone();
        let spawned = thread::Builder::new().name("swarm-errand".into()).spawn(move || {
            os::lower_priority(matches!(haste, Haste::Soon));
            take_and_do(&theirs)
        });
        spawned.map_or_else(|_| Self::Done(take_and_do(&shared)), Self::Running)
    }

    /// If that has to wait, the swarms' result is late, and is counted so.
    pub(super) fn finish(self) -> T {
        match self {
            Self::Done(result) => result,
            Self::Running(thread) => {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }
        }
    }
}
