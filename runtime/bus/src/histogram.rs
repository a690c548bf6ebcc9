//! Coarse histograms of the latencies, which any client can read during the run.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ironbird_world::stage::Stage;

use crate::segment::Segment;

/// Eight to each doubling, from 64 ns to 270 s.
pub(crate) const BUCKETS: usize = 256;
/// Room for stages to come.
pub(crate) const STAGES: usize = 12;
const _: () = assert!(Stage::ALL.len() <= STAGES);
const LEAST_NS: u64 = 64;

/// How many samples of a stage there have been, by how long they were. The report's are finer.
#[derive(Clone, Debug)]
pub struct Histogram([u64; BUCKETS]);

fn bucket(duration_ns: u64) -> usize {
    let duration_ns = duration_ns.max(LEAST_NS);
    let octave = duration_ns.ilog2();
    let bucket = (octave - LEAST_NS.ilog2()) * 8 + (duration_ns >> (octave - 3)) as u32 % 8;
    (bucket as usize).min(BUCKETS - 1)
}

fn least_ns(bucket: usize) -> u64 {
    ((8 + bucket as u64 % 8) * LEAST_NS / 8) << (bucket / 8)
}

impl Segment {
    fn buckets(&self, stage: Stage) -> &[AtomicU64; BUCKETS] {
        &self.header().latencies.counts[stage as usize]
    }

    pub(crate) fn tally(&self, stage: Stage, duration_ns: u64, count: u64) {
        self.buckets(stage)[bucket(duration_ns)].fetch_add(count, Relaxed);
    }

    pub(crate) fn histogram(&self, stage: Stage) -> Histogram {
        Histogram(self.buckets(stage).each_ref().map(|count| count.load(Relaxed)))
    }
}

impl Histogram {
    /// The nanoseconds that each bucket covers, and its count. The first and the last are open.
    pub fn buckets(&self) -> impl Iterator<Item = (std::ops::Range<u64>, u64)> {
        self.0.iter().enumerate().map(|(at, &count)| (least_ns(at)..least_ns(at + 1), count))
    }

    /// How many samples it has.
    pub fn count(&self) -> u64 {
        self.0.iter().fold(0, |sum, &count| sum.saturating_add(count))
    }

    /// What `percentile` % of the samples are under, at most an eighth too high.
    pub fn percentile_ns(&self, percentile: f64) -> Option<u64> {
        let mut left = (self.count() as f64 * percentile / 100.0).ceil().max(1.0) as u64;
        self.buckets().find_map(|(range, count)| {
            left = left.saturating_sub(count);
            (left == 0).then_some(range.end)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_time_is_in_its_bucket_and_a_percentile_is_never_too_low() {
        let mut histogram = Histogram([0; BUCKETS]);
        assert_eq!(histogram.percentile_ns(50.0), None);
        for duration_ns in (1..=1000).map(|step| step * 9973) {
            let at = bucket(duration_ns);
            assert!((least_ns(at)..least_ns(at + 1)).contains(&duration_ns));
            histogram.0[at] += 1;
        }
        let median_ns = histogram.percentile_ns(50.0).unwrap();
        assert!((500 * 9973..500 * 9973 * 9 / 8).contains(&median_ns), "{median_ns}");
        assert_eq!([bucket(0), bucket(u64::MAX)], [0, BUCKETS - 1]);
    }
}
