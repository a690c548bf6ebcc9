//! The run's side of the HLA bridge, against a stand-in. `hla_with_rti.rs` has the real RTIs.

use serde_json::{Value, json};

use crate::support::bridge::{BridgeListener, COMPILER_LOG, Command, HLA_KEYS};
use crate::support::dis::{entity_state, offset};
use crate::support::network::{UdpPeer, spare_address};
use crate::support::{Process, Rig, Signal, assert_within, wait_for, wait_until};

const DETONATION: &str = "HLAinteractionRoot.MunitionDetonation";

/// A rig whose `s.toml` has a trainer in the stand-in's federation, and these keys too.
fn rig_with(keys: &str) -> (Rig, BridgeListener) {
    let mut rig = Rig::new();
    let bridges = BridgeListener::install(&mut rig);
    let scenario =
        format!("include = ['circuit']\nrate_hz = 100\nbus.remote_entities = 8\n{HLA_KEYS}{keys}");
    rig.write("s.toml", scenario);
    (rig, bridges)
}

fn start_run(rig: &Rig) -> Process {
    rig.start("run s.toml --headless --record r.mcap --report r.json")
}

fn status(rig: &Rig) -> Value {
    serde_json::from_str(&rig.succeed("hla --json")).unwrap()
}

fn wait_for_entity(rig: &Rig, name: &str) {
    wait_until(name, || rig.run(&format!("get {name}.altitude_m")).code == Some(0));
}

fn is_interaction(command: &Command, class: &str) -> bool {
    command.text(0) == "send" && command.text(1).ends_with(class)
}

#[test]
fn run_joins_publishes_reflects_and_resigns_and_its_recording_verifies() {
    let (rig, bridges) = rig_with("hla.site = 4\nhla.application = 9");
    rig.succeed("check s.toml");
    let backend = start_run(&rig);
    let mut bridge = bridges.accept();
    let join = bridge.expect("join");
    assert_eq!(
        [1, 2, 3].map(|index| join.text(index)),
        ["rti://127.0.0.1:9", "drill", "Ironbird-4-9"]
    );
    assert!(join.text(6).ends_with("/module.xml"));
    // OpenRTI shows nothing of a federate that publishes only aircraft, unless this is subscribed to.
    bridge.expect_where(|command| {
        command.text(0) == "subscribe_objects" && command.text(1).ends_with(".Aircraft")
    });
    bridge.tell(&["joined", "0"]);
    bridge.tell(&["declared"]);

    let update = bridge.expect("update");
    assert!(update.text(2).ends_with("Platform.Aircraft"));
    assert_eq!(update.value("EntityIdentifier").unwrap(), [0, 4, 0, 9, 0, 1]);
    assert_eq!(update.value("Marking").unwrap(), b"\x01ownship\0\0\0\0");
    assert!(update.value("ArticulatedParametersArray").is_some());

    bridge.add_bandit();
    bridge.tell(&["owned", "bandit", "Red \x1b[2Jforce"]);
    bridge.tell_with_values(&["reflected", "bandit", ""], &[("Spatial", &[4, 0, 0])]);
    wait_for_entity(&rig, "hla-5-6-7");
    rig.becomes("hla-5-6-7.longitude_deg", |longitude_deg| longitude_deg > 1e-4);
    assert_within(rig.get("hla-5-6-7.heading_deg"), 90.0, 0.1);
    wait_until("the count", || status(&rig)["ignored"] == json!({ "truncated": 1 }));
    let listing = rig.succeed("hla");
    for text in ["joined as `Ironbird-4-9`", "Red \\u{1b}[2Jforce", "BANDIT", "opposing"] {
        assert!(listing.contains(text), "{listing}");
    }

    bridge.tell(&["removed", "bandit"]);
    rig.becomes("sim.entity_count", |count| count == 1.0);
    backend.signal(Signal::INT);
    while bridge.next_command().is_some() {}
    backend.end().assert_status(0);
    assert_eq!(rig.json("r.json")["counts"]["hla.truncated"], 1);
    rig.succeed("replay r.mcap --verify");
    assert_eq!(rig.read_text(COMPILER_LOG), "\n", "the bridge is compiled once");
}

#[test]
fn late_joiner_gets_the_whole_state_long_before_the_heartbeat() {
    let (rig, bridges) =
        rig_with("hla.heartbeat_s = 600\nevent.hold = { at_s = 0, set.sim.frozen = true }");
    let _backend = start_run(&rig);
    let mut bridge = bridges.admit();
    bridge.expect("update");
    bridge.tell(&["wanted", "1"]);
    bridge.expect_where(|command| command.value("EntityType").is_some());
}

