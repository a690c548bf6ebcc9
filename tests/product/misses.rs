//! Missed deadlines and their causes. The delays are planted with `examples/planted.rs`. A planted
//! delay is a lower bound on any machine, so these tests can assert times.

use std::time::Duration;

use serde_json::Value;

use crate::support::serial_board::Board;
use crate::support::{Ended, ProcStat, Rig, Signal, built_path, number_at, wait_until, xvfb};

/// Writes `s.toml`, in which the ownship has a component that stalls as `stall_keys` say.
fn plant_stall(rig: &Rig, stall_keys: &str, more_keys: &str) {
    let scenario = format!(
        "include = ['circuit']\n\
         entity.ownship.components = [{{ type = 'stall', {stall_keys} }}]\n\
         {more_keys}"
    );
    rig.write("s.toml", scenario);
}

/// What a run that has ended has left.
struct Flight {
    ended: Ended,
    report: Value,
}

/// Flies `s.toml` to its end, with the command that has the planted delays.
fn fly_planted(rig: &Rig, options: &str) -> Flight {
    let arguments = format!("run s.toml --headless --report r.json {options}");
    let ended = rig.start_example("planted", &arguments).end();
    Flight { ended, report: rig.json("r.json") }
}

/// Returns whether a report blames the planted component for a miss that had this cause.
fn is_blamed(report: &Value, cause: &str) -> bool {
    let timeline = report["misses"]["timeline"].as_array().unwrap();
    timeline.iter().any(|miss| {
        miss["cause"] == cause && miss["part"] == "component.stall" && miss["entity"] == "ownship"
    })
}

#[test]
fn slow_component_is_named_at_its_size_and_fails_its_own_budget() {
    let rig = Rig::new();
    plant_stall(
        &rig,
        "every = 50, busy_us = 4000",
        "budget.component.stall = { percentile = 99, limit_us = 3000 }",
    );
    let Flight { ended, report } = fly_planted(&rig, "--duration 1 --enforce --report r.html");
    ended.assert_status(3);
    assert!(number_at(&report, "/parts_us/component.stall/p99") >= 4000.0, "{report:#}");
    assert!(is_blamed(&report, "ran_long"), "{report:#}");
    assert_eq!(report["parts_us"]["component.stall"]["budget"]["held"], false);
    let by_cause = report["misses"]["by_cause"].as_object().unwrap();
    let explained: u64 = by_cause.values().filter_map(Value::as_u64).sum();
    assert!(explained >= 60, "{report:#}");
    assert_eq!(report["missed"], explained, "{report:#}");
    assert!(number_at(&report, "/misses/by_part/component.stall") >= 1.0);
    assert!(report["breaches"].as_array().unwrap().contains(&"component.stall".into()));
    let worst = &report["misses"]["worst"][0];
    let traces = worst["frames"].as_array().unwrap();
    assert!(
        traces.iter().any(|trace| trace["frame"] == worst["miss"]["frame"] && trace["missed"] != 0)
    );
    let page = rig.read_text("r.html");
    ended.assert_stdout_contains("in component.stall");
    assert!(page.contains("in component.stall"));
}

#[test]
fn component_that_touches_new_memory_is_distinguished_from_one_that_sleeps() {
    let rig = Rig::new();
    plant_stall(&rig, "every = 20, touch_mib = 64", "");
    assert!(is_blamed(&fly_planted(&rig, "--duration 0.2").report, "page_fault"));
    plant_stall(&rig, "every = 20, sleep_us = 5000", "");
    assert!(is_blamed(&fly_planted(&rig, "--duration 0.2").report, "ran_long"));
}

