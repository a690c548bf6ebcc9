//! Formations of entities: keeping slots, changing patterns and losing the leader.

use serde_json::Value;

use crate::support::{Rig, assert_near, is_near, number_at, wait_until};

const QUADCOPTERS: &str = "rate_hz = 200\n\
    entity.lead = { type = 'quadcopter', altitude_m = 40, heading_deg = 90, trim = true }\n\
    entity.a.type = 'quadcopter'\n\
    entity.b.type = 'quadcopter'\n\
    formation.f = { leader = 'lead', followers = ['a', 'b'], pattern = 'line', spacing_m = 5, \
    points.tower = [[0, 0, -3], [0, 0, -6]] }\n";
const TRAINERS: &str = "rate_hz = 200\n\
    world.terrain = 'none'\n\
    entity.lead = { type = 'trainer', airspeed_mps = 52, heading_deg = 0, trim = true, \
    set.autopilot = { heading_hold = true, altitude_hold = true, speed_hold = true } }\n\
    entity.a.type = 'trainer'\n\
    entity.b.type = 'trainer'\n\
    formation.f = { leader = 'lead', followers = ['a', 'b'], spacing_m = 50 }\n";

#[test]
fn built_in_formation_keeps_its_slots_through_every_change_and_its_recording_verifies() {
    let rig = Rig::new();
    let report =
        rig.fly_unpaced("formation --duration 60 --set rate_hz=200 --record f.mcap --enforce");
    assert!(number_at(&report, "/formation/flight/closest_m") > 2.0, "{report:#}");
    assert!(number_at(&report, "/formation/flight/tracking/most_error_m") < 0.6, "{report:#}");
    assert!((0.9..0.99).contains(&number_at(&report, "/formation/flight/battery_left")));
    let samples = rig.messages("f.mcap", "/sim");
    let mut patterns: Vec<_> = samples
        .iter()
        .map(|sim| sim["properties"]["formation.flight.pattern"].as_u64().unwrap())
        .collect();
    patterns.dedup();
    assert_eq!(patterns, [1, 0, 5, 1]);
    assert!(rig.succeed("replay f.mcap --verify").contains("VERIFIED: 12001 frames"));
}

#[test]
fn message_changes_the_pattern_and_a_control_input_takes_a_follower_out() {
    let rig = Rig::new();
    rig.write("s.toml", QUADCOPTERS);
    let _backend = rig.fly("run s.toml --headless");
    assert_near(rig.offset_neu_m("lead", "a"), [-5.0, 0.0, 0.0], 0.05);
    assert_near(rig.offset_neu_m("lead", "b"), [5.0, 0.0, 0.0], 0.05);
    rig.succeed("send formation.set pattern=tower colour=[1,0,0]");
    // Either follower may take either slot.
    let is_filled = |up_m: f64| {
        ["a", "b"].iter().any(|name| is_near(rig.offset_neu_m("lead", name), [0.0, 0.0, up_m], 0.1))
    };
    wait_until("a tower", || is_filled(3.0) && is_filled(6.0));
    assert!(rig.get("sim.formation.f.closest_m") > 2.0);
    assert_eq!(rig.get("b.light.red"), 1.0);
    assert_eq!(rig.get("lead.light.green"), 0.0);

    rig.succeed("set a.controls.pitch -0.5");
    rig.becomes("a.formation.error_m", |error_m| error_m > 3.0);
    assert_eq!(rig.get("a.formation.following"), 0.0);
    assert_eq!(rig.get("b.formation.following"), 1.0);
    rig.succeed("set a.formation.following true");
    rig.becomes("a.formation.error_m", |error_m| error_m < 0.5);
    for (fields, cause) in [
        ("pattern=star", "the patterns are line"),
        ("formation=g", "must name one"),
        ("spacing_m=0", "out of range"),
    ] {
        let refused = rig.run(&format!("send formation.set {fields}"));
        refused.assert_status(2);
        refused.assert_stderr_contains(cause);
    }
}

