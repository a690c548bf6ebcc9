//! The electrical system, and what depends on it.

use super::harness::*;

#[test]
fn failed_alternator_drains_the_battery_until_all_that_needs_power_is_dead() {
    let mut harness = Harness::at_rate(10, "trim = true");
    harness.set_each(&[("autopilot.heading_hold", 1.0), ("autopilot.altitude_hold", 1.0)]);
    harness.assert_near("electrical.bus_v", 28.0, 0.0);
    let load_a = harness.ownship("electrical.alternators_a");
    harness.set_each(&[("failures.alternator", 1.0), ("electrical.battery_charge", 0.2)]);
    harness.fly(2);
    harness.assert_near("electrical.battery_a", -load_a, 1e-9);
    assert!(harness.is_on("lamps.low_volts") && harness.is_on("lights.beacon"));

    let lasted_s = harness.fly_until(1000, |harness| !harness.is_on("lights.beacon"));
    let capacity_s = 12.75 / load_a * 3600.0;
    assert!((0.15..0.2).contains(&(lasted_s / capacity_s)), "{lasted_s}");
    harness.set_each(&[("controls.flaps", 1.0), ("switches.lamp_test", 1.0)]);
    harness.fly(20);
    for dead in
        ["lamps.low_volts", "autopilot.heading_hold", "surfaces.flaps_deg", "electrical.bus_v"]
    {
        assert!(!harness.is_on(dead), "{dead}");
    }
    assert!(harness.is_on("engine.running"));

    harness.set_ownship("failures.alternator", 0.0);
    harness.fly(20);
    assert!(harness.ownship("electrical.battery_a") > 10.0 && harness.is_on("lamps.low_vacuum"));
}

#[test]
fn each_switch_breaker_and_failure_cuts_just_what_it_feeds() {
    const WATCHED: [&str; 4] =
        ["circuits.avionics", "circuits.autopilot", "lights.strobe", "circuits.flaps"];
    for (name, value, live) in [
        ("switches.master", 0.0, [false; 4]),
        ("failures.main_bus", 1.0, [false; 4]),
        ("failures.battery", 1.0, [true; 4]),
        ("switches.alternator", 0.0, [true; 4]),
        ("switches.avionics", 0.0, [false, false, true, true]),
        ("breakers.autopilot", 0.0, [true, false, true, true]),
        ("failures.strobe_short", 1.0, [true, true, false, true]),
    ] {
        let mut harness = Harness::trimmed();
        harness.set_ownship(name, value);
        harness.fly(2);
        assert_eq!(WATCHED.map(|circuit| harness.is_on(circuit)), live, "{name}");
    }
}

#[test]
fn short_trips_its_breaker_only_when_live_and_again_when_that_is_reset() {
    let mut harness = Harness::trimmed();
    let mut is_in_after = |name, value| {
        harness.set_ownship(name, value);
        harness.fly(2);
        harness.is_on("breakers.landing_light")
    };
    assert!(is_in_after("failures.landing_light_short", 1.0));
    assert!(!is_in_after("switches.landing_light", 1.0));
    assert!(!is_in_after("breakers.landing_light", 1.0));
    assert!(!is_in_after("failures.landing_light_short", 0.0));
    assert!(is_in_after("breakers.landing_light", 1.0));
}

#[test]
fn own_lamp_can_be_wired_to_a_circuit() {
    let mut harness = Scenario {
        properties: "ownship.lamps.flying = { type = 'bool' }",
        entities: &["trim = true
            components = [{ type = 'threshold', from = 'height_m', to = 'lamps.flying', above = 9, power = 'circuits.instruments' }]"],
        ..Scenario::EMPTY
    }
    .harness();
    harness.fly(2);
    assert!(harness.is_on("lamps.flying"));
    harness.set_ownship("breakers.instruments", 0.0);
    harness.fly(2);
    assert!(!harness.is_on("lamps.flying"));
}

#[test]
fn users_property_hides_a_systems_and_the_system_goes_on_working() {
    let mut harness = Scenario {
        properties: "ownship.switches.master = { type = 'bool' }\nownship.engine.rpm = { type = 'float', value = 7 }",
        entities: &["trim = true"],
        ..Scenario::EMPTY
    }
    .harness();
    harness.fly(500);
    assert!(!harness.is_on("switches.master") && harness.is_on("lights.beacon"));
    harness.assert_near("engine.rpm", 7.0, 0.0);
    harness.assert_near("airspeed_mps", 55.0, 0.05);
    assert_eq!(harness.simulation.shadowed_properties_of(OWNSHIP).len(), 2);
}
