//! A mirror's side of a cluster: a bus whose frames are copies of another bus's.

use std::io;
use std::sync::atomic::Ordering::{Relaxed, Release};

use ironbird_world::entity::EntityState;
use ironbird_world::message::{MAX_MESSAGE_BYTES, Outcome};
use ironbird_world::property::PropertyInfo;
use ironbird_world::settings::BLOCK_SIZES;
use ironbird_world::store::StoreEntry;
use ironbird_world::swarm::{Drone, SwarmInfo};
use zerocopy::{FromBytes, IntoBytes};

use super::image::{BusDescriptor, BusImage, Section};
use crate::backend::Backend;
use crate::client_id::{ClientId, ClientName};
use crate::error::CreateError;
use crate::frame::EntityCount;
use crate::housekeeping::Housekeeper;
use crate::journal::event::{BulkKind, JournalEvent};
use crate::layout::offsets::Layout;
use crate::layout::shape::{MAX_LOG_BYTES, Shape};
use crate::layout::shared::BusRole;
use crate::name::BusName;
use crate::protocol::pool::MAX_SEQUENCE;
use crate::protocol::ring::Popped;
use crate::ring_record::{RecordKind, encode_reply, sender_of};
use crate::segment::create::StaticContents;

/// The original's journal may be larger, for the sake of a recording.
const MAX_JOURNAL_BYTES: u64 = 16 << 20;
const STORE_ENTRY_WORDS: usize = size_of::<StoreEntry>() / size_of::<u64>();

/// What the clients of a mirror may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum MirrorAccess {
    /// They may only read.
    Watch,
    /// They may also send messages and write settings.
    Control,
}

/// Identifies a request, so that it can be answered later.
#[derive(Clone, Copy)]
pub struct RequestTicket {
    slot: usize,
    ring_position: u64,
}

/// A message that a client of the mirror has sent.
pub struct OutgoingMessage {
    /// The client that sent the message.
    pub sender: ClientId,
    /// The name of that client.
    pub sender_name: ClientName,
    /// When the input behind the message was read.
    pub read_ns: u64,
    /// The encoded message, which has not been validated yet.
    pub message: Vec<u8>,
    /// The ticket to answer with, if the sender is waiting for the outcome.
    pub ticket: Option<RequestTicket>,
}

/// A settings block that a client of the mirror has written.
pub struct WrittenSetting {
    /// The number of the block.
    pub block: usize,
    /// The block's new value.
    pub value: Vec<u8>,
}

/// The owner of a mirror's bus. Its frames have the same sequences as the original's.
pub struct Replica {
    backend: Backend,
    /// The client slot whose ring is read next.
    next_slot: usize,
    /// The words of the store, as they were last written.
    store_words: Vec<u64>,
}

/// The layout of a mirror's bus, or `None` if the original's shape is not valid. The sizes of the
/// static parts are taken from those parts, since the shape has come over a network.
fn mirror_layout(shape_bytes: &[u8], contents: StaticContents<'_>) -> Option<Layout> {
    let original = Shape::read_from_bytes(shape_bytes).ok()?;
    if original.journal_bytes > MAX_LOG_BYTES {
        return None;
    }
    Layout::new(Shape {
        properties: contents.catalogue.len() as u32,
        message_type_bytes: contents.message_types.len() as u32,
        visual_bytes: contents.visuals.len() as u32,
        journal_bytes: original.journal_bytes.min(MAX_JOURNAL_BYTES),
        ..original
    })
}

impl Replica {
    /// Makes the bus. Clients can attach after the first [`Self::signal`].
    pub fn create(
        name: &BusName,
        descriptor: &BusDescriptor,
        access: MirrorAccess,
    ) -> Result<(Self, Housekeeper), CreateError> {
        let catalogue: Vec<_> = descriptor
            .catalogue
            .chunks(size_of::<PropertyInfo>())
            .flat_map(PropertyInfo::read_from_bytes)
            .collect();
        let contents = StaticContents {
            catalogue: &catalogue,
            message_types: &descriptor.message_types,
            visuals: &descriptor.visuals,
        };
        let layout = mirror_layout(&descriptor.shape, contents)
            .ok_or_else(|| CreateError::System(name.clone(), io::ErrorKind::InvalidData.into()))?;
        let journal_bytes = layout.shape.journal_bytes as usize;
        let (backend, housekeeper) = Backend::with_layout(name, layout, contents, journal_bytes)?;
        backend.segment.header().set_role(match access {
            MirrorAccess::Watch => BusRole::WatchingMirror,
            MirrorAccess::Control => BusRole::ControllingMirror,
        });
        Ok((Self { backend, next_slot: 0, store_words: Vec::new() }, housekeeper))
    }

