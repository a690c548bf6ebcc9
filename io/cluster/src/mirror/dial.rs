//! Joins a backend.

use std::sync::{Arc, Condvar, LazyLock, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use ironbird_bus::monotonic_ns;
use ironbird_io::cluster::Destination;
use ironbird_world::Text;
use zenoh::Wait;
use zenoh::qos::CongestionControl;
use zenoh::query::{ConsolidationMode, QueryTarget, Reply};

use super::scout::Scout;
use super::uplink::Uplink;
use super::{Inbox, JoinError, Shared, certificates};
use crate::clock::Clock;
use crate::lock;
use crate::session::{self, Open, PATIENCE, reason};
use crate::wire::{self, Down, Edition, Greeting, Hello, Stream, Welcome};

/// For the welcome, and for the first frame. Each can be megabytes.
const WELCOMING: Duration = Duration::from_secs(10);
/// Zenoh ends every query after some time. The mirror would then join again.
const STREAM_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);
/// A living mirror is heard several times in this.
const SIGN_OF_LIFE: Duration = Duration::from_millis(500);

static PROCESS: LazyLock<u64> = LazyLock::new(|| uuid::Uuid::new_v4().as_u64_pair().1);

/// A backend that has taken this mirror in, and has sent its first frame.
pub struct Line {
    pub(super) shared: Shared,
    pub(super) welcome: Box<Welcome>,
    pub(super) uplink: Uplink,
    pub(super) session: Open,
}

/// A hello that has been answered.
struct Greeted {
    hello: Hello,
    greeting: Greeting,
    clock: Clock,
    /// It takes the further replies.
    shared: Shared,
}

/// Takes the replies to one hello: the greeting, and the packets of the stream.
fn reply_handler(
    shared: &Shared,
    mark: u64,
    greetings: mpsc::SyncSender<Greeting>,
) -> impl Fn(Reply) + use<> {
    let shared = Arc::downgrade(shared);
    move |reply| {
        let heard_ns = monotonic_ns();
        let Some(shared) = shared.upgrade() else { return };
        let Ok(sample) = reply.result() else { return };
        let bytes = sample.payload().to_bytes();
        if !bytes.starts_with(&mark.to_le_bytes())
            && let Ok(greeting) = serde_json::from_slice(&bytes)
        {
            let _ = greetings.try_send(greeting);
            return;
        }
        let (inbox, arrival) = &*shared;
        let mut inbox = lock(inbox);
        inbox.hear(&bytes, heard_ns);
        if inbox.standin.is_none() {
            arrival.notify_one();
        }
    }
}

fn say_hello(session: &Open, to: &Destination) -> Result<Greeted, JoinError> {
    let (token, mark) = uuid::Uuid::new_v4().as_u64_pair();
    let hello =
        Hello { edition: Edition::ours(), host: to.host.clone(), process: *PROCESS, token, mark };
    let inbox = Inbox {
        stream: Stream::new(mark),
        early: Vec::new(),
        is_broken: false,
        standin: None,
        rubbish: 0,
    };
    let shared: Shared = Arc::new((Mutex::new(inbox), Condvar::new()));
    let (sender, greetings) = mpsc::sync_channel(1);
    let asked_ns = monotonic_ns();
    session
        .0
        .get(wire::key(&to.name, "hello"))
        .payload(serde_json::json!(hello).to_string())
        .target(QueryTarget::All)
        .consolidation(ConsolidationMode::None)
        .timeout(STREAM_TIMEOUT)
        // Replies are sent as their query was.
        .congestion_control(CongestionControl::Block)
        .express(true)
        .callback(reply_handler(&shared, mark, sender))
        .wait()
        .map_err(|why| JoinError::Unreachable(reason(&why)))?;
    let greeting = greetings.recv_timeout(PATIENCE).map_err(|_| {
        JoinError::Unreachable(format!("no backend there serves a cluster called `{}`", to.name))
    })?;
    if greeting.edition != hello.edition {
        return Err(JoinError::Refused(format!(
            "the backend is {}, and this is {}; install the same on both",
            greeting.edition, hello.edition
        )));
    }
    let clock = Clock::measured([asked_ns, monotonic_ns()], [greeting.now_ns; 2]);
    Ok(Greeted { hello, greeting, clock, shared })
}

