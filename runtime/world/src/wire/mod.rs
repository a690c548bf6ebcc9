//! The wire form of messages: how any message is described, encoded and decoded.
//!
//! Nothing here knows a particular message. Users reach these items through [`crate::message`],
//! which adds the built-in messages.

pub(crate) mod codec;
pub(crate) mod description;
pub(crate) mod field;
mod macros;
pub(crate) mod packet;
#[cfg(test)]
mod tests;
