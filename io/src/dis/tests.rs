use std::net::SocketAddr;
use std::path::PathBuf;

use glam::{DMat3, DQuat, DVec3};
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::remote::{ArticulatedReport, Report};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::content::{Event, Happening, Heard};
use super::decode::split;
use super::herald::Herald;
use super::presence::Presence;
use super::receiver::Receiver;
use super::{Application, Config, encode};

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
        self.take_articulated(now_ns).into_iter().map(|own| own.report).collect()
    }

    fn take_articulated(&mut self, now_ns: u64) -> Vec<ArticulatedReport> {
        self.1.roster.take_pending(now_ns, |_| true).collect()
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

/// The datagrams of a capture of raw IP, each with its time.
fn datagrams(capture: &[u8]) -> Vec<(&[u8], u64)> {
    let mut found = Vec::new();
    let mut rest = &capture[24..];
    while let Some((header, body)) = rest.split_first_chunk::<16>() {
        let [seconds, micros, length] =
            [0, 1, 2].map(|word| u64::from(u32::from_le_bytes(header.as_chunks().0[word])));
        found.push((&body[28..length as usize], seconds * SECOND_NS + micros * 1000));
        rest = &body[length as usize..];
    }
    found
}

/// The counts are of the type in each header: 462 Entity State, 15 Fire, 13 Detonation, 193 Data.
#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn version_5_is_understood_with_reference_data() {
    let capture = std::fs::read(&reference("version5")[0]).unwrap();
    let mut ear = Ear::new(20);
    let mut understood = [0; 3];
    for (datagram, now_ns) in datagrams(&capture) {
        ear.hear(datagram, now_ns);
        match split(datagram).next().unwrap().and_then(|pdu| pdu.decode()) {
            Ok(Heard::State(_)) => understood[0] += 1,
            Ok(Heard::Event(Event { what: Happening::Shot(_), .. })) => understood[1] += 1,
            Ok(Heard::Event(_)) => understood[2] += 1,
            Err(cause) => assert_eq!((datagram[2], cause.name()), (41, "unknown_type")),
        }
    }
    assert_eq!(understood, [462, 28, 193]);
    let first = ear.take(0)[0];
    assert_eq!((first.address, first.marking.as_str()), ([1, 3001, 66], "O1:3001_0"));
}

/// Its turret is at -0.785398 rad, and turns at -0.262326 rad/s.
#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn turret_of_vr_forces_is_reckoned_with_reference_data() {
    let is_it = |path: &PathBuf| path.ends_with("v6-EntityStatePdu-vrf-articulated-parameters.raw");
    let bytes = std::fs::read(reference("pdus").into_iter().find(is_it).unwrap()).unwrap();
    let mut ear = Ear::new(1);
    ear.0.exercise = bytes[1];
    ear.hear(&bytes, 0);
    assert!((ear.take_articulated(0)[0].parts_at(2.0)[5] + 75.060).abs() < 1e-3);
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
        for (packet, now_ns) in datagrams(&bytes) {
            ear.hear(packet, now_ns);
            found.extend(ear.take(now_ns));
            pdus += split(packet).count() as u64;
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
            tally.ignored.keys().all(|cause| [
                "unknown_type",
                "no_room",
                "oversized",
                "not_obeyed"
            ]
            .contains(&&**cause)),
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
            Ok(Heard::State(state)) => {
                format!("{} {:.1?}", state.report.marking, state.parts.values[5])
            }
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
    ear.1.roster.sweep(145 * SECOND_NS);
    assert_eq!(ear.hear(&pdu(3, 0, |_| {}), 145 * SECOND_NS), "ok");
}

#[test]
fn version_5_and_a_header_that_is_left_empty_are_taken() {
    let good = |entity| pdu(entity, 0, |_| {});
    let unsized_pdu = |entity| patched(good(entity), 8, &[0, 0]);
    for (datagram, count) in [
        (patched(good(1), 0, &[5]), 1),
        (unsized_pdu(1), 1),
        // This is the header that opendis 1.0 writes by default.
        (patched(good(1), 0, &[7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]), 1),
        ([unsized_pdu(1), unsized_pdu(2)].concat(), 2),
    ] {
        let mut ear = Ear::new(9);
        assert_eq!(ear.hear(&datagram, 0), "ok");
        assert_eq!(ear.take(0).len(), count);
    }
    assert_eq!(Ear::new(9).hear(&unsized_pdu(1)[..100], 0), "truncated");
    assert_eq!(Ear::new(9).hear(&patched(good(1), 2, &[0]), 0), "unknown_type");
}

