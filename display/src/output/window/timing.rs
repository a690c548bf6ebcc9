//! Works out the figures of the timing overlay: this channel's rate and delay over the last half
//! second, and the latency of the whole run.

use ironbird_bus::Client;
use ironbird_world::stage::Stage;

const AVERAGING_PERIOD_NS: u64 = 500_000_000;
const NS_PER_MS: f64 = 1e6;

#[derive(Default)]
pub(super) struct TimingOverlay {
    /// When the current period began. This is 0 before the first swap.
    period_start_ns: u64,
    swap_count: u32,
    /// The sum over the period's swaps of the age of the frame that each showed.
    total_age_ns: u64,
    /// The resolution of the outside world in the last rendered frame.
    pub(super) resolution: Option<f64>,
    /// The text that was worked out at the end of the last period.
    pub(super) lines: Vec<String>,
}

impl TimingOverlay {
    /// Records the swap of a rendered frame, which showed the frame that was due at `frame_ns`.
    pub(super) fn record_swap(&mut self, client: &Client, frame_ns: u64, swapped_ns: u64) {
        self.swap_count += 1;
        self.total_age_ns += swapped_ns.saturating_sub(frame_ns);
        let elapsed_ns = swapped_ns - self.period_start_ns;
        if elapsed_ns < AVERAGING_PERIOD_NS {
            return;
        }

        let mut lines = Vec::new();
        if self.period_start_ns > 0 {
            let swaps = f64::from(self.swap_count);
            let rate_hz = swaps * 1e9 / elapsed_ns as f64;
            let age_ms = self.total_age_ns as f64 / swaps / NS_PER_MS;
            lines.push(format!("{rate_hz:.0} fps, state to swap {age_ms:.1} ms"));
        }
        if let Some(resolution) = self.resolution.filter(|&resolution| resolution < 1.0) {
            lines.push(format!("outside world at {:.0} % resolution", 100.0 * resolution));
        }
        let latency = client.latency(Stage::InputToDisplay);
        if let Some(p50_ns) = latency.percentile_ns(50.0)
            && let Some(p99_ns) = latency.percentile_ns(99.0)
        {
            let p50_ms = p50_ns as f64 / NS_PER_MS;
            let p99_ms = p99_ns as f64 / NS_PER_MS;
            lines.push(format!("input to swap p50 {p50_ms:.0}, p99 {p99_ms:.0} ms"));
        }
        *self = Self { period_start_ns: swapped_ns, lines, ..Self::default() };
    }
}
