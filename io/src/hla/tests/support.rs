//! An entity's state, and a receiver that tests can feed with it.

use std::collections::BTreeMap;
use std::sync::Arc;

use ironbird_world::Text;
use ironbird_world::remote::{Address, Protocol, Report};

use crate::exercise::{OutgoingState, PartStates, Settings, Timestamp};
use crate::hla::bridge::{Notice, Values};
use crate::hla::receiver::Receiver;
use crate::hla::rpr::{entity, tag};

pub(super) const SECOND_NS: u64 = 1_000_000_000;
/// The site of the receiver, which no test's sender has unless it means to clash.
pub(super) const LOCAL_SITE: u16 = 900;

pub(super) fn settings() -> Arc<Settings> {
    Arc::new(Settings { site: LOCAL_SITE, ..Settings::defaults(Protocol::Hla) })
}

/// The entity that the reference data's vectors describe.
pub(super) fn report() -> Report {
    Report {
        address: Address::new(1, 2, 3),
        position_ecef_m: [4_252_000.5, 852_700.25, 4_662_500.125],
        angles_rad: [0.5, -0.25, 1.5],
        velocity_mps: [10.0, 20.0, -30.0],
        acceleration_mps2: [1.0, 2.0, 3.0],
        rates_radps: [0.125, 0.0625, -0.5],
        dis_type: [1, 2, 0, 225, 1, 3, 4, 5],
        marking: Text::clipped("IRONBIRD"),
        algorithm: 4,
        ..Report::default()
    }
}

pub(super) fn state_of(report: Report) -> OutgoingState {
    OutgoingState { report, parts: PartStates::default() }
}

pub(super) fn attributes_of(report: Report) -> Values {
    entity::encode(&state_of(report))
}

pub(super) fn one_value(name: &str, value: impl Into<Vec<u8>>) -> Values {
    Values::from([(name.into(), value.into())])
}

pub(super) struct TestReceiver {
    pub(super) receiver: Receiver,
}

impl TestReceiver {
    pub(super) fn new(max_entities: usize) -> Self {
        Self { receiver: Receiver::new(settings(), max_entities) }
    }

    /// A receiver that has had the whole of [`report`] at time 0, as the object `jet`.
    pub(super) fn with_jet() -> Self {
        let mut receiver = Self::new(9);
        receiver.discover("jet", 0);
        receiver.reflect("jet", attributes_of(report()), 0);
        assert_eq!(receiver.take_reports(0).len(), 1);
        receiver
    }

    pub(super) fn discover(&mut self, object: &str, now_ns: u64) {
        let class = entity::PHYSICAL_ENTITY.into();
        self.receiver.take(Notice::Discovered { object: object.into(), class }, now_ns);
    }

    /// Receives an update in the moment at which it was sent.
    pub(super) fn reflect(&mut self, object: &str, values: Values, now_ns: u64) {
        let tag = tag::encode(Timestamp::for_sending(now_ns, false));
        self.receiver.take(Notice::Reflected { object: object.into(), tag, values }, now_ns);
    }

    /// Takes the reports that the loop would be sent.
    pub(super) fn take_reports(&mut self, now_ns: u64) -> Vec<Report> {
        let table = &mut self.receiver.inbox.entities;
        let next = || table.next_pending(now_ns, |_| true);
        std::iter::from_fn(next).map(|articulated| articulated.report).collect()
    }

    pub(super) fn ignored(&self) -> BTreeMap<String, u64> {
        self.receiver.inbox.counts.ignored_by_name()
    }

    #[track_caller]
    pub(super) fn assert_ignored_one(&self, reason: &str) {
        assert_eq!(self.ignored(), BTreeMap::from([(reason.into(), 1)]));
    }
}
