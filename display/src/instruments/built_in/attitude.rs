//! The attitude indicator of the followed entity.

use glam::{DVec2, dvec2};

use crate::instruments::api::{Align, Canvas, Colour, Dial, Instrument, Readings, polar};

const SKY: Colour = Colour::rgb(40, 120, 205);
const GROUND: Colour = Colour::rgb(125, 78, 36);
const RADII_PER_DEG_OF_PITCH: f64 = 0.024;
/// The horizon stops this far from the centre. A strip of the other colour stays, to show the way
/// back.
const MAX_HORIZON_OFFSET: f64 = 0.85;
/// Rungs are drawn only this near to the centre, clear of the bank scale.
const MAX_RUNG_OFFSET: f64 = 0.6;
const GROUND_ARC_STEPS: u8 = 40;
const BANK_MARKS_DEG: [i8; 11] = [-60, -45, -30, -20, -10, 0, 10, 20, 30, 45, 60];

pub(super) struct Attitude;

impl Instrument for Attitude {
    fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) {
        let mut dial = Dial::new(canvas);
        let Some(entity) = readings.followed_entity() else { return dial.cross_out() };
        let (_, attitude) = entity.pose();
        let pitch_deg =
            readings.followed("gyros.pitch_deg").unwrap_or(attitude.pitch_rad.to_degrees());
        let bank_deg =
            readings.followed("gyros.roll_deg").unwrap_or(attitude.roll_rad.to_degrees());
        draw_sky_and_ground(&mut dial, pitch_deg, bank_deg);
        draw_pitch_ladder(&mut dial, pitch_deg, bank_deg.to_radians());
        draw_bank_scale(&mut dial, bank_deg);
        draw_aeroplane(&mut dial);
    }
}

fn draw_sky_and_ground(dial: &mut Dial<'_>, pitch_deg: f64, bank_deg: f64) {
    // The ground is the segment of the face that lies below the horizon.
    let horizon_height =
        (-pitch_deg * RADII_PER_DEG_OF_PITCH).clamp(-MAX_HORIZON_OFFSET, MAX_HORIZON_OFFSET);
    let start_deg = horizon_height.acos().to_degrees();
    let sweep_deg = 360.0 - 2.0 * start_deg;
    let on_rim = |step: u8| {
        polar(start_deg + sweep_deg * f64::from(step) / f64::from(GROUND_ARC_STEPS) - bank_deg, 1.0)
    };
    let ground: Vec<DVec2> = (0..=GROUND_ARC_STEPS).map(on_rim).collect();

    dial.disc(DVec2::ZERO, 1.0, SKY);
    dial.polygon(&ground, GROUND);
    dial.line(&[on_rim(0), on_rim(GROUND_ARC_STEPS)], 0.018, Dial::MARKINGS);
}

fn draw_pitch_ladder(dial: &mut Dial<'_>, pitch_deg: f64, roll_rad: f64) {
    let rolled = |right: f64, up: f64| DVec2::from_angle(roll_rad).rotate(dvec2(right, up));
    for rung_deg in (-90..=90_i32).step_by(5) {
        let up = (f64::from(rung_deg) - pitch_deg) * RADII_PER_DEG_OF_PITCH;
        let is_shown = rung_deg != 0 && up.abs() < MAX_RUNG_OFFSET;
        if !is_shown {
            continue;
        }
        let is_numbered = rung_deg % 10 == 0;
        let half_length = if is_numbered { 0.22 } else { 0.1 };
        dial.line(&[rolled(-half_length, up), rolled(half_length, up)], 0.014, Dial::MARKINGS);
        if is_numbered {
            for right in [-0.35, 0.35] {
                dial.text(
                    &rung_deg.abs().to_string(),
                    rolled(right, up),
                    0.08,
                    Align::Centre,
                    Dial::MARKINGS,
                );
            }
        }
    }
}

fn draw_bank_scale(dial: &mut Dial<'_>, bank_deg: f64) {
    for mark_deg in BANK_MARKS_DEG {
        let angle_deg = f64::from(mark_deg) - bank_deg;
        if mark_deg % 30 == 0 {
            dial.major_tick(angle_deg, "");
        } else {
            dial.minor_tick(angle_deg);
        }
    }
    let pointer = [[0.0, 0.81], [0.06, 0.68], [-0.06, 0.68]];
    dial.polygon(&pointer, Colour::AMBER);
}

fn draw_aeroplane(dial: &mut Dial<'_>) {
    for side in [-1.0, 1.0] {
        let wing = [[0.62 * side, 0.0], [0.2 * side, 0.0], [0.2 * side, -0.09]];
        dial.line(&wing, 0.07, Dial::FACE);
        dial.line(&wing, 0.04, Colour::AMBER);
    }
    dial.disc(DVec2::ZERO, 0.035, Colour::AMBER);
}
