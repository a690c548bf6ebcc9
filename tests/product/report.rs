use crate::support::{IRONBIRD, Rig, Signal, wait_until};

#[test]
fn missed_budget_fails_the_report_and_exits_3_only_when_enforced() {
    let rig = Rig::new();
    let run = "run --headless --duration 0.1 --report r.json --set budget.work.limit_us=0";
    assert!(rig.succeed(run).contains("FAILED: the run missed its real-time budget"));
    assert_eq!(rig.run(&format!("{run} --enforce")).code, Some(3));
    let report = rig.json("r.json");
    assert_eq!((&report["passed"], &report["frames"]), (&false.into(), &100.into()));
    let work = ["p50", "p99", "p99.9", "max"]
        .map(|key| report["latency_us"]["work"][key].as_f64().unwrap());
    assert!(work[0] > 0.0 && work.is_sorted(), "{report}");
}

#[test]
fn held_budget_passes_and_says_what_was_not_measured() {
    let rig = Rig::new();
    let generous = "[budget]\nmissed_percent = 100\nconsecutive_misses = 1000000\nwake.limit_us = 1e9\nwork.limit_us = 1e9";
    rig.write("s.toml", format!("include = ['circuit']\n{generous}"));
    let table = rig.succeed("run s.toml --duration 0.1 --enforce --report r.json");
    assert!(table.contains("not measured: no input reached channel.front\nPASSED"), "{table}");
    let report = rig.json("r.json");
    assert!(report["passed"] == true && report["unmeasured"][0] == "channel.front", "{report:#}");
}

#[test]
fn keeping_awake_spins_below_every_other_thread_on_the_loops_processor() {
    let rig = Rig::new();
    let backend = rig.fly("run --headless --set realtime.keep_awake=true --report r.json");
    // The fields of `stat` after the name: the processor, and the policy, where 5 is SCHED_IDLE.
    let thread = |name: &str| {
        let stat = backend.threads().into_iter().find(|stat| stat.contains(name))?;
        Some([36, 38].map(|field| {
            stat.rsplit(") ").next().unwrap().split(' ').nth(field).unwrap().to_owned()
        }))
    };
    wait_until("the spinner", || {
        thread("(keep-awake)") == thread("(loop)").map(|[cpu, _]| [cpu, "5".into()])
    });
    assert_eq!(backend.end_by(Signal::INT).code, Some(0));
    assert_eq!(rig.json("r.json")["realtime"]["kept_awake"], true);
}

#[test]
fn report_that_cannot_be_written_is_refused_before_the_flight() {
    let rig = Rig::new();
    rig.write("s.toml", "");
    assert_eq!(rig.run("run --report no/such/folder/r.json").code, Some(2));
    assert_eq!(rig.run("run s.toml --report s.toml").code, Some(2));
}

#[test]
fn slip_in_a_report_or_a_screenshots_name_overwrites_nothing() {
    let rig = Rig::new();
    let backend = rig.fly("run --headless");
    rig.succeed("snapshot save s.json");
    let saved = rig.json("s.json");
    assert_eq!(rig.run("display --screenshot s.json").code, Some(2));
    backend.end_by(Signal::INT);
    assert_eq!(
        rig.run("run --headless --duration 0.1 --restore s.json --report ./s.json").code,
        Some(2)
    );
    assert_eq!(rig.json("s.json"), saved);
}

#[test]
fn same_bits_paced_or_unpaced_and_whatever_the_processor_offers() {
    let rig = Rig::new();
    let hash = |environment: &str, options: &str| {
        let run =
            format!("run --duration 1 --report r.json --set entity.ownship.roll_deg=40 {options}");
        let arguments: Vec<_> = [environment, IRONBIRD].into_iter().chain(run.split(' ')).collect();
        assert_eq!(rig.start_program("env", &arguments).end().code, Some(0));
        rig.json("r.json")["state_hash"].clone()
    };
    let paced = hash("A=", "--headless");
    assert_eq!(hash("A=", "--unpaced"), paced);
    assert_eq!(hash("GLIBC_TUNABLES=glibc.cpu.hwcaps=-FMA,-AVX2", "--unpaced"), paced);
    assert_ne!(hash("A=", "--unpaced --set entity.ownship.altitude_m=1500.000001"), paced);
}
