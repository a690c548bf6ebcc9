//! Compiles MathML content markup. Truth is 1 and falsehood 0.

use ironbird_world::config::unknown;
use roxmltree::Node;

use super::compiler::Compiler;
use super::program::{Operation, Register};
use super::xml::{NodeError, elements, error_at, number, tag, text};

/// Deeper nesting is refused, to bound the recursion.
const MAX_DEPTH: usize = 100;

/// How an operator takes its operands.
#[derive(Clone, Copy)]
enum Form {
    Unary(fn(f64) -> f64),
    Binary(fn(Register, Register) -> Operation),
    /// It takes one or more, from the left.
    Fold(fn(Register, Register) -> Operation),
    /// It takes two or more, and must hold for each neighbouring pair.
    Relation(fn(f64, f64) -> f64),
}

struct Operator {
    name: &'static str,
    form: Form,
}

/// One `<piece>` of a `<piecewise>`.
struct Piece {
    value: Register,
    condition: Register,
}

const fn operator(name: &'static str, form: Form) -> Operator {
    Operator { name, form }
}

const OPERATORS: &[Operator] = {
    use Form::{Binary, Fold, Relation, Unary};
    &[
        operator("plus", Fold(Operation::Add)),
        operator("times", Fold(Operation::Multiply)),
        operator("minus", Binary(Operation::Subtract)),
        operator("divide", Binary(Operation::Divide)),
        // A quotient is whole in MathML, but DAVE-ML's own examples check that 6 by 5 gives 1.2.
        operator("quotient", Binary(Operation::Divide)),
        operator("rem", Binary(|a, b| Operation::Binary(libm::fmod, a, b))),
        operator("power", Binary(|a, b| Operation::Binary(libm::pow, a, b))),
        operator("atan2", Binary(|a, b| Operation::Binary(libm::atan2, a, b))),
        operator("min", Fold(|a, b| Operation::Binary(f64::min, a, b))),
        operator("max", Fold(|a, b| Operation::Binary(f64::max, a, b))),
        operator("and", Fold(|a, b| Operation::Binary(and, a, b))),
        operator("or", Fold(|a, b| Operation::Binary(or, a, b))),
        operator("xor", Fold(|a, b| Operation::Binary(xor, a, b))),
        operator("not", Unary(|a| f64::from(a == 0.0))),
        operator("eq", Relation(|a, b| f64::from(a == b))),
        operator("neq", Relation(|a, b| f64::from(a != b))),
        operator("lt", Relation(|a, b| f64::from(a < b))),
        operator("leq", Relation(|a, b| f64::from(a <= b))),
        operator("gt", Relation(|a, b| f64::from(a > b))),
        operator("geq", Relation(|a, b| f64::from(a >= b))),
        operator("abs", Unary(f64::abs)),
        operator("floor", Unary(f64::floor)),
        operator("ceiling", Unary(f64::ceil)),
        operator("root", Unary(f64::sqrt)),
        operator("exp", Unary(libm::exp)),
        operator("ln", Unary(libm::log)),
        operator("log", Unary(libm::log10)),
        operator("sin", Unary(libm::sin)),
        operator("cos", Unary(libm::cos)),
        operator("tan", Unary(libm::tan)),
        operator("sec", Unary(|a| 1.0 / libm::cos(a))),
        operator("csc", Unary(|a| 1.0 / libm::sin(a))),
        operator("cot", Unary(|a| 1.0 / libm::tan(a))),
        operator("arcsin", Unary(libm::asin)),
        operator("arccos", Unary(libm::acos)),
        operator("arctan", Unary(libm::atan)),
        operator("sinh", Unary(libm::sinh)),
        operator("cosh", Unary(libm::cosh)),
        operator("tanh", Unary(libm::tanh)),
    ]
};

fn and(a: f64, b: f64) -> f64 {
    f64::from(a != 0.0 && b != 0.0)
}

fn or(a: f64, b: f64) -> f64 {
    f64::from(a != 0.0 || b != 0.0)
}

fn xor(a: f64, b: f64) -> f64 {
    f64::from((a != 0.0) != (b != 0.0))
}

/// An odd root of a negative number is negative.
fn root(value: f64, degree: f64) -> f64 {
    if degree % 2.0 == 1.0 {
        libm::pow(value.abs(), 1.0 / degree).copysign(value)
    } else {
        libm::pow(value, 1.0 / degree)
    }
}

fn logarithm(value: f64, base: f64) -> f64 {
    libm::log(value) / libm::log(base)
}

fn is_qualifier(node: Node<'_, '_>) -> bool {
    matches!(tag(node), "degree" | "logbase")
}

