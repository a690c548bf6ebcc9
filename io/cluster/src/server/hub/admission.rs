//! Takes mirrors in, and lets them go.

use ironbird_bus::replica::Tap;
use ironbird_bus::{ClientName, monotonic_ns};
use ironbird_io::cluster::check_name;
use tracing::{info, warn};
use zenoh::query::Query;

use super::{HOME, Hub};
use crate::server::guest::{Guest, Proxies};
use crate::server::outbox::Outbox;
use crate::wire::{self, Down, Edition, Hello, Stream, Welcome};

const MOST_GUESTS: usize = 64;
/// For a new mirror to build its bus in.
const GRACE_NS: u64 = 10_000_000_000;
/// The report counts them all.
const REFUSALS_SHOWN: u32 = 20;

impl Hub {
    /// Takes in a mirror, or says why not.
    pub(in crate::server) fn greet(&mut self, hello: &Hello, query: &Query) -> Result<(), String> {
        if self.is_closed {
            return Err("its run has ended".into());
        }
        self.admit(hello, query).inspect_err(|why| {
            self.count("refused");
            self.refusals = self.refusals.saturating_add(1);
            if self.refusals <= REFUSALS_SHOWN {
                warn!(
                    "mirror `{}` is refused: {why}",
                    ClientName::clipped(&hello.host).as_str().escape_debug()
                );
            }
        })
    }

    /// When another mirror with the same host's name was last heard, if there is one.
    pub(in crate::server) fn holder_heard_ns(&self, hello: &Hello) -> Option<u64> {
        let is_holder = |own: &&Guest| own.host == hello.host && own.process != hello.process;
        self.guests.values().find(is_holder).map(|holder| holder.heard_ns)
    }

    fn admit(&mut self, hello: &Hello, query: &Query) -> Result<(), String> {
        let Hello { edition, host, process, token, mark } = hello;
        if *edition != Edition::ours() {
            return Err(format!("it is {edition}, and the backend is {}", Edition::ours()));
        } else if self.holder_heard_ns(hello).is_some() {
            return Err(format!(
                "another mirror is `{host}` already; give each a --host of its own"
            ));
        }
        if let Some((&former, _)) = self.guests.iter().find(|(_, own)| own.host == *host) {
            self.dismiss(former, Some("it has joined again"));
        }
        if self.guests.len() >= MOST_GUESTS {
            return Err(format!("the backend has {MOST_GUESTS} mirrors already"));
        } else if *token == HOME || self.guests.contains_key(token) || check_name(host).is_err() {
            return Err("its token or its host's name is not valid".into());
        } else if self.tap.is_none() {
            self.tap = Some(Tap::new(self.usher.client(false)).map_err(|why| why.to_string())?);
        }
        let (has_control, stream) = (self.config.grants_control(host), Stream::new(*mark));
        let key = wire::key(&self.config.name, "hello");
        let (outbox, sender) =
            Outbox::open(query.clone(), key, stream).map_err(|why| why.to_string())?;
        outbox.remark(Down::Welcome(Box::new(Welcome { has_control, ..self.welcome.clone() })));
        let expires_ns = monotonic_ns() + self.welcome.timeout_ns + GRACE_NS;
        let guest = Guest {
            host: host.clone(),
            process: *process,
            has_control,
            stream,
            outbox,
            sender,
            heard_ns: monotonic_ns(),
            expires_ns,
            news: Vec::new(),
            settings_taken: 0,
            proxies: Proxies::default(),
        };
        self.guests.insert(*token, guest);
        self.roster.note(host, |own| {
            (own.present, own.control, own.joins) = (true, has_control, own.joins + 1)
        });
        info!(
            "mirror `{host}` has joined, {}",
            if has_control { "with control" } else { "to watch" }
        );
        Ok(())
    }

    /// `why` is for one that has not left of its own accord. Its seats go, and with them its controls.
    pub(super) fn dismiss(&mut self, token: u64, why: Option<&str>) {
        let Some(Guest { host, outbox, .. }) = self.guests.remove(&token) else { return };
        let [frames, bytes] = outbox.take_sent();
        self.roster.note(&host, |own| {
            (own.present, own.losses) = (false, own.losses + u64::from(why.is_some()));
            (own.frames, own.bytes) = (own.frames + frames, own.bytes + bytes);
        });
        why.map_or_else(
            || info!("mirror `{host}` has left"),
            |why| warn!("mirror `{host}` is lost: {why}"),
        );
        outbox.close(Some(why.unwrap_or_default().into()));
        self.barrier.forget(token);
        self.tap.take_if(|_| self.guests.is_empty());
    }
}
