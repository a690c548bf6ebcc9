//! What keeps display channels together: one frame for each picture, and the swap barrier.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::time::Duration;

use ironbird_world::property::Directory;
use ironbird_world::swarm::Swarms;

use crate::os::clock::after;
use crate::protocol::pool::Pin;
use crate::{Client, Frame, FrameError, monotonic_ns};

/// Whatever a member says of itself, nobody waits as if a picture took longer.
const SLOWEST_PICTURE: Duration = Duration::from_millis(500);
const TIME_BITS: u32 = 40;

/// The picture that was begun last, as one word: its time in microseconds, and its frame's sequence
/// and block, as 40, 16 and 8 bits. The first two wrap, and so count back from the present.
pub(super) fn encode(begun_ns: u64, pin: Pin) -> u64 {
    (begun_ns / 1000) << 24 | (pin.sequence & 0xffff) << 8 | pin.block as u64
}

fn decode(word: u64, now_ns: u64, newest: u64) -> (u64, Pin) {
    let age_us = (now_ns / 1000).wrapping_sub(word >> 24) & ((1 << TIME_BITS) - 1);
    let behind = (newest as u16).wrapping_sub((word >> 8) as u16);
    let pin = Pin { block: word as u8 as usize, sequence: newest.saturating_sub(behind.into()) };
    ((now_ns / 1000).saturating_sub(age_us) * 1000, pin)
}

/// What one picture is drawn from.
#[non_exhaustive]
pub struct Picture<'a> {
    /// In place.
    pub frame: Frame<'a>,
    /// In place, as last adopted. Each has the time that it is at.
    pub swarms: Swarms<'a>,
    /// Of that frame.
    pub directory: Arc<Directory>,
    /// When the first channel began it, on the monotonic clock.
    pub begun_ns: u64,
}

impl Client {
    /// The frame for a channel's next picture. If another channel has begun one `within` this long
    /// that this has not drawn, it is that one. Otherwise it is the newest, and the others will draw
    /// it too. Those that hold their swaps keep to themselves, and to one picture for each swap.
    /// With no `within` it draws alone. It waits only in a cluster, for the backend's host to choose:
    /// for a quarter of `within` at most, unless it holds its swaps.
    #[doc(hidden)]
    pub fn picture(&mut self, within: Option<Duration>) -> Result<Picture<'_>, FrameError> {
        let begun_ns = match (within, self.now.held_ns.get()) {
            (None, _) => self.pin().map(|_| monotonic_ns())?,
            (_, Some(held_ns)) => self.join_or_begin(1, held_ns / 1000 * 1000, SLOWEST_PICTURE)?,
            (Some(within), None) => self.join_or_begin(
                0,
                monotonic_ns().saturating_sub(within.as_nanos() as u64),
                within / 4,
            )?,
        };
        let pin = self.now.pin.get().ok_or(FrameError)?;
        self.note_read(pin.sequence);
        // SAFETY: only this client's methods move its pins, and the picture borrows it exclusively.
        let (frame, swarms) =
            unsafe { (Frame::pinned(&self.now.segment, pin.block), self.pin_swarms()?) };
        Ok(Picture { directory: self.directory_of(&frame), frame, swarms, begun_ns })
    }

    fn join_or_begin(
        &self,
        group: usize,
        mut since_ns: u64,
        patience: Duration,
    ) -> Result<u64, FrameError> {
        let (segment, seat) = (&self.now.segment, self.now.seat());
        let (shared, pool) = (&segment.header().pictures.begun[group], segment.pool());
        let last = shared.load(Acquire);
        let is_old = last == self.now.picture.get()
            || decode(last, monotonic_ns(), pool.newest_sequence()).0 < since_ns;
        let asked = &segment.header().cues.asked[group];
        if is_old
            && self
                .ask_usher(asked, last.wrapping_add(1), patience, || shared.load(Acquire) != last)
        {
            since_ns = 0;
        }
        let mut begun_ns = 0;
        // The second round is for having lost a race to begin one.
        for _ in 0..2 {
            // Acquire: pairs with the exchange below, so its frame is not newer than the newest.
            let (word, now_ns) = (shared.load(Acquire), monotonic_ns());
            let (theirs_ns, theirs) = decode(word, now_ns, pool.newest_sequence());
            let is_fresh = word != self.now.picture.get() && theirs_ns >= since_ns;
            let mut pin = self.now.pin.get();
            let is_joined = is_fresh && pool.pin_exactly(seat, &mut pin, theirs);
            self.now.pin.set(pin);
            if is_joined {
                self.now.picture.set(word);
                begun_ns = theirs_ns;
                break;
            }
            begun_ns = now_ns / 1000 * 1000;
            self.now.picture.set(encode(now_ns, self.pin()?));
            if shared.compare_exchange(word, self.now.picture.get(), AcqRel, Relaxed).is_ok() {
                break;
            }
        }
        Ok(begun_ns)
    }

    /// Waits until each channel that was here for the last picture is here again. `took` is how
    /// long this one's pictures take, or its monitor's period. It waits for twice as long as the slowest one's
    /// do, and then goes on without the absent; it gives how many it has so dropped.
    #[doc(hidden)]
    pub fn hold_swap(&self, took: Duration) -> usize {
        let took = took.min(SLOWEST_PICTURE);
        let barrier = self.now.segment.barrier();
        let slowest =
            Duration::from_micros(barrier.slowest_us().into()).clamp(took, SLOWEST_PICTURE);
        let until_ns = after(2 * slowest);
        self.now.held_ns.set(Some(monotonic_ns()));
        let dropped = barrier.meet(self.now.seat(), took.as_micros() as u32, until_ns);
        dropped
            + self.meet_other_hosts(barrier.arrivals[self.now.seat()].load(Relaxed) as u32, slowest)
    }

    /// This host's channels have had `meeting`. Gives how many hosts were dropped from it.
    fn meet_other_hosts(&self, meeting: u32, slowest: Duration) -> usize {
        let cues = &self.now.segment.header().cues;
        let is_over = || (cues.released.load(Relaxed) as u32).wrapping_sub(meeting) <= 1;
        let arrival = (slowest.as_micros() as u64).max(1) << 32 | u64::from(meeting);
        let has_met =
            is_over() || self.ask_usher(&cues.arrived, arrival, 3 * SLOWEST_PICTURE, is_over);
        if has_met { (cues.released.load(Relaxed) >> 32) as usize } else { 0 }
    }

    /// Tells the others not to wait for this channel, until its next [`Self::hold_swap`].
    #[doc(hidden)]
    pub fn leave_swaps(&self) {
        self.now.held_ns.set(None);
        self.now.segment.barrier().arrivals[self.now.seat()].store(0, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn picture_is_found_again_across_the_wrap_of_its_time_and_its_sequence() {
        let (begun_ns, pin) =
            (((3 << TIME_BITS) - 5) * 1000, Pin { block: 66, sequence: 0x2_fffe });
        let (found_ns, found) =
            decode(encode(begun_ns, pin), begun_ns + 9_000_123, pin.sequence + 9);
        assert_eq!((found_ns, found.block, found.sequence), (begun_ns, 66, pin.sequence));
    }
}
