//! Turns journal entries into the messages of a recording. It knows no thread, clock or file.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use ironbird_bus::{Bulk, Entry, Event, FrameEnd};
use ironbird_world::entity::{EntityName, EntityState};
use ironbird_world::message::{CreateEntity, Packet};
use ironbird_world::property::Catalogue;
use ironbird_world::snapshot;
use mcap::records::{MessageHeader, Metadata};
use mcap::write::NoSeek;
use mcap::{Attachment, McapResult, WriteOptions, Writer};
use serde::Serialize;
use serde_json::{Value, json};
use zerocopy::FromBytes;

use super::disk::{self, Pending};
use super::drones::DroneSample;
use super::format::{Frames, Gap, Hash, Letter, Topic};
use super::header::{Clock, DESCRIPTION, Header, METADATA, SCENARIO, SHOW, WithheldType};
use super::sample::{Sample, schema_of};

const CHUNK_BYTES: u64 = 1 << 20;
/// Messages of `/frames` in a second.
const BATCH_HZ: u32 = 10;
/// MCAP has 65,535 channels. Entities with further names share the one that has none.
const MAX_NAMES: usize = 20_000;

/// What has come of the frame in hand.
#[derive(Default)]
struct Gathered {
    state_hash: Option<u64>,
    /// The pieces so far, of whichever bulk is coming.
    pieces: Vec<u8>,
    entities: Vec<EntityState>,
    snapshot: Option<Value>,
    /// For that, in a run with swarms.
    swarm_state: Option<Vec<u8>>,
}

pub(super) struct Tape {
    writer: Writer<NoSeek<Pending>>,
    /// The bus's sequence number for frame 0.
    first_sequence: u64,
    clock: Clock,
    catalogue: Arc<Catalogue>,
    batch_frames: usize,
    swarms: usize,
    /// In the order of [`Topic::FIXED`].
    channels: Vec<u16>,
    entity_channels: BTreeMap<(EntityName, u32), u16>,
    gathered: Gathered,
    frames: Frames,
    /// The frame after the last that is whole.
    pub(super) next_frame: u64,
    /// The records of the messages in the chunk that is not yet finished.
    unchunked: Vec<u8>,
    /// That chunk also has a channel, without which those cannot be read.
    has_new_channel: bool,
    withheld: Vec<WithheldType>,
    late_show: Option<Arc<OnceLock<Vec<u8>>>>,
    /// The names of the files that it holds.
    attached: BTreeSet<String>,
    /// Entries were lost in this frame, so the rest of it is of no use.
    spoilt: Option<u64>,
    /// The run goes on, and the recording is over.
    is_cut: bool,
    buffer: Vec<u8>,
}

impl Tape {
    pub(super) fn new(
        pending: Pending,
        header: &Header,
        entities: &[String],
        first_sequence: u64,
    ) -> McapResult<Self> {
        let options = WriteOptions::new()
            .library(format!("ironbird {}", header.description.build))
            .disable_seeking(true)
            .chunk_size(Some(CHUNK_BYTES))
            .compression_level(1)
            .compression_threads(0);
        let mut tape = Self {
            writer: options.create(NoSeek::new(pending))?,
            first_sequence,
            clock: header.description.clock(),
            catalogue: header.description.catalogue(&[]).into(),
            batch_frames: header.description.rate_hz.div_ceil(BATCH_HZ) as usize,
            swarms: header.description.swarms as usize,
            channels: Vec::new(),
            entity_channels: BTreeMap::new(),
            gathered: Gathered::default(),
            frames: Frames::default(),
            next_frame: 0,
            unchunked: Vec::new(),
            has_new_channel: false,
            withheld: header.withheld.clone(),
            late_show: header.late_show.clone(),
            attached: BTreeSet::new(),
            spoilt: None,
            is_cut: false,
            buffer: Vec::new(),
        };
        let metadata = header.description.metadata(entities);
        tape.writer.write_metadata(&Metadata { name: METADATA.into(), metadata })?;
        let description = json!(header.description).to_string();
        tape.attach(DESCRIPTION, description.as_bytes())?;
        tape.attach(SCENARIO, header.scenario.as_bytes())?;
        for (name, text) in &header.models {
            tape.attach(name, text.as_bytes())?;
        }
        if let Some(zip) = &header.show {
            tape.attach(SHOW, zip)?;
        }
        for (topic, name) in Topic::FIXED {
            let channel = tape.add_channel(topic, name, (topic == Topic::Sim).then_some(0))?;
            tape.channels.push(channel);
        }
        Ok(tape)
    }

    fn attach(&mut self, name: &str, bytes: &[u8]) -> McapResult<()> {
        if !self.attached.insert(name.into()) {
            return Ok(());
        }
        let media_type = match name {
            DESCRIPTION => "application/json",
            SHOW => "application/zip",
            _ if name.ends_with(".toml") => "application/toml",
            _ => "application/xml",
        };
        let time_ns = self.clock.time_ns(0);
        self.writer.attach(&Attachment {
            log_time: time_ns,
            create_time: time_ns,
            name: name.into(),
            media_type: media_type.into(),
            data: bytes.into(),
        })
    }

