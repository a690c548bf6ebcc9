//! DIS on loopback. `python/tests/test_dis.py` has the events, against opendis.

use std::ops::Range;

use ironbird_bus::Client;
use ironbird_world::remote::address_in;
use serde_json::{Value, json};

use crate::support::dis::{Tap, assert_near, axes, earth_centred, entity_state, tshark};
use crate::support::picture::Picture;
use crate::support::{Rig, Signal, wait_for, wait_until};

const LOCATION: [&str; 3] =
    ["dis.entity_location.x", "dis.entity_location.y", "dis.entity_location.z"];

fn floats(pdu: &[u8], at: usize) -> [f64; 3] {
    [0, 1, 2].map(|part| f32::from_be_bytes(pdu[at..].as_chunks().0[part]).into())
}

fn is_deactivated(pdu: &[u8]) -> bool {
    pdu[85] & 0x80 != 0
}

fn survey(rig: &Rig) -> Value {
    serde_json::from_str(&rig.succeed("dis --json")).unwrap()
}

#[test]
fn tshark_finds_place_and_attitude_right_all_over_the_earth() {
    let (rig, tap) = (Rig::new(), Tap::new());
    // Latitude, longitude, heading, pitch and roll.
    let places: [[f64; 5]; 6] = [
        [47.26, 11.34, 80.0, 5.0, 60.0],
        [-33.9, -70.7, 200.0, -20.0, -45.0],
        [89.9999, -45.0, 10.0, 0.0, 0.0],
        [-16.5, 180.0, 90.0, 3.0, 170.0],
        [-16.5, -179.999_99, 270.0, 89.0, 0.0],
        // The nose points along the Earth's axis, where DIS's angles lock.
        [0.0, 0.0, 0.0, 0.0, 30.0],
    ];
    let mut scenario = format!(
        "world.terrain = 'none'\ndis = {{ send = '{}', version = 6, site = 4, application = 9, exercise = 3 }}\n",
        tap.address()
    );
    for (number, [latitude, longitude, heading, pitch, roll]) in (1..).zip(places) {
        scenario += &format!(
            "entity.e{number} = {{ type = 'trainer', latitude_deg = {latitude}, longitude_deg = {longitude}, altitude_m = 2000, \
             heading_deg = {heading}, pitch_deg = {pitch}, roll_deg = {roll}, airspeed_mps = 50 }}\n"
        );
    }
    rig.write("s.toml", scenario + "event.hold = { at_s = 0, set.sim.frozen = true }");
    let _backend = rig.start("run s.toml --headless --set dis.heartbeat_s=0.2");
    for (number, [latitude, longitude, heading, pitch, roll]) in (1..).zip(places) {
        let pdu = tap.next(|pdu| pdu[17] == number && pdu[85] & 0x20 != 0);
        let header = [
            "dis.proto_ver",
            "dis.exer_id",
            "dis.entity_id_site",
            "dis.entity_id_application",
            "dis.entity_marking",
            "_ws.malformed",
        ];
        assert_eq!(tshark(&rig, &pdu, header), ["6", "3", "4", "9", &format!("e{number}"), ""]);
        let fields = [
            LOCATION,
            [
                "dis.entity_orientation.psi",
                "dis.entity_orientation.theta",
                "dis.entity_orientation.phi",
            ],
        ];
        let [found, [psi, theta, phi]] =
            fields.map(|three| tshark(&rig, &pdu, three).map(|text| text.parse().unwrap()));
        let local = axes(heading.to_radians(), pitch.to_radians(), roll.to_radians());
        let [position, nose, wing] =
            earth_centred([latitude, longitude].map(f64::to_radians), 2000.0, local);
        assert_near(found, position, 1e-3);
        assert_near(axes(psi, theta, phi)[0], nose, 1e-4);
        assert_near(axes(psi, theta, phi)[1], wing, 1e-4);
    }
}

