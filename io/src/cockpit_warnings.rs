//! The warnings about one connection's devices that the displays show to the pilot.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ironbird_world::Text;
use ironbird_world::message::SetAttribute;
use ironbird_world::store::{DATUM_BYTES, Datum, Key, WARNINGS};

/// How long a [`Lifetime::Brief`] warning is shown.
const BRIEF_DURATION: Duration = Duration::from_secs(8);
/// The longest text that fits in an attribute, whose encoding takes three bytes itself.
const MAX_TEXT_BYTES: usize = DATUM_BYTES - 3;

/// What a warning is about. A subject has at most one warning at a time.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subject {
    /// A whole device, by its label.
    Device(String),
    /// One control, by the numbers that the loop knows it by.
    Control { device: u16, control: u16 },
}

/// How long a warning is shown.
#[derive(Clone, Copy)]
pub(crate) enum Lifetime {
    /// The warning stays until it is cleared.
    UntilCleared,
    /// The warning needs no action from the pilot, and goes away by itself.
    Brief,
}

struct Warning {
    text: String,
    expires_at: Option<Instant>,
}

/// The current warnings of one connection, which are published together as one attribute.
pub(crate) struct CockpitWarnings {
    attribute_key: Key,
    warnings: BTreeMap<Subject, Warning>,
    /// Whether the warnings have changed since the attribute was last written.
    has_changed: bool,
}

impl CockpitWarnings {
    /// Starts with no warnings. `section` is the name of the connection's section in the scenario.
    pub(crate) fn new(section: &str) -> Self {
        let name = section.replace(|c: char| !c.is_alphanumeric(), "_");
        Self {
            attribute_key: Text::clipped(&format!("{WARNINGS}{name}")),
            warnings: BTreeMap::new(),
            has_changed: false,
        }
    }

    pub(crate) fn show(&mut self, subject: Subject, text: String, lifetime: Lifetime) {
        let expires_at = match lifetime {
            Lifetime::UntilCleared => None,
            Lifetime::Brief => Some(Instant::now() + BRIEF_DURATION),
        };
        self.has_changed |= self.warnings.get(&subject).is_none_or(|shown| shown.text != text);
        self.warnings.insert(subject, Warning { text, expires_at });
    }

    pub(crate) fn clear(&mut self, subject: &Subject) {
        self.has_changed |= self.warnings.remove(subject).is_some();
    }

    /// Clears the warnings about every control of a device that has been lost.
    pub(crate) fn clear_controls_of(&mut self, lost_device: u16) {
        self.warnings.retain(|subject, _| match subject {
            Subject::Control { device, .. } => *device != lost_device,
            Subject::Device(_) => true,
        });
        self.has_changed = true;
    }

    fn remove_expired(&mut self) {
        let count_before = self.warnings.len();
        self.warnings
            .retain(|_, warning| warning.expires_at.is_none_or(|time| time >= Instant::now()));
        self.has_changed |= self.warnings.len() < count_before;
    }

    /// Returns the message that brings the displays up to date, if the warnings have changed.
    pub(crate) fn take_update(&mut self) -> Option<SetAttribute> {
        self.remove_expired();
        if !std::mem::take(&mut self.has_changed) {
            return None;
        }
        let lines: Vec<_> = self.warnings.values().map(|warning| warning.text.as_str()).collect();
        let value = if lines.is_empty() {
            None
        } else {
            Datum::new(&Text::<MAX_TEXT_BYTES>::clipped(&lines.join("\n"))).ok()
        };
        Some(SetAttribute { key: self.attribute_key, value })
    }
}
