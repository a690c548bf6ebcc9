//! What an instrument is given when it is made.

use ironbird_world::config::KeyError;
use ironbird_world::property::{Directory, Property};
use ironbird_world::units;

use super::scale::Scale;

/// What an instrument may want to know when it is made.
pub struct InstrumentSetup<'a> {
    pub(super) label: &'a str,
    pub(super) directory: &'a Directory,
}

impl InstrumentSetup<'_> {
    /// The last level of the name of the instrument's table: `rotor` for `instrument.rotor`.
    pub fn label(&self) -> &str {
        self.label
    }

    /// Every property of the run.
    pub fn directory(&self) -> &Directory {
        self.directory
    }

    /// Finds the property whose full path is `path`. If there is none, the error points at the
    /// instrument's `key` and names the nearest property.
    pub fn source(&self, key: &str, path: &str) -> Result<Source, KeyError> {
        let property = self.directory.find(path).map_err(|why| KeyError::at(key, why))?;
        Ok(Source { property: property.clone(), unit: property.info.unit.to_string(), factor: 1.0 })
    }
}

/// A property that an instrument shows, with the unit in which it is read.
#[derive(Clone, Debug)]
pub struct Source {
    pub(super) property: Property,
    unit: String,
    /// How many of the property's own units make one of `unit`.
    pub(super) factor: f64,
}

impl Source {
    /// Reads the property in another unit, such as `kt` or `ft`. If that unit does not measure the
    /// property, the error points at the instrument's `key`.
    pub fn in_unit(self, key: &str, unit: &str) -> Result<Self, KeyError> {
        let factor = units::factor(unit, self.property.info.unit.as_str())
            .map_err(|why| KeyError::at(key, why))?;
        Ok(Self { property: self.property, unit: unit.into(), factor })
    }

    /// The unit in which the property is read.
    pub fn unit(&self) -> &str {
        &self.unit
    }

    /// The least and the greatest value of the property in that unit, if it has such limits.
    pub fn range(&self) -> Option<Scale> {
        let info = &self.property.info;
        if !info.has_ends() {
            return None;
        }
        Some(Scale { low: info.min / self.factor, high: info.max / self.factor })
    }
}
