//! The thread that flies the swarms in a paced run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};

use crate::os;
use crate::simulation::Desk;

const STACK_BYTES: usize = 512 << 10;

/// It ends when this is dropped.
pub(crate) struct SwarmThread {
    stop: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl SwarmThread {
    /// A refusal of `priority` is not told, since the loop's own is.
    pub(crate) fn start(desk: Arc<Desk>, priority: u8) -> std::io::Result<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        let told = stop.clone();
        let serve = move || {
            let _ = (priority > 0).then(|| os::set_fifo(priority));
            while !told.load(Relaxed) {
                desk.work();
                thread::park();
            }
        };
        Ok(Self {
            stop,
            thread: thread::Builder::new()
                .name("swarms".into())
                .stack_size(STACK_BYTES)
                .spawn(serve)?,
        })
    }

    /// One futex wake.
    pub(crate) fn wake(&self) {
        self.thread.thread().unpark();
    }

    /// Only a panic ends it early.
    pub(crate) fn has_ended(&self) -> bool {
        self.thread.is_finished()
    }
}

impl Drop for SwarmThread {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        self.wake();
    }
}
