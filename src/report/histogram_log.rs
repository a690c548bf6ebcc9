//! Writes a report's histograms as an HdrHistogram interval log.
//!
//! The log has one interval for the whole run, with a tag for each series. Its values are in nanoseconds.

use std::io;
use std::time::Duration;

use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::{IntervalLogWriterBuilder, Tag};

use super::contents::Report;

impl Report {
    pub(super) fn to_histogram_log(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut serializer = V2DeflateSerializer::new();
        let mut writer = IntervalLogWriterBuilder::new()
            .add_comment("Ironbird: values in nanoseconds, maxima in milliseconds")
            .with_start_time(self.start_time)
            .with_base_time(self.start_time)
            .with_max_value_divisor(1e6)
            .begin_log_with(&mut bytes, &mut serializer)?;
        for judged in self.judge_budget().all().filter(|judged| judged.series.count() > 0) {
            let tag = judged.title().replace(is_forbidden_in_tag, ".");
            let histogram = judged.series.histogram();
            writer
                .write_histogram(histogram, Duration::ZERO, self.duration, Tag::new(&tag))
                .map_err(io::Error::other)?;
        }
        Ok(bytes)
    }
}

fn is_forbidden_in_tag(character: char) -> bool {
    character == ',' || character.is_whitespace() || character.is_control()
}
