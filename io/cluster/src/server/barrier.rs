//! The swap barrier among hosts. As on one host, whoever came to the last meeting is waited for.

use std::collections::{BTreeMap, BTreeSet};

/// Whatever a host says of itself, nobody waits as if a picture took longer.
const SLOWEST_US: u32 = 500_000;

#[derive(Default)]
pub(super) struct Barrier {
    members: BTreeSet<u64>,
    /// Of the members' last pictures.
    slowest_us: u32,
    /// Each host that has come, with its number for the meeting and its picture's time.
    present: BTreeMap<u64, (u32, u32)>,
    opened_ns: u64,
}

impl Barrier {
    pub(super) fn arrive(&mut self, host: u64, meeting: u32, took_us: u32, now_ns: u64) {
        // A newcomer is out of step, and must not use up the time that the members have.
        let has_member = self.present.keys().any(|own| self.members.contains(own));
        if self.present.is_empty() || self.members.contains(&host) && !has_member {
            self.opened_ns = now_ns;
        }
        self.present.insert(host, (meeting, took_us.min(SLOWEST_US)));
    }

    pub(super) fn forget(&mut self, host: u64) {
        self.members.remove(&host);
        self.present.remove(&host);
    }

    /// If the meeting is over: each host that may swap, its number for it, and how many were dropped.
    pub(super) fn close(&mut self, now_ns: u64) -> Vec<(u64, u32, u32)> {
        let Some(slowest_us) = self.present.values().map(|own| own.1).max() else {
            return Vec::new();
        };
        let absent =
            self.members.iter().filter(|own| !self.present.contains_key(own)).count() as u32;
        if absent > 0 && now_ns < self.opened_ns + 2000 * u64::from(slowest_us.max(self.slowest_us))
        {
            return Vec::new();
        }
        (self.members, self.slowest_us) = (self.present.keys().copied().collect(), slowest_us);
        std::mem::take(&mut self.present)
            .into_iter()
            .map(|(host, (meeting, _))| (host, meeting, absent))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_wait_for_one_another_for_twice_the_slowest_picture_and_no_longer() {
        const MS: u64 = 1_000_000;
        let mut barrier = Barrier::default();
        barrier.arrive(1, 10, 16_000, 0);
        assert_eq!(barrier.close(0), [(1, 10, 0)]);
        barrier.arrive(2, 70, 20_000, 5 * MS);
        assert_eq!(barrier.close(5 * MS), []);
        barrier.arrive(1, 11, 16_000, 16 * MS);
        assert_eq!(barrier.close(16 * MS), [(1, 11, 0), (2, 70, 0)]);
        barrier.arrive(1, 12, 16_000, 32 * MS);
        assert_eq!((barrier.close(71 * MS), barrier.close(72 * MS)), (vec![], vec![(1, 12, 1)]));
        barrier.arrive(1, 13, 16_000, 88 * MS);
        assert_eq!(barrier.close(88 * MS), [(1, 13, 0)]);
    }
}
