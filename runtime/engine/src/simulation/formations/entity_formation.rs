//! A formation of entities. It gives each follower its aim, which the follower's own controller flies.

use glam::{DVec3, Vec3};
use ironbird_flight::Signals;
use ironbird_flight::formation::{
    Agility, GuidanceLaw, LocalFrame, Member, Patterns, Situation, SlotTransform, Steering,
    Transition, assign_few, radius_m,
};
use ironbird_flight::safety::{Interval, Limits, Measure, WorstCase};
use ironbird_world::entity::EntityState;
use ironbird_world::reckoning::Kinematics;

use super::entity_limits::{CHECK_RATE_HZ, EntityLimits};
use super::flight_log::{Crash, FlightLog};
use super::member::EntityMember;
use super::orders::{ORDER_RATE_HZ, send_orders};
use super::state::{FormationHandles, FormationSlot, FormationState};
use super::tracking::StepErrors;
use crate::simulation::clock::Clock;
use crate::simulation::entities::Entities;
use crate::simulation::outbox::Outbox;

/// A bit in a `u64` stands for each follower.
pub(super) const MAX_FOLLOWERS: usize = 64;
const MAX_LISTED_CRASHES: usize = 256;

/// The anchor and the slots in one frame, in the level axes at the anchor.
struct Geometry {
    time_s: f64,
    anchor: Kinematics,
    frame: LocalFrame,
    slot_transform: SlotTransform,
}

/// How the followers are doing in one frame.
#[derive(Default)]
struct FollowerErrors {
    errors: StepErrors,
    /// A bit for each follower that is saturated.
    saturated_bits: u64,
}

pub(super) struct EntityFormation {
    /// The followers, and then the leader if there is one.
    pub(super) members: Vec<EntityMember>,
    pub(super) log: FlightLog,
    handles: FormationHandles,
    patterns: Patterns,
    agility: Agility,
    law: Option<GuidanceLaw>,
    limits: EntityLimits,
    /// The rest is working memory, with one item for each follower.
    followers: Vec<Member>,
    from_m: Vec<Vec3>,
    to_m: Vec<Vec3>,
}

impl EntityFormation {
    pub(super) fn new(
        members: Vec<EntityMember>,
        handles: FormationHandles,
        patterns: Patterns,
        agility: Agility,
        limits: Limits,
        law: Option<GuidanceLaw>,
    ) -> Self {
        let follower_count = patterns.count();
        let mut log = FlightLog::new(limits.clone(), members.len(), MAX_LISTED_CRASHES);
        log.crashes.reserve(MAX_LISTED_CRASHES);
        Self {
            limits: EntityLimits::new(limits, members.len()),
            members,
            log,
            handles,
            patterns,
            agility,
            law,
            followers: vec![Member::default(); follower_count],
            from_m: vec![Vec3::ZERO; follower_count],
            to_m: vec![Vec3::ZERO; follower_count],
        }
    }

    /// The worst cases as the last check left them. Before the first, they are those of no flight.
    pub(super) fn worst_cases(&self) -> [WorstCase; Measure::ALL.len()] {
        self.limits.check.worst
    }

    /// How near the formation's own closest pair has been in this run.
    pub(super) fn min_separation_so_far_m(&self) -> f64 {
        self.log.limit_check.worst_case(Measure::Separation).value
    }

    /// Where each member will be in `ahead_s`. One that is gone or silent is at NaN.
    pub(super) fn positions_ecef_m(
        &self,
        entities: &Entities,
        ahead_s: f64,
    ) -> impl Iterator<Item = DVec3> {
        self.members.iter().map(move |member| match member.present_entity(entities) {
            Some(entity) => {
                entity.state().position() + DVec3::from(entity.state().velocity_ecef_mps) * ahead_s
            }
            None => DVec3::NAN,
        })
    }

    /// Logs a crash, if `wreck` is one of the members.
    pub(super) fn log_crash(&mut self, wreck: &EntityState, time_s: f64) {
        if let Some(index) = self.members.iter().position(|member| member.id == wreck.id) {
            self.log.add_crash(Crash::new(index, wreck.name, time_s, wreck.position()));
        }
    }

