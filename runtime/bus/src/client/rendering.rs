//! Keeps display channels together: they render the same simulation frame, and can swap together.
//!
//! On one host the channels agree among themselves. In a cluster they first ask the swap lock, which
//! is the thread that passes on what the backend's host has decided.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::time::Duration;

use ironbird_world::property::Directory;
use ironbird_world::swarm::Swarms;

use super::Client;
use crate::error::FrameError;
use crate::frame::Frame;
use crate::os::clock::{deadline_after, monotonic_ns};
use crate::os::futex;
use crate::protocol::barrier::Arrival;
use crate::render_start::{BarrierRelease, RenderGroup, RenderStart, truncate_to_us};

/// Whatever a channel reports, nobody waits as if its rendered frame took longer than this.
const MAX_RENDER_TIME: Duration = Duration::from_millis(500);

/// All that one rendered frame is drawn from.
#[non_exhaustive]
pub struct RenderInputs<'a> {
    /// The simulation frame, read in place.
    pub frame: Frame<'a>,
    /// The swarms that the loop adopted last, read in place. Each swarm says what time it is at.
    pub swarms: Swarms<'a>,
    /// The properties of the simulation frame.
    pub directory: Arc<Directory>,
    /// When the first channel began this rendered frame, on the monotonic clock.
    pub begun_ns: u64,
}

