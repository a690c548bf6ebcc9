//! Edits the mappings in a rig file, and leaves all else in it as the user typed it.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use ironbird_io::joystick::DeviceInfo;
use ironbird_world::text_file;
use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike};
use toml_parser::lexer::TokenKind;
use toml_writer::ToTomlKey;

use super::mapping::{Binding, MappingKey};
use crate::failure::Failure;
use crate::output_file::{self, Replace};

const MAX_FILE_MIB: u64 = 1;

/// A table of mappings, and the kind of section that has it.
struct MappingTable {
    section: &'static str,
    table: &'static str,
}

const MAPPING_TABLES: [MappingTable; 3] = [
    MappingTable { section: "joystick", table: "axes" },
    MappingTable { section: "joystick", table: "buttons" },
    MappingTable { section: "serial", table: "inputs" },
];

/// How a table that has to be created is written.
#[derive(PartialEq)]
enum TableStyle {
    /// Under a `[header]` of its own.
    Header,
    /// As dotted keys in its parent.
    Dotted,
}

pub(super) struct RigFile {
    path: PathBuf,
    document: DocumentMut,
    has_crlf: bool,
}

/// Returns `stem`, with a number after it if it is among `used_labels`.
pub(super) fn unused_label(stem: &str, used_labels: &[String]) -> String {
    let mut label = stem.to_string();
    let mut number = 1;
    while used_labels.contains(&label) {
        number += 1;
        label = format!("{stem}_{number}");
    }
    label
}

impl RigFile {
    pub(super) fn open(path: &Path) -> Result<Self, Failure> {
        let text = text_file::read(path, MAX_FILE_MIB).map_err(|error| cannot_read(path, error))?;
        let document =
            text.replace("\r\n", "\n").parse().map_err(|error| cannot_read(path, error))?;
        // The file is saved at the end of any link, so that the link stays a link.
        let path = path.canonicalize().map_err(|error| cannot_read(path, error))?;
        Ok(Self { path, document, has_crlf: text.contains("\r\n") })
    }

    pub(super) fn save(&self) -> Result<(), Failure> {
        let mut text = self.document.to_string();
        if self.has_crlf {
            text = text.replace('\n', "\r\n");
        }
        output_file::write(&self.path, Replace::Anything, |out| out.write_all(text.as_bytes()))
    }

    /// Returns whether a `[serial]` section of this very file, and not of an included one, has `port`.
    pub(super) fn has_port(&self, port: &str) -> bool {
        let Some(boards) = self.document.get("serial").and_then(Item::as_table_like) else {
            return false;
        };
        boards.iter().any(|(_, board)| board.get("port").and_then(Item::as_str) == Some(port))
    }

    /// Writes `[SECTION.LABEL]` at the end of the file.
    pub(super) fn add_section(&mut self, section: &str, label: &str, mut keys: Table) {
        // Comments that ended the file stay above the new section.
        let old_ending = format!("{}\n", self.document.trailing().as_str().unwrap_or(""));
        self.document.set_trailing("");
        keys.decor_mut().set_prefix(old_ending);
        keys.set_position(Some(isize::MAX));
        self.sections(section).insert(label, Item::Table(keys));
    }

    /// Writes a section for a joystick that has none, and returns its label. If the device has an
    /// identical `twin`, the section says which of the two it is.
    pub(super) fn add_joystick(
        &mut self,
        device: &DeviceInfo,
        twin: Option<&DeviceInfo>,
        used_labels: &[String],
    ) -> String {
        let label = unused_label(&label_for_name(&device.name), used_labels);
        let mut keys = Table::new();
        keys.insert("name", device.name.as_str().into());
        keys.insert("usb_id", device.usb_id.to_string().into());
        if let Some(twin) = twin {
            if twin.serial == device.serial {
                keys.insert("usb_port", device.usb_port.as_str().into());
            } else {
                keys.insert("serial", device.serial.as_str().into());
            }
        }
        self.add_section("joystick", &label, keys);
        label
    }

    /// Writes a mapping, and removes those that it displaces. Returns the mapping as one line of TOML.
    pub(super) fn bind(&mut self, binding: &Binding<'_>, calibration: InlineTable) -> String {
        let old_text = self.document.to_string();
        if binding.key.section == "joystick" {
            self.keep_profile(binding.key.label);
        }
        let control = self.name_in_file(binding.key);
        let key = MappingKey { control: &control, ..binding.key };
        let displaced = self.remove_displaced(binding);

        let mappings = self.mappings(key);
        if !mappings.contains_key(&control) {
            mappings.insert(&control, InlineTable::new().into());
        }
        binding.apply(child_table(mappings, &control, TableStyle::Dotted), displaced, calibration);

        let mapping = mappings.get_mut(&control).expect("the mapping has just been written");
        if let Some(inline) = mapping.as_inline_table_mut() {
            format_on_one_line(inline);
        }
        let line = format!("{}.{} = {}", key.table, control.to_toml_key(), to_one_line(mapping));
        self.restore_comments(&old_text, key);
        line
    }

    /// Returns the name by which the file already knows a control, or else the control's usual name.
    fn name_in_file(&mut self, key: MappingKey<'_>) -> String {
        let mut names = self.mappings(key).iter().map(|(name, _)| name);
        let existing = names.find(|&control| key.is_same_control(MappingKey { control, ..key }));
        existing.unwrap_or(key.control).into()
    }

