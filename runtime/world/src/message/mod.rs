//! Typed messages, each declared once with [`message!`](crate::message!).
//!
//! ```
//! use ironbird_world::message::{Message, Packet};
//!
//! ironbird_world::message! {
//!     /// Asks the motion platform to park.
//!     pub struct Park = "motion.park" {
//!         /// How long it may take.
//!         within_s: f64,
//!         /// Added later: older senders leave it out, older receivers skip it.
//!         reason: Option<String>,
//!     }
//! }
//!
//! let mut buffer = [0; 64];
//! let bytes = Park { within_s: 2.0, reason: None }.encode(&mut buffer).unwrap();
//! let packet = Packet::parse(bytes).unwrap();
//! assert_eq!(packet.name(), "motion.park");
//! assert_eq!(packet.decode::<Park>().unwrap().within_s, 2.0);
//! ```
//!
//! On the wire a message is CBOR: an array of its name and a map from field name to value. It
//! describes itself, so any client can show it. Neither direction allocates, unless a field's
//! own type does.

/// Declares messages, and a function `types` that describes them all.
macro_rules! builtin {
    ($($(#[doc = $doc:literal])* pub struct $type:ident = $name:literal $fields:tt)+) => {
        crate::message! { $($(#[doc = $doc])* pub struct $type = $name $fields)+ }

        pub(super) fn types() -> Vec<MessageType> {
            vec![$($type::describe()),+]
        }
    };
}

mod answer;
mod clients;
mod display;
mod entities;
mod exercise;
mod field;
mod formation;
mod input;
mod json;
mod outcome;
mod recording;

pub use answer::EventRefused;
#[doc(hidden)]
pub use answer::{Answer, SnapshotMismatch};
pub use clients::{AttributeChanged, AttributeConflict, ClientLeft, ComponentFailed, SetAttribute};
#[doc(hidden)]
pub use display::DisplayAddress;
pub use display::{
    Audience, DISPLAY_COMMANDS, MoveCamera, NodeName, ResetDisplays, ShowPatch, SwitchNode,
    TransformNode,
};
pub use entities::{
    AddWaypoint, ClearRoute, CreateEntity, DetailedState, EntityChanged, EntityCrashed,
    EntityDiscovered, EntityDiverged, EntityRemoved, RemoveEntity, RequestState, SetApproach,
    SetData, SetDetails, SetLocation,
};
pub use exercise::{Comment, Detonation, Fire, SetAirData, SetExternal, SetState, Start, Stop};
#[doc(hidden)]
pub use exercise::{RemoteArticulatedReports, RemoteReports};
pub use field::{Field, FieldType, Reader, Writer};
pub use formation::{DroneCrashed, LeaderChanged, Lights, SetFormation, Steer, SwarmsLate};
#[doc(hidden)]
pub use formation::{FormationOrder, NodeCounts};
pub use input::{DeviceAwaited, DeviceLost, Disagreement, Joystick, Motion, SetProperty};
#[doc(hidden)]
pub use json::encode_json;
pub use outcome::{Handling, Outcome};
#[doc(hidden)]
pub use recording::{RestoreSnapshot, SnapshotPart, TakeSnapshot};
pub use recording::{StartRecording, StopRecording};

use std::ops::Range;

use crate::entity::EntityId;

/// The most bytes that one encoded message may take.
pub const MAX_MESSAGE_BYTES: usize = 2048;

/// The description of every built-in message.
#[doc(hidden)]
pub fn builtin_types() -> Vec<MessageType> {
    [
        input::types(),
        clients::types(),
        entities::types(),
        recording::types(),
        display::types(),
        exercise::types(),
        formation::types(),
        answer::types(),
    ]
    .concat()
}

/// Whether only the loop may send a message of this name, since it states a fact that the loop owns.
#[doc(hidden)]
pub fn is_announcement(name: &str) -> bool {
    let of_entities = [
        EntityDiscovered::NAME,
        EntityChanged::NAME,
        EntityRemoved::NAME,
        EntityCrashed::NAME,
        EntityDiverged::NAME,
    ];
    let others = [
        AttributeChanged::NAME,
        AttributeConflict::NAME,
        ComponentFailed::NAME,
        DetailedState::NAME,
        Disagreement::NAME,
        DroneCrashed::NAME,
        EventRefused::NAME,
        SnapshotMismatch::NAME,
        LeaderChanged::NAME,
        SwarmsLate::NAME,
    ];
    of_entities.contains(&name) || others.contains(&name)
}

/// Why bytes are not the message that was expected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WireError {
    /// It does not fit in the buffer.
    #[error("the message is longer than {MAX_MESSAGE_BYTES} bytes")]
    TooLong,
    /// The bytes are not a message at all.
    #[error("the bytes are not a well-formed message")]
    Malformed,
    /// It is a message of another name.
    #[error("the message is of another type")]
    OtherType,
    /// A field is of the wrong type, or absent and not optional.
    #[error("the field `{0}` is missing or of the wrong type")]
    Field(&'static str),
}

/// A type of message. Declare one with [`message!`](crate::message!).
pub trait Message: Sized {
    /// Its hierarchical name.
    const NAME: &'static str;

    /// Its name, fields and documentation.
    fn describe() -> MessageType;

    #[doc(hidden)]
    fn write_fields(&self, writer: &mut Writer<'_>) -> Result<(), WireError>;

    #[doc(hidden)]
    fn read_fields(reader: &mut Reader<'_>) -> Result<Self, WireError>;

    /// Writes the wire form at the start of `buffer`, and returns that part.
    fn encode<'a>(&self, buffer: &'a mut [u8]) -> Result<&'a [u8], WireError> {
        let mut writer = Writer::begin(buffer, Self::NAME)?;
        self.write_fields(&mut writer)?;
        Ok(writer.finish())
    }
}

/// The description of a type of message.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct MessageType {
    /// Its hierarchical name.
    pub name: String,
    /// What it means.
    pub doc: String,
    /// Its fields, in order.
    pub fields: Vec<FieldInfo>,
}

/// The description of one field.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct FieldInfo {
    /// Its name.
    pub name: String,
    /// What it means.
    pub doc: String,
    /// What it holds.
    pub kind: FieldType,
}

impl MessageType {
    /// For `message!`, which expands in other crates.
    #[doc(hidden)]
    pub fn new(name: &str, doc: &str, fields: Vec<FieldInfo>) -> Self {
        Self { name: name.into(), doc: doc.trim().into(), fields }
    }
}

impl FieldInfo {
    /// For `message!`, which expands in other crates.
    #[doc(hidden)]
    pub fn new(name: &str, doc: &str, kind: FieldType) -> Self {
        Self { name: name.into(), doc: doc.trim().into(), kind }
    }
}

/// An encoded message whose name has been read.
#[derive(Clone, Copy, Debug)]
pub struct Packet<'a> {
    name: &'a str,
    fields: &'a [u8],
    whole: &'a [u8],
}

impl<'a> Packet<'a> {
    /// Reads the name. The fields are checked when they are decoded.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, WireError> {
        let mut reader = Reader::new(bytes);
        let name = reader.begin()?;
        Ok(Self { name, fields: reader.rest(), whole: bytes })
    }

    /// What it was parsed from.
    pub fn bytes(&self) -> &'a [u8] {
        self.whole
    }

    /// The hierarchical name.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Its field `entity`, if it has one.
    #[doc(hidden)]
    pub fn entity(&self) -> Option<EntityId> {
        self.find_entity().map(|(entity, _)| entity)
    }

    /// The same message for another `entity`, at the start of `buffer`.
    #[doc(hidden)]
    pub fn readdressed<'b>(&self, entity: EntityId, buffer: &'b mut [u8]) -> Option<Packet<'b>> {
        let (_, place) = self.find_entity()?;
        let mut id_buffer = [0; 8];
        let mut writer = Writer::new(&mut id_buffer);
        entity.write(&mut writer).ok()?;

        let mut length = 0;
        for part in [&self.whole[..place.start], writer.finish(), &self.whole[place.end..]] {
            buffer.get_mut(length..length + part.len())?.copy_from_slice(part);
            length += part.len();
        }
        Packet::parse(&buffer[..length]).ok()
    }

    /// The value of its field `entity`, and where that is among its bytes.
    fn find_entity(&self) -> Option<(EntityId, Range<usize>)> {
        let mut reader = Reader::new(self.fields);
        let offset = |reader: &Reader<'_>| self.whole.len() - reader.rest().len();
        for _ in 0..reader.fields().ok()? {
            if reader.field_name().ok()? == "entity" {
                let start = offset(&reader);
                let entity = EntityId::read(&mut reader).ok()?;
                return Some((entity, start..offset(&reader)));
            }
            reader.skip().ok()?;
        }
        None
    }

    /// The message as an `M`.
    pub fn decode<M: Message>(&self) -> Result<M, WireError> {
        if self.name != M::NAME {
            return Err(WireError::OtherType);
        }
        M::read_fields(&mut Reader::new(self.fields))
    }
}

