//! Standing, rolling, steering and braking.

use super::harness::*;

#[test]
fn each_vehicle_stands_still_from_its_first_frame_at_any_rate() {
    for (kind, rate_hz) in [
        ("trainer", 1000),
        ("trainer", 10),
        ("twin", 100),
        ("jet", 60),
        ("quadcopter", 100),
        ("truck", 100),
    ] {
        let keys = format!("type = '{kind}'\non_ground = true");
        let mut harness = Harness::at_rate(rate_hz, &keys);
        let start = harness.ownship_position();
        let Extremes { min, max } = harness.fly_and_measure(5, "height_m");
        // An idling propeller leans the aeroplane onto its tyres.
        assert!(
            max - min < 1e-3 && harness.ownship_position().distance(start) < 0.03,
            "{kind}: {}",
            harness.describe()
        );
        let settled = harness.ownship_position();
        harness.fly(20 * rate_hz as usize);
        let moved_m = harness.ownship_position().distance(settled);
        assert!(moved_m < 1e-3, "{kind} at {rate_hz} Hz: {moved_m}");
        harness.assert_near("on_ground", 1.0, 0.0);
        harness.assert_near("heading_deg", 80.0, 0.01);
        harness.assert_near("seat.specific_force_z_mps2", -9.81, 0.02);
    }
}

#[test]
fn parking_brake_holds_through_a_run_up_in_a_gusting_wind() {
    let wind = "from_deg = 170\nspeed_mps = 8\ngust_mps = 4\nturbulence_mps = 0.5";
    let mut harness =
        Harness::in_world("", wind, "on_ground = true\nset.controls.parking_brake = true");
    harness.set_ownship("controls.throttle", 0.6);
    harness.fly(500);
    let start = harness.ownship_position();
    harness.fly(6000);
    assert!(
        harness.ownship_position().distance(start) < 0.1,
        "{}",
        harness.ownship_position().distance(start)
    );
}

#[test]
fn aircraft_can_be_stood_in_a_gale_from_any_side() {
    for from_deg in (0..360).step_by(10) {
        let wind = format!("from_deg = {from_deg}\nspeed_mps = 18");
        Harness::in_world("", &wind, "on_ground = true").assert_near("airspeed_mps", 18.0, 1e-6);
    }
}

#[test]
fn truck_is_set_down_on_a_mountainside_where_the_display_draws_it() {
    let keys = "type = 'truck'\nlatitude_deg = 47.36\nlongitude_deg = 11.43\nset.controls.parking_brake = true";
    let mut harness = Harness::new(&[keys]);
    let start = harness.ownship_position();
    harness.fly(1000);
    let (position, attitude) = harness.ownship_state().pose();
    let ground_m = harness.simulation.terrain().height_m(position.vertical().up_ecef);
    assert!(
        ground_m > 50.0 && attitude.pitch_rad.abs() + attitude.roll_rad.abs() > 0.05,
        "{}",
        harness.describe()
    );
    assert!(
        (0.6..0.8).contains(&(position.altitude_m - ground_m))
            && harness.ownship_position().distance(start) < 0.1
    );
}

#[test]
fn trainer_taxis_turns_about_its_wheelbase_and_pivots_on_a_toe_brake() {
    let mut harness = Harness::new(&["on_ground = true"]);
    harness.set_ownship("controls.throttle", 0.25);
    harness.fly_until(30, |harness| harness.ownship("ground_speed_mps") > 3.0);
    harness.set_ownship("controls.throttle", 0.1);
    harness.set_ownship("controls.yaw", 1.0);
    harness.fly(300);
    let radius_m =
        harness.ownship("ground_speed_mps") / harness.ownship("seat.yaw_rate_dps").to_radians();
    assert!((radius_m / (1.78 / libm::tan(20.0_f64.to_radians())) - 1.0).abs() < 0.2, "{radius_m}");
    harness.set_ownship("controls.yaw", 0.0);
    harness.fly(100);
    harness.set_ownship("controls.brake_left", 0.5);
    harness.fly(50);
    assert!(harness.ownship("seat.yaw_rate_dps") < -1.0, "{}", harness.describe());
}

#[test]
fn stopping_distance_follows_the_friction_of_the_surface() {
    for (surface, grip, rolling) in
        [("paved", 0.85, 0.015), ("wet", 0.55, 0.02), ("ice", 0.12, 0.015)]
    {
        let world = format!("runway.surface = '{surface}'");
        let mut harness = Harness::in_world(
            &world,
            "",
            "type = 'truck'\nairspeed_mps = 15\nset.controls.brake = 1",
        );
        let start = harness.ownship_position();
        harness.fly_until(30, |harness| harness.ownship("ground_speed_mps") < 0.05);
        let expected_m = 15.0 * 15.0 / (2.0 * 9.81 * (0.7 * grip + rolling));
        assert!(
            (harness.ownship_position().distance(start) / expected_m - 1.0).abs() < 0.06,
            "{surface}"
        );
    }
}

