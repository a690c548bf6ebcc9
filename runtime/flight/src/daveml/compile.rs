//! From the elements of a file to a program, with each variable after those that it needs.

use std::collections::{HashMap, VecDeque};

use ironbird_world::config::unknown;
use roxmltree::{Document, Node};

use super::function::Tables;
use super::program::{Operation, Program, Step};
use super::xml::{
    Fault, attribute, child, children, elements, fault, limits, name, number_attribute,
};
use super::{Definition, Model, check};

/// How one variable is computed.
#[derive(Default)]
struct Recipe {
    steps: Vec<Step>,
    needs: Vec<usize>,
}

pub(super) struct Compiler {
    pub(super) program: Program,
    pub(super) variables: Vec<Definition>,
    by_id: HashMap<String, usize>,
    /// The first variable of each name.
    pub(super) by_name: HashMap<String, usize>,
    /// The program's axes, by their keys.
    pub(super) axes: HashMap<Vec<u64>, usize>,
    pub(super) is_recorded: bool,
    /// The recipe being written.
    recipe: Recipe,
}

impl Compiler {
    pub(super) fn find(&self, node: Node<'_, '_>, id: &str) -> Result<usize, Fault> {
        let missing = || {
            fault(
                node,
                unknown("variable", id, self.variables.iter().map(|known| known.id.as_str())),
            )
        };
        self.by_id.get(id).copied().ok_or_else(missing)
    }

    /// The register of a variable that the present recipe reads.
    pub(super) fn need(&mut self, node: Node<'_, '_>, id: &str) -> Result<usize, Fault> {
        let variable = self.find(node, id)?;
        self.recipe.needs.push(variable);
        Ok(variable)
    }

    pub(super) fn constant(&mut self, value: f64) -> usize {
        self.program.registers.push(value);
        self.program.registers.len() - 1
    }

    /// Whether a register is this number, written out. A step's register starts at zero.
    pub(super) fn is_literal(&self, register: usize, number: f64) -> bool {
        register >= self.variables.len() && self.program.registers[register] == number
    }

    /// Adds a step, and gives the register of its result.
    pub(super) fn emit(&mut self, operation: Operation) -> usize {
        let into = self.constant(0.0);
        self.recipe.steps.push(Step { into, operation });
        into
    }

    /// Ends the present recipe, by putting `result` into `variable`.
    fn finish(&mut self, variable: usize, result: usize) -> Recipe {
        match self.recipe.steps.last_mut().filter(|last| last.into == result) {
            Some(last) => last.into = variable,
            None => {
                self.recipe.steps.push(Step { into: variable, operation: Operation::Copy(result) })
            }
        }
        std::mem::take(&mut self.recipe)
    }

    fn declare(&mut self, node: Node<'_, '_>, line: u32) -> Result<(), Fault> {
        let id = attribute(node, "varID")?;
        if self.by_id.insert(id.into(), self.variables.len()).is_some() {
            return Err(fault(
                node,
                format!("there is already a variable `{}`", id.escape_debug()),
            ));
        }
        let (name, units) =
            (attribute(node, "name").unwrap_or(id), attribute(node, "units").unwrap_or(""));
        let initial = number_attribute(node, "initialValue")?;
        let has = |marker| children(node, marker).next().is_some();
        self.by_name.entry(name.into()).or_insert(self.variables.len());
        self.variables.push(Definition {
            id: id.into(),
            name: name.into(),
            units: units.into(),
            initial,
            computed: false,
            sign: attribute(node, "sign").unwrap_or_default().into(),
            axis_system: attribute(node, "axisSystem").unwrap_or_default().into(),
            is_input: has("isInput") || has("isControl") || has("isDisturbance"),
            is_state: has("isState"),
            indexes_table: false,
            is_output: has("isOutput"),
            line,
        });
        self.constant(initial.unwrap_or(0.0));
        Ok(())
    }
}

