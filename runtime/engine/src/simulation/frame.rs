//! One frame of the simulation, once its messages have been handled, and what goes around a frame.

use std::time::Duration;

use ironbird_world::elevation::Urgency;

use super::Simulation;
use super::component::mounted::FrameSchedule;
use super::entities::ComponentCursor;
use super::rate_groups::rate_group::{Capture, JobInputs};
use super::read_ahead::ReadAhead;
use super::services::borrow_services;
use crate::timing::stopwatch::FramePart;

/// Before the run, this is how often the loop looks whether the first frame's ground has been read.
const GROUND_POLL_PERIOD: Duration = Duration::from_millis(1);

/// Borrows the [`JobInputs`] from the fields of a `Simulation`, and leaves its rate groups free.
macro_rules! borrow_job_inputs {
    ($simulation:ident) => {
        &JobInputs {
            clock: &$simulation.clock,
            sim: &$simulation.properties,
            environment: &$simulation.environment,
            entities: &$simulation.entities,
            formations: &$simulation.formations,
        }
    };
}

impl Simulation {
    /// Runs one frame. A frozen one still moves the controls and the remote entities.
    pub(crate) fn step(&mut self) {
        self.run_early_events();
        let step_s = self.clock.step_s();
        self.stopwatch.enter(FramePart::EVENTS);
        self.properties.advance_controls(step_s);
        self.entities.advance_controls(step_s);
        self.cockpit.check_agreement(&mut self.properties, &mut self.entities, &mut self.outbox);

        let is_single_step = self.clock.take_single_step(&mut self.properties);
        if is_single_step || !self.clock.is_frozen(&self.properties) {
            self.run_due_events();
        }
        // This is asked again, because an event may have frozen the run.
        let time_advances = is_single_step || !self.clock.is_frozen(&self.properties);
        if time_advances {
            self.advance_time(step_s);
        }
        self.entities.publish_external_status();
        self.step_remote_entities();
        if time_advances {
            self.entities.observe(&self.remotes, step_s, borrow_services!(self));
        }

        self.stopwatch.enter(FramePart::PUBLISH);
        self.publish_entity_count();
        self.request_ground_ahead();
        self.entities.serve_streams(&self.clock, &self.remotes, &mut self.outbox);
        self.saving.requests.count_frame(step_s);
        if let Some(uploads) = &mut self.uploads {
            uploads.count_frame(step_s);
        }
        self.dispatch_outbox();
        self.rate_groups.end_frame(&mut self.properties, &mut self.outbox);
        self.dispatch_outbox();
        self.is_untouched_since_frame = true;
    }

    fn run_due_events(&mut self) {
        self.events.run_due(
            &self.clock,
            &mut self.properties,
            &mut self.entities,
            &self.remotes,
            &self.nodes,
            &mut self.outbox,
        );
        self.reset_if_requested();
    }

    /// Whether [`Self::run_early_events`] has something to do.
    pub(crate) fn has_early_events(&self) -> bool {
        self.is_untouched_since_frame
            && self.events.has_heavy_action_due(&self.clock)
            && !self.clock.is_frozen(&self.properties)
    }

    /// Runs the coming frame's events now, if one of them is heavy, so that a paced loop can do that
    /// between two frames. Whatever first changes the simulation after a frame calls this, so it makes
    /// no difference to the result when the loop does.
    pub(crate) fn run_early_events(&mut self) {
        if self.has_early_events() {
            self.run_due_events();
            self.dispatch_outbox();
        }
        self.is_untouched_since_frame = false;
    }

    /// Runs the weather, the formations and the components, and then each vehicle's controllers,
    /// actuators, dynamics and sensors.
    fn advance_time(&mut self, step_s: f64) {
        self.environment.update_weather(&self.properties, &self.clock);
        if !self.formations.is_empty() {
            self.stopwatch.enter(FramePart::FORMATIONS);
            let terrain = &self.environment.world().terrain;
            self.formations.step(
                &self.clock,
                terrain,
                &mut self.properties,
                &mut self.entities,
                &mut self.outbox,
            );
        }
        self.step_components();
        self.stopwatch.enter(FramePart::DYNAMICS);
        self.entities.fly(step_s, borrow_services!(self));
        self.environment.sky().advance(&mut self.properties, step_s);
        self.clock.advance(&mut self.properties);
    }

    /// What one component sends is handled before the next component runs.
    fn step_components(&mut self) {
        let schedule = FrameSchedule::of(&self.clock);
        let mut cursor = ComponentCursor::START;
        while let Some(next) =
            self.entities.step_components(cursor, schedule, borrow_services!(self))
        {
            self.stopwatch.enter(FramePart::MESSAGES);
            self.dispatch_outbox();
            cursor = next;
        }
    }

