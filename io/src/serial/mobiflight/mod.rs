//! The protocol of MobiFlight's unmodified firmware, releases 2.x and 3.x.
//!
//! A message is a numeric id and its arguments, separated by commas and ended by a semicolon. The
//! board stores the list of its own devices, which the host reads in a handshake and never changes.

mod actuator;
mod codec;
mod command;
mod devices;
mod encoder_spin;
mod flow_control;
mod handshake;
mod incoming;
mod lcd;
mod needle;
mod session;
mod seven_segment;
mod stepper;
#[cfg(test)]
mod tests;

use codec::MobiFlightCodec;
use flow_control::FIRMWARE_BUFFER_BYTES;
use ironbird_world::config::KeyError;

use super::protocol_descriptor::{BuiltProtocol, ProtocolDescriptor, ProtocolSetup};

pub(super) const DESCRIPTOR: ProtocolDescriptor = ProtocolDescriptor {
    specific_keys: &["name"],
    has_handshake: true,
    keeps_up_with_line: false,
    default_buffer_bytes: FIRMWARE_BUFFER_BYTES,
    // A smaller buffer would make the pacer split commands, and half of one would be run as
    // another.
    min_buffer_bytes: FIRMWARE_BUFFER_BYTES,
    bootloader_baud: Some(1200),
    ..ProtocolDescriptor::basic("mobiflight", build)
};

fn build(setup: ProtocolSetup<'_>) -> Result<BuiltProtocol, KeyError> {
    let codec = MobiFlightCodec::new(setup.outputs);
    Ok(BuiltProtocol { protocol: Box::new(codec), inputs: setup.inputs })
}
