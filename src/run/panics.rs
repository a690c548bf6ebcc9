//! Keeps the message of a panic off the loop's thread, which must not write to a terminal. A
//! component that panics is caught there, and the flight goes on.

use std::sync::{Mutex, Once};

use tracing::warn;

pub(super) const LOOP_THREAD: &str = "loop";
/// Each is counted in the report, whether its message is kept or not.
const MAX_KEPT: usize = 16;

static MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub(super) fn defer_those_of_the_loop() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().name() != Some(LOOP_THREAD) {
                usual(panic);
            } else if let Ok(mut messages) = MESSAGES.try_lock()
                && messages.len() < MAX_KEPT
            {
                messages.push(panic.to_string());
            }
        }));
    });
}

/// Prints those that have come.
pub(super) fn tell() {
    let messages = MESSAGES.lock().map(|mut messages| std::mem::take(&mut *messages));
    for message in messages.unwrap_or_default() {
        warn!("the loop's thread {message}");
    }
}
