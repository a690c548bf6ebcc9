//! The logical time of a federate that is regulating or constrained. Time is a parameter.
//!
//! A pilot cannot wait for a grant. So logical time goes with the wall clock, in seconds, and the
//! federate keeps asking to advance to it. If the federation is slower, the grants fall behind, and
//! with them the updates that are in timestamp order. The flight does not.

use super::bridge::{Command, TimePolicy};

pub(super) struct LogicalTime {
    lookahead_s: Option<f64>,
    /// The logical time at `start_ns`.
    start_s: f64,
    /// This is `None` while time stands still, before the flight starts.
    start_ns: Option<u64>,
    granted_s: f64,
    is_advancing: bool,
}

impl LogicalTime {
    /// Returns `None` for a federate that is neither regulating nor constrained.
    pub(super) fn new(policy: TimePolicy, start_s: f64) -> Option<Self> {
        (policy != TimePolicy::default()).then_some(Self {
            lookahead_s: policy.lookahead_s,
            start_s,
            start_ns: None,
            granted_s: start_s,
            is_advancing: false,
        })
    }

    fn now_s(&self, now_ns: u64) -> Option<f64> {
        Some(self.start_s + now_ns.saturating_sub(self.start_ns?) as f64 / 1e9)
    }

    /// Lets time run, and gives the next request unless the last is still to be granted.
    pub(super) fn advance(&mut self, now_ns: u64) -> Option<Command> {
        self.start_ns.get_or_insert(now_ns);
        let time_s = self.now_s(now_ns)?;
        if self.is_advancing || time_s <= self.granted_s {
            return None;
        }
        self.is_advancing = true;
        Some(Command::AdvanceTime { time_s })
    }

    pub(super) fn take_grant(&mut self, time_s: f64) {
        self.granted_s = time_s;
        self.is_advancing = false;
    }

    /// The RTI has refused a request, so no grant will come for it.
    pub(super) fn take_refusal(&mut self) {
        self.is_advancing = false;
    }

    /// The time with which a regulating federate stamps what it sends now.
    pub(super) fn timestamp_s(&self, now_ns: u64) -> Option<f64> {
        Some(self.now_s(now_ns)? + self.lookahead_s?)
    }

    pub(super) fn granted_s(&self) -> f64 {
        self.granted_s
    }

    /// How far the granted time is behind the flight.
    pub(super) fn behind_s(&self, now_ns: u64) -> f64 {
        self.now_s(now_ns).map_or(0.0, |now_s| (now_s - self.granted_s).max(0.0))
    }
}
