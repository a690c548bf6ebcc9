//! The checksum that ends the swarms' state in a snapshot. That state is raw bytes which are not
//! checked one by one, so a damaged one must be refused whole.

/// The checksum is a CRC-32, in a little-endian `u64`.
const CHECKSUM_BYTES: usize = size_of::<u64>();

/// The checksum of some bytes, however they are cut into pieces.
pub(super) fn checksum(pieces: &[&[u8]]) -> [u8; CHECKSUM_BYTES] {
    let mut hasher = crc32fast::Hasher::new();
    for piece in pieces {
        hasher.update(piece);
    }
    u64::from(hasher.finalize()).to_le_bytes()
}

/// The bytes of these hexadecimal digits, if they are `length` bytes that end in their checksum.
pub(super) fn decode_if_intact(digits: &str, length: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length];
    hex::decode_to_slice(digits, &mut bytes).ok()?;
    let (body, saved_checksum) = bytes.split_last_chunk()?;
    (checksum(&[body]) == *saved_checksum).then_some(bytes)
}
