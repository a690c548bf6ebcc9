//! The one way in and out of a running simulation, for threads and processes alike.
//!
//! This file attaches a client and waits for frames. Each of its neighbours adds the methods for
//! one other job, or holds a part of the client's state.

mod announcements;
mod answers;
mod attachment;
mod directory_cache;
pub(crate) mod frames;
pub(crate) mod handlers;
mod json_commands;
mod latency;
mod paths;
pub(crate) mod peers;
pub(crate) mod rendering;
mod sending;
mod snapshots;
mod store_path;
mod subscriptions;
mod swarms;
mod viewpoint;

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use attachment::Attachment;
use handlers::Subscriptions;
use ironbird_world::settings::Setting;

use crate::client_id::ClientId;
use crate::error::{AttachError, FrameError};
use crate::journal::reader::{JournalPosition, JournalReader};
use crate::name::BusName;
use crate::os::clock::{NS_PER_S, deadline_after, monotonic_ns, sleep_until};
use crate::protocol::signal::CLOSED;
use crate::segment::Segment;

/// Frames are stale after this long, or after [`STALE_AFTER_PERIODS`] if that is longer.
const STALE_AFTER_NS: u64 = 250_000_000;
const STALE_AFTER_PERIODS: u64 = 3;
/// A killed backend wakes nobody, so a sleeping client wakes this often to check on it.
const MAX_SLEEP_NS: u64 = STALE_AFTER_NS;
/// While its devices are read for frame 0, a backend shows a draft with a heartbeat of 1. Every
/// real frame has at least this heartbeat.
const FIRST_REAL_HEARTBEAT_NS: u64 = 2;
/// How often a client that has no backend looks for one.
const SEARCH_PERIOD_NS: u64 = 10_000_000;

/// Whether the newest frame is up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    /// Frames are arriving.
    Live,
    /// The backend exists, but has stopped publishing.
    Stale,
    /// The backend has ended or died. [`Client::wait`] finds its successor.
    Gone,
}

/// A connection to a bus, which occupies one client slot. One thread at a time may use it.
pub struct Client {
    bus: BusName,
    /// All that is replaced when the client moves to a restarted backend.
    pub(crate) attachment: Attachment,
    /// The name that was given to [`Self::introduce`].
    chosen_name: Option<String>,
    /// How often the client wants to be woken.
    wake_rate_hz: f64,
    /// The heartbeat at which [`Self::wait`] next returns.
    due_ns: u64,
    /// Whether [`Self::hold_frame`] is in force, so that the pins must not move.
    is_holding_frame: Cell<bool>,
    subscriptions: RefCell<Subscriptions<Self>>,
}

impl Client {
    /// Takes a client slot on a bus that is running now.
    pub fn attach(name: &BusName) -> Result<Self, AttachError> {
        Ok(Self {
            bus: name.clone(),
            attachment: Attachment::new(name)?,
            chosen_name: None,
            wake_rate_hz: f64::INFINITY,
            due_ns: FIRST_REAL_HEARTBEAT_NS,
            is_holding_frame: Cell::new(false),
            subscriptions: RefCell::default(),
        })
    }

