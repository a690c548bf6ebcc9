//! Splits a datagram into PDUs and checks their lengths, which dis-rs does not do.

use std::borrow::Cow;

use ironbird_world::remote::Address;

use crate::exercise::{IgnoreReason, Timestamp};

const HEADER_BYTES: usize = 12;
const MAX_PDU_BYTES: usize = 8192;
const VARIABLE_RECORD_BYTES: usize = 16;

// These are the offsets of the header's fields.
const VERSION_OFFSET: usize = 0;
const EXERCISE_OFFSET: usize = 1;
const TYPE_OFFSET: usize = 2;
const TIMESTAMP_OFFSET: usize = 4;
const LENGTH_OFFSET: usize = 8;

// These are the types of PDU that are used.
const ENTITY_STATE: u8 = 1;
const FIRE: u8 = 2;
const DETONATION: u8 = 3;
const START_RESUME: u8 = 13;
const STOP_FREEZE: u8 = 14;
const SET_DATA: u8 = 19;
const DATA: u8 = 20;
const COMMENT: u8 = 22;
const ENTITY_STATE_UPDATE: u8 = 67;

/// One whole PDU of version 5, 6 or 7, with its header filled in.
pub(super) struct Pdu<'a> {
    bytes: Cow<'a, [u8]>,
}

/// The length that the contents of a PDU call for, if its type has such a rule.
fn implied_length(pdu_type: u8, bytes: &[u8]) -> Option<usize> {
    let records_counted_at = |offset: usize| {
        VARIABLE_RECORD_BYTES * usize::from(bytes.get(offset).copied().unwrap_or(0))
    };
    match pdu_type {
        ENTITY_STATE => Some(144 + records_counted_at(19)),
        ENTITY_STATE_UPDATE => Some(72 + records_counted_at(19)),
        FIRE => Some(96),
        DETONATION => Some(104 + records_counted_at(101)),
        _ => None,
    }
}

/// Gives the PDUs of a datagram, up to and including the first whose end cannot be found.
pub(super) fn split_datagram(
    datagram: &[u8],
) -> impl Iterator<Item = Result<Pdu<'_>, IgnoreReason>> {
    let mut unread = Some(datagram);
    std::iter::from_fn(move || {
        let bytes = unread.take()?;
        let pdu = Pdu::at_start_of(bytes);
        if let Ok(pdu) = &pdu {
            // Version 7 pads the PDUs of a bundle with zeros, to a multiple of eight bytes.
            let after = &bytes[pdu.bytes.len()..];
            unread = after.iter().position(|&byte| byte != 0).map(|start| &after[start..]);
        }
        Some(pdu)
    })
}

impl<'a> Pdu<'a> {
    fn at_start_of(bytes: &'a [u8]) -> Result<Self, IgnoreReason> {
        let header = bytes.first_chunk::<HEADER_BYTES>().ok_or(IgnoreReason::Truncated)?;
        if !(5..=7).contains(&header[VERSION_OFFSET]) {
            return Err(IgnoreReason::Version);
        }
        let declared_length =
            u16::from_be_bytes([header[LENGTH_OFFSET], header[LENGTH_OFFSET + 1]]);
        if declared_length == 0 {
            return Self::with_inferred_header(bytes);
        }
        Ok(Self { bytes: Cow::Borrowed(take_length(bytes, declared_length.into())?) })
    }

    /// Open-DIS leaves the length at 0 unless its user fills that in, and in Python the type too.
    fn with_inferred_header(bytes: &[u8]) -> Result<Self, IgnoreReason> {
        let mut pdu_type = bytes[TYPE_OFFSET];
        if pdu_type == 0 && implied_length(ENTITY_STATE, bytes) == Some(bytes.len()) {
            pdu_type = ENTITY_STATE;
        }
        let length = implied_length(pdu_type, bytes).unwrap_or(bytes.len());
        let mut filled = take_length(bytes, length)?.to_vec();
        filled[TYPE_OFFSET] = pdu_type;
        filled[LENGTH_OFFSET..][..2].copy_from_slice(&(length as u16).to_be_bytes());
        Ok(Self { bytes: Cow::Owned(filled) })
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// All that follows the header.
    pub(super) fn body(&self) -> &[u8] {
        &self.bytes[HEADER_BYTES..]
    }

    /// The bytes at `offset`, or zeros if the PDU ends before they do.
    pub(super) fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        self.bytes.get(offset..).and_then(<[u8]>::first_chunk).copied().unwrap_or([0; N])
    }

    pub(super) fn version(&self) -> u8 {
        self.bytes[VERSION_OFFSET]
    }

    pub(super) fn exercise(&self) -> u8 {
        self.bytes[EXERCISE_OFFSET]
    }

    pub(super) fn pdu_type(&self) -> u8 {
        self.bytes[TYPE_OFFSET]
    }

    pub(super) fn timestamp(&self) -> Timestamp {
        Timestamp(u32::from_be_bytes(self.field(TIMESTAMP_OFFSET)))
    }

    /// The sender's address, with which the body of every type that is used starts.
    pub(super) fn sender(&self) -> Address {
        let number = |index: usize| u16::from_be_bytes(self.field(HEADER_BYTES + 2 * index));
        Address::new(number(0), number(1), number(2))
    }

    /// Refuses a PDU whose type is not used, or whose length is not what its contents call for.
    pub(super) fn check_type_and_length(&self) -> Result<(), IgnoreReason> {
        match implied_length(self.pdu_type(), &self.bytes) {
            Some(length) if length == self.bytes.len() => Ok(()),
            Some(_) => Err(IgnoreReason::WrongLength),
            None => match self.pdu_type() {
                START_RESUME | STOP_FREEZE | SET_DATA | DATA | COMMENT => Ok(()),
                _ => Err(IgnoreReason::UnknownType),
            },
        }
    }
}

/// The first `length` bytes, if a PDU can be that long and they are there.
fn take_length(bytes: &[u8], length: usize) -> Result<&[u8], IgnoreReason> {
    if length < HEADER_BYTES {
        return Err(IgnoreReason::WrongLength);
    }
    if length > MAX_PDU_BYTES {
        return Err(IgnoreReason::Oversized);
    }
    bytes.get(..length).ok_or(IgnoreReason::Truncated)
}
