//! Draws in the HUD's one colour and one width of line.

use glam::{DVec2, dvec2};

use crate::instruments::api::{Align, Canvas, Colour};
use crate::instruments::style::{LARGE_TEXT, SMALL_TEXT, THIN_LINE};

const COLOUR: Colour = Colour::GREEN;
/// This lies behind the three main readings, so that they can be read against cloud.
const BACKING: Colour = Colour::shade(120);

pub(super) struct HudPen<'a, 'c> {
    pub(super) canvas: &'a mut Canvas<'c>,
}

impl HudPen<'_, '_> {
    pub(super) fn line(&mut self, points: &[DVec2]) {
        self.canvas.line(points, THIN_LINE, COLOUR);
    }

    pub(super) fn rectangle(&mut self, centre: DVec2, half_size: DVec2) {
        // The line starts and ends in the middle of an edge, so that all four corners are joined.
        let outline = [
            dvec2(0.0, -1.0),
            dvec2(1.0, -1.0),
            dvec2(1.0, 1.0),
            dvec2(-1.0, 1.0),
            dvec2(-1.0, -1.0),
            dvec2(0.0, -1.0),
        ];
        self.line(&outline.map(|point| centre + half_size * point));
    }

    pub(super) fn dot(&mut self, centre: DVec2) {
        self.canvas.disc(centre, 0.0045, COLOUR);
    }

    /// Darkens a convex polygon.
    pub(super) fn backing(&mut self, outline: &[DVec2]) {
        self.canvas.polygon(outline, BACKING);
    }

    pub(super) fn small_text(&mut self, text: &str, anchor: DVec2, align: Align) {
        self.canvas.text(text, anchor, SMALL_TEXT, align, COLOUR);
    }

    pub(super) fn large_text(&mut self, text: &str, centre: DVec2) {
        self.canvas.text(text, centre, LARGE_TEXT, Align::Centre, COLOUR);
    }
}
