//! Tests of mappings, from the text of a rig file to the inputs for the loop.

use ironbird_world::config::{KeyError, parse_keys};
use ironbird_world::message::Joystick;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::reading::InvalidReading;
use super::{Cause, DeviceRange, Mapper, Reading};
use crate::wiring::test_wiring;

/// The indices of the two controls of [`mapper_with`].
const SHIFT: usize = 0;
const CONTROL: usize = 1;
const PRESSED: Reading = Reading::Button { is_pressed: true };
const RELEASED: Reading = Reading::Button { is_pressed: false };

/// Parses the inside of an inline table. A path that starts with `.` is below `ownship.controls`.
fn parse<T: serde::de::DeserializeOwned>(keys: &str) -> Result<T, KeyError> {
    let text = format!("it = {{ {keys} }}").replace("'.", "'ownship.controls.");
    let table: toml::Table = text.parse().unwrap();
    parse_keys(table["it"].as_table().unwrap().clone(), &[])
}

/// A device with a shift button, and one control that is mapped by `keys`.
fn mapper_with(keys: &str) -> Result<Mapper, KeyError> {
    let wiring = test_wiring();
    let find_target = |path: &str| wiring.find_target(path, None);
    let mut mapper = Mapper::default();
    mapper.set_shift_button("shift")?;
    mapper.add_mapping("it", &parse(keys)?, &find_target, DeviceRange::Unknown)?;
    Ok(mapper)
}

fn describe(input: &Joystick) -> String {
    format!("{} {} {}", input.function, input.motion.unwrap().name(), input.value + 0.0)
}

/// Moves the control at `index`, and describes the inputs that result.
fn move_control(mapper: &mut Mapper, index: usize, reading: Reading) -> String {
    let mut inputs = Vec::new();
    mapper.apply(index, reading, Cause::Moved, &mut inputs).unwrap();
    inputs.iter().map(describe).collect::<Vec<_>>().join(", ")
}

fn lever_at(raw: f64) -> Reading {
    Reading::Lever { raw, limits: [0.0, 1000.0] }
}

/// The property's value at each position of a lever that is mapped by `keys`.
fn sweep<const N: usize>(keys: &str, raw_positions: [f64; N]) -> [f64; N] {
    let mut mapper = mapper_with(keys).unwrap();
    let mut inputs = Vec::new();
    raw_positions.map(|raw| {
        mapper.apply(CONTROL, lever_at(raw), Cause::Moved, &mut inputs).unwrap();
        (inputs.pop().unwrap().value * 1e9).round() / 1e9
    })
}

#[test]
fn calibration_dead_zone_curve_and_detents_give_the_values_that_they_promise() {
    let stick = "to = '.roll', range = [100, 900], centre = 400";
    assert_eq!(sweep(stick, [0.0, 250.0, 400.0, 650.0, 950.0]), [-1.0, -0.5, 0.0, 0.5, 1.0]);
    let soft = "to = '.roll', dead_zone = 0.2, curve = 1, invert = true";
    assert_eq!(sweep(soft, [0.0, 410.0, 590.0, 800.0]), [1.0, 0.0, 0.0, -0.125]);
    let lever = "to = '.throttle', dead_zone = 0.2";
    assert_eq!(sweep(lever, [90.0, 496.0, 504.0, 910.0]), [0.0, 0.495, 0.505, 1.0]);
    let gate = "to = '.throttle', detents = [{ at = 0.7, value = 0.9, width = 0.2 }]";
    assert_eq!(sweep(gate, [300.0, 610.0, 790.0, 900.0]), [0.45, 0.9, 0.9, 0.95]);
}

#[test]
fn button_is_released_in_the_layer_in_which_it_was_pressed() {
    let keys = "to = '.pitch_trim', rate_per_s = 2, shifted = { to = '.gear_down', toggle = true }";
    let mapper = &mut mapper_with(keys).unwrap();
    assert_eq!(move_control(mapper, CONTROL, PRESSED), "pitch_trim rate 2");
    assert_eq!(move_control(mapper, SHIFT, PRESSED), "");
    assert_eq!(move_control(mapper, CONTROL, RELEASED), "pitch_trim rate 0");
    assert_eq!(move_control(mapper, CONTROL, PRESSED), "pitch_trim rate 0, gear_down toggle 0");
    assert_eq!(move_control(mapper, SHIFT, RELEASED), "");
    assert_eq!(move_control(mapper, CONTROL, RELEASED), "");
}

/// The safe value that goes with each state of a contact. The first state is only polled.
fn safe_values<const N: usize>(keys: &str, states: [bool; N]) -> [Option<f64>; N] {
    let mut mapper = mapper_with(&format!("to = 'sim.reset', {keys}")).unwrap();
    let mut inputs = Vec::new();
    states.map(|is_pressed| {
        let cause = if inputs.is_empty() { Cause::Polled } else { Cause::Moved };
        mapper.apply(CONTROL, Reading::Button { is_pressed }, cause, &mut inputs).unwrap();
        inputs.last().unwrap().safe
    })
}

#[test]
fn losing_a_device_turns_a_held_button_off_and_nothing_on() {
    let off = Some(0.0);
    assert_eq!(safe_values("invert = false", [false, true, true, false]), [None, off, off, None]);
    assert_eq!(safe_values("invert = true", [true, false, true]), [None, off, None]);
    assert_eq!(safe_values("invert = false", [true, false, true]), [None; 3]);
}

