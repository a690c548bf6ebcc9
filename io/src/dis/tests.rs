use std::net::SocketAddr;
use std::path::PathBuf;

use glam::{DMat3, DQuat, DVec3};
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::remote::Report;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::content::{Happening, Heard};
use super::decode::split;
use super::herald::Herald;
use super::receiver::Receiver;
use super::{Config, encode};

const SECOND_NS: u64 = 1_000_000_000;
const HOUR_NS: u64 = 3600 * SECOND_NS;

struct Ear(Config, Receiver);

impl Ear {
    fn new(most: usize) -> Self {
        Self(Config { site: 900, ..Config::default() }, Receiver::new(most))
    }

    /// The cause for which the last of it was ignored, or else `ok`.
    fn from(&mut self, port: u16, datagram: &[u8], now_ns: u64) -> String {
        let before = self.1.tally.ignored.clone();
        self.1.hear(&self.0, datagram, SocketAddr::from(([127, 0, 0, 1], port)), now_ns);
        let new =
            self.1.tally.ignored.iter().find(|(cause, count)| before.get(*cause) != Some(count));
        new.map_or("ok", |new| new.0).into()
    }

    fn hear(&mut self, datagram: &[u8], now_ns: u64) -> String {
        self.from(1, datagram, now_ns)
    }

    fn take(&mut self, now_ns: u64) -> Vec<Report> {
        self.1.roster.take_pending(now_ns).collect()
    }
}

fn pdu(entity: u16, time_ns: u64, change: impl FnOnce(&mut Report)) -> Vec<u8> {
    let mut report = Report {
        address: [2, 3, entity],
        position_ecef_m: [6.4e6, 0.0, 0.0],
        algorithm: 4,
        ..Report::default()
    };
    change(&mut report);
    encode::state(&Config::default(), &report, &Default::default(), time_ns).into()
}

fn patched(mut bytes: Vec<u8>, at: usize, with: &[u8]) -> Vec<u8> {
    bytes[at..][..with.len()].copy_from_slice(with);
    bytes
}

