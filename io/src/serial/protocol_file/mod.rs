//! Parses the file that a section's `file` key names, which is the XML definition of one of
//! FlightGear's generic protocols.
//!
//! Every error is a text that starts with the number of its line.

mod escapes;
mod format;

use std::collections::BTreeMap;
use std::fmt::Display;

use escapes::{parse_separator, unescape};
use format::Format;
use ironbird_world::property::parse_number;
use roxmltree::{Document, Node, ParsingOptions};

const MAX_CHUNKS: usize = 256;
const DEFAULT_FORMAT: &str = "%d";

/// Which way a record goes. The names are from the simulator's point of view.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Input,
    Output,
}

/// The type of a chunk's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ChunkType {
    Bool,
    Integer,
    Float,
    /// A string, which is never scaled.
    Text,
}

/// The description of one field of a record.
#[derive(Clone, Debug)]
pub(super) struct Chunk {
    pub(super) name: String,
    /// The path of the FlightGear property that the field carries. It is empty if there is none.
    pub(super) node: String,
    pub(super) value_type: ChunkType,
    pub(super) format: Format,
    factor: f64,
    offset: f64,
    /// The fixed value that is sent in place of a property's.
    pub(super) constant: Option<String>,
    /// Whether the field is a change to the property, and not its value.
    pub(super) is_relative: bool,
    /// The lowest and the highest value, if the chunk has them.
    limits: Option<[f64; 2]>,
    /// Whether a value beyond one limit comes in at the other.
    pub(super) wraps: bool,
}

/// The layout of the records that go in one direction.
#[derive(Clone, Debug, Default)]
pub(super) struct RecordLayout {
    pub(super) field_separator: String,
    pub(super) record_separator: String,
    /// The text that is sent once before the first record.
    pub(super) preamble: String,
    /// The text that is sent once after the last record.
    pub(super) postamble: String,
    pub(super) chunks: Vec<Chunk>,
}

/// The contents of a FlightGear protocol file.
#[derive(Clone, Debug, Default)]
pub struct Definition {
    /// The records that the board sends.
    pub(super) input: RecordLayout,
    /// The records that are sent to the board.
    pub(super) output: RecordLayout,
}

/// Puts the path of a FlightGear property into one form. FlightGear takes `engine[0]` and `engine`
/// to be the same.
pub(super) fn canonical_node(node: &str) -> String {
    let path = node.trim().trim_matches('/').replace("[0]", "");
    if path.is_empty() || path == "null" { String::new() } else { format!("/{path}") }
}

fn error_at(element: Node<'_, '_>, message: impl Display) -> String {
    let line = element.document().text_pos_at(element.range().start).row;
    format!("{line}: {message}")
}

fn child<'a, 'x>(parent: Node<'a, 'x>, tag: &str) -> Option<Node<'a, 'x>> {
    parent.children().find(|element| element.has_tag_name(tag))
}

fn child_text(parent: Node<'_, '_>, tag: &str) -> Option<String> {
    let pieces = child(parent, tag)?.children().filter(Node::is_text);
    Some(pieces.filter_map(|piece| piece.text()).collect())
}

/// The text of a child, which is empty if there is no such child.
fn child_text_or_empty(parent: Node<'_, '_>, tag: &str) -> String {
    child_text(parent, tag).unwrap_or_default()
}

/// The number in a child, or `None` if the child is missing or blank.
fn child_number(parent: Node<'_, '_>, tag: &str) -> Result<Option<f64>, String> {
    let untrimmed = child_text_or_empty(parent, tag);
    let text = untrimmed.trim();
    if text.is_empty() {
        return Ok(None);
    }
    if let Some(number) = parse_number(text) {
        return Ok(Some(number));
    }
    let message = format!(
        "`{tag}` must be a number with a point, true or false, not `{}`",
        text.escape_debug()
    );
    Err(error_at(child(parent, tag).unwrap_or(parent), message))
}

