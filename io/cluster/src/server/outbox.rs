//! What is waiting to go to one mirror, and the thread that sends it.
//!
//! Only that thread ever waits for the network, so a slow mirror holds up nobody else.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use ironbird_bus::monotonic_ns;
use ironbird_bus::replica::BusImage;
use zenoh::Wait;
use zenoh::query::Query;

use crate::delta;
use crate::sync::Monitor;
use crate::wire::items::{DownlinkItem, FrameUpdate, SectionDelta, WireEntry};
use crate::wire::packet_sequence::PacketSequence;

/// With two frames in flight, one can be sent while the other is being acknowledged.
const MAX_FRAMES_IN_FLIGHT: u32 = 2;
/// This bounds the replies to a mirror that keeps asking and does not read.
const MAX_QUEUED_ITEMS: usize = 256;

/// How much has been sent to a mirror.
#[derive(Default)]
pub(super) struct Traffic {
    pub(super) frames: u64,
    pub(super) bytes: u64,
}

/// A frame that is waiting to be sent. Its deltas are worked out only then, because only then is it
/// known which frame the mirror had before.
struct QueuedFrame {
    image: BusImage,
    update: FrameUpdate,
}

#[derive(Default)]
struct Queue {
    /// The welcome, the answers to pings, the releases of the swap barrier, and the close. All but the
    /// close go ahead of the frames. The outcomes of commands are not here: they travel in the journal.
    items: Vec<DownlinkItem>,
    /// The newest frame comes last. Before it there is at most one for each render group. There are
    /// two groups, the free-running channels and those at the swap barrier, so at most three frames wait.
    frames: VecDeque<QueuedFrame>,
    /// The memory that the journal entries in `frames` take.
    backlog_bytes: usize,
    frames_in_flight: u32,
    is_closed: bool,
    /// What has been sent since the traffic was last taken.
    traffic: Traffic,
}

/// What the sender's thread takes from the queue at one time.
struct Batch {
    items: Vec<DownlinkItem>,
    frame: Option<QueuedFrame>,
    /// Whether nothing will follow this batch.
    is_last: bool,
}

fn journal_bytes(update: &FrameUpdate) -> usize {
    update.journal.iter().map(WireEntry::memory_bytes).sum()
}

/// Moves the entries of `later` to the end of `earlier`, without a copy if `earlier` is empty.
fn append(earlier: &mut Vec<WireEntry>, later: &mut Vec<WireEntry>) {
    if earlier.is_empty() {
        std::mem::swap(earlier, later);
    } else {
        earlier.append(later);
    }
}

impl Queue {
    /// Queues a frame in place of the earlier ones, and keeps all of their journal entries. An
    /// earlier frame stays only if it has the latest order to render for some group.
    fn push_frame(&mut self, image: BusImage, mut update: FrameUpdate) {
        self.backlog_bytes += journal_bytes(&update);
        for (group, order) in update.render_orders.iter().enumerate() {
            if order.is_some() {
                for earlier in &mut self.frames {
                    earlier.update.render_orders[group] = None;
                }
            }
        }

        // The entries of a frame that is dropped go with the next frame that stays.
        let mut carried = Vec::new();
        self.frames.retain_mut(|earlier| {
            append(&mut carried, &mut earlier.update.journal);
            let is_kept = earlier.update.render_orders.iter().any(Option::is_some);
            if is_kept {
                earlier.update.journal = std::mem::take(&mut carried);
            }
            is_kept
        });
        append(&mut carried, &mut update.journal);
        update.journal = carried;
        self.frames.push_back(QueuedFrame { image, update });
    }

    /// Once the queue is closed, its last frames are sent without waiting for acknowledgements.
    fn can_send_frame(&self) -> bool {
        (self.frames_in_flight < MAX_FRAMES_IN_FLIGHT || self.is_closed) && !self.frames.is_empty()
    }

    fn has_work(&self) -> bool {
        !self.items.is_empty() || self.can_send_frame() || self.is_closed
    }

    fn take_batch(&mut self) -> Batch {
        let frame = if self.can_send_frame() { self.frames.pop_front() } else { None };
        if let Some(frame) = &frame {
            self.backlog_bytes -= journal_bytes(&frame.update);
            self.frames_in_flight += 1;
            self.traffic.frames += 1;
        }
        // The item that closes the stream must come after the last frame.
        let must_hold_items = self.is_closed && frame.is_some();
        let items = if must_hold_items { Vec::new() } else { std::mem::take(&mut self.items) };
        Batch { items, is_last: self.is_closed && frame.is_none(), frame }
    }

    fn close_with(&mut self, reason: Option<String>) {
        self.items.push(DownlinkItem::Close { reason });
        self.is_closed = true;
    }
}

/// The sending end of one mirror's downlink, which belongs to the sender's thread.
struct Downlink {
    /// The mirror's hello. Each packet is a reply to it.
    hello: Query,
    key: String,
    stream: PacketSequence,
    /// The image of the frame that was sent last.
    last_image: BusImage,
}

impl Downlink {
    fn run(mut self, queue: &Monitor<Queue>) {
        loop {
            let batch = queue.lock_when(Queue::has_work).take_batch();
            let mut bytes = self.send_items(batch.items);
            if batch.is_last {
                return;
            }
            if let Some(frame) = batch.frame {
                bytes += self.send_frame(frame);
            }
            queue.lock().traffic.bytes += bytes as u64;
        }
    }

