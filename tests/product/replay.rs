//! Playing recordings, flying on from them, and exporting them.

use std::fs;

use serde_json::json;

use crate::support::dis::ENTITY_STATE_BYTES;
use crate::support::network::UdpPeer;
use crate::support::recording::Table;
use crate::support::serial_board::Board;
use crate::support::{Rig, Signal, wait_until};

const TURN: &str = "include = ['circuit']\nwind.turbulence_mps = 0.5
    [event.turn]\nat_s = 2\nset.ownship.autopilot = { heading_hold = true, heading_deg = 200 }\n";

/// The folder of files that the first release of the format wrote. They must never be written
/// again.
const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/1");

/// Flies a scenario unpaced from `turn.toml`, and records it in `turn.mcap`.
fn record(scenario: &str, seconds: f64) -> Rig {
    let rig = Rig::new();
    rig.write("turn.toml", scenario);
    rig.succeed(&format!("run turn.toml --unpaced --duration {seconds} --record turn.mcap"));
    rig
}

/// Asserts that an export ends with the rows of a CSV file in [`FORMAT_1`], and returns those rows.
/// The export may have more columns after the old ones.
#[track_caller]
fn assert_ends_with_rows_of(table: &Table, file: &str) -> Vec<Vec<String>> {
    let reader = csv::Reader::from_path(format!("{FORMAT_1}/{file}")).unwrap();
    let old_rows: Vec<Vec<String>> = reader.into_deserialize().map(Result::unwrap).collect();
    let last_rows = &table.rows[table.rows.len() - old_rows.len()..];
    for (row, old_row) in last_rows.iter().zip(&old_rows) {
        assert_eq!(row[..old_row.len()], old_row[..]);
    }
    old_rows
}

#[test]
fn replay_pauses_seeks_steps_and_loops_and_cannot_be_changed() {
    let rig = record(TURN, 30.0);
    rig.succeed(
        "run turn.toml --unpaced --duration 22 --set record.state_hz=1000 --record fine.mcap",
    );
    let frames = rig.messages("fine.mcap", "/entity/ownship");
    let player = rig.start("replay turn.mcap --paused --from 21");
    player.wait_for_stderr("Ctrl-C ends the replay");
    let assert_shows_frame = |frame: usize, tolerance_deg: f64| {
        assert_eq!(rig.get("sim.frame"), frame as f64);
        for (name, tolerance) in
            [("latitude_deg", tolerance_deg * 1e-6), ("heading_deg", tolerance_deg)]
        {
            let error = rig.get(&format!("ownship.{name}")) - frames[frame][name].as_f64().unwrap();
            assert!(error.abs() <= tolerance, "{frame} {name} {error}");
        }
    };
    assert_shows_frame(21_000, 0.0);
    rig.succeed("set sim.replay.position_s 3.5");
    assert_shows_frame(3500, 0.0);
    assert_eq!(rig.get("ownship.controls.roll"), frames[3500]["properties"]["controls.roll"]);
    // This frame lies between two samples, so it is interpolated.
    rig.succeed("set sim.step 9");
    assert_shows_frame(3509, 1e-3);
    let refused = rig.run("set ownship.controls.roll 1");
    refused.assert_status(2);
    refused.assert_stderr_contains("this is a replay");
    rig.run("set sim.replay.speed 101").assert_status(2);

    rig.succeed("set sim.replay.speed 100");
    rig.succeed("set sim.frozen false");
    rig.becomes("sim.frozen", |frozen| frozen == 1.0);
    assert_eq!(rig.get("sim.time_s"), 30.0);
    rig.succeed("set sim.replay.loop true");
    rig.succeed("set sim.frozen false");
    rig.becomes("sim.time_s", |time_s| time_s < 20.0);
    player.end_by(Signal::INT).assert_status(0);
    rig.succeed("replay turn.mcap --speed 100");
}

