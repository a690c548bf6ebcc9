//! Keeps frames on absolute deadlines.

use ironbird_bus::{monotonic_ns, sleep_until};

use super::spin_margin::{SpinMargin, WARM_UP_NS};
use crate::timing::frame_start::FrameStart;

const NS_PER_S: u64 = 1_000_000_000;
/// After a stall, this much is made up by running frames back to back. The rest is skipped.
const MAX_CATCH_UP_NS: u64 = 100_000_000;
/// Even a late loop sleeps for this long between frames.
const MIN_REST_NS: u64 = 5_000;
/// The kernel's tick falls on whole milliseconds, so deadlines are put halfway between them.
const KERNEL_TICK_NS: u64 = 1_000_000;

/// The clock that paces frames. It is a parameter so that tests can step it.
pub(super) trait WallClock {
    fn now_ns(&mut self) -> u64;
    fn sleep_until(&mut self, time_ns: u64);
}

pub(super) struct MonotonicClock;

impl WallClock for MonotonicClock {
    fn now_ns(&mut self) -> u64 {
        monotonic_ns()
    }

    fn sleep_until(&mut self, time_ns: u64) {
        sleep_until(time_ns);
    }
}

pub(super) struct Pacer {
    rate_hz: u64,
    spin_margin: SpinMargin,
    origin_ns: u64,
    /// The number of the next deadline, counted from the origin.
    next_deadline: u64,
    /// When the last sleep ended.
    woke_ns: u64,
}

impl Pacer {
    /// With no `spin_ns`, the spin adapts to the machine.
    pub(super) fn new(rate_hz: u32, spin_ns: Option<u64>, now_ns: u64) -> Self {
        let rate_hz = u64::from(rate_hz);
        Self {
            rate_hz,
            spin_margin: SpinMargin::new(spin_ns, NS_PER_S / rate_hz),
            origin_ns: now_ns.next_multiple_of(KERNEL_TICK_NS) + KERNEL_TICK_NS / 2,
            next_deadline: 1,
            woke_ns: now_ns,
        }
    }

    /// The time one period before the first deadline.
    pub(super) fn origin_ns(&self) -> u64 {
        self.origin_ns
    }

    pub(super) fn period_ns(&self) -> u64 {
        NS_PER_S / self.rate_hz
    }

    /// How long the loop will spin before the next deadline.
    pub(super) fn spin_ns(&self) -> u64 {
        self.spin_margin.margin_ns()
    }

    /// When the loop should wake for the next frame.
    pub(super) fn planned_waking_ns(&self) -> u64 {
        self.next_deadline_ns() - self.spin_ns()
    }

    /// The deadline is worked out from its number, so that a period which is no whole number of
    /// nanoseconds never drifts.
    fn next_deadline_ns(&self) -> u64 {
        let seconds = self.next_deadline / self.rate_hz;
        let frames = self.next_deadline % self.rate_hz;
        self.origin_ns + seconds * NS_PER_S + frames * NS_PER_S / self.rate_hz
    }

    /// Sleeps, and then spins, until the next frame is due. `on_waking` runs between the two, and
    /// is told whether there is time to warm the caches.
    pub(super) fn wait(
        &mut self,
        clock: &mut impl WallClock,
        on_waking: impl FnOnce(bool),
    ) -> FrameStart {
        let due_ns = self.next_deadline_ns();
        // The kernel stops a real-time thread that leaves it less than 5 %, so the loop rests even when late.
        let now_ns = clock.now_ns();
        let rest_ns = ((now_ns - self.woke_ns) / 10).clamp(MIN_REST_NS, self.period_ns());
        let alarm_ns = self.planned_waking_ns().max(now_ns + rest_ns);
        clock.sleep_until(alarm_ns);
        self.woke_ns = clock.now_ns();
        self.spin_margin.record_wake_up(self.woke_ns.saturating_sub(alarm_ns));
        on_waking(self.woke_ns + WARM_UP_NS < due_ns);

        let mut start_ns = clock.now_ns();
        // There is no pause instruction here: a hypervisor takes a run of them as leave to run another guest.
        while start_ns < due_ns {
            start_ns = clock.now_ns();
        }

        let frames_behind = (start_ns - due_ns) / self.period_ns();
        let max_frames_behind = (MAX_CATCH_UP_NS / self.period_ns()).max(1);
        let skipped = frames_behind.saturating_sub(max_frames_behind);
        self.next_deadline += skipped;
        let deadline_ns = self.next_deadline_ns().min(start_ns);
        self.next_deadline += 1;
        FrameStart { deadline_ns, alarm_ns, woke_ns: self.woke_ns, start_ns, skipped }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A clock that takes a microsecond to read.
    #[derive(Default)]
    struct SteppedClock {
        now_ns: u64,
        slept_ns: u64,
    }

    impl WallClock for SteppedClock {
        fn now_ns(&mut self) -> u64 {
            self.now_ns += 1000;
            self.now_ns
        }

        fn sleep_until(&mut self, time_ns: u64) {
            self.slept_ns += time_ns.saturating_sub(self.now_ns);
            self.now_ns = self.now_ns.max(time_ns);
        }
    }

    fn wait_for_frames(
        pacer: &mut Pacer,
        clock: &mut SteppedClock,
        count: usize,
    ) -> Vec<FrameStart> {
        (0..count).map(|_| pacer.wait(clock, |_| {})).collect()
    }

    #[test]
    fn deadlines_do_not_drift_at_a_rate_that_does_not_divide_a_second() {
        let mut pacer = Pacer::new(60, Some(10_000), 0);
        let starts = wait_for_frames(&mut pacer, &mut SteppedClock::default(), 60 * 600);
        let last = starts.last().unwrap();
        assert_eq!(last.deadline_ns, 600 * NS_PER_S + KERNEL_TICK_NS / 2);
        assert!(last.late_ns() < 1000);
    }

    #[test]
    fn stall_is_partly_caught_up_and_every_deadline_is_accounted_for() {
        let mut pacer = Pacer::new(1000, Some(100_000), 0);
        let mut clock = SteppedClock::default();
        wait_for_frames(&mut pacer, &mut clock, 1);
        clock.now_ns += NS_PER_S;
        let starts = wait_for_frames(&mut pacer, &mut clock, 200);
        let skipped: u64 = starts.iter().map(|start| start.skipped).sum();
        assert_eq!(skipped, 900);
        assert_eq!(starts.iter().filter(|start| start.late_ns() >= 1_000_000).count(), 100);
        assert_eq!(starts[199].deadline_ns, (1 + 200 + skipped) * 1_000_000 + KERNEL_TICK_NS / 2);
    }

    #[test]
    fn spin_takes_at_most_half_a_period() {
        let mut pacer = Pacer::new(10_000, Some(1_000_000), 0);
        let mut clock = SteppedClock::default();
        wait_for_frames(&mut pacer, &mut clock, 100);
        assert!(clock.slept_ns * 100 >= clock.now_ns * 48);
    }

    #[test]
    fn overrunning_loop_still_leaves_the_kernel_its_share() {
        let mut pacer = Pacer::new(1000, Some(100_000), 0);
        let mut clock = SteppedClock::default();
        for _ in 0..100 {
            pacer.wait(&mut clock, |_| {});
            clock.now_ns += 3_000_000;
        }
        assert!(clock.slept_ns * 100 > clock.now_ns * 5);
    }
}