pub(super) fn compile(document: &Document<'_>, is_recorded: bool) -> Result<Model, Fault> {
    let root = document.root_element();
    if name(root) != "DAVEfunc" {
        return Err(fault(
            root,
            format!("this is not DAVE-ML: it starts with <{}>, not <DAVEfunc>", name(root)),
        ));
    }
    let nodes: Vec<_> = children(root, "variableDef").collect();
    let mut compiler = Compiler {
        program: Program::default(),
        variables: Vec::new(),
        by_id: HashMap::new(),
        by_name: HashMap::new(),
        axes: HashMap::new(),
        is_recorded,
        recipe: Recipe::default(),
    };
    let (mut line, mut counted) = (1, 0);
    for &node in &nodes {
        let start = node.range().start.max(counted);
        line += document.input_text()[counted..start].matches('\n').count() as u32;
        counted = start;
        compiler.declare(node, line)?;
    }

    let mut recipes: Vec<_> = nodes.iter().map(|_| Recipe::default()).collect();
    for (variable, &node) in nodes.iter().enumerate() {
        if let Ok(calculation) = child(node, "calculation") {
            let math = child(calculation, "math")?;
            let result = compiler.expression(
                elements(math).next().ok_or_else(|| fault(math, "<math> is empty"))?,
                0,
            )?;
            recipes[variable] = compiler.finish(variable, result);
        }
    }
    let mut tables = Tables::index(root);
    for function in children(root, "function") {
        let (variable, result) = compiler.function(function, &mut tables)?;
        if !recipes[variable].steps.is_empty() {
            return Err(fault(
                function,
                format!("`{}` is already computed elsewhere", compiler.variables[variable].id),
            ));
        }
        recipes[variable] = compiler.finish(variable, result);
    }
    for (variable, &node) in nodes.iter().enumerate() {
        compiler.variables[variable].computed = !recipes[variable].steps.is_empty();
        let range = limits(node, ["minValue", "maxValue"])?;
        if range.iter().any(|end| end.is_finite()) {
            recipes[variable]
                .steps
                .push(Step { into: variable, operation: Operation::Limit(variable, range) });
        }
    }

    let order = order(&recipes).map_err(|circle| {
        let names: Vec<_> =
            circle.iter().map(|&variable| compiler.variables[variable].id.as_str()).collect();
        fault(
            nodes[circle[0]],
            format!("these variables need one another in a circle: {}", names.join(", ")),
        )
    })?;
    let mut located = vec![false; compiler.program.axes.len()];
    let steps = order.into_iter().flat_map(|variable| &recipes[variable].steps).filter(|step| {
        match step.operation {
            Operation::Locate(axis) => !std::mem::replace(&mut located[axis], true),
            _ => true,
        }
    });
    compiler.program.steps = steps.copied().collect();
    let cases = check::read_cases(root, &compiler)?;
    Ok(Model { variables: compiler.variables, program: compiler.program, cases, is_recorded })
}

/// An order in which every variable follows those that it needs, or else a circle of them.
fn order(recipes: &[Recipe]) -> Result<Vec<usize>, Vec<usize>> {
    let mut users = vec![Vec::new(); recipes.len()];
    for (user, recipe) in recipes.iter().enumerate() {
        recipe.needs.iter().for_each(|&needed| users[needed].push(user));
    }
    let mut waiting: Vec<_> = recipes.iter().map(|recipe| recipe.needs.len()).collect();
    let mut ready: VecDeque<_> =
        (0..recipes.len()).filter(|&variable| waiting[variable] == 0).collect();
    let mut order = Vec::new();
    while let Some(variable) = ready.pop_front() {
        order.push(variable);
        for &user in &users[variable] {
            waiting[user] -= 1;
            ready.extend((waiting[user] == 0).then_some(user));
        }
    }
    // Each that is left needs another that is left, so following them long enough ends in a circle.
    let next = |&variable: &usize| {
        recipes[variable].needs.iter().copied().find(|&needed| waiting[needed] > 0)
    };
    let Some(start) =
        std::iter::successors(waiting.iter().position(|&count| count > 0), next).nth(recipes.len())
    else {
        return Ok(order);
    };
    Err(std::iter::once(start)
        .chain(std::iter::successors(next(&start), next).take_while(|&v| v != start))
        .collect())
}
