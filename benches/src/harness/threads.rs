//! Sets the priority and the processors of a benchmark's own threads, and collects their results.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use rustix::thread::{CpuSet, sched_setaffinity};

/// The real-time priority of a thread that stands in for hardware or observes the product.
/// Hardware does not wait for a processor, so such a thread must not either.
pub(crate) const OBSERVER_PRIORITY: i32 = 50;

/// Gives the calling thread a real-time priority.
pub(crate) fn set_realtime_priority(priority: i32) -> Result<()> {
    let parameters = libc::sched_param { sched_priority: priority };
    // SAFETY: the call only reads `parameters`, which outlives it. Process 0 is the calling thread.
    let status = unsafe { libc::sched_setscheduler(0, libc::SCHED_FIFO, &raw const parameters) };
    ensure!(status == 0, "this needs real-time priority");
    Ok(())
}

/// Keeps the calling thread to `cpus`.
pub(crate) fn pin_to_cpus(cpus: RangeInclusive<usize>) -> Result<()> {
    let mut set = CpuSet::new();
    for cpu in cpus {
        set.set(cpu);
    }
    Ok(sched_setaffinity(None, &set)?)
}

/// Turns the result of joining a thread into an error if the thread panicked. `thread_name` is the
/// subject of that error's message.
pub(crate) fn unless_panicked<T>(joined: std::thread::Result<T>, thread_name: &str) -> Result<T> {
    joined.ok().with_context(|| format!("{thread_name} panicked"))
}