/// Asks to be taken in. A name is waited for only if the mirror that has it seems to be dead.
fn ask_to_join(session: &Open, to: &Destination) -> Result<Greeted, JoinError> {
    let mut greeted = say_hello(session, to)?;
    let first_heard_ns = greeted.greeting.holder_heard_ns;
    if first_heard_ns.is_some() {
        thread::sleep(SIGN_OF_LIFE);
        greeted = say_hello(session, to)?;
    }
    let Some(why) = &greeted.greeting.refused else { return Ok(greeted) };
    let why = format!("the backend refuses: {}", Text::<200>::clipped(why).as_str().escape_debug());
    match greeted.greeting.holder_heard_ns {
        None => Err(JoinError::Unreachable(why)),
        heard_ns if heard_ns != first_heard_ns => Err(JoinError::Refused(why)),
        Some(_) => Err(JoinError::Unreachable(format!(
            "the backend keeps the name `{}` for a silent mirror, until its `cluster.timeout_s` is over",
            to.host
        ))),
    }
}

fn connect(endpoint: &str, to: &Destination) -> Result<Open, JoinError> {
    if let Some(tls) = &to.tls {
        certificates::check(endpoint, tls)?;
    }
    Open::for_mirror(endpoint, to.tls.as_ref())
        .map_err(|_| JoinError::Unreachable(format!("no backend or router answers at {endpoint}")))
}

impl Line {
    /// Tries once. That can take some seconds.
    pub fn dial(to: &Destination) -> Result<Self, JoinError> {
        match &to.endpoint {
            Some(endpoint) => Self::join(connect(endpoint, to)?, to),
            None => Self::scout(to),
        }
    }

    /// Tries each backend and router that answers, until one has the cluster.
    fn scout(to: &Destination) -> Result<Self, JoinError> {
        let mut last_cause = None;
        for endpoints in Scout::start(to.tls.is_some())? {
            let mut session = Err(JoinError::Unreachable(
                "it is tcp/ where this mirror has --authority, or tls/ where it has none".into(),
            ));
            for endpoint in &endpoints {
                session = session.or_else(|_| connect(endpoint, to));
            }
            match session.and_then(|session| Self::join(session, to)) {
                Err(JoinError::Unreachable(why)) => last_cause = Some(why),
                settled => return settled,
            }
        }
        Err(JoinError::Unreachable(match last_cause {
            None => "scouting has found no backend or router".into(),
            Some(why) => format!(
                "scouting has found no backend of `{}` that it can join; at the last that answered, {why}",
                to.name
            ),
        }))
    }

    fn join(session: Open, to: &Destination) -> Result<Self, JoinError> {
        let Greeted { hello, clock, shared, .. } = ask_to_join(&session, to)?;
        let (inbox, arrival) = &*shared;
        let is_early = |inbox: &mut Inbox| inbox.early.len() < 2 && !inbox.is_broken;
        let (mut inbox, _) = arrival
            .wait_timeout_while(lock(inbox), WELCOMING, is_early)
            .unwrap_or_else(PoisonError::into_inner);
        let [(Down::Welcome(welcome), _), (Down::Frame(_), _), ..] = &inbox.early[..] else {
            return Err(JoinError::Unreachable(
                "the backend has answered, but has sent no frame".into(),
            ));
        };
        let welcome = welcome.clone();
        inbox.early.remove(0);
        drop(inbox);
        let handle = session.0.clone();
        let key = wire::key(&to.name, format_args!("up/{}", hello.token));
        let mut stream = Stream::new(hello.mark);
        let uplink = Uplink::new(
            clock,
            Box::new(move |items| session::put(&handle, &key, stream.pack(items))),
        );
        Ok(Self { shared, welcome, uplink, session })
    }
}
