//! The body of a connection's thread. It runs the connection, and restarts it after a failure.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use tracing::warn;

use super::link::{Counts, Link, MAX_QUEUED_FUNCTIONS, QueuedFunction};
use super::{Accessory, Factory};
use crate::client::Client;
use crate::name::BusName;

/// The delay before a restart begins at this, and doubles while the failures go on.
const MIN_RESTART_DELAY: Duration = Duration::from_millis(100);
/// A connection that has run for longer than the longest delay gets the shortest one again.
const MAX_RESTART_DELAY: Duration = Duration::from_secs(5);

/// Keeps one connection running.
pub(super) struct Supervisor {
    pub(super) name: String,
    pub(super) bus: BusName,
    pub(super) link: Link,
    pub(super) factory: Factory,
    pub(super) accessories: Vec<Box<dyn Accessory>>,
    /// How many of the accessories, from the first on, have been started and not yet stopped.
    pub(super) running_accessories: usize,
    pub(super) functions: mpsc::Receiver<QueuedFunction>,
    /// Dropping this tells the spawning thread that the first attempt to start is over.
    pub(super) start_signal: Option<mpsc::Sender<()>>,
    pub(super) is_stop_requested: Arc<AtomicBool>,
}

impl Supervisor {
    /// Runs until a stop is requested, and returns the connection's counts.
    pub(super) fn run(mut self) -> Counts {
        let mut delay = MIN_RESTART_DELAY;
        loop {
            let started_at = Instant::now();
            let failure = match catch_unwind(AssertUnwindSafe(|| self.run_connection())) {
                Ok(Ok(())) => return self.link.counts,
                Ok(Err(error)) => format!("could not start: {error}"),
                Err(_) => "panicked".into(),
            };
            self.clean_up_after_failure();

            if started_at.elapsed() > MAX_RESTART_DELAY {
                delay = MIN_RESTART_DELAY;
            }
            warn!("connection `{}` {failure}; restarting it in {delay:?}", self.name);
            thread::park_timeout(delay);
            delay = MAX_RESTART_DELAY.min(delay * 2);
            if self.is_stop_requested.load(Relaxed) {
                return self.link.counts;
            }
        }
    }

    fn clean_up_after_failure(&mut self) {
        // An accessory may panic as it stops. Each attempt gets at least one accessory further.
        while catch_unwind(AssertUnwindSafe(|| self.stop_accessories())).is_err() {}
        self.start_signal = None;
        self.link.count("failures");
        // With a new client, the loop releases the old one's controls, and its handlers are gone.
        if let Ok(client) = Client::attach(&self.bus) {
            self.link.client = client;
        }
    }

    /// Makes a connection, and runs it from its start to its stop.
    fn run_connection(&mut self) -> Result<(), Box<dyn Error>> {
        self.link.client.introduce(&self.name);
        let mut connection = (self.factory)()?;
        connection.start(&mut self.link);
        for accessory in &mut self.accessories {
            accessory.start(&mut self.link);
            self.running_accessories += 1;
        }
        self.start_signal = None;

        while !self.is_stop_requested.load(Relaxed) {
            connection.turn(&mut self.link);
            for function in self.functions.try_iter().take(MAX_QUEUED_FUNCTIONS) {
                function(&mut *connection, &mut self.link);
            }
            if self.link.client.dispatch().is_ok_and(|lost| lost > 0) {
                self.link.count("journal_gaps");
            }
            self.publish_counts();
        }

        self.stop_accessories();
        connection.stop(&mut self.link);
        Ok(())
    }

    fn publish_counts(&self) {
        // A device's thread has a higher priority than the reader of these, and must not wait for it.
        if let Ok(mut published) = self.link.report.counts.try_lock()
            && *published != self.link.counts
        {
            published.clone_from(&self.link.counts);
        }
    }

    /// Stops the running accessories, in the reverse of the order in which they started.
    fn stop_accessories(&mut self) {
        while self.running_accessories > 0 {
            self.running_accessories -= 1;
            self.accessories[self.running_accessories].stop(&mut self.link);
        }
    }
}
