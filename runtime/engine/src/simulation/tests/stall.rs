//! The stall, the spin, and the propeller's pull to the left.

use super::harness::*;
use super::pilot::*;

fn high_and_slow() -> Harness {
    airborne("airspeed_mps = 40\naltitude_m = 2500")
}

fn slow_to_the_buffet(harness: &mut Harness) {
    harness.set_ownship("controls.throttle", 0.0);
    let mut pilot = Pilot::default();
    let mut wanted_kt = harness.calibrated_kt();
    harness.fly_until(60, |harness| {
        wanted_kt -= 0.01;
        pilot.fly_straight(harness, wanted_kt);
        harness.ownship("buffet") > 0.0
    });
}

#[test]
fn horn_comes_before_the_buffet_and_a_wing_drops_unless_the_column_goes_forward() {
    let mut harness = high_and_slow();
    slow_to_the_buffet(&mut harness);
    assert!(harness.is_on("stall_warning"));
    assert!(harness.ownship("forces.pitch_n") > 30.0, "{}", harness.describe());

    harness.set_ownship("controls.pitch", 1.0);
    harness.fly_until(5, |harness| harness.ownship("buffet") == 1.0);
    let mut jolts_mps2 = 0.0;
    let mut last_mps2 = harness.ownship("seat.specific_force_z_mps2");
    harness.fly_with(1, |harness| {
        jolts_mps2 += (harness.ownship("seat.specific_force_z_mps2") - last_mps2).abs();
        last_mps2 = harness.ownship("seat.specific_force_z_mps2");
    });
    assert!(jolts_mps2 > 5.0, "{jolts_mps2}");
    harness.fly_until(8, |harness| harness.ownship("roll_deg").abs() > 20.0);

    harness.set_each(&[("controls.pitch", 0.0), ("controls.yaw", 0.0), ("controls.throttle", 1.0)]);
    let mut pilot = Pilot::default();
    let stalled_at_m = harness.ownship("altitude_m");
    harness.fly_until(30, |harness| {
        pilot.hold_bank(harness, 0.0);
        if harness.calibrated_kt() > 68.0 {
            harness.set_ownship("controls.pitch", 0.3);
        }
        !harness.is_on("stall_warning") && harness.ownship("vertical_speed_mps") > 0.0
    });
    let lost_m = stalled_at_m - harness.ownship("altitude_m");
    assert!(lost_m < 150.0, "{lost_m}");
}

/// Flies for this long, and returns how many turns the aeroplane makes about the vertical.
fn turns(harness: &mut Harness, seconds: u32) -> f64 {
    let mut turned_rad = 0.0;
    harness.fly_with(seconds, |harness| {
        let signals = Signals::of(harness.ownship_values());
        let rates_ecef_radps = signals.body.ecef_from_body * signals.body.inertial_rates_body_radps;
        turned_rad -= 0.01 * rates_ecef_radps.dot(signals.up_ecef);
    });
    turned_rad / std::f64::consts::TAU
}

