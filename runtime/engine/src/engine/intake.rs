//! Decides which of the clients' messages the loop takes now, and gives them to the simulation.

use ironbird_bus::{Backend, Inbound, MessageReceiver, monotonic_ns};
use ironbird_world::message::{MAX_MESSAGE_BYTES, Outcome};

use super::measurements::Measurements;
use crate::simulation::Simulation;
use crate::simulation::cost::Cost;

/// A frame takes reports of remote entities up to this length. Others follow it, for the next frame.
const FRAME_REPORT_BYTES: usize = MAX_MESSAGE_BYTES;

/// When messages are being taken.
#[derive(Clone, Copy)]
pub(super) enum Occasion {
    /// The loop has no deadline, so it takes everything, and waits for whatever that needs.
    Unpaced,
    /// A frame has begun. It takes no heavy message, and none at all after `until_ns`.
    InFrame { until_ns: u64 },
    /// A frame is over. Messages are taken for the next, up to `until_ns`.
    BetweenFrames { until_ns: u64 },
}

pub(super) struct Intake<'a> {
    simulation: &'a mut Simulation,
    measurements: &'a mut Measurements,
    occasion: Occasion,
    /// How many remote entities there is memory for.
    remote_room: usize,
    report_bytes: usize,
}

impl<'a> Intake<'a> {
    pub(super) fn new(
        simulation: &'a mut Simulation,
        measurements: &'a mut Measurements,
        occasion: Occasion,
        remote_room: usize,
    ) -> Self {
        Self { simulation, measurements, occasion, remote_room, report_bytes: 0 }
    }
}

impl MessageReceiver for Intake<'_> {
    fn is_ready(&mut self, message: Inbound<'_>) -> bool {
        let is_in_frame = match self.occasion {
            Occasion::Unpaced => return true,
            Occasion::InFrame { .. } => true,
            Occasion::BetweenFrames { .. } => false,
        };
        let is_affordable = match Cost::of(message.bytes) {
            Cost::Light => true,
            Cost::Reports => {
                self.report_bytes += message.bytes.len();
                (!is_in_frame || self.report_bytes <= FRAME_REPORT_BYTES)
                    && self.simulation.remotes().can_take_reports(self.remote_room)
            }
            Cost::Heavy => {
                !is_in_frame && self.simulation.prepare_for(message.sender, message.bytes)
            }
        };
        is_affordable && self.simulation.is_ground_ready_for(message.bytes)
    }

    fn handle(&mut self, message: Inbound<'_>) -> Outcome {
        let outcome = self.simulation.handle(message.sender, message.bytes);
        self.measurements.count_message(outcome, message.read_ns);
        outcome
    }

    fn finish(&mut self, backend: &mut Backend) -> bool {
        // The outbox is flushed after each message, so that no burst of them can fill it.
        self.simulation.flush(backend);
        match self.occasion {
            Occasion::Unpaced => true,
            Occasion::InFrame { until_ns } | Occasion::BetweenFrames { until_ns } => {
                monotonic_ns() < until_ns
            }
        }
    }
}
