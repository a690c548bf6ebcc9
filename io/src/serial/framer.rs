//! Cuts a stream of bytes into records, in bounded memory.

use std::time::{Duration, Instant};

/// A record is taken to have been broken off once its sender has been silent for this long.
const RECORD_TIMEOUT: Duration = Duration::from_secs(1);

/// What a framer finds in a stream.
#[derive(Debug, PartialEq)]
pub(super) enum Framed<'a> {
    /// A complete record that is not blank, and the byte that ended it.
    Record { bytes: &'a [u8], terminator: u8 },
    /// The start of a record that is too long. The rest of that record is skipped.
    Overlong(&'a [u8]),
    /// The start of a record that was broken off.
    Truncated(&'a [u8]),
}

/// Collects bytes until a terminator completes a record.
pub(super) struct Framer {
    /// Any one of these bytes ends a record.
    terminators: &'static [u8],
    max_record_bytes: usize,
    record: Vec<u8>,
    /// Whether the rest of an overlong record is being skipped.
    is_skipping: bool,
    received_at: Option<Instant>,
}

/// Returns a record without the noise that a board's reset leaves on the line before it.
pub(super) fn strip_leading_noise(record: &[u8]) -> &[u8] {
    let is_utf8 = str::from_utf8(record).is_ok();
    let is_noise =
        |byte: u8| (byte.is_ascii_control() && byte != b'\t') || (!byte.is_ascii() && !is_utf8);
    let noise_bytes = record.iter().take_while(|&&byte| is_noise(byte)).count();
    &record[noise_bytes..]
}

impl Framer {
    pub(super) fn new(terminators: &'static [u8], max_record_bytes: usize) -> Self {
        Self {
            terminators,
            max_record_bytes,
            record: Vec::new(),
            is_skipping: false,
            received_at: None,
        }
    }

    fn is_record_blank(&self) -> bool {
        self.record.trim_ascii().is_empty()
    }

    fn start_next_record(&mut self) {
        self.record.clear();
        self.is_skipping = false;
    }

    /// Takes the bytes of one read, which may be none, and passes what they complete to
    /// `on_framed`.
    pub(super) fn feed(
        &mut self,
        bytes: &[u8],
        now: Instant,
        mut on_framed: impl FnMut(Framed<'_>),
    ) {
        // Only a read that finds nothing proves silence. A late read may find bytes that have
        // waited.
        if !bytes.is_empty() {
            self.received_at = Some(now);
        } else if self.received_at.is_some_and(|time| now - time > RECORD_TIMEOUT) {
            self.received_at = None;
            if !self.is_record_blank() {
                on_framed(Framed::Truncated(&self.record));
            }
            self.start_next_record();
        }
        for &byte in bytes {
            if self.terminators.contains(&byte) {
                if !self.is_record_blank() {
                    on_framed(Framed::Record { bytes: &self.record, terminator: byte });
                }
                self.start_next_record();
            } else if self.record.len() == self.max_record_bytes {
                on_framed(Framed::Overlong(&self.record));
                self.record.clear();
                self.is_skipping = true;
            } else if !self.is_skipping {
                self.record.push(byte);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(framed: &Framed<'_>) -> String {
        match framed {
            Framed::Record { bytes, .. } => bytes.escape_ascii().to_string(),
            Framed::Overlong(bytes) => format!("{}...", bytes.escape_ascii()),
            Framed::Truncated(bytes) => format!("{}?", bytes.escape_ascii()),
        }
    }

    #[test]
    fn overlong_and_truncated_records_are_reported_once_and_spoil_no_other() {
        let mut framer = Framer::new(b"\r\n", 4);
        let start = Instant::now();
        let mut found = Vec::new();
        let mut feed_at = |time_s, text: &str| {
            let now = start + Duration::from_secs(time_s);
            framer.feed(text.as_bytes(), now, |framed| found.push(describe(&framed)));
        };
        feed_at(0, "ab\r\n \nabcdefghijklm\nc");
        feed_at(9, "d\nef");
        feed_at(11, "");
        feed_at(11, "g\n");
        assert_eq!(found, ["ab", "abcd...", "cd", "ef?", "g"]);
    }
}