#[test]
fn entity_at_rest_outlasts_the_heartbeat_of_version_7() {
    let lifetime_s = |config: Config, version, speed_mps| {
        let mut ear = Ear(Config { site: 900, ..config }, Receiver::new(1));
        ear.hear(&patched(pdu(1, 0, |own| own.velocity_mps[0] = speed_mps), 0, &[version]), 0);
        ear.take(0)[0].lifetime_s
    };
    assert_eq!(lifetime_s(Config::default(), 7, 0.0), 144.0);
    assert_eq!(lifetime_s(Config::default(), 7, 1.0), 12.0);
    assert_eq!(lifetime_s(Config::default(), 6, 0.0), 12.0);
    assert_eq!(lifetime_s(Config { timeout_s: 900.0, ..Config::default() }, 7, 0.0), 900.0);
    assert_eq!(
        lifetime_s(Config { resting_timeout_s: Some(3.0), ..Config::default() }, 7, 0.0),
        3.0
    );
}

/// The ages given to a minute of PDUs, of which every seventh is `delay_ms` late.
fn ages_s(period_ms: u64, delay_ms: u64, stamp: impl Fn(u64) -> u64) -> Vec<f32> {
    let mut ear = Ear::new(1);
    let mut ages_s = Vec::new();
    for step in 0..60_000 / period_ms {
        let sent_ms = step * period_ms;
        let bytes = pdu(1, 0, |own| own.position_ecef_m[1] = 0.2 * sent_ms as f64);
        let now_ns = (sent_ms + delay_ms * u64::from(step % 7 == 6)) * 1_000_000;
        ear.hear(&patched(bytes, 4, &(stamp(sent_ms) as u32).to_be_bytes()), now_ns);
        ages_s.extend(ear.take(now_ns).iter().map(|report| report.age_s));
    }
    ages_s
}

#[test]
fn stamps_are_used_only_while_they_keep_pace_with_arrival() {
    let true_stamp = |ms: u64| ((ms << 31) / 3_600_000) << 1;
    let wrong_stamps: [&dyn Fn(u64) -> u64; 7] = [
        &|ms| ms / 10,
        &|ms| ms,
        &|ms| ms * 1000,
        &|ms| ms / 50,
        &|ms| true_stamp(ms) / 2,
        &|ms| true_stamp(ms) * 2,
        // Milliseconds of the hour, across its top.
        &|ms| (ms + 3_590_000) % 3_600_000,
    ];
    for period_ms in [10, 50, 200, 1000] {
        let delay_ms = period_ms / 4;
        for (number, stamp) in wrong_stamps.iter().enumerate() {
            let ages_s = ages_s(period_ms, delay_ms, stamp);
            assert!(ages_s.iter().all(|&age_s| age_s == 0.0), "{number} each {period_ms} ms");
            assert!(ages_s.len() as u64 * period_ms >= 59_500, "{number} each {period_ms} ms");
        }
        for (step, age_s) in
            ages_s(period_ms, delay_ms, true_stamp).into_iter().enumerate().skip(20)
        {
            let late_s = if step % 7 == 6 { delay_ms as f32 / 1000.0 } else { 0.0 };
            assert!((age_s - late_s).abs() < 1e-4, "{step} each {period_ms} ms is {age_s} s old");
        }
    }
    let slightly_slow = ages_s(50, 0, |ms| true_stamp(ms) * 99 / 100);
    assert!(slightly_slow.iter().all(|&age_s| age_s < 0.05));
}

