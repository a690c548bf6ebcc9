//! The swap barrier among hosts. As on one host, whoever arrived in the last round is waited for.
//!
//! A host is identified by the token of its session.

use std::collections::{BTreeMap, BTreeSet};

/// Whatever a host reports, nobody waits as if its rendered frame took longer than this.
const MAX_RENDER_TIME_US: u32 = 500_000;
const NS_PER_US: u64 = 1000;

/// A host's arrival in the present round.
struct Arrival {
    /// The host's own number for the round.
    round: u32,
    render_time_us: u32,
}

/// Permission for one host to swap.
#[derive(Debug, PartialEq)]
pub(super) struct SwapRelease {
    pub(super) host: u64,
    /// The host's own number for the round.
    pub(super) round: u32,
    /// How many hosts the round went on without.
    pub(super) dropped_hosts: u32,
}

#[derive(Default)]
pub(super) struct HostBarrier {
    /// The hosts that arrived in the last round.
    members: BTreeSet<u64>,
    /// The longest render time in the last round.
    last_max_render_time_us: u32,
    arrivals: BTreeMap<u64, Arrival>,
    /// When the wait for the absent members began.
    opened_ns: u64,
}

impl HostBarrier {
    pub(super) fn arrive(&mut self, host: u64, round: u32, render_time_us: u32, now_ns: u64) {
        // A newcomer is out of step, and must not use up the time that the members have. So the
        // wait starts anew with the first member.
        let is_first_member = self.members.contains(&host)
            && !self.arrivals.keys().any(|arrived| self.members.contains(arrived));
        if self.arrivals.is_empty() || is_first_member {
            self.opened_ns = now_ns;
        }
        let render_time_us = render_time_us.min(MAX_RENDER_TIME_US);
        self.arrivals.insert(host, Arrival { round, render_time_us });
    }

    pub(super) fn remove(&mut self, host: u64) {
        self.members.remove(&host);
        self.arrivals.remove(&host);
    }

    /// Ends the round if every member has arrived, or if the absent ones have had twice the longest
    /// render time. Returns the hosts that may swap, which are none while the round goes on.
    pub(super) fn end_round_if_due(&mut self, now_ns: u64) -> Vec<SwapRelease> {
        let render_times_us = self.arrivals.values().map(|arrival| arrival.render_time_us);
        let Some(max_render_time_us) = render_times_us.max() else { return Vec::new() };
        let absent = self.members.iter().filter(|member| !self.arrivals.contains_key(member));
        let dropped_hosts = absent.count() as u32;
        let slowest_us = max_render_time_us.max(self.last_max_render_time_us);
        let deadline_ns = self.opened_ns + 2 * NS_PER_US * u64::from(slowest_us);
        if dropped_hosts > 0 && now_ns < deadline_ns {
            return Vec::new();
        }

        self.members = self.arrivals.keys().copied().collect();
        self.last_max_render_time_us = max_render_time_us;
        std::mem::take(&mut self.arrivals)
            .into_iter()
            .map(|(host, arrival)| SwapRelease { host, round: arrival.round, dropped_hosts })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    fn release(host: u64, round: u32, dropped_hosts: u32) -> SwapRelease {
        SwapRelease { host, round, dropped_hosts }
    }

    #[test]
    fn members_wait_for_one_another_for_twice_the_longest_render_time_and_no_longer() {
        let mut barrier = HostBarrier::default();
        barrier.arrive(1, 10, 16_000, 0);
        assert_eq!(barrier.end_round_if_due(0), [release(1, 10, 0)]);

        // A newcomer waits for the member.
        barrier.arrive(2, 70, 20_000, 5 * MS);
        assert_eq!(barrier.end_round_if_due(5 * MS), []);
        barrier.arrive(1, 11, 16_000, 16 * MS);
        assert_eq!(barrier.end_round_if_due(16 * MS), [release(1, 11, 0), release(2, 70, 0)]);

        // The second host stays away. It is waited for once, for twice its 20 ms.
        barrier.arrive(1, 12, 16_000, 32 * MS);
        assert_eq!(barrier.end_round_if_due(71 * MS), []);
        assert_eq!(barrier.end_round_if_due(72 * MS), [release(1, 12, 1)]);
        barrier.arrive(1, 13, 16_000, 88 * MS);
        assert_eq!(barrier.end_round_if_due(88 * MS), [release(1, 13, 0)]);
    }
}
