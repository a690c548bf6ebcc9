//! Checks what a swarm really flies against its limits, and finds the ground under each drone.
//!
//! It works on spans of several steps. Each span is checked in the background while the next is flown,
//! so what follows from one span comes in at the end of the next.

use std::sync::Arc;

use glam::{DAffine3, DVec3};
use ironbird_flight::LocalGround;
use ironbird_flight::formation::LocalFrame;
use ironbird_flight::safety::{Interval, LimitCheck, Limits, MotionSample, PairIndexes};
use ironbird_flight::swarm::{STEP_S, Swarm};

use super::background_task::{BackgroundTask, TaskPriority};

/// A span is a tenth of a second. For a large swarm it is longer, so as to take a tenth of a core.
const MIN_SPAN_STEPS: usize = 10;
const DRONES_PER_SPAN_STEP: usize = 2000;
/// The ground is looked up where each drone will be this many spans after a sample of its motion.
/// That is the middle of the span in which the result is used.
const GROUND_LOOK_AHEAD_SPANS: f64 = 1.5;

/// What follows from one span.
struct SpanResult {
    check: LimitCheck,
    /// The search trees, which the next span uses again.
    indexes: PairIndexes,
    /// The ground under each drone, for the span after the next.
    ground_depths_m: Vec<f32>,
}

pub(super) struct LimitMonitor {
    /// All that has been found, apart from the span that is being checked.
    pub(super) check: LimitCheck,
    /// Each drone's motion at the start and at the end of that span.
    pub(super) span_start: Arc<Vec<MotionSample>>,
    pub(super) span_end: Arc<Vec<MotionSample>>,
    pub(super) ground: LocalGround,
    task: Option<BackgroundTask<SpanResult>>,
}

/// The ground follows from samples that a snapshot holds, so the snapshot need not hold it too.
fn ground_depths_m(
    ground: &LocalGround,
    samples: &[MotionSample],
    span_steps: u64,
) -> impl Iterator<Item = f32> {
    let ahead_s = (GROUND_LOOK_AHEAD_SPANS * span_steps as f64 * STEP_S) as f32;
    samples.iter().map(move |sample| {
        ground.down_m((sample.position_m + sample.velocity_mps * ahead_s).truncate())
    })
}

fn interval_of(first_step: u64, end_step: u64) -> Interval {
    Interval { start_s: first_step as f64 * STEP_S, end_s: end_step as f64 * STEP_S }
}

fn sample_motion(swarm: &Swarm, samples: &mut Arc<Vec<MotionSample>>) {
    swarm.sample_motion(Arc::make_mut(samples).as_mut_slice());
}

impl LimitMonitor {
    pub(super) fn new(limits: Limits, drone_count: usize, ground: LocalGround) -> Self {
        let samples = vec![MotionSample::default(); drone_count];
        Self {
            check: LimitCheck::new(limits, drone_count),
            span_start: samples.clone().into(),
            span_end: samples.into(),
            ground,
            task: None,
        }
    }

    pub(super) fn drone_count(&self) -> usize {
        self.check.member_count()
    }

    pub(super) fn span_steps(&self) -> u64 {
        (self.drone_count() / DRONES_PER_SPAN_STEP).max(MIN_SPAN_STEPS) as u64
    }

    /// Starts from where the drones are now, with nothing found.
    pub(super) fn restart(&mut self, swarm: &mut Swarm) {
        self.check = LimitCheck::new(self.check.limits.clone(), self.drone_count());
        self.task = None;
        sample_motion(swarm, &mut self.span_start);
        sample_motion(swarm, &mut self.span_end);
        self.look_up_ground(swarm);
    }

    /// Goes on from the samples that a snapshot of `step` has given it.
    pub(super) fn resume(&mut self, swarm: &mut Swarm, step: u64) {
        self.look_up_ground(swarm);
        self.start_checking(step, PairIndexes::default());
    }

    /// Gives the swarm its ground for the span that it is now flying.
    fn look_up_ground(&self, swarm: &mut Swarm) {
        swarm.set_ground_depths(ground_depths_m(&self.ground, &self.span_start, self.span_steps()));
    }

