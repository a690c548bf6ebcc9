//! Safe forms of the pointers that C passes in.
//!
//! Each has the representation of a plain pointer, and only C can make one. A null pointer is an
//! error and not a crash. That any other pointer is valid is the one promise that the caller makes.
//! `cbindgen.toml` says what the header calls each of these types.

use std::cell::{Ref, RefCell, RefMut};
use std::ffi::{CStr, CString, c_char, c_void};

use ironbird_bus::Client;
use ironbird_world::swarm::Drone;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::failure::{Failure, c_string};

/// What an `ironbird_client *` points to.
pub struct ClientHandle {
    /// A handler can call back into the library. The cell turns a call that it may not make into
    /// an error.
    client: RefCell<Client>,
    /// The text that `ironbird_get_json` or `ironbird_describe` gave last.
    last_json: RefCell<CString>,
}

impl ClientHandle {
    pub(crate) fn new(client: Client) -> Self {
        Self { client: RefCell::new(client), last_json: RefCell::default() }
    }
}

/// Turns a null pointer into an error.
pub(crate) fn non_null<T>(pointer: Option<T>) -> Result<T, Failure> {
    pointer.ok_or_else(|| Failure::invalid("a pointer is null"))
}

/// An `ironbird_client *`.
#[repr(transparent)]
pub struct ClientPointer<'a>(Option<&'a ClientHandle>);

impl ClientPointer<'_> {
    pub(crate) fn borrow(&self) -> Result<Ref<'_, Client>, Failure> {
        let cell = &non_null(self.0)?.client;
        cell.try_borrow().map_err(|_| Failure::invalid("the client is in use"))
    }

    pub(crate) fn borrow_mut(&self) -> Result<RefMut<'_, Client>, Failure> {
        let cell = &non_null(self.0)?.client;
        cell.try_borrow_mut().map_err(|_| Failure::invalid("a handler may not make this call"))
    }

    /// Keeps `object` as text in the client, in place of the last one, and returns its address.
    pub(crate) fn keep_json(&self, object: Map<String, Value>) -> Result<*const c_char, Failure> {
        let mut last_json = non_null(self.0)?.last_json.borrow_mut();
        *last_json = c_string(&Value::Object(object).to_string());
        Ok(last_json.as_ptr())
    }
}

/// A `const char *`.
#[repr(transparent)]
pub struct StringPointer(*const c_char);

impl StringPointer {
    pub(crate) fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub(crate) fn to_str(&self) -> Result<&str, Failure> {
        if self.is_null() {
            return Err(Failure::invalid("a string is null"));
        }
        // SAFETY: the header asks for a string that ends with a zero, and it outlasts the call.
        unsafe { CStr::from_ptr(self.0) }.to_str().map_err(Failure::invalid)
    }

    pub(crate) fn parse_json<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        serde_json::from_str(self.to_str()?)
            .map_err(|error| Failure::invalid(format!("bad JSON: {error}")))
    }
}

/// An `ironbird_drone *` to write to. `layout_checks.rs` ties that struct to [`Drone`].
#[repr(transparent)]
pub struct DroneBuffer(*mut Drone);

impl DroneBuffer {
    /// Copies up to `capacity` of `drones` into the buffer, unless it is null.
    pub(crate) fn fill(&self, drones: &[Drone], capacity: usize) {
        if !self.0.is_null() {
            let count = drones.len().min(capacity);
            // SAFETY: the header asks for room for `capacity` drones, and the caller's buffer
            // cannot lie in the bus's memory.
            unsafe { self.0.copy_from_nonoverlapping(drones.as_ptr(), count) };
        }
    }
}

/// The `void *user` of a handler.
#[repr(transparent)]
pub struct UserPointer(*mut c_void);

// SAFETY: the pointer is only handed back to the caller's handler, on the thread that has the client.
unsafe impl Send for UserPointer {}

impl UserPointer {
    pub(crate) fn as_ptr(&self) -> *mut c_void {
        self.0
    }
}
