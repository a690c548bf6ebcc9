//! The HUD's moving scales: speed on the left, altitude on the right and heading along the top.

use glam::{DVec2, dvec2};
use ironbird_world::units::{METRES_PER_FOOT, MPS_PER_KNOT};

use super::pen::HudPen;
use crate::instruments::api::{Align, Readings};

/// How far the upright tapes are from the centre.
const TAPE_X: f64 = 0.72;
pub(super) const TAPE_HALF_LENGTH: f64 = 0.42;
/// An upright tape shows this many ticks above its value, and as many below.
const TICKS_EACH_WAY: f64 = 6.0;
const SPEED_TICK_KT: i64 = 5;
const ALTITUDE_TICK_FT: i64 = 100;
const HEADING_TICK_DEG: i64 = 5;
const HEADING_REACH_DEG: f64 = 25.0;

/// The side of the HUD on which an upright tape is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Left,
    Right,
}

impl Side {
    /// The point that is `outward` beyond this side's tape.
    pub(super) fn point(self, outward: f64, y: f64) -> DVec2 {
        match self {
            Self::Left => dvec2(-(TAPE_X + outward), y),
            Self::Right => dvec2(TAPE_X + outward, y),
        }
    }

    /// The alignment of text that runs outward from its anchor.
    pub(super) fn outward_align(self) -> Align {
        match self {
            Self::Left => Align::Right,
            Self::Right => Align::Left,
        }
    }
}

struct Tick {
    value: i64,
    /// How far the tick is along the tape from its middle.
    offset: f64,
    /// Every second tick is long, and has a number.
    is_major: bool,
}

/// The ticks at each multiple of `step` that is within `reach` of `value`.
fn ticks(value: f64, reach: f64, step: i64) -> impl Iterator<Item = Tick> {
    let first = ((value - reach) / step as f64).ceil() as i64;
    let count = 2 * reach as i64 / step + 1;
    (0..count).filter_map(move |index| {
        // The value of a diverged aircraft can be beyond any integer.
        let tick_value = first.saturating_add(index).saturating_mul(step);
        let share = (tick_value as f64 - value) / reach;
        let tick = Tick {
            value: tick_value,
            offset: share * TAPE_HALF_LENGTH,
            is_major: tick_value % (2 * step) == 0,
        };
        if share.abs() <= 1.0 { Some(tick) } else { None }
    })
}

/// Shows the calibrated airspeed, or else the true airspeed, or else the speed over the ground.
pub(super) fn draw_speed(pen: &mut HudPen<'_, '_>, readings: &Readings<'_>) {
    let mut draw = |speed_mps: f64, caption| {
        draw_upright(pen, Side::Left, speed_mps / MPS_PER_KNOT, SPEED_TICK_KT, caption)
    };
    if let Some(speed_mps) = readings.followed("calibrated_airspeed_mps") {
        draw(speed_mps, "CAS KT");
    } else if let Some(speed_mps) = readings.followed("airspeed_mps") {
        draw(speed_mps, "TAS KT");
    } else if let Some(speed_mps) = readings.followed("speed_mps") {
        draw(speed_mps, "GS KT");
    }
}

pub(super) fn draw_altitude(pen: &mut HudPen<'_, '_>, readings: &Readings<'_>) {
    if let Some(altitude_m) = readings.followed("altitude_msl_m") {
        draw_upright(pen, Side::Right, altitude_m / METRES_PER_FOOT, ALTITUDE_TICK_FT, "MSL FT");
    }
}

/// Draws an upright tape, with its value in a pointed box and a caption above it.
fn draw_upright(pen: &mut HudPen<'_, '_>, side: Side, value: f64, step: i64, caption: &str) {
    for tick in ticks(value, TICKS_EACH_WAY * step as f64, step) {
        let length = if tick.is_major { 0.03 } else { 0.016 };
        pen.line(&[side.point(0.0, tick.offset), side.point(length, tick.offset)]);
        let is_clear_of_box = tick.offset.abs() > 0.07;
        let is_negative_speed = side == Side::Left && tick.value < 0;
        if tick.is_major && is_clear_of_box && !is_negative_speed {
            pen.small_text(
                &tick.value.to_string(),
                side.point(0.05, tick.offset),
                side.outward_align(),
            );
        }
    }

    let tip = side.point(0.0, 0.0);
    let outline = [
        tip,
        side.point(0.04, 0.042),
        side.point(0.3, 0.042),
        side.point(0.3, -0.042),
        side.point(0.04, -0.042),
        tip,
    ];
    pen.backing(&outline[1..]);
    pen.line(&outline);
    pen.large_text(&(value.round() as i64).to_string(), side.point(0.17, 0.0));
    pen.small_text(caption, side.point(0.0, TAPE_HALF_LENGTH + 0.07), side.outward_align());
}

pub(super) fn draw_heading(pen: &mut HudPen<'_, '_>, heading_deg: f64) {
    for tick in ticks(heading_deg, HEADING_REACH_DEG, HEADING_TICK_DEG) {
        let top = if tick.is_major { 0.79 } else { 0.776 };
        pen.line(&[dvec2(tick.offset, 0.76), dvec2(tick.offset, top)]);
        let is_clear_of_box = tick.offset.abs() > 0.13;
        if tick.is_major && is_clear_of_box {
            let tens_deg = tick.value.rem_euclid(360) / 10;
            pen.small_text(&format!("{tens_deg:02}"), dvec2(tick.offset, 0.83), Align::Centre);
        }
    }

    let caret = [dvec2(-0.015, 0.725), dvec2(0.0, 0.752), dvec2(0.015, 0.725)];
    pen.line(&caret);
    let box_centre = dvec2(0.0, 0.845);
    pen.backing(&[
        dvec2(-0.09, 0.803),
        dvec2(0.09, 0.803),
        dvec2(0.09, 0.887),
        dvec2(-0.09, 0.887),
    ]);
    pen.rectangle(box_centre, dvec2(0.09, 0.042));
    pen.large_text(&format!("{:03}", heading_deg.round() as i64 % 360), box_centre);
}
