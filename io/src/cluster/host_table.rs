//! What a cluster's server has measured of each host, for the run's report.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Hosts beyond this many are counted together.
const MAX_NAMED_HOSTS: usize = 256;

/// The statistics of one mirror's host.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct HostStatistics {
    /// Whether the host is connected now.
    pub present: bool,
    /// Whether the host may send messages to the loop.
    pub control: bool,
    /// How often the host has joined.
    pub joins: u64,
    /// How often the host has gone without saying so, or has been disconnected.
    pub losses: u64,
    /// How many frames have been sent to the host.
    pub frames: u64,
    /// How many bytes have been sent to the host, without Zenoh's and TCP's headers.
    pub bytes: u64,
    /// The backend's monotonic clock, less the host's.
    pub clock_offset_us: f64,
    /// The maximum error of `clock_offset_us`.
    pub clock_uncertainty_us: f64,
    /// The largest `clock_uncertainty_us` with which the host has measured a latency.
    pub latency_uncertainty_us: f64,
}

/// The statistics of each host that has joined, by name. Clones share one table, so any thread can
/// read it.
#[derive(Clone, Debug, Default)]
pub struct HostTable(Arc<Mutex<BTreeMap<String, HostStatistics>>>);

impl HostTable {
    /// Returns a copy of the table as it stands.
    pub fn hosts(&self) -> BTreeMap<String, HostStatistics> {
        self.lock().clone()
    }

    /// Changes the statistics of one host.
    pub fn update(&self, host: &str, change: impl FnOnce(&mut HostStatistics)) {
        let mut hosts = self.lock();
        let has_own_row = hosts.contains_key(host) || hosts.len() < MAX_NAMED_HOSTS;
        let row = if has_own_row { host } else { "(others)" };
        change(hosts.entry(row.into()).or_default());
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, HostStatistics>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
