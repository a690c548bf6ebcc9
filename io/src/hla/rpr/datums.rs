//! The arrays of fixed and of variable datums.

use zerocopy::byteorder::big_endian::U32;
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

use crate::exercise::{FixedDatum, IgnoreReason, VariableDatum};

/// A variable datum's value is an array of words of this size, and is aligned to it.
const WORD_BYTES: usize = 8;

/// What comes before the elements of an array whose elements are aligned to a word.
#[derive(FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
struct ArrayHead {
    count: U32,
    padding: [u8; 4],
}

impl ArrayHead {
    fn new(count: usize) -> Self {
        Self { count: U32::new(count as u32), padding: [0; 4] }
    }
}

#[derive(FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
struct VariableDatumHead {
    id: U32,
    bits: U32,
    words: ArrayHead,
}

pub(in crate::hla) fn encode_fixed(datums: &[FixedDatum]) -> Vec<u8> {
    let numbers: Vec<_> =
        datums.iter().map(|datum| [datum.id, datum.value].map(U32::new)).collect();
    numbers.as_bytes().into()
}

pub(in crate::hla) fn decode_fixed(bytes: &[u8]) -> Result<Vec<FixedDatum>, IgnoreReason> {
    let pairs = <[[U32; 2]]>::ref_from_bytes(bytes).map_err(|_| IgnoreReason::WrongLength)?;
    Ok(pairs.iter().map(|[id, value]| FixedDatum { id: id.get(), value: value.get() }).collect())
}

pub(in crate::hla) fn encode_variable(datums: &[VariableDatum]) -> Vec<u8> {
    // An array that has no elements has no padding either.
    if datums.is_empty() {
        return U32::ZERO.as_bytes().into();
    }
    let mut bytes = ArrayHead::new(datums.len()).as_bytes().to_vec();
    for datum in datums {
        // A value has one word at least.
        let word_count = datum.bytes.len().div_ceil(WORD_BYTES).max(1);
        let head = VariableDatumHead {
            id: datum.id.into(),
            bits: U32::new(8 * datum.bytes.len() as u32),
            words: ArrayHead::new(word_count),
        };
        bytes.extend(head.as_bytes());
        let end = bytes.len() + word_count * WORD_BYTES;
        bytes.extend(&datum.bytes);
        bytes.resize(end, 0);
    }
    bytes
}

/// The counts of words are not used, since some federates put a count of bytes there. A datum's length
/// in bits says as much.
pub(in crate::hla) fn decode_variable(bytes: &[u8]) -> Result<Vec<VariableDatum>, IgnoreReason> {
    let Ok((array, mut rest)) = ArrayHead::read_from_prefix(bytes) else {
        let is_empty = bytes.iter().all(|&byte| byte == 0);
        return if is_empty { Ok(Vec::new()) } else { Err(IgnoreReason::Truncated) };
    };
    let mut datums = Vec::new();
    for _ in 0..array.count.get() {
        let (head, after_head) =
            VariableDatumHead::read_from_prefix(rest).map_err(|_| IgnoreReason::Truncated)?;
        let length = head.bits.get().div_ceil(8) as usize;
        let value = after_head.get(..length).ok_or(IgnoreReason::Truncated)?;
        datums.push(VariableDatum { id: head.id.get(), bytes: value.into() });
        let min_words = usize::from(head.words.count.get() > 0);
        let padded_length = length.div_ceil(WORD_BYTES).max(min_words) * WORD_BYTES;
        rest = after_head.get(padded_length..).unwrap_or_default();
    }
    Ok(datums)
}
