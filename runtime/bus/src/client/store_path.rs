//! The paths that lead into the store: `attribute.KEY` and `NAME.data.KEY`.

use ironbird_world::entity::EntityId;
use ironbird_world::store::StoreEntry;

use crate::frame::Frame;

/// A path into the store, taken apart.
pub(super) struct StorePath<'a> {
    /// The name of the entity whose extended data it is, or `None` for an attribute.
    pub(super) entity: Option<&'a str>,
    pub(super) key: &'a str,
}

impl<'a> StorePath<'a> {
    /// Returns `None` if `path` has neither of the two forms.
    pub(super) fn parse(path: &'a str) -> Option<Self> {
        let (first_level, rest) = path.split_once('.')?;
        if first_level == "attribute" {
            return Some(Self { entity: None, key: rest });
        }
        Some(Self { entity: Some(first_level), key: rest.strip_prefix("data.")? })
    }
}

/// The path of `entry`, or `None` if it belongs to an entity that `frame` does not have.
pub(super) fn path_of(entry: &StoreEntry, frame: &Frame<'_>) -> Option<String> {
    match entry.entity {
        EntityId::SIM => Some(format!("attribute.{}", entry.key)),
        id => Some(format!("{}.data.{}", frame.entity(id)?.name, entry.key)),
    }
}
