//! The backend's side of a cluster: it copies the whole bus, and acts for clients on other hosts.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use ironbird_world::message::MAX_MESSAGE_BYTES;
use ironbird_world::settings::BLOCK_SIZES;
use ironbird_world::store::StoreEntry;
use zerocopy::IntoBytes;

use super::image::{BusDescriptor, BusImage, SECTION_COUNT, Section};
use crate::client::Client;
use crate::error::FrameError;
use crate::frame::Frame;
use crate::journal::reader::{JournalEntry, JournalReader};
use crate::latency_sample::LatencySample;
use crate::protocol::settings::SettingsBlock;
use crate::ring_record::RecordKind;

/// How often the histograms are copied.
const LATENCIES_PERIOD_NS: u64 = 250_000_000;

/// Takes images of a bus, and follows its journal between them.
pub struct BusTap {
    journal: JournalReader,
    image: BusImage,
    /// For each section of the image, a number that changes whenever the section does.
    versions: [Option<u64>; SECTION_COUNT],
}

/// A settings block, and the size of its value.
struct SizedBlock<'a> {
    block: SettingsBlock<'a>,
    value_bytes: usize,
}

/// Every record of the bus is a whole number of words, so no bytes are left over.
fn words_of(bytes: &[u8]) -> impl Iterator<Item = u64> {
    let (words, _) = bytes.as_chunks();
    words.iter().map(|&word| u64::from_ne_bytes(word))
}

impl BusTap {
    /// Starts to follow the bus of `client`, from its newest frame on.
    pub fn new(client: &Client) -> Result<Self, FrameError> {
        Ok(Self { journal: client.journal()?, image: BusImage::default(), versions: [None; _] })
    }

    /// Describes the bus of `client`, so that a mirror can make one like it.
    pub fn descriptor(client: &Client) -> BusDescriptor {
        let segment = client.segment();
        BusDescriptor {
            shape: segment.layout.shape.as_bytes().into(),
            catalogue: segment.catalogue().as_bytes().into(),
            message_types: segment.message_types().into(),
            visuals: segment.visuals().into(),
        }
    }

    /// Takes an image with the newest frame, which stays pinned for `client`. Before that,
    /// `on_entry` is given each entry of the journal up to that frame.
    pub fn take_image(
        &mut self,
        client: &Client,
        mut on_entry: impl FnMut(JournalEntry<'_>),
    ) -> Result<&BusImage, FrameError> {
        let journal_end = client.with_frame(|frame| {
            self.copy_frame(&frame);
            frame.info.journal_position
        })?;
        while let Some(entry) = self.journal.read_before(journal_end) {
            on_entry(entry);
        }
        self.copy_swarms(client)?;
        self.copy_store_and_settings(client);
        self.copy_status_and_latencies(client);
        Ok(&self.image)
    }

    /// Replaces a section with what `copy` returns, unless it is still at `version`.
    fn refresh(&mut self, section: Section, version: u64, copy: impl FnOnce() -> Vec<u64>) {
        if self.versions[section as usize] != Some(version) {
            self.versions[section as usize] = Some(version);
            self.image.sections[section as usize] = Arc::new(copy());
        }
    }

    fn copy_frame(&mut self, frame: &Frame<'_>) {
        let sequence = frame.info.sequence;
        // The images are taken through several clients, and one of them may be on an older frame.
        if sequence <= self.image.sequence {
            return;
        }
        self.image.sequence = sequence;
        self.image.deadline_ns = frame.info.deadline_ns;
        self.refresh(Section::Entities, sequence, || words_of(frame.entities.as_bytes()).collect());
        self.refresh(Section::Values, sequence, || words_of(frame.values.as_bytes()).collect());
    }

    fn copy_swarms(&mut self, client: &Client) -> Result<(), FrameError> {
        client.with_swarms(|swarms| {
            let sequence = client.attachment.swarm_pin.get().map_or(0, |pin| pin.sequence);
            self.refresh(Section::Swarms, sequence, || {
                words_of(swarms.infos.as_bytes())
                    .chain(words_of(swarms.drones.as_bytes()))
                    .collect()
            });
        })
    }

    fn copy_store_and_settings(&mut self, client: &Client) {
        let segment = client.segment();
        let store: Vec<_> = (0..segment.store_entries_used())
            .map(|index| SizedBlock {
                block: segment.store_cell(index),
                value_bytes: size_of::<StoreEntry>(),
            })
            .collect();
        self.copy_blocks(Section::Store, &store);

        let settings: Vec<_> = BLOCK_SIZES
            .into_iter()
            .enumerate()
            .map(|(index, value_bytes)| SizedBlock { block: segment.settings(index), value_bytes })
            .collect();
        self.copy_blocks(Section::Settings, &settings);
    }

    /// Fills `section` with the values of `blocks`, each padded to whole words.
    fn copy_blocks(&mut self, section: Section, blocks: &[SizedBlock<'_>]) {
        // Each write raises its block's commit word, so the sum changes if any block does.
        let commits = blocks.iter().map(|sized| sized.block.commit.load(Acquire));
        let version = commits.fold(0, u64::wrapping_add);
        self.refresh(section, version, || {
            let mut words = Vec::new();
            for SizedBlock { block, value_bytes } in blocks {
                let start = words.len();
                words.resize(start + value_bytes.div_ceil(size_of::<u64>()), 0_u64);
                block.read(&mut words[start..].as_mut_bytes()[..*value_bytes]);
            }
            words
        });
    }

    fn copy_status_and_latencies(&mut self, client: &Client) {
        let segment = client.segment();
        self.refresh(Section::Status, segment.status_block().commit.load(Acquire), || {
            let mut text = client.status_block();
            text.resize(text.len().next_multiple_of(size_of::<u64>()), 0);
            words_of(&text).collect()
        });
        let counts = segment.header().latencies.counts.as_flattened();
        self.refresh(Section::Latencies, self.image.deadline_ns / LATENCIES_PERIOD_NS, || {
            counts.iter().map(|count| count.load(Relaxed)).collect()
        });
    }

    /// Sends a message from another host as if `client` had sent it. Returns false if there is no
    /// room for it.
    pub fn relay_message(client: &Client, read_ns: u64, message: &[u8]) -> bool {
        if message.len() > MAX_MESSAGE_BYTES {
            return false;
        }
        let ring = client.attachment.slot().messages.ring();
        if ring.push(RecordKind::Message.to_tag(client.id()), read_ns, message).is_none() {
            return false;
        }
        client.attachment.note_sent();
        true
    }

    /// Writes a settings block for another host. Returns false if `value` is not of that block's
    /// size, or cannot be written.
    pub fn relay_setting(client: &Client, block: usize, value: &[u8]) -> bool {
        BLOCK_SIZES.get(block) == Some(&value.len())
            && client.write_settings_block(block, value).is_ok()
    }

    /// Hands the backend a latency that a client on another host has measured.
    pub fn relay_sample(client: &Client, sample: LatencySample<'_>) {
        client.push_sample(sample);
    }
}
