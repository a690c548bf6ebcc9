//! Keeps frames on absolute deadlines.

use ironbird_bus::{monotonic_ns, sleep_until};

use crate::margin::Margin;

const NS_PER_S: u64 = 1_000_000_000;
/// After a stall, this much is made up by running frames back to back. The rest is skipped.
const CATCH_UP_NS: u64 = 100_000_000;
const LEAST_REST_NS: u64 = 5_000;
/// With less than this to go, warming up could make the frame late.
pub(crate) const WARM_UP_NS: u64 = 30_000;
/// The kernel's tick falls on whole milliseconds, so deadlines are put halfway between them.
const TICK_NS: u64 = 1_000_000;
/// A stall's skipped deadlines are recorded in at most this many groups, to bound the work.
const STALL_GROUPS: u64 = 64;

pub(crate) trait Clock {
    fn now_ns(&mut self) -> u64;
    fn sleep_until(&mut self, time_ns: u64);
}

pub(crate) struct Monotonic;

impl Clock for Monotonic {
    fn now_ns(&mut self) -> u64 {
        monotonic_ns()
    }

    fn sleep_until(&mut self, time_ns: u64) {
        sleep_until(time_ns);
    }
}

/// The start of one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tick {
    pub(crate) deadline_ns: u64,
    /// When the sleep before it was to end.
    pub(crate) alarm_ns: u64,
    /// When that did end.
    pub(crate) woke_ns: u64,
    pub(crate) start_ns: u64,
    /// Deadlines before this one that get no frame.
    pub(crate) skipped: u64,
}

impl Tick {
    pub(crate) fn late_ns(&self) -> u64 {
        self.start_ns - self.deadline_ns
    }

    /// How many deadlines were missed, if its frame ended at `end_ns`.
    pub(crate) fn missed(&self, end_ns: u64, period_ns: u64) -> u64 {
        self.skipped + u64::from(end_ns - self.deadline_ns > period_ns)
    }

    /// How late it is for its own deadline and for those that were skipped, with how many have each
    /// figure. Left out, the deadlines that a stall swallowed would flatter the percentiles.
    pub(crate) fn latenesses(self, period_ns: u64) -> impl Iterator<Item = (u64, u64)> {
        let group = self.skipped.div_ceil(STALL_GROUPS).max(1);
        let swallowed = (0..self.skipped).step_by(group as usize).map(move |first| {
            let count = group.min(self.skipped - first);
            (self.late_ns() + (first + count) * period_ns, count)
        });
        [(self.late_ns(), 1)].into_iter().chain(swallowed)
    }
}

pub(crate) struct Pacer {
    rate_hz: u64,
    pub(crate) margin: Margin,
    origin_ns: u64,
    next: u64,
    woke_ns: u64,
}

impl Pacer {
    /// With no `spin_ns` it finds its own.
    pub(crate) fn new(rate_hz: u32, spin_ns: Option<u64>, now_ns: u64) -> Self {
        let rate_hz = u64::from(rate_hz);
        let origin_ns = now_ns.next_multiple_of(TICK_NS) + TICK_NS / 2;
        Self {
            rate_hz,
            margin: Margin::new(spin_ns, NS_PER_S / rate_hz),
            origin_ns,
            next: 1,
            woke_ns: now_ns,
        }
    }

    /// One period before the first deadline.
    pub(crate) fn origin_ns(&self) -> u64 {
        self.origin_ns
    }

    pub(crate) fn period_ns(&self) -> u64 {
        NS_PER_S / self.rate_hz
    }

    /// From the frame's number, so that a period that is no whole number of nanoseconds never drifts.
    fn deadline_ns(&self) -> u64 {
        let (seconds, frames) = (self.next / self.rate_hz, self.next % self.rate_hz);
        self.origin_ns + seconds * NS_PER_S + frames * NS_PER_S / self.rate_hz
    }

