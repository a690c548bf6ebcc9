//! Playing recordings, flying on from them, and exporting them.

use std::fs;
use std::net::UdpSocket;
use std::time::Duration;

use serde_json::json;

use crate::support::pty::Board;
use crate::support::{Rig, Signal, wait_until};

const TURN: &str = "include = ['circuit']\nwind.turbulence_mps = 0.5
    [event.turn]\nat_s = 2\nset.ownship.autopilot = { heading_hold = true, heading_deg = 200 }\n";

/// Written by the first release of the format. It must never be written again.
const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/1");

fn recorded(scenario: &str, seconds: f64) -> Rig {
    let rig = Rig::new();
    rig.write("turn.toml", scenario);
    rig.succeed(&format!("run turn.toml --unpaced --duration {seconds} --record turn.mcap"));
    rig
}

#[test]
fn replay_pauses_seeks_steps_and_loops_and_cannot_be_changed() {
    let rig = recorded(TURN, 30.0);
    rig.succeed(
        "run turn.toml --unpaced --duration 22 --set record.state_hz=1000 --record fine.mcap",
    );
    let frames = rig.messages("fine.mcap", "/entity/ownship");
    let player = rig.start("replay turn.mcap --paused --from 21");
    player.expect("Ctrl-C ends the replay");
    let shows = |frame: usize, within_deg: f64| {
        assert_eq!(rig.get("sim.frame"), frame as f64);
        for (name, within) in [("latitude_deg", within_deg * 1e-6), ("heading_deg", within_deg)] {
            let error = rig.get(&format!("ownship.{name}")) - frames[frame][name].as_f64().unwrap();
            assert!(error.abs() <= within, "{frame} {name} {error}");
        }
    };
    shows(21_000, 0.0);
    rig.succeed("set sim.replay.position_s 3.5");
    shows(3500, 0.0);
    assert_eq!(rig.get("ownship.controls.roll"), frames[3500]["properties"]["controls.roll"]);
    // Between samples.
    rig.succeed("set sim.step 9");
    shows(3509, 1e-3);
    let refused = rig.run("set ownship.controls.roll 1");
    assert!(refused.code == Some(2) && refused.err.contains("this is a replay"), "{refused:?}");
    assert_eq!(rig.run("set sim.replay.speed 101").code, Some(2));

    rig.succeed("set sim.replay.speed 100");
    rig.succeed("set sim.frozen false");
    rig.becomes("sim.frozen", |frozen| frozen == 1.0);
    assert_eq!(rig.get("sim.time_s"), 30.0);
    rig.succeed("set sim.replay.loop true");
    rig.succeed("set sim.frozen false");
    rig.becomes("sim.time_s", |time_s| time_s < 20.0);
    assert_eq!(player.end_by(Signal::INT).code, Some(0));
    rig.succeed("replay turn.mcap --speed 100");
}

#[test]
fn replay_drives_a_panel_dis_and_a_display_but_not_a_network_that_only_the_file_names() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let dis = format!("[dis]\nsend = '{}'\n", socket.local_addr().unwrap());
    let panel = "[serial.panel]\nport = 'port'\nprotocol = 'lines'\noutputs.ap = { from = 'ownship.autopilot.heading_deg' }";
    let rig = recorded(TURN, 5.0);
    rig.write("rig.toml", format!("{dis}{panel}"));
    let mut board = Board::plug_in(&rig.path("port"));
    let player = rig.start("replay turn.mcap --from 3 --paused --rig rig.toml");
    board.hears("ap", |heading| heading.starts_with("200"));

    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    assert_eq!(socket.recv(&mut [0; 2000]).unwrap(), 144 + 8 * 16, "with its articulated parts");
    rig.succeed("display --size 160x90 --screenshot view.png");
    drop(player);

    // Nothing is sent to this name, which cannot even be looked up.
    rig.alter("turn.mcap", "far.mcap", |name, text| match name {
        "scenario.toml" => text + "\n[dis]\nsend = 'no port'",
        _ => text,
    });
    let far = rig.run("replay far.mcap --speed 100");
    assert!(far.code == Some(0) && far.err.contains("or --set dis.send=no port"), "{far:?}");
}

