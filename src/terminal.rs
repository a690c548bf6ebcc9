//! Prints results to standard output, in such a way that users' text cannot command a terminal.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

use crate::failure::Failure;

/// Prints a line of results. If nobody reads it the command goes on, so that a closed pipe never
/// changes a verdict.
pub(crate) fn print(line: impl Display) -> Result<(), Failure> {
    match print_or_end(line) {
        Err(Failure::OutputClosed) => Ok(()),
        result => result,
    }
}

/// Prints a line of an endless stream. If nobody reads it, the error ends the command quietly.
pub(crate) fn print_or_end(line: impl Display) -> Result<(), Failure> {
    match writeln!(io::stdout().lock(), "{}", escape_controls(&line.to_string())) {
        Ok(()) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Failure::OutputClosed),
        Err(error) => Err(Failure::failed(format!("cannot write the results: {error}"))),
    }
}

/// Writes each control character other than a newline or a tab in the form `\u001b`, which is valid
/// in JSON too.
pub(crate) fn escape_controls(text: &str) -> Cow<'_, str> {
    if !text.contains(needs_escape) {
        return text.into();
    }
    let mut escaped = String::new();
    for character in text.chars() {
        if needs_escape(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

fn needs_escape(character: char) -> bool {
    character.is_control() && character != '\n' && character != '\t'
}

/// Replaces every control character with `?`, for text that must keep to one line and its width.
pub(crate) fn mask_controls(text: &str) -> String {
    text.replace(char::is_control, "?")
}
