//! Fits slow commands between the clicks of an encoder that is being spun.
//!
//! The firmware sees a click only if it samples the encoder while that is in its detent. The best
//! time to keep the firmware busy is therefore just after a click.

use std::time::{Duration, Instant};

/// Clicks that are further apart than this stay in their detents for longer than any command takes.
const MAX_CLICK_PERIOD: Duration = Duration::from_millis(55);
/// A slow command may be written for this long after a click has been received.
const WRITE_WINDOW: Duration = Duration::from_millis(3);
/// No slow command fits between clicks that are closer than this, as they are in a flick of the
/// knob.
const MIN_CLICK_PERIOD: Duration = Duration::from_millis(25);
/// Such fast clicks for longer than this are a faulty contact, which must not freeze the displays.
const MAX_FLICK_DURATION: Duration = Duration::from_secs(1);

/// Tracks the timing of the clicks of all a board's encoders.
#[derive(Default)]
pub(super) struct EncoderSpin {
    /// Whether a click has been received that has not yet been given its time.
    has_new_click: bool,
    last_click_at: Option<Instant>,
    is_spinning: bool,
    flick_started_at: Option<Instant>,
}

impl EncoderSpin {
    pub(super) fn record_click(&mut self) {
        self.has_new_click = true;
    }

    /// Gives the time `now` to a click that has been received since the last poll.
    pub(super) fn poll(&mut self, now: Instant) {
        if !std::mem::take(&mut self.has_new_click) {
            return;
        }
        let period = self.last_click_at.map_or(Duration::MAX, |last_click_at| now - last_click_at);
        self.last_click_at = Some(now);
        self.is_spinning = period < MAX_CLICK_PERIOD;
        if period < MIN_CLICK_PERIOD {
            self.flick_started_at.get_or_insert(now);
        } else {
            self.flick_started_at = None;
        }
    }

    /// If a slow command must wait now, returns until when. A new click may end the wait sooner.
    pub(super) fn blocks_until(&self, now: Instant) -> Option<Instant> {
        if !self.is_spinning {
            return None;
        }
        let last_click_at = self.last_click_at?;
        let is_flick = self.flick_started_at.is_some_and(|start| now < start + MAX_FLICK_DURATION);
        let start = if is_flick { last_click_at } else { last_click_at + WRITE_WINDOW };
        let end = last_click_at + MAX_CLICK_PERIOD;
        (start..end).contains(&now).then_some(end)
    }
}
