//! The functions of the C interface, in the order of the header.
//!
//! Exporting them unmangled is sound, because the prefix `ironbird_` keeps their names apart from
//! those of any other library.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;
use std::time::Duration;

use ironbird_bus::{AttachError, Client, ClientId, Delivery, Health, MappingGuard, Subscription};
use ironbird_world::message::Handling;
use ironbird_world::swarm::SwarmInfo;
use serde_json::{Number, Value};

use crate::failure::{Failure, c_string, last_message, to_status, to_value_or_status};
use crate::pointers::{
    ClientHandle, ClientPointer, DroneBuffer, StringPointer, UserPointer, non_null,
};
use crate::types::ironbird_handling::{IRONBIRD_EATEN, IRONBIRD_HANDLED};
use crate::types::ironbird_health::{IRONBIRD_GONE, IRONBIRD_LIVE, IRONBIRD_STALE};
use crate::types::ironbird_status::IRONBIRD_TIMEOUT;
use crate::types::{ironbird_frame, ironbird_handler, ironbird_swarm};

const SET_TIMEOUT: Duration = Duration::from_secs(2);
/// The number that a handler gets in place of a client slot, when the sender is the loop.
const LOOP_SLOT: c_int = -1;

/// Says why this thread's last failing call failed.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_error() -> *const c_char {
    last_message()
}

/// Takes a client slot (seat) on a bus, and waits up to timeout_s for a backend to appear. A null
/// bus means $IRONBIRD_BUS, or else "default".
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_attach(
    bus: StringPointer,
    timeout_s: f64,
    client: Option<&mut MaybeUninit<Box<ClientHandle>>>,
) -> c_int {
    to_status(|| {
        let default_name = std::env::var("IRONBIRD_BUS").unwrap_or("default".into());
        let name = if bus.is_null() { &default_name } else { bus.to_str()? };
        let bus_name = name.parse().map_err(Failure::invalid)?;
        let attached = Client::attach_within(&bus_name, timeout(timeout_s))?;
        non_null(client)?.write(Box::new(ClientHandle::new(attached)));
        Ok(())
    })
}

/// Gives up the client's slot and frees the client. It does nothing if client is null.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_detach(client: Option<Box<ClientHandle>>) {
    drop(client);
}

/// Returns an ironbird_health.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_health(client: ClientPointer<'_>) -> c_int {
    to_value_or_status(|| {
        let health = match client.borrow()?.health() {
            Health::Live => IRONBIRD_LIVE,
            Health::Stale => IRONBIRD_STALE,
            Health::Gone => IRONBIRD_GONE,
        };
        Ok(health as c_int)
    })
}

/// Makes ironbird_wait return this often, instead of for every frame.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_set_rate(client: ClientPointer<'_>, rate_hz: f64) -> c_int {
    to_status(|| {
        let mut client = client.borrow_mut()?;
        if rate_hz.is_nan() || rate_hz <= 0.0 {
            return Err(Failure::invalid("the rate must be above 0"));
        }
        client.set_rate(rate_hz);
        Ok(())
    })
}

/// Sleeps until a new frame is due. If the backend is restarted, the client moves to the new one.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_wait(client: ClientPointer<'_>, timeout_s: f64) -> c_int {
    to_status(|| {
        let mut client = client.borrow_mut()?;
        if client.wait(timeout(timeout_s)) {
            return Ok(());
        }
        // If a new backend is there and cannot be joined, the reason says more than a time-out.
        match client.reattach() {
            Ok(()) | Err(AttachError::NoBackend(_)) => {
                Err(Failure { status: IRONBIRD_TIMEOUT, message: "no frame came".into() })
            }
            Err(error) => Err(error.into()),
        }
    })
}

/// Pins the newest frame, for as long as you like. Until ironbird_frame_end, the entities do not
/// change, and every property that you get is of that frame.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_frame_begin(
    client: ClientPointer<'_>,
    frame: Option<&mut MaybeUninit<ironbird_frame>>,
) -> c_int {
    to_status(|| {
        let client = client.borrow()?;
        // This is checked first, so that a call which fails does not leave the frame held.
        let frame = non_null(frame)?;
        let held = client.hold_frame()?;
        frame.write(ironbird_frame {
            instance: client.instance(),
            sequence: held.info.sequence,
            deadline_ns: held.info.deadline_ns,
            entity_count: held.entities.len(),
            entities: held.entities.cast(),
        });
        Ok(())
    })
}

