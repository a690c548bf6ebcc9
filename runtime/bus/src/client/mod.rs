//! The one way in and out of a running simulation, for threads and processes alike. This file has
//! the seat and the waiting; its neighbours have the rest.

mod answers;
mod briefing;
mod frames;
mod latency;
mod paths;
mod pictures;
mod roster;
mod sending;
mod snapshots;
mod subscriptions;
mod swarms;
pub(crate) mod tap;
pub(crate) mod usher;
mod viewpoint;

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub use frames::{HeldFrame, Mapped};
use ironbird_world::settings::Setting;
use paths::Names;
pub use pictures::Picture;
pub use roster::Peer;
use subscriptions::Subscriptions;
pub use subscriptions::{Delivery, Subscription};

use crate::layout::Seat;
use crate::os::clock::after;
use crate::os::file_lock;
use crate::protocol::pool::Pin;
use crate::protocol::signal::CLOSED;
use crate::segment::{BACKEND_BYTE, Segment};
use crate::{
    AttachError, BusName, ClientId, FrameError, JournalPlace, JournalReader, monotonic_ns, seat,
    sleep_until,
};

/// Frames are stale after this long, or after three periods if that is longer.
const STALE_AFTER_NS: u64 = 250_000_000;
/// The heartbeat of the draft that a backend shows while its devices are read for frame 0.
const DRAFT_NS: u64 = 1;
/// How often a client with no backend looks for one.
const SEARCH_NS: u64 = 10_000_000;

/// Whether the newest frame can be believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    /// Frames are arriving.
    Live,
    /// The backend exists, but has stopped publishing.
    Stale,
    /// The backend has ended or died. [`Client::wait`] finds its successor.
    Gone,
}

/// All that belongs to one run of the backend.
struct Attachment {
    segment: Arc<Segment>,
    id: ClientId,
    /// The process that took the seat.
    process: u32,
    pin: Cell<Option<Pin>>,
    swarm_pin: Cell<Option<Pin>>,
    /// That pin must stay, since a caller is looking at them.
    are_swarms_lent: Cell<bool>,
    /// The last picture that it has drawn, as the channels share it.
    picture: Cell<u64>,
    /// When it last came to the swap barrier, if it takes part.
    held_ns: Cell<Option<u64>>,
    names: Names,
    /// Follows the inputs that [`Client::shown`] has not yet accounted for.
    unshown: Option<JournalReader>,
}

impl Attachment {
    fn new(name: &BusName) -> Result<Self, AttachError> {
        let segment = Arc::new(Segment::open(name)?);
        let id = seat::claim(&segment)
            .map_err(|error| AttachError::System(name.clone(), error))?
            .ok_or(AttachError::Full {
            name: name.clone(),
            seats: segment.layout.seat_count(),
        })?;
        Ok(Self {
            segment,
            id,
            process: std::process::id(),
            pin: Cell::new(None),
            swarm_pin: Cell::new(None),
            are_swarms_lent: Cell::new(false),
            picture: Cell::new(0),
            held_ns: Cell::new(None),
            names: Names::default(),
            unshown: None,
        })
    }

    fn seat(&self) -> usize {
        self.id.seat.into()
    }

    fn shared_seat(&self) -> &Seat {
        &self.segment.seats()[self.seat()]
    }

    fn has_backend(&self) -> bool {
        self.segment.signal().heartbeat_ns.load(Relaxed) != CLOSED
            && file_lock::is_held(&self.segment.file, BACKEND_BYTE)
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        // A forked child has only a copy; the seat is still its parent's.
        if std::process::id() != self.process {
            return;
        }
        seat::vacate(&self.segment, self.seat());
        // A journal reader may keep the file open.
        file_lock::unlock(&self.segment.file, seat::lock_byte(self.seat()));
    }
}

/// A seat on a bus, for one thread at a time.
pub struct Client {
    name: BusName,
    now: Attachment,
    introduction: Option<String>,
    rate_hz: f64,
    due_ns: u64,
    holding: Cell<bool>,
    subscriptions: RefCell<Subscriptions>,
}

impl Client {
    /// Takes a seat on a bus that is running now.
    pub fn attach(name: &BusName) -> Result<Self, AttachError> {
        Ok(Self {
            name: name.clone(),
            now: Attachment::new(name)?,
            introduction: None,
            rate_hz: f64::INFINITY,
            due_ns: DRAFT_NS + 1,
            holding: Cell::new(false),
            subscriptions: RefCell::default(),
        })
    }

    /// As [`Self::attach`], but gives a backend up to `patience` to appear and reach frame 0.
    pub fn attach_within(name: &BusName, patience: Duration) -> Result<Self, AttachError> {
        let until_ns = after(patience);
        loop {
            match Self::attach(name) {
                Err(AttachError::NoBackend(_)) if monotonic_ns() < until_ns => {
                    sleep_until(monotonic_ns() + SEARCH_NS);
                }
                Ok(client) => {
                    client.now.segment.signal().wait(client.now.seat(), DRAFT_NS + 1, until_ns);
                    return Ok(client);
                }
                failed => return failed,
            }
        }
    }

