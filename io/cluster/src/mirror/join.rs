//! Connects to a backend, asks to be admitted, and waits for the first frame.

use std::sync::{Arc, LazyLock, Weak, mpsc};
use std::thread;
use std::time::Duration;

use ironbird_bus::monotonic_ns;
use ironbird_io::cluster::Destination;
use ironbird_world::Text;
use uuid::Uuid;
use zenoh::Wait;
use zenoh::qos::CongestionControl;
use zenoh::query::{ConsolidationMode, QueryTarget, Reply};

use super::certificates;
use super::error::JoinError;
use super::inbox::Inbox;
use super::scout::Scout;
use super::uplink::Uplink;
use crate::clock::{ClockEstimate, RoundTrip};
use crate::sync::Monitor;
use crate::wire::handshake::{Hello, HelloReply, Release};
use crate::wire::items::{DownlinkItem, Welcome};
use crate::wire::key;
use crate::wire::packet_sequence::PacketSequence;
use crate::zenoh_session::{CONNECT_TIMEOUT, ZenohSession, check_tls_link, error_text};

/// How long the welcome and the first frame may take together. Each can be megabytes.
const WELCOME_TIMEOUT: Duration = Duration::from_secs(10);
/// The downlink is the replies to one query, and Zenoh ends every query after some time. The mirror
/// would then join again.
const DOWNLINK_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);
/// A mirror that is alive pings its backend several times within this.
const LIVENESS_PERIOD: Duration = Duration::from_millis(500);
/// How much of a backend's reason for a refusal is shown.
const MAX_REFUSAL_BYTES: usize = 200;

/// Lets a backend tell this process from another that uses the same host's name.
static PROCESS_ID: LazyLock<u64> = LazyLock::new(|| Uuid::new_v4().as_u128() as u64);

/// A backend that has admitted this mirror, and has sent its first frame.
pub struct JoinedBackend {
    pub(super) inbox: Arc<Monitor<Inbox>>,
    pub(super) welcome: Box<Welcome>,
    pub(super) uplink: Uplink,
    pub(super) session: ZenohSession,
}

/// A hello, and what has come of it.
struct Handshake {
    hello: Hello,
    reply: HelloReply,
    clock: ClockEstimate,
    /// Receives the further replies to the hello.
    inbox: Arc<Monitor<Inbox>>,
}

impl JoinedBackend {
    /// Tries once to join a backend. That can take some seconds.
    pub fn join(destination: &Destination) -> Result<Self, JoinError> {
        if destination.tls.is_some() {
            check_tls_link().map_err(JoinError::Refused)?;
        }
        match &destination.endpoint {
            Some(endpoint) => Self::join_through(connect(endpoint, destination)?, destination),
            None => Self::scout_and_join(destination),
        }
    }

    /// Tries each backend and router that answers a scout, until one has the cluster.
    fn scout_and_join(destination: &Destination) -> Result<Self, JoinError> {
        let protocol = if destination.tls.is_some() { "tls/" } else { "tcp/" };
        let mut last_cause = None;
        for endpoints in Scout::start(protocol)? {
            let session = connect_to_any(&endpoints, destination);
            match session.and_then(|session| Self::join_through(session, destination)) {
                Err(JoinError::Unreachable(cause)) => last_cause = Some(cause),
                final_result => return final_result,
            }
        }
        Err(JoinError::Unreachable(match last_cause {
            None => "scouting has found no backend or router".into(),
            Some(cause) => format!(
                "scouting has found no backend of `{}` that it can join; at the last that answered, {cause}",
                destination.name
            ),
        }))
    }

    fn join_through(session: ZenohSession, destination: &Destination) -> Result<Self, JoinError> {
        let Handshake { hello, clock, inbox, .. } = request_admission(&session, destination)?;
        let welcome = await_welcome_and_frame(&inbox)?;
        let uplink_key = key(&destination.name, format_args!("up/{}", hello.token));
        let stream = PacketSequence::new(hello.stream_id);
        let uplink = Uplink::new(session.handle.clone(), uplink_key, stream, clock);
        Ok(Self { inbox, welcome, uplink, session })
    }
}

fn connect(endpoint: &str, destination: &Destination) -> Result<ZenohSession, JoinError> {
    if let Some(tls) = &destination.tls {
        certificates::check(endpoint, tls)?;
    }
    ZenohSession::for_mirror(endpoint, destination.tls.as_ref())
        .map_err(|_| JoinError::Unreachable(format!("no backend or router answers at {endpoint}")))
}

/// Connects to the first of one peer's `endpoints` that works, or returns the last one's error.
fn connect_to_any(
    endpoints: &[String],
    destination: &Destination,
) -> Result<ZenohSession, JoinError> {
    // Scouting gives no endpoint at all for a peer that has only the other protocol.
    let mut last_error = JoinError::Unreachable(
        "its endpoint is of the wrong kind: a mirror with --authority needs tls/, and one without needs tcp/".into(),
    );
    for endpoint in endpoints {
        match connect(endpoint, destination) {
            Ok(session) => return Ok(session),
            Err(error) => last_error = error,
        }
    }
    Err(last_error)
}