fn reference(folder: &str) -> Vec<PathBuf> {
    let root = PathBuf::from(std::env::var_os("IRONBIRD_REFERENCE_DATA").unwrap());
    std::fs::read_dir(root.join("dis").join(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn captures_give_the_expected_entities_and_the_rest_is_counted_with_reference_data() {
    let captures: Vec<_> = reference("captures")
        .into_iter()
        .filter(|path| path.extension().unwrap() == "pcap")
        .collect();
    assert_eq!(captures.len(), 3);
    for path in captures {
        let (bytes, mut ear, mut found, mut pdus) =
            (std::fs::read(&path).unwrap(), Ear::new(10), Vec::new(), 0);
        let mut rest = &bytes[24..];
        while let Some((header, body)) = rest.split_first_chunk::<16>() {
            let [seconds, micros, length] =
                [0, 1, 2].map(|word| u64::from(u32::from_le_bytes(header.as_chunks().0[word])));
            let (packet, now_ns) =
                (&body[28..length as usize], seconds * SECOND_NS + micros * 1000);
            ear.hear(packet, now_ns);
            found.extend(ear.take(now_ns));
            (pdus, rest) = (pdus + split(packet).count() as u64, &body[length as usize..]);
        }
        let expected = std::fs::read_to_string(path.with_extension("expected.jsonl")).unwrap();
        assert_eq!(found.len(), expected.lines().count(), "{path:?}: {:?}", ear.1.tally);
        for (report, line) in found.iter().zip(expected.lines()) {
            let expected: Value = serde_json::from_str(line).unwrap();
            let wide = |vector: [f32; 3]| vector.map(f64::from);
            let own = json!({ "id": report.address, "type": report.type_numbers()[..7], "vel": wide(report.velocity_mps),
                "euler": wide(report.angles_rad), "dr": report.algorithm, "marking": report.marking.as_str() });
            own.as_object()
                .unwrap()
                .iter()
                .for_each(|(key, value)| assert_eq!(value, &expected[key], "{line}"));
            let place: [f64; 3] = serde_json::from_value(expected["loc"].clone()).unwrap();
            assert!(DVec3::from(place).distance(report.position_ecef_m.into()) < 2e-6, "{line}");
        }
        let tally = &ear.1.tally;
        assert_eq!(tally.accepted + tally.ignored.values().sum::<u64>(), pdus);
        assert!(
            tally
                .ignored
                .keys()
                .all(|cause| ["unknown_type", "no_room", "oversized"].contains(&&**cause)),
            "{tally:?}"
        );
        assert!(tally.unknown_types[&25] > 0 && tally.unknown_types[&41] > 0);
    }
}

#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn other_peoples_pdus_are_understood_or_counted_with_reference_data() {
    let mut understood = 0;
    for path in reference("pdus").iter().filter(|path| !path.ends_with("LICENSE.md")) {
        let (name, bytes) =
            (path.file_stem().unwrap().to_str().unwrap(), std::fs::read(path).unwrap());
        // This one is a whole Ethernet frame.
        let is_framed = name == "v7-StartResumePdu";
        assert!(!is_framed || Ear::new(1).hear(&bytes, 0) == "version");
        let heard = split(&bytes[if is_framed { 42 } else { 0 }..])
            .next()
            .unwrap()
            .and_then(|pdu| pdu.decode());
        let said = match heard {
            Ok(Heard::State(state)) => format!("{} {:.1?}", state.report.marking, state.parts[5]),
            Ok(Heard::Event(event)) => match event.what {
                Happening::Shot(shot) => {
                    format!("{:?} {} {:?}", shot.munition, shot.quantity, shot.result)
                }
                Happening::Data { values, .. } => format!("{values:?}"),
                other => format!("{other:?}"),
            },
            Err(cause) => cause.name().into(),
        };
        let expected = match name {
            "v6-EntityStatePdu-26" => "26 None",
            "v6-EntityStatePdu-vrf-articulated-parameters" => "Leo2A4 1 Some(-45.0)",
            "v7-EntityStatePdu-articulated_parts" => "Leopard2 Some(-102.1)",
            "v7-EntityStatePdu-attached_parts" | "v7-EntityStatePdu-separationVP" => {
                "Leopard2 None"
            }
            "v7-FirePdu_MunitionDescriptor" => "[2, 2, 57, 1, 2, 2, 2] 55 None",
            "v7-FirePdu_ExpendableDescriptor" => "[8, 2, 57, 5, 6, 8, 8] ",
            "v7-DetonationPdu_Descriptors_VariableParameters" => "[2, 2, 57, 9, 10, 11, 12] ",
            "v6-DataPdu-vbs-script-cmd" => r#"[("datum.1", Some("[UAV2_PAYLOAD,"#,
            "v6-SetDataPdu-vbs-script-cmd" => r#"[("datum.1", Some("allunits"))]"#,
            "v6-SetDataPdu-multi-variable-datums" => {
                r#"[("datum.1", Some("versionNumber")), ("datum.1.2", "#
            }
            "v7-StartResumePdu" => "Order",
            _ => "unknown_type",
        };
        assert!(said.starts_with(expected), "{name}: {said}");
        understood += usize::from(expected != "unknown_type");
    }
    assert_eq!(understood, 12);
}

#[test]
fn bad_pdu_is_counted_by_cause_and_a_good_one_ahead_of_it_still_counts() {
    let good = || pdu(2, 0, |_| {});
    for (bad, cause) in [
        (good()[..100].to_vec(), "truncated"),
        (good()[..5].to_vec(), "truncated"),
        ([patched(good(), 8, &9000_u16.to_be_bytes()), vec![0; 9000]].concat(), "oversized"),
        (patched(good(), 8, &[0, 4]), "wrong_length"),
        (patched(good(), 8, &[0, 128])[..128].to_vec(), "wrong_length"),
        (patched(good(), 19, &[3]), "wrong_length"),
        (patched(good(), 2, &[20]), "wrong_length"),
        (patched(good(), 0, &[9]), "version"),
        (patched(good(), 1, &[2]), "other_exercise"),
        (patched(good(), 2, &[200]), "unknown_type"),
        (pdu(2, 0, |own| own.position_ecef_m[1] = f64::NAN), "not_finite"),
        (pdu(2, 0, |own| own.rates_radps[1] = f32::INFINITY), "not_finite"),
        (pdu(2, 0, |own| own.position_ecef_m = [0.0; 3]), "absurd"),
        (pdu(2, 0, |own| own.position_ecef_m[0] = 1e300), "absurd"),
        (pdu(2, 0, |own| own.velocity_mps[0] = 1e9), "absurd"),
        (pdu(u16::MAX, 0, |_| {}), "absurd"),
        (pdu(2, 0, |own| own.address = [900, 1, 1]), "id_clash"),
    ] {
        let mut ear = Ear::new(9);
        let bad = if bad.get(2) == Some(&20) { patched(bad, 32, &[9; 8]) } else { bad };
        assert_eq!(ear.hear(&[pdu(1, 0, |_| {}), vec![0; 4], bad].concat(), 0), cause);
        assert_eq!(
            ear.take(0).iter().map(|report| report.address).collect::<Vec<_>>(),
            [[2, 3, 1]],
            "{cause}"
        );
    }
}

#[test]
fn late_repeated_and_reordered_pdus_are_sorted_out_across_the_hour() {
    let mut ear = Ear::new(9);
    let at = |step: u64| {
        pdu(1, HOUR_NS - 150_000_000 + step * 100_000_000, |own| {
            own.position_ecef_m[1] = step as f64
        })
    };
    let heard = [(0, 0), (2, 200), (1, 201), (2, 202), (3, 550)]
        .map(|(step, ms)| ear.hear(&at(step), ms * 1_000_000));
    assert_eq!(heard, ["ok", "ok", "out_of_order", "repeated", "ok"]);
    let [newest] = ear.take(600_000_000)[..] else { panic!("only the newest is kept") };
    assert!(newest.position_ecef_m[1] == 3.0 && (newest.age_s - 0.3).abs() < 1e-3, "{newest:?}");

    let last = pdu(1, HOUR_NS + SECOND_NS, |own| own.appearance = Report::DEACTIVATED);
    assert_eq!([ear.hear(&last, SECOND_NS), ear.hear(&at(4), SECOND_NS)], ["ok", "out_of_order"]);
    assert_eq!(
        ear.from(2, &pdu(1, 77 * SECOND_NS, |_| {}), 2 * SECOND_NS),
        "ok",
        "its sender has started again"
    );
}

#[test]
fn first_of_two_senders_keeps_an_id_and_entities_are_capped() {
    let mut ear = Ear::new(2);
    let heard: Vec<_> = (0..7)
        .map(|step| ear.from(1 + step % 2, &pdu(1, u64::from(step) * SECOND_NS, |_| {}), 0))
        .collect();
    assert_eq!(heard, ["ok", "ok", "id_clash", "id_clash", "ok", "id_clash", "ok"]);
    assert_eq!(
        ear.1.clashes,
        ["127.0.0.1:1 and 127.0.0.1:2 both send entity 2:3:1; the second is ignored"]
    );
    assert_eq!([2, 3].map(|entity| ear.hear(&pdu(entity, 0, |_| {}), 0)), ["ok", "over_cap"]);
    ear.1.roster.sweep(13 * SECOND_NS);
    assert_eq!(ear.hear(&pdu(3, 0, |_| {}), 13 * SECOND_NS), "ok");
}

#[test]
fn markings_are_whole_and_printable() {
    for (sent, shown) in [(&b"A-10(2)\0xyz"[..], "A-10(2)"), (b"\x1b[2J\xff\nab   ", "?[2J??ab")] {
        let mut ear = Ear::new(1);
        ear.hear(&patched(pdu(1, 0, |_| {}), 129, sent), 0);
        assert_eq!(ear.take(0)[0].marking.as_str(), shown);
    }
}

/// The receiver here is the standard's algorithm 4 by matrices, from the bytes alone.
#[test]
fn receiver_stays_within_the_thresholds_through_aerobatics() {
    let (config, mut herald, mut sent, mut worst) =
        (Config::default(), Herald::default(), 0, [0.0_f64; 2]);
    let (mut place, mut attitude, mut last) =
        (DVec3::new(4e6, 1e6, 4.9e6), DQuat::from_rotation_y(1.2), (0.0, Vec::new()));
    for step in 0..60_000_u64 {
        // Rolls of up to 230° a second and pulls of up to 8 g, then ten seconds straight.
        let time_s = step as f64 / 1000.0;
        let wave = |rate: f64| if time_s < 49.0 { (time_s * rate).sin().powi(3) } else { 0.0 };
        let (rates, velocity) =
            (DVec3::new(4.0 * wave(1.1), 0.39 * wave(0.45), 0.1 * wave(2.0)), DVec3::X * 200.0);
        let entity = EntityState {
            id: EntityId(1),
            position_ecef_m: place.into(),
            velocity_ecef_mps: (attitude * velocity).into(),
            acceleration_ecef_mps2: (attitude * rates.cross(velocity)).into(),
            ecef_from_body: attitude.into(),
            body_rates_radps: rates.into(),
            ..EntityState::default()
        };
        if let Some(told) = (step % 10 == 0)
            .then(|| herald.look(&config, &entity, |_| None, step * 1_000_000))
            .flatten()
        {
            (sent, last) =
                (sent + 1, (time_s, encode::state(&config, &told.report, &told.parts, 0).into()));
        }
        let three = |at: usize| {
            DVec3::from(
                [0, 1, 2].map(|part| f32::from_be_bytes(last.1[at..].as_chunks().0[part]).into()),
            )
        };
        let (origin, since_s) = (
            DVec3::from([0, 1, 2].map(|part| f64::from_be_bytes(last.1[48..].as_chunks().0[part]))),
            time_s - last.0,
        );
        let (angles, (axis, rate)) = (three(72), three(116).normalize_and_length());
        let reckoned = DMat3::from_rotation_z(angles.x)
            * DMat3::from_rotation_y(angles.y)
            * DMat3::from_rotation_x(angles.z)
            * DMat3::from_axis_angle(axis, rate * since_s);
        let off_m =
            place.distance(origin + three(36) * since_s + three(104) * since_s * since_s / 2.0);
        worst = [
            worst[0].max(off_m),
            worst[1].max(DQuat::from_mat3(&reckoned).angle_between(attitude).to_degrees()),
        ];
        let half = attitude * DQuat::from_scaled_axis(rates * 0.0005);
        (place, attitude) = (
            place + half * velocity * 0.001,
            (half * DQuat::from_scaled_axis(rates * 0.0005)).normalize(),
        );
        assert!(since_s < 5.001, "there is a heartbeat");
    }
    assert!(
        (0.5..1.0).contains(&worst[0]) && (2.0..3.0).contains(&worst[1]) && sent < 400,
        "{worst:?} in {sent}"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: proptest::test_runner::RngSeed::Fixed(1278), ..ProptestConfig::default() })]

    #[test]
    fn no_datagram_panics_or_gives_the_loop_nonsense(
        kind in prop::sample::select(vec![(1_u8, 144_usize), (1, 176), (67, 72), (2, 96), (3, 136), (13, 44), (14, 40), (19, 80), (20, 176), (22, 64)]),
        damage in prop::collection::vec((0_usize..176, any::<u8>()), 0..12),
    ) {
        let mut bytes = patched([pdu(1, 0, |_| {}), vec![0; 32]].concat(), 2, &[kind.0]);
        (bytes[9], bytes[19], bytes[101]) = (kind.1 as u8, 2 * u8::from(kind == (1, 176)), 2);
        damage.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        let mut ear = Ear::new(9);
        ear.hear(&pdu(1, 0, |_| {}), 0);
        ear.hear(&bytes[..kind.1], SECOND_NS);
        prop_assert!(ear.1.tally.accepted + ear.1.tally.ignored.values().sum::<u64>() >= 2);
        prop_assert!(ear.take(SECOND_NS).iter().all(Report::is_credible));
    }
}
