//! What has become of one peer's packets, and how late they were.

const BUCKET_MS: f64 = 0.1;
/// All longer delays are counted in the bucket with this index.
const LAST_BUCKET: usize = 20_000;

#[derive(Default)]
pub(super) struct PacketCounts {
    pub(super) received: u64,
    pub(super) lost: u64,
    pub(super) reordered: u64,
    pub(super) errors: u64,
    pub(super) restarts: u64,
    delay_histogram: Vec<u64>,
}

impl PacketCounts {
    pub(super) fn record_delay(&mut self, delay_ms: f64) {
        let bucket = ((delay_ms / BUCKET_MS).round() as usize).min(LAST_BUCKET);
        if bucket >= self.delay_histogram.len() {
            self.delay_histogram.resize(bucket + 1, 0);
        }
        self.delay_histogram[bucket] += 1;
    }

    /// The delay that this fraction of the packets has not exceeded.
    pub(super) fn delay_quantile_ms(&self, fraction: f64) -> f64 {
        let total: u64 = self.delay_histogram.iter().sum();
        let mut cumulative = 0;
        for (bucket, count) in self.delay_histogram.iter().enumerate() {
            cumulative += count;
            if cumulative as f64 >= fraction * total as f64 {
                // Dividing gives 0.3 where multiplying would give 0.30000000000000004.
                return bucket as f64 / (1.0 / BUCKET_MS);
            }
        }
        0.0
    }
}
