//! Sorts datagrams into entities, events and counts. It has no socket and no clock.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;

use ironbird_world::remote::Address;
use tracing::warn;

use super::Config;
use super::cause::{Cause, Tally};
use super::content::{Event, Happening, Heard};
use super::decode::{Pdu, split};
use super::roster::Roster;

const MOST_EVENTS: usize = 1024;
/// An event is a repeat if the same bytes are among this many, and no older than this.
const REMEMBERED: (usize, u64) = (64, 2_000_000_000);
const CLASHES_TOLD: usize = 8;

pub(super) struct Receiver {
    pub(super) roster: Roster,
    /// Each with the time at which it came.
    pub(super) events: VecDeque<(u64, Event)>,
    pub(super) tally: Tally,
    /// The ports from which the run sends.
    pub(super) own_ports: Vec<u16>,
    /// The first few, in words.
    pub(super) clashes: Vec<String>,
    recent: VecDeque<(u64, u64)>,
    hasher: RandomState,
}

impl Receiver {
    pub(super) fn new(most_entities: usize) -> Self {
        Self {
            roster: Roster::new(most_entities),
            events: VecDeque::new(),
            tally: Tally::default(),
            own_ports: Vec::new(),
            clashes: Vec::new(),
            recent: VecDeque::new(),
            hasher: RandomState::new(),
        }
    }

    pub(super) fn hear(
        &mut self,
        config: &Config,
        datagram: &[u8],
        source: SocketAddr,
        now_ns: u64,
    ) {
        for pdu in split(datagram) {
            match pdu.and_then(|pdu| self.take(config, pdu, source, now_ns)) {
                Ok(()) => self.tally.accepted += 1,
                Err(cause) => self.ignore(cause, 1),
            }
        }
    }

    pub(super) fn ignore(&mut self, cause: Cause, more: u64) {
        if self.tally.ignore(cause, more) == more
            && matches!(cause, Cause::OverCap | Cause::Overflow)
        {
            warn!("DIS is losing PDUs: {}", super::CAUSES[cause as usize].1);
        }
    }

    fn take(
        &mut self,
        config: &Config,
        pdu: Pdu<'_>,
        source: SocketAddr,
        now_ns: u64,
    ) -> Result<(), Cause> {
        // A survey has exercise 0 and no ids of its own.
        let (is_survey, origin) = (config.exercise == 0, pdu.origin());
        let is_own = config.is_own(origin) && !is_survey;
        // No exercise has the number 0. It is what Open-DIS sends until its user sets one.
        if ![config.exercise, 0].contains(&pdu.exercise()) && !is_survey {
            *self.tally.other_exercises.entry(pdu.exercise()).or_default() += 1;
            return Err(Cause::OtherExercise);
        } else if is_own && self.own_ports.contains(&source.port()) {
            return Err(Cause::Own);
        }
        let heard = pdu.decode().inspect_err(|&cause| {
            if cause == Cause::UnknownType {
                *self.tally.unknown_types.entry(pdu.kind()).or_default() += 1;
            }
        });
        let taken = match heard? {
            _ if is_own => Err(Cause::IdClash),
            Heard::State(state) => self.roster.hear(config, &state, source, now_ns),
            Heard::Event(_) if is_survey => Ok(()),
            Heard::Event(event) => {
                self.queue(config, event, self.hasher.hash_one(pdu.bytes()), now_ns)
            }
        };
        if taken == Err(Cause::IdClash) {
            self.tell_of_clash(origin, is_own, source);
        }
        taken
    }

    fn queue(
        &mut self,
        config: &Config,
        event: Event,
        hash: u64,
        now_ns: u64,
    ) -> Result<(), Cause> {
        let is_for_all =
            matches!(event.what, Happening::Shot(_) | Happening::Data { is_set: false, .. });
        if !is_for_all && !config.is_meant(event.to) {
            return Err(Cause::NotForUs);
        } else if matches!(event.what, Happening::Data { is_set: true, .. }) && !config.obey {
            return Err(Cause::NotObeyed);
        } else if self
            .recent
            .iter()
            .any(|&(then_ns, own)| own == hash && now_ns - then_ns < REMEMBERED.1)
        {
            return Err(Cause::Repeated);
        } else if self.events.len() == MOST_EVENTS {
            return Err(Cause::NoRoom);
        }
        self.recent.truncate(REMEMBERED.0 - 1);
        self.recent.push_front((now_ns, hash));
        self.events.push_back((now_ns, event));
        Ok(())
    }

    fn tell_of_clash(
        &mut self,
        address @ [site, application, entity]: Address,
        is_own: bool,
        source: SocketAddr,
    ) {
        if self.clashes.len() == CLASHES_TOLD {
            return;
        }
        let text = match self.roster.known.get(&address).filter(|_| !is_own) {
            Some(known) => {
                let [first, second] = known.senders();
                format!(
                    "{first} and {second} both send entity {site}:{application}:{entity}; the second is ignored"
                )
            }
            None => format!(
                "{} also uses site {site}, application {application}, and is ignored; change `dis.application` here or there",
                source.ip()
            ),
        };
        if !self.clashes.contains(&text) {
            warn!("DIS ids clash: {text}");
            self.clashes.push(text);
        }
    }
}
