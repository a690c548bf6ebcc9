//! Hashes a frame as the build that made a recording would have.
//!
//! The state hash covers every published value, so a property that has been added since would make an
//! older recording differ. But a recording lists the names of its properties. A rerun therefore hashes
//! just those, in the recorded order, and each entity's record as it was with just those.

use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::property::{Catalogue, PropertyInfo};
use zerocopy::IntoBytes;

use super::digest::Digest;

/// The name of the only property in the list of a type that a recording names and does not hold.
pub(super) const WITHHELD: &str = "withheld";

/// How one of this build's lists of properties was in the recording.
struct RecordedSchema {
    /// The number that the list had there.
    number: u32,
    /// For each recorded property, its index in this build's list, if this build has it.
    indices: Vec<Option<usize>>,
    /// Whether this build has every recorded property.
    has_all: bool,
    is_unchanged: bool,
}

pub(crate) struct RecordedProperties {
    /// There is an item for each of this build's lists. It is `None` for one that is like no recorded list.
    schemas: Vec<Option<RecordedSchema>>,
}

fn indices_in(present: &[PropertyInfo], recorded: &[PropertyInfo]) -> Vec<Option<usize>> {
    recorded.iter().map(|wanted| present.iter().position(|info| info.name == wanted.name)).collect()
}

impl RecordedSchema {
    fn new(recorded: &Catalogue, number: u32, present: &Catalogue, present_number: u32) -> Self {
        let list = present.schema(present_number);
        let indices = indices_in(list, recorded.schema(number));
        let is_withheld = matches!(list, [only] if only.name.as_str() == WITHHELD);
        let has_same_order = is_withheld || indices.iter().copied().eq((0..list.len()).map(Some));
        let has_all = is_withheld || !indices.contains(&None);
        Self { number, indices, has_all, is_unchanged: has_same_order && number == present_number }
    }
}

impl RecordedProperties {
    /// Returns `None` if this build publishes just what was recorded, so that nothing need be done.
    /// For one of this build's lists, `type_schema` gives the list of the type that it extends.
    pub(super) fn new(
        recorded: &Catalogue,
        present: &Catalogue,
        type_schema: impl Fn(u32) -> Option<u32>,
    ) -> Option<Self> {
        let mut properties = Self { schemas: Vec::new() };
        // The lists come in the same order in both. If this build has more of them, the new ones are
        // those that lack a property of the recorded list which is next in turn.
        let mut next_number = 0;
        let mut new_lists_left = present.schema_count().saturating_sub(recorded.schema_count());
        for present_number in 0..present.schema_count() {
            let next = RecordedSchema::new(recorded, next_number, present, present_number);
            if next_number < recorded.schema_count() && (next.has_all || new_lists_left == 0) {
                properties.schemas.push(Some(next));
                next_number += 1;
                continue;
            }
            // An entity gets a list of its own when it has more than its type, whose list it had before.
            new_lists_left = new_lists_left.saturating_sub(1);
            let of_type =
                type_schema(present_number).and_then(|schema| properties.recorded_schema(schema));
            let schema = of_type.map(|of_type| {
                RecordedSchema::new(recorded, of_type.number, present, present_number)
            });
            properties.schemas.push(schema);
        }
        let is_all_unchanged =
            (0..present.schema_count()).all(|schema| properties.is_unchanged(schema));
        if is_all_unchanged { None } else { Some(properties) }
    }

    fn recorded_schema(&self, schema: u32) -> Option<&RecordedSchema> {
        self.schemas.get(schema as usize)?.as_ref()
    }

    pub(super) fn is_unchanged(&self, schema: u32) -> bool {
        self.recorded_schema(schema).is_some_and(|recorded| recorded.is_unchanged)
    }

    /// Fills `selected` with the recorded properties among `values`, which are of this build's list
    /// `schema`. One that this build lacks is NaN, which no property holds, so that the hash differs.
    pub(super) fn select(&self, schema: u32, values: &[f64], selected: &mut Vec<f64>) {
        selected.clear();
        if let Some(recorded) = self.recorded_schema(schema) {
            selected.extend(
                recorded.indices.iter().map(|index| index.map_or(f64::NAN, |index| values[index])),
            );
        }
    }

    /// The digest of the simulation's own values and of the local `entities` of a frame.
    pub(super) fn local_digest(&self, entities: &[EntityState], values: &[f64]) -> Digest {
        let mut selected = Vec::new();
        self.select(0, values, &mut selected);
        let mut digest = Digest::of(EntityId::SIM.0, &[], &selected);
        let mut first_value = selected.len();
        for entity in entities {
            self.select(entity.schema, &values[entity.first_value as usize..], &mut selected);
            // An object has no list, and the same number for that in every build.
            let schema = self
                .recorded_schema(entity.schema)
                .map_or(entity.schema, |recorded| recorded.number);
            let record = EntityState { schema, first_value: first_value as u32, ..*entity };
            digest = digest + Digest::of(entity.id.0, record.as_bytes(), &selected);
            first_value += selected.len();
        }
        digest
    }
}