    /// The sequence of the newest frame.
    pub fn sequence(&self) -> u64 {
        self.backend.sequence()
    }

    /// Takes the next message that a client has sent. The client slots take turns.
    pub fn take_message(&mut self) -> Option<OutgoingMessage> {
        let Backend { segment, slots: slot_states, buffer, .. } = &mut self.backend;
        let slots = segment.used_slots();
        let mut empty_rings = 0;
        while empty_rings < slots.len() {
            let slot = self.next_slot % slots.len();
            self.next_slot = slot + 1;
            let cursor = &mut slot_states[slot].ring_cursor;
            let popped = slots[slot].messages.ring().pop(cursor, buffer);
            let Popped::Record { tag, stamp, bytes } = popped else {
                empty_rings += 1;
                continue;
            };
            let ticket = match RecordKind::from_tag(tag, bytes.len()) {
                Some(RecordKind::Message) => None,
                Some(RecordKind::Request) => Some(RequestTicket { slot, ring_position: *cursor }),
                Some(RecordKind::Setting { block }) => {
                    segment.settings(block).write_as_loop(bytes);
                    continue;
                }
                None => continue,
            };
            return Some(OutgoingMessage {
                sender: sender_of(slot, tag),
                sender_name: slots[slot].name(),
                read_ns: stamp,
                message: bytes.into(),
                ticket,
            });
        }
        None
    }

    /// Answers a request. Its sender sees the answer at the next [`Self::signal`], or else within a
    /// quarter of a second.
    pub fn answer(&self, ticket: RequestTicket, outcome: Outcome) {
        let reply = encode_reply(ticket.ring_position, outcome);
        // With Release, whoever reads the reply also finds the frame that holds its effect.
        self.backend.segment.slots()[ticket.slot].reply.store(reply, Release);
    }

    /// Takes each settings block that a client has written since the last call.
    pub fn take_written_settings(&mut self) -> Vec<WrittenSetting> {
        let mut written = Vec::new();
        for (block, adopted_commit) in self.backend.adopted_commits.iter_mut().enumerate() {
            let settings = self.backend.segment.settings(block);
            if settings.commit.load(Relaxed) == *adopted_commit {
                continue;
            }
            let mut value = vec![0; BLOCK_SIZES[block]];
            if let Some(commit) = settings.try_read(&mut value) {
                *adopted_commit = commit;
                written.push(WrittenSetting { block, value });
            }
        }
        written
    }

    /// Gives the settings blocks the values that they have in `image`.
    pub fn publish_settings(&mut self, image: &BusImage) {
        let Backend { segment, adopted_commits, buffer, .. } = &mut self.backend;
        let mut unread = image.section(Section::Settings);
        for (block, adopted_commit) in adopted_commits.iter_mut().enumerate() {
            let size = BLOCK_SIZES[block];
            let Some(words) = unread.split_off(..size.div_ceil(size_of::<u64>())) else { return };
            let new_value = &words.as_bytes()[..size];
            let old_value = &mut buffer[..size];
            let settings = segment.settings(block);
            // A client's write that has not been passed on yet is newer than the image.
            let is_unwritten = settings.try_read(old_value) == Some(*adopted_commit);
            if is_unwritten && old_value != new_value {
                *adopted_commit = settings.write_as_loop(new_value);
            }
        }
    }

    /// Journals an event of the original's frame with sequence `frame`, unless it is too large.
    pub fn journal(&mut self, frame: u64, event: JournalEvent<'_>) {
        if event.to_record(frame).bytes.len() <= MAX_MESSAGE_BYTES {
            self.backend.append(frame, event);
        }
    }

