//! The receiver puts entities together from their attributes, and counts what it passes over.

use ironbird_world::remote::{Address, Report};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::support::{LOCAL_SITE, SECOND_NS, TestReceiver, attributes_of, one_value, report};
use crate::hla::bridge::{Command, Notice};
use crate::hla::receiver::FEDERATE_CLASS;
use crate::hla::rpr::entity::{ATTRIBUTES, IDENTIFIER, SPATIAL};

fn has_left(report: &Report) -> bool {
    report.appearance & Report::DEACTIVATED != 0
}

#[test]
fn entity_appears_once_it_has_an_identifier_and_a_place_in_any_order() {
    let whole = attributes_of(report());
    for [first, second] in [[IDENTIFIER, SPATIAL], [SPATIAL, IDENTIFIER]] {
        let mut receiver = TestReceiver::new(9);
        receiver.discover("jet", 0);
        assert_eq!(receiver.receiver.requests, [Command::Request { object: "jet".into() }]);
        receiver.reflect("jet", one_value(first, whole[first].clone()), 0);
        assert_eq!(receiver.take_reports(0), []);
        receiver.reflect("jet", one_value(second, whole[second].clone()), 0);
        let reports = receiver.take_reports(0);
        assert_eq!(reports[0].address, report().address);
        assert_eq!(reports[0].position_ecef_m, report().position_ecef_m);
    }
}

#[test]
fn update_without_a_place_does_not_put_the_entity_back() {
    let mut receiver = TestReceiver::with_jet();
    receiver.reflect("jet", one_value("DamageState", [0, 0, 0, 2]), 3 * SECOND_NS);
    let damaged = receiver.take_reports(3 * SECOND_NS)[0];
    assert_eq!(damaged.damage_bits(), 2);
    assert_eq!(damaged.age_s, 3.0);
    assert_eq!(damaged.marking, report().marking);
}

#[test]
fn silent_entity_stays_until_its_object_is_removed() {
    let mut receiver = TestReceiver::with_jet();
    let mut renewals = Vec::new();
    for second in 1..=100 {
        let now_ns = second * SECOND_NS;
        receiver.receiver.keep_entities_alive(now_ns);
        receiver.receiver.inbox.entities.remove_timed_out(now_ns);
        renewals.extend(receiver.take_reports(now_ns));
    }
    let last = renewals.last().unwrap();
    assert!(last.age_s > 100.0 - last.lifetime_s && !has_left(last), "{last:?}");

    receiver.receiver.take(Notice::Removed { object: "jet".into() }, 100 * SECOND_NS);
    assert!(has_left(&receiver.take_reports(100 * SECOND_NS)[0]));
}

#[test]
fn entity_outlives_a_session_if_the_next_has_it_and_times_out_if_not() {
    let mut receiver = TestReceiver::with_jet();
    receiver.receiver.end_session();
    receiver.discover("renamed", SECOND_NS);
    receiver.reflect("renamed", attributes_of(report()), SECOND_NS);
    assert!(!has_left(&receiver.take_reports(SECOND_NS)[0]));
    assert!(receiver.ignored().is_empty());

    receiver.receiver.end_session();
    receiver.receiver.keep_entities_alive(100 * SECOND_NS);
    let table = &mut receiver.receiver.inbox.entities;
    table.remove_timed_out(100 * SECOND_NS);
    assert_eq!(table.present().count(), 0);
}

#[test]
fn object_that_never_answers_is_asked_only_a_few_times() {
    let mut receiver = TestReceiver::new(9);
    receiver.discover("mute", 0);
    for second in 1..100 {
        receiver.receiver.keep_entities_alive(second * SECOND_NS);
    }
    assert_eq!(receiver.receiver.requests.len(), 4);
}

#[test]
fn bad_attribute_is_counted_and_the_rest_of_its_update_is_used() {
    let spatial_of = |report| attributes_of(report).remove(SPATIAL).unwrap();
    let cases = [
        (SPATIAL, spatial_of(report())[..83].to_vec(), "truncated"),
        (SPATIAL, Vec::new(), "truncated"),
        (SPATIAL, spatial_of(Report { algorithm: 77, ..report() }), "absurd"),
        (SPATIAL, spatial_of(Report { position_ecef_m: [1e300; 3], ..report() }), "absurd"),
        (SPATIAL, spatial_of(Report { rates_radps: [f32::NAN; 3], ..report() }), "not_finite"),
        (IDENTIFIER, vec![0xff; 6], "absurd"),
        ("DamageState", vec![0, 0, 0, 4], "absurd"),
        ("EntityType", vec![1, 2], "truncated"),
    ];
    for (name, bytes, reason) in cases {
        let mut receiver = TestReceiver::with_jet();
        let mut values = one_value(name, bytes);
        values.insert("ForceIdentifier".into(), vec![2]);
        receiver.reflect("jet", values, SECOND_NS);
        receiver.assert_ignored_one(reason);
        let taken = receiver.take_reports(SECOND_NS)[0];
        assert_eq!(taken.force, 2);
        assert_eq!(taken.position_ecef_m, report().position_ecef_m);
    }
}

#[test]
fn entity_with_the_runs_own_numbers_or_past_the_limit_is_counted() {
    let own = Report { address: Address::new(LOCAL_SITE, 1, 1), ..report() };
    for (max_entities, report, reason) in [(9, own, "id_clash"), (0, report(), "over_cap")] {
        let mut receiver = TestReceiver::new(max_entities);
        receiver.discover("jet", 0);
        receiver.reflect("jet", attributes_of(report), 0);
        receiver.assert_ignored_one(reason);
        assert_eq!(receiver.take_reports(0), []);
    }
}

#[test]
fn federates_name_is_read_as_openrti_and_as_portico_write_it() {
    let plain = b"\0\0\0\x02\0O\0K".to_vec();
    let marked_and_padded = b"\0\0\0\x03\xfe\xff\0O\0K\0\0".to_vec();
    for bytes in [plain, marked_and_padded] {
        let mut receiver = TestReceiver::new(9);
        let discovery = Notice::Discovered { object: "f".into(), class: FEDERATE_CLASS.into() };
        receiver.receiver.take(discovery, 0);
        receiver.reflect("f", one_value("HLAfederateName", bytes), 0);
        assert_eq!(Vec::from_iter(receiver.receiver.objects.federate_names()), ["OK"]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1516),
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_attribute_panics_or_gives_the_loop_nonsense(
        name in prop::sample::select(ATTRIBUTES),
        length in prop::option::of(0_usize..90),
        damage in prop::collection::vec((0_usize..90, any::<u8>()), 0..8),
    ) {
        let mut bytes = attributes_of(report()).remove(name).unwrap_or(vec![0; 40]);
        bytes.resize(length.unwrap_or(bytes.len()), 0);
        for (index, byte) in damage {
            if let Some(damaged) = bytes.get_mut(index) {
                *damaged = byte;
            }
        }
        let mut receiver = TestReceiver::with_jet();
        receiver.reflect("jet", one_value(name, bytes), SECOND_NS);
        let accepted = receiver.receiver.inbox.counts.accepted;
        prop_assert_eq!(accepted + receiver.ignored().values().sum::<u64>(), 2);
        prop_assert!(receiver.take_reports(SECOND_NS).iter().all(Report::is_plausible));
    }
}
