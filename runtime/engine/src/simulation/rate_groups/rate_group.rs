//! The trait that a rate group implements, and what the loop gives it.

use std::any::Any;
use std::sync::Arc;

use ironbird_bus::{Backend, Plan};
use ironbird_world::message::Packet;
use ironbird_world::stage::Stage;

use super::mailbox::AnyMailbox;
use crate::recording::config::RecordConfig;
use crate::simulation::clock::Clock;
use crate::simulation::digest::Digest;
use crate::simulation::entities::Entities;
use crate::simulation::environment::Environment;
use crate::simulation::formations::Formations;
use crate::simulation::outbox::Outbox;
use crate::simulation::properties::table::PropertyTable;

/// Turns the digits in a snapshot into a state of the given length, unless they are damaged.
pub(crate) type DecodeState = fn(&str, usize) -> Option<Vec<u8>>;

/// The facts about a rate group that never change.
#[derive(Clone, Copy)]
pub(crate) struct Descriptor {
    /// The group's results are adopted about this often.
    pub(crate) rate_hz: u32,
    pub(crate) thread_name: &'static str,
    /// What a message to the user calls that thread.
    pub(crate) thread_title: &'static str,
    /// The stage that the duration of each job is recorded under.
    pub(crate) stage: Stage,
    /// The key under which a snapshot holds the group's state, as hexadecimal digits.
    pub(crate) snapshot_key: &'static str,
    pub(crate) decode_state: DecodeState,
}

/// The parts of the simulation from which a rate group takes a job's inputs.
pub(crate) struct JobInputs<'a> {
    pub(crate) clock: &'a Clock,
    pub(crate) sim: &'a PropertyTable,
    pub(crate) environment: &'a Environment,
    pub(crate) entities: &'a Entities,
    pub(crate) formations: &'a Formations,
}

/// How far a job is to simulate.
#[derive(Clone, Copy)]
pub(crate) enum Horizon {
    /// It simulates nothing, and only carries out a reset or a restore and shows the state as it is.
    Present,
    /// It simulates up to the frame that will adopt its result, which is this many frames ahead.
    Ahead { frames: u32 },
}

/// What a recording or a snapshot wants of a job. This changes nothing that is simulated.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Capture {
    /// A recording is in progress, so the group keeps samples at its own rate.
    pub(crate) is_recording: bool,
    /// A recording may begin with this job's result, and so needs a sample and the state.
    pub(crate) begins_recording: bool,
    /// A snapshot is wanted, and needs the state.
    pub(crate) wants_snapshot: bool,
}

/// Work that is too large for a frame, and so runs at a lower rate on a thread of its own.
///
/// At the end of one frame the loop posts a job with all its inputs. A fixed number of frames later it
/// adopts the result. So no result depends on who does the job or when, and a run with no thread does
/// it on the spot. The methods that are called during a run keep the loop's rules.
pub(crate) trait RateGroup: Any + Send {
    fn descriptor(&self) -> Descriptor;

    fn mailbox(&self) -> Arc<dyn AnyMailbox>;

    /// Writes the next job's inputs into the mailbox. The caller posts it.
    fn prepare_job(&mut self, inputs: &JobInputs<'_>, horizon: Horizon, capture: Capture);

    /// Takes the finished job's result from the mailbox.
    fn adopt_result(&mut self, sim: &mut PropertyTable, outbox: &mut Outbox);

    /// How long the job that was last adopted took.
    fn last_job_ns(&self) -> u64;

    /// What the result that was last adopted adds to a frame's digest.
    fn digest(&self) -> Digest;

    /// How many things it flies that `sim.entity_count` is to count.
    fn entity_count(&self) -> usize;

    /// Encodes the message which says that the result is late, or is no longer late.
    fn encode_lateness<'a>(&self, is_late: bool, buffer: &'a mut [u8]) -> &'a [u8];

    /// What `packet` says, if it is such a message.
    fn decode_lateness(&self, packet: &Packet<'_>) -> Option<bool>;

    /// Has the next job start again from the beginning.
    fn reset(&mut self);

    /// The length of the state that a snapshot holds.
    fn state_bytes(&self) -> usize;

    /// That state as the last job left it, unless a reset or a restore has since made it obsolete. This
    /// allocates, so only a run with no bus uses it.
    fn copy_state(&self) -> Option<Vec<u8>>;

    /// Has the next job start from a state that has been decoded. The loop must not free memory, so
    /// `state` is exchanged for whatever the group no longer needs.
    fn restore_state(&mut self, state: &mut Vec<u8>);

    /// Adds the room that the group needs on the bus.
    fn plan_bus(&self, plan: &mut Plan<'_>);

    /// Has the jobs from now on write their results to this bus.
    fn attach_to_bus(&mut self, backend: &mut Backend, record: &RecordConfig);

    /// Shows clients the result that was last adopted.
    fn publish_result(&self, backend: &mut Backend);

    /// Journals the last result's sample for a recording, if its job took one.
    fn journal_sample(&self, backend: &mut Backend);

    /// Journals a sample of the last result, unless its job took one. This waits for the group's thread.
    fn journal_final_sample(&self, backend: &mut Backend);

    /// Whether the last job captured the state, and no reset or restore has since made that obsolete.
    fn has_captured_state(&self) -> bool;

    /// Journals the state that the last job captured, to go with a snapshot.
    fn journal_state(&self, backend: &mut Backend);
}
