//! Standing, rolling, steering and braking.

use glam::DVec3;

use super::*;

fn position(rig: &Rig) -> DVec3 {
    rig.simulation.entities[0].state.position()
}

#[test]
fn each_vehicle_stands_still_from_its_first_frame_at_any_rate() {
    for (kind, rate_hz) in
        [("trainer", 1000), ("trainer", 10), ("jet", 60), ("quadcopter", 100), ("truck", 100)]
    {
        let keys = format!("type = '{kind}'\non_ground = true");
        let mut rig = Rig::with(rate_hz, ["", ""], &[&keys], &Registry::default()).unwrap();
        let start = position(&rig);
        let [least, most] = rig.range(5, "height_m");
        assert!(
            most - least < 1e-3 && position(&rig).distance(start) < 0.01,
            "{kind}: {}",
            rig.describe()
        );
        let settled = position(&rig);
        rig.fly(20 * rate_hz as usize);
        assert!(position(&rig).distance(settled) < 1e-4, "{kind}");
        rig.expect("on_ground", 1.0, 0.0);
        rig.expect("heading_deg", 80.0, 0.01);
        rig.expect("seat.specific_force_z_mps2", -9.81, 0.02);
    }
}

#[test]
fn parking_brake_holds_through_a_run_up_in_a_gusting_wind() {
    let wind = "from_deg = 170\nspeed_mps = 8\ngust_mps = 4\nturbulence_mps = 0.5";
    let mut rig = Rig::within("", wind, "on_ground = true\nset.controls.parking_brake = true");
    rig.put("controls.throttle", 0.6);
    rig.fly(500);
    let start = position(&rig);
    rig.fly(6000);
    assert!(position(&rig).distance(start) < 0.1, "{}", position(&rig).distance(start));
}

#[test]
fn aircraft_can_be_stood_in_a_gale_from_any_side() {
    for from_deg in (0..360).step_by(10) {
        let wind = format!("from_deg = {from_deg}\nspeed_mps = 18");
        Rig::within("", &wind, "on_ground = true").expect("airspeed_mps", 18.0, 1e-6);
    }
}

#[test]
fn truck_is_set_down_on_a_mountainside_where_the_display_draws_it() {
    let keys = "type = 'truck'\nlatitude_deg = 47.36\nlongitude_deg = 11.43\nset.controls.parking_brake = true";
    let mut rig = Rig::new(&[keys]);
    let start = position(&rig);
    rig.fly(1000);
    let (place, attitude) = rig.simulation.entities[0].state.pose();
    let ground_m = rig.simulation.terrain().height_m(place.vertical().up_ecef);
    assert!(
        ground_m > 50.0 && attitude.pitch_rad.abs() + attitude.roll_rad.abs() > 0.05,
        "{}",
        rig.describe()
    );
    assert!(
        (0.6..0.8).contains(&(place.altitude_m - ground_m)) && position(&rig).distance(start) < 0.1
    );
}

#[test]
fn trainer_taxis_turns_about_its_wheelbase_and_pivots_on_a_toe_brake() {
    let mut rig = Rig::new(&["on_ground = true"]);
    rig.put("controls.throttle", 0.25);
    rig.until(30, |rig| rig.own("ground_speed_mps") > 3.0);
    rig.put("controls.throttle", 0.1);
    rig.put("controls.yaw", 1.0);
    rig.fly(300);
    let radius_m = rig.own("ground_speed_mps") / rig.own("seat.yaw_rate_dps").to_radians();
    assert!((radius_m / (1.78 / libm::tan(20.0_f64.to_radians())) - 1.0).abs() < 0.2, "{radius_m}");
    rig.put("controls.yaw", 0.0);
    rig.fly(100);
    rig.put("controls.brake_left", 0.5);
    rig.fly(50);
    assert!(rig.own("seat.yaw_rate_dps") < -1.0, "{}", rig.describe());
}

#[test]
fn stopping_distance_follows_the_friction_of_the_surface() {
    for (surface, grip, rolling) in
        [("paved", 0.85, 0.015), ("wet", 0.55, 0.02), ("ice", 0.12, 0.015)]
    {
        let world = format!("runway.surface = '{surface}'");
        let mut rig =
            Rig::within(&world, "", "type = 'truck'\nairspeed_mps = 15\nset.controls.brake = 1");
        let start = position(&rig);
        rig.until(30, |rig| rig.own("ground_speed_mps") < 0.05);
        let expected_m = 15.0 * 15.0 / (2.0 * 9.81 * (0.7 * grip + rolling));
        assert!((position(&rig).distance(start) / expected_m - 1.0).abs() < 0.06, "{surface}");
    }
}

