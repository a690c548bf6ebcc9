//! Tests of clients that attach, leave and outlive their backend.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ironbird_world::message::{ClientLeft, Handling, Message};

use super::{Note, SLOTS, TestBus, listen, received};
use crate::*;

#[test]
fn full_bus_refuses_until_a_slot_is_left_and_the_loop_is_told_of_that() {
    let mut bus = TestBus::new();
    let mut clients: Vec<_> = (0..SLOTS).map(|_| bus.client()).collect();
    assert!(matches!(Client::attach(&bus.name), Err(AttachError::Full { seats: 4, .. })));
    clients.pop();
    bus.client().send(&Note { n: 0 }).unwrap();
    assert_eq!(bus.step(), [ClientLeft::NAME, Note::NAME, ClientLeft::NAME]);
}

#[test]
fn sleeper_wakes_on_the_next_backend_with_its_subscriptions() {
    let first_bus = TestBus::new();
    let name = first_bus.name.clone();
    let mut client = first_bus.client();
    let notes = listen(&client, "*", Handling::Handled);
    assert!(client.wait(Duration::MAX));
    let first_instance = client.instance();

    drop(first_bus);
    assert_eq!(client.health(), Health::Gone);
    assert_eq!(client.send(&Note { n: 0 }), Err(SendError::Gone));

    let sleeper = std::thread::spawn(move || client.wait(Duration::MAX).then_some(client));
    let mut second_bus = TestBus::named(name);
    let woken = sleeper.join().unwrap().unwrap();
    assert_ne!(woken.instance(), first_instance);

    let sender = second_bus.client();
    sender.send(&Note { n: 1 }).unwrap();
    second_bus.step();
    woken.dispatch().unwrap();
    assert_eq!(received(&notes), [1]);
}

#[test]
fn previous_client_of_a_slot_is_not_mistaken_for_the_next() {
    let mut bus = TestBus::new();
    bus.client().send(&Note { n: 1 }).unwrap();
    let next = bus.client();
    let notes = listen(&next, "*", Handling::Handled);
    bus.step();
    next.dispatch().unwrap();
    assert_eq!(next.id().seat(), 0);
    assert_eq!(received(&notes), [1]);
}

#[test]
fn other_layout_version_is_refused_with_both_numbers() {
    let bus = TestBus::new();
    bus.segment().header().version.store(99, Relaxed);
    let refusal = Client::attach(&bus.name).err().unwrap().to_string();
    assert!(refusal.contains("has layout version 99, and this client reads version 3"));
}
