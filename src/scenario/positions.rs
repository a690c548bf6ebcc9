//! Where each key of a TOML text is.

use std::collections::HashMap;

use toml::de::{DeTable, DeValue};

/// The keys below one table or list, each with its offset. An item's key is `[0]`, `[1]` and so on.
#[derive(Default)]
pub(super) struct Positions(HashMap<String, (usize, Positions)>);

impl Positions {
    /// Text that is not TOML has none.
    pub(super) fn of(text: &str) -> Self {
        DeTable::parse(text)
            .map(|root| Self::below(&DeValue::Table(root.into_inner())))
            .unwrap_or_default()
    }

    fn below(value: &DeValue<'_>) -> Self {
        Self(match value {
            DeValue::Table(table) => table
                .iter()
                .map(|(key, inner)| {
                    (key.get_ref().to_string(), (key.span().start, Self::below(inner.get_ref())))
                })
                .collect(),
            DeValue::Array(items) => items
                .iter()
                .enumerate()
                .map(|(index, item)| {
                    (format!("[{index}]"), (item.span().start, Self::below(item.get_ref())))
                })
                .collect(),
            _ => HashMap::new(),
        })
    }

    /// How many levels of `key` there are, and the offset of the last of them.
    pub(super) fn find(&self, key: &[String]) -> (usize, usize) {
        let mut below = self;
        let mut found = (0, 0);
        for level in key {
            let Some((offset, inner)) = below.0.get(level) else { break };
            below = inner;
            found = (found.0 + 1, *offset);
        }
        found
    }
}
