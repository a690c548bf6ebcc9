//! How a serial board identifies itself.

use std::fmt;

/// What a serial board answers when it is asked to identify itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct BoardIdentity {
    pub(crate) model: String,
    pub(crate) name: String,
    pub(crate) serial: String,
    pub(crate) firmware: String,
}

impl fmt::Display for BoardIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { model, name, serial, firmware } = self;
        let text = format!("{model} \"{name}\", serial {serial}, firmware {firmware}");
        // The text comes from the board, and must not be able to control a terminal.
        f.write_str(&text.replace(char::is_control, "?"))
    }
}
