//! The built-in show: 360 drones rise into a turning globe, a double helix, a bird that beats its
//! wings, a flower and a curtain of northern lights, and land on their pads.
//!
//! Figures face a viewer who looks along x. Here y is to that viewer's right and z is up.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3};
use ironbird_world::show::{Knot, Show, Track};
use libm::{cosf, sinf};

use crate::formation::{Change, assign_many};
use crate::safety::nearest_m;

const COUNT: usize = 360;
const SAMPLE_MS: u32 = 250;
const CENTRE_M: Vec3 = Vec3::new(0.0, 0.0, 62.0);
/// Between figures no drone is faster, and none climbs or sinks faster.
const LEVEL_MPS: f32 = 8.5;
const CLIMB_MPS: f32 = 3.6;
/// A figure's own motion takes this long to start, and to stop.
const EASE_S: f32 = 3.0;

/// The place and the colour of one of a figure's points, at a time of its own.
type Figure = fn(usize, f32) -> (Vec3, Vec3);

/// Each with how long it is shown.
const PROGRAMME: [(Figure, f32); 9] = [
    (pads, 2.0),
    (canopy, 0.0),
    (globe, 16.0),
    (helix, 16.0),
    (bird, 22.0),
    (flower, 16.0),
    (curtain, 18.0),
    (canopy, 0.0),
    (pads, 2.0),
];

fn round(angle_rad: f32) -> Vec2 {
    Vec2::new(cosf(angle_rad), sinf(angle_rad))
}

/// From 0 to 1 and back in each turn.
fn swell(turns: f32) -> f32 {
    0.5 - 0.5 * cosf(TAU * turns)
}

/// Through the colours in turn, as `share` goes from 0 to 1.
fn blend(colours: &[[f32; 3]], share: f32) -> Vec3 {
    let along = share.clamp(0.0, 0.9999) * (colours.len() - 1) as f32;
    Vec3::from(colours[along as usize]).lerp(colours[along as usize + 1].into(), along.fract())
}

fn pads(index: usize, _: f32) -> (Vec3, Vec3) {
    let (row, column) = ((index / 24) as f32 - 7.0, (index % 24) as f32 - 11.5);
    (Vec3::new(row * 3.0, column * 3.0, 0.0), Vec3::new(1.0, 0.62, 0.25))
}

fn canopy(index: usize, _: f32) -> (Vec3, Vec3) {
    let pad_m = pads(index, 0.0).0;
    (pad_m + Vec3::Z * 10.0, blend(&[[1.0, 0.75, 0.4], [1.0, 0.3, 0.5]], pad_m.length() / 40.0))
}

fn globe(index: usize, time_s: f32) -> (Vec3, Vec3) {
    let up = (2.0 * index as f32 + 1.0) / COUNT as f32 - 1.0;
    let level = round(2.399_963 * index as f32 + 0.14 * time_s) * (1.0 - up * up).sqrt();
    let colours = [[0.1, 0.25, 1.0], [0.0, 0.85, 1.0], [0.9, 1.0, 1.0], [0.75, 0.2, 1.0]];
    (
        level.extend(up) * 30.0 + CENTRE_M,
        blend(&colours, swell(0.3 * up + 0.15 * level.y - time_s / 8.0)),
    )
}

fn helix(index: usize, time_s: f32) -> (Vec3, Vec3) {
    const STRANDS: usize = 144;
    const RUNG: usize = 9;
    let (along, across) = match index.checked_sub(STRANDS) {
        None => ((index / 2) as f32, (index % 2) as f32 * 2.0 - 1.0),
        Some(rest) => ((rest / RUNG) as f32 * 3.0 + 1.0, ((rest % RUNG) as f32 - 4.0) / 5.0),
    };
    let share = along / (STRANDS / 2 - 1) as f32;
    let out = round(TAU * 1.75 * share + 0.22 * time_s) * across * 17.0;
    let colours = [[1.0, 0.1, 0.55], [0.55, 0.3, 1.0], [0.0, 0.9, 1.0]];
    let glow = if index < STRANDS { 1.0 } else { 0.35 + 0.65 * swell(2.0 * share - time_s / 3.0) };
    (
        Vec3::new(out.x, (share - 0.5) * 132.0, out.y) + CENTRE_M,
        blend(&colours, across / 2.0 + 0.5) * glow,
    )
}

