//! Interpolates entities that move less often than a display draws.
//!
//! In a slow loop that is every entity. In any loop it is the objects that a client moves by
//! messages. Interpolation delays an entity by the time between two of its moves.

use std::collections::BTreeMap;

use glam::{DQuat, DVec3};
use ironbird_world::entity::{EntityId, EntityKind, EntityState};

/// From this rate on, the newest frame is near enough to the moment of any rendered frame.
const MIN_UNINTERPOLATED_RATE_HZ: u32 = 250;
/// An entity that moves after a longer rest than this has been put somewhere, and is not on its
/// way.
const MAX_MOVE_INTERVAL_NS: u64 = 1_200_000_000;
/// A vehicle has been repositioned if it has gone this much further than twice what its speed
/// explains.
const REPOSITION_MARGIN_M: f64 = 2.0;

#[derive(Clone, Copy, PartialEq)]
struct Pose {
    position_ecef_m: DVec3,
    attitude: DQuat,
}

/// A pose, and the time at which it is shown.
#[derive(Clone, Copy)]
struct Keyframe {
    time_ns: u64,
    pose: Pose,
}

/// An entity's last move.
struct Move {
    from: Keyframe,
    to: Keyframe,
    /// The deadline of the frame in which the entity first had the pose `to`.
    frame_ns: u64,
}

impl Move {
    /// A move that has already ended at `pose`.
    fn jump(pose: Pose, frame_ns: u64) -> Self {
        let keyframe = Keyframe { time_ns: 0, pose };
        Self { from: keyframe, to: keyframe, frame_ns }
    }

    fn pose_at(&self, time_ns: u64) -> Pose {
        let Self { from, to, .. } = self;
        if time_ns >= to.time_ns {
            return to.pose;
        }
        let elapsed_ns = time_ns.saturating_sub(from.time_ns);
        let duration_ns = to.time_ns.saturating_sub(from.time_ns).max(1);
        let share = elapsed_ns as f64 / duration_ns as f64;
        Pose {
            position_ecef_m: from.pose.position_ecef_m.lerp(to.pose.position_ecef_m, share),
            attitude: from.pose.attitude.slerp(to.pose.attitude, share),
        }
    }

    /// The move that follows this one, when the frame of `frame_ns` has `entity` at a new `pose`.
    fn next(&self, entity: &EntityState, pose: Pose, frame_ns: u64, period_ns: u64) -> Self {
        let interval_ns = frame_ns.saturating_sub(self.frame_ns);
        if interval_ns > MAX_MOVE_INTERVAL_NS {
            return Self::jump(pose, frame_ns);
        }
        if entity.kind() == EntityKind::Object {
            // Its next move is expected after as long again, and it goes on from where it is shown.
            return Self {
                from: Keyframe { time_ns: frame_ns, pose: self.pose_at(frame_ns) },
                to: Keyframe { time_ns: frame_ns + interval_ns, pose },
                frame_ns,
            };
        }
        let speed_mps = DVec3::from(entity.velocity_ecef_mps).length();
        let max_move_m = 2.0 * speed_mps * interval_ns as f64 / 1e9 + REPOSITION_MARGIN_M;
        if pose.position_ecef_m.distance(self.to.pose.position_ecef_m) > max_move_m {
            return Self::jump(pose, frame_ns);
        }
        Self {
            from: Keyframe { time_ns: self.frame_ns + period_ns, pose: self.to.pose },
            to: Keyframe { time_ns: frame_ns + period_ns, pose },
            frame_ns,
        }
    }
}

#[derive(Default)]
pub(super) struct Interpolator {
    moves: BTreeMap<EntityId, Move>,
}

impl Interpolator {
    /// Gives the entities of the frame that was due at `frame_ns`, as they are shown at `shown_ns`.
    pub(super) fn interpolate(
        &mut self,
        entities: &[EntityState],
        rate_hz: u32,
        frame_ns: u64,
        shown_ns: u64,
    ) -> Vec<EntityState> {
        let mut old_moves = std::mem::take(&mut self.moves);
        let mut shown_entities = entities.to_vec();
        shown_entities.retain(|entity| !entity.is_removed());
        for entity in &mut shown_entities {
            let is_moved_by_messages =
                entity.kind() == EntityKind::Object && !entity.id.is_remote();
            if rate_hz >= MIN_UNINTERPOLATED_RATE_HZ && !is_moved_by_messages {
                continue;
            }
            let pose = Pose { position_ecef_m: entity.position(), attitude: entity.attitude() };
            let mut last_move = old_moves.remove(&entity.id).unwrap_or(Move::jump(pose, frame_ns));
            if pose != last_move.to.pose {
                let period_ns = 1_000_000_000 / u64::from(rate_hz);
                last_move = last_move.next(entity, pose, frame_ns, period_ns);
            }
            let shown = last_move.pose_at(shown_ns);
            entity.position_ecef_m = shown.position_ecef_m.into();
            entity.ecef_from_body = shown.attitude.into();
            self.moves.insert(entity.id, last_move);
        }
        shown_entities
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RENDER_PERIOD_NS: u64 = 25_000_000;
    const RENDERS_PER_MOVE: usize = 4;

    /// Where an entity is shown every 25 ms from its first move on, when it moves every 100 ms to
    /// the next of `positions_m`.
    fn shown_positions_m(kind: EntityKind, rate_hz: u32, positions_m: &[f64]) -> Vec<f64> {
        let period_ns = 1_000_000_000 / u64::from(rate_hz);
        let mut interpolator = Interpolator::default();
        let mut shown_m = Vec::new();
        for render in 0..RENDERS_PER_MOVE * positions_m.len() {
            let entity = EntityState {
                kind: kind as u16,
                position_ecef_m: [positions_m[render / RENDERS_PER_MOVE], 0.0, 0.0],
                velocity_ecef_mps: [40.0, 0.0, 0.0],
                ecef_from_body: DQuat::IDENTITY.into(),
                ..EntityState::default()
            };
            let now_ns = render as u64 * RENDER_PERIOD_NS;
            let frame_ns = now_ns / period_ns * period_ns;
            let shown = interpolator.interpolate(&[entity], rate_hz, frame_ns, now_ns);
            shown_m.push(shown[0].position().x);
        }
        shown_m.split_off(RENDERS_PER_MOVE)
    }

    #[test]
    fn slow_entities_move_evenly_fast_ones_are_not_delayed_and_a_reposition_is_a_jump() {
        let even: Vec<_> = (0..8).map(f64::from).collect();
        assert_eq!(shown_positions_m(EntityKind::FixedWing, 10, &[0.0, 4.0, 8.0]), even);
        assert_eq!(shown_positions_m(EntityKind::Object, 1000, &[0.0, 4.0, 8.0]), even);
        assert_eq!(shown_positions_m(EntityKind::FixedWing, 1000, &[0.0, 4.0]), [4.0; 4]);
        assert_eq!(shown_positions_m(EntityKind::FixedWing, 10, &[0.0, 900.0]), [900.0; 4]);
    }
}
