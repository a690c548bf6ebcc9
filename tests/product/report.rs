//! The report of a run: its budget, its real-time settings and its hash of the state.

use crate::support::{IRONBIRD, Rig, Signal};

#[test]
fn missed_budget_fails_the_report_and_exits_3_only_when_enforced() {
    let rig = Rig::new();
    let run = "run --headless --duration 0.1 --report r.json --set budget.work.limit_us=0";
    assert!(rig.succeed(run).contains("FAILED: the run missed its real-time budget"));
    rig.run(&format!("{run} --enforce")).assert_status(3);
    let report = rig.json("r.json");
    assert_eq!(report["passed"], false);
    assert_eq!(report["frames"], 100);
    let work = ["p50", "p99", "p99.9", "max"]
        .map(|key| report["latency_us"]["work"][key].as_f64().unwrap());
    assert!(work[0] > 0.0, "{report}");
    assert!(work.is_sorted(), "{report}");
}

#[test]
fn held_budget_passes_and_says_what_was_not_measured() {
    let rig = Rig::new();
    let generous = "[budget]\n\
        missed_percent = 100\n\
        consecutive_misses = 1000000\n\
        wake.limit_us = 1e9\n\
        work.limit_us = 1e9";
    rig.write("s.toml", format!("include = ['circuit']\n{generous}"));
    let table = rig.succeed("run s.toml --duration 0.1 --enforce --report r.json");
    assert!(table.contains("\nnot measured: no input reached channel.front. "), "{table}");
    assert!(table.ends_with("\nPASSED: the run held its real-time budget.\n"), "{table}");
    let report = rig.json("r.json");
    assert_eq!(report["passed"], true, "{report:#}");
    assert_eq!(report["unmeasured"][0], "channel.front", "{report:#}");
}

#[test]
fn missed_limit_is_shown_in_a_readable_unit_with_what_to_do() {
    let rig = Rig::new();
    let limits = "--set budget.work.limit_us=0 --set budget.wake.limit_us=16482.3";
    let table = rig.succeed(&format!("run --headless --duration 0.1 {limits}"));
    assert!(table.contains("p99 ≤ 16.5 ms"), "{table}");
    assert!(table.contains("`work` is the time that a frame takes"), "{table}");
    assert!(table.contains("What to do: work took too long. Simulate fewer entities"), "{table}");
    let verdict = table.lines().last().unwrap();
    assert!(verdict.starts_with("FAILED: the run missed its real-time budget. "), "{table}");
}

#[test]
fn unpaced_run_is_held_only_to_the_limits_that_its_scenario_gives() {
    let rig = Rig::new();
    let report = rig.fly_unpaced("--duration 0.1");
    assert!(report["budget"]["work"]["held"].is_null(), "{report:#}");
    let report = rig.fly_unpaced_and_fail("--duration 0.1 --set budget.work.limit_us=0");
    assert_eq!(report["breaches"][0], "work", "{report:#}");
}

#[test]
fn report_that_cannot_be_written_is_refused_before_the_flight() {
    let rig = Rig::new();
    rig.write("s.toml", "");
    rig.run("run --report no/such/folder/r.json").assert_status(2);
    rig.run("run s.toml --report s.toml").assert_status(2);
}

#[test]
fn mistaken_name_of_a_report_or_a_screenshot_overwrites_nothing() {
    let rig = Rig::new();
    let backend = rig.fly("run --headless");
    rig.succeed("snapshot save s.json");
    let saved = rig.json("s.json");
    rig.run("display --screenshot s.json").assert_status(2);
    backend.end_by(Signal::INT);
    rig.run("run --headless --duration 0.1 --restore s.json --report ./s.json").assert_status(2);
    assert_eq!(rig.json("s.json"), saved);
}

#[test]
fn same_bits_paced_or_unpaced_and_whatever_the_processor_offers() {
    let rig = Rig::new();
    let hash = |environment: &str, options: &str| {
        let run =
            format!("run --duration 1 --report r.json --set entity.ownship.roll_deg=40 {options}");
        let arguments: Vec<_> = [environment, IRONBIRD].into_iter().chain(run.split(' ')).collect();
        rig.start_program("env", &arguments).end().assert_status(0);
        rig.json("r.json")["state_hash"].clone()
    };
    // `env` needs some variable to set, and nothing reads `A`.
    let paced = hash("A=", "--headless");
    assert_eq!(hash("A=", "--unpaced"), paced);
    assert_eq!(hash("GLIBC_TUNABLES=glibc.cpu.hwcaps=-FMA,-AVX2", "--unpaced"), paced);
    assert_ne!(hash("A=", "--unpaced --set entity.ownship.altitude_m=1500.000001"), paced);
}
