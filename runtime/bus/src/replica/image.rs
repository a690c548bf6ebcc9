//! A copy of a bus's contents, in the form in which it goes to another host.

use std::sync::Arc;

/// The parts of a bus that never change, from which a mirror makes a bus like it.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct BusDescriptor {
    pub(super) shape: Vec<u8>,
    pub(super) catalogue: Vec<u8>,
    pub(super) message_types: Vec<u8>,
    pub(super) visuals: Vec<u8>,
}

/// The parts of a [`BusImage`]. Their numbers go on the wire.
#[derive(Clone, Copy)]
pub(super) enum Section {
    Entities,
    Values,
    Store,
    Swarms,
    Settings,
    Status,
    Latencies,
}

pub(super) const SECTION_COUNT: usize = Section::Latencies as usize + 1;

/// The parts of a bus that change, except for its journal, as the words that the segment holds.
#[derive(Clone, Default)]
pub struct BusImage {
    /// The sequence of the image's frame.
    pub sequence: u64,
    /// When the image's frame was due.
    pub deadline_ns: u64,
    /// The words of each section. A section that is known not to have changed is shared with the
    /// image before.
    pub sections: [Arc<Vec<u64>>; SECTION_COUNT],
}

impl BusImage {
    pub(super) fn section(&self, section: Section) -> &[u64] {
        &self.sections[section as usize]
    }
}
