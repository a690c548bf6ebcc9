//! The trainer, flown against the Cessna 182T's handbook. `scripts/plot-handbook` draws the lines that
//! these tests print, each of which has a figure's name, its conditions, the handbook's value and ours.

use ironbird_flight::atmosphere::{Air, Atmosphere, Day, pressure_altitude_m};

use super::harness::*;
use super::pilot::*;

/// Pressure altitude in feet, °C from standard, rpm, inHg, true knots, and US gallons an hour.
type CruiseRow = [f64; 6];

const CRUISE: [CruiseRow; 12] = [
    [0.0, 0.0, 2400.0, 24.0, 133.0, 13.2],
    [0.0, 0.0, 2400.0, 20.0, 118.0, 10.4],
    [0.0, 0.0, 2000.0, 23.0, 120.0, 10.7],
    [4000.0, 0.0, 2400.0, 23.0, 139.0, 13.2],
    [6000.0, -20.0, 2400.0, 22.0, 138.0, 13.3],
    [6000.0, 0.0, 2400.0, 22.0, 139.0, 12.8],
    [6000.0, 20.0, 2400.0, 22.0, 139.0, 12.4],
    [6000.0, 0.0, 2000.0, 19.0, 114.0, 9.4],
    [8000.0, 0.0, 2200.0, 19.0, 125.0, 10.4],
    [10_000.0, 0.0, 2400.0, 20.0, 139.0, 12.1],
    [12_000.0, 0.0, 2400.0, 18.0, 133.0, 10.9],
    [14_000.0, 0.0, 2400.0, 16.0, 125.0, 9.8],
];

/// Pressure altitude in feet, knots, and feet a minute.
const CLIMB: [[f64; 3]; 8] = [
    [0.0, 80.0, 925.0],
    [2000.0, 79.0, 835.0],
    [4000.0, 78.0, 750.0],
    [6000.0, 77.0, 660.0],
    [8000.0, 75.0, 565.0],
    [10_000.0, 74.0, 470.0],
    [12_000.0, 73.0, 375.0],
    [14_000.0, 72.0, 285.0],
];

/// Pressure altitude in feet, °C, and then the ground roll and the distance over 50 ft, in feet.
type FieldRow = [f64; 4];

const TAKE_OFF: [FieldRow; 14] = [
    [0.0, 0.0, 715.0, 1365.0],
    [0.0, 20.0, 825.0, 1570.0],
    [0.0, 40.0, 945.0, 1800.0],
    [2000.0, 0.0, 850.0, 1635.0],
    [2000.0, 20.0, 980.0, 1890.0],
    [2000.0, 40.0, 1130.0, 2190.0],
    [4000.0, 0.0, 1015.0, 1990.0],
    [4000.0, 20.0, 1175.0, 2325.0],
    [4000.0, 40.0, 1355.0, 2720.0],
    [6000.0, 0.0, 1220.0, 2470.0],
    [6000.0, 20.0, 1415.0, 2930.0],
    [6000.0, 40.0, 1635.0, 3510.0],
    [8000.0, 0.0, 1480.0, 3175.0],
    [8000.0, 20.0, 1720.0, 3880.0],
];

const LANDING: [FieldRow; 15] = [
    [0.0, 0.0, 560.0, 1300.0],
    [0.0, 20.0, 600.0, 1365.0],
    [0.0, 40.0, 640.0, 1435.0],
    [2000.0, 0.0, 600.0, 1370.0],
    [2000.0, 20.0, 645.0, 1440.0],
    [2000.0, 40.0, 690.0, 1515.0],
    [4000.0, 0.0, 650.0, 1450.0],
    [4000.0, 20.0, 695.0, 1525.0],
    [4000.0, 40.0, 740.0, 1600.0],
    [6000.0, 0.0, 700.0, 1530.0],
    [6000.0, 20.0, 750.0, 1615.0],
    [6000.0, 40.0, 800.0, 1700.0],
    [8000.0, 0.0, 755.0, 1625.0],
    [8000.0, 20.0, 810.0, 1715.0],
    [8000.0, 40.0, 865.0, 1805.0],
];

/// The handbook's speeds are indicated ones, and near the stall a Cessna's indicator reads low. These
/// are estimates of the calibrated speeds for lifting off, and for passing 50 ft up and down.
const LIFT_OFF_KT: f64 = 56.0;
const CLIMB_OUT_KT: f64 = 62.0;
const APPROACH_KT: f64 = 64.0;
const RUNWAY_DEG: f64 = 80.0;
const FIFTY_FEET_M: f64 = 50.0 * METRES_PER_FOOT;