fn bird(index: usize, time_s: f32) -> (Vec3, Vec3) {
    const FEATHER: usize = 8;
    const WING: usize = 17 * FEATHER;
    const TAIL: usize = 5 * 9;
    /// How many points each row of the body has, from the tail up to the crown.
    const BODY: [usize; 14] = [2, 3, 4, 4, 5, 5, 4, 3, 2, 2, 3, 3, 2, 1];
    let fire = |share| blend(&[[1.0, 0.95, 0.6], [1.0, 0.55, 0.05], [1.0, 0.08, 0.05]], share);
    let beat = |lag: f32| sinf(TAU * (time_s / 7.5 - lag));
    let (flat, depth_m, colour) = if index < 2 * WING {
        let (side, own) = ((index / WING) as f32 * 2.0 - 1.0, index % WING);
        let (span, along) = ((own / FEATHER) as f32 / 16.0, (own % FEATHER) as f32);
        let bone = Vec2::new(9.0 + 45.0 * span, 5.0 + 19.0 * sinf(span * PI * 0.5));
        let point = bone + round(PI * (0.29 * span * span - 0.5)) * along * (2.5 + 0.7 * span);
        let shoulder = Vec2::new(9.0, 5.0);
        let point = shoulder + round(0.05 * beat(0.12 * span)).rotate(point - shoulder);
        (
            point * Vec2::new(side, 1.0),
            4.0 * span * beat(0.25),
            fire(along / 7.0 * (0.7 + 0.3 * swell(time_s / 2.5 - span))),
        )
    } else if let Some(own) = (index - 2 * WING).checked_sub(TAIL) {
        let before = |row: usize| BODY[..row].iter().sum::<usize>();
        let row = (0..BODY.len()).rfind(|&row| before(row) <= own).unwrap_or(0);
        let across = (own - before(row)) as f32 - (BODY[row] - 1) as f32 / 2.0;
        (Vec2::new(across * 2.6, row as f32 * 2.6 - 13.0), 0.0, fire(0.45 - row as f32 / 30.0))
    } else {
        let (plume, along) =
            (((index - 2 * WING) / 9) as f32 - 2.0, ((index - 2 * WING) % 9) as f32);
        let sway = 0.16 * along * beat(along / 14.0);
        let point = Vec2::new(
            plume * (2.6 + 0.075 * along * along) + sway,
            0.5 * plume.abs() - 17.0 - 2.9 * along,
        );
        (point, 0.0, blend(&[[1.0, 0.5, 0.05], [1.0, 0.1, 0.3], [0.55, 0.15, 1.0]], along / 8.0))
    };
    (Vec3::new(depth_m, flat.x, flat.y + 2.0) + CENTRE_M, colour)
}

fn flower(index: usize, time_s: f32) -> (Vec3, Vec3) {
    let (out, angle_rad) = (((index as f32 + 0.5) / COUNT as f32).sqrt(), 2.399_963 * index as f32);
    let petal = swell(angle_rad * 8.0 / TAU);
    let flat = round(angle_rad + 0.06 * time_s) * out * (38.0 + 7.0 * petal * out * out);
    let colours = [[1.0, 0.9, 0.3], [1.0, 0.35, 0.2], [1.0, 0.1, 0.6], [0.4, 0.2, 1.0]];
    let glow = 0.3 + 0.7 * swell(angle_rad * 5.0 / TAU + 1.5 * out - time_s / 2.5);
    (Vec3::new(-14.0 * out * out, flat.x, flat.y) + CENTRE_M, blend(&colours, out) * glow)
}

