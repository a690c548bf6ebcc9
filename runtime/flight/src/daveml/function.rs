//! `<function>` elements, and the tables that they name.

use std::collections::HashMap;
use std::sync::Arc;

use glam::DVec3;
use indexmap::IndexMap;
use ironbird_world::config::unknown;
use roxmltree::{Node, NodeId};

use super::compile::Compiler;
use super::gridded::{Axis, Grid, Interpolation, Lookup};
use super::program::Operation;
use super::ungridded::Cloud;
use super::xml::{
    Fault, attribute, child, children, decimal_comma_advice, elements, fault, limits, miscount,
    name, numbers,
};

/// Each bounds the time or memory that a load can take: the first two grow with their square.
const MOST_SCATTERED_POINTS: usize = 4000;
const MOST_SPLINE_POINTS: usize = 256;
const MOST_DIMENSIONS: usize = 32;

const INTERPOLATIONS: [(&str, Interpolation); 6] = [
    ("linear", Interpolation::Linear),
    ("discrete", Interpolation::Discrete),
    ("floor", Interpolation::Floor),
    ("ceiling", Interpolation::Ceiling),
    ("quadraticSpline", Interpolation::Quadratic),
    ("cubicSpline", Interpolation::Cubic),
];
/// Whether the low end and the high end extrapolate.
const EXTRAPOLATIONS: [(&str, [bool; 2]); 4] = [
    ("neither", [false, false]),
    ("min", [true, false]),
    ("max", [false, true]),
    ("both", [true, true]),
];

/// The breakpoint sets and tables of a file, each read once however often it is used.
pub(super) struct Tables<'a, 'i> {
    by_id: IndexMap<&'a str, Node<'a, 'i>>,
    numbers: HashMap<NodeId, Arc<[f64]>>,
    clouds: HashMap<(NodeId, usize), Cloud>,
}

fn id<'a>(node: Node<'a, '_>) -> Option<&'a str> {
    ["bpID", "gtID", "utID"].into_iter().find_map(|key| attribute(node, key).ok())
}

impl<'a, 'i> Tables<'a, 'i> {
    pub(super) fn index(root: Node<'a, 'i>) -> Self {
        let definitions = root.descendants().filter(|node| name(*node).ends_with("Def"));
        let mut by_id = IndexMap::new();
        for definition in definitions {
            if let Some(id) = id(definition) {
                by_id.entry(id).or_insert(definition);
            }
        }
        Self { by_id, numbers: HashMap::new(), clouds: HashMap::new() }
    }

    /// What a `…Ref` names, or else the node itself. Ids are unique in a file, and a published
    /// example names an ungridded table by `griddedTableRef`, so the id alone decides.
    fn resolve(&self, node: Node<'a, 'i>) -> Result<Node<'a, 'i>, Fault> {
        if !name(node).ends_with("Ref") {
            return Ok(node);
        }
        let wanted = id(node).unwrap_or_default();
        let found = self.by_id.get(wanted).copied();
        found.ok_or_else(|| fault(node, unknown("id", wanted, self.by_id.keys().copied())))
    }

    fn numbers(&mut self, node: Node<'_, '_>) -> Result<Arc<[f64]>, Fault> {
        let read = self
            .numbers
            .get(&node.id())
            .cloned()
            .map_or_else(|| numbers(node).map(Arc::from), Ok)?;
        Ok(self.numbers.entry(node.id()).or_insert(read).clone())
    }

    fn cloud(&mut self, table: Node<'_, '_>, dimensions: usize) -> Result<Cloud, Fault> {
        let known = self.clouds.get(&(table.id(), dimensions)).cloned();
        let cloud = known.map_or_else(|| read_cloud(table, dimensions), Ok)?;
        Ok(self.clouds.entry((table.id(), dimensions)).or_insert(cloud).clone())
    }
}

fn read_cloud(table: Node<'_, '_>, dimensions: usize) -> Result<Cloud, Fault> {
    if dimensions > 3 || children(table, "dataPoint").count() > MOST_SCATTERED_POINTS {
        return Err(fault(
            table,
            format!("an ungridded table may have 3 inputs and {MOST_SCATTERED_POINTS} points"),
        ));
    }
    let (mut points, mut values) = (Vec::new(), Vec::new());
    for row in children(table, "dataPoint") {
        let numbers = numbers(row)?;
        if numbers.len() != dimensions + 1 {
            return Err(miscount(
                row,
                format!(
                    "this point has {} numbers, not {dimensions} inputs and a value",
                    numbers.len()
                ),
            ));
        }
        let point =
            DVec3::from(std::array::from_fn(
                |axis| if axis < dimensions { numbers[axis] } else { 0.0 },
            ));
        match points.iter().position(|&known| known == point) {
            Some(twin) if values[twin] == numbers[dimensions] => continue,
            Some(_) => {
                return Err(fault(row, "this point is already in the table, with another value"));
            }
            None => points.push(point),
        }
        values.push(numbers[dimensions]);
    }
    Cloud::new(dimensions, points, values).map_err(|why| fault(table, why))
}

/// The meaning of an attribute that is one of some words. The first is the default.
fn choice<T: Copy>(node: Node<'_, '_>, key: &str, words: &[(&str, T)]) -> Result<T, Fault> {
    let word = attribute(node, key).unwrap_or(words[0].0);
    let found = words.iter().find(|known| known.0 == word).map(|known| known.1);
    found.ok_or_else(|| {
        fault(node, unknown(&format!("`{key}`:"), word, words.iter().map(|known| known.0)))
    })
}