    /// Adds the files of the withheld type that `is_used` picks.
    fn release(&mut self, is_used: impl Fn(&WithheldType) -> bool) -> McapResult<()> {
        let Some(rank) = self.withheld.iter().position(is_used) else { return Ok(()) };
        let files = self.withheld.swap_remove(rank).files;
        files.iter().try_for_each(|(name, text)| self.attach(name, text.as_bytes()))
    }

    fn write_letter(&mut self, topic: Topic, letter: &Letter) -> McapResult<()> {
        if let Ok(CreateEntity { r#type: Some(name), .. }) =
            Packet::parse(&letter.wire).and_then(|packet| packet.decode())
        {
            self.release(|withheld| withheld.name == name.as_str())?;
        }
        self.write(topic, letter.frame, letter)
    }

    fn add_channel(&mut self, topic: Topic, name: &str, schema: Option<u32>) -> McapResult<u16> {
        self.has_new_channel = true;
        let (mut fields, mut title) = (topic.fields(), format!("ironbird.{topic:?}"));
        if let Some(schema) = schema {
            fields["properties"] = schema_of(self.catalogue.schema(schema));
            // Foxglove takes two schemas of one name to be the same.
            title += &if topic == Topic::Entity { schema.to_string() } else { String::new() };
        }
        let schema = json!({ "type": "object", "properties": fields }).to_string();
        let schema = self.writer.add_schema(&title, "jsonschema", schema.as_bytes())?;
        self.writer.add_channel(schema, name, "json", &BTreeMap::new())
    }

    fn header(&self, channel_id: u16, frame: u64) -> MessageHeader {
        let time_ns = self.clock.time_ns(frame);
        MessageHeader {
            channel_id,
            sequence: frame as u32,
            log_time: time_ns,
            publish_time: time_ns,
        }
    }

    fn write_to(&mut self, channel: u16, frame: u64, message: &impl Serialize) -> McapResult<()> {
        self.buffer.clear();
        serde_json::to_writer(&mut self.buffer, message).map_err(std::io::Error::other)?;
        let header = self.header(channel, frame);
        disk::add_message(&mut self.unchunked, &header, &self.buffer);
        self.writer.write_to_known_channel(&header, &self.buffer)
    }

    fn write(&mut self, topic: Topic, frame: u64, message: &impl Serialize) -> McapResult<()> {
        self.write_to(self.channels[topic as usize], frame, message)
    }

    fn write_sample(&mut self, sample: &Sample) -> McapResult<()> {
        let catalogue = self.catalogue.clone();
        self.write(Topic::Sim, sample.frame, &sample.sim_message(&catalogue))?;
        for entity in &sample.entities {
            let mut key = (entity.name, entity.schema);
            if self.entity_channels.len() >= MAX_NAMES && !self.entity_channels.contains_key(&key) {
                key.0 = EntityName::default();
            }
            if !self.entity_channels.contains_key(&key) {
                self.release(|withheld| withheld.schemas.contains(&entity.schema))?;
                let name = format!("{}{}", Topic::ENTITY_PREFIX, key.0);
                let channel = self.add_channel(Topic::Entity, &name, Some(entity.schema))?;
                self.entity_channels.insert(key, channel);
            }
            self.write_to(
                self.entity_channels[&key],
                sample.frame,
                &sample.entity_message(entity, &catalogue),
            )?;
        }
        Ok(())
    }

    fn write_frames(&mut self) -> McapResult<()> {
        let frames = std::mem::take(&mut self.frames);
        if !frames.locator.is_empty() {
            self.write(Topic::Frames, self.next_frame - 1, &frames)?;
        }
        Ok(())
    }

    fn take_piece(&mut self, frame: u64, of: Bulk, bytes: &[u8], is_last: bool) -> McapResult<()> {
        self.gathered.pieces.extend(bytes);
        if !is_last {
            return Ok(());
        }
        let whole = std::mem::take(&mut self.gathered.pieces);
        match of {
            Bulk::Entities => {
                let records = whole.chunks(size_of::<EntityState>());
                self.gathered.entities = records.flat_map(EntityState::read_from_bytes).collect();
            }
            Bulk::Values => {
                let values =
                    whole.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)).collect();
                let entities = std::mem::take(&mut self.gathered.entities);
                self.write_sample(&Sample { frame, entities, values })?;
            }
            Bulk::Drones => {
                self.write(Topic::Drones, frame, &DroneSample::new(frame, self.swarms, &whole))?
            }
            Bulk::SwarmState => self.gathered.swarm_state = Some(whole),
            _ => {
                let state = self.gathered.swarm_state.take();
                self.gathered.snapshot =
                    snapshot::to_json(&whole).ok().filter(|_| state.is_some() || self.swarms == 0);
                self.gathered
                    .snapshot
                    .as_mut()
                    .zip(state)
                    .into_iter()
                    .for_each(|(document, state)| snapshot::add_drones(document, &state));
            }
        }
        Ok(())
    }

