//! The XML file that defines one of FlightGear's generic protocols.

use std::collections::BTreeMap;

use ironbird_world::property::parse_number;
use roxmltree::{Document, Node, ParsingOptions};

use super::format::Format;

const MOST_CHUNKS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Type {
    Bool,
    Integer,
    Float,
    /// It is not scaled.
    Text,
}

/// One field of a record.
#[derive(Clone, Debug)]
pub(super) struct Chunk {
    pub(super) name: String,
    /// Empty if it has none.
    pub(super) node: String,
    pub(super) kind: Type,
    pub(super) format: Format,
    pub(super) factor: f64,
    pub(super) offset: f64,
    pub(super) constant: Option<String>,
    pub(super) relative: bool,
    pub(super) limits: Option<[f64; 2]>,
    pub(super) wrap: bool,
}

/// The records of one direction.
#[derive(Clone, Debug, Default)]
pub(super) struct Block {
    pub(super) between_fields: String,
    pub(super) after_record: String,
    pub(super) preamble: String,
    pub(super) postamble: String,
    pub(super) chunks: Vec<Chunk>,
}

/// What a protocol file says. `input` is what the board sends.
#[derive(Clone, Debug, Default)]
pub struct Definition {
    pub(super) input: Block,
    pub(super) output: Block,
}

/// FlightGear takes `engine[0]` and `engine` to be the same.
pub(super) fn canonical(node: &str) -> String {
    let path = node.trim().trim_matches('/').replace("[0]", "");
    if path.is_empty() || path == "null" { String::new() } else { format!("/{path}") }
}

fn fault(node: Node<'_, '_>, why: impl std::fmt::Display) -> String {
    format!("{}: {why}", node.document().text_pos_at(node.range().start).row)
}

fn child<'a, 'x>(parent: Node<'a, 'x>, name: &str) -> Option<Node<'a, 'x>> {
    parent.children().find(|node| node.has_tag_name(name))
}

fn text(parent: Node<'_, '_>, name: &str) -> Option<String> {
    let pieces = child(parent, name)?.children().filter(Node::is_text);
    Some(pieces.filter_map(|piece| piece.text()).collect())
}

fn number(parent: Node<'_, '_>, name: &str, default: f64) -> Result<f64, String> {
    let Some(text) = text(parent, name).filter(|text| !text.trim().is_empty()) else {
        return Ok(default);
    };
    let why = || {
        format!(
            "`{name}` must be a number with a point, true or false, not `{}`",
            text.trim().escape_debug()
        )
    };
    parse_number(text.trim()).ok_or_else(|| fault(child(parent, name).unwrap_or(parent), why()))
}

/// Refuses an attribute with which FlightGear would read something other than what the element holds.
fn check_attributes(node: Node<'_, '_>) -> Result<(), String> {
    let tag = node.tag_name().name();
    for name in ["include", "alias"] {
        if let Some(source) = node.attribute(name) {
            let source = source.escape_debug();
            let why = format!(
                "`{name}` is not supported; copy what `{source}` holds into this <{tag}> instead"
            );
            return Err(fault(node, why));
        }
    }
    Ok(())
}

/// FlightGear numbers chunks as they come, or by their attribute `n`, and sorts them by that.
fn ordered_chunks<'a, 'x>(block: Node<'a, 'x>) -> Result<Vec<Node<'a, 'x>>, String> {
    let mut chunks = BTreeMap::<u32, _>::new();
    for chunk in block.children().filter(|node| node.has_tag_name("chunk")) {
        let next = chunks.last_key_value().map_or(0, |(last, _)| last.saturating_add(1));
        let number = chunk.attribute("n").map_or(Ok(next), |text| text.trim().parse());
        let number = number.map_err(|_| fault(chunk, "`n` must be a whole number"))?;
        if chunks.insert(number, chunk).is_some() {
            return Err(fault(chunk, format!("an earlier chunk has the number {number} too")));
        }
    }
    Ok(chunks.into_values().collect())
}

/// Undoes C's escapes.
fn unescape(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, escape)) = rest.split_once('\\') {
        let digits = |from: usize, most: usize, radix: u32| {
            let length =
                escape[from..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
            Some((
                u8::from_str_radix(&escape[from..from + length], radix).ok()?.into(),
                from + length,
            ))
        };
        let letter = escape.chars().next();
        let named = letter
            .and_then(|letter| "abfnrtv".find(letter))
            .map(|place| (b"\x07\x08\x0c\n\r\t\x0b"[place].into(), 1));
        let coded = if letter == Some('x') { digits(1, 2, 16) } else { digits(0, 3, 8) };
        let (character, length) =
            named.or(coded).unwrap_or(letter.map_or(('\\', 0), |c| (c, c.len_utf8())));
        plain.extend(before.chars().chain([character]));
        rest = &escape[length..];
    }
    plain + rest
}

fn separator(block: Node<'_, '_>, name: &str) -> String {
    let text = text(block, name).unwrap_or_default();
    let words = ["newline", "tab", "space", "formfeed", "carriagereturn", "verticaltab"];
    let word = words
        .into_iter()
        .zip(["\n", "\t", " ", "\x0c", "\r", "\x0b"])
        .find(|word| word.0 == text.trim());
    word.map_or_else(|| unescape(&text), |word| word.1.into())
}

