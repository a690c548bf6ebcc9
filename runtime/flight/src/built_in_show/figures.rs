//! The figures of the built-in show. Their numbers were chosen by eye.
//!
//! A figure faces a viewer who looks along x. Here y is to that viewer's right and z is up.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3};
use libm::{cosf, sinf};

pub(super) const DRONE_COUNT: usize = 360;
const CENTRE_M: Vec3 = Vec3::new(0.0, 0.0, 62.0);
/// Points that each turn on by this angle fill a disc or a sphere evenly.
const GOLDEN_ANGLE_RAD: f32 = 2.399_963;

/// One point of a figure at one moment.
#[derive(Clone, Copy)]
pub(super) struct Pixel {
    pub(super) position_m: Vec3,
    /// Red, green and blue, from 0 to 1.
    pub(super) colour: Vec3,
}

/// Gives one of a figure's points, by its index and the figure's own time in seconds.
pub(super) type Figure = fn(usize, f32) -> Pixel;

fn unit_vector(angle_rad: f32) -> Vec2 {
    Vec2::new(cosf(angle_rad), sinf(angle_rad))
}

/// Goes smoothly from 0 to 1 and back in each turn.
pub(super) fn pulse(turns: f32) -> f32 {
    0.5 - 0.5 * cosf(TAU * turns)
}

/// Goes through the colours in turn, as `fraction` goes from 0 to 1.
fn gradient(colours: &[[f32; 3]], fraction: f32) -> Vec3 {
    let along = fraction.clamp(0.0, 0.9999) * (colours.len() - 1) as f32;
    let index = along as usize;
    Vec3::from(colours[index]).lerp(colours[index + 1].into(), along.fract())
}

/// The launch pads, in 15 rows of 24.
pub(super) fn pads(point: usize, _time_s: f32) -> Pixel {
    const COLUMNS: usize = 24;
    const SPACING_M: f32 = 3.0;

    let row = (point / COLUMNS) as f32 - 7.0;
    let column = (point % COLUMNS) as f32 - 11.5;
    Pixel {
        position_m: Vec3::new(row * SPACING_M, column * SPACING_M, 0.0),
        colour: Vec3::new(1.0, 0.62, 0.25),
    }
}

/// The grid of the pads, 10 m up.
pub(super) fn canopy(point: usize, _time_s: f32) -> Pixel {
    let pad_m = pads(point, 0.0).position_m;
    Pixel {
        position_m: pad_m + Vec3::Z * 10.0,
        colour: gradient(&[[1.0, 0.75, 0.4], [1.0, 0.3, 0.5]], pad_m.length() / 40.0),
    }
}

/// A Fibonacci sphere that turns about the vertical.
pub(super) fn globe(point: usize, time_s: f32) -> Pixel {
    const RADIUS_M: f32 = 30.0;

    let up = (2.0 * point as f32 + 1.0) / DRONE_COUNT as f32 - 1.0;
    let level =
        unit_vector(GOLDEN_ANGLE_RAD * point as f32 + 0.14 * time_s) * (1.0 - up * up).sqrt();
    let colours = [[0.1, 0.25, 1.0], [0.0, 0.85, 1.0], [0.9, 1.0, 1.0], [0.75, 0.2, 1.0]];
    Pixel {
        position_m: level.extend(up) * RADIUS_M + CENTRE_M,
        colour: gradient(&colours, pulse(0.3 * up + 0.15 * level.y - time_s / 8.0)),
    }
}

/// A double helix that lies across the view and turns about its axis. The points of its two strands
/// come first, and then those of its rungs.
pub(super) fn helix(point: usize, time_s: f32) -> Pixel {
    const STRAND_POINTS: usize = 144;
    const RUNG_POINTS: usize = 9;
    const RADIUS_M: f32 = 17.0;
    const LENGTH_M: f32 = 132.0;

    // `step` counts along the axis, and `across` goes from -1 on one strand to 1 on the other.
    let step;
    let across;
    if let Some(rung_point) = point.checked_sub(STRAND_POINTS) {
        step = (rung_point / RUNG_POINTS) as f32 * 3.0 + 1.0;
        across = ((rung_point % RUNG_POINTS) as f32 - 4.0) / 5.0;
    } else {
        step = (point / 2) as f32;
        across = (point % 2) as f32 * 2.0 - 1.0;
    }
    let along = step / (STRAND_POINTS / 2 - 1) as f32;
    let radial_m = unit_vector(TAU * 1.75 * along + 0.22 * time_s) * across * RADIUS_M;
    let colours = [[1.0, 0.1, 0.55], [0.55, 0.3, 1.0], [0.0, 0.9, 1.0]];
    let brightness =
        if point < STRAND_POINTS { 1.0 } else { 0.35 + 0.65 * pulse(2.0 * along - time_s / 3.0) };
    Pixel {
        position_m: Vec3::new(radial_m.x, (along - 0.5) * LENGTH_M, radial_m.y) + CENTRE_M,
        colour: gradient(&colours, across / 2.0 + 0.5) * brightness,
    }
}

const FEATHER_POINTS: usize = 8;
const WING_POINTS: usize = 17 * FEATHER_POINTS;
const PLUME_POINTS: usize = 9;
const TAIL_POINTS: usize = 5 * PLUME_POINTS;

