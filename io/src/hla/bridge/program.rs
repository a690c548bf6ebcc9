//! The bridge's executable, which is compiled once for each RTI and kept in the user's cache.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tracing::info;

use super::installation::Installation;

const SOURCE: &str = include_str!("bridge.cpp");
/// The headers of IEEE 1516-2010 use `auto_ptr` and exception specifications, which C++17 removed.
const COMPILER_FLAGS: [&str; 4] = ["-std=c++14", "-O1", "-w", "-pthread"];
/// The first errors say what is wrong, and the rest only follow from them.
const MAX_SHOWN_ERROR_LINES: usize = 8;

pub(in crate::hla) struct BridgeProgram {
    executable: PathBuf,
    installation: Installation,
    /// The value of `LD_LIBRARY_PATH`, for the linker as for the bridge.
    library_path: OsString,
}

fn cache_folder() -> Result<PathBuf, String> {
    let configured =
        env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = configured
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .ok_or("there is no folder to keep the HLA bridge in; set XDG_CACHE_HOME")?;
    Ok(cache.join("ironbird"))
}

/// The name changes with the bridge's source and with the RTI, so an upgrade of either is compiled anew.
fn executable_name(installation: &Installation) -> String {
    let mut hasher = DefaultHasher::new();
    SOURCE.hash(&mut hasher);
    for library in &installation.libraries {
        library.hash(&mut hasher);
        fs::metadata(library).and_then(|metadata| metadata.modified()).ok().hash(&mut hasher);
    }
    format!("hla-bridge-{:016x}", hasher.finish())
}

impl BridgeProgram {
    /// Gives the bridge for the RTI that is installed in `folder`, and first compiles it if need be.
    pub(in crate::hla) fn for_rti(folder: &Path) -> Result<Self, String> {
        let installation = Installation::find(folder)?;
        let mut folders = installation.library_folders.clone();
        if let Some(inherited) = env::var_os("LD_LIBRARY_PATH").filter(|path| !path.is_empty()) {
            folders.extend(env::split_paths(&inherited));
        }
        let library_path = env::join_paths(folders)
            .map_err(|_| "libraries cannot be loaded from a folder whose path has a colon")?;
        let cache = cache_folder()?;
        let executable = cache.join(executable_name(&installation));
        let program = Self { executable, installation, library_path };
        if !program.executable.is_file() {
            program.compile(&cache)?;
        }
        Ok(program)
    }

    /// The executable appears whole or not at all, so two runs may compile at once.
    fn compile(&self, cache: &Path) -> Result<(), String> {
        let rti = self.installation.folder.display();
        info!("compiling the HLA bridge for the RTI in {rti}; this is done once");
        let cannot_write =
            |why| format!("cannot write the HLA bridge into {}: {why}", cache.display());
        fs::create_dir_all(cache).map_err(cannot_write)?;
        let workspace = tempfile::tempdir_in(cache).map_err(cannot_write)?;
        let source = workspace.path().join("bridge.cpp");
        let compiled = workspace.path().join("bridge");
        fs::write(&source, SOURCE).map_err(cannot_write)?;

        let compiler = env::var_os("CXX").filter(|name| !name.is_empty()).unwrap_or("c++".into());
        let mut command = Command::new(&compiler);
        command.args(COMPILER_FLAGS).arg("-I").arg(&self.installation.include_folder);
        command.arg(&source).args(&self.installation.libraries).arg("-o").arg(&compiled);
        command.env("LD_LIBRARY_PATH", &self.library_path).stdin(Stdio::null());
        let output = command.output().map_err(|why| {
            format!(
                "the HLA bridge needs a C++ compiler, and `{}` cannot be run: {why}. Install g++, or name another compiler in CXX",
                compiler.display()
            )
        })?;
        if !output.status.success() {
            let errors = String::from_utf8_lossy(&output.stderr);
            let first_lines: Vec<_> = errors.lines().take(MAX_SHOWN_ERROR_LINES).collect();
            return Err(format!(
                "the HLA bridge does not compile against the RTI in {rti}: {}",
                first_lines.join("; ")
            ));
        }
        fs::rename(&compiled, &self.executable).map_err(cannot_write)
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.executable);
        command.env("LD_LIBRARY_PATH", &self.library_path);
        // Portico finds its Java classes by this.
        command.env("RTI_HOME", &self.installation.folder);
        command
    }
}
