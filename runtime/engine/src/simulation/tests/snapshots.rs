//! Snapshots, and stepping a frozen run.

use ironbird_world::snapshot::{from_json, to_json};
use ironbird_world::store::Datum;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::harness::*;

fn windy() -> Harness {
    let entities = ["trim = true\nset.autopilot.altitude_hold = true", "type = 'truck'"];
    let wind = "speed_mps = 5\ngust_mps = 4\nturbulence_mps = 1";
    let mut harness = Harness::try_new(100, "", wind, &entities, &Registry::default()).unwrap();
    harness.simulation.configure_cockpit(parse_text("agreement = 'freeze'").unwrap());
    harness
        .simulation
        .add_event("lesson", &parse_text("at_s = 3\nset.ownship.controls.flaps = 1").unwrap(), &[])
        .unwrap();
    harness
}

/// A snapshot that has gone by way of JSON, as one from a file has.
pub(super) fn save(harness: &Harness) -> Vec<u8> {
    let text = to_json(&harness.snapshot()).unwrap().to_string();
    from_json(&serde_json::from_str(&text).unwrap()).unwrap()
}

/// The things that a client might do.
#[derive(Clone, Copy, Debug)]
enum Deed {
    CreateObject,
    CreateJet,
    CreateQuadcopter,
    Remove,
    HoldKey,
    MoveAtRate,
    MoveStick,
    Leave,
    SetAttribute,
    SetData,
    SetDetails,
    RequestState,
    EngageAutopilot,
    Reset,
    Step,
    MoveLever,
    HoldButton,
    AwaitDevice,
    Unfreeze,
}

/// Unfreezing is there four times, so that most scripts get to fly.
const DEEDS: &[Deed] = {
    use Deed::*;
    &[
        CreateObject,
        CreateJet,
        CreateQuadcopter,
        Remove,
        HoldKey,
        MoveAtRate,
        MoveStick,
        Leave,
        SetAttribute,
        SetData,
        SetDetails,
        RequestState,
        EngageAutopilot,
        Reset,
        Step,
        MoveLever,
        HoldButton,
        AwaitDevice,
        Unfreeze,
        Unfreeze,
        Unfreeze,
        Unfreeze,
    ]
};

/// One step of a script: the client in `slot` does something to `entity`.
#[derive(Clone, Copy, Debug)]
struct Action {
    deed: Deed,
    slot: u8,
    entity: EntityId,
    amount: f64,
}

impl Action {
    fn name(&self) -> ironbird_world::entity::EntityName {
        Text::clipped(&format!("n{}", self.entity.0 % 3))
    }

    fn create(&self, type_name: Option<&str>) -> CreateEntity {
        CreateEntity {
            name: self.name(),
            r#type: type_name.map(Text::clipped),
            latitude_deg: 47.26,
            longitude_deg: 11.34,
            altitude_m: Some(900.0 + self.amount),
            heading_deg: Some(self.amount),
            pitch_deg: None,
            roll_deg: None,
            airspeed_mps: None,
            trim: None,
        }
    }

    fn input(&self, path: &str, motion: Motion) -> Joystick {
        Joystick { entity: self.entity, motion: Some(motion), ..input(path, self.amount) }
    }

    fn carry_out(&self, harness: &mut Harness) {
        let Self { deed, slot, entity, amount } = *self;
        let value = Datum::new(&amount).ok();
        match deed {
            Deed::CreateObject => harness.send(slot, &self.create(None)),
            Deed::CreateJet => harness.send(slot, &self.create(Some("jet"))),
            Deed::CreateQuadcopter => harness.send(slot, &self.create(Some("quadcopter"))),
            Deed::Remove => harness.send(slot, &RemoveEntity { entity }),
            Deed::HoldKey => harness.send(slot, &self.input("controls.roll", Motion::Glide)),
            Deed::MoveAtRate => harness.send(slot, &self.input("controls.throttle", Motion::Rate)),
            Deed::MoveStick => harness.send(
                slot,
                &Joystick {
                    value: (amount * 20.0).round() / 400.0,
                    ..self.input("controls.pitch", Motion::Position)
                },
            ),
            Deed::Leave => harness.send(slot, &ClientLeft {}),
            Deed::SetAttribute => {
                harness.send(slot, &SetAttribute { key: Text::clipped("page"), value })
            }
            Deed::SetData => {
                harness.send(slot, &SetData { entity, key: Text::clipped("mark"), value })
            }
            Deed::SetDetails => harness.send(
                slot,
                &SetDetails {
                    entity,
                    display_name: Some(self.name()),
                    parent: Some(EntityId(slot.into())),
                    damage: None,
                },
            ),
            Deed::RequestState => harness.send(slot, &RequestState { entity, rate_hz: Some(7.0) }),
            Deed::EngageAutopilot => harness.set(entity, "autopilot.altitude_hold", 1.0),
            Deed::Reset => harness.set(EntityId::SIM, "reset", 1.0),
            Deed::Step => harness.set(EntityId::SIM, "step", 40.0),
            Deed::MoveLever => harness.send(
                slot,
                &Joystick {
                    safe: Some(0.5),
                    latched: Some(true),
                    ..self.input("controls.flaps", Motion::Position)
                },
            ),
            Deed::HoldButton => harness.send(
                slot,
                &Joystick {
                    wrap: Some(true),
                    repeat_hz: Some(7.0),
                    ..self.input("autopilot.heading_deg", Motion::Step)
                },
            ),
            Deed::AwaitDevice => harness.send(slot, &DeviceAwaited { awaited: amount > 0.5 }),
            Deed::Unfreeze => harness.set(EntityId::SIM, "frozen", 0.0),
        };
    }
}

