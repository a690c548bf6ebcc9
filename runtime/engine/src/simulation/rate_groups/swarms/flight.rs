//! One swarm or the show, as the swarms' thread has it: the drones, their changes of pattern, and the
//! check of their limits.

use std::sync::Arc;

use glam::{DMat3, DQuat, DVec3, Vec3};
use ironbird_flight::formation::{GuidanceLaw, LocalFrame, Steering, Transition, radius_m};
use ironbird_flight::safety::{Clearance, Limits, Measure, WorstCase};
use ironbird_flight::swarm::{
    FormationInputs, STEP_S, StepInputs, Swarm, SwarmSummary, VectorWidth,
};
use ironbird_flight::{LocalGround, Weather};
use ironbird_world::Text;
use ironbird_world::swarm::{Drone, GroupName, SwarmInfo};
use ironbird_world::wgs84::Vertical;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::background_task::{BackgroundTask, TaskPriority};
use super::choreography::{Choreography, TransitionPlan};
use super::limit_monitor::LimitMonitor;
use crate::simulation::formations::flight_log::{Crash, FlightLog};
use crate::simulation::formations::state::{FormationState, StoredPattern};
use crate::simulation::formations::tracking::{StepErrors, Tracking};

/// A change of pattern begins this many steps after it is asked for, and one step later for each so
/// many drones. That is some five times what planning it takes.
const MIN_PLANNING_STEPS: usize = 20;
const DRONES_PER_PLANNING_STEP: usize = 400;
const MAX_LISTED_CRASHES: usize = 500_000;
/// How many pieces a swarm's state has in a snapshot.
const STATE_PIECES: usize = 7;

/// The loop's side of a swarm, as it was when the job was posted.
pub(super) struct SwarmInputs {
    pub(super) state: FormationState,
    pub(super) steerings: Vec<Steering>,
    /// The time since the last reset that the state's anchor is of.
    pub(super) time_s: f64,
}

/// What a swarm keeps besides its arrays. A snapshot holds these very bytes.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Progress {
    origin_ecef_m: DVec3,
    transition: Transition,
    /// The pattern that the drones have gone to, or are on their way to.
    flown_pattern: StoredPattern,
    /// The last pattern that was planned for, whether a way to it was found or not.
    planned_pattern: StoredPattern,
    /// The step at which that plan is taken, or 0 once it has been.
    plan_due_step: u64,
    radius_m: f64,
    error_m: f64,
    saturated: f64,
    tracking: Tracking,
    worst: [WorstCase; Measure::ALL.len()],
}

/// One swarm, or the show, with its drones and with the results of its limit checks.
pub(super) struct SwarmFlight {
    name: GroupName,
    pub(super) inputs: SwarmInputs,
    swarm: Swarm,
    choreography: Choreography,
    geoid_height_m: f64,
    progress: Progress,
    /// The drones' slots, before and after the last change of pattern. The show has none.
    from_m: Vec<Vec3>,
    to_m: Vec<Vec3>,
    planning: Option<BackgroundTask<Option<TransitionPlan>>>,
    monitor: LimitMonitor,
    /// The summary of the records that were last written.
    summary: SwarmSummary,
    pub(super) log: FlightLog,
    /// For each drone, whether its crash has been logged.
    is_known_wreck: Vec<bool>,
}

impl SwarmFlight {
    pub(super) fn new(
        name: GroupName,
        swarm: Swarm,
        choreography: Choreography,
        limits: Limits,
        ground: LocalGround,
        geoid_height_m: f64,
    ) -> Self {
        let slot_count = match &choreography {
            Choreography::Patterns(planner) => planner.patterns.count(),
            Choreography::Show { .. } => 0,
        };
        let drone_count = match &choreography {
            Choreography::Patterns(_) => slot_count,
            Choreography::Show { show, .. } => show.tracks.len(),
        };
        Self {
            name,
            inputs: SwarmInputs {
                state: FormationState::default(),
                steerings: Vec::new(),
                time_s: 0.0,
            },
            swarm,
            choreography,
            geoid_height_m,
            progress: Progress::default(),
            from_m: vec![Vec3::ZERO; slot_count],
            to_m: vec![Vec3::ZERO; slot_count],
            planning: None,
            log: FlightLog::new(limits.clone(), drone_count, MAX_LISTED_CRASHES),
            monitor: LimitMonitor::new(limits, drone_count, ground),
            summary: SwarmSummary::default(),
            is_known_wreck: vec![false; drone_count],
        }
    }

