//! One of the user's own lines on the HUD. Each is an instrument by itself, so that a line whose entity
//! has gone does not take the whole HUD with it.

use glam::dvec2;
use ironbird_world::config::KeyError;
use ironbird_world::template::Template;
use serde::Deserialize;

use super::pen::HudPen;
use crate::instruments::api::{Align, Canvas, Instrument, InstrumentSetup, Layout, Readings};

const MAX_LINES: u8 = 8;
/// The first line is this far from the top left corner, under the entity's name.
const FIRST_LINE: [f64; 2] = [0.05, -0.14];
const LINE_SPACING: f64 = 0.06;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LineKeys {
    text: String,
    /// The first line is in row 0.
    row: u32,
}

pub(crate) struct HudLine {
    template: Template,
    row: u32,
}

impl HudLine {
    pub(crate) fn new(keys: LineKeys, setup: &InstrumentSetup<'_>) -> Result<Self, KeyError> {
        if keys.row >= MAX_LINES.into() {
            return Err(KeyError::here(format!("the HUD has room for {MAX_LINES} lines")));
        }
        let template =
            Template::with_stored_values(&keys.text, setup.directory()).map_err(KeyError::here)?;
        Ok(Self { template, row: keys.row })
    }
}

impl Instrument for HudLine {
    fn layout() -> Layout {
        Layout::FullFrame
    }

    fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) {
        if !readings.is_hud_on() || readings.followed_entity().is_none() {
            return;
        }
        let top_left = canvas.frame_corner() * dvec2(-1.0, 1.0);
        let [x, y] = FIRST_LINE;
        let anchor = top_left + dvec2(x, y - f64::from(self.row) * LINE_SPACING);
        HudPen { canvas }.small_text(&readings.render(&self.template), anchor, Align::Left);
    }
}
