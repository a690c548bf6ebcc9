//! Keeps users' text as text in a spreadsheet.

use std::borrow::Cow;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// After a digit, these words are a half of the day, an exponent, or the letters of ISO 8601.
const SUFFIXES: [&str; 7] = ["am", "pm", "a", "p", "e", "t", "z"];
/// A cell that starts with one of these is a formula or an error, or loses that character.
const SPECIAL_STARTS: [char; 6] = ['=', '+', '-', '@', '\'', '#'];

fn is_month(word: &str) -> bool {
    word.len() >= 3 && MONTHS.iter().any(|month| month.starts_with(word))
}

/// Whether a spreadsheet could read this lower-case text as a number, a date or a time of day.
fn looks_like_a_value(text: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let starts_with_digit =
        text.trim_start_matches(|c: char| !c.is_alphanumeric()).starts_with(is_digit);
    let mut words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    text.contains(is_digit)
        && words.all(|word| is_month(word) || (starts_with_digit && SUFFIXES.contains(&word)))
}

/// Puts an apostrophe before text that needs one. Without it, a spreadsheet runs a cell that starts
/// like a formula, and converts one that reads as a number, a date, a time, an error or a Boolean.
pub(super) fn as_text(text: &str) -> Cow<'_, str> {
    let lowercase = text.trim().to_lowercase();
    let would_be_converted = lowercase.starts_with(SPECIAL_STARTS)
        || looks_like_a_value(&lowercase)
        || lowercase.parse::<bool>().is_ok();
    if would_be_converted { format!("'{text}").into() } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_spreadsheet_would_convert_gets_an_apostrophe_and_nothing_else_does() {
        for text in [
            "oct-1",
            "Sept 12",
            "1-DEC",
            "5 pm",
            "5p",
            "#N/A",
            "1e5",
            "$5",
            "(7)",
            "2026-12-30T10:00Z",
            "TRUE",
            "=1+2",
        ] {
            assert_eq!(as_text(text), format!("'{text}"));
        }
        for text in ["ownship", "a-1", "show-5", "uav-2", "may", "marker-1", "dis-1-2-3", "e1"] {
            assert_eq!(as_text(text), text);
        }
    }
}
