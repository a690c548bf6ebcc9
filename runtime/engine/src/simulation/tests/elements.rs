use ironbird_world::entity::Damage;
use ironbird_world::store::Datum;

use super::*;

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

fn adopt(entity: EntityId, parent: EntityId) -> SetDetails {
    SetDetails { entity, display_name: None, parent: Some(parent), damage: None }
}

#[test]
fn entities_come_and_go_within_the_capacity_and_never_share_an_id() {
    let mut rig = Rig::trimmed();
    let outcomes = ["buoy", "buoy", "a.b", "mast", "one_too_many"]
        .map(|name| rig.send(0, &create(name)).name());
    assert_eq!(outcomes, ["applied", "name_taken", "out_of_range", "applied", "no_room"]);
    assert_eq!(rig.send(0, &adopt(EntityId(3), EntityId(2))), Outcome::Applied);
    assert_eq!(rig.send(0, &adopt(EntityId(2), EntityId(3))), Outcome::OutOfRange, "a cycle");
    assert_eq!(rig.names(), ["entity.discovered", "entity.discovered", "entity.changed"]);

    rig.send(
        0,
        &SetData { entity: EntityId(2), key: Text::clipped("lit"), value: Datum::new(&true).ok() },
    );
    rig.send(0, &RemoveEntity { entity: EntityId(2) });
    assert_eq!(rig.names(), ["entity.changed", "entity.removed"], "its child loses its parent");
    assert!(rig.simulation.shared.store.get(EntityId(2), "lit").is_none());
    rig.send(0, &create("buoy"));
    assert_eq!(rig.simulation.directory().find("buoy.altitude_m").unwrap().entity, EntityId(4));
    assert_eq!(rig.get("sim.entity_count"), 3.0);
}

