//! The printf pattern with which a chunk's value is written.

use fish_printf::{Arg, printf_c_locale};

/// No width or precision may have more digits than this, which bounds the length of a record.
const MAX_WIDTH_DIGITS: usize = 2;
const MAX_PATTERN_BYTES: usize = 256;

/// A printf pattern that takes one value or none.
#[derive(Clone, Debug)]
pub(in crate::serial) struct Format(String);

/// Whether the width or the precision is too large in `conversion`, which is what follows a `%`.
fn is_too_wide(conversion: &str) -> bool {
    let flags_and_numbers = conversion.split(char::is_alphabetic).next().unwrap_or("");
    flags_and_numbers
        .split(|c: char| !c.is_ascii_digit())
        .any(|digits| digits.trim_start_matches('0').len() > MAX_WIDTH_DIGITS)
}

impl Format {
    pub(in crate::serial) fn new(pattern: String) -> Result<Self, String> {
        let is_bounded = pattern.len() <= MAX_PATTERN_BYTES
            && !pattern.replace("%%", "").split('%').skip(1).any(is_too_wide);
        let format = Self(pattern);
        if is_bounded && format.number(1.0).is_some() {
            return Ok(format);
        }
        let pattern = format.0.escape_debug();
        Err(format!("`{pattern}` is no printf format for one value, such as `%.1f`"))
    }

    fn print(&self, argument: Arg<'_>) -> Option<String> {
        let has_conversion = self.0.replace("%%", "").contains('%');
        let arguments: &mut [Arg<'_>] = if has_conversion { &mut [argument] } else { &mut [] };
        let mut text = String::new();
        printf_c_locale(&mut text, self.0.as_str(), arguments).ok()?;
        Some(text)
    }

    /// Prints a number as whichever type the pattern asks for: a float, an integer or a string. In
    /// C, a pattern that did not match the chunk's type would print garbage.
    pub(in crate::serial) fn number(&self, value: f64) -> Option<String> {
        // Adding zero turns -0 into 0.
        self.print(Arg::Float(value + 0.0))
            .or_else(|| self.print(Arg::SInt((value as i32).into(), 32)))
            .or_else(|| self.text(&value.to_string()))
    }

    pub(in crate::serial) fn text(&self, text: &str) -> Option<String> {
        self.print(Arg::Str(text))
    }
}
