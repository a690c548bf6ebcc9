//! Keeps users' text as text on a terminal.

use std::borrow::Cow;

/// Writes each control character other than a line's end or a tab as `\u001b`, which JSON reads too.
pub(crate) fn escaped(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && c != '\n' && c != '\t';
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let escape = |c: char| if is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    text.chars().map(escape).collect()
}
