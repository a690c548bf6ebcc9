//! PDUs and captures from other people's simulators, which are in `IRONBIRD_REFERENCE_DATA`.

use std::fs;
use std::path::{Path, PathBuf};

use glam::DVec3;
use ironbird_world::remote::{Address, Report};
use serde_json::{Value, json};

use super::support::{SECOND_NS, TestReceiver, offset};
use crate::dis::config::Config;
use crate::dis::decode::{Decoded, decode};
use crate::dis::pdu::split_datagram;
use crate::exercise::{Event, EventKind, IgnoreReason};

const PCAP_FILE_HEADER_BYTES: usize = 24;
const PCAP_PACKET_HEADER_BYTES: usize = 16;
const ETHERNET_HEADER_BYTES: usize = 14;
const IP_AND_UDP_HEADER_BYTES: usize = 28;
/// The index of the turret in `PARTS`.
const TURRET: usize = 5;
const ENVIRONMENTAL_PROCESS_PDU: u8 = 41;

fn reference_files(folder: &str) -> Vec<PathBuf> {
    let root = PathBuf::from(std::env::var_os("IRONBIRD_REFERENCE_DATA").unwrap());
    fs::read_dir(root.join("dis").join(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

struct CapturedDatagram {
    bytes: Vec<u8>,
    time_ns: u64,
}

/// Reads the datagrams of a pcap file of raw IP.
fn read_capture(path: &Path) -> Vec<CapturedDatagram> {
    let capture = fs::read(path).unwrap();
    let mut datagrams = Vec::new();
    let mut rest = &capture[PCAP_FILE_HEADER_BYTES..];
    while let Some((header, body)) = rest.split_first_chunk::<PCAP_PACKET_HEADER_BYTES>() {
        let (words, _) = header.as_chunks();
        let seconds = u64::from(u32::from_le_bytes(words[0]));
        let microseconds = u64::from(u32::from_le_bytes(words[1]));
        let length = u32::from_le_bytes(words[2]) as usize;
        datagrams.push(CapturedDatagram {
            bytes: body[IP_AND_UDP_HEADER_BYTES..length].into(),
            time_ns: seconds * SECOND_NS + microseconds * 1000,
        });
        rest = &body[length..];
    }
    datagrams
}

fn decode_first(datagram: &[u8]) -> Result<Decoded, IgnoreReason> {
    decode(&split_datagram(datagram).next().unwrap()?)
}

/// By the types in its headers, the capture has 462 Entity State, 15 Fire, 13 Detonation and 193
/// Data PDUs.
#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn version_5_is_understood_with_reference_data() {
    let mut receiver = TestReceiver::new(20);
    let mut states = 0;
    let mut shots = 0;
    let mut other_events = 0;
    for datagram in read_capture(&reference_files("version5")[0]) {
        receiver.receive(&datagram.bytes, datagram.time_ns);
        match decode_first(&datagram.bytes) {
            Ok(Decoded::Entity(_)) => states += 1,
            Ok(Decoded::Event(Event { kind: EventKind::Shot(_), .. })) => shots += 1,
            Ok(Decoded::Event(_)) => other_events += 1,
            Err(reason) => {
                assert_eq!(reason, IgnoreReason::UnknownType);
                assert_eq!(datagram.bytes[offset::TYPE], ENVIRONMENTAL_PROCESS_PDU);
            }
        }
    }
    assert_eq!(states, 462);
    assert_eq!(shots, 28);
    assert_eq!(other_events, 193);
    let first = receiver.take_reports(0)[0];
    assert_eq!(first.address, Address::new(1, 3001, 66));
    assert_eq!(first.marking.as_str(), "O1:3001_0");
}

/// The PDU's turret is at -0.785398 rad, and turns at -0.262326 rad/s.
#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn turret_of_vr_forces_is_reckoned_with_reference_data() {
    let name = "v6-EntityStatePdu-vrf-articulated-parameters.raw";
    let path = reference_files("pdus").into_iter().find(|path| path.ends_with(name)).unwrap();
    let bytes = fs::read(path).unwrap();
    let config = Config { exercise: bytes[offset::EXERCISE], ..Config::default() };
    let mut receiver = TestReceiver::with_config(config, 1);
    receiver.receive(&bytes, 0);
    let turret_deg = receiver.take_articulated(0)[0].parts_at(2.0)[TURRET];
    assert!((turret_deg + 75.060).abs() < 1e-3);
}

/// Asserts that a report is what a line of a capture's `.expected.jsonl` says.
fn assert_report_is(report: &Report, line: &str) {
    let expected: Value = serde_json::from_str(line).unwrap();
    let Address { site, application, entity } = report.address;
    let found = json!({
        "id": [site, application, entity],
        "type": report.type_numbers()[..7],
        "vel": report.velocity_mps.map(f64::from),
        "euler": report.angles_rad.map(f64::from),
        "dr": report.algorithm,
        "marking": report.marking.as_str(),
    });
    for (key, value) in found.as_object().unwrap() {
        assert_eq!(value, &expected[key], "{line}");
    }
    let position_m: [f64; 3] = serde_json::from_value(expected["loc"].clone()).unwrap();
    assert!(DVec3::from(position_m).distance(report.position_ecef_m.into()) < 2e-6, "{line}");
}

#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn captures_give_the_expected_entities_and_the_rest_is_counted_with_reference_data() {
    let mut captures = reference_files("captures");
    captures.retain(|path| path.extension().unwrap() == "pcap");
    assert_eq!(captures.len(), 3);
    for path in captures {
        let mut receiver = TestReceiver::new(10);
        let mut reports = Vec::new();
        let mut pdu_count = 0;
        for datagram in read_capture(&path) {
            receiver.receive(&datagram.bytes, datagram.time_ns);
            reports.extend(receiver.take_reports(datagram.time_ns));
            pdu_count += split_datagram(&datagram.bytes).count() as u64;
        }

        let counts = receiver.receiver.counts();
        let expected = fs::read_to_string(path.with_extension("expected.jsonl")).unwrap();
        assert_eq!(reports.len(), expected.lines().count(), "{path:?}: {counts:?}");
        for (report, line) in reports.iter().zip(expected.lines()) {
            assert_report_is(report, line);
        }

        assert_eq!(receiver.counted_pdus(), pdu_count);
        let expected_reasons = ["unknown_type", "no_room", "oversized", "not_obeyed"];
        for reason in counts.ignored.keys() {
            assert!(expected_reasons.contains(&reason.as_str()), "{counts:?}");
        }
        assert!(counts.unknown_types[&ENVIRONMENTAL_PROCESS_PDU] > 0);
    }
}

