//! Checks the files of a FOM's modules, and puts each after those that it depends on. OpenRTI refuses
//! a module that uses a data type which it has not read yet.

use std::path::{Path, PathBuf};

use ironbird_world::text_file;
use roxmltree::{Document, Node, ParsingOptions};

const MAX_MODULE_MIB: u64 = 32;
const MAX_MODULES: usize = 256;
const NAMESPACE_ENDING: &str = "IEEE1516-2010";

struct Module {
    path: PathBuf,
    name: String,
    /// The names of the modules that must come first.
    dependencies: Vec<String>,
}

fn children<'a>(node: Node<'a, 'a>, name: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children().filter(move |child| child.tag_name().name() == name)
}

fn child_text<'a>(node: Node<'a, 'a>, name: &'a str) -> &'a str {
    children(node, name).next().and_then(|child| child.text()).unwrap_or_default().trim()
}

impl Module {
    fn read(path: &Path) -> Result<Self, String> {
        let text = text_file::read_xml(path, MAX_MODULE_MIB).map_err(|why| why.to_string())?;
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(&text, options)
            .map_err(|why| format!("it is not XML ({why})"))?;
        let root = document.root_element();
        let is_of_2010 =
            root.tag_name().namespace().is_some_and(|uri| uri.ends_with(NAMESPACE_ENDING));
        if root.tag_name().name() != "objectModel" || !is_of_2010 {
            return Err("it is not a FOM module of IEEE 1516-2010".into());
        }
        let mut module = Self {
            path: std::path::absolute(path).map_err(|why| why.to_string())?,
            name: String::new(),
            dependencies: Vec::new(),
        };
        if let Some(identification) = children(root, "modelIdentification").next() {
            module.name = child_text(identification, "name").into();
            for reference in children(identification, "reference") {
                let name = child_text(reference, "identification");
                if child_text(reference, "type") == "Dependency" && !name.is_empty() {
                    module.dependencies.push(name.into());
                }
            }
        }
        Ok(module)
    }

    /// SISO's modules leave the standard's number off the names by which they refer to each other.
    fn depends_on(&self, other: &Self) -> bool {
        self.dependencies.iter().any(|name| other.name.ends_with(name))
    }
}

/// Returns the absolute paths of the modules, in an order in which an RTI can read them.
pub(super) fn in_loading_order(paths: &[PathBuf]) -> Result<Vec<PathBuf>, String> {
    if !(1..=MAX_MODULES).contains(&paths.len()) {
        return Err(format!("`fom` must list the files of 1 to {MAX_MODULES} FOM modules"));
    }
    let mut waiting = Vec::new();
    for path in paths {
        let module = Module::read(path);
        waiting.push(module.map_err(|why| format!("cannot use {}: {why}", path.display()))?);
    }
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_ready = |module: &Module| !waiting.iter().any(|other| module.depends_on(other));
        // Modules that depend on each other stay in the user's order.
        let next = waiting.iter().position(is_ready).unwrap_or(0);
        ordered.push(waiting.remove(next).path);
    }
    Ok(ordered)
}
