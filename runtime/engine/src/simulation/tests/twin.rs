//! The twin: its common levers, feathering, its minimum control speed, and its gear.

use super::harness::*;
use super::pilot::*;

fn twin(keys: &str) -> Harness {
    airborne(&format!("type = 'twin'\n{keys}"))
}

/// With one engine windmilling, the other at full power and 5° of bank, it slows until the pedals
/// can no longer hold the heading. Returns the speed then.
fn minimum_control_kt(failed: &str, bank_deg: f64) -> f64 {
    let mut harness = twin("airspeed_mps = 54\naltitude_m = -200\nset.resources.fuel_kg = 60");
    harness.set_each(&[("controls.throttle", 1.0), (&format!("failures.{failed}_engine"), 1.0)]);
    let mut pilot = Pilot::default();
    let mut wanted_kt = 115.0;
    harness.fly_until(100, |harness| {
        wanted_kt -= 0.005;
        pilot.hold_speed(harness, wanted_kt);
        pilot.hold_bank(harness, bank_deg);
        pilot.hold_heading(harness, 0.0);
        let is_at_stop = harness.ownship("surfaces.rudder_deg").abs() > 24.9;
        wanted_kt < 100.0 && (is_at_stop || harness.ownship("alpha_deg") > 16.0)
    });
    harness.calibrated_kt()
}

#[test]
fn minimum_control_speed_is_80_knots_and_is_higher_with_the_wings_level() {
    let critical_kt = minimum_control_kt("left", 5.0);
    let level_kt = minimum_control_kt("left", 0.0);
    let other_kt = minimum_control_kt("right", 0.0);
    println!("minimum control speed {critical_kt:.1} kt");
    assert!((critical_kt - 80.0).abs() < 3.0, "{critical_kt}");
    assert!(level_kt > critical_kt + 5.0 && other_kt < level_kt - 2.0, "{level_kt} {other_kt}");
}

#[test]
fn stall_with_flaps_and_gear_comes_at_the_barons_73_knots() {
    let keys = "airspeed_mps = 52\nset.controls = { flaps = 1, gear_down = true }";
    let least_kt = Pilot::default().stall(&mut twin(keys)).least_kt;
    assert!((least_kt - 73.0).abs() < 2.0, "{least_kt}");
}

#[test]
fn feathering_stops_the_propeller_and_gives_a_climb_and_unfeathering_restarts_it() {
    let mut harness = twin("airspeed_mps = 52\naltitude_m = 0");
    let mut pilot = Pilot::default();
    let mut climb_fpm = |harness: &mut Harness| {
        harness.fly_with(50, |harness| {
            pilot.hold_speed(harness, 99.0);
            pilot.hold_bank(harness, 3.0);
            pilot.hold_heading(harness, 0.0);
        });
        harness.ownship("vertical_speed_mps") / METRES_PER_FOOT * 60.0
    };
    harness.set_each(&[("controls.throttle", 1.0), ("controls.left.mixture", 0.0)]);
    let windmilling_fpm = climb_fpm(&mut harness);
    assert!(harness.ownship("engine.left.rpm") > 1000.0 && !harness.is_on("engine.left.running"));
    assert!(harness.is_on("engine.running") && harness.is_on("switches.right.auto_mixture"));

    harness.set_ownship("controls.left.propeller", 0.0);
    let feathered_fpm = climb_fpm(&mut harness);
    println!("windmilling {windmilling_fpm:.0}, feathered {feathered_fpm:.0}");
    harness.assert_near("engine.left.rpm", 0.0, 0.0);
    assert!(harness.is_on("lamps.left.oil_pressure") && !harness.is_on("lamps.low_volts"));
    assert!((200.0..500.0).contains(&feathered_fpm) && windmilling_fpm < feathered_fpm - 100.0);

    harness.set_each(&[("controls.left.propeller", 1.0), ("controls.left.mixture", 1.0)]);
    assert!(climb_fpm(&mut harness) > 1000.0, "{}", harness.describe());
}

#[test]
fn common_levers_move_both_engines_and_each_can_be_moved_alone() {
    let mut harness = twin("");
    harness.set_each(&[("controls.propeller", 0.6), ("autopilot.speed_hold", 1.0)]);
    harness.fly(1000);
    for gauge in ["engine.rpm", "engine.left.rpm", "engine.right.rpm"] {
        harness.assert_near(gauge, 2300.0, 10.0);
    }
    assert!(harness.is_on("autopilot.speed_hold") && harness.is_on("switches.left.auto_mixture"));
    let right_throttle = harness.ownship("controls.right.throttle");

    harness.set_ownship("controls.left.throttle", 0.0);
    harness.fly(300);
    assert!(!harness.is_on("autopilot.speed_hold") && harness.is_on("gear_warning"));
    harness.assert_near("engine.left.throttle", 0.0, 0.01);
    harness.assert_near("engine.right.throttle", right_throttle, 0.01);
    harness.assert_near("controls.throttle", right_throttle / 2.0, 0.01);

    harness.set_ownship("controls.mixture", 0.0);
    harness.fly(10);
    assert!(!harness.is_on("engine.running"));
}

#[test]
fn gear_horn_ends_when_the_gear_locks_and_the_gear_needs_its_circuit() {
    let mut harness = twin("");
    assert!(!harness.is_on("gear_warning") && !harness.is_on("lamps.gear_down"));
    harness.set_each(&[("controls.throttle", 0.0), ("breakers.gear", 0.0)]);
    harness.fly(5);
    harness.set_ownship("controls.gear_down", 1.0);
    harness.fly(600);
    assert!(harness.is_on("gear_warning") && harness.ownship("gear.extension") == 0.0);
    harness.set_ownship("breakers.gear", 1.0);
    harness.fly(100);
    assert!(harness.is_on("gear_warning") && harness.is_on("lamps.gear_in_transit"));
    harness.fly(500);
    assert!(!harness.is_on("gear_warning") && harness.is_on("lamps.gear_down"));
}

#[test]
fn crossfeed_takes_both_engines_fuel_from_one_tank() {
    let mut harness = twin("set.switches.left.fuel_selector = 2");
    let full_kg = harness.ownship("tanks.left_kg");
    harness.fly(1000);
    harness.assert_near("tanks.left_kg", full_kg, 0.0);
    let used_kg = 10.0 * harness.ownship("engine.fuel_flow_kgps");
    harness.assert_near("tanks.right_kg", full_kg - used_kg, 0.02 * used_kg);
}

#[test]
fn it_lifts_off_above_its_minimum_control_speed_and_climbs_away() {
    let mut harness = Harness::new(&["type = 'twin'\non_ground = true"]);
    let heading_deg = harness.ownship("heading_deg");
    harness.set_ownship("controls.throttle", 1.0);
    let mut pilot = Pilot::default();
    let mut lift_off_kt = 0.0;
    harness.fly_until(40, |harness| {
        pilot.hold_heading(harness, heading_deg);
        pilot.hold_bank(harness, 0.0);
        if harness.calibrated_kt() > 82.0 {
            pilot.hold_pitch(harness, 10.0);
        }
        if harness.is_on("on_ground") {
            lift_off_kt = harness.calibrated_kt();
        }
        harness.ownship("height_m") > 30.0
    });
    assert!((85.0..100.0).contains(&lift_off_kt), "{lift_off_kt}");
}
