//! Turns Rust's errors and panics into a status, and into a message for the calling thread.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use ironbird_bus::{AttachError, FrameError, RequestError, SendError};

use crate::types::ironbird_status::{self, *};

/// Why a call has failed.
pub(crate) struct Failure {
    pub(crate) status: ironbird_status,
    pub(crate) message: String,
}

thread_local! {
    /// The message of this thread's last failure.
    static LAST_MESSAGE: RefCell<CString> = RefCell::default();
}

impl Failure {
    pub(crate) fn invalid(message: impl ToString) -> Self {
        Self { status: IRONBIRD_INVALID, message: message.to_string() }
    }
}

/// Makes a string for C. A zero byte in `text` would end it early, so that is spelt out.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

pub(crate) fn last_message() -> *const c_char {
    LAST_MESSAGE.with_borrow(|message| message.as_ptr())
}

/// Runs the body of an exported function that returns only a status.
pub(crate) fn to_status(body: impl FnOnce() -> Result<(), Failure>) -> c_int {
    to_value_or_status(|| body().map(|()| IRONBIRD_OK as c_int))
}

/// Runs the body of an exported function that returns a value, or else a negative status. A panic
/// is caught here, because it must not unwind into C.
pub(crate) fn to_value_or_status(body: impl FnOnce() -> Result<c_int, Failure>) -> c_int {
    let failure = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(value)) => return value,
        Ok(Err(failure)) => failure,
        Err(_) => Failure { status: IRONBIRD_FAILED, message: "the library panicked".into() },
    };
    LAST_MESSAGE.set(c_string(&failure.message));
    failure.status as c_int
}

impl From<AttachError> for Failure {
    fn from(error: AttachError) -> Self {
        let status = match error {
            AttachError::NoBackend(_) => IRONBIRD_NO_BACKEND,
            AttachError::Full { .. } => IRONBIRD_FULL,
            AttachError::Version { .. } => IRONBIRD_VERSION,
            _ => IRONBIRD_FAILED,
        };
        Self { status, message: error.to_string() }
    }
}

impl From<FrameError> for Failure {
    fn from(error: FrameError) -> Self {
        Self { status: IRONBIRD_TIMEOUT, message: error.to_string() }
    }
}

impl From<RequestError> for Failure {
    fn from(error: RequestError) -> Self {
        let status = match &error {
            RequestError::Invalid(_) => IRONBIRD_INVALID,
            RequestError::Refused { .. } => IRONBIRD_REFUSED,
            RequestError::Send(send_error) => status_of_send_error(send_error),
            RequestError::Frame(_) => IRONBIRD_TIMEOUT,
            _ => IRONBIRD_FAILED,
        };
        Self { status, message: error.to_string() }
    }
}

fn status_of_send_error(error: &SendError) -> ironbird_status {
    match error {
        SendError::Wire(_) => IRONBIRD_INVALID,
        SendError::WatchOnly => IRONBIRD_REFUSED,
        SendError::RingFull => IRONBIRD_FULL,
        SendError::Gone => IRONBIRD_NO_BACKEND,
        SendError::NoAnswer | SendError::NotCarriedOut => IRONBIRD_TIMEOUT,
        _ => IRONBIRD_FAILED,
    }
}
