//! Tests of the codec and the pacer against a model of the firmware.

// Some of the model is used only by the whole-product tests.
#[allow(dead_code)]
#[path = "../../../../../tests/product/support/mobiflight/firmware.rs"]
mod firmware;
mod rig;

use std::time::Duration;

use firmware::Release;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rig::{BOOTLOADER_TIME, Rig};

use super::actuator::LampAddressing;
use super::incoming::ADC_LIMITS;
use crate::mapping::Reading;
use crate::serial::output::OutputSource;

// Entries for a board's list of devices.
const FOUR_TM1637: &str =
    "16.253.1.0.2.15.1.A:16.253.3.0.4.15.1.B:16.253.5.0.6.15.1.C:16.253.7.0.8.15.1.D:";
const CHAIN_OF_EIGHT: &str = "16.0.26.27.28.15.8.Chain:";
const LCD: &str = "7.39.20.4.Screen:";
const STEPPER_WITH_HOME: &str = "15.40.41.42.43.44.0.0.0.0.Needle:";
const STEPPER_WITHOUT_HOME: &str = "15.1.2.3.4.0.0.0.0.0.Needle:";

const NEEDLE_MAPPING: &str =
    "outputs.Needle = { from = 'ownship.airspeed_mps', scale = [[0, 0], [4000, 4000]] }\n";

// The starts of commands in the firmware's log.
const SEEK_HOME: &str = "21,";
const SET_FIRST_STEPPER: &str = "3,0,";
const SET_FIRST_DISPLAY: &str = "1,0,";

// The codes with which the firmware reports an encoder's clicks.
const SLOW_CLICK_RIGHT: u32 = 2;
const FAST_CLICK_RIGHT: u32 = 3;

fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

/// Mappings that show the airspeed on each of the named outputs.
fn airspeed_on(names: &[&str]) -> String {
    let keys = "{ from = 'ownship.airspeed_mps', decimals = 0 }";
    names.iter().map(|name| format!("outputs.'{name}' = {keys}\n")).collect()
}

fn needle_mapping_with_home_s(home_s: f64) -> String {
    NEEDLE_MAPPING.replace(" }", &format!(", home_s = {home_s} }}"))
}

/// A number whose four digits all change many times a second.
fn changing_digits(time_s: f64) -> f64 {
    1000.0 + (time_s * 30.0).floor() * 1111.0 % 9000.0
}

#[test]
fn only_a_core_version_of_3_has_lamps_addressed_by_index() {
    assert_eq!(LampAddressing::for_core_version(None), LampAddressing::ByPin);
    assert_eq!(LampAddressing::for_core_version(Some("2.5.1")), LampAddressing::ByPin);
    assert_eq!(LampAddressing::for_core_version(Some("3.0.0")), LampAddressing::ByIndex);
    assert_eq!(LampAddressing::for_core_version(Some("0.0.1")), LampAddressing::Unknown);

    // Another maker's firmware has a high release number of its own, and no core version.
    let identity = b"10,MobiFlight Mega Kav,Kav,SN-1,9.0.0;";
    let mut rig = Rig::new(Release::V2_4_1, "", "outputs.Lamp.from = 'ownship.controls.throttle'");
    rig.receive(identity);
    rig.receive(b"10,3.13.Lamp:;");
    let now = rig.now();
    for wait_ms in [0, 200] {
        rig.protocol.next_command(now + Duration::from_millis(wait_ms), &mut |_| {}).unwrap();
    }
    rig.receive(identity);
    let message = rig.protocol.encode(0, OutputSource::LampTest { lit_output: 0 });
    assert_eq!(message.unwrap().bytes, b"2,13,255;");
}

#[test]
fn button_beside_a_tm1637_that_changes_all_the_time_loses_no_edge() {
    let mut rig = Rig::new(Release::V2_4_1, FOUR_TM1637, &airspeed_on(&["A"]));
    rig.run(seconds(1.0), changing_digits);
    rig.inputs.clear();
    rig.firmware.work("7,Key", Duration::from_millis(30), 84);
    rig.run(seconds(3.0), changing_digits);
    assert_eq!(rig.readings("Key").len(), 84);
    assert!(rig.firmware.longest_blind < Duration::from_millis(12));
}

