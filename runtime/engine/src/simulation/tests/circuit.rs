//! A circuit from runway to runway, flown through messages alone: by hand near the ground, and by
//! the autopilot round the pattern.

use glam::DVec2;
use ironbird_world::wgs84::{Geodetic, Vertical};

use super::harness::*;

const RUNWAY_DEG: f64 = 80.0;
/// The point that the approach aims at, from the runway's middle.
const AIM_M: f64 = -750.0;

/// How far the ownship is along the runway from its middle, and to the right of its centre line.
fn offset_m(harness: &Harness) -> DVec2 {
    let origin = Geodetic::from_degrees(47.26, 11.34, 0.0);
    let ned_m = origin.ecef_from_ned().inverse() * (harness.ownship_position() - origin.to_ecef());
    DVec2::from_angle(-RUNWAY_DEG.to_radians()).rotate(ned_m.truncate())
}

fn move_to(harness: &mut Harness, control: &str, value: f64) {
    harness.set_ownship(&format!("controls.{control}"), value.clamp(-1.0, 1.0));
}

/// Keeps the nose on the centre line with the pedals, and the wings level.
fn keep_straight(harness: &mut Harness) {
    let wanted_deg = RUNWAY_DEG - 0.4 * offset_m(harness).y;
    let pedals = 0.15 * (wanted_deg - harness.ownship("heading_deg"))
        - 0.08 * harness.ownship("seat.yaw_rate_dps");
    move_to(harness, "yaw", pedals);
    move_to(harness, "roll", -0.06 * harness.ownship("roll_deg"));
}

fn hold_pitch(harness: &mut Harness, pitch_deg: f64) {
    move_to(
        harness,
        "pitch",
        0.12 * (pitch_deg - harness.ownship("pitch_deg"))
            - 0.05 * harness.ownship("seat.pitch_rate_dps"),
    );
}

fn take_off(harness: &mut Harness) {
    move_to(harness, "flaps", 0.3);
    move_to(harness, "pitch_trim", 0.15);
    move_to(harness, "throttle", 1.0);
    harness.fly_until(60, |harness| {
        keep_straight(harness);
        if harness.ownship("calibrated_airspeed_mps") > 28.0 {
            hold_pitch(harness, 10.0);
        }
        assert!(harness.ownship("on_ground") == 0.0 || offset_m(harness).y.abs() < 5.0);
        harness.ownship("height_m") > 15.0
    });
    println!("15 m high after {:.0} m", offset_m(harness).x + 970.0);
    assert!(offset_m(harness).x < 0.0);
    move_to(harness, "yaw", 0.0);
}

fn fly_pattern(harness: &mut Harness) {
    let terrain = harness.simulation.terrain().clone();
    for (along_m, right_m, altitude_m, speed_mps) in [
        (1600.0, 0.0, 250.0, 41.0),
        (1600.0, -1400.0, 250.0, 44.0),
        (-1000.0, -1400.0, 250.0, 44.0),
        (-3200.0, -1400.0, 200.0, 40.0),
        (-3200.0, 0.0, 130.0, 37.0),
        (1000.0, 0.0, 100.0, 34.0),
    ] {
        let up_ecef = terrain.up_at_runway_offset(DVec2::new(along_m, right_m));
        let place = Geodetic::from_ecef(Vertical { up_ecef, altitude_m: 0.0 }.to_ecef());
        let waypoint = AddWaypoint {
            entity: OWNSHIP,
            latitude_deg: place.latitude_rad.to_degrees(),
            longitude_deg: place.longitude_rad.to_degrees(),
            altitude_msl_m: Some(altitude_m),
            calibrated_airspeed_mps: Some(speed_mps),
        };
        assert_eq!(harness.send(0, &waypoint), Outcome::Applied);
    }
    harness.set_ownship("autopilot.route", 1.0);
    for (waypoint, flaps) in [(2.0, 0.0), (4.0, 0.3), (6.0, 1.0)] {
        harness.fly_until(300, |harness| harness.ownship("route.waypoint") == waypoint);
        move_to(harness, "flaps", flaps);
    }
}

fn land(harness: &mut Harness) {
    // It flies down a path of 3°. The autopilot closes on its altitude in 7 s, so that is set 7 s ahead.
    harness.fly_until(200, |harness| {
        let ahead_m = offset_m(harness).x + 7.0 * harness.ownship("ground_speed_mps");
        harness.set_ownship("autopilot.altitude_msl_m", (0.0524 * (AIM_M - ahead_m)).min(130.0));
        harness.ownship("height_m") < 6.0
    });
    assert!(offset_m(harness).y.abs() < 8.0, "{}", offset_m(harness));
    move_to(harness, "throttle", 0.0);
    let mut pitch_deg = harness.ownship("pitch_deg");
    let mut sink_mps = 0.0;
    harness.fly_until(30, |harness| {
        keep_straight(harness);
        sink_mps = -harness.ownship("vertical_speed_mps");
        let excess_mps = sink_mps - 0.3 - 0.3 * (harness.ownship("height_m") - 1.5);
        pitch_deg += 0.01 * 3.0 * excess_mps;
        hold_pitch(harness, pitch_deg + 3.0 * excess_mps + 3.0);
        harness.ownship("on_ground") == 1.0
    });
    println!(
        "down at {} at {sink_mps:.2} m/s, {:.1}° nose up",
        offset_m(harness),
        harness.ownship("pitch_deg")
    );
    assert!(sink_mps < 1.5 && harness.ownship("pitch_deg") > 0.0 && offset_m(harness).x > -1000.0);
    move_to(harness, "pitch", 0.0);
    move_to(harness, "flaps", 0.0);
    harness.fly_until(60, |harness| {
        keep_straight(harness);
        move_to(harness, "brake", f64::from(harness.ownship("airspeed_mps") < 25.0));
        harness.ownship("ground_speed_mps") < 0.01
    });
}

#[test]
fn trainer_flies_a_circuit_from_runway_to_runway_in_calm_and_in_a_crosswind() {
    for wind in ["", "from_deg = 40\nspeed_mps = 5\ngust_mps = 1\nturbulence_mps = 0.2"] {
        let mut harness = Harness::in_world("", wind, "on_ground = true");
        take_off(&mut harness);
        fly_pattern(&mut harness);
        land(&mut harness);
        let stopped_m = offset_m(&harness);
        assert!(stopped_m.x.abs() < 1000.0 && stopped_m.y.abs() < 5.0, "{stopped_m}");
        assert_eq!((harness.ownship("on_ground"), harness.take_raised_names().len()), (1.0, 0));
    }
}
