//! DIS on loopback. `python/tests/test_dis.py` tests the events of an exercise, against opendis.

use std::ops::Range;

use ironbird_bus::Client;

use serde_json::{Value, json};

use crate::support::dis::{
    DEACTIVATED, Dissection, ENTITY_STATE_BYTES, departure, entity_state, offset, set_field,
};
use crate::support::geodesy::{Attitude, BodyAxes, Position, Vector, cross};
use crate::support::network::{UdpPeer, spare_address};
use crate::support::recording::Table;
use crate::support::screenshot::Screenshot;
use crate::support::{Rig, Signal, assert_near, assert_within, wait_for, wait_until};

// These are values of the field at `offset::PDU_TYPE`.
const ENTITY_STATE_PDU: u8 = 1;
const FIRE_PDU: u8 = 2;
const DATA_PDU: u8 = 20;
const COMMENT_PDU: u8 = 22;
const RECEIVER_PDU: u8 = 27;

/// A flag of the byte at `offset::STATE_FLAGS`.
const FROZEN: u8 = 0x20;

fn is_entity_state(pdu: &[u8]) -> bool {
    pdu[offset::PDU_TYPE] == ENTITY_STATE_PDU
}

fn has_flag(pdu: &[u8], flag: u8) -> bool {
    pdu[offset::STATE_FLAGS] & flag != 0
}

/// Returns the low byte of the entity's number, which is enough for the few that a test sends.
fn entity_number(pdu: &[u8]) -> u8 {
    pdu[offset::ENTITY + 1]
}

/// Reads the three single-precision numbers that start at `offset`.
fn vector_at(pdu: &[u8], offset: usize) -> Vector {
    let (words, _) = pdu[offset..].as_chunks();
    std::array::from_fn(|index| f32::from_be_bytes(words[index]).into())
}

/// Returns a Data PDU in which the entity 5:6:1 says that its datum 77 is 9.
fn data_pdu() -> Vec<u8> {
    const BYTES: u16 = 48;
    const MANAGEMENT_FAMILY: u8 = 5;
    const FIXED_DATUM_COUNT: usize = 32;
    const DATUM_ID: usize = 40;
    const DATUM_VALUE: usize = 44;

    let mut pdu = vec![0; BYTES.into()];
    set_field(&mut pdu, 0, &[7, 1, DATA_PDU, MANAGEMENT_FAMILY]);
    set_field(&mut pdu, offset::LENGTH, &BYTES.to_be_bytes());
    set_field(&mut pdu, offset::SITE, [5, 6, 1].map(u16::to_be_bytes).as_flattened());
    set_field(&mut pdu, FIXED_DATUM_COUNT, &1_u32.to_be_bytes());
    set_field(&mut pdu, DATUM_ID, &77_u32.to_be_bytes());
    set_field(&mut pdu, DATUM_VALUE, &9_u32.to_be_bytes());
    pdu
}

/// Returns the options with which a run listens for remote entities, and never times one out.
fn listen_options(address: &str, max_remote_entities: usize) -> String {
    format!(
        "--set dis.listen={address} --set dis.timeout_s=3600 \
         --set bus.remote_entities={max_remote_entities}"
    )
}

/// Returns what `ironbird dis` reports of the traffic that the run has received.
fn statistics(rig: &Rig) -> Value {
    serde_json::from_str(&rig.succeed("dis --json")).unwrap()
}

/// Counts the run's remote entities whose numbers are in this range.
fn count_remote_entities(rig: &Rig, numbers: Range<u16>) -> usize {
    let mut client = Client::attach(&rig.bus).unwrap();
    let frame = client.frame().unwrap();
    let remote_ids = frame.entities.iter().filter_map(|entity| frame.remote_id(entity));
    remote_ids.filter(|id| numbers.contains(&id.address.entity)).count()
}

/// Stops the exercise and starts it again, and waits for the run to obey each.
fn stop_and_start(rig: &Rig) {
    rig.succeed("send simulation.stop");
    rig.becomes("sim.frozen", |frozen| frozen == 1.0);
    rig.succeed("send simulation.start");
    rig.becomes("sim.frozen", |frozen| frozen == 0.0);
}

