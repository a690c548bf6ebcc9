//! MathML content markup. Truth is 1 and falsehood 0.

use ironbird_world::config::unknown;
use roxmltree::Node;

use super::compile::Compiler;
use super::program::Operation::{self, Add, Binary, Divide, Multiply, Select, Subtract, Unary};
use super::xml::{Fault, elements, fault, name, number, text};

/// Deeper nesting is refused, to bound the recursion.
const DEEPEST: usize = 100;

/// How an operator takes its operands.
#[derive(Clone, Copy)]
enum Operator {
    One(fn(f64) -> f64),
    Two(fn(usize, usize) -> Operation),
    /// One or more, from the left.
    Fold(fn(usize, usize) -> Operation),
    /// Two or more, and it must hold for each neighbouring pair.
    Relation(fn(f64, f64) -> f64),
}

fn and(a: usize, b: usize) -> Operation {
    Binary(|a, b| f64::from(a != 0.0 && b != 0.0), a, b)
}

const OPERATORS: &[(&str, Operator)] = {
    use Operator::{Fold, One, Relation, Two};
    &[
        ("plus", Fold(Add)),
        ("times", Fold(Multiply)),
        ("minus", Two(Subtract)),
        ("divide", Two(Divide)),
        // Whole in MathML, but DAVE-ML's own examples check that 6 by 5 gives 1.2.
        ("quotient", Two(Divide)),
        ("rem", Two(|a, b| Binary(libm::fmod, a, b))),
        ("power", Two(|a, b| Binary(libm::pow, a, b))),
        ("atan2", Two(|a, b| Binary(libm::atan2, a, b))),
        ("min", Fold(|a, b| Binary(f64::min, a, b))),
        ("max", Fold(|a, b| Binary(f64::max, a, b))),
        ("and", Fold(and)),
        ("or", Fold(|a, b| Binary(|a, b| f64::from(a != 0.0 || b != 0.0), a, b))),
        ("xor", Fold(|a, b| Binary(|a, b| f64::from((a != 0.0) != (b != 0.0)), a, b))),
        ("not", One(|a| f64::from(a == 0.0))),
        ("eq", Relation(|a, b| f64::from(a == b))),
        ("neq", Relation(|a, b| f64::from(a != b))),
        ("lt", Relation(|a, b| f64::from(a < b))),
        ("leq", Relation(|a, b| f64::from(a <= b))),
        ("gt", Relation(|a, b| f64::from(a > b))),
        ("geq", Relation(|a, b| f64::from(a >= b))),
        ("abs", One(f64::abs)),
        ("floor", One(f64::floor)),
        ("ceiling", One(f64::ceil)),
        ("root", One(f64::sqrt)),
        ("exp", One(libm::exp)),
        ("ln", One(libm::log)),
        ("log", One(libm::log10)),
        ("sin", One(libm::sin)),
        ("cos", One(libm::cos)),
        ("tan", One(libm::tan)),
        ("sec", One(|a| 1.0 / libm::cos(a))),
        ("csc", One(|a| 1.0 / libm::sin(a))),
        ("cot", One(|a| 1.0 / libm::tan(a))),
        ("arcsin", One(libm::asin)),
        ("arccos", One(libm::acos)),
        ("arctan", One(libm::atan)),
        ("sinh", One(libm::sinh)),
        ("cosh", One(libm::cosh)),
        ("tanh", One(libm::tanh)),
    ]
};

impl Compiler {
    /// Compiles one expression, and gives the register of its value.
    pub(super) fn expression(&mut self, node: Node<'_, '_>, depth: usize) -> Result<usize, Fault> {
        if depth > DEEPEST {
            return Err(fault(node, format!("an expression may be nested at most {DEEPEST} deep")));
        }
        let constant = match name(node) {
            "ci" => return self.need(node, &text(node)),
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
                return Err(fault(
                    node,
                    format!("<{other}> is not a value; an operator stands first in an <apply>"),
                ));
            }
        };
        Ok(self.constant(constant))
    }

    /// Every branch is computed, and one is chosen. With no true piece and no `otherwise`, NaN.
    fn piecewise(&mut self, node: Node<'_, '_>, depth: usize) -> Result<usize, Fault> {
        let (mut pieces, mut result) = (Vec::new(), self.constant(f64::NAN));
        for part in elements(node) {
            match (name(part), &self.operands(elements(part), depth)?[..]) {
                ("piece", &[value, condition]) => pieces.push((condition, value)),
                ("otherwise", &[value]) => result = value,
                _ => {
                    return Err(fault(
                        part,
                        "expected a <piece> with a value and a condition, or an <otherwise> with a value",
                    ));
                }
            }
        }
        Ok(pieces
            .into_iter()
            .rfold(result, |rest, (condition, value)| self.emit(Select(condition, value, rest))))
    }

    fn operands<'a, 'i: 'a>(
        &mut self,
        nodes: impl Iterator<Item = Node<'a, 'i>>,
        depth: usize,
    ) -> Result<Vec<usize>, Fault> {
        nodes.map(|node| self.expression(node, depth)).collect()
    }

    fn apply(&mut self, node: Node<'_, '_>, depth: usize) -> Result<usize, Fault> {
        let head = elements(node).next().ok_or_else(|| fault(node, "<apply> is empty"))?;
        let (qualifiers, rest): (Vec<_>, Vec<_>) =
            elements(node).skip(1).partition(|part| ["degree", "logbase"].contains(&name(*part)));
        if rest.is_empty() && ["piecewise", "apply", "ci", "cn"].contains(&name(head)) {
            return self.expression(head, depth);
        }
        let word = if name(head) == "csymbol" { text(head) } else { name(head).into() };
        let known = OPERATORS.iter().find(|(known, _)| *known == word);
        let (_, operator) = known.ok_or_else(|| {
            fault(head, unknown("MathML operator", &word, OPERATORS.iter().map(|known| known.0)))
        })?;
        let qualifiers = self.operands(qualifiers.into_iter().flat_map(elements), depth)?;
        let operands = self.operands(rest.into_iter(), depth)?;
        Ok(match (word.as_str(), *operator, &operands[..], &qualifiers[..]) {
            ("minus", _, &[a], []) => self.emit(Unary(|a| -a, a)),
            ("power", _, &[a, two], []) if self.is_literal(two, 2.0) => self.emit(Multiply(a, a)),
            ("root", _, &[a], &[degree]) => self.emit(Binary(root, a, degree)),
            ("log", _, &[a], &[base]) => {
                self.emit(Binary(|a, base| libm::log(a) / libm::log(base), a, base))
            }
            (_, Operator::One(function), &[a], []) => self.emit(Unary(function, a)),
            (_, Operator::Two(operation), &[a, b], []) => self.emit(operation(a, b)),
            (_, Operator::Fold(operation), [first, rest @ ..], []) => {
                rest.iter().fold(*first, |a, &b| self.emit(operation(a, b)))
            }
            (_, Operator::Relation(holds), &[a, b, ..], []) => {
                operands[1..].windows(2).fold(self.emit(Binary(holds, a, b)), |so_far, pair| {
                    let this = self.emit(Binary(holds, pair[0], pair[1]));
                    self.emit(and(so_far, this))
                })
            }
            _ => {
                return Err(fault(
                    head,
                    format!("`{word}` cannot take these {} operands", operands.len()),
                ));
            }
        })
    }
}

/// An odd root of a negative number is negative.
fn root(value: f64, degree: f64) -> f64 {
    if degree % 2.0 == 1.0 {
        libm::pow(value.abs(), 1.0 / degree).copysign(value)
    } else {
        libm::pow(value, 1.0 / degree)
    }
}
