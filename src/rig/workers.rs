//! Starts and stops the threads of a rig's connections.

use std::collections::BTreeMap;
use std::error::Error;

use ironbird_bus::{BusName, Counts, Factory, Worker};
use ironbird_engine::{RealtimeConfig, set_thread_priority};
use ironbird_io::descriptor::Priority;

use super::connections::PendingConnection;
use crate::failure::Failure;
use crate::plugins::Plugins;
use crate::process::spawn_failure;

/// The running connections.
#[derive(Default)]
pub(crate) struct Workers {
    running: Vec<NamedWorker>,
}

struct NamedWorker {
    /// The name of the connection's section.
    name: String,
    worker: Worker,
}

impl Workers {
    /// Starts the connections one after another. With no `realtime`, none asks for priority.
    pub(crate) fn start(
        bus: &BusName,
        connections: Vec<PendingConnection>,
        realtime: Option<&RealtimeConfig>,
        plugins: &Plugins,
    ) -> Result<Self, Failure> {
        let mut running = Vec::new();
        for PendingConnection { name, priority, mut factory } in connections {
            if let Some(realtime) = realtime {
                factory = with_priority(factory, fifo_priority(priority, realtime));
            }
            let worker = Worker::spawn(&name, bus, factory, plugins.make_accessories(&name));
            running.push(NamedWorker { name, worker: worker.map_err(explain_spawn_error)? });
        }
        Ok(Self { running })
    }

    /// Returns what the connections have counted so far, each count under `SECTION.NAME`.
    pub(crate) fn counts(&self) -> BTreeMap<String, u64> {
        let mut all = BTreeMap::new();
        for NamedWorker { name, worker } in &self.running {
            add_counts(&mut all, name, worker.counts());
        }
        all
    }

    /// Returns why a connection has refused the run, if one has.
    pub(crate) fn refusal(&self) -> Option<Failure> {
        self.running.iter().find_map(|named| named.worker.refusal()).map(Failure::bad_input)
    }

    /// Returns a sentence for each thing that the scenario asks of a connection and that is not done.
    pub(crate) fn not_done(&self) -> Vec<String> {
        self.running.iter().flat_map(|named| named.worker.shortfalls()).collect()
    }

    /// Asks every connection to stop, and does not wait.
    pub(crate) fn request_stop(&self) {
        for named in &self.running {
            named.worker.request_stop();
        }
    }

    /// Stops the connections, and returns their final counts.
    pub(crate) fn finish(self) -> BTreeMap<String, u64> {
        self.request_stop();
        let mut all = BTreeMap::new();
        for NamedWorker { name, worker } in self.running {
            add_counts(&mut all, &name, worker.finish());
        }
        all
    }
}

/// Returns the `SCHED_FIFO` priority for a class of connection, where 0 asks for none.
fn fifo_priority(priority: Priority, realtime: &RealtimeConfig) -> u8 {
    match priority {
        Priority::Normal => 0,
        Priority::Device => realtime.device_priority(),
        Priority::Cluster => realtime.cluster_priority,
    }
}

/// A factory runs on its connection's thread, so it can raise that thread's priority.
fn with_priority(mut factory: Factory, priority: u8) -> Factory {
    Box::new(move || {
        // A refusal is not logged here, because the loop is refused too and logs that.
        let _ = set_thread_priority(priority);
        factory()
    })
}

fn explain_spawn_error(error: Box<dyn Error>) -> Failure {
    match error.downcast() {
        Ok(io_error) => spawn_failure(*io_error),
        Err(other) => Failure::failed(other),
    }
}

fn add_counts(all: &mut BTreeMap<String, u64>, section: &str, counts: Counts) {
    for (name, count) in counts {
        all.insert(format!("{section}.{name}"), count);
    }
}
