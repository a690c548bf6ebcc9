//! Keeps the loop's processor from halting between frames. A halted processor is slow to wake, and a
//! halted virtual one has been lent to another guest.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tracing::info;

use crate::helper_thread::{HelperThread, ThreadSetup};
use crate::os;
use crate::timing::frame_start::FrameStart;

/// Stands for no processor, while none is to be kept awake.
const NO_CPU: usize = usize::MAX;
/// A wake-up that makes its frame a quarter of a period late adds this to the score, and one that makes
/// it a whole period late adds twice as much. Each frame takes 1 off.
const LATE_WAKING_SCORE: u32 = 1000;
/// So this is reached by two misses in a second at 1,000 Hz, and never by a rate that a budget allows.
const MAX_SCORE: u32 = 3000;

/// Tells a host that is slow to wake the loop from one that is late now and then.
#[derive(Default)]
struct LatenessScore(u32);

impl LatenessScore {
    /// Takes in how late a sleep has ended for its deadline. Returns whether the host is slow.
    fn add(&mut self, late_ns: u64, period_ns: u64) -> bool {
        let weight = u32::from(late_ns > period_ns / 4) + u32::from(late_ns > period_ns);
        self.0 = self.0.saturating_sub(1) + weight * LATE_WAKING_SCORE;
        self.0 > MAX_SCORE
    }
}

pub(crate) struct KeepAwake {
    /// The processor on which the thread is to spin.
    cpu: Arc<AtomicUsize>,
    thread: HelperThread,
    /// This is `None` once the processor is kept awake.
    score: Option<LatenessScore>,
}

impl KeepAwake {
    /// `setting` is the key `realtime.keep_awake`. Returns `None` if no processor will be kept awake.
    pub(crate) fn start(setting: Option<bool>) -> Option<Self> {
        // Spinning would use up a quota of processor time, and the kernel would then stop the loop.
        let is_automatic = setting.is_none() && !os::has_processor_quota();
        if setting != Some(true) && !is_automatic {
            return None;
        }
        let cpu = Arc::new(AtomicUsize::new(NO_CPU));
        let wanted_cpu = cpu.clone();
        let setup = ThreadSetup { name: "keep-awake", priority: 0, stack_kib: 64 };
        let thread = HelperThread::start(setup, move || {
            if wanted_cpu.load(Relaxed) == NO_CPU {
                return;
            }
            if is_automatic {
                info!(
                    "this host wakes the loop late, so the loop now keeps its processor awake; \
                     `realtime.keep_awake = false` forbids that"
                );
            }
            spin_on(&wanted_cpu);
        });
        Some(Self { cpu, thread: thread.ok()?, score: is_automatic.then(LatenessScore::default) })
    }

    /// Call this on the loop's thread after each frame. Returns whether the processor is kept awake.
    pub(crate) fn follow(&mut self, start: FrameStart, period_ns: u64) -> bool {
        if let Some(score) = &mut self.score {
            if !score.add(start.overslept_ns(), period_ns) {
                return false;
            }
            self.score = None;
        }
        // A loop that is not pinned may be moved.
        let cpu = os::current_cpu();
        if self.cpu.load(Relaxed) != cpu && self.cpu.swap(cpu, Relaxed) == NO_CPU {
            self.thread.wake();
        }
        true
    }
}

impl Drop for KeepAwake {
    fn drop(&mut self) {
        self.cpu.store(NO_CPU, Relaxed);
    }
}

/// Spins below every other thread on whichever processor is wanted, until none is.
fn spin_on(wanted_cpu: &AtomicUsize) {
    if os::set_idle_priority().is_err() {
        return;
    }
    loop {
        let cpu = wanted_cpu.load(Relaxed);
        if cpu == NO_CPU || os::pin_to_cpu(cpu).is_err() {
            return;
        }
        // There is no `spin_loop` here: a hypervisor takes that hint as a request to run another guest.
        while wanted_cpu.load(Relaxed) == cpu {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD_NS: u64 = 1_000_000;

    /// The first frame in which the host counts as slow, if every `interval`th wake-up is so late.
    fn frame_found_slow(interval: u32, late_ns: u64) -> Option<u32> {
        let mut score = LatenessScore::default();
        (1..1_000_000)
            .find(|frame| score.add(if frame % interval == 0 { late_ns } else { 0 }, PERIOD_NS))
    }

    #[test]
    fn host_that_costs_more_deadlines_than_a_budget_allows_is_found_after_a_few() {
        assert_eq!(frame_found_slow(30, 2 * PERIOD_NS), Some(60));
        assert_eq!(frame_found_slow(30, PERIOD_NS / 2), Some(120));
        assert_eq!(frame_found_slow(1000, 2 * PERIOD_NS), Some(3000));
    }

    #[test]
    fn rare_or_slight_lateness_is_let_be() {
        assert_eq!(frame_found_slow(2000, 50 * PERIOD_NS), None);
        assert_eq!(frame_found_slow(1, PERIOD_NS / 5), None);
    }
}
