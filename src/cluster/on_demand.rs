//! What a command without the cluster does when it needs one: it has its checkout build the whole
//! command, and continues as that, with the same process id and arguments.
//!
//! Callers come here before they make a bus, a file or a thread, since nothing is dropped.

use std::convert::Infallible;
use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ironbird_bus::{BusName, Factory};
use tracing::info;

use crate::arguments::MirrorArguments;
use crate::failure::Failure;
use crate::plugins::Plugins;
use crate::rig::Cluster;

/// `scripts/build` sets these two. A plug-in crate that has turned the feature off has neither, and
/// must not continue as a command that lacks its plug-ins.
const BUILD_SCRIPT: Option<&str> = option_env!("IRONBIRD_BUILD_SCRIPT");
const TARGET_FOLDER: Option<&str> = option_env!("IRONBIRD_TARGET_FOLDER");

pub(super) fn server_factory(_: &BusName, _: &Cluster) -> Result<Factory, Failure> {
    match restart_with_cluster()? {}
}

pub(crate) fn mirror(_: &BusName, _: MirrorArguments, _: &Plugins) -> Result<(), Failure> {
    match restart_with_cluster()? {}
}

fn restart_with_cluster() -> Result<Infallible, Failure> {
    let (Some(script), Some(target_folder)) = (BUILD_SCRIPT, TARGET_FOLDER) else {
        return Err(Failure::failed(
            "this command was built without clusters; turn on the `cluster` feature of `ironbird`",
        ));
    };
    info!("compiling support for clusters, which takes a few minutes and is done only once");
    let command = build(script, target_folder).map_err(|why| {
        Failure::Failed(format!(
            "cannot add support for clusters: {why}. Run `scripts/build --cluster` in the \
             checkout, and use the command that it makes"
        ))
    })?;
    if env::args_os().skip(1).any(|argument| is_pipe(argument.as_ref())) {
        return Err(Failure::failed(
            "support for clusters is ready, but a pipe cannot be read twice; run the command again",
        ));
    }
    let error = Command::new(&command).args(env::args_os().skip(1)).exec();
    Err(Failure::Failed(format!("cannot start {}: {error}", command.display())))
}

/// Builds the whole command, and returns its path. Cargo's lock makes a second caller wait for the first.
fn build(script: &str, target_folder: &str) -> Result<PathBuf, String> {
    let output = Command::new(script)
        .arg("--cluster")
        .env("CARGO_TARGET_DIR", target_folder)
        .stderr(Stdio::inherit())
        .output()
        .map_err(|error| format!("cannot run {script}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{script} has failed ({})", output.status));
    }
    Ok(OsStr::from_bytes(output.stdout.trim_ascii_end()).into())
}

fn is_pipe(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.file_type().is_fifo())
}
