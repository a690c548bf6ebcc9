//! Steps a simulation on the caller's thread, with no bus and no clock.

use ironbird_bus::ClientId;
use ironbird_engine::{Digest, OfflineEngine, Simulation};
use ironbird_world::entity::EntityState;
use ironbird_world::message::{
    MAX_MESSAGE_BYTES, Message, Outcome, SetProperty, SnapshotMismatch, WireError,
};
use ironbird_world::property::{Catalogue, Directory};

use crate::document::Document;
use crate::error::LoadError;
use crate::extensions::Extensions;
use crate::parsed::ParsedSimulation;

/// A simulation that advances only when it is told to. The same messages in the same frames give the
/// same bits as in a paced run.
pub struct Session {
    engine: OfflineEngine,
}

/// Why a [`Session`] has not done what was asked.
#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    /// The path names no property, or one that cannot be used so. The text suggests the nearest.
    #[error("{0}")]
    Property(String),
    /// The simulation has refused the message.
    #[error("`{what}` was refused: {}", outcome.refusal().unwrap_or_default())]
    Refused {
        /// The name of the message, or the path of the property.
        what: String,
        /// The simulation's answer.
        outcome: Outcome,
    },
    /// The message is too large, or cannot be encoded.
    #[error(transparent)]
    Wire(#[from] WireError),
}

impl Session {
    /// Loads the scenario in `document`, and stands at its first frame.
    pub fn load(document: Document, extensions: &Extensions<'_>) -> Result<Self, LoadError> {
        let loaded = ParsedSimulation::new(document)?.load(extensions)?;
        Ok(Self::new(loaded.simulation))
    }

    /// Stands at the first frame of a simulation that has just been loaded.
    pub fn new(simulation: Simulation) -> Self {
        Self { engine: OfflineEngine::start(simulation) }
    }

    /// Prepares to simulate a recording again. Call [`Self::resume`] with one of its snapshots next.
    ///
    /// The digests cover only the properties in `recorded`, so a property that has been added since the
    /// recording was made does not make it differ.
    pub fn for_recording(simulation: Simulation, recorded: &Catalogue) -> Self {
        let mut engine = OfflineEngine::new(simulation);
        engine.hash_as_recorded(recorded);
        Self { engine }
    }

    /// Writes a property. It can be read back at once, and acts on the next frame.
    pub fn set(&mut self, path: &str, value: f64) -> Result<(), SessionError> {
        let directory = self.directory();
        let property = directory.find_writable(path).map_err(SessionError::Property)?;
        let message = SetProperty { entity: property.entity, property: property.info.name, value };
        self.request(path, &message)?;
        Ok(())
    }

    /// Gives the simulation a message, as a client would, and returns the outcome.
    pub fn send<M: Message>(&mut self, message: &M) -> Result<Outcome, SessionError> {
        self.request(M::NAME, message)
    }

    fn request(&mut self, what: &str, message: &impl Message) -> Result<Outcome, SessionError> {
        let mut buffer = [0; MAX_MESSAGE_BYTES];
        let outcome = self.engine.apply(ClientId::first_in_slot(0), message.encode(&mut buffer)?);
        self.engine.refresh();
        if outcome.refusal().is_some() {
            return Err(SessionError::Refused { what: what.into(), outcome });
        }
        Ok(outcome)
    }

    /// Simulates `frames` frames.
    pub fn step(&mut self, frames: u64) {
        for _ in 0..frames {
            self.engine.step();
        }
    }

    /// Reads a property.
    pub fn number(&self, path: &str) -> Result<f64, SessionError> {
        let directory = self.directory();
        let property = directory.find(path).map_err(SessionError::Property)?;
        let value = property.read(self.entities(), self.values());
        value.ok_or_else(|| SessionError::Property(format!("`{path}` has no value in this frame")))
    }

    /// Lists every property. To read one in many frames, find it here once, and give
    /// [`Self::entities`] and [`Self::values`] to its `read`.
    pub fn directory(&self) -> Directory {
        self.engine.directory()
    }

    /// Returns the entities of the present frame.
    pub fn entities(&self) -> &[EntityState] {
        self.engine.entities()
    }

    /// Returns the property values of the present frame, laid out as on the bus.
    pub fn values(&self) -> &[f64] {
        self.engine.values()
    }

    /// Returns the state hash of the present frame, which a run's report gives as `state_hash`.
    pub fn digest(&self) -> Digest {
        self.engine.digest()
    }

    /// Returns the simulation, for what the frames do not show.
    pub fn simulation(&self) -> &Simulation {
        self.engine.simulation()
    }

    /// Returns a snapshot of the present frame. With swarms, there is one only every 10 ms of the flight,
    /// in the frames that adopt their results.
    pub fn snapshot(&self) -> Option<Vec<u8>> {
        self.engine.snapshot()
    }

    /// Brings back a snapshot of the same scenario, as `ironbird snapshot restore` does.
    pub fn restore(&mut self, snapshot: &[u8]) -> Result<(), SnapshotMismatch> {
        self.engine.restore(snapshot)?;
        Ok(())
    }

    /// Goes to the frame at which a recording took `snapshot`.
    pub fn resume(&mut self, snapshot: &[u8]) -> Result<(), SnapshotMismatch> {
        self.engine.resume(snapshot)?;
        Ok(())
    }

    /// Gives the simulation a recorded message for the next frame. Its outcome was recorded too, so it
    /// is not returned.
    pub fn replay_input(&mut self, sender: ClientId, message: &[u8]) {
        self.engine.apply(sender, message);
    }

    /// Returns the simulation, to be flown on in real time. All its clients are taken to have left.
    pub fn into_simulation(self) -> Simulation {
        self.engine.take_over()
    }
}
