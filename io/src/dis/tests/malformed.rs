//! PDUs that are wrong are counted by their reason, and do no harm.

use ironbird_world::remote::{Address, Report};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::support::{LOCAL_SITE, SECOND_NS, TestReceiver, changed_pdu, offset, patched, pdu};

/// Asserts that `bad` is ignored for `reason`, and that a good PDU ahead of it is still used.
#[track_caller]
fn assert_ignored(bad: &[u8], reason: &str) {
    let mut receiver = TestReceiver::new(9);
    let padding = [0; 4];
    assert_eq!(receiver.receive(&[&pdu(1, 0)[..], &padding, bad].concat(), 0), reason);
    let addresses: Vec<_> = receiver.take_reports(0).iter().map(|report| report.address).collect();
    assert_eq!(addresses, [Address::new(2, 3, 1)]);
}

#[test]
fn pdu_with_a_wrong_header_is_counted_and_a_good_one_ahead_of_it_is_used() {
    let with = |offset, patch: &[u8]| patched(pdu(2, 0), offset, patch);
    assert_ignored(&pdu(2, 0)[..100], "truncated");
    assert_ignored(&pdu(2, 0)[..5], "truncated");
    let oversized = [with(offset::LENGTH, &9000_u16.to_be_bytes()), vec![0; 9000]].concat();
    assert_ignored(&oversized, "oversized");
    assert_ignored(&with(offset::LENGTH, &[0, 4]), "wrong_length");
    assert_ignored(&with(offset::LENGTH, &[0, 128])[..128], "wrong_length");
    assert_ignored(&with(offset::RECORD_COUNT, &[3]), "wrong_length");
    let data_with_too_many_datums = patched(with(offset::TYPE, &[20]), 32, &[9; 8]);
    assert_ignored(&data_with_too_many_datums, "wrong_length");
    assert_ignored(&with(offset::VERSION, &[9]), "version");
    assert_ignored(&with(offset::EXERCISE, &[2]), "other_exercise");
    assert_ignored(&with(offset::TYPE, &[200]), "unknown_type");
}

#[test]
fn pdu_with_an_impossible_state_is_counted_and_a_good_one_ahead_of_it_is_used() {
    let with = |change: fn(&mut Report)| changed_pdu(2, 0, change);
    assert_ignored(&with(|report| report.position_ecef_m[1] = f64::NAN), "not_finite");
    assert_ignored(&with(|report| report.rates_radps[1] = f32::INFINITY), "not_finite");
    assert_ignored(&with(|report| report.position_ecef_m = [0.0; 3]), "absurd");
    assert_ignored(&with(|report| report.position_ecef_m[0] = 1e300), "absurd");
    assert_ignored(&with(|report| report.velocity_mps[0] = 1e9), "absurd");
    assert_ignored(&pdu(u16::MAX, 0), "absurd");
    assert_ignored(&with(|report| report.address = Address::new(LOCAL_SITE, 1, 1)), "id_clash");
}

/// A type of PDU, with a length and a count of records that are right for it.
#[derive(Clone, Copy, Debug)]
struct Shape {
    pdu_type: u8,
    length: u8,
    record_count: u8,
}

const SHAPES: [Shape; 12] = [
    Shape { pdu_type: 1, length: 144, record_count: 0 },
    Shape { pdu_type: 1, length: 176, record_count: 2 },
    Shape { pdu_type: 67, length: 72, record_count: 0 },
    Shape { pdu_type: 2, length: 96, record_count: 0 },
    Shape { pdu_type: 3, length: 136, record_count: 0 },
    Shape { pdu_type: 13, length: 44, record_count: 0 },
    Shape { pdu_type: 14, length: 40, record_count: 0 },
    Shape { pdu_type: 19, length: 80, record_count: 0 },
    Shape { pdu_type: 20, length: 176, record_count: 0 },
    Shape { pdu_type: 22, length: 64, record_count: 0 },
    Shape { pdu_type: 25, length: 104, record_count: 0 },
    Shape { pdu_type: 26, length: 48, record_count: 0 },
];
/// A Detonation PDU counts its records here, and its shape above has room for two.
const DETONATION_RECORD_COUNT_OFFSET: usize = 101;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1278),
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_datagram_panics_or_gives_the_loop_nonsense(
        shape in prop::sample::select(SHAPES.to_vec()),
        damage in prop::collection::vec((0_usize..176, any::<u8>()), 0..12),
    ) {
        let mut bytes = [pdu(1, 0), vec![0; 32]].concat();
        bytes[offset::TYPE] = shape.pdu_type;
        bytes[offset::LENGTH + 1] = shape.length;
        bytes[offset::RECORD_COUNT] = shape.record_count;
        bytes[DETONATION_RECORD_COUNT_OFFSET] = 2;
        for (index, byte) in damage {
            bytes[index] = byte;
        }
        let mut receiver = TestReceiver::new(9);
        receiver.receive(&pdu(1, 0), 0);
        receiver.receive(&bytes[..shape.length.into()], SECOND_NS);
        prop_assert!(receiver.counted_pdus() >= 2);
        prop_assert!(receiver.take_reports(SECOND_NS).iter().all(Report::is_plausible));
    }
}
