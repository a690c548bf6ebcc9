//! Sorts the PDUs of datagrams into an inbox, and counts and explains those that are ignored.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;
use std::sync::Arc;

use ironbird_bus::monotonic_ns;
use ironbird_world::remote::Address;
use tracing::warn;

use super::counts::PduCounts;
use super::decode::{Decoded, decode};
use super::pdu::{Pdu, split_datagram};
use crate::exercise::{IgnoreReason, Inbox, Settings};
use crate::udp::Listener;

/// No more datagrams are read at once, so that a flood does not keep the local entities from being
/// sent.
pub(super) const MAX_READS_PER_TURN: usize = 512;
/// This holds the longest UDP datagram.
pub(super) const RECEIVE_BUFFER_BYTES: usize = 1 << 16;
const MAX_REPORTED_CLASHES: usize = 8;
/// No exercise has this number. It is what Open-DIS sends until its user sets one.
const UNSET_EXERCISE: u8 = 0;

/// What a receiver is listening for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// It belongs to a run that takes part in the exercise with this number.
    Participant { exercise: u8 },
    /// It watches all exercises. It has no addresses of its own, and only counts events.
    Monitor,
}

pub(super) struct Receiver {
    role: Role,
    pub(super) inbox: Inbox<SocketAddr>,
    /// The ports from which the run sends.
    pub(super) own_ports: Vec<u16>,
    /// The first few clashes of addresses, in words for the user.
    pub(super) clashes: Vec<String>,
    unknown_types: BTreeMap<u8, u64>,
    other_exercises: BTreeMap<u8, u64>,
    hasher: RandomState,
}

fn warn_of_limit(reason: IgnoreReason) {
    warn!("DIS is losing PDUs: {}", reason.description());
}

impl Receiver {
    pub(super) fn new(role: Role, settings: Arc<Settings>, max_entities: usize) -> Self {
        Self {
            role,
            inbox: Inbox::new(settings, max_entities, warn_of_limit),
            own_ports: Vec::new(),
            clashes: Vec::new(),
            unknown_types: BTreeMap::new(),
            other_exercises: BTreeMap::new(),
            hasher: RandomState::new(),
        }
    }

    pub(super) fn counts(&self) -> PduCounts {
        let counts = &self.inbox.counts;
        PduCounts {
            accepted: counts.accepted,
            ignored: counts.ignored_by_name(),
            unknown_types: self.unknown_types.clone(),
            other_exercises: self.other_exercises.clone(),
        }
    }

    /// Receives the datagrams that are waiting, up to [`MAX_READS_PER_TURN`].
    pub(super) fn read_from(&mut self, listener: &Listener, buffer: &mut [u8]) {
        for _ in 0..MAX_READS_PER_TURN {
            let Some(datagram) = listener.receive(buffer) else { return };
            self.receive_datagram(datagram.bytes, datagram.source, monotonic_ns());
        }
    }

    /// Counts the datagrams that the kernel has dropped since the last call.
    pub(super) fn count_overflows(&mut self, listener: &Listener) {
        let counted = self.inbox.counts.ignored_for(IgnoreReason::Overflow);
        let dropped = listener.dropped_datagrams();
        if dropped > counted {
            self.inbox.count_ignored(IgnoreReason::Overflow, dropped - counted);
        }
    }

    pub(super) fn receive_datagram(&mut self, datagram: &[u8], source: SocketAddr, now_ns: u64) {
        for pdu in split_datagram(datagram) {
            match pdu.and_then(|pdu| self.receive_pdu(&pdu, source, now_ns)) {
                Ok(()) => self.inbox.counts.accepted += 1,
                Err(reason) => self.inbox.count_ignored(reason, 1),
            }
        }
    }

    fn receive_pdu(
        &mut self,
        pdu: &Pdu<'_>,
        source: SocketAddr,
        now_ns: u64,
    ) -> Result<(), IgnoreReason> {
        if let Role::Participant { exercise } = self.role
            && ![exercise, UNSET_EXERCISE].contains(&pdu.exercise())
        {
            *self.other_exercises.entry(pdu.exercise()).or_default() += 1;
            return Err(IgnoreReason::OtherExercise);
        }
        let sender = pdu.sender();
        let has_our_address = self.role != Role::Monitor && self.inbox.settings().is_local(sender);
        if has_our_address && self.own_ports.contains(&source.port()) {
            return Err(IgnoreReason::Own);
        }

        let decoded = decode(pdu);
        if matches!(decoded, Err(IgnoreReason::UnknownType)) {
            *self.unknown_types.entry(pdu.pdu_type()).or_default() += 1;
        }
        match decoded? {
            _ if has_our_address => {
                self.report_application_clash(sender, source);
                Err(IgnoreReason::IdClash)
            }
            Decoded::Entity(update) => {
                let result = self.inbox.entities.receive(&update, source, now_ns);
                if result == Err(IgnoreReason::IdClash) {
                    self.report_entity_clash(sender);
                }
                result
            }
            Decoded::Event(_) if self.role == Role::Monitor => Ok(()),
            Decoded::Event(event) => {
                self.inbox.queue_event(event, self.hasher.hash_one(pdu.bytes()), now_ns)
            }
        }
    }

    /// Reports that another program uses this run's site and application.
    fn report_application_clash(&mut self, address: Address, source: SocketAddr) {
        let Address { site, application, .. } = address;
        self.report_clash(|| {
            format!(
                "{} also uses site {site}, application {application}, and is ignored; change `dis.application` here or there",
                source.ip()
            )
        });
    }

    /// Reports that two other programs send one entity.
    fn report_entity_clash(&mut self, address: Address) {
        let Some(contested) = self.inbox.entities.get(address) else { return };
        let first = contested.source;
        let second = contested.other_source.unwrap_or(first);
        let Address { site, application, entity } = address;
        self.report_clash(|| {
            format!(
                "{first} and {second} both send entity {site}:{application}:{entity}; the second is ignored"
            )
        });
    }

    fn report_clash(&mut self, describe_clash: impl FnOnce() -> String) {
        if self.clashes.len() == MAX_REPORTED_CLASHES {
            return;
        }
        let text = describe_clash();
        if !self.clashes.contains(&text) {
            warn!("DIS ids clash: {text}");
            self.clashes.push(text);
        }
    }
}
