//! The requests to start and to stop recording that the simulation has accepted. They change nothing
//! that is simulated, and wait here for the engine.

use std::collections::VecDeque;

use ironbird_world::Text;
use ironbird_world::message::{Answer, Message, Outcome, StartRecording, StopRecording};

use super::incoming::{Handled, Incoming, refuse};

/// This is more than a frame's messages and events have any reason to ask.
const MAX_REQUESTS: usize = 16;

/// A `recording.start` or a `recording.stop` that the loop has taken.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RecordingRequest {
    /// The file to record to. A request to stop has none.
    pub file: Option<Text<1024>>,
    /// The hash by which an answer names the message.
    pub command: u64,
    /// The scenario's event that has sent the message.
    pub event: Option<Text<64>>,
}

/// The requests, in the order in which they came.
pub(crate) struct RecordingRequests(VecDeque<RecordingRequest>);

impl RecordingRequests {
    pub(super) fn new() -> Self {
        Self(VecDeque::with_capacity(MAX_REQUESTS))
    }

    /// `event` is the name of the scenario's event that has sent the message.
    pub(super) fn handle(&mut self, message: Incoming<'_>, event: Option<&str>) -> Handled {
        let file = match message.name() {
            StartRecording::NAME => Some(message.decode::<StartRecording>()?.file),
            StopRecording::NAME => None,
            _ => return Ok(None),
        };
        if self.0.len() == MAX_REQUESTS {
            return refuse(Outcome::AlreadyRecording);
        }
        self.0.push_back(RecordingRequest {
            file,
            command: Answer::hash_of(message.packet.bytes()),
            event: event.map(Text::clipped),
        });
        Ok(Some(Outcome::Forwarded))
    }

    pub(crate) fn oldest(&self) -> Option<RecordingRequest> {
        self.0.front().copied()
    }

    pub(crate) fn remove_oldest(&mut self) {
        self.0.pop_front();
    }

    pub(crate) fn has_start(&self) -> bool {
        self.0.iter().any(|request| request.file.is_some())
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }
}
