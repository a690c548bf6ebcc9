//! Writes a page of Markdown, and compares it with the committed one.

use std::fs;

use crate::support::REPOSITORY;

const REGENERATE: &str = "IRONBIRD_REGENERATE=1 cargo test --test product reference";

pub(super) struct Page {
    text: String,
}

impl Page {
    pub(super) fn new(title: &str, introduction: &str) -> Self {
        let notice =
            format!("<!-- This page is generated. To write it again, run: {REGENERATE} -->");
        Self { text: format!("{notice}\n\n# {title}\n\n{}\n", introduction.trim()) }
    }

    pub(super) fn heading(&mut self, level: usize, title: &str) {
        self.paragraph(&format!("{} {title}", "#".repeat(level)));
    }

    pub(super) fn paragraph(&mut self, text: &str) {
        self.text += &format!("\n{text}\n");
    }

    /// Adds a table, unless it has no rows.
    pub(super) fn table<const N: usize>(&mut self, header: [&str; N], rows: &[[String; N]]) {
        if rows.is_empty() {
            return;
        }
        let mut lines = vec![table_line(header), table_line(["---"; N])];
        for row in rows {
            lines.push(table_line(row.each_ref().map(String::as_str)));
        }
        self.paragraph(&lines.join("\n"));
    }

    pub(super) fn check_or_regenerate(&self, name: &str) {
        let path = format!("{REPOSITORY}/docs/reference/{name}");
        if std::env::var_os("IRONBIRD_REGENERATE").is_some() {
            fs::write(&path, &self.text).unwrap();
        }
        assert!(
            fs::read_to_string(&path).is_ok_and(|committed| committed == self.text),
            "docs/reference/{name} is stale; regenerate it with `{REGENERATE}`"
        );
    }
}

fn table_line<const N: usize>(cells: [&str; N]) -> String {
    format!("| {} |", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}

/// Returns a link to the heading `title` on the same page.
pub(super) fn link(text: &str, title: &str) -> String {
    let is_kept = |character: &char| character.is_alphanumeric() || " -_".contains(*character);
    let anchor: String = title.to_lowercase().chars().filter(is_kept).collect();
    format!("[{text}](#{})", anchor.replace(' ', "-"))
}

/// Returns the description of `subject` on one line, with a full stop. It fails the test if the code
/// has no description, or one that is too short to make sense alone.
#[track_caller]
pub(super) fn sentence(subject: &str, description: &str) -> String {
    let words: Vec<_> = description.split_whitespace().collect();
    assert!(words.len() >= 2, "`{subject}` needs a description that makes sense alone");
    format!("{}.", words.join(" ").trim_end_matches('.'))
}