#[test]
fn taking_over_goes_on_from_that_very_frame() {
    let rig = recorded(TURN, 30.0);
    rig.succeed("run turn.mcap --from 13.337 --unpaced --duration 16.663 --record on.mcap");
    let last = |name| {
        let (header, mut rows) = rig.table(name);
        let cells = header.into_iter().zip(rows.pop().unwrap());
        cells.filter(|(title, _)| title != "recording_s").collect::<Vec<_>>()
    };
    assert_eq!(last("on.mcap"), last("turn.mcap"));
    rig.succeed("replay on.mcap --verify");

    let player = rig.start("replay turn.mcap --paused --from 13.34");
    player.expect("Ctrl-C ends the replay");
    let shown = rig.get_all("ownship.* sim.frame sim.frozen");
    rig.succeed("set sim.replay.take_over true");
    player.expect("Ctrl-C ends the run");
    assert_eq!(rig.get_all("ownship.* sim.frame sim.frozen"), shown);
    rig.succeed("set ownship.controls.roll -1");
    rig.succeed("set sim.frozen false");
    rig.becomes("ownship.roll_deg", |roll_deg| roll_deg < 0.0);
    assert!(player.end_by(Signal::INT).out.contains("in a row against"));
}

#[test]
fn exports_end_with_the_last_frame_and_keep_any_name_as_text() {
    let name = "=1+2,\"é\"|x\\";
    let rig = recorded(
        &format!(
            "{TURN}[entity.'{name}']\ntype = 'ball'\naltitude_m = 48.5\n[world]\ngeoid_height_m = 48"
        ),
        1.013,
    );
    let (header, rows) = rig.table("turn.mcap");
    assert_eq!(
        header[..8].join(","),
        "time_s,entity,latitude_deg,longitude_deg,altitude_m,heading_deg,pitch_deg,roll_deg"
    );
    assert_eq!((rows.len(), &*rows[0][0], &*rows[103][0]), (104, "0.0", "1.013"));
    assert_eq!([&*rows[0][1], &*rows[1][1]], ["ownship", &format!("'{name}")]);
    let throttle = header.iter().position(|column| column == "controls.throttle").unwrap();
    assert!(rows[0][throttle].parse::<f64>().unwrap() > 0.0 && rows[1][throttle].is_empty());

    rig.succeed("export turn.mcap turn.acmi");
    let acmi = fs::read_to_string(rig.path("turn.acmi")).unwrap();
    assert!(acmi.starts_with("FileType=text/acmi/tacview\nFileVersion=2.2\n0,ReferenceTime=20"));
    assert!(
        acmi.contains("\n#0\n1,T=11.34000000|47.26000000|1452.000|") && acmi.contains("\n#1.013\n")
    );
    assert!(
        acmi.contains(",Type=Weapon+Projectile,Name=ball,Pilot==1+2\\,\"é\"|x\u{ff3c},CallSign="),
        "{acmi:.600}"
    );
    assert_eq!(acmi.matches("\n0,Event=Destroyed|2|\n").count(), 1);
    assert_eq!(rig.run("export turn.mcap turn.txt").code, Some(2));
}

