//! Sensors and their contacts. The sensor is over the equator at the prime meridian, where up is the
//! Earth's x axis, east its y axis and north its z axis.

use std::sync::Arc;

use ironbird_world::elevation::{Elevation, HeightRange, Location, Urgency};
use ironbird_world::remote::Report;
use ironbird_world::role::{Role, Roles};

use super::harness::*;
use super::remote_entities::report;

const EQUATOR_RADIUS_M: f64 = 6_378_137.0;
const GAINED: &str = "sensor.contact.gained";
const UPDATED: &str = "sensor.contact.updated";
const LOST: &str = "sensor.contact.lost";

/// A trainer that points north from this altitude, with a sensor that has these keys.
fn observer(altitude_m: f64, sensor_keys: &str) -> String {
    format!(
        "latitude_deg = 0\nlongitude_deg = 0\naltitude_m = {altitude_m}\nheading_deg = 0\n\
         components = [{{ type = 'sensor', scan_hz = 10, {sensor_keys} }}]"
    )
}

/// The entities wait for an outside model that never comes, and so stay where they are.
fn held(entities: &[&str]) -> Harness {
    let world = "terrain = 'flat'\nlatitude_deg = 0\nlongitude_deg = 0\nelevation_m = 0";
    let mut harness = Harness::try_new(100, world, "", entities, &Registry::default()).unwrap();
    for id in 1..=entities.len() as u32 {
        harness.send(1, &SetExternal { entity: EntityId(id), external: true });
    }
    harness
}

fn held_observer(sensor_keys: &str) -> Harness {
    held(&[&observer(1000.0, sensor_keys)])
}

/// A remote entity at rest, this far north, east and up from the observer at 1,000 m.
fn target(number: u16, [north_m, east_m, up_m]: [f64; 3]) -> Report {
    Report {
        position_ecef_m: [EQUATOR_RADIUS_M + 1000.0 + up_m, east_m, north_m],
        velocity_mps: [0.0; 3],
        lifetime_s: 1000.0,
        ..report(number)
    }
}

impl Harness {
    /// Flies for some scans, and gives the ranges of the contacts from the nearest on.
    fn contact_ranges_m(&mut self) -> Vec<f64> {
        self.fly(200);
        let range_m = |slot| self.simulation.entities.all()[0].properties().value_named(slot);
        let names: Vec<_> = (1..=16).map(|slot| format!("sensor.contact.{slot}.range_m")).collect();
        let mut ranges_m: Vec<_> = names.iter().filter_map(|name| range_m(name)).collect();
        ranges_m.retain(|&range_m| range_m > 0.0);
        ranges_m.sort_by(f64::total_cmp);
        assert_eq!(ranges_m.len() as f64, self.ownship("sensor.contact_count"));
        ranges_m.into_iter().map(f64::round).collect()
    }

    fn take_contact_messages(&mut self) -> Vec<String> {
        let mut names = self.take_raised_names();
        names.retain(|name| name.starts_with("sensor."));
        names
    }
}

#[test]
fn contact_has_its_bearing_elevation_range_and_closure() {
    let mut harness = held_observer("");
    // It is 13 km away, and flies straight at the observer at 130 m/s.
    let approaching =
        Report { velocity_mps: [-50.0, 72.0, -96.0], ..target(1, [9600.0, -7200.0, 5000.0]) };
    harness.send_report(approaching);
    harness.fly_until(1, |harness| harness.ownship("sensor.contact_count") == 1.0);
    harness.assert_near("sensor.contact.1.entity", EntityId::FIRST_REMOTE.0.into(), 0.0);
    harness.assert_near("sensor.contact.1.bearing_deg", 323.130, 1e-3);
    harness.assert_near("sensor.contact.1.elevation_deg", 22.620, 1e-3);
    harness.assert_near("sensor.contact.1.range_m", 13_000.0, 15.0);
    harness.assert_near("sensor.contact.1.closure_mps", 130.0, 1e-6);
}

