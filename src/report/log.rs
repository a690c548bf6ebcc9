//! The histograms as an HdrHistogram interval log: one interval for the whole run, with a tag for
//! each series, in nanoseconds.

use std::io;
use std::time::Duration;

use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::{IntervalLogWriterBuilder, Tag};

use super::Report;

impl Report {
    pub(super) fn to_log(&self) -> io::Result<Vec<u8>> {
        let (mut bytes, mut serializer) = (Vec::new(), V2DeflateSerializer::new());
        let mut builder = IntervalLogWriterBuilder::new();
        builder.add_comment("Ironbird: values in nanoseconds, maxima in milliseconds");
        builder.with_start_time(self.began).with_base_time(self.began).with_max_value_divisor(1e6);
        let mut writer = builder.begin_log_with(&mut bytes, &mut serializer)?;
        for judged in self.verdict().all().filter(|own| own.series.count() > 0) {
            let tag = judged
                .title()
                .replace(|own: char| own == ',' || own.is_whitespace() || own.is_control(), ".");
            writer
                .write_histogram(
                    judged.series.histogram(),
                    Duration::ZERO,
                    self.length,
                    Tag::new(&tag),
                )
                .map_err(io::Error::other)?;
        }
        Ok(bytes)
    }
}
