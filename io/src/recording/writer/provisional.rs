//! Encodes the MCAP records of a provisional ending, which the `mcap` crate cannot write.

use mcap::records::{MessageHeader, op};

/// The body of a Data End record that has no checksum.
const EMPTY_DATA_END: [u8; 4] = [0; 4];
/// The body of a footer that points to no index.
const EMPTY_FOOTER: [u8; 20] = [0; 20];

fn append_record(bytes: &mut Vec<u8>, opcode: u8, fields: &[&[u8]]) {
    let length: u64 = fields.iter().map(|field| field.len() as u64).sum();
    bytes.push(opcode);
    bytes.extend(length.to_le_bytes());
    for field in fields {
        bytes.extend_from_slice(field);
    }
}

/// Appends the record of a message that is in no chunk.
pub(super) fn append_message(bytes: &mut Vec<u8>, header: &MessageHeader, message: &[u8]) {
    let fields: [&[u8]; 5] = [
        &header.channel_id.to_le_bytes(),
        &header.sequence.to_le_bytes(),
        &header.log_time.to_le_bytes(),
        &header.publish_time.to_le_bytes(),
        message,
    ];
    append_record(bytes, op::MESSAGE, &fields);
}

/// Appends the last records of a file that has no index.
pub(super) fn append_footer(bytes: &mut Vec<u8>) {
    append_record(bytes, op::DATA_END, &[&EMPTY_DATA_END]);
    append_record(bytes, op::FOOTER, &[&EMPTY_FOOTER]);
    bytes.extend_from_slice(mcap::MAGIC);
}