impl Client {
    /// Chooses the simulation frame for a channel's next rendered frame.
    ///
    /// If another channel has begun a rendered frame within `max_age`, and this channel has not
    /// drawn it yet, that one's simulation frame is chosen. Otherwise the newest is, and the other
    /// channels will draw it too. With no `max_age` the channel draws the newest frame alone.
    /// Channels that use the swap barrier form a group apart, which shares one frame for each swap.
    ///
    /// The call waits only in a cluster, for the backend's host to choose. That wait is at most a
    /// quarter of `max_age`, unless the channel uses the swap barrier.
    #[doc(hidden)]
    pub fn begin_render(
        &mut self,
        max_age: Option<Duration>,
    ) -> Result<RenderInputs<'_>, FrameError> {
        let begun_ns = self.pin_frame_to_render(max_age)?;
        let pin = self.attachment.frame_pin.get().ok_or(FrameError)?;
        self.attachment.note_read(pin.sequence);
        // SAFETY: only this client's methods move the frame's pin, and the result borrows the
        // client exclusively.
        let frame = unsafe { Frame::pinned(self.segment(), pin.block) };
        // SAFETY: only this client's methods move the swarms' pin, and the result borrows the
        // client exclusively.
        let swarms = unsafe { self.pin_swarms() }?;
        Ok(RenderInputs { directory: self.directory_of(&frame), frame, swarms, begun_ns })
    }

    /// Pins the frame for [`Self::begin_render`], and returns when its rendering was begun.
    fn pin_frame_to_render(&self, max_age: Option<Duration>) -> Result<u64, FrameError> {
        let Some(max_age) = max_age else {
            self.pin_newest_frame()?;
            return Ok(monotonic_ns());
        };
        match self.attachment.barrier_arrival_ns.get() {
            Some(arrival_ns) => self.join_or_begin(
                RenderGroup::Barrier,
                truncate_to_us(arrival_ns),
                MAX_RENDER_TIME,
            ),
            None => {
                let earliest_ns = monotonic_ns().saturating_sub(max_age.as_nanos() as u64);
                self.join_or_begin(RenderGroup::FreeRunning, earliest_ns, max_age / 4)
            }
        }
    }

    /// Joins the group's latest rendered frame if that is new to this channel and was begun no
    /// sooner than `earliest_ns`, or else begins one. Returns when that frame was begun.
    fn join_or_begin(
        &self,
        group: RenderGroup,
        mut earliest_ns: u64,
        swap_lock_timeout: Duration,
    ) -> Result<u64, FrameError> {
        let attachment = &self.attachment;
        let header = self.segment().header();
        let latest = &header.rendering.latest_starts[group.index()];
        let pool = self.segment().frame_pool();

        let seen = latest.load(Acquire);
        let is_too_old = seen == attachment.last_render_start.get()
            || RenderStart::from_word(seen, monotonic_ns(), pool.newest_sequence()).begun_ns
                < earliest_ns;
        if is_too_old {
            let request = &header.swap_lock.frame_requests[group.index()];
            let is_answered = || latest.load(Acquire) != seen;
            if self.ask_swap_lock(request, seen.wrapping_add(1), swap_lock_timeout, is_answered) {
                // The backend's host has chosen, so its frame is taken however old it is.
                earliest_ns = 0;
            }
        }

        let mut begun_ns = 0;
        // The second attempt is for a channel that has lost the race to begin a rendered frame.
        for _ in 0..2 {
            // Acquire pairs with the exchange below, so the word's frame is not newer than the newest.
            let word = latest.load(Acquire);
            let now_ns = monotonic_ns();
            let theirs = RenderStart::from_word(word, now_ns, pool.newest_sequence());
            if word != attachment.last_render_start.get() && theirs.begun_ns >= earliest_ns {
                let mut pin = attachment.frame_pin.get();
                let has_joined = pool.pin_exactly(attachment.slot_index(), &mut pin, theirs.frame);
                attachment.frame_pin.set(pin);
                if has_joined {
                    attachment.last_render_start.set(word);
                    return Ok(theirs.begun_ns);
                }
            }

            begun_ns = truncate_to_us(now_ns);
            let ours = RenderStart { begun_ns, frame: self.pin_newest_frame()? }.to_word();
            attachment.last_render_start.set(ours);
            if latest.compare_exchange(word, ours, AcqRel, Relaxed).is_ok() {
                break;
            }
        }
        Ok(begun_ns)
    }

    /// Waits until each channel that was at the swap barrier last time is there again.
    ///
    /// `render_time` is how long this channel's rendered frames take, or its monitor's period. The
    /// wait is at most twice the slowest channel's render time, and then goes on without the absent
    /// ones. Returns how many channels and hosts have been dropped in that way.
    #[doc(hidden)]
    pub fn wait_at_swap_barrier(&self, render_time: Duration) -> usize {
        let render_time = render_time.min(MAX_RENDER_TIME);
        let barrier = self.segment().barrier();
        let slot = self.attachment.slot_index();
        let slowest = Duration::from_micros(barrier.max_render_time_us().into())
            .clamp(render_time, MAX_RENDER_TIME);
        let deadline_ns = deadline_after(2 * slowest);
        self.attachment.barrier_arrival_ns.set(Some(monotonic_ns()));
        let dropped_channels =
            barrier.arrive_and_wait(slot, render_time.as_micros() as u32, deadline_ns);

        let our_arrival = Arrival::from_word(barrier.arrivals[slot].load(Relaxed));
        let round = our_arrival.map_or(0, |arrival| arrival.next_round);
        dropped_channels + self.wait_for_other_hosts(round, slowest)
    }

    /// Once this host's channels have met, waits for those of the other hosts. `round` is this
    /// host's number for the round. Returns how many hosts were dropped from it.
    fn wait_for_other_hosts(&self, round: u32, slowest: Duration) -> usize {
        let mailbox = &self.segment().header().swap_lock;
        let last_release = || BarrierRelease::from_word(mailbox.release.load(Relaxed));
        let is_released = || last_release().round.wrapping_sub(round) <= 1;
        let arrival = Arrival { render_time_us: slowest.as_micros() as u32, next_round: round };
        let timeout = 3 * MAX_RENDER_TIME;
        if is_released()
            || self.ask_swap_lock(&mailbox.arrival, arrival.to_word(), timeout, is_released)
        {
            last_release().dropped_hosts as usize
        } else {
            0
        }
    }

    /// Tells the other channels not to wait for this one, until it next calls
    /// [`Self::wait_at_swap_barrier`].
    #[doc(hidden)]
    pub fn leave_swap_barrier(&self) {
        self.attachment.barrier_arrival_ns.set(None);
        self.segment().barrier().leave(self.attachment.slot_index());
    }

    /// If a swap lock is active, stores `request` in `request_word` and waits until `is_answered`.
    /// Returns false if there is no swap lock, or no answer within `timeout`.
    fn ask_swap_lock(
        &self,
        request_word: &AtomicU64,
        request: u64,
        timeout: Duration,
        is_answered: impl Fn() -> bool,
    ) -> bool {
        let mailbox = &self.segment().header().swap_lock;
        let deadline_ns = deadline_after(timeout);
        // The swap lock keeps moving its time on while it lives, so that time is read again and again.
        let wait_until_ns = || deadline_ns.min(mailbox.active_until_ns.load(Relaxed));
        if wait_until_ns() <= monotonic_ns() {
            return false;
        }
        request_word.store(request, Relaxed);
        self.segment().ring_doorbell();
        loop {
            // Acquire pairs with `SwapLock::wake_channels`.
            let answers = mailbox.answers.load(Acquire);
            let until_ns = wait_until_ns();
            let has_expired = until_ns <= monotonic_ns();
            if is_answered() {
                return true;
            }
            if has_expired {
                return false;
            }
            futex::wait(&mailbox.answers, answers, futex::ALL_BITS, until_ns);
        }
    }
}