fn play(harness: &mut Harness, script: &[Action]) {
    for action in script {
        action.carry_out(harness);
        harness.fly(15);
    }
}

/// The whole state as JSON. The store's entries are sorted, since their order means nothing.
fn state_document(harness: &Harness) -> serde_json::Value {
    let mut document = to_json(&save(harness)).unwrap();
    document["stored"].as_array_mut().unwrap().sort_by_key(ToString::to_string);
    document
}

fn script() -> impl Strategy<Value = Vec<Action>> {
    let fields = (proptest::sample::select(DEEDS), 0..3_u8, 1..6_u32, -1.0..1.0);
    let action = fields.prop_map(|(deed, slot, id, amount)| Action {
        deed,
        slot,
        entity: EntityId(id),
        amount,
    });
    proptest::collection::vec(action, 0..30)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 60, ..Default::default() })]
    #[test]
    fn restored_simulation_goes_on_to_the_same_bits_whatever_it_was_doing(
        before in script(), elsewhere in script(), after in script(),
    ) {
        let mut original = windy();
        let mut other = windy();
        play(&mut original, &before);
        play(&mut other, &elsewhere);
        prop_assert_eq!(other.simulation.restore(&save(&original), RestoreScope::Everything), Ok(()));
        other.collect_raised();
        for harness in [&mut original, &mut other] {
            harness.raised.clear();
            play(harness, &after);
        }
        prop_assert!(state_document(&original) == state_document(&other));
        prop_assert!(original.raised == other.raised);
    }

    #[test]
    fn damaged_snapshot_is_refused_whole_or_flies_without_a_panic(offset: usize, byte: u8, is_cut: bool) {
        let mut harness = windy();
        let action = |deed, id| Action { deed, slot: 0, entity: EntityId(id), amount: 0.5 };
        play(&mut harness, &[action(Deed::CreateObject, 1), action(Deed::CreateJet, 2)]);
        play(&mut harness, &[action(Deed::HoldKey, 1), action(Deed::SetData, 1)]);
        let mut damaged = save(&harness);
        let offset = offset % damaged.len();
        if is_cut { damaged.truncate(offset) } else { damaged[offset] = byte }
        let mut harness = windy();
        let before = save(&harness);
        match harness.simulation.restore(&damaged, RestoreScope::World) {
            Ok(()) => harness.fly(20),
            Err(_) => prop_assert!(save(&harness) == before),
        }
    }
}

#[test]
fn restoring_in_flight_repeats_the_flight_while_time_and_the_levers_go_on() {
    let mut harness = windy();
    harness.input(0, "throttle", Motion::Position, 0.7);
    harness.fly(100);
    let snapshot = save(&harness);
    harness.fly(2000);
    let flown = harness.ownship_values().to_vec();
    harness.send(0, &RemoveEntity { entity: EntityId(2) });
    harness.take_raised_names();

    harness.simulation.restore(&snapshot, RestoreScope::World).unwrap();
    harness.fly(2000);
    assert_eq!(harness.take_raised_names(), ["entity.discovered"]);
    assert!(harness.ownship_values() == flown && harness.get("sim.frame") == 4100.0);
    harness.input(0, "throttle", Motion::Position, 0.2);
    harness.set(EntityId::SIM, "frozen", 1.0);
    harness.simulation.restore(&snapshot, RestoreScope::World).unwrap();
    assert_eq!([harness.ownship("controls.throttle"), harness.get("sim.frozen")], [0.2, 1.0]);
    assert!(Harness::trimmed().simulation.restore(&snapshot, RestoreScope::World).is_err());
}

/// Every vehicle once had the state of every built-in load model.
#[test]
fn older_snapshot_restores_although_it_has_the_state_of_load_models_that_the_vehicle_lacks() {
    let mut harness = Harness::trimmed();
    let with_inner_value = |name: &str| {
        let mut document = to_json(&harness.snapshot()).unwrap();
        let inner = document["entities"][0]["now"]["inner"].as_object_mut().unwrap();
        assert!(inner.insert(name.into(), serde_json::json!([0.5, 0.5])).is_none());
        from_json(&document).unwrap()
    };
    let older = with_inner_value("state.rotor_thrusts");
    let foreign = with_inner_value("state.unheard_of");
    for scope in [RestoreScope::World, RestoreScope::Everything] {
        assert_eq!(harness.simulation.restore(&older, scope), Ok(()));
        assert_eq!(
            harness.simulation.restore(&foreign, scope).unwrap_err().field.as_str(),
            "state.unheard_of"
        );
    }
}

#[test]
fn step_runs_just_that_many_frames_and_stays_frozen() {
    let mut harness = Harness::trimmed();
    harness.set(EntityId::SIM, "step", 3.0);
    harness.fly(10);
    assert_eq!(
        ["sim.frame", "sim.frozen", "sim.step"].map(|path| harness.get(path)),
        [3.0, 1.0, 0.0]
    );
}
