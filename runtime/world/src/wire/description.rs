//! Describes types of message as data, so that a client with no Rust type for one can use it.

use std::fmt;

/// The description of a type of message.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct MessageType {
    /// The message's hierarchical name.
    pub name: String,
    /// What the message means.
    pub doc: String,
    /// The message's fields, in order.
    pub fields: Vec<FieldInfo>,
}

impl MessageType {
    /// This is public for `message!`, which expands in other crates.
    #[doc(hidden)]
    pub fn new(name: &str, doc: &str, fields: Vec<FieldInfo>) -> Self {
        Self { name: name.into(), doc: doc.trim().into(), fields }
    }
}

/// The description of one field of a message.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct FieldInfo {
    /// The field's name.
    pub name: String,
    /// What the field means.
    pub doc: String,
    /// What the field holds.
    pub kind: FieldType,
}

impl FieldInfo {
    /// This is public for `message!`, which expands in other crates.
    #[doc(hidden)]
    pub fn new(name: &str, doc: &str, kind: FieldType) -> Self {
        Self { name: name.into(), doc: doc.trim().into(), kind }
    }
}

/// What a field holds.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FieldType {
    /// True or false.
    Bool,
    /// A whole number.
    Integer,
    /// A finite number.
    Float,
    /// Text in UTF-8.
    String,
    /// One of the listed words.
    Enum(Vec<String>),
    /// Three numbers.
    Vector,
    /// An entity's id.
    Entity,
    /// A [`Datum`](crate::store::Datum).
    Datum,
    /// Bytes that only the loop and the built-in connections read.
    Bytes,
    /// Any number of values of one type.
    List(Box<FieldType>),
    /// A value that may be left out.
    Optional(Box<FieldType>),
}

impl fmt::Display for FieldType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Integer => f.write_str("integer"),
            Self::Float => f.write_str("float"),
            Self::String => f.write_str("string"),
            Self::Bytes => f.write_str("bytes"),
            Self::Vector => f.write_str("[x, y, z]"),
            Self::Entity => f.write_str("entity"),
            Self::Datum => f.write_str("bool, number, string or map of counts"),
            Self::Enum(words) => f.write_str(&words.join(" or ")),
            Self::List(item_type) => write!(f, "list of {item_type}"),
            Self::Optional(inner_type) => write!(f, "optional {inner_type}"),
        }
    }
}
