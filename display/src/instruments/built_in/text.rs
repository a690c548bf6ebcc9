//! A line of text with the values of properties, attributes or extended data in it.

use ironbird_world::config::KeyError;
use ironbird_world::template::Template;
use serde::Deserialize;

use crate::instruments::api::{
    Align, Canvas, Colour, Instrument, InstrumentSetup, Layout, Readings,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TextKeys {
    /// The text, with values in braces, such as `{sim.wind.speed_mps kt 02}`.
    text: String,
}

pub(super) struct Text {
    template: Template,
}

impl Text {
    pub(super) fn new(keys: TextKeys, setup: &InstrumentSetup<'_>) -> Result<Self, KeyError> {
        let template = Template::with_stored_values(&keys.text, setup.directory())
            .map_err(|why| KeyError::at("text", why))?;
        Ok(Self { template })
    }
}

impl Instrument for Text {
    fn layout() -> Layout {
        Layout::Line
    }

    fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) {
        let text = readings.render(&self.template);
        canvas.text(&text, [0.0, 0.0], 1.0, Align::Left, Colour::WHITE);
    }
}