/// A bird that beats its wings. The points of its wings come first, then its tail, then its body.
pub(super) fn bird(point: usize, time_s: f32) -> Pixel {
    let part = if point < 2 * WING_POINTS {
        bird_wing(point, time_s)
    } else if point < 2 * WING_POINTS + TAIL_POINTS {
        bird_tail(point - 2 * WING_POINTS, time_s)
    } else {
        bird_body(point - 2 * WING_POINTS - TAIL_POINTS)
    };
    let raised_m = part.position_m.with_z(part.position_m.z + 2.0);
    Pixel { position_m: raised_m + CENTRE_M, colour: part.colour }
}

fn fire(fraction: f32) -> Vec3 {
    gradient(&[[1.0, 0.95, 0.6], [1.0, 0.55, 0.05], [1.0, 0.08, 0.05]], fraction)
}

/// The wing beat, from -1 to 1, for a part that lags by this many turns.
fn wing_beat(time_s: f32, lag: f32) -> f32 {
    sinf(TAU * (time_s / 7.5 - lag))
}

fn bird_wing(point: usize, time_s: f32) -> Pixel {
    const SHOULDER_M: Vec2 = Vec2::new(9.0, 5.0);

    let side = (point / WING_POINTS) as f32 * 2.0 - 1.0;
    let wing_point = point % WING_POINTS;
    let spanwise = (wing_point / FEATHER_POINTS) as f32 / 16.0;
    let along_feather = (wing_point % FEATHER_POINTS) as f32;
    let bone_m = SHOULDER_M + Vec2::new(45.0 * spanwise, 19.0 * sinf(spanwise * PI * 0.5));
    let feather_direction = unit_vector(PI * (0.29 * spanwise * spanwise - 0.5));
    let at_rest_m = bone_m + feather_direction * along_feather * (2.5 + 0.7 * spanwise);
    let flap = unit_vector(0.05 * wing_beat(time_s, 0.12 * spanwise));
    let flapped_m = SHOULDER_M + flap.rotate(at_rest_m - SHOULDER_M);
    Pixel {
        position_m: Vec3::new(
            4.0 * spanwise * wing_beat(time_s, 0.25),
            flapped_m.x * side,
            flapped_m.y,
        ),
        colour: fire(along_feather / 7.0 * (0.7 + 0.3 * pulse(time_s / 2.5 - spanwise))),
    }
}

fn bird_tail(point: usize, time_s: f32) -> Pixel {
    let plume = (point / PLUME_POINTS) as f32 - 2.0;
    let along = (point % PLUME_POINTS) as f32;
    let sway_m = 0.16 * along * wing_beat(time_s, along / 14.0);
    let right_m = plume * (2.6 + 0.075 * along * along) + sway_m;
    let up_m = 0.5 * plume.abs() - 17.0 - 2.9 * along;
    Pixel {
        position_m: Vec3::new(0.0, right_m, up_m),
        colour: gradient(&[[1.0, 0.5, 0.05], [1.0, 0.1, 0.3], [0.55, 0.15, 1.0]], along / 8.0),
    }
}

fn bird_body(point: usize) -> Pixel {
    /// How many points each row of the body has, from the tail up to the crown.
    const ROW_LENGTHS: [usize; 14] = [2, 3, 4, 4, 5, 5, 4, 3, 2, 2, 3, 3, 2, 1];
    const SPACING_M: f32 = 2.6;

    let mut row = 0;
    let mut column = point;
    while column >= ROW_LENGTHS[row] {
        column -= ROW_LENGTHS[row];
        row += 1;
    }
    let across = column as f32 - (ROW_LENGTHS[row] - 1) as f32 / 2.0;
    Pixel {
        position_m: Vec3::new(0.0, across * SPACING_M, row as f32 * SPACING_M - 13.0),
        colour: fire(0.45 - row as f32 / 30.0),
    }
}

/// A cupped flower of eight petals, whose points lie as a sunflower's seeds do.
pub(super) fn flower(point: usize, time_s: f32) -> Pixel {
    let radius = ((point as f32 + 0.5) / DRONE_COUNT as f32).sqrt();
    let angle_rad = GOLDEN_ANGLE_RAD * point as f32;
    let petal = pulse(angle_rad * 8.0 / TAU);
    let face_m =
        unit_vector(angle_rad + 0.06 * time_s) * radius * (38.0 + 7.0 * petal * radius * radius);
    let colours = [[1.0, 0.9, 0.3], [1.0, 0.35, 0.2], [1.0, 0.1, 0.6], [0.4, 0.2, 1.0]];
    let brightness = 0.3 + 0.7 * pulse(angle_rad * 5.0 / TAU + 1.5 * radius - time_s / 2.5);
    Pixel {
        position_m: Vec3::new(-14.0 * radius * radius, face_m.x, face_m.y) + CENTRE_M,
        colour: gradient(&colours, radius) * brightness,
    }
}

/// A curtain of northern lights, in 40 columns of 9, with folds that travel along it.
pub(super) fn curtain(point: usize, time_s: f32) -> Pixel {
    let along = (point / 9) as f32 / 39.0;
    let up = (point % 9) as f32 / 8.0;
    let fold = unit_vector(TAU * (1.4 * along - time_s / 16.0));
    let ray = pulse(5.0 * along + time_s / 7.0);
    let colours = [[0.6, 1.0, 0.7], [0.0, 1.0, 0.4], [0.0, 0.6, 0.9], [0.6, 0.1, 0.9]];
    let offset_m = Vec3::new(9.0 * fold.x, (along - 0.5) * 124.0, 7.0 * fold.y + up * 34.0 - 18.0);
    Pixel {
        position_m: offset_m + CENTRE_M,
        colour: gradient(&colours, up) * (1.0 - 0.7 * up * ray),
    }
}
