//! A plug-in's instrument is checked when a scenario is loaded, and reaches a display over the bus.

use ironbird_world::config::KeyError;
use serde::Deserialize;

use super::rig::{Pixel, ROTOR_SPEED_RPM, load_channel, take_screenshot};
use crate::instrument::{Canvas, Colour, Instrument, InstrumentSetup, Readings, Source};
use crate::plugins::DisplayPlugins;

const LIT: Pixel = [255, 0, 255];
const DARK: Pixel = [0, 0, 90];
const LAMP: &str = "type = 'lamp', from = 'ownship.rotor.speed_rpm'";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LampKeys {
    from: String,
    above: f64,
}

/// A lamp that is lit while a property is above a threshold.
struct Lamp {
    source: Source,
    threshold: f64,
}

impl Lamp {
    fn new(keys: LampKeys, setup: &InstrumentSetup<'_>) -> Result<Self, KeyError> {
        Ok(Self { source: setup.source("from", &keys.from)?, threshold: keys.above })
    }
}

impl Instrument for Lamp {
    fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) {
        let is_lit = readings.get(&self.source).is_some_and(|value| value > self.threshold);
        let [red, green, blue] = if is_lit { LIT } else { DARK };
        let colour = Colour::rgb(red, green, blue);
        canvas.disc([0.0, 0.0], 0.4, colour);
        // This quarter of a ring is at the upper right.
        canvas.arc([0.0, 0.0], 0.8, 0.0..90.0, 0.3, colour);
    }
}

fn plugins_with_lamp() -> DisplayPlugins {
    let mut plugins = DisplayPlugins::default();
    plugins.instruments.add("lamp", Lamp::new);
    plugins
}

#[track_caller]
fn assert_refused(keys: &str, key: &str, message: &str) {
    let error = load_channel(keys, &plugins_with_lamp()).unwrap_err();
    assert_eq!(error.key.join("."), key, "{error:?}");
    assert!(error.message.contains(message), "{error:?}");
}

#[track_caller]
fn assert_instrument_refused(keys: &str, key: &str, message: &str) {
    assert_refused(
        &format!("instrument.x = {{ {keys} }}"),
        &format!("front.instrument.x{key}"),
        message,
    );
}

#[test]
fn wrong_type_key_or_property_is_refused_at_its_key() {
    assert_instrument_refused(
        "type = 'lmap'",
        ".type",
        "unknown instrument `lmap`; did you mean `lamp`?",
    );
    assert_instrument_refused("size = 0.1", "", "needs the key `type`");
    assert_instrument_refused(LAMP, "", "needs the key `above`");
    assert_instrument_refused(&format!("{LAMP}, abov = 1"), ".abov", "did you mean `above`?");
    assert_instrument_refused(
        &format!("{LAMP}, above = 1, siz = 1"),
        ".siz",
        "did you mean `size`?",
    );
    assert_instrument_refused(&format!("{LAMP}, above = 'high'"), ".above", "must be a number");
    assert_instrument_refused(&format!("{LAMP}, above = nan"), ".above", "must not hold `nan`");
    assert_instrument_refused(&format!("{LAMP}, above = 1, at = [0, 2]"), ".at", "from 0 to 1");
    assert_instrument_refused(
        "type = 'lamp', from = 'ownship.rotor.sped_rpm', above = 1",
        ".from",
        "did you mean `ownship.rotor.speed_rpm`?",
    );
    assert_instrument_refused(
        "type = 'attitude', from = 'ownship.pitch_deg'",
        ".from",
        "unknown key `from`",
    );
    assert_instrument_refused("type = 'text', text = 'A', size = 0.5", ".size", "to 0.25");
    assert_instrument_refused("type = 'hud', size = 0.5", ".size", "whole channel");
}

#[test]
fn gauges_and_texts_are_refused_at_their_own_keys() {
    let gauge = "gauge.A.from = 'ownship.rotor.speed_rpm'";
    assert_refused(gauge, "front.gauge.A.range", "this gauge needs a `range`");
    assert_refused(
        &format!("{gauge}\ngauge.A.range = [0, inf]"),
        "front.gauge.A.range",
        "this gauge needs a `range`",
    );
    assert_refused("text.a.text = '{ownship.nothing}'", "front.text.a.text", "unknown property");
}

#[test]
fn plug_in_instrument_is_drawn_with_its_keys_over_a_view_and_on_a_panel() {
    let plugins = plugins_with_lamp();
    let over_view = format!(
        "instrument.low = {{ {LAMP}, above = {}, at = [0.25, 0.5], size = 0.5 }}\n\
         instrument.high = {{ {LAMP}, above = {}, at = [0.75, 0.5] }}",
        ROTOR_SPEED_RPM - 1.0,
        ROTOR_SPEED_RPM + 1.0
    );
    let view = take_screenshot(&load_channel(&over_view, &plugins).unwrap(), &plugins);
    assert_eq!(view.at(0.25, 0.5), LIT);
    assert_eq!(view.at(0.75, 0.5), DARK);
    assert_eq!(view.at(0.25 + 0.08, 0.5 - 0.14), LIT, "the arc is at the upper right");
    assert_ne!(view.at(0.25 - 0.08, 0.5 - 0.14), LIT);

    let on_panel = format!("kind = 'instruments'\ninstrument.lamp = {{ {LAMP}, above = 0 }}");
    let panel = take_screenshot(&load_channel(&on_panel, &plugins).unwrap(), &plugins);
    assert!(panel.count(|pixel| pixel == LIT) > 1000);
}

#[test]
fn short_form_of_a_gauge_draws_the_same_as_its_instrument_table() {
    let plugins = DisplayPlugins::default();
    let keys = "from = 'ownship.rotor.speed_rpm', range = [0, 500]";
    let panel_with = |table: String| {
        let channels = load_channel(&format!("kind = 'instruments'\n{table}"), &plugins).unwrap();
        take_screenshot(&channels, &plugins)
    };
    let short = panel_with(format!("gauge.NR = {{ {keys} }}"));
    assert!(short == panel_with(format!("instrument.NR = {{ type = 'gauge', {keys} }}")));
    assert!(short != panel_with(String::new()));
}

#[test]
fn display_without_the_plug_in_crosses_out_its_instrument_and_draws_the_rest() {
    let keys =
        format!("kind = 'instruments'\ninstrument.lamp = {{ {LAMP}, above = 0, at = [0.1, 0.5] }}");
    let channels = load_channel(&keys, &plugins_with_lamp()).unwrap();
    let complete = take_screenshot(&channels, &plugins_with_lamp());
    let lacking = take_screenshot(&channels, &DisplayPlugins::default());

    assert_eq!(complete.at(0.1, 0.5), LIT);
    assert_eq!(lacking.at(0.1, 0.5), [255, 60, 50], "the middle of a red cross");
    for percent_right in 20..100 {
        for percent_down in 0..100 {
            let right = f64::from(percent_right) / 100.0;
            let down = f64::from(percent_down) / 100.0;
            assert_eq!(lacking.at(right, down), complete.at(right, down));
        }
    }
}
