//! A simulation with no bus and no clock, fed from a recording.

use ironbird_bus::{ClientId, FrameWriter};
use ironbird_world::entity::EntityState;
use ironbird_world::message::SnapshotMismatch;

use super::{Digest, Restoring, Simulation};

/// Runs frames exactly as the loop does, and keeps the last.
pub struct Rerun {
    simulation: Simulation,
    entities: Vec<EntityState>,
    values: Vec<f64>,
}

impl Rerun {
    /// Takes a simulation that has all its types, entities and events.
    pub fn new(mut simulation: Simulation) -> Self {
        simulation.make_room_for_snapshots();
        Self { entities: Vec::new(), values: vec![0.0; simulation.most_values()], simulation }
    }

    fn publish(&mut self) -> Digest {
        self.simulation.discard_output();
        self.entities.resize(self.simulation.entity_count(), EntityState::default());
        let digest = self.simulation.write(FrameWriter {
            entities: &mut self.entities,
            values: &mut self.values,
            age: 1,
        });
        self.simulation.post_swarms(|_| Default::default());
        digest
    }

    /// Becomes the frame of which `snapshot` was taken.
    pub fn resume(&mut self, snapshot: &[u8]) -> Result<Digest, SnapshotMismatch> {
        self.simulation.restore(snapshot, Restoring::Exactly)?;
        Ok(self.publish())
    }

    /// One frame, with the messages that it took.
    pub fn frame<'a>(&mut self, inputs: impl IntoIterator<Item = (ClientId, &'a [u8])>) -> Digest {
        for (sender, message) in inputs {
            self.simulation.handle(sender, message);
            self.simulation.discard_output();
        }
        self.simulation.step();
        self.publish()
    }

    /// The entities and the values of the last frame.
    pub fn state(&self) -> (&[EntityState], &[f64]) {
        (&self.entities, &self.values)
    }

    /// The simulation, to be flown on. The clients of the recording have all left it.
    pub fn take_over(mut self) -> Simulation {
        self.simulation.forget_clients();
        self.simulation
    }
}

impl Simulation {
    /// Where the loop would hand them to the bus.
    fn discard_output(&mut self) {
        self.shared.outbox.drain(|_, _| {});
        self.snapshots.wanted = false;
        self.recording_requests.clear();
    }

    fn forget_clients(&mut self) {
        self.release(|_| true);
        self.shared.store.release(|_| true);
        self.streams.clear();
        self.entities.iter_mut().for_each(|entity| entity.external = None);
        self.agreement.awaited = 0;
        self.reporting_seats = 0;
        self.forget_nodes();
        // What was refused before this moment was refused in the recorded run.
        self.events.iter_mut().for_each(|event| event.record.refusal = None);
        self.snapshots.abandon(|_| true);
    }
}