#[test]
fn hovering_turn_has_its_rate_in_body_axes_and_a_bundle_says_who_has_left() {
    let (rig, tap) = (Rig::new(), Tap::new());
    let drone = "type = 'quadcopter', latitude_deg = -40, longitude_deg = 150, altitude_m = 300, trim = true";
    let scenario =
        format!("world.terrain = 'none'\nentity.one = {{ {drone} }}\nentity.two = {{ {drone} }}");
    rig.write(
        "s.toml",
        format!("{scenario}\ndis = {{ send = '{}', bundle = true }}", tap.address()),
    );
    let backend = rig.fly("run s.toml --headless");
    assert_eq!(
        tshark(&rig, &tap.next(|_| true), ["dis.entity_marking"])[0].split(',').next(),
        Some("one")
    );
    rig.succeed("set one.controls.yaw 0.5");
    let turning = |pdu: &[u8]| pdu[17] == 1 && floats(pdu, 116)[2] > 0.3;
    let [first, second] = [tap.next(turning), tap.next(turning)];

    let [_, down, _] =
        earth_centred([-40_f64, 150.0].map(f64::to_radians), 0.0, [[0.0, 0.0, 1.0]; 2]);
    let noses = [&first, &second].map(|pdu| {
        let ([psi, theta, phi], [p, q, _]) = (floats(pdu, 72), floats(pdu, 116));
        let [[a, b, c], [d, e, f]] = axes(psi, theta, phi);
        assert_near([b * f - c * e, c * d - a * f, a * e - b * d], down, 0.02);
        assert_near([p, q, 0.0], [0.0; 3], 0.02);
        assert_near(floats(pdu, 36), [0.0; 3], 1.0);
        [a, b, c]
    });
    assert_ne!(noses[0], noses[1]);

    backend.end_by(Signal::INT);
    let last = tap.next(is_deactivated);
    assert!(last.len() == 288 && is_deactivated(&last[144..]), "both are in one datagram");
}

#[test]
fn remote_entities_are_on_the_bus_in_the_picture_and_in_a_recording_that_verifies() {
    let (rig, tap, listen) = (Rig::new(), Tap::new(), Tap::new().address());
    let scenario = format!(
        "world.terrain = 'none'\nsky.cloud_cover = 0\ncamera.hud = false\nrecord.snapshot_s = 0.5\nbus.remote_entities = 300\n\
         entity.ownship = {{ type = 'trainer', latitude_deg = 0, longitude_deg = 0, altitude_m = 900, trim = true }}\n\
         dis = {{ listen = '{listen}', send = '{listen}', timeout_s = 3600 }}"
    );
    rig.write("s.toml", scenario);
    let backend = rig.fly("run s.toml --headless --record r.mcap --report r.json");
    let say = |pdu: &[u8]| _ = tap.0.send_to(pdu, &listen).unwrap();
    say(&entity_state(1, 2, b"=1+1\x1b[2J,\""));
    wait_until("the entity", || rig.run("get dis-5-6-1.altitude_m").code == Some(0));
    rig.becomes("dis-5-6-1.longitude_deg", |longitude| longitude > 1e-4);
    let state = rig.get_all("dis-5-6-1.*");
    let value = |name: &str| state[format!("dis-5-6-1.{name}")].as_f64().unwrap();
    assert_near(
        [value("heading_deg"), value("roll_deg"), value("speed_mps")],
        [90.0, 0.0, 100.0],
        0.1,
    );
    assert!(rig.run("set dis-5-6-1.speed_mps 1").err.contains("read-only"));
    assert!(rig.run("send entity.remove entity=dis-5-6-1").err.contains("another simulator's"));

    rig.succeed("set sim.camera.entity dis-5-6-1");
    rig.succeed("set sim.camera.view cockpit");
    assert!(Picture::take(&rig, "--size 640x360").bank_deg(10).abs() < 0.5);

    (2..=310)
        .map(|entity| entity_state(entity, 2, b"x"))
        .collect::<Vec<_>>()
        .chunks(50)
        .for_each(|bundle| say(&bundle.concat()));
    let mut ours = entity_state(1, 2, b"twin");
    (ours[13], ours[15]) = (1, 1);
    [&ours[..], &ours[..50]].into_iter().for_each(say);
    backend.expect("also uses site 1, application 1");
    let found = wait_for("the counts", || {
        Some(survey(&rig)).filter(|found| found["ignored"]["truncated"] == 1)
    });
    assert_eq!(
        [&found["ignored"]["over_cap"], &found["ignored"]["id_clash"], &found["accepted"]],
        [10, 1, 300]
    );
    assert!(found["ignored"]["own"].as_u64() > Some(0));
    let text = rig.succeed("dis");
    assert!(
        text.contains("=1+1?[2J,\"")
            && text.contains("opposing")
            && text.contains("1:2:225:1:3:0:0"),
        "{text}"
    );

    rig.becomes("sim.entity_count", |count| count == 301.0);
    let mut last = entity_state(7, 4, b"x");
    last[85] = 0x80;
    say(&last);
    rig.becomes("sim.entity_count", |count| count == 300.0);
    let time_s = rig.get("sim.time_s");
    rig.becomes("sim.time_s", |later_s| later_s > time_s + 0.6);
    for (order, frozen) in [("stop", 1.0), ("start", 0.0)] {
        rig.succeed(&format!("send simulation.{order}"));
        rig.becomes("sim.frozen", |now| now == frozen);
    }
    rig.frames_advance();
    backend.end_by(Signal::INT);
    rig.succeed("replay r.mcap --speed 2");
    assert_eq!(rig.json("r.json")["counts"]["dis.over_cap"], 10);
    rig.succeed("replay r.mcap --verify");
    assert!(rig.table("r.mcap").1.iter().any(|row| row[1] == "dis-5-6-300"));
    rig.succeed("export r.mcap r.acmi");
    assert!(std::fs::read_to_string(rig.path("r.acmi")).unwrap().contains("=1+1?[2J\\,"));
    let _player = rig.start(&format!("replay r.mcap --paused --from {}", time_s + 0.3));
    wait_until("the replay", || rig.run("get sim.entity_count").out.contains("300"));
}

