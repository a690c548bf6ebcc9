//! The C interface to the bus. `include/ironbird.h` documents each function.
//!
//! C's pointers arrive as `Option<&T>` and [`Text`], which have the same form. So null is an error
//! and not a crash, and that any other pointer is good is the one promise that the caller makes.

#![allow(unsafe_code, reason = "the C interface")]
#![allow(missing_docs, reason = "the header is the documentation")]

mod status;

use std::cell::{Ref, RefCell, RefMut};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::time::Duration;

use ironbird_bus::{AttachError, Client, ClientId, Delivery, Health, Mapped, Subscription};
use ironbird_world::entity::EntityState;
use ironbird_world::message::Handling;
use ironbird_world::swarm::{Drone, SwarmInfo};
use serde_json::{Map, Value};
use status::{Fault, Status, c_string, guard, invalid};

const OK: c_int = 0;
const SET_PATIENCE: Duration = Duration::from_secs(2);

/// `ironbird_client`. The cell turns a call that a handler may not make into an error.
pub struct Handle {
    client: RefCell<Client>,
    json: RefCell<CString>,
}

#[repr(C)]
pub struct Frame {
    instance: u64,
    sequence: u64,
    deadline_ns: u64,
    entity_count: usize,
    entities: *const EntityState,
}

/// A `const char *`. Only C can make one.
#[repr(transparent)]
pub struct Text(*const c_char);

/// An `ironbird_drone *` to write to. Only C can make one.
#[repr(transparent)]
pub struct Drones(*mut Drone);

impl Drones {
    fn fill(&self, drones: &[Drone], room: usize) {
        if !self.0.is_null() {
            // SAFETY: the header asks for room for that many, which cannot be in the bus's own memory.
            unsafe { self.0.copy_from_nonoverlapping(drones.as_ptr(), drones.len().min(room)) };
        }
    }
}

/// The `void *user` of a handler.
#[repr(transparent)]
pub struct User(*mut c_void);

// SAFETY: it is only handed back to the caller's own handler, on the thread that has the client.
unsafe impl Send for User {}

type Handler = unsafe extern "C" fn(*mut c_void, *const c_char, *const c_char, c_int) -> c_int;
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

impl Text {
    fn get(&self) -> Result<&str, Fault> {
        if self.0.is_null() {
            return Err(invalid("a string is null"));
        }
        // SAFETY: the header asks for a string that ends with a zero and outlasts the call.
        unsafe { CStr::from_ptr(self.0) }.to_str().map_err(invalid)
    }

    fn json<T: serde::de::DeserializeOwned>(&self) -> Result<T, Fault> {
        serde_json::from_str(self.get()?).map_err(|error| invalid(format!("bad JSON: {error}")))
    }
}

fn present<T>(pointer: Option<T>) -> Result<T, Fault> {
    pointer.ok_or_else(|| invalid("a pointer is null"))
}

fn client(handle: Option<&Handle>) -> Result<Ref<'_, Client>, Fault> {
    present(handle)?.client.try_borrow().map_err(|_| invalid("the client is in use"))
}

fn client_mut(handle: Option<&Handle>) -> Result<RefMut<'_, Client>, Fault> {
    present(handle)?
        .client
        .try_borrow_mut()
        .map_err(|_| invalid("a handler may not make this call"))
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

fn put<T>(out: Out<'_, T>, value: T) -> Result<c_int, Fault> {
    present(out)?.write(value);
    Ok(OK)
}

fn put_json(
    handle: Option<&Handle>,
    out: Out<'_, *const c_char>,
    object: Map<String, Value>,
) -> Result<c_int, Fault> {
    let mut json = present(handle)?.json.borrow_mut();
    *json = c_string(&Value::Object(object).to_string());
    put(out, json.as_ptr())
}

/// Exports functions under their own names, with their errors and panics turned into a status.
macro_rules! export {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $body:block)+) => {$(
        // SAFETY: the `ironbird_` prefix keeps the name from any other library's.
        #[unsafe(no_mangle)]
        pub extern "C" fn $name($($argument: $type),*) -> c_int {
            guard(|| $body)
        }
    )+};
}