    /// Removes the mappings of other controls that `binding` displaces, and returns them.
    fn remove_displaced(&mut self, binding: &Binding<'_>) -> Vec<Item> {
        let mut removed = Vec::new();
        for MappingTable { section, table } in MAPPING_TABLES {
            let devices = self.document.get_mut(section).and_then(Item::as_table_like_mut);
            let Some(devices) = devices else { continue };
            for (label, device) in devices.iter_mut() {
                let mappings = device.as_table_like_mut().and_then(|device| device.get_mut(table));
                let Some(mappings) = mappings.and_then(Item::as_table_like_mut) else { continue };
                let mut displaced = Vec::new();
                for (control, mapping) in mappings.iter() {
                    let key = MappingKey { section, label: label.get(), table, control };
                    let target = mapping.get("to").and_then(Item::as_str);
                    if binding.displaces(table, target, |name| mapping.get(name).is_some())
                        && !binding.key.is_same_control(key)
                    {
                        displaced.push(control.to_owned());
                    }
                }
                removed.extend(displaced.iter().filter_map(|control| mappings.remove(control)));
            }
        }
        removed
    }

    /// A section's first mapping turns its profile off. A joystick that has been flying by its profile
    /// must not lose all its other controls that way.
    fn keep_profile(&mut self, label: &str) {
        let section = child_table(self.sections("joystick"), label, TableStyle::Header);
        let mapping_keys = ["axes", "buttons", "switches", "profile"];
        let has_mappings = mapping_keys.iter().any(|key| section.contains_key(key));
        if !has_mappings && !section.is_empty() {
            section.insert("profile", true.into());
        }
    }

    /// Puts the comments that `old_text` had and the edit has lost above the mapping at `key`. If the
    /// mapping's form has no room for them, they go to the end of the file.
    fn restore_comments(&mut self, old_text: &str, key: MappingKey<'_>) {
        let lost = lost_comments(old_text, &self.document.to_string());
        if let Some((mut name, Item::Value(_))) = self.mappings(key).get_key_value_mut(key.control)
        {
            let above = name.leaf_decor().prefix().and_then(|text| text.as_str()).unwrap_or("");
            let new_above = lost + above;
            name.leaf_decor_mut().set_prefix(new_above);
        }
        let still_lost = lost_comments(old_text, &self.document.to_string());
        let ending = self.document.trailing().as_str().unwrap_or("");
        self.document.set_trailing(still_lost + ending);
    }

    /// Returns the table `joystick` or `serial`, which holds a section for each device.
    fn sections(&mut self, section: &str) -> &mut dyn TableLike {
        child_table(self.document.as_table_mut(), section, TableStyle::Header)
    }

    /// Returns the table that holds, or is to hold, the mapping at `key`.
    fn mappings(&mut self, key: MappingKey<'_>) -> &mut dyn TableLike {
        let device = child_table(self.sections(key.section), key.label, TableStyle::Header);
        child_table(device, key.table, TableStyle::Dotted)
    }
}

fn cannot_read(path: &Path, reason: impl Display) -> Failure {
    Failure::BadInput(format!("cannot read {}: {reason}", path.display()))
}

/// Makes a label of the last two words of a device's name, which usually give its model.
fn label_for_name(name: &str) -> String {
    let plain_name = name.to_lowercase().replace('.', "");
    let words: Vec<_> = plain_name
        .split(|character: char| !character.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        return "stick".into();
    }
    words[words.len().saturating_sub(2)..].join("_")
}

/// Returns the table under `key`, which is created if it is missing.
fn child_table<'a>(
    parent: &'a mut dyn TableLike,
    key: &str,
    style: TableStyle,
) -> &'a mut dyn TableLike {
    if parent.get(key).is_none_or(|item| !item.is_table_like()) {
        let mut table = Table::new();
        table.set_implicit(true);
        table.set_dotted(style == TableStyle::Dotted);
        parent.insert(key, Item::Table(table));
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).expect("it has just been made a table")
}

/// Formats a mapping in the usual way, with `to` first.
fn format_on_one_line(mapping: &mut InlineTable) {
    mapping.sort_values_by(|one, _, other, _| (one.get() != "to").cmp(&(other.get() != "to")));
    mapping.set_trailing("");
    mapping.set_trailing_comma(false);
    mapping.fmt();
}

/// Returns a mapping as an inline table, whichever form it has in the file.
fn to_one_line(mapping: &Item) -> String {
    let Ok(mut value) = mapping.clone().into_value() else { return String::new() };
    if let Some(inline) = value.as_inline_table_mut() {
        format_on_one_line(inline);
    }
    value.decor_mut().clear();
    value.to_string()
}

fn comments_in(text: &str) -> Vec<&str> {
    let tokens = toml_parser::Source::new(text).lex();
    let spans = tokens.filter(|token| token.kind() == TokenKind::Comment).map(|token| token.span());
    spans.map(|span| &text[span.start()..span.end()]).collect()
}

/// Returns the comments that an edit has removed, each on a line of its own.
fn lost_comments(old_text: &str, new_text: &str) -> String {
    let mut lost = comments_in(old_text);
    for kept in comments_in(new_text) {
        if let Some(index) = lost.iter().position(|comment| *comment == kept) {
            lost.remove(index);
        }
    }
    lost.iter().map(|comment| format!("{comment}\n")).collect()
}