    /// Starts to check the last span that had ended by `step`.
    fn start_checking(&mut self, step: u64, mut indexes: PairIndexes) {
        let span_steps = self.span_steps();
        let end_step = step - step % span_steps;
        let Some(first_step) = end_step.checked_sub(span_steps) else {
            self.task = None;
            return;
        };
        let mut check = self.check.clone();
        let span_start = self.span_start.clone();
        let span_end = self.span_end.clone();
        let ground = self.ground.clone();
        self.task =
            Some(BackgroundTask::start(self.drone_count(), TaskPriority::BelowSwarms, move || {
                let interval = interval_of(first_step, end_step);
                check.check_interval(
                    interval,
                    interval.end_s - interval.start_s,
                    &span_start,
                    &span_end,
                    Some(&mut indexes),
                );
                SpanResult {
                    check,
                    indexes,
                    ground_depths_m: ground_depths_m(&ground, &span_end, span_steps).collect(),
                }
            }));
    }

    pub(super) fn is_end_of_span(&self, step: u64) -> bool {
        step.is_multiple_of(self.span_steps())
    }

    /// Takes the result of the last span, and starts on the one that has ended at `step`. Between the
    /// two no span is being checked, so that is when the swarm moves from its old origin to the new.
    pub(super) fn end_span(
        &mut self,
        swarm: &mut Swarm,
        step: u64,
        old_origin_ecef_m: DVec3,
        new_origin_ecef_m: DVec3,
    ) {
        let mut indexes = PairIndexes::default();
        let mut ground_depths_m = None;
        if let Some(task) = self.task.take() {
            let result = task.finish();
            self.check = result.check;
            indexes = result.indexes;
            ground_depths_m = Some(result.ground_depths_m);
        }
        if new_origin_ecef_m != old_origin_ecef_m {
            self.move_origin(swarm, old_origin_ecef_m, new_origin_ecef_m);
            ground_depths_m = None;
        }
        std::mem::swap(&mut self.span_start, &mut self.span_end);
        sample_motion(swarm, &mut self.span_end);
        match ground_depths_m {
            Some(ground_depths_m) => swarm.set_ground_depths(ground_depths_m),
            None => self.look_up_ground(swarm),
        }
        self.start_checking(step, indexes);
    }

    fn move_origin(&mut self, swarm: &mut Swarm, old_ecef_m: DVec3, new_ecef_m: DVec3) {
        let old = LocalFrame::at(old_ecef_m);
        let new = LocalFrame::at(new_ecef_m);
        let new_from_old = DAffine3::from_rotation_translation(
            new.ned_from_ecef * old.ned_from_ecef.inverse(),
            new.ned_from_ecef * (old_ecef_m - new_ecef_m),
        );
        swarm.move_origin(new_from_old);
        for sample in Arc::make_mut(&mut self.span_end) {
            sample.position_m =
                new_from_old.transform_point3(sample.position_m.as_dvec3()).as_vec3();
            sample.velocity_mps =
                new_from_old.transform_vector3(sample.velocity_mps.as_dvec3()).as_vec3();
        }
        self.ground = self.ground.around(new_ecef_m);
    }

    /// The check of all that has been flown by `step`, with the span in hand and the part of a span
    /// after it. This changes nothing that is simulated.
    pub(super) fn check_up_to(&mut self, swarm: &Swarm, step: u64) -> LimitCheck {
        let mut result = self.task.take().map(BackgroundTask::finish);
        let mut check = result.as_ref().map_or(&self.check, |result| &result.check).clone();
        if !self.is_end_of_span(step) {
            let span_steps = self.span_steps();
            let mut now = vec![MotionSample::default(); self.drone_count()];
            swarm.sample_motion(&mut now);
            let mut new_indexes = PairIndexes::default();
            let indexes = result.as_mut().map_or(&mut new_indexes, |result| &mut result.indexes);
            check.check_interval(
                interval_of(step - step % span_steps, step),
                span_steps as f64 * STEP_S,
                &self.span_end,
                &now,
                Some(indexes),
            );
        }
        self.task = result.map(BackgroundTask::Done);
        check
    }
}
