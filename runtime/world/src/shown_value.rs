//! A value that an instrument or a text shows: a property, or a value of the store.

use crate::config::unknown;
use crate::property::{Directory, Property};
use crate::remote::RemoteId;
use crate::store::{Key, StorePath, is_valid_key};
use crate::units;

/// What a path in an instrument's keys leads to.
#[derive(Clone, Debug)]
pub enum ShownValue {
    /// The path is that of a property.
    Property(Box<Property>),
    /// The path leads into the store.
    Stored(StoredValue),
}

impl ShownValue {
    /// An error names the nearest property or entity.
    pub fn find(path: &str, directory: &Directory) -> Result<Self, String> {
        Ok(match StoredValue::at(path, directory)? {
            Some(stored) => Self::Stored(stored),
            None => Self::Property(Box::new(directory.find(path)?.clone())),
        })
    }

    /// The value's own unit.
    pub fn unit(&self) -> &str {
        match self {
            Self::Property(property) => property.info.unit.as_str(),
            Self::Stored(stored) => stored.unit(),
        }
    }
}

/// The name of an attribute, or of one value of an entity's extended data. It need not be there yet.
#[derive(Clone, Debug)]
pub struct StoredValue {
    /// The name of the entity whose extended data it is. An attribute has none.
    pub entity: Option<String>,
    /// The value's own name.
    pub key: Key,
}

impl StoredValue {
    /// Returns `None` if `path` does not lead into the store. The entity must be in `directory`,
    /// unless it is a remote one, which may come at any time.
    fn at(path: &str, directory: &Directory) -> Result<Option<Self>, String> {
        let Some(StorePath { entity, key }) = StorePath::parse(path) else { return Ok(None) };
        let names = || directory.names().map(|(_, name)| name).filter(|&name| name != "sim");
        if let Some(name) = entity
            && RemoteId::parse_name(name).is_none()
            && !names().any(|known| known == name)
        {
            return Err(unknown("entity", name, names()));
        }
        match Key::new(key) {
            Ok(key) if is_valid_key(key.as_str()) => {
                Ok(Some(Self { entity: entity.map(String::from), key }))
            }
            _ => Err("a stored value's key is dotted levels without `*`, of up to 64 bytes".into()),
        }
    }

    /// The store keeps no units. A key that ends in one, as `height_m` does, is taken to be in it.
    fn unit(&self) -> &str {
        let ending = self.key.as_str().rsplit_once('_').map_or("", |(_, ending)| ending);
        if units::is_known(ending) { ending } else { "" }
    }
}