#[test]
fn local_contact_is_gained_updated_in_each_scan_and_lost_when_it_is_removed() {
    let other = "latitude_deg = 0.01\nlongitude_deg = 0\naltitude_m = 1000";
    let mut harness = held(&[&observer(1000.0, ""), other]);
    harness.fly(35);
    assert_eq!(harness.take_contact_messages(), [GAINED, UPDATED, UPDATED, UPDATED]);
    harness.assert_near("sensor.contact.1.entity", 2.0, 0.0);
    harness.assert_near("sensor.contact.1.range_m", 1105.9, 0.1);

    harness.send(0, &RemoveEntity { entity: EntityId(2) });
    harness.fly(35);
    assert_eq!(harness.take_contact_messages(), [LOST]);
    harness.assert_near("sensor.contact.1.entity", 0.0, 0.0);
}

#[test]
fn only_what_is_in_range_and_in_view_is_a_contact_and_a_role_slews_the_view() {
    let mut harness = held_observer("range_m = 5000, fov_deg = 60, vertical_fov_deg = 20");
    let ahead = [4000.0, 0.0, 0.0];
    let too_far = [5001.0, 0.0, 0.0];
    let on_the_right = [0.0, 3000.0, 0.0];
    let high = [1600.0, 0.0, 1200.0];
    let behind = [-1000.0, 0.0, 0.0];
    for (number, place) in (1..).zip([ahead, too_far, on_the_right, high, behind]) {
        harness.send_report(target(number, place));
    }
    assert_eq!(harness.contact_ranges_m(), [4000.0]);

    let role = |name, group| Role {
        name: Text::clipped(name),
        entity: OWNSHIP,
        groups: vec![String::from(group)],
    };
    harness
        .simulation
        .set_roles(Roles(vec![role("pilot", "controls"), role("operator", "sensor")]));
    let slew_as =
        |role| Joystick { role: Some(Text::clipped(role)), ..input("sensor.azimuth_deg", 65.0) };
    assert_eq!(harness.send(0, &slew_as("pilot")), Outcome::WrongRole);
    assert_eq!(harness.send(0, &slew_as("operator")), Outcome::Applied);
    assert_eq!(harness.contact_ranges_m(), [3000.0]);

    harness.set_ownship("sensor.azimuth_deg", 0.0);
    harness.set_ownship("sensor.elevation_deg", 30.0);
    assert_eq!(harness.contact_ranges_m(), [2000.0]);
    for (switch, value) in [("sensor.on", 0.0), ("failures.sensor", 1.0)] {
        harness.set_ownship(switch, value);
        assert_eq!(harness.contact_ranges_m(), [0.0; 0]);
        harness.set_ownship(switch, 1.0 - value);
        assert_eq!(harness.contact_ranges_m(), [2000.0]);
    }
}

#[test]
fn stabilised_view_stays_level_while_the_nose_is_up() {
    for (is_stabilised, count) in [(false, 0), (true, 1)] {
        let keys = observer(1000.0, &format!("fov_deg = 20, stabilised = {is_stabilised}"));
        let mut harness = held(&[&format!("pitch_deg = 30\n{keys}")]);
        harness.send_report(target(1, [4000.0, 0.0, 0.0]));
        assert_eq!(harness.contact_ranges_m().len(), count);
    }
}

/// A ridge of 1,500 m runs east and west, from 2.2 to 2.3 km north of the equator.
#[derive(Debug)]
struct Ridge;

impl Elevation for Ridge {
    fn height_msl_m(&self, location: Location) -> f64 {
        if (0.020..0.021).contains(&location.latitude_deg) { 1500.0 } else { 0.0 }
    }

    fn range_msl_m(&self) -> HeightRange {
        HeightRange { min_m: 0.0, max_m: 1500.0 }
    }

    fn request(&self, _centre: Location, _radius_m: f64, _urgency: Urgency) -> bool {
        true
    }
}