/// The truth value in a child, or `None` if the child is missing or blank.
fn child_flag(parent: Node<'_, '_>, tag: &str) -> Result<Option<bool>, String> {
    Ok(child_number(parent, tag)?.map(|number| number != 0.0))
}

/// Refuses an attribute with which FlightGear would read something other than what the element
/// holds.
fn check_attributes(element: Node<'_, '_>) -> Result<(), String> {
    let tag = element.tag_name().name();
    for attribute in ["include", "alias"] {
        if let Some(source) = element.attribute(attribute) {
            let message = format!(
                "`{attribute}` is not supported; copy what `{}` holds into this <{tag}> instead",
                source.escape_debug()
            );
            return Err(error_at(element, message));
        }
    }
    Ok(())
}

/// Returns the `<chunk>` elements in FlightGear's order. It numbers them as they come, or by their
/// attribute `n`, and sorts them by that number.
fn ordered_chunks<'a, 'x>(parent: Node<'a, 'x>) -> Result<Vec<Node<'a, 'x>>, String> {
    let mut chunks = BTreeMap::<u32, _>::new();
    for chunk in parent.children().filter(|element| element.has_tag_name("chunk")) {
        let number = match chunk.attribute("n") {
            Some(text) => {
                text.trim().parse().map_err(|_| error_at(chunk, "`n` must be a whole number"))?
            }
            None => chunks.last_key_value().map_or(0, |(last, _)| last.saturating_add(1)),
        };
        if chunks.insert(number, chunk).is_some() {
            return Err(error_at(chunk, format!("an earlier chunk has the number {number} too")));
        }
    }
    Ok(chunks.into_values().collect())
}

impl ChunkType {
    fn parse(name: &str) -> Self {
        match name.trim() {
            "bool" | "boolean" => Self::Bool,
            "float" | "double" | "fixed" => Self::Float,
            "string" => Self::Text,
            _ => Self::Integer,
        }
    }
}

impl Chunk {
    fn parse_format(element: Node<'_, '_>, direction: Direction) -> Result<Format, String> {
        let pattern = match child_text(element, "format") {
            Some(text) if direction == Direction::Output => unescape(&text),
            _ => DEFAULT_FORMAT.into(),
        };
        Format::new(pattern)
            .map_err(|message| error_at(child(element, "format").unwrap_or(element), message))
    }

    fn parse(element: Node<'_, '_>, direction: Direction) -> Result<Self, String> {
        let min = child_number(element, "min")?.unwrap_or(0.0);
        let max = child_number(element, "max")?.unwrap_or(0.0);
        let format = Self::parse_format(element, direction)?;
        let factor = child_number(element, "factor")?.unwrap_or(1.0);
        let offset = child_number(element, "offset")?.unwrap_or(0.0);
        // FlightGear's manual documents `rel`, whereas its program reads `relative`.
        let rel = child_flag(element, "rel")?;
        let relative = child_flag(element, "relative")?;
        Ok(Self {
            name: child_text_or_empty(element, "name").trim().into(),
            node: canonical_node(&child_text_or_empty(element, "node")),
            value_type: ChunkType::parse(&child_text_or_empty(element, "type")),
            format,
            factor,
            offset,
            constant: child_text(element, "const"),
            is_relative: relative.or(rel).unwrap_or(false),
            limits: (max > min).then_some([min, max]),
            wraps: child_flag(element, "wrap")?.unwrap_or(false),
        })
    }

    /// Applies the chunk's factor and offset. FlightGear uses the same formula in both directions.
    pub(super) fn scale(&self, value: f64) -> f64 {
        match self.value_type {
            ChunkType::Bool => (value != 0.0).into(),
            ChunkType::Integer => (self.offset + self.factor * value).trunc(),
            ChunkType::Float => self.offset + self.factor * value,
            ChunkType::Text => value,
        }
    }

    /// Brings `value` within the chunk's limits, if it has any.
    pub(super) fn limit(&self, value: f64) -> f64 {
        match self.limits {
            Some([min, max]) if self.wraps => min + (value - min).rem_euclid(max - min),
            Some([min, max]) => value.clamp(min, max),
            None => value,
        }
    }
}

