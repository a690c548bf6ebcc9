//! The swap barrier, at which the display channels of one host wait for each other.
//!
//! It has no list of members to maintain: whoever arrived in the last round is waited for in this
//! one. So a channel that is late drops out when the others go on, and rejoins by arriving again.

use super::sync::Ordering::{Relaxed, SeqCst};
use super::sync::{AtomicU32, AtomicU64, fence, futex};

pub(crate) struct Barrier<'a> {
    /// The number of rounds that are over, which is also the number of the present round.
    pub(crate) rounds: &'a AtomicU32,
    /// The last [`Arrival`] of each client slot, or 0 for a slot that takes no part.
    pub(crate) arrivals: &'a [AtomicU64],
}

/// A channel's arrival at the barrier.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    /// How long the channel took to render its frame.
    pub(crate) render_time_us: u32,
    /// One more than the round in which it arrived, and so the round in which it is expected again.
    pub(crate) next_round: u32,
}

impl Arrival {
    /// Packs the two fields as 32 bits each. The word is never 0, which stands for no arrival.
    pub(crate) fn to_word(self) -> u64 {
        u64::from(self.render_time_us.max(1)) << 32 | u64::from(self.next_round)
    }

    pub(crate) fn from_word(word: u64) -> Option<Self> {
        if word == 0 {
            return None;
        }
        Some(Self { render_time_us: (word >> 32) as u32, next_round: word as u32 })
    }
}

impl Barrier<'_> {
    fn last_arrivals(&self) -> impl Iterator<Item = Arrival> {
        self.arrivals.iter().filter_map(|word| Arrival::from_word(word.load(Relaxed)))
    }

    /// The longest render time among those who arrived in this round or the last.
    pub(crate) fn max_render_time_us(&self) -> u32 {
        let round = self.rounds.load(Relaxed);
        self.last_arrivals()
            .filter(|arrival| arrival.next_round.wrapping_sub(round) <= 1)
            .map(|arrival| arrival.render_time_us)
            .max()
            .unwrap_or(0)
    }

    /// How many channels are expected in `round` and have not arrived.
    fn count_absent(&self, round: u32) -> usize {
        self.last_arrivals().filter(|arrival| arrival.next_round == round).count()
    }

    /// Waits for the other channels until `deadline_ns`. The one channel that ends the round gets
    /// the number of absent channels that it has dropped, and the others get 0.
    pub(crate) fn arrive_and_wait(
        &self,
        slot: usize,
        render_time_us: u32,
        deadline_ns: u64,
    ) -> usize {
        let round = self.rounds.load(SeqCst);
        let next_round = round.wrapping_add(1);
        self.arrivals[slot].store(Arrival { render_time_us, next_round }.to_word(), Relaxed);
        // This pairs with the same fence in the other channels: of two that arrive at once, at
        // least one sees both arrivals.
        fence(SeqCst);

        while self.rounds.load(SeqCst) == round && self.count_absent(round) > 0 {
            if !futex::wait(self.rounds, round, futex::ALL_BITS, deadline_ns) {
                break;
            }
        }

        let absent = self.count_absent(round);
        if self.rounds.compare_exchange(round, next_round, SeqCst, SeqCst).is_err() {
            return 0;
        }
        futex::wake(self.rounds, futex::ALL_BITS);
        absent
    }

    /// Tells the others not to wait for `slot`.
    pub(crate) fn leave(&self, slot: usize) {
        self.arrivals[slot].store(0, Relaxed);
    }
}
