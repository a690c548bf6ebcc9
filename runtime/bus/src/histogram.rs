//! Coarse histograms of the latencies, which any client can read during the run.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ironbird_world::stage::Stage;

/// The buckets cover 64 ns to 270 s.
pub(crate) const BUCKETS: usize = 256;
/// How many histograms the segment has, which leaves room for stages to come.
pub(crate) const MAX_STAGES: usize = 12;
const _: () = assert!(Stage::ALL.len() <= MAX_STAGES);

/// Each doubling of the duration is divided into this many buckets of equal width.
const BUCKETS_PER_OCTAVE: u32 = 8;
/// Where the first bucket starts.
const MIN_NS: u64 = 64;

/// How many latency samples a stage has had, by their duration. The histograms in a run's report
/// are finer.
#[derive(Clone, Debug)]
pub struct Histogram([u64; BUCKETS]);

/// The index of the bucket that counts a sample of this duration.
pub(crate) fn bucket_index(duration_ns: u64) -> usize {
    let duration_ns = duration_ns.max(MIN_NS);
    let octave = duration_ns.ilog2();
    let leading_bits = (duration_ns >> (octave - BUCKETS_PER_OCTAVE.ilog2())) as u32;
    let index = (octave - MIN_NS.ilog2()) * BUCKETS_PER_OCTAVE + leading_bits % BUCKETS_PER_OCTAVE;
    (index as usize).min(BUCKETS - 1)
}

fn bucket_start_ns(index: usize) -> u64 {
    let per_octave = u64::from(BUCKETS_PER_OCTAVE);
    let octave = index as u64 / per_octave;
    let step = index as u64 % per_octave;
    ((per_octave + step) * MIN_NS / per_octave) << octave
}

fn bucket_range_ns(index: usize) -> Range<u64> {
    bucket_start_ns(index)..bucket_start_ns(index + 1)
}

impl Histogram {
    /// Copies the buckets out of the segment.
    pub(crate) fn load(buckets: &[AtomicU64; BUCKETS]) -> Self {
        Self(buckets.each_ref().map(|count| count.load(Relaxed)))
    }

    /// The nanoseconds that each bucket covers, and its count. The first bucket also counts all
    /// shorter samples, and the last all longer ones.
    pub fn buckets(&self) -> impl Iterator<Item = (Range<u64>, u64)> {
        self.0.iter().enumerate().map(|(index, &count)| (bucket_range_ns(index), count))
    }

    /// How many samples the histogram has.
    pub fn count(&self) -> u64 {
        self.0.iter().fold(0, |sum, &count| sum.saturating_add(count))
    }

    /// The duration that `percentile` % of the samples are under, or `None` if there are no
    /// samples. The result is at most an eighth too high.
    pub fn percentile_ns(&self, percentile: f64) -> Option<u64> {
        let mut samples_left = (self.count() as f64 * percentile / 100.0).ceil().max(1.0) as u64;
        for (range_ns, count) in self.buckets() {
            samples_left = samples_left.saturating_sub(count);
            if samples_left == 0 {
                return Some(range_ns.end);
            }
        }
        None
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
            let index = bucket_index(duration_ns);
            assert!(bucket_range_ns(index).contains(&duration_ns));
            histogram.0[index] += 1;
        }
        let median_ns = histogram.percentile_ns(50.0).unwrap();
        assert!((500 * 9973..500 * 9973 * 9 / 8).contains(&median_ns), "{median_ns}");
        assert_eq!(bucket_index(0), 0);
        assert_eq!(bucket_index(u64::MAX), BUCKETS - 1);
    }
}
