//! Federations on a real RTI. `IRONBIRD_RTI` names the folder of OpenRTI, or that of Portico.
//!
//! Portico uses multicast, so each test has a network namespace of its own.

use std::path::{Path, PathBuf};

use glam::{DQuat, DVec3};
use ironbird_bus::{Client, monotonic_ns};
use serde_json::Value;

use crate::support::hosts::Host;
use crate::support::{Process, Rig, Signal, TIMEOUT, signal, wait_until};

const MODULES: [&str; 7] =
    ["Base", "Enumerations", "Foundation", "Physical", "SIMAN", "Switches", "Warfare"];
const SERVER_ADDRESS: &str = "127.0.0.1:14321";
/// These are the defaults of `hla.threshold_m` and `hla.threshold_deg`.
const THRESHOLD_M: f64 = 1.0;
const THRESHOLD_DEG: f64 = 3.0;
/// Each manoeuvre is a position of the stick in roll and in pitch, which is held for two seconds.
const MANOEUVRES: [[f64; 2]; 7] =
    [[0.0, 0.9], [0.0, 0.9], [1.0, 0.0], [-1.0, 0.5], [0.0, -0.5], [0.6, 1.0], [1.0, -0.3]];
const MANOEUVRE_NS: u64 = 2_000_000_000;

fn folder_in(variable: &str) -> PathBuf {
    std::path::absolute(std::env::var_os(variable).unwrap()).unwrap()
}

/// OpenRTI has a server, and Portico has none.
fn server_path() -> PathBuf {
    folder_in("IRONBIRD_RTI").join("bin/rtinode")
}

struct Federation {
    host: Host,
    /// Portico needs a link that is not loopback.
    _neighbour: Host,
    rti: PathBuf,
    server: Option<Process>,
}

/// A run that flies a jet. Its entity is `hla-1-APPLICATION-1` to the others.
struct Member {
    backend: Process,
    rig: Rig,
}

impl Federation {
    fn new() -> Self {
        let [host, _neighbour] = Host::pair();
        host.shell("ip route add 224.0.0.0/4 dev wire");
        let mut federation =
            Self { host, _neighbour, rti: folder_in("IRONBIRD_RTI"), server: None };
        federation.start_server();
        federation
    }

    fn start_server(&mut self) {
        let program = server_path();
        if program.is_file() {
            let libraries = format!("LD_LIBRARY_PATH={}", self.rti.join("lib").display());
            let program = program.to_str().unwrap();
            self.server =
                Some(self.host.start(&["env", &libraries, program, "-i", SERVER_ADDRESS]));
        }
    }

    fn address(&self) -> String {
        if self.server.is_some() { format!("rti://{SERVER_ADDRESS}") } else { String::new() }
    }

    fn join(&self, application: u16, hla_keys: &str) -> Member {
        let mut rig = self.host.another_rig();
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        rig.environment.push(("XDG_CACHE_HOME", cache.display().to_string()));
        let modules = folder_in("IRONBIRD_REFERENCE_DATA").join("hla/rpr2");
        let fom = MODULES.map(|name| modules.join(format!("RPR-{name}_v2.0.xml")));
        let scenario = format!(
            "world.terrain = 'none'\nbus.remote_entities = 8\n\
             entity.ownship = {{ type = 'jet', altitude_m = 5000, airspeed_mps = 240, trim = true, \
             latitude_deg = {application} }}\n\
             [hla]\nrti = {:?}\naddress = '{}'\nfederation = 'drill'\nfom = {fom:?}\n\
             application = {application}\n{hla_keys}",
            self.rti,
            self.address(),
        );
        rig.write("s.toml", scenario);
        let backend = rig.start("run s.toml --headless --report r.json");
        backend.wait_for_stderr("joined the federation");
        backend.wait_for_stderr("Ctrl-C ends the run");
        Member { backend, rig }
    }
}

impl Member {
    fn wait_for_members(&self, count: u32) {
        self.rig.becomes("sim.entity_count", |entities| entities == f64::from(count));
    }

