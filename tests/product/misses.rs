//! Delays are planted with `examples/planted.rs`. A planted time is a floor on any machine.

use serde_json::Value;

use crate::support::pty::Board;
use crate::support::{Ended, Rig, Signal, figure, wait_until, xvfb};

fn plant(rig: &Rig, stall: &str, more: &str) {
    rig.write("s.toml", format!("include = ['circuit']\nentity.ownship.components = [{{ type = 'stall', {stall} }}]\n{more}"));
}

fn fly(rig: &Rig, options: &str) -> (Ended, Value) {
    (
        rig.start_example("planted", &format!("run s.toml --headless --report r.json {options}"))
            .end(),
        rig.json("r.json"),
    )
}

fn timeline(report: &Value) -> &[Value] {
    report["misses"]["timeline"].as_array().unwrap()
}

fn is_blamed(report: &Value, cause: &str) -> bool {
    timeline(report).iter().any(|own| {
        own["cause"] == cause && own["part"] == "component.stall" && own["entity"] == "ownship"
    })
}

#[test]
fn slow_component_is_named_at_its_size_and_fails_its_own_budget() {
    let rig = Rig::new();
    plant(
        &rig,
        "every = 50, busy_us = 4000",
        "budget.component.stall = { percentile = 99, limit_us = 3000 }",
    );
    let (ended, report) = fly(&rig, "--duration 1 --enforce --report r.html");
    assert_eq!(ended.code, Some(3), "{ended:?}");
    assert!(
        figure(&report, "/parts_us/component.stall/p99") >= 4000.0
            && is_blamed(&report, "ran_long"),
        "{report:#}"
    );
    assert_eq!(report["parts_us"]["component.stall"]["budget"]["held"], false);
    let explained: u64 =
        report["misses"]["by_cause"].as_object().unwrap().values().filter_map(Value::as_u64).sum();
    assert!(explained >= 60 && report["missed"] == explained, "{report:#}");
    assert!(
        figure(&report, "/misses/by_part/component.stall") >= 1.0
            && report["breaches"].as_array().unwrap().contains(&"component.stall".into())
    );
    let worst = &report["misses"]["worst"][0];
    assert!(
        worst["frames"]
            .as_array()
            .unwrap()
            .iter()
            .any(|own| own["frame"] == worst["miss"]["frame"] && own["missed"] != 0)
    );
    let page = std::fs::read_to_string(rig.path("r.html")).unwrap();
    assert!(ended.out.contains("in component.stall") && page.contains("in component.stall"));
}

#[test]
fn component_that_touches_new_memory_is_told_from_one_that_sleeps() {
    let rig = Rig::new();
    plant(&rig, "every = 20, touch_mib = 64", "");
    assert!(is_blamed(&fly(&rig, "--duration 0.2").1, "page_fault"));
    plant(&rig, "every = 20, sleep_us = 5000", "");
    assert!(is_blamed(&fly(&rig, "--duration 0.2").1, "ran_long"));
}