    /// If the backend has gone, moves to its successor with the same rate and subscriptions.
    /// [`Self::wait`] does this by itself; call it to learn why that is not succeeding.
    pub fn reattach(&mut self) -> Result<(), AttachError> {
        if !self.now.has_backend() && !self.holding.get() {
            self.now = Attachment::new(&self.name)?;
            self.due_ns = DRAFT_NS + 1;
            self.introduction.iter().for_each(|name| self.now.shared_seat().set_name(name));
            self.restart_subscriptions();
        }
        Ok(())
    }

    /// The bus that it is on.
    pub fn bus(&self) -> &BusName {
        &self.name
    }

    /// Who this client is to the others.
    pub fn id(&self) -> ClientId {
        self.now.id
    }

    /// Gives this client a name for reports, in place of its program's.
    pub fn introduce(&mut self, name: &str) {
        self.now.shared_seat().set_name(name);
        self.introduction = Some(name.into());
    }

    /// The loop's frames a second.
    pub fn rate_hz(&self) -> u32 {
        self.now.segment.layout.shape.rate_hz
    }

    /// Differs for every run, so a client can tell that its backend was restarted.
    pub fn instance(&self) -> u64 {
        self.now.segment.instance()
    }

    /// Whether the newest frame can be believed. It costs a system call only when it cannot.
    pub fn health(&self) -> Health {
        let heartbeat_ns = self.now.segment.signal().heartbeat_ns.load(Relaxed);
        if heartbeat_ns != CLOSED
            && monotonic_ns().saturating_sub(heartbeat_ns) <= self.stale_after_ns()
        {
            Health::Live
        } else if self.now.has_backend() {
            Health::Stale
        } else {
            Health::Gone
        }
    }

    fn stale_after_ns(&self) -> u64 {
        STALE_AFTER_NS.max(3_000_000_000 / u64::from(self.rate_hz()))
    }

    /// Makes [`Self::wait`] return about `rate_hz` times a second instead of for every frame. The
    /// loop then spends no time waking this client in between.
    pub fn set_rate(&mut self, rate_hz: f64) {
        self.rate_hz = rate_hz;
        self.due_ns = self.due_ns.min(monotonic_ns());
    }

    /// Sleeps until a new frame is due to this client; false after `timeout`. If the backend ends
    /// and another starts meanwhile, the frame is the new one's.
    pub fn wait(&mut self, timeout: Duration) -> bool {
        let until_ns = after(timeout);
        loop {
            // In slices, because a killed backend wakes nobody.
            let slice_ns = until_ns.min(monotonic_ns() + STALE_AFTER_NS);
            let heartbeat_ns =
                self.now.segment.signal().wait(self.now.seat(), self.due_ns, slice_ns);
            if let Some(heartbeat_ns) = heartbeat_ns.filter(|&beat| beat != CLOSED) {
                self.set_next_due(heartbeat_ns);
                return true;
            }
            let instance = self.instance();
            let _ = self.reattach();
            if self.instance() == instance {
                if monotonic_ns() >= until_ns {
                    return false;
                } else if heartbeat_ns == Some(CLOSED) {
                    sleep_until(until_ns.min(monotonic_ns() + SEARCH_NS));
                }
            }
        }
    }

    /// Keeps the cadence; but a client that fell behind does not get a burst.
    fn set_next_due(&mut self, heartbeat_ns: u64) {
        let slower = self.rate_hz > 0.0 && self.rate_hz < self.rate_hz().into();
        let interval_ns = if slower { (1e9 / self.rate_hz) as u64 } else { 1 };
        let next_ns = self.due_ns.saturating_add(interval_ns);
        self.due_ns =
            if next_ns > heartbeat_ns { next_ns } else { heartbeat_ns.saturating_add(interval_ns) };
    }

    /// The last committed value of a settings block. No writer can hold this up.
    pub fn setting<S: Setting>(&self) -> S {
        let mut setting = S::new_zeroed();
        self.now.segment.settings(S::BLOCK).read(setting.as_mut_bytes());
        setting
    }

    /// What the backend's [`Plan`](crate::Plan) has for displays.
    #[doc(hidden)]
    pub fn visuals(&self) -> &str {
        str::from_utf8(self.now.segment.visuals()).unwrap_or_default()
    }

    /// A cursor in this run's journal, from the newest frame on.
    #[doc(hidden)]
    pub fn journal(&self) -> Result<JournalReader, FrameError> {
        self.with_frame(|frame| JournalReader::new(self.now.segment.clone(), frame.journal_end()))
    }

    /// A cursor in this run's journal, from a place that the loop has noted.
    #[doc(hidden)]
    pub fn journal_from(&self, JournalPlace(cursor): JournalPlace) -> JournalReader {
        JournalReader::new(self.now.segment.clone(), cursor)
    }

    /// Makes an unpaced loop wait rather than overwrite what `reader` has not yet read. Call it
    /// again after reading; `None` lets the loop go. A paced loop never waits.
    #[doc(hidden)]
    pub fn hold_journal(&self, reader: Option<&JournalReader>) {
        let awaited = reader.map_or(0, |reader| reader.position().saturating_add(1));
        self.now.shared_seat().awaited.word.store(awaited, Relaxed);
    }
}
