use glam::{DVec3, Vec3};
use indexmap::IndexMap;
use ironbird_world::attitude::Euler;
use ironbird_world::entity::EntityKind;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::wgs84::Geodetic;

use super::*;

fn laid_out(patterns: &Patterns, number: usize) -> Vec<Vec3> {
    let mut offsets_m = vec![Vec3::ZERO; patterns.count()];
    patterns.lay_out(Pattern { number, spacing_m: 3.0 }, &mut offsets_m);
    offsets_m
}

fn nearest_by_every_pair_m(points_m: &[Vec3]) -> f32 {
    let pairs =
        (0..points_m.len()).flat_map(|a| (0..a).map(move |b| points_m[a].distance(points_m[b])));
    pairs.fold(f32::MAX, f32::min)
}

fn anchor() -> (Kinematics, Local) {
    let place = Geodetic::from_degrees(47.0, 11.0, 500.0);
    let anchor = Kinematics {
        position_ecef_m: place.to_ecef(),
        ecef_from_body: place.ecef_from_ned(),
        ..Kinematics::default()
    };
    (anchor, Local::at(place.to_ecef()))
}

#[test]
fn no_two_places_of_a_pattern_are_nearer_than_its_spacing() {
    for (count, is_led) in (1..70).chain([500]).flat_map(|count| [(count, false), (count, true)]) {
        let patterns = Patterns::new(count, is_led, &IndexMap::new()).unwrap();
        for (number, name) in patterns.names().enumerate() {
            let mut places_m = laid_out(&patterns, number);
            places_m.extend(is_led.then_some(Vec3::ZERO));
            let nearest_m = nearest_by_every_pair_m(&places_m);
            assert!(
                nearest_m > 2.999 && (count < 9 || nearest_m < 3.2),
                "{name} of {count}: {nearest_m}"
            );
        }
    }
}

#[test]
fn every_change_keeps_its_separation_and_its_speed() {
    let ((anchor, local), agility) = (anchor(), Agility::of(EntityKind::Multirotor));
    for (count, is_led) in
        [1, 2, 3, 4, 7, 20, 64, 90].into_iter().flat_map(|count| [(count, false), (count, true)])
    {
        let patterns = Patterns::new(count, is_led, &IndexMap::new()).unwrap();
        for (old, new) in (0..5).flat_map(|old| (0..5).map(move |new| (old, new))) {
            let (from_m, mut to_m) = (laid_out(&patterns, old), laid_out(&patterns, new));
            if count <= 64 {
                assign_few(&from_m, &mut to_m)
            } else {
                assign_many(&from_m, &mut to_m, 3.0)
            }
            assert!(laid_out(&patterns, new).iter().all(|place| to_m.contains(place)));
            let change = Change::plan(&from_m, &to_m, is_led.then_some(3.0), &agility);
            let change = change.unwrap_or_else(|| panic!("{count} from {old} to {new}"));
            for time_s in (0..=60).map(|step| change.duration_s * f64::from(step) / 60.0) {
                let placing = change.placing(time_s, &anchor, &local);
                let aims: Vec<_> =
                    from_m.iter().zip(&to_m).map(|(&from, &to)| placing.aim(from, to)).collect();
                let places_m: Vec<_> = aims
                    .iter()
                    .map(|aim| aim.position_m.as_vec3())
                    .chain(is_led.then_some(Vec3::ZERO))
                    .collect();
                assert!(
                    nearest_by_every_pair_m(&places_m) > 2.099,
                    "{count} from {old} to {new} at {time_s}"
                );
                assert!(
                    aims.iter().all(|aim| aim.velocity_mps.length() < agility.change_mps * 1.15)
                );
            }
        }
    }
}

#[test]
fn a_place_is_the_offset_turned_by_the_attitude_and_its_rates_are_its_derivatives() {
    let (level, local) = anchor();
    let attitude =
        Euler { yaw_rad: 90_f64.to_radians(), pitch_rad: 0.0, roll_rad: 30_f64.to_radians() };
    let anchor = Kinematics {
        ecef_from_body: level.ecef_from_body * attitude.reference_from_body(),
        velocity_ecef_mps: DVec3::new(3.0, 4.0, 5.0),
        acceleration_ecef_mps2: DVec3::X,
        body_rates_radps: DVec3::new(0.1, -0.2, 0.3),
        ..level
    };
    let (from_m, to_m) = (Vec3::new(-10.0, 10.0, 0.0), Vec3::new(4.0, -3.0, 2.0));
    let change = Change { began_s: 0.0, duration_s: 8.0, bow_m: DVec3::NEG_Z, swell: 0.5 };
    let at = |time_s| change.placing(time_s, &anchor.after(time_s), &local).aim(from_m, to_m);
    // Heading east and banked right: behind is west, and the right wing points south and down.
    assert!(at(0.0).position_m.distance(DVec3::new(-8.660_254, -10.0, 5.0)) < 1e-5);
    let (before, now, after) = (at(2.999), at(3.0), at(3.001));
    assert!(((after.position_m - before.position_m) / 0.002).distance(now.velocity_mps) < 1e-4);
    assert!(
        ((after.velocity_mps - before.velocity_mps) / 0.002).distance(now.acceleration_mps2) < 1e-4
    );
}

#[test]
fn points_that_cannot_be_flown_are_refused() {
    let refusal = |points: &[[f32; 3]]| {
        Patterns::new(2, true, &[("own".into(), points.into())].into()).unwrap_err().message
    };
    assert!(refusal(&[[1.0; 3]]).contains("2 members, and 1 points"));
    assert!(refusal(&[[1.0; 3], [0.0; 3]]).contains("in one place"));
    assert!(refusal(&[[1.0; 3], [f32::NAN; 3]]).contains("within"));
}