#[test]
fn created_vehicle_flies_and_its_spare_comes_back_as_new() {
    let mut rig = Rig::trimmed();
    let of = |kind| CreateEntity { r#type: Some(Text::clipped(kind)), ..create("new") };
    let refused = [
        of("glider"),
        CreateEntity { airspeed_mps: Some(5.0), ..of("jet") },
        CreateEntity { altitude_m: None, ..of("ball") },
        CreateEntity { altitude_m: Some(-5.0), ..of("jet") },
        CreateEntity { trim: Some(true), ..of("truck") },
    ];
    let refused = refused.map(|request| rig.send(0, &request).name());
    assert_eq!(refused, ["no_such_type", "too_slow", "cannot_stand", "underground", "cannot_trim"]);
    let flights = [2, 3, 4].map(|id| {
        assert_eq!(rig.send(0, &of("jet")), Outcome::Applied);
        rig.fly(500);
        let flown = ["altitude_m", "latitude_deg", "resources.fuel_kg"]
            .map(|name| rig.get(&format!("new.{name}")));
        rig.send(
            0,
            &Joystick {
                entity: EntityId(id),
                motion: Some(Motion::Glide),
                ..input("controls.pitch", 1.0)
            },
        );
        rig.set(EntityId(id), "failures.engine", 1.0);
        rig.fly(100);
        assert_eq!(rig.send(0, &RemoveEntity { entity: EntityId(id) }), Outcome::Applied);
        flown
    });
    assert!((flights[0][0] - 3000.0).abs() < 0.1 && flights[0][1] > 10.006, "{flights:?}");
    assert_eq!(flights, [flights[0]; 3]);
}

#[test]
fn place_of_a_removed_entity_can_be_taken_by_a_larger_one() {
    let mut rig = Rig::new(&["type = 'ball'"]);
    let room = rig.simulation.most_values();
    rig.send(0, &RemoveEntity { entity: OWNSHIP });
    for (name, kind) in [("a", "jet"), ("b", "jet"), ("c", "trainer")] {
        let request = CreateEntity { r#type: Some(Text::clipped(kind)), ..create(name) };
        assert_eq!(rig.send(0, &request), Outcome::Applied);
    }
    let mut entities = [EntityState::default(); 3];
    rig.simulation.write(FrameWriter {
        entities: &mut entities,
        values: &mut vec![0.0; room],
        age: 1,
    });
    let last = rig.simulation.catalogue.schema(entities[2].schema).len();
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
    let mut rig = Rig::within("", "speed_mps = 20", "trim = true");
    assert_eq!(rig.send(0, &to(-5.0, None)), Outcome::Underground);
    rig.send(0, &to(1510.0, None));
    rig.fly(200);
    assert!((rig.get("ownship.altitude_m") - 1510.0).abs() < 0.5);
    assert!((rig.get("ownship.heading_deg") - 270.0).abs() < 0.1);
    rig.send(0, &to(10.0, Some(-45.0)));
    rig.fly(100);
    assert_eq!(rig.simulation.entities[0].state.damage(), Damage::Destroyed);
    rig.send(0, &to(500.0, Some(0.0)));
    assert_eq!(rig.simulation.entities[0].state.damage(), Damage::None);
    assert!((rig.get("ownship.airspeed_mps") - 55.0).abs() < 1e-6);

    let before = rig.simulation.entities[0].board.values.clone();
    assert_eq!(
        rig.send(0, &SetLocation { airspeed_mps: Some(9.0), ..to(900.0, None) }),
        Outcome::TooSlow
    );
    assert_eq!(rig.simulation.entities[0].board.values, before);
    rig.send(0, &SetLocation { airspeed_mps: Some(40.0), ..to(900.0, None) });
    rig.fly(1000);
    rig.expect("altitude_m", 900.0, 0.2);
    rig.set(EntityId::SIM, "wind.speed_mps", 0.0);
    rig.set(EntityId::SIM, "reset", 1.0);
    rig.expect("airspeed_mps", 55.0, 1e-6);
    rig.send(0, &SetLocation { on_ground: Some(true), ..to(900.0, None) });
    rig.send(0, &SetLocation { altitude_m: None, latitude_deg: Some(47.36), ..to(0.0, None) });
    rig.expect("height_m", 1.4, 0.1);
}

#[test]
fn state_comes_once_or_at_a_rate_to_the_asker_until_it_stops_or_leaves() {
    let mut rig = Rig::trimmed();
    for (seat, rate_hz) in
        [(0, None), (1, Some(10.0)), (2, Some(1e9)), (3, Some(50.0)), (3, Some(0.0))]
    {
        rig.send(seat, &RequestState { entity: OWNSHIP, rate_hz });
    }
    rig.fly(50);
    rig.send(2, &ClientLeft {});
    rig.fly(50);
    let received =
        |seat| rig.raised.iter().filter(|(to, _)| *to == Some(ClientId::first_in(seat))).count();
    assert_eq!([0, 1, 2, 3].map(received), [1, 10, 50, 0]);
    let state: DetailedState = Packet::parse(&rig.raised[0].1).unwrap().decode().unwrap();
    assert!(state.velocity_ned_mps.abs_diff_eq(glam::DVec3::X * 55.0, 1e-6));
}

#[test]
fn attribute_has_one_owner_and_outlasts_it() {
    let mut rig = Rig::trimmed();
    let value = |rig: &Rig| {
        rig.simulation.shared.store.get(EntityId::SIM, "hud.level").unwrap().get::<i64>()
    };
    rig.send(0, &attribute("hud.level", 1));
    rig.send(0, &attribute("hud.level", 1));
    for _ in 0..3 {
        assert_eq!(rig.send(1, &attribute("hud.level", 2)), Outcome::NotOwner);
    }
    assert_eq!(rig.names(), ["attribute.changed", "attribute.conflict"]);
    rig.send(0, &ClientLeft {});
    assert_eq!(value(&rig), Some(1));
    assert_eq!(rig.send(1, &attribute("hud.level", 2)), Outcome::Applied);
    assert_eq!(value(&rig), Some(2));
}

#[test]
fn full_store_refuses_until_a_value_is_removed() {
    let mut rig = Rig::trimmed();
    let outcomes = ["a", "b", "c", "", "a..b"].map(|key| rig.send(0, &attribute(key, 1)).name());
    assert_eq!(outcomes, ["applied", "applied", "no_room", "out_of_range", "out_of_range"]);
    rig.send(0, &SetAttribute { value: None, ..attribute("a", 0) });
    assert_eq!(rig.send(1, &attribute("c", 1)), Outcome::Applied);
}
