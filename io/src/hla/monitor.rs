//! Watches a federation without a run.

use std::path::Path;
use std::time::{Duration, Instant};

use ironbird_bus::monotonic_ns;
use ironbird_world::remote::Protocol;

use super::bridge::{BridgeProgram, Membership, Notice, TimePolicy};
use super::points::Points;
use super::receiver::Receiver;
use super::session::{Session, Traffic};
use super::status::FederationStatus;
use crate::exercise::{EntitySummary, Settings};

const MAX_ENTITIES: usize = 20_000;
/// No entity has this site, so the monitor takes none for its own.
const NO_SITE: u16 = u16::MAX;
const MAX_WAIT: Duration = Duration::from_millis(20);

/// A federate that joins a federation which exists, and publishes nothing. It resigns when it is dropped.
pub struct Monitor {
    session: Option<Session>,
    membership: Membership,
    receiver: Receiver,
    points: Points,
    is_member: bool,
}

impl Monitor {
    /// Starts to join. The arguments mean what the keys of the same names in `[hla]` do.
    pub fn open(rti: &Path, address: &str, federation: &str) -> Result<Self, String> {
        let membership = Membership {
            address: address.into(),
            federation: federation.into(),
            federate: format!("Ironbird-monitor-{}", std::process::id()),
            time_policy: TimePolicy::default(),
            modules: Vec::new(),
        };
        let program = BridgeProgram::for_rti(rti)?;
        let session = Session::start(&program, &membership, Traffic::Incoming);
        let settings = Settings { site: NO_SITE, ..Settings::defaults(Protocol::Hla) };
        Ok(Self {
            session: Some(session.map_err(|error| error.reason)?),
            membership,
            receiver: Receiver::new(settings.into(), MAX_ENTITIES),
            points: Points::new(&[]),
            is_member: false,
        })
    }

    /// Whether the monitor has joined.
    pub fn is_member(&self) -> bool {
        self.is_member
    }

    /// Receives whatever comes for this long. An error says why the monitor is no member.
    pub fn listen(&mut self, duration: Duration) -> Result<(), String> {
        let started = Instant::now();
        while started.elapsed() < duration
            && let Some(session) = &mut self.session
        {
            let commands = self.receiver.requests.drain(..).chain(self.points.take_commands());
            let notices = session.send(commands).and_then(|()| session.receive(MAX_WAIT));
            for notice in notices.map_err(|error| error.reason)? {
                match notice {
                    Notice::Declared => self.is_member = true,
                    Notice::PointAnnounced { label } => self.points.take_announcement(&label),
                    Notice::PointSynchronised { label } => self.points.take_synchronisation(&label),
                    other => self.receiver.take(other, monotonic_ns()),
                }
            }
        }
        let now_ns = monotonic_ns();
        self.receiver.keep_entities_alive(now_ns);
        self.receiver.inbox.entities.remove_timed_out(now_ns);
        Ok(())
    }

    /// The federates and the entities that are present now, and the counts so far.
    pub fn status(&self) -> FederationStatus {
        let owners = self.receiver.objects.owners();
        let owner_of = |serial| owners.get(&serial).map(ToString::to_string);
        let table = &self.receiver.inbox.entities;
        FederationStatus {
            joined: self.is_member,
            points: self.points.pending().cloned().collect(),
            entities: EntitySummary::all_of_table(table, Protocol::Hla, monotonic_ns(), owner_of),
            ..FederationStatus::of_receiver(&self.membership, &self.receiver)
        }
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        if let Some(session) = self.session.take() {
            session.resign();
        }
    }
}
