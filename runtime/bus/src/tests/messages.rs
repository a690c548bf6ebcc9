//! Tests of a message's way from its sender to the loop and to its subscribers.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ironbird_world::message::{ClientLeft, Handling, Message, Outcome, Packet};

use super::{Note, QUOTA, TestBus, listen, received};
use crate::*;

#[test]
fn flooding_client_is_refused_and_counted_and_gets_only_its_quota() {
    let mut bus = TestBus::new();
    let flooder = bus.client();
    let other = bus.client();
    let refusal = std::iter::repeat_with(|| flooder.send(&ClientLeft {})).find_map(Result::err);
    assert_eq!(refusal, Some(SendError::RingFull));
    assert_eq!(bus.backend.losses().sends_refused, 1);
    other.send(&Note { n: 0 }).unwrap();
    let taken = bus.step();
    assert_eq!(taken.len(), QUOTA + 1);
    assert!(taken.iter().any(|name| name == Note::NAME));
}

#[test]
fn message_reaches_its_sender_at_once_and_others_after_a_frame_and_each_once() {
    let mut bus = TestBus::new();
    let sender = bus.client();
    let other = bus.client();
    let at_sender = listen(&sender, "test.*", Handling::Handled);
    let at_other = listen(&other, "*.note", Handling::Handled);
    let unrelated = listen(&other, "entity.*", Handling::Handled);

    sender.send(&Note { n: 7 }).unwrap();
    other.dispatch().unwrap();
    assert_eq!(received(&at_sender), [7]);
    assert!(received(&at_other).is_empty());

    bus.step();
    let late = listen(&other, "*", Handling::Handled);
    for client in [&sender, &other, &other] {
        assert_eq!(client.dispatch().unwrap(), 0);
    }
    assert!(received(&at_sender).is_empty());
    assert_eq!(received(&at_other), [7]);
    assert!(received(&unrelated).is_empty());
    assert!(received(&late).is_empty());
}

#[test]
fn eaten_message_reaches_no_later_handler_and_never_leaves_its_client() {
    let mut bus = TestBus::new();
    let client = bus.client();
    let listeners = [Handling::Ignored, Handling::Handled, Handling::Eaten, Handling::Handled]
        .map(|answer| listen(&client, "*", answer));
    assert_eq!(client.request(&Note { n: 1 }, Duration::ZERO), Ok(Outcome::Eaten));
    assert_eq!(listeners.map(|notes| received(&notes).len()), [1, 1, 1, 0]);
    assert!(bus.step().is_empty());
}

#[test]
fn handler_may_send_and_unsubscribe_and_is_not_given_its_own_message() {
    let bus = TestBus::new();
    let client = bus.client();
    let second_handler = Subscription(2);
    let subscribed = client.on(move |client, Note { n }| {
        client.send(&Note { n: n + 1 }).unwrap();
        client.unsubscribe(second_handler);
        Handling::Handled
    });
    subscribed.unwrap();
    let notes = listen(&client, "*", Handling::Handled);
    client.send(&Note { n: 1 }).unwrap();
    assert_eq!(received(&notes), [2]);
}

#[test]
fn slow_subscriber_is_told_exactly_what_it_lost() {
    const FRAMES: u32 = 20_000;
    let mut bus = TestBus::new();
    let sender = bus.client();
    let slow = bus.client();
    let notes = listen(&slow, "*", Handling::Handled);
    for n in 0..FRAMES {
        sender.send(&Note { n }).unwrap();
        bus.step();
    }
    let lost = slow.dispatch().unwrap();
    let numbers = received(&notes);
    assert!(lost > 0);
    // Each frame has two entries, and the reader starts at the last entry of the frame before.
    assert_eq!(u64::from(numbers[0]), lost / 2);
    assert!(numbers.into_iter().eq(lost as u32 / 2..FRAMES));
}

#[test]
fn corrupted_ring_is_counted_and_harms_neither_the_others_nor_the_next_client_of_its_slot() {
    let mut bus = TestBus::new();
    let faulty = bus.client();
    let other = bus.client();
    let segment = bus.segment();
    let ring = segment.slots()[0].messages.ring();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let tail = ring.tail.load(Relaxed);
        for word in ring.words.iter().chain([ring.head, ring.tail]) {
            // A small word passes for a length, and one near the tail for a position.
            let choices = [random.u64(..), random.u64(..64), tail.wrapping_add(random.u64(..5000))];
            word.store(choices[random.usize(..choices.len())], Relaxed);
        }
        other.send(&Note { n: 0 }).unwrap();
        assert!(bus.step().iter().any(|name| name == Note::NAME));
    }
    assert!(bus.backend.losses().malformed >= 250);

    bus.step_times(300);
    drop(faulty);
    let next = bus.client();
    next.send(&Note { n: 0 }).unwrap();
    assert_eq!(next.id().seat(), 0);
    assert_eq!(bus.step(), [ClientLeft::NAME, Note::NAME]);
}

#[test]
fn message_that_is_not_ready_keeps_its_turn_and_is_timed_from_when_it_is_ready() {
    const READ_NS: u64 = 7;
    #[derive(Debug, PartialEq)]
    struct Taken {
        number: u32,
        has_senders_time: bool,
    }
    struct Receiver {
        is_ready: bool,
        taken: Vec<Taken>,
    }
    impl MessageReceiver for Receiver {
        fn is_ready(&mut self, _: Inbound<'_>) -> bool {
            self.is_ready
        }

        fn handle(&mut self, message: Inbound<'_>) -> Outcome {
            let note: Note = Packet::parse(message.bytes).unwrap().decode().unwrap();
            self.taken.push(Taken { number: note.n, has_senders_time: message.read_ns == READ_NS });
            Outcome::Applied
        }

        fn finish(&mut self, _: &mut Backend) -> bool {
            true
        }
    }

    let mut bus = TestBus::new();
    let client = bus.client();
    bus.step();
    for n in 0..2 {
        client.send_input(&Note { n }, READ_NS, Duration::ZERO).unwrap();
    }
    let mut receiver = Receiver { is_ready: false, taken: Vec::new() };
    bus.backend.drain_into(&mut receiver, QUOTA, &mut Turn::default());
    assert!(receiver.taken.is_empty());
    receiver.is_ready = true;
    bus.backend.drain_into(&mut receiver, QUOTA, &mut Turn::default());
    let deferred = Taken { number: 0, has_senders_time: false };
    let behind_it = Taken { number: 1, has_senders_time: true };
    assert_eq!(receiver.taken, [deferred, behind_it]);
}
