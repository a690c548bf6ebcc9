//! Work that takes longer than a step of the swarms, and whose result is taken at a fixed later step.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use crate::os;

/// With no more drones than this, the work is quick enough to do at once.
const MAX_DRONES_WITHOUT_THREAD: usize = 1000;

/// How a task shares the processors with the swarms' thread.
#[derive(Clone, Copy)]
pub(super) enum TaskPriority {
    /// It runs just below that thread, so that displays cannot make it late.
    BelowSwarms,
    /// It may take seconds, so it gets no real-time priority.
    Ordinary,
}

pub(super) enum BackgroundTask<T> {
    Done(T),
    Running(JoinHandle<T>),
}

fn take_and_run<T>(work: &Mutex<Option<impl FnOnce() -> T>>) -> T {
    let work = work.lock().unwrap_or_else(PoisonError::into_inner).take();
    work.expect("only one thread takes it")()
}

impl<T: Send + 'static> BackgroundTask<T> {
    pub(super) fn start(
        drone_count: usize,
        priority: TaskPriority,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Self {
        if drone_count <= MAX_DRONES_WITHOUT_THREAD {
            return Self::Done(work());
        }
        // The work is shared, so that it is not lost with a thread that cannot start.
        let shared = Arc::new(Mutex::new(Some(work)));
        let for_thread = shared.clone();
        let spawned = thread::Builder::new().name("swarm-errand".into()).spawn(move || {
            match priority {
                TaskPriority::BelowSwarms => os::lower_priority_by_one(),
                TaskPriority::Ordinary => os::drop_realtime_priority(),
            }
            take_and_run(&for_thread)
        });
        match spawned {
            Ok(thread) => Self::Running(thread),
            Err(_) => Self::Done(take_and_run(&shared)),
        }
    }

    /// Takes the result. If that has to wait, the swarms' own result is late, and is counted so.
    pub(super) fn finish(self) -> T {
        match self {
            Self::Done(result) => result,
            Self::Running(thread) => {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }
        }
    }
}
