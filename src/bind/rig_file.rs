//! Changes a rig file's mappings, and leaves all else in it as it was typed.

use std::path::{Path, PathBuf};

use ironbird_io::joystick::{Survey, same_control};
use ironbird_io::text_file;
use ironbird_world::units;
use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike, Value};
use toml_parser::lexer::TokenKind;
use toml_writer::ToTomlKey;

use super::trace::Sort;
use crate::failure::Failure;
use crate::output_file;

/// A new calibration replaces these, and keeps a control's other keys.
const CALIBRATION: [&str; 4] = ["range", "centre", "invert", "toggle"];
/// These say something of the property, and so go with it from one control to another.
const OF_PROPERTY: [&str; 2] = ["safe", "agree"];
/// So do these, from one axis to another.
const OF_TRAVEL: [&str; 3] = ["detents", "curve", "dead_zone"];
/// The tables of mappings, each with the sections that have it.
const TABLES: [(&str, &str); 3] =
    [("joystick", "axes"), ("joystick", "buttons"), ("serial", "inputs")];

/// Where a mapping stands, such as `joystick.left.axes.x`.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) group: &'a str,
    pub(super) label: &'a str,
    pub(super) table: &'a str,
    pub(super) key: &'a str,
}

/// A control that is to drive a property.
pub(super) struct Binding<'a> {
    pub(super) place: Place<'a>,
    pub(super) property: &'a str,
    pub(super) property_unit: &'a str,
    pub(super) sort: Sort,
    /// The property is a switch.
    pub(super) is_of_switch: bool,
}

pub(super) struct RigFile {
    path: PathBuf,
    document: DocumentMut,
    has_crlf: bool,
}

/// The table under `key`, which is made if it is missing: `dotted`, or with a header of its own.
fn table<'a>(parent: &'a mut dyn TableLike, key: &str, dotted: bool) -> &'a mut dyn TableLike {
    if parent.get(key).is_none_or(|item| !item.is_table_like()) {
        let mut new = Table::new();
        new.set_implicit(true);
        new.set_dotted(dotted);
        parent.insert(key, Item::Table(new));
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).expect("it has just been made a table")
}

fn comments(text: &str) -> Vec<&str> {
    let tokens = toml_parser::Source::new(text).lex();
    let spans = tokens.filter(|token| token.kind() == TokenKind::Comment).map(|token| token.span());
    spans.map(|span| &text[span.start()..span.end()]).collect()
}

/// The comments that an edit took away, each as a line.
fn lost_comments(before: &str, after: &str) -> String {
    let (mut lost, kept) = (comments(before), comments(after));
    for comment in kept {
        if let Some(place) = lost.iter().position(|own| *own == comment) {
            lost.remove(place);
        }
    }
    lost.iter().map(|comment| format!("{comment}\n")).collect()
}

/// Whether a mapping has `property` to itself. Buttons that step or select work together, and a
/// shifted mapping is another's.
pub(super) fn is_rival(to: Option<&str>, has: impl Fn(&str) -> bool, property: &str) -> bool {
    to == Some(property) && !["step", "value", "shifted"].into_iter().any(has)
}

/// `stem`, with a number after it if it is `taken`.
pub(super) fn free_label(stem: &str, taken: &[String]) -> String {
    let mut label = stem.to_string();
    for number in 2.. {
        if !taken.contains(&label) {
            break;
        }
        label = format!("{stem}_{number}");
    }
    label
}

impl Place<'_> {
    /// Whether both are of one control. A joystick's has several names.
    pub(super) fn is(&self, other: Place<'_>) -> bool {
        let is_same_key = match self.group {
            "joystick" => same_control(self.table, self.key, other.key),
            _ => self.key == other.key,
        };
        [self.group, self.label, self.table] == [other.group, other.label, other.table]
            && is_same_key
    }
}

impl Binding<'_> {
    /// Whether it takes the property from the controls of a `table`. A lever displaces levers and a
    /// button buttons. A board's input is taken to be what its property wants.
    pub(super) fn displaces_in(&self, table: &str) -> bool {
        let is_of_buttons = table == "buttons" || table == "inputs" && self.is_of_switch;
        match self.sort {
            _ if TABLES.iter().all(|(_, of_mappings)| *of_mappings != table) => false,
            Sort::Encoder => false,
            Sort::Button => is_of_buttons,
            Sort::Axis(_) | Sort::Hat => !is_of_buttons,
        }
    }
}