/// Gathers the figures that miss, so that every one is flown and printed.
#[derive(Default)]
struct Comparison {
    misses: Vec<String>,
}

impl Comparison {
    fn add(&mut self, figure: &str, conditions: &[f64], handbook: f64, ours: f64, tolerance: f64) {
        let conditions: Vec<_> = conditions.iter().map(f64::to_string).collect();
        let line = format!("figure,{figure},{},{handbook},{ours:.2}", conditions.join(" "));
        println!("{line}");
        if (ours - handbook).abs() > tolerance {
            self.misses.push(line);
        }
    }

    #[track_caller]
    fn finish(self) {
        assert!(self.misses.is_empty(), "{:#?}", self.misses);
    }
}

/// A day, and the height at which it has a pressure altitude.
struct Place {
    atmosphere: String,
    altitude_m: f64,
}

impl Place {
    fn new(pressure_altitude_ft: f64, from_standard_k: f64) -> Self {
        let temperature_degc = Day::STANDARD.temperature_degc + from_standard_k;
        let mut atmosphere = Atmosphere::default();
        atmosphere.set_day(Day { temperature_degc, ..Day::STANDARD });
        let wanted_m = pressure_altitude_ft * METRES_PER_FOOT;
        let mut altitude_m = wanted_m;
        for _ in 0..8 {
            let Air { pressure_pa, .. } = atmosphere.at(altitude_m);
            altitude_m += wanted_m - pressure_altitude_m(pressure_pa);
        }
        Self { atmosphere: format!("temperature_degc = {temperature_degc:?}"), altitude_m }
    }

    /// A level airfield that has this pressure altitude and this temperature.
    fn airfield([pressure_altitude_ft, temperature_degc, ..]: FieldRow, keys: &str) -> Harness {
        let standard_degc = 15.0 - 0.0065 * pressure_altitude_ft * METRES_PER_FOOT;
        let Self { atmosphere, altitude_m } =
            Self::new(pressure_altitude_ft, temperature_degc - standard_degc);
        let world =
            format!("terrain = 'flat'\nelevation_m = {altitude_m:?}\nrunway.length_m = 5000");
        Scenario { world: &world, atmosphere: &atmosphere, entities: &[keys], ..Scenario::EMPTY }
            .harness()
    }
}

fn compare_cruise(rows: &[CruiseRow]) {
    let mut comparison = Comparison::default();
    for &[altitude_ft, from_standard_k, rpm, inhg, knots, gallons_per_hour] in rows {
        let Place { atmosphere, altitude_m } = Place::new(altitude_ft, from_standard_k);
        let keys = format!("trim = true\naltitude_m = {altitude_m:?}\nairspeed_mps = 55");
        let world = "terrain = 'none'\nelevation_m = -500";
        let mut harness =
            Scenario { world, atmosphere: &atmosphere, entities: &[&keys], ..Scenario::EMPTY }
                .harness();
        harness.set_each(&[
            ("autopilot.altitude_hold", 1.0),
            ("autopilot.heading_hold", 1.0),
            ("controls.propeller", (rpm - 1400.0) / 1000.0),
        ]);
        harness.fly_with(150, |harness| {
            let short_inhg =
                inhg - harness.ownship("engine.manifold_pressure_pa") / PASCALS_PER_INHG;
            let throttle = harness.ownship("controls.throttle") + 3e-4 * short_inhg;
            harness.set_ownship("controls.throttle", throttle.clamp(0.0, 1.0));
        });
        harness.assert_near("engine.rpm", rpm, 5.0);
        harness.assert_near(
            "engine.manifold_pressure_pa",
            inhg * PASCALS_PER_INHG,
            0.2 * PASCALS_PER_INHG,
        );
        let conditions = [altitude_ft, from_standard_k, rpm, inhg];
        let our_knots = harness.ownship("airspeed_mps") / MPS_PER_KNOT;
        comparison.add("cruise", &conditions, knots, our_knots, 3.0);
        let our_flow = harness.gallons_per_hour();
        comparison.add("fuel", &conditions, gallons_per_hour, our_flow, 0.05 * gallons_per_hour);
    }
    comparison.finish();
}

#[test]
fn cruise_is_within_3_knots_and_5_percent_of_the_fuel_flow() {
    compare_cruise(&CRUISE);
}

