//! Admits mirrors, and ends their sessions.

use ironbird_bus::replica::{BusTap, MirrorAccess};
use ironbird_bus::{ClientName, monotonic_ns};
use ironbird_io::cluster::check_name;
use tracing::{info, warn};
use zenoh::query::Query;

use super::{BACKEND_HOST, Hub};
use crate::server::outbox::Outbox;
use crate::server::proxies::Proxies;
use crate::server::session::{MirrorSession, SessionEnd};
use crate::wire::handshake::{Hello, Release};
use crate::wire::items::{DownlinkItem, Welcome};
use crate::wire::key;
use crate::wire::packet_sequence::PacketSequence;

const MAX_MIRRORS: usize = 64;
/// The time that a new mirror has to build its bus, before the usual time-out begins.
const STARTUP_GRACE_NS: u64 = 10_000_000_000;
/// How many refusals get a warning. The report counts them all.
const MAX_REFUSAL_WARNINGS: u32 = 20;

impl Hub {
    /// Starts a session for the mirror that has sent `hello` in `query`, or says why not.
    pub(in crate::server) fn admit(&mut self, hello: &Hello, query: &Query) -> Result<(), String> {
        if self.is_closed {
            return Err("its run has ended".into());
        }
        let Err(reason) = self.try_admit(hello, query) else { return Ok(()) };
        self.count("refused");
        self.refusal_count = self.refusal_count.saturating_add(1);
        if self.refusal_count <= MAX_REFUSAL_WARNINGS {
            let host = ClientName::clipped(&hello.host);
            warn!("mirror `{}` is refused: {reason}", host.as_str().escape_debug());
        }
        Err(reason)
    }

    /// If another process has a session under the same host's name, when it last sent anything.
    pub(in crate::server) fn name_holder_seen_ns(&self, hello: &Hello) -> Option<u64> {
        self.sessions
            .values()
            .find(|session| session.host == hello.host && session.process != hello.process)
            .map(|holder| holder.last_received_ns)
    }

    fn try_admit(&mut self, hello: &Hello, query: &Query) -> Result<(), String> {
        let Hello { release, host, token, .. } = hello;
        if *release != Release::ours() {
            return Err(format!("it is {release}, and the backend is {}", Release::ours()));
        }
        if self.name_holder_seen_ns(hello).is_some() {
            return Err(format!(
                "another mirror is `{host}` already; give each a --host of its own"
            ));
        }
        // Any session that still has this name is an earlier one of the same process.
        if let Some(earlier_token) = self.find_session(|session| session.host == *host) {
            self.end_session(earlier_token, SessionEnd::Lost("it has joined again"));
        }
        if self.sessions.len() >= MAX_MIRRORS {
            return Err(format!("the backend has {MAX_MIRRORS} mirrors already"));
        }
        if *token == BACKEND_HOST || self.sessions.contains_key(token) || check_name(host).is_err()
        {
            return Err("its token or its host's name is not valid".into());
        }
        self.start_session(hello, query)
    }

    fn start_session(&mut self, hello: &Hello, query: &Query) -> Result<(), String> {
        if self.tap.is_none() {
            self.tap = Some(BusTap::new(self.client()).map_err(|error| error.to_string())?);
        }
        let host = &hello.host;
        let has_control = self.config.grants_control(host);
        let access = if has_control { MirrorAccess::Control } else { MirrorAccess::Watch };

        let reply_key = key(&self.config.name, "hello");
        let (outbox, sender_thread) =
            Outbox::open(query.clone(), reply_key, PacketSequence::new(hello.stream_id))
                .map_err(|error| error.to_string())?;
        outbox.queue_item(DownlinkItem::Welcome(Box::new(Welcome {
            access,
            ..self.welcome.clone()
        })));

        let now_ns = monotonic_ns();
        let session = MirrorSession {
            host: host.clone(),
            process: hello.process,
            access,
            uplink: PacketSequence::new(hello.stream_id),
            outbox,
            sender_thread,
            last_received_ns: now_ns,
            expires_ns: now_ns + self.welcome.timeout_ns + STARTUP_GRACE_NS,
            pending_journal: Vec::new(),
            settings_received: 0,
            proxies: Proxies::default(),
        };
        self.sessions.insert(hello.token, session);
        self.hosts.update(host, |statistics| {
            statistics.present = true;
            statistics.control = has_control;
            statistics.joins += 1;
        });
        let purpose = if has_control { "with control" } else { "to watch only" };
        info!("mirror `{host}` has joined, {purpose}");
        Ok(())
    }

    /// Ends a session. Its proxies leave the bus, so the loop releases their controls.
    pub(super) fn end_session(&mut self, token: u64, end: SessionEnd<'_>) {
        let Some(MirrorSession { host, outbox, .. }) = self.sessions.remove(&token) else { return };
        let sent = outbox.take_traffic();
        self.hosts.update(&host, |statistics| {
            statistics.present = false;
            statistics.losses += u64::from(matches!(end, SessionEnd::Lost(_)));
            statistics.frames += sent.frames;
            statistics.bytes += sent.bytes;
        });
        match end {
            SessionEnd::Left => {
                info!("mirror `{host}` has left");
                outbox.abort("");
            }
            SessionEnd::Lost(reason) => {
                warn!("mirror `{host}` is lost: {reason}");
                outbox.abort(reason);
            }
        }
        self.barrier.remove(token);
        if self.sessions.is_empty() {
            self.tap = None;
        }
    }
}
