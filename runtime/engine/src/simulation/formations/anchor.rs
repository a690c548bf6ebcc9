//! Moves a formation's anchor: the frame that its slots are fixed in. The anchor chases the leader,
//! the hub's anchor or a course, no faster than the members can follow.

use glam::DVec3;
use ironbird_flight::formation::{Agility, Course, LocalFrame, levelled};
use ironbird_world::entity::EntityId;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Vertical;

use super::config::Axes;
use super::state::FormationState;
use crate::simulation::entities::Entities;

/// Fixed wings that have lost their leader circle at this rate, which is a turn in two minutes.
const LOITER_DPS: f64 = 3.0;
/// On a node, a formation with no leader is on its own after this long with no order from the hub.
const HUB_TIMEOUT_S: f64 = 0.5;
/// A swarm's origin is moved under its anchor once that is this far away.
const MAX_ORIGIN_DISTANCE_M: f64 = 1000.0;

/// The point on the ground under a position.
pub(crate) fn ground_under(terrain: &Terrain, position_ecef_m: DVec3) -> DVec3 {
    let up_ecef = Vertical::through(position_ecef_m).up_ecef;
    Vertical { up_ecef, altitude_m: terrain.height_m(up_ecef) }.to_ecef()
}

fn has_fresh_order(state: &FormationState, time_s: f64) -> bool {
    state.hub_order_time_s > 0.0 && time_s - state.hub_order_time_s < HUB_TIMEOUT_S
}

/// How a formation's anchor moves.
#[derive(Clone, Copy)]
pub(crate) struct AnchorControl {
    pub(super) leader: Option<EntityId>,
    pub(super) axes: Axes,
    pub(crate) agility: Agility,
    pub(super) can_hover: bool,
    /// Whether this process is a node, which plans nothing and does as its hub orders.
    pub(super) is_on_node: bool,
}

impl AnchorControl {
    /// The leader's motion, with only as much of its attitude as turns the pattern.
    pub(super) fn pattern_frame(&self, leader: Kinematics) -> Kinematics {
        if self.axes == Axes::Heading { levelled(&leader) } else { leader }
    }

    /// What the anchor is to chase, unless that is lost.
    fn target(
        &self,
        state: &FormationState,
        entities: &Entities,
        time_s: f64,
    ) -> Option<Kinematics> {
        if let Some(id) = self.leader {
            let leader = entities.get(entities.current_id(id))?;
            if leader.is_halted() || leader.is_stale() {
                return None;
            }
            Some(self.pattern_frame(Kinematics::of(leader.state())))
        } else if !self.is_on_node {
            let course = Course {
                speed_mps: state.speed_mps,
                turn_dps: state.turn_dps,
                climb_mps: state.climb_mps,
            };
            Some(self.agility.virtual_leader(&state.anchor(), course))
        } else if has_fresh_order(state, time_s) {
            Some(Kinematics::from_array(state.hub_anchor))
        } else {
            None
        }
    }

    /// Sets how the anchor moves in this frame. Returns whether the leader has just been lost or found.
    pub(super) fn steer(
        &self,
        state: &mut FormationState,
        entities: &Entities,
        time_s: f64,
        step_s: f64,
    ) -> bool {
        let mut anchor = state.anchor();
        let target = self.target(state, entities, time_s);
        let leader_lost = f64::from(target.is_none());
        let has_changed = state.leader_lost != leader_lost;
        state.leader_lost = leader_lost;
        if has_changed {
            state.loiter_speed_mps = LocalFrame::at(anchor.position_ecef_m)
                .aim_of(&anchor)
                .velocity_mps
                .truncate()
                .length();
        }
        let target = target
            .unwrap_or_else(|| self.agility.virtual_leader(&anchor, self.course_when_lost(state)));
        self.agility.chase(&mut anchor, &target, state.radius_m, step_s);
        state.anchor = anchor.to_array();
        has_changed
    }

    fn course_when_lost(&self, state: &FormationState) -> Course {
        if self.can_hover {
            Course::default()
        } else {
            Course { speed_mps: state.loiter_speed_mps, turn_dps: LOITER_DPS, climb_mps: 0.0 }
        }
    }
}

/// Moves the anchor, and on a node the hub's anchor too, on to the end of the frame.
pub(super) fn advance(state: &mut FormationState, time_s: f64, step_s: f64) {
    state.anchor = state.anchor().after(step_s).to_array();
    if has_fresh_order(state, time_s) {
        state.hub_anchor = Kinematics::from_array(state.hub_anchor).after(step_s).to_array();
    }
}

/// Keeps a swarm's origin near its anchor, so that its drones' positions stay precise as `f32`.
pub(super) fn keep_origin_near(state: &mut FormationState, terrain: &Terrain) {
    let anchor_ecef_m = state.anchor().position_ecef_m;
    let level_offset_m = (anchor_ecef_m - state.origin_ecef_m).reject_from(state.origin_ecef_m);
    if level_offset_m.length() > MAX_ORIGIN_DISTANCE_M {
        state.origin_ecef_m = ground_under(terrain, anchor_ecef_m);
    }
}
