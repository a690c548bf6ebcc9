//! The command that a first `scripts/fly` builds, which has to add the cluster to itself.
//!
//! Its build script here is `./build`, which each test writes. `scripts/try-installs` runs the real one.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use crate::examples::built;
use crate::support::{IRONBIRD, Process, Rig, Signal};

fn lean_command() -> String {
    built("ironbird-lean")
}

fn start_lean(rig: &Rig, arguments: &str) -> Process {
    rig.start_program(&lean_command(), &arguments.split(' ').collect::<Vec<_>>())
}

/// A rig whose build script notes how it was called, and then does `rest`.
fn rig_that_builds(rest: &str) -> Rig {
    let rig = Rig::new();
    rig.write("build", format!("#!/bin/sh\necho \"$* $CARGO_TARGET_DIR\" >>calls\n{rest}"));
    fs::set_permissions(rig.path("build"), Permissions::from_mode(0o755)).unwrap();
    rig.write("calls", "");
    rig
}

fn calls(rig: &Rig) -> String {
    fs::read_to_string(rig.path("calls")).unwrap()
}

fn spare_endpoint() -> String {
    format!("tcp/{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap())
}

#[test]
#[ignore = "needs the lean command that scripts/test builds"]
fn run_replay_and_mirror_each_continue_as_the_whole_command_from_a_lean_build() {
    let [hub, wall] = [(); 2].map(|()| rig_that_builds(&format!("echo '{IRONBIRD}'")));
    let endpoint = spare_endpoint();
    let mirror = start_lean(&wall, &format!("mirror {endpoint} --headless --host wall"));
    // The recording would be refused if the first command had already made its file.
    for command in ["run --record flight.mcap", "replay flight.mcap --stay"] {
        let backend =
            start_lean(&hub, &format!("{command} --headless --set cluster.listen={endpoint}"));
        backend.expect("mirror `wall` has joined");
        // The signal is for the process that was started, so that must be the backend itself.
        assert_eq!(backend.end_by(Signal::TERM).code, Some(0));
    }
    assert!(mirror.end_by(Signal::TERM).out.contains("joins: "));
    assert_eq!(calls(&hub), "--cluster target\n".repeat(2));
    assert_eq!(calls(&wall), "--cluster target\n");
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
        assert_eq!(start_lean(&rig, arguments).end().code, Some(status), "{arguments}");
    }
    assert_eq!(calls(&rig), "");

    let failed = start_lean(&rig, "run s.toml --record flight.mcap").end();
    assert_eq!(failed.code, Some(1));
    assert!(failed.err.contains("Run `scripts/build --cluster`"), "{failed:?}");
    assert!(rig.leftovers().is_empty() && !rig.path("flight.mcap").exists());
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
    assert_eq!(ended.code, Some(1));
    assert!(ended.err.contains("run the command again"), "{ended:?}");
}
