//! How clients hand the backend the latencies that they measure, and say what they still owe.
//!
//! In a client's sample ring, a record's tag is the stage and its stamp is the duration. Its bytes
//! are the start time and then, if it was relayed from another host, the name of its client.

use ironbird_world::stage::Stage;

use crate::client_id::ClientName;
use crate::protocol::ring::Ring;

const START_TIME_BYTES: usize = size_of::<u64>();
pub(crate) const MAX_SAMPLE_BYTES: usize = START_TIME_BYTES + size_of::<ClientName>();

/// A latency that a client has measured.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LatencySample<'a> {
    /// The [name](crate::ClientName) of the client that measured it.
    pub client: &'a str,
    /// The stage that was timed.
    pub stage: Stage,
    /// When the stage began, on the monotonic clock. For an input, that is when it was read.
    pub began_ns: u64,
    /// How long the stage took.
    pub duration_ns: u64,
}

impl<'a> LatencySample<'a> {
    /// Makes a sample from its fields.
    pub fn new(client: &'a str, stage: Stage, began_ns: u64, duration_ns: u64) -> Self {
        Self { client, stage, began_ns, duration_ns }
    }

    /// Queues the sample. Returns false if the ring is full.
    pub(crate) fn push_to(&self, ring: &Ring<'_>) -> bool {
        let name = ClientName::clipped(self.client);
        let length = START_TIME_BYTES + name.as_str().len();
        let mut bytes = [0; MAX_SAMPLE_BYTES];
        bytes[..START_TIME_BYTES].copy_from_slice(&self.began_ns.to_ne_bytes());
        bytes[START_TIME_BYTES..length].copy_from_slice(name.as_str().as_bytes());
        ring.push(self.stage as u32, self.duration_ns, &bytes[..length]).is_some()
    }

    /// Decodes a record of a sample ring. One that names no client is from the ring's owner, who is
    /// called `owner_name`.
    pub(crate) fn decode(
        tag: u32,
        stamp: u64,
        bytes: &'a [u8],
        owner_name: &'a str,
    ) -> Option<Self> {
        let (start_time, relayed_name) = bytes.split_first_chunk()?;
        let client = match str::from_utf8(relayed_name) {
            Ok(name) if !name.is_empty() => name,
            _ => owner_name,
        };
        let stage = *Stage::ALL.get(tag as usize)?;
        Some(Self::new(client, stage, u64::from_ne_bytes(*start_time), stamp))
    }
}

/// How far a client has shown inputs to the outside. It lies in the client's slot, so that the
/// backend can charge a client that hangs or dies with the inputs that it never showed.
pub(crate) struct ShownMark {
    /// The client has given samples for the inputs before this position.
    pub(crate) journal_position: u64,
    /// The stage that those samples were of.
    pub(crate) stage: Stage,
}

impl ShownMark {
    /// Packs the position above 8 bits that hold the stage plus 1, so that 0 stands for no mark.
    pub(crate) fn to_word(&self) -> u64 {
        self.journal_position << 8 | (self.stage as u64 + 1)
    }

    pub(crate) fn from_word(word: u64) -> Option<Self> {
        let stage = *Stage::ALL.get(usize::from(word as u8).checked_sub(1)?)?;
        Some(Self { journal_position: word >> 8, stage })
    }
}