impl Compiler {
    /// Compiles one expression, and returns the register of its value.
    pub(super) fn expression(
        &mut self,
        node: Node<'_, '_>,
        depth: usize,
    ) -> Result<Register, NodeError> {
        if depth > MAX_DEPTH {
            let message = format!("an expression may be nested at most {MAX_DEPTH} deep");
            return Err(error_at(node, message));
        }
        let constant = match tag(node) {
            "ci" => return self.read_variable(node, &text(node)),
            "apply" => return self.apply(node, depth + 1),
            "piecewise" => return self.piecewise(node, depth + 1),
            "cn" if node.attribute("type") == Some("e-notation") => {
                number(node, &text(node).split_whitespace().collect::<Vec<_>>().join("e"))?
            }
            "cn" => number(node, &text(node))?,
            "pi" => std::f64::consts::PI,
            "exponentiale" => std::f64::consts::E,
            "true" => 1.0,
            "false" => 0.0,
            other => {
                let message =
                    format!("<{other}> is not a value; an operator stands first in an <apply>");
                return Err(error_at(node, message));
            }
        };
        Ok(self.add_register(constant))
    }

    /// Every branch is computed, and one is chosen. With no true piece and no `<otherwise>`, the
    /// result is NaN.
    fn piecewise(&mut self, node: Node<'_, '_>, depth: usize) -> Result<Register, NodeError> {
        let mut pieces = Vec::new();
        let mut result = self.add_register(f64::NAN);
        for part in elements(node) {
            let operands = self.expressions(elements(part), depth)?;
            match (tag(part), &operands[..]) {
                ("piece", &[value, condition]) => pieces.push(Piece { value, condition }),
                ("otherwise", &[value]) => result = value,
                _ => {
                    let message = "expected a <piece> with a value and a condition, or an <otherwise> with a value";
                    return Err(error_at(part, message));
                }
            }
        }
        // The first piece that is true wins, so it is chosen last.
        for Piece { value, condition } in pieces.into_iter().rev() {
            result = self.emit(Operation::Select { condition, if_true: value, if_false: result });
        }
        Ok(result)
    }

    fn expressions<'a, 'input: 'a>(
        &mut self,
        nodes: impl Iterator<Item = Node<'a, 'input>>,
        depth: usize,
    ) -> Result<Vec<Register>, NodeError> {
        nodes.map(|node| self.expression(node, depth)).collect()
    }

    fn apply(&mut self, node: Node<'_, '_>, depth: usize) -> Result<Register, NodeError> {
        let head = elements(node).next().ok_or_else(|| error_at(node, "<apply> is empty"))?;
        let qualifier_nodes = elements(node).skip(1).filter(|&part| is_qualifier(part));
        let operand_nodes = || elements(node).skip(1).filter(|&part| !is_qualifier(part));
        // Some files wrap a lone value in an <apply>.
        if operand_nodes().next().is_none()
            && matches!(tag(head), "piecewise" | "apply" | "ci" | "cn")
        {
            return self.expression(head, depth);
        }
        let name = if tag(head) == "csymbol" { text(head) } else { tag(head).into() };
        let Some(operator) = OPERATORS.iter().find(|operator| operator.name == name) else {
            let names = OPERATORS.iter().map(|operator| operator.name);
            return Err(error_at(head, unknown("MathML operator", &name, names)));
        };
        let qualifiers = self.expressions(qualifier_nodes.flat_map(elements), depth)?;
        let operands = self.expressions(operand_nodes(), depth)?;
        let result = if qualifiers.is_empty() {
            self.emit_operator(operator, &operands)
        } else {
            self.emit_qualified(operator, &operands, &qualifiers)
        };
        result.ok_or_else(|| {
            error_at(head, format!("`{name}` cannot take these {} operands", operands.len()))
        })
    }

    /// Returns `None` if the operator cannot take this many operands.
    fn emit_operator(&mut self, operator: &Operator, operands: &[Register]) -> Option<Register> {
        let result = match (operator.form, operands) {
            (_, &[a]) if operator.name == "minus" => self.emit(Operation::Unary(|a| -a, a)),
            (_, &[a, exponent]) if operator.name == "power" && self.is_literal(exponent, 2.0) => {
                self.emit(Operation::Multiply(a, a))
            }
            (Form::Unary(function), &[a]) => self.emit(Operation::Unary(function, a)),
            (Form::Binary(operation), &[a, b]) => self.emit(operation(a, b)),
            (Form::Fold(operation), [first, rest @ ..]) => {
                rest.iter().fold(*first, |so_far, &next| self.emit(operation(so_far, next)))
            }
            (Form::Relation(relation), &[a, b, ..]) => {
                let mut all_hold = self.emit(Operation::Binary(relation, a, b));
                for &[left, right] in operands[1..].array_windows() {
                    let holds = self.emit(Operation::Binary(relation, left, right));
                    all_hold = self.emit(Operation::Binary(and, all_hold, holds));
                }
                all_hold
            }
            _ => return None,
        };
        Some(result)
    }

    /// Emits a root that has a `<degree>`, or a logarithm that has a `<logbase>`.
    fn emit_qualified(
        &mut self,
        operator: &Operator,
        operands: &[Register],
        qualifiers: &[Register],
    ) -> Option<Register> {
        let function = match operator.name {
            "root" => root,
            "log" => logarithm,
            _ => return None,
        };
        let &[operand] = operands else { return None };
        let &[qualifier] = qualifiers else { return None };
        Some(self.emit(Operation::Binary(function, operand, qualifier)))
    }
}