impl Compiler {
    /// Compiles a function. Gives the variable that it computes, and the register of its value.
    pub(super) fn function<'a, 'i>(
        &mut self,
        node: Node<'a, 'i>,
        tables: &mut Tables<'a, 'i>,
    ) -> Result<(usize, usize), Fault> {
        let inputs: Vec<_> =
            elements(node).filter(|part| name(*part).starts_with("independentVar")).collect();
        if !(1..=MOST_DIMENSIONS).contains(&inputs.len()) {
            return Err(fault(
                node,
                format!("a function has 1 to {MOST_DIMENSIONS} independent variables"),
            ));
        }
        if let Ok(values) = child(node, "dependentVarPts") {
            let variable = self.find(values, attribute(values, "varID")?)?;
            return Ok((variable, self.grid(&inputs, &inputs, values, tables)?));
        }
        let (output, definition) = (child(node, "dependentVarRef")?, child(node, "functionDefn")?);
        let table = elements(definition)
            .next()
            .ok_or_else(|| fault(definition, "<functionDefn> needs a table"))?;
        let table = tables.resolve(table)?;
        let result = if name(table).starts_with("ungridded") {
            self.cloud(&inputs, tables.cloud(table, inputs.len())?)?
        } else {
            let sets = children(child(table, "breakpointRefs")?, "bpRef");
            let sets: Vec<_> =
                sets.map(|set| child(tables.resolve(set)?, "bpVals")).collect::<Result<_, _>>()?;
            if sets.len() != inputs.len() {
                return Err(fault(
                    node,
                    format!(
                        "it has {} inputs, and its table {} dimensions",
                        inputs.len(),
                        sets.len()
                    ),
                ));
            }
            self.grid(&inputs, &sets, child(table, "dataTable")?, tables)?
        };
        Ok((self.find(output, attribute(output, "varID")?)?, result))
    }

    /// The register of the variable that a table is looked up by.
    fn table_input(&mut self, input: Node<'_, '_>) -> Result<usize, Fault> {
        let variable = self.need(input, attribute(input, "varID")?)?;
        self.variables[variable].indexes_table = true;
        Ok(variable)
    }

    fn cloud(&mut self, inputs: &[Node<'_, '_>], cloud: Cloud) -> Result<usize, Fault> {
        let limited = inputs.iter().map(|&input| {
            if choice(input, "interpolate", &INTERPOLATIONS)? != Interpolation::Linear
                || choice(input, "extrapolate", &EXTRAPOLATIONS)? != [false; 2]
            {
                return Err(fault(
                    input,
                    "an ungridded table is only interpolated linearly, and is not extrapolated",
                ));
            }
            let variable = self.table_input(input)?;
            Ok(self.emit(Operation::Limit(variable, limits(input, ["min", "max"])?)))
        });
        let limited = limited.collect::<Result<_, _>>()?;
        self.program.clouds.push((cloud, limited));
        Ok(self.emit(Operation::Cloud(self.program.clouds.len() - 1)))
    }

    fn grid(
        &mut self,
        inputs: &[Node<'_, '_>],
        sets: &[Node<'_, '_>],
        data: Node<'_, '_>,
        tables: &mut Tables<'_, '_>,
    ) -> Result<usize, Fault> {
        let axes = inputs
            .iter()
            .zip(sets)
            .map(|(&input, &set)| self.axis(input, set, tables.numbers(set)?));
        let (axes, values) = (axes.collect::<Result<Vec<_>, _>>()?, tables.numbers(data)?);
        let sizes = || axes.iter().map(|&axis| self.program.axes[axis].lookup.breakpoints.len());
        if sizes().try_fold(1, usize::checked_mul) != Some(values.len()) {
            let shape: Vec<_> = sizes().map(|size| size.to_string()).collect();
            return Err(miscount(
                data,
                format!(
                    "the table has {} values, and its breakpoints need {}",
                    values.len(),
                    shape.join(" × ")
                ),
            ));
        }
        let grid = Grid { axes, values };
        let operation = grid.operation(self.program.grids.len(), &self.program.axes);
        self.program.grids.push(grid);
        Ok(self.emit(operation))
    }

    fn axis(
        &mut self,
        input: Node<'_, '_>,
        set: Node<'_, '_>,
        breakpoints: Arc<[f64]>,
    ) -> Result<usize, Fault> {
        let interpolation = choice(input, "interpolate", &INTERPOLATIONS)?;
        // Nothing else fixes how many breakpoints there are, so a misreading could pass.
        if let Some(advice) = decimal_comma_advice(set).filter(|_| !self.is_recorded) {
            return Err(fault(set, advice));
        } else if breakpoints.is_empty() || !breakpoints.is_sorted_by(|a, b| a < b) {
            return Err(fault(set, "there must be breakpoints, each above the one before"));
        } else if matches!(interpolation, Interpolation::Quadratic | Interpolation::Cubic)
            && breakpoints.len() > MOST_SPLINE_POINTS
        {
            return Err(fault(set, format!("a spline may have {MOST_SPLINE_POINTS} breakpoints")));
        }
        let [below, above] = choice(input, "extrapolate", &EXTRAPOLATIONS)?;
        let first = if below { f64::NEG_INFINITY } else { breakpoints[0] };
        let last = if above { f64::INFINITY } else { breakpoints[breakpoints.len() - 1] };
        let limits = limits(input, ["min", "max"])?.map(|end| end.clamp(first, last));
        let lookup = Lookup { input: self.table_input(input)?, breakpoints, limits, interpolation };
        let axis = *self.axes.entry(lookup.key()).or_insert_with(|| {
            self.program.axes.push(Axis::new(lookup));
            self.program.axes.len() - 1
        });
        self.emit(Operation::Locate(axis));
        Ok(axis)
    }
}
