//! What a swarm flies, and the planning of a change from one pattern to another.

use std::sync::Arc;

use glam::Vec3;
use ironbird_flight::Bounds;
use ironbird_flight::formation::{Agility, Pattern, Patterns, Transition, assign_many, radius_m};
use ironbird_world::show::Show;

pub(super) enum Choreography {
    /// It flies the patterns that it is asked for.
    Patterns(Arc<Planner>),
    /// It flies the show.
    Show {
        show: Arc<Show>,
        bearing_deg: f64,
        /// The box that the whole show stays in.
        bounds_m: Bounds,
    },
}

/// A safe way from one pattern to another.
pub(super) struct TransitionPlan {
    /// The slot that each drone goes to.
    pub(super) to_m: Vec<Vec3>,
    pub(super) transition: Transition,
    /// How far the slots of either pattern reach.
    pub(super) radius_m: f64,
}

pub(super) struct Planner {
    pub(super) patterns: Patterns,
    pub(super) agility: Agility,
}

impl Planner {
    /// Plans how drones at `from_m`, in the pattern `old`, fly to `new`. There may be no safe way.
    pub(super) fn plan(
        &self,
        from_m: &[Vec3],
        old: Pattern,
        new: Pattern,
    ) -> Option<TransitionPlan> {
        let min_gap_m = self.patterns.min_gap_m(old).min(self.patterns.min_gap_m(new));
        let mut to_m = from_m.to_vec();
        self.patterns.lay_out(new, &mut to_m);
        assign_many(from_m, &mut to_m, min_gap_m);
        let leader_gap_m = self.patterns.has_leader().then_some(min_gap_m);
        let transition = Transition::plan(from_m, &to_m, leader_gap_m, &self.agility)?;
        Some(TransitionPlan { radius_m: radius_m(from_m).max(radius_m(&to_m)), to_m, transition })
    }
}
