//! A frame in this process's own memory, for a simulation that has no bus.

use ironbird_bus::FrameWriter;
use ironbird_world::entity::EntityState;

use super::Simulation;
use super::digest::Digest;
use super::remote_entities::FRAME_VALUES;

/// A simulation must be written into only one of these, since it copies only what has changed.
pub(crate) struct PrivateFrame {
    pub(crate) entities: Vec<EntityState>,
    pub(crate) values: Vec<f64>,
    /// The index of the first remote entity's first value.
    first_remote_value: usize,
    /// How many local entities the last frame had.
    local_count: Option<usize>,
}

impl PrivateFrame {
    pub(crate) fn new(simulation: &Simulation) -> Self {
        Self {
            entities: Vec::new(),
            values: Vec::new(),
            first_remote_value: simulation.max_local_value_count(),
            local_count: None,
        }
    }

    pub(crate) fn write(&mut self, simulation: &mut Simulation) -> Digest {
        simulation.remotes.close_up_rows();
        let local_count = simulation.entities.all().len();
        if self.local_count.replace(local_count) != Some(local_count) {
            // The remote entities' records now start elsewhere.
            simulation.remotes.forget_blocks(1);
        }
        let remote_count = simulation.remotes.count();
        self.entities.resize(local_count + remote_count, EntityState::default());
        self.values.resize(self.first_remote_value + remote_count * FRAME_VALUES, 0.0);
        simulation.write_frame(FrameWriter {
            entities: &mut self.entities,
            values: &mut self.values,
            block: 0,
        })
    }
}
