//! The backend's side of a cluster: it reads a whole bus, and acts for clients on other hosts.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use ironbird_world::message::MAX_MESSAGE_BYTES;
use ironbird_world::settings::BLOCK_SIZES;
use ironbird_world::store::StoreEntry;
use zerocopy::IntoBytes;

use crate::replica::{Blueprint, Image, Section};
use crate::seat::MESSAGE;
use crate::{Client, Entry, FrameError, JournalReader, Sample};

/// How often the histograms are looked at.
const LATENCIES_NS: u64 = 250_000_000;

/// Takes images of a bus, and follows its journal between them.
pub struct Tap {
    journal: JournalReader,
    last: Image,
    /// For each section, a number that changes when it does.
    marks: [Option<u64>; Section::Latencies as usize + 1],
}

/// Every record of the bus is whole words.
fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word))
}

impl Tap {
    /// From the newest frame on.
    pub fn new(client: &Client) -> Result<Self, FrameError> {
        Ok(Self { journal: client.journal()?, last: Image::default(), marks: Default::default() })
    }

    /// What a mirror makes its bus from.
    pub fn blueprint(client: &Client) -> Blueprint {
        let segment = &client.now.segment;
        Blueprint {
            shape: segment.layout.shape.as_bytes().into(),
            catalogue: segment.catalogue().as_bytes().into(),
            types: segment.types().into(),
            visuals: segment.visuals().into(),
        }
    }

    fn renew(&mut self, section: Section, mark: u64, read: impl FnOnce() -> Vec<u64>) {
        if self.marks[section as usize].replace(mark) != Some(mark) {
            self.last.sections[section as usize] = Arc::new(read());
        }
    }

    /// The newest frame, which stays pinned for `client`. `each` is first given the journal up to there.
    pub fn image(
        &mut self,
        client: &Client,
        mut each: impl FnMut(Entry<'_>),
    ) -> Result<&Image, FrameError> {
        let (segment, header) = (&client.now.segment, client.now.segment.header());
        let end = client.with_frame(|frame| {
            if frame.info.sequence > self.last.sequence {
                (self.last.sequence, self.last.deadline_ns) =
                    (frame.info.sequence, frame.info.deadline_ns);
                self.renew(Section::Entities, frame.info.sequence, || {
                    words(frame.entities.as_bytes()).collect()
                });
                self.renew(Section::Values, frame.info.sequence, || {
                    words(frame.values.as_bytes()).collect()
                });
            }
            frame.journal_end().position
        })?;
        while let Some(entry) = self.journal.read_before(end) {
            each(entry);
        }
        client.with_swarms(|swarms| {
            let adopted = client.now.swarm_pin.get().map_or(0, |pin| pin.sequence);
            self.renew(Section::Swarms, adopted, || {
                words(swarms.infos.as_bytes()).chain(words(swarms.drones.as_bytes())).collect()
            });
        })?;
        let entries = (0..segment.entries_used())
            .map(|place| (segment.entry(place), size_of::<StoreEntry>()));
        let settings =
            BLOCK_SIZES.iter().enumerate().map(|(block, &size)| (segment.settings(block), size));
        for (section, blocks) in [
            (Section::Entries, entries.collect::<Vec<_>>()),
            (Section::Settings, settings.collect()),
        ] {
            // Each write raises its block's commit word.
            let commits = blocks
                .iter()
                .fold(0, |sum, (block, _)| block.commit.load(Acquire).wrapping_add(sum));
            self.renew(section, commits, || {
                let mut all = Vec::new();
                for (block, size) in blocks {
                    let start = all.len();
                    all.resize(start + size.div_ceil(8), 0_u64);
                    block.read(&mut all[start..].as_mut_bytes()[..size]);
                }
                all
            });
        }
        self.renew(Section::Bulletin, segment.bulletin().commit.load(Acquire), || {
            let mut text = client.bulletin();
            text.resize(text.len().next_multiple_of(8), 0);
            words(&text).collect()
        });
        let counts = header.latencies.counts.as_flattened();
        self.renew(Section::Latencies, self.last.deadline_ns / LATENCIES_NS, || {
            counts.iter().map(|count| count.load(Relaxed)).collect()
        });
        Ok(&self.last)
    }

    /// Sends a message as `client`'s. False if there is no room for it.
    pub fn relay_message(client: &Client, read_ns: u64, message: &[u8]) -> bool {
        let ring = client.now.shared_seat().messages.ring();
        message.len() <= MAX_MESSAGE_BYTES
            && ring
                .push(client.id().tag(MESSAGE), read_ns, message)
                .inspect(|_| client.note_sent())
                .is_some()
    }

    /// False if it is no value of that block.
    pub fn relay_setting(client: &Client, block: usize, value: &[u8]) -> bool {
        BLOCK_SIZES.get(block) == Some(&value.len()) && client.write_block(block, value).is_ok()
    }

    /// Hands the backend a latency that a client on another host has measured.
    pub fn relay_sample(client: &Client, sample: Sample<'_>) {
        client.push_sample(sample);
    }
}