    /// Runs one frame. `values` are the simulation's own.
    pub(super) fn step(
        &mut self,
        clock: &Clock,
        values: &mut [f64],
        entities: &mut Entities,
        outbox: &mut Outbox,
    ) {
        let time_s = clock.elapsed_s();
        // The state is copied out, because its slots and steerings are borrowed from the same values.
        let mut state = *self.handles.state.get(values);
        if state.transition.is_over(time_s) && state.flown_pattern != state.wanted_pattern() {
            let min_gap_m = self.patterns.min_gap_m(state.flown_pattern.into());
            self.plan_transition(&mut state, values, min_gap_m, time_s);
        }
        state.changing = (!state.transition.is_over(time_s)
            || state.flown_pattern != state.wanted_pattern())
        .into();
        self.guide(&mut state, values, entities, time_s);
        if let Some(period_s) = clock.period_if_due_s(CHECK_RATE_HZ) {
            self.check_limits(
                Interval { start_s: time_s - period_s, end_s: time_s },
                &mut state,
                values,
                entities,
            );
        }
        if clock.period_if_due_s(ORDER_RATE_HZ).is_some() {
            send_orders(&self.members, &state, self.handles.slots.get(values), time_s, outbox);
        }
        state.publish_statistics();
        *self.handles.state.get_mut(values) = state;
    }

    /// Sends the followers from where they were going to the pattern that is wanted. `min_gap_m` is how
    /// near any two of their present slots are. If there is no safe way, they keep their pattern.
    pub(super) fn plan_transition(
        &mut self,
        state: &mut FormationState,
        values: &mut [f64],
        min_gap_m: f32,
        time_s: f64,
    ) {
        let slots = self.handles.slots.get_mut(values);
        let wanted = state.wanted_pattern();
        for (from_m, slot) in self.from_m.iter_mut().zip(&*slots) {
            *from_m = slot.to_m.as_vec3();
        }
        self.patterns.lay_out(wanted.into(), &mut self.to_m);
        assign_few(&self.from_m, &mut self.to_m);
        let leader_gap_m = if self.patterns.has_leader() {
            Some(min_gap_m.min(self.patterns.min_gap_m(wanted.into())))
        } else {
            None
        };
        let planned = Transition::plan(&self.from_m, &self.to_m, leader_gap_m, &self.agility);
        state.refused = planned.is_none().into();
        let Some(transition) = planned else {
            state.set_wanted_pattern(state.flown_pattern);
            return;
        };
        for (slot, to_m) in slots.iter_mut().zip(&self.to_m) {
            slot.from_m = slot.to_m;
            slot.to_m = to_m.as_dvec3();
        }
        state.transition = Transition { start_s: time_s, ..transition };
        state.flown_pattern = wanted;
        state.radius_m = radius_m(&self.from_m).max(radius_m(&self.to_m));
    }

    /// Writes each follower's aim and each member's light, and measures how well the slots are kept.
    fn guide(
        &mut self,
        state: &mut FormationState,
        values: &mut [f64],
        entities: &mut Entities,
        time_s: f64,
    ) {
        if let Some(law) = &mut self.law {
            law.set_failed(state.guidance_failed != 0.0);
        }
        let anchor = state.anchor();
        let frame = LocalFrame::at(anchor.position_ecef_m);
        let slot_transform = state.transition.slot_transform(time_s, &anchor, &frame);
        let geometry = Geometry { time_s, anchor, frame, slot_transform };
        self.locate_followers(&geometry, self.handles.slots.get(values), entities);
        self.update_lights(state, self.handles.slots.get_mut(values), entities, time_s);

        let steerings = self.handles.steerings.get(values);
        let FollowerErrors { errors, saturated_bits } =
            self.aim_followers(&geometry, steerings, entities);
        state.tracking.add_step(time_s, errors);
        self.log.add_step(time_s, errors, steerings);

        let follower_slots = &mut self.handles.slots.get_mut(values)[..self.followers.len()];
        for (index, slot) in follower_slots.iter_mut().enumerate() {
            if saturated_bits >> index & 1 != 0 {
                slot.was_ever_saturated = 1.0;
            }
        }
        state.tracking.ever_saturated =
            follower_slots.iter().map(|slot| slot.was_ever_saturated).sum();
        state.saturated = errors.saturated as f64;
        state.error_m = errors.max_error_m;
        state.guidance_failed = self.law.as_ref().is_some_and(GuidanceLaw::has_failed).into();
    }