#[test]
fn tshark_finds_position_and_attitude_right_all_over_the_earth() {
    let rig = Rig::new();
    let peer = UdpPeer::new();
    let poses = [
        (Position::new(47.26, 11.34, 2000.0), Attitude::new(80.0, 5.0, 60.0)),
        (Position::new(-33.9, -70.7, 2000.0), Attitude::new(200.0, -20.0, -45.0)),
        (Position::new(89.9999, -45.0, 2000.0), Attitude::new(10.0, 0.0, 0.0)),
        (Position::new(-16.5, 180.0, 2000.0), Attitude::new(90.0, 3.0, 170.0)),
        (Position::new(-16.5, -179.999_99, 2000.0), Attitude::new(270.0, 89.0, 0.0)),
        // The nose points along the Earth's axis, where DIS's angles lock.
        (Position::new(0.0, 0.0, 2000.0), Attitude::new(0.0, 0.0, 30.0)),
    ];
    let mut scenario = format!(
        "world.terrain = 'none'\n\
         dis = {{ send = '{}', version = 6, site = 4, application = 9, exercise = 3 }}\n",
        peer.address()
    );
    for (number, (position, attitude)) in (1..).zip(poses) {
        let Position { latitude_deg, longitude_deg, altitude_m } = position;
        let Attitude { heading_deg, pitch_deg, roll_deg } = attitude;
        scenario += &format!(
            "entity.e{number} = {{ type = 'trainer', latitude_deg = {latitude_deg}, \
             longitude_deg = {longitude_deg}, altitude_m = {altitude_m}, \
             heading_deg = {heading_deg}, pitch_deg = {pitch_deg}, roll_deg = {roll_deg}, \
             airspeed_mps = 50 }}\n"
        );
    }
    rig.write("s.toml", scenario + "event.hold = { at_s = 0, set.sim.frozen = true }");
    let _backend = rig.start("run s.toml --headless --set dis.heartbeat_s=0.2");

    for (number, (position, attitude)) in (1..).zip(poses) {
        let pdu = peer.receive(|pdu| entity_number(pdu) == number && has_flag(pdu, FROZEN));
        let dissection = Dissection::by_tshark(&rig, &pdu);
        assert_eq!(dissection.text("dis.proto_ver"), "6");
        assert_eq!(dissection.text("dis.exer_id"), "3");
        assert_eq!(dissection.text("dis.entity_id_site"), "4");
        assert_eq!(dissection.text("dis.entity_id_application"), "9");
        assert_eq!(dissection.text("dis.entity_marking"), format!("e{number}"));
        assert_eq!(dissection.text("_ws.malformed"), "");
        dissection.assert_pose(position, attitude);
    }
}

#[test]
fn hovering_turn_has_its_rate_in_body_axes_and_a_bundle_says_who_has_left() {
    let rig = Rig::new();
    let peer = UdpPeer::new();
    let drone = "type = 'quadcopter', latitude_deg = -40, longitude_deg = 150, altitude_m = 300, \
        trim = true";
    let scenario = format!(
        "world.terrain = 'none'\n\
         entity.one = {{ {drone} }}\n\
         entity.two = {{ {drone} }}\n\
         dis = {{ send = '{}', bundle = true }}",
        peer.address()
    );
    rig.write("s.toml", scenario);
    let backend = rig.fly("run s.toml --headless");
    let bundle = Dissection::by_tshark(&rig, &peer.receive(|_| true));
    assert_eq!(bundle.text("dis.entity_marking").split(',').next(), Some("one"));

    rig.succeed("set one.controls.yaw 0.5");
    let is_turning = |pdu: &[u8]| {
        let [_, _, yaw_rate_radps] = vector_at(pdu, offset::ANGULAR_VELOCITY);
        entity_number(pdu) == 1 && yaw_rate_radps > 0.3
    };
    let down_ecef = Position::new(-40.0, 150.0, 0.0).ecef_from_ned([0.0, 0.0, 1.0]);
    let mut noses = Vec::new();
    for _ in 0..2 {
        let pdu = peer.receive(is_turning);
        let [psi, theta, phi] = vector_at(&pdu, offset::ORIENTATION);
        let axes = BodyAxes::from_euler(psi, theta, phi);
        assert_near(cross(axes.nose, axes.right_wing), down_ecef, 0.02);
        let [roll_rate_radps, pitch_rate_radps, _] = vector_at(&pdu, offset::ANGULAR_VELOCITY);
        assert_within(roll_rate_radps, 0.0, 0.02);
        assert_within(pitch_rate_radps, 0.0, 0.02);
        assert_near(vector_at(&pdu, offset::VELOCITY), [0.0; 3], 1.0);
        noses.push(axes.nose);
    }
    assert_ne!(noses[0], noses[1]);

    backend.end_by(Signal::INT);
    let last = peer.receive(|pdu| has_flag(pdu, DEACTIVATED));
    assert_eq!(last.len(), 2 * ENTITY_STATE_BYTES, "both are in one datagram");
    assert!(has_flag(&last[ENTITY_STATE_BYTES..], DEACTIVATED));
}