#[test]
fn flight_goes_on_when_the_bridge_dies_and_the_next_one_gets_everything_again() {
    let (rig, bridges) = rig_with("");
    let backend = start_run(&rig);
    let mut bridge = bridges.admit();
    bridge.expect("update");
    drop(bridge);
    backend.wait_for_stderr("the bridge to the RTI has ended");
    rig.wait_for_frames();

    let mut refused = bridges.accept();
    refused.tell(&["failed", "connect", "ConnectionFailed", "refused"]);
    backend.wait_for_stderr("no RTI can be reached at `rti://127.0.0.1:9`");
    wait_until("the status", || status(&rig)["joined"] == false);

    let mut bridge = bridges.admit();
    assert!(bridge.expect("update").value("EntityType").is_some());
    backend.end_by(Signal::INT).assert_status(0);
    let counts = &rig.json("r.json")["counts"];
    assert_eq!(counts["hla.joins"], 2);
    assert_eq!(counts["hla.outages"], 1);
}

#[test]
fn loop_does_not_wait_for_a_bridge_that_never_answers_and_the_verdict_says_so() {
    let (rig, _bridges) = rig_with("");
    let ended = rig.run("run s.toml --headless --duration 0.3 --enforce");
    ended.assert_status(3);
    ended.assert_stdout_contains("not in the federation `drill`");
}

#[test]
fn missing_rti_wrong_fom_and_refused_join_are_named() {
    let (rig, bridges) = rig_with("");
    rig.refuse("check s.toml --set hla.rti=nowhere", "there is no RTI in");
    rig.refuse("check s.toml --set hla.rti=rti/lib", "has no RTI/RTIambassadorFactory.h");
    rig.refuse("check s.toml --set hla.fom=['s.toml']", "it is not XML");
    rig.refuse("check circuit --set hla.rti=rti", "needs the key `address`");
    rig.shell("CXX=no-such-compiler $0 check s.toml")
        .assert_stderr_contains("needs a C++ compiler");

    let local_namesake = "--set entity.hla-1-2-3.type=truck";
    rig.refuse(&format!("check s.toml {local_namesake}"), "a name of that form is kept");
    rig.succeed(&format!("check circuit {local_namesake}"));

    let wrong_foms: [(&[&str], &str); 2] = [
        (
            &["failed", "create", "ErrorReadingFDD", "line 7"],
            "refuses the FOM's modules (ErrorReadingFDD: line 7)",
        ),
        (
            &["unknown", "HLAobjectRoot.BaseEntity.PhysicalEntity", "Spatial"],
            "PhysicalEntity.Spatial; it needs the RPR FOM",
        ),
    ];
    for (notice, words) in wrong_foms {
        let backend = rig.start("run s.toml --headless");
        bridges.accept().tell(notice);
        let ended = backend.end();
        ended.assert_status(2);
        ended.assert_stderr_contains(words);
    }

    let backend = rig.start("run s.toml --headless");
    let mut bridge = bridges.accept();
    bridge.tell(&["failed", "join", "FederateNameAlreadyInUse", ""]);
    backend.wait_for_stderr("another federate is called `Ironbird-1-1`");
}

#[test]
fn detonation_from_hla_damages_the_ownship_and_both_protocols_show_it() {
    /// The byte of a DIS entity's appearance that has its damage, in bits 3 and 4.
    const DAMAGE_BYTE: usize = offset::STATE_FLAGS + 2;

    let peer = UdpPeer::new();
    let listen = spare_address();
    let keys = format!(
        "hla.application = 7\ndis = {{ listen = '{listen}', send = '{}', timeout_s = 3600 }}",
        peer.address()
    );
    let (rig, bridges) = rig_with(&keys);
    let backend = start_run(&rig);
    let mut bridge = bridges.admit();
    bridge.expect("update");
    bridge.tell(&["registered", "1", "ours"]);
    bridge.add_bandit();
    let first_pdu = peer.receive(|_| true);
    assert_eq!(first_pdu[offset::SITE..offset::FORCE], [0, 1, 0, 7, 0, 1], "one identity");
    peer.send_to(&entity_state(7, 2, b"TWIN"), &listen);
    wait_for_entity(&rig, "hla-5-6-7");
    wait_for_entity(&rig, "dis-5-6-7");

    bridge.tell_with_values(
        &["received", DETONATION, ""],
        &[
            ("DetonationLocation", [6.4e6, 0.0, 0.0].map(f64::to_be_bytes).as_flattened()),
            ("DetonationResultCode", &[1]),
            ("FiringObjectIdentifier", b"bandit\0"),
            ("TargetObjectIdentifier", b"ours\0"),
        ],
    );
    rig.becomes("ownship.failures.engine", |failed| failed == 1.0);
    bridge.expect_where(|command| {
        assert!(!is_interaction(command, "MunitionDetonation"), "the detonation has come back");
        command.value("DamageState") == Some(&[0, 0, 0, 3])
    });
    peer.receive(|pdu| {
        assert_eq!(pdu[offset::PDU_TYPE], 1, "the run is no gateway");
        pdu[DAMAGE_BYTE] >> 3 & 3 == 3
    });

    rig.succeed("send simulation.fire entity=ownship target=hla-5-6-7 munition=2:9:225:1:0:0:0");
    let fire = bridge.expect_where(|command| is_interaction(command, "WeaponFire"));
    assert_eq!(fire.value("TargetObjectIdentifier").unwrap(), b"bandit\0");
    assert_eq!(fire.value("FiringObjectIdentifier").unwrap(), b"ours\0");
    backend.end_by(Signal::INT).assert_status(0);
    rig.succeed("replay r.mcap --verify");
}

