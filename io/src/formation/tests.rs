//! Tests of the compact packet, and of what a peer makes of a stream of packets.

use std::net::{Ipv4Addr, SocketAddr};

use glam::DVec3;
use ironbird_world::attitude::Euler;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::remote::Address;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::compact::{CompactPacket, MAX_UAVS, Pose};
use super::config::Protocol;
use super::origin::Origin;
use super::party::{ANY_PORT, Party};
use super::peer::Peer;
use super::uav_update::UavUpdate;
use crate::dis::standalone;

fn peer_with_one_uav(protocol: Protocol) -> Peer {
    let address = SocketAddr::new(Ipv4Addr::LOCALHOST.into(), ANY_PORT);
    Peer::new(Party { name: None, address, uavs: vec![EntityId(7)], protocol }, 50.0)
}

fn packet(sequence: u16, time_ms: u32, north_m: f64) -> Vec<u8> {
    let pose = Pose { position_ned_m: DVec3::X * north_m, attitude: Euler::default() };
    CompactPacket { sequence, time_ms, poses: vec![pose] }.encode()
}

fn receive(peer: &mut Peer, datagram: &[u8], now_ms: f64) -> Vec<UavUpdate> {
    peer.receive_states(datagram, Origin::default(), now_ms)
}

fn describe_counts(peer: &Peer) -> String {
    let counts = &peer.counts;
    format!(
        "{} received, {} lost, {} reordered, {} errors, {} restarts",
        counts.received, counts.lost, counts.reordered, counts.errors, counts.restarts
    )
}

#[test]
fn the_packet_is_the_documented_bytes() {
    let pose = Pose {
        position_ned_m: DVec3::new(1.0, 2.0, -3.0),
        attitude: Euler { yaw_rad: 0.5, pitch_rad: 0.25, roll_rad: -1.0 },
    };
    let packet = CompactPacket { sequence: 0x0102, time_ms: 0x0304_0506, poses: vec![pose] };
    // These bytes are Python's struct.pack("<HI6f", 0x0102, 0x03040506, 1, 2, -3, 0.5, 0.25, -1).
    assert_eq!(
        hex::encode(packet.encode()),
        "0201060504030000803f00000040000040c00000003f0000803e000080bf"
    );
    assert_eq!(CompactPacket::decode(&packet.encode(), 1), Some(packet));
    assert_eq!(MAX_UAVS, 61);
}

#[test]
fn loss_and_reordering_are_counted_across_the_wrap_of_both_counters() {
    let mut peer = peer_with_one_uav(Protocol::Compact);
    let mut used_numbers = Vec::new();
    let mut speeds_mps = Vec::new();
    for (arrival, number) in [0_u16, 1, 2, 4, 3, 3, 5, 8, 9].into_iter().enumerate() {
        let time_ms = (u32::from(number) * 20).wrapping_sub(90);
        let bytes = packet(number.wrapping_sub(3), time_ms, f64::from(number) * 0.1);
        for update in receive(&mut peer, &bytes, 5000.0 + 20.0 * arrival as f64) {
            used_numbers.push(number);
            speeds_mps.push(update.motion.velocity_ecef_mps.x.round());
        }
    }
    assert_eq!(used_numbers, [0, 1, 2, 4, 5, 8, 9]);
    assert_eq!(speeds_mps, [0.0, 5.0, 5.0, 5.0, 5.0, 5.0, 5.0]);
    assert_eq!(describe_counts(&peer), "9 received, 2 lost, 2 reordered, 0 errors, 0 restarts");
}

#[test]
fn a_sender_may_restart_at_once_or_after_a_silence() {
    let mut peer = peer_with_one_uav(Protocol::Compact);
    let mut states_from = |sequence, time_ms, now_ms| {
        receive(&mut peer, &packet(sequence, time_ms, 0.0), now_ms).len()
    };
    assert_eq!(states_from(5000, 100_000, 0.0), 1);
    assert_eq!(states_from(0, 0, 20.0), 0);
    assert_eq!(states_from(1, 20, 40.0), 1);
    assert_eq!(states_from(2, 40, 60.0), 1);
    // After this restart the sender's clock goes on, and its sequence is by chance ahead.
    assert_eq!(states_from(9000, 1040, 1060.0), 1);
    assert_eq!(states_from(9001, 1060, 1080.0), 1);
    assert_eq!(describe_counts(&peer), "6 received, 0 lost, 0 reordered, 0 errors, 2 restarts");
}

