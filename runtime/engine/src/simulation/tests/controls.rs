//! Who has a control, and how inputs move it.

use ironbird_world::role::{Role, Roles};

use super::harness::*;

#[test]
fn jittering_lever_does_not_take_a_control_back_but_a_moved_one_does() {
    let mut harness = Harness::trimmed();
    harness.input(0, "throttle", Motion::Position, 0.5);
    harness.set(OWNSHIP, "controls.throttle", 0.9);
    assert_eq!(harness.input(0, "throttle", Motion::Position, 0.51), Outcome::Outranked);
    assert_eq!(harness.get("ownship.controls.throttle"), 0.9);
    assert_eq!(harness.input(0, "throttle", Motion::Position, 0.53), Outcome::Applied);
    assert_eq!(harness.input(0, "throttle", Motion::Position, 0.531), Outcome::Applied);
    assert_eq!(harness.get("ownship.controls.throttle"), 0.531);
}

#[test]
fn keys_move_controls_by_frames_and_a_release_takes_nothing_from_the_stick() {
    let mut harness = Harness::trimmed();
    harness.input(1, "roll", Motion::Glide, 1.0);
    harness.input(1, "throttle", Motion::Rate, -5.0);
    harness.fly(50);
    assert!((harness.get("ownship.controls.roll") - 0.6).abs() < 1e-9);
    assert_eq!(harness.get("ownship.controls.throttle"), 0.0);
    harness.input(0, "roll", Motion::Position, -0.3);
    assert_eq!(harness.input(1, "roll", Motion::Glide, 0.0), Outcome::Outranked);
    harness.fly(50);
    assert_eq!(harness.get("ownship.controls.roll"), -0.3);
}

#[test]
fn lost_client_centres_its_stick_and_leaves_its_lever_and_others_controls() {
    let mut harness = Harness::trimmed();
    harness.input(0, "roll", Motion::Position, 0.7);
    harness.input(0, "throttle", Motion::Position, 0.7);
    harness.input(1, "yaw", Motion::Position, 0.7);
    harness.send(0, &ClientLeft {});
    let controls =
        ["roll", "throttle", "yaw"].map(|c| harness.get(&format!("ownship.controls.{c}")));
    assert_eq!(controls, [0.0, 0.7, 0.7]);
}

#[test]
fn bad_writes_are_refused_by_cause_and_change_nothing() {
    let mut harness = Harness::trimmed();
    let before = harness.ownship_values().to_vec();
    assert_eq!(harness.set(OWNSHIP, "controls.roll", f64::NAN), Outcome::Malformed);
    assert_eq!(harness.input(0, "roll", Motion::Rate, f64::INFINITY), Outcome::Malformed);
    assert_eq!(harness.set(OWNSHIP, "controls.roll", 1.5), Outcome::OutOfRange);
    assert_eq!(harness.set(EntityId::SIM, "frozen", 0.5), Outcome::OutOfRange);
    assert_eq!(harness.input(0, "gear_down", Motion::Rate, 1.0), Outcome::OutOfRange);
    assert_eq!(harness.set(OWNSHIP, "airspeed_mps", 1.0), Outcome::ReadOnly);
    assert_eq!(harness.set(OWNSHIP, "controls.rol", 1.0), Outcome::NoSuchTarget);
    assert_eq!(harness.set(EntityId(7), "controls.roll", 1.0), Outcome::NoSuchTarget);
    assert_eq!(
        harness.simulation.handle(ClientId::first_in_slot(0), b"\xff\xfe"),
        Outcome::Malformed
    );
    assert_eq!(harness.ownship_values(), before);
}

#[test]
fn frozen_time_stands_while_controls_move() {
    let mut harness = Harness::trimmed();
    harness.fly(10);
    let latitude = harness.get("ownship.latitude_deg");
    harness.set(EntityId::SIM, "frozen", 1.0);
    harness.input(0, "pitch", Motion::Glide, 1.0);
    harness.fly(100);
    assert_eq!([harness.get("sim.time_s"), harness.get("ownship.controls.pitch")], [0.1, 1.0]);
    assert_eq!(harness.get("ownship.latitude_deg"), latitude);
}

#[test]
fn crash_holds_the_aircraft_until_a_reset_that_keeps_the_levers() {
    let mut harness = Harness::new(&["altitude_m = 100\npitch_deg = -60"]);
    harness.input(0, "throttle", Motion::Position, 0.25);
    harness.set(OWNSHIP, "controls.yaw", 0.1);
    harness.fly(500);
    assert_eq!(harness.take_raised_names(), ["entity.crashed", "entity.changed"]);
    assert_eq!([harness.get("ownship.crashed"), harness.get("ownship.airspeed_mps")], [1.0, 0.0]);
    assert!((0.0..3.0).contains(&harness.get("ownship.altitude_m")));
    harness.set(EntityId::SIM, "reset", 1.0);
    assert!((harness.get("ownship.altitude_m") - 100.0).abs() < 1e-6);
    let after =
        ["sim.reset", "ownship.crashed", "ownship.controls.yaw", "ownship.controls.throttle"];
    assert_eq!(after.map(|path| harness.get(path)), [0.0, 0.0, 0.0, 0.25]);
}

