//! The built-in messages about clients and components, and the attributes that they share.

use super::builtin::builtin;
use crate::entity::EntityId;
use crate::store::{Datum, Key};
use crate::text::Text;

builtin! {
    /// The sender has left the bus or died. Whoever finds its seat empty sends this for it.
    pub struct ClientLeft = "system.client.left" {}

    /// A component has panicked, and is no longer run.
    pub struct ComponentFailed = "system.component.failed" {
        /// Whose component.
        entity: EntityId,
        /// Its type.
        component: Text<48>,
    }

    /// Writes an attribute. The first client to do so owns it until that client leaves.
    pub struct SetAttribute = "attribute.set" {
        /// Its dotted name.
        key: Key,
        /// Left out, the attribute is removed.
        value: Option<Datum>,
    }

    /// An attribute has a new value. A new subscriber first gets one for each that exists.
    pub struct AttributeChanged = "attribute.changed" {
        /// Its dotted name.
        key: Key,
        /// Absent if it was removed.
        value: Option<Datum>,
    }

    /// A client tried to write another's attribute. Sent once, until the writer or owner changes.
    pub struct AttributeConflict = "attribute.conflict" {
        /// Its dotted name.
        key: Key,
        /// The seat of the client that owns it.
        owner: u8,
        /// The seat of the client that was refused.
        writer: u8,
    }
}