impl RecordLayout {
    /// Parses the `<input>` or the `<output>` of a `<generic>` element.
    fn parse(generic: Node<'_, '_>, direction: Direction) -> Result<Self, String> {
        let tag = match direction {
            Direction::Input => "input",
            Direction::Output => "output",
        };
        let Some(element) = child(generic, tag) else { return Ok(Self::default()) };
        let chunk_elements = ordered_chunks(element)?;
        if child_flag(element, "binary_mode")? == Some(true) {
            let message = "`binary_mode` is not supported; only the ASCII protocol is";
            return Err(error_at(element, message));
        }
        if chunk_elements.len() > MAX_CHUNKS {
            return Err(error_at(element, format!("there can be {MAX_CHUNKS} chunks")));
        }
        let field_separator = parse_separator(&child_text_or_empty(element, "var_separator"));
        let can_split_fields = !field_separator.is_empty() && !field_separator.contains('\n');
        if direction == Direction::Input && chunk_elements.len() > 1 && !can_split_fields {
            let message = "an input of several chunks needs a `var_separator` that is no newline";
            return Err(error_at(element, message));
        }
        let mut chunks = Vec::new();
        for chunk_element in chunk_elements {
            chunks.push(Chunk::parse(chunk_element, direction)?);
        }
        Ok(Self {
            field_separator,
            record_separator: parse_separator(&child_text_or_empty(element, "line_separator")),
            preamble: unescape(&child_text_or_empty(element, "preamble")),
            postamble: unescape(&child_text_or_empty(element, "postamble")),
            chunks,
        })
    }
}

impl Definition {
    /// Parses a protocol file. An error starts with the number of its line.
    pub fn parse(xml: &str) -> Result<Self, String> {
        // A DTD is allowed, but no resolver is given, so nothing outside the file is ever read.
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(xml, options)
            .map_err(|error| format!("{}: {error}", error.pos().row))?;
        let root = document.root_element();
        check_attributes(root)?;
        let Some(generic) = child(root, "generic") else {
            return Err(error_at(root, "it has no <generic> in a <PropertyList>"));
        };
        for element in generic.descendants() {
            check_attributes(element)?;
        }
        let input = RecordLayout::parse(generic, Direction::Input)?;
        let output = RecordLayout::parse(generic, Direction::Output)?;
        if input.chunks.is_empty() && output.chunks.is_empty() {
            return Err(error_at(generic, "it has no <chunk> in an <input> or <output>"));
        }
        Ok(Self { input, output })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn include_and_alias_are_refused_at_their_line_wherever_they_stand() {
        let file = "<PropertyList>\n<generic>\n<output>\n<chunk>\n<node>/a</node>\n\
                    </chunk></output></generic></PropertyList>";
        assert!(Definition::parse(file).is_ok());
        for (line, tag) in (1..).zip(["PropertyList", "generic", "output", "chunk", "node"]) {
            for attribute in ["include", "alias"] {
                let changed =
                    file.replace(&format!("<{tag}>"), &format!("<{tag} {attribute}='b.xml'>"));
                let error = Definition::parse(&changed).unwrap_err();
                assert!(error.starts_with(&format!("{line}: `{attribute}`")), "{error}");
                assert!(error.contains("b.xml"), "{error}");
            }
        }
    }

    #[test]
    fn numbered_chunks_are_sorted() {
        let elements = "<chunk n='2'><name>b</name></chunk><chunk><name>c</name></chunk>\
                        <chunk n='0'><name>a</name></chunk>";
        let file =
            format!("<PropertyList><generic><output>{elements}</output></generic></PropertyList>");
        let chunks = Definition::parse(&file).unwrap().output.chunks;
        let names: Vec<_> = chunks.iter().map(|chunk| chunk.name.as_str()).collect();
        assert_eq!(names, ["a", "b", "c"]);
        assert!(Definition::parse(&file.replace("n='0'", "n='3'")).is_err());
    }
}
