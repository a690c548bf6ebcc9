//! Turns the elements of a file into a program, with each variable after those that it needs.

use std::collections::VecDeque;

use roxmltree::{Document, Node};

use super::check_cases::CheckCase;
use super::compiler::{Calculation, Compiler, Provenance};
use super::program::{Operation, Program, Register, Step};
use super::tables::Tables;
use super::variable::VariableDef;
use super::xml::{NodeError, child, children, elements, error_at, limits, tag};

/// All that is kept of a file.
pub(super) struct Compiled {
    pub(super) variables: Vec<VariableDef>,
    pub(super) program: Program,
    pub(super) check_cases: Vec<CheckCase>,
}

/// Variables of which each needs the next, and the last needs the first.
struct Cycle(Vec<Register>);

pub(super) fn compile(
    document: &Document<'_>,
    provenance: Provenance,
) -> Result<Compiled, NodeError> {
    let root = document.root_element();
    if tag(root) != "DAVEfunc" {
        let message =
            format!("this is not DAVE-ML: it starts with <{}>, not <DAVEfunc>", tag(root));
        return Err(error_at(root, message));
    }
    let definitions: Vec<_> = children(root, "variableDef").collect();
    let mut compiler = Compiler::new(provenance);
    declare_variables(&mut compiler, document, &definitions)?;
    let calculations = compile_calculations(&mut compiler, root, &definitions)?;

    let order = evaluation_order(&calculations).map_err(|Cycle(cycle)| {
        let ids: Vec<_> = cycle.iter().map(|&variable| &*compiler.variables[variable].id).collect();
        let message = format!("these variables need one another in a circle: {}", ids.join(", "));
        error_at(definitions[cycle[0]], message)
    })?;
    // Tables share their axes, and each axis needs to be searched only once.
    let mut is_located = vec![false; compiler.program.axes.len()];
    for &step in order.into_iter().flat_map(|variable| &calculations[variable].steps) {
        if let Operation::Locate { axis } = step.operation {
            if is_located[axis] {
                continue;
            }
            is_located[axis] = true;
        }
        compiler.program.steps.push(step);
    }

    let check_cases = CheckCase::read_all(root, &compiler)?;
    Ok(Compiled { variables: compiler.variables, program: compiler.program, check_cases })
}

fn declare_variables(
    compiler: &mut Compiler,
    document: &Document<'_>,
    definitions: &[Node<'_, '_>],
) -> Result<(), NodeError> {
    // Lines are counted on from the last definition, since counting each from the top is quadratic.
    let mut line = 1;
    let mut counted_bytes = 0;
    for &node in definitions {
        let start = node.range().start.max(counted_bytes);
        line += document.input_text()[counted_bytes..start].matches('\n').count() as u32;
        counted_bytes = start;
        compiler.declare(node, line)?;
    }
    Ok(())
}

/// Gives each variable the steps of its `<calculation>` or `<function>`, and then its limits.
fn compile_calculations(
    compiler: &mut Compiler,
    root: Node<'_, '_>,
    definitions: &[Node<'_, '_>],
) -> Result<Vec<Calculation>, NodeError> {
    let mut calculations: Vec<_> = definitions.iter().map(|_| Calculation::default()).collect();
    for (variable, &node) in definitions.iter().enumerate() {
        if let Ok(calculation) = child(node, "calculation") {
            let math = child(calculation, "math")?;
            let expression =
                elements(math).next().ok_or_else(|| error_at(math, "<math> is empty"))?;
            let result = compiler.expression(expression, 0)?;
            calculations[variable] = compiler.finish_calculation(variable, result);
        }
    }

    let mut tables = Tables::index(root);
    for node in children(root, "function") {
        let function = compiler.function(node, &mut tables)?;
        let variable = function.variable;
        if !calculations[variable].steps.is_empty() {
            let id = &compiler.variables[variable].id;
            return Err(error_at(node, format!("`{id}` is already computed elsewhere")));
        }
        calculations[variable] = compiler.finish_calculation(variable, function.result);
    }

    for (variable, &node) in definitions.iter().enumerate() {
        let steps = &mut calculations[variable].steps;
        compiler.variables[variable].is_computed = !steps.is_empty();
        let limits = limits(node, "minValue", "maxValue")?;
        if limits.has_finite_end() {
            steps.push(Step { target: variable, operation: Operation::Limit(variable, limits) });
        }
    }
    Ok(calculations)
}

/// Sorts the variables so that each follows those that it needs, by Kahn's algorithm.
fn evaluation_order(calculations: &[Calculation]) -> Result<Vec<Register>, Cycle> {
    let count = calculations.len();
    let mut dependents = vec![Vec::new(); count];
    for (variable, calculation) in calculations.iter().enumerate() {
        for &dependency in &calculation.dependencies {
            dependents[dependency].push(variable);
        }
    }
    let mut unmet: Vec<_> = calculations.iter().map(|each| each.dependencies.len()).collect();
    let mut ready: VecDeque<_> = (0..count).filter(|&variable| unmet[variable] == 0).collect();
    let mut order = Vec::new();
    while let Some(variable) = ready.pop_front() {
        order.push(variable);
        for &dependent in &dependents[variable] {
            unmet[dependent] -= 1;
            if unmet[dependent] == 0 {
                ready.push_back(dependent);
            }
        }
    }
    let Some(first_left) = unmet.iter().position(|&unmet| unmet > 0) else { return Ok(order) };

    // Each variable that is left needs another that is left, so a long enough walk ends in a cycle.
    let next = |variable: Register| {
        let mut dependencies = calculations[variable].dependencies.iter().copied();
        dependencies.find(|&dependency| unmet[dependency] > 0).expect("one of them is unmet")
    };
    let start = (0..count).fold(first_left, |variable, _| next(variable));
    let mut cycle = vec![start];
    let mut variable = next(start);
    while variable != start {
        cycle.push(variable);
        variable = next(variable);
    }
    Err(Cycle(cycle))
}
