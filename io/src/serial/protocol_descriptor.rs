//! What the rest of the serial module knows about a protocol, and how it builds one for a section.

use std::collections::BTreeMap;

use ironbird_world::config::KeyError;

use super::output::NamedOutput;
use super::protocol::Protocol;
use super::protocol_file::Definition;
use crate::mapping::MappingKeys;
use crate::wiring::Wiring;

/// The size of an Arduino's receive buffer.
const DEFAULT_BUFFER_BYTES: usize = 64;
const MIN_BUFFER_BYTES: usize = 8;

/// Builds a protocol's codec for one section.
pub(super) type BuildProtocol = fn(ProtocolSetup<'_>) -> Result<BuiltProtocol, KeyError>;

/// Describes one serial protocol.
#[derive(Debug)]
pub(super) struct ProtocolDescriptor {
    /// The value of the `protocol` key that chooses this protocol.
    pub(super) name: &'static str,
    /// Which of the keys that only some protocols take are valid with this one.
    pub(super) specific_keys: &'static [&'static str],
    /// Whether the board identifies itself and lists its inputs when it is asked. If it does, the
    /// section's `serial` key is the board's own serial number and not its USB device's.
    pub(super) has_handshake: bool,
    /// Whether the board sends only the inputs that the section maps, so that any other name is
    /// counted as a mistake.
    pub(super) sends_only_mapped_inputs: bool,
    /// Whether the baud rate alone limits how often the outputs can change. Otherwise the firmware
    /// is slower than its line, by an amount that only a run can measure.
    pub(super) keeps_up_with_line: bool,
    /// The size of the board's receive buffer, unless the section gives another.
    pub(super) default_buffer_bytes: usize,
    /// The smallest receive buffer that a section may declare.
    pub(super) min_buffer_bytes: usize,
    /// A baud rate that is refused, because it would start the board's bootloader.
    pub(super) bootloader_baud: Option<u32>,
    /// Refuses the name of an input or an output that the protocol cannot carry.
    pub(super) check_name: fn(&str, ProtocolOptions) -> Result<(), KeyError>,
    pub(super) build: BuildProtocol,
}

/// The section's switches that only some protocols take.
#[derive(Clone, Copy)]
pub(super) struct ProtocolOptions {
    pub(super) checksum: bool,
    pub(super) echo: bool,
}

/// What a protocol is given to build its codec from.
pub(super) struct ProtocolSetup<'a> {
    /// What log messages call the section.
    pub(super) title: &'a str,
    pub(super) options: ProtocolOptions,
    /// The contents of the file that the section's `file` key names.
    pub(super) definition: Option<Definition>,
    /// The section's `role` key.
    pub(super) role: Option<&'a str>,
    /// The section's `inputs` table.
    pub(super) inputs: BTreeMap<String, MappingKeys>,
    /// The inputs that the section names outside `inputs`, as contacts of switches or as the shift
    /// button.
    pub(super) contacts: Vec<String>,
    pub(super) outputs: Vec<NamedOutput>,
    pub(super) wiring: &'a Wiring,
}

/// A protocol's codec for one section.
pub(super) struct BuiltProtocol {
    pub(super) protocol: Box<dyn Protocol>,
    /// The section's mappings of inputs, with any that the protocol adds by default.
    pub(super) inputs: BTreeMap<String, MappingKeys>,
}

impl ProtocolDescriptor {
    /// Describes a protocol that has no handshake, no keys of its own and no rules for names.
    pub(super) const fn basic(name: &'static str, build: BuildProtocol) -> Self {
        Self {
            name,
            specific_keys: &[],
            has_handshake: false,
            sends_only_mapped_inputs: false,
            keeps_up_with_line: true,
            default_buffer_bytes: DEFAULT_BUFFER_BYTES,
            min_buffer_bytes: MIN_BUFFER_BYTES,
            bootloader_baud: None,
            check_name: |_, _| Ok(()),
            build,
        }
    }
}