#[test]
fn survey_needs_no_run_and_hears_every_exercise() {
    let (rig, tap, listen) = (Rig::new(), Tap::new(), Tap::new().address());
    assert!(rig.run("dis").err.contains("--listen"));
    let surveyor = rig.start(&format!("dis --listen {listen} --watch --json"));
    surveyor.expect("listening");
    let mut pdus = [entity_state(1, 2, b"VIPER 1"), entity_state(2, 2, b"")];
    (pdus[0][1], pdus[1][2]) = (9, 25);
    tap.0.send_to(&pdus.concat(), &listen).unwrap();
    let found =
        wait_for("a line", || surveyor.lines().into_iter().find(|line| line["accepted"] == 1));
    assert_eq!(
        [&found["entities"][0]["marking"], &found["unknown_types"]],
        [&json!("VIPER 1"), &json!({ "25": 1 })]
    );
    assert_eq!(found["entities"][0]["source"], tap.address());
    assert_eq!(
        rig.run(&format!("dis --listen {listen}")).code,
        Some(2),
        "it takes no other program's packets"
    );
}

/// How many entities with these numbers the run has.
fn count_of(rig: &Rig, numbers: Range<u16>) -> usize {
    let mut client = Client::attach(&rig.bus).unwrap();
    let frame = client.frame().unwrap();
    let addresses = frame.entities.iter().filter_map(|entity| address_in(entity.name.as_str()));
    addresses.filter(|address| numbers.contains(&address[2])).count()
}

/// A PDU of simulation management from 5:6:1, with no body yet.
fn management(kind: u8, to: [u16; 3], length: u8) -> Vec<u8> {
    let mut pdu = vec![7, 1, kind, 5, 0, 0, 0, 0, 0, length, 0, 0, 0, 5, 0, 6, 0, 1];
    pdu.extend(to.map(u16::to_be_bytes).as_flattened());
    pdu.resize(length.into(), 0);
    pdu
}

/// A Data PDU in which 5:6:1 says that its datum 77 is 9.
fn data() -> Vec<u8> {
    let mut pdu = management(20, [0; 3], 48);
    pdu[35] = 1;
    pdu[43] = 77;
    pdu[47] = 9;
    pdu
}

#[test]
fn recording_with_a_remote_entity_is_flown_on_from_and_the_new_one_verifies() {
    let rig = Rig::new();
    let tap = Tap::new();
    let listen = Tap::new().address();
    let keys =
        format!("--set dis.listen={listen} --set dis.timeout_s=3600 --set bus.remote_entities=4");
    let first = rig.fly(&format!("run --headless --record first.mcap {keys}"));
    tap.0.send_to(&entity_state(1, 2, b"VIPER"), &listen).unwrap();
    rig.becomes("sim.entity_count", |count| count == 2.0);
    rig.frames_advance();
    first.end_by(Signal::INT);

    let second = rig.fly(&format!("run first.mcap --headless --record second.mcap {keys}"));
    assert!(rig.get("ownship.altitude_m") > 1000.0);
    assert_eq!(rig.get("dis-5-6-1.speed_mps"), 100.0);
    tap.0.send_to(&data(), &listen).unwrap();
    wait_until("its data", || rig.run("get dis-5-6-1.data.datum.77").out.contains('9'));
    assert_eq!(second.end_by(Signal::INT).code, Some(0));
    rig.succeed("replay second.mcap --verify");
}

#[test]
fn all_newcomers_appear_when_most_entities_leave_at_once() {
    let rig = Rig::new();
    let tap = Tap::new();
    let listen = Tap::new().address();
    let keys =
        format!("--set dis.listen={listen} --set dis.timeout_s=3600 --set bus.remote_entities=250");
    let _backend = rig.fly(&format!("run --headless {keys} --set rate_hz=100"));
    let arrivals = |numbers: Range<u16>| numbers.map(|entity| entity_state(entity, 2, b"x"));
    let say = |pdus: Vec<Vec<u8>>| {
        for bundle in pdus.chunks(400) {
            tap.0.send_to(&bundle.concat(), &listen).unwrap();
        }
    };
    say(arrivals(1..226).collect());
    wait_until("the first", || count_of(&rig, 1..226) == 225);
    for (old, new) in [(1..226, 301..526), (301..526, 601..826)] {
        let departures = arrivals(old.clone()).map(|mut pdu| {
            pdu[85] = 0x80;
            pdu
        });
        say(departures.chain(arrivals(new.clone())).collect());
        wait_until("the next", || count_of(&rig, new.clone()) == 225);
        wait_until("the last to leave", || count_of(&rig, old.clone()) == 0);
    }
    assert_eq!(survey(&rig)["ignored"], json!({}));
}