#[test]
fn remote_entities_are_on_the_bus_on_the_screen_and_in_a_recording_that_verifies() {
    let rig = Rig::new();
    let peer = UdpPeer::new();
    let listen = spare_address();
    let scenario = format!(
        "world.terrain = 'none'\n\
         sky.cloud_cover = 0\n\
         camera.hud = false\n\
         record.snapshot_s = 0.5\n\
         bus.remote_entities = 300\n\
         entity.ownship = {{ type = 'trainer', latitude_deg = 0, longitude_deg = 0, \
         altitude_m = 900, trim = true }}\n\
         dis = {{ listen = '{listen}', send = '{listen}', timeout_s = 3600 }}"
    );
    rig.write("s.toml", scenario);
    let backend = rig.fly("run s.toml --headless --record r.mcap --report r.json");

    // This marking would be a formula to a spreadsheet, and a command to a terminal.
    peer.send_to(&entity_state(1, 2, b"=1+1\x1b[2J,\""), &listen);
    wait_until("the entity", || rig.run("get dis-5-6-1.altitude_m").code == Some(0));
    rig.becomes("dis-5-6-1.longitude_deg", |longitude_deg| longitude_deg > 1e-4);
    let state = rig.get_all("dis-5-6-1.*");
    let value = |name: &str| state[format!("dis-5-6-1.{name}")].as_f64().unwrap();
    assert_within(value("heading_deg"), 90.0, 0.1);
    assert_within(value("roll_deg"), 0.0, 0.1);
    assert_within(value("speed_mps"), 100.0, 0.1);
    rig.run("set dis-5-6-1.speed_mps 1").assert_stderr_contains("read-only");
    rig.run("send entity.remove entity=dis-5-6-1").assert_stderr_contains("another simulator's");
    rig.succeed("set sim.camera.entity dis-5-6-1");
    rig.succeed("set sim.camera.view cockpit");
    assert_within(Screenshot::take(&rig, "--size 640x360").bank_deg(10), 0.0, 0.5);

    // These are ten more entities than the run has room for.
    let crowd: Vec<_> = (2..=310).map(|entity| entity_state(entity, 2, b"x")).collect();
    for bundle in crowd.chunks(50) {
        peer.send_to(&bundle.concat(), &listen);
    }
    // This one claims the run's own site and application. It is sent whole, and then cut short.
    let mut clashing = entity_state(1, 2, b"twin");
    set_field(&mut clashing, offset::SITE, &1_u16.to_be_bytes());
    set_field(&mut clashing, offset::APPLICATION, &1_u16.to_be_bytes());
    peer.send_to(&clashing, &listen);
    peer.send_to(&clashing[..50], &listen);
    backend.wait_for_stderr("also uses site 1, application 1");
    let counts = wait_for("the counts", || {
        let counts = statistics(&rig);
        if counts["ignored"]["truncated"] == 1 { Some(counts) } else { None }
    });
    assert_eq!(counts["ignored"]["over_cap"], 10);
    assert_eq!(counts["ignored"]["id_clash"], 1);
    assert_eq!(counts["accepted"], 300);
    assert!(counts["ignored"]["own"].as_u64() > Some(0));
    let listing = rig.succeed("dis");
    for text in ["=1+1?[2J,\"", "opposing", "1:2:225:1:3:0:0"] {
        assert!(listing.contains(text), "{listing}");
    }

    rig.becomes("sim.entity_count", |count| count == 301.0);
    peer.send_to(&departure(7, 4), &listen);
    rig.becomes("sim.entity_count", |count| count == 300.0);
    let departed_s = rig.get("sim.time_s");
    rig.becomes("sim.time_s", |time_s| time_s > departed_s + 0.6);
    stop_and_start(&rig);
    rig.wait_for_frames();
    backend.end_by(Signal::INT);

    rig.succeed("replay r.mcap --speed 2");
    assert_eq!(rig.json("r.json")["counts"]["dis.over_cap"], 10);
    rig.succeed("replay r.mcap --verify");
    assert!(rig.table("r.mcap").rows.iter().any(|row| row[Table::ENTITY] == "dis-5-6-300"));
    rig.succeed("export r.mcap r.acmi");
    assert!(rig.read_text("r.acmi").contains("=1+1?[2J\\,"));
    let _player = rig.start(&format!("replay r.mcap --paused --from {}", departed_s + 0.3));
    wait_until("the replay", || rig.run("get sim.entity_count").stdout.contains("300"));
}

