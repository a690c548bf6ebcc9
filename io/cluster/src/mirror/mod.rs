//! A mirror: it joins a backend, and rebuilds that one's bus on this host.

mod certificates;
mod dial;
mod scout;
mod standin;
mod uplink;

use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

pub use dial::Line;
use ironbird_bus::{BusName, Client, Counts, FrameError};
use ironbird_io::Wiring;
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::role::{Role, Roles};
use standin::StandIn;

use super::lock;
use super::session::Open;
use super::wire::{Down, Stream, Unfit, Welcome};

/// How long the mirror's own thread sleeps if no client rings.
const TURN: Duration = Duration::from_millis(20);

/// Why a mirror has not joined.
#[derive(Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum JoinError {
    /// It may succeed later.
    #[error("{0}")]
    Unreachable(String),
    /// It will not.
    #[error("{0}")]
    Refused(String),
}

/// How a mirror has come to have no backend.
#[derive(Clone, Debug)]
pub enum Ending {
    /// The run has ended.
    Over,
    /// For this reason.
    Lost(String),
}

/// What Zenoh's thread and the mirror's share.
struct Inbox {
    stream: Stream,
    /// What has come before there is a bus to put it on, each with the time that it came.
    early: Vec<(Down, u64)>,
    is_broken: bool,
    standin: Option<StandIn>,
    rubbish: u64,
}

type Shared = Arc<(Mutex<Inbox>, Condvar)>;

impl Inbox {
    fn hear(&mut self, packet: &[u8], heard_ns: u64) {
        match (self.stream.unpack(packet), &mut self.standin) {
            (Ok(items), Some(standin)) => standin.hear(items, heard_ns),
            (Ok(items), None) => self.early.extend(items.into_iter().map(|item| (item, heard_ns))),
            (Err(Unfit::Rubbish), _) => self.rubbish += 1,
            (Err(Unfit::Broken), _) => self.is_broken = true,
        }
    }
}

/// A bus that follows a backend's. When that is lost the bus stays, stale, until this is dropped.
pub struct Mirror {
    shared: Shared,
    welcome: Box<Welcome>,
    thread: Option<JoinHandle<()>>,
    _session: Open,
}

impl Mirror {
    /// Makes the bus, with the backend's present state on it. Its thread begins with `prepare`.
    pub fn new(
        bus: &BusName,
        Line { shared, welcome, uplink, session }: Line,
        prepare: impl FnOnce() + Send + 'static,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let mut standin = StandIn::new(bus, &welcome, uplink)?;
        let mut inbox = lock(&shared.0);
        inbox.early.drain(..).for_each(|(item, heard_ns)| standin.hear(vec![item], heard_ns));
        let mut bell = standin.usher_in(bus)?;
        inbox.standin = Some(standin);
        drop(inbox);
        let tended = shared.clone();
        let thread = thread::Builder::new().name("mirror".into()).spawn(move || {
            prepare();
            loop {
                let mut inbox = lock(&tended.0);
                let Inbox { standin: Some(standin), is_broken, .. } = &mut *inbox else { return };
                is_broken.then(|| standin.lose("part of what it sent is missing"));
                standin.tend();
                drop(inbox);
                bell.wait(TURN);
            }
        })?;
        Ok(Self { shared, welcome, thread: Some(thread), _session: session })
    }

    /// Whether its clients may send.
    pub fn has_control(&self) -> bool {
        self.welcome.has_control
    }

    /// What the scenario offers this host's devices. `client` is of this bus.
    pub fn wiring(&self, client: &Client) -> Result<Wiring, FrameError> {
        let role = |(name, entity, groups): &(String, u32, Vec<String>)| Role {
            name: Text::clipped(name),
            entity: EntityId(*entity),
            groups: groups.clone(),
        };
        Ok(Wiring {
            directory: (*client.directory()?).clone(),
            roles: Roles(self.welcome.roles.iter().map(role).collect()),
            flown: self.welcome.flown.map(EntityId),
            ..Wiring::default()
        })
    }

    /// `None` while it has its backend.
    pub fn ending(&self) -> Option<Ending> {
        lock(&self.shared.0).standin.as_ref().and_then(StandIn::ending)
    }

    /// What it has taken, refused and ignored since the last call.
    pub fn take_counts(&self) -> Counts {
        let mut inbox = lock(&self.shared.0);
        let mut counts = inbox.standin.as_mut().map(StandIn::take_counts).unwrap_or_default();
        counts.insert("rubbish", std::mem::take(&mut inbox.rubbish));
        counts
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        let standin = lock(&self.shared.0).standin.take();
        standin.into_iter().for_each(StandIn::leave);
        self.thread.take().map(JoinHandle::join);
    }
}
