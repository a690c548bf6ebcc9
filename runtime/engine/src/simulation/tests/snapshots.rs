use ironbird_world::snapshot::{from_json, to_json};
use ironbird_world::store::Datum;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn windy() -> Rig {
    let entities = ["trim = true\nset.autopilot.altitude_hold = true", "type = 'truck'"];
    let wind = "speed_mps = 5\ngust_mps = 4\nturbulence_mps = 1";
    let mut rig = Rig::with(100, ["", wind], &entities, &Registry::default()).unwrap();
    rig.simulation.configure_cockpit(parse_text("agreement = 'freeze'").unwrap());
    rig.simulation
        .add_event("lesson", &parse_text("at_s = 3\nset.ownship.controls.flaps = 1").unwrap(), &[])
        .unwrap();
    rig
}

/// By way of JSON, as a file has it.
pub(super) fn save(rig: &mut Rig) -> Vec<u8> {
    let text = to_json(rig.simulation.snapshot_if_wanted(true).unwrap()).unwrap().to_string();
    from_json(&serde_json::from_str(&text).unwrap()).unwrap()
}

/// One of the things that a client might do.
fn act(rig: &mut Rig, (what, seat, id, amount): (u8, u8, u32, f64)) {
    let (entity, name) = (EntityId(id), Text::clipped(&format!("n{}", id % 3)));
    let create = |kind: Option<&str>| CreateEntity {
        name,
        r#type: kind.map(Text::clipped),
        latitude_deg: 47.26,
        longitude_deg: 11.34,
        altitude_m: Some(900.0 + amount),
        heading_deg: Some(amount),
        pitch_deg: None,
        roll_deg: None,
        airspeed_mps: None,
        trim: None,
    };
    let stick =
        |control, motion| Joystick { entity, motion: Some(motion), ..input(control, amount) };
    let value = Datum::new(&amount).ok();
    match what {
        0 => rig.send(seat, &create(None)),
        1 => rig.send(seat, &create(Some("jet"))),
        2 => rig.send(seat, &create(Some("quadcopter"))),
        3 => rig.send(seat, &RemoveEntity { entity }),
        4 => rig.send(seat, &stick("controls.roll", Motion::Glide)),
        5 => rig.send(seat, &stick("controls.throttle", Motion::Rate)),
        6 => rig.send(
            seat,
            &Joystick {
                value: (amount * 20.0).round() / 400.0,
                ..stick("controls.pitch", Motion::Position)
            },
        ),
        7 => rig.send(seat, &ClientLeft {}),
        8 => rig.send(seat, &SetAttribute { key: Text::clipped("page"), value }),
        9 => rig.send(seat, &SetData { entity, key: Text::clipped("mark"), value }),
        10 => rig.send(
            seat,
            &SetDetails {
                entity,
                display_name: Some(name),
                parent: Some(EntityId(seat.into())),
                damage: None,
            },
        ),
        11 => rig.send(seat, &RequestState { entity, rate_hz: Some(7.0) }),
        12 => rig.set(entity, "autopilot.altitude_hold", 1.0),
        13 => rig.set(EntityId::SIM, "reset", 1.0),
        14 => rig.set(EntityId::SIM, "step", 40.0),
        15 => {
            let (safe, latched) = (Some(0.5), Some(true));
            rig.send(seat, &Joystick { safe, latched, ..stick("controls.flaps", Motion::Position) })
        }
        16 => {
            let held = stick("autopilot.heading_deg", Motion::Step);
            rig.send(seat, &Joystick { wrap: Some(true), repeat_hz: Some(7.0), ..held })
        }
        17 => rig.send(seat, &DeviceAwaited { awaited: amount > 0.5 }),
        _ => rig.set(EntityId::SIM, "frozen", 0.0),
    };
    rig.fly(15);
}

fn script() -> impl Strategy<Value = Vec<(u8, u8, u32, f64)>> {
    proptest::collection::vec((0..22_u8, 0..3_u8, 1..6_u32, -1.0..1.0), 0..30)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 60, ..Default::default() })]
    #[test]
    fn restored_simulation_goes_on_to_the_same_bits_whatever_it_was_doing(
        before in script(), elsewhere in script(), after in script(),
    ) {
        let (mut original, mut other) = (windy(), windy());
        before.into_iter().for_each(|step| act(&mut original, step));
        elsewhere.into_iter().for_each(|step| act(&mut other, step));
        let snapshot = save(&mut original);
        prop_assert_eq!(other.simulation.restore(&snapshot, Restoring::Exactly), Ok(()));
        other.collect();
        let [one, two] = [original, other].map(|mut rig| {
            rig.raised.clear();
            after.iter().for_each(|&step| act(&mut rig, step));
            let mut document = to_json(&save(&mut rig)).unwrap();
            document["stored"].as_array_mut().unwrap().sort_by_key(ToString::to_string);
            (document, rig.raised)
        });
        prop_assert!(one == two);
    }

    #[test]
    fn damaged_snapshot_is_refused_whole_or_flies_without_a_panic(place: usize, byte: u8, cut: bool) {
        let mut rig = windy();
        [(0, 0, 1, 0.5), (1, 0, 2, 0.5), (4, 0, 1, 0.5), (9, 0, 1, 0.5)].into_iter().for_each(|step| act(&mut rig, step));
        let mut damaged = save(&mut rig);
        let place = place % damaged.len();
        if cut { damaged.truncate(place) } else { damaged[place] = byte }
        let mut rig = windy();
        let before = save(&mut rig);
        match rig.simulation.restore(&damaged, Restoring::World) {
            Ok(()) => rig.fly(20),
            Err(_) => prop_assert!(save(&mut rig) == before),
        }
    }
}

#[test]
fn restoring_in_flight_repeats_the_flight_while_time_and_the_levers_go_on() {
    let mut rig = windy();
    rig.input(0, "throttle", Motion::Position, 0.7);
    rig.fly(100);
    let snapshot = save(&mut rig);
    rig.fly(2000);
    let flown = rig.simulation.entities[0].board.values.clone();
    rig.send(0, &RemoveEntity { entity: EntityId(2) });
    rig.names();

    rig.simulation.restore(&snapshot, Restoring::World).unwrap();
    rig.fly(2000);
    assert_eq!(rig.names(), ["entity.discovered"]);
    assert!(rig.simulation.entities[0].board.values == flown && rig.get("sim.frame") == 4100.0);
    rig.input(0, "throttle", Motion::Position, 0.2);
    rig.set(EntityId::SIM, "frozen", 1.0);
    rig.simulation.restore(&snapshot, Restoring::World).unwrap();
    assert_eq!([rig.own("controls.throttle"), rig.get("sim.frozen")], [0.2, 1.0]);
    assert!(Rig::trimmed().simulation.restore(&snapshot, Restoring::World).is_err());
}

#[test]
fn step_runs_just_that_many_frames_and_stays_frozen() {
    let mut rig = Rig::trimmed();
    rig.set(EntityId::SIM, "step", 3.0);
    rig.fly(10);
    assert_eq!(["sim.frame", "sim.frozen", "sim.step"].map(|path| rig.get(path)), [3.0, 1.0, 0.0]);
}