    fn status(&self) -> Value {
        serde_json::from_str(&self.rig.succeed("hla --json")).unwrap()
    }

    /// Ends the run, and returns its report's counts.
    fn resign(self) -> Value {
        self.backend.end_by(Signal::INT).assert_status(0);
        self.rig.json("r.json")["counts"].clone()
    }
}

/// How far one run's picture of another's jet is from the truth.
struct Error {
    position_m: f64,
    attitude_deg: f64,
}

/// Compares the newest frames of two runs, after moving the truth on to the time of the other's frame.
fn error_of(pilot: &mut Client, watcher: &mut Client) -> Error {
    let own_frame = pilot.frame().unwrap();
    let other_frame = watcher.frame().unwrap();
    let truth = &own_frame.entities[0];
    let picture = &other_frame.entities[1];
    let later_s = (other_frame.info.deadline_ns as f64 - own_frame.info.deadline_ns as f64) / 1e9;
    let position_ecef_m = truth.position() + DVec3::from(truth.velocity_ecef_mps) * later_s;
    let turn = DQuat::from_scaled_axis(DVec3::from(truth.body_rates_radps) * later_s);
    Error {
        position_m: position_ecef_m.distance(picture.position()),
        attitude_deg: (truth.attitude() * turn).angle_between(picture.attitude()).to_degrees(),
    }
}

/// Returns the median, the 99th percentile and the greatest of some samples.
fn spread(samples: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut sorted: Vec<_> = samples.collect();
    sorted.sort_by(f64::total_cmp);
    [0.5, 0.99, 1.0].map(|share| sorted[((sorted.len() - 1) as f64 * share) as usize])
}

/// Flies two jets with these keys in `[hla]`, and gives the 99th percentile of each error. The worst
/// samples are those of the host's longest stall.
fn error_in_aerobatics(hla_keys: &str) -> Error {
    let federation = Federation::new();
    let members = [1, 2].map(|application| federation.join(application, hla_keys));
    for member in &members {
        member.wait_for_members(2);
        member.rig.succeed("set ownship.controls.throttle 1");
    }
    let [mut one, mut two] =
        members.each_ref().map(|member| Client::attach(&member.rig.bus).unwrap());
    let mut errors = Vec::new();
    for [roll, pitch] in MANOEUVRES {
        for client in [&one, &two] {
            client.set("ownship.controls.roll", roll, TIMEOUT).unwrap();
            client.set("ownship.controls.pitch", pitch, TIMEOUT).unwrap();
        }
        let until_ns = monotonic_ns() + MANOEUVRE_NS;
        while monotonic_ns() < until_ns && one.wait(TIMEOUT) {
            errors.push(error_of(&mut one, &mut two));
            errors.push(error_of(&mut two, &mut one));
        }
    }
    let position_m = spread(errors.iter().map(|error| error.position_m));
    let attitude_deg = spread(errors.iter().map(|error| error.attitude_deg));
    eprintln!(
        "{hla_keys:?}: the median, p99 and worst are {position_m:.2?} m and {attitude_deg:.2?}°"
    );
    Error { position_m: position_m[1], attitude_deg: attitude_deg[1] }
}

#[test]
#[ignore = "needs IRONBIRD_RTI"]
fn two_runs_see_each_other_within_the_thresholds_through_aerobatics_with_an_rti() {
    // Portico loses the tags, which have the timestamps, so there its delay adds to the errors.
    let allowance = if server_path().is_file() { 1.0 } else { 4.0 };
    // Only absolute time takes the RTI's delay out, and smoothing puts off each correction.
    let exact = error_in_aerobatics("absolute_time = true\nsmoothing_s = 0");
    assert!(exact.position_m < THRESHOLD_M * allowance);
    assert!(exact.attitude_deg < THRESHOLD_DEG * allowance);
    let by_default = error_in_aerobatics("");
    assert!(by_default.position_m < THRESHOLD_M * allowance);
}

