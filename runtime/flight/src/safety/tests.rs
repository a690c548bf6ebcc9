use glam::DVec3;
use ironbird_world::config::parse_text;
use ironbird_world::show::{Knot, Show, Track};

use super::*;
use crate::wind::uniform;

fn show(tracks: impl IntoIterator<Item = Vec<(u32, [f32; 3])>>) -> Show {
    let knot = |(time_ms, position_m)| Knot { time_ms, position_m, light: [0; 3] };
    let track =
        |knots: Vec<_>| Track { name: String::new(), knots: knots.into_iter().map(knot).collect() };
    Show { tracks: tracks.into_iter().map(track).collect() }
}

fn limits(keys: &str) -> Limits {
    parse_text(keys).unwrap()
}

fn position_m(track: &Track, time_ms: u32) -> DVec3 {
    let at = |knot: &Knot| DVec3::from(knot.position_m.map(f64::from));
    match track.knots.iter().position(|knot| knot.time_ms > time_ms) {
        Some(0) => at(&track.knots[0]),
        None => at(track.knots.last().unwrap()),
        Some(next) => {
            let (from, to) = (&track.knots[next - 1], &track.knots[next]);
            at(from).lerp(
                at(to),
                f64::from(time_ms - from.time_ms) / f64::from(to.time_ms - from.time_ms),
            )
        }
    }
}

#[test]
fn drones_with_their_own_sample_times_agree_with_a_look_at_every_pair_each_millisecond() {
    for seed in 0..12 {
        let mut draws = 0..;
        let mut next = || uniform(seed, draws.next().unwrap());
        let mut track = |_| {
            let (mut time_ms, mut place_m) = (
                (next() * 500.0) as u32,
                [next(), next(), next()].map(|share| share as f32 * 25.0),
            );
            let mut knots = Vec::new();
            while time_ms < 2000 {
                knots.push((time_ms, place_m));
                (time_ms, place_m) = (
                    time_ms + 100 + (next() * 600.0) as u32,
                    place_m.map(|old| old + next() as f32 * 2.0 - 1.0),
                );
            }
            knots
        };
        let show = show((0..60).map(&mut track).collect::<Vec<_>>());
        let mut nearest_m = vec![f64::MAX; 60];
        for time_ms in 0..2000 {
            let places_m: Vec<_> =
                show.tracks.iter().map(|track| position_m(track, time_ms)).collect();
            for (a, b) in (0..60).flat_map(|a| (0..60).map(move |b| (a, b))).filter(|(a, b)| a != b)
            {
                nearest_m[a] = nearest_m[a].min(places_m[a].distance(places_m[b]));
            }
        }
        let survey = check(&show, &limits("separation_m = 2.502"), &mut |_| {});
        let closest = survey.worst[Measure::Separation as usize];
        assert!(
            (closest.value - nearest_m.iter().copied().fold(f64::MAX, f64::min)).abs() < 1e-3,
            "seed {seed}"
        );
        let [a, b] = closest.who.map(|who| {
            position_m(&show.tracks[who as usize], (closest.time_s * 1000.0).round() as u32)
        });
        assert!((a.distance(b) - closest.value).abs() < 1e-3);
        let wanted: Vec<_> = (0..60).filter(|&drone| nearest_m[drone] < 2.5).collect();
        assert_eq!(survey.offenders(Measure::Separation).collect::<Vec<_>>(), wanted);
        assert!((1..60).contains(&wanted.len()));
    }
}

#[test]
fn two_that_pass_through_each_other_between_samples_are_found() {
    let crossing = show([
        vec![(0, [-5.0, 0.0, 9.0]), (2000, [5.0, 0.0, 9.0])],
        vec![(0, [0.0, -5.0, 9.5]), (2000, [0.0, 5.0, 9.5])],
    ]);
    let Worst { value, time_s, breaches, .. } =
        check(&crossing, &Limits::default(), &mut |_| {}).worst[Measure::Separation as usize];
    assert_eq!((value, time_s, breaches), (0.5, 1.0, 2.0));
}

#[test]
fn each_limit_has_its_worst_case_and_a_cut_corner_leaves_the_fence() {
    let legs = show([
        vec![(0, [8.0, 2.0, 0.0]), (1000, [8.0, 2.0, 5.0]), (1500, [2.0, 10.0, 5.0])],
        vec![(0, [1.0, 1.0, 0.0])],
    ]);
    let keys = "speed_mps = 19\nheight_m = 5\nfence_m = [[0, 0], [12, 0], [12, 4], [4, 4], [4, 12], [0, 12]]";
    let survey = check(&legs, &limits(keys), &mut |_| {});
    let found = |measure: Measure| {
        let Worst { value, time_s, breaches, .. } = survey.worst[measure as usize];
        ((value * 100.0).round() / 100.0, (time_s * 100.0).round() / 100.0, breaches)
    };
    assert_eq!(found(Measure::Speed), (20.0, 1.5, 1.0));
    assert_eq!(found(Measure::Climb), (5.0, 1.0, 1.0));
    assert_eq!(found(Measure::Acceleration), (41.23, 1.0, 1.0));
    assert_eq!(found(Measure::Height), (5.0, 1.0, 0.0));
    assert_eq!(found(Measure::Fence), (1.25, 1.23, 1.0));
}

#[test]
fn the_built_in_show_is_within_the_default_limits() {
    let survey = check(&crate::swarm::design::firebird(), &Limits::default(), &mut |_| {});
    assert!(survey.passed(), "{:#?}", survey.worst);
}
