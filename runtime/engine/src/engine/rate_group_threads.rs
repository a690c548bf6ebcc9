//! The threads that run the rate groups' jobs in a paced run.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};

use ironbird_bus::{Backend, ClientId};

use crate::realtime::set_thread_priority;
use crate::simulation::Simulation;
use crate::simulation::rate_groups::RateGroups;
use crate::simulation::rate_groups::schedule::ScheduledGroup;
use crate::timing::Timing;

const STACK_BYTES: usize = 512 << 10;
/// This is room for any message about a late result.
const LATENESS_MESSAGE_BYTES: usize = 64;

/// The thread ends when this is dropped.
struct RateGroupThread {
    stop: Arc<AtomicBool>,
    handle: JoinHandle<()>,
}

impl RateGroupThread {
    fn start(scheduled: &ScheduledGroup, priority: u8) -> std::io::Result<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        let is_stopped = stop.clone();
        let mailbox = scheduled.mailbox().clone();
        let builder =
            thread::Builder::new().name(scheduled.group().descriptor().thread_name.into());
        let handle = builder.stack_size(STACK_BYTES).spawn(move || {
            // A refusal is not reported here, since that of the loop's own priority is.
            let _ = set_thread_priority(priority);
            while !is_stopped.load(Relaxed) {
                mailbox.run_posted_job();
                thread::park();
            }
        })?;
        Ok(Self { stop, handle })
    }

    /// This costs one futex wake.
    fn wake(&self) {
        self.handle.thread().unpark();
    }
}

impl Drop for RateGroupThread {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        self.wake();
    }
}

/// The threads, in the order of the simulation's rate groups. The loop runs the jobs of a group that
/// has no thread.
#[derive(Default)]
pub(super) struct RateGroupThreads(Vec<Option<RateGroupThread>>);

impl RateGroupThreads {
    /// Starts a thread for each group. Returns a sentence for each that could not be started.
    pub(super) fn start(&mut self, groups: &RateGroups, priority: u8) -> Vec<String> {
        let mut refusals = Vec::new();
        self.0.clear();
        for scheduled in groups.scheduled() {
            let started = RateGroupThread::start(scheduled, priority);
            if let Err(why) = &started {
                let title = scheduled.group().descriptor().thread_title;
                refusals.push(format!(
                    "{title} cannot start ({why}), so the loop flies them itself and may miss deadlines; \
                     raise the limit on tasks or on memory"
                ));
            }
            self.0.push(started.ok());
        }
        refusals
    }

    fn thread(&self, index: usize) -> Option<&RateGroupThread> {
        self.0.get(index)?.as_ref()
    }

    pub(super) fn wake(&self, index: usize) {
        if let Some(thread) = self.thread(index) {
            thread.wake();
        }
    }

    /// Runs the posted jobs that have no thread. Between two unpaced frames, they count towards neither.
    pub(super) fn run_jobs_without_thread(&self, groups: &RateGroups) {
        for (index, scheduled) in groups.scheduled().iter().enumerate() {
            if self.thread(index).is_none() {
                scheduled.mailbox().run_posted_job();
            }
        }
    }

    /// Tells the simulation when a result that is due is late, and when it no longer is. That depends
    /// on the wall clock, so it goes in as a message, which the journal holds for a rerun.
    pub(super) fn report_lateness(
        &self,
        simulation: &mut Simulation,
        backend: &mut Backend,
        timing: &mut Timing,
    ) {
        for (index, thread) in self.0.iter().enumerate() {
            let Some(thread) = thread else { continue };
            let scheduled = &simulation.rate_groups().scheduled()[index];
            // Only a panic ends a thread early. The loop then meets that panic when it adopts the result.
            let is_late = scheduled.mailbox().is_posted() && !thread.handle.is_finished();
            if !scheduled.is_due() || is_late == scheduled.is_late() {
                continue;
            }
            let mut buffer = [0; LATENESS_MESSAGE_BYTES];
            let message = scheduled.group().encode_lateness(is_late, &mut buffer);
            let outcome = simulation.handle(ClientId::LOOP, message);
            backend.journal_input(message, outcome);
            if is_late {
                timing.count_late_rate_group();
            }
        }
    }
}
