//! What the gyros and the pitot and static lines sense, on standard days and on others.

use super::harness::*;
use super::pilot::*;

fn level() -> Harness {
    let mut harness = airborne("altitude_m = 1500");
    harness.set_each(&[
        ("autopilot.heading_hold", 1.0),
        ("autopilot.altitude_hold", 1.0),
        ("autopilot.speed_hold", 1.0),
    ]);
    harness
}

#[test]
fn vacuum_gyros_run_down_slowly_while_the_electric_one_goes_on() {
    let mut harness = level();
    harness.set_ownship("failures.vacuum_pump", 1.0);
    harness.fly(3000);
    assert!(harness.is_on("lamps.low_vacuum"));
    harness.assert_near("gyros.roll_deg", harness.ownship("roll_deg"), 0.0);
    harness.fly(27_000);
    let shown_deg = harness.ownship("gyros.heading_deg");
    harness.set_ownship("autopilot.heading_deg", 120.0);
    harness.fly(1500);
    assert!(harness.ownship("roll_deg") > 20.0 && harness.ownship("gyros.roll_deg") < -20.0);
    assert!(harness.ownship("gyros.turn_dps") > 3.0);
    assert!(harness.turned_from_deg(shown_deg) > 45.0);
    harness.assert_near("gyros.heading_error_deg", -harness.turned_from_deg(shown_deg), 1e-6);

    harness.set_each(&[("failures.vacuum_pump", 0.0), ("breakers.turn_indicator", 0.0)]);
    harness.fly(30_000);
    harness.set_each(&[("gyros.heading_error_deg", 0.0), ("autopilot.heading_deg", 240.0)]);
    harness.fly(1500);
    harness.assert_near("gyros.roll_deg", harness.ownship("roll_deg"), 0.0);
    harness.assert_near("gyros.heading_deg", harness.ownship("heading_deg"), 0.0);
    harness.assert_near("gyros.turn_dps", 0.0, 0.0);
}

#[test]
fn blocked_static_line_freezes_the_altimeter_until_the_alternate_source_is_opened() {
    let mut harness = level();
    harness.set_each(&[
        ("autopilot.speed_hold", 0.0),
        ("failures.static_blocked", 1.0),
        ("autopilot.altitude_msl_m", 1440.0),
    ]);
    let shown_m = harness.ownship("indicated_altitude_m");
    harness.fly(1500);
    harness.assert_near("indicated_altitude_m", shown_m, 0.0);
    harness.assert_near("indicated_climb_mps", 0.0, 0.0);
    let true_mps = harness.ownship("equivalent_airspeed_mps");
    assert!(harness.ownship("calibrated_airspeed_mps") > true_mps + 3.0);

    harness.set_ownship("switches.alternate_static", 1.0);
    harness.fly(6000);
    let error_m = harness.ownship("indicated_altitude_m") - harness.ownship("altitude_msl_m");
    assert!((3.0..15.0).contains(&error_m), "{error_m}");
}

#[test]
fn pitot_tube_ices_in_cold_saturated_air_unless_its_heat_has_power() {
    let mut harness = level();
    harness.set(EntityId::SIM, "atmosphere.temperature_degc", 5.0);
    harness.set(EntityId::SIM, "atmosphere.humidity", 1.0);
    harness.set_each(&[("autopilot.speed_hold", 0.0), ("switches.pitot_heat", 1.0)]);
    harness.fly(3000);
    harness.assert_near("pitot_ice", 0.0, 0.001);
    harness.set_ownship("failures.pitot_heat_short", 1.0);
    harness.fly(10_000);
    // A blocked tube makes an altimeter of the airspeed indicator.
    harness.set_ownship("autopilot.altitude_msl_m", 1400.0);
    harness.fly(6000);
    assert!(harness.calibrated_kt() < 85.0, "{}", harness.describe());
    harness.set_each(&[("failures.pitot_heat_short", 0.0), ("breakers.pitot_heat", 1.0)]);
    harness.fly_until(40, |harness| harness.calibrated_kt() > 95.0);
}

#[test]
fn day_that_is_set_in_flight_changes_the_air_and_comes_back_with_a_snapshot() {
    let mut harness = level();
    harness.set(EntityId::SIM, "atmosphere.pressure_pa", 100_325.0);
    harness.fly(5);
    // A hectopascal is about 27 ft.
    harness.assert_near("pressure_altitude_m", 1500.0 + 10.0 * 27.0 * METRES_PER_FOOT, 4.0);
    harness.assert_near("indicated_altitude_m", 1500.0, 4.0);

    harness.set(EntityId::SIM, "atmosphere.temperature_degc", -15.0);
    harness.fly(5);
    harness.assert_near("outside_air_degc", -15.0 - 9.75, 0.05);
    // Cold air makes an altimeter read high by about 4 % for each 10 °C.
    harness.assert_near("indicated_altitude_m", 1500.0 * 1.12, 12.0);

    let snapshot = harness.snapshot();
    let mut other = level();
    other.simulation.restore(&snapshot, RestoreScope::Everything).unwrap();
    harness.fly(100);
    other.fly(100);
    assert_eq!(harness.ownship_values(), other.ownship_values());
}
