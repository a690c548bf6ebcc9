//! Marks a sensor's contacts in the view outside.

use glam::dvec2;
use ironbird_world::config::KeyError;

use super::{ContactSlots, SensorKeys, range_text};
use crate::instruments::api::{
    Align, Canvas, Colour, Instrument, InstrumentSetup, Layout, Readings,
};
use crate::instruments::style::{THIN_LINE, TINY_TEXT};

const HALF_SIZE: f64 = 0.04;
const TEXT_GAP: f64 = 0.015;

/// A diamond on each contact. Beside it are its number, its range, and its closure in knots.
pub(crate) struct ContactMarks {
    slots: ContactSlots,
    unit: String,
}

impl ContactMarks {
    pub(in crate::instruments::built_in) fn new(
        keys: SensorKeys,
        setup: &InstrumentSetup<'_>,
    ) -> Result<Self, KeyError> {
        Ok(Self { slots: ContactSlots::find(&keys, setup)?, unit: keys.unit.to_uppercase() })
    }
}

impl Instrument for ContactMarks {
    fn layout() -> Layout {
        Layout::FullFrame
    }

    fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) {
        for contact in self.slots.contacts(readings) {
            // The mark stays on its entity between two scans.
            let Some(entity) = readings.entity(contact.entity) else { continue };
            let Some(centre) = readings.project_place(entity.position()) else { continue };
            if centre.abs().cmpgt(canvas.frame_corner()).any() {
                continue;
            }
            let corners = [[0.0, 1.0], [1.0, 0.0], [0.0, -1.0], [-1.0, 0.0], [0.0, 1.0]];
            let outline = corners.map(|[x, y]| centre + dvec2(x, y) * HALF_SIZE);
            canvas.line(&outline, THIN_LINE, Colour::AMBER);

            let beside = dvec2(HALF_SIZE + TEXT_GAP, 0.0);
            let half_row = dvec2(0.0, 0.8 * TINY_TEXT);
            let mut write = |text: String, anchor, align| {
                canvas.text(&text, anchor, TINY_TEXT, align, Colour::AMBER);
            };
            write(contact.number.to_string(), centre - beside, Align::Right);
            write(
                format!("{} {}", range_text(contact.range), self.unit),
                centre + beside + half_row,
                Align::Left,
            );
            write(
                format!("{:+} KT", contact.closure_kt.round() as i64),
                centre + beside - half_row,
                Align::Left,
            );
        }
    }
}
