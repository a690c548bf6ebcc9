//! Writes a recording's attachments, channels and messages as MCAP.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use ironbird_world::entity::{EntityName, EntityState};
use ironbird_world::message::{CreateEntity, Packet};
use ironbird_world::property::Catalogue;
use mcap::records::{MessageHeader, Metadata};
use mcap::write::NoSeek;
use mcap::{Attachment, McapResult, WriteOptions, Writer};
use serde::Serialize;
use serde_json::json;

use super::memory_sink::MemorySink;
use super::provisional;
use crate::recording::clock::FrameClock;
use crate::recording::header::{
    DESCRIPTION_ATTACHMENT, Header, METADATA_NAME, SCENARIO_ATTACHMENT, SHOW_ATTACHMENT,
    WithheldType,
};
use crate::recording::records::RecordedMessage;
use crate::recording::sample::{SIM_SCHEMA, Sample, json_schema_of};
use crate::recording::topic::Topic;

const CHUNK_BYTES: u64 = 1 << 20;
/// MCAP has 65,535 channels. Entities with further names share a channel that has no name.
const MAX_NAMED_CHANNELS: usize = 20_000;

/// A channel has one JSON schema, so a name that comes back with other properties gets a new one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct EntityChannelKey {
    name: EntityName,
    schema: u32,
}

pub(super) struct ChannelWriter {
    writer: Writer<NoSeek<MemorySink>>,
    clock: FrameClock,
    catalogue: Arc<Catalogue>,
    /// The ids of the channels of [`Topic::FIXED`], in the same order.
    fixed_channels: Vec<u16>,
    entity_channels: BTreeMap<EntityChannelKey, u16>,
    /// The records of the messages in the chunk that is not yet finished.
    unchunked_messages: Vec<u8>,
    /// That chunk also declares a channel, without which those messages cannot be read.
    has_new_channel: bool,
    withheld_types: Vec<WithheldType>,
    late_show: Option<Arc<OnceLock<Vec<u8>>>>,
    attachment_names: BTreeSet<String>,
    json_buffer: Vec<u8>,
}

impl ChannelWriter {
    /// Writes the start of a recording, whose first frame has the entities `entity_names`.
    pub(super) fn new(
        sink: MemorySink,
        header: &Header,
        entity_names: &[String],
    ) -> McapResult<Self> {
        let description = &header.description;
        let options = WriteOptions::new()
            .library(format!("ironbird {}", description.build))
            .disable_seeking(true)
            .chunk_size(Some(CHUNK_BYTES))
            .compression_level(1)
            .compression_threads(0);
        let mut channels = Self {
            writer: options.create(NoSeek::new(sink))?,
            clock: description.clock(),
            catalogue: description.catalogue(&[]).into(),
            fixed_channels: Vec::new(),
            entity_channels: BTreeMap::new(),
            unchunked_messages: Vec::new(),
            has_new_channel: false,
            withheld_types: header.withheld.clone(),
            late_show: header.late_show.clone(),
            attachment_names: BTreeSet::new(),
            json_buffer: Vec::new(),
        };
        channels.write_header(header, entity_names)?;
        Ok(channels)
    }

    fn write_header(&mut self, header: &Header, entity_names: &[String]) -> McapResult<()> {
        let metadata = header.description.metadata(entity_names);
        self.writer.write_metadata(&Metadata { name: METADATA_NAME.into(), metadata })?;
        self.attach(DESCRIPTION_ATTACHMENT, json!(header.description).to_string().as_bytes())?;
        self.attach(SCENARIO_ATTACHMENT, header.scenario.as_bytes())?;
        for (name, text) in &header.models {
            self.attach(name, text.as_bytes())?;
        }
        if let Some(zip) = &header.show {
            self.attach(SHOW_ATTACHMENT, zip)?;
        }
        for topic in Topic::FIXED {
            let schema = (topic == Topic::Sim).then_some(SIM_SCHEMA);
            let channel = self.add_channel(topic, topic.channel_name(), schema)?;
            self.fixed_channels.push(channel);
        }
        Ok(())
    }

