//! The small pieces of markup that several sections of the page use.

use maud::{Markup, html};

/// Returns the CSS class that colours a result.
pub(super) fn result_class(passed: bool) -> &'static str {
    if passed { "good" } else { "problem" }
}

/// Sets a sentence that was written for the terminal. What it has between backticks is set as code.
pub(super) fn prose(text: &str) -> Markup {
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

pub(super) fn banner(passed: bool, conclusion: &str) -> Markup {
    html! { p.verdict.(result_class(passed)) { (conclusion) } }
}
