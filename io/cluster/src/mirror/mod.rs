//! A mirror: it joins a backend, and rebuilds that one's bus on this host.

mod standin;
mod uplink;

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use ironbird_bus::{BusName, Client, Counts, FrameError, monotonic_ns};
use ironbird_io::Wiring;
use ironbird_io::cluster::Destination;
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::role::{Role, Roles};
use standin::StandIn;
use uplink::Uplink;
use zenoh::Wait;
use zenoh::pubsub::Subscriber;
use zenoh::query::{ConsolidationMode, QueryTarget};

use super::clock::Clock;
use super::lock;
use super::session::{self, Open, PATIENCE, reason};
use super::wire::{self, Down, Edition, Greeting, Hello, Stream, Unfit, Welcome};

/// How long the mirror's own thread sleeps if no client rings.
const TURN: Duration = Duration::from_millis(20);
/// For the welcome, and for the first frame. Each can be megabytes.
const WELCOMING: Duration = Duration::from_secs(10);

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

/// A backend that has taken this mirror in, and has sent its first frame.
pub struct Line {
    shared: Shared,
    welcome: Box<Welcome>,
    uplink: Uplink,
    ties: (Subscriber<()>, Open),
}

fn greet(session: &Open, to: &Destination, hello: &Hello) -> Result<Clock, JoinError> {
    let (asked_ns, unreachable) = (monotonic_ns(), |why| JoinError::Unreachable(reason(&why)));
    let query =
        session.0.get(wire::key(&to.name, "hello")).payload(serde_json::json!(hello).to_string());
    let replies = query
        .target(QueryTarget::All)
        .consolidation(ConsolidationMode::None)
        .timeout(PATIENCE)
        .wait()
        .map_err(unreachable)?;
    let mut greetings = replies.iter().filter_map(|reply| {
        serde_json::from_slice::<Greeting>(&reply.result().ok()?.payload().to_bytes()).ok()
    });
    match greetings.next() {
        None => Err(JoinError::Unreachable(format!(
            "no backend there serves a cluster called `{}`",
            to.name
        ))),
        Some(Greeting { edition, .. }) if edition != hello.edition => {
            Err(JoinError::Refused(format!(
                "the backend is {edition}, and this is {}; install the same on both",
                hello.edition
            )))
        }
        Some(Greeting { refused: Some(why), .. }) => Err(JoinError::Unreachable(format!(
            "the backend refuses: {}",
            Text::<200>::clipped(&why).as_str().escape_debug()
        ))),
        Some(Greeting { now_ns, .. }) => {
            Ok(Clock::measured([asked_ns, monotonic_ns()], [now_ns; 2]))
        }
    }
}

impl Line {
    /// Tries once. That can take some seconds.
    pub fn dial(to: &Destination) -> Result<Self, JoinError> {
        let session = Open::for_mirror(to).map_err(|_| {
            JoinError::Unreachable(match &to.endpoint {
                Some(endpoint) if endpoint.starts_with("tls/") => {
                    format!("nothing listens at {endpoint}, or one side does not accept the other's certificate")
                }
                Some(endpoint) => format!("no backend or router answers at {endpoint}"),
                None => "scouting has found no backend or router".into(),
            })
        })?;
        let (token, mark) = uuid::Uuid::new_v4().as_u64_pair();
        let inbox = Inbox {
            stream: Stream::new(mark),
            early: Vec::new(),
            is_broken: false,
            standin: None,
            rubbish: 0,
        };
        let shared: Shared = Arc::new((Mutex::new(inbox), Condvar::new()));
        let hearing = Arc::downgrade(&shared);
        let subscriber = session
            .0
            .declare_subscriber(wire::key(&to.name, format_args!("down/{token}")))
            .callback(move |sample| {
                let heard_ns = monotonic_ns();
                let Some(shared) = hearing.upgrade() else { return };
                let mut inbox = lock(&shared.0);
                inbox.hear(&sample.payload().to_bytes(), heard_ns);
                inbox.standin.is_none().then(|| shared.1.notify_one());
            });
        let subscriber = subscriber.wait().map_err(|why| JoinError::Unreachable(reason(&why)))?;
        let clock = greet(
            &session,
            to,
            &Hello { edition: Edition::ours(), host: to.host.clone(), token, mark },
        )?;
        let is_early = |inbox: &mut Inbox| inbox.early.len() < 2 && !inbox.is_broken;
        let (mut inbox, _) = shared
            .1
            .wait_timeout_while(lock(&shared.0), WELCOMING, is_early)
            .unwrap_or_else(PoisonError::into_inner);
        let [(Down::Welcome(welcome), _), (Down::Frame(_), _), ..] = &inbox.early[..] else {
            return Err(JoinError::Unreachable(
                "the backend has answered, but has sent no frame".into(),
            ));
        };
        let welcome = welcome.clone();
        inbox.early.remove(0);
        drop(inbox);
        let (handle, key, mut stream) =
            (session.0.clone(), wire::key(&to.name, format_args!("up/{token}")), Stream::new(mark));
        let uplink = Uplink::new(
            clock,
            Box::new(move |items| session::put(&handle, &key, stream.pack(items))),
        );
        Ok(Self { shared, welcome, uplink, ties: (subscriber, session) })
    }
}

/// A bus that follows a backend's. When that is lost the bus stays, stale, until this is dropped.
pub struct Mirror {
    shared: Shared,
    welcome: Box<Welcome>,
    thread: Option<JoinHandle<()>>,
    _ties: (Subscriber<()>, Open),
}

impl Mirror {
    /// Makes the bus, with the backend's present state on it. Its thread begins with `prepare`.
    pub fn new(
        bus: &BusName,
        Line { shared, welcome, uplink, ties }: Line,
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
        Ok(Self { shared, welcome, thread: Some(thread), _ties: ties })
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
