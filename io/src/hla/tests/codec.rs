//! The RPR FOM's codec: bytes from another codec, and round trips.

use glam::DVec3;
use ironbird_world::Text;
use ironbird_world::remote::{Address, GEAR, Report};
use ironbird_world::store::{Datum, Key};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::support::{attributes_of, report};
use crate::exercise::{
    ALL_SIMULATORS, DataItem, Event, EventKind, IgnoreReason, RunCommand, Shot, Timestamp,
    VariableDatum,
};
use crate::hla::bridge::Values;
use crate::hla::rpr::entity::{self, Attributes, PARTS};
use crate::hla::rpr::interactions::{self, CLASSES, Interaction, ObjectNames};
use crate::hla::rpr::{datums, tag};

const SHOOTER: Address = Address::new(1, 2, 3);
const TARGET: Address = Address::new(4, 5, 6);
const OBJECTS: [(&str, Address); 2] = [("shooter", SHOOTER), ("target", TARGET)];
/// The index of the turret in `ironbird_world::remote::PARTS`.
const TURRET: usize = 5;

struct TwoObjects;

impl ObjectNames for TwoObjects {
    fn name_of(&self, address: Address) -> Option<&str> {
        OBJECTS.into_iter().find(|&(_, known)| known == address).map(|(name, _)| name)
    }

    fn address_of(&self, name: &str) -> Option<Address> {
        OBJECTS.into_iter().find(|&(known, _)| known == name).map(|(_, address)| address)
    }
}

/// Disco's codec gives these bytes for these datums.
#[test]
fn variable_datums_are_laid_out_as_disco_does() {
    let bytes = hex::decode(concat!(
        "0000000200000000",
        "0000004d000000280000000100000000",
        "68656c6c6f000000",
        "0000004d000000600000000200000000",
        "7477656c766520627974657300000000",
    ))
    .unwrap();
    let texts = ["hello", "twelve bytes"];
    let expected = texts.map(|text| VariableDatum { id: 77, bytes: text.into() });
    assert_eq!(datums::encode_variable(&expected), bytes);
    assert_eq!(datums::decode_variable(&bytes).unwrap(), expected);
    assert_eq!(datums::encode_variable(&[]), [0; 4]);
    assert_eq!(datums::decode_variable(&[0; 4]).unwrap(), []);
}

/// Disco's codec gives these bytes for a turret at 0.5 rad, and for gear that is a quarter down.
#[test]
fn articulated_parts_are_read_as_disco_writes_them() {
    let bytes = hex::decode(concat!(
        "0700000000000000000010000000000b3f000000",
        "010000000000000000000c00000000013e800000",
    ))
    .unwrap();
    let mut attributes = Attributes::default();
    attributes.take(PARTS, &bytes).unwrap();
    assert!((attributes.parts.values[TURRET].unwrap() - 28.648).abs() < 1e-3);
    assert_eq!(attributes.parts.values[GEAR], Some(0.25));
    assert_eq!(attributes.take(PARTS, &bytes[..30]), Err(IgnoreReason::WrongLength));
}

#[test]
fn tag_is_a_timestamp_in_capital_digits_and_any_other_tag_stands_still() {
    assert_eq!(tag::encode(Timestamp(0x00ab_cdef)), b"00ABCDEF\0");
    assert_eq!(tag::decode(b"00ABCDEF\0more"), Timestamp(0x00ab_cdef));
    for other in [&b""[..], b"12AB", b"not a time", &[0xff; 9]] {
        assert_eq!(tag::decode(other), Timestamp(0));
    }
}

#[test]
fn class_follows_from_the_kind_and_the_domain() {
    let cases = [
        ([1, 2], "Aircraft"),
        ([1, 1], "GroundVehicle"),
        ([2, 9], "Munition"),
        ([0, 0], "PhysicalEntity"),
    ];
    for ([kind, domain], class) in cases {
        let report = Report { dis_type: [kind, domain, 0, 0, 0, 0, 0, 0], ..report() };
        assert_eq!(entity::class_of(&report).rsplit('.').next(), Some(class));
    }
}

