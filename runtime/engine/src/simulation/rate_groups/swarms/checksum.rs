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

/// Whether these hexadecimal digits are `length` bytes that end in their checksum. It decodes them a
/// little at a time, so it needs no room for them.
pub(super) fn is_intact(digits: &str, length: usize) -> bool {
    if digits.len() != 2 * length {
        return false;
    }
    let (body_digits, checksum_digits) =
        digits.as_bytes().split_at(digits.len() - 2 * CHECKSUM_BYTES);
    let mut hasher = crc32fast::Hasher::new();
    let mut buffer = [0; 1024];
    for chunk in body_digits.chunks(2 * buffer.len()) {
        let bytes = &mut buffer[..chunk.len() / 2];
        if hex::decode_to_slice(chunk, bytes).is_err() {
            return false;
        }
        hasher.update(bytes);
    }
    let mut saved = [0; CHECKSUM_BYTES];
    hex::decode_to_slice(checksum_digits, &mut saved).is_ok()
        && u64::from_le_bytes(saved) == u64::from(hasher.finalize())
}
