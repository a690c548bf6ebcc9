//! Which node of a sequence is shown. That follows from the simulation's time alone, so every channel
//! shows the same one, however late it has started.

use ironbird_world::entity::EntityId;
use ironbird_world::message::{NodeName, SequenceNodes};

/// This margin keeps a time that is a whole number of steps from falling short by its rounding.
const ROUNDING_MARGIN_STEPS: f64 = 1e-6;

pub(super) struct Sequence {
    pub(super) command: SequenceNodes,
    pub(super) start_s: f64,
}

impl Sequence {
    pub(super) fn entity(&self) -> EntityId {
        self.command.entity.unwrap_or(EntityId::SIM)
    }

    pub(super) fn nodes(&self) -> &[NodeName] {
        self.command.nodes.as_slice()
    }

    /// Returns `None` for a sequence that has been ended. After a restore, `time_s` may be before the start.
    pub(super) fn node_at(&self, time_s: f64) -> Option<&NodeName> {
        if self.command.step_s <= 0.0 {
            return None;
        }
        let count = self.nodes().len() as f64;
        let steps = ((time_s - self.start_s) / self.command.step_s + ROUNDING_MARGIN_STEPS).floor();
        let index = if self.command.repeat.unwrap_or(true) {
            steps.rem_euclid(count)
        } else {
            steps.min(count - 1.0).max(0.0)
        };
        self.nodes().get(index as usize)
    }
}
