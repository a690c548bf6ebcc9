//! Resources, actuators, sensors, failures and events.

use super::*;

#[test]
fn fuel_is_burnt_lightens_the_aircraft_and_stops_the_engine_when_gone() {
    let mut rig = Rig::new(&[
        "on_ground = true\nset.controls.brake = 1\nset.controls.throttle = 1\nset.resources.fuel_kg = 0.5",
    ]);
    rig.expect("mass_kg", 1169.5, 1e-9);
    let burnt_s = rig.until(60, |rig| rig.own("engine.running") == 0.0);
    assert!((burnt_s - 0.5 / 50.0 * 3600.0).abs() < 0.1, "{burnt_s}");
    rig.put("controls.brake", 0.0);
    rig.fly(500);
    rig.expect("mass_kg", 1169.0, 0.0);
    rig.expect("ground_speed_mps", 0.0, 0.01);
    rig.put("resources.fuel_kg", 10.0);
    rig.until(5, |rig| rig.own("ground_speed_mps") > 5.0);
}

#[test]
fn quadcopter_hovers_until_its_battery_is_flat_and_then_falls() {
    let mut rig = Rig::within(
        "",
        "speed_mps = 8",
        "type = 'quadcopter'\ntrim = true\naltitude_m = 50\nset.resources.battery_wh = 1",
    );
    let start = rig.simulation.entities[0].state.position();
    let flown_s = rig.until(30, |rig| rig.own("resources.battery_wh") == 0.0);
    assert!((17.0..20.0).contains(&flown_s), "{flown_s}");
    assert!(rig.simulation.entities[0].state.position().distance(start) < 0.01);
    rig.until(6, |rig| rig.own("crashed") == 1.0);
}

#[test]
fn stores_go_as_they_are_fired_and_no_more_can_be() {
    let mut rig = Rig::new(&["type = 'jet'\ntrim = true"]);
    let mut fire = |munition, quantity| {
        let munition = Text::clipped(munition);
        rig.send(
            0,
            &Fire {
                entity: OWNSHIP,
                target: None,
                munition,
                quantity,
                velocity_ecef_mps: None,
                position_ecef_m: None,
                event: None,
            },
        )
        .name()
    };
    let outcomes = [
        fire("practice_bomb", Some(3)),
        fire("practice_bomb", Some(2)),
        fire("practice_bomb", None),
        fire("flare", None),
    ];
    assert_eq!(outcomes, ["applied", "used_up", "applied", "relayed"]);
    rig.fly(1);
    rig.expect("mass_kg", 4600.0, 0.01);
}

#[test]
fn actuator_keeps_its_rate_and_travel_and_can_stick() {
    let mut rig = Rig::trimmed();
    let trimmed_deg = rig.own("surfaces.elevator_deg");
    rig.put("controls.pitch", 1.0);
    rig.put("controls.pitch_trim", 1.0);
    rig.fly(10);
    rig.expect("surfaces.elevator_deg", trimmed_deg - 9.0, 1e-9);
    rig.fly(40);
    rig.put("failures.elevator_stuck", 1.0);
    rig.put("controls.pitch", -1.0);
    rig.fly(40);
    rig.expect("surfaces.elevator_deg", -28.0, 0.0);
}

#[test]
fn failed_engine_leaves_a_glide() {
    let mut rig = Rig::new(&["trim = true\nairspeed_mps = 42\nset.autopilot.heading_hold = true"]);
    rig.put("failures.engine", 1.0);
    let fuel_kg = rig.own("resources.fuel_kg");
    rig.fly(12_000);
    let ratio = rig.own("ground_speed_mps") / -rig.own("vertical_speed_mps");
    assert!((9.0..14.0).contains(&ratio) && rig.own("resources.fuel_kg") == fuel_kg, "{ratio}");
}

#[test]
fn air_data_are_right_until_a_blocked_pitot_makes_the_airspeed_an_altimeter() {
    let mut rig = Rig::within("geoid_height_m = 48", "", "trim = true\naltitude_m = 1548");
    rig.expect("pressure_altitude_m", 1499.65, 0.01);
    // The density ratio is 0.8638, and compressibility adds a little.
    rig.expect("calibrated_airspeed_mps", 55.0 * 0.8638_f64.sqrt() + 0.03, 0.02);
    for (name, value) in [
        ("failures.pitot_blocked", 1.0),
        ("autopilot.altitude_hold", 1.0),
        ("autopilot.altitude_msl_m", 1600.0),
    ] {
        rig.put(name, value);
    }
    rig.fly(9000);
    // The static pressure has fallen by 1,032 Pa.
    rig.expect("calibrated_airspeed_mps", f64::sqrt(51.15 * 51.15 + 2.0 * 1032.0 / 1.225), 0.4);
    assert!(rig.own("airspeed_mps") < 55.0);
}

#[test]
fn seat_feels_a_turn_a_skid_and_its_own_distance_from_the_centre_of_gravity() {
    let mut rig = Rig::new(&[
        "type = 'jet'\ntrim = true\nset.autopilot = { altitude_hold = true, heading_hold = true, heading_deg = 170 }",
    ]);
    rig.fly(3000);
    rig.expect(
        "seat.specific_force_z_mps2",
        -9.8 / libm::cos(rig.own("roll_deg").to_radians()),
        0.1,
    );
    rig.expect("slip_deg", 0.0, 0.5);
    rig.put("controls.yaw", 0.5);
    rig.fly(400);
    assert!(rig.own("slip_deg") < -3.0 && rig.own("beta_deg") < -1.0, "{}", rig.describe());

    // As the elevator first bites, the tail sinks and the seat ahead of the wing rises.
    let mut rig = Rig::new(&["type = 'jet'\ntrim = true"]);
    rig.put("controls.pitch", 1.0);
    rig.fly(5);
    let centre_mps2 = Signals::of(&rig.simulation.entities[0].board.values).specific_force_mps2.z;
    assert!(centre_mps2 > -9.7 && rig.own("seat.specific_force_z_mps2") < -10.0);
}

#[test]
fn events_come_at_their_frames_and_again_after_a_reset() {
    let mut rig = Rig::trimmed();
    for keys in
        ["at_s = 0.5\nset.ownship.failures.engine = true", "at_s = 0\nset.'sim.wind.speed_mps' = 3"]
    {
        rig.simulation.add_event("lesson", &parse_text(keys).unwrap(), &[]).unwrap();
    }
    for _ in 0..2 {
        assert_eq!(rig.until(1, |rig| rig.own("engine.running") == 0.0), 0.5);
        assert_eq!(rig.get("sim.wind.speed_mps"), 3.0);
        rig.set(EntityId::SIM, "reset", 1.0);
    }
}
