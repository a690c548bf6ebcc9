//! Reads numbers from JSON, and compares numbers within a tolerance.

use serde_json::Value;

/// Returns the number at a JSON pointer, such as `/latency_us/wake/p99`.
#[track_caller]
pub(crate) fn number_at(document: &Value, pointer: &str) -> f64 {
    match document.pointer(pointer).and_then(Value::as_f64) {
        Some(number) => number,
        None => panic!("no {pointer} in {document}"),
    }
}

/// Asserts that two numbers differ by less than `tolerance`.
#[track_caller]
pub(crate) fn assert_within(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() < tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}

/// Returns whether each component of two vectors differs by less than `tolerance`.
pub(crate) fn is_near(found: [f64; 3], expected: [f64; 3], tolerance: f64) -> bool {
    found.into_iter().zip(expected).all(|(found, expected)| (found - expected).abs() < tolerance)
}

/// Asserts that each component of two vectors differs by less than `tolerance`.
#[track_caller]
pub(crate) fn assert_near(found: [f64; 3], expected: [f64; 3], tolerance: f64) {
    assert!(
        is_near(found, expected, tolerance),
        "{found:?} is not within {tolerance} of {expected:?}"
    );
}
