//! The capacities of a bus, from which its whole layout follows.

use zerocopy::{FromBytes, Immutable, IntoBytes};

/// A frame block has one pin bit for each client slot, all in one word.
pub(crate) const MAX_SLOTS: usize = 64;
/// The smallest journal or bulk log. It holds half a minute of an idle 1 kHz loop.
pub(crate) const MIN_LOG_BYTES: u64 = 1 << 20;
/// The largest journal or bulk log.
pub(crate) const MAX_LOG_BYTES: u64 = 1 << 30;

/// The numbers from which the whole layout follows. The segment's header holds a copy.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct Shape {
    pub(crate) rate_hz: u32,
    pub(crate) client_slots: u32,
    /// How many entities a frame has room for.
    pub(crate) entities: u32,
    /// How many property values a frame has room for.
    pub(crate) values: u32,
    /// How many of the `entities` are other simulators'. Their memory is taken as they come.
    pub(crate) remote_entities: u32,
    /// How many of the `values` each of those has.
    pub(crate) values_per_remote: u32,
    /// How many records the catalogue of properties has.
    pub(crate) properties: u32,
    pub(crate) store_entries: u32,
    /// The length of the message types, as JSON.
    pub(crate) message_type_bytes: u32,
    /// The length of what displays need to know, as JSON.
    pub(crate) visual_bytes: u32,
    /// The size of the journal, which is a power of two.
    pub(crate) journal_bytes: u64,
    pub(crate) swarms: u32,
    /// How many drones all the swarms have together.
    pub(crate) drones: u32,
    /// The size of the bulk log, which is a power of two, or 0 if there are no swarms.
    pub(crate) bulk_log_bytes: u64,
}

/// A [`Shape`] as the header holds it.
pub(crate) type ShapeWords = [u64; size_of::<Shape>() / 8];

impl Shape {
    /// Whether a bus can have this shape. One that comes from another process is not trusted.
    pub(super) fn is_valid(&self) -> bool {
        let has_valid_bulk_log = if self.swarms == 0 {
            self.bulk_log_bytes == 0
        } else {
            is_valid_log_size(self.bulk_log_bytes)
        };
        (1..=MAX_SLOTS).contains(&(self.client_slots as usize))
            && self.rate_hz > 0
            && is_valid_log_size(self.journal_bytes)
            && has_valid_bulk_log
            && self.remote_entities <= self.entities
            && u64::from(self.remote_entities) * u64::from(self.values_per_remote)
                <= self.values.into()
    }

    /// The index in a frame block of the first remote entity's record.
    pub(crate) fn first_remote_entity(&self) -> usize {
        (self.entities - self.remote_entities) as usize
    }

    /// How many values a frame has, if it has room for `remote_count` remote entities.
    pub(crate) fn value_count(&self, remote_count: usize) -> usize {
        let absent = self.remote_entities as usize - remote_count;
        self.values as usize - absent * self.values_per_remote as usize
    }
}

fn is_valid_log_size(bytes: u64) -> bool {
    (MIN_LOG_BYTES..=MAX_LOG_BYTES).contains(&bytes) && bytes.is_power_of_two()
}