/// The file has a row of the handbook's table on each line, as six numbers between commas.
#[test]
#[ignore = "needs IRONBIRD_CRUISE_TABLE"]
fn every_row_of_cruise_agrees_with_a_cruise_table() {
    let text = std::fs::read_to_string(std::env::var("IRONBIRD_CRUISE_TABLE").unwrap()).unwrap();
    let row = |line: &str| {
        let numbers: Vec<f64> = line.split(',').map(|number| number.parse().unwrap()).collect();
        CruiseRow::try_from(numbers).unwrap()
    };
    compare_cruise(&text.lines().map(row).collect::<Vec<_>>());
}

/// Holds a speed until it is steady, and returns the climb and the true airspeed at `altitude_m`.
fn pass_through(harness: &mut Harness, altitude_m: f64, knots: f64) -> (f64, f64) {
    let mut pilot = Pilot::default();
    let starts_below = harness.ownship("altitude_m") < altitude_m;
    harness.fly_until(400, |harness| {
        pilot.fly_straight(harness, knots);
        (harness.ownship("altitude_m") > altitude_m) == starts_below
    });
    harness.assert_near("calibrated_airspeed_mps", knots * MPS_PER_KNOT, 0.2);
    (harness.ownship("vertical_speed_mps"), harness.ownship("airspeed_mps"))
}

#[test]
fn best_climb_is_within_100_feet_a_minute() {
    let mut comparison = Comparison::default();
    for [altitude_ft, knots, feet_per_minute] in CLIMB {
        let altitude_m = altitude_ft * METRES_PER_FOOT;
        let start_m = altitude_m - 1.5 * feet_per_minute * METRES_PER_FOOT;
        let mut harness = airborne(&format!("airspeed_mps = 44\naltitude_m = {start_m:?}"));
        harness.set_each(&[("controls.throttle", 1.0), ("controls.cowl_flaps", 1.0)]);
        let (climb_mps, _) = pass_through(&mut harness, altitude_m, knots);
        let ours = climb_mps / METRES_PER_FOOT * 60.0;
        comparison.add("climb", &[altitude_ft], feet_per_minute, ours, 100.0);
    }
    comparison.finish();
}

#[test]
fn glide_and_top_speed_are_as_published() {
    let mut comparison = Comparison::default();
    let mut harness = airborne("airspeed_mps = 44\naltitude_m = 2500");
    harness.set_each(&[("controls.throttle", 0.0), ("controls.mixture", 0.0)]);
    let (climb_mps, airspeed_mps) = pass_through(&mut harness, 2100.0, 76.0);
    assert!(harness.ownship("engine.rpm") > 600.0 && harness.ownship("engine.thrust_n") < 0.0);
    let level_mps = (airspeed_mps * airspeed_mps - climb_mps * climb_mps).sqrt();
    comparison.add("glide", &[], 8.7, level_mps / -climb_mps, 0.87);

    let mut harness = airborne("airspeed_mps = 68\naltitude_m = 0");
    harness.set_each(&[
        ("autopilot.altitude_hold", 1.0),
        ("autopilot.heading_hold", 1.0),
        ("controls.throttle", 1.0),
    ]);
    harness.fly(12_000);
    comparison.add("top speed", &[], 150.0, harness.ownship("airspeed_mps") / MPS_PER_KNOT, 3.0);
    comparison.finish();
}

#[test]
fn stall_comes_at_the_published_speeds() {
    let mut comparison = Comparison::default();
    for (flaps, published_kt) in [(0.0, 54.0), (1.0, 49.0)] {
        let keys = format!("airspeed_mps = 38\naltitude_m = 300\nset.controls.flaps = {flaps:?}");
        let speeds = Pilot::default().stall(&mut airborne(&keys));
        comparison.add("stall", &[flaps], published_kt, speeds.least_kt, 1.5);
        let margin_kt = speeds.warning_kt - speeds.least_kt;
        assert!((5.0..10.0).contains(&margin_kt), "the warning is {margin_kt} kt early");
    }
    comparison.finish();
}

fn distance_ft(harness: &Harness, from_ecef_m: glam::DVec3) -> f64 {
    harness.ownship_position().distance(from_ecef_m) / METRES_PER_FOOT
}

