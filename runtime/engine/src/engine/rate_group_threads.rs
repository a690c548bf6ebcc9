//! The threads that run the rate groups' jobs in a paced run.

use ironbird_bus::{Backend, ClientId};

use crate::helper_thread::{HelperThread, ThreadSetup};
use crate::simulation::Simulation;
use crate::simulation::rate_groups::RateGroups;
use crate::timing::Timing;

/// This is room for any message about a late result.
const LATENESS_MESSAGE_BYTES: usize = 64;

/// The threads, in the order of the simulation's rate groups. The loop runs the jobs of a group that
/// has no thread.
#[derive(Default)]
pub(super) struct RateGroupThreads(Vec<Option<HelperThread>>);

impl RateGroupThreads {
    /// Starts a thread for each group. Returns a sentence for each that could not be started.
    pub(super) fn start(&mut self, groups: &RateGroups, priority: u8) -> Vec<String> {
        let mut refusals = Vec::new();
        self.0.clear();
        for scheduled in groups.scheduled() {
            let mailbox = scheduled.mailbox().clone();
            let name = scheduled.group().descriptor().thread_name;
            let setup = ThreadSetup { name, priority, stack_kib: 512 };
            let started = HelperThread::start(setup, move || mailbox.run_posted_job());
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

    fn thread(&self, index: usize) -> Option<&HelperThread> {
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
            // If the thread has panicked, the loop meets that panic when it adopts the result.
            let is_late = scheduled.mailbox().is_posted() && !thread.has_panicked();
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
