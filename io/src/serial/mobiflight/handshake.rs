//! The requests that take a board from the opening of its port until it can be driven.

use std::time::{Duration, Instant};

use super::command::{GET_DEVICE_LIST, GET_INFO, GET_POSITIONS};
use crate::serial::protocol::NoAnswer;

/// A board that is starting receives nothing, so it is asked for its identity this often.
const IDENTITY_TIMEOUT: Duration = Duration::from_millis(500);
/// The timeout of every other request.
const TIMEOUT: Duration = Duration::from_secs(2);
/// A board is given up once the timeouts that have passed in silence add up to this, which is more
/// than a restart takes.
const MAX_SILENCE: Duration = Duration::from_secs(6);
/// How long analog inputs need to become valid. Each is the mean of eight samples 10 ms apart,
/// which start at 0, and no sample is taken while the board sends its list.
const SETTLING_TIME: Duration = Duration::from_millis(150);

/// The steps of the handshake, in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(super) enum Step {
    /// The board is asked to identify itself.
    #[default]
    Identity,
    /// The board is asked for its devices. Firmware 3 reports no input until it has been asked
    /// this.
    Devices,
    /// The board is left alone until its analog inputs are valid.
    Settling,
    /// The board is asked for the positions of all its inputs.
    Positions,
    /// The handshake is over.
    Ready,
}

/// The progress of the handshake, with its timeouts.
#[derive(Default)]
pub(super) struct Handshake {
    step: Step,
    /// When the step's request was last made. It is `None` until the step has first been polled.
    requested_at: Option<Instant>,
    /// The sum of the timeouts that have passed since the board's last valid message.
    silence: Duration,
}

impl Step {
    fn timeout(self) -> Duration {
        match self {
            Self::Identity => IDENTITY_TIMEOUT,
            Self::Settling => SETTLING_TIME,
            Self::Devices | Self::Positions | Self::Ready => TIMEOUT,
        }
    }

    fn request(self) -> Option<&'static str> {
        match self {
            Self::Identity => Some(GET_INFO),
            Self::Devices => Some(GET_DEVICE_LIST),
            Self::Positions => Some(GET_POSITIONS),
            Self::Settling | Self::Ready => None,
        }
    }
}

impl Handshake {
    pub(super) fn step(&self) -> Step {
        self.step
    }

    pub(super) fn go_to(&mut self, step: Step) {
        self.step = step;
        self.requested_at = None;
    }

    /// Records that the board has sent a valid message.
    pub(super) fn record_message(&mut self) {
        self.silence = Duration::ZERO;
    }

    fn on_timeout(&mut self) {
        if self.step == Step::Settling {
            self.step = Step::Positions;
            return;
        }
        self.silence += self.step.timeout();
        // A late identity would be taken for the end of the next request's positions. Asking for
        // the list in between separates the two.
        if self.step == Step::Positions {
            self.step = Step::Devices;
        }
    }

    /// Returns the request that is due, if one is.
    pub(super) fn next_request(&mut self, now: Instant) -> Result<Option<&'static str>, NoAnswer> {
        if let Some(requested_at) = self.requested_at {
            if now < requested_at + self.step.timeout() {
                return Ok(None);
            }
            self.on_timeout();
        }
        if self.silence >= MAX_SILENCE {
            return Err(NoAnswer { firmware: "MobiFlight" });
        }
        self.requested_at = Some(now);
        Ok(self.step.request())
    }
}