    /// Sleeps, then spins, until the next frame is due. `awake` runs between, and is
    /// told whether there is time to warm up.
    pub(crate) fn wait(&mut self, clock: &mut impl Clock, awake: impl FnOnce(bool)) -> Tick {
        let due_ns = self.deadline_ns();
        // The kernel stops a real-time thread that leaves it less than 5 %, so rest even when late.
        let now_ns = clock.now_ns();
        let rest_ns = ((now_ns - self.woke_ns) / 10).clamp(LEAST_REST_NS, self.period_ns());
        let alarm_ns = (due_ns - self.margin.ns()).max(now_ns + rest_ns);
        clock.sleep_until(alarm_ns);
        self.woke_ns = clock.now_ns();
        self.margin.note(self.woke_ns.saturating_sub(alarm_ns));
        awake(self.woke_ns + WARM_UP_NS < due_ns);
        let mut start_ns = clock.now_ns();
        // No pause instruction: a hypervisor takes a run of them as leave to run another guest.
        while start_ns < due_ns {
            start_ns = clock.now_ns();
        }
        let behind = (start_ns - due_ns) / self.period_ns();
        let skipped = behind.saturating_sub((CATCH_UP_NS / self.period_ns()).max(1));
        self.next += skipped;
        let tick = Tick {
            deadline_ns: self.deadline_ns().min(start_ns),
            alarm_ns,
            woke_ns: self.woke_ns,
            start_ns,
            skipped,
        };
        self.next += 1;
        tick
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reading it takes a microsecond.
    #[derive(Default)]
    struct Stepped {
        now_ns: u64,
        slept_ns: u64,
    }

    impl Clock for Stepped {
        fn now_ns(&mut self) -> u64 {
            self.now_ns += 1000;
            self.now_ns
        }

        fn sleep_until(&mut self, time_ns: u64) {
            self.slept_ns += time_ns.saturating_sub(self.now_ns);
            self.now_ns = self.now_ns.max(time_ns);
        }
    }

    #[test]
    fn deadlines_do_not_drift_at_a_rate_that_does_not_divide_a_second() {
        let (mut pacer, mut clock) = (Pacer::new(60, Some(10_000), 0), Stepped::default());
        let last = (0..60 * 600).map(|_| pacer.wait(&mut clock, |_| {})).last().unwrap();
        assert_eq!(last.deadline_ns, 600 * NS_PER_S + TICK_NS / 2);
        assert!(last.start_ns - last.deadline_ns < 1000);
    }

    #[test]
    fn stall_is_partly_caught_up_and_every_deadline_is_accounted_for() {
        let (mut pacer, mut clock) = (Pacer::new(1000, Some(100_000), 0), Stepped::default());
        pacer.wait(&mut clock, |_| {});
        clock.now_ns += NS_PER_S;
        let ticks: Vec<_> = (0..200).map(|_| pacer.wait(&mut clock, |_| {})).collect();
        let skipped: u64 = ticks.iter().map(|tick| tick.skipped).sum();
        let late = ticks.iter().filter(|tick| tick.start_ns - tick.deadline_ns >= 1_000_000);
        assert_eq!((skipped, late.count()), (900, 100));
        assert_eq!(ticks[199].deadline_ns, (1 + 200 + skipped) * 1_000_000 + TICK_NS / 2);
    }

    #[test]
    fn spin_takes_at_most_half_a_period() {
        let (mut pacer, mut clock) = (Pacer::new(10_000, Some(1_000_000), 0), Stepped::default());
        (0..100).for_each(|_| _ = pacer.wait(&mut clock, |_| {}));
        assert!(clock.slept_ns * 100 >= clock.now_ns * 48);
    }

    #[test]
    fn overrunning_loop_still_leaves_the_kernel_its_share() {
        let (mut pacer, mut clock) = (Pacer::new(1000, Some(100_000), 0), Stepped::default());
        for _ in 0..100 {
            pacer.wait(&mut clock, |_| {});
            clock.now_ns += 3_000_000;
        }
        assert!(clock.slept_ns * 100 > clock.now_ns * 5);
    }
}