#[test]
fn loop_that_shares_its_processor_with_a_busy_program_was_preempted() {
    let rig = Rig::new();
    plant_stall(&rig, "every = 1, busy_us = 1000", "rate_hz = 500\nrealtime.priority = 0");
    let cpu = ProcStat::read("/proc/self").unwrap().processor().unwrap().to_string();
    let _hog = rig.start_program(
        "taskset",
        &["-c", &cpu, "timeout", "100", "sh", "-c", "while :; do :; done"],
    );
    let planted = built_path("examples/planted");
    let pinning = format!("realtime.cpu={cpu}");
    let backend = rig.start_program(
        "nice",
        &["-n", "5", &planted, "run", "s.toml", "--headless", "--set", &pinning],
    );
    backend.wait_for_stderr("Ctrl-C");
    wait_until("a preemption", || rig.succeed("top --json").contains(r#""preempted":"#));
}

#[test]
fn stall_of_the_whole_process_is_counted_deadline_by_deadline_and_is_no_hang() {
    let rig = Rig::new();
    let backend = rig.fly("run --headless --report r.json");
    backend.signal(Signal::STOP);
    wait_until("the stop", || backend.threads().iter().all(|thread| thread.state() == Some("T")));
    std::thread::sleep(Duration::from_millis(1500));
    backend.signal(Signal::CONT);
    rig.wait_for_frames();
    let ended = backend.end_by(Signal::INT);
    let report = rig.json("r.json");
    assert!(number_at(&report, "/misses/most_consecutive") >= 1490.0, "{ended:?}");
    assert!(!ended.stderr.contains("has not ended"), "{ended:?}");
    assert_eq!(
        number_at(&report, "/latency_us/wake/count"),
        number_at(&report, "/frames") + number_at(&report, "/skipped")
    );
    assert!(number_at(&report, "/latency_us/wake/p99") > 1e6);
}

#[test]
fn miss_warns_freezes_or_stops_as_the_scenario_says() {
    let rig = Rig::new();
    plant_stall(&rig, "every = 100, sleep_us = 30000", "");
    let Flight { ended, report } = fly_planted(&rig, "--duration 0.3");
    ended.assert_status(0);
    ended.assert_stderr_contains("after its deadline");
    assert_eq!(report["frames"], 300, "{ended:?}");

    let Flight { ended, report } =
        fly_planted(&rig, "--set budget.on_miss=stop --set budget.consecutive_misses=20");
    ended.assert_status(3);
    assert!(report["stopped"].is_string(), "{ended:?}");
    assert_eq!(report["passed"], false, "{ended:?}");

    let backend = rig.start_example("planted", "run s.toml --headless --set budget.on_miss=freeze");
    backend.wait_for_stderr("The run is frozen");
    rig.becomes("sim.frozen", |frozen| frozen == 1.0);
    backend.end_by(Signal::INT).assert_status(0);

    plant_stall(
        &rig,
        "every = 1, busy_us = 20",
        "[budget]\n\
         on_miss = 'stop'\n\
         consecutive_misses = 1000000\n\
         component.stall.limit_us = 10",
    );
    let Flight { ended, .. } = fly_planted(&rig, "--duration 600");
    ended.assert_stdout_contains("ended because component.stall is");
}

#[test]
fn watchdog_names_the_component_of_a_frame_that_never_ends_and_the_run_still_reports() {
    let rig = Rig::new();
    plant_stall(
        &rig,
        "every = 100, sleep_us = 1000000000",
        "[budget]\nwatchdog_s = 0.5\nconsecutive_misses = 1000000",
    );
    let backend = rig.start_example("planted", "run s.toml --headless --report r.json");
    backend.wait_for_stderr("it is in component.stall of `ownship`");
    wait_until("top to show it", || rig.succeed("top").contains("it is in component.stall"));
    backend.end_by(Signal::INT).assert_status(3);
    let report = rig.json("r.json");
    assert_eq!(report["hang"]["part"], "component.stall", "{report:#}");
    assert!(number_at(&report, "/missed") >= 400.0, "{report:#}");
    assert!(is_blamed(&report, "ran_long"), "{report:#}");
    fly_planted(&rig, "--unpaced --set budget.on_miss=stop").ended.assert_status(3);
}

#[test]
fn slow_channel_and_slow_serial_link_each_fail_in_their_own_place() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let mut board = Board::plug_in(&rig.path("port"));
    rig.write(
        "s.toml",
        "include = ['circuit']\n\
         channel.slow = { kind = 'instruments', size_px = [64, 64] }\n\
         serial.far = { port = 'port', echo = true }\n\
         event.e = { at_s = 0, send = [{ message = 'display.dawdle', ms = 150 }] }\n\
         budget.channel.slow.limit_us = 140e3",
    );
    let backend = rig.start_example("planted", "run s.toml --report r.json --enforce");
    backend.wait_for_stderr("Ctrl-C");
    let is_reported = |warning: &str| backend.stderr().contains(warning);
    while !(is_reported("channel.slow input_to_display is")
        && is_reported("serial.far round_trip is"))
    {
        let number = board.wait_for_value("echo", |_| true);
        std::thread::sleep(Duration::from_millis(60));
        board.send(format!("echo={number}\n"));
        rig.succeed("set ownship.controls.roll 0");
    }
    backend.end_by(Signal::INT).assert_status(3);
    let report = rig.json("r.json");
    assert!(number_at(&report, "/outputs/channel.slow/picture/p50") >= 150e3, "{report:#}");
    assert!(number_at(&report, "/outputs/serial.far/round_trip/p50") >= 60e3, "{report:#}");
}

#[test]
fn budget_for_what_is_not_there_is_refused() {
    let rig = Rig::new();
    for (key, wanted) in [("component.autopilto", "`autopilot`"), ("channel.frnot", "`front`")] {
        let ended = rig.run(&format!("check circuit --set budget.{key}.limit_us=5"));
        ended.assert_status(2);
        ended.assert_stderr_contains(wanted);
    }
}
