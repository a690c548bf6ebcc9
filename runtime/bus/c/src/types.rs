//! The types and constants of the C interface, under their C names.

#![allow(non_camel_case_types, reason = "these are the names in the header")]

use std::ffi::{c_char, c_int, c_void};

/// The bit in an entity's flags that says it is frozen, crashed or diverged, whatever its velocity.
pub const IRONBIRD_HALTED: u32 = 1;
/// The bit in an entity's flags that says it has left. Among many entities of other simulators,
/// its record stays in the frames for a moment.
pub const IRONBIRD_REMOVED: u32 = 2;

/// What a function returns. Every failure is negative.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum ironbird_status {
    /// The call has succeeded.
    IRONBIRD_OK = 0,
    /// No frame, or no answer, came in time.
    IRONBIRD_TIMEOUT = -1,
    /// A name, value or argument is wrong.
    IRONBIRD_INVALID = -2,
    /// The loop refused the message.
    IRONBIRD_REFUSED = -3,
    /// No backend is running, or it has ended.
    IRONBIRD_NO_BACKEND = -4,
    /// Every client slot (seat) is taken, or this client's ring is full.
    IRONBIRD_FULL = -5,
    /// The backend has another layout version.
    IRONBIRD_VERSION = -6,
    /// The call has failed for any other reason.
    IRONBIRD_FAILED = -7,
}

/// Whether the newest frame is up to date.
#[repr(C)]
pub enum ironbird_health {
    /// Frames are arriving.
    IRONBIRD_LIVE = 0,
    /// The backend exists, but has stopped publishing.
    IRONBIRD_STALE = 1,
    /// The backend has ended or died.
    IRONBIRD_GONE = 2,
}

/// What a handler has done with a message.
#[repr(C)]
pub enum ironbird_handling {
    /// The message was of no interest to the handler.
    IRONBIRD_IGNORED = 0,
    /// The handler acted on the message, and later handlers get it too.
    IRONBIRD_HANDLED = 1,
    /// The handler acted on the message, and no later handler gets it.
    IRONBIRD_EATEN = 2,
}

/// The values of an entity's kind.
#[allow(missing_docs, reason = "the names say it all")]
#[repr(C)]
pub enum ironbird_kind {
    IRONBIRD_OBJECT = 0,
    IRONBIRD_FIXED_WING = 1,
    IRONBIRD_MULTIROTOR = 2,
    IRONBIRD_GROUND_VEHICLE = 3,
    IRONBIRD_BALLISTIC = 4,
}

/// The values of an entity's damage.
#[allow(missing_docs, reason = "the names say it all")]
#[repr(C)]
pub enum ironbird_damage {
    IRONBIRD_UNDAMAGED = 0,
    IRONBIRD_SLIGHT = 1,
    IRONBIRD_MODERATE = 2,
    IRONBIRD_DESTROYED = 3,
}

/// One entity, as it lies in shared memory. Body axes are x forward, y right and z down.
#[repr(C)]
pub struct ironbird_entity {
    /// The name in paths. A name that fills its array has no zero, so print it with "%.48s".
    pub name: [c_char; 48],
    /// The name that is shown to people. It too has no zero if it fills its array.
    pub display_name: [c_char; 48],
    /// The number by which messages refer to the entity.
    pub id: u32,
    /// The id of the entity that this one belongs to, or 0 for none.
    pub parent: u32,
    /// The number of the bus's property list that describes the entity's values.
    pub schema: u32,
    /// The index of the entity's first value among the frame's values.
    pub first_value: u32,
    /// The status bits IRONBIRD_HALTED and IRONBIRD_REMOVED.
    pub flags: u32,
    /// An ironbird_kind.
    pub kind: u16,
    /// An ironbird_damage.
    pub damage: u16,
    /// The entity's type in DIS: kind, domain, country, category, subcategory, specific, extra, 0.
    pub dis_type: [u16; 8],
    /// The position of the centre of gravity.
    pub position_ecef_m: [f64; 3],
    /// The velocity relative to the Earth.
    pub velocity_ecef_mps: [f64; 3],
    /// The acceleration relative to the Earth.
    pub acceleration_ecef_mps2: [f64; 3],
    /// The attitude, as a unit quaternion: x, y, z, w.
    pub ecef_from_body: [f64; 4],
    /// The roll, pitch and yaw rates, relative to the Earth.
    pub body_rates_radps: [f64; 3],
}

/// A frame that ironbird_frame_begin has pinned.
#[repr(C)]
pub struct ironbird_frame {
    /// A number that differs for every run of the backend.
    pub instance: u64,
    /// The number of the frame among those published, from 1.
    pub sequence: u64,
    /// When the frame was due, on CLOCK_MONOTONIC.
    pub deadline_ns: u64,
    /// How many entities the frame has.
    pub entity_count: usize,
    /// The entities in shared memory, in rising order of id.
    pub entities: *const ironbird_entity,
}

/// One drone of a swarm or of the show. Vectors are north, east and down at its swarm's origin.
#[repr(C)]
pub struct ironbird_drone {
    /// The position, from the swarm's origin.
    pub position_ned_m: [f32; 3],
    /// The velocity over the ground.
    pub velocity_ned_mps: [f32; 3],
    /// The attitude, as a unit quaternion: x, y, z, w.
    pub ned_from_body: [f32; 4],
    /// The share of the battery's charge that is left.
    pub battery: f32,
    /// The light's red, green and blue.
    pub light: [u8; 3],
    /// Status bits: 1 for on the ground, 2 for saturated, and 4 for crashed.
    pub status: u8,
}

/// A swarm or the show, without its drones.
#[repr(C)]
pub struct ironbird_swarm {
    /// The swarm's name. It has no zero if it fills its array.
    pub name: [c_char; 16],
    /// How many drones the swarms before this one have.
    pub first: u32,
    /// How many drones this swarm has.
    pub count: u32,
    /// The time that the drones are at, as sim.time_s counts.
    pub time_s: f64,
    /// The origin of the drones' positions.
    pub origin_ecef_m: [f64; 3],
    /// The axes at the origin, as a unit quaternion: x, y, z, w.
    pub ecef_from_ned: [f64; 4],
    /// The centre of the sphere that a camera should show.
    pub centre_ned_m: [f32; 3],
    /// The radius of that sphere.
    pub radius_m: f32,
}

/// A handler gets a message's name, its fields as a JSON object, and the number of its sender's
/// client slot (seat), which is -1 for the loop. It returns an ironbird_handling.
///
/// It may call any function here except ironbird_wait, ironbird_set_rate and ironbird_detach.
/// Inside a handler, ironbird_dispatch does nothing.
pub type ironbird_handler = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        name: *const c_char,
        json: *const c_char,
        seat: c_int,
    ) -> c_int,
>;
