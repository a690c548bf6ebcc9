//! A scenario's files and overrides as one table that can still say where each key came from.

use std::cell::OnceCell;
use std::io;
use std::path::{Path, PathBuf};

use ironbird_io::text_file;
use ironbird_world::config::{KeyError, parse_keys, slip_for, unknown};
use serde::de::DeserializeOwned;

use toml::{Table, Value};

use super::builtin::{SCENARIOS, without_prefix};
use super::positions::Positions;
use super::recorded::RIG;
use crate::arguments::typed_value;
use crate::failure::Failure;

const MAX_FILE_MIB: u64 = 1;
const MAX_FILES: usize = 64;

/// A file, a built-in scenario or one `--set`.
struct Source {
    label: String,
    has_lines: bool,
    /// What its paths are relative to.
    folder: PathBuf,
    text: String,
    positions: OnceCell<Positions>,
}

impl Source {
    fn new(label: String, folder: PathBuf, text: String) -> Self {
        Self { label, has_lines: true, folder, text, positions: OnceCell::new() }
    }

    /// A file, or else a built-in scenario, as named from `folder`.
    fn open(name: &Path, folder: &Path) -> Result<Self, String> {
        let path = folder.join(name);
        let builtin = SCENARIOS.iter().find(|(known, _)| without_prefix(name) == Path::new(known));
        let (label, text) = match builtin.filter(|_| !path.is_file()) {
            Some((name, text)) => (format!("built-in {name}"), text.to_string()),
            None => (
                path.display().to_string(),
                text_file::read(&path, MAX_FILE_MIB).map_err(|error| unreadable(&path, &error))?,
            ),
        };
        Ok(Self::new(label, path.parent().unwrap_or(folder).into(), text))
    }

    fn from_override(argument: &str) -> Result<Self, String> {
        let label = format!("--set {argument}");
        let (key, value) =
            argument.split_once('=').ok_or(format!("{label}: write it as KEY=VALUE"))?;
        let value = typed_value(value);
        Ok(Self {
            has_lines: false,
            ..Self::new(label, PathBuf::new(), format!("{key} = {value}"))
        })
    }

    fn place(&self, offset: usize) -> String {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        if self.has_lines { format!("{}:{line}", self.label) } else { self.label.clone() }
    }

    fn fault(&self, offset: usize, message: &str) -> Failure {
        Failure::BadInput(format!("{}: {message}", self.place(offset)))
    }

    fn parse(&self) -> Result<Table, Failure> {
        self.text.parse().map_err(|error: toml::de::Error| {
            let offset = error.span().map_or(0, |span| span.start);
            self.fault(offset, &explain_syntax(error.message(), &self.text, offset))
        })
    }

    /// How many levels of `key` this source has, and the offset of the last of them.
    fn find(&self, key: &[String]) -> (usize, usize) {
        self.positions.get_or_init(|| Positions::of(&self.text)).find(key)
    }
}

fn unreadable(path: &Path, error: &io::Error) -> String {
    let bare_word = path.extension().is_none() && path.components().count() == 1;
    if bare_word && error.kind() == io::ErrorKind::NotFound {
        let names = SCENARIOS.iter().map(|(name, _)| *name);
        let message = unknown("scenario", &path.to_string_lossy(), names.clone());
        if message.ends_with('?') {
            return message;
        }
        format!("{message}; the built-in ones are {}", names.collect::<Vec<_>>().join(", "))
    } else {
        format!("cannot read {}: {error}", path.display())
    }
}

#[derive(Default)]
pub(super) struct Document {
    pub(super) table: Table,
    /// Later ones override earlier ones.
    sources: Vec<Source>,
    includes: usize,
}

impl Document {
    pub(super) fn load(scenario: &Path, overrides: &[String]) -> Result<Self, Failure> {
        let mut document = Self::default();
        document.add(
            Source::open(scenario, Path::new("")).map_err(Failure::BadInput)?,
            &mut Vec::new(),
        )?;
        document.overridden(overrides)
    }

    /// The built-in scenario `show`, with the show at `path`.
    pub(super) fn of_show(path: &Path) -> Result<Self, Failure> {
        let (name, text) = SCENARIOS.iter().find(|own| own.0 == "show").expect("it is built in");
        Self::embedded(format!("built-in {name}"), text)?
            .overridden(&[format!("show.file={}", Value::from(&*path.to_string_lossy()))])
    }

    pub(super) fn overridden(mut self, overrides: &[String]) -> Result<Self, Failure> {
        for argument in overrides {
            self.add(Source::from_override(argument).map_err(Failure::BadInput)?, &mut Vec::new())?;
        }
        Ok(self)
    }

    /// If it has no entity, the same on top of the default scenario.
    pub(super) fn with_an_entity(mut self) -> Result<Self, Failure> {
        if !self.table.contains_key("entity") {
            let (name, text) = SCENARIOS[0];
            let mut default = Self::embedded(format!("built-in {name}"), text)?;
            merge(&mut default.table, self.table);
            default.sources.append(&mut self.sources);
            return Ok(default);
        }
        Ok(self)
    }

