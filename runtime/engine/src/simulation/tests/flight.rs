//! Trim, the natural modes, and the wind.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::harness::*;

fn refusal(keys: &str) -> String {
    Harness::try_new(100, "", "", &[keys], &Registry::default()).err().unwrap().message
}

#[test]
fn trim_holds_on_each_earth_across_the_date_line_and_over_both_poles() {
    for (earth, latitude_deg, heading_deg, kind, speed_mps) in [
        ("wgs84", 47.0, 80, "trainer", 55.0),
        ("round", -33.0, 80, "trainer", 38.0),
        ("round-fixed", 0.0, 90, "jet", 180.0),
        ("wgs84", 89.99, 0, "trainer", 68.0),
        ("wgs84", -90.0, 123, "jet", 120.0),
    ] {
        let keys = format!(
            "type = '{kind}'\ntrim = true\nlatitude_deg = {latitude_deg}\nlongitude_deg = 179.99
             heading_deg = {heading_deg}\nairspeed_mps = {speed_mps}"
        );
        let mut harness =
            Harness::in_world(&format!("earth = '{earth}'\nterrain = 'none'"), "", &keys);
        assert!((harness.get("ownship.latitude_deg") - latitude_deg).abs() < 1e-9);
        let start = harness.ownship_position();
        harness.fly(6000);
        // It climbs a little as its fuel goes.
        assert!((harness.get("ownship.altitude_m") - 1500.0).abs() < 5.0, "{}", harness.describe());
        harness.assert_near("altitude_m", harness.get("ownship.altitude_m"), 1e-6);
        harness.assert_near("heading_deg", harness.get("ownship.heading_deg"), 1e-6);
        harness.assert_near("airspeed_mps", speed_mps, 0.2);
        harness.assert_near("roll_deg", 0.0, 0.5);
        let flown_m = harness.ownship_position().distance(start);
        assert!((flown_m / (60.0 * speed_mps) - 1.0).abs() < 0.003);
    }
}

#[test]
fn unreachable_trim_names_its_cause() {
    for (keys, cause) in [
        ("airspeed_mps = 0", "raise the speed"),
        ("airspeed_mps = 20", "raise the speed"),
        ("airspeed_mps = 100", "more than full throttle"),
        ("airspeed_mps = 400\naltitude_m = 30000", "no thrust"),
        ("set.resources.fuel_kg = 0", "no thrust"),
        ("type = 'jet'\nairspeed_mps = 330", "more than full throttle"),
        ("type = 'quadcopter'\naltitude_m = 10000", "more than full throttle"),
        ("type = 'ball'", "cannot be trimmed"),
    ] {
        let message = refusal(&format!("trim = true\n{keys}"));
        assert!(message.contains(cause), "{keys}: {message}");
    }
}

#[test]
fn each_control_acts_in_its_documented_sense() {
    for (control, reading) in [
        ("roll", "roll_deg"),
        ("pitch", "pitch_deg"),
        ("pitch_trim", "pitch_deg"),
        ("yaw", "seat.yaw_rate_dps"),
        ("roll_trim", "roll_deg"),
        ("yaw_trim", "seat.yaw_rate_dps"),
        ("throttle", "airspeed_mps"),
    ] {
        for kind in ["trainer", "twin", "jet"] {
            let mut harness = Harness::new(&[&format!("type = '{kind}'\ntrim = true")]);
            let before = harness.ownship(reading);
            harness.set_ownship(&format!("controls.{control}"), 1.0);
            harness.fly(if control == "throttle" { 200 } else { 50 });
            assert!(harness.ownship(reading) > before + 0.3, "{kind} {control}");
        }
    }
}

/// The period of a property, from its second and fourth crossings of zero.
fn period_s(mut harness: Harness, name: &str) -> f64 {
    let mut crossing = || {
        harness.fly(1);
        let before = harness.ownship(name);
        harness.fly_until(100, |harness| before * harness.ownship(name) < 0.0)
    };
    crossing();
    crossing();
    crossing() + crossing()
}

