//! Decides which property each chunk of a protocol file reads or drives.
//!
//! A mapping in the rig file comes first. A chunk that has none gets a default mapping, if its node
//! is one of FlightGear's common properties.

use std::collections::BTreeMap;

use ironbird_world::config::{KeyError, unknown};
use ironbird_world::entity::EntityId;
use ironbird_world::property::{Directory, Property};

use super::codec::OutputField;
use super::nodes::{MatchedProperty, property_for};
use crate::mapping::MappingKeys;
use crate::serial::output::{NamedOutput, Output};
use crate::serial::protocol_file::{Chunk, ChunkType, RecordLayout, canonical_node};

/// Matches the chunks of one protocol file with one scenario's properties.
pub(super) struct Resolver<'a> {
    /// The entity whose properties FlightGear's nodes stand for.
    entity: Option<EntityId>,
    directory: &'a Directory,
    /// The nodes that have been found to have no mapping of either kind.
    pub(super) unmapped_nodes: Vec<String>,
}

/// Whether a key of `inputs` or `outputs` refers to `chunk`, by its name or by its node.
fn refers_to(key: &str, chunk: &Chunk) -> bool {
    chunk.name == key || (!chunk.node.is_empty() && chunk.node == canonical_node(key))
}

/// Names each chunk by the key of `table` that refers to it, or else by its node or its own name.
fn name_chunks<'a>(
    chunks: &[Chunk],
    table: &str,
    keys: impl Iterator<Item = &'a String>,
) -> Result<Vec<String>, KeyError> {
    let default_name =
        |chunk: &Chunk| if chunk.node.is_empty() { chunk.name.clone() } else { chunk.node.clone() };
    let mut names: Vec<_> = chunks.iter().map(default_name).collect();
    for key in keys {
        if !chunks.iter().any(|chunk| refers_to(key, chunk)) {
            let known = chunks.iter().flat_map(|chunk| [chunk.node.as_str(), chunk.name.as_str()]);
            return Err(KeyError::here(unknown("chunk", key, known)).within(&[table, key]));
        }
        for (name, chunk) in names.iter_mut().zip(chunks) {
            if refers_to(key, chunk) {
                name.clone_from(key);
            }
        }
    }
    Ok(names)
}

/// Makes the mapping of a relative chunk act as it does in FlightGear, unless its keys say
/// otherwise.
fn apply_relative_defaults(keys: &mut MappingKeys, chunk: &Chunk) {
    if chunk.value_type == ChunkType::Bool {
        keys.toggle |= keys.value.is_none() && keys.step.is_none();
        return;
    }
    keys.step.get_or_insert(1.0);
    keys.wrap |= chunk.wraps;
    // FlightGear adds exactly what it is sent, and does not round the sum.
    keys.snap.get_or_insert(false);
}

impl<'a> Resolver<'a> {
    pub(super) fn new(entity: Option<EntityId>, directory: &'a Directory) -> Self {
        Self { entity, directory, unmapped_nodes: Vec::new() }
    }

    /// The mapping of an input chunk whose node is one of FlightGear's common, writable properties.
    fn default_input_mapping(&self, chunk: &Chunk) -> Option<MappingKeys> {
        let MatchedProperty { property, unit_factor } =
            property_for(&chunk.node, self.entity, self.directory)?;
        let Property { path, info, .. } = property;
        if !info.is_writable() {
            return None;
        }
        let mut keys = MappingKeys::to(path);
        if !chunk.is_relative {
            keys.range = Some([info.min / unit_factor, info.max / unit_factor]);
        } else if chunk.value_type != ChunkType::Bool {
            keys.step = Some(unit_factor);
        }
        Some(keys)
    }

    /// Adds the default mappings to `mappings`, and returns the name by which each chunk is mapped.
    /// `contacts` are the chunks that the rig file uses outside `inputs`, which get no default.
    pub(super) fn resolve_inputs(
        &mut self,
        layout: &RecordLayout,
        mappings: &mut BTreeMap<String, MappingKeys>,
        contacts: &[String],
    ) -> Result<Vec<String>, KeyError> {
        let names = name_chunks(&layout.chunks, "inputs", mappings.keys().chain(contacts))?;
        for (name, chunk) in names.iter().zip(&layout.chunks) {
            if contacts.contains(name) {
                continue;
            }
            let mapping = mappings.remove(name).or_else(|| self.default_input_mapping(chunk));
            if let Some(mut keys) = mapping {
                if chunk.is_relative {
                    apply_relative_defaults(&mut keys, chunk);
                }
                mappings.insert(name.clone(), keys);
            } else if !chunk.node.is_empty() {
                self.unmapped_nodes.push(chunk.node.clone());
            }
        }
        Ok(names)
    }

    fn default_output(&self, chunk: &Chunk) -> Option<Output> {
        let matched = property_for(&chunk.node, self.entity, self.directory)?;
        Some(Output::of_property(matched.property, matched.unit_factor))
    }

    /// Returns the name and the mapping of each output chunk.
    pub(super) fn resolve_outputs(
        &mut self,
        layout: &RecordLayout,
        mappings: &[NamedOutput],
    ) -> Result<Vec<OutputField>, KeyError> {
        let keys = mappings.iter().map(|mapping| &mapping.name);
        let names = name_chunks(&layout.chunks, "outputs", keys)?;
        let mut fields = Vec::new();
        for (name, chunk) in names.into_iter().zip(&layout.chunks) {
            let output = match mappings.iter().find(|mapping| mapping.name == name) {
                Some(mapping) => Some(mapping.output.clone()),
                None => self.default_output(chunk),
            };
            let is_unmapped =
                output.is_none() && chunk.constant.is_none() && !chunk.node.is_empty();
            if is_unmapped && !self.unmapped_nodes.contains(&chunk.node) {
                self.unmapped_nodes.push(chunk.node.clone());
            }
            fields.push(OutputField { name, output });
        }
        Ok(fields)
    }
}
