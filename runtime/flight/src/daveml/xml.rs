//! Reads elements, attributes and numbers, with errors that say where they are.

use roxmltree::{Document, Node, ParsingOptions};

use super::error::ModelError;
use super::limits::Limits;

/// What is wrong, and at which byte. Many are made and dropped while optional parts are looked for,
/// so the line is counted only for the one that is reported.
pub(super) struct NodeError {
    offset: usize,
    message: String,
}

impl NodeError {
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

pub(super) fn error_at(node: Node<'_, '_>, message: impl Into<String>) -> NodeError {
    NodeError { offset: node.range().start, message: message.into() }
}

/// An element's name without its namespace, which files give in several ways or not at all.
pub(super) fn tag<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

/// The children of `node` that are elements.
pub(super) fn elements<'a, 'input>(
    node: Node<'a, 'input>,
) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children().filter(Node::is_element)
}

/// The children of `node` that have the tag `wanted`.
pub(super) fn children<'a, 'input>(
    node: Node<'a, 'input>,
    wanted: &'static str,
) -> impl Iterator<Item = Node<'a, 'input>> {
    elements(node).filter(move |&child| tag(child) == wanted)
}

/// The first child of `node` that has the tag `wanted`.
pub(super) fn child<'a, 'input>(
    node: Node<'a, 'input>,
    wanted: &'static str,
) -> Result<Node<'a, 'input>, NodeError> {
    let first = children(node, wanted).next();
    first.ok_or_else(|| error_at(node, format!("<{}> needs a <{wanted}>", tag(node))))
}

pub(super) fn attribute<'a>(node: Node<'a, '_>, wanted: &str) -> Result<&'a str, NodeError> {
    match node.attribute(wanted) {
        Some(value) => Ok(value.trim()),
        None => Err(error_at(node, format!("<{}> needs the attribute `{wanted}`", tag(node)))),
    }
}

/// The text directly inside an element. A comment separates words, as a space would.
pub(super) fn text(node: Node<'_, '_>) -> String {
    let text_nodes = node.children().filter(Node::is_text);
    let pieces: Vec<_> = text_nodes.filter_map(|piece| piece.text()).collect();
    pieces.join(" ").trim().into()
}

/// Reads `text`, which is in `node`, as a finite number.
pub(super) fn number(node: Node<'_, '_>, text: &str) -> Result<f64, NodeError> {
    match text.trim().parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number),
        _ => {
            let shown = text.escape_debug().to_string();
            Err(error_at(node, format!("`{shown:.40}` is not a number")))
        }
    }
}

pub(super) fn number_attribute(node: Node<'_, '_>, wanted: &str) -> Result<Option<f64>, NodeError> {
    node.attribute(wanted).map(|text| number(node, text)).transpose()
}

/// The range that two optional attributes give.
pub(super) fn limits(
    node: Node<'_, '_>,
    min_key: &str,
    max_key: &str,
) -> Result<Limits, NodeError> {
    let min = number_attribute(node, min_key)?.unwrap_or(f64::NEG_INFINITY);
    let max = number_attribute(node, max_key)?.unwrap_or(f64::INFINITY);
    if min > max {
        return Err(error_at(node, format!("`{min_key}` is above `{max_key}`")));
    }
    Ok(Limits { min, max })
}

/// The numbers in an element's text, which commas or white space separate.
pub(super) fn numbers(node: Node<'_, '_>) -> Result<Vec<f64>, NodeError> {
    let text = text(node);
    let words = text.split(|character: char| character == ',' || character.is_whitespace());
    words.filter(|word| !word.is_empty()).map(|word| number(node, word)).collect()
}

/// Whether a word such as `0,2` could be one number. It could not if its comma stands beside a
/// point or another comma.
fn may_have_decimal_comma(word: &str) -> bool {
    let Some((whole, fraction)) = word.split_once(',') else { return false };
    whole.parse::<i64>().is_ok()
        && fraction.starts_with(|character: char| character.is_ascii_digit())
        && !fraction.contains(['.', ','])
}

/// What to say of a list such as `0,2 3,5`, if all of its commas may be decimal ones.
pub(super) fn decimal_comma_advice(node: Node<'_, '_>) -> Option<String> {
    let text = text(node);
    let words = || text.split_whitespace().map(|word| word.trim_matches(','));
    let words_with_commas = || words().filter(|word| word.contains(','));
    let first = words_with_commas().next()?;
    if words().count() == 1 || !words_with_commas().all(may_have_decimal_comma) {
        return None;
    }
    Some(format!(
        "`{first:.40}` may be one number with a decimal comma, or two; write decimals with a point, and put a space after a comma that parts numbers"
    ))
}

/// The error for a list that has the wrong count of numbers. Decimal commas are a likely cause.
pub(super) fn wrong_count(node: Node<'_, '_>, message: String) -> NodeError {
    match decimal_comma_advice(node) {
        Some(advice) => error_at(node, format!("{message}: {advice}")),
        None => error_at(node, message),
    }
}
