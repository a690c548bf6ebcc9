//! The packets that come from the bridge.

use super::support::one_value;
use crate::hla::bridge::Notice;

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

fn packet(fields: &[&str]) -> Vec<u8> {
    let body: Vec<_> = fields.iter().flat_map(|field| with_length(field.as_bytes())).collect();
    with_length(&body)
}

#[test]
fn notice_is_taken_only_when_all_of_it_has_come() {
    let first = packet(&["reflected", "jet", "", "Marking", "x"]);
    for length in 0..first.len() {
        let mut stream = &first[..length];
        assert_eq!(Notice::take_from(&mut stream), Ok(None));
        assert_eq!(stream.len(), length);
    }
    let both = [first, packet(&["alive"])].concat();
    let mut stream = &both[..];
    let values = one_value("Marking", "x");
    let expected = Notice::Reflected { object: "jet".into(), tag: Vec::new(), values };
    assert_eq!(Notice::take_from(&mut stream), Ok(Some(expected)));
    assert_eq!(Notice::take_from(&mut stream), Ok(Some(Notice::Alive)));
}

#[test]
fn packet_that_no_bridge_would_send_is_refused() {
    let cases = [
        packet(&[]),
        packet(&["dance"]),
        packet(&["joined", "NaN"]),
        packet(&["wanted", "70000"]),
        packet(&["reflected", "jet", "", "Marking"]),
        b"an RTI's log line".to_vec(),
    ];
    for bytes in cases {
        assert!(Notice::take_from(&mut &bytes[..]).is_err(), "{bytes:?}");
    }
}