    pub(super) fn drone_count(&self) -> usize {
        self.monitor.drone_count()
    }

    pub(super) fn set_vector_width(&mut self, width: VectorWidth) {
        self.swarm.width = width;
    }

    fn has_patterns(&self) -> bool {
        matches!(self.choreography, Choreography::Patterns(_))
    }

    fn ecef_from_ned(&self) -> DQuat {
        LocalFrame::at(self.progress.origin_ecef_m).ned_from_ecef.inverse()
    }

    /// What the drones need for the step that starts at `step`. It has no steerings yet, so that it
    /// does not borrow this flight.
    fn step_inputs(&self, weather: &Weather, step: u64) -> StepInputs<'static> {
        let state = &self.inputs.state;
        let Progress { origin_ecef_m, transition, radius_m, .. } = self.progress;
        let time_s = step as f64 * STEP_S;
        let anchor = state.anchor().after(time_s - self.inputs.time_s);
        let frame = LocalFrame::at(origin_ecef_m);
        let leader = frame.aim_of(&anchor);
        let top_m = match &self.choreography {
            // The radius counts for no more than the height, so that a wide, flat swarm is not taken for a tall one.
            Choreography::Patterns(_) => radius_m.min(-leader.position_m.z) - leader.position_m.z,
            Choreography::Show { bounds_m, .. } => -f64::from(bounds_m.min.z),
        };
        let ground_msl_m = Vertical::through(origin_ecef_m).altitude_m - self.geoid_height_m;
        StepInputs {
            time_s,
            air: self.swarm.airframe().sample_air(weather, ground_msl_m, top_m, step),
            heading_rad: frame.heading_rad(&anchor),
            formation: FormationInputs {
                slot_transform: transition.slot_transform(time_s, &anchor, &frame),
                fraction: transition.fraction(time_s),
                palette: state.palette(time_s),
                leader,
                steerings: &[],
            },
        }
    }

    /// Puts every drone in its slot, at step 0.
    pub(super) fn restart(&mut self, weather: &Weather) {
        let FormationState { flown_pattern, origin_ecef_m, .. } = self.inputs.state;
        if let Choreography::Patterns(planner) = &self.choreography {
            planner.patterns.lay_out(flown_pattern.into(), &mut self.to_m);
            self.from_m.clone_from(&self.to_m);
            self.swarm.set_slots(&self.from_m, &self.to_m);
        }
        self.progress = Progress {
            origin_ecef_m,
            flown_pattern,
            planned_pattern: flown_pattern,
            radius_m: radius_m(&self.to_m),
            ..Progress::default()
        };
        self.planning = None;
        self.monitor.ground = self.monitor.ground.around(origin_ecef_m);
        let mut inputs = self.step_inputs(weather, 0);
        inputs.formation.steerings = &self.inputs.steerings;
        // The ground under each drone can be found only once it is in its slot. So the drones are
        // started with no ground, and then again with theirs.
        self.swarm.set_ground_depths(std::iter::repeat_n(f32::MAX, self.monitor.drone_count()));
        for _ in 0..2 {
            self.swarm.start(&inputs);
            self.monitor.restart(&mut self.swarm);
        }
        self.begin_flight();
    }

    /// Does what a restart and a restore have in common. Drones that start as wrecks are not logged.
    fn begin_flight(&mut self) {
        if let Some(law) = &mut self.swarm.law {
            law.set_failed(self.inputs.state.guidance_failed != 0.0);
        }
        self.is_known_wreck.fill(false);
        self.summary.crashed = 0;
        for wreck in self.swarm.wrecks() {
            self.is_known_wreck[wreck.index] = true;
        }
    }

    /// Checks the limits up to `step`, and merges what is found into the results for the report.
    pub(super) fn finish_limit_check(&mut self, step: u64) {
        self.log.limit_check.merge(&self.monitor.check_up_to(&self.swarm, step));
    }

    fn log_new_crashes(&mut self, time_s: f64) {
        let ecef_from_ned = self.ecef_from_ned();
        for wreck in self.swarm.wrecks() {
            if self.is_known_wreck[wreck.index] {
                continue;
            }
            self.is_known_wreck[wreck.index] = true;
            let name = Text::formatted(format_args!("{}-{}", self.name, wreck.index + 1));
            let position_ecef_m =
                self.progress.origin_ecef_m + ecef_from_ned * wreck.position_m.as_dvec3();
            self.log.add_crash(Crash::new(wreck.index, name, time_s, position_ecef_m));
        }
    }

    /// Where each drone is.
    pub(super) fn positions_ecef_m(&self) -> impl Iterator<Item = DVec3> {
        let origin_ecef_m = self.progress.origin_ecef_m;
        let ecef_from_ned = DMat3::from_quat(self.ecef_from_ned());
        self.swarm
            .positions_m()
            .map(move |position_m| origin_ecef_m + ecef_from_ned * position_m.as_dvec3())
    }

    /// The smallest distance that there has been between two of this swarm's own drones.
    pub(super) fn min_separation_so_far_m(&self) -> f64 {
        self.monitor.check.worst_case(Measure::Separation).value
    }

    /// How many steps lie between two checks of the limits.
    pub(super) fn span_steps(&self) -> u64 {
        self.monitor.span_steps()
    }

    /// If this is the show: how it clears the ground, up to `until_s`.
    pub(super) fn clearance(&self, until_s: f64) -> Option<Clearance> {
        let Choreography::Show { show, bearing_deg, .. } = &self.choreography else { return None };
        Some(Clearance::of(show, *bearing_deg, &self.monitor.ground, until_s))
    }

    fn start_planning(&mut self) {
        let Choreography::Patterns(planner) = &self.choreography else { return };
        let planner = planner.clone();
        let from_m = self.to_m.clone();
        let Progress { flown_pattern, planned_pattern, .. } = self.progress;
        let plan = move || planner.plan(&from_m, flown_pattern.into(), planned_pattern.into());
        self.planning =
            Some(BackgroundTask::start(self.drone_count(), TaskPriority::Ordinary, plan));
    }

    /// Begins the change of pattern whose plan is due, or else starts to plan the one that is wanted.
    fn update_pattern(&mut self, step: u64) {
        let time_s = step as f64 * STEP_S;
        let wanted = self.inputs.state.wanted_pattern();
        if step >= self.progress.plan_due_step
            && let Some(planning) = self.planning.take()
        {
            self.progress.plan_due_step = 0;
            if let Some(plan) = planning.finish() {
                self.progress.transition = Transition { start_s: time_s, ..plan.transition };
                self.progress.flown_pattern = self.progress.planned_pattern;
                self.progress.radius_m = plan.radius_m;
                self.from_m = std::mem::replace(&mut self.to_m, plan.to_m);
                self.swarm.set_slots(&self.from_m, &self.to_m);
            }
        } else if self.has_patterns()
            && wanted != self.progress.planned_pattern
            && self.planning.is_none()
            && self.progress.transition.is_over(time_s)
        {
            self.progress.planned_pattern = wanted;
            self.progress.plan_due_step =
                step + (MIN_PLANNING_STEPS + self.drone_count() / DRONES_PER_PLANNING_STEP) as u64;
            self.start_planning();
        }
    }

    /// Flies the step that starts at `step`, and writes the drones' `records` if it is given any.
    pub(super) fn step(&mut self, weather: &Weather, step: u64, mut records: Option<&mut [Drone]>) {
        self.update_pattern(step);
        let mut inputs = self.step_inputs(weather, step);
        inputs.formation.steerings = &self.inputs.steerings;
        let result = self.swarm.step(&inputs, records.as_deref_mut());

        let errors = StepErrors {
            members: self.drone_count(),
            saturated: result.tracking.saturated as usize,
            max_error_m: result.tracking.max_error_m,
            worst_member: result.tracking.worst_drone as usize,
            sum_of_squares_m2: result.tracking.sum_of_squares_m2,
        };
        self.progress.tracking.add_step(inputs.time_s, errors);
        self.log.add_step(inputs.time_s, errors, &self.inputs.steerings);
        self.progress.error_m = errors.max_error_m;
        self.progress.saturated = errors.saturated as f64;

        let end_step = step + 1;
        let old_origin_ecef_m = self.progress.origin_ecef_m;
        if self.monitor.is_end_of_span(end_step) {
            self.progress.origin_ecef_m = self.inputs.state.origin_ecef_m;
            self.monitor.end_span(
                &mut self.swarm,
                end_step,
                old_origin_ecef_m,
                self.progress.origin_ecef_m,
            );
        }

        // The summary is made only of a step whose records are written.
        let Some(records) = records else { return };
        if result.summary.crashed != self.summary.crashed {
            self.log_new_crashes(end_step as f64 * STEP_S);
        }
        self.summary = result.summary;
        self.log.tracking.add_condition(self.summary.battery, self.summary.ever_saturated.into());
        if self.progress.origin_ecef_m != old_origin_ecef_m {
            self.write_records(records);
        }
    }

    /// Writes the drones as they are.
    pub(super) fn write_records(&mut self, records: &mut [Drone]) {
        self.summary = self.swarm.publish(records);
    }

    /// The hash of the records that were last written.
    pub(super) fn hash(&self) -> u64 {
        self.summary.hash
    }

    /// The swarm's header on the bus. Its records begin at the index `first_drone`.
    pub(super) fn info(&self, first_drone: usize, time_s: f64) -> SwarmInfo {
        let bounds_m = match &self.choreography {
            Choreography::Patterns(_) => self.summary.bounds_m,
            Choreography::Show { bounds_m, .. } => *bounds_m,
        };
        SwarmInfo {
            name: self.name,
            first: first_drone as u32,
            count: self.drone_count() as u32,
            time_s,
            origin_ecef_m: self.progress.origin_ecef_m.into(),
            ecef_from_ned: self.ecef_from_ned().into(),
            centre_ned_m: bounds_m.min.midpoint(bounds_m.max).into(),
            radius_m: bounds_m.min.distance(bounds_m.max) / 2.0,
        }
    }

    /// Tells the loop's side of the swarm what has come of it by `step`.
    pub(super) fn report_to(&self, state: &mut FormationState, step: u64) {
        let progress = &self.progress;
        let is_planning = progress.plan_due_step != 0;
        let is_busy = is_planning
            || state.wanted_pattern() != progress.planned_pattern
            || !progress.transition.is_over(step as f64 * STEP_S);
        state.changing = (is_busy && self.has_patterns()).into();
        state.refused = (!is_planning && progress.planned_pattern != progress.flown_pattern).into();
        state.radius_m = progress.radius_m;
        state.error_m = progress.error_m;
        state.saturated = progress.saturated;
        state.guidance_failed = self.swarm.law.as_ref().is_some_and(GuidanceLaw::has_failed).into();
        state.worst = self.monitor.check.worst;
        state.tracking = progress.tracking;
        state.tracking.battery = self.summary.battery;
        state.tracking.ever_saturated = self.summary.ever_saturated.into();
        state.tracking.crashed = self.summary.crashed.into();
        state.publish_statistics();
    }

    /// What a report calls each drone. The show's have the names that its file gives them.
    pub(super) fn drone_names(&self) -> Vec<String> {
        match &self.choreography {
            Choreography::Patterns(_) => {
                (1..=self.drone_count()).map(|number| format!("{}-{number}", self.name)).collect()
            }
            Choreography::Show { show, .. } => {
                show.tracks.iter().map(|track| track.name.clone()).collect()
            }
        }
    }

    /// All that a snapshot holds of the swarm. What is being planned or checked in the background is
    /// worked out again from this.
    pub(super) fn state_pieces(&mut self) -> [&[u8]; STATE_PIECES] {
        self.progress.worst = self.monitor.check.worst;
        [
            self.progress.as_bytes(),
            self.swarm.state_bytes_mut(),
            self.from_m.as_bytes(),
            self.to_m.as_bytes(),
            self.monitor.span_start.as_bytes(),
            self.monitor.span_end.as_bytes(),
            &self.monitor.check.breach_flags,
        ]
    }

    /// Takes [`Self::state_pieces`] from the start of `saved`, which is the state at `step`.
    pub(super) fn restore(&mut self, saved: &mut &[u8], step: u64) {
        let pieces: [&mut [u8]; STATE_PIECES] = [
            self.progress.as_mut_bytes(),
            self.swarm.state_bytes_mut(),
            self.from_m.as_mut_bytes(),
            self.to_m.as_mut_bytes(),
            Arc::make_mut(&mut self.monitor.span_start).as_mut_bytes(),
            Arc::make_mut(&mut self.monitor.span_end).as_mut_bytes(),
            &mut self.monitor.check.breach_flags,
        ];
        for piece in pieces {
            piece.copy_from_slice(
                saved.split_off(..piece.len()).expect("its length has been checked"),
            );
        }
        self.monitor.check.worst = self.progress.worst;
        self.log.tracking.keep_worst(&self.progress.tracking);
        self.swarm.set_slots(&self.from_m, &self.to_m);
        self.swarm.rewind();
        self.monitor.ground = self.monitor.ground.around(self.progress.origin_ecef_m);
        self.monitor.resume(&mut self.swarm, step);
        self.begin_flight();
        self.planning = None;
        if self.progress.plan_due_step != 0 {
            self.start_planning();
        }
    }
}
