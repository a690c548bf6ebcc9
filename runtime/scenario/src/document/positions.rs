//! Finds where each key of a TOML text is written, so that an error can give its line.

use std::collections::HashMap;

use toml::de::{DeTable, DeValue};

/// The keys directly below one table or list. The items of a list have the keys `[0]`, `[1]` and so on.
#[derive(Default)]
pub(super) struct Positions {
    entries: HashMap<String, Entry>,
}

struct Entry {
    /// Where the key starts in the text, in bytes.
    offset: usize,
    children: Positions,
}

/// How much of a dotted key a text has.
#[derive(Clone, Copy, Default)]
pub(super) struct KeyMatch {
    /// The number of leading levels that were found.
    pub(super) depth: usize,
    /// Where the last of those levels starts in the text, in bytes.
    pub(super) offset: usize,
}

impl Positions {
    /// Indexes `text`. Text that is not TOML has no keys.
    pub(super) fn of(text: &str) -> Self {
        match DeTable::parse(text) {
            Ok(root) => Self::below(&DeValue::Table(root.into_inner())),
            Err(_) => Self::default(),
        }
    }

    fn below(value: &DeValue<'_>) -> Self {
        let mut positions = Self::default();
        match value {
            DeValue::Table(table) => {
                for (key, child) in table {
                    positions.insert(key.get_ref().to_string(), key.span().start, child.get_ref());
                }
            }
            DeValue::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    positions.insert(format!("[{index}]"), item.span().start, item.get_ref());
                }
            }
            _ => {}
        }
        positions
    }

    fn insert(&mut self, key: String, offset: usize, value: &DeValue<'_>) {
        self.entries.insert(key, Entry { offset, children: Self::below(value) });
    }

    /// Follows `key` level by level, for as far as the text has it.
    pub(super) fn find(&self, key: &[String]) -> KeyMatch {
        let mut positions = self;
        let mut found = KeyMatch::default();
        for level in key {
            let Some(entry) = positions.entries.get(level) else { break };
            positions = &entry.children;
            found.depth += 1;
            found.offset = entry.offset;
        }
        found
    }
}
