//! What every crate uses to read its section of a scenario, and to say that a key is wrong.

mod deserializer;
mod key_error;
mod parse;
mod table;

#[doc(hidden)]
pub use key_error::within;
pub use key_error::{KeyError, require, require_positive};
#[doc(hidden)]
pub use parse::{parse_keys, parse_text};
#[doc(hidden)]
pub use table::{AnyTable, Leaf, RegisteredType, leaves, number, take_type};

#[doc(hidden)]
pub use crate::number::number_text;
#[doc(hidden)]
pub use crate::spelling::probable_typo_of;
pub use crate::spelling::unknown;
