//! The tag of an update or an interaction, which starts with a DIS timestamp in hexadecimal digits.

use crate::exercise::Timestamp;

const TIMESTAMP_DIGITS: usize = 8;

pub(in crate::hla) fn encode(Timestamp(bits): Timestamp) -> Vec<u8> {
    format!("{bits:0TIMESTAMP_DIGITS$X}\0").into()
}

/// Many federates send an empty tag. That gives a timestamp which never advances, as some DIS
/// simulators send.
pub(in crate::hla) fn decode(tag: &[u8]) -> Timestamp {
    let digits = tag.get(..TIMESTAMP_DIGITS).and_then(|digits| str::from_utf8(digits).ok());
    Timestamp(digits.and_then(|digits| u32::from_str_radix(digits, 16).ok()).unwrap_or(0))
}
