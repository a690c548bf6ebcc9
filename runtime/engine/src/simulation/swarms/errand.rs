//! Work that takes longer than a step, and whose result is taken at a fixed later one.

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
    pub(super) fn start(
        drones: usize,
        haste: Haste,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Self {
        if drones <= FEW {
            return Self::Done(work());
        }
        let spawned = thread::Builder::new().name("swarm-errand".into()).spawn(move || {
            os::lower_priority(matches!(haste, Haste::Soon));
            work()
        });
        Self::Running(spawned.expect("a thread can be started"))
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
