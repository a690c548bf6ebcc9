//! Logical time, and synchronisation points.

use super::support::SECOND_NS;
use crate::hla::bridge::{Command, TimePolicy};
use crate::hla::logical_time::LogicalTime;
use crate::hla::points::Points;

#[test]
fn logical_time_follows_the_clock_with_one_request_at_a_time() {
    assert!(LogicalTime::new(TimePolicy::default(), 0.0).is_none());
    let policy = TimePolicy { lookahead_s: Some(0.25), is_constrained: true };
    let mut time = LogicalTime::new(policy, 100.0).unwrap();
    assert_eq!(time.timestamp_s(SECOND_NS), None, "time stands still before the flight");

    assert_eq!(time.advance(SECOND_NS), None);
    assert_eq!(time.advance(2 * SECOND_NS), Some(Command::AdvanceTime { time_s: 101.0 }));
    assert_eq!(time.advance(9 * SECOND_NS), None);
    assert_eq!(time.behind_s(9 * SECOND_NS), 8.0);
    assert_eq!(time.timestamp_s(9 * SECOND_NS), Some(108.25));

    time.take_grant(101.0);
    assert_eq!(time.advance(9 * SECOND_NS), Some(Command::AdvanceTime { time_s: 108.0 }));
    time.take_refusal();
    assert_eq!(time.advance(10 * SECOND_NS), Some(Command::AdvanceTime { time_s: 109.0 }));
}

fn achieve(label: &str) -> [Command; 1] {
    [Command::AchievePoint { label: label.into() }]
}

#[test]
fn held_point_is_achieved_once_it_is_both_announced_and_released() {
    let mut points = Points::new(&["Ready".into()]);
    points.take_announcement("Other");
    points.take_announcement("Ready");
    assert_eq!(points.take_commands(), achieve("Other"));
    assert!(!points.release("Other"));
    assert!(points.release("Ready"));
    assert_eq!(points.take_commands(), achieve("Ready"));
    points.take_synchronisation("Ready");
    assert_eq!(Vec::from_iter(points.pending()), ["Other"]);

    points.release("Ready");
    assert_eq!(points.take_commands(), []);
    points.take_announcement("Ready");
    assert_eq!(points.take_commands(), achieve("Ready"));
}

#[test]
fn point_that_was_never_announced_is_registered_again_in_the_next_session() {
    let mut points = Points::new(&[]);
    points.register("Lost");
    points.register("Known");
    points.take_announcement("Known");
    points.end_session();
    assert_eq!(points.take_commands(), [Command::RegisterPoint { label: "Lost".into() }]);
}