/// Declares a type of message: its struct, name, wire form and documentation. Fields are public,
/// and may be of any type that is a [`Field`]. See the [module](mod@crate::message) for an example.
#[macro_export]
macro_rules! message {
    ($(
        $(#[doc = $doc:literal])*
        $visibility:vis struct $type:ident = $name:literal {
            $($(#[doc = $field_doc:literal])* $field:ident: $field_type:ty),* $(,)?
        }
    )+) => {$(
        $(#[doc = $doc])*
        #[derive(Clone, Debug, PartialEq)]
        $visibility struct $type {
            $($(#[doc = $field_doc])* pub $field: $field_type,)*
        }

        const _: () = {
            use $crate::message::{MessageType, Reader, WireError, Writer};

            impl $crate::message::Message for $type {
                const NAME: &'static str = $name;

                fn describe() -> MessageType {
                    let fields = vec![$($crate::message::FieldInfo::new(
                        $crate::field_name!($field),
                        concat!($($field_doc),*),
                        <$field_type as $crate::message::Field>::field_type(),
                    )),*];
                    MessageType::new($name, concat!($($doc),*), fields)
                }

                fn write_fields(&self, writer: &mut Writer<'_>) -> Result<(), WireError> {
                    writer.fields(<[&str]>::len(&[$(stringify!($field)),*]))?;
                    $(writer.field($crate::field_name!($field), &self.$field)?;)*
                    Ok(())
                }

                fn read_fields(reader: &mut Reader<'_>) -> Result<Self, WireError> {
                    $(let mut $field = <$field_type as $crate::message::Field>::when_absent();)*
                    for _ in 0..reader.fields()? {
                        match reader.field_name()? {
                            $($crate::field_name!($field) => $field = Some(reader.field($crate::field_name!($field))?),)*
                            _ => reader.skip()?,
                        }
                    }
                    Ok(Self { $($field: $field.ok_or(WireError::Field($crate::field_name!($field)))?),* })
                }
            }
        };
    )+};
}

/// A field's name on the wire. `type` is the one keyword that messages have a use for.
#[doc(hidden)]
#[macro_export]
macro_rules! field_name {
    (r#type) => {
        "type"
    };
    ($field:ident) => {
        stringify!($field)
    };
}

/// Declares an enum that can be a field of a message. It travels as the word given for each
/// variant.
#[macro_export]
macro_rules! message_enum {
    ($(
        $(#[$meta:meta])*
        $visibility:vis enum $type:ident {
            $($(#[$variant_meta:meta])* $variant:ident = $word:literal),+ $(,)?
        }
    )+) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $type {
            $($(#[$variant_meta])* $variant,)+
        }

        #[allow(dead_code, unreachable_pub, reason = "the enum may be private")]
        impl $type {
            /// Every variant, in the order of their discriminants.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The word that stands for it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }

        const _: () = {
            use $crate::message::{FieldType, Reader, WireError, Writer};

            impl $crate::message::Field for $type {
                fn field_type() -> FieldType {
                    FieldType::Enum(vec![$($word.into()),+])
                }

                fn write(&self, writer: &mut Writer<'_>) -> Result<(), WireError> {
                    writer.text(self.name())
                }

                fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
                    match reader.text()? {
                        $($word => Ok(Self::$variant),)+
                        _ => Err(WireError::Malformed),
                    }
                }
            }
        };
    )+};
}

#[cfg(test)]
mod tests {
    use glam::DVec3;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    message_enum! {
        enum Colour { Red = "red", Green = "green" }
    }
    message! {
        struct Old = "test.lamp" { colour: Colour }
        struct New = "test.lamp" { at: Option<Vec<DVec3>>, colour: Colour, of: Option<EntityId> }
    }

    fn carry<To: Message>(message: &impl Message) -> Result<To, WireError> {
        Packet::parse(message.encode(&mut [0; 256])?)?.decode()
    }

    #[test]
    fn added_optional_field_breaks_neither_side() {
        let new = New { at: Some(vec![DVec3::ONE; 2]), colour: Colour::Green, of: None };
        assert_eq!(carry(&new), Ok(new.clone()));
        assert_eq!(carry(&new), Ok(Old { colour: Colour::Green }));
        assert_eq!(carry(&Old { colour: Colour::Green }), Ok(New { at: None, ..new }));
    }

    #[test]
    fn wire_form_is_plain_cbor() {
        let mut buffer = [0; 64];
        let bytes = Old { colour: Colour::Red }.encode(&mut buffer).unwrap();
        assert_eq!(bytes, b"\x82\x69test.lamp\xa1\x66colour\x63red");
    }

    #[test]
    fn missing_field_and_overflow_are_named() {
        let empty = Packet::parse(b"\x82\x69test.lamp\xa0").unwrap();
        assert_eq!(empty.decode::<Old>(), Err(WireError::Field("colour")));
        assert_eq!(Old { colour: Colour::Red }.encode(&mut [0; 8]), Err(WireError::TooLong));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn damaged_message_never_panics_and_a_cut_one_never_decodes(
            place in 0..60_usize, byte: u8,
        ) {
            let new = New { at: Some(vec![DVec3::ONE]), colour: Colour::Red, of: Some(EntityId(7)) };
            let mut bytes = new.encode(&mut [0; 256]).unwrap().to_vec();
            let place = place % bytes.len();
            prop_assert!(Packet::parse(&bytes[..place]).and_then(|cut| cut.decode::<New>()).is_err());
            bytes[place] = byte;
            let _ = Packet::parse(&bytes).and_then(|damaged| damaged.decode::<New>());
        }
    }
}
