//! What the program that loads a simulation adds to this crate.

use std::path::PathBuf;

use ironbird_engine::Registry;
use ironbird_world::message::{MessageType, builtin_types};
use ironbird_world::show::Show;

/// The kinds of thing that a scenario can name, and the means to read a show.
pub struct Extensions<'a> {
    /// The components, load models and guidance laws.
    pub registry: &'a Registry,
    /// The messages that events can send.
    pub message_types: Vec<MessageType>,
    /// Decodes a show. The decoders are in `ironbird-io`, which this crate does not depend on.
    pub read_show: fn(ShowSource<'_>) -> Result<Show, String>,
}

/// Where a show is stored.
pub enum ShowSource<'a> {
    /// A file or a folder that the scenario names.
    Path(PathBuf),
    /// The zip that a recording holds.
    Recorded(&'a [u8]),
}

impl<'a> Extensions<'a> {
    /// Offers the built-in messages, and can read no show's file.
    pub fn new(registry: &'a Registry) -> Self {
        Self {
            registry,
            message_types: builtin_types(),
            read_show: |_| Err("this program cannot read a show's file".into()),
        }
    }
}