/// Releases the frame that ironbird_frame_begin has pinned. Its entities must not be read any more.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_frame_end(client: ClientPointer<'_>) -> c_int {
    to_status(|| {
        client.borrow()?.release_frame();
        Ok(())
    })
}

/// Copies the swarm with this name, which is "show" for the show. It also copies the swarm's drones,
/// but no more than room of them. drones may be null.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_swarm_copy(
    client: ClientPointer<'_>,
    name: StringPointer,
    swarm: Option<&mut MaybeUninit<ironbird_swarm>>,
    drones: DroneBuffer,
    room: usize,
) -> c_int {
    to_status(|| {
        let name = name.to_str()?;
        let found = client.borrow()?.with_swarms(|swarms| {
            let found = swarms.iter().find(|candidate| candidate.info.name.as_str() == name)?;
            drones.fill(found.drones, room);
            Some(*found.info)
        })?;
        let Some(info) = found else {
            return Err(Failure::invalid(format!("there is no swarm `{}`", name.escape_debug())));
        };
        // SAFETY: `layout_checks.rs` shows that the two structs have the same layout, and any bits
        // are valid in every field of the C struct.
        let info = unsafe { std::mem::transmute::<SwarmInfo, ironbird_swarm>(info) };
        non_null(swarm)?.write(info);
        Ok(())
    })
}

/// Gets a number. A path is a property, NAME.data.KEY or attribute.KEY. A switch is 0 or 1.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_get(
    client: ClientPointer<'_>,
    path: StringPointer,
    value: Option<&mut MaybeUninit<f64>>,
) -> c_int {
    to_status(|| {
        let number = client.borrow()?.number(path.to_str()?)?;
        non_null(value)?.write(number);
        Ok(())
    })
}

/// Sets a path to a number, or a switch to 0 or 1. It returns once the loop has applied the value,
/// and waits up to 2 s for that.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_set(
    client: ClientPointer<'_>,
    path: StringPointer,
    value: f64,
) -> c_int {
    to_status(|| {
        let number =
            Number::from_f64(value).ok_or_else(|| Failure::invalid("the value is not finite"))?;
        client.borrow()?.set(path.to_str()?, number, SET_TIMEOUT)?;
        Ok(())
    })
}

/// Works as ironbird_set, for a value of any type that is given as JSON.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_set_json(
    client: ClientPointer<'_>,
    path: StringPointer,
    json: StringPointer,
) -> c_int {
    to_status(|| {
        client.borrow()?.set(path.to_str()?, json.parse_json::<Value>()?, SET_TIMEOUT)?;
        Ok(())
    })
}

/// Gives a JSON object with the value of each path that matches the pattern. The text lasts until
/// this client's next call of ironbird_get_json or ironbird_describe.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_get_json(
    client: ClientPointer<'_>,
    pattern: StringPointer,
    json: Option<&mut MaybeUninit<*const c_char>>,
) -> c_int {
    to_status(|| {
        let borrowed = client.borrow()?;
        let pattern = pattern.to_str()?;
        // A wildcard may well match nothing yet, but a plain path that matches nothing is a mistake.
        let values = if pattern.contains('*') {
            borrowed.values(&[pattern])?
        } else {
            borrowed.get(pattern)?
        };
        let text = client.keep_json(values)?;
        non_null(json)?.write(text);
        Ok(())
    })
}

/// Gives a JSON object with the type, unit and description of each path that matches the pattern.
/// The text lasts until this client's next call of ironbird_get_json or ironbird_describe.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_describe(
    client: ClientPointer<'_>,
    pattern: StringPointer,
    json: Option<&mut MaybeUninit<*const c_char>>,
) -> c_int {
    to_status(|| {
        let descriptions = client.borrow()?.describe(pattern.to_str()?)?;
        let text = client.keep_json(descriptions)?;
        non_null(json)?.write(text);
        Ok(())
    })
}

