//! Tests of the check of a show against its limits.

use glam::DVec3;
use ironbird_world::config::parse_text;
use ironbird_world::show::{Keyframe, Show, Track};

use super::*;
use crate::built_in_show::firebird;
use crate::random::uniform;

fn keyframe(time_ms: u32, position_m: [f32; 3]) -> Keyframe {
    Keyframe { time_ms, position_m, light: [0; 3] }
}

fn show(tracks: impl IntoIterator<Item = Vec<Keyframe>>) -> Show {
    let track = |keyframes| Track { name: String::new(), keyframes };
    Show { tracks: tracks.into_iter().map(track).collect() }
}

/// Checks a show against the limits that `keys` give in TOML.
fn check(show: &Show, keys: &str) -> LimitCheck {
    check_show(show, &parse_text(keys).unwrap(), &mut |_| {})
}

/// A drone's position, worked out without the code under test.
fn position_m(track: &Track, time_ms: u32) -> DVec3 {
    let position_of = |keyframe: &Keyframe| DVec3::from(keyframe.position_m.map(f64::from));
    match track.keyframes.iter().position(|keyframe| keyframe.time_ms > time_ms) {
        Some(0) => position_of(&track.keyframes[0]),
        None => position_of(track.keyframes.last().unwrap()),
        Some(next) => {
            let from = &track.keyframes[next - 1];
            let to = &track.keyframes[next];
            let fraction = f64::from(time_ms - from.time_ms) / f64::from(to.time_ms - from.time_ms);
            position_of(from).lerp(position_of(to), fraction)
        }
    }
}

/// Two seconds of a random walk in a box of 25 m, with keyframes at random times.
fn random_walk(random: &mut impl FnMut() -> f64) -> Vec<Keyframe> {
    let mut time_ms = (random() * 500.0) as u32;
    let mut position_m = std::array::from_fn(|_| random() as f32 * 25.0);
    let mut keyframes = Vec::new();
    while time_ms < 2000 {
        keyframes.push(keyframe(time_ms, position_m));
        time_ms += 100 + (random() * 600.0) as u32;
        position_m = position_m.map(|coordinate_m| coordinate_m + random() as f32 * 2.0 - 1.0);
    }
    keyframes
}

/// For each drone, how near any other comes in the first two seconds, by brute force.
fn nearest_neighbours_m(show: &Show) -> Vec<f64> {
    let mut nearest_m = vec![f64::MAX; show.tracks.len()];
    for time_ms in 0..2000 {
        let positions_m: Vec<_> =
            show.tracks.iter().map(|track| position_m(track, time_ms)).collect();
        for first in 0..positions_m.len() {
            for second in 0..first {
                let distance_m = positions_m[first].distance(positions_m[second]);
                nearest_m[first] = nearest_m[first].min(distance_m);
                nearest_m[second] = nearest_m[second].min(distance_m);
            }
        }
    }
    nearest_m
}

#[test]
fn drones_with_their_own_keyframe_times_agree_with_a_check_of_every_pair_each_millisecond() {
    const COUNT: usize = 60;

    for seed in 0..12 {
        let mut draws = 0..;
        let mut random = || uniform(seed, draws.next().unwrap());
        let show = show((0..COUNT).map(|_| random_walk(&mut random)));
        let nearest_m = nearest_neighbours_m(&show);

        let check = check(&show, "separation_m = 2.502");
        let closest = check.worst_case(Measure::Separation);
        let expected_m = nearest_m.iter().copied().fold(f64::MAX, f64::min);
        assert!((closest.value - expected_m).abs() < 1e-3, "seed {seed}");

        let time_ms = (closest.time_s * 1000.0).round() as u32;
        let pair_m = closest.members.map(|drone| position_m(&show.tracks[drone as usize], time_ms));
        assert!((pair_m[0].distance(pair_m[1]) - closest.value).abs() < 1e-3);

        let offenders: Vec<_> = (0..COUNT).filter(|&drone| nearest_m[drone] < 2.5).collect();
        assert_eq!(check.offenders(Measure::Separation).collect::<Vec<_>>(), offenders);
        assert!((1..COUNT).contains(&offenders.len()));
    }
}

#[test]
fn two_that_pass_through_each_other_between_keyframes_are_found() {
    let crossing = show([
        vec![keyframe(0, [-5.0, 0.0, 9.0]), keyframe(2000, [5.0, 0.0, 9.0])],
        vec![keyframe(0, [0.0, -5.0, 9.5]), keyframe(2000, [0.0, 5.0, 9.5])],
    ]);
    let closest = check(&crossing, "").worst_case(Measure::Separation);
    assert_eq!(closest.value, 0.5);
    assert_eq!(closest.time_s, 1.0);
    assert_eq!(closest.breaches, 2.0);
}

#[test]
fn each_limit_has_its_worst_case_and_a_cut_corner_leaves_the_fence() {
    let show = show([
        vec![
            keyframe(0, [8.0, 2.0, 0.0]),
            keyframe(1000, [8.0, 2.0, 5.0]),
            keyframe(1500, [2.0, 10.0, 5.0]),
        ],
        vec![keyframe(0, [1.0, 1.0, 0.0])],
    ]);
    let keys = "speed_mps = 19
        height_m = 5
        fence_m = [[0, 0], [12, 0], [12, 4], [4, 4], [4, 12], [0, 12]]";
    let check = check(&show, keys);
    let rounded = |number: f64| (number * 100.0).round() / 100.0;
    for (measure, value, time_s, breaches) in [
        (Measure::Speed, 20.0, 1.5, 1.0),
        (Measure::Climb, 5.0, 1.0, 1.0),
        (Measure::Acceleration, 41.23, 1.0, 1.0),
        (Measure::Height, 5.0, 1.0, 0.0),
        (Measure::Fence, 1.25, 1.23, 1.0),
    ] {
        let worst = check.worst_case(measure);
        assert_eq!(rounded(worst.value), value, "{measure:?}");
        assert_eq!(rounded(worst.time_s), time_s, "{measure:?}");
        assert_eq!(worst.breaches, breaches, "{measure:?}");
    }
}

#[test]
fn the_built_in_show_is_within_the_default_limits() {
    let check = check_show(&firebird(), &Limits::default(), &mut |_| {});
    assert!(check.passed(), "{:#?}", check.worst);
}
