//! Reading and writing properties with `get`, `watch` and `set`.

use ironbird_bus::Client;
use serde_json::{Value, json};

use crate::support::{Rig, TIMEOUT, wait_until};

#[test]
fn set_returns_only_when_get_sees_it_even_at_the_slowest_rate() {
    let rig = Rig::new();
    let _backend = rig.fly("run --set rate_hz=10");
    for value in [-0.25, 0.5, 0.0] {
        rig.succeed(&format!("set ownship.controls.yaw {value}"));
        assert_eq!(rig.get("ownship.controls.yaw"), value);
    }
    rig.succeed("set ownship.controls.gear_down false");
    assert_eq!(rig.succeed("get *.controls.gear_down"), "ownship.controls.gear_down = false\n");
    let typed = json!({ "sim.entity_count": 1, "sim.frozen": false });
    assert_eq!(rig.get_all("sim.entity_count sim.frozen sim.frozen"), typed);
}

#[test]
fn wrong_path_or_value_exits_2_and_says_what_would_be_right() {
    let rig = Rig::new();
    let _backend = rig.fly("run");
    let cases = [
        ("get ownship.altitud_m", "did you mean `ownship.altitude_m`?"),
        ("watch ownship.controls.throtle", "did you mean `ownship.controls.throttle`?"),
        ("set ownship.controls.rol 1", "did you mean `ownship.controls.roll`?"),
        ("set ownship.altitude_m 1", "`ownship.altitude_m` is read-only"),
        ("set ownship.controls.roll 1.5", "takes a number from -1 to 1, not 1.5"),
        ("set ownship.controls.roll NaN", "takes a number from -1 to 1, not \"NaN\""),
        ("set sim.frozen 0.5", "takes true or false"),
        ("get sim.frame --bus ../etc", "a bus name is"),
    ];
    for (arguments, message) in cases {
        let ended = rig.run(arguments);
        ended.assert_status(2);
        assert!(ended.stdout.is_empty(), "{ended:?}");
        ended.assert_stderr_contains(message);
    }
    assert_eq!(rig.get("ownship.controls.roll"), 0.0);
}

#[test]
fn each_line_of_watch_is_one_whole_frame() {
    let rig = Rig::new();
    let _backend = rig.fly("run");
    let watcher = rig.start("watch sim.* --hz 1000 --json");
    wait_until("many lines", || watcher.stdout().lines().count() > 200);
    let lines: Vec<Value> =
        watcher.stdout().lines().take(200).map(|line| line.parse().unwrap()).collect();
    assert!(
        lines.iter().all(|line| line["sim.time_s"] == line["sim.frame"].as_f64().unwrap() / 1000.0)
    );
    assert!(lines.is_sorted_by_key(|line| line["sim.frame"].as_u64()));
}

/// A pattern that changes the wind whenever its text is read.
struct PatternWithSideEffect<'a>(&'a Client);

impl AsRef<str> for PatternWithSideEffect<'_> {
    fn as_ref(&self) -> &str {
        self.0.set("sim.wind.speed_mps", 7.0, TIMEOUT).unwrap();
        "sim.wind.speed_mps"
    }
}

#[test]
fn code_of_the_caller_runs_before_the_frame_is_pinned() {
    let rig = Rig::new();
    let _backend = rig.fly("run --headless");
    let client = Client::attach(&rig.bus).unwrap();
    assert_eq!(
        client.values(&[PatternWithSideEffect(&client)]).unwrap()["sim.wind.speed_mps"],
        7.0
    );
}
