//! Turns Rust's errors and panics into a status and a message for the calling thread.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use ironbird_bus::{AttachError, FrameError, RequestError, SendError};

/// `enum ironbird_status`.
#[derive(Clone, Copy)]
pub(crate) enum Status {
    Timeout = -1,
    Invalid = -2,
    Refused = -3,
    NoBackend = -4,
    Full = -5,
    Version = -6,
    Failed = -7,
}

pub(crate) struct Fault(pub(crate) Status, pub(crate) String);

thread_local!(static LAST: RefCell<CString> = RefCell::default());

pub(crate) fn invalid(why: impl ToString) -> Fault {
    Fault(Status::Invalid, why.to_string())
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

pub(crate) fn last_message() -> *const c_char {
    LAST.with_borrow(|message| message.as_ptr())
}

/// Runs the body of an exported function, which gives its result if that is not just success.
pub(crate) fn guard(body: impl FnOnce() -> Result<c_int, Fault>) -> c_int {
    let panicked = |_| Err(Fault(Status::Failed, "the library panicked".into()));
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(panicked).unwrap_or_else(
        |Fault(status, why)| {
            LAST.set(c_string(&why));
            status as c_int
        },
    )
}

impl From<AttachError> for Fault {
    fn from(error: AttachError) -> Self {
        let status = match error {
            AttachError::NoBackend(_) => Status::NoBackend,
            AttachError::Full { .. } => Status::Full,
            AttachError::Version { .. } => Status::Version,
            _ => Status::Failed,
        };
        Self(status, error.to_string())
    }
}

impl From<FrameError> for Fault {
    fn from(error: FrameError) -> Self {
        Self(Status::Timeout, error.to_string())
    }
}

impl From<RequestError> for Fault {
    fn from(error: RequestError) -> Self {
        let status = match error {
            RequestError::Invalid(_) | RequestError::Send(SendError::Wire(_)) => Status::Invalid,
            RequestError::Refused { .. } | RequestError::Send(SendError::WatchOnly) => {
                Status::Refused
            }
            RequestError::Send(SendError::RingFull) => Status::Full,
            RequestError::Send(SendError::Gone) => Status::NoBackend,
            RequestError::Send(SendError::NoAnswer | SendError::NotCarriedOut)
            | RequestError::Frame(_) => Status::Timeout,
            _ => Status::Failed,
        };
        Self(status, error.to_string())
    }
}
