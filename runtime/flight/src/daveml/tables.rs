//! The breakpoint sets and tables of a file, each read once however often it is used.

use std::collections::HashMap;
use std::sync::Arc;

use glam::DVec3;
use indexmap::IndexMap;
use ironbird_world::config::unknown;
use roxmltree::{Node, NodeId};

use super::ungridded::UngriddedTable;
use super::xml::{NodeError, attribute, children, error_at, numbers, tag, wrong_count};

/// This bounds the time that a load can take, which grows with the square of the count.
const MAX_UNGRIDDED_POINTS: usize = 4000;
const MAX_UNGRIDDED_INPUTS: usize = 3;

pub(super) struct Tables<'a, 'input> {
    definitions: IndexMap<&'a str, Node<'a, 'input>>,
    number_lists: HashMap<NodeId, Arc<[f64]>>,
    ungridded: HashMap<UngriddedKey, UngriddedTable>,
}

/// A table does not say how many inputs it has, so it is read once for each count that is asked for.
#[derive(PartialEq, Eq, Hash)]
struct UngriddedKey {
    node: NodeId,
    dimensions: usize,
}

fn id_of<'a>(node: Node<'a, '_>) -> Option<&'a str> {
    ["bpID", "gtID", "utID"].into_iter().find_map(|key| attribute(node, key).ok())
}

impl<'a, 'input> Tables<'a, 'input> {
    /// Finds every definition that has an id. The first of two with one id counts.
    pub(super) fn index(root: Node<'a, 'input>) -> Self {
        let mut definitions = IndexMap::new();
        for node in root.descendants().filter(|&node| tag(node).ends_with("Def")) {
            if let Some(id) = id_of(node) {
                definitions.entry(id).or_insert(node);
            }
        }
        Self { definitions, number_lists: HashMap::new(), ungridded: HashMap::new() }
    }

    /// What a `…Ref` names, or else the node itself. Ids are unique in a file, and a published
    /// example names an ungridded table by `griddedTableRef`, so the id alone decides.
    pub(super) fn resolve(&self, node: Node<'a, 'input>) -> Result<Node<'a, 'input>, NodeError> {
        if !tag(node).ends_with("Ref") {
            return Ok(node);
        }
        let id = id_of(node).unwrap_or_default();
        match self.definitions.get(id) {
            Some(&definition) => Ok(definition),
            None => Err(error_at(node, unknown("id", id, self.definitions.keys().copied()))),
        }
    }

    pub(super) fn numbers(&mut self, node: Node<'_, '_>) -> Result<Arc<[f64]>, NodeError> {
        if let Some(list) = self.number_lists.get(&node.id()) {
            return Ok(list.clone());
        }
        let list: Arc<[f64]> = numbers(node)?.into();
        self.number_lists.insert(node.id(), list.clone());
        Ok(list)
    }

    pub(super) fn ungridded(
        &mut self,
        node: Node<'_, '_>,
        dimensions: usize,
    ) -> Result<UngriddedTable, NodeError> {
        let key = UngriddedKey { node: node.id(), dimensions };
        if let Some(table) = self.ungridded.get(&key) {
            return Ok(table.clone());
        }
        let table = read_ungridded(node, dimensions)?;
        self.ungridded.insert(key, table.clone());
        Ok(table)
    }
}

fn read_ungridded(table: Node<'_, '_>, dimensions: usize) -> Result<UngriddedTable, NodeError> {
    if dimensions > MAX_UNGRIDDED_INPUTS
        || children(table, "dataPoint").count() > MAX_UNGRIDDED_POINTS
    {
        let message = format!(
            "an ungridded table may have {MAX_UNGRIDDED_INPUTS} inputs and {MAX_UNGRIDDED_POINTS} points"
        );
        return Err(error_at(table, message));
    }
    let mut points = Vec::new();
    let mut values = Vec::new();
    for row in children(table, "dataPoint") {
        let numbers = numbers(row)?;
        if numbers.len() != dimensions + 1 {
            let count = numbers.len();
            let message =
                format!("this point has {count} numbers, not {dimensions} inputs and a value");
            return Err(wrong_count(row, message));
        }
        let mut point = DVec3::ZERO;
        point.as_mut()[..dimensions].copy_from_slice(&numbers[..dimensions]);
        let value = numbers[dimensions];
        match points.iter().position(|&known| known == point) {
            Some(duplicate) if values[duplicate] == value => {}
            Some(_) => {
                return Err(error_at(
                    row,
                    "this point is already in the table, with another value",
                ));
            }
            None => {
                points.push(point);
                values.push(value);
            }
        }
    }
    UngriddedTable::new(dimensions, &points, values).map_err(|reason| error_at(table, reason))
}
