//! What a backend and a mirror say to each other. The greeting is JSON, and keeps its form in every
//! version. Any change to the rest needs a new [`PROTOCOL`].

use ironbird_bus::replica::{Blueprint, Call};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::clock::Clock;

const PROTOCOL: u32 = 2;

/// The key of `what` in the cluster called `name`.
pub(super) fn key(name: &str, what: impl std::fmt::Display) -> String {
    format!("ironbird/{name}/{what}")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Edition {
    version: String,
    protocol: u32,
}

impl Edition {
    pub(super) fn ours() -> Self {
        Self { version: env!("CARGO_PKG_VERSION").into(), protocol: PROTOCOL }
    }
}

impl std::fmt::Display for Edition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "Ironbird {} (protocol {})",
            ironbird_world::Text::<32>::clipped(&self.version).as_str().escape_debug(),
            self.protocol
        )
    }
}

/// A mirror's query. The stream to the mirror is further replies to it, which nobody else gets.
#[derive(Serialize, Deserialize)]
pub(super) struct Hello {
    #[serde(flatten)]
    pub(super) edition: Edition,
    pub(super) host: String,
    /// The same in each attempt of one process.
    #[serde(default)]
    pub(super) process: u64,
    /// It names the key of the stream from the mirror.
    #[serde(default)]
    pub(super) token: u64,
    /// Each packet of either stream starts with it, so that nothing else is taken for one.
    #[serde(default)]
    pub(super) mark: u64,
}

/// The reply.
#[derive(Serialize, Deserialize)]
pub(super) struct Greeting {
    #[serde(flatten)]
    pub(super) edition: Edition,
    #[serde(default)]
    pub(super) refused: Option<String>,
    /// If another mirror has the host's name: when that one was last heard.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) holder_heard_ns: Option<u64>,
    #[serde(default)]
    pub(super) now_ns: u64,
}

/// From the backend.
#[derive(Serialize, Deserialize)]
pub(super) enum Down {
    Welcome(Box<Welcome>),
    Frame(Frame),
    Pong {
        asked_ns: u64,
        heard_ns: u64,
        answered_ns: u64,
    },
    Release {
        meeting: u32,
        dropped: u32,
    },
    /// With no reason, the run is over.
    Farewell(Option<String>),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Welcome {
    pub(super) blueprint: Blueprint,
    pub(super) has_control: bool,
    pub(super) timeout_ns: u64,
    /// Each one's name, entity and groups.
    pub(super) roles: Vec<(String, u32, Vec<String>)>,
    pub(super) flown: Option<u32>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Frame {
    pub(super) sequence: u64,
    pub(super) deadline_ns: u64,
    /// For each section of the image that differs from the last frame's.
    pub(super) deltas: Vec<(usize, ByteBuf)>,
    /// All that has happened since that one, each with the sequence of its own frame.
    pub(super) news: Vec<(u64, News)>,
    /// How many of this mirror's settings the image has in it.
    pub(super) settings_taken: u64,
    /// For the free channels and for the held ones, if they are to draw this frame: the picture's
    /// number, and when it was begun.
    pub(super) cues: [Option<(u64, u64)>; 2],
}

/// An entry of the journal. Clients are as the mirror knows them.
#[derive(Serialize, Deserialize)]
pub(super) enum News {
    Consumed {
        sender: u16,
        read_ns: u64,
        outcome: u8,
        message: ByteBuf,
        /// Its number, if it came from this mirror.
        number: Option<u64>,
    },
    Raised {
        to: Option<u16>,
        message: ByteBuf,
    },
    Snapshot {
        remaining: u64,
        piece: ByteBuf,
    },
    SwarmState(ByteBuf),
}

impl News {
    /// About what it takes to keep.
    pub(super) fn weight(&self) -> usize {
        let (Self::Consumed { message: bytes, .. }
        | Self::Raised { message: bytes, .. }
        | Self::Snapshot { piece: bytes, .. }
        | Self::SwarmState(bytes)) = self;
        bytes.len() + size_of::<Self>()
    }
}

/// From a mirror. Times are on the backend's clock, but for a ping's.
#[derive(Serialize, Deserialize)]
pub(super) enum Up {
    /// It has published a frame.
    Taken,
    Message {
        number: u64,
        sender: u16,
        name: String,
        read_ns: u64,
        message: ByteBuf,
    },
    Left(u16),
    Setting(usize, ByteBuf),
    Ping {
        asked_ns: u64,
        clock: Clock,
    },
    /// With the number of the last picture that it has had for each group.
    Call(Call, [u64; 2]),
    Samples {
        client: String,
        stage: usize,
        /// When each began, on the backend's clock, and how long it took.
        times_ns: Vec<[u64; 2]>,
        uncertainty_ns: u64,
    },
    Farewell,
}

/// Why a packet was not taken.
#[derive(Debug, PartialEq)]
pub(super) enum Unfit {
    /// It is not of this stream, which can go on.
    Rubbish,
    /// Part of the stream is missing or unreadable.
    Broken,
}

/// One end of one direction. A packet is the mark, its number, and its items in postcard's form.
#[derive(Clone, Copy)]
pub(super) struct Stream {
    mark: u64,
    packets: u64,
}

impl Stream {
    pub(super) fn new(mark: u64) -> Self {
        Self { mark, packets: 0 }
    }

    pub(super) fn pack<T: Serialize>(&mut self, items: &[T]) -> Vec<u8> {
        self.packets += 1;
        postcard::to_stdvec(&(self.mark.to_le_bytes(), self.packets, items))
            .expect("a list can be written to memory")
    }

    pub(super) fn unpack<T: DeserializeOwned>(&mut self, packet: &[u8]) -> Result<Vec<T>, Unfit> {
        let rest = packet.strip_prefix(&self.mark.to_le_bytes()).ok_or(Unfit::Rubbish)?;
        match postcard::take_from_bytes::<u64>(rest) {
            Ok((number, items)) if number == self.packets + 1 => {
                self.packets = number;
                postcard::from_bytes(items).map_err(|_| Unfit::Broken)
            }
            Ok((number, _)) if number > self.packets => Err(Unfit::Broken),
            _ => Err(Unfit::Rubbish),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stream_takes_each_packet_once_and_in_order_and_tells_a_gap_from_rubbish() {
        let (mut sender, mut receiver) = (Stream::new(77), Stream::new(77));
        let packets = [1_u16, 2, 3, 4].map(|item| sender.pack(&[item]));
        assert_eq!(receiver.unpack(&packets[0]), Ok(vec![1_u16]));
        for rubbish in [&packets[0][..], b"", b"hello, world", &Stream::new(78).pack(&[9_u16])] {
            assert_eq!(receiver.unpack::<u16>(rubbish), Err(Unfit::Rubbish));
        }
        assert_eq!(receiver.unpack(&packets[1]), Ok(vec![2_u16]));
        assert_eq!(receiver.unpack::<u16>(&packets[3]), Err(Unfit::Broken));
    }
}
