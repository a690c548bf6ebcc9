//! Tests of the wire form, on two versions of one message.

use glam::DVec3;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::codec::WireError;
use super::packet::{Message, Packet};
use crate::entity::EntityId;

crate::message_enum! { enum Colour { Red = "red", Green = "green" } }

crate::message! {
    struct OldLamp = "test.lamp" { colour: Colour }
    struct NewLamp = "test.lamp" { at: Option<Vec<DVec3>>, colour: Colour, of: Option<EntityId> }
    struct EntityLamp = "test.entity_lamp" { entity: EntityId, colour: Colour }
}

fn decode<M: Message>(bytes: &[u8]) -> Result<M, WireError> {
    Packet::parse(bytes)?.decode()
}

fn round_trip<Received: Message>(sent: &impl Message) -> Result<Received, WireError> {
    decode(sent.encode(&mut [0; 256])?)
}

#[test]
fn added_optional_field_breaks_neither_side() {
    let old = OldLamp { colour: Colour::Green };
    let new = NewLamp { at: Some(vec![DVec3::ONE; 2]), colour: Colour::Green, of: None };
    assert_eq!(round_trip(&new), Ok(new.clone()));
    assert_eq!(round_trip(&new), Ok(old.clone()));
    assert_eq!(round_trip(&old), Ok(NewLamp { at: None, ..new }));
}

#[test]
fn wire_form_is_plain_cbor() {
    let mut buffer = [0; 64];
    let bytes = OldLamp { colour: Colour::Red }.encode(&mut buffer).unwrap();
    assert_eq!(bytes, b"\x82\x69test.lamp\xa1\x66colour\x63red");
}

#[test]
fn missing_field_and_overflow_are_named() {
    assert_eq!(decode::<OldLamp>(b"\x82\x69test.lamp\xa0"), Err(WireError::Field("colour")));
    assert_eq!(OldLamp { colour: Colour::Red }.encode(&mut [0; 8]), Err(WireError::TooLong));
}

#[test]
fn readdressing_to_the_longest_id_keeps_the_other_fields() {
    let lamp = EntityLamp { entity: EntityId(1), colour: Colour::Green };
    let mut buffer = [0; 64];
    let packet = Packet::parse(lamp.encode(&mut buffer).unwrap()).unwrap();
    let entity = EntityId(u32::MAX);
    let readdressed = packet.readdressed(entity, &mut [0; 64]).unwrap().decode();
    assert_eq!(readdressed, Ok(EntityLamp { entity, ..lamp }));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn damaged_message_never_panics_and_a_cut_one_never_decodes(offset in 0..60_usize, byte: u8) {
        let at = Some(vec![DVec3::ONE]);
        let lamp = NewLamp { at, colour: Colour::Red, of: Some(EntityId(7)) };
        let mut bytes = lamp.encode(&mut [0; 256]).unwrap().to_vec();
        let index = offset % bytes.len();
        prop_assert!(decode::<NewLamp>(&bytes[..index]).is_err());
        bytes[index] = byte;
        // A damaged message may still decode, so only a panic fails this.
        let _ = decode::<NewLamp>(&bytes);
    }
}
