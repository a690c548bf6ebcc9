//! A mirror, which joins a backend and rebuilds that backend's bus on this host.
//!
//! Zenoh's thread publishes each frame as it arrives. The mirror's thread does what this host's
//! clients ask for between frames, and what is due by the clock.

mod certificates;
pub(crate) mod error;
mod inbox;
pub(crate) mod join;
mod publisher;
mod scout;
mod uplink;

use std::error::Error;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use error::Disconnection;
use inbox::{EarlyItem, Inbox};
use ironbird_bus::replica::{Doorbell, MirrorAccess};
use ironbird_bus::{BusName, Client, Counts, FrameError};
use ironbird_io::Wiring;
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::role::{Role, Roles};
use join::JoinedBackend;
use publisher::MirrorPublisher;

use crate::sync::Monitor;
use crate::wire::items::Welcome;
use crate::zenoh_session::ZenohSession;

/// How long the mirror's thread sleeps if no client wakes it.
const POLL_PERIOD: Duration = Duration::from_millis(20);

/// A bus that follows a backend's. If the backend is lost, the bus stays, with stale frames, until
/// this is dropped.
pub struct Mirror {
    inbox: Arc<Monitor<Inbox>>,
    welcome: Box<Welcome>,
    thread: Option<JoinHandle<()>>,
    _session: ZenohSession,
}

impl Mirror {
    /// Makes the bus, with the backend's present state on it. The mirror's thread runs
    /// `prepare_thread` first.
    pub fn new(
        bus: &BusName,
        backend: JoinedBackend,
        prepare_thread: impl FnOnce() + Send + 'static,
    ) -> Result<Self, Box<dyn Error>> {
        let JoinedBackend { inbox, welcome, uplink, session } = backend;
        let mut publisher = MirrorPublisher::new(bus, &welcome, uplink)?;

        let mut locked_inbox = inbox.lock();
        for EarlyItem { item, received_ns } in locked_inbox.early_items.drain(..) {
            publisher.receive(vec![item], received_ns);
        }
        let doorbell = publisher.attach_swap_lock(bus)?;
        locked_inbox.publisher = Some(publisher);
        drop(locked_inbox);

        let thread_inbox = inbox.clone();
        let thread = thread::Builder::new().name("mirror".into()).spawn(move || {
            prepare_thread();
            poll_until_dropped(&thread_inbox, doorbell);
        })?;
        Ok(Self { inbox, welcome, thread: Some(thread), _session: session })
    }

    /// Whether the mirror's clients may send.
    pub fn has_control(&self) -> bool {
        self.welcome.access == MirrorAccess::Control
    }

    /// What the scenario offers this host's devices. `client` must be a client of the mirror's bus.
    pub fn wiring(&self, client: &Client) -> Result<Wiring, FrameError> {
        let roles = self.welcome.roles.iter().map(|role| Role {
            name: Text::clipped(&role.name),
            entity: EntityId(role.entity),
            groups: role.groups.clone(),
        });
        Ok(Wiring {
            directory: (*client.directory()?).clone(),
            roles: Roles(roles.collect()),
            flown: self.welcome.flown.map(EntityId),
            ..Wiring::default()
        })
    }

    /// Why the mirror no longer has its backend, or `None` while it has it.
    pub fn disconnection(&self) -> Option<Disconnection> {
        self.inbox.lock().publisher.as_ref()?.disconnection()
    }

    /// Counts what the mirror has published, refused and ignored since the last call.
    pub fn take_counts(&self) -> Counts {
        let mut inbox = self.inbox.lock();
        let mut counts =
            inbox.publisher.as_mut().map(MirrorPublisher::take_counts).unwrap_or_default();
        counts.insert("rubbish", std::mem::take(&mut inbox.stray_packets));
        counts
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        // Taking the publisher away also tells the mirror's thread to end.
        let publisher = self.inbox.lock().publisher.take();
        if let Some(publisher) = publisher {
            publisher.leave();
        }
        if let Some(thread) = self.thread.take() {
            // If the thread has panicked, it has said so already.
            let _ = thread.join();
        }
    }
}

/// The body of the mirror's thread.
fn poll_until_dropped(inbox: &Monitor<Inbox>, mut doorbell: Doorbell) {
    loop {
        let mut locked_inbox = inbox.lock();
        let is_broken = locked_inbox.is_broken;
        let Some(publisher) = &mut locked_inbox.publisher else { return };
        if is_broken {
            publisher.lose_backend("part of what it sent is missing");
        }
        publisher.poll();
        drop(locked_inbox);
        doorbell.wait(POLL_PERIOD);
    }
}
