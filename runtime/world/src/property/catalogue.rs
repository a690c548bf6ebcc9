//! The catalogue, which lists the properties that frames store for each type of entity.

use super::info::PropertyInfo;

/// The number of the schema that lists the simulation's own properties.
pub(super) const SIM_SCHEMA: u32 = 0;

/// The stored properties of a run, in numbered lists called schemas.
///
/// Schema 0 is the simulation's own, and each entity names the schema that describes its values.
/// So entities can come and go while the catalogue stays as it is.
#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    /// The properties of all schemas, in rising order of schema.
    records: Vec<PropertyInfo>,
}

impl Catalogue {
    /// Makes a catalogue from the records that the bus holds.
    pub fn from_records(records: &[PropertyInfo]) -> Self {
        Self { records: records.to_vec() }
    }

    /// Returns the records as the bus holds them.
    pub fn records(&self) -> &[PropertyInfo] {
        &self.records
    }

    /// Adds a schema of at least one property, and returns its number.
    pub fn add_schema(&mut self, properties: impl IntoIterator<Item = PropertyInfo>) -> u32 {
        let schema = self.schema_count();
        self.records.extend(properties.into_iter().map(|info| info.in_schema(schema)));
        schema
    }

    /// Adds properties to the end of the simulation's own schema.
    pub fn extend_sim(&mut self, properties: &[PropertyInfo]) {
        let end = self.schema(SIM_SCHEMA).len();
        self.records.splice(end..end, properties.iter().map(|info| info.in_schema(SIM_SCHEMA)));
    }

    /// Returns how many schemas there are.
    pub fn schema_count(&self) -> u32 {
        self.records.last().map_or(0, |last| last.schema + 1)
    }

    /// Returns the properties of one schema, in the order in which a frame stores their values.
    /// The list is empty if there is no such schema.
    pub fn schema(&self, schema: u32) -> &[PropertyInfo] {
        schema_in(&self.records, schema)
    }
}

impl AsRef<[PropertyInfo]> for Catalogue {
    fn as_ref(&self) -> &[PropertyInfo] {
        &self.records
    }
}

/// Finds the properties of one schema among a catalogue's `records`.
pub(crate) fn schema_in(records: &[PropertyInfo], schema: u32) -> &[PropertyInfo] {
    let start = records.partition_point(|info| info.schema < schema);
    let length = records[start..].partition_point(|info| info.schema == schema);
    &records[start..start + length]
}
