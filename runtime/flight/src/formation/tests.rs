//! Tests of patterns, of the assignment of slots, and of transitions.

use glam::{DVec3, Vec3};
use indexmap::IndexMap;
use ironbird_world::attitude::Euler;
use ironbird_world::entity::EntityKind;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::wgs84::Geodetic;

use super::*;

const SPACING_M: f32 = 3.0;

fn slots_m(patterns: &Patterns, index: usize) -> Vec<Vec3> {
    let mut slots_m = vec![Vec3::ZERO; patterns.count()];
    patterns.lay_out(Pattern { index, spacing_m: SPACING_M.into() }, &mut slots_m);
    slots_m
}

/// The least distance among some members and their leader, if they have one, by brute force.
fn min_gap_m(patterns: &Patterns, mut points_m: Vec<Vec3>) -> f32 {
    if patterns.has_leader() {
        points_m.push(Vec3::ZERO);
    }
    let mut min_m = f32::MAX;
    for (index, first) in points_m.iter().enumerate() {
        for &second in &points_m[..index] {
            min_m = min_m.min(first.distance(second));
        }
    }
    min_m
}

/// The built-in patterns for each of `counts`, with a leader and without.
fn built_in_patterns(counts: impl IntoIterator<Item = usize>) -> impl Iterator<Item = Patterns> {
    counts.into_iter().flat_map(|count| {
        [false, true].map(|has_leader| Patterns::new(count, has_leader, &IndexMap::new()).unwrap())
    })
}

/// An anchor that is at rest, level and heading north.
fn level_anchor() -> Kinematics {
    let position = Geodetic::from_degrees(47.0, 11.0, 500.0);
    Kinematics {
        position_ecef_m: position.to_ecef(),
        ecef_from_body: position.ecef_from_ned(),
        ..Kinematics::default()
    }
}

#[test]
fn no_two_slots_of_a_pattern_are_nearer_than_its_spacing() {
    for patterns in built_in_patterns((1..70).chain([500])) {
        let count = patterns.count();
        for (index, name) in patterns.names().enumerate() {
            let gap_m = min_gap_m(&patterns, slots_m(&patterns, index));
            assert!(gap_m > 2.999 && (count < 9 || gap_m < 3.2), "{name} of {count}: {gap_m}");
        }
    }
}

fn assert_transition_is_safe(patterns: &Patterns, old: usize, new: usize) {
    let anchor = level_anchor();
    let frame = LocalFrame::at(anchor.position_ecef_m);
    let agility = Agility::of(EntityKind::Multirotor);
    let case = format!("{} from {old} to {new}", patterns.count());

    let from_m = slots_m(patterns, old);
    let mut to_m = slots_m(patterns, new);
    if patterns.count() <= 64 {
        assign_few(&from_m, &mut to_m);
    } else {
        assign_many(&from_m, &mut to_m, SPACING_M);
    }
    assert!(slots_m(patterns, new).iter().all(|slot_m| to_m.contains(slot_m)));

    let leader_gap_m = patterns.has_leader().then_some(SPACING_M);
    let transition = Transition::plan(&from_m, &to_m, leader_gap_m, &agility).expect(&case);
    for step in 0..=60 {
        let time_s = transition.duration_s * f64::from(step) / 60.0;
        let transform = transition.slot_transform(time_s, &anchor, &frame);
        let aims: Vec<_> =
            from_m.iter().zip(&to_m).map(|(&from, &to)| transform.aim(from, to)).collect();
        let positions_m = aims.iter().map(|aim| aim.position_m.as_vec3()).collect();
        assert!(min_gap_m(patterns, positions_m) > 2.099, "{case} at {time_s}");
        assert!(aims.iter().all(|aim| aim.velocity_mps.length() < agility.transition_mps * 1.15));
    }
}

#[test]
fn every_transition_keeps_its_separation_and_its_speed() {
    for patterns in built_in_patterns([1, 2, 3, 4, 7, 20, 64, 90]) {
        for old in 0..5 {
            for new in 0..5 {
                assert_transition_is_safe(&patterns, old, new);
            }
        }
    }
}

#[test]
fn an_aim_is_the_slot_turned_by_the_attitude_and_its_rates_are_its_derivatives() {
    let level = level_anchor();
    let frame = LocalFrame::at(level.position_ecef_m);
    let attitude =
        Euler { yaw_rad: 90_f64.to_radians(), pitch_rad: 0.0, roll_rad: 30_f64.to_radians() };
    let anchor = Kinematics {
        ecef_from_body: level.ecef_from_body * attitude.reference_from_body(),
        velocity_ecef_mps: DVec3::new(3.0, 4.0, 5.0),
        acceleration_ecef_mps2: DVec3::X,
        body_rates_radps: DVec3::new(0.1, -0.2, 0.3),
        ..level
    };
    let from_m = Vec3::new(-10.0, 10.0, 0.0);
    let to_m = Vec3::new(4.0, -3.0, 2.0);
    let transition = Transition { start_s: 0.0, duration_s: 8.0, bow_m: DVec3::NEG_Z, swell: 0.5 };
    let aim_at =
        |time_s| transition.slot_transform(time_s, &anchor.after(time_s), &frame).aim(from_m, to_m);

    // Heading east and banked right, behind is west, and the right wing points south and down.
    assert!(aim_at(0.0).position_m.distance(DVec3::new(-8.660_254, -10.0, 5.0)) < 1e-5);

    let before = aim_at(2.999);
    let now = aim_at(3.0);
    let after = aim_at(3.001);
    let velocity_mps = (after.position_m - before.position_m) / 0.002;
    let acceleration_mps2 = (after.velocity_mps - before.velocity_mps) / 0.002;
    assert!(velocity_mps.distance(now.velocity_mps) < 1e-4);
    assert!(acceleration_mps2.distance(now.acceleration_mps2) < 1e-4);
}

#[test]
fn points_that_cannot_be_flown_are_refused() {
    let refusal = |points: &[[f32; 3]]| {
        Patterns::new(2, true, &[("custom".into(), points.into())].into()).unwrap_err().message
    };
    assert!(refusal(&[[1.0; 3]]).contains("2 members, and 1 points"));
    assert!(refusal(&[[1.0; 3], [0.0; 3]]).contains("in one place"));
    assert!(refusal(&[[1.0; 3], [f32::NAN; 3]]).contains("within"));
}
