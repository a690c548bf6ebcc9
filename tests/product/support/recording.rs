//! Reads and alters recordings with the mcap crate alone, reads their exports, and floods a
//! recorder.

use std::fs::{self, File};

use ironbird_bus::Client;
use serde_json::{Map, Value};

use super::rig::Rig;
use super::wait::TIMEOUT;

/// The CSV export of a recording, which has a row for each entity and sample.
pub(crate) struct Table {
    pub(crate) header: Vec<String>,
    pub(crate) rows: Vec<Vec<String>>,
}

impl Table {
    /// The index of the column `time_s`, which is the same in every export.
    pub(crate) const TIME: usize = 0;
    /// The index of the column `entity`, which is the same in every export.
    pub(crate) const ENTITY: usize = 1;

    #[track_caller]
    pub(crate) fn cell(&self, row: usize, title: &str) -> &str {
        match self.header.iter().position(|column| column == title) {
            Some(column) => &self.rows[row][column],
            None => panic!("no column {title} in {:?}", self.header),
        }
    }

    #[track_caller]
    pub(crate) fn number(&self, row: usize, title: &str) -> f64 {
        self.cell(row, title).parse().unwrap()
    }

    /// Returns the index of the last row.
    pub(crate) fn last_row(&self) -> usize {
        self.rows.len() - 1
    }
}

impl Rig {
    /// Returns the messages of one topic of a recording.
    pub(crate) fn messages(&self, recording: &str, topic: &str) -> Vec<Value> {
        let bytes = fs::read(self.path(recording)).unwrap();
        let messages = mcap::MessageStream::new(&bytes).unwrap().map(Result::unwrap);
        messages
            .filter(|message| message.channel.topic == topic)
            .map(|message| serde_json::from_slice(&message.data).unwrap())
            .collect()
    }

    /// Copies a recording, and passes each text in it through `change`. That function is also given
    /// the text's name: a key of the metadata, the name of an attachment or the topic of a message.
    pub(crate) fn alter_recording(
        &self,
        from: &str,
        to: &str,
        change: impl Fn(&str, String) -> String,
    ) {
        let bytes = fs::read(self.path(from)).unwrap();
        let summary = mcap::Summary::read(&bytes).unwrap().unwrap();
        let mut writer = mcap::Writer::new(File::create(self.path(to)).unwrap()).unwrap();
        let change_bytes = |name: &str, data: &[u8]| {
            let text = String::from_utf8(data.into()).unwrap();
            change(name, text).into_bytes().into()
        };

        for index in &summary.metadata_indexes {
            let mut record = mcap::read::metadata(&bytes, index).unwrap();
            for (key, value) in &mut record.metadata {
                *value = change(key, value.clone());
            }
            writer.write_metadata(&record).unwrap();
        }
        for index in &summary.attachment_indexes {
            let attachment = mcap::read::attachment(&bytes, index).unwrap();
            let data = change_bytes(&attachment.name, &attachment.data);
            writer.attach(&mcap::Attachment { data, ..attachment }).unwrap();
        }
        for message in mcap::MessageStream::new(&bytes).unwrap().map(Result::unwrap) {
            let data = change_bytes(&message.channel.topic, &message.data);
            writer.write(&mcap::Message { data, ..message }).unwrap();
        }
        writer.finish().unwrap();
    }

    /// Exports a recording to `table.csv`, and reads that.
    pub(crate) fn table(&self, recording: &str) -> Table {
        self.succeed(&format!("export {recording} table.csv"));
        let mut reader = csv::Reader::from_path(self.path("table.csv")).unwrap();
        let header = reader.headers().unwrap().iter().map(String::from).collect();
        let rows = reader.deserialize().map(Result::unwrap).collect();
        Table { header, rows }
    }

    /// Exports a recording, and returns one entity's cells in the column with this title.
    #[track_caller]
    pub(crate) fn column(&self, recording: &str, entity: &str, title: &str) -> Vec<String> {
        let table = self.table(recording);
        let rows = (0..table.rows.len()).filter(|&row| table.rows[row][Table::ENTITY] == entity);
        rows.map(|row| table.cell(row, title).into()).collect()
    }

    /// Exports a recording, and returns one entity's numbers in the column with this title.
    #[track_caller]
    pub(crate) fn numbers(&self, recording: &str, entity: &str, title: &str) -> Vec<f64> {
        self.column(recording, entity, title).iter().map(|cell| cell.parse().unwrap()).collect()
    }
}

/// Sends more than the journal holds, in text that does not compress.
pub(crate) fn flood_journal(rig: &Rig, messages_per_frame: usize) {
    const MESSAGES: usize = 3000;
    const WORDS_PER_MESSAGE: usize = 120;

    let client = Client::attach(&rig.bus).unwrap();
    let mut random = 1_u64;
    for number in 1..=MESSAGES {
        let mut noise = String::new();
        for _ in 0..WORDS_PER_MESSAGE {
            random = random.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            noise += &format!("{random:016x}");
        }
        let mut fields = Map::new();
        fields.insert("noise".into(), noise.into());
        // A request waits for the loop's answer, so the next message goes into a later frame.
        if number % messages_per_frame == 0 {
            client.request_json("test.noise", fields, TIMEOUT).unwrap();
        } else {
            client.send_json("test.noise", fields).unwrap();
        }
    }
}