    fn step_remote_entities(&mut self) {
        if self.remotes.count() > 0 {
            self.stopwatch.enter(FramePart::REMOTES);
        }
        let centre_ecef_m = self.entities.all().first().map(|first| first.state().position());
        self.remotes.step(centre_ecef_m.unwrap_or_default(), &mut self.store, &mut self.outbox);
    }

    pub(super) fn publish_entity_count(&mut self) {
        self.entities.publish_count(
            &mut self.properties,
            self.remotes.count() + self.rate_groups.entity_count(),
        );
    }

    /// If `sim.reset` is set, starts the flight again. Time goes on, and the store, the wind and the
    /// sky stay as they are unless an event has changed them.
    pub(super) fn reset_if_requested(&mut self) {
        if !self.clock.take_reset_request(&mut self.properties) {
            return;
        }
        self.formations.finish_limit_check(&self.clock, &mut self.properties, &self.entities);
        self.events.reset(
            &self.clock,
            &mut self.properties,
            &mut self.entities,
            borrow_services!(self),
        );
        self.properties.reset();
        self.clock.reset();
        self.rate_groups.reset();
        self.environment.update_weather(&self.properties, &self.clock);
        self.entities.reset(borrow_services!(self));
        self.cockpit.require_agreement(&mut self.properties, &mut self.entities, &mut self.outbox);
    }

    /// Prepares for the messages that come before frame 0. Until [`Self::end_start_up`], levers are
    /// only noted. This waits for the first frame's ground.
    pub(crate) fn begin_start_up(&mut self) {
        while !self.is_ground_ready() {
            std::thread::sleep(GROUND_POLL_PERIOD);
        }
        self.cockpit.begin_wait(&mut self.properties);
        self.refresh_rate_groups(Capture::default());
    }

    /// Makes frame 0, with the levers and switches where they stand.
    pub(crate) fn end_start_up(&mut self, capture: Capture) {
        self.cockpit.check_agreement(&mut self.properties, &mut self.entities, &mut self.outbox);
        self.refresh_rate_groups(capture);
        self.is_untouched_since_frame = true;
    }

    /// Posts the rate groups' next jobs. Call this after each frame has been published. `on_posted` is
    /// given the index of each group that gets one.
    pub(crate) fn post_rate_group_jobs(&mut self, capture: Capture, on_posted: impl FnMut(usize)) {
        self.rate_groups.post_jobs(borrow_job_inputs!(self), capture, on_posted);
    }

    /// Brings the rate groups up to date on this thread. They simulate no further, and no job is left out.
    pub(super) fn refresh_rate_groups(&mut self, capture: Capture) {
        self.rate_groups.adopt_all_now(&mut self.properties, &mut self.outbox);
        self.rate_groups.post_refresh_jobs(borrow_job_inputs!(self), capture);
        self.rate_groups.adopt_all_now(&mut self.properties, &mut self.outbox);
    }

    /// Brings the code and the data of a frame into the caches. This changes nothing.
    pub(crate) fn warm_up(&mut self) {
        self.entities.warm_up(self.environment.world(), self.clock.step_s());
        self.remotes.warm_up();
    }

    /// There is nothing to read ahead unless the terrain is made of tiles.
    fn read_ahead(&self) -> Option<ReadAhead<'_>> {
        Some(ReadAhead {
            elevation: self.terrain().elevation()?,
            clock: &self.clock,
            sim: &self.properties,
            entities: &self.entities,
            remotes: &self.remotes,
            formations: &self.formations,
            events: &self.events,
            uploads: self.uploads.as_ref(),
        })
    }

    fn request_ground_ahead(&mut self) {
        self.read_ahead_frames += 1;
        if let Some(read_ahead) = self.read_ahead() {
            read_ahead.request_ahead(self.read_ahead_frames);
        }
    }

    /// Whether the next frame would find all the ground that it needs. What it lacks is requested.
    pub(crate) fn is_ground_ready(&self) -> bool {
        self.read_ahead().is_none_or(|read_ahead| read_ahead.request_for_frame())
    }

    /// Whether a message would find all the ground that it needs. What it lacks is requested.
    pub(crate) fn is_ground_ready_for(&self, message: &[u8]) -> bool {
        self.read_ahead()
            .is_none_or(|read_ahead| read_ahead.request_for_message(message, Urgency::Now))
    }
}
