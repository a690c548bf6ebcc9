//! The items that the two streams carry.
//!
//! They are encoded with postcard, so the order of the variants and of the fields is part of the
//! protocol, and their names are not. A client is given by the bits of its `ClientId`.

use ironbird_bus::replica::{BusDescriptor, MirrorAccess, RenderGroup, SwapLockRequest};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::clock::ClockEstimate;

/// One value for each [`RenderGroup`], by its index.
pub(crate) type PerRenderGroup<T> = [T; RenderGroup::ALL.len()];

/// An item from the backend to a mirror.
#[derive(Serialize, Deserialize)]
pub(crate) enum DownlinkItem {
    /// The first item of the stream.
    Welcome(Box<Welcome>),
    Frame(FrameUpdate),
    /// The reply to an [`UplinkItem::Ping`].
    Pong {
        mirror_sent_ns: u64,
        backend_received_ns: u64,
        backend_sent_ns: u64,
    },
    /// The mirror's channels may swap. `round` is that host's number for the barrier's round.
    ReleaseSwap {
        round: u32,
        dropped_hosts: u32,
    },
    /// The last item of the stream. If it gives no reason, the run is over.
    Close {
        reason: Option<String>,
    },
}

/// All that a mirror needs to know before its first frame.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Welcome {
    pub(crate) bus: BusDescriptor,
    pub(crate) access: MirrorAccess,
    /// After this long a silence, each side gives the other up.
    pub(crate) timeout_ns: u64,
    pub(crate) roles: Vec<WireRole>,
    /// The id of the entity that devices fly by default.
    pub(crate) flown: Option<u32>,
}

/// A role that the scenario offers to devices.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct WireRole {
    pub(crate) name: String,
    pub(crate) entity: u32,
    pub(crate) groups: Vec<String>,
}

/// What has changed on the backend's bus since the last update that this mirror was sent.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct FrameUpdate {
    pub(crate) sequence: u64,
    pub(crate) deadline_ns: u64,
    /// One delta for each section of the bus's image that may have changed.
    pub(crate) deltas: Vec<SectionDelta>,
    /// All that has happened since the last update, in order.
    pub(crate) journal: Vec<WireEntry>,
    /// How many settings the backend had received from this mirror when it took the image.
    pub(crate) settings_received: u64,
    /// For each render group, an order to render this frame, if it is to.
    pub(crate) render_orders: PerRenderGroup<Option<RenderOrder>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SectionDelta {
    /// The number of the section.
    pub(crate) section: usize,
    pub(crate) delta: ByteBuf,
}

/// Tells a render group to render the frame that this comes with.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct RenderOrder {
    /// The number of the rendered frame among those of its group, from 1.
    pub(crate) number: u64,
    /// When it was begun, on the backend's clock.
    pub(crate) begun_ns: u64,
}

/// An entry of the backend's journal.
#[derive(Serialize, Deserialize)]
pub(crate) struct WireEntry {
    /// The sequence of the frame in which it happened, or [`Self::NO_FRAME`].
    pub(crate) frame: u64,
    pub(crate) event: WireEvent,
}

/// An event of the journal. Clients have the ids by which the mirror knows them.
#[derive(Serialize, Deserialize)]
pub(crate) enum WireEvent {
    Consumed {
        sender: u16,
        read_ns: u64,
        outcome: u8,
        message: ByteBuf,
        /// The message's number in the uplink, if it came from this mirror.
        number: Option<u64>,
    },
    Raised {
        to: Option<u16>,
        message: ByteBuf,
    },
    SnapshotChunk {
        is_last: bool,
        bytes: ByteBuf,
    },
    SwarmState(ByteBuf),
}

impl WireEntry {
    /// The frame of a message that the server has refused before it reached the loop.
    pub(crate) const NO_FRAME: u64 = 0;

    /// About how much memory the entry takes while it waits to be sent.
    pub(crate) fn memory_bytes(&self) -> usize {
        let payload = match &self.event {
            WireEvent::Consumed { message, .. } | WireEvent::Raised { message, .. } => message,
            WireEvent::SnapshotChunk { bytes, .. } | WireEvent::SwarmState(bytes) => bytes,
        };
        payload.len() + size_of::<WireEvent>()
    }
}

/// An item from a mirror to the backend. Times are on the backend's clock, except in a ping.
#[derive(Serialize, Deserialize)]
pub(crate) enum UplinkItem {
    /// The mirror has published a frame, and has room for another.
    FrameAcknowledged,
    Message(ForwardedMessage),
    /// A client that had sent messages has left the mirror's bus.
    ClientLeft {
        client: u16,
    },
    Setting {
        block: usize,
        value: ByteBuf,
    },
    /// Asks for the backend's time, and reports the mirror's present estimate of it.
    Ping {
        mirror_sent_ns: u64,
        clock: ClockEstimate,
    },
    SwapLock {
        request: SwapLockRequest,
        /// The number of the last [`RenderOrder`] that the mirror has had for each group.
        last_orders: PerRenderGroup<u64>,
    },
    Latencies(LatencyBatch),
    /// The mirror is leaving.
    Close,
}

/// A message that a client of a mirror has sent.
#[derive(Serialize, Deserialize)]
pub(crate) struct ForwardedMessage {
    /// The number by which the backend reports the message's outcome.
    pub(crate) number: u64,
    pub(crate) sender: u16,
    pub(crate) sender_name: String,
    pub(crate) read_ns: u64,
    pub(crate) message: ByteBuf,
}

/// Latencies of one stage that one client of a mirror has measured.
#[derive(Serialize, Deserialize)]
pub(crate) struct LatencyBatch {
    pub(crate) client: String,
    pub(crate) stage: usize,
    pub(crate) samples: Vec<WireSample>,
    /// The uncertainty of the mirror's estimate of the backend's clock.
    pub(crate) uncertainty_ns: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct WireSample {
    pub(crate) began_ns: u64,
    pub(crate) duration_ns: u64,
}