#[test]
fn every_event_comes_back_and_uses_only_declared_parameters() {
    let fire = Shot {
        event_number: 44,
        munition: [2, 9, 300, 1, 2, 3, 4],
        quantity: 20,
        position_ecef_m: DVec3::new(6.4e6, 1.0, 2.0),
        velocity_ecef_mps: DVec3::new(300.0, -4.0, 0.5),
        detonation_result: None,
    };
    let item = |key: &str, value: serde_json::Value| DataItem {
        key: Key::new(key).unwrap(),
        value: Some(Datum::from_json(&value).unwrap()),
    };
    let items = vec![item("datum.7", 9.into()), item("stores", "grüß".into())];
    // This is a whole hour, which a Clock Time record holds exactly.
    let at_utc_ns = 500_000 * 3_600_000_000_000;
    let kinds = [
        EventKind::Shot(fire.clone()),
        EventKind::Shot(Shot { detonation_result: Some(3), ..fire }),
        EventKind::RunControl { request_id: 5, at_utc_ns, command: RunCommand::Start },
        EventKind::RunControl { request_id: 6, at_utc_ns, command: RunCommand::Stop { reason: 2 } },
        EventKind::Comment("knock it off".into()),
        EventKind::Data { request_id: 7, items: items.clone() },
        EventKind::SetData { request_id: 8, items },
    ];
    for kind in kinds {
        let event = Event { sender: SHOOTER, recipient: TARGET, kind };
        let Interaction { class, values } = Interaction::of_event(&event, &TwoObjects).unwrap();
        let declared = CLASSES.iter().find(|declared| declared.name == class).unwrap();
        assert!(values.keys().all(|name| declared.parameters.contains(&name.as_str())), "{class}");
        assert_eq!(interactions::decode(class, &values, &TwoObjects), Ok(event));
    }
}

#[test]
fn start_with_no_parameters_is_for_everyone_at_once_and_a_shot_needs_its_place() {
    let decode = |class| interactions::decode(class, &Values::new(), &TwoObjects);
    let start = decode("HLAinteractionRoot.StartResume").unwrap();
    assert_eq!(start.recipient, ALL_SIMULATORS);
    assert!(matches!(start.kind, EventKind::RunControl { at_utc_ns: 0, .. }));
    assert_eq!(decode("HLAinteractionRoot.WeaponFire"), Err(IgnoreReason::Truncated));
}

fn vector(limit: f32) -> impl Strategy<Value = [f32; 3]> {
    prop::array::uniform3(-limit..limit)
}

prop_compose! {
    fn any_report()(
        [site, application, entity] in prop::array::uniform3(1..u16::MAX),
        position_ecef_m in prop::array::uniform3(3.7e6..3.8e6),
        velocity_mps in vector(900.0),
        acceleration_mps2 in vector(90.0),
        angles_rad in vector(3.0),
        rates_radps in vector(9.0),
        dis_type: [u8; 8],
        force: u8,
        marking in "[!-~]{0,11}",
        damage in 0..4_u32,
        flags: u32,
    ) -> Report {
        let carried_flags = Report::FROZEN | Report::POWERED | Report::SMOKING | Report::FLAMING;
        Report {
            address: Address::new(site, application, entity),
            position_ecef_m,
            velocity_mps,
            acceleration_mps2,
            angles_rad,
            rates_radps,
            dis_type,
            force,
            marking: Text::clipped(&marking),
            appearance: flags & carried_flags | damage << Report::DAMAGE_SHIFT,
            ..report()
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1516),
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_entity_comes_back_whatever_came_before(earlier in any_report(), sent in any_report()) {
        let mut attributes = Attributes::default();
        for (name, bytes) in attributes_of(earlier).iter().chain(&attributes_of(sent)) {
            prop_assert_eq!(attributes.take(name, bytes), Ok(()));
        }
        prop_assert_eq!(attributes.report, sent);
    }

    #[test]
    fn any_variable_datums_come_back(
        contents in prop::collection::vec((any::<u32>(), prop::collection::vec(any::<u8>(), 0..20)), 0..4),
    ) {
        let sent: Vec<_> = contents.into_iter().map(|(id, bytes)| VariableDatum { id, bytes }).collect();
        prop_assert_eq!(datums::decode_variable(&datums::encode_variable(&sent)), Ok(sent));
    }

    /// Most bytes are small, so that counts and lengths are often plausible.
    #[test]
    fn no_parameter_panics_or_gives_a_shot_that_is_nowhere(
        class in 0..CLASSES.len(),
        contents in prop::collection::vec(
            prop::option::of(prop::collection::vec(prop_oneof![4 => 0..2_u8, 1 => any::<u8>()], 0..48)),
            10,
        ),
    ) {
        let class = &CLASSES[class];
        let named = class.parameters.iter().zip(contents);
        let values = named.filter_map(|(name, bytes)| Some((name.to_string(), bytes?))).collect();
        if let Ok(Event { kind: EventKind::Shot(shot), .. }) =
            interactions::decode(class.name, &values, &TwoObjects)
        {
            prop_assert!(shot.position_ecef_m.is_finite() && shot.velocity_ecef_mps.is_finite());
        }
    }
}
