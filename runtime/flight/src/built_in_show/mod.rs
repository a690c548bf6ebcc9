//! The built-in show: 360 drones rise into a turning globe, a double helix, a bird that beats its
//! wings, a flower and a curtain of northern lights, and land on their pads.

mod figures;

use figures::{DRONE_COUNT, Figure, Pixel, pulse};
use glam::Vec3;
use ironbird_world::show::{Keyframe, Show, Track};

use crate::formation::{PEAK_RATE, Transition, assign_many};
use crate::pair_index::min_distance_m;

const KEYFRAME_INTERVAL_MS: u32 = 250;
/// Between figures, no drone has a greater level speed than this.
const MAX_LEVEL_MPS: f32 = 8.5;
/// Between figures, no drone climbs or sinks faster than this.
const MAX_CLIMB_MPS: f32 = 3.6;
/// A figure's own motion takes this long to start, and to stop.
const EASE_S: f32 = 3.0;

/// One figure of the show, and how long it is shown.
struct Scene {
    figure: Figure,
    duration_s: f32,
}

const SCENES: [Scene; 9] = [
    Scene { figure: figures::pads, duration_s: 2.0 },
    Scene { figure: figures::canopy, duration_s: 0.0 },
    Scene { figure: figures::globe, duration_s: 16.0 },
    Scene { figure: figures::helix, duration_s: 16.0 },
    Scene { figure: figures::bird, duration_s: 22.0 },
    Scene { figure: figures::flower, duration_s: 16.0 },
    Scene { figure: figures::curtain, duration_s: 18.0 },
    Scene { figure: figures::canopy, duration_s: 0.0 },
    Scene { figure: figures::pads, duration_s: 2.0 },
];

/// The whole built-in show, which keeps the default limits.
pub fn firebird() -> Show {
    let track = |number| Track { name: format!("Drone {number}"), keyframes: Vec::new() };
    let mut show = Show { tracks: (1..=DRONE_COUNT).map(track).collect() };
    let mut drones: Vec<_> = (0..DRONE_COUNT).map(|point| figures::pads(point, 0.0)).collect();
    add_keyframes(&mut show, &drones);
    for scene in SCENES {
        let points = assign_points(&drones, scene.figure);
        add_transition(&mut show, &drones, &scene.pixels(&points, 0.0));
        for time_s in keyframe_times_s(scene.duration_s) {
            add_keyframes(&mut show, &scene.pixels(&points, time_s));
        }
        drones = scene.pixels(&points, scene.duration_s);
    }
    show
}

impl Scene {
    /// The drones that fly these `points` of the figure, `time_s` into the scene.
    fn pixels(&self, points: &[usize], time_s: f32) -> Vec<Pixel> {
        points.iter().map(|&point| (self.figure)(point, self.figure_time_s(time_s))).collect()
    }

    /// The figure's own time, which starts and stops gently. A short scene stands still.
    fn figure_time_s(&self, time_s: f32) -> f32 {
        if self.duration_s <= EASE_S {
            return 0.0;
        }
        let starting_s = time_s.min(EASE_S);
        let stopping_s = (time_s - self.duration_s + EASE_S).max(0.0);
        time_s - starting_s + (starting_s * starting_s - stopping_s * stopping_s) / (2.0 * EASE_S)
    }
}

/// For each drone, the point of `figure` that it can reach without coming near another.
fn assign_points(drones: &[Pixel], figure: Figure) -> Vec<usize> {
    /// Pairs are kept apart with this much to spare, over the least gap of the two figures.
    const GAP_MARGIN: f32 = 1.4;

    let from_m: Vec<_> = drones.iter().map(|drone| drone.position_m).collect();
    let points_m: Vec<_> = (0..DRONE_COUNT).map(|point| figure(point, 0.0).position_m).collect();
    let gap_m = min_distance_m(&from_m).min(min_distance_m(&points_m));
    let mut to_m = points_m.clone();
    assign_many(&from_m, &mut to_m, gap_m * GAP_MARGIN);
    to_m.iter().filter_map(|goal_m| points_m.iter().position(|point_m| point_m == goal_m)).collect()
}

/// Adds the flight from one figure to the next, in a whole number of seconds.
fn add_transition(show: &mut Show, from: &[Pixel], to: &[Pixel]) {
    let moves_m = from.iter().zip(to).map(|(from, to)| to.position_m - from.position_m);
    let time_at_top_speed_s = |move_m: Vec3| {
        (move_m.truncate().length() / MAX_LEVEL_MPS).max(move_m.z.abs() / MAX_CLIMB_MPS)
    };
    let duration_s =
        (PEAK_RATE as f32 * moves_m.map(time_at_top_speed_s).fold(0.0, f32::max)).ceil();
    let transition = Transition { duration_s: duration_s.into(), ..Transition::default() };
    for time_s in keyframe_times_s(duration_s) {
        let fraction = transition.fraction(time_s.into()) as f32;
        let mut drones = Vec::new();
        for (drone, (from, to)) in from.iter().zip(to).enumerate() {
            // On the way the lights dim a little, and twinkle.
            let brightness =
                1.0 - pulse(fraction) * 0.7 * pulse(time_s / 1.5 + drone as f32 * 0.618);
            drones.push(Pixel {
                position_m: from.position_m.lerp(to.position_m, fraction),
                colour: from.colour.lerp(to.colour, fraction) * brightness,
            });
        }
        add_keyframes(show, &drones);
    }
}

/// Gives each drone's track its next keyframe.
fn add_keyframes(show: &mut Show, drones: &[Pixel]) {
    for (track, Pixel { position_m, colour }) in show.tracks.iter_mut().zip(drones) {
        track.keyframes.push(Keyframe {
            time_ms: track.keyframes.len() as u32 * KEYFRAME_INTERVAL_MS,
            // A show's y is to the left.
            position_m: [position_m.x, -position_m.y, position_m.z],
            light: (*colour * 255.0).round().to_array().map(|part| part as u8),
        });
    }
}

/// The times of the keyframes in a part of the show, counted from the part's start.
fn keyframe_times_s(duration_s: f32) -> impl Iterator<Item = f32> {
    let count = (duration_s * 1000.0) as u32 / KEYFRAME_INTERVAL_MS;
    (1..=count).map(|number| (number * KEYFRAME_INTERVAL_MS) as f32 / 1000.0)
}