fn curtain(index: usize, time_s: f32) -> (Vec3, Vec3) {
    let (along, up) = ((index / 9) as f32 / 39.0, (index % 9) as f32 / 8.0);
    let fold = round(TAU * (1.4 * along - time_s / 16.0));
    let ray = swell(5.0 * along + time_s / 7.0);
    let colours = [[0.6, 1.0, 0.7], [0.0, 1.0, 0.4], [0.0, 0.6, 0.9], [0.6, 0.1, 0.9]];
    let place_m = Vec3::new(9.0 * fold.x, (along - 0.5) * 124.0, 7.0 * fold.y + up * 34.0 - 18.0);
    (place_m + CENTRE_M, blend(&colours, up) * (1.0 - 0.7 * up * ray))
}

/// A figure's own time, which starts and stops gently.
fn eased_s(time_s: f32, shown_s: f32) -> f32 {
    let (starting, stopping) = (time_s.min(EASE_S), (time_s - shown_s + EASE_S).max(0.0));
    time_s - starting + (starting * starting - stopping * stopping) / (2.0 * EASE_S)
}

fn add(show: &mut Show, at: impl Fn(usize) -> (Vec3, Vec3)) {
    for (drone, track) in show.tracks.iter_mut().enumerate() {
        let (time_ms, (place_m, colour)) = (track.knots.len() as u32 * SAMPLE_MS, at(drone));
        let light = (colour * 255.0).round().to_array().map(|part| part as u8);
        track.knots.push(Knot { time_ms, position_m: [place_m.x, -place_m.y, place_m.z], light });
    }
}

fn samples(duration_s: f32) -> impl Iterator<Item = f32> {
    (1..=(duration_s * 1000.0) as u32 / SAMPLE_MS)
        .map(|sample| (sample * SAMPLE_MS) as f32 / 1000.0)
}

/// The whole show, which keeps the default limits.
pub fn firebird() -> Show {
    let tracks =
        (1..=COUNT).map(|number| Track { name: format!("Drone {number}"), knots: Vec::new() });
    let mut show = Show { tracks: tracks.collect() };
    let mut before: Vec<_> = (0..COUNT).map(|index| pads(index, 0.0)).collect();
    add(&mut show, |drone| before[drone]);
    for (figure, shown_s) in PROGRAMME {
        let from_m: Vec<_> = before.iter().map(|own| own.0).collect();
        let points_m: Vec<_> = (0..COUNT).map(|index| figure(index, 0.0).0).collect();
        let mut to_m = points_m.clone();
        assign_many(&from_m, &mut to_m, nearest_m(&from_m).min(nearest_m(&points_m)) * 1.4);
        let parts: Vec<_> = to_m
            .iter()
            .flat_map(|place| points_m.iter().position(|point| point == place))
            .collect();

        let least_s = |(from, to): (&Vec3, &Vec3)| {
            ((to - from).truncate().length() / LEVEL_MPS).max((to.z - from.z).abs() / CLIMB_MPS)
        };
        let duration_s = (1.875 * from_m.iter().zip(&to_m).map(least_s).fold(0.0, f32::max)).ceil();
        let change = Change { duration_s: duration_s.into(), ..Change::default() };
        for time_s in samples(duration_s) {
            let share = change.progress(time_s.into())[0] as f32;
            add(&mut show, |drone| {
                // On the way they dim a little, and twinkle.
                let twinkle = 1.0 - swell(share) * 0.7 * swell(time_s / 1.5 + drone as f32 * 0.618);
                (
                    from_m[drone].lerp(to_m[drone], share),
                    before[drone].1.lerp(figure(parts[drone], 0.0).1, share) * twinkle,
                )
            });
        }
        let at = |drone: usize, time_s| {
            figure(parts[drone], if shown_s > EASE_S { eased_s(time_s, shown_s) } else { 0.0 })
        };
        samples(shown_s).for_each(|time_s| add(&mut show, |drone| at(drone, time_s)));
        before = (0..COUNT).map(|drone| at(drone, shown_s)).collect();
    }
    show
}