    fn end_frame(
        &mut self,
        frame: u64,
        &FrameEnd { wake_ns, work_ns, missed, locator }: &FrameEnd,
    ) -> McapResult<()> {
        let Gathered { state_hash: Some(state_hash), snapshot, .. } =
            std::mem::take(&mut self.gathered)
        else {
            return Ok(());
        };
        let frames = &mut self.frames;
        frames.first_frame = frame - frames.locator.len() as u64;
        frames.missed += u64::from(missed);
        frames.wake_max_us = frames.wake_max_us.max(wake_ns as f64 / 1000.0);
        frames.work_max_us = frames.work_max_us.max(work_ns as f64 / 1000.0);
        frames.wake_ns.push(wake_ns);
        frames.work_ns.push(work_ns);
        frames.state_hash.push(Hash(state_hash.to_be_bytes()));
        frames.locator.push(locator);
        self.next_frame = frame + 1;
        // A snapshot follows every frame up to its own.
        if snapshot.is_some() || frames.locator.len() >= self.batch_frames {
            self.write_frames()?;
        }
        snapshot.map_or(Ok(()), |snapshot| self.write(Topic::Snapshot, frame, &snapshot))
    }

    /// Gives the first and the last frame of a gap, if one ends here. `annexed` is what the entry
    /// points to, unless that has been overwritten.
    pub(super) fn take(
        &mut self,
        entry: &Entry<'_>,
        annexed: Option<&[u8]>,
    ) -> McapResult<Option<[u64; 2]>> {
        let Some(frame) = entry.frame.checked_sub(self.first_sequence).filter(|_| !self.is_cut)
        else {
            return Ok(None);
        };
        if entry.lost > 0 || matches!(entry.event, Event::Annexed { .. }) && annexed.is_none() {
            self.write_frames()?;
            (self.spoilt, self.gathered) = (Some(frame), Gathered::default());
        }
        let gap = match self.spoilt {
            Some(spoilt) if spoilt == frame => return Ok(None),
            Some(_) => Some(self.mark_gap(frame - 1)?),
            None => None,
        };
        match entry.event {
            Event::Consumed { sender, outcome, message, .. } => {
                self.write_letter(
                    Topic::Input,
                    &Letter::new(frame, Some(sender), Some(outcome.name()), message),
                )?;
            }
            Event::Raised { to, message } => {
                self.write_letter(Topic::Event, &Letter::new(frame, to, None, message))?
            }
            Event::Published { state_hash } => self.gathered.state_hash = Some(state_hash),
            Event::Piece { of, remaining, bytes } => {
                self.take_piece(frame, of, bytes, remaining == 0)?
            }
            Event::Annexed { of, .. } => {
                self.take_piece(frame, of, annexed.unwrap_or_default(), true)?
            }
            // In its first frame, that is the end of the recording before it.
            Event::Cut => self.is_cut = frame > 0,
            Event::Ended(end) => self.end_frame(frame, end)?,
            _ => {}
        }
        Ok(gap)
    }

    fn mark_gap(&mut self, last_frame: u64) -> McapResult<[u64; 2]> {
        let (first_frame, reason) = (self.next_frame, "the disk did not keep up".into());
        (self.spoilt, self.next_frame) = (None, last_frame + 1);
        self.write(
            Topic::Gap,
            last_frame,
            &Gap { first_frame, last_frame: Some(last_frame), reason },
        )?;
        Ok([first_frame, last_frame])
    }

    /// Whether the journal has marked its end.
    pub(super) fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// Whether it must be flushed before it can give an ending.
    pub(super) fn has_new_channel(&self) -> bool {
        self.has_new_channel
    }

    /// Hands over all that it holds, as a chunk.
    pub(super) fn flush(&mut self) -> McapResult<()> {
        self.write_frames()?;
        if let Some(show) = self.late_show.take_if(|show| show.get().is_some()) {
            self.attach(SHOW, show.wait())?;
        }
        self.unchunked.clear();
        self.has_new_channel = false;
        self.writer.flush()
    }

    /// What follows the last chunk in a file that stops here.
    pub(super) fn ending(&self) -> Vec<u8> {
        let mut ending = self.unchunked.clone();
        let mut add = |topic: Topic, frame: u64, message: serde_json::Result<Vec<u8>>| {
            let header = self.header(self.channels[topic as usize], frame);
            disk::add_message(&mut ending, &header, &message.unwrap_or_default());
        };
        if !self.frames.locator.is_empty() {
            add(Topic::Frames, self.next_frame - 1, serde_json::to_vec(&self.frames));
        }
        let reason =
            "the recording was not closed: its run was killed, or the disk was full".into();
        let gap = Gap { first_frame: self.next_frame, last_frame: None, reason };
        add(Topic::Gap, self.next_frame, serde_json::to_vec(&gap));
        disk::add_footer(&mut ending);
        ending
    }

    /// Hands over all that it holds, and the index. Gives the gap that it ends in, if it does.
    pub(super) fn finish(&mut self) -> McapResult<Option<[u64; 2]>> {
        self.write_frames()?;
        let gap = self.spoilt.map(|frame| self.mark_gap(frame)).transpose()?;
        if let Some(show) = self.late_show.take() {
            self.attach(SHOW, show.wait())?;
        }
        self.writer.finish().map(|_| gap)
    }
}
