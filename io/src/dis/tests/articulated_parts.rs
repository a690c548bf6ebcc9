//! Articulated parts are read with their rates, and dead-reckoned.

use super::support::{SECOND_NS, TestReceiver, offset, patched, pdu};

// These are the classes and the metrics of SISO-REF-010. A record's type is the sum of the two.
const LANDING_GEAR: u32 = 3072;
const TURRET: u32 = 4096;
const GUN: u32 = 4416;
const POSITION: u32 = 1;
const POSITION_RATE: u32 = 2;
const AZIMUTH: u32 = 11;
const AZIMUTH_RATE: u32 = 12;
const ELEVATION_RATE: u32 = 14;

const ENTITY_STATE_UPDATE: u8 = 67;
const UPDATE_POSITION_OFFSET: usize = 32;

fn record(part_type: u32, value: f32) -> Vec<u8> {
    [[0; 4], part_type.to_be_bytes(), value.to_be_bytes(), [0; 4]].concat()
}

#[track_caller]
fn assert_two_seconds_on(parts: [f64; 7]) {
    let expected = [0.5, 0.0, 0.0, 0.0, 0.0, 114.592, 11.459];
    for (found, expected) in parts.into_iter().zip(expected) {
        assert!((found - expected).abs() < 1e-3, "{parts:?}");
    }
}

#[test]
fn rates_of_parts_are_read_and_a_partial_update_carries_the_parts_on() {
    let records = [
        record(LANDING_GEAR + POSITION, 1.0),
        record(LANDING_GEAR + POSITION_RATE, -0.25),
        record(TURRET + AZIMUTH_RATE, 0.5),
        record(TURRET + AZIMUTH, 1.0),
        record(GUN + ELEVATION_RATE, 0.1),
    ];
    let mut full = [pdu(1, 0), records.concat()].concat();
    full[offset::RECORD_COUNT] = 5;
    full[offset::LENGTH + 1] = 224;
    let mut receiver = TestReceiver::new(1);
    assert_eq!(receiver.receive(&full, 0), "ok");
    assert_two_seconds_on(receiver.take_articulated(0)[0].parts_at(2.0));

    let header_and_address = &full[..18];
    let mut partial = patched(vec![0; 72], 0, header_and_address);
    partial[offset::TYPE] = ENTITY_STATE_UPDATE;
    partial[offset::LENGTH + 1] = 72;
    partial = patched(partial, UPDATE_POSITION_OFFSET, &6.4e6_f64.to_be_bytes());
    assert_eq!(receiver.receive(&partial, SECOND_NS), "ok");
    assert_two_seconds_on(receiver.take_articulated(SECOND_NS)[0].parts_at(1.0));
}
