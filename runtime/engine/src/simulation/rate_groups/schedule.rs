//! Decides in which frames one rate group's jobs are posted and their results adopted.

use std::sync::Arc;

use super::mailbox::AnyMailbox;
use super::rate_group::{Capture, Horizon, JobInputs, RateGroup};
use crate::simulation::outbox::Outbox;
use crate::simulation::properties::table::PropertyTable;

pub(crate) struct ScheduledGroup {
    pub(super) group: Box<dyn RateGroup>,
    mailbox: Arc<dyn AnyMailbox>,
    /// While a job is out, this is how many frames are left until its result is adopted.
    frames_left: Option<u32>,
    /// Whether a message has said that the result is late. It is then not adopted until another says
    /// that it no longer is.
    pub(super) is_late: bool,
    has_new_result: bool,
}

impl ScheduledGroup {
    pub(super) fn new(group: Box<dyn RateGroup>) -> Self {
        Self {
            mailbox: group.mailbox(),
            group,
            frames_left: None,
            is_late: false,
            has_new_result: false,
        }
    }

    pub(crate) fn group(&self) -> &dyn RateGroup {
        &*self.group
    }

    pub(crate) fn mailbox(&self) -> &Arc<dyn AnyMailbox> {
        &self.mailbox
    }

    /// Whether the coming frame is to adopt a result, if that is ready.
    pub(crate) fn is_due(&self) -> bool {
        self.frames_left.is_some_and(|frames| frames <= 1)
    }

    pub(crate) fn is_late(&self) -> bool {
        self.is_late
    }

    /// Whether a result has been adopted in this frame, and the next job is not yet posted.
    pub(crate) fn has_new_result(&self) -> bool {
        self.has_new_result
    }

    /// Posts the next job, unless one is out. Returns whether it did.
    pub(super) fn post_if_idle(&mut self, inputs: &JobInputs<'_>, capture: Capture) -> bool {
        if self.frames_left.is_some() {
            return false;
        }
        let frames = inputs.clock.frames_per_period(self.group.descriptor().rate_hz);
        self.group.prepare_job(inputs, Horizon::Ahead { frames }, capture);
        self.post(frames);
        true
    }

    /// Posts a job that simulates nothing. No other job may be out.
    pub(super) fn post_refresh(&mut self, inputs: &JobInputs<'_>, capture: Capture) {
        self.group.prepare_job(inputs, Horizon::Present, capture);
        self.post(0);
    }

    fn post(&mut self, frames: u32) {
        self.frames_left = Some(frames);
        self.has_new_result = false;
        self.mailbox.post();
    }

    /// Counts the end of a frame, and adopts the result if its time has come.
    pub(super) fn end_frame(&mut self, sim: &mut PropertyTable, outbox: &mut Outbox) {
        self.has_new_result = false;
        self.frames_left = self.frames_left.map(|frames| frames.saturating_sub(1));
        if self.frames_left == Some(0) && !self.is_late {
            self.adopt_now(sim, outbox);
        }
    }

    /// Adopts the result of the job that is out, if one is. A job that no thread has run is run here.
    pub(super) fn adopt_now(&mut self, sim: &mut PropertyTable, outbox: &mut Outbox) {
        if self.frames_left.take().is_none() {
            return;
        }
        self.mailbox.run_posted_job();
        self.group.adopt_result(sim, outbox);
        self.has_new_result = true;
        self.is_late = false;
    }
}
