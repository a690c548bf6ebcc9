//! Resources, actuators, sensors, failures and events.

use super::harness::*;

#[test]
fn fuel_is_burnt_lightens_the_aircraft_and_stops_the_engine_when_gone() {
    let mut harness = Harness::new(&[
        "on_ground = true\nset.controls.brake = 1\nset.controls.throttle = 1\nset.resources.fuel_kg = 0.5",
    ]);
    harness.assert_near("mass_kg", 1169.5, 1e-9);
    let flow_kgps = harness.ownship("engine.fuel_flow_kgps");
    assert!((flow_kgps * 3600.0 / 55.5 - 1.0).abs() < 0.01, "{flow_kgps}");
    let burnt_s = harness.fly_until(60, |harness| harness.ownship("engine.running") == 0.0);
    assert!((burnt_s - 0.5 / flow_kgps).abs() < 0.1, "{burnt_s}");
    harness.fly_until(30, |harness| harness.ownship("engine.rpm") == 0.0);
    harness.set_ownship("controls.brake", 0.0);
    harness.fly(500);
    harness.assert_near("mass_kg", 1169.0, 0.0);
    harness.assert_near("ground_speed_mps", 0.0, 0.01);
    harness.set_ownship("resources.fuel_kg", 10.0);
    harness.fly_until(5, |harness| harness.ownship("ground_speed_mps") > 5.0);
}

#[test]
fn quadcopter_hovers_until_its_battery_is_flat_and_then_falls() {
    let mut harness = Harness::in_world(
        "",
        "speed_mps = 8",
        "type = 'quadcopter'\ntrim = true\naltitude_m = 50\nset.resources.battery_wh = 1",
    );
    let start = harness.ownship_position();
    let flown_s = harness.fly_until(30, |harness| harness.ownship("resources.battery_wh") == 0.0);
    assert!((17.0..20.0).contains(&flown_s), "{flown_s}");
    assert!(harness.ownship_position().distance(start) < 0.01);
    harness.fly_until(6, |harness| harness.ownship("crashed") == 1.0);
}

#[test]
fn stores_go_as_they_are_fired_and_no_more_can_be() {
    let mut harness = Harness::new(&["type = 'jet'\ntrim = true"]);
    let mut fire = |munition, quantity| {
        let munition = Text::clipped(munition);
        harness
            .send(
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
    harness.fly(1);
    harness.assert_near("mass_kg", 4600.0, 0.01);
}

#[test]
fn actuator_keeps_its_rate_and_travel_and_can_stick() {
    let mut harness = Harness::trimmed();
    let trimmed_deg = harness.ownship("surfaces.elevator_deg");
    harness.set_ownship("controls.pitch", 1.0);
    harness.set_ownship("controls.pitch_trim", 1.0);
    harness.fly(10);
    harness.assert_near("surfaces.elevator_deg", trimmed_deg - 9.0, 1e-9);
    harness.fly(40);
    harness.set_ownship("failures.elevator_stuck", 1.0);
    harness.set_ownship("controls.pitch", -1.0);
    harness.fly(40);
    harness.assert_near("surfaces.elevator_deg", -28.0, 0.0);
}

#[test]
fn failed_engine_takes_no_fuel_and_runs_again_when_it_is_repaired() {
    let mut harness =
        Harness::new(&["trim = true\nairspeed_mps = 42\nset.autopilot.heading_hold = true"]);
    harness.set_ownship("failures.engine", 1.0);
    let fuel_kg = harness.ownship("resources.fuel_kg");
    harness.fly(6000);
    assert!(harness.ownship("vertical_speed_mps") < -3.0);
    harness.assert_near("resources.fuel_kg", fuel_kg, 0.0);
    harness.set_ownship("failures.engine", 0.0);
    harness.fly_until(1, |harness| harness.is_on("engine.running"));
}

#[test]
fn air_data_are_right_until_a_blocked_pitot_makes_the_airspeed_an_altimeter() {
    let mut harness =
        Harness::in_world("geoid_height_m = 48", "", "trim = true\naltitude_m = 1548");
    harness.assert_near("pressure_altitude_m", 1499.65, 0.01);
    // The density ratio is 0.8638, and compressibility adds a little.
    harness.assert_near("calibrated_airspeed_mps", 55.0 * 0.8638_f64.sqrt() + 0.03, 0.02);
    for (name, value) in [
        ("failures.pitot_blocked", 1.0),
        ("autopilot.altitude_hold", 1.0),
        ("autopilot.heading_hold", 1.0),
        ("autopilot.altitude_msl_m", 1600.0),
    ] {
        harness.set_ownship(name, value);
    }
    harness.fly(9000);
    // The static pressure has fallen by 1,032 Pa.
    harness.assert_near(
        "calibrated_airspeed_mps",
        f64::sqrt(51.15 * 51.15 + 2.0 * 1032.0 / 1.225),
        0.4,
    );
    assert!(harness.ownship("airspeed_mps") < 55.0);
}

#[test]
fn seat_feels_a_turn_a_skid_and_its_own_distance_from_the_centre_of_gravity() {
    let mut harness = Harness::new(&[
        "type = 'jet'\ntrim = true\nset.autopilot = { altitude_hold = true, heading_hold = true, heading_deg = 170 }",
    ]);
    harness.fly(3000);
    harness.assert_near(
        "seat.specific_force_z_mps2",
        -9.8 / libm::cos(harness.ownship("roll_deg").to_radians()),
        0.1,
    );
    harness.assert_near("slip_deg", 0.0, 0.5);
    harness.set_ownship("controls.yaw", 0.5);
    harness.fly(400);
    assert!(
        harness.ownship("slip_deg") < -3.0 && harness.ownship("beta_deg") < -1.0,
        "{}",
        harness.describe()
    );

    // As the elevator first bites, the tail sinks and the seat ahead of the wing rises.
    let mut harness = Harness::new(&["type = 'jet'\ntrim = true"]);
    harness.set_ownship("controls.pitch", 1.0);
    harness.fly(5);
    let centre_mps2 = Signals::of(harness.ownship_values()).specific_force_mps2.z;
    assert!(centre_mps2 > -9.7 && harness.ownship("seat.specific_force_z_mps2") < -10.0);
}

#[test]
fn events_come_at_their_frames_and_again_after_a_reset() {
    let mut harness = Harness::trimmed();
    for keys in
        ["at_s = 0.5\nset.ownship.failures.engine = true", "at_s = 0\nset.'sim.wind.speed_mps' = 3"]
    {
        harness.simulation.add_event("lesson", &parse_text(keys).unwrap(), &[]).unwrap();
    }
    for _ in 0..2 {
        assert_eq!(harness.fly_until(1, |harness| harness.ownship("engine.running") == 0.0), 0.5);
        assert_eq!(harness.get("sim.wind.speed_mps"), 3.0);
        harness.set(EntityId::SIM, "reset", 1.0);
    }
}