    /// Journals the swarms' part of a snapshot of the original's frame with sequence `frame`.
    pub fn journal_swarm_state(&mut self, frame: u64, state: &[u8]) {
        let Some(swarms) = &mut self.backend.swarm_publisher else { return };
        let range = swarms.log_bulk(&[state]);
        self.journal(frame, JournalEvent::BulkLogged { kind: BulkKind::SwarmState, range: &range });
    }

    /// Publishes all of `image` except its settings. `has_changed` says, by their numbers, which
    /// sections differ from those of the last image. Returns `None` if the image does not fit this bus.
    pub fn publish(&mut self, image: &BusImage, has_changed: impl Fn(usize) -> bool) -> Option<()> {
        let shape = self.backend.segment.layout.shape;
        let entity_bytes = image.section(Section::Entities).as_bytes();
        let value_bytes = image.section(Section::Values).as_bytes();
        let entities = <[EntityState]>::ref_from_bytes(entity_bytes).ok()?;
        let values = <[f64]>::ref_from_bytes(value_bytes).ok()?;
        let remote_room = EntityCount::Any(entities.len()).remote_room(&shape);
        let fits = entities.len() <= shape.entities as usize
            && values.len() <= shape.value_count(remote_room);
        if !fits || !(1..=MAX_SEQUENCE).contains(&image.sequence) {
            return None;
        }

        if has_changed(Section::Store as usize) {
            self.publish_store(image.section(Section::Store));
        }
        if has_changed(Section::Swarms as usize) {
            self.publish_swarms(image.section(Section::Swarms))?;
        }
        if has_changed(Section::Status as usize) {
            self.backend.segment.write_status(image.section(Section::Status).as_bytes());
        }
        if has_changed(Section::Latencies as usize) {
            let buckets = self.backend.segment.header().latencies.counts.as_flattened();
            for (bucket, &count) in buckets.iter().zip(image.section(Section::Latencies)) {
                bucket.store(count, Relaxed);
            }
        }
        if image.sequence > self.sequence() {
            // A mirror may be sent only some of the frames, and skips the others' sequences.
            self.backend.publisher.sequence = image.sequence - 1;
            self.backend.publish(image.deadline_ns, entities.len(), |frame| {
                frame.entities.copy_from_slice(entities);
                frame.values[..values.len()].copy_from_slice(values);
                0
            });
        }
        Some(())
    }

    /// Writes the entries of the store that differ from those written last.
    fn publish_store(&mut self, words: &[u64]) {
        let segment = &self.backend.segment;
        let capacity = segment.layout.shape.store_entries as usize;
        let mut old_entries = self.store_words.chunks(STORE_ENTRY_WORDS);
        for (index, entry) in words.chunks_exact(STORE_ENTRY_WORDS).take(capacity).enumerate() {
            if old_entries.next() != Some(entry) {
                segment.write_store_entry(index, entry.as_bytes());
            }
        }
        self.store_words = words.into();
    }

    /// Stages and adopts a swarm block. Returns `None` if `words` are not this bus's swarms.
    fn publish_swarms(&mut self, words: &[u64]) -> Option<()> {
        let shape = self.backend.segment.layout.shape;
        let Some(publisher) = &mut self.backend.swarm_publisher else { return Some(()) };
        let (infos, drone_bytes) =
            <[SwarmInfo]>::ref_from_prefix_with_elems(words.as_bytes(), shape.swarms as usize)
                .ok()?;
        let drones =
            <[Drone]>::ref_from_bytes_with_elems(drone_bytes, shape.drones as usize).ok()?;
        let staged = publisher.stage(|block_infos, block_drones| {
            block_infos.copy_from_slice(infos);
            block_drones.copy_from_slice(drones);
        });
        if let Some(staged) = staged {
            self.backend.adopt_swarm_block(staged);
        }
        Some(())
    }

    /// Wakes the clients that are due.
    pub fn signal(&mut self) {
        self.backend.signal();
        // A backend becomes ready with the frame of sequence 1, which a mirror may never have.
        self.backend.segment.header().ready.store(1, Release);
    }
}
