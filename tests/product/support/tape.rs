//! Reads and alters recordings with the mcap crate alone.

use std::fs::{self, File};

use serde_json::Value;

use super::Rig;

impl Rig {
    /// The messages of one channel of a recording.
    pub(crate) fn messages(&self, name: &str, topic: &str) -> Vec<Value> {
        let bytes = fs::read(self.path(name)).unwrap();
        let all = mcap::MessageStream::new(&bytes).unwrap().map(Result::unwrap);
        all.filter(|message| message.channel.topic == topic)
            .map(|message| serde_json::from_slice(&message.data).unwrap())
            .collect()
    }

    /// Writes a recording again, with `change` applied to the text of its header and its messages.
    pub(crate) fn alter(&self, from: &str, to: &str, change: impl Fn(&str, String) -> String) {
        let bytes = fs::read(self.path(from)).unwrap();
        let summary = mcap::Summary::read(&bytes).unwrap().unwrap();
        let mut writer = mcap::Writer::new(File::create(self.path(to)).unwrap()).unwrap();
        let changed = |name: &str, data: &[u8]| {
            change(name, String::from_utf8(data.into()).unwrap()).into_bytes().into()
        };
        for index in &summary.metadata_indexes {
            let mut record = mcap::read::metadata(&bytes, index).unwrap();
            record.metadata.iter_mut().for_each(|(key, value)| *value = change(key, value.clone()));
            writer.write_metadata(&record).unwrap();
        }
        for index in &summary.attachment_indexes {
            let attachment = mcap::read::attachment(&bytes, index).unwrap();
            writer
                .attach(&mcap::Attachment {
                    data: changed(&attachment.name, &attachment.data),
                    ..attachment
                })
                .unwrap();
        }
        for message in mcap::MessageStream::new(&bytes).unwrap().map(Result::unwrap) {
            writer
                .write(&mcap::Message {
                    data: changed(&message.channel.topic, &message.data),
                    ..message
                })
                .unwrap();
        }
        writer.finish().unwrap();
    }

    /// One column of a recording's CSV, in the rows of one entity.
    #[track_caller]
    pub(crate) fn column(&self, name: &str, entity: &str, title: &str) -> Vec<String> {
        let (header, rows) = self.table(name);
        let place =
            header.iter().position(|own| own == title).unwrap_or_else(|| panic!("{header:?}"));
        rows.iter().filter(|row| row[1] == entity).map(|row| row[place].clone()).collect()
    }

    #[track_caller]
    pub(crate) fn numbers(&self, name: &str, entity: &str, title: &str) -> Vec<f64> {
        self.column(name, entity, title).iter().map(|cell| cell.parse().unwrap()).collect()
    }

    /// A recording's CSV, as the names of its columns and its rows.
    pub(crate) fn table(&self, name: &str) -> (Vec<String>, Vec<Vec<String>>) {
        self.succeed(&format!("export {name} table.csv"));
        let mut reader = csv::Reader::from_path(self.path("table.csv")).unwrap();
        let header = reader.headers().unwrap().iter().map(String::from).collect();
        (header, reader.deserialize().map(Result::unwrap).collect())
    }
}