#[test]
fn dis_command_needs_no_run_and_receives_every_exercise() {
    let rig = Rig::new();
    let peer = UdpPeer::new();
    let listen = spare_address();
    rig.run("dis").assert_stderr_contains("--listen");
    let monitor = rig.start(&format!("dis --listen {listen} --watch --json"));
    monitor.wait_for_stderr("listening");

    let mut of_another_exercise = entity_state(1, 2, b"VIPER 1");
    of_another_exercise[offset::EXERCISE] = 9;
    let mut of_an_unknown_type = entity_state(2, 2, b"");
    of_an_unknown_type[offset::PDU_TYPE] = RECEIVER_PDU;
    peer.send_to(&[of_another_exercise, of_an_unknown_type].concat(), &listen);

    let found =
        wait_for("a line", || monitor.json_lines().into_iter().find(|line| line["accepted"] == 1));
    assert_eq!(found["entities"][0]["marking"], "VIPER 1");
    assert_eq!(found["entities"][0]["source"], peer.address());
    assert_eq!(found["unknown_types"], json!({ "27": 1 }));
    // A second listener would take the first one's packets.
    rig.run(&format!("dis --listen {listen}")).assert_status(2);
}

#[test]
fn recording_with_a_remote_entity_is_flown_on_from_and_the_new_one_verifies() {
    let rig = Rig::new();
    let peer = UdpPeer::new();
    let listen = spare_address();
    let options = listen_options(&listen, 4);
    let first = rig.fly(&format!("run --headless --record first.mcap {options}"));
    peer.send_to(&entity_state(1, 2, b"VIPER"), &listen);
    rig.becomes("sim.entity_count", |count| count == 2.0);
    rig.wait_for_frames();
    first.end_by(Signal::INT);

    let second = rig.fly(&format!("run first.mcap --headless --record second.mcap {options}"));
    assert!(rig.get("ownship.altitude_m") > 1000.0);
    assert_eq!(rig.get("dis-5-6-1.speed_mps"), 100.0);
    peer.send_to(&data_pdu(), &listen);
    wait_until("its data", || rig.run("get dis-5-6-1.data.datum.77").stdout.contains('9'));
    second.end_by(Signal::INT).assert_status(0);
    rig.succeed("replay second.mcap --verify");
}

#[test]
fn all_newcomers_appear_when_most_entities_leave_at_once() {
    let rig = Rig::new();
    let peer = UdpPeer::new();
    let listen = spare_address();
    let options = listen_options(&listen, 250);
    let _backend = rig.fly(&format!("run --headless {options} --set rate_hz=100"));
    let arrivals = |numbers: Range<u16>| numbers.map(|entity| entity_state(entity, 2, b"x"));
    let send_in_bundles = |pdus: Vec<Vec<u8>>| {
        for bundle in pdus.chunks(400) {
            peer.send_to(&bundle.concat(), &listen);
        }
    };

    send_in_bundles(arrivals(1..226).collect());
    wait_until("the first", || count_remote_entities(&rig, 1..226) == 225);
    for (old, new) in [(1..226, 301..526), (301..526, 601..826)] {
        let departures = old.clone().map(|entity| departure(entity, 2));
        send_in_bundles(departures.chain(arrivals(new.clone())).collect());
        wait_until("the next", || count_remote_entities(&rig, new.clone()) == 225);
        wait_until("the last to leave", || count_remote_entities(&rig, old.clone()) == 0);
    }
    assert_eq!(statistics(&rig)["ignored"], json!({}));
}