#[test]
fn replay_drives_a_board_dis_and_a_display_but_not_a_network_that_only_the_file_names() {
    let peer = UdpPeer::new();
    let dis = format!("[dis]\nsend = '{}'\n", peer.address());
    let board_section = "[serial.panel]\n\
        port = 'port'\n\
        protocol = 'lines'\n\
        outputs.ap = { from = 'ownship.autopilot.heading_deg' }";
    let rig = record(TURN, 5.0);
    rig.write("rig.toml", format!("{dis}{board_section}"));
    let mut board = Board::plug_in(&rig.path("port"));
    let player = rig.start("replay turn.mcap --from 3 --paused --rig rig.toml");
    board.wait_for_value("ap", |heading| heading.starts_with("200"));

    let pdu = peer.receive(|_| true);
    assert_eq!(pdu.len(), ENTITY_STATE_BYTES + 8 * 16, "it has its eight articulated parts");
    rig.succeed("display --size 160x90 --screenshot view.png");
    drop(player);

    // Nothing is sent to this name, which cannot even be looked up.
    rig.alter_recording("turn.mcap", "far.mcap", |name, text| match name {
        "scenario.toml" => text + "\n[dis]\nsend = 'no port'",
        _ => text,
    });
    let far = rig.run("replay far.mcap --speed 100");
    far.assert_status(0);
    far.assert_stderr_contains("or --set dis.send=no port");
}

#[test]
fn taking_over_goes_on_from_that_very_frame() {
    let rig = record(TURN, 30.0);
    rig.succeed("run turn.mcap --from 13.337 --unpaced --duration 16.663 --record on.mcap");
    let last_row = |name| {
        let Table { header, mut rows } = rig.table(name);
        let cells = header.into_iter().zip(rows.pop().unwrap());
        cells.filter(|(title, _)| title != "recording_s").collect::<Vec<_>>()
    };
    assert_eq!(last_row("on.mcap"), last_row("turn.mcap"));
    rig.succeed("replay on.mcap --verify");

    let player = rig.start("replay turn.mcap --paused --from 13.34");
    player.wait_for_stderr("Ctrl-C ends the replay");
    let shown = rig.get_all("ownship.* sim.frame sim.frozen");
    rig.succeed("set sim.replay.take_over true");
    player.wait_for_stderr("Ctrl-C ends the run");
    assert_eq!(rig.get_all("ownship.* sim.frame sim.frozen"), shown);
    rig.succeed("set ownship.controls.roll -1");
    rig.succeed("set sim.frozen false");
    rig.becomes("ownship.roll_deg", |roll_deg| roll_deg < 0.0);
    player.end_by(Signal::INT).assert_stdout_contains("frames at 1000 Hz, and missed");
}

#[test]
fn exports_end_with_the_last_frame_and_keep_any_name_as_text() {
    let name = "=1+2,\"é\"|x\\";
    let rig = record(
        &format!(
            "{TURN}[entity.'{name}']\n\
             type = 'ball'\n\
             altitude_m = 48.5\n\
             [world]\n\
             geoid_height_m = 48"
        ),
        1.013,
    );
    let table = rig.table("turn.mcap");
    assert_eq!(
        table.header[..8].join(","),
        "time_s,entity,latitude_deg,longitude_deg,altitude_m,heading_deg,pitch_deg,roll_deg"
    );
    assert_eq!(table.rows.len(), 104);
    assert_eq!(table.cell(0, "time_s"), "0.0");
    assert_eq!(table.cell(103, "time_s"), "1.013");
    assert_eq!(table.cell(0, "entity"), "ownship");
    assert_eq!(table.cell(1, "entity"), format!("'{name}"));
    assert!(table.number(0, "controls.throttle") > 0.0);
    assert_eq!(table.cell(1, "controls.throttle"), "");

    rig.succeed("export turn.mcap turn.acmi");
    let acmi = rig.read_text("turn.acmi");
    assert!(acmi.starts_with("FileType=text/acmi/tacview\nFileVersion=2.2\n0,ReferenceTime=20"));
    assert!(acmi.contains("\n#0\n1,T=11.34000000|47.26000000|1452.000|"));
    assert!(acmi.contains("\n#1.013\n"));
    assert!(
        acmi.contains(",Type=Weapon+Projectile,Name=ball,Pilot==1+2\\,\"é\"|x\u{ff3c},CallSign="),
        "{acmi:.600}"
    );
    assert_eq!(acmi.matches("\n0,Event=Destroyed|2|\n").count(), 1);
    rig.run("export turn.mcap turn.txt").assert_status(2);
}

