//! The database of entity types: where each is written, and which is its parent.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use ironbird_world::config::{KeyError, unknown};
use toml::{Table, Value};

use super::Keys;
use super::builtin::{Shelf, TYPES, remark_if_hidden, without_prefix};
use super::document::Document;
use super::inheritance::{Layer, Resolved};
use crate::failure::Failure;
use crate::{Plugins, model_file};

const DEEPEST: usize = 32;

pub(super) fn is_file_name(name: &str) -> bool {
    crate::output_file::has_extension(name.as_ref(), "toml")
}

/// Where a type is written.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Home {
    /// Its name and its text.
    BuiltIn(&'static str, &'static str),
    /// The scenario's `[type.NAME]`.
    Section(String),
    File(PathBuf),
}

impl Home {
    /// What `entity.create` calls it.
    pub(super) fn name(&self) -> String {
        match self {
            Self::BuiltIn(name, _) => name.to_string(),
            Self::Section(name) => name.clone(),
            Self::File(path) => path.file_stem().unwrap_or_default().to_string_lossy().into(),
        }
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(one), Self::File(two)) if one != two => {
                one.canonicalize().is_ok_and(|one| two.canonicalize().is_ok_and(|two| one == two))
            }
            _ => self == other,
        }
    }
}

/// The types that a scenario can name.
pub(super) struct Types {
    scenario: Rc<Document>,
    sections: Table,
    built_in: Shelf,
}

impl Types {
    /// A recording has its own copies of the built-in types, and must not see this build's.
    pub(super) fn new(scenario: Rc<Document>, sections: Table, is_recorded: bool) -> Self {
        Self { scenario, sections, built_in: if is_recorded { &[] } else { TYPES } }
    }

    /// The scenario's sections, and the built-in types that they do not stand in for.
    pub(super) fn named(&self) -> impl Iterator<Item = Home> {
        let built_in = self.built_in.iter().filter(|(name, _)| !self.sections.contains_key(*name));
        let sections = self.sections.keys().cloned().map(Home::Section);
        sections.chain(built_in.map(|(name, text)| Home::BuiltIn(name, text)))
    }

    /// Whether a section names this type as its parent, so that it need not be complete.
    pub(super) fn is_inherited(&self, name: &str) -> bool {
        self.sections.values().any(|keys| keys.get("parent").and_then(Value::as_str) == Some(name))
    }

    /// Finds a type by a name, or by a path from `folder`.
    pub(super) fn find(&self, name: &str, folder: &Path) -> Result<Home, String> {
        if is_file_name(name) {
            let path = folder.join(name);
            let opened = std::fs::File::open(&path).map(drop);
            return match opened {
                Ok(()) => Ok(Home::File(path)),
                Err(why) => Err(format!("cannot read {}: {why}", path.display())),
            };
        }
        self.named().find(|home| home.name() == name).ok_or_else(|| {
            let names: Vec<_> = self.named().map(|home| home.name()).collect();
            match folder.join(format!("{name}.toml")).is_file() {
                true => {
                    format!("unknown type `{0}`; did you mean `{0}.toml`?", name.escape_debug())
                }
                false => unknown("type", name, names.iter().map(String::as_str)),
            }
        })
    }

    fn open(&self, home: Home) -> Result<Layer, Failure> {
        let document = match &home {
            Home::BuiltIn(name, text) => Document::embedded(format!("built-in {name}"), text)?,
            Home::File(path) => Document::lone(path)?,
            Home::Section(name) => {
                let (document, prefix) = (self.scenario.clone(), vec!["type".into(), name.clone()]);
                let table = self.sections[name].as_table().cloned();
                let stray =
                    KeyError { key: prefix.clone(), message: "write it as [type.NAME]".into() };
                let table = table.ok_or_else(|| document.fault(&stray))?;
                return Ok(Layer { home, document, prefix, table });
            }
        };
        Ok(Layer {
            home,
            prefix: Vec::new(),
            table: document.table.clone(),
            document: document.into(),
        })
    }

