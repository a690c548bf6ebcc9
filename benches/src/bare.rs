//! The loop's peer: a thread that keeps deadlines at 1,000 Hz and does nothing in them.

use anyhow::{Context, Result, ensure};
use ironbird_bus::{monotonic_ns, sleep_until};

const PERIOD_NS: u64 = 1_000_000;

/// Gives the calling thread a real-time priority.
pub(crate) fn hurry(priority: i32) -> Result<()> {
    let priority = libc::sched_param { sched_priority: priority };
    // SAFETY: it only reads `priority`, and 0 is this thread.
    ensure!(
        unsafe { libc::sched_setscheduler(0, libc::SCHED_FIFO, &raw const priority) } == 0,
        "this needs real-time priority"
    );
    Ok(())
}

/// How late it was for each deadline, in µs. It has the loop's priority and processor, and its
/// deadlines fall `phase_us` after each millisecond. The loop's fall at 500.
pub(crate) fn latenesses_us(seconds: u64, spin_us: u64, phase_us: u64) -> Result<Vec<f64>> {
    let keep = move || {
        let (allowed, mut last) =
            (rustix::thread::sched_getaffinity(None)?, rustix::thread::CpuSet::new());
        last.set(
            (0..rustix::thread::CpuSet::MAX_CPU).rfind(|&cpu| allowed.is_set(cpu)).unwrap_or(0),
        );
        rustix::thread::sched_setaffinity(None, &last)?;
        let mut all = vec![1.0; (seconds * 1000) as usize];
        hurry(80)?;
        let mut due_ns = monotonic_ns().next_multiple_of(PERIOD_NS) + phase_us * 1000;
        for late_us in &mut all {
            due_ns += PERIOD_NS;
            sleep_until(due_ns - spin_us * 1000);
            let now_ns = std::iter::repeat_with(monotonic_ns)
                .find(|&now_ns| now_ns >= due_ns)
                .unwrap_or(due_ns);
            *late_us = (now_ns - due_ns) as f64 / 1e3;
        }
        Ok(all)
    };
    std::thread::spawn(keep).join().ok().context("the bare loop panicked")?
}

pub(crate) fn missed(latenesses_us: &[f64]) -> f64 {
    latenesses_us.iter().filter(|&&late_us| late_us > PERIOD_NS as f64 / 1e3).count() as f64
}