    /// Takes `sections` from `other`, in the place of its own.
    pub(super) fn graft(&mut self, mut other: Self, sections: &[&str]) {
        self.table.retain(|key, _| !sections.contains(&key));
        self.table.extend(sections.iter().filter_map(|&key| other.table.remove_entry(key)));
        // Only those of its sources count that have such a section.
        other.sources.retain(|source| sections.iter().any(|&key| source.find(&[key.into()]).0 > 0));
        self.sources.append(&mut other.sources);
    }

    /// One file by itself, or else a built-in scenario.
    pub(super) fn lone(name: &Path) -> Result<Self, Failure> {
        Self::of(Source::open(name, Path::new("")).map_err(Failure::BadInput)?)
    }

    /// Text that is in no file.
    pub(super) fn embedded(label: String, text: &str) -> Result<Self, Failure> {
        Self::of(Source::new(label, PathBuf::new(), text.into()))
    }

    fn of(source: Source) -> Result<Self, Failure> {
        Ok(Self { table: source.parse()?, sources: vec![source], includes: 0 })
    }

    /// Merges what `source` includes, and then `source` over that. `within` holds the files that
    /// led here.
    fn add(&mut self, source: Source, within: &mut Vec<PathBuf>) -> Result<(), Failure> {
        let mut table = source.parse()?;
        let fault = |message: &str| source.fault(source.find(&["include".into()]).1, message);
        let names = table.remove("include").map_or(Ok(Vec::<PathBuf>::new()), Value::try_into);
        for name in
            names.map_err(|_| fault("`include` is a list of files, such as [\"rig.toml\"]"))?
        {
            let included = Source::open(&name, &source.folder).map_err(|why| fault(&why))?;
            let identity = source.folder.join(&name).canonicalize().unwrap_or(name);
            self.includes += 1;
            if within.contains(&identity) {
                return Err(fault(&format!("{} includes itself", included.label)));
            } else if self.includes > MAX_FILES {
                return Err(fault(&format!("a scenario can include at most {MAX_FILES} files")));
            }
            within.push(identity);
            self.add(included, within)?;
            within.pop();
        }
        merge(&mut self.table, table);
        self.sources.push(source);
        Ok(())
    }

    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        parse_keys(self.table.clone(), &["include"]).map_err(|mut error| {
            // A slip in a section's name makes a new section, which then lacks its keys.
            if let [section, name] = &error.key[..]
                && let Some(Value::Table(siblings)) = self.table.get(section)
                && siblings.get(name).is_some_and(Value::is_table)
                && let Some(meant) = slip_for(name, siblings.keys().map(String::as_str))
            {
                error.message += &format!("; or did you mean `{section}.{meant}`?");
            }
            self.fault(&error)
        })
    }

    /// The source whose value of `key` counts, and the key's offset there.
    fn locate(&self, key: &[String]) -> (&Source, usize) {
        // A list is replaced whole, so the source that has it has all its items.
        let whole = key.split(|level| level.starts_with('[')).next().unwrap_or(key);
        let source = self.sources.iter().max_by_key(|source| source.find(whole).0);
        let source = source.expect("the scenario is a source");
        (source, source.find(key).1)
    }

    pub(super) fn fault(&self, error: &KeyError) -> Failure {
        let place = self.place(&error.key);
        // A line that is pasted at the end of a file falls into its last section.
        Failure::BadInput(match error.key.split_last() {
            Some((name, section @ [_, ..]))
                if (name == "include" || RIG.contains(&&**name))
                    && error.message.starts_with(&format!("unknown key `{name}`")) =>
            {
                format!(
                    "{place}: [{}] has no key `{name}`; the scenario's own goes above the first [section]",
                    section.join(".").escape_debug()
                )
            }
            _ => format!("{place}: {}", error.message),
        })
    }

    /// The file and line that give `key` its value.
    pub(super) fn place(&self, key: &[String]) -> String {
        let (source, offset) = self.locate(key);
        source.place(offset)
    }

    /// The name of the file that gives `key` its value.
    pub(super) fn file(&self, key: &[&str]) -> &str {
        &self.source(key).label
    }

    /// The folder of the file that gives `key` its value.
    pub(super) fn folder(&self, key: &[impl ToString]) -> PathBuf {
        self.source(key).folder.clone()
    }

    fn source(&self, key: &[impl ToString]) -> &Source {
        let key: Vec<_> = key.iter().map(ToString::to_string).collect();
        self.locate(&key).0
    }
}

/// Tables merge key by key; any other value is replaced.
fn merge(under: &mut Table, over: Table) {
    for (key, value) in over {
        match (under.get_mut(&key), value) {
            (Some(Value::Table(under)), Value::Table(over)) => merge(under, over),
            (_, value) => _ = under.insert(key, value),
        }
    }
}

/// Text copied from a page or a word processor can look right and still not be TOML.
fn explain_syntax(message: &str, text: &str, offset: usize) -> String {
    let before = &text[..text.floor_char_boundary(offset)];
    let line = text[before.rfind('\n').map_or(0, |end| end + 1)..].lines().next().unwrap_or("");
    if line.contains('\u{a0}') {
        format!("{message}; the line has a no-break space, so type its spaces again")
    } else if line.contains(['“', '”', '‘', '’']) {
        format!("{message}; the line has curly quotes, so type its quotes again")
    } else if message == "duplicate key" {
        format!("{message}; the file has it already, so join the two")
    } else {
        message.into()
    }
}
