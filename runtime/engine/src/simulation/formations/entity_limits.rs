//! Checks what a formation of entities flies against its limits, several times a second.

use glam::DVec3;
use ironbird_flight::formation::LocalFrame;
use ironbird_flight::safety::{Interval, LimitCheck, Limits, MotionSample};
use ironbird_world::reckoning::Kinematics;

use super::member::EntityMember;
use super::state::{FormationSlot, FormationState};
use crate::simulation::entities::Entities;

pub(super) const CHECK_RATE_HZ: u32 = 20;
/// A member that is further than this from where its last velocity led has been put there.
const MAX_FLOWN_ERROR_M: f64 = 1.0;

/// The working memory of the check. What it finds is kept in the formation's state.
pub(super) struct EntityLimits {
    pub(super) check: LimitCheck,
    before: Vec<MotionSample>,
    now: Vec<MotionSample>,
}

fn motion_sample(
    frame: &LocalFrame,
    position_ecef_m: DVec3,
    velocity_ecef_mps: DVec3,
) -> MotionSample {
    let local =
        frame.aim_of(&Kinematics { position_ecef_m, velocity_ecef_mps, ..Kinematics::default() });
    MotionSample {
        position_m: local.position_m.as_vec3(),
        velocity_mps: local.velocity_mps.as_vec3(),
    }
}

impl EntityLimits {
    pub(super) fn new(limits: Limits, member_count: usize) -> Self {
        let samples = vec![MotionSample::default(); member_count];
        Self { check: LimitCheck::new(limits, member_count), before: samples.clone(), now: samples }
    }

    /// Checks the `interval` since the last check, and takes stock of the members' fuel and crashes.
    pub(super) fn check_interval(
        &mut self,
        interval: Interval,
        members: &[EntityMember],
        state: &mut FormationState,
        slots: &mut [FormationSlot],
        entities: &Entities,
    ) {
        let frame = LocalFrame::at(state.anchor().position_ecef_m);
        let duration_s = interval.end_s - interval.start_s;
        // The check passes over a sample that is not a number.
        let nowhere = motion_sample(&frame, DVec3::NAN, DVec3::NAN);
        state.tracking.battery = 1.0;
        state.tracking.crashed = 0.0;
        self.check.worst = state.worst;
        for (index, (member, slot)) in members.iter().zip(&mut *slots).enumerate() {
            self.check.breach_flags[index] = slot.breach_flags as u8;
            self.before[index] = nowhere;
            self.now[index] = nowhere;
            let last = *slot;
            slot.checked_position_ecef_m = DVec3::ZERO;
            slot.checked_velocity_ecef_mps = DVec3::ZERO;
            slot.was_present = 0.0;
            let Some(entity) = member.present_entity(entities) else { continue };

            slot.checked_position_ecef_m = entity.state().position();
            slot.checked_velocity_ecef_mps = entity.state().velocity_ecef_mps.into();
            slot.was_present = 1.0;
            self.now[index] =
                motion_sample(&frame, slot.checked_position_ecef_m, slot.checked_velocity_ecef_mps);
            // A member that has been put elsewhere did not fly through what lies between.
            let expected_ecef_m =
                last.checked_position_ecef_m + last.checked_velocity_ecef_mps * duration_s;
            if last.was_present != 0.0
                && slot.checked_position_ecef_m.distance(expected_ecef_m) < MAX_FLOWN_ERROR_M
            {
                self.before[index] = motion_sample(
                    &frame,
                    last.checked_position_ecef_m,
                    last.checked_velocity_ecef_mps,
                );
            }
            if let Some(vehicle) = entity.vehicle()
                && let Some(signals) = entity.signals()
            {
                state.tracking.battery = state
                    .tracking
                    .battery
                    .min(vehicle.energy_share_left(entity.properties().values()));
                state.tracking.crashed += signals.crashed;
            }
        }
        self.check.check_interval(interval, duration_s, &self.before, &self.now, None);
        for (slot, &flags) in slots.iter_mut().zip(&self.check.breach_flags) {
            slot.breach_flags = flags.into();
        }
        state.worst = self.check.worst;
    }
}
