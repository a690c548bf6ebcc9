//! Where the loop leaves a rate group's job and finds its result.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, MutexGuard};

/// All that a rate group's thread works on: the job's inputs, the group's own state, and the result.
pub(crate) trait Job: Send + 'static {
    /// Turns the inputs into the result. That must depend on nothing but the inputs and the state.
    fn run(&mut self);
}

/// The loop locks the job only while it is not posted, and the rate group's thread only while it is.
/// So in a steady frame neither waits for the other.
pub(crate) struct Mailbox<J> {
    is_posted: AtomicBool,
    job: Mutex<J>,
}

impl<J: Job> Mailbox<J> {
    pub(crate) fn new(job: J) -> Self {
        Self { is_posted: AtomicBool::new(false), job: Mutex::new(job) }
    }

    /// This waits if the job is being run.
    pub(crate) fn lock(&self) -> MutexGuard<'_, J> {
        self.job.lock().expect("a rate group's thread has panicked")
    }
}

/// A [`Mailbox`] of any job, as the scheduler and the thread see it.
pub(crate) trait AnyMailbox: Send + Sync {
    /// Hands the job over, once its inputs have been written.
    fn post(&self);

    /// Whether a job has been posted, and is not finished.
    fn is_posted(&self) -> bool;

    /// Runs the job, if it is posted. Only one thread may call this at a time.
    fn run_posted_job(&self);
}

impl<J: Job> AnyMailbox for Mailbox<J> {
    fn post(&self) {
        self.is_posted.store(true, Release);
    }

    fn is_posted(&self) -> bool {
        self.is_posted.load(Acquire)
    }

    fn run_posted_job(&self) {
        if self.is_posted() {
            self.lock().run();
            self.is_posted.store(false, Release);
        }
    }
}
