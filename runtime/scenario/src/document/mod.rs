//! Merges a scenario's files and overrides into one table that still knows where each key came from.

mod positions;
mod source;

use std::path::{Path, PathBuf};

use ironbird_world::config::{KeyError, parse_keys, probable_typo_of};
use ironbird_world::text_file::has_extension;
use serde::de::DeserializeOwned;
use source::Source;
pub use source::parse_typed_value;
use toml::{Table, Value};

use crate::builtin::{self, BuiltIn, DEFAULT_SCENARIO, SHOW_SCENARIO};
use crate::error::LoadError;

const INCLUDE: &str = "include";
const MAX_INCLUDES: usize = 64;

/// The merged keys of a scenario, a rig file or an entity type.
#[derive(Default)]
pub struct Document {
    /// The keys, with every `include` resolved.
    pub table: Table,
    /// A later source overrides an earlier one.
    sources: Vec<Source>,
    include_count: usize,
    /// The top-level sections that describe the rig. This crate leaves them for its caller to parse.
    rig_sections: Vec<&'static str>,
}

impl Document {
    /// Opens what a user has named to be flown: a scenario, a built-in name, or a show's file or folder.
    /// Each of `overrides` is a `KEY=VALUE`.
    pub fn open_scenario(name: &Path, overrides: &[String]) -> Result<Self, LoadError> {
        builtin::log_if_shadowed(name);
        let is_show = ["zip", "csv", "skyc"].iter().any(|extension| has_extension(name, extension));
        if !is_show && !name.is_dir() {
            return Self::open(name, overrides);
        }
        let show_file = format!("show.file={}", Value::from(&*name.to_string_lossy()));
        Self::from_builtin(SHOW_SCENARIO)?.with_overrides(&[show_file])?.with_overrides(overrides)
    }

    /// Opens a TOML file or a built-in scenario, with the files that it includes.
    pub fn open(name: &Path, overrides: &[String]) -> Result<Self, LoadError> {
        let source = Source::open(name, Path::new("")).map_err(LoadError)?;
        let mut document = Self::default();
        document.merge_source(source, &mut Vec::new())?;
        document.with_overrides(overrides)
    }

    /// Opens a TOML file or a built-in scenario, and does not follow its `include`.
    pub fn open_without_includes(name: &Path) -> Result<Self, LoadError> {
        Self::from_source(Source::open(name, Path::new("")).map_err(LoadError)?)
    }

    /// Parses text that is in no file of its own. Error messages call it `label`.
    pub fn from_text(label: String, text: &str) -> Result<Self, LoadError> {
        Self::from_source(Source::new(label, PathBuf::new(), text.into()))
    }

    pub(crate) fn from_builtin(file: BuiltIn) -> Result<Self, LoadError> {
        Self::from_text(file.label(), file.text)
    }

    fn from_source(source: Source) -> Result<Self, LoadError> {
        Ok(Self { table: source.parse()?, sources: vec![source], ..Self::default() })
    }

    /// Applies each `KEY=VALUE` of `overrides`, in order.
    pub fn with_overrides(mut self, overrides: &[String]) -> Result<Self, LoadError> {
        for argument in overrides {
            self.merge_source(Source::from_override(argument)?, &mut Vec::new())?;
        }
        Ok(self)
    }

    /// Names the top-level sections that describe the rig, so that they are not taken for mistakes.
    #[must_use]
    pub fn with_rig_sections(self, rig_sections: Vec<&'static str>) -> Self {
        Self { rig_sections, ..self }
    }

    /// Lays a document that has no entity, such as a rig file, over the default scenario.
    pub fn over_default_scenario(mut self) -> Result<Self, LoadError> {
        if self.table.contains_key("entity") {
            return Ok(self);
        }
        let mut merged = Self::from_builtin(DEFAULT_SCENARIO)?;
        merge(&mut merged.table, self.table);
        merged.sources.append(&mut self.sources);
        Ok(merged)
    }

    /// Removes `sections` from this document, and puts in those that `other` has.
    pub fn replace_sections(&mut self, mut other: Self, sections: &[&str]) {
        self.table.retain(|key, _| !sections.contains(&key));
        self.table.extend(sections.iter().filter_map(|&key| other.table.remove_entry(key)));
        // A source that has none of these sections must not be blamed for a key of this document.
        other.sources.retain(|source| {
            sections.iter().any(|&section| source.find(&[section.into()]).depth > 0)
        });
        self.sources.append(&mut other.sources);
    }