    /// Attaches a file, unless the recording has one of that name already.
    fn attach(&mut self, name: &str, bytes: &[u8]) -> McapResult<()> {
        if !self.attachment_names.insert(name.into()) {
            return Ok(());
        }
        let media_type = match name {
            DESCRIPTION_ATTACHMENT => "application/json",
            SHOW_ATTACHMENT => "application/zip",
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

    /// Attaches the files of the withheld type that `is_used` picks, if it picks one.
    fn attach_withheld_type(&mut self, is_used: impl Fn(&WithheldType) -> bool) -> McapResult<()> {
        let Some(index) = self.withheld_types.iter().position(is_used) else { return Ok(()) };
        for (name, text) in self.withheld_types.swap_remove(index).files {
            self.attach(&name, text.as_bytes())?;
        }
        Ok(())
    }

    /// Declares a channel. If its messages have properties, `schema` is their catalogue's number.
    fn add_channel(&mut self, topic: Topic, name: &str, schema: Option<u32>) -> McapResult<u16> {
        self.has_new_channel = true;
        let mut fields = topic.schema_fields();
        let mut title = format!("ironbird.{topic:?}");
        if let Some(schema) = schema {
            fields["properties"] = json_schema_of(self.catalogue.schema(schema));
            if topic == Topic::Entity {
                // Foxglove takes two schemas with one title to be the same.
                title += &schema.to_string();
            }
        }
        let json_schema = json!({ "type": "object", "properties": fields }).to_string();
        let schema_id = self.writer.add_schema(&title, "jsonschema", json_schema.as_bytes())?;
        self.writer.add_channel(schema_id, name, "json", &BTreeMap::new())
    }

    /// Returns an entity's channel, which is declared when it is first needed.
    fn entity_channel(&mut self, entity: &EntityState) -> McapResult<u16> {
        let mut key = EntityChannelKey { name: entity.name, schema: entity.schema };
        if self.entity_channels.len() >= MAX_NAMED_CHANNELS
            && !self.entity_channels.contains_key(&key)
        {
            key.name = EntityName::default();
        }
        if let Some(&channel) = self.entity_channels.get(&key) {
            return Ok(channel);
        }
        self.attach_withheld_type(|withheld| withheld.schemas.contains(&entity.schema))?;
        let name = format!("{}{}", Topic::Entity.channel_name(), key.name);
        let channel = self.add_channel(Topic::Entity, &name, Some(entity.schema))?;
        self.entity_channels.insert(key, channel);
        Ok(channel)
    }

    fn message_header(&self, channel_id: u16, frame: u64) -> MessageHeader {
        let time_ns = self.clock.time_ns(frame);
        MessageHeader {
            channel_id,
            sequence: frame as u32,
            log_time: time_ns,
            publish_time: time_ns,
        }
    }

    fn write_to_channel(
        &mut self,
        channel: u16,
        frame: u64,
        message: &impl Serialize,
    ) -> McapResult<()> {
        self.json_buffer.clear();
        serde_json::to_writer(&mut self.json_buffer, message).map_err(std::io::Error::other)?;
        let header = self.message_header(channel, frame);
        provisional::append_message(&mut self.unchunked_messages, &header, &self.json_buffer);
        self.writer.write_to_known_channel(&header, &self.json_buffer)
    }

    /// Writes a message of one of the topics in [`Topic::FIXED`].
    pub(super) fn write(
        &mut self,
        topic: Topic,
        frame: u64,
        message: &impl Serialize,
    ) -> McapResult<()> {
        self.write_to_channel(self.fixed_channels[topic as usize], frame, message)
    }

    /// Writes an input or an event. If it creates an entity, that entity's type is attached first.
    pub(super) fn write_bus_message(
        &mut self,
        topic: Topic,
        message: &RecordedMessage,
    ) -> McapResult<()> {
        if let Ok(packet) = Packet::parse(&message.wire)
            && let Ok(CreateEntity { r#type: Some(type_name), .. }) = packet.decode()
        {
            self.attach_withheld_type(|withheld| withheld.name == type_name.as_str())?;
        }
        self.write(topic, message.frame, message)
    }

    pub(super) fn write_sample(&mut self, sample: &Sample) -> McapResult<()> {
        let catalogue = self.catalogue.clone();
        self.write(Topic::Sim, sample.frame, &sample.sim_message(&catalogue))?;
        for entity in &sample.entities {
            let channel = self.entity_channel(entity)?;
            self.write_to_channel(
                channel,
                sample.frame,
                &sample.entity_message(entity, &catalogue),
            )?;
        }
        Ok(())
    }

    pub(super) fn has_new_channel(&self) -> bool {
        self.has_new_channel
    }

    /// The records of the messages since the last chunk, with which a provisional ending starts.
    pub(super) fn unchunked_messages(&self) -> &[u8] {
        &self.unchunked_messages
    }

    /// Appends a message to a provisional ending, without making it part of the recording.
    pub(super) fn append_provisional(
        &self,
        ending: &mut Vec<u8>,
        topic: Topic,
        frame: u64,
        message: &impl Serialize,
    ) {
        let header = self.message_header(self.fixed_channels[topic as usize], frame);
        let json = serde_json::to_vec(message).unwrap_or_default();
        provisional::append_message(ending, &header, &json);
    }

    /// Finishes the present chunk, and writes it to the sink.
    pub(super) fn flush(&mut self) -> McapResult<()> {
        if let Some(show) = self.late_show.take_if(|show| show.get().is_some()) {
            self.attach(SHOW_ATTACHMENT, show.wait())?;
        }
        self.unchunked_messages.clear();
        self.has_new_channel = false;
        self.writer.flush()
    }

    /// Writes the last chunk and the index. It waits for a show that is still being packed.
    pub(super) fn finish(&mut self) -> McapResult<()> {
        if let Some(show) = self.late_show.take() {
            self.attach(SHOW_ATTACHMENT, show.wait())?;
        }
        self.writer.finish()?;
        Ok(())
    }
}