#[test]
fn rudder_at_the_stall_starts_a_spin_that_the_standard_recovery_ends() {
    for direction in [-1.0, 1.0] {
        let mut harness = high_and_slow();
        slow_to_the_buffet(&mut harness);
        harness.set_each(&[
            ("controls.roll", 0.0),
            ("controls.pitch", 1.0),
            ("controls.yaw", direction),
        ]);
        turns(&mut harness, 10);
        let spun = direction * turns(&mut harness, 10);
        let sink_mps = -harness.ownship("vertical_speed_mps");
        let alpha_deg = harness.ownship("alpha_deg");
        let knots = harness.calibrated_kt();
        println!(
            "a turn in {:.1} s at {alpha_deg:.0}°, {knots:.0} kt and {sink_mps:.0} m/s",
            10.0 / spun
        );
        assert!((2.0..5.0).contains(&spun), "{spun} {}", harness.describe());
        assert!(alpha_deg > 25.0 && knots < 95.0 && sink_mps > 25.0, "{}", harness.describe());

        // Opposite rudder alone does not unstall the wing.
        harness.set_ownship("controls.yaw", -direction);
        let mut more = turns(&mut harness, 1);
        assert!(harness.is_on("stall_warning"));
        harness.set_ownship("controls.pitch", -0.4);
        more += turns(&mut harness, 1);
        harness.fly_until(2, |harness| !harness.is_on("stall_warning"));
        harness.set_each(&[("controls.yaw", 0.0), ("controls.pitch", 0.0)]);
        more += turns(&mut harness, 1);
        println!("{more:.2} more turns");
        assert!(more.abs() < 1.0, "{more}");
        let mut pilot = Pilot::default();
        harness.set_ownship("controls.pitch", 0.2);
        harness.fly_until(20, |harness| {
            pilot.hold_bank(harness, 0.0);
            assert!(harness.calibrated_kt() < 175.0);
            harness.ownship("vertical_speed_mps") > 0.0
        });
    }
}

#[test]
fn power_swings_the_nose_left_and_rudder_trim_takes_the_force_away() {
    let mut harness = airborne("airspeed_mps = 55\naltitude_m = 0");
    harness.set_ownship("controls.throttle", 1.0);
    let mut pilot = Pilot::default();
    harness.fly_with(40, |harness| {
        pilot.hold_speed(harness, 70.0);
        pilot.hold_bank(harness, 0.0);
    });
    assert!(harness.ownship("slip_deg") > 0.5 && harness.ownship("seat.yaw_rate_dps") < -0.1);
    harness.fly_with(30, |harness| pilot.fly_straight(harness, 70.0));
    assert!(harness.ownship("forces.yaw_n") > 30.0, "{}", harness.describe());
    harness.fly_with(40, |harness| {
        pilot.fly_straight(harness, 70.0);
        let trim = harness.ownship("controls.yaw_trim") + 3e-5 * harness.ownship("forces.yaw_n");
        harness.set_ownship("controls.yaw_trim", trim.min(1.0));
    });
    harness.assert_near("forces.yaw_n", 0.0, 3.0);
}

#[test]
fn pitching_up_yaws_a_clockwise_propeller_to_the_right() {
    let yaw_radps2 = |pitch_rate_dps: i32| {
        let mut harness = airborne(&format!("body_rates_dps = [0, {pitch_rate_dps}, 0]"));
        harness.fly(1);
        Signals::of(harness.ownship_values()).angular_acceleration_radps2.z
    };
    // The moment is the propeller's angular momentum times the pitch rate.
    let momentum_nms = 3.0 * 2400.0 * std::f64::consts::TAU / 60.0;
    let expected_radps2 = momentum_nms * 20.0_f64.to_radians() / 3500.0;
    let found_radps2 = yaw_radps2(10) - yaw_radps2(-10);
    assert!((found_radps2 / expected_radps2 - 1.0).abs() < 0.15, "{found_radps2}");
}

#[test]
fn take_off_with_no_pedals_swings_left_but_stays_on_the_runway() {
    let mut harness = Harness::new(&["on_ground = true"]);
    let heading_deg = harness.ownship("heading_deg");
    harness.set_ownship("controls.throttle", 1.0);
    let mut pilot = Pilot::default();
    let mut left_m = 0.0;
    harness.fly_until(40, |harness| {
        if harness.calibrated_kt() > 55.0 {
            pilot.hold_pitch(harness, 10.0);
            pilot.hold_bank(harness, 0.0);
        }
        let off_rad = (heading_deg - harness.ownship("track_deg")).to_radians();
        left_m += 0.01 * harness.ownship("ground_speed_mps") * libm::sin(off_rad);
        !harness.is_on("on_ground")
    });
    println!("{left_m:.1} m left");
    assert!((2.0..20.0).contains(&left_m), "{left_m}");
}
