//! Whoever carries a command out answers it, and a refusal gives the true cause.

use ironbird_bus::Client;
use serde_json::json;

use crate::support::dis::entity_state;
use crate::support::network::{UdpPeer, compact_packet, spare_address};
use crate::support::{Process, Rig, Signal, wait_until, xvfb};

/// Starts a hub and its one node, which flies the followers `a` and `b`. Returns both processes.
fn start_hub_and_node(rig: &Rig) -> [Process; 2] {
    let hub_address = spare_address();
    let node_address = spare_address();
    let scenario = format!(
        "rate_hz = 100\n\
         entity.lead = {{ type = 'quadcopter', altitude_m = 900, trim = true }}\n\
         entity.a.type = 'quadcopter'\n\
         entity.b.type = 'quadcopter'\n\
         formation.f = {{ leader = 'lead', followers = ['a', 'b'] }}\n\
         hub.address = '{hub_address}'\n\
         node.one = {{ address = '{node_address}', uavs = ['a', 'b'] }}"
    );
    rig.write("s.toml", scenario);
    let hub = rig.fly("run s.toml --headless");
    rig.expect_end("set a.failures.engine true", 1, "does not answer");
    let node = rig.start("node s.toml one");
    rig.becomes("sim.node.one.live", |live| live == 1.0);
    [hub, node]
}

#[test]
fn commands_at_a_hub_reach_its_node() {
    let rig = Rig::new();
    let _processes = start_hub_and_node(&rig);
    let node = Client::attach(&format!("{}-one", rig.bus).parse().unwrap()).unwrap();
    let wait_for_node_value = |path: &str, wanted: f64, tolerance: f64| {
        wait_until(path, || (node.number(path).unwrap() - wanted).abs() <= tolerance);
    };
    rig.succeed("send formation.steer member=1 offset_m=[0,-9,-2] hold_s=600");
    wait_for_node_value("a.altitude_m", 902.0, 0.5);
    rig.succeed("set sim.wind.speed_mps 4");
    wait_for_node_value("sim.wind.speed_mps", 4.0, 0.0);
    rig.succeed("set sim.frozen true");
    wait_for_node_value("sim.frozen", 1.0, 0.0);
    rig.succeed("send entity.set.location entity=b altitude_m=1000");
    wait_for_node_value("b.altitude_m", 1000.0, 0.01);
    rig.succeed("set a.failures.engine true");
    wait_for_node_value("a.failures.engine", 1.0, 0.0);
    rig.refuse("send entity.set.location entity=b altitude_m=-500", "underground");
    rig.succeed("set sim.reset true");
    wait_for_node_value("a.failures.engine", 0.0, 0.0);
    wait_for_node_value("b.altitude_m", 900.0, 0.01);
    rig.refuse("send entity.remove entity=a", "on the node's own bus");
    rig.becomes("b.altitude_m", |altitude_m| altitude_m < 901.0);
    assert_eq!(rig.get("sim.node.one.errors"), 0.0);
}

#[test]
fn node_flies_on_with_one_uav_when_the_other_is_removed() {
    let rig = Rig::new();
    let _processes = start_hub_and_node(&rig);
    rig.succeed(&format!("send --bus {}-one entity.remove entity=a", rig.bus));
    rig.becomes("a.external.stale", |stale| stale == 1.0);
    let received = rig.get("sim.node.one.received");
    rig.becomes("sim.node.one.received", |later| later > received + 5.0);
    rig.becomes("b.external.stale", |stale| stale == 0.0);
}

#[test]
fn command_to_a_flight_computer_is_refused_because_it_only_sends_states() {
    let rig = Rig::new();
    let hub = spare_address();
    let scenario = format!(
        "entity.a.type = 'quadcopter'\n\
         hub.address = '{hub}'\n\
         node.px4 = {{ address = '127.0.0.1', uavs = ['a'] }}"
    );
    rig.write("s.toml", scenario);
    let _backend = rig.fly("run s.toml --headless");

    let flight_computer = UdpPeer::new();
    let pose = [0.0, 0.0, -50.0, 0.0, 0.0, 0.0];
    let mut sequence = 0_u16;
    for command in ["set a.failures.engine true", "send entity.set.location entity=a altitude_m=90"]
    {
        wait_until("its refusal", || {
            sequence += 1;
            let time_ms = u32::from(sequence) * 20;
            flight_computer.send_to(&compact_packet(sequence, time_ms, &pose), &hub);
            let ended = rig.run(command);
            assert_ne!(ended.code, Some(0), "{ended:?}");
            ended.stderr.contains("only sends states")
        });
    }
}

