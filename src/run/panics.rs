//! Keeps the message of a panic off the loop's thread, which must not write to a terminal.
//!
//! A component that panics is caught on that thread, and the flight goes on.

use std::sync::{Mutex, Once};

use tracing::warn;

pub(super) const LOOP_THREAD_NAME: &str = "loop";

/// Further messages are dropped. The report still counts every panic.
const MAX_DEFERRED_MESSAGES: usize = 16;

static DEFERRED_MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Installs a panic hook that stores the messages of the loop's thread, and prints all others as usual.
pub(super) fn defer_loop_messages() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let usual_hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().name() != Some(LOOP_THREAD_NAME) {
                usual_hook(panic);
            } else if let Ok(mut messages) = DEFERRED_MESSAGES.try_lock()
                && messages.len() < MAX_DEFERRED_MESSAGES
            {
                messages.push(panic.to_string());
            }
        }));
    });
}

/// Logs the messages that have been stored since the last call.
pub(super) fn log_deferred_messages() {
    let messages = DEFERRED_MESSAGES.lock().map(|mut messages| std::mem::take(&mut *messages));
    for message in messages.unwrap_or_default() {
        warn!("the loop's thread {message}");
    }
}
