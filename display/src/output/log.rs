//! Writes the lines that `--log` asks for.

use std::io::Write;

/// Writes one line of JSON to standard output.
pub(crate) fn log_line(line: &serde_json::Value) {
    // A reader that has gone is no reason to blank a screen.
    let _ = writeln!(std::io::stdout(), "{line}");
}
