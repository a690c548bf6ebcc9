//! A receiver that tests can feed, and PDUs to feed it with.

use std::net::{Ipv4Addr, SocketAddr};

use ironbird_world::remote::{Address, ArticulatedReport, Report};

use crate::dis::config::Config;
use crate::dis::receiver::{Receiver, Role};
use crate::exercise::{OutgoingState, PartStates};

pub(super) const MILLISECOND_NS: u64 = 1_000_000;
pub(super) const SECOND_NS: u64 = 1_000_000_000;
/// The site of the receiver, which no test's sender has unless it means to clash.
pub(super) const LOCAL_SITE: u16 = 900;

/// The offsets of some fields of an Entity State PDU, from the standard.
pub(super) mod offset {
    pub(crate) const VERSION: usize = 0;
    pub(crate) const EXERCISE: usize = 1;
    pub(crate) const TYPE: usize = 2;
    pub(crate) const TIMESTAMP: usize = 4;
    pub(crate) const LENGTH: usize = 8;
    pub(crate) const RECORD_COUNT: usize = 19;
    pub(crate) const VELOCITY: usize = 36;
    pub(crate) const POSITION: usize = 48;
    pub(crate) const ANGLES: usize = 72;
    pub(crate) const ACCELERATION: usize = 104;
    pub(crate) const BODY_RATES: usize = 116;
    pub(crate) const MARKING: usize = 129;
}

pub(super) struct TestReceiver {
    pub(super) receiver: Receiver,
}

impl TestReceiver {
    pub(super) fn new(max_entities: usize) -> Self {
        Self::with_config(Config::default(), max_entities)
    }

    pub(super) fn with_config(config: Config, max_entities: usize) -> Self {
        let role = Role::Participant { exercise: config.exercise };
        let settings = Config { site: LOCAL_SITE, ..config }.settings();
        Self { receiver: Receiver::new(role, settings.into(), max_entities) }
    }

    /// Receives a datagram from `port`. Returns the reason for which a PDU of it was ignored, or
    /// else `ok`.
    pub(super) fn receive_from(&mut self, port: u16, datagram: &[u8], now_ns: u64) -> &'static str {
        let before = self.receiver.inbox.counts.clone();
        let source = SocketAddr::new(Ipv4Addr::LOCALHOST.into(), port);
        self.receiver.receive_datagram(datagram, source, now_ns);
        for (&reason, &count) in &self.receiver.inbox.counts.ignored {
            if count != before.ignored_for(reason) {
                return reason.name();
            }
        }
        "ok"
    }

    pub(super) fn receive(&mut self, datagram: &[u8], now_ns: u64) -> &'static str {
        self.receive_from(1, datagram, now_ns)
    }

    /// Takes the reports that the loop would be sent.
    pub(super) fn take_articulated(&mut self, now_ns: u64) -> Vec<ArticulatedReport> {
        std::iter::from_fn(|| self.receiver.inbox.entities.next_pending(now_ns, |_| true)).collect()
    }

    pub(super) fn take_reports(&mut self, now_ns: u64) -> Vec<Report> {
        self.take_articulated(now_ns).iter().map(|articulated| articulated.report).collect()
    }

    /// How many PDUs have been counted, whether as used or as ignored.
    pub(super) fn counted_pdus(&self) -> u64 {
        let counts = self.receiver.counts();
        counts.accepted + counts.ignored.values().sum::<u64>()
    }
}

/// The Entity State PDU of an entity at rest, after `change` has been made to its report.
pub(super) fn changed_pdu(
    entity_number: u16,
    time_ns: u64,
    change: impl FnOnce(&mut Report),
) -> Vec<u8> {
    let mut report = Report {
        address: Address::new(2, 3, entity_number),
        position_ecef_m: [6.4e6, 0.0, 0.0],
        algorithm: 4,
        ..Report::default()
    };
    change(&mut report);
    let state = OutgoingState { report, parts: PartStates::default() };
    Config::default().encoder().encode_state(&state, time_ns).into()
}

/// The Entity State PDU of an entity at rest.
pub(super) fn pdu(entity_number: u16, time_ns: u64) -> Vec<u8> {
    changed_pdu(entity_number, time_ns, |_| {})
}

pub(super) fn patched(mut bytes: Vec<u8>, offset: usize, patch: &[u8]) -> Vec<u8> {
    bytes[offset..][..patch.len()].copy_from_slice(patch);
    bytes
}