/// Asks to be admitted. If another mirror has this host's name, it asks twice, to learn whether
/// that mirror is alive. Only the name of a silent mirror is worth waiting for.
fn request_admission(
    session: &ZenohSession,
    destination: &Destination,
) -> Result<Handshake, JoinError> {
    let mut handshake = send_hello(session, destination)?;
    let holder_first_seen_ns = handshake.reply.name_holder_seen_ns;
    if holder_first_seen_ns.is_some() {
        thread::sleep(LIVENESS_PERIOD);
        handshake = send_hello(session, destination)?;
    }
    let Some(refusal) = &handshake.reply.refusal else { return Ok(handshake) };

    let clipped = Text::<MAX_REFUSAL_BYTES>::clipped(refusal);
    let cause = format!("the backend refuses: {}", clipped.as_str().escape_debug());
    let holder_seen_ns = handshake.reply.name_holder_seen_ns;
    if holder_seen_ns.is_none() {
        Err(JoinError::Unreachable(cause))
    } else if holder_seen_ns != holder_first_seen_ns {
        Err(JoinError::Refused(cause))
    } else {
        Err(JoinError::Unreachable(format!(
            "the backend keeps the name `{}` for a silent mirror, until its `cluster.timeout_s` is over",
            destination.host
        )))
    }
}

/// Sends one hello, and waits for the backend's first reply.
fn send_hello(session: &ZenohSession, destination: &Destination) -> Result<Handshake, JoinError> {
    let (token, stream_id) = Uuid::new_v4().as_u64_pair();
    let hello = Hello {
        release: Release::ours(),
        host: destination.host.clone(),
        process: *PROCESS_ID,
        token,
        stream_id,
    };
    let inbox = Arc::new(Monitor::new(Inbox::new(stream_id)));
    let (hello_replies, hello_reply) = mpsc::sync_channel(1);
    let router = ReplyRouter { inbox: Arc::downgrade(&inbox), stream_id, hello_replies };

    let mirror_sent_ns = monotonic_ns();
    session
        .handle
        .get(key(&destination.name, "hello"))
        .payload(serde_json::json!(hello).to_string())
        .target(QueryTarget::All)
        .consolidation(ConsolidationMode::None)
        .timeout(DOWNLINK_TIMEOUT)
        // Zenoh sends the replies with the same settings as their query, so these are the downlink's.
        .congestion_control(CongestionControl::Block)
        .express(true)
        .callback(move |reply| router.route(&reply))
        .wait()
        .map_err(|error| JoinError::Unreachable(error_text(&error)))?;

    let Ok(reply) = hello_reply.recv_timeout(CONNECT_TIMEOUT) else {
        return Err(JoinError::Unreachable(format!(
            "no backend there serves a cluster called `{}`",
            destination.name
        )));
    };
    if reply.release != hello.release {
        return Err(JoinError::Refused(format!(
            "the backend is {}, and this is {}; install the same on both",
            reply.release, hello.release
        )));
    }
    let clock = ClockEstimate::from_round_trip(RoundTrip {
        mirror_sent_ns,
        backend_received_ns: reply.now_ns,
        backend_sent_ns: reply.now_ns,
        mirror_received_ns: monotonic_ns(),
    });
    Ok(Handshake { hello, reply, clock, inbox })
}

/// Sorts the replies to one hello into the [`HelloReply`] and the packets of the downlink.
struct ReplyRouter {
    /// The reference is weak, so that the replies to a hello that was given up are dropped.
    inbox: Weak<Monitor<Inbox>>,
    stream_id: u64,
    hello_replies: mpsc::SyncSender<HelloReply>,
}

impl ReplyRouter {
    fn route(&self, reply: &Reply) {
        let received_ns = monotonic_ns();
        let Some(inbox) = self.inbox.upgrade() else { return };
        let Ok(sample) = reply.result() else { return };
        let bytes = sample.payload().to_bytes();
        if !PacketSequence::has_id(&bytes, self.stream_id)
            && let Ok(hello_reply) = serde_json::from_slice(&bytes)
        {
            // Only the first such reply is wanted.
            let _ = self.hello_replies.try_send(hello_reply);
            return;
        }
        let mut locked_inbox = inbox.lock();
        locked_inbox.receive(&bytes, received_ns);
        let is_still_joining = locked_inbox.publisher.is_none();
        if is_still_joining {
            inbox.notify();
        }
    }
}

/// Waits for the downlink's first two items. It takes the welcome, and leaves the frame in the inbox.
fn await_welcome_and_frame(inbox: &Monitor<Inbox>) -> Result<Box<Welcome>, JoinError> {
    let mut locked_inbox = inbox.lock_when_or_after(WELCOME_TIMEOUT, |inbox| {
        inbox.early_items.len() >= 2 || inbox.is_broken
    });
    let first = locked_inbox.early_items.pop_front().map(|early| early.item);
    let second = locked_inbox.early_items.front().map(|early| &early.item);
    match (first, second) {
        (Some(DownlinkItem::Welcome(welcome)), Some(DownlinkItem::Frame(_))) => Ok(welcome),
        _ => Err(JoinError::Unreachable("the backend has answered, but has sent no frame".into())),
    }
}