#[test]
fn rates_of_parts_are_read_and_an_update_carries_the_parts_on() {
    let record = |number: u32, value: f32| {
        [[0; 4], number.to_be_bytes(), value.to_be_bytes(), [0; 4]].concat()
    };
    let records =
        [(3072 + 1, 1.0), (3072 + 2, -0.25), (4096 + 12, 0.5), (4096 + 11, 1.0), (4416 + 14, 0.1)];
    let mut bytes = patched(patched(pdu(1, 0, |_| {}), 19, &[5]), 8, &[0, 224]);
    bytes.extend(records.into_iter().flat_map(|(number, value)| record(number, value)));
    let mut ear = Ear::new(1);
    assert_eq!(ear.hear(&bytes, 0), "ok");
    let is_two_seconds_on = |parts: [f64; 7]| {
        let expected = [0.5, 0.0, 0.0, 0.0, 0.0, 114.592, 11.459];
        parts.into_iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-3)
    };
    assert!(is_two_seconds_on(ear.take_articulated(0)[0].parts_at(2.0)));

    let mut update = patched([&bytes[..18], &[0; 54]].concat(), 2, &[67]);
    update = patched(patched(update, 8, &[0, 72]), 32, &6.4e6_f64.to_be_bytes());
    assert_eq!(ear.hear(&update, SECOND_NS), "ok");
    assert!(is_two_seconds_on(ear.take_articulated(SECOND_NS)[0].parts_at(1.0)));
}

#[test]
fn set_data_needs_obey() {
    let what = Happening::Data { request: 1, values: Vec::new(), is_set: true };
    let event = Event { from: [2, 3, 0], to: [900, 1, 1], what };
    let bytes = encode::event(&Config::default(), &event, 0);
    let mut ear = Ear::new(1);
    assert_eq!(ear.hear(&bytes, 0), "not_obeyed");
    assert!(ear.1.events.is_empty());
    ear.0.obey = true;
    assert_eq!(ear.hear(&bytes, 0), "ok");
}

#[test]
fn newcomer_waits_until_the_loop_has_room_and_is_sent_again_if_it_is_refused() {
    let mut ear = Ear::new(1);
    let mut presence = Presence::new(1);
    let take = |ear: &mut Ear, presence: &mut Presence| -> Vec<u16> {
        ear.1.roster.retry_waiting(presence.room());
        let taken = ear.1.roster.take_pending(0, |address| presence.admit(address, 0));
        taken.map(|own| own.report.address[2]).collect()
    };
    ear.hear(&pdu(1, 0, |_| {}), 0);
    assert_eq!(take(&mut ear, &mut presence), [1]);
    presence.insert([2, 3, 1], EntityId::FIRST_REMOTE);
    ear.hear(&pdu(1, 0, |own| own.appearance = Report::DEACTIVATED), 0);
    assert_eq!(ear.hear(&pdu(2, 0, |_| {}), 0), "ok");
    assert_eq!(take(&mut ear, &mut presence), [1]);
    presence.remove([2, 3, 1]);
    assert_eq!(take(&mut ear, &mut presence), [2]);
    for address in presence.take_unanswered(SECOND_NS) {
        ear.1.roster.resend(address);
    }
    assert_eq!(take(&mut ear, &mut presence), [2]);
}

#[test]
fn number_in_use_is_skipped_and_is_the_same_on_every_connection() {
    let config = Config::default();
    let application = Application::default();
    let mut first = Herald::new(application.clone());
    let mut second = Herald::new(application);
    let number = |herald: &mut Herald, id| {
        let entity = EntityState { id: EntityId(id), ..EntityState::default() };
        herald.look(&config, &entity, |_| None, 0).unwrap().report.address[2]
    };
    assert_eq!([1, 2, 65_533, 65_534].map(|id| number(&mut first, id)), [1, 2, 65_533, 3]);
    assert_eq!([65_535, 65_534, 1].map(|id| number(&mut second, id)), [4, 3, 1]);
    let gone = first.dismiss(|id| id.0 == 65_534, 0);
    assert_eq!(gone.iter().map(|told| told.report.address).collect::<Vec<_>>(), [[1, 1, 3]]);
    first.dismiss(|id| id.0 == 2, 0);
    assert_eq!(number(&mut first, 2 * 65_533 + 2), 2, "a number that is free is used again");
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