    /// A section that has a built-in type's name adds to that type, unless it says otherwise.
    fn parent(&self, layer: &Layer) -> Result<Option<Home>, String> {
        let shadowed =
            self.built_in.iter().find(|(name, _)| layer.home == Home::Section(name.to_string()));
        let shadowed = shadowed.map(|(name, text)| Home::BuiltIn(name, text));
        match layer.table.get("parent").map(Value::as_str) {
            None => Ok(shadowed),
            Some(Some(name)) if shadowed.as_ref().is_some_and(|own| own.name() == name) => {
                Ok(shadowed)
            }
            Some(Some(name)) => {
                self.find(name, &layer.document.folder(&layer.key(&["parent"]))).map(Some)
            }
            Some(None) => Err("`parent` must be a string: a type's name, or a file".into()),
        }
    }

    pub(super) fn resolve(&self, home: Home) -> Result<Resolved, Failure> {
        let mut layers = vec![self.open(home)?];
        loop {
            let last = &layers[layers.len() - 1];
            let refuse = |why| last.fault(KeyError::at("parent", why));
            let Some(parent) = self.parent(last).map_err(refuse)? else { break };
            if let Some(first) = layers.iter().position(|layer| layer.home.is(&parent)) {
                let circle = layers[first..].iter().map(|layer| &layer.home).chain([&parent]);
                let circle: Vec<_> = circle.map(Home::name).collect();
                return Err(refuse(format!(
                    "these types inherit in a circle: {}",
                    circle.join(" from ")
                )));
            } else if layers.len() == DEEPEST {
                return Err(refuse(format!("a type may have {DEEPEST} generations")));
            }
            layers.push(self.open(parent)?);
        }
        Resolved::of(layers)
    }
}

/// Whether `name` is an entity type rather than a scenario.
pub(crate) fn is_type(name: &Path) -> bool {
    let built_in =
        TYPES.iter().any(|(known, _)| without_prefix(name) == Path::new(known)) && !name.exists();
    let is_of_type = |file: Document| {
        let has_lineage = ["kind", "parent"].iter().any(|key| file.table.contains_key(*key));
        has_lineage || super::schema::has_keys_of_a_type(&file.table)
    };
    Document::lone(name).map_or(built_in, is_of_type)
}

/// Resolves and checks the type called `name`, as `scenario` would see it.
pub(crate) fn resolve_type(
    name: &str,
    scenario: Option<&Path>,
    overrides: &[String],
    plugins: &Plugins,
) -> Result<Resolved, Failure> {
    let document = match scenario {
        Some(scenario) => Document::load(scenario, overrides),
        None => Document::embedded(String::new(), "")?.overridden(overrides),
    };
    let document = Rc::new(document?);
    let keys: Keys = document.parse()?;
    let types = Types::new(document.clone(), keys.types, false);
    let entity = keys.entity.iter().find(|(_, config)| config.type_name == name);
    let folder = entity.map(|(entity, _)| document.folder(&["entity", entity, "type"]));
    let path = Path::new(name);
    let home = if scenario.is_none() && path.is_file() {
        remark_if_hidden(path);
        Home::File(path.into())
    } else {
        types
            .find(&without_prefix(path).to_string_lossy(), &folder.unwrap_or_default())
            .map_err(Failure::BadInput)?
    };
    let resolved = types.resolve(home)?;
    super::overrides::refuse(overrides, |key| {
        let acts = matches!(key, ["type", section, ..] if resolved.has_section(section));
        (!acts).then(|| format!("that is no key of the type `{name}`; those of a named type are set as type.NAME.KEY"))
    })?;
    resolved
        .build(|file| model_file::load(file.as_ref()))?
        .check(&plugins.components)
        .map_err(|error| resolved.fault(error))?;
    resolved.model()?;
    Ok(resolved)
}