/// Says in a line what the first PDU of a datagram holds, or why it is ignored.
fn summarise(datagram: &[u8]) -> String {
    let event = match decode_first(datagram) {
        Ok(Decoded::Event(event)) => event,
        Ok(Decoded::Entity(update)) => {
            return format!("{} {:.1?}", update.report.marking, update.parts.values[TURRET]);
        }
        Err(reason) => return reason.name().into(),
    };
    match event.kind {
        EventKind::Shot(shot) => {
            format!("{:?} {} {:?}", shot.munition, shot.quantity, shot.detonation_result)
        }
        EventKind::Data { items, .. } | EventKind::SetData { items, .. } => {
            items.iter().map(|item| format!("{}={:?};", item.key, item.value)).collect()
        }
        EventKind::Transmitter(radio) => format!(
            "radio {} {} at {} Hz, {:?} dBm",
            radio.radio,
            radio.state.name(),
            radio.frequency_hz,
            radio.power_dbm.unwrap()
        ),
        EventKind::Signal(signal) => format!(
            "class {} at {} Hz, {} samples in {} bits",
            signal.encoding_class, signal.sample_rate_hz, signal.samples, signal.bits
        ),
        other => format!("{other:?}"),
    }
}

/// How the summary of the reference PDU with this name starts.
fn expected_summary(name: &str) -> &'static str {
    match name {
        "v6-EntityStatePdu-26" => "26 None",
        "v6-EntityStatePdu-vrf-articulated-parameters" => "Leo2A4 1 Some(-45.0)",
        "v7-EntityStatePdu-articulated_parts" => "Leopard2 Some(-102.1)",
        "v7-EntityStatePdu-attached_parts" | "v7-EntityStatePdu-separationVP" => "Leopard2 None",
        "v7-FirePdu_MunitionDescriptor" => "[2, 2, 57, 1, 2, 2, 2] 55 None",
        "v7-FirePdu_ExpendableDescriptor" => "[8, 2, 57, 5, 6, 8, 8] ",
        "v7-DetonationPdu_Descriptors_VariableParameters" => "[2, 2, 57, 9, 10, 11, 12] ",
        "v6-DataPdu-vbs-script-cmd" => r#"datum.1=Some("[UAV2_PAYLOAD,"#,
        "v6-SetDataPdu-vbs-script-cmd" => r#"datum.1=Some("allunits");END"#,
        "v6-SetDataPdu-multi-variable-datums" => r#"datum.1=Some("versionNumber");datum.1.2="#,
        "v7-StartResumePdu" => "RunControl",
        // The figures of radios are those that tshark reads.
        "v6-SignalPDIVrForces" => "class 2 at 1000000 Hz, 0 samples in 984 bits",
        "v6-SignalPdu" => "class 0 at 22050 Hz, 512 samples in 8192 bits",
        "v7-SignalPdu" => "class 1 at 55000 Hz, 2 samples in 64 bits",
        "v6-TransmitterPdu" => "radio 1 transmitting at 10000000000 Hz, 35.0 dBm",
        "v6-TransmitterPdu-HAVEQUICK" => "radio 3 transmitting at 312500000 Hz, 30.0 dBm",
        "v6-TransmitterPdu_JtidsMids" => "radio 1 on at 4000000 Hz, 55.0 dBm",
        "v7-TransmitterPdu_VariableTransmitterParameters" => {
            "radio 55 off at 55555555 Hz, 55.0 dBm"
        }
        _ if name.starts_with("v6-TransmitterPdu_") => {
            "radio 55 transmitting at 55555555 Hz, 55.0 dBm"
        }
        _ => "unknown_type",
    }
}

#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn other_peoples_pdus_are_understood_or_counted_with_reference_data() {
    let mut understood = 0;
    for path in reference_files("pdus").iter().filter(|path| !path.ends_with("LICENSE.md")) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let mut bytes = fs::read(path).unwrap();
        // This one file is a whole Ethernet frame.
        if name == "v7-StartResumePdu" {
            assert_eq!(TestReceiver::new(1).receive(&bytes, 0), "version");
            bytes.drain(..ETHERNET_HEADER_BYTES + IP_AND_UDP_HEADER_BYTES);
        }
        // The mark lets an expectation say that nothing follows.
        let summary = summarise(&bytes) + "END";
        let expected = expected_summary(name);
        assert!(summary.starts_with(expected), "{name}: {summary}");
        if expected != "unknown_type" {
            understood += 1;
        }
    }
    assert_eq!(understood, 23);
}