    /// Sends `items` as one packet, unless there are none. Returns the number of bytes.
    fn send_items(&mut self, mut items: Vec<DownlinkItem>) -> usize {
        if items.is_empty() {
            return 0;
        }
        for item in &mut items {
            if let DownlinkItem::Pong { backend_sent_ns, .. } = item {
                *backend_sent_ns = monotonic_ns();
            }
        }
        self.send_packet(&items)
    }

    /// Sends a frame as its difference from the last one. Returns the number of bytes.
    fn send_frame(&mut self, frame: QueuedFrame) -> usize {
        let QueuedFrame { image, mut update } = frame;
        update.sequence = image.sequence;
        update.deadline_ns = image.deadline_ns;
        for (section, new) in image.sections.iter().enumerate() {
            let old = &self.last_image.sections[section];
            if !Arc::ptr_eq(old, new) {
                update.deltas.push(SectionDelta { section, delta: delta::encode(old, new).into() });
            }
        }
        let bytes = self.send_packet(&[DownlinkItem::Frame(update)]);
        self.last_image = image;
        bytes
    }

    fn send_packet(&mut self, items: &[DownlinkItem]) -> usize {
        let packet = self.stream.pack(items);
        let bytes = packet.len();
        // A packet that cannot be sent leaves a gap in the stream, which the mirror sees.
        let _ = self.hello.reply(self.key.as_str(), packet).wait();
        bytes
    }
}

/// The producing end of one mirror's queue, for whichever of the server's threads holds the hub's lock.
/// Dropping it lets the sender's thread end.
pub(super) struct Outbox {
    queue: Arc<Monitor<Queue>>,
}

impl Outbox {
    /// Starts the thread that sends `stream`, as replies to `hello` under `key`.
    pub(super) fn open(
        hello: Query,
        key: String,
        stream: PacketSequence,
    ) -> io::Result<(Self, JoinHandle<()>)> {
        let queue = Arc::<Monitor<Queue>>::default();
        let thread_queue = queue.clone();
        let downlink = Downlink { hello, key, stream, last_image: BusImage::default() };
        let thread = thread::Builder::new()
            .name("cluster sender".into())
            .spawn(move || downlink.run(&thread_queue))?;
        Ok((Self { queue }, thread))
    }

    /// Changes the queue, and wakes the sender's thread if it then has something to do.
    fn modify<T>(&self, change: impl FnOnce(&mut Queue) -> T) -> T {
        let mut queue = self.queue.lock();
        let result = change(&mut queue);
        let has_work = queue.has_work();
        drop(queue);
        if has_work {
            self.queue.notify();
        }
        result
    }

    /// Queues an item other than a frame. It is dropped if too many are waiting.
    pub(super) fn queue_item(&self, item: DownlinkItem) {
        self.modify(|queue| {
            if queue.items.len() < MAX_QUEUED_ITEMS {
                queue.items.push(item);
            }
        });
    }

    /// Queues a frame, and returns how many bytes of journal entries are now waiting. The sender's
    /// thread fills in the update's sequence, deadline and deltas.
    pub(super) fn queue_frame(&self, image: BusImage, update: FrameUpdate) -> usize {
        self.modify(|queue| {
            queue.push_frame(image, update);
            queue.backlog_bytes
        })
    }

    pub(super) fn acknowledge_frame(&self) {
        self.modify(|queue| queue.frames_in_flight = queue.frames_in_flight.saturating_sub(1));
    }

    /// What has been sent since the last call.
    pub(super) fn take_traffic(&self) -> Traffic {
        std::mem::take(&mut self.queue.lock().traffic)
    }

    /// Sends the queued frames, and then tells the mirror that the run is over.
    pub(super) fn finish(&self) {
        self.modify(|queue| queue.close_with(None));
    }

    /// Drops the queued frames, and tells the mirror why its session has ended.
    pub(super) fn abort(&self, reason: &str) {
        self.modify(|queue| {
            queue.frames.clear();
            queue.close_with(Some(reason.into()));
        });
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        self.modify(|queue| queue.is_closed = true);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::items::{RenderOrder, WireEvent};

    #[test]
    fn slow_mirror_is_owed_only_the_frames_to_render_and_the_newest_but_every_message() {
        let mut queue = Queue::default();
        for sequence in 1..=1000 {
            let order = RenderOrder { number: sequence, begun_ns: 0 };
            let render_orders = [100, 333].map(|period| (sequence % period == 7).then_some(order));
            let event = WireEvent::SwarmState(Default::default());
            let journal = vec![WireEntry { frame: sequence, event }];
            let image = BusImage { sequence, ..BusImage::default() };
            queue.push_frame(
                image,
                FrameUpdate { render_orders, journal, ..FrameUpdate::default() },
            );
        }

        let sequences: Vec<_> = queue.frames.iter().map(|frame| frame.image.sequence).collect();
        assert_eq!(sequences, [673, 907, 1000]);
        let entries = queue.frames.iter().flat_map(|frame| &frame.update.journal);
        assert!(entries.map(|entry| entry.frame).eq(1..=1000));
        for frame in &queue.frames {
            assert_eq!(frame.update.journal.last().unwrap().frame, frame.image.sequence);
        }
    }
}
