//! Numbers the packets of a stream, so that its receiver notices a gap, a repeat or a stray packet.
//!
//! A packet is the stream's id, then the packet's number, and then its items in postcard's form.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Why a packet was not accepted.
#[derive(Debug, PartialEq)]
pub(crate) enum StreamError {
    /// The packet is not of this stream, or is a repeat. The stream can go on.
    Stray,
    /// Part of the stream is missing or unreadable, so it cannot go on.
    Broken,
}

/// The sending end or the receiving end of one stream.
pub(crate) struct PacketSequence {
    id: u64,
    /// How many packets this end has packed or accepted.
    packets: u64,
}

impl PacketSequence {
    pub(crate) fn new(id: u64) -> Self {
        Self { id, packets: 0 }
    }

    /// Whether `packet` starts as the packets of the stream with this id do.
    pub(crate) fn has_id(packet: &[u8], id: u64) -> bool {
        packet.starts_with(&id.to_le_bytes())
    }

    pub(crate) fn pack<T: Serialize>(&mut self, items: &[T]) -> Vec<u8> {
        self.packets += 1;
        postcard::to_stdvec(&(self.id.to_le_bytes(), self.packets, items))
            .expect("a list can be written to memory")
    }

    pub(crate) fn unpack<T: DeserializeOwned>(
        &mut self,
        packet: &[u8],
    ) -> Result<Vec<T>, StreamError> {
        let after_id = packet.strip_prefix(&self.id.to_le_bytes()).ok_or(StreamError::Stray)?;
        let (number, items) =
            postcard::take_from_bytes::<u64>(after_id).map_err(|_| StreamError::Stray)?;
        if number <= self.packets {
            return Err(StreamError::Stray);
        }
        if number != self.packets + 1 {
            return Err(StreamError::Broken);
        }
        self.packets = number;
        postcard::from_bytes(items).map_err(|_| StreamError::Broken)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stream_takes_each_packet_once_and_in_order_and_tells_a_gap_from_a_stray_packet() {
        let mut sender = PacketSequence::new(77);
        let mut receiver = PacketSequence::new(77);
        let packets = [1_u16, 2, 3, 4].map(|item| sender.pack(&[item]));
        assert_eq!(receiver.unpack(&packets[0]), Ok(vec![1_u16]));

        let of_another_stream = PacketSequence::new(78).pack(&[9_u16]);
        for stray in [&packets[0][..], b"", b"hello, world", &of_another_stream] {
            assert_eq!(receiver.unpack::<u16>(stray), Err(StreamError::Stray));
        }
        assert_eq!(receiver.unpack(&packets[1]), Ok(vec![2_u16]));
        assert_eq!(receiver.unpack::<u16>(&packets[3]), Err(StreamError::Broken));
    }
}