#[test]
fn loop_that_shares_its_processor_with_a_busy_program_was_preempted() {
    let rig = Rig::new();
    plant(&rig, "every = 1, busy_us = 1000", "rate_hz = 500\nrealtime.priority = 0");
    let cpu = std::fs::read_to_string("/proc/self/stat")
        .unwrap()
        .rsplit(") ")
        .next()
        .unwrap()
        .split(' ')
        .nth(36)
        .unwrap()
        .to_owned();
    let _hog = rig.start_program(
        "taskset",
        &["-c", &cpu, "timeout", "100", "sh", "-c", "while :; do :; done"],
    );
    let planted = crate::examples::built("examples/planted");
    let backend = rig.start_program(
        "nice",
        &[
            "-n",
            "5",
            &planted,
            "run",
            "s.toml",
            "--headless",
            "--set",
            &format!("realtime.cpu={cpu}"),
        ],
    );
    backend.expect("Ctrl-C");
    wait_until("a preemption", || rig.succeed("top --json").contains(r#""preempted":"#));
}

#[test]
fn stall_of_the_whole_process_is_counted_deadline_by_deadline_and_is_no_hang() {
    let rig = Rig::new();
    let backend = rig.fly("run --headless --report r.json");
    backend.signal(Signal::STOP);
    wait_until("the stop", || backend.threads().iter().all(|stat| stat.contains(") T ")));
    std::thread::sleep(std::time::Duration::from_millis(1500));
    backend.signal(Signal::CONT);
    rig.frames_advance();
    let (ended, report) = (backend.end_by(Signal::INT), rig.json("r.json"));
    assert!(
        figure(&report, "/misses/most_consecutive") >= 1490.0
            && !ended.err.contains("has not ended"),
        "{ended:?}"
    );
    assert_eq!(
        figure(&report, "/latency_us/wake/count"),
        figure(&report, "/frames") + figure(&report, "/skipped")
    );
    assert!(figure(&report, "/latency_us/wake/p99") > 1e6);
}

#[test]
fn miss_warns_freezes_or_stops_as_the_scenario_says() {
    let rig = Rig::new();
    plant(&rig, "every = 100, sleep_us = 30000", "");
    let (ended, report) = fly(&rig, "--duration 0.3");
    assert!(
        ended.code == Some(0)
            && ended.err.contains("after its deadline")
            && report["frames"] == 300,
        "{ended:?}"
    );

    let (ended, report) = fly(&rig, "--set budget.on_miss=stop --set budget.consecutive_misses=20");
    assert!(
        ended.code == Some(3) && report["stopped"].is_string() && report["passed"] == false,
        "{ended:?}"
    );

    let backend = rig.start_example("planted", "run s.toml --headless --set budget.on_miss=freeze");
    backend.expect("It is frozen");
    rig.becomes("sim.frozen", |frozen| frozen == 1.0);
    assert_eq!(backend.end_by(Signal::INT).code, Some(0));

    plant(
        &rig,
        "every = 1, busy_us = 20",
        "[budget]\non_miss = 'stop'\nconsecutive_misses = 1000000\ncomponent.stall.limit_us = 10",
    );
    let (ended, _) = fly(&rig, "--duration 600");
    assert!(ended.out.contains("ended because component.stall is"), "{ended:?}");
}

#[test]
fn watchdog_names_the_component_of_a_frame_that_never_ends_and_the_run_still_reports() {
    let rig = Rig::new();
    plant(
        &rig,
        "every = 100, sleep_us = 1000000000",
        "[budget]\nwatchdog_s = 0.5\nconsecutive_misses = 1000000",
    );
    let backend = rig.start_example("planted", "run s.toml --headless --report r.json");
    backend.expect("it is in component.stall of `ownship`");
    wait_until("top to show it", || rig.succeed("top").contains("it is in component.stall"));
    assert_eq!(backend.end_by(Signal::INT).code, Some(3));
    let report = rig.json("r.json");
    assert!(
        report["hang"]["part"] == "component.stall"
            && figure(&report, "/missed") >= 400.0
            && is_blamed(&report, "ran_long"),
        "{report:#}"
    );
    assert_eq!(fly(&rig, "--unpaced --set budget.on_miss=stop").0.code, Some(3));
}

#[test]
fn slow_channel_and_slow_serial_link_each_fail_in_their_own_place() {
    let mut rig = Rig::new();
    let (_screen, mut board) = (xvfb::start(&mut rig), Board::plug_in(&rig.path("port")));
    rig.write(
        "s.toml",
        "include = ['circuit']\nchannel.slow = { kind = 'instruments', size_px = [64, 64] }\nserial.far = { port = 'port', echo = true }\n\
         event.e = { at_s = 0, send = [{ message = 'display.dawdle', ms = 150 }] }\nbudget.channel.slow.limit_us = 140e3",
    );
    let backend = rig.start_example("planted", "run s.toml --report r.json --enforce");
    backend.expect("Ctrl-C");
    while !["channel.slow input_to_display is", "serial.far round_trip is"]
        .iter()
        .all(|news| backend.err().contains(news))
    {
        let number = board.hears("echo", |_| true);
        std::thread::sleep(std::time::Duration::from_millis(60));
        board.say(format!("echo={number}\n"));
        rig.succeed("set ownship.controls.roll 0");
    }
    assert_eq!(backend.end_by(Signal::INT).code, Some(3));
    let report = rig.json("r.json");
    assert!(
        figure(&report, "/outputs/channel.slow/picture/p50") >= 150e3
            && figure(&report, "/outputs/serial.far/round_trip/p50") >= 60e3,
        "{report:#}"
    );
}

#[test]
fn budget_for_what_is_not_there_is_refused() {
    let rig = Rig::new();
    for (key, wanted) in [("component.autopilto", "`autopilot`"), ("channel.frnot", "`front`")] {
        let ended = rig.run(&format!("check circuit --set budget.{key}.limit_us=5"));
        assert!(ended.code == Some(2) && ended.err.contains(wanted), "{ended:?}");
    }
}