#[test]
fn diverging_entity_is_held_and_the_other_flies_on() {
    let mut harness =
        Harness::new(&["airspeed_mps = 10000\nbody_rates_dps = [3000, 0, 0]", "trim = true"]);
    harness.fly(200);
    assert_eq!(harness.take_raised_names(), ["entity.diverged"]);
    let directory = harness.simulation.directory();
    assert!(directory.iter().all(|property| harness.get(&property.path).is_finite()));
    assert!(harness.get("other.latitude_deg") > 47.2609);
}

#[test]
fn two_levers_of_one_device_do_not_fight() {
    let mut harness = Harness::trimmed();
    let mut lever = |control, value| {
        harness.send(0, &Joystick { control: Some(control), ..input("controls.throttle", value) })
    };
    lever(1, 0.0);
    lever(2, 0.9);
    assert_eq!(lever(1, 0.0), Outcome::Outranked);
}

#[test]
fn repeat_takes_no_control_and_flips_nothing() {
    let mut harness = Harness::trimmed();
    let press = Joystick { motion: Some(Motion::Toggle), ..input("controls.gear_down", 1.0) };
    let held = Joystick { repeat: Some(true), ..press.clone() };
    let outcomes = [&held, &press, &held].map(|message| harness.send(0, message));
    assert_eq!(outcomes, [Outcome::Outranked, Outcome::Applied, Outcome::Relayed]);
    assert_eq!(harness.get("ownship.controls.gear_down"), 0.0);
}

#[test]
fn pilot_and_sensor_operator_each_reach_only_their_own_group() {
    let mut harness = Harness::trimmed();
    let role = |name, group: &str| Role {
        name: Text::clipped(name),
        entity: OWNSHIP,
        groups: vec![group.into()],
    };
    harness
        .simulation
        .set_roles(Roles(vec![role("pilot", "controls"), role("operator", "sensor")]));
    let mut from = |role: Option<&str>, path| {
        harness.send(0, &Joystick { role: role.map(Text::clipped), ..input(path, 0.5) })
    };
    assert_eq!(from(None, "controls.roll"), Outcome::Applied);
    assert_eq!(from(Some("operator"), "controls.pitch"), Outcome::WrongRole);
    assert_eq!(from(Some("operator"), "sensor.zoom"), Outcome::Relayed);
    assert_eq!(from(Some("pilot"), "sensor.zoom"), Outcome::WrongRole);
    assert_eq!(from(Some("operator"), "radio.talk"), Outcome::Relayed);
    assert_eq!(harness.get("ownship.controls.pitch"), 0.0);
}

#[test]
fn held_button_steps_once_and_then_repeats_by_frames_round_the_dial() {
    let mut harness = Harness::trimmed();
    let held = |value| Joystick {
        motion: Some(Motion::Step),
        wrap: Some(true),
        repeat_hz: Some(10.0),
        ..input("autopilot.heading_deg", value)
    };
    harness.set_ownship("autopilot.heading_deg", 2.0);
    harness.send(0, &held(-1.0));
    harness.fly(35);
    assert_eq!(harness.ownship("autopilot.heading_deg"), 1.0);
    harness.fly(100);
    harness.send(0, &held(0.0));
    harness.fly(100);
    assert_eq!(harness.ownship("autopilot.heading_deg"), 351.0);
}

#[test]
fn control_of_a_client_that_dies_goes_to_its_safe_value() {
    let mut harness = Harness::trimmed();
    let lever = |safe| Joystick { safe: Some(safe), ..input("controls.throttle", 0.9) };
    assert_eq!(harness.send(0, &lever(2.0)), Outcome::OutOfRange);
    harness.send(0, &lever(0.2));
    harness.send(0, &ClientLeft {});
    assert_eq!(harness.ownship("controls.throttle"), 0.2);
}

#[test]
fn unfreezing_ends_a_count_of_steps() {
    let mut harness = Harness::trimmed();
    harness.set(EntityId::SIM, "step", 5.0);
    harness.fly(1);
    harness.set(EntityId::SIM, "frozen", 0.0);
    harness.fly(9);
    assert_eq!(harness.get("sim.frame"), 10.0);
}