#[test]
fn fixed_wings_hold_their_slots_in_a_turn_and_a_change_of_pattern() {
    let rig = Rig::new();
    let events = "event.turn = { at_s = 10, set.lead.autopilot.heading_deg = 170 }\n\
        event.climb = { at_s = 70, set.lead.autopilot.altitude_msl_m = 1540 }\n\
        event.line = { at_s = 100, send = [{ message = 'formation.set', pattern = 'line' }] }";
    rig.write("s.toml", format!("{TRAINERS}{events}"));
    let report = rig.fly_unpaced("s.toml --duration 170 --record f.mcap --enforce");
    assert!(number_at(&report, "/formation/f/closest_m") > 35.0, "{report:#}");
    assert!(number_at(&report, "/formation/f/tracking/most_error_m") < 27.0, "{report:#}");
    // On entering the turn the outer follower must climb and speed up, and lacks the power for
    // that.
    assert!(number_at(&report, "/formation/f/tracking/saturated_drones") > 0.0);
    let last = rig.messages("f.mcap", "/sim").pop().unwrap();
    assert!(number_at(&last, "/properties/formation.f.error_m") < 1.0, "{last}");
    assert_eq!(last["properties"]["formation.f.changing"], false, "{last}");
}

/// Flies a scenario whose leader is removed after 10 s, which must be announced once. Returns the
/// sample of the follower `a` a minute later.
fn follower_after_losing_the_leader(rig: &Rig, scenario: &str) -> Value {
    let removal =
        "event.gone = { at_s = 10, send = [{ message = 'entity.remove', entity = 'lead' }] }";
    rig.write("s.toml", format!("{scenario}{removal}"));
    let report = rig.fly_unpaced("s.toml --duration 70 --record f.mcap --force --enforce");

    let mut announcements = rig.messages("f.mcap", "/event");
    announcements.retain(|event| event["type"] == "formation.leader");
    assert_eq!(announcements.len(), 1, "{report}");
    assert_eq!(announcements[0]["fields"]["lost"], true, "{report}");
    rig.messages("f.mcap", "/entity/a").pop().unwrap()
}

#[test]
fn with_the_leader_lost_multirotors_hover_and_fixed_wings_circle() {
    let rig = Rig::new();

    let moving_off = "event.go = { at_s = 1, set.lead.controls.pitch = -0.5 }\n";
    let hovering = follower_after_losing_the_leader(&rig, &format!("{QUADCOPTERS}{moving_off}"));
    assert!(number_at(&hovering, "/properties/ground_speed_mps") < 0.05, "{hovering}");
    assert!((number_at(&hovering, "/altitude_m") - 40.0).abs() < 1.0, "{hovering}");
    let circling = follower_after_losing_the_leader(&rig, TRAINERS);
    assert!((number_at(&circling, "/heading_deg") - 180.0).abs() < 10.0, "{circling}");
    assert!((number_at(&circling, "/altitude_m") - 1500.0).abs() < 10.0, "{circling}");
}

#[test]
fn mistakes_in_a_formation_are_named_at_their_keys() {
    let rig = Rig::new();
    rig.write("s.toml", QUADCOPTERS);
    for (setting, cause) in [
        ("formation.f.leader=led", "did you mean `lead`?"),
        ("formation.f.pattern=wegde", "did you mean `wedge`?"),
        ("formation.f.followers=['a','a']", "`a` is a follower already"),
        ("formation.f.followers=['a','lead']", "cannot follow itself"),
        ("formation.f.count=9", "is for a [swarm.NAME]"),
        ("formation.f.speed_mps=3", "goes where its `leader` does"),
        ("formation.f.guidance.type=mine", "unknown guidance law `mine`"),
        ("entity.b.type=trainer", "all multirotors"),
        ("swarm.f.count=3", "is called `f` already"),
        ("swarm.g.count=200001", "from 1 to 200000"),
        ("swarm.g={count=20000,pattern='line'}", "more than 10000 m"),
        ("swarm.g={count=2,type='jet'}", "needs a multirotor"),
        ("event.e={at_s=1,send=[{message='formation.set',pattern='star'}]}", "the patterns are"),
        ("node.n={address='127.0.0.1:14600',uavs=['a']}", "has this address"),
        ("node.n={address='127.0.0.1',uavs=['a','a']}", "flown by a node already"),
    ] {
        let ended = rig.run(&format!("check s.toml --set {setting}"));
        ended.assert_status(2);
        ended.assert_stderr_contains(cause);
    }
}
