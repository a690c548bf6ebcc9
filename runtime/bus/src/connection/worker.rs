//! The backend's handle on the thread of one connection.

use std::error::Error;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tracing::warn;

use super::link::{Counts, Link, MAX_QUEUED_FUNCTIONS, Remote, Report};
use super::supervisor::Supervisor;
use super::{Accessory, Factory};
use crate::client::Client;
use crate::name::BusName;

/// The stack is small, because all that is mapped when the loop starts is locked in memory.
const STACK_BYTES: usize = 512 << 10;
/// A connection that takes longer than this to start or to stop does not hold up the run.
const START_AND_STOP_TIMEOUT: Duration = Duration::from_secs(2);
const STOP_POLL_PERIOD: Duration = Duration::from_millis(1);

/// The thread of one connection.
pub struct Worker {
    name: String,
    is_stop_requested: Arc<AtomicBool>,
    report: Arc<Report>,
    thread: JoinHandle<Counts>,
}

impl Worker {
    /// Attaches a client, starts the thread, and returns once the connection has started.
    pub fn spawn(
        name: &str,
        bus: &BusName,
        factory: Factory,
        accessories: Vec<Box<dyn Accessory>>,
    ) -> Result<Self, Box<dyn Error>> {
        let name = name.escape_debug().to_string();
        let (function_sender, functions) = mpsc::sync_channel(MAX_QUEUED_FUNCTIONS);
        let (start_signal, start_receiver) = mpsc::channel();
        let is_stop_requested = Arc::new(AtomicBool::new(false));
        let report = Arc::<Report>::default();
        let link = Link {
            client: Client::attach(bus)?,
            remote: Remote(function_sender),
            counts: Counts::new(),
            report: report.clone(),
        };
        let supervisor = Supervisor {
            name: name.clone(),
            bus: bus.clone(),
            link,
            factory,
            accessories,
            running_accessories: 0,
            functions,
            start_signal: Some(start_signal),
            is_stop_requested: is_stop_requested.clone(),
        };
        let builder = thread::Builder::new().name(name.clone()).stack_size(STACK_BYTES);
        let thread = builder.spawn(|| supervisor.run())?;
        // Nothing is ever sent. The wait ends when the supervisor drops the sender.
        let _ = start_receiver.recv_timeout(START_AND_STOP_TIMEOUT);
        Ok(Self { name, is_stop_requested, report, thread })
    }

    /// What the connection had counted after a recent turn.
    pub fn counts(&self) -> Counts {
        self.report.counts.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Why the connection has refused the run, if it has.
    pub fn refusal(&self) -> Option<&str> {
        self.report.refusal.get().map(String::as_str)
    }

    /// A sentence for each thing that the scenario asks for and the connection has not done.
    pub fn shortfalls(&self) -> Vec<String> {
        self.report.shortfalls().values().cloned().collect()
    }

    /// Asks the connection to stop after its present turn, and does not wait for that.
    pub fn request_stop(&self) {
        self.is_stop_requested.store(true, Relaxed);
        self.thread.thread().unpark();
    }

    /// Stops the connection and returns its counts. A connection that hangs is left behind.
    pub fn finish(self) -> Counts {
        self.request_stop();
        let requested_at = Instant::now();
        while !self.thread.is_finished() {
            if requested_at.elapsed() > START_AND_STOP_TIMEOUT {
                warn!("connection `{}` did not stop", self.name);
                return Counts::from([("hung", 1)]);
            }
            thread::sleep(STOP_POLL_PERIOD);
        }
        self.thread.join().unwrap_or_default()
    }
}