#[test]
fn ridge_hides_what_is_behind_it() {
    for (needs_sight, expected_m) in
        [(true, &[1500.0, 5000.0][..]), (false, &[1500.0, 4000.0, 5000.0])]
    {
        let mut harness = held(&[&observer(20.0, &format!("line_of_sight = {needs_sight}"))]);
        let terrain = harness.simulation.terrain().clone().with_elevation(Arc::new(Ridge));
        *harness.simulation.environment.terrain_mut() = terrain;
        let before_it = [1500.0, 0.0, -980.0];
        let behind_it = [4000.0, 0.0, -980.0];
        let above_it = [4000.0, 0.0, 2020.0];
        for (number, place) in (1..).zip([before_it, behind_it, above_it]) {
            harness.send_report(target(number, place));
        }
        assert_eq!(harness.contact_ranges_m(), expected_m);
    }
}

/// From 1,000 m the horizon is 113 km away, so two aircraft at that height see each other for 226 km.
#[test]
fn curve_of_the_earth_hides_what_is_past_the_horizon() {
    for (distance_m, count) in [(220e3, 1), (232e3, 0)] {
        let mut harness = held_observer("range_m = 400e3, fov_deg = 360");
        let angle_rad: f64 = distance_m / EQUATOR_RADIUS_M;
        let radius_m = EQUATOR_RADIUS_M + 1000.0;
        let place = [0.0, radius_m * angle_rad.sin(), radius_m * (angle_rad.cos() - 1.0)];
        harness.send_report(target(1, place));
        assert_eq!(harness.contact_ranges_m().len(), count, "at {distance_m} m");
    }
}

fn observer_of_a_crowd() -> Harness {
    let mut harness = held_observer("max_contacts = 3");
    for number in 1..=500 {
        // The last entities are the nearest.
        let north_m = if number > 497 { 510 - number } else { 1000 - number };
        harness.send_report(target(number, [f64::from(north_m) * 10.0, 0.0, 0.0]));
    }
    harness
}

#[test]
fn nearest_of_a_crowd_are_kept_and_a_scan_of_it_is_spread_over_frames() {
    let mut harness = held_observer("");
    harness.fly(20);
    harness.assert_near("sensor.scan_s", 0.01, 1e-9);

    let mut harness = observer_of_a_crowd();
    harness.fly_until(1, |harness| harness.ownship("sensor.scan_s") > 0.0);
    assert!(harness.ownship("sensor.scan_s") > 0.015, "{}", harness.ownship("sensor.scan_s"));
    assert_eq!(harness.contact_ranges_m(), [100.0, 110.0, 120.0]);
}

#[test]
fn snapshot_from_the_middle_of_a_scan_goes_on_to_the_same_bits() {
    let mut original = observer_of_a_crowd();
    original.fly(1);
    let mut restored = held_observer("max_contacts = 3");
    restored.simulation.restore(&original.snapshot(), RestoreScope::Everything).unwrap();
    for _ in 0..30 {
        original.fly(1);
        restored.fly(1);
        assert_eq!(restored.ownship_values(), original.ownship_values());
    }
    restored.assert_near("sensor.contact_count", 3.0, 0.0);
}

#[test]
fn clients_are_told_of_the_contacts_that_a_reset_or_a_restore_takes_and_brings() {
    let mut harness = held_observer("");
    harness.send_report(target(1, [4000.0, 0.0, 0.0]));
    harness.fly(15);
    let snapshot = harness.snapshot();
    harness.take_contact_messages();

    harness.set(EntityId::SIM, "reset", 1.0);
    harness.fly(5);
    assert_eq!(harness.take_contact_messages(), [LOST, GAINED]);
    harness.set(EntityId::SIM, "frozen", 1.0);
    harness.fly(50);
    assert_eq!(harness.take_contact_messages(), [""; 0], "a frozen sensor does not scan");
    harness.simulation.restore(&snapshot, RestoreScope::World).unwrap();
    harness.fly(1);
    assert_eq!(harness.take_contact_messages(), [LOST, GAINED]);
}

#[test]
fn keys_that_make_no_sense_are_refused_by_name() {
    let cases = [("range_m = 0", "range_m"), ("name = 'a.b'", "name"), ("max_contacts = 65", "64")];
    for (keys, words) in cases {
        let built = Harness::try_new(100, "", "", &[&observer(1e3, keys)], &Registry::default());
        let error = format!("{:?}", built.err().unwrap());
        assert!(error.contains(words), "{error}");
    }
}