/// Puts a mapping's values into its property's unit. Its `unit` cannot go to another control with
/// them, since it would say that the numbers of that control are in it.
fn convert_values(mapping: &mut Item, property_unit: &str) -> Option<()> {
    let factor = units::factor(mapping.get("unit")?.as_str()?, property_unit).ok()?;
    let convert = |table: &mut dyn TableLike, key: &str| {
        let item = table.get_mut(key)?;
        let number = item.as_float().or(item.as_integer().map(|whole| whole as f64))?;
        *item = toml_edit::value(number * factor);
        Some(())
    };
    let mapping = mapping.as_table_like_mut()?;
    convert(mapping, "safe");
    let detents = mapping.get_mut("detents")?;
    *detents = Item::Value(detents.clone().into_value().ok()?);
    for detent in detents.as_array_mut()?.iter_mut().filter_map(Value::as_inline_table_mut) {
        convert(detent, "value");
    }
    Some(())
}

/// Gives a mapping its property and its new calibration, and what the user had set for that
/// property on the controls that are `displaced`.
fn rewrite(
    mapping: &mut dyn TableLike,
    binding: &Binding<'_>,
    displaced: &[Item],
    keys: Vec<(&str, Value)>,
) {
    let is_same = mapping.get("to").and_then(Item::as_str) == Some(binding.property);
    let is_stale = |key: &&str| CALIBRATION.contains(key) || !is_same && *key != "shifted";
    let stale: Vec<_> =
        mapping.iter().map(|(key, _)| key).filter(is_stale).map(String::from).collect();
    for key in stale {
        mapping.remove(&key);
    }
    mapping.entry("to").or_insert(toml_edit::value(binding.property));
    let of_travel = OF_TRAVEL.iter().filter(|_| matches!(binding.sort, Sort::Axis(_)));
    for key in OF_PROPERTY.iter().chain(of_travel) {
        let kept = displaced.iter().find_map(|item| item.get(key)?.clone().into_value().ok());
        if let Some(value) = kept {
            mapping.entry(key).or_insert(Item::Value(value));
        }
    }
    for (key, value) in keys {
        let would_clash = match key {
            "range" | "centre" => mapping.contains_key("unit"),
            "unit" => mapping.contains_key("step"),
            "dead_zone" => mapping.contains_key("detents"),
            _ => false,
        };
        if !would_clash {
            mapping.entry(key).or_insert(Item::Value(value));
        }
    }
}

fn put_on_one_line(mapping: &mut InlineTable) {
    mapping.sort_values_by(|one, _, other, _| (one.get() != "to").cmp(&(other.get() != "to")));
    mapping.set_trailing("");
    mapping.set_trailing_comma(false);
    mapping.fmt();
}

impl RigFile {
    pub(super) fn open(path: &Path) -> Result<Self, Failure> {
        let bad = |why: &dyn std::fmt::Display| {
            Failure::BadInput(format!("cannot read {}: {why}", path.display()))
        };
        let text = text_file::read(path, 1).map_err(|why| bad(&why))?;
        let document = text.replace("\r\n", "\n").parse().map_err(|why| bad(&why))?;
        // Through a link, so that the link stays one.
        Ok(Self {
            path: path.canonicalize().map_err(|why| bad(&why))?,
            document,
            has_crlf: text.contains("\r\n"),
        })
    }

    pub(super) fn save(&self) -> Result<(), Failure> {
        let text =
            self.document.to_string().replace('\n', if self.has_crlf { "\r\n" } else { "\n" });
        output_file::write(&self.path, output_file::Replace::Anything, |out| {
            out.write_all(text.as_bytes())
        })
    }

    /// The sections of `joystick` or of `serial`.
    fn sections(&mut self, group: &str) -> &mut dyn TableLike {
        table(self.document.as_table_mut(), group, false)
    }

    /// Writes a section at the end of the file.
    pub(super) fn add_section(&mut self, group: &str, label: &str, mut section: Table) {
        // What stood at the end of the file stays above the new section.
        let above = format!("{}\n", self.document.trailing().as_str().unwrap_or(""));
        self.document.set_trailing("");
        section.decor_mut().set_prefix(above);
        section.set_position(Some(isize::MAX));
        self.sections(group).insert(label, Item::Table(section));
    }

    /// Writes a section for a device that has none, and gives its label, which is not one of those
    /// `taken`. With a `twin`, it says which of the two it is.
    pub(super) fn add_joystick(
        &mut self,
        device: &Survey,
        twin: Option<&Survey>,
        taken: &[String],
    ) -> String {
        let words = device.name.to_lowercase().replace('.', "");
        let words: Vec<_> = words
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let stem = words[words.len().saturating_sub(2)..].join("_");
        let label = free_label(if stem.is_empty() { "stick" } else { &stem }, taken);
        let mut section = Table::new();
        section.insert("name", device.name.as_str().into());
        section.insert("usb_id", device.usb_id.to_string().into());
        match twin {
            Some(twin) if twin.serial != device.serial => {
                _ = section.insert("serial", device.serial.as_str().into())
            }
            Some(_) => _ = section.insert("usb_port", device.usb_port.as_str().into()),
            None => {}
        }
        self.add_section("joystick", &label, section);
        label
    }

