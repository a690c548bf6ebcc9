//! How a client is identified: by number to other programs, and by name in reports.

use ironbird_world::Text;

/// What a client is called in reports. The name of a client on a mirror ends with `@` and its host.
pub type ClientName = Text<64>;

/// Tells a client apart from the others, and from those that had its client slot before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClientId {
    pub(crate) slot: u8,
    /// Counts the clients that have had the slot before this one, and wraps.
    pub(crate) generation: u8,
}

impl ClientId {
    /// The sender of a message that comes from the loop or from one of its components.
    pub const LOOP: Self = Self { slot: u8::MAX, generation: 0 };

    /// The id of the first client to have `slot`, for tests that have no bus.
    #[doc(hidden)]
    pub fn first_in_slot(slot: u8) -> Self {
        Self { slot, generation: 0 }
    }

    /// The number of the client's slot.
    pub fn seat(self) -> u8 {
        self.slot
    }

    /// The whole id as one number, for a recording or a mirror.
    #[doc(hidden)]
    pub fn to_bits(self) -> u16 {
        u16::from_le_bytes([self.slot, self.generation])
    }

    /// The reverse of [`Self::to_bits`].
    #[doc(hidden)]
    pub fn from_bits(bits: u16) -> Self {
        let [slot, generation] = bits.to_le_bytes();
        Self { slot, generation }
    }

    /// The id of the client in `slot`, given the slot's count of arrivals and departures.
    pub(crate) fn from_turnover(slot: usize, turnover: u64) -> Self {
        Self { slot: slot as u8, generation: (turnover / 2) as u8 }
    }
}
