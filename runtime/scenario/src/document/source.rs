//! One of the texts of which a document is merged: a file, a built-in file or a `--set`.

use std::cell::OnceCell;
use std::io;
use std::path::{Path, PathBuf};

use ironbird_world::config::unknown;
use ironbird_world::text_file;
use toml::{Table, Value};

use super::positions::{KeyMatch, Positions};
use crate::builtin::{BuiltIn, SCENARIOS};
use crate::error::LoadError;

const MAX_FILE_MIB: u64 = 1;

pub(super) struct Source {
    /// What error messages call it.
    pub(super) label: String,
    /// The folder that the paths in it are relative to.
    pub(super) folder: PathBuf,
    /// False for a `--set`, whose label says all that a line number could.
    has_line_numbers: bool,
    text: String,
    /// These are indexed only when first needed, because most sources never are.
    positions: OnceCell<Positions>,
}

/// Reads a value that the user has typed after `=`: as TOML if it is that, and otherwise as a string.
pub fn parse_typed_value(text: &str) -> Value {
    match text.trim().parse::<Value>() {
        Ok(value) if !value.is_datetime() => value,
        _ => text.into(),
    }
}

impl Source {
    pub(super) fn new(label: String, folder: PathBuf, text: String) -> Self {
        Self { label, folder, has_line_numbers: true, text, positions: OnceCell::new() }
    }

    /// Opens the file `name` in `folder`, or else the built-in scenario of that name.
    pub(super) fn open(name: &Path, folder: &Path) -> Result<Self, String> {
        let path = folder.join(name);
        let own_folder = path.parent().unwrap_or(folder).to_owned();
        if let Some(scenario) = BuiltIn::find(SCENARIOS, name)
            && !path.is_file()
        {
            return Ok(Self::new(scenario.label(), own_folder, scenario.text.into()));
        }
        let text = text_file::read(&path, MAX_FILE_MIB)
            .map_err(|error| explain_read_error(&path, &error))?;
        Ok(Self::new(path.display().to_string(), own_folder, text))
    }

    /// Makes a source of one `KEY=VALUE`.
    pub(super) fn from_override(argument: &str) -> Result<Self, LoadError> {
        let label = format!("--set {argument}");
        let Some((key, value)) = argument.split_once('=') else {
            return Err(LoadError(format!("{label}: write it as KEY=VALUE")));
        };
        let text = format!("{key} = {}", parse_typed_value(value));
        Ok(Self { has_line_numbers: false, ..Self::new(label, PathBuf::new(), text) })
    }

    pub(super) fn parse(&self) -> Result<Table, LoadError> {
        self.text.parse().map_err(|error: toml::de::Error| {
            let offset = error.span().map_or(0, |span| span.start);
            self.error_at(offset, &explain_syntax_error(error.message(), &self.text, offset))
        })
    }

    pub(super) fn find(&self, key: &[String]) -> KeyMatch {
        self.positions.get_or_init(|| Positions::of(&self.text)).find(key)
    }

    /// Returns `FILE:LINE` for a byte of the text.
    pub(super) fn location(&self, offset: usize) -> String {
        if !self.has_line_numbers {
            return self.label.clone();
        }
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        format!("{}:{line}", self.label)
    }

    pub(super) fn error_at(&self, offset: usize, message: &str) -> LoadError {
        LoadError(format!("{}: {message}", self.location(offset)))
    }
}

/// A bare word that names no file was probably meant as a built-in scenario.
fn explain_read_error(path: &Path, error: &io::Error) -> String {
    let is_bare_word = path.extension().is_none() && path.components().count() == 1;
    if !is_bare_word || error.kind() != io::ErrorKind::NotFound {
        return format!("cannot read {}: {error}", path.display());
    }
    let names: Vec<_> = SCENARIOS.iter().map(|scenario| scenario.name).collect();
    let message = unknown("scenario", &path.to_string_lossy(), names.iter().copied());
    let has_suggestion = message.ends_with('?');
    if has_suggestion {
        return message;
    }
    format!("{message}; the built-in ones are {}", names.join(", "))
}

/// Text that is copied from a web page or a word processor can look right and still not be TOML.
fn explain_syntax_error(message: &str, text: &str, offset: usize) -> String {
    let before = &text[..text.floor_char_boundary(offset)];
    let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[line_start..].lines().next().unwrap_or("");
    if line.contains('\u{a0}') {
        format!("{message}; the line has a no-break space, so type its spaces again")
    } else if line.contains(['“', '”', '‘', '’']) {
        format!("{message}; the line has curly quotes, so type its quotes again")
    } else if message == "duplicate key" {
        format!("{message}; the file has that key or section already, so join the two")
    } else {
        message.into()
    }
}
