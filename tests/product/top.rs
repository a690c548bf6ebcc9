//! The commands that show the health of a run and of its host: `top` and `doctor`.

use serde_json::Value;

use crate::support::serial_board::Board;
use crate::support::{IRONBIRD, Rig, Signal, number_at, wait_for};

#[test]
fn top_shows_the_age_of_a_stopped_client_and_the_faults_of_a_device() {
    let rig = Rig::new();
    let mut board = Board::plug_in(&rig.path("port"));
    rig.write(
        "s.toml",
        "include = ['circuit']\n\
         serial.box = { port = 'port', inputs.x = { to = 'ownship.controls.roll', range = [-1, \
         1] } }",
    );
    let backend = rig.fly("run s.toml --headless");
    backend.wait_for_stderr("is open");
    board.send("x=0.5\ngarbage\n");
    let watcher = rig.start("watch sim.frame");
    watcher.wait_for_stdout("sim.frame");
    watcher.signal(Signal::STOP);
    let is_stopped_watcher =
        |client: &Value| client["name"] == "ironbird" && client["read_age_us"].as_f64() > Some(1e6);
    let status = wait_for("the age", || {
        let status: Value = serde_json::from_str(&rig.succeed("top --json")).unwrap();
        let shows_age = status["clients"].as_array()?.iter().any(is_stopped_watcher);
        let shows_noise = status["counts"]["serial.box.noise_lines"] == 1;
        if shows_age && shows_noise { Some(status) } else { None }
    });
    assert!(number_at(&status, "/measured_hz") > 0.0, "{status:#}");
    assert_eq!(status["stages"][0]["name"], "wake", "{status:#}");
    let text = rig.succeed("top");
    assert!(
        text.lines().any(|line| line.starts_with("serial.box") && line.contains("noise_lines 1")),
        "{text}"
    );
    assert!(text.contains('█'), "{text}");
}

#[test]
fn top_draws_in_a_terminal_and_leaves_it_as_it_was() {
    let rig = Rig::new();
    let _backend = rig.fly("run --headless");
    let mut terminal = Board::plug_in(&rig.path("tty"));
    let script = "exec <>tty >&0; stty cols 80 rows 24; \"$0\" top && stty -a";
    let top = rig.start_program("setsid", &["--wait", "bash", "-c", script, IRONBIRD]);
    terminal.wait_for_text("monitor");
    terminal.send("q");
    terminal.wait_for_text(" icanon");
    top.end().assert_status(0);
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
    ended.assert_status(3);
    let diagnosis: Value = serde_json::from_str(&ended.stdout).unwrap();
    let findings = diagnosis["findings"].as_array().unwrap();
    let has = |topic: &str, key: &str, text: &str| {
        findings.iter().any(|finding| {
            finding["topic"] == topic
                && finding[key].as_str().is_some_and(|value| value.contains(text))
        })
    };
    assert!(has("priority", "fix", "rtprio 80"), "{diagnosis:#}");
    assert!(has("memory lock", "fix", "memlock"), "{diagnosis:#}");
    assert!(has("/dev/shm", "found", "MiB"), "{diagnosis:#}");
    assert!(
        findings
            .iter()
            .any(|finding| finding["topic"] == "OpenGL" && finding["status"] != "problem"),
        "{diagnosis:#}"
    );
    for finding in findings.iter().filter(|finding| finding["status"] != "good") {
        // bash only parses the command.
        let fix = finding["fix"].as_str().unwrap();
        rig.start_program("bash", &["-n", "-c", fix]).end().assert_status(0);
    }
    assert!(rig.succeed("doctor").contains("Nothing has been changed"));
}
