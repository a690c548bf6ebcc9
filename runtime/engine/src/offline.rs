//! Runs a simulation with no bus and no wall clock, for checks, scripts and reruns of recordings.

use ironbird_bus::ClientId;
use ironbird_world::entity::EntityState;
use ironbird_world::message::{Outcome, SnapshotMismatch};
use ironbird_world::property::{Catalogue, Directory};

use crate::simulation::Simulation;
use crate::simulation::digest::Digest;
use crate::simulation::private_frame::PrivateFrame;
use crate::simulation::rate_groups::rate_group::Capture;
use crate::simulation::recorded_properties::RecordedProperties;
use crate::simulation::snapshot::read::RestoreScope;

/// Runs frames exactly as an [`Engine`](crate::Engine) does, when it is told to, and keeps the last.
/// The same messages before the same frames give the same bits. Rate groups are run on the spot.
pub struct OfflineEngine {
    simulation: Simulation,
    frame: PrivateFrame,
    digest: Digest,
    /// If this is set, digests cover only these properties.
    recorded_properties: Option<RecordedProperties>,
    /// Whether the last frame's jobs for the rate groups have yet to be posted. That is put off until
    /// the simulation is next changed, so that a snapshot can still be taken.
    has_jobs_to_post: bool,
}

impl OfflineEngine {
    /// Takes a simulation to which all has been added. There is no frame until [`Self::resume`] or
    /// [`Self::step`].
    pub fn new(mut simulation: Simulation) -> Self {
        simulation.prepare_for_uploads();
        Self {
            frame: PrivateFrame::new(&simulation),
            simulation,
            digest: Digest::default(),
            recorded_properties: None,
            has_jobs_to_post: false,
        }
    }

    /// Takes a simulation to which all has been added, and makes frame 0 as a live run does.
    pub fn start(simulation: Simulation) -> Self {
        let mut engine = Self::new(simulation);
        engine.simulation.begin_start_up();
        engine.simulation.end_start_up(Capture::default());
        engine.end_frame();
        engine
    }

    /// Acts on a message at once, as the coming frame would, and returns its outcome. What it changes
    /// is read after [`Self::step`] or [`Self::refresh`].
    pub fn apply(&mut self, sender: ClientId, message: &[u8]) -> Outcome {
        self.post_jobs();
        let outcome = self.simulation.handle(sender, message);
        self.flush();
        outcome
    }

    /// Runs one frame, and returns its digest.
    pub fn step(&mut self) -> Digest {
        self.post_jobs();
        self.simulation.step();
        self.end_frame()
    }

    /// Writes the frame again, so that it shows what messages have changed since. No time passes.
    pub fn refresh(&mut self) -> Digest {
        self.flush();
        self.digest = self.frame.write(&mut self.simulation);
        if let Some(recorded) = &self.recorded_properties {
            self.digest = self.simulation.digest_as_recorded(
                recorded,
                &self.frame.entities,
                &self.frame.values,
            );
        }
        self.digest
    }

    /// A whole snapshot, in the loop's own encoding.
    ///
    /// With a rate group such as the swarms, there is one only straight after a frame that has adopted
    /// the group's result, as in a live run. Frame 0 is such a frame.
    pub fn snapshot(&self) -> Option<Vec<u8>> {
        self.simulation.whole_snapshot()
    }

    /// Restores the world from a snapshot, as a client's request does, and shows the result.
    pub fn restore(&mut self, snapshot: &[u8]) -> Result<Digest, SnapshotMismatch> {
        self.post_jobs();
        self.simulation.restore_world(snapshot)?;
        Ok(self.refresh())
    }

    /// Becomes the very frame that a snapshot was taken of, such as a recording's keyframe.
    pub fn resume(&mut self, snapshot: &[u8]) -> Result<Digest, SnapshotMismatch> {
        self.simulation.restore(snapshot, RestoreScope::Everything)?;
        Ok(self.end_frame())
    }

    /// Makes digests cover just the properties that a recording has, as the build that made it did.
    /// A property that has been added since then makes no difference to them.
    pub fn hash_as_recorded(&mut self, recorded: &Catalogue) {
        self.recorded_properties = self.simulation.recorded_properties(recorded);
    }

    /// The local and the remote entities of the last frame.
    pub fn entities(&self) -> &[EntityState] {
        &self.frame.entities
    }

    /// The values of the last frame. Those that belong to no entity mean nothing.
    pub fn values(&self) -> &[f64] {
        &self.frame.values
    }

    /// Every property of the last frame.
    pub fn directory(&self) -> Directory {
        self.simulation.catalogue().directory(&self.frame.entities, 0)
    }

    /// The digest of the last frame, whose `hash` is the state hash.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The simulation that is being run.
    pub fn simulation(&self) -> &Simulation {
        &self.simulation
    }

    /// The simulation, to be flown on by an [`Engine`](crate::Engine). All its clients so far have left it.
    pub fn take_over(mut self) -> Simulation {
        self.post_jobs();
        self.simulation.forget_all_clients();
        self.simulation
    }

    fn end_frame(&mut self) -> Digest {
        self.has_jobs_to_post = true;
        self.refresh()
    }

    fn post_jobs(&mut self) {
        if self.has_jobs_to_post {
            self.has_jobs_to_post = false;
            self.simulation.post_rate_group_jobs(Capture::default(), |_| {});
        }
    }

    /// There are no clients, so the messages that the simulation has raised for them are dropped.
    fn flush(&mut self) {
        self.simulation.discard_output();
    }
}
