//! Which PDUs a receiver accepts, from whom, and for how long it keeps their entities.

use ironbird_world::remote::Address;

use super::support::{LOCAL_SITE, SECOND_NS, TestReceiver, changed_pdu, offset, patched, pdu};
use crate::dis::config::Config;
use crate::exercise::{Event, EventKind};

#[test]
fn first_of_two_senders_keeps_an_id_and_entities_are_capped() {
    let mut receiver = TestReceiver::new(2);
    let mut outcomes = Vec::new();
    for step in 0..7 {
        let port = 1 + step % 2;
        outcomes.push(receiver.receive_from(port, &pdu(1, u64::from(step) * SECOND_NS), 0));
    }
    assert_eq!(outcomes, ["ok", "ok", "id_clash", "id_clash", "ok", "id_clash", "ok"]);
    assert_eq!(
        receiver.receiver.clashes,
        ["127.0.0.1:1 and 127.0.0.1:2 both send entity 2:3:1; the second is ignored"]
    );

    assert_eq!(receiver.receive(&pdu(2, 0), 0), "ok");
    assert_eq!(receiver.receive(&pdu(3, 0), 0), "over_cap");
    receiver.receiver.inbox.entities.remove_timed_out(145 * SECOND_NS);
    assert_eq!(receiver.receive(&pdu(3, 0), 145 * SECOND_NS), "ok");
}

#[test]
fn version_5_and_a_header_that_is_left_empty_are_accepted() {
    fn entities_in(datagram: &[u8]) -> usize {
        let mut receiver = TestReceiver::new(9);
        assert_eq!(receiver.receive(datagram, 0), "ok");
        receiver.take_reports(0).len()
    }
    let without_length = |entity_number| patched(pdu(entity_number, 0), offset::LENGTH, &[0, 0]);
    assert_eq!(entities_in(&patched(pdu(1, 0), offset::VERSION, &[5])), 1);
    assert_eq!(entities_in(&without_length(1)), 1);
    // This is the header that opendis 1.0 writes by default.
    assert_eq!(entities_in(&patched(pdu(1, 0), 0, &[7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0])), 1);
    assert_eq!(entities_in(&[without_length(1), without_length(2)].concat()), 2);

    assert_eq!(TestReceiver::new(9).receive(&without_length(1)[..100], 0), "truncated");
    let without_type = patched(pdu(1, 0), offset::TYPE, &[0]);
    assert_eq!(TestReceiver::new(9).receive(&without_type, 0), "unknown_type");
}

#[test]
fn entity_at_rest_outlasts_the_heartbeat_of_version_7() {
    fn lifetime_s(config: Config, version: u8, speed_mps: f32) -> f32 {
        let mut receiver = TestReceiver::with_config(config, 1);
        let bytes = changed_pdu(1, 0, |report| report.velocity_mps[0] = speed_mps);
        receiver.receive(&patched(bytes, offset::VERSION, &[version]), 0);
        receiver.take_reports(0)[0].lifetime_s
    }
    assert_eq!(lifetime_s(Config::default(), 7, 0.0), 144.0);
    assert_eq!(lifetime_s(Config::default(), 7, 1.0), 12.0);
    assert_eq!(lifetime_s(Config::default(), 6, 0.0), 12.0);
    assert_eq!(lifetime_s(Config { timeout_s: 900.0, ..Config::default() }, 7, 0.0), 900.0);
    assert_eq!(
        lifetime_s(Config { resting_timeout_s: Some(3.0), ..Config::default() }, 7, 0.0),
        3.0
    );
}

#[test]
fn set_data_needs_obey() {
    let event = Event {
        sender: Address::new(2, 3, 0),
        recipient: Address::new(LOCAL_SITE, 1, 1),
        kind: EventKind::SetData { request_id: 1, items: Vec::new() },
    };
    let bytes = Config::default().encoder().encode_event(&event, 0);

    let mut by_default = TestReceiver::new(1);
    assert_eq!(by_default.receive(&bytes, 0), "not_obeyed");
    assert!(!by_default.receiver.inbox.has_undelivered());

    let mut obeying = TestReceiver::with_config(Config { obey: true, ..Config::default() }, 1);
    assert_eq!(obeying.receive(&bytes, 0), "ok");
}

#[test]
fn markings_are_whole_and_printable() {
    fn marking_shown(sent: &[u8]) -> String {
        let mut receiver = TestReceiver::new(1);
        receiver.receive(&patched(pdu(1, 0), offset::MARKING, sent), 0);
        receiver.take_reports(0)[0].marking.to_string()
    }
    assert_eq!(marking_shown(b"A-10(2)\0xyz"), "A-10(2)");
    assert_eq!(marking_shown(b"\x1b[2J\xff\nab   "), "?[2J??ab");
}