/// The yardsticks are the textbook approximations, worked from the published derivatives.
#[test]
fn natural_modes_agree_with_linear_theory() {
    // The theory knows nothing of a slipstream, so this trainer has a simple engine.
    let cruise = |more| {
        let keys = format!("trim = true\naltitude_m = 1524\nairspeed_mps = 67\n{more}");
        let trainer = "engine = { power_w = 171500.0, static_thrust_n = 3350.0 }";
        Scenario { trainer, entities: &[&keys], ..Scenario::EMPTY }.harness()
    };
    let pressure_area_span = 0.5 * 1.0556 * 67.0 * 67.0 * 16.165 * 10.973;
    let dutch_roll_s = std::f64::consts::TAU / f64::sqrt(pressure_area_span * 0.0587 / 3500.0);
    let yawed = cruise("body_rates_dps = [0, 0, 3]");
    assert!((period_s(yawed, "beta_deg") / dutch_roll_s - 1.0).abs() < 0.1);

    // The phugoid has Lanchester's period, lengthened by pitch damping.
    let relative_mass = 2.0 * 1406.0 / (1.0556 * 16.165 * 1.4935);
    let damping = f64::sqrt(1.0 + 12.4 * 4.41 / (2.0 * relative_mass * 0.613));
    let phugoid_s = std::f64::consts::PI * 2.0_f64.sqrt() * 67.0 / 9.81 * damping;
    let pitched = cruise("body_rates_dps = [0, 10, 0]");
    assert!((period_s(pitched, "vertical_speed_mps") / phugoid_s - 1.0).abs() < 0.1);

    let mut rolling = cruise("body_rates_dps = [6, 0, 0]");
    let subsidence_s = 1900.0 / (pressure_area_span * 0.484 * 10.973 / (2.0 * 67.0));
    rolling.fly(8);
    rolling.assert_near("seat.roll_rate_dps", 6.0 * libm::exp(-0.08 / subsidence_s), 0.1);
}

#[test]
fn frame_rate_barely_changes_the_flight() {
    for kind in ["trainer", "quadcopter"] {
        let [slow, fast] = [10, 10_000].map(|rate_hz| {
            let keys = format!("type = '{kind}'\ntrim = true");
            let mut harness = Harness::at_rate(rate_hz, &keys);
            harness.set_ownship("controls.roll", 0.1);
            harness.set_ownship("controls.pitch", 0.2);
            harness.fly(5 * rate_hz as usize);
            harness.ownship_position()
        });
        assert!(slow.distance(fast) < 0.3, "{kind}");
    }
}

#[test]
fn aircraft_is_trimmed_in_the_wind_and_drifts_with_it() {
    let mut harness = Harness::in_world("", "from_deg = 270\nspeed_mps = 11", "trim = true");
    harness.fly(2000);
    harness.assert_near("airspeed_mps", 55.0, 0.05);
    harness.assert_near("track_deg", libm::atan(0.2).to_degrees(), 0.3);
    harness.set(EntityId::SIM, "wind.from_deg", 0.0);
    harness.fly(1);
    harness.assert_near("airspeed_mps", 66.9, 0.2);
}

#[test]
fn turbulence_is_the_same_for_a_seed_and_differs_between_seeds_and_aircraft() {
    let fly = |seed| {
        let wind = format!("turbulence_mps = 1.5\nseed = {seed}");
        let mut harness =
            Harness::try_new(100, "", &wind, &["trim = true"; 2], &Registry::default()).unwrap();
        let Extremes { min, max } = harness.fly_and_measure(30, "seat.specific_force_z_mps2");
        assert!((2.0..12.0).contains(&(max - min)), "{min} {max}");
        ["ownship", "other"].map(|name| harness.get(&format!("{name}.roll_deg")))
    };
    let first = fly(1);
    let second = fly(2);
    assert!(first == fly(1) && first[0] != first[1] && first[0] != second[0]);
}

#[test]
fn ball_reaches_its_terminal_speed_and_ends_on_the_ground() {
    let mut harness = Harness::new(&["type = 'ball'\naltitude_m = 20000"]);
    harness.fly_until(200, |harness| harness.ownship("height_m") < 5.0);
    // It is still slowing as the air thickens.
    harness.assert_near(
        "airspeed_mps",
        1.08 * f64::sqrt(2.0 * 13.9 * 9.81 / (1.225 * 0.0083)),
        7.0,
    );
    harness.fly(10);
    harness.assert_near("crashed", 1.0, 0.0);
    harness.assert_near("height_m", 0.0, 1e-6);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]
    #[test]
    fn built_in_types_never_diverge_from_any_attitude_and_speed(
        kind in proptest::sample::select(&["trainer", "twin", "jet", "quadcopter", "truck"][..]),
        (pitch_deg, roll_deg) in (-90..=90, -180..=180),
        altitude_m in prop_oneof![Just(8), Just(4000)],
        speed_mps in prop_oneof![Just(0), 0..150],
        stick in proptest::array::uniform3(-1.0..=1.0_f64),
    ) {
        let mut harness = Harness::in_world("", "speed_mps = 10\nturbulence_mps = 3", &format!(
            "type = '{kind}'\non_ground = false\naltitude_m = {altitude_m}\npitch_deg = {pitch_deg}
             roll_deg = {roll_deg}\nvelocity_ned_mps = [{speed_mps}, 0, 0]"
        ));
        harness.set_ownship("controls.roll", stick[0]);
        harness.set_ownship("controls.throttle", stick[1].abs());
        harness.set(OWNSHIP, "controls.pitch", stick[2]);
        let Extremes { min, max } = harness.fly_and_measure(20, "seat.roll_rate_dps");
        prop_assert!(max.max(-min) < 2000.0 && harness.ownship("airspeed_mps") < 300.0);
        prop_assert_eq!(harness.ownship("diverged"), 0.0);
        prop_assert_eq!(harness.simulation.faults(), Default::default());
    }
}
