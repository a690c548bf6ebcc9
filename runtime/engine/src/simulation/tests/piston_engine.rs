//! The piston engine, worked as a pilot would work it.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::harness::*;
use super::pilot::*;

/// A Cessna 172's kind of engine, on the trainer's airframe.
const CARBURETTOR: &str = "[engine]
    power_w = 135e3
    piston = { rated_rpm = 2700, idle_rpm = 700, cylinders = 4, induction = 'carburettor', gravity_feed = true }
    propeller = { diameter_m = 1.93, blades = 2, chord_m = 0.13, inertia_kgm2 = 2.2, pitch_deg = 22 }";
const COLD: &str = "on_ground = true
    set = { controls = { parking_brake = true, mixture = 0 }, switches.magnetos = 0 }";

fn parked() -> Harness {
    Harness::new(&["on_ground = true\nset.controls.parking_brake = true"])
}

fn cruising() -> Harness {
    let mut harness = airborne("airspeed_mps = 66\naltitude_m = 1800");
    harness.set_each(&[("autopilot.altitude_hold", 1.0), ("autopilot.heading_hold", 1.0)]);
    harness
}

/// Holds the key at start for up to five seconds. Returns whether the engine then keeps running.
fn crank(harness: &mut Harness, mixture_when_it_fires: f64) -> bool {
    harness.set_ownship("switches.magnetos", 4.0);
    for _ in 0..500 {
        harness.fly(1);
        if harness.is_on("engine.running") {
            break;
        }
    }
    harness.set_each(&[("switches.magnetos", 3.0), ("controls.mixture", mixture_when_it_fires)]);
    harness.fly(1000);
    harness.is_on("engine.running")
}

fn prime(harness: &mut Harness, seconds: usize) {
    harness.set_each(&[
        ("controls.throttle", 0.05),
        ("switches.fuel_pump", 1.0),
        ("controls.mixture", 1.0),
    ]);
    harness.fly(100 * seconds);
    harness.set_each(&[("controls.mixture", 0.0), ("switches.fuel_pump", 0.0)]);
}

fn set_rpm(harness: &mut Harness, rpm: f64) {
    harness.fly_with(30, |harness| {
        let throttle =
            harness.ownship("controls.throttle") + 1.5e-6 * (rpm - harness.ownship("engine.rpm"));
        harness.set_ownship("controls.throttle", throttle.clamp(0.0, 1.0));
    });
    harness.assert_near("engine.rpm", rpm, 10.0);
}

#[test]
fn cold_engine_starts_once_it_is_primed_and_its_oil_pressure_rises() {
    let mut harness = Harness::new(&[COLD]);
    harness.assert_near("engine.rpm", 0.0, 0.0);
    harness.assert_near("engine.cylinder_degc", 15.0, 0.1);
    assert!(!crank(&mut harness, 0.0) && harness.is_on("lamps.oil_pressure"));
    prime(&mut harness, 4);
    assert!(crank(&mut harness, 1.0), "{}", harness.describe());
    assert!((700.0..1400.0).contains(&harness.ownship("engine.rpm")));
    assert!(!harness.is_on("lamps.oil_pressure") && harness.ownship("electrical.battery_a") > 0.0);
}

#[test]
fn flooded_engine_starts_only_with_the_throttle_open_and_the_mixture_cut_off() {
    let mut harness = Harness::new(&[COLD]);
    prime(&mut harness, 20);
    assert!(!crank(&mut harness, 0.0));
    harness.set_each(&[("controls.throttle", 1.0), ("switches.magnetos", 4.0)]);
    harness.fly_until(15, |harness| harness.is_on("engine.running"));
}

#[test]
fn starter_needs_the_master_its_breaker_and_a_charged_battery() {
    for (name, value) in
        [("switches.master", 0.0), ("breakers.starter", 0.0), ("electrical.battery_charge", 0.1)]
    {
        let mut harness = Harness::new(&[COLD]);
        harness.set_ownship(name, value);
        harness.fly(5);
        harness.set_ownship("switches.starter", 1.0);
        assert_eq!(harness.fly_and_measure(2, "engine.rpm").max, 0.0, "{name}");
    }
}

