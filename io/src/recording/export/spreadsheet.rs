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

/// Whether a word, beside figures, makes a number, a date or a time of day.
fn is_part_of_a_value(word: &str, follows_a_figure: bool) -> bool {
    let is_month = word.len() >= 3 && MONTHS.iter().any(|month| month.starts_with(word));
    // The hour's half, an exponent, and the letters of ISO 8601.
    is_month || follows_a_figure && ["am", "pm", "a", "p", "e", "t", "z"].contains(&word)
}

/// A spreadsheet runs a cell that starts like a formula, and converts one that reads as a number, a
/// date, a time, an error or a truth value, unless an apostrophe comes first.
pub(super) fn as_text(text: &str) -> Cow<'_, str> {
    let bare = text.trim().to_lowercase();
    let starts_with_a_figure = bare
        .trim_start_matches(|c: char| !c.is_alphanumeric())
        .starts_with(|c: char| c.is_ascii_digit());
    let mut words = bare.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let is_a_value = bare.contains(|c: char| c.is_ascii_digit())
        && words.all(|word| is_part_of_a_value(word, starts_with_a_figure));
    if bare.starts_with(['=', '+', '-', '@', '\'', '#'])
        || is_a_value
        || bare.parse::<bool>().is_ok()
    {
        format!("'{text}").into()
    } else {
        text.into()
    }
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
