//! When a paced frame was due and when it started, and the deadlines that this cost.

/// A stall's skipped deadlines are recorded in at most this many groups, to bound the work.
const MAX_STALL_GROUPS: u64 = 64;

/// The times that led up to the start of one frame, on the monotonic clock.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct FrameStart {
    pub(crate) deadline_ns: u64,
    /// When the sleep before the frame was meant to end.
    pub(crate) alarm_ns: u64,
    /// When that sleep did end.
    pub(crate) woke_ns: u64,
    pub(crate) start_ns: u64,
    /// How many deadlines before this one get no frame.
    pub(crate) skipped: u64,
}

/// A number of deadlines for which a frame started equally late.
pub(crate) struct Lateness {
    pub(crate) late_ns: u64,
    pub(crate) deadlines: u64,
}

impl FrameStart {
    pub(crate) fn late_ns(&self) -> u64 {
        self.start_ns - self.deadline_ns
    }

    /// How much of the frame's lateness is due to a sleep that ended late.
    pub(crate) fn overslept_ns(&self) -> u64 {
        self.woke_ns.saturating_sub(self.alarm_ns.max(self.deadline_ns))
    }

    /// How many deadlines were missed, if the frame ended at `end_ns`.
    pub(crate) fn missed(&self, end_ns: u64, period_ns: u64) -> u64 {
        self.skipped + u64::from(end_ns - self.deadline_ns > period_ns)
    }

    /// How late the frame is for its own deadline, and for those that were skipped. If the skipped
    /// ones were left out, a stall would flatter the percentiles.
    pub(crate) fn latenesses(self, period_ns: u64) -> impl Iterator<Item = Lateness> {
        let group_size = self.skipped.div_ceil(MAX_STALL_GROUPS).max(1);
        let skipped = (0..self.skipped).step_by(group_size as usize).map(move |first| {
            let deadlines = group_size.min(self.skipped - first);
            Lateness { late_ns: self.late_ns() + (first + deadlines) * period_ns, deadlines }
        });
        std::iter::once(Lateness { late_ns: self.late_ns(), deadlines: 1 }).chain(skipped)
    }
}