#[test]
fn turret_turns_between_pdus_in_a_recording_that_verifies() {
    const PRIMARY_TURRET: u32 = 4096;
    const AZIMUTH_RATE: u32 = 12;

    let rig = Rig::new();
    let peer = UdpPeer::new();
    let listen = spare_address();
    let options = listen_options(&listen, 4);
    let backend =
        rig.fly(&format!("run --headless --record r.mcap --set record.snapshot_s=0.2 {options}"));

    let mut pdu = entity_state(1, 2, b"TANK");
    let part =
        [[0; 4], (PRIMARY_TURRET + AZIMUTH_RATE).to_be_bytes(), 0.1_f32.to_be_bytes(), [0; 4]];
    pdu.extend(part.as_flattened());
    pdu[offset::PART_COUNT] = 1;
    let length = pdu.len() as u16;
    set_field(&mut pdu, offset::LENGTH, &length.to_be_bytes());
    peer.send_to(&pdu, &listen);

    rig.becomes("sim.entity_count", |count| count == 2.0);
    rig.becomes("dis-5-6-1.turret.azimuth_deg", |azimuth_deg| azimuth_deg > 3.0);
    backend.end_by(Signal::INT);
    rig.succeed("replay r.mcap --verify");
}

#[test]
fn every_address_and_connection_has_one_identity_and_none_echoes_another() {
    let rig = Rig::new();
    let peers = [UdpPeer::new(), UdpPeer::new(), UdpPeer::new()];
    let [first, second, third] = peers.each_ref().map(UdpPeer::address);
    let listen = spare_address();
    let identity = "application = 7, force = 'opposing'";
    let scenario = format!(
        "include = ['circuit']\n\
         bus.remote_entities = 4\n\
         dis = {{ listen = '{listen}', send = ['{first}', '{second}'], timeout_s = 3600, \
         {identity} }}\n\
         connection.more = {{ type = 'dis', send = ['{third}', '{listen}'], {identity} }}"
    );
    rig.write("s.toml", scenario);
    let backend = rig.fly("run s.toml --headless");
    for peer in &peers {
        // The site is 1, the application 7, the entity 1 and the force 2.
        let pdu = peer.receive(is_entity_state);
        assert_eq!(pdu[offset::SITE..=offset::FORCE], [0, 1, 0, 7, 0, 1, 2]);
    }

    peers[0].send_to(&[entity_state(1, 2, b""), data_pdu()].concat(), &listen);
    wait_until("its data", || rig.run("get dis-5-6-1.data.datum.77").stdout.contains('9'));
    rig.succeed("send simulation.comment text=done");
    let event = peers[2].receive(|pdu| !is_entity_state(pdu));
    assert_eq!(event[offset::PDU_TYPE], COMMENT_PDU, "a Set Data PDU came before the comment");

    wait_until("its own PDUs", || statistics(&rig)["ignored"]["own"].as_u64() > Some(0));
    assert!(!backend.stderr().contains("clash"));
    rig.run("check s.toml --set dis.send=[]").assert_stderr_contains("at least one address");
}

#[test]
fn replay_shows_its_entities_and_commands_nobody() {
    const FIRE_TARGET: Range<usize> = 18..24;

    let rig = Rig::new();
    let peer = UdpPeer::new();
    let listen = spare_address();
    let options = listen_options(&listen, 4);
    let backend = rig.fly(&format!("run --headless --record r.mcap {options}"));
    peer.send_to(&entity_state(1, 2, b""), &listen);
    rig.becomes("sim.entity_count", |count| count == 2.0);
    stop_and_start(&rig);
    rig.succeed("set dis-5-6-1.data.armed true");
    rig.succeed("send simulation.fire entity=ownship target=dis-5-6-1 munition=2:0:0:0:0:0:0");
    rig.succeed("send simulation.comment text=done");
    rig.wait_for_frames();
    backend.end_by(Signal::INT);

    let _player = rig.start(&format!("replay r.mcap --stay --set dis.send={}", peer.address()));
    peer.receive(is_entity_state);
    let shot = peer.receive(|pdu| !is_entity_state(pdu));
    assert_eq!(shot[offset::PDU_TYPE], FIRE_PDU);
    assert_eq!(shot[FIRE_TARGET], [0; 6], "the replayed shot has no target");
    let next_event = peer.receive(|pdu| !is_entity_state(pdu));
    assert_eq!(next_event[offset::PDU_TYPE], COMMENT_PDU);
}
