//! The command that a first `scripts/fly` builds, which has to add the cluster to itself.
//!
//! Its build script here is `./build`, which each test writes. `scripts/try-installs` runs the real
//! one.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::network::spare_endpoint;
use crate::support::{IRONBIRD, Process, Rig, Signal, built_path};

/// Returns the path of the command that was built without the cluster.
fn lean_command() -> String {
    built_path("ironbird-lean")
}

fn start_lean(rig: &Rig, arguments: &str) -> Process {
    rig.start_program(&lean_command(), &arguments.split(' ').collect::<Vec<_>>())
}

/// Makes a rig whose build script notes how it was called, and then runs the shell commands in
/// `rest`.
fn rig_that_builds(rest: &str) -> Rig {
    let rig = Rig::new();
    rig.write("build", format!("#!/bin/sh\necho \"$* $CARGO_TARGET_DIR\" >>calls\n{rest}"));
    fs::set_permissions(rig.path("build"), Permissions::from_mode(0o755)).unwrap();
    rig.write("calls", "");
    rig
}

/// Returns a line for each time that the rig's build script has run, with its arguments and its
/// target folder.
fn build_calls(rig: &Rig) -> String {
    rig.read_text("calls")
}

#[test]
#[ignore = "needs the lean command that scripts/test builds"]
fn run_replay_and_mirror_each_continue_as_the_whole_command_from_a_lean_build() {
    // A build script prints the path of the command that it has built.
    let print_whole_command = format!("echo '{IRONBIRD}'");
    let hub = rig_that_builds(&print_whole_command);
    let wall = rig_that_builds(&print_whole_command);
    let endpoint = spare_endpoint();
    let mirror = start_lean(&wall, &format!("mirror {endpoint} --headless --host wall"));
    // The recording would be refused if the first command had already made its file.
    for command in ["run --record flight.mcap", "replay flight.mcap --stay"] {
        let backend =
            start_lean(&hub, &format!("{command} --headless --set cluster.listen={endpoint}"));
        backend.wait_for_stderr("mirror `wall` has joined");
        // The signal is for the process that was started, so that must be the backend itself.
        backend.end_by(Signal::TERM).assert_status(0);
    }
    mirror.end_by(Signal::TERM).assert_stdout_contains("joins: ");
    assert_eq!(build_calls(&hub), "--cluster target\n".repeat(2));
    assert_eq!(build_calls(&wall), "--cluster target\n");
}

#[test]
#[ignore = "needs the lean command that scripts/test builds"]
fn only_serving_a_cluster_compiles_and_a_failure_leaves_nothing_from_a_lean_build() {
    let rig = rig_that_builds("exit 101");
    rig.write("s.toml", format!("include = ['circuit']\ncluster.listen = '{}'", spare_endpoint()));
    for (arguments, status) in [
        ("run --headless --unpaced --duration 0.1", 0),
        ("check s.toml", 0),
        ("run s.toml --set cluster.rate_hz=1", 2),
    ] {
        start_lean(&rig, arguments).end().assert_status(status);
    }
    assert_eq!(build_calls(&rig), "");

    let failed = start_lean(&rig, "run s.toml --record flight.mcap").end();
    failed.assert_status(1);
    failed.assert_stderr_contains("Run `scripts/build --cluster`");
    assert!(rig.bus_files().is_empty());
    assert!(!rig.path("flight.mcap").exists());
}

#[test]
#[ignore = "needs the lean command that scripts/test builds"]
fn scenario_in_a_pipe_is_not_flown_empty_from_a_lean_build() {
    let rig = rig_that_builds(&format!("echo '{IRONBIRD}'"));
    let script = format!(
        "echo 'cluster.listen = \"{}\"' | \"$0\" run /dev/stdin --headless --duration 0.1",
        spare_endpoint()
    );
    let ended = rig.start_program("sh", &["-c", &script, &lean_command()]).end();
    ended.assert_status(1);
    ended.assert_stderr_contains("run the command again");
}
