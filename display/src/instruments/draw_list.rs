//! Collects the shapes of one rendered frame's overlay, for egui to tessellate.
//!
//! Points are in frame units. They are measured from the centre with y up, and the unit is half of
//! the height. In a narrow window the unit shrinks, so that the HUD still fits.

use egui::{Align2, Color32, FontId, Painter, Pos2, Shape, Stroke, Vec2};
use glam::{DVec2, dvec2};

use crate::config::Size;

/// At least this many frame units are seen to each side of the centre.
const MIN_HALF_WIDTH: f64 = 1.1;
/// A thinner line would fade, as egui smooths its edges.
const MIN_LINE_WIDTH_PX: f64 = 1.1;
const OUTLINE_WIDTH_FACTOR: f32 = 2.2;
const OUTLINE_COLOUR: Color32 = Color32::from_black_alpha(110);
const TEXT_SHADOW_COLOUR: Color32 = Color32::from_black_alpha(200);
/// The size of the font, over the height of its capitals.
const FONT_SIZE_PER_CAPITAL: f64 = 1.37;
const MIN_FONT_SIZE_PX: f64 = 7.0;
const MAX_FONT_SIZE_PX: f64 = 250.0;
/// The size of the font, over the offset of its shadow.
const FONT_SIZE_PER_SHADOW_OFFSET: f32 = 18.0;

/// The colour of a line or a text, and whether it has a dark outline.
#[derive(Clone, Copy)]
pub(super) struct Pen {
    pub(super) colour: Color32,
    pub(super) is_outlined: bool,
}

pub(super) struct DrawList {
    /// Outlines go straight to the painter, so that they lie under all the other shapes.
    painter: Painter,
    shapes: Vec<Shape>,
    /// How many pixels a frame unit takes.
    pub(super) unit_px: f64,
    /// The top right corner of the rendered frame.
    pub(super) corner: DVec2,
}

impl DrawList {
    pub(super) fn new(painter: Painter, size: Size) -> Self {
        let half_size_px = dvec2(size.width.into(), size.height.into()) / 2.0;
        let unit_px = half_size_px.y.min(half_size_px.x / MIN_HALF_WIDTH);
        Self { painter, shapes: Vec::new(), unit_px, corner: half_size_px / unit_px }
    }

    pub(super) fn finish(self) {
        self.painter.extend(self.shapes);
    }

    fn to_pixels(&self, point: DVec2) -> Pos2 {
        let from_top_left = dvec2(self.corner.x + point.x, self.corner.y - point.y);
        (from_top_left * self.unit_px).as_vec2().to_array().into()
    }

    pub(super) fn line(&mut self, points: impl Iterator<Item = DVec2>, width: f64, pen: Pen) {
        let points_px: Vec<Pos2> = points.map(|point| self.to_pixels(point)).collect();
        let width_px = (width * self.unit_px).max(MIN_LINE_WIDTH_PX) as f32;
        if pen.is_outlined {
            self.painter.line(
                points_px.clone(),
                Stroke::new(width_px * OUTLINE_WIDTH_FACTOR, OUTLINE_COLOUR),
            );
        }
        self.shapes.push(Shape::line(points_px, Stroke::new(width_px, pen.colour)));
    }

    pub(super) fn convex_polygon(&mut self, points: impl Iterator<Item = DVec2>, colour: Color32) {
        let points_px = points.map(|point| self.to_pixels(point)).collect();
        self.shapes.push(Shape::convex_polygon(points_px, colour, Stroke::NONE));
    }

    pub(super) fn disc(&mut self, centre: DVec2, radius: f64, colour: Color32) {
        self.shapes.push(Shape::circle_filled(
            self.to_pixels(centre),
            (radius * self.unit_px) as f32,
            colour,
        ));
    }

    pub(super) fn text(
        &mut self,
        text: &str,
        anchor: DVec2,
        capital_height: f64,
        align: Align2,
        pen: Pen,
    ) {
        // Whole sizes keep the number of fonts that egui must rasterise small.
        let font_px = (capital_height * self.unit_px * FONT_SIZE_PER_CAPITAL)
            .round()
            .clamp(MIN_FONT_SIZE_PX, MAX_FONT_SIZE_PX) as f32;
        let one_line = text.replace(char::is_control, " ");
        let galley = self.painter.layout_no_wrap(one_line, FontId::monospace(font_px), pen.colour);
        let top_left = align.anchor_size(self.to_pixels(anchor), galley.size()).min;
        if pen.is_outlined {
            let offset_px = Vec2::splat((font_px / FONT_SIZE_PER_SHADOW_OFFSET).round().max(1.0));
            self.painter.galley_with_override_text_color(
                top_left + offset_px,
                galley.clone(),
                TEXT_SHADOW_COLOUR,
            );
        }
        self.shapes.push(Shape::galley(top_left, galley, pen.colour));
    }
}
