//! The sender turns states and events into the bridge's commands.

use std::collections::BTreeSet;

use ironbird_world::remote::Report;

use super::support::{SECOND_NS, report, settings, state_of};
use crate::exercise::{ALL_SIMULATORS, Event, EventKind, Transport};
use crate::hla::bridge::{Command, Outgoing};
use crate::hla::receiver::Objects;
use crate::hla::rpr::entity::{PHYSICAL_ENTITY, class_of};
use crate::hla::sender::Sender;

/// An entity with no articulated parts has this many attributes.
const WHOLE: usize = 9;

fn member_without(classes: &[&str]) -> Sender {
    let mut sender = Sender::new(settings());
    sender.begin_session(classes.iter().map(ToString::to_string).collect::<BTreeSet<_>>());
    sender
}

fn command_for(sender: &mut Sender, report: Report, time_ns: u64) -> Command {
    sender.transport(&Objects::default(), None).send_states(&[state_of(report)], time_ns);
    sender.commands.pop().unwrap()
}

fn update_for(sender: &mut Sender, report: Report, time_ns: u64) -> Outgoing {
    match command_for(sender, report, time_ns) {
        Command::Update { update, .. } => update,
        other => panic!("{other:?}"),
    }
}

#[test]
fn update_has_what_has_changed_and_is_whole_on_the_heartbeat_and_on_request() {
    let mut sender = member_without(&[]);
    assert_eq!(update_for(&mut sender, report(), 0).values.len(), WHOLE);
    let changed = update_for(&mut sender, Report { force: 2, ..report() }, SECOND_NS);
    assert_eq!(Vec::from_iter(changed.values.keys()), ["ForceIdentifier", "Spatial"]);
    assert_eq!(update_for(&mut sender, report(), 5 * SECOND_NS).values.len(), WHOLE);
    assert_eq!(update_for(&mut sender, report(), 5 * SECOND_NS).values.len(), 1);

    sender.forget(report().address.entity);
    assert_eq!(update_for(&mut sender, report(), 5 * SECOND_NS).values.len(), WHOLE);
    let gone = Report { appearance: Report::DEACTIVATED, ..report() };
    assert_eq!(command_for(&mut sender, gone, 6 * SECOND_NS), Command::Delete { number: 3 });
}

#[test]
fn what_the_fom_lacks_is_sent_as_a_plain_entity_or_counted() {
    let mut sender = member_without(&[class_of(&report()), "HLAinteractionRoot.Comment"]);
    assert_eq!(update_for(&mut sender, report(), 0).class, PHYSICAL_ENTITY);

    let kind = EventKind::Comment("hello".into());
    let comment = Event { sender: report().address, recipient: ALL_SIMULATORS, kind };
    sender.transport(&Objects::default(), None).send_event(&comment);
    assert_eq!(sender.commands, []);
    assert_eq!(sender.unsent, 1);
}
