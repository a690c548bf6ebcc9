//! Finds the headers and the libraries in the folder of an RTI. Each vendor lays that out in its own way.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

const FACTORY_HEADER: &str = "RTI/RTIambassadorFactory.h";
/// An RTI may have the headers of older standards too, under the same names.
const NAMESPACE: &str = "rti1516e";
/// Portico and Pitch have the first name, and OpenRTI has the second.
const LIBRARY_NAMES: [&str; 2] = ["librti1516e64.so", "librti1516e.so"];
/// An RTI that is written in Java needs the folder of a Java runtime that holds this.
const JAVA_LIBRARY_PATHS: [&str; 2] = ["lib/server/libjvm.so", "lib/amd64/server/libjvm.so"];

pub(super) struct Installation {
    pub(super) folder: PathBuf,
    pub(super) include_folder: PathBuf,
    /// The RTI's library, and then that of its logical time if it has one.
    pub(super) libraries: Vec<PathBuf>,
    /// The folders in which those libraries find the ones that they need.
    pub(super) library_folders: Vec<PathBuf>,
}

/// Each of `roots` and the folders directly in it. Among names such as `gcc4` and `gcc8`, the newest
/// comes first.
fn folders_in(folder: &Path, roots: &[&str]) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for root in roots {
        let walk = WalkDir::new(folder.join(root)).max_depth(1).sort_by(|one, other| {
            natord::compare(
                &other.file_name().to_string_lossy(),
                &one.file_name().to_string_lossy(),
            )
        });
        folders.extend(walk.into_iter().flatten().map(walkdir::DirEntry::into_path));
    }
    folders
}

fn has_headers(folder: &Path) -> bool {
    let header = std::fs::read(folder.join(FACTORY_HEADER));
    header.is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(NAMESPACE))
}

/// The runtime that comes with the RTI is preferred to the one that `JAVA_HOME` names.
fn java_library_folder(folder: &Path) -> Option<PathBuf> {
    let mut homes = vec![folder.join("jre")];
    homes.extend(std::env::var_os("JAVA_HOME").map(PathBuf::from));
    let mut candidates =
        homes.iter().flat_map(|home| JAVA_LIBRARY_PATHS.map(|path| home.join(path)));
    Some(candidates.find(|path| path.is_file())?.parent()?.into())
}

impl Installation {
    pub(super) fn find(folder: &Path) -> Result<Self, String> {
        let shown = folder.display();
        let folder =
            folder.canonicalize().map_err(|why| format!("there is no RTI in {shown}: {why}"))?;
        let include_folder = folders_in(&folder, &["include"])
            .into_iter()
            .find(|candidate| has_headers(candidate))
            .ok_or_else(|| {
                format!(
                    "there is no RTI for IEEE 1516-2010 in {shown}: its `include` has no {FACTORY_HEADER} of that standard"
                )
            })?;
        let library = folders_in(&folder, &["lib", "lib64"])
            .into_iter()
            .flat_map(|candidate| LIBRARY_NAMES.map(|name| candidate.join(name)))
            .find(|path| path.is_file())
            .ok_or_else(|| {
                format!(
                    "there is no RTI for IEEE 1516-2010 in {shown}: its `lib` has no {}",
                    LIBRARY_NAMES.join(" or ")
                )
            })?;

        let library_name = library.file_name().unwrap_or_default().to_string_lossy();
        let time_library = library.with_file_name(library_name.replace("rti", "fedtime"));
        let mut library_folders = Vec::from_iter(library.parent().map(PathBuf::from));
        library_folders.extend(java_library_folder(&folder));
        let mut libraries = vec![library];
        if time_library.is_file() {
            libraries.push(time_library);
        }
        Ok(Self { folder, include_folder, libraries, library_folders })
    }
}
