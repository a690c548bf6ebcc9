//! The words by which display channels agree on which simulation frame to render, and when to swap.

use crate::protocol::pool::Pin;

const NS_PER_US: u64 = 1000;
const TIME_BITS: u32 = 40;
const SEQUENCE_BITS: u32 = 16;
const BLOCK_BITS: u32 = 8;

/// A group of display channels that render the same simulation frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum RenderGroup {
    /// The channels that swap their buffers as soon as they can.
    FreeRunning,
    /// The channels that wait for each other at the swap barrier.
    Barrier,
}

impl RenderGroup {
    /// Every group, in the order of [`Self::index`].
    pub const ALL: [Self; 2] = [Self::FreeRunning, Self::Barrier];

    /// The group's index in an array that has an element for each group.
    pub fn index(self) -> usize {
        self as usize
    }
}

/// The start of one rendered frame: when it was begun, and from which simulation frame.
#[derive(Clone, Copy)]
pub(crate) struct RenderStart {
    pub(crate) begun_ns: u64,
    pub(crate) frame: Pin,
}

impl RenderStart {
    /// Packs the time in microseconds, the frame's sequence and its block as 40, 16 and 8 bits, so
    /// that one exchange publishes them all. The time and the sequence wrap.
    pub(crate) fn to_word(self) -> u64 {
        let begun_us = self.begun_ns / NS_PER_US;
        let sequence = u64::from(self.frame.sequence as u16);
        (begun_us << SEQUENCE_BITS | sequence) << BLOCK_BITS | self.frame.block as u64
    }

    /// Unpacks a word. The time and the sequence are counted back from the present ones.
    pub(crate) fn from_word(word: u64, now_ns: u64, newest_sequence: u64) -> Self {
        let now_us = now_ns / NS_PER_US;
        let wrapped_us = word >> (SEQUENCE_BITS + BLOCK_BITS);
        let age_us = now_us.wrapping_sub(wrapped_us) & ((1 << TIME_BITS) - 1);
        let frames_behind = (newest_sequence as u16).wrapping_sub((word >> BLOCK_BITS) as u16);
        Self {
            begun_ns: now_us.saturating_sub(age_us) * NS_PER_US,
            frame: Pin {
                block: usize::from(word as u8),
                sequence: newest_sequence.saturating_sub(frames_behind.into()),
            },
        }
    }
}

/// Rounds a time down to the precision that the word of a [`RenderStart`] keeps.
pub(crate) fn truncate_to_us(time_ns: u64) -> u64 {
    time_ns / NS_PER_US * NS_PER_US
}

/// The end of one round of the swap barrier among hosts.
#[derive(Clone, Copy)]
pub(crate) struct BarrierRelease {
    /// This host's number for the round.
    pub(crate) round: u32,
    /// How many hosts the round went on without.
    pub(crate) dropped_hosts: u32,
}

impl BarrierRelease {
    pub(crate) fn to_word(self) -> u64 {
        u64::from(self.dropped_hosts) << 32 | u64::from(self.round)
    }

    pub(crate) fn from_word(word: u64) -> Self {
        Self { round: word as u32, dropped_hosts: (word >> 32) as u32 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn render_start_is_found_again_across_the_wrap_of_its_time_and_its_sequence() {
        let begun_ns = ((3 << TIME_BITS) - 5) * NS_PER_US;
        let frame = Pin { block: 66, sequence: 0x2_fffe };
        let word = RenderStart { begun_ns, frame }.to_word();
        let found = RenderStart::from_word(word, begun_ns + 9_000_123, frame.sequence + 9);
        assert_eq!(found.begun_ns, begun_ns);
        assert_eq!(found.frame.block, 66);
        assert_eq!(found.frame.sequence, frame.sequence);
    }
}