#[test]
fn lever_that_is_far_beyond_its_limits_and_its_range_moves_nothing() {
    assert_eq!(sweep("to = '.throttle'", [1050.0]), [1.0]);
    assert_eq!(sweep("to = '.throttle', range = [0, 200]", [1000.0]), [1.0]);
    assert_eq!(sweep("to = '.throttle', range = [0, 4000]", [3000.0]), [0.75]);
    let mut mapper = mapper_with("to = '.throttle'").unwrap();
    let result = mapper.apply(CONTROL, lever_at(1500.0), Cause::Moved, &mut Vec::new());
    assert_eq!(result, Err(InvalidReading));
}

#[test]
fn button_that_is_already_down_when_polled_toggles_nothing() {
    let mut mapper = mapper_with("to = '.gear_down', toggle = true").unwrap();
    let mut inputs = Vec::new();
    mapper.apply(CONTROL, PRESSED, Cause::Polled, &mut inputs).unwrap();
    mapper.apply(CONTROL, PRESSED, Cause::Moved, &mut inputs).unwrap();
    mapper.apply(CONTROL, RELEASED, Cause::Moved, &mut inputs).unwrap();
    assert!(inputs.is_empty());
    assert_eq!(move_control(&mut mapper, CONTROL, PRESSED), "gear_down toggle 0");
}

#[test]
fn steps_come_from_clicks_counts_and_a_hat() {
    let knob = &mut mapper_with("to = '.throttle', step = 25, unit = 'percent', fast = 2").unwrap();
    let fast_click = Reading::Clicks { count: -1.0, is_fast: true };
    assert_eq!(move_control(knob, CONTROL, fast_click), "throttle step -0.5");
    assert_eq!(move_control(knob, CONTROL, Reading::Number(3.0)), "throttle step 0.75");

    let hat = &mut mapper_with("to = '.throttle', step = 0.5, repeat_hz = 5").unwrap();
    let hat_at = |raw| Reading::Lever { raw, limits: [-1.0, 1.0] };
    assert_eq!(move_control(hat, CONTROL, hat_at(-1.0)), "throttle step -0.5");
    assert_eq!(move_control(hat, CONTROL, hat_at(-1.0)), "");
    assert_eq!(move_control(hat, CONTROL, hat_at(0.0)), "throttle step 0");
}

#[test]
fn switch_is_in_its_middle_only_when_all_its_contacts_are_known_to_be_open() {
    let wiring = test_wiring();
    let find_target = |path: &str| wiring.find_target(path, None);
    let keys = parse("to = '.throttle', positions = { a = 0, b = 1 }, otherwise = 0.5").unwrap();
    let mapper = &mut Mapper::default();
    mapper.add_switch("it", &keys, &find_target, |name| Ok(name.into())).unwrap();
    assert_eq!(mapper.first_unread(|_| true), Some("switches.it"));

    let contact_a = mapper.index_of("a").unwrap();
    let contact_b = mapper.index_of("b").unwrap();
    assert_eq!(move_control(mapper, contact_a, RELEASED), "");
    assert_eq!(move_control(mapper, contact_b, PRESSED), "throttle position 1");
    assert_eq!(move_control(mapper, contact_b, RELEASED), "throttle position 0.5");
    assert_eq!(move_control(mapper, contact_a, PRESSED), "throttle position 0");
}

fn assert_refused(keys: &str, faulty_key: &str, phrase: &str) {
    let error = mapper_with(keys).unwrap_err();
    assert_eq!(error.key.concat(), faulty_key, "{keys}: {error:?}");
    assert!(error.message.contains(phrase), "{keys}: {error:?}");
}

#[test]
fn mapping_that_cannot_work_names_its_key() {
    assert_refused("invert = true", "", "needs the key `to`");
    assert_refused("to = '.roll', toggle = true, step = 1", "step", "not both");
    assert_refused("to = '.roll', repeat_hz = 5", "repeat_hz", "needs a `step`");
    assert_refused("to = '.gear_down', step = 0.5", "step", "whole number");
    assert_refused("to = '.throttle', safe = -1", "safe", "from 0 to 1, not -1");
    assert_refused("to = '.throttle', safe = 'idle'", "safe", "a number, true or false");
    assert_refused("to = '.roll', range = [0, 10], centre = 10", "centre", "between");
    let falling = "to = '.roll', detents = [{ at = 0.2, value = 1 }, { at = 0.8 }]";
    assert_refused(falling, "detents", "rise");
    let overlapping = "to = '.roll', dead_zone = 0.1, detents = [{ at = 0.52 }]";
    assert_refused(overlapping, "detents", "overlap");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
    #[test]
    fn sweep_is_monotonic_and_reaches_both_ends(
        low in 0..200,
        centre in 300..700,
        high in 800..1000,
        dead_zone in 0.0..0.2,
        curve in prop::option::of(0.0..=1.0),
        detent_at in 0.65..0.85,
        detent_value in 0.5..1.0,
        invert: bool,
        is_stick: bool,
    ) {
        let property = if is_stick { "roll" } else { "throttle" };
        let min_value = if is_stick { -1.0 } else { 0.0 };
        let shaping = match curve {
            Some(curve) => format!("curve = {curve}"),
            None => format!("detents = [{{ at = {detent_at}, value = {detent_value} }}]"),
        };
        let keys = format!(
            "to = '.{property}', range = [{low}, {high}], centre = {centre}, \
             dead_zone = {dead_zone}, invert = {invert}, {shaping}"
        );
        let raw_positions: [f64; 201] = std::array::from_fn(|step| step as f64 * 5.0);
        let mut values = sweep(&keys, raw_positions);
        if invert {
            values.reverse();
        }
        prop_assert!(values.is_sorted());
        prop_assert_eq!(values[0], min_value);
        prop_assert_eq!(values[200], 1.0);
    }
}
