//! The registry of the built-in kinds of connection.

use crate::descriptor::Descriptor;
use crate::{cluster, dis, flightgear, formation, head_tracker, hla, joystick, jsbsim, serial};

/// Every top-level section that is a connection. Connections start in this order.
pub const CONNECTION_KINDS: &[&Descriptor] = &[
    &joystick::DESCRIPTOR,
    &serial::DESCRIPTOR,
    &dis::DESCRIPTOR,
    &hla::DESCRIPTOR,
    &flightgear::DESCRIPTOR,
    &jsbsim::DESCRIPTOR,
    &head_tracker::DESCRIPTOR,
    &Descriptor::DEFAULT,
    &formation::DESCRIPTOR,
    &cluster::DESCRIPTOR,
];
