//! The paths that lead into the store: `attribute.KEY` and `NAME.data.KEY`.

use ironbird_world::entity::EntityId;
use ironbird_world::store::StoreEntry;

use crate::frame::Frame;

/// The path of `entry`, or `None` if it belongs to an entity that `frame` does not have.
pub(super) fn path_of(entry: &StoreEntry, frame: &Frame<'_>) -> Option<String> {
    match entry.entity {
        EntityId::SIM => Some(format!("attribute.{}", entry.key)),
        id => Some(format!("{}.data.{}", frame.entity(id)?.name, entry.key)),
    }
}
