//! The layout of the native-fdm packet, versions 24 and 25.
//!
//! Every field is big-endian and has a fixed offset. The offsets here are those of version 24. A
//! field is an `f32` unless its comment says otherwise.

pub(super) const DEFAULT_VERSION: u32 = 24;

/// The version is a `u32`.
pub(super) const VERSION: usize = 0;
/// The position is three `f64`: longitude, latitude and altitude above sea level.
pub(super) const POSITION: usize = 8;
pub(super) const HEIGHT: usize = 32;
/// The attitude is roll, pitch and heading.
pub(super) const ATTITUDE: usize = 36;
pub(super) const ANGLE_OF_ATTACK: usize = 48;
pub(super) const SIDESLIP: usize = 52;
pub(super) const EULER_RATES: usize = 56;
pub(super) const CALIBRATED_AIRSPEED: usize = 68;
pub(super) const CLIMB_RATE: usize = 72;
pub(super) const VELOCITY_NED: usize = 76;
pub(super) const VELOCITY_BODY: usize = 88;
/// The specific force is measured at the pilot.
pub(super) const SPECIFIC_FORCE: usize = 100;
pub(super) const STALL_WARNING: usize = 112;
pub(super) const SLIP_BALL: usize = 116;
/// The engines are a `u32` count, and then a `u32` state for each.
pub(super) const ENGINES: usize = 120;
pub(super) const RPM: usize = 140;
/// The engine's gauges are in US gallons an hour, °F, inHg and psi.
pub(super) const FUEL_FLOW: usize = 156;
pub(super) const EXHAUST_TEMPERATURE: usize = 188;
pub(super) const CYLINDER_TEMPERATURE: usize = 204;
pub(super) const MANIFOLD_PRESSURE: usize = 220;
pub(super) const OIL_TEMPERATURE: usize = 252;
pub(super) const OIL_PRESSURE: usize = 268;
/// The wheels are a `u32` count, and then a `u32` for each that says whether it bears weight.
pub(super) const WHEELS: usize = 304;
pub(super) const GEAR_EXTENSION: usize = 320;
/// Each wheel has a steering angle, and the nose wheel's is the first.
pub(super) const STEERING: usize = 332;
/// The time is a `u32` of seconds since 1970.
pub(super) const TIME: usize = 356;
pub(super) const VISIBILITY: usize = 364;
pub(super) const ELEVATOR: usize = 368;
pub(super) const ELEVATOR_TRIM: usize = 372;
pub(super) const LEFT_FLAP: usize = 376;
pub(super) const RIGHT_FLAP: usize = 380;
pub(super) const LEFT_AILERON: usize = 384;
pub(super) const RIGHT_AILERON: usize = 388;
pub(super) const RUDDER: usize = 392;
pub(super) const NOSE_WHEEL: usize = 396;
const END: usize = 408;

/// Version 25 says this much more about the tanks, which come just before the wheels.
const EXTRA_TANK_BYTES: usize = 144;

pub(super) const WORD_BYTES: usize = 4;
pub(super) const MAX_ENGINES: u32 = 4;
pub(super) const MAX_WHEELS: u32 = 3;
/// The state of an engine that is running.
pub(super) const ENGINE_RUNNING: u32 = 2;

/// Where one of the fields above is in a packet of this version.
pub(super) fn offset_in(version: u32, field: usize) -> usize {
    if version == 25 && field >= WHEELS { field + EXTRA_TANK_BYTES } else { field }
}

pub(super) fn packet_bytes(version: u32) -> usize {
    offset_in(version, END)
}
