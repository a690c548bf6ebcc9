//! Creating, moving and describing entities, and the store.

use ironbird_world::entity::Damage;
use ironbird_world::store::Datum;

use super::harness::*;

fn create(name: &str) -> CreateEntity {
    CreateEntity {
        name: Text::clipped(name),
        latitude_deg: 10.0,
        longitude_deg: 20.0,
        altitude_m: Some(3000.0),
        r#type: None,
        heading_deg: None,
        pitch_deg: None,
        roll_deg: None,
        airspeed_mps: None,
        trim: None,
    }
}

fn attribute(key: &str, value: i64) -> SetAttribute {
    SetAttribute { key: Text::clipped(key), value: Datum::new(&value).ok() }
}

fn set_parent(entity: EntityId, parent: EntityId) -> SetDetails {
    SetDetails { entity, display_name: None, parent: Some(parent), damage: None }
}

#[test]
fn entities_come_and_go_within_the_capacity_and_never_share_an_id() {
    let mut harness = Harness::trimmed();
    let outcomes = ["buoy", "buoy", "a.b", "mast", "one_too_many"]
        .map(|name| harness.send(0, &create(name)).name());
    assert_eq!(outcomes, ["applied", "name_taken", "out_of_range", "applied", "no_room"]);
    assert_eq!(harness.send(0, &set_parent(EntityId(3), EntityId(2))), Outcome::Applied);
    assert_eq!(
        harness.send(0, &set_parent(EntityId(2), EntityId(3))),
        Outcome::OutOfRange,
        "a cycle"
    );
    assert_eq!(
        harness.take_raised_names(),
        ["entity.discovered", "entity.discovered", "entity.changed"]
    );

    harness.send(
        0,
        &SetData { entity: EntityId(2), key: Text::clipped("lit"), value: Datum::new(&true).ok() },
    );
    harness.send(0, &RemoveEntity { entity: EntityId(2) });
    assert_eq!(
        harness.take_raised_names(),
        ["entity.changed", "entity.removed"],
        "its child loses its parent"
    );
    assert!(harness.simulation.store.get(EntityId(2), "lit").is_none());
    harness.send(0, &create("buoy"));
    assert_eq!(harness.simulation.directory().find("buoy.altitude_m").unwrap().entity, EntityId(4));
    assert_eq!(harness.get("sim.entity_count"), 3.0);
}