impl Chunk {
    fn new(node: Node<'_, '_>, is_output: bool) -> Result<Self, String> {
        let kind = match text(node, "type").unwrap_or_default().trim() {
            "bool" | "boolean" => Type::Bool,
            "float" | "double" | "fixed" => Type::Float,
            "string" => Type::Text,
            _ => Type::Integer,
        };
        let format = text(node, "format")
            .filter(|_| is_output)
            .map_or("%d".into(), |format| unescape(&format));
        let [min, max] = [number(node, "min", 0.0)?, number(node, "max", 0.0)?];
        Ok(Self {
            name: text(node, "name").unwrap_or_default().trim().into(),
            node: canonical(&text(node, "node").unwrap_or_default()),
            kind,
            format: Format::new(format)
                .map_err(|why| fault(child(node, "format").unwrap_or(node), why))?,
            factor: number(node, "factor", 1.0)?,
            offset: number(node, "offset", 0.0)?,
            constant: text(node, "const"),
            // FlightGear's manual has the short name, and its program the long one.
            relative: number(node, "relative", number(node, "rel", 0.0)?)? != 0.0,
            limits: (max > min).then_some([min, max]),
            wrap: number(node, "wrap", 0.0)? != 0.0,
        })
    }

    /// The same formula serves both directions.
    pub(super) fn scaled(&self, value: f64) -> f64 {
        match self.kind {
            Type::Bool => (value != 0.0).into(),
            Type::Integer => (self.offset + self.factor * value).trunc(),
            Type::Float => self.offset + self.factor * value,
            Type::Text => value,
        }
    }

    pub(super) fn limited(&self, value: f64) -> f64 {
        match self.limits {
            Some([min, max]) if self.wrap => min + (value - min).rem_euclid(max - min),
            Some([min, max]) => value.clamp(min, max),
            None => value,
        }
    }
}

impl Block {
    fn new(generic: Node<'_, '_>, direction: &str) -> Result<Self, String> {
        let Some(node) = child(generic, direction) else { return Ok(Self::default()) };
        let chunks = ordered_chunks(node)?;
        let between_fields = separator(node, "var_separator");
        if number(node, "binary_mode", 0.0)? != 0.0 {
            return Err(fault(node, "`binary_mode` is not supported; only the ASCII protocol is"));
        } else if chunks.len() > MOST_CHUNKS {
            return Err(fault(node, format!("there can be {MOST_CHUNKS} chunks")));
        } else if direction == "input"
            && chunks.len() > 1
            && (between_fields.is_empty() || between_fields.contains('\n'))
        {
            return Err(fault(
                node,
                "an input of several chunks needs a `var_separator` that is no newline",
            ));
        }
        Ok(Self {
            between_fields,
            after_record: separator(node, "line_separator"),
            preamble: unescape(&text(node, "preamble").unwrap_or_default()),
            postamble: unescape(&text(node, "postamble").unwrap_or_default()),
            chunks: chunks
                .into_iter()
                .map(|chunk| Chunk::new(chunk, direction == "output"))
                .collect::<Result<_, _>>()?,
        })
    }
}

impl Definition {
    /// The error starts with the number of its line.
    pub fn parse(xml: &str) -> Result<Self, String> {
        // With no resolver, neither a DTD nor any outside entity is ever read.
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(xml, options)
            .map_err(|why| format!("{}: {why}", why.pos().row))?;
        let root = document.root_element();
        check_attributes(root)?;
        let generic = child(root, "generic")
            .ok_or_else(|| fault(root, "it has no <generic> in a <PropertyList>"))?;
        generic.descendants().try_for_each(check_attributes)?;
        let (input, output) = (Block::new(generic, "input")?, Block::new(generic, "output")?);
        let empty = input.chunks.is_empty() && output.chunks.is_empty();
        if empty {
            Err(fault(generic, "it has no <chunk> in an <input> or <output>"))
        } else {
            Ok(Self { input, output })
        }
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
            for name in ["include", "alias"] {
                let changed = file.replace(&format!("<{tag}>"), &format!("<{tag} {name}='b.xml'>"));
                let why = Definition::parse(&changed).unwrap_err();
                assert!(why.starts_with(&format!("{line}: `{name}`")) && why.contains("b.xml"));
            }
        }
    }

    #[test]
    fn numbered_chunks_are_sorted() {
        let chunks = "<chunk n='2'><name>b</name></chunk><chunk><name>c</name></chunk>\
                      <chunk n='0'><name>a</name></chunk>";
        let file =
            format!("<PropertyList><generic><output>{chunks}</output></generic></PropertyList>");
        let chunks = Definition::parse(&file).unwrap().output.chunks;
        assert_eq!(chunks.iter().map(|chunk| &*chunk.name).collect::<String>(), "abc");
        assert!(Definition::parse(&file.replace("n='0'", "n='3'")).is_err());
    }
}