#[test]
fn recording_and_snapshot_of_format_1_open_whole() {
    let rig = Rig::new();
    for name in ["flight.mcap", "snapshot.json", "scenario.toml"] {
        fs::copy(format!("{FORMAT_1}/{name}"), rig.path(name)).unwrap();
    }
    let (header, rows) = rig.table("flight.mcap");
    let expected =
        csv::Reader::from_path(format!("{FORMAT_1}/last-rows.csv")).unwrap().into_deserialize();
    let expected: Vec<Vec<String>> = expected.map(Result::unwrap).collect();
    assert!(header.len() >= expected[0].len() && rows.len() > 10);
    for (row, expected) in rows[rows.len() - expected.len()..].iter().zip(&expected) {
        assert_eq!(row[..expected.len()], expected[..]);
    }
    rig.succeed("export flight.mcap flight.acmi");
    assert!(fs::read_to_string(rig.path("flight.acmi")).unwrap().contains("\n-3\n"));
    let verified = rig.expect_end("replay flight.mcap --verify", 1, "has been corrected since");
    assert!(verified.out.starts_with("The builds differ"), "{verified:?}");
    rig.succeed("run flight.mcap --unpaced --duration 1");

    let player = rig.start("replay flight.mcap --paused");
    player.expect("Ctrl-C ends the replay");
    let tracer = rig.trace("*");
    rig.succeed("set sim.frozen false");
    for line in [
        "entity.discovered entity=",
        "crew.call text=\"clear\"",
        "attribute.changed key=\"page\"",
        "entity.removed",
    ] {
        tracer.prints(line);
    }
    wait_until("the end", || rig.get("sim.frozen") == 1.0);
    let stored = json!({ "attribute.page": "map", "ownship.data.flares": 3 });
    assert_eq!(rig.get_all("attribute.* ownship.data.*"), stored);
    drop((tracer, player));

    let _backend = rig.fly("run scenario.toml --restore snapshot.json");
    assert_eq!(
        rig.get_all("drone.mass_kg ownship.controls.flaps"),
        json!({ "drone.mass_kg": 1.5, "ownship.controls.flaps": 0.25 })
    );
}

#[test]
fn recording_of_format_1_with_a_dis_entity_verifies_and_is_flown_on_from() {
    let rig = Rig::new();
    fs::copy(format!("{FORMAT_1}/dis.mcap"), rig.path("dis.mcap")).unwrap();
    rig.expect_end("replay dis.mcap --verify", 0, "VERIFIED: 2001 frames");
    rig.succeed("run dis.mcap --unpaced --duration 1 --record second.mcap");
    rig.expect_end("replay second.mcap --verify", 0, "VERIFIED: 1001 frames");
    let (_, rows) = rig.table("second.mcap");
    assert!(rows[0][1] == "ownship" && rows[1][1].starts_with("dis-"), "{:?}", &rows[..2]);
}

#[test]
fn swarms_of_format_1_open_whole() {
    let rig = Rig::new();
    fs::create_dir(rig.path("show")).unwrap();
    for name in ["drones.mcap", "drones.json", "drones.toml", "show/a.csv", "show/b.csv"] {
        fs::copy(format!("{FORMAT_1}/{name}"), rig.path(name)).unwrap();
    }
    let (_, rows) = rig.table("drones.mcap");
    let expected =
        csv::Reader::from_path(format!("{FORMAT_1}/drones.csv")).unwrap().into_deserialize();
    let expected: Vec<Vec<String>> = expected.map(Result::unwrap).collect();
    assert_eq!(expected.len(), 8);
    for (row, expected) in rows[rows.len() - expected.len()..].iter().zip(&expected) {
        assert_eq!(row[..expected.len()], expected[..]);
    }
    // The folder that it names is gone, so this is the recording's own copy of the show.
    rig.expect_end("replay drones.mcap --verify", 0, "VERIFIED: 101 frames");
    rig.succeed("run drones.mcap --unpaced --duration 1");

    // The event had changed the spacing by the time of the snapshot.
    let _backend = rig.fly("run drones.toml --restore drones.json --set event.change.at_s=9999");
    assert_eq!(rig.get("sim.swarm.stars.spacing_m"), 6.0);
}

#[test]
fn take_over_obeys_an_edited_event_and_refuses_what_would_be_ignored_or_lost() {
    let rig = recorded(TURN, 12.0);
    let late = "--set event.turn.at_s=11.5 --set event.turn.set.ownship.controls.flaps=1";
    rig.succeed(&format!("run turn.mcap --from 11 --unpaced --duration 1 --record on.mcap {late}"));
    let (header, rows) = rig.table("on.mcap");
    let last = |name| &rows[rows.len() - 1][header.iter().position(|own| own == name).unwrap()];
    assert_eq!(
        [last("controls.flaps"), last("time_s"), last("recording_s")],
        ["1.0", "12.0", "1.0"]
    );
    for (arguments, says) in [
        ("replay turn.mcap --verify --set wind.speed_mps=20", "only a starting value"),
        ("run turn.mcap --record ./turn.mcap --force", "give it a new file"),
    ] {
        let ended = rig.run(arguments);
        assert!(ended.code == Some(2) && ended.err.contains(says), "{ended:?}");
    }
}
