use glam::DVec3;
use ironbird_world::attitude::Euler;
use ironbird_world::entity::{EntityId, EntityState};
use proptest::prelude::*;

use super::compact::{self, Compact, Pose};
use super::config::{Party, Protocol};
use super::peer::{Origin, Peer};
use crate::dis::plain;

fn peer(protocol: Protocol) -> Peer {
    Peer::new(
        Party {
            name: None,
            address: ([127, 0, 0, 1], 0).into(),
            uavs: vec![EntityId(7)],
            protocol,
        },
        50.0,
    )
}

fn packet(sequence: u16, time_ms: u32, north_m: f64) -> Vec<u8> {
    Compact {
        sequence,
        time_ms,
        poses: vec![Pose { position_m: DVec3::X * north_m, attitude: Euler::default() }],
    }
    .encode()
}

/// Received, lost, reordered, errors and restarts.
fn counts(peer: &Peer) -> [u64; 5] {
    let own = &peer.counts;
    [own.received, own.lost, own.reordered, own.errors, own.restarts]
}

#[test]
fn the_packet_is_the_documented_bytes() {
    let pose = Pose {
        position_m: DVec3::new(1.0, 2.0, -3.0),
        attitude: Euler { yaw_rad: 0.5, pitch_rad: 0.25, roll_rad: -1.0 },
    };
    let compact = Compact { sequence: 0x0102, time_ms: 0x0304_0506, poses: vec![pose] };
    // Python: struct.pack("<HI6f", 0x0102, 0x03040506, 1, 2, -3, 0.5, 0.25, -1)
    assert_eq!(
        hex::encode(compact.encode()),
        "0201060504030000803f00000040000040c00000003f0000803e000080bf"
    );
    assert_eq!(Compact::decode(&compact.encode(), 1), Some(compact));
    assert_eq!(compact::MOST_UAVS, 61);
}

#[test]
fn loss_and_reordering_are_counted_across_the_wrap_of_both_counters() {
    let mut peer = peer(Protocol::Compact);
    let mut used = Vec::new();
    for (arrival, number) in [0_u16, 1, 2, 4, 3, 3, 5, 8, 9].into_iter().enumerate() {
        let bytes = packet(
            number.wrapping_sub(3),
            (u32::from(number) * 20).wrapping_sub(90),
            f64::from(number) * 0.1,
        );
        used.extend(
            peer.hear(&bytes, Origin::default(), 5000.0 + 20.0 * arrival as f64)
                .iter()
                .map(|news| (number, news.1.velocity_ecef_mps.x.round())),
        );
    }
    assert_eq!(used, [(0, 0.0), (1, 5.0), (2, 5.0), (4, 5.0), (5, 5.0), (8, 5.0), (9, 5.0)]);
    assert_eq!(counts(&peer), [9, 2, 2, 0, 0]);
}

#[test]
fn a_sender_may_restart_at_once_or_after_a_silence() {
    let mut peer = peer(Protocol::Compact);
    let mut hear = |sequence, time_ms, now_ms| {
        peer.hear(&packet(sequence, time_ms, 0.0), Origin::default(), now_ms).len()
    };
    assert_eq!(
        [hear(5000, 100_000, 0.0), hear(0, 0, 20.0), hear(1, 20, 40.0), hear(2, 40, 60.0)],
        [1, 0, 1, 1]
    );
    // Its clock goes on, and its sequence is by chance ahead.
    assert_eq!([hear(9000, 1040, 1060.0), hear(9001, 1060, 1080.0)], [1, 1]);
    assert_eq!(counts(&peer), [6, 0, 0, 0, 2]);
}

#[test]
fn latency_is_above_the_least_seen_whatever_the_clocks_say_and_though_they_drift() {
    let mut peer = peer(Protocol::Compact);
    for number in 0..50_000_u32 {
        let late_ms = if number % 20 == 19 { 12.0 } else { 0.0 };
        peer.hear(
            &packet(number as u16, 777 + number * 20, 0.0),
            Origin::default(),
            9e6 + f64::from(number) * 20.0002 + late_ms,
        );
    }
    let [median_ms, p99_ms, _] = peer.counts.latency_ms();
    assert!(median_ms < 0.7 && (12.0..12.7).contains(&p99_ms), "{median_ms} {p99_ms}");
}

#[test]
fn a_wrong_packet_is_counted_and_the_last_good_state_is_held() {
    let mut peer = peer(Protocol::Compact);
    let mut in_degrees = packet(4, 80, 1.0);
    in_degrees[18..22].copy_from_slice(&90_f32.to_le_bytes());
    let long = [packet(5, 100, 1.0), vec![0]].concat();
    let heard = [
        packet(0, 0, 1.0),
        packet(1, 20, f64::NAN),
        packet(2, 40, 1e7),
        packet(3, 60, 900.0),
        in_degrees,
        long,
        Vec::new(),
    ];
    assert_eq!(
        heard.map(|bytes| peer.hear(&bytes, Origin::default(), 0.0).len()),
        [1, 0, 0, 0, 0, 0, 0]
    );
    assert_eq!(counts(&peer), [1, 0, 0, 6, 0]);
    assert_eq!(
        peer.silent(301.0)
            .iter()
            .map(|news| (news.1.position_ecef_m.x, news.2))
            .collect::<Vec<_>>(),
        [(1.0, true)]
    );
    // Two that agree on a new place are believed.
    assert_eq!(
        peer.hear(&packet(6, 120, 900.0), Origin::default(), 320.0)[0].1.velocity_ecef_mps,
        DVec3::ZERO
    );
}

#[test]
fn dis_timestamps_stand_for_the_sequence() {
    let entity = EntityState {
        position_ecef_m: [6.4e6, 1.0, 2.0],
        velocity_ecef_mps: [3.0; 3],
        ecef_from_body: [0.0, 0.0, 0.0, 1.0],
        ..Default::default()
    };
    let mut peer = peer(Protocol::Dis);
    // Over the top of the hour.
    let mut hear = |number, frame: u64| {
        peer.hear(
            &plain::encode(&entity, [1, 2, number], 3_599_950_000_000 + frame * 20_000_000),
            Origin::default(),
            0.0,
        )
    };
    assert_eq!(hear(1, 0)[0].1.velocity_ecef_mps, DVec3::splat(3.0));
    assert_eq!(
        [hear(1, 1), hear(1, 4), hear(1, 2), hear(2, 5)].map(|news| news.len()),
        [1, 1, 0, 0]
    );
    assert_eq!(counts(&peer), [4, 1, 1, 1, 0]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(9), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_headers_and_bits_give_only_finite_states(all in prop::collection::vec((0..80_u16, 0..2500_u32, any::<u32>(), 0..400_u32), 0..60)) {
        let (mut peer, mut now_ms) = (peer(Protocol::Compact), 0.0);
        for &(sequence, time_ms, bits, waited_ms) in &all {
            now_ms += f64::from(waited_ms);
            let news = peer.hear(&packet(sequence.wrapping_sub(40), time_ms, f32::from_bits(bits).into()), Origin::default(), now_ms);
            prop_assert!(news.iter().all(|news| news.1.to_array().iter().all(|part| part.is_finite())));
        }
        prop_assert_eq!(peer.counts.received + peer.counts.errors, all.len() as u64);
    }
}
