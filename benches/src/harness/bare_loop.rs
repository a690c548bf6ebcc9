//! The loop's peer: a thread that keeps deadlines at 1,000 Hz and does nothing in them. It has the
//! loop's priority and processor.

use anyhow::Result;
use ironbird_bus::{monotonic_ns, sleep_until};
use rustix::thread::{CpuSet, sched_getaffinity};

use super::threads::{pin_to_cpus, set_realtime_priority, unless_panicked};

const RATE_HZ: u64 = 1000;
const PERIOD_NS: u64 = 1_000_000_000 / RATE_HZ;
const LOOP_PRIORITY: i32 = 80;

/// How a bare loop is run.
#[derive(Clone, Copy)]
pub(crate) struct BareLoop {
    pub(crate) seconds: u64,
    /// The loop wakes this long before each deadline, and spins for the rest.
    pub(crate) spin_us: u64,
    /// Deadlines fall this long after each whole millisecond. Those of Ironbird's loop fall at 500.
    pub(crate) phase_us: u64,
}

impl BareLoop {
    /// Runs the loop on a thread of its own, and returns how late it was for each deadline.
    pub(crate) fn latenesses_us(self) -> Result<Vec<f64>> {
        let thread = std::thread::spawn(move || self.keep_deadlines());
        unless_panicked(thread.join(), "the bare loop")?
    }

    fn keep_deadlines(self) -> Result<Vec<f64>> {
        let allowed_cpus = sched_getaffinity(None)?;
        let last_cpu = (0..CpuSet::MAX_CPU).rfind(|&cpu| allowed_cpus.is_set(cpu)).unwrap_or(0);
        pin_to_cpus(last_cpu..=last_cpu)?;
        // Filling with something other than zero touches every page before the timing starts.
        let mut latenesses_us = vec![1.0; (self.seconds * RATE_HZ) as usize];
        set_realtime_priority(LOOP_PRIORITY)?;

        let mut deadline_ns = monotonic_ns().next_multiple_of(PERIOD_NS) + self.phase_us * 1000;
        for lateness_us in &mut latenesses_us {
            deadline_ns += PERIOD_NS;
            sleep_until(deadline_ns - self.spin_us * 1000);
            let mut now_ns = monotonic_ns();
            while now_ns < deadline_ns {
                now_ns = monotonic_ns();
            }
            *lateness_us = (now_ns - deadline_ns) as f64 / 1e3;
        }
        Ok(latenesses_us)
    }
}

/// Returns how many deadlines were missed, which is to be late by more than a period.
pub(crate) fn count_missed(latenesses_us: &[f64]) -> f64 {
    let period_us = PERIOD_NS as f64 / 1e3;
    latenesses_us.iter().filter(|&&lateness_us| lateness_us > period_us).count() as f64
}