#[test]
fn chain_of_eight_shows_fixed_text_on_every_chip() {
    let keys: String =
        (0..8).map(|chip| format!("outputs.'Chain:{chip}'.text = '1234567{chip}'\n")).collect();
    let mut rig = Rig::new(Release::V3_1_1, CHAIN_OF_EIGHT, &keys);
    rig.run(seconds(1.5), changing_digits);
    for chip in 0..8 {
        assert_eq!(rig.firmware.outputs[&format!("1,0,{chip}")], format!("1234567{chip}"));
    }
}

#[test]
fn needles_keep_their_rate_beside_slow_displays_and_the_displays_rate_is_reported() {
    let keys = airspeed_on(&["A", "B", "C", "D", "Card"]);
    let devices = format!("{FOUR_TM1637}15.1.2.3.4.0.0.0.0.0.Card:");
    let mut rig = Rig::new(Release::V3_1_1, &devices, &keys);
    rig.run(seconds(4.0), changing_digits);
    rig.firmware.log.clear();
    rig.run(seconds(10.0), changing_digits);
    let needle_moves = rig.count_commands(SET_FIRST_STEPPER);
    assert!(needle_moves > 280, "{needle_moves}");

    let [warning] = &rig.warnings[..] else { panic!("{:?}", rig.warnings) };
    let rest = warning.strip_prefix("its displays change ").unwrap();
    let reported_hz: f64 = rest.split(' ').next().unwrap().parse().unwrap();
    let sets_last_digit_of_a =
        |command: &&String| command.starts_with("1,0,0,") && command.ends_with(",1");
    let real_hz = rig.firmware.log.iter().filter(sets_last_digit_of_a).count() as f64 / 10.0;
    assert!((reported_hz / real_hz - 1.0).abs() < 0.2, "{warning}; it was {real_hz}");
}

#[test]
fn lever_is_first_read_where_it_stands_at_the_start_and_after_a_restart() {
    for release in [Release::V2_4_1, Release::V3_1_1] {
        let mut rig = Rig::new(release, "", "");
        rig.run(seconds(1.0), changing_digits);
        rig.firmware.reset(BOOTLOADER_TIME);
        rig.run(seconds(1.0), changing_digits);
        assert_eq!(rig.readings("Lever"), [Reading::Lever { raw: 768.0, limits: ADC_LIMITS }; 2]);
    }
}

#[test]
fn needle_is_left_to_the_seek_that_the_firmware_makes_after_a_greeting_wherever_it_starts() {
    let final_position = |start_steps: i64, target_steps: f64| {
        let mut rig = Rig::new(Release::V3_1_1, STEPPER_WITH_HOME, NEEDLE_MAPPING);
        rig.put_needle_at(start_steps);
        rig.run(seconds(15.0), |_| target_steps);
        assert_eq!(rig.count_commands(SEEK_HOME), 0);
        rig.needle()
    };
    // The firmware takes one step before it reads the switch.
    assert_eq!(final_position(0, 0.0), -1);
    assert_eq!(final_position(1, 700.0), 700);
    assert_eq!(final_position(4000, 0.0), 0);
}

#[test]
fn needle_that_is_left_at_home_does_not_creep_from_one_start_to_the_next() {
    let mut rig = Rig::new(Release::V3_1_1, STEPPER_WITH_HOME, &needle_mapping_with_home_s(0.1));
    rig.put_needle_at(1);
    for _ in 0..3 {
        rig.run(seconds(1.0), |_| 50.0);
        assert_eq!(rig.needle(), 50);
        rig.run_dark(seconds(0.5));
        rig.firmware.reset(BOOTLOADER_TIME);
    }
}