    /// Notes where each follower and its slot are. A follower that has been removed is taken to be in its slot.
    fn locate_followers(
        &mut self,
        geometry: &Geometry,
        slots: &[FormationSlot],
        entities: &Entities,
    ) {
        for (index, follower) in self.followers.iter_mut().enumerate() {
            let slot_aim = geometry
                .slot_transform
                .aim(slots[index].from_m.as_vec3(), slots[index].to_m.as_vec3());
            let actual = match entities.get(self.members[index].id) {
                Some(entity) => geometry.frame.aim_of(&Kinematics::of(entity.state())),
                None => slot_aim,
            };
            *follower = Member::new(actual.position_m, actual.velocity_mps, slot_aim);
        }
    }

    fn update_lights(
        &self,
        state: &FormationState,
        slots: &mut [FormationSlot],
        entities: &mut Entities,
        time_s: f64,
    ) {
        let palette = state.palette(time_s);
        let fraction = state.transition.fraction(time_s);
        for (member, slot) in self.members.iter().zip(slots) {
            let right_m = slot.from_m.lerp(slot.to_m, fraction).y as f32;
            let colour = palette.colour(right_m).as_dvec3().clamp(DVec3::ZERO, DVec3::ONE);
            if (colour != slot.colour || time_s == 0.0)
                && let Some(entity) = entities.get_mut(member.id)
            {
                member.set_light(entity, colour);
            }
            slot.colour = colour;
        }
    }

    /// A follower aims where it is steered, or else where the guidance law says, or else at its slot.
    fn aim_followers(
        &mut self,
        geometry: &Geometry,
        steerings: &[Steering],
        entities: &mut Entities,
    ) -> FollowerErrors {
        let Geometry { time_s, anchor, frame, slot_transform } = geometry;
        let situation = Situation::new(*time_s, frame.aim_of(anchor), &self.followers);
        let heading_deg = frame.heading_rad(anchor).to_degrees();
        let ecef_from_ned = frame.ned_from_ecef.inverse();
        let mut result = FollowerErrors::default();
        for (index, (member, follower)) in self.members.iter().zip(&self.followers).enumerate() {
            let Some(entity) = entities.get_mut(member.id) else { continue };
            let steering = steerings
                .iter()
                .find(|steering| steering.member == index as f64 && *time_s < steering.until_s);
            let mut aim = if let Some(steering) = steering {
                steering.aim(follower.position_m, slot_transform)
            } else if let Some(law) = &mut self.law {
                law.aim(index, &situation)
            } else {
                follower.place
            };
            // The follower's controller wants the aim relative to itself.
            aim.position_m -= follower.position_m;
            let error_m = aim.position_m.length();
            let is_flying = !entity.is_stale() && !entity.is_halted();
            let values = entity.properties_mut().values_mut();
            if let Some(handle) = member.error_m {
                values[handle] = error_m;
            }
            let signals = Signals::of_mut(values);
            signals.aim = aim.map(|vector| ecef_from_ned * vector);
            signals.aim_heading_deg = heading_deg;
            if is_flying && signals.is_guided != 0.0 {
                result.add(index, error_m, signals.is_saturated != 0.0);
            }
        }
        result
    }

    fn check_limits(
        &mut self,
        interval: Interval,
        state: &mut FormationState,
        values: &mut [f64],
        entities: &Entities,
    ) {
        self.limits.check_interval(
            interval,
            &self.members,
            state,
            self.handles.slots.get_mut(values),
            entities,
        );
        self.log.limit_check.merge(&self.limits.check);
        self.log.tracking.add_condition(state.tracking.battery, state.tracking.ever_saturated);
    }

    /// Checks what has been flown since the last limit check, which was at the start of an earlier frame.
    pub(super) fn finish_limit_check(
        &mut self,
        clock: &Clock,
        values: &mut [f64],
        entities: &Entities,
    ) {
        let Some(last_frame) = clock.elapsed_frames().checked_sub(1) else { return };
        let checked_frame =
            last_frame - last_frame % u64::from(clock.frames_per_period(CHECK_RATE_HZ));
        let interval = Interval {
            start_s: checked_frame as f64 / f64::from(clock.rate_hz()),
            end_s: clock.elapsed_s(),
        };
        let mut discarded_state = *self.handles.state.get(values);
        self.check_limits(interval, &mut discarded_state, values, entities);
    }
}

impl FollowerErrors {
    fn add(&mut self, index: usize, error_m: f64, is_saturated: bool) {
        if error_m > self.errors.max_error_m {
            self.errors.max_error_m = error_m;
            self.errors.worst_member = index;
        }
        self.errors.sum_of_squares_m2 += error_m * error_m;
        self.errors.members += 1;
        if is_saturated {
            self.errors.saturated += 1;
            self.saturated_bits |= 1 << index;
        }
    }
}
