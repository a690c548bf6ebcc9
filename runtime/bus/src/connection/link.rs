//! What a connection works with: its client, its entries in the run's report, and its queue.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};

use crate::client::Client;

pub(super) const MAX_QUEUED_FUNCTIONS: usize = 256;

/// How often each named thing has happened.
pub type Counts = BTreeMap<&'static str, u64>;

pub(super) type QueuedFunction = Box<dyn FnOnce(&mut dyn Any, &mut Link) + Send>;

/// Lets any thread queue functions for a connection's thread. It stays valid when the connection
/// is restarted.
#[derive(Clone)]
pub struct Remote(pub(super) mpsc::SyncSender<QueuedFunction>);

/// A function could not be queued.
#[derive(Debug, thiserror::Error)]
#[error("the connection has ended, or has {MAX_QUEUED_FUNCTIONS} functions waiting already")]
#[non_exhaustive]
pub struct QueueError;

impl Remote {
    /// Queues `function`, to run after the connection's present turn. Functions run in the order in
    /// which they were queued. Each is given the connection, which it can downcast.
    pub fn run(
        &self,
        function: impl FnOnce(&mut dyn Any, &mut Link) + Send + 'static,
    ) -> Result<(), QueueError> {
        self.0.try_send(Box::new(function)).map_err(|_| QueueError)
    }
}

/// What a connection's thread reports to the backend's main thread.
#[derive(Default)]
pub(super) struct Report {
    /// A copy of the connection's counts, as of a recent turn.
    pub(super) counts: Mutex<Counts>,
    /// Why the connection has refused the run.
    pub(super) refusal: OnceLock<String>,
    /// By subject, a sentence for each thing that the connection was asked to do and has not done.
    shortfalls: Mutex<BTreeMap<String, String>>,
}

impl Report {
    pub(super) fn shortfalls(&self) -> MutexGuard<'_, BTreeMap<String, String>> {
        self.shortfalls.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A connection's access to the bus and to the run's report.
pub struct Link {
    /// The connection's client of the bus.
    pub client: Client,
    pub(super) remote: Remote,
    pub(super) counts: Counts,
    pub(super) report: Arc<Report>,
}

impl Link {
    /// Reports that something which the scenario asks for has not been done or received, so that
    /// the run does not pass. `sentence` goes into the report, in place of any earlier one with the
    /// same `subject`.
    pub fn fall_short(&self, subject: &str, sentence: &str) {
        self.report.shortfalls().insert(subject.into(), sentence.into());
    }

    /// Withdraws what [`Self::fall_short`] has reported about `subject`.
    pub fn make_good(&self, subject: &str) {
        self.report.shortfalls().remove(subject);
    }

    /// Ends the run as one whose input is bad. Use it for a section of the scenario that cannot be
    /// honoured, where that shows only once the connection has started.
    pub fn refuse_run(&self, cause: &str) {
        self.report.refusal.get_or_init(|| cause.into());
    }

    /// Adds one to the count called `name` in the run's report, and returns the new count.
    pub fn count(&mut self, name: &'static str) -> u64 {
        self.count_many(name, 1)
    }

    /// Adds `amount` to the count called `name` in the run's report, and returns the new count.
    pub fn count_many(&mut self, name: &'static str, amount: u64) -> u64 {
        let count = self.counts.entry(name).or_default();
        *count += amount;
        *count
    }

    /// A handle with which other threads can queue functions for this connection.
    pub fn remote(&self) -> Remote {
        self.remote.clone()
    }
}