#[test]
#[ignore = "needs IRONBIRD_RTI"]
fn late_joiner_gets_the_present_state_and_events_and_a_resignation_with_an_rti() {
    let federation = Federation::new();
    let early = federation.join(1, "heartbeat_s = 600");
    early.rig.succeed("send entity.set.details entity=ownship damage=slight");
    early.rig.succeed("set sim.frozen true");
    let late = federation.join(2, "obey = true");
    late.wait_for_members(2);
    early.wait_for_members(2);
    assert_eq!(late.rig.get("hla-1-1-1.damage"), 1.0);
    assert!(
        (late.rig.get("hla-1-1-1.altitude_m") - early.rig.get("ownship.altitude_m")).abs() < 1e-3
    );

    early.rig.succeed("set ownship.data.load 3");
    wait_until("the data", || late.rig.run("get hla-1-1-1.data.load").stdout.contains('3'));
    early.rig.succeed(
        "send simulation.detonation entity=ownship target=hla-1-2-1 result=1 \
         munition=2:9:225:1:0:0:0 position_ecef_m=[6400000,0,0]",
    );
    late.rig.becomes("ownship.failures.engine", |failed| failed == 1.0);
    early.rig.becomes("hla-1-2-1.damage", |damage| damage == 3.0);
    early.rig.succeed("send simulation.stop");
    late.rig.becomes("sim.frozen", |frozen| frozen == 1.0);

    assert_eq!(late.resign()["hla.refused"], Value::Null);
    early.wait_for_members(1);
    early.resign();
}

#[test]
#[ignore = "needs IRONBIRD_RTI"]
fn runs_start_together_at_a_point_and_advance_their_time_with_an_rti() {
    let federation = Federation::new();
    let keys = "start_point = 'Go'\ntime_regulating = true\ntime_constrained = true";
    let members = [1, 2].map(|application| federation.join(application, keys));
    assert_eq!(members[1].rig.get("sim.frozen"), 1.0);
    members[0].rig.succeed("send hla.point.register label=Go");
    for (member, other) in members.iter().zip(["hla-1-2-1", "hla-1-1-1"]) {
        member.rig.becomes("sim.frozen", |frozen| frozen == 0.0);
        wait_until("two seconds", || member.status()["logical_time_s"].as_f64() > Some(2.0));
        // Portico's C++ library passes on no update that is in timestamp order.
        if federation.server.is_some() {
            member.rig.becomes(&format!("{other}.speed_mps"), |speed_mps| speed_mps > 200.0);
        }
    }
    for member in members {
        assert_eq!(member.resign()["hla.refused"], Value::Null);
    }
}

/// Portico has no server, so there it is the bridges that are killed, with the RTI inside them.
#[test]
#[ignore = "needs IRONBIRD_RTI"]
fn runs_fly_on_and_find_each_other_again_when_the_rti_is_killed_with_an_rti() {
    let mut federation = Federation::new();
    let members = [1, 2].map(|application| federation.join(application, ""));
    members[0].wait_for_members(2);
    if let Some(server) = federation.server.take() {
        server.end_by(Signal::KILL);
    } else {
        // Two federates that come to an empty Portico at once each found a federation of their own.
        members[1].backend.signal(Signal::STOP);
        for bridge in members.iter().flat_map(|member| member.backend.children()) {
            signal(bridge, Signal::KILL);
        }
        let joins = || members[0].backend.stderr().matches("joined the federation").count();
        wait_until("the first to join again", || joins() == 2);
        members[1].backend.signal(Signal::CONT);
    }
    for member in &members {
        member.backend.wait_for_stderr("flying on");
        member.rig.wait_for_frames();
    }

    federation.start_server();
    members[0].rig.succeed("send entity.set.details entity=ownship damage=slight");
    wait_until("the damage", || {
        members[1].rig.run("get hla-1-1-1.damage --json").stdout.contains(":1")
    });
    for member in members {
        let counts = member.resign();
        assert_eq!(counts["hla.outages"], 1);
        assert_eq!(counts["hla.joins"], 2);
    }
}
