//! Remembers where entities have been, so that their trails can be drawn.

use std::collections::{BTreeMap, VecDeque};

use glam::DVec3;
use ironbird_world::entity::{EntityId, EntityState};

/// The simulation time between two points of a trail.
const STEP_S: f64 = 0.25;
/// A trail starts again after a gap of this many steps.
const MAX_GAP_STEPS: f64 = 40.0;
/// A move that would need more than this speed, and more than the entity has, was a reposition.
const MAX_PLAUSIBLE_SPEED_MPS: f64 = 400.0;

#[derive(Default)]
pub(crate) struct TrailHistory {
    /// The points of each entity's trail, with the newest first. No trail is empty.
    trails_ecef_m: BTreeMap<EntityId, VecDeque<DVec3>>,
    /// The number of the step in which the newest points were taken.
    step: f64,
}

impl TrailHistory {
    /// The number of points in a trail of full length.
    pub(crate) const MAX_POINTS: usize = 160;

    /// Adds a point to each entity's trail if a new step has begun, and drops the trails of
    /// entities that have gone.
    pub(super) fn record(&mut self, entities: &[EntityState], time_s: f64) {
        let step = (time_s / STEP_S).floor();
        let elapsed_steps = step - self.step;
        self.step = step;
        if elapsed_steps == 0.0 {
            return;
        }

        let mut old_trails = std::mem::take(&mut self.trails_ecef_m);
        for entity in entities {
            // When time has gone back this is negative, so that every trail starts again.
            let max_move_m =
                MAX_PLAUSIBLE_SPEED_MPS.max(2.0 * speed_mps(entity)) * elapsed_steps * STEP_S;
            let mut trail = match old_trails.remove(&entity.id) {
                Some(trail)
                    if elapsed_steps < MAX_GAP_STEPS
                        && trail[0].distance(entity.position()) < max_move_m =>
                {
                    trail
                }
                _ => VecDeque::new(),
            };
            trail.truncate(Self::MAX_POINTS - 1);
            trail.push_front(entity.position());
            self.trails_ecef_m.insert(entity.id, trail);
        }
    }

    /// The points behind an entity, with the newest first. An entity that is more than a second's
    /// flight from the newest has just been repositioned, and so has none.
    pub(crate) fn points_ecef_m(&self, entity: &EntityState) -> Option<&VecDeque<DVec3>> {
        let trail = self.trails_ecef_m.get(&entity.id)?;
        let one_second_m = MAX_PLAUSIBLE_SPEED_MPS.max(speed_mps(entity));
        if trail[0].distance(entity.position()) < one_second_m { Some(trail) } else { None }
    }
}

fn speed_mps(entity: &EntityState) -> f64 {
    DVec3::from(entity.velocity_ecef_mps).length()
}
