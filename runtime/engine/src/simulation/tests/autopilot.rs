//! The autopilot's modes and its route.

use ironbird_world::wgs84::Geodetic;

use super::harness::*;

const HOLD_ALL: &str =
    "trim = true\nset.autopilot = { altitude_hold = true, heading_hold = true, speed_hold = true }";

#[test]
fn it_takes_new_targets_and_holds_them_at_any_speed_and_rate() {
    for (kind, airspeed_mps, rate_hz) in [
        ("trainer", 55, 100),
        ("trainer", 38, 10),
        ("trainer", 68, 100),
        ("twin", 60, 10),
        ("twin", 90, 100),
        ("jet", 85, 100),
        ("jet", 200, 10),
    ] {
        let keys = format!("type = '{kind}'\nairspeed_mps = {airspeed_mps}\n{HOLD_ALL}");
        let mut harness = Harness::at_rate(rate_hz, &keys);
        let speed_mps = harness.ownship("calibrated_airspeed_mps") - 3.0;
        harness.set_ownship("autopilot.heading_deg", 250.0);
        harness.set_ownship("autopilot.calibrated_airspeed_mps", speed_mps);
        let Extremes { min, max } = harness.fly_and_measure(40, "altitude_m");
        assert!(min > 1495.0 && max < 1505.0, "{kind} {airspeed_mps}: {min} {max}");
        harness.set_ownship("autopilot.altitude_msl_m", 1650.0);
        let Extremes { max, .. } = harness.fly_and_measure(170, "altitude_m");
        assert!(max < 1652.0, "{kind} {airspeed_mps}: {max}");
        harness.assert_near("altitude_m", 1650.0, 0.2);
        harness.assert_near("heading_deg", 250.0, 0.2);
        harness.assert_near("calibrated_airspeed_mps", speed_mps, 0.2);
        harness.assert_near("controls.pitch", 0.0, 0.002);
    }
}

#[test]
fn it_holds_through_turbulence_and_will_not_stall_to_hold_its_height() {
    let mut harness = Harness::in_world("terrain = 'none'", "turbulence_mps = 1.5", HOLD_ALL);
    let Extremes { min, max } = harness.fly_and_measure(200, "altitude_m");
    assert!(min > 1485.0 && max < 1515.0, "{min} {max}");
    harness.set(EntityId::SIM, "wind.turbulence_mps", 0.0);
    harness.set_ownship("failures.engine", 1.0);
    let Extremes { max, .. } = harness.fly_and_measure(120, "alpha_deg");
    assert!(max < 16.0, "{max}");
}

#[test]
fn moving_a_control_ends_its_mode_and_no_other_while_jitter_ends_none() {
    let mut harness = Harness::new(&[HOLD_ALL]);
    let modes = |harness: &Harness| {
        ["heading", "altitude", "speed"]
            .map(|mode| harness.ownship(&format!("autopilot.{mode}_hold")))
    };
    harness.input(0, "roll", Motion::Position, 0.0);
    harness.set_ownship("autopilot.heading_deg", 90.0);
    harness.fly(50);
    assert_eq!(harness.input(0, "roll", Motion::Position, 0.01), Outcome::Outranked);
    harness.fly(1);
    assert_eq!(modes(&harness), [1.0; 3]);
    harness.input(0, "roll", Motion::Position, -0.2);
    harness.fly(1);
    assert_eq!((modes(&harness), harness.ownship("controls.roll")), ([0.0, 1.0, 1.0], -0.2));
    harness.set_ownship("controls.throttle", 0.3);
    harness.set_ownship("autopilot.altitude_hold", 0.0);
    harness.fly(1);
    assert_eq!((modes(&harness), harness.ownship("controls.pitch")), ([0.0; 3], 0.0));
    harness.set(EntityId::SIM, "reset", 1.0);
    harness.fly(1);
    assert_eq!(modes(&harness), [1.0; 3]);
}

#[test]
fn route_is_followed_in_wind_across_the_date_line_and_over_the_pole() {
    // Each point is a latitude and a longitude. The first is the start.
    for [[start_latitude_deg, start_longitude_deg], waypoints @ ..] in [
        [[-20.0, 179.97], [-20.0, -179.97], [-19.96, -179.94], [-19.95, 179.98]],
        [[89.96, 10.0], [89.96, -170.0], [89.93, -140.0], [89.93, -90.0]],
    ] {
        let keys = format!(
            "trim = true\nlatitude_deg = {start_latitude_deg}\nlongitude_deg = {start_longitude_deg}"
        );
        let mut harness =
            Harness::in_world("terrain = 'none'", "from_deg = 30\nspeed_mps = 8", &keys);
        for [latitude_deg, longitude_deg] in waypoints {
            let waypoint = AddWaypoint {
                entity: OWNSHIP,
                latitude_deg,
                longitude_deg,
                altitude_msl_m: Some(1600.0),
                calibrated_airspeed_mps: Some(50.0),
            };
            assert_eq!(harness.send(0, &waypoint), Outcome::Applied);
        }
        harness.set_ownship("autopilot.route", 1.0);
        let points =
            waypoints.map(|[north, east]| Geodetic::from_degrees(north, east, 1600.0).to_ecef());
        let mut closest_m = [f64::MAX; 3];
        harness.fly_until(900, |harness| {
            let here = harness.ownship_position();
            closest_m = std::array::from_fn(|n| closest_m[n].min(here.distance(points[n])));
            harness.ownship("autopilot.route") == 0.0
        });
        // It cuts the corners, and ends on the last.
        assert!(closest_m[0].max(closest_m[1]) < 900.0 && closest_m[2] < 15.0, "{closest_m:?}");
        harness.assert_near("calibrated_airspeed_mps", 50.0, 0.2);
        harness.assert_near("autopilot.heading_hold", 1.0, 0.0);
    }
}

#[test]
fn waypoint_is_refused_by_cause() {
    let mut harness = Harness::new(&["trim = true", "type = 'ball'"]);
    let at = |id, latitude_deg| AddWaypoint {
        entity: EntityId(id),
        latitude_deg,
        longitude_deg: 0.0,
        altitude_msl_m: None,
        calibrated_airspeed_mps: None,
    };
    for _ in 0..64 {
        assert_eq!(harness.send(0, &at(1, 1.0)), Outcome::Applied);
    }
    let outcomes =
        [at(1, 1.0), at(1, 91.0), at(2, 1.0)].map(|waypoint| harness.send(0, &waypoint).name());
    assert_eq!(outcomes, ["no_room", "out_of_range", "no_autopilot"]);
    harness.send(0, &ClearRoute { entity: OWNSHIP });
    assert_eq!(harness.send(0, &at(1, 1.0)), Outcome::Applied);
}