#[test]
fn recorder_answers_and_says_what_is_being_recorded() {
    let rig = Rig::new();
    rig.write("old.mcap", "precious");
    let _backend = rig.fly("run --headless");
    rig.refuse("send recording.start file=old.mcap", "that file exists");
    rig.refuse("send recording.start file=absent/new.mcap", "no such folder");
    rig.refuse("send recording.stop", "nothing is being recorded");
    assert_eq!(rig.get("sim.recording.active"), 0.0);
    assert_eq!(rig.succeed("send recording.start file=new.mcap"), "applied\n");
    let wanted = json!({ "sim.recording.active": true, "sim.recording.file": "new.mcap" });
    assert_eq!(rig.get_all("sim.recording.active sim.recording.file"), wanted);
    assert_eq!(rig.succeed("send recording.stop"), "applied\n");
    assert!(rig.succeed("replay new.mcap --verify").starts_with("VERIFIED"));
}

#[test]
fn recordings_start_and_end_in_the_frames_of_their_messages() {
    let rig = Rig::new();
    let start_one = "{ message = 'recording.start', file = 'one.mcap' }";
    let start_two = "{ message = 'recording.start', file = 'two.mcap' }";
    let stop = "{ message = 'recording.stop' }";
    let scenario = format!(
        "include = ['circuit']\n\
         event.a = {{ at_s = 10, send = [{start_one}] }}\n\
         event.b = {{ at_s = 12, send = [{stop}, {start_two}] }}\n\
         event.c = {{ at_s = 12.5, send = [{stop}] }}"
    );
    rig.write("s.toml", scenario);
    rig.fly_unpaced("s.toml --duration 30 --enforce");
    // An event of 10 s acts in the frame that ends at 10.001 s.
    for (file, span_s) in [("one.mcap", [10.001, 12.001]), ("two.mcap", [12.001, 12.501])] {
        let times_s = rig.numbers(file, "ownship", "time_s");
        assert_eq!([times_s[0], times_s[times_s.len() - 1]], span_s);
        rig.succeed(&format!("replay {file} --verify"));
    }
    let again = rig.fly_unpaced_and_fail("s.toml --duration 11");
    assert!(again["not_done"][0].as_str().unwrap().contains("that file exists"), "{again:#}");
}

#[test]
fn command_to_displays_is_kept_until_one_obeys_it() {
    let mut rig = Rig::new();
    let _x_server = xvfb::start(&mut rig);
    let _backend = rig.fly("run --headless --set world.terrain=none");
    let assert_kept = |command: &str| {
        let ended = rig.expect_end(command, 0, "no display obeys it yet");
        assert_eq!(ended.stdout, "kept\n");
    };
    assert_kept("send display.camera view=tower");
    let _display = rig.start("display --size 64x48");
    wait_until("its answer", || rig.succeed("send display.camera view=orbit") == "applied\n");
    assert_kept("send display.camera to=nonesuch view=tower");
    assert_kept("send display.briefing text=hello");
}

#[test]
fn remote_entity_cannot_be_made_to_fire_and_null_removes_a_value() {
    let rig = Rig::new();
    let address = spare_address();
    let _backend =
        rig.fly(&format!("run --headless --set connection.x={{type='dis',listen='{address}'}}"));
    let simulator = UdpPeer::new();
    wait_until("the entity", || {
        simulator.send_to(&entity_state(7, 0, b"BANDIT"), &address);
        rig.run("get dis-5-6-7.altitude_m").code == Some(0)
    });
    rig.refuse("send simulation.fire entity=dis-5-6-7 munition=gun", "another simulator's");
    rig.succeed("set attribute.x 5");
    rig.succeed("set attribute.x null");
    assert_ne!(rig.run("get attribute.x").code, Some(0));
}

