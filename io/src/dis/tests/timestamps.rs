//! Timestamps put an entity's PDUs in order and give their delays, while they can be trusted.

use ironbird_world::remote::Report;

use super::support::{MILLISECOND_NS, SECOND_NS, TestReceiver, changed_pdu, offset, patched, pdu};
use crate::exercise::HOUR_NS;

#[test]
fn late_repeated_and_reordered_pdus_are_sorted_out_across_the_hour() {
    let mut receiver = TestReceiver::new(9);
    // The steps are 100 ms apart, and the top of the hour is between steps 1 and 2.
    let step = |step: u64| {
        let time_ns = HOUR_NS - 150 * MILLISECOND_NS + step * 100 * MILLISECOND_NS;
        changed_pdu(1, time_ns, |report| report.position_ecef_m[1] = step as f64)
    };
    assert_eq!(receiver.receive(&step(0), 0), "ok");
    assert_eq!(receiver.receive(&step(2), 200 * MILLISECOND_NS), "ok");
    assert_eq!(receiver.receive(&step(1), 201 * MILLISECOND_NS), "out_of_order");
    assert_eq!(receiver.receive(&step(2), 202 * MILLISECOND_NS), "repeated");
    assert_eq!(receiver.receive(&step(3), 550 * MILLISECOND_NS), "ok");

    let [newest] = receiver.take_reports(600 * MILLISECOND_NS)[..] else {
        panic!("only the newest is kept")
    };
    assert_eq!(newest.position_ecef_m[1], 3.0);
    assert!((newest.age_s - 0.3).abs() < 1e-3, "{newest:?}");

    let leaving =
        changed_pdu(1, HOUR_NS + SECOND_NS, |report| report.appearance = Report::DEACTIVATED);
    assert_eq!(receiver.receive(&leaving, SECOND_NS), "ok");
    assert_eq!(receiver.receive(&step(4), SECOND_NS), "out_of_order");
    assert_eq!(
        receiver.receive_from(2, &pdu(1, 77 * SECOND_NS), 2 * SECOND_NS),
        "ok",
        "its sender has started again"
    );
}

fn is_delayed(step: u64) -> bool {
    step % 7 == 6
}

/// The ages that are given to a minute of PDUs, of which every seventh is `delay_ms` late.
/// `timestamp_at` gives what the sender writes as its timestamp, from the time in milliseconds.
fn measured_ages_s(period_ms: u64, delay_ms: u64, timestamp_at: fn(u64) -> u64) -> Vec<f32> {
    let mut receiver = TestReceiver::new(1);
    let mut ages_s = Vec::new();
    for step in 0..60_000 / period_ms {
        let sent_ms = step * period_ms;
        let received_ms = if is_delayed(step) { sent_ms + delay_ms } else { sent_ms };
        let now_ns = received_ms * MILLISECOND_NS;
        let bytes = changed_pdu(1, 0, |report| report.position_ecef_m[1] = 0.2 * sent_ms as f64);
        let timestamp = timestamp_at(sent_ms) as u32;
        receiver.receive(&patched(bytes, offset::TIMESTAMP, &timestamp.to_be_bytes()), now_ns);
        ages_s.extend(receiver.take_reports(now_ns).iter().map(|report| report.age_s));
    }
    ages_s
}

fn true_timestamp(time_ms: u64) -> u64 {
    ((time_ms << 31) / 3_600_000) << 1
}

const PERIODS_MS: [u64; 4] = [10, 50, 200, 1000];

#[test]
fn timestamps_that_do_not_keep_pace_with_arrival_are_not_used() {
    let wrong_clocks: [fn(u64) -> u64; 7] = [
        |ms| ms / 10,
        |ms| ms,
        |ms| ms * 1000,
        |ms| ms / 50,
        |ms| true_timestamp(ms) / 2,
        |ms| true_timestamp(ms) * 2,
        // This one counts the milliseconds of the hour, across its top.
        |ms| (ms + 3_590_000) % 3_600_000,
    ];
    for period_ms in PERIODS_MS {
        for (index, clock) in wrong_clocks.into_iter().enumerate() {
            let ages_s = measured_ages_s(period_ms, period_ms / 4, clock);
            assert!(ages_s.iter().all(|&age_s| age_s == 0.0), "{index} each {period_ms} ms");
            assert!(ages_s.len() as u64 * period_ms >= 59_500, "{index} each {period_ms} ms");
        }
    }
}

#[test]
fn timestamps_that_keep_pace_with_arrival_give_the_delay() {
    for period_ms in PERIODS_MS {
        let delay_ms = period_ms / 4;
        let ages_s = measured_ages_s(period_ms, delay_ms, true_timestamp);
        for (step, age_s) in (0..).zip(ages_s).skip(20) {
            let late_s = if is_delayed(step) { delay_ms as f32 / 1000.0 } else { 0.0 };
            assert!((age_s - late_s).abs() < 1e-4, "{step} each {period_ms} ms is {age_s} s old");
        }
    }
    let slightly_slow = measured_ages_s(50, 0, |ms| true_timestamp(ms) * 99 / 100);
    assert!(slightly_slow.iter().all(|&age_s| age_s < 0.05));
}
