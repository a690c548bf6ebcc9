//! Starts and stops the connections' threads.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use ironbird_bus::{BusName, Counts, Factory, Worker};
use ironbird_engine::{Engine, RealtimeConfig, hurry};

use super::MONITOR_PERIOD;
use crate::Plugins;
use crate::failure::Failure;
use crate::scenario::Connections;

/// Has the threads of joysticks, panels and the cluster ask for real-time priority.
pub(super) fn with_priorities(
    connections: Connections,
    kinds: &BTreeMap<String, String>,
    realtime: Option<&RealtimeConfig>,
) -> Connections {
    let hurried = |(name, mut factory): (String, Factory)| {
        let priority = realtime.map_or(0, |own| match kinds.get(&name).unwrap_or(&name).as_str() {
            "cluster" => own.cluster_priority,
            "joystick" | "serial" => own.device_priority(),
            _ => 0,
        });
        // A factory runs on its connection's thread. A refusal is not told, since the loop's own is.
        let factory: Factory = Box::new(move || {
            let _ = hurry(priority);
            factory()
        });
        (name, factory)
    };
    connections.into_iter().map(hurried).collect()
}

/// Keeps the rings empty during `start`, so that no rig is too large to be right in frame 0.
pub(super) fn while_gathering<T>(
    engine: &mut Engine,
    start: impl FnOnce() -> Result<T, Failure>,
) -> Result<T, Failure> {
    let (starting, is_starting) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let gather = move || {
            while is_starting.recv_timeout(MONITOR_PERIOD) == Err(RecvTimeoutError::Timeout) {
                engine.gather();
            }
        };
        thread::Builder::new().spawn_scoped(scope, gather).map_err(super::no_thread)?;
        let _until_started = starting;
        start()
    })
}

pub(crate) fn start_workers(
    bus: &BusName,
    connections: Connections,
    plugins: &Plugins,
) -> Result<Vec<(String, Worker)>, Failure> {
    let start =
        |(name, factory): (String, _)| {
            let worker = Worker::spawn(&name, bus, factory, plugins.accessories_for(&name))
                .map_err(|why| match why.downcast() {
                    Ok(refusal) => super::no_thread(*refusal),
                    Err(other) => Failure::failed(other),
                })?;
            Ok((name, worker))
        };
    connections.into_iter().map(start).collect()
}

fn titled(name: &str, counts: Counts) -> impl Iterator<Item = (String, u64)> + use<> {
    let name = name.to_owned();
    counts.into_iter().map(move |(what, count)| (format!("{name}.{what}"), count))
}

/// What the connections have counted so far.
pub(super) fn counts_of(workers: &[(String, Worker)]) -> BTreeMap<String, u64> {
    workers.iter().flat_map(|(name, worker)| titled(name, worker.counts())).collect()
}

/// Why a connection has refused the run, if one has.
pub(super) fn refusal_of(workers: &[(String, Worker)]) -> Option<Failure> {
    let cause = workers.iter().find_map(|(_, worker)| worker.refusal())?;
    Some(Failure::BadInput(cause.into()))
}

/// What the connections have not done of what the scenario asks.
pub(super) fn shortfalls_of(workers: &[(String, Worker)]) -> Vec<String> {
    workers.iter().flat_map(|(_, worker)| worker.shortfalls()).collect()
}

/// Stops the connections, and gives what they counted.
pub(crate) fn finish_workers(workers: Vec<(String, Worker)>) -> BTreeMap<String, u64> {
    workers.iter().for_each(|(_, worker)| worker.request_stop());
    workers.into_iter().flat_map(|(name, worker)| titled(&name, worker.finish())).collect()
}
