//! The surface on which an instrument draws, in its own units.

use std::ops::Range;

use egui::Align2;
use glam::{DVec2, dvec2};

use super::colour::Colour;
use super::draw_list::{DrawList, Pen};

/// An arc is drawn as straight pieces of at most this angle.
const MAX_ARC_STEP_DEG: f64 = 3.0;

/// Which point of a text is put at its anchor. It is always halfway up the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    /// The text starts at the anchor.
    Left,
    /// The middle of the text is at the anchor.
    Centre,
    /// The text ends at the anchor.
    Right,
}

/// The point at `radius` from the origin, and at `angle_deg` clockwise from the top.
pub fn polar(angle_deg: f64, radius: f64) -> DVec2 {
    let angle_rad = angle_deg.to_radians();
    dvec2(angle_rad.sin(), angle_rad.cos()) * radius
}

/// The surface on which an instrument draws. What is drawn later covers what was drawn before.
///
/// A point is `[x, y]` or a `DVec2`, with x to the right and y up. The origin and the unit follow
/// from the instrument's [`Layout`](crate::instrument::Layout), and widths and heights are in the
/// same unit.
/// Angles are in degrees clockwise from the top. Nothing is clipped to the instrument's room.
pub struct Canvas<'a> {
    list: &'a mut DrawList,
    /// The origin of the canvas, in frame units.
    origin: DVec2,
    /// The unit of the canvas, in frame units.
    unit: f64,
    is_outlined: bool,
}

impl<'a> Canvas<'a> {
    /// A canvas whose coordinates are frame units.
    pub(super) fn full_frame(list: &'a mut DrawList) -> Self {
        Self { list, origin: DVec2::ZERO, unit: 1.0, is_outlined: true }
    }

    /// A canvas that has its origin at a point of this one, and whose unit is `unit` of this one's.
    pub(super) fn within(&mut self, origin: DVec2, unit: f64) -> Canvas<'_> {
        Canvas {
            origin: self.origin + origin * self.unit,
            unit: unit * self.unit,
            is_outlined: self.is_outlined,
            list: self.list,
        }
    }

    /// A canvas with the same origin, on which this one's unit measures `units`.
    pub(super) fn subdivided(&mut self, units: f64) -> Canvas<'_> {
        Canvas {
            origin: self.origin,
            unit: self.unit / units,
            is_outlined: self.is_outlined,
            list: self.list,
        }
    }

    /// How many pixels the canvas's unit takes.
    pub(super) fn unit_px(&self) -> f64 {
        self.unit * self.list.unit_px
    }

    /// The top right corner of the rendered frame. On a canvas of the full frame, the bottom left
    /// corner is its negative.
    pub fn frame_corner(&self) -> DVec2 {
        (self.list.corner - self.origin) / self.unit
    }

    /// Says whether lines and text get a dark outline, so that they can be read against sky and
    /// snow. They do at first, except on a dial.
    pub fn set_outlined(&mut self, is_outlined: bool) {
        self.is_outlined = is_outlined;
    }

    /// Joins the points in order.
    pub fn line<P: Into<DVec2> + Copy>(&mut self, points: &[P], width: f64, colour: Colour) {
        let pen = self.pen(colour);
        let Self { origin, unit, .. } = *self;
        self.list.line(points.iter().map(|&point| origin + point.into() * unit), width * unit, pen);
    }

    /// Draws a line along a circle, from one angle to the other. `0.0..360.0` gives the whole
    /// circle.
    pub fn arc(
        &mut self,
        centre: impl Into<DVec2>,
        radius: f64,
        angles_deg: Range<f64>,
        width: f64,
        colour: Colour,
    ) {
        let centre = centre.into();
        let sweep_deg = (angles_deg.end - angles_deg.start).clamp(-360.0, 360.0);
        let steps = (sweep_deg.abs() / MAX_ARC_STEP_DEG).ceil() as u32;
        if steps == 0 {
            return;
        }
        let point = |step: u32| {
            centre
                + polar(angles_deg.start + sweep_deg * f64::from(step) / f64::from(steps), radius)
        };
        let points: Vec<DVec2> = (0..=steps).map(point).collect();
        self.line(&points, width, colour);
    }

    /// Fills a polygon, which must be convex.
    pub fn polygon<P: Into<DVec2> + Copy>(&mut self, points: &[P], colour: Colour) {
        let Self { origin, unit, .. } = *self;
        self.list
            .convex_polygon(points.iter().map(|&point| origin + point.into() * unit), colour.0);
    }

    /// Fills a circle.
    pub fn disc(&mut self, centre: impl Into<DVec2>, radius: f64, colour: Colour) {
        self.list.disc(self.origin + centre.into() * self.unit, radius * self.unit, colour.0);
    }

    /// Writes one line in a monospaced font. `height` is that of a capital.
    pub fn text(
        &mut self,
        text: &str,
        anchor: impl Into<DVec2>,
        height: f64,
        align: Align,
        colour: Colour,
    ) {
        let pen = self.pen(colour);
        let egui_align = match align {
            Align::Left => Align2::LEFT_CENTER,
            Align::Centre => Align2::CENTER_CENTER,
            Align::Right => Align2::RIGHT_CENTER,
        };
        self.list.text(
            text,
            self.origin + anchor.into() * self.unit,
            height * self.unit,
            egui_align,
            pen,
        );
    }

    fn pen(&self, colour: Colour) -> Pen {
        Pen { colour: colour.0, is_outlined: self.is_outlined }
    }
}