#[test]
fn created_vehicle_flies_and_its_spare_comes_back_as_new() {
    let mut harness = Harness::trimmed();
    let of = |kind| CreateEntity { r#type: Some(Text::clipped(kind)), ..create("new") };
    let refused = [
        of("glider"),
        CreateEntity { airspeed_mps: Some(5.0), ..of("jet") },
        CreateEntity { altitude_m: None, ..of("ball") },
        CreateEntity { altitude_m: Some(-5.0), ..of("jet") },
        CreateEntity { trim: Some(true), ..of("truck") },
    ];
    let refused = refused.map(|request| harness.send(0, &request).name());
    assert_eq!(refused, ["no_such_type", "too_slow", "cannot_stand", "underground", "cannot_trim"]);
    let flights = [2, 3, 4].map(|id| {
        assert_eq!(harness.send(0, &of("jet")), Outcome::Applied);
        harness.fly(500);
        let flown = ["altitude_m", "latitude_deg", "resources.fuel_kg"]
            .map(|name| harness.get(&format!("new.{name}")));
        harness.send(
            0,
            &Joystick {
                entity: EntityId(id),
                motion: Some(Motion::Glide),
                ..input("controls.pitch", 1.0)
            },
        );
        harness.set(EntityId(id), "failures.engine", 1.0);
        harness.fly(100);
        assert_eq!(harness.send(0, &RemoveEntity { entity: EntityId(id) }), Outcome::Applied);
        flown
    });
    assert!((flights[0][0] - 3000.0).abs() < 0.1 && flights[0][1] > 10.006, "{flights:?}");
    assert_eq!(flights, [flights[0]; 3]);
}

#[test]
fn place_of_a_removed_entity_can_be_taken_by_a_larger_one() {
    let mut harness = Harness::new(&["type = 'ball'"]);
    let room = harness.simulation.max_local_value_count();
    harness.send(0, &RemoveEntity { entity: OWNSHIP });
    for (name, kind) in [("a", "jet"), ("b", "jet"), ("c", "trainer")] {
        let request = CreateEntity { r#type: Some(Text::clipped(kind)), ..create(name) };
        assert_eq!(harness.send(0, &request), Outcome::Applied);
    }
    let mut entities = [EntityState::default(); 3];
    harness.simulation.write_frame(FrameWriter {
        entities: &mut entities,
        values: &mut vec![0.0; room],
        block: 0,
    });
    let last = harness.simulation.catalogue.schema(entities[2].schema).len();
    assert!(entities[2].first_value as usize + last <= room);
}

#[test]
fn moved_aircraft_stays_in_trim_and_a_moved_wreck_flies_again() {
    let to = |altitude_m, pitch_deg| SetLocation {
        entity: OWNSHIP,
        latitude_deg: None,
        longitude_deg: None,
        altitude_m: Some(altitude_m),
        heading_deg: Some(270.0),
        pitch_deg,
        roll_deg: None,
        airspeed_mps: None,
        trim: None,
        on_ground: None,
    };
    let mut harness = Harness::in_world("", "speed_mps = 20", "trim = true");
    assert_eq!(harness.send(0, &to(-5.0, None)), Outcome::Underground);
    harness.send(0, &to(1510.0, None));
    harness.fly(200);
    assert!((harness.get("ownship.altitude_m") - 1510.0).abs() < 0.5);
    assert!((harness.get("ownship.heading_deg") - 270.0).abs() < 0.1);
    harness.send(0, &to(10.0, Some(-45.0)));
    harness.fly(100);
    assert_eq!(harness.ownship_state().damage(), Damage::Destroyed);
    harness.send(0, &to(500.0, Some(0.0)));
    assert_eq!(harness.ownship_state().damage(), Damage::None);
    assert!((harness.get("ownship.airspeed_mps") - 55.0).abs() < 1e-6);

    let before = harness.ownship_values().to_vec();
    assert_eq!(
        harness.send(0, &SetLocation { airspeed_mps: Some(9.0), ..to(900.0, None) }),
        Outcome::TooSlow
    );
    assert_eq!(harness.ownship_values(), before);
    harness.send(0, &SetLocation { airspeed_mps: Some(40.0), ..to(900.0, None) });
    harness.fly(1000);
    harness.assert_near("altitude_m", 900.0, 0.2);
    harness.set(EntityId::SIM, "wind.speed_mps", 0.0);
    harness.set(EntityId::SIM, "reset", 1.0);
    harness.assert_near("airspeed_mps", 55.0, 1e-6);
    harness.send(0, &SetLocation { on_ground: Some(true), ..to(900.0, None) });
    harness.send(0, &SetLocation { altitude_m: None, latitude_deg: Some(47.36), ..to(0.0, None) });
    harness.assert_near("height_m", 1.4, 0.1);
}

#[test]
fn state_comes_once_or_at_a_rate_to_the_asker_until_it_stops_or_leaves() {
    let mut harness = Harness::trimmed();
    for (slot, rate_hz) in
        [(0, None), (1, Some(10.0)), (2, Some(1e9)), (3, Some(50.0)), (3, Some(0.0))]
    {
        harness.send(slot, &RequestState { entity: OWNSHIP, rate_hz });
    }
    harness.fly(50);
    harness.send(2, &ClientLeft {});
    harness.fly(50);
    let received = |slot| {
        harness
            .raised
            .iter()
            .filter(|message| message.recipient == Some(ClientId::first_in_slot(slot)))
            .count()
    };
    assert_eq!([0, 1, 2, 3].map(received), [1, 10, 50, 0]);
    let state: DetailedState = Packet::parse(&harness.raised[0].bytes).unwrap().decode().unwrap();
    assert!(state.velocity_ned_mps.abs_diff_eq(glam::DVec3::X * 55.0, 1e-6));
}

#[test]
fn attribute_has_one_owner_and_outlasts_it() {
    let mut harness = Harness::trimmed();
    let value = |harness: &Harness| {
        harness.simulation.store.get(EntityId::SIM, "hud.level").unwrap().get::<i64>()
    };
    harness.send(0, &attribute("hud.level", 1));
    harness.send(0, &attribute("hud.level", 1));
    for _ in 0..3 {
        assert_eq!(harness.send(1, &attribute("hud.level", 2)), Outcome::NotOwner);
    }
    assert_eq!(harness.take_raised_names(), ["attribute.changed", "attribute.conflict"]);
    harness.send(0, &ClientLeft {});
    assert_eq!(value(&harness), Some(1));
    assert_eq!(harness.send(1, &attribute("hud.level", 2)), Outcome::Applied);
    assert_eq!(value(&harness), Some(2));
}

#[test]
fn full_store_refuses_until_a_value_is_removed() {
    let mut harness = Harness::trimmed();
    let outcomes =
        ["a", "b", "c", "", "a..b"].map(|key| harness.send(0, &attribute(key, 1)).name());
    assert_eq!(outcomes, ["applied", "applied", "no_room", "out_of_range", "out_of_range"]);
    harness.send(0, &SetAttribute { value: None, ..attribute("a", 0) });
    assert_eq!(harness.send(1, &attribute("c", 1)), Outcome::Applied);
}