#[test]
fn stop_is_obeyed_and_acknowledged_and_comments_and_data_travel() {
    let (rig, bridges) = rig_with("hla.obey = true");
    let _backend = start_run(&rig);
    let mut bridge = bridges.admit();
    bridge.expect("update");
    bridge.tell_with_values(
        &["received", "HLAinteractionRoot.StopFreeze", ""],
        &[("OriginatingEntity", &[0, 5, 0, 6, 0, 0]), ("RequestIdentifier", &[0, 0, 0, 9])],
    );
    rig.becomes("sim.frozen", |frozen| frozen == 1.0);
    let answer = bridge.expect_where(|command| is_interaction(command, "Acknowledge"));
    assert_eq!(answer.value("RequestIdentifier").unwrap(), [0, 0, 0, 9]);

    rig.succeed("send simulation.start");
    bridge.expect_where(|command| is_interaction(command, "StartResume"));
    rig.becomes("sim.frozen", |frozen| frozen == 0.0);
    rig.succeed("send simulation.comment text=knock-it");
    let comment = bridge.expect_where(|command| is_interaction(command, "Comment"));
    assert!(comment.value("VariableDatumSet").unwrap().ends_with(b"knock-it"));

    bridge.add_bandit();
    bridge.tell_with_values(
        &["received", "HLAinteractionRoot.Data", ""],
        &[("OriginatingEntity", &[0, 5, 0, 6, 0, 7]), ("FixedDatums", &[0, 0, 0, 77, 0, 0, 0, 9])],
    );
    wait_until("its data", || rig.run("get hla-5-6-7.data.datum.77").stdout.contains('9'));
}

#[test]
fn flight_starts_at_its_point_and_goes_on_while_time_is_not_granted() {
    let (rig, bridges) = rig_with(
        "hla.start_point = 'Go'\nhla.held_points = ['Go']\n\
         hla.time_regulating = true\nhla.time_constrained = true\nhla.lookahead_s = 0.5",
    );
    let backend = start_run(&rig);
    let mut bridge = bridges.accept();
    let join = bridge.expect("join");
    assert_eq!([join.text(4), join.text(5)], ["0.5", "1"]);
    bridge.tell(&["joined", "100"]);
    bridge.tell(&["declared"]);
    bridge.expect("update");
    rig.becomes("sim.frozen", |frozen| frozen == 1.0);

    rig.succeed("send hla.point.register label=Go");
    assert_eq!(bridge.expect("register_point").text(1), "Go");
    bridge.tell(&["point_announced", "Go"]);
    bridge.tell(&["point_announced", "Other"]);
    assert_eq!(bridge.expect("achieve_point").text(1), "Other");
    wait_until("the points", || status(&rig)["points"] == json!(["Go", "Other"]));
    rig.succeed("send hla.point.achieve label=Go");
    assert_eq!(bridge.expect("achieve_point").text(1), "Go");
    bridge.tell(&["point_synchronised", "Go"]);
    rig.becomes("sim.frozen", |frozen| frozen == 0.0);

    let asked_s: f64 = bridge.expect("advance_time").text(1).parse().unwrap();
    let stamp_s: f64 = bridge.expect("update").text(3).parse().unwrap();
    assert!(asked_s > 100.0 && stamp_s >= asked_s + 0.5, "{asked_s} {stamp_s}");
    backend.wait_for_stderr("the federation's time has fallen behind the flight");
    rig.wait_for_frames();
    bridge.tell(&["time_granted", &asked_s.to_string()]);
    let next_s: f64 = bridge.expect("advance_time").text(1).parse().unwrap();
    assert!(next_s > asked_s + 1.0);
    wait_for("the grant", || {
        status(&rig)["logical_time_s"].as_f64().filter(|&time_s| time_s > 100.0)
    });
}
