//! The built-in messages about clients and components, and the attributes that they share.

use super::builtin::builtin;
use crate::entity::EntityId;
use crate::store::{Datum, Key};
use crate::text::Text;

builtin! {
    /// The sender has left the bus or died. Whoever finds its client slot empty sends this on its
    /// behalf.
    pub struct ClientLeft = "system.client.left" {}

    /// A component has panicked, and is no longer run.
    pub struct ComponentFailed = "system.component.failed" {
        /// The entity that the component belongs to.
        entity: EntityId,
        /// The component's type. It is `loads` if a load model has panicked.
        component: Text<48>,
    }

    /// Writes an attribute. The first client to do so owns it until that client leaves.
    pub struct SetAttribute = "attribute.set" {
        /// The attribute's dotted name.
        key: Key,
        /// The new value. If it is left out, the attribute is removed.
        value: Option<Datum>,
    }

    /// An attribute has a new value. A new subscriber first gets this message for each attribute
    /// that exists.
    pub struct AttributeChanged = "attribute.changed" {
        /// The attribute's dotted name.
        key: Key,
        /// The new value. It is absent if the attribute was removed.
        value: Option<Datum>,
    }

    /// A client has tried to write an attribute that another client owns. This is sent once, and
    /// again only when the writer or the owner changes.
    pub struct AttributeConflict = "attribute.conflict" {
        /// The attribute's dotted name.
        key: Key,
        /// The slot of the client that owns the attribute.
        owner: u8,
        /// The slot of the client that was refused.
        writer: u8,
    }
}