#[test]
fn connection_that_follows_the_wall_clock_is_refused_unpaced_under_any_section() {
    let rig = Rig::new();
    for keys in [
        "connection.x={type='jsbsim',aircraft='c172x'}",
        "connection.x={type='dis',send='127.0.0.1:9'}",
        "dis.send=127.0.0.1:9",
    ] {
        rig.refuse(&format!("run --unpaced --duration 1 --set {keys}"), "cannot fly --unpaced");
    }
}

#[test]
fn event_with_a_number_that_is_not_finite_is_refused() {
    let rig = Rig::new();
    let send = "{ message = 'entity.set.location', entity = 'ownship', altitude_m = nan }";
    rig.write(
        "s.toml",
        format!("include = ['circuit']\nevent.a = {{ at_s = 0.1, send = [{send}] }}"),
    );
    for command in ["check", "run"] {
        rig.refuse(
            &format!("{command} s.toml"),
            "s.toml:2: `altitude_m` has a number that is not finite",
        );
    }
}

#[test]
fn refusals_give_the_true_cause_and_offer_only_near_misses() {
    let rig = Rig::new();
    rig.write("kindless.toml", "mass_kg = 3\ninertia_kgm2 = [1, 1, 1]");
    rig.refuse("check kindless.toml", "a type needs a `parent` to inherit from, or a `kind`");
    let unlike_any_name =
        rig.expect_end("check circuit --set world.qnh_hpa=1000", 2, "unknown key `qnh_hpa`");
    assert!(!unlike_any_name.stderr.contains("did you mean"), "{unlike_any_name:?}");

    rig.write(
        "s.toml",
        "include = ['circuit']\n\
         bus.spare_entities = 1\n\
         entity.van.type = 'truck'\n\
         swarm.s.count = 6",
    );
    let _backend = rig.fly("run s.toml --headless");
    let unlike_any_name = rig.expect_end("set ownship.controls.afterburner 1", 2, "afterburner");
    assert!(!unlike_any_name.stderr.contains("did you mean"), "{unlike_any_name:?}");
    rig.refuse("set ownship.controls.throtle 1", "did you mean `ownship.controls.throttle`?");
    rig.refuse("set ownship.controls.throttle 1e308", "not 1e+308");
    rig.refuse("send route.add entity=van latitude_deg=47 longitude_deg=11", "`autopilot`");
    rig.refuse("set s-5.battery 0.5", "read-only");
    let create_command = |name| {
        format!(
            "send entity.create name={name} type=ball latitude_deg=47 longitude_deg=11 \
             altitude_m=9000"
        )
    };
    rig.refuse(&create_command("s-1"), "already has that name");
    rig.succeed(&create_command("one"));
    rig.expect_end(&create_command("two"), 1, "`bus.spare_entities`");
}

fn remove_bus_files(rig: &Rig) {
    for path in rig.bus_files() {
        std::fs::remove_file(path).unwrap();
    }
}

#[test]
fn live_run_gets_its_bus_back_when_its_files_are_removed() {
    let rig = Rig::new();
    let backend = rig.fly("run --headless");
    rig.succeed("set attribute.page map");
    let files = rig.bus_files();
    remove_bus_files(&rig);
    wait_until("its files", || rig.bus_files() == files);
    assert_eq!(rig.get_all("attribute.page"), json!({ "attribute.page": "map" }));
    rig.run("run --headless --duration 0.1").assert_status(1);
    backend.end_by(Signal::INT).assert_status(0);
    assert!(files.iter().all(|path| path.symlink_metadata().is_err()));
}

#[test]
fn backend_never_removes_the_bus_of_one_that_took_its_name() {
    let rig = Rig::new();
    let first = rig.fly("run --headless");
    first.signal(Signal::STOP);
    remove_bus_files(&rig);
    let _second = rig.fly("run --headless --set entity.second.type=truck");
    first.signal(Signal::CONT);
    first.end_by(Signal::INT);
    rig.succeed("get second.altitude_m");
}
