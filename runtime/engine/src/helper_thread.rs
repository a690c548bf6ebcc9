//! A thread that does a job for the loop whenever the loop wakes it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle, Thread};

use crate::realtime::set_thread_priority;

/// What a helper thread is called, and what it is given.
#[derive(Clone, Copy)]
pub(crate) struct ThreadSetup<'a> {
    pub(crate) name: &'a str,
    /// Its `SCHED_FIFO` priority, or 0 for that of the thread which starts it.
    pub(crate) priority: u8,
    /// All of the stack is locked in memory, whether it is used or not.
    pub(crate) stack_kib: usize,
}

/// The thread ends when this is dropped.
pub(crate) struct HelperThread {
    stop: Arc<AtomicBool>,
    handle: JoinHandle<()>,
}

impl HelperThread {
    /// Starts a thread that calls `job` once, and again after each wake.
    pub(crate) fn start(
        setup: ThreadSetup<'_>,
        mut job: impl FnMut() + Send + 'static,
    ) -> io::Result<Self> {
        let ThreadSetup { name, priority, stack_kib } = setup;
        let stop = Arc::new(AtomicBool::new(false));
        let is_stopped = stop.clone();
        let builder = thread::Builder::new().name(name.into()).stack_size(stack_kib << 10);
        let handle = builder.spawn(move || {
            // A refusal is not reported here, since that of the loop's own priority is.
            let _ = set_thread_priority(priority);
            while !is_stopped.load(Relaxed) {
                job();
                thread::park();
            }
        })?;
        Ok(Self { stop, handle })
    }

    /// Unparking this thread wakes it.
    pub(crate) fn thread(&self) -> &Thread {
        self.handle.thread()
    }

    /// This costs one futex wake.
    pub(crate) fn wake(&self) {
        self.thread().unpark();
    }

    /// Only a panic ends the thread early.
    pub(crate) fn has_panicked(&self) -> bool {
        self.handle.is_finished()
    }
}

impl Drop for HelperThread {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        self.wake();
    }
}