    /// Works as [`Self::attach`], but gives a backend up to `timeout` to appear and reach frame 0.
    pub fn attach_within(name: &BusName, timeout: Duration) -> Result<Self, AttachError> {
        let deadline_ns = deadline_after(timeout);
        loop {
            match Self::attach(name) {
                Ok(client) => {
                    client.wait_for_heartbeat(FIRST_REAL_HEARTBEAT_NS, deadline_ns);
                    return Ok(client);
                }
                Err(AttachError::NoBackend(_)) if monotonic_ns() < deadline_ns => {
                    sleep_until(monotonic_ns() + SEARCH_PERIOD_NS);
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// If the backend has gone, moves to its successor with the same name, rate and subscriptions.
    /// [`Self::wait`] does this by itself, so call this only to learn why that is not succeeding.
    pub fn reattach(&mut self) -> Result<(), AttachError> {
        if self.attachment.has_backend() || self.is_holding_frame.get() {
            return Ok(());
        }
        self.attachment = Attachment::new(&self.bus)?;
        self.due_ns = FIRST_REAL_HEARTBEAT_NS;
        if let Some(name) = &self.chosen_name {
            self.attachment.slot().set_name(name);
        }
        self.restart_subscriptions();
        Ok(())
    }

    pub(crate) fn segment(&self) -> &Segment {
        &self.attachment.segment
    }

    /// The name of the bus that this client is on.
    pub fn bus(&self) -> &BusName {
        &self.bus
    }

    /// The id by which the other clients know this one.
    pub fn id(&self) -> ClientId {
        self.attachment.id
    }

    /// Gives this client a name for reports, in place of the name of its program.
    pub fn introduce(&mut self, name: &str) {
        self.attachment.slot().set_name(name);
        self.chosen_name = Some(name.into());
    }

    /// How many frames the loop publishes in a second.
    pub fn rate_hz(&self) -> u32 {
        self.segment().layout.shape.rate_hz
    }

    /// A number that differs for every run, so that a client can tell that its backend was restarted.
    pub fn instance(&self) -> u64 {
        self.segment().instance()
    }

    /// Whether the newest frame is up to date. The check makes a system call only when it is not.
    pub fn health(&self) -> Health {
        let heartbeat_ns = self.segment().signal().heartbeat_ns.load(Relaxed);
        let is_recent = heartbeat_ns != CLOSED
            && monotonic_ns().saturating_sub(heartbeat_ns) <= self.stale_after_ns();
        if is_recent {
            Health::Live
        } else if self.attachment.has_backend() {
            Health::Stale
        } else {
            Health::Gone
        }
    }

    fn stale_after_ns(&self) -> u64 {
        STALE_AFTER_NS.max(STALE_AFTER_PERIODS * NS_PER_S / u64::from(self.rate_hz()))
    }

    /// Makes [`Self::wait`] return about `rate_hz` times a second instead of for every frame. The
    /// loop then spends no time waking this client in between.
    pub fn set_rate(&mut self, rate_hz: f64) {
        self.wake_rate_hz = rate_hz;
        self.due_ns = self.due_ns.min(monotonic_ns());
    }

    /// Sleeps until a new frame is due to this client, or returns false after `timeout`. If the
    /// backend ends and another starts meanwhile, the frame is the new backend's.
    pub fn wait(&mut self, timeout: Duration) -> bool {
        let deadline_ns = deadline_after(timeout);
        loop {
            let wake_ns = deadline_ns.min(monotonic_ns() + MAX_SLEEP_NS);
            let heartbeat_ns = self.wait_for_heartbeat(self.due_ns, wake_ns);
            if let Some(heartbeat_ns) = heartbeat_ns
                && heartbeat_ns != CLOSED
            {
                self.schedule_next_wake(heartbeat_ns);
                return true;
            }

            let old_instance = self.instance();
            // If there is no successor yet, the next round tries again.
            let _ = self.reattach();
            if self.instance() != old_instance {
                continue;
            }
            if monotonic_ns() >= deadline_ns {
                return false;
            }
            // The signal of a closed bus returns at once, so the search needs a pause of its own.
            if heartbeat_ns == Some(CLOSED) {
                sleep_until(deadline_ns.min(monotonic_ns() + SEARCH_PERIOD_NS));
            }
        }
    }

    /// Sleeps until the heartbeat reaches `due_ns` and returns it, or returns `None` at `deadline_ns`.
    fn wait_for_heartbeat(&self, due_ns: u64, deadline_ns: u64) -> Option<u64> {
        self.segment().signal().wait(self.attachment.slot_index(), due_ns, deadline_ns)
    }

    /// Keeps to the client's cadence, except that a client which has fallen behind gets no burst.
    fn schedule_next_wake(&mut self, heartbeat_ns: u64) {
        let is_slower_than_loop =
            self.wake_rate_hz > 0.0 && self.wake_rate_hz < self.rate_hz().into();
        let interval_ns = if is_slower_than_loop { (1e9 / self.wake_rate_hz) as u64 } else { 1 };
        let on_cadence_ns = self.due_ns.saturating_add(interval_ns);
        self.due_ns = if on_cadence_ns > heartbeat_ns {
            on_cadence_ns
        } else {
            heartbeat_ns.saturating_add(interval_ns)
        };
    }

    /// The last committed value of a settings block. No writer can hold this call up.
    pub fn setting<S: Setting>(&self) -> S {
        let mut setting = S::new_zeroed();
        self.segment().settings(S::BLOCK).read(setting.as_mut_bytes());
        setting
    }

    /// The text that the backend's [`Plan`](crate::Plan) has for displays.
    #[doc(hidden)]
    pub fn visuals(&self) -> &str {
        str::from_utf8(self.segment().visuals()).unwrap_or_default()
    }

    /// A reader of this run's journal, from the newest frame on.
    #[doc(hidden)]
    pub fn journal(&self) -> Result<JournalReader, FrameError> {
        self.with_frame(|frame| self.attachment.journal_after(frame.info))
    }

    /// A reader of this run's journal, from a position that the loop has noted.
    #[doc(hidden)]
    pub fn journal_from(&self, position: JournalPosition) -> JournalReader {
        JournalReader::new(self.attachment.segment.clone(), position.0)
    }

    /// Makes an unpaced loop wait rather than overwrite what `reader` has not yet read. Call it
    /// again after reading, and with `None` to let the loop go. A paced loop never waits.
    #[doc(hidden)]
    pub fn hold_journal(&self, reader: Option<&JournalReader>) {
        let hold = reader.map_or(0, |reader| reader.position().saturating_add(1));
        self.attachment.slot().journal_hold.word.store(hold, Relaxed);
    }
}
