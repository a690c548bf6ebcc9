//! Fuel and payload move the centre of gravity.

use super::harness::*;
use super::pilot::*;

#[test]
fn baggage_adds_its_mass_and_needs_nose_down_trim() {
    let usual = airborne("");
    let loaded = airborne("set.payload.baggage_kg = 90");
    loaded.assert_near("mass_kg", usual.ownship("mass_kg") + 66.0, 1e-9);
    loaded.assert_near("balance.forward_m", -1.38 * 66.0 / 1472.0, 1e-6);
    assert!(loaded.ownship("controls.pitch_trim") < usual.ownship("controls.pitch_trim") - 0.03);
}

#[test]
fn full_wing_drops_when_the_other_is_drained() {
    let mut harness = airborne("");
    harness.set_ownship("tanks.left_kg", 0.0);
    harness.fly(300);
    harness.assert_near("resources.fuel_kg", 118.5, 0.1);
    assert!(harness.ownship("balance.right_m") > 0.1 && harness.ownship("roll_deg") > 5.0);

    harness.set_ownship("resources.fuel_kg", 100.0);
    harness.fly(1);
    harness.assert_near("tanks.left_kg", 50.0, 0.01);
    harness.assert_near("balance.right_m", 0.0, 1e-6);
}

#[test]
fn reposition_keeps_the_fuel_the_payload_and_the_switches() {
    let mut harness = Harness::trimmed();
    let settings = [
        ("tanks.left_kg", 100.0),
        ("payload.baggage_kg", 0.0),
        ("switches.fuel_selector", 3.0),
        ("controls.mixture", 0.8),
        ("switches.avionics", 0.0),
    ];
    harness.set_each(&settings);
    harness.fly(1);
    let approach = SetApproach { entity: OWNSHIP, distance_m: None };
    assert_eq!(harness.send(0, &approach), Outcome::Applied);
    harness.fly(300);
    for (name, value) in settings {
        harness.assert_near(name, value, 0.0);
    }
    harness.assert_near("seat.roll_rate_dps", 0.0, 0.05);
}
