//! Reading elements, with errors that name their line.

use roxmltree::{Document, Node, ParsingOptions};

use super::ModelError;

/// What is wrong, and at which byte. Many are made and dropped while optional parts are looked for,
/// so the line is counted only for the one that is reported.
pub(super) struct Fault {
    offset: usize,
    message: String,
}

impl Fault {
    pub(super) fn locate(self, document: &Document<'_>) -> ModelError {
        ModelError { line: document.text_pos_at(self.offset).row, message: self.message }
    }
}

pub(super) fn parse(text: &str) -> Result<Document<'_>, ModelError> {
    // Files declare a DTD. With no resolver, neither it nor any outside entity is ever read.
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Document::parse_with_options(text, options).map_err(|error| ModelError {
        line: error.pos().row,
        message: format!("not well-formed XML: {error}"),
    })
}

pub(super) fn fault(node: Node<'_, '_>, message: impl Into<String>) -> Fault {
    Fault { offset: node.range().start, message: message.into() }
}

/// Without its namespace, which files give in several ways or not at all.
pub(super) fn name<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

pub(super) fn elements<'a, 'i>(node: Node<'a, 'i>) -> impl Iterator<Item = Node<'a, 'i>> {
    node.children().filter(Node::is_element)
}

pub(super) fn children<'a, 'i>(
    node: Node<'a, 'i>,
    wanted: &'static str,
) -> impl Iterator<Item = Node<'a, 'i>> {
    elements(node).filter(move |child| name(*child) == wanted)
}

pub(super) fn child<'a, 'i>(
    node: Node<'a, 'i>,
    wanted: &'static str,
) -> Result<Node<'a, 'i>, Fault> {
    children(node, wanted)
        .next()
        .ok_or_else(|| fault(node, format!("<{}> needs a <{wanted}>", name(node))))
}

pub(super) fn attribute<'a>(node: Node<'a, '_>, wanted: &str) -> Result<&'a str, Fault> {
    let missing = || fault(node, format!("<{}> needs the attribute `{wanted}`", name(node)));
    node.attribute(wanted).map(str::trim).ok_or_else(missing)
}

/// The element's own text. A comment parts it, as a space would.
pub(super) fn text(node: Node<'_, '_>) -> String {
    let pieces: Vec<_> =
        node.children().filter(Node::is_text).filter_map(|piece| piece.text()).collect();
    pieces.join(" ").trim().into()
}

pub(super) fn number(node: Node<'_, '_>, text: &str) -> Result<f64, Fault> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| {
        fault(node, format!("`{:.40}` is not a number", text.escape_debug().to_string()))
    })
}

pub(super) fn number_attribute(node: Node<'_, '_>, wanted: &str) -> Result<Option<f64>, Fault> {
    node.attribute(wanted).map(|text| number(node, text)).transpose()
}

/// The range that two optional attributes give.
pub(super) fn limits(node: Node<'_, '_>, [min, max]: [&str; 2]) -> Result<[f64; 2], Fault> {
    let low = number_attribute(node, min)?.unwrap_or(f64::NEG_INFINITY);
    let high = number_attribute(node, max)?.unwrap_or(f64::INFINITY);
    (low <= high)
        .then_some([low, high])
        .ok_or_else(|| fault(node, format!("`{min}` is above `{max}`")))
}

/// Parted by commas or white space.
pub(super) fn numbers(node: Node<'_, '_>) -> Result<Vec<f64>, Fault> {
    let text = text(node);
    let words = text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty());
    words.map(|word| number(node, word)).collect()
}

/// What to say of a list such as `0,2 3,5`, whose commas may be decimal ones. They are not if any
/// stands beside a point or another comma.
pub(super) fn decimal_comma_advice(node: Node<'_, '_>) -> Option<String> {
    let text = text(node);
    let words = || text.split_whitespace().map(|word| word.trim_matches(','));
    let is_decimal = |word: &str| {
        word.split_once(',').is_some_and(|(whole, fraction)| {
            whole.parse::<i64>().is_ok()
                && fraction.starts_with(|c: char| c.is_ascii_digit())
                && !fraction.contains(['.', ','])
        })
    };
    let mut joined = words().filter(|word| word.contains(','));
    let first = joined.next().filter(|word| is_decimal(word))?;
    (joined.all(is_decimal) && words().count() > 1).then(|| {
        format!(
            "`{first:.40}` may be one number with a decimal comma, or two; write decimals with a point, and put a space after a comma that parts numbers"
        )
    })
}

/// For a list that has the wrong count of numbers.
pub(super) fn miscount(node: Node<'_, '_>, message: String) -> Fault {
    match decimal_comma_advice(node) {
        Some(advice) => fault(node, format!("{message}: {advice}")),
        None => fault(node, message),
    }
}