#[test]
fn recording_and_snapshot_of_format_1_open_whole() {
    let rig = Rig::new();
    for name in ["flight.mcap", "snapshot.json", "scenario.toml"] {
        fs::copy(format!("{FORMAT_1}/{name}"), rig.path(name)).unwrap();
    }
    let table = rig.table("flight.mcap");
    let old_rows = assert_ends_with_rows_of(&table, "last-rows.csv");
    assert!(table.header.len() >= old_rows[0].len());
    assert!(table.rows.len() > 10);
    rig.succeed("export flight.mcap flight.acmi");
    assert!(rig.read_text("flight.acmi").contains("\n-3\n"));
    let verified = rig.expect_end("replay flight.mcap --verify", 0, "VERIFIED: 151 frames");
    assert!(verified.stdout.starts_with("The builds differ"), "{verified:?}");
    // Whatever makes an older recording differ, the corrections since its build are offered as causes.
    let altered = "replay flight.mcap --verify --set type.trainer.engine.power_w=150e3";
    rig.expect_end(altered, 1, "has been corrected since");
    rig.succeed("run flight.mcap --unpaced --duration 1");

    let player = rig.start("replay flight.mcap --paused");
    player.wait_for_stderr("Ctrl-C ends the replay");
    let tracer = rig.trace("*");
    rig.succeed("set sim.frozen false");
    for line in [
        "entity.discovered entity=",
        "crew.call text=\"clear\"",
        "attribute.changed key=\"page\"",
        "entity.removed",
    ] {
        tracer.wait_for_stdout(line);
    }
    wait_until("the end", || rig.get("sim.frozen") == 1.0);
    let stored = json!({ "attribute.page": "map", "ownship.data.flares": 3 });
    assert_eq!(rig.get_all("attribute.* ownship.data.*"), stored);
    drop(tracer);
    drop(player);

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
    let table = rig.table("second.mcap");
    assert_eq!(table.cell(0, "entity"), "ownship");
    assert!(table.cell(1, "entity").starts_with("dis-"), "{:?}", table.rows[1]);
}

#[test]
fn swarms_of_format_1_open_whole() {
    let rig = Rig::new();
    fs::create_dir(rig.path("show")).unwrap();
    for name in ["drones.mcap", "drones.json", "drones.toml", "show/a.csv", "show/b.csv"] {
        fs::copy(format!("{FORMAT_1}/{name}"), rig.path(name)).unwrap();
    }
    let old_rows = assert_ends_with_rows_of(&rig.table("drones.mcap"), "drones.csv");
    assert_eq!(old_rows.len(), 8);
    // The folder that the recording names is gone, so this is the recording's own copy of the show.
    rig.expect_end("replay drones.mcap --verify", 0, "VERIFIED: 101 frames");
    rig.succeed("run drones.mcap --unpaced --duration 1");

    // The event had changed the spacing by the time of the snapshot.
    let _backend = rig.fly("run drones.toml --restore drones.json --set event.change.at_s=9999");
    assert_eq!(rig.get("sim.swarm.stars.spacing_m"), 6.0);
}

#[test]
fn take_over_obeys_an_edited_event_and_refuses_what_would_be_ignored_or_lost() {
    let rig = record(TURN, 12.0);
    let late = "--set event.turn.at_s=11.5 --set event.turn.set.ownship.controls.flaps=1";
    rig.succeed(&format!("run turn.mcap --from 11 --unpaced --duration 1 --record on.mcap {late}"));
    let table = rig.table("on.mcap");
    assert_eq!(table.cell(table.last_row(), "controls.flaps"), "1.0");
    assert_eq!(table.cell(table.last_row(), "time_s"), "12.0");
    assert_eq!(table.cell(table.last_row(), "recording_s"), "1.0");
    for (arguments, message) in [
        ("replay turn.mcap --verify --set wind.speed_mps=20", "only a starting value"),
        ("run turn.mcap --record ./turn.mcap --force", "give it a new file"),
    ] {
        let ended = rig.run(arguments);
        ended.assert_status(2);
        ended.assert_stderr_contains(message);
    }
}

#[test]
fn property_that_a_recording_lacks_does_not_make_it_differ() {
    let rig = Rig::new();
    fs::copy(format!("{FORMAT_1}/dis.mcap"), rig.path("dis.mcap")).unwrap();
    for section in ["property.sim", "property.ownship", "type.trainer.property"] {
        let verify = format!("replay dis.mcap --verify --set {section}.beacon.type=bool");
        rig.expect_end(&verify, 0, "VERIFIED: 2001 frames");
    }
}
