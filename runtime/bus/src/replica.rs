//! What it takes to rebuild a bus on another host. It is for Ironbird's own cluster, and is no part
//! of the interface that releases keep.

use std::sync::Arc;

pub use crate::backend::copy::{Outgoing, Replica, Ticket};
pub use crate::client::tap::Tap;
pub use crate::client::usher::{Bell, Call, Usher};

/// All of a bus that does not change.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Blueprint {
    pub(crate) shape: Vec<u8>,
    pub(crate) catalogue: Vec<u8>,
    pub(crate) types: Vec<u8>,
    pub(crate) visuals: Vec<u8>,
}

/// The parts of an [`Image`].
#[derive(Clone, Copy)]
pub(crate) enum Section {
    Entities,
    Values,
    Entries,
    Swarms,
    Settings,
    Bulletin,
    Latencies,
}

/// All of a bus that does change, but for its journal, as the words that it holds.
#[derive(Clone, Default)]
pub struct Image {
    /// Of its frame.
    pub sequence: u64,
    /// Of its frame.
    pub deadline_ns: u64,
    /// One that is known not to have changed is shared with the image before.
    pub sections: [Arc<Vec<u64>>; Section::Latencies as usize + 1],
}

impl Image {
    pub(crate) fn section(&self, section: Section) -> &[u64] {
        &self.sections[section as usize]
    }
}
