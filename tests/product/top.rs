//! `top` and `doctor`.

use serde_json::Value;

use crate::support::pty::Board;
use crate::support::{IRONBIRD, Rig, Signal, figure, wait_for};

#[test]
fn top_shows_a_stopped_clients_age_and_a_devices_faults() {
    let rig = Rig::new();
    let mut board = Board::plug_in(&rig.path("port"));
    rig.write("s.toml", "include = ['circuit']\nserial.box = { port = 'port', inputs.x = { to = 'ownship.controls.roll', range = [-1, 1] } }");
    let backend = rig.fly("run s.toml --headless");
    backend.expect("is open");
    board.say("x=0.5\nrubbish\n");
    let watcher = rig.start("watch sim.frame");
    watcher.prints("sim.frame");
    watcher.signal(Signal::STOP);
    let all = wait_for("the age", || {
        let all: Value = serde_json::from_str(&rig.succeed("top --json")).unwrap();
        let is_old =
            |own: &Value| own["name"] == "ironbird" && own["read_age_us"].as_f64() > Some(1e6);
        (all["clients"].as_array()?.iter().any(is_old)
            && all["counts"]["serial.box.noise_lines"] == 1)
            .then_some(all)
    });
    assert!(figure(&all, "/measured_hz") > 0.0 && all["stages"][0]["name"] == "wake", "{all:#}");
    let text = rig.succeed("top");
    assert!(
        text.lines().any(|line| line.starts_with("serial.box") && line.contains("noise_lines 1"))
            && text.contains('█'),
        "{text}"
    );
}

#[test]
fn top_draws_in_a_terminal_and_leaves_it_as_it_was() {
    let rig = Rig::new();
    let (_backend, mut terminal) = (rig.fly("run --headless"), Board::plug_in(&rig.path("tty")));
    let top = rig.start_program(
        "setsid",
        &[
            "--wait",
            "bash",
            "-c",
            "exec <>tty >&0; stty cols 80 rows 24; \"$0\" top && stty -a",
            IRONBIRD,
        ],
    );
    terminal.is_sent("monitor");
    terminal.say("q");
    terminal.is_sent(" icanon");
    assert_eq!(top.end().code, Some(0));
}

#[test]
#[ignore = "needs user namespaces"]
fn doctor_finds_limits_that_are_really_there_and_gives_the_command_for_each_in_namespaces() {
    let rig = Rig::new();
    // In a user namespace of its own, even root has only its limits.
    let arguments = [
        "--user",
        "prlimit",
        "--rtprio=0",
        "--memlock=65536",
        IRONBIRD,
        "doctor",
        "--json",
        "--enforce",
    ];
    let ended = rig.start_program("unshare", &arguments).end();
    assert_eq!(ended.code, Some(3), "{ended:?}");
    let all: Value = serde_json::from_str(&ended.out).unwrap();
    let findings = all["findings"].as_array().unwrap();
    let has = |topic: &str, key: &str, text: &str| {
        findings.iter().any(|own| {
            own["topic"] == topic && own[key].as_str().is_some_and(|own| own.contains(text))
        })
    };
    assert!(
        has("priority", "fix", "rtprio 80")
            && has("memory lock", "fix", "memlock")
            && has("/dev/shm", "found", "MiB"),
        "{all:#}"
    );
    assert!(
        findings.iter().any(|own| own["topic"] == "OpenGL" && own["status"] != "problem"),
        "{all:#}"
    );
    for fix in findings
        .iter()
        .filter(|own| own["status"] != "good")
        .map(|own| own["fix"].as_str().unwrap())
    {
        assert_eq!(rig.start_program("bash", &["-n", "-c", fix]).end().code, Some(0), "{fix}");
    }
    assert!(rig.succeed("doctor").contains("Nothing has been changed"));
}