#[test]
fn displays_do_not_cut_a_needles_seek_short() {
    let keys = format!("{NEEDLE_MAPPING}{}", airspeed_on(&["A", "B", "C", "D"]));
    let mut rig = Rig::new(Release::V3_1_1, &format!("{STEPPER_WITH_HOME}{FOUR_TM1637}"), &keys);
    rig.put_needle_at(4000);
    rig.run(seconds(25.0), |time_s| changing_digits(time_s) % 1000.0);
    rig.run(seconds(5.0), |_| 300.0);
    assert_eq!(rig.needle(), 300);
}

#[test]
fn needle_of_a_board_that_did_not_restart_leaves_its_switch_before_it_seeks() {
    let check = |start_steps: i64, closed_s: f64, port_age_s: f64| {
        let mut rig = Rig::new(Release::V3_1_1, STEPPER_WITH_HOME, NEEDLE_MAPPING);
        rig.put_needle_at(start_steps);
        rig.reopen_after(seconds(closed_s), seconds(port_age_s));
        // 400 is also the last target before the seek, so the firmware might ignore it afterwards.
        rig.run(seconds(28.0), |_| 400.0);
        assert_eq!(rig.needle(), 400);
        assert_eq!(rig.count_commands(SEEK_HOME), 1);
    };
    check(0, 1.0, 60.0);
    check(3000, 0.5, 0.5);
}

#[test]
fn needle_with_no_home_switch_keeps_its_zero_through_a_restart() {
    let restart = |rig: &mut Rig| rig.firmware.reset(BOOTLOADER_TIME);
    let replug_with_power = |rig: &mut Rig| rig.reopen_after(seconds(0.1), Duration::ZERO);
    for interrupt in [restart, replug_with_power] {
        let mut rig = Rig::new(Release::V3_1_1, STEPPER_WITHOUT_HOME, NEEDLE_MAPPING);
        rig.run(seconds(3.0), |_| 300.0);
        interrupt(&mut rig);
        rig.run(seconds(3.5), |_| 200.0);
        assert_eq!(rig.needle(), 200, "{:?}", rig.warnings);
        assert_eq!(rig.firmware.outputs["3,0"], "200", "the next run has the same zero");
    }
}

#[test]
fn needle_with_no_home_switch_is_left_alone_if_a_restart_caught_it_moving() {
    let mut rig = Rig::new(Release::V3_1_1, STEPPER_WITHOUT_HOME, NEEDLE_MAPPING);
    rig.run(seconds(1.0), |_| 3000.0);
    rig.firmware.reset(BOOTLOADER_TIME);
    let stopped_at = rig.needle();
    rig.run(seconds(1.0), |_| 3000.0);
    rig.run_dark(seconds(1.0));
    assert_eq!(rig.needle(), stopped_at);
    assert!(rig.warnings.concat().contains("`Needle` was moving"), "{:?}", rig.warnings);
}

#[test]
fn no_target_reaches_a_board_that_is_starting_and_cancels_its_seek() {
    let mut rig = Rig::new(Release::V3_1_1, STEPPER_WITH_HOME, &needle_mapping_with_home_s(1.5));
    rig.run(seconds(3.5), |_| 300.0);
    rig.firmware.setting_up = seconds(0.6);
    rig.firmware.reset(BOOTLOADER_TIME);
    rig.run(seconds(0.3), |_| 300.0);
    rig.run(seconds(4.0), |_| 310.0);
    assert_eq!(rig.needle(), 310);
}

/// Runs for `duration_ms`, and counts the writes to the first display meanwhile.
fn count_display_writes(rig: &mut Rig, duration_ms: u64) -> usize {
    rig.firmware.log.clear();
    rig.run(Duration::from_millis(duration_ms), changing_digits);
    rig.count_commands(SET_FIRST_DISPLAY)
}