#[test]
fn run_up_shows_the_magnetos_drop_the_governor_and_the_static_rpm() {
    let mut harness = parked();
    harness.assert_near("engine.rpm", 600.0, 10.0);
    set_rpm(&mut harness, 1800.0);
    let [right_drop, left_drop] = [1.0, 2.0].map(|key| {
        harness.set_ownship("switches.magnetos", key);
        harness.fly(600);
        1800.0 - harness.ownship("engine.rpm")
    });
    assert!([right_drop, left_drop].iter().all(|drop| (50.0..150.0).contains(drop)));
    assert!((right_drop - left_drop).abs() < 50.0);

    harness.set_each(&[("switches.magnetos", 3.0), ("controls.propeller", 0.0)]);
    harness.fly_until(5, |harness| harness.ownship("engine.rpm") < 1500.0);
    harness.set_each(&[("controls.propeller", 1.0), ("controls.throttle", 1.0)]);
    harness.fly(1000);
    harness.assert_near("engine.rpm", 2375.0, 26.0);
    harness.assert_near("ground_speed_mps", 0.0, 0.01);

    harness.set_each(&[("failures.left_magneto", 1.0), ("switches.magnetos", 2.0)]);
    harness.fly(2);
    assert!(!harness.is_on("engine.running"));
}

#[test]
fn leaning_finds_a_peak_and_the_automatic_mixture_is_50_fahrenheit_rich_of_it() {
    let mut harness = cruising();
    harness.fly(2000);
    let automatic_degc = harness.ownship("engine.exhaust_degc");
    let automatic_lever = harness.ownship("controls.mixture");
    let mut lever = 1.0;
    let mut peak = (0.0, 0.0);
    harness.fly_until(400, |harness| {
        lever -= 3e-5;
        harness.set_ownship("controls.mixture", lever);
        if harness.ownship("engine.exhaust_degc") > peak.0 {
            peak = (harness.ownship("engine.exhaust_degc"), lever);
        }
        !harness.is_on("engine.running")
    });
    let (peak_degc, peak_lever) = peak;
    assert!(!harness.is_on("switches.auto_mixture"));
    assert!(lever < peak_lever && peak_lever < automatic_lever, "{lever} {peak_lever}");
    assert!((peak_degc - automatic_degc - 28.0).abs() < 5.0, "{peak_degc} {automatic_degc}");

    harness.fly(1);
    harness.set_ownship("switches.auto_mixture", 1.0);
    harness.fly(100);
    assert!(harness.is_on("engine.running") && harness.is_on("switches.auto_mixture"));
}

#[test]
fn empty_tank_starves_the_engine_and_the_other_tank_restarts_it() {
    let mut harness = cruising();
    harness.set_each(&[("switches.fuel_selector", 2.0), ("tanks.left_kg", 0.1)]);
    let right_kg = harness.ownship("tanks.right_kg");
    let lasted_s = harness.fly_until(30, |harness| !harness.is_on("engine.running"));
    assert!(lasted_s > 10.0 && harness.is_on("lamps.low_fuel_left"), "{lasted_s}");
    harness.fly(500);
    harness.assert_near("tanks.right_kg", right_kg, 0.0);
    assert!(harness.ownship("engine.rpm") > 1000.0 && harness.ownship("engine.thrust_n") < -100.0);
    harness.set_ownship("switches.fuel_selector", 3.0);
    harness.fly_until(5, |harness| harness.is_on("engine.running"));
}

#[test]
fn electric_pump_stands_in_for_the_engines_own_while_it_has_power() {
    let mut harness = cruising();
    harness.set_ownship("failures.engine_fuel_pump", 1.0);
    harness.fly_until(10, |harness| !harness.is_on("engine.running"));
    harness.set_ownship("switches.fuel_pump", 1.0);
    harness.fly(1000);
    assert!(harness.is_on("engine.running"));
    harness.set_ownship("switches.master", 0.0);
    harness.fly_until(10, |harness| !harness.is_on("engine.running"));
}

#[test]
fn oil_leak_lights_its_lamp_before_the_engine_seizes() {
    let mut harness = cruising();
    let oil_degc = harness.ownship("engine.oil_degc");
    harness.set_ownship("failures.oil_leak", 1.0);
    harness.fly_until(60, |harness| harness.is_on("lamps.oil_pressure"));
    assert!(harness.is_on("engine.running") && harness.ownship("engine.oil_degc") > oil_degc);
    harness.fly_until(120, |harness| harness.ownship("engine.rpm") == 0.0);
}

#[test]
fn cowl_flaps_cool_the_cylinders_in_a_climb() {
    let [closed_degc, open_degc] = [0, 1].map(|cowl_flaps| {
        let mut harness =
            airborne(&format!("altitude_m = 0\nset.controls.cowl_flaps = {cowl_flaps}"));
        harness.set_ownship("controls.throttle", 1.0);
        let mut pilot = Pilot::default();
        harness.fly_with(200, |harness| pilot.fly_straight(harness, 80.0));
        harness.ownship("engine.cylinder_degc")
    });
    assert!(open_degc < closed_degc - 15.0 && closed_degc < 260.0, "{open_degc} {closed_degc}");
}

