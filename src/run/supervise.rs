//! The second phase of a run: does on the main thread all that needs a system call or a word to the
//! user, for as long as the loop runs.

use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};

use super::monitor::SUPERVISION_PERIOD;
use super::running::Running;
use crate::arguments::RunArguments;
use crate::progress::Progress;

pub(super) fn supervise(run: &mut Running, arguments: &RunArguments) {
    let mut progress = match run.schedule.frame_count {
        Some(frames) if arguments.unpaced => Some(Progress::new("flying", frames)),
        _ => None,
    };
    while !is_over(run) {
        thread::sleep(SUPERVISION_PERIOD);
        run.monitor.poll(run.enforcer.budget.watchdog());
        run.enforcer.enforce(&mut run.monitor);
        run.monitor.publish_status(&run.enforcer.budget, &run.workers);
        run.recordings.poll(&mut run.recording_orders, &run.monitor.client);
        run.displays.supervise();
        if let Some(progress) = &mut progress {
            progress.update(run.monitor.events.published_frames);
        }
        if must_stop(run) {
            run.stop.store(true, Relaxed);
        }
    }
}

/// A loop that has hung will never see the flag, so the run does not wait for it.
fn is_over(run: &Running) -> bool {
    let is_hung = run.monitor.timing.hang.is_some();
    run.loop_thread.is_finished() || (is_hung && run.stop.load(Relaxed))
}

fn must_stop(run: &Running) -> bool {
    run.enforcer.stop_reason.is_some()
        || run.delay_test.as_ref().is_some_and(JoinHandle::is_finished)
        || run.workers.refusal().is_some()
}
