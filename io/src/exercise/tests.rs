//! Tests of the parts that need no protocol: admission to the loop, and the numbers of entities.

use std::sync::Arc;

use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::remote::{Address, Protocol, RemoteId, Report};

use super::admission::Admission;
use super::identity::SharedIdentity;
use super::local_entities::LocalEntities;
use super::remote_table::RemoteTable;
use super::settings::Settings;
use super::state::{EntityUpdate, PartReadings};
use super::timestamp::Timestamp;

const SECOND_NS: u64 = 1_000_000_000;

fn settings() -> Arc<Settings> {
    Arc::new(Settings::defaults(Protocol::Dis))
}

fn remote_address(entity_number: u16) -> Address {
    Address::new(2, 3, entity_number)
}

fn receive(table: &mut RemoteTable<()>, entity_number: u16, appearance: u32) {
    let update = EntityUpdate {
        timestamp: Timestamp::default(),
        report: Report { address: remote_address(entity_number), appearance, ..Report::default() },
        parts: PartReadings::default(),
        is_partial: false,
        has_slow_heartbeat: false,
    };
    table.receive(&update, (), 0).unwrap();
}

/// Takes the reports that can go to the loop, and returns the numbers of their entities.
fn deliver(table: &mut RemoteTable<()>, admission: &mut Admission) -> Vec<u16> {
    table.retry_waiting(admission.room());
    let reports =
        std::iter::from_fn(|| table.next_pending(0, |address| admission.admit(address, 0)));
    reports.map(|articulated| articulated.report.address.entity).collect()
}

#[test]
fn newcomer_waits_until_the_loop_has_room_and_is_sent_again_if_it_is_refused() {
    let mut table = RemoteTable::new(settings(), 1);
    let mut admission = Admission::new(Protocol::Dis, 1);
    receive(&mut table, 1, 0);
    assert_eq!(deliver(&mut table, &mut admission), [1]);
    admission.entity_discovered(EntityId::FIRST_REMOTE, RemoteId::dis(remote_address(1)).name());
    assert_eq!(admission.id_of(remote_address(1)), Some(EntityId::FIRST_REMOTE));

    receive(&mut table, 1, Report::DEACTIVATED);
    receive(&mut table, 2, 0);
    assert_eq!(deliver(&mut table, &mut admission), [1]);
    admission.entity_removed(EntityId::FIRST_REMOTE);
    assert_eq!(admission.id_of(remote_address(1)), None);
    assert_eq!(deliver(&mut table, &mut admission), [2]);

    for address in admission.take_refused(SECOND_NS) {
        table.resend(address);
    }
    assert_eq!(deliver(&mut table, &mut admission), [2]);
}

#[test]
fn identity_is_not_read_from_the_name_of_an_entity_that_was_not_offered() {
    let mut admission = Admission::new(Protocol::Dis, 1);
    admission.entity_discovered(EntityId::FIRST_REMOTE, RemoteId::dis(remote_address(1)).name());
    assert_eq!(admission.id_of(remote_address(1)), None);
    assert!(admission.has_unidentified());
    admission.entity_removed(EntityId::FIRST_REMOTE);
    assert!(!admission.has_unidentified());
}

/// Publishes a new local entity, and returns the number that it gets.
fn publish(entities: &mut LocalEntities, id: u32) -> u16 {
    let entity = EntityState { id: EntityId(id), ..EntityState::default() };
    entities.take_due_state(&entity, &|_| None, 0).unwrap().report.address.entity
}

#[test]
fn number_in_use_is_skipped_and_is_the_same_on_every_connection() {
    let identity = SharedIdentity::default();
    let mut first = LocalEntities::new(settings(), identity.clone());
    let mut second = LocalEntities::new(settings(), identity);
    assert_eq!([1, 2, 65_533, 65_534].map(|id| publish(&mut first, id)), [1, 2, 65_533, 3]);
    assert_eq!([65_535, 65_534, 1].map(|id| publish(&mut second, id)), [4, 3, 1]);

    let withdrawn = first.withdraw(|id| id == EntityId(65_534), 0);
    let addresses: Vec<_> = withdrawn.iter().map(|state| state.report.address).collect();
    assert_eq!(addresses, [Address::new(1, 1, 3)]);

    first.withdraw(|id| id == EntityId(2), 0);
    assert_eq!(publish(&mut first, 2 * 65_533 + 2), 2, "a number that is free is used again");
}
