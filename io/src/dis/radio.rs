//! The bodies of Transmitter and Signal PDUs.
//!
//! dis-rs is not used for these. It reads a modulation's numbers as nested enumerations, and loses
//! those that it has no name for.

use glam::DVec3;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{RadioTransmitter, TransmitState};
use ironbird_world::remote::Address;
use zerocopy::byteorder::big_endian::{F32, F64, U16, U32, U64};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, Unaligned};

use super::pdu::Pdu;
use crate::exercise::{ALL_SIMULATORS, Event, EventKind, IgnoreReason, Signal};

const TRANSMITTER: u8 = 25;
const SIGNAL: u8 = 26;

// These are numbers of SISO-REF-010.
const RADIO_KIND: u8 = 7;
const AMPLITUDE_MODULATION: u16 = 1;
const PLAIN_AM: u16 = 2;
const GENERIC_RADIO: u16 = 1;

/// The encoding's class takes the top two bits of its scheme.
const ENCODING_CLASS_SHIFT: u32 = 14;
const ENCODING_MASK: u16 = (1 << ENCODING_CLASS_SHIFT) - 1;
const SIGNAL_ALIGNMENT_BYTES: usize = 4;

/// The fixed part of a Transmitter PDU. Records that follow it are not used.
#[derive(FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
struct TransmitterBody {
    address: [U16; 3],
    radio: U16,
    radio_type: [u8; 8],
    state: u8,
    input_source: u8,
    variable_record_count: U16,
    antenna_ecef_m: [F64; 3],
    antenna_body_m: [F32; 3],
    pattern_type: U16,
    pattern_bytes: U16,
    frequency_hz: U64,
    bandwidth_hz: F32,
    power_dbm: F32,
    spread_spectrum: U16,
    modulation: U16,
    modulation_detail: U16,
    system: U16,
    crypto_system: U16,
    crypto_key: U16,
    modulation_parameter_bytes: u8,
    padding: [u8; 3],
}

/// What comes before the data in a Signal PDU.
#[derive(FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
struct SignalHead {
    address: [U16; 3],
    radio: U16,
    encoding_scheme: U16,
    data_link: U16,
    sample_rate_hz: U32,
    bits: U16,
    samples: U16,
}

fn address_numbers(address: Address) -> [U16; 3] {
    [address.site, address.application, address.entity].map(U16::new)
}

/// Returns `None` for a PDU of any other type.
pub(super) fn decode(pdu: &Pdu<'_>) -> Result<Option<Event>, IgnoreReason> {
    let kind = match pdu.pdu_type() {
        TRANSMITTER => EventKind::Transmitter(decode_transmitter(pdu.body())?),
        SIGNAL => EventKind::Signal(decode_signal(pdu.body())?),
        _ => return Ok(None),
    };
    Ok(Some(Event { sender: pdu.sender(), recipient: ALL_SIMULATORS, kind }))
}

fn decode_transmitter(bytes: &[u8]) -> Result<RadioTransmitter, IgnoreReason> {
    let (body, _records) =
        TransmitterBody::read_from_prefix(bytes).map_err(|_| IgnoreReason::WrongLength)?;
    let position_ecef_m = DVec3::from(body.antenna_ecef_m.map(F64::get));
    let bandwidth_hz = f64::from(body.bandwidth_hz.get());
    let power_dbm = f64::from(body.power_dbm.get());
    if !(position_ecef_m.is_finite() && bandwidth_hz.is_finite() && power_dbm.is_finite()) {
        return Err(IgnoreReason::NotFinite);
    }
    Ok(RadioTransmitter {
        entity: EntityId::SIM,
        radio: body.radio.get(),
        state: *TransmitState::ALL.get(usize::from(body.state)).ok_or(IgnoreReason::Absurd)?,
        frequency_hz: body.frequency_hz.get(),
        bandwidth_hz: Some(bandwidth_hz),
        power_dbm: Some(power_dbm),
        position_ecef_m: Some(position_ecef_m),
        spread_spectrum: Some(body.spread_spectrum.get()),
        modulation: Some(body.modulation.get()),
        modulation_detail: Some(body.modulation_detail.get()),
        system: Some(body.system.get()),
        input_source: Some(body.input_source),
        crypto_system: Some(body.crypto_system.get()),
        crypto_key: Some(body.crypto_key.get()),
        from: None,
    })
}

fn decode_signal(bytes: &[u8]) -> Result<Signal, IgnoreReason> {
    let (head, rest) =
        SignalHead::read_from_prefix(bytes).map_err(|_| IgnoreReason::WrongLength)?;
    let bits = head.bits.get();
    let data = rest.get(..usize::from(bits).div_ceil(8)).ok_or(IgnoreReason::WrongLength)?;
    Ok(Signal {
        radio: head.radio.get(),
        encoding_class: (head.encoding_scheme.get() >> ENCODING_CLASS_SHIFT) as u8,
        encoding: head.encoding_scheme.get() & ENCODING_MASK,
        data_link: head.data_link.get(),
        sample_rate_hz: head.sample_rate_hz.get(),
        samples: head.samples.get(),
        bits,
        data: data.into(),
    })
}

pub(super) fn transmitter_body(sender: Address, transmitter: &RadioTransmitter) -> Vec<u8> {
    let body = TransmitterBody {
        address: address_numbers(sender),
        radio: transmitter.radio.into(),
        radio_type: [RADIO_KIND, 0, 0, 0, 0, 0, 0, 0],
        state: transmitter.state as u8,
        input_source: transmitter.input_source.unwrap_or(0),
        antenna_ecef_m: transmitter.position_ecef_m.unwrap_or_default().to_array().map(F64::new),
        frequency_hz: transmitter.frequency_hz.into(),
        bandwidth_hz: F32::new(transmitter.bandwidth_hz.unwrap_or(0.0) as f32),
        power_dbm: F32::new(transmitter.power_dbm.unwrap_or(0.0) as f32),
        spread_spectrum: transmitter.spread_spectrum.unwrap_or(0).into(),
        modulation: transmitter.modulation.unwrap_or(AMPLITUDE_MODULATION).into(),
        modulation_detail: transmitter.modulation_detail.unwrap_or(PLAIN_AM).into(),
        system: transmitter.system.unwrap_or(GENERIC_RADIO).into(),
        crypto_system: transmitter.crypto_system.unwrap_or(0).into(),
        crypto_key: transmitter.crypto_key.unwrap_or(0).into(),
        ..TransmitterBody::new_zeroed()
    };
    body.as_bytes().into()
}

pub(super) fn signal_body(sender: Address, signal: &Signal) -> Vec<u8> {
    let scheme =
        u16::from(signal.encoding_class) << ENCODING_CLASS_SHIFT | signal.encoding & ENCODING_MASK;
    let head = SignalHead {
        address: address_numbers(sender),
        radio: signal.radio.into(),
        encoding_scheme: scheme.into(),
        data_link: signal.data_link.into(),
        sample_rate_hz: signal.sample_rate_hz.into(),
        bits: signal.bits.into(),
        samples: signal.samples.into(),
    };
    let mut body = [head.as_bytes(), &signal.data].concat();
    body.resize(body.len().next_multiple_of(SIGNAL_ALIGNMENT_BYTES), 0);
    body
}