/// Flicks the knob through `clicks` clicks, and counts the writes to the first display meanwhile.
fn flick_knob(rig: &mut Rig, clicks: usize) -> usize {
    let mut writes = 0;
    for _ in 0..clicks {
        rig.firmware.report("6,Knob", FAST_CLICK_RIGHT);
        writes += count_display_writes(rig, 15);
    }
    writes
}

#[test]
fn display_is_written_just_after_a_click_while_an_encoder_is_spun() {
    let devices = format!("8.1.2.0.Knob:{FOUR_TM1637}");
    let rig = &mut Rig::new(Release::V3_1_1, &devices, &airspeed_on(&["A"]));
    rig.run(seconds(1.0), changing_digits);
    let mut writes_just_after_clicks = 0;
    let mut later_writes = 0;
    for click in 0..40 {
        rig.firmware.report("6,Knob", SLOW_CLICK_RIGHT);
        let just_after = count_display_writes(rig, 8);
        let later = count_display_writes(rig, 22);
        // It takes two clicks to tell that the knob is being spun.
        if click >= 2 {
            writes_just_after_clicks += just_after;
            later_writes += later;
        }
    }
    assert_eq!(writes_just_after_clicks, 38);
    assert_eq!(later_writes, 0);

    flick_knob(rig, 2);
    assert_eq!(flick_knob(rig, 60), 0, "nothing fits between these");
    assert!(flick_knob(rig, 20) > 0, "a knob that chatters must not freeze the display");
}

#[test]
fn board_that_stalls_is_counted_and_then_read_and_written_afresh() {
    let mut rig = Rig::new(Release::V3_1_1, LCD, &airspeed_on(&["Screen"]));
    rig.run(seconds(1.0), changing_digits);
    rig.firmware.stall(seconds(4.0));
    rig.run(seconds(3.0), changing_digits);
    rig.firmware.outputs.clear();
    rig.inputs.clear();
    rig.run(seconds(3.0), |_| 77.0);
    assert!(rig.warnings.contains(&"missed_answers".into()), "{:?}", rig.warnings);
    assert_eq!(rig.readings("Key"), [Reading::Button { is_pressed: false }]);
    assert_eq!(rig.firmware.outputs["25,0"].trim_end(), "77");
}

/// A stall of the firmware and the time after it, with USB transfers at a given period.
#[derive(Debug)]
struct Disturbance {
    usb_period_ms: u64,
    stall_ms: u64,
    recovery_ms: u64,
}

prop_compose! {
    fn disturbance()(
        usb_period_ms in 1..300_u64,
        stall_ms in 0..1500_u64,
        recovery_ms in 50..400_u64,
    ) -> Disturbance {
        Disturbance { usb_period_ms, stall_ms, recovery_ms }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        ..Default::default()
    })]
    #[test]
    fn no_merged_writes_and_no_stall_overflow_the_buffer_or_leave_a_display_wrong(
        disturbances in proptest::collection::vec(disturbance(), 1..6),
    ) {
        let names = ["A", "B", "C", "D", "Chain", "Chain:7", "Screen", "Servo", "Bits:0", "Bits:31"];
        let devices = format!("{FOUR_TM1637}{CHAIN_OF_EIGHT}{LCD}6.9.Servo:10.1.2.3.4.Bits:");
        let mut rig = Rig::new(Release::V3_1_1, &devices, &airspeed_on(&names));
        rig.run(seconds(1.0), changing_digits);
        for Disturbance { usb_period_ms, stall_ms, recovery_ms } in disturbances {
            rig.usb_period = Duration::from_millis(usb_period_ms);
            rig.firmware.stall(Duration::from_millis(stall_ms));
            rig.run(Duration::from_millis(stall_ms + recovery_ms), changing_digits);
        }
        rig.usb_period = Duration::from_millis(16);
        rig.run(seconds(4.0), |_| 1234.0);
        for display in ["1,0,0", "1,1,0", "1,2,0", "1,3,0", "1,4,0", "1,4,7", "25,0"] {
            prop_assert_eq!(rig.firmware.outputs[display].trim_end(), "1234");
        }
    }
}
