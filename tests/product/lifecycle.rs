//! How a backend starts, ends, stalls and starts again.

use crate::support::{IRONBIRD, Rig, Signal, wait_until};

#[test]
fn interrupt_and_terminate_print_the_table_and_leave_nothing_behind() {
    for ending in [Signal::INT, Signal::TERM] {
        let rig = Rig::new();
        let backend = rig.fly("run");
        assert_eq!(rig.bus_files().len(), 2);
        let ended = backend.end_by(ending);
        ended.assert_status(0);
        ended.assert_stdout_contains("p99.9");
        ended.assert_stdout_contains("real-time budget");
        assert_eq!(rig.bus_files(), Vec::<std::path::PathBuf>::new());
    }
}

#[test]
fn second_backend_is_refused_by_name_and_harms_nothing() {
    let rig = Rig::new();
    let _first = rig.fly("run");
    let second = rig.run("run");
    second.assert_status(1);
    second.assert_stderr_contains(&format!("bus `{}` already has a running backend", rig.bus));
    rig.wait_for_frames();
}

#[test]
fn killed_backend_restarts_and_its_watcher_finds_it() {
    let rig = Rig::new();
    let first = rig.fly("run");
    let watcher = rig.start("watch sim.entity_count --json --hz 50");
    wait_until("a line", || watcher.stdout().contains("{\"sim.entity_count\":1}\n"));
    first.end_by(Signal::KILL);
    let orphaned = rig.run("get sim.frame");
    orphaned.assert_status(1);
    assert_eq!(orphaned.stdout, "");
    orphaned.assert_stderr_contains("no backend is running");
    let _second = rig.fly("run --set entity.second.type=trainer");
    wait_until("a line from the new backend", || watcher.stdout().contains(":2}\n"));
}

#[test]
fn stalled_loop_counts_what_it_missed_and_is_never_shown_as_live() {
    let rig = Rig::new();
    let backend = rig.fly("run --report r.json --enforce");
    let watcher = rig.start("watch sim.frame");
    wait_until("a line", || !watcher.stdout().is_empty());
    backend.signal(Signal::STOP);
    watcher.wait_for_stderr("is not publishing");
    rig.run("get sim.frame").assert_status(1);
    backend.signal(Signal::CONT);
    rig.wait_for_frames();
    backend.end_by(Signal::INT).assert_status(3);
    let report = rig.json("r.json");
    let frames = report["frames"].as_u64().unwrap();
    let missed = report["missed"].as_u64().unwrap();
    let skipped = report["skipped"].as_u64().unwrap();
    assert!(missed > skipped, "{report}");
    assert!(skipped > 0, "{report}");
    assert_eq!(report["latency_us"]["wake"]["count"], frames + skipped);
}

#[test]
fn refused_real_time_is_reported_once_with_its_remedy_and_the_run_goes_on() {
    let rig = Rig::new();
    let mut arguments = vec!["--rtprio=0", "--memlock=65536"];
    if rustix::process::geteuid().is_root() {
        arguments.extend(["setpriv", "--bounding-set=-sys_nice,-ipc_lock"]);
    }
    arguments.extend([IRONBIRD, "run", "--duration", "0.2", "--report", "r.json"]);
    let ended = rig.start_program("prlimit", &arguments).end();
    ended.assert_status(0);
    for remedy in ["rtprio 80", "memlock unlimited"] {
        assert_eq!(ended.stderr.matches(remedy).count(), 1, "{ended:?}");
    }
    assert_eq!(rig.json("r.json")["frames"], 200);
    assert!(rig.json("r.json")["realtime"]["fifo_priority"].is_null());
}

#[test]
fn crash_is_reported_and_a_reset_flies_again() {
    let rig = Rig::new();
    let backend = rig.fly("run --set entity.ownship.altitude_m=10");
    rig.succeed("set ownship.controls.pitch -1");
    backend.wait_for_stderr("warning: `ownship` has crashed");
    assert_eq!(rig.get("ownship.crashed"), 1.0);
    rig.succeed("set sim.reset true");
    assert_eq!(rig.get("ownship.crashed"), 0.0);
}

/// The command runs in a mount namespace of its own, where `/dev/shm` is too small.
#[test]
#[ignore = "needs user namespaces"]
fn full_dev_shm_is_a_clear_error_and_leaves_nothing_in_namespaces() {
    let rig = Rig::new();
    let script =
        "mount -t tmpfs -o size=64k none /dev/shm && { \"$0\" run; echo $?; ls /dev/shm; }";
    let ended = rig.start_program("unshare", &["-rm", "sh", "-c", script, IRONBIRD]).end();
    assert_eq!(ended.stdout, "1\n", "{ended:?}");
    assert!(ended.stderr.starts_with("error: /dev/shm has no room for the"), "{ended:?}");
}
