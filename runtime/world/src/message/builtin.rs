//! The macro with which each file of this module declares its built-in messages.

/// Declares messages as [`message!`](crate::message!) does, and a function `types` that describes
/// them all. The doc comments become the descriptions that `ironbird send` shows to users.
macro_rules! builtin {
    ($($(#[doc = $doc:literal])* pub struct $type:ident = $name:literal $fields:tt)+) => {
        crate::message! { $($(#[doc = $doc])* pub struct $type = $name $fields)+ }

        pub(super) fn types() -> Vec<crate::wire::description::MessageType> {
            vec![$(<$type as crate::wire::packet::Message>::describe()),+]
        }
    };
}

pub(super) use builtin;
