//! The face of a round instrument, with its marks and needles.

use std::ops::{Deref, DerefMut};

use glam::{DVec2, dvec2};
use ironbird_world::number_format::fixed;

use super::canvas::{Align, Canvas, polar};
use super::colour::Colour;
use super::scale::Scale;

const BEZEL_COLOUR: Colour = Colour::grey(52);
/// The outer radius of the bezel, in radii of the face.
const BEZEL_RADIUS: f64 = 1.06;
const MAX_TITLE_CHARACTERS: usize = 14;
/// A mark that rounding has put this share of a step beyond the end of a scale is still drawn.
const MARK_TOLERANCE: f64 = 1e-6;

/// The face of a round instrument. It is also a [`Canvas`], whose origin is the face's centre and
/// whose unit is the face's radius.
pub struct Dial<'a> {
    canvas: Canvas<'a>,
}

impl<'a> Dial<'a> {
    /// The colour of the face.
    pub const FACE: Colour = Colour::grey(8);
    /// The colour of marks, numbers and needles.
    pub const MARKINGS: Colour = Colour::grey(235);

    /// Draws a bezel and a blank face, which together fill a square instrument's room.
    pub fn new(canvas: &'a mut Canvas<'_>) -> Self {
        let mut face = canvas.subdivided(BEZEL_RADIUS);
        face.set_outlined(false);
        face.disc(DVec2::ZERO, BEZEL_RADIUS, BEZEL_COLOUR);
        face.disc(DVec2::ZERO, 1.0, Self::FACE);
        Self { canvas: face }
    }

    /// Draws a short mark at the rim.
    pub fn minor_tick(&mut self, angle_deg: f64) {
        self.line(&[polar(angle_deg, 0.89), polar(angle_deg, 0.97)], 0.014, Self::MARKINGS);
    }

    /// Draws a long mark at the rim, with a label inside it. The label may be empty.
    pub fn major_tick(&mut self, angle_deg: f64, label: &str) {
        self.line(&[polar(angle_deg, 0.82), polar(angle_deg, 0.97)], 0.026, Self::MARKINGS);
        // At the sides of the face, a long label must stand further in to clear its mark.
        let inset = 0.035 * label.len() as f64 * angle_deg.to_radians().sin().abs();
        let height = if label.len() > 3 { 0.085 } else { 0.11 };
        self.text(label, polar(angle_deg, 0.71 - inset), height, Align::Centre, Self::MARKINGS);
    }

    /// Writes a small, dim text on the face, such as a title or a unit. It is centred at the height
    /// `y`.
    pub fn caption(&mut self, text: &str, y: f64) {
        self.text(text, dvec2(0.0, y), 0.075, Align::Centre, Colour::grey(150));
    }

    /// Writes a value in large figures. They are centred at the height `y`.
    pub fn readout(&mut self, text: &str, y: f64) {
        self.text(text, dvec2(0.0, y), 0.13, Align::Centre, Self::MARKINGS);
    }

    /// Draws a needle with its hub. A length of 0.86 reaches the marks.
    pub fn needle(&mut self, angle_deg: f64, length: f64, half_width: f64) {
        let along = polar(angle_deg, 1.0);
        let aside = polar(angle_deg + 90.0, half_width);
        let shoulder = along * length * 0.75;
        let tail = along * 0.12;
        let outline = [
            along * length,
            shoulder + aside,
            aside * 0.6 - tail,
            -aside * 0.6 - tail,
            shoulder - aside,
        ];
        self.polygon(&outline, Self::MARKINGS);
        self.disc(DVec2::ZERO, 0.07, BEZEL_COLOUR);
    }

    /// Draws a red cross over the face, to show that the instrument has no value.
    pub fn cross_out(&mut self) {
        for angle_deg in [45.0, 135.0] {
            self.line(&[polar(angle_deg, 0.9), polar(angle_deg, -0.9)], 0.06, Colour::RED);
        }
    }

    /// Draws a whole gauge: a scale with round numbers, a title, a unit, and the value both as a
    /// needle and in figures. With no value, or a scale that does not rise, it is crossed out.
    pub fn gauge(&mut self, title: &str, unit: &str, scale: Scale, value: Option<f64>) {
        if !scale.can_be_drawn() {
            return self.cross_out();
        }
        let step = scale.major_step();
        let decimals = (-step.log10()).ceil().clamp(0.0, 6.0) as u8;
        let first_half_step = (2.0 * scale.low / step - MARK_TOLERANCE).ceil() as i64;
        let last_half_step = (2.0 * scale.high / step + MARK_TOLERANCE).floor() as i64;
        for half_steps in first_half_step..=last_half_step {
            let mark = half_steps as f64 * step / 2.0;
            if half_steps % 2 == 0 {
                self.major_tick(scale.angle_deg(mark), &fixed(mark, decimals));
            } else {
                self.minor_tick(scale.angle_deg(mark));
            }
        }
        let short_title: String = title.chars().take(MAX_TITLE_CHARACTERS).collect();
        self.caption(&short_title, 0.3);
        self.caption(unit, -0.84);

        let Some(value) = value else { return self.cross_out() };
        let readout_decimals = if step < 10.0 { decimals + 1 } else { decimals };
        self.readout(&fixed(value, readout_decimals), -0.66);
        self.needle(scale.angle_deg(value), 0.86, 0.035);
    }
}

impl<'a> Deref for Dial<'a> {
    type Target = Canvas<'a>;

    fn deref(&self) -> &Canvas<'a> {
        &self.canvas
    }
}

impl DerefMut for Dial<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.canvas
    }
}