    /// Merges the files that `source` includes, and then `source` over them. `including` holds the
    /// files whose includes have led here.
    fn merge_source(
        &mut self,
        source: Source,
        including: &mut Vec<PathBuf>,
    ) -> Result<(), LoadError> {
        let mut table = source.parse()?;
        let error = |message: &str| source.error_at(source.find(&[INCLUDE.into()]).offset, message);
        let names: Vec<PathBuf> = match table.remove(INCLUDE) {
            Some(names) => names
                .try_into()
                .map_err(|_| error("`include` is a list of files, such as [\"rig.toml\"]"))?,
            None => Vec::new(),
        };
        for name in names {
            let included = Source::open(&name, &source.folder).map_err(|why| error(&why))?;
            let identity = source.folder.join(&name).canonicalize().unwrap_or(name);
            if including.contains(&identity) {
                return Err(error(&format!("{} includes itself", included.label)));
            }
            self.include_count += 1;
            if self.include_count > MAX_INCLUDES {
                return Err(error(&format!("a scenario can include at most {MAX_INCLUDES} files")));
            }
            including.push(identity);
            self.merge_source(included, including)?;
            including.pop();
        }
        merge(&mut self.table, table);
        self.sources.push(source);
        Ok(())
    }

    /// Parses the top-level sections that `sections` names, and no others.
    pub fn parse_sections<T: DeserializeOwned>(&self, sections: &[&str]) -> Result<T, LoadError> {
        self.parse(|section| sections.contains(&section))
    }

    /// Parses every top-level key that is not the rig's.
    pub(crate) fn parse_simulation<T: DeserializeOwned>(&self) -> Result<T, LoadError> {
        self.parse(|section| !self.rig_sections.contains(&section))
    }

    fn parse<T: DeserializeOwned>(&self, is_wanted: impl Fn(&str) -> bool) -> Result<T, LoadError> {
        let wanted = self.table.iter().filter(|(key, _)| is_wanted(key));
        let table: Table = wanted.map(|(key, value)| (key.clone(), value.clone())).collect();
        let other_keys = [&[INCLUDE], &self.rig_sections[..]].concat();
        parse_keys(table, &other_keys).map_err(|mut error| {
            if let Some(section) = self.intended_section(&error.key) {
                error.message += &format!("; or did you mean `{section}`?");
            }
            self.locate(&error)
        })
    }

    /// A typing mistake in the name of `[entity.NAME]` or the like makes a new section, which then
    /// lacks its keys. This finds the sibling section that was probably meant.
    fn intended_section(&self, key: &[String]) -> Option<String> {
        let [parent, name] = key else { return None };
        let siblings = self.table.get(parent)?.as_table()?;
        if !siblings.get(name)?.is_table() {
            return None;
        }
        let intended = probable_typo_of(name, siblings.keys().map(String::as_str))?;
        Some(format!("{parent}.{intended}"))
    }

    /// Turns an error about a key into one that gives the key's file and line.
    pub fn locate(&self, error: &KeyError) -> LoadError {
        let location = self.location(&error.key);
        // A top-level key that is pasted at the end of a file falls into the file's last section.
        if let Some((name, section @ [_, ..])) = error.key.split_last()
            && (name == INCLUDE || self.rig_sections.contains(&name.as_str()))
            && error.message.starts_with(&format!("unknown key `{name}`"))
        {
            return LoadError(format!(
                "{location}: [{}] has no key `{name}`; the scenario's own goes above the first [section]",
                section.join(".").escape_debug()
            ));
        }
        LoadError(format!("{location}: {}", error.message))
    }

    /// Returns `FILE:LINE` for the text that gives `key` its value.
    pub(crate) fn location(&self, key: &[String]) -> String {
        let source = self.source_of(key);
        source.location(source.find(key).offset)
    }

    /// Returns the name of the file that gives `key` its value.
    pub fn file_of(&self, key: &[impl ToString]) -> &str {
        &self.source_of(&owned_key(key)).label
    }

    /// Returns the folder of the file that gives `key` its value. A path is relative to that folder.
    pub fn folder_of(&self, key: &[impl ToString]) -> PathBuf {
        self.source_of(&owned_key(key)).folder.clone()
    }

    /// Returns the last of the sources that have the most levels of `key`.
    fn source_of(&self, key: &[String]) -> &Source {
        // A list is replaced whole, so the source that has the list has all its items.
        let key_of_list = key.split(|level| level.starts_with('[')).next().unwrap_or(key);
        let source = self.sources.iter().max_by_key(|source| source.find(key_of_list).depth);
        source.expect("a document that has keys has a source")
    }
}

pub(crate) fn owned_key(key: &[impl ToString]) -> Vec<String> {
    key.iter().map(ToString::to_string).collect()
}

/// Merges tables key by key. Any other value in `overlay` replaces the one in `base`.
fn merge(base: &mut Table, overlay: Table) {
    for (key, value) in overlay {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(overlay)) => merge(base, overlay),
            (_, value) => {
                base.insert(key, value);
            }
        }
    }
}
