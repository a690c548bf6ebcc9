//! Compile-time checks that the C types are laid out as the Rust types whose bytes they are given.

use std::mem::offset_of;

use ironbird_world::entity::{Damage, EntityKind, EntityState};
use ironbird_world::message::Handling;
use ironbird_world::swarm::{Drone, SwarmInfo};

use crate::types::ironbird_damage::*;
use crate::types::ironbird_handling::*;
use crate::types::ironbird_kind::*;
use crate::types::{
    IRONBIRD_HALTED, IRONBIRD_REMOVED, ironbird_drone, ironbird_entity, ironbird_swarm,
};

/// Checks that two structs have the same size, alignment and fields, each at the same offset. The
/// `plain` fields must have the same type too. The `wrapped` ones have a newtype in Rust.
macro_rules! assert_same_layout {
    ($c:ident == $rust:ident, wrapped: [$($wrapped:ident),*], plain: [$($plain:ident),*]) => {
        const _: () = {
            assert!(size_of::<$c>() == size_of::<$rust>());
            assert!(align_of::<$c>() == align_of::<$rust>());
            $(assert!(offset_of!($c, $wrapped) == offset_of!($rust, $wrapped));)*
            $(assert!(offset_of!($c, $plain) == offset_of!($rust, $plain));)*
        };
        // This never runs. It compiles only if every field is listed, and the plain types agree.
        const _: fn($c, $rust) -> $c = |c, rust| {
            let $rust { $($wrapped: _,)* $($plain,)* } = rust;
            let $c { $($wrapped,)* $($plain: _,)* } = c;
            $c { $($wrapped,)* $($plain,)* }
        };
    };
}

/// Checks that each C constant has the value of a Rust one.
macro_rules! assert_same_values {
    ($($c:ident == $rust:expr,)+) => {
        $(const _: () = assert!($c as i64 == $rust as i64);)+
    };
}

assert_same_layout!(
    ironbird_entity == EntityState,
    wrapped: [name, display_name, id, parent],
    plain: [
        schema, first_value, flags, kind, damage, dis_type, position_ecef_m, velocity_ecef_mps,
        acceleration_ecef_mps2, ecef_from_body, body_rates_radps
    ]
);

assert_same_layout!(
    ironbird_drone == Drone,
    wrapped: [],
    plain: [position_ned_m, velocity_ned_mps, ned_from_body, battery, light, status]
);

assert_same_layout!(
    ironbird_swarm == SwarmInfo,
    wrapped: [name],
    plain: [first, count, time_s, origin_ecef_m, ecef_from_ned, centre_ned_m, radius_m]
);

assert_same_values! {
    IRONBIRD_HALTED == EntityState::HALTED,
    IRONBIRD_REMOVED == EntityState::REMOVED,
    IRONBIRD_IGNORED == Handling::Ignored,
    IRONBIRD_HANDLED == Handling::Handled,
    IRONBIRD_EATEN == Handling::Eaten,
    IRONBIRD_OBJECT == EntityKind::Object,
    IRONBIRD_FIXED_WING == EntityKind::FixedWing,
    IRONBIRD_MULTIROTOR == EntityKind::Multirotor,
    IRONBIRD_GROUND_VEHICLE == EntityKind::GroundVehicle,
    IRONBIRD_BALLISTIC == EntityKind::Ballistic,
    IRONBIRD_UNDAMAGED == Damage::None,
    IRONBIRD_SLIGHT == Damage::Slight,
    IRONBIRD_MODERATE == Damage::Moderate,
    IRONBIRD_DESTROYED == Damage::Destroyed,
}

// The header gives these bits as numbers, in its comment on a drone's status.
const _: () = assert!(Drone::ON_GROUND == 1 && Drone::SATURATED == 2 && Drone::CRASHED == 4);