#[test]
fn turret_turns_between_pdus_in_a_recording_that_verifies() {
    let rig = Rig::new();
    let tap = Tap::new();
    let listen = Tap::new().address();
    let keys =
        format!("--set dis.listen={listen} --set dis.timeout_s=3600 --set bus.remote_entities=4");
    let backend =
        rig.fly(&format!("run --headless --record r.mcap --set record.snapshot_s=0.2 {keys}"));
    let mut pdu = entity_state(1, 2, b"TANK");
    pdu[9] = 160;
    pdu[19] = 1;
    pdu.extend([[0; 4], (4096_u32 + 12).to_be_bytes(), 0.1_f32.to_be_bytes(), [0; 4]].concat());
    tap.0.send_to(&pdu, &listen).unwrap();
    rig.becomes("sim.entity_count", |count| count == 2.0);
    rig.becomes("dis-5-6-1.turret.azimuth_deg", |azimuth_deg| azimuth_deg > 3.0);
    backend.end_by(Signal::INT);
    rig.succeed("replay r.mcap --verify");
}

#[test]
fn every_address_and_connection_has_one_identity_and_none_echoes_another() {
    let rig = Rig::new();
    let taps = [(); 3].map(|()| Tap::new());
    let [first, second, third] = taps.each_ref().map(Tap::address);
    let listen = Tap::new().address();
    let identity = "application = 7, force = 'opposing'";
    rig.write(
        "s.toml",
        format!(
            "include = ['circuit']\nbus.remote_entities = 4\n\
             dis = {{ listen = '{listen}', send = ['{first}', '{second}'], timeout_s = 3600, {identity} }}\n\
             connection.more = {{ type = 'dis', send = ['{third}', '{listen}'], {identity} }}"
        ),
    );
    let backend = rig.fly("run s.toml --headless");
    for tap in &taps {
        assert_eq!(tap.next(|pdu| pdu[2] == 1)[12..19], [0, 1, 0, 7, 0, 1, 2]);
    }
    taps[0].0.send_to(&[entity_state(1, 2, b""), data()].concat(), &listen).unwrap();
    wait_until("its data", || rig.run("get dis-5-6-1.data.datum.77").out.contains('9'));
    rig.succeed("send simulation.comment text=done");
    assert_eq!(taps[2].next(|pdu| pdu[2] != 1)[2], 22, "a Set Data PDU came before the comment");
    wait_until("its own PDUs", || survey(&rig)["ignored"]["own"].as_u64() > Some(0));
    assert!(!backend.err().contains("clash"));
    assert!(rig.run("check s.toml --set dis.send=[]").err.contains("at least one address"));
}

#[test]
fn replay_shows_its_entities_and_commands_nobody() {
    let rig = Rig::new();
    let live = Tap::new();
    let listen = Tap::new().address();
    let keys =
        format!("--set dis.listen={listen} --set dis.timeout_s=3600 --set bus.remote_entities=4");
    let backend = rig.fly(&format!("run --headless --record r.mcap {keys}"));
    live.0.send_to(&entity_state(1, 2, b""), &listen).unwrap();
    rig.becomes("sim.entity_count", |count| count == 2.0);
    for (order, frozen) in [("stop", 1.0), ("start", 0.0)] {
        rig.succeed(&format!("send simulation.{order}"));
        rig.becomes("sim.frozen", |now| now == frozen);
    }
    rig.succeed("set dis-5-6-1.data.armed true");
    rig.succeed("send simulation.fire entity=ownship target=dis-5-6-1 munition=2:0:0:0:0:0:0");
    rig.succeed("send simulation.comment text=done");
    rig.frames_advance();
    backend.end_by(Signal::INT);

    let _player = rig.start(&format!("replay r.mcap --stay --set dis.send={}", live.address()));
    live.next(|pdu| pdu[2] == 1);
    let shot = live.next(|pdu| pdu[2] != 1);
    assert_eq!((shot[2], &shot[18..24]), (2, &[0; 6][..]), "it is a Fire PDU with no target");
    assert_eq!(live.next(|pdu| pdu[2] != 1)[2], 22);
}