#[test]
fn truck_drives_turns_and_reverses() {
    let mut rig = Rig::new(&["type = 'truck'"]);
    rig.put("controls.throttle", 1.0);
    assert!((5.0..15.0).contains(&rig.until(30, |rig| rig.own("ground_speed_mps") > 25.0)));
    rig.put("controls.throttle", 0.0);
    rig.put("controls.roll", 0.2);
    rig.until(10, |rig| rig.own("heading_deg") > 110.0);
    rig.put("controls.roll", 0.0);
    rig.put("controls.reverse", 1.0);
    rig.put("controls.throttle", 1.0);
    rig.until(20, |rig| (rig.own("track_deg") - rig.own("heading_deg") - 180.0).abs() < 5.0);
    rig.expect("crashed", 0.0, 0.0);
}

#[test]
fn firm_landing_is_borne_and_a_hard_or_gear_up_one_is_a_crash() {
    for (kind, speed_mps, sink_mps, gear_down, crashed) in [
        ("trainer", 28, 2.5, true, 0.0),
        ("trainer", 28, 7.0, true, 1.0),
        ("jet", 52, 2.5, true, 0.0),
        ("jet", 52, 1.0, false, 1.0),
    ] {
        let mut rig = Rig::within("runway.heading_deg = 0", "", &format!(
            "type = '{kind}'\naltitude_m = 1.8\npitch_deg = 4\nvelocity_ned_mps = [{speed_mps}, 0, {sink_mps}]
             set.controls.gear_down = {gear_down}"
        ));
        rig.fly(500);
        rig.expect("crashed", crashed, 0.0);
    }
}

#[test]
fn jets_gear_stays_down_until_it_has_taken_off() {
    let mut rig = Rig::new(&["type = 'jet'\non_ground = true\nset.controls.flaps = 0.5"]);
    let start = position(&rig);
    rig.put("controls.gear_down", 0.0);
    rig.put("controls.throttle", 1.0);
    rig.until(40, |rig| rig.own("airspeed_mps") > 58.0);
    rig.expect("gear.extension", 1.0, 0.0);
    rig.until(20, |rig| {
        let stick = 0.1 * (9.0 - rig.own("pitch_deg")) - 0.05 * rig.own("seat.pitch_rate_dps");
        rig.put("controls.pitch", stick.clamp(-1.0, 1.0));
        rig.own("gear.extension") == 0.0
    });
    assert!(
        rig.own("height_m") > 10.0 && position(&rig).distance(start) < 2000.0,
        "{}",
        rig.describe()
    );
}

#[test]
fn quadcopter_lifts_off_holds_its_place_in_wind_and_lands() {
    let mut rig = Rig::within("", "speed_mps = 6", "type = 'quadcopter'\non_ground = true");
    rig.put("controls.throttle", 1.0);
    rig.until(10, |rig| rig.own("height_m") > 20.0);
    rig.put("controls.throttle", 0.5);
    rig.fly(1500);
    let hovering = position(&rig);
    rig.fly(1000);
    assert!(position(&rig).distance(hovering) < 0.05 && rig.own("roll_deg") < -2.0);
    rig.put("controls.pitch", -0.5);
    rig.put("controls.yaw", 0.1);
    rig.fly(1000);
    rig.expect("ground_speed_mps", 6.0, 0.5);
    rig.expect("heading_deg", 200.0, 10.0);
    ["controls.pitch", "controls.yaw"].into_iter().for_each(|name| rig.put(name, 0.0));
    rig.put("controls.throttle", 0.35);
    rig.until(40, |rig| rig.own("on_ground") == 1.0);
    rig.fly(300);
    assert_eq!(
        ["crashed", "engine.throttle", "on_ground"].map(|name| rig.own(name)),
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
        let mut rig =
            Rig::within("", &format!("from_deg = {from_deg}\nspeed_mps = {speed_mps}"), &parked);
        assert_eq!(rig.range(10, "stall_warning"), [0.0; 2], "{kind} in {speed_mps}");
        for name in ["pitch_deg", "heading_deg"] {
            let [least, most] = rig.range(3, name);
            assert!(most - least < 0.01, "{}", rig.describe());
        }
        assert_eq!(rig.own("crashed"), 0.0);
    }
}
