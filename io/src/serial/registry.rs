//! The list of serial protocols, and the `protocol` key that chooses one.
//!
//! To add a protocol, write a module that implements `Protocol` and has a [`ProtocolDescriptor`],
//! and add that descriptor to [`PROTOCOLS`]. `lines` is a short example.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Deserialize, Deserializer, EnumAccess, Error, VariantAccess, Visitor};

use super::protocol_descriptor::ProtocolDescriptor;

/// Every serial protocol. The first is the default.
const PROTOCOLS: &[&ProtocolDescriptor] =
    &[&super::lines::DESCRIPTOR, &super::mobiflight::DESCRIPTOR, &super::flightgear::DESCRIPTOR];

/// The names of the protocols, as the static list that serde needs for its error messages.
const NAMES: [&str; PROTOCOLS.len()] = {
    let mut names = [""; PROTOCOLS.len()];
    let mut index = 0;
    while index < PROTOCOLS.len() {
        names[index] = PROTOCOLS[index].name;
        index += 1;
    }
    names
};

/// The value of a section's `protocol` key. It is read as an enum of the protocols' names would be.
#[derive(Clone, Copy, Debug)]
pub(super) struct ProtocolChoice {
    pub(super) descriptor: &'static ProtocolDescriptor,
}

/// The first protocol that takes `key`, which is one of the keys that only some protocols take.
pub(super) fn protocol_with_key(key: &str) -> Option<&'static ProtocolDescriptor> {
    PROTOCOLS.iter().copied().find(|protocol| protocol.specific_keys.contains(&key))
}

impl Default for ProtocolChoice {
    fn default() -> Self {
        Self { descriptor: PROTOCOLS[0] }
    }
}

struct ChoiceVisitor;

impl<'de> Visitor<'de> for ChoiceVisitor {
    type Value = ProtocolChoice;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_enum<A: EnumAccess<'de>>(self, access: A) -> Result<ProtocolChoice, A::Error> {
        let (name, variant) = access.variant::<String>()?;
        let Some(descriptor) = PROTOCOLS.iter().find(|protocol| protocol.name == name) else {
            return Err(A::Error::unknown_variant(&name, &NAMES));
        };
        variant.unit_variant()?;
        Ok(ProtocolChoice { descriptor })
    }
}

impl<'de> Deserialize<'de> for ProtocolChoice {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_enum("ProtocolChoice", &NAMES, ChoiceVisitor)
    }
}

impl JsonSchema for ProtocolChoice {
    fn schema_name() -> Cow<'static, str> {
        "ProtocolChoice".into()
    }

    fn json_schema(_generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "enum": NAMES.as_slice() })
    }
}
