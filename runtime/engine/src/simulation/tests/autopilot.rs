use ironbird_world::wgs84::Geodetic;

use super::*;

const HOLD_ALL: &str =
    "trim = true\nset.autopilot = { altitude_hold = true, heading_hold = true, speed_hold = true }";

#[test]
fn it_takes_new_targets_and_holds_them_at_any_speed_and_rate() {
    for (kind, airspeed_mps, rate_hz) in [
        ("trainer", 55, 100),
        ("trainer", 38, 10),
        ("trainer", 68, 100),
        ("jet", 85, 100),
        ("jet", 200, 10),
    ] {
        let keys = format!("type = '{kind}'\nairspeed_mps = {airspeed_mps}\n{HOLD_ALL}");
        let mut rig = Rig::with(rate_hz, ["", ""], &[&keys], &Registry::default()).unwrap();
        let speed_mps = rig.own("calibrated_airspeed_mps") - 3.0;
        rig.put("autopilot.heading_deg", 250.0);
        rig.put("autopilot.calibrated_airspeed_mps", speed_mps);
        let [least, most] = rig.range(40, "altitude_m");
        assert!(least > 1495.0 && most < 1505.0, "{kind} {airspeed_mps}: {least} {most}");
        rig.put("autopilot.altitude_msl_m", 1650.0);
        let [_, most] = rig.range(170, "altitude_m");
        assert!(most < 1652.0, "{kind} {airspeed_mps}: {most}");
        rig.expect("altitude_m", 1650.0, 0.2);
        rig.expect("heading_deg", 250.0, 0.2);
        rig.expect("calibrated_airspeed_mps", speed_mps, 0.2);
        rig.expect("controls.pitch", 0.0, 0.002);
    }
}

#[test]
fn it_holds_through_turbulence_and_will_not_stall_to_hold_its_height() {
    let mut rig = Rig::within("terrain = 'none'", "turbulence_mps = 1.5", HOLD_ALL);
    let [least, most] = rig.range(200, "altitude_m");
    assert!(least > 1485.0 && most < 1515.0, "{least} {most}");
    rig.set(EntityId::SIM, "wind.turbulence_mps", 0.0);
    rig.put("failures.engine", 1.0);
    let [_, most] = rig.range(120, "alpha_deg");
    assert!(most < 16.0, "{most}");
}

#[test]
fn moving_a_control_ends_its_mode_and_no_other_while_jitter_ends_none() {
    let mut rig = Rig::new(&[HOLD_ALL]);
    let modes = |rig: &Rig| {
        ["heading", "altitude", "speed"].map(|mode| rig.own(&format!("autopilot.{mode}_hold")))
    };
    rig.input(0, "roll", Motion::Position, 0.0);
    rig.put("autopilot.heading_deg", 90.0);
    rig.fly(50);
    assert_eq!(rig.input(0, "roll", Motion::Position, 0.01), Outcome::Outranked);
    rig.fly(1);
    assert_eq!(modes(&rig), [1.0; 3]);
    rig.input(0, "roll", Motion::Position, -0.2);
    rig.fly(1);
    assert_eq!((modes(&rig), rig.own("controls.roll")), ([0.0, 1.0, 1.0], -0.2));
    rig.put("controls.throttle", 0.3);
    rig.put("autopilot.altitude_hold", 0.0);
    rig.fly(1);
    assert_eq!((modes(&rig), rig.own("controls.pitch")), ([0.0; 3], 0.0));
    rig.set(EntityId::SIM, "reset", 1.0);
    rig.fly(1);
    assert_eq!(modes(&rig), [1.0; 3]);
}

#[test]
fn route_is_followed_in_wind_across_the_date_line_and_over_the_pole() {
    for (start, waypoints) in [
        ((-20.0, 179.97), [(-20.0, -179.97), (-19.96, -179.94), (-19.95, 179.98)]),
        ((89.96, 10.0), [(89.96, -170.0), (89.93, -140.0), (89.93, -90.0)]),
    ] {
        let keys = format!("trim = true\nlatitude_deg = {}\nlongitude_deg = {}", start.0, start.1);
        let mut rig = Rig::within("terrain = 'none'", "from_deg = 30\nspeed_mps = 8", &keys);
        for (latitude_deg, longitude_deg) in waypoints {
            let (altitude_msl_m, calibrated_airspeed_mps) = (Some(1600.0), Some(50.0));
            let waypoint = AddWaypoint {
                entity: OWNSHIP,
                latitude_deg,
                longitude_deg,
                altitude_msl_m,
                calibrated_airspeed_mps,
            };
            assert_eq!(rig.send(0, &waypoint), Outcome::Applied);
        }
        rig.put("autopilot.route", 1.0);
        let points =
            waypoints.map(|(north, east)| Geodetic::from_degrees(north, east, 1600.0).to_ecef());
        let mut closest_m = [f64::MAX; 3];
        rig.until(900, |rig| {
            let here = rig.simulation.entities[0].state.position();
            closest_m = std::array::from_fn(|n| closest_m[n].min(here.distance(points[n])));
            rig.own("autopilot.route") == 0.0
        });
        // It cuts the corners, and ends on the last.
        assert!(closest_m[0].max(closest_m[1]) < 900.0 && closest_m[2] < 15.0, "{closest_m:?}");
        rig.expect("calibrated_airspeed_mps", 50.0, 0.2);
        rig.expect("autopilot.heading_hold", 1.0, 0.0);
    }
}

#[test]
fn waypoint_is_refused_by_cause() {
    let mut rig = Rig::new(&["trim = true", "type = 'ball'"]);
    let at = |id, latitude_deg| AddWaypoint {
        entity: EntityId(id),
        latitude_deg,
        longitude_deg: 0.0,
        altitude_msl_m: None,
        calibrated_airspeed_mps: None,
    };
    (0..64).for_each(|_| assert_eq!(rig.send(0, &at(1, 1.0)), Outcome::Applied));
    let outcomes =
        [at(1, 1.0), at(1, 91.0), at(2, 1.0)].map(|waypoint| rig.send(0, &waypoint).name());
    assert_eq!(outcomes, ["no_room", "out_of_range", "no_autopilot"]);
    rig.send(0, &ClearRoute { entity: OWNSHIP });
    assert_eq!(rig.send(0, &at(1, 1.0)), Outcome::Applied);
}
