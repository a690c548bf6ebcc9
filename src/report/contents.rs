//! All that a run's report says, whatever form it is written in.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use ironbird_engine::{Budget, BudgetVerdict, Grants, TimingMonitor};
use ironbird_io::cluster::HostStatistics;

use super::final_state::FinalState;
use super::transport_delay::TransportDelay;

pub(crate) struct Report {
    pub(crate) scenario: String,
    /// The argument of each `--set`.
    pub(crate) overrides: Vec<String>,
    /// The names of the scenario's channels, and of its boards and sockets that show the flight.
    pub(crate) outputs: Vec<String>,
    pub(crate) start_time: SystemTime,
    pub(crate) duration: Duration,
    pub(crate) rate_hz: u32,
    /// What the kernel granted the loop. This is `None` if the run was unpaced.
    pub(crate) grants: Option<Grants>,
    pub(crate) timing: TimingMonitor,
    pub(crate) budget: Budget,
    /// The miss that ended the run.
    pub(crate) stop_reason: Option<String>,
    /// How much was dropped, refused or skipped. No count here is zero.
    pub(crate) counts: BTreeMap<String, u64>,
    /// A sentence for each thing that a device, a node, a display or the recorder has left undone.
    pub(crate) not_done: Vec<String>,
    /// A sentence for each thing that the user should know and that fails nothing.
    pub(crate) warnings: Vec<String>,
    pub(crate) memory_mib: Option<f64>,
    pub(crate) final_state: FinalState,
    /// The mirrors of a cluster, by the names of their hosts.
    pub(crate) hosts: BTreeMap<String, HostStatistics>,
    /// Only `ironbird qualify` measures this.
    pub(crate) transport_delay: Option<TransportDelay>,
}

impl Report {
    pub(super) fn is_paced(&self) -> bool {
        self.grants.is_some()
    }

    /// Compares each series of times with its limit.
    pub(super) fn judge_budget(&self) -> BudgetVerdict<'_> {
        if self.is_paced() {
            self.budget.judge(&self.timing)
        } else {
            self.budget.judge_unpaced(&self.timing)
        }
    }

    /// Returns by how much an output's latency can be wrong because of the clock of the output's host.
    pub(super) fn uncertainty_us(&self, output: &str) -> f64 {
        let Some((_, host)) = output.rsplit_once('@') else { return 0.0 };
        self.hosts.get(host).map_or(0.0, |host| host.latency_uncertainty_us)
    }
}
