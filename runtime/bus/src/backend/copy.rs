//! A mirror's side of a cluster: a bus whose frames are another's.

use std::io;
use std::sync::atomic::Ordering::{Relaxed, Release};

use ironbird_world::entity::EntityState;
use ironbird_world::message::{MAX_MESSAGE_BYTES, Outcome};
use ironbird_world::property::PropertyInfo;
use ironbird_world::settings::BLOCK_SIZES;
use ironbird_world::store::StoreEntry;
use ironbird_world::swarm::{Drone, SwarmInfo};
use zerocopy::{FromBytes, IntoBytes};

use super::Backend;
use crate::layout::{JOURNAL_BYTES, Layout, Shape, Standing};
use crate::protocol::ring::Popped;
use crate::replica::{Blueprint, Image, Section};
use crate::seat::{MESSAGE, REQUEST, SETTING};
use crate::{Bulk, BusName, ClientId, ClientName, CreateError, Event, Steward};

/// The original's may be larger, for the sake of a recording.
const MOST_JOURNAL_BYTES: u64 = 32 << 20;

/// Names a request, for its answer.
#[derive(Clone, Copy)]
pub struct Ticket {
    seat: usize,
    position: u64,
}

/// A message that a client of the mirror has sent.
pub struct Outgoing {
    /// Which.
    pub sender: ClientId,
    /// What that calls itself.
    pub name: ClientName,
    /// When the input behind it was read.
    pub read_ns: u64,
    /// The wire form, not yet validated.
    pub message: Vec<u8>,
    /// If the sender waits for the outcome.
    pub ticket: Option<Ticket>,
}

/// The owner of a mirror's bus. Its frames have the original's sequences.
pub struct Replica {
    backend: Backend,
    /// The seat whose turn it is.
    next_seat: usize,
    /// The store, as it was last written.
    entries: Vec<u64>,
}

impl Replica {
    /// Makes the bus. Clients can attach after the first [`Self::signal`].
    pub fn create(
        name: &BusName,
        blueprint: &Blueprint,
        has_control: bool,
    ) -> Result<(Self, Steward), CreateError> {
        let Blueprint { shape, catalogue, types, visuals } = blueprint;
        let catalogue: Vec<_> = catalogue
            .chunks(size_of::<PropertyInfo>())
            .flat_map(PropertyInfo::read_from_bytes)
            .collect();
        let layout = Shape::read_from_bytes(shape)
            .ok()
            .filter(|shape| shape.journal_bytes <= *JOURNAL_BYTES.end())
            .and_then(|shape| {
                Layout::of(Shape {
                    properties: catalogue.len() as u32,
                    type_bytes: types.len() as u32,
                    visual_bytes: visuals.len() as u32,
                    journal_bytes: shape.journal_bytes.min(MOST_JOURNAL_BYTES),
                    ..shape
                })
            });
        let layout = layout
            .ok_or_else(|| CreateError::System(name.clone(), io::ErrorKind::InvalidData.into()))?;
        let (backend, steward) = Backend::laid_out(name, layout, &catalogue, [types, visuals])?;
        let standing = if has_control { Standing::Controlling } else { Standing::Watching };
        backend.segment.header().standing.word.store(standing as u64, Relaxed);
        Ok((Self { backend, next_seat: 0, entries: Vec::new() }, steward))
    }

    /// Of the newest frame.
    pub fn sequence(&self) -> u64 {
        self.backend.sequence()
    }

    /// The next message, from each seat in turn.
    pub fn take(&mut self) -> Option<Outgoing> {
        let Backend { segment, seats, buffer, .. } = &mut self.backend;
        let (used, mut idle) = (segment.used_seats(), 0);
        while idle < used.len() {
            let seat = self.next_seat % used.len();
            self.next_seat = seat + 1;
            let Popped::Record { tag, stamp: read_ns, bytes } =
                used[seat].messages.ring().pop(&mut seats[seat].cursor, buffer)
            else {
                idle += 1;
                continue;
            };
            let (sender, what) = ClientId::from_tag(seat as u8, tag);
            let block = usize::from(what.wrapping_sub(SETTING));
            if what == MESSAGE || what == REQUEST {
                let ticket =
                    (what == REQUEST).then_some(Ticket { seat, position: seats[seat].cursor });
                return Some(Outgoing {
                    sender,
                    name: used[seat].name(),
                    read_ns,
                    message: bytes.into(),
                    ticket,
                });
            } else if BLOCK_SIZES.get(block) == Some(&bytes.len()) {
                segment.settings(block).write_as_loop(bytes);
            }
        }
        None
    }

    /// Its sender sees this at the next [`Self::signal`], or else within a quarter of a second.
    pub fn answer(&self, Ticket { seat, position }: Ticket, outcome: Outcome) {
        // Release: whoever reads the reply also finds the frame that holds its effect.
        self.backend.segment.seats()[seat].reply.store(position << 8 | outcome as u64, Release);
    }