/// Sends a message whose fields are a JSON object. It never waits.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_send(
    client: ClientPointer<'_>,
    name: StringPointer,
    json: StringPointer,
) -> c_int {
    to_status(|| {
        client.borrow()?.send_json(name.to_str()?, json.parse_json()?)?;
        Ok(())
    })
}

/// Works as ironbird_send, but waits until the loop has taken the message. It fails if the message
/// was refused.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_request(
    client: ClientPointer<'_>,
    name: StringPointer,
    json: StringPointer,
    timeout_s: f64,
) -> c_int {
    to_status(|| {
        client.borrow()?.request_json(name.to_str()?, json.parse_json()?, timeout(timeout_s))?;
        Ok(())
    })
}

/// Calls handler, with user, for each message whose name matches the pattern. Handlers run in the
/// order of their subscription, until one eats the message. They run at once for this client's
/// messages, and in ironbird_dispatch for those of others.
///
/// id gets a number for ironbird_unsubscribe, and may be null.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_subscribe(
    client: ClientPointer<'_>,
    pattern: StringPointer,
    handler: ironbird_handler,
    user: UserPointer,
    id: Option<&mut MaybeUninit<u64>>,
) -> c_int {
    to_status(|| {
        non_null(handler)?;
        let Subscription(number) =
            client.borrow()?.subscribe(pattern.to_str()?, move |_, delivery| {
                call_handler(handler, &user, delivery)
            })?;
        if let Some(id) = id {
            id.write(number);
        }
        Ok(())
    })
}

/// Removes the handler to which ironbird_subscribe gave this id.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_unsubscribe(client: ClientPointer<'_>, id: u64) -> c_int {
    to_status(|| {
        client.borrow()?.unsubscribe(Subscription(id));
        Ok(())
    })
}

/// Runs the handlers for all that others have sent. lost gets the number of journal entries that
/// were overwritten before this call, and may be null.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_dispatch(
    client: ClientPointer<'_>,
    lost: Option<&mut MaybeUninit<u64>>,
) -> c_int {
    to_status(|| {
        let lost_entries = client.borrow()?.dispatch()?;
        if let Some(lost) = lost {
            lost.write(lost_entries);
        }
        Ok(())
    })
}

/// Keeps the memory of the present backend's frames readable, though not unchanging, after the
/// client has left it. This is for bindings to languages with a garbage collector.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_mapping_keep(client: ClientPointer<'_>) -> Option<Box<MappingGuard>> {
    let client = client.borrow().ok()?;
    Some(Box::new(client.keep_mapped()))
}

/// Ends what ironbird_mapping_keep began. It does nothing if mapping is null.
#[unsafe(no_mangle)]
pub extern "C" fn ironbird_mapping_drop(mapping: Option<Box<MappingGuard>>) {
    drop(mapping);
}

/// A time-out that is negative, or not a number, waits for ever.
fn timeout(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

/// Hands a message to a handler that is written in C.
fn call_handler(
    handler: ironbird_handler,
    user: &UserPointer,
    delivery: &Delivery<'_>,
) -> Handling {
    let Some(handler) = handler else { return Handling::Ignored };
    let Ok(fields) = delivery.packet.to_json() else { return Handling::Ignored };
    let name = c_string(delivery.packet.name());
    let json = c_string(&Value::Object(fields).to_string());
    let is_from_loop = delivery.sender == ClientId::LOOP;
    let slot = if is_from_loop { LOOP_SLOT } else { delivery.sender.seat().into() };
    // SAFETY: the caller gave this function for this pointer, and both strings outlast the call.
    let answer = unsafe { handler(user.as_ptr(), name.as_ptr(), json.as_ptr(), slot) };
    if answer == IRONBIRD_EATEN as c_int {
        Handling::Eaten
    } else if answer == IRONBIRD_HANDLED as c_int {
        Handling::Handled
    } else {
        Handling::Ignored
    }
}