#[test]
fn truck_drives_turns_and_reverses() {
    let mut harness = Harness::new(&["type = 'truck'"]);
    harness.set_ownship("controls.throttle", 1.0);
    assert!(
        (5.0..15.0)
            .contains(&harness.fly_until(30, |harness| harness.ownship("ground_speed_mps") > 25.0))
    );
    harness.set_ownship("controls.throttle", 0.0);
    harness.set_ownship("controls.roll", 0.2);
    harness.fly_until(10, |harness| harness.ownship("heading_deg") > 110.0);
    harness.set_ownship("controls.roll", 0.0);
    harness.set_ownship("controls.reverse", 1.0);
    harness.set_ownship("controls.throttle", 1.0);
    harness.fly_until(20, |harness| {
        (harness.ownship("track_deg") - harness.ownship("heading_deg") - 180.0).abs() < 5.0
    });
    harness.assert_near("crashed", 0.0, 0.0);
}

#[test]
fn firm_landing_is_borne_and_a_hard_or_gear_up_one_is_a_crash() {
    for (kind, speed_mps, sink_mps, gear_down, crashed) in [
        ("trainer", 28, 2.5, true, 0.0),
        ("trainer", 28, 7.0, true, 1.0),
        ("jet", 52, 2.5, true, 0.0),
        ("jet", 52, 1.0, false, 1.0),
    ] {
        let mut harness = Harness::in_world("runway.heading_deg = 0", "", &format!(
            "type = '{kind}'\naltitude_m = 1.8\npitch_deg = 4\nvelocity_ned_mps = [{speed_mps}, 0, {sink_mps}]
             set.controls.gear_down = {gear_down}"
        ));
        harness.fly(500);
        harness.assert_near("crashed", crashed, 0.0);
    }
}

#[test]
fn jets_gear_stays_down_until_it_has_taken_off() {
    let mut harness = Harness::new(&["type = 'jet'\non_ground = true\nset.controls.flaps = 0.5"]);
    let start = harness.ownship_position();
    harness.set_ownship("controls.gear_down", 0.0);
    harness.set_ownship("controls.throttle", 1.0);
    harness.fly_until(40, |harness| harness.ownship("airspeed_mps") > 58.0);
    harness.assert_near("gear.extension", 1.0, 0.0);
    harness.fly_until(20, |harness| {
        let stick = 0.1 * (9.0 - harness.ownship("pitch_deg"))
            - 0.05 * harness.ownship("seat.pitch_rate_dps");
        harness.set_ownship("controls.pitch", stick.clamp(-1.0, 1.0));
        harness.ownship("gear.extension") == 0.0
    });
    assert!(
        harness.ownship("height_m") > 10.0 && harness.ownship_position().distance(start) < 2000.0,
        "{}",
        harness.describe()
    );
}

#[test]
fn quadcopter_lifts_off_holds_its_place_in_wind_and_lands() {
    let mut harness =
        Harness::in_world("", "speed_mps = 6", "type = 'quadcopter'\non_ground = true");
    harness.set_ownship("controls.throttle", 1.0);
    harness.fly_until(10, |harness| harness.ownship("height_m") > 20.0);
    harness.set_ownship("controls.throttle", 0.5);
    harness.fly(1500);
    let hovering = harness.ownship_position();
    harness.fly(1000);
    assert!(
        harness.ownship_position().distance(hovering) < 0.05 && harness.ownship("roll_deg") < -2.0
    );
    harness.set_ownship("controls.pitch", -0.5);
    harness.set_ownship("controls.yaw", 0.1);
    harness.fly(1000);
    harness.assert_near("ground_speed_mps", 6.0, 0.5);
    harness.assert_near("heading_deg", 200.0, 10.0);
    harness.set_ownship("controls.pitch", 0.0);
    harness.set_ownship("controls.yaw", 0.0);
    harness.set_ownship("controls.throttle", 0.35);
    harness.fly_until(40, |harness| harness.ownship("on_ground") == 1.0);
    harness.fly(300);
    assert_eq!(
        ["crashed", "engine.throttle", "on_ground"].map(|name| harness.ownship(name)),
        [0.0, 0.0, 1.0]
    );
}

#[test]
fn parked_aircraft_stands_still_and_silent_in_a_crosswind() {
    for (kind, from_deg, speed_mps) in
        [("trainer", 170, 10), ("trainer", 165, 18), ("trainer", 170, 19), ("jet", 170, 13)]
    {
        let parked =
            format!("type = '{kind}'\non_ground = true\nset.controls.parking_brake = true");
        let mut harness = Harness::in_world(
            "",
            &format!("from_deg = {from_deg}\nspeed_mps = {speed_mps}"),
            &parked,
        );
        assert_eq!(
            harness.fly_and_measure(10, "stall_warning"),
            Extremes { min: 0.0, max: 0.0 },
            "{kind} in {speed_mps}"
        );
        for name in ["pitch_deg", "heading_deg"] {
            let Extremes { min, max } = harness.fly_and_measure(3, name);
            assert!(max - min < 0.01, "{}", harness.describe());
        }
        assert_eq!(harness.ownship("crashed"), 0.0);
    }
}