#[test]
fn short_take_off_is_within_10_percent() {
    let mut comparison = Comparison::default();
    for row @ [altitude_ft, temperature_degc, roll_ft, total_ft] in TAKE_OFF {
        let keys = "on_ground = true
            set.controls = { flaps = 0.526, brake = 1, cowl_flaps = 1, pitch_trim = 0.3 }";
        let mut harness = Place::airfield(row, keys);
        harness.set_ownship("controls.throttle", 1.0);
        harness.fly(800);
        harness.assert_near("ground_speed_mps", 0.0, 0.05);
        let start = harness.ownship_position();
        let standing_m = harness.ownship("height_m");
        harness.set_ownship("controls.brake", 0.0);

        let mut pilot = Pilot::default();
        let mut our_roll_ft = 0.0;
        let rotation_kt = LIFT_OFF_KT - 1.0;
        harness.fly_until(90, |harness| {
            pilot.hold_heading(harness, RUNWAY_DEG);
            pilot.hold_bank(harness, 0.0);
            let wheels_m = harness.ownship("height_m") - standing_m;
            if harness.is_on("on_ground") {
                our_roll_ft = distance_ft(harness, start);
            }
            if harness.calibrated_kt() > rotation_kt {
                let excess_kt = (harness.calibrated_kt() - CLIMB_OUT_KT).max(-2.0);
                pilot.hold_pitch(harness, 11.5 + 0.5 * excess_kt);
            }
            wheels_m > FIFTY_FEET_M
        });
        harness.assert_near("calibrated_airspeed_mps", CLIMB_OUT_KT * MPS_PER_KNOT, 1.3);
        let conditions = [altitude_ft, temperature_degc];
        comparison.add("take-off roll", &conditions, roll_ft, our_roll_ft, 0.1 * roll_ft);
        comparison.add(
            "take-off",
            &conditions,
            total_ft,
            distance_ft(&harness, start),
            0.1 * total_ft,
        );
    }
    comparison.finish();
}

#[test]
fn short_landing_is_within_10_percent() {
    let mut comparison = Comparison::default();
    for row @ [altitude_ft, temperature_degc, roll_ft, total_ft] in LANDING {
        // This is 2,950 lb.
        let mut harness = Place::airfield(row, "on_ground = true\nset.resources.fuel_kg = 169");
        let standing_m = harness.ownship("height_m");
        let approach = SetApproach { entity: OWNSHIP, distance_m: Some(3000.0) };
        assert_eq!(harness.send(0, &approach), Outcome::Applied);
        let wheels_m = |harness: &Harness| harness.ownship("height_m") - standing_m;
        let mut pilot = Pilot::default();
        // The throttle is closed in time for the glide to be steady at 50 ft.
        harness.fly_until(120, |harness| {
            pilot.fly_straight(harness, APPROACH_KT);
            if wheels_m(harness) < 60.0 {
                harness.set_ownship("controls.throttle", 0.0);
            }
            wheels_m(harness) < FIFTY_FEET_M
        });
        let at_fifty_feet = harness.ownship_position();

        let mut sink_mps = 0.0;
        let mut attitude_deg = harness.ownship("pitch_deg");
        harness.fly_until(30, |harness| {
            pilot.hold_heading(harness, RUNWAY_DEG);
            pilot.hold_bank(harness, 0.0);
            sink_mps = -harness.ownship("vertical_speed_mps");
            let excess_mps = (sink_mps - 0.05 - 0.35 * wheels_m(harness)).max(0.0);
            attitude_deg += 0.05 * excess_mps;
            pilot.hold_pitch(harness, attitude_deg + 4.0 * excess_mps);
            harness.is_on("on_ground")
        });
        assert!(sink_mps < 1.5 && harness.ownship("pitch_deg") > 0.0, "{}", harness.describe());
        let touchdown = harness.ownship_position();
        harness.set_each(&[("controls.pitch", 0.0), ("controls.flaps", 0.0)]);
        harness.fly_until(60, |harness| {
            if harness.ownship("pitch_deg") < 2.0 {
                harness.set_ownship("controls.brake", 1.0);
            }
            pilot.hold_heading(harness, RUNWAY_DEG);
            harness.ownship("ground_speed_mps") < 0.1
        });
        let conditions = [altitude_ft, temperature_degc];
        let our_roll_ft = distance_ft(&harness, touchdown);
        let our_total_ft = distance_ft(&harness, at_fifty_feet);
        comparison.add("landing roll", &conditions, roll_ft, our_roll_ft, 0.1 * roll_ft);
        comparison.add("landing", &conditions, total_ft, our_total_ft, 0.1 * total_ft);
    }
    comparison.finish();
}
