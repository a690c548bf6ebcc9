//! FlightGear's generic protocol, in its ASCII form.
//!
//! An XML file, which `protocol_file` parses, lists the fields of a record in each direction.
//! FlightGear calls the description of a field a chunk. On the line, a field is identified by its
//! position alone.

mod codec;
mod nodes;
mod resolve;

use codec::GenericCodec;
use ironbird_world::config::KeyError;
use resolve::Resolver;
use tracing::warn;

use super::protocol_descriptor::{BuiltProtocol, ProtocolDescriptor, ProtocolSetup};

pub(super) const DESCRIPTOR: ProtocolDescriptor = ProtocolDescriptor {
    specific_keys: &["file"],
    ..ProtocolDescriptor::basic("flightgear", build)
};

fn build(setup: ProtocolSetup<'_>) -> Result<BuiltProtocol, KeyError> {
    let Some(definition) = setup.definition else {
        return Err(KeyError::here("this table needs the key `file`, the protocol's XML"));
    };
    let role = setup.wiring.role(setup.role)?;
    let mut resolver = Resolver::new(setup.wiring.flown_by(role), &setup.wiring.directory);
    let mut inputs = setup.inputs;
    let input_names = resolver.resolve_inputs(&definition.input, &mut inputs, &setup.contacts)?;
    let output_fields = resolver.resolve_outputs(&definition.output, &setup.outputs)?;
    if !resolver.unmapped_nodes.is_empty() {
        warn!(
            "{}: these are ignored or sent as 0 until `inputs` or `outputs` maps them: {}",
            setup.title,
            resolver.unmapped_nodes.join(", ").escape_debug()
        );
    }
    let codec = GenericCodec::new(definition, input_names, output_fields);
    Ok(BuiltProtocol { protocol: Box::new(codec), inputs })
}
