//! The JSON messages of the channels `/gap`, `/frames`, `/input` and `/event`.

use ironbird_bus::{ClientId, FrameEnd};
use ironbird_world::message::{Outcome, Packet};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A run of frames that are not in the file.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gap {
    /// The first frame that is missing.
    pub first_frame: u64,
    /// The last frame that is missing, unless the gap goes on to the end of the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_frame: Option<u64>,
    /// Why the frames are missing, in words for the user.
    pub reason: String,
}

/// A state hash is written as text, since many readers of JSON round a number of 64 bits.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct HexHash(#[serde(with = "hex")] [u8; 8]);

/// The state hashes and the timing of some consecutive frames.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct FrameBatch {
    /// The first frame of the batch.
    pub first_frame: u64,
    missed: u64,
    wake_max_us: f64,
    work_max_us: f64,
    #[serde(skip_deserializing)]
    wake_ns: Vec<u64>,
    #[serde(skip_deserializing)]
    work_ns: Vec<u64>,
    state_hash: Vec<HexHash>,
    locator: Vec<u32>,
}

/// What a rerun must reproduce of one frame.
#[derive(Clone, Copy, Debug)]
pub struct FrameDigest {
    /// The frame's number in the recording.
    pub frame: u64,
    /// The hash of the simulation's state after the frame.
    pub state_hash: u64,
    /// A second digest, from which a rerun that differs can tell in which entity it does.
    pub locator: u32,
}

impl FrameBatch {
    /// The digest of each frame, in order.
    pub fn digests(&self) -> impl Iterator<Item = FrameDigest> {
        self.state_hash.iter().zip(&self.locator).zip(0..).map(
            |((HexHash(hash), &locator), index)| FrameDigest {
                frame: self.first_frame.saturating_add(index),
                state_hash: u64::from_be_bytes(*hash),
                locator,
            },
        )
    }

    pub(super) fn frame_count(&self) -> usize {
        self.locator.len()
    }

    /// Adds `frame`, which must follow the batch's last.
    pub(super) fn push(&mut self, frame: u64, state_hash: u64, end: &FrameEnd) {
        self.first_frame = frame - self.frame_count() as u64;
        self.missed += u64::from(end.missed);
        self.wake_max_us = self.wake_max_us.max(end.wake_ns as f64 / 1000.0);
        self.work_max_us = self.work_max_us.max(end.work_ns as f64 / 1000.0);
        self.wake_ns.push(end.wake_ns);
        self.work_ns.push(end.work_ns);
        self.state_hash.push(HexHash(state_hash.to_be_bytes()));
        self.locator.push(end.locator);
    }
}

/// A message that the loop consumed, which is an input, or raised, which is an event.
#[derive(Debug, Serialize, Deserialize)]
pub struct RecordedMessage {
    /// The frame that consumed or raised the message.
    pub frame: u64,
    /// The sender of an input, or the recipient of an event that was not for all clients.
    #[serde(skip_serializing_if = "Option::is_none")]
    client: Option<u16>,
    /// What the loop did with an input.
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<String>,
    /// The name and the fields repeat `wire` for other tools, so they are not read back.
    #[serde(rename = "type", skip_deserializing)]
    name: String,
    #[serde(skip_deserializing)]
    fields: Map<String, Value>,
    /// The message's exact bytes, which a rerun consumes.
    #[serde(with = "hex")]
    pub wire: Vec<u8>,
}

impl RecordedMessage {
    pub(super) fn new(
        frame: u64,
        client: Option<ClientId>,
        outcome: Option<Outcome>,
        wire: &[u8],
    ) -> Self {
        let packet = Packet::parse(wire).ok();
        Self {
            frame,
            client: client.map(ClientId::to_bits),
            outcome: outcome.map(|outcome| outcome.name().into()),
            name: packet.map_or("", |packet| packet.name()).into(),
            fields: packet.and_then(|packet| packet.to_json().ok()).unwrap_or_default(),
            wire: wire.into(),
        }
    }

    /// Whether the message was delivered to all the clients that had subscribed to it.
    pub(super) fn was_broadcast(&self) -> bool {
        match &self.outcome {
            Some(name) => Outcome::from_name(name).is_some_and(Outcome::is_passed_on),
            None => self.client.is_none(),
        }
    }

    /// The client that sent an input.
    pub fn sender(&self) -> ClientId {
        self.client.map_or(ClientId::LOOP, ClientId::from_bits)
    }
}