#[test]
fn latency_is_above_the_minimum_seen_whatever_the_clocks_say_and_though_they_drift() {
    let mut peer = peer_with_one_uav(Protocol::Compact);
    for number in 0..50_000_u32 {
        let late_ms = if number % 20 == 19 { 12.0 } else { 0.0 };
        let now_ms = 9e6 + f64::from(number) * 20.0002 + late_ms;
        receive(&mut peer, &packet(number as u16, 777 + number * 20, 0.0), now_ms);
    }
    let median_ms = peer.counts.delay_quantile_ms(0.5);
    let p99_ms = peer.counts.delay_quantile_ms(0.99);
    assert!(median_ms < 0.7, "{median_ms}");
    assert!((12.0..12.7).contains(&p99_ms), "{p99_ms}");
}

#[test]
fn a_malformed_packet_is_counted_and_the_last_good_state_is_held() {
    let mut peer = peer_with_one_uav(Protocol::Compact);
    assert_eq!(receive(&mut peer, &packet(0, 0, 1.0), 0.0).len(), 1);

    let mut in_degrees = packet(4, 80, 1.0);
    in_degrees[18..22].copy_from_slice(&90_f32.to_le_bytes());
    let too_long = [packet(5, 100, 1.0), vec![0]].concat();
    for malformed in [
        packet(1, 20, f64::NAN),
        packet(2, 40, 1e7),
        packet(3, 60, 900.0),
        in_degrees,
        too_long,
        Vec::new(),
    ] {
        assert!(receive(&mut peer, &malformed, 0.0).is_empty());
    }
    assert_eq!(describe_counts(&peer), "1 received, 0 lost, 0 reordered, 6 errors, 0 restarts");

    let [silent] = peer.expire(301.0)[..] else { panic!("the one UAV has gone silent") };
    assert_eq!(silent.motion.position_ecef_m.x, 1.0);
    assert!(silent.is_held);

    // Two packets that agree on a new position are believed.
    let moved = receive(&mut peer, &packet(6, 120, 900.0), 320.0);
    assert_eq!(moved[0].motion.velocity_ecef_mps, DVec3::ZERO);
}

#[test]
fn dis_timestamps_stand_for_the_sequence() {
    const JUST_BEFORE_THE_HOUR_NS: u64 = 3_599_950_000_000;
    let entity = EntityState {
        position_ecef_m: [6.4e6, 1.0, 2.0],
        velocity_ecef_mps: [3.0; 3],
        ecef_from_body: [0.0, 0.0, 0.0, 1.0],
        ..Default::default()
    };
    let mut peer = peer_with_one_uav(Protocol::Dis);
    let mut receive_pdu = |entity_number, frame: u64| {
        let time_ns = JUST_BEFORE_THE_HOUR_NS + frame * 20_000_000;
        let pdu = standalone::encode(&entity, Address::new(1, 2, entity_number), time_ns);
        receive(&mut peer, &pdu, 0.0)
    };
    assert_eq!(receive_pdu(1, 0)[0].motion.velocity_ecef_mps, DVec3::splat(3.0));
    assert_eq!(receive_pdu(1, 1).len(), 1);
    assert_eq!(receive_pdu(1, 4).len(), 1);
    assert_eq!(receive_pdu(1, 2).len(), 0);
    assert_eq!(receive_pdu(2, 5).len(), 0);
    assert_eq!(describe_counts(&peer), "4 received, 1 lost, 1 reordered, 1 errors, 0 restarts");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(9),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn any_headers_and_bits_give_only_finite_states(
        packets in prop::collection::vec((0..80_u16, 0..2500_u32, any::<u32>(), 0..400_u32), 0..60),
    ) {
        let mut peer = peer_with_one_uav(Protocol::Compact);
        let mut now_ms = 0.0;
        for &(sequence, time_ms, north_bits, waited_ms) in &packets {
            now_ms += f64::from(waited_ms);
            let north_m = f32::from_bits(north_bits).into();
            let bytes = packet(sequence.wrapping_sub(40), time_ms, north_m);
            for update in receive(&mut peer, &bytes, now_ms) {
                prop_assert!(update.motion.to_array().iter().all(|number| number.is_finite()));
            }
        }
        prop_assert_eq!(peer.counts.received + peer.counts.errors, packets.len() as u64);
    }
}