    /// Whether a `[serial]` section of this very file has that `port`.
    pub(super) fn has_port(&self, port: &str) -> bool {
        let sections = self.document.get("serial").and_then(Item::as_table_like);
        let mut sections = sections.into_iter().flat_map(TableLike::iter);
        sections.any(|(_, section)| section.get("port").and_then(Item::as_str) == Some(port))
    }

    /// Takes the property from the controls that the binding displaces, and gives their mappings.
    fn unbind(&mut self, binding: &Binding<'_>) -> Vec<Item> {
        let mut removed = Vec::new();
        for (group, table) in TABLES.into_iter().filter(|(_, table)| binding.displaces_in(table)) {
            let sections = self.document.get_mut(group).and_then(Item::as_table_like_mut);
            for (label, section) in sections.into_iter().flat_map(TableLike::iter_mut) {
                let controls = section.as_table_like_mut().and_then(|own| own.get_mut(table));
                let Some(controls) = controls.and_then(Item::as_table_like_mut) else { continue };
                let rivals = controls.iter().filter(|&(key, item)| {
                    let to = item.get("to").and_then(Item::as_str);
                    is_rival(to, |key| item.get(key).is_some(), binding.property)
                        && !binding.place.is(Place { group, label: label.get(), table, key })
                });
                let rivals: Vec<_> = rivals.map(|(key, _)| key.to_string()).collect();
                removed.extend(rivals.iter().filter_map(|key| controls.remove(key)));
            }
        }
        removed
    }

    fn controls(&mut self, place: Place<'_>) -> &mut dyn TableLike {
        let section = table(self.sections(place.group), place.label, false);
        table(section, place.table, true)
    }

    /// A joystick that has been flying by its profile must not lose that to one mapping.
    fn keep_profile(&mut self, label: &str) {
        let section = table(self.sections("joystick"), label, false);
        let is_new =
            ["axes", "buttons", "switches", "profile"].iter().all(|key| !section.contains_key(key));
        if is_new && !section.is_empty() {
            section.insert("profile", true.into());
        }
    }

    /// Puts the comments that were in `before`, and are gone, above a mapping; or, where its form
    /// has no place for them, at the end of the file.
    fn restore_comments(&mut self, before: &str, place: Place<'_>) {
        let lost = lost_comments(before, &self.document.to_string());
        if let Some((mut key, Item::Value(_))) = self.controls(place).get_key_value_mut(place.key) {
            let above = key.leaf_decor().prefix().and_then(|text| text.as_str()).unwrap_or("");
            let above = lost + above;
            key.leaf_decor_mut().set_prefix(above);
        }
        let lost = lost_comments(before, &self.document.to_string());
        let end = self.document.trailing().as_str().unwrap_or("");
        self.document.set_trailing(lost + end);
    }

    /// Maps a control, with the `keys` that calibrate it. Gives its line as it now stands.
    pub(super) fn bind(&mut self, binding: &Binding<'_>, keys: Vec<(&str, Value)>) -> String {
        let before = self.document.to_string();
        if binding.place.group == "joystick" {
            self.keep_profile(binding.place.label);
        }
        let is_it = |key: &&str| binding.place.is(Place { key, ..binding.place });
        let typed = self.controls(binding.place).iter().map(|(key, _)| key).find(is_it);
        let key = &typed.unwrap_or(binding.place.key).to_string();
        let place = Place { key, ..binding.place };
        let mut displaced = self.unbind(binding);
        for mapping in &mut displaced {
            convert_values(mapping, binding.property_unit);
        }
        let controls = self.controls(place);
        if !controls.contains_key(key) {
            controls.insert(key, InlineTable::new().into());
        }
        rewrite(table(controls, key, true), binding, &displaced, keys);
        let Some(item) = controls.get_mut(key) else { return String::new() };
        item.as_inline_table_mut().map(put_on_one_line);
        let mut shown = item.clone().into_value().unwrap_or(false.into());
        shown.as_inline_table_mut().map(put_on_one_line);
        shown.decor_mut().clear();
        self.restore_comments(&before, place);
        format!("{}.{} = {shown}", place.table, key.to_toml_key())
    }
}
