//! What a cluster's server has measured of each host, for the run's report.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// What has become of one mirror's host.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct HostFigures {
    /// Whether it is there now.
    pub present: bool,
    /// Whether it may send.
    pub control: bool,
    /// How often it has joined.
    pub joins: u64,
    /// How often it has gone without a word, or been sent away.
    pub losses: u64,
    /// Sent to it.
    pub frames: u64,
    /// Sent to it, without Zenoh's and TCP's headers.
    pub bytes: u64,
    /// The backend's monotonic clock, less its own.
    pub clock_offset_us: f64,
    /// The most by which that can be wrong.
    pub clock_uncertainty_us: f64,
    /// The most that this was while it measured a latency.
    pub latency_uncertainty_us: f64,
}

/// The figures of each host that has joined, by name, for any thread to read.
#[derive(Clone, Debug, Default)]
pub struct Roster(Arc<Mutex<BTreeMap<String, HostFigures>>>);

impl Roster {
    /// Names past this many are counted together.
    const MAX_NAMES: usize = 256;

    /// As they stand.
    pub fn hosts(&self) -> BTreeMap<String, HostFigures> {
        self.lock().clone()
    }

    /// Changes the figures of one host.
    pub fn note(&self, host: &str, change: impl FnOnce(&mut HostFigures)) {
        let mut hosts = self.lock();
        let host = if hosts.contains_key(host) || hosts.len() < Self::MAX_NAMES {
            host
        } else {
            "(others)"
        };
        change(hosts.entry(host.into()).or_default());
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, HostFigures>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
