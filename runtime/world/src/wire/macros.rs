//! The macros that declare messages, and the enums that their fields may hold.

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
