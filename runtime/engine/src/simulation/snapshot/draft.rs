//! A snapshot that has been taken and not yet encoded.
//!
//! Nearly all the time of encoding goes in writing each value under its name. So a draft has all else
//! encoded, and a plain copy of each set of values with a note of where it belongs.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use ironbird_flight::values::Layout;
use ironbird_world::message::Writer;

use super::write::WriteResult;

/// The most that a draft can come to hold.
#[derive(Clone, Copy, Default)]
pub(crate) struct DraftSize {
    /// The length of the whole snapshot, once it is encoded.
    pub(crate) bytes: usize,
    /// The encoded length of its largest set of values.
    pub(crate) set_bytes: usize,
    pub(crate) sets: usize,
    pub(crate) values: usize,
}

/// A set of values that has yet to be encoded.
struct PendingSet {
    /// Where it belongs among the encoded bytes.
    position: usize,
    layout: Arc<Layout>,
    values: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Draft {
    bytes: Box<[u8]>,
    /// The part of `bytes` that is in use and has not been given out.
    unfinished: Range<usize>,
    sets: VecDeque<PendingSet>,
    values: Vec<f64>,
    /// Room for one encoded set.
    set_buffer: Box<[u8]>,
}

/// Fills a [`Draft`].
pub(crate) struct DraftWriter<'a> {
    /// Takes all of a snapshot except its sets of values.
    pub(crate) writer: Writer<'a>,
    sets: &'a mut VecDeque<PendingSet>,
    values: &'a mut Vec<f64>,
}

impl DraftWriter<'_> {
    /// Writes one field, which holds a set of values.
    pub(crate) fn values(
        &mut self,
        key: &str,
        layout: &Arc<Layout>,
        values: &[f64],
    ) -> WriteResult {
        self.writer.text(key)?;
        let start = self.values.len();
        self.values.extend_from_slice(values);
        self.sets.push_back(PendingSet {
            position: self.writer.position(),
            layout: layout.clone(),
            values: start..self.values.len(),
        });
        Ok(())
    }
}

impl Draft {
    pub(crate) fn with_room_for(size: DraftSize) -> Self {
        Self {
            bytes: vec![0; size.bytes].into(),
            unfinished: 0..0,
            sets: VecDeque::with_capacity(size.sets),
            values: Vec::with_capacity(size.values),
            set_buffer: vec![0; size.set_bytes].into(),
        }
    }

    /// Replaces the draft with what `write` writes. If that fails, the draft is empty.
    pub(crate) fn fill(
        &mut self,
        write: impl FnOnce(&mut DraftWriter<'_>) -> WriteResult,
    ) -> WriteResult {
        self.sets.clear();
        self.values.clear();
        let mut draft = DraftWriter {
            writer: Writer::new(&mut self.bytes),
            sets: &mut self.sets,
            values: &mut self.values,
        };
        let written = write(&mut draft);
        self.unfinished = 0..draft.writer.position();
        if written.is_err() {
            self.unfinished = 0..0;
            self.sets.clear();
        }
        written
    }

    /// Gives `take` the snapshot's next bytes, up to the end of one set of values. Its second argument
    /// says whether they are the last. Returns whether more are to come.
    pub(crate) fn encode_slice(&mut self, mut take: impl FnMut(&[u8], bool)) -> bool {
        let Some(set) = self.sets.pop_front() else {
            take(&self.bytes[self.unfinished.clone()], true);
            return false;
        };
        take(&self.bytes[self.unfinished.start..set.position], false);
        self.unfinished.start = set.position;
        let mut writer = Writer::new(&mut self.set_buffer);
        write_values(&mut writer, &set.layout, &self.values[set.values])
            .expect("the buffer has room for the largest set");
        take(writer.finish(), false);
        true
    }
}

/// Writes a set of values.
fn write_values(writer: &mut Writer<'_>, layout: &Layout, values: &[f64]) -> WriteResult {
    writer.fields(2)?;
    writer.text("properties")?;
    writer.fields(layout.handles.len())?;
    for (info, &handle) in layout.properties.iter().zip(&layout.handles) {
        writer.field(info.name.as_str(), &values[handle])?;
    }
    writer.text("inner")?;
    writer.fields(layout.inner.len())?;
    for inner in &layout.inner {
        let numbers = &values[inner.indices.clone()];
        // Zeros at the end are left out.
        let length =
            numbers.iter().rposition(|number| number.to_bits() != 0).map_or(0, |last| last + 1);
        writer.text(&inner.name)?;
        writer.list(&numbers[..length])?;
    }
    Ok(())
}