    /// Each settings block that a client has written since the last call, with its value.
    pub fn written_settings(&mut self) -> Vec<(usize, Vec<u8>)> {
        let Backend { segment, commits, .. } = &mut self.backend;
        let written = commits
            .iter_mut()
            .enumerate()
            .filter(|(block, seen)| segment.settings(*block).commit.load(Relaxed) != **seen);
        let read = |(block, seen): (usize, &mut u64)| {
            let mut value = vec![0; BLOCK_SIZES[block]];
            *seen = segment.settings(block).try_read(&mut value)?;
            Some((block, value))
        };
        written.filter_map(read).collect()
    }

    /// Gives the settings blocks the values that they have in `image`.
    pub fn show_settings(&mut self, image: &Image) {
        let (Backend { segment, commits, buffer, .. }, mut rest) =
            (&mut self.backend, image.section(Section::Settings));
        for (block, (size, seen)) in BLOCK_SIZES.into_iter().zip(commits).enumerate() {
            let Some(words) = rest.split_off(..size.div_ceil(8)) else { return };
            let (settings, value) = (segment.settings(block), &words.as_bytes()[..size]);
            // A client's write that has not been passed on yet is newer than the image.
            if settings.try_read(&mut buffer[..size]) == Some(*seen) && buffer[..size] != *value {
                *seen = settings.write_as_loop(value);
            }
        }
    }

    /// Journals something that happened in the original's frame of this sequence.
    pub fn journal(&mut self, frame: u64, event: Event<'_>) {
        let record = event.to_record(frame);
        if record.bytes.len() <= MAX_MESSAGE_BYTES {
            self.backend.segment.log().append(&mut self.backend.appender, &record);
        }
    }

    /// The same, for what a snapshot has of the swarms.
    pub fn journal_swarm_state(&mut self, frame: u64, state: &[u8]) {
        if let Some(place) =
            self.backend.swarm_publisher.as_mut().map(|swarms| swarms.annex(&[state]))
        {
            self.journal(frame, Event::Annexed { of: Bulk::SwarmState, place: &place });
        }
    }

    /// Publishes `image`, but for its settings. `changed` says which sections differ from the last
    /// one's. `None` if it does not fit this bus.
    pub fn show(&mut self, image: &Image, changed: impl Fn(usize) -> bool) -> Option<()> {
        let shape = self.backend.segment.layout.shape;
        let entities =
            <[EntityState]>::ref_from_bytes(image.section(Section::Entities).as_bytes()).ok()?;
        let values = <[f64]>::ref_from_bytes_with_elems(
            image.section(Section::Values).as_bytes(),
            shape.values as usize,
        )
        .ok()?;
        // The pool's word for its newest frame has 48 bits for the sequence.
        (entities.len() <= shape.entities as usize && (1..1 << 48).contains(&image.sequence))
            .then_some(())?;
        if changed(Section::Entries as usize) {
            self.show_entries(image.section(Section::Entries));
        }
        if let Some(swarms) =
            self.backend.swarm_publisher.as_mut().filter(|_| changed(Section::Swarms as usize))
        {
            let (infos, drones) = <[SwarmInfo]>::ref_from_prefix_with_elems(
                image.section(Section::Swarms).as_bytes(),
                shape.swarms as usize,
            )
            .ok()?;
            let drones =
                <[Drone]>::ref_from_bytes_with_elems(drones, shape.drones as usize).ok()?;
            let staged = swarms.stage(|own_infos, own_drones| {
                own_infos.copy_from_slice(infos);
                own_drones.copy_from_slice(drones);
            });
            staged.inspect(|&staged| self.backend.adopt(staged));
        }
        if changed(Section::Bulletin as usize) {
            self.backend.segment.post(image.section(Section::Bulletin).as_bytes());
        }
        if changed(Section::Latencies as usize) {
            let counts = self.backend.segment.header().latencies.counts.as_flattened();
            counts
                .iter()
                .zip(image.section(Section::Latencies))
                .for_each(|(own, &count)| own.store(count, Relaxed));
        }
        if image.sequence > self.sequence() {
            self.backend.publisher.sequence = image.sequence - 1;
            self.backend.publish(image.deadline_ns, entities.len(), |frame| {
                frame.entities.copy_from_slice(entities);
                frame.values.copy_from_slice(values);
                0
            });
        }
        Some(())
    }

    fn show_entries(&mut self, entries: &[u64]) {
        const WORDS: usize = size_of::<StoreEntry>() / 8;
        let (segment, mut before) = (&self.backend.segment, self.entries.chunks(WORDS));
        for (place, entry) in
            entries.chunks_exact(WORDS).take(segment.layout.shape.entries as usize).enumerate()
        {
            if before.next() != Some(entry) {
                segment.write_entry(place, entry.as_bytes());
            }
        }
        self.entries = entries.into();
    }

    /// Wakes the clients that are due.
    pub fn signal(&mut self) {
        self.backend.signal();
        self.backend.segment.header().ready.store(1, Release);
    }
}