#[test]
fn fixed_pitch_speeds_up_in_a_dive_and_loses_rpm_to_ice_that_heat_melts() {
    let scenario = Scenario {
        trainer: CARBURETTOR,
        atmosphere: "humidity = 0.9\ntemperature_degc = 20",
        entities: &["trim = true\nairspeed_mps = 50\naltitude_m = 2000"],
        world: "terrain = 'none'",
        ..Scenario::EMPTY
    };
    let mut harness = scenario.harness();
    let mut pilot = Pilot::default();
    let mut rpm_after = |harness: &mut Harness, seconds, knots| {
        harness.fly_with(seconds, |harness| pilot.fly_straight(harness, knots));
        harness.ownship("engine.rpm")
    };
    let level_rpm = harness.ownship("engine.rpm");
    assert!(rpm_after(&mut harness, 20, 110.0) > level_rpm + 150.0);
    let iced_rpm = rpm_after(&mut harness, 150, 88.0);
    assert!(iced_rpm < level_rpm - 100.0, "{iced_rpm} {level_rpm}");

    // Heat first costs more power, and then brings it back.
    harness.set_ownship("controls.carburettor_heat", 1.0);
    let iced_w = harness.ownship("engine.power_w");
    harness.fly(2);
    assert!(harness.ownship("engine.power_w") < 0.97 * iced_w);
    assert!(rpm_after(&mut harness, 30, 88.0) > iced_rpm);
    harness.assert_near("engine.carburettor_ice", 0.0, 0.0);
}

#[test]
fn cold_carburettor_engine_needs_its_hand_primer() {
    let mut harness =
        Scenario { trainer: CARBURETTOR, entities: &[COLD], ..Scenario::EMPTY }.harness();
    harness.set_each(&[("controls.mixture", 1.0), ("controls.throttle", 0.03)]);
    assert!(!crank(&mut harness, 1.0));
    for position in [1.0, 0.0, 1.0, 0.0, 1.0, 0.0] {
        harness.set_ownship("switches.primer", position);
        harness.fly(50);
    }
    assert!(crank(&mut harness, 1.0), "{}", harness.describe());
}

#[test]
fn engine_that_cannot_work_is_refused_at_its_key() {
    for (from, to, key, reason) in [
        ("pitch_deg = 22", "pitch_deg = 5", "propeller.pitch_deg", "larger or coarser"),
        ("chord_m = 0.13", "chord_m = 0.48", "propeller.pitch_deg", "smaller or finer"),
        ("diameter_m = 1.93", "diameter_m = 3", "propeller.diameter_m", "Mach"),
        ("inertia_kgm2 = 2.2", "inertia_kgm2 = 0.01", "propeller.inertia_kgm2", "too small"),
        ("idle_rpm = 700", "idle_rpm = 3000", "piston.idle_rpm", "1350"),
        ("cylinders = 4", "cylinders = 4, selector = [['lft']]", "piston.selector", "`left`"),
        ("power_w = 135e3", "", "piston", "needs `power_w`"),
    ] {
        let trainer = CARBURETTOR.replace(from, to);
        let built = Scenario { trainer: &trainer, ..Scenario::EMPTY }.build(&Registry::default());
        let error = built.err().unwrap();
        assert_eq!(error.key.join("."), format!("engine.{key}"), "{}", error.message);
        assert!(error.message.contains(reason), "{}", error.message);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 48, ..Default::default() })]
    #[test]
    fn no_setting_of_levers_and_switches_gives_a_value_that_is_not_finite(
        (kind, trainer) in proptest::sample::select(&[("trainer", ""), ("trainer", CARBURETTOR), ("twin", "")][..]),
        start in proptest::sample::select(&["on_ground = true", "trim = true", "altitude_m = 20000\nairspeed_mps = 200"][..]),
        atmosphere in proptest::sample::select(&["", "temperature_degc = -60\npressure_pa = 110e3\nhumidity = 1", "temperature_degc = 40\npressure_pa = 85e3"][..]),
        moves in proptest::collection::vec((any::<prop::sample::Index>(), prop_oneof![Just(0.0), Just(1.0), 0.0..1.0]), 150),
    ) {
        let keys = format!("type = '{kind}'\n{start}");
        let mut harness = Scenario { trainer, atmosphere, entities: &[&keys], ..Scenario::EMPTY }.harness();
        let table = harness.simulation.entities.all()[0].properties();
        let controls: Vec<PropertyInfo> = table.controls().iter().map(|control| control.info).collect();
        for (index, share) in moves {
            let info = index.get(&controls);
            let value = info.min + share * (info.max - info.min);
            let value = if info.kind() == Kind::Float { value } else { value.round() };
            harness.set(OWNSHIP, info.name.as_str(), value);
            harness.fly(15);
            prop_assert!(harness.ownship_values().iter().all(|value| value.is_finite()));
        }
        prop_assert_eq!(harness.ownship("diverged"), 0.0);
        prop_assert_eq!(harness.simulation.faults(), Default::default());
    }
}
