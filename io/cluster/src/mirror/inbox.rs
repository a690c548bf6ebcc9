//! Receives the downlink. Zenoh's thread and the mirror's share all that is here, under one lock.

use std::collections::VecDeque;

use super::publisher::MirrorPublisher;
use crate::wire::items::DownlinkItem;
use crate::wire::packet_sequence::{PacketSequence, StreamError};

/// An item that has arrived before there is a bus to put it on.
pub(super) struct EarlyItem {
    pub(super) item: DownlinkItem,
    pub(super) received_ns: u64,
}

pub(super) struct Inbox {
    downlink: PacketSequence,
    pub(super) early_items: VecDeque<EarlyItem>,
    /// Whether part of the downlink is missing or unreadable.
    pub(super) is_broken: bool,
    /// The owner of the mirror's bus, from when that is made until the mirror is dropped.
    pub(super) publisher: Option<MirrorPublisher>,
    /// How many packets were not of the downlink, since the count was last taken.
    pub(super) stray_packets: u64,
}

impl Inbox {
    pub(super) fn new(stream_id: u64) -> Self {
        Self {
            downlink: PacketSequence::new(stream_id),
            early_items: VecDeque::new(),
            is_broken: false,
            publisher: None,
            stray_packets: 0,
        }
    }

    pub(super) fn receive(&mut self, packet: &[u8], received_ns: u64) {
        match self.downlink.unpack(packet) {
            Ok(items) => match &mut self.publisher {
                Some(publisher) => publisher.receive(items, received_ns),
                None => {
                    let early = items.into_iter().map(|item| EarlyItem { item, received_ns });
                    self.early_items.extend(early);
                }
            },
            Err(StreamError::Stray) => self.stray_packets += 1,
            Err(StreamError::Broken) => self.is_broken = true,
        }
    }
}