export! {
    fn ironbird_attach(bus: Text, timeout_s: f64, out: Out<'_, Box<Handle>>) {
        let usual = std::env::var("IRONBIRD_BUS").unwrap_or("default".into());
        let name = if bus.0.is_null() { &usual } else { bus.get()? };
        let client = Client::attach_within(&name.parse().map_err(invalid)?, duration(timeout_s))?;
        put(out, Box::new(Handle { client: client.into(), json: RefCell::default() }))
    }

    fn ironbird_health(handle: Option<&Handle>) {
        Ok(match client(handle)?.health() {
            Health::Live => 0,
            Health::Stale => 1,
            Health::Gone => 2,
        })
    }

    fn ironbird_set_rate(handle: Option<&Handle>, rate_hz: f64) {
        let rate_hz = Some(rate_hz).filter(|&rate_hz| rate_hz > 0.0);
        client_mut(handle)?.set_rate(rate_hz.ok_or_else(|| invalid("the rate must be above 0"))?);
        Ok(OK)
    }

    fn ironbird_wait(handle: Option<&Handle>, timeout_s: f64) {
        let mut client = client_mut(handle)?;
        if client.wait(duration(timeout_s)) {
            return Ok(OK);
        }
        match client.reattach() {
            Ok(()) | Err(AttachError::NoBackend(_)) => Err(Fault(Status::Timeout, "no frame came".into())),
            Err(error) => Err(error.into()),
        }
    }

    fn ironbird_frame_begin(handle: Option<&Handle>, out: Out<'_, Frame>) {
        let client = client(handle)?;
        let out = present(out)?;
        let frame = client.hold_frame()?;
        out.write(Frame {
            instance: client.instance(),
            sequence: frame.info.sequence,
            deadline_ns: frame.info.deadline_ns,
            entity_count: frame.entities.len(),
            entities: frame.entities.cast(),
        });
        Ok(OK)
    }

    fn ironbird_frame_end(handle: Option<&Handle>) {
        client(handle)?.release_frame();
        Ok(OK)
    }

    fn ironbird_swarm_copy(
        handle: Option<&Handle>, name: Text, out: Out<'_, SwarmInfo>, drones: Drones, room: usize
    ) {
        let name = name.get()?;
        let info = client(handle)?.with_swarms(|swarms| {
            let swarm = swarms.iter().find(|swarm| swarm.info.name.as_str() == name)?;
            drones.fill(swarm.drones, room);
            Some(*swarm.info)
        })?;
        put(out, info.ok_or_else(|| invalid(format!("there is no swarm `{}`", name.escape_debug())))?)
    }

    fn ironbird_get(handle: Option<&Handle>, path: Text, out: Out<'_, f64>) {
        put(out, client(handle)?.number(path.get()?)?)
    }

    fn ironbird_get_json(handle: Option<&Handle>, pattern: Text, out: Out<'_, *const c_char>) {
        let (client, pattern) = (client(handle)?, pattern.get()?);
        // A wildcard may well fit nothing yet; a plain path that does is a mistake.
        let values = if pattern.contains('*') { client.values(&[pattern])? } else { client.get(pattern)? };
        put_json(handle, out, values)
    }

    fn ironbird_describe(handle: Option<&Handle>, pattern: Text, out: Out<'_, *const c_char>) {
        put_json(handle, out, client(handle)?.describe(pattern.get()?)?)
    }

    fn ironbird_set(handle: Option<&Handle>, path: Text, value: f64) {
        let number = serde_json::Number::from_f64(value).ok_or_else(|| invalid("the value is not finite"))?;
        Ok(client(handle)?.set(path.get()?, number, SET_PATIENCE).map(|()| OK)?)
    }

    fn ironbird_set_json(handle: Option<&Handle>, path: Text, json: Text) {
        Ok(client(handle)?.set(path.get()?, json.json::<Value>()?, SET_PATIENCE).map(|()| OK)?)
    }

    fn ironbird_send(handle: Option<&Handle>, name: Text, json: Text) {
        Ok(client(handle)?.send_json(name.get()?, json.json()?).map(|()| OK)?)
    }

    fn ironbird_request(handle: Option<&Handle>, name: Text, json: Text, timeout_s: f64) {
        Ok(client(handle)?.request_json(name.get()?, json.json()?, duration(timeout_s)).map(|_| OK)?)
    }

    fn ironbird_subscribe(
        handle: Option<&Handle>,
        pattern: Text,
        handler: Option<Handler>,
        user: User,
        id: Out<'_, u64>
    ) {
        let handler = present(handler)?;
        let call = move |_: &Client, delivery: &Delivery<'_>| call(handler, &user, delivery);
        let Subscription(number) = client(handle)?.subscribe(pattern.get()?, call)?;
        put(id, number).or(Ok(OK))
    }

    fn ironbird_unsubscribe(handle: Option<&Handle>, id: u64) {
        client(handle)?.unsubscribe(Subscription(id));
        Ok(OK)
    }

    fn ironbird_dispatch(handle: Option<&Handle>, lost: Out<'_, u64>) {
        let count = client(handle)?.dispatch()?;
        put(lost, count).or(Ok(OK))
    }
}

fn call(handler: Handler, user: &User, delivery: &Delivery<'_>) -> Handling {
    let Ok(fields) = delivery.packet.to_json() else { return Handling::Ignored };
    let (name, json) =
        (c_string(delivery.packet.name()), c_string(&Value::Object(fields).to_string()));
    let seat = if delivery.sender == ClientId::LOOP { -1 } else { delivery.sender.seat().into() };
    // SAFETY: the caller gave this function for this pointer, and both strings outlast the call.
    match unsafe { handler(user.0, name.as_ptr(), json.as_ptr(), seat) } {
        1 => Handling::Handled,
        2 => Handling::Eaten,
        _ => Handling::Ignored,
    }
}

// SAFETY: here and below, the `ironbird_` prefix keeps the name from any other library's.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_error() -> *const c_char {
    status::last_message()
}

#[unsafe(no_mangle)]
pub extern "C" fn ironbird_detach(_handle: Option<Box<Handle>>) {}

#[unsafe(no_mangle)]
pub extern "C" fn ironbird_mapping_keep(handle: Option<&Handle>) -> Option<Box<Mapped>> {
    client(handle).ok().map(|client| Box::new(client.keep_mapped()))
}

#[unsafe(no_mangle)]
pub extern "C" fn ironbird_mapping_drop(_mapping: Option<Box<Mapped>>) {}
