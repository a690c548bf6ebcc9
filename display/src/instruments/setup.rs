//! What an instrument is given when it is made.

use ironbird_world::config::KeyError;
use ironbird_world::property::Directory;
use ironbird_world::shown_value::ShownValue;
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

    /// Finds the property, the attribute or the extended data whose full path is `path`. If there can
    /// be none, the error points at the instrument's `key` and names the nearest.
    pub fn source(&self, key: &str, path: &str) -> Result<Source, KeyError> {
        let origin =
            ShownValue::find(path, self.directory).map_err(|why| KeyError::at(key, why))?;
        Ok(Source { unit: origin.unit().into(), origin, factor: 1.0 })
    }
}

/// A number that an instrument shows, with the unit in which it is read.
#[derive(Clone, Debug)]
pub struct Source {
    pub(super) origin: ShownValue,
    unit: String,
    /// How many of the value's own units make one of `unit`.
    pub(super) factor: f64,
}

impl Source {
    /// Reads the value in another unit, such as `kt` or `ft`. If that unit does not measure the
    /// value, the error points at the instrument's `key`.
    pub fn in_unit(self, key: &str, unit: &str) -> Result<Self, KeyError> {
        let factor =
            units::factor(unit, self.origin.unit()).map_err(|why| KeyError::at(key, why))?;
        Ok(Self { origin: self.origin, unit: unit.into(), factor })
    }

    /// The unit in which the value is read.
    pub fn unit(&self) -> &str {
        &self.unit
    }

    /// The least and the greatest value in that unit, if the source is a property with such limits.
    pub fn range(&self) -> Option<Scale> {
        let ShownValue::Property(property) = &self.origin else { return None };
        let info = &property.info;
        if !info.has_ends() {
            return None;
        }
        Some(Scale { low: info.min / self.factor, high: info.max / self.factor })
    }
}
