//! The attribute `Spatial`: an entity's position, attitude and motion.

use ironbird_world::remote::Report;
use zerocopy::byteorder::big_endian::{F32, F64};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, Unaligned};

use super::records::{decode_vector, encode_vector};
use crate::exercise::{IgnoreReason, check_motion};

const VECTOR_BYTES: usize = size_of::<[F32; 3]>();

/// What every variant starts with.
#[derive(FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
struct Head {
    algorithm: u8,
    padding_after_algorithm: [u8; 7],
    position_ecef_m: [F64; 3],
    is_frozen: u8,
    padding_after_frozen: [u8; 3],
    angles_rad: [F32; 3],
}

/// The vectors that follow the head with the report's dead-reckoning algorithm, in their order.
fn vectors_of(report: &mut Report) -> Option<Vec<&mut [f32; 3]>> {
    let Report { velocity_mps, acceleration_mps2, rates_radps, .. } = report;
    Some(match report.algorithm {
        1 => vec![],
        2 | 6 => vec![velocity_mps],
        3 | 7 => vec![velocity_mps, rates_radps],
        5 | 9 => vec![velocity_mps, acceleration_mps2],
        4 | 8 => vec![velocity_mps, acceleration_mps2, rates_radps],
        _ => return None,
    })
}

pub(in crate::hla) fn encode(report: &Report) -> Vec<u8> {
    let head = Head {
        algorithm: report.algorithm,
        position_ecef_m: report.position_ecef_m.map(F64::new),
        is_frozen: report.is_frozen().into(),
        angles_rad: report.angles_rad.map(F32::new),
        ..Head::new_zeroed()
    };
    let mut bytes = head.as_bytes().to_vec();
    for vector in vectors_of(&mut report.clone()).unwrap_or_default() {
        bytes.extend(encode_vector(*vector));
    }
    bytes
}

/// Returns `earlier` with the motion that `bytes` give.
pub(in crate::hla) fn decode(bytes: &[u8], earlier: &Report) -> Result<Report, IgnoreReason> {
    let (head, rest) = Head::read_from_prefix(bytes).map_err(|_| IgnoreReason::Truncated)?;
    let frozen_bit = if head.is_frozen == 0 { 0 } else { Report::FROZEN };
    let mut report = Report {
        algorithm: head.algorithm,
        position_ecef_m: head.position_ecef_m.map(F64::get),
        angles_rad: head.angles_rad.map(F32::get),
        velocity_mps: [0.0; 3],
        acceleration_mps2: [0.0; 3],
        rates_radps: [0.0; 3],
        appearance: earlier.appearance & !Report::FROZEN | frozen_bit,
        ..*earlier
    };
    let mut encoded_vectors = rest.chunks(VECTOR_BYTES);
    for vector in vectors_of(&mut report).ok_or(IgnoreReason::Absurd)? {
        *vector = decode_vector(encoded_vectors.next().unwrap_or_default())?;
    }
    check_motion(&report)?;
    Ok(report)
}
