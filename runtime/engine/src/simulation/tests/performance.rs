//! The trainer, flown against the Cessna 182T's published figures at 3,100 lb.

use ironbird_world::units::{METRES_PER_FOOT, MPS_PER_KNOT};

use super::harness::*;

fn sea_level(keys: &str) -> Harness {
    Harness::in_world("terrain = 'none'\nelevation_m = -500", "", &format!("trim = true\n{keys}"))
}

#[track_caller]
fn compare(what: &str, found: f64, published: f64) {
    println!("| {what} | {published} | {found:.0} | {:+.1} % |", (found / published - 1.0) * 100.0);
    assert!((found / published - 1.0).abs() < 0.1, "{what}: {found}");
}

/// Holds an airspeed with the stick.
fn hold_speed(harness: &mut Harness, airspeed_mps: f64) {
    let excess = harness.ownship("calibrated_airspeed_mps") - airspeed_mps;
    let gaining = harness.ownship("seat.specific_force_x_mps2")
        - 9.81 * libm::sin(harness.ownship("pitch_deg").to_radians());
    let stick = harness.ownship("controls.pitch")
        + 0.01 * (0.03 * excess + 0.15 * gaining - 0.03 * harness.ownship("seat.pitch_rate_dps"));
    harness.set_ownship("controls.pitch", stick.clamp(-1.0, 1.0));
}

/// With the power off, it slows by a knot a second until the nose drops with the stick held back.
#[test]
fn stall_comes_at_the_published_speeds_after_a_warning_and_can_be_recovered_from() {
    for (what, flaps, published_kt) in
        [("Stall, flaps up, kt", 0, 54.0), ("Stall, flaps down, kt", 1, 49.0)]
    {
        let mut harness = sea_level(&format!("airspeed_mps = 38\nset.controls.flaps = {flaps}"));
        harness.set_ownship("controls.throttle", 0.0);
        let mut wanted_mps = harness.ownship("calibrated_airspeed_mps");
        let mut min_mps = f64::MAX;
        let mut warned_mps = 0.0_f64;
        harness.fly_until(60, |harness| {
            wanted_mps -= 0.01 * MPS_PER_KNOT;
            hold_speed(harness, wanted_mps);
            min_mps = min_mps.min(harness.ownship("calibrated_airspeed_mps"));
            warned_mps = warned_mps
                .max(harness.ownship("stall_warning") * harness.ownship("calibrated_airspeed_mps"));
            harness.ownship("controls.pitch") == 1.0
        });
        compare(what, min_mps / MPS_PER_KNOT, published_kt);
        assert!(
            (2.0..10.0).contains(&((warned_mps - min_mps) / MPS_PER_KNOT)),
            "{warned_mps} {min_mps}"
        );
        harness.fly(300);
        assert!(
            harness.ownship("vertical_speed_mps") < -8.0 && harness.ownship("alpha_deg") > 20.0,
            "{}",
            harness.describe()
        );
        harness.set_ownship("controls.pitch", 0.0);
        harness.set_ownship("controls.throttle", 1.0);
        harness.fly_until(20, |harness| {
            harness.ownship("stall_warning") == 0.0 && harness.ownship("vertical_speed_mps") > 0.0
        });
    }
}

#[test]
fn climb_at_80_knots_through_sea_level_is_as_published() {
    let mut harness = sea_level("airspeed_mps = 41\naltitude_m = -490");
    harness.set_ownship("controls.throttle", 1.0);
    let [_, climb_s] = [-150.0, 150.0].map(|altitude_m| {
        let taken_s = harness.fly_until(200, |harness| {
            hold_speed(harness, 80.0 * MPS_PER_KNOT);
            harness.ownship("altitude_m") > altitude_m
        });
        harness.assert_near("calibrated_airspeed_mps", 80.0 * MPS_PER_KNOT, 0.3);
        taken_s
    });
    compare("Climb at sea level, ft/min", 300.0 / METRES_PER_FOOT / climb_s * 60.0, 924.0);
}

/// At 7,000 ft the open throttle gives 79 % of the power.
#[test]
fn cruise_and_top_speed_are_as_published() {
    for (what, altitude_m, published_kt) in
        [("Cruise at 7,000 ft, kt", 2134, 145.0), ("Top speed at sea level, kt", 0, 150.0)]
    {
        let mut harness = sea_level(&format!("altitude_m = {altitude_m}\nairspeed_mps = 68"));
        harness.set_ownship("autopilot.altitude_hold", 1.0);
        harness.set_ownship("controls.throttle", 1.0);
        harness.fly(12_000);
        harness.assert_near("altitude_m", altitude_m.into(), 0.5);
        compare(what, harness.ownship("airspeed_mps") / MPS_PER_KNOT, published_kt);
    }
}
