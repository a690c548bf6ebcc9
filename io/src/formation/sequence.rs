//! Tells from a sender's headers what was lost, what is out of order, when it has started again, and
//! how late each packet is.

use crate::dis::plain;

/// With nothing good for this long, a sender is lost, and whatever it sends next is believed.
pub(super) const SILENCE_MS: f64 = 300.0;
/// A packet this far behind the newest is merely late.
const MOST_BEHIND: i64 = 63;
const MOST_BEHIND_MS: f64 = 1500.0;
/// A sequence that has gone on faster than this has not been counting packets.
const FASTEST_PER_MS: f64 = 0.25;
/// The least delay is that of the last one or two such spans, so that two clocks may drift.
const EPOCH_MS: f64 = 30_000.0;
const BUCKET_MS: f64 = 0.1;
const BUCKETS: usize = 20_000;

#[derive(Clone, Copy, Debug)]
pub(super) enum Header {
    Compact {
        sequence: u16,
        time_ms: u32,
    },
    /// DIS has no sequence, so the timestamps and the scenario's rate stand for it.
    Dis {
        stamp: u32,
        period_ms: f64,
    },
}

/// Of one node.
#[derive(Default)]
pub(super) struct Counts {
    pub(super) received: u64,
    pub(super) lost: u64,
    pub(super) reordered: u64,
    pub(super) errors: u64,
    pub(super) restarts: u64,
    delays: Vec<u64>,
}

/// A packet that is the newest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Fresh {
    /// By the sender's clock, from its first packet.
    pub(super) time_ms: f64,
    /// Above the least seen.
    pub(super) delay_ms: f64,
    /// Its sender is new, or has started again.
    pub(super) is_first: bool,
}

#[derive(Default)]
pub(super) struct Sequencer {
    /// With when it came.
    newest: Option<(Header, f64)>,
    /// One that fits nothing before it, and may be the first of a new start.
    stranger: Option<Header>,
    /// A bit for each of the packets before the newest that has not come.
    missing: u64,
    time_ms: f64,
    /// Our clock less the sender's, in the last epoch and in this one; and when this one began.
    least_ms: [f64; 2],
    epoch_ms: f64,
}

impl Header {
    /// How many packets and milliseconds this is after another. Both may have wrapped.
    fn since(self, earlier: Self) -> (i64, f64) {
        match (earlier, self) {
            (
                Self::Compact { sequence: was, time_ms: was_ms },
                Self::Compact { sequence, time_ms },
            ) => (
                (sequence.wrapping_sub(was) as i16).into(),
                (time_ms.wrapping_sub(was_ms) as i32).into(),
            ),
            (Self::Dis { stamp: was, .. }, Self::Dis { stamp, period_ms }) => {
                let since_ms = plain::since_ms(was, stamp);
                (
                    ((since_ms / period_ms).round() as i64).max(if since_ms > 0.0 {
                        1
                    } else {
                        i64::MIN
                    }),
                    since_ms,
                )
            }
            _ => (i64::MIN, 0.0),
        }
    }

    fn follows(self, earlier: Self, waited_ms: f64) -> bool {
        let (steps, since_ms) = self.since(earlier);
        (1.0..16.0 + since_ms * FASTEST_PER_MS).contains(&(steps as f64))
            && (0.0..waited_ms + 2000.0).contains(&since_ms)
    }
}

impl Counts {
    fn note_delay(&mut self, delay_ms: f64) {
        let bucket = ((delay_ms / BUCKET_MS).round() as usize).min(BUCKETS);
        self.delays.resize(self.delays.len().max(bucket + 1), 0);
        self.delays[bucket] += 1;
    }

    /// The median, the 99th percentile and the most.
    pub(super) fn latency_ms(&self) -> [f64; 3] {
        let all: u64 = self.delays.iter().sum();
        [0.5, 0.99, 1.0].map(|share| {
            let mut so_far = self
                .delays
                .iter()
                .scan(0, |sum, count| Some(*sum + count).inspect(|&new| *sum = new));
            so_far.position(|sum| sum as f64 >= share * all as f64).unwrap_or(0) as f64
                / (1.0 / BUCKET_MS)
        })
    }
}

impl Sequencer {
    fn accept(
        &mut self,
        header: Header,
        now_ms: f64,
        is_first: bool,
        counts: &mut Counts,
    ) -> Fresh {
        if is_first {
            *self = Self { least_ms: [f64::MAX; 2], epoch_ms: now_ms, ..Self::default() };
        } else if now_ms - self.epoch_ms > EPOCH_MS {
            (self.least_ms, self.epoch_ms) = ([self.least_ms[1], f64::MAX], now_ms);
        }
        let offset_ms = now_ms - self.time_ms;
        (self.newest, self.stranger, self.least_ms[1]) =
            (Some((header, now_ms)), None, self.least_ms[1].min(offset_ms));
        let delay_ms = offset_ms - self.least_ms[0].min(self.least_ms[1]);
        counts.note_delay(delay_ms);
        Fresh { time_ms: self.time_ms, delay_ms, is_first }
    }

    /// `None` for a packet whose state is not to be used.
    pub(super) fn hear(
        &mut self,
        header: Header,
        now_ms: f64,
        counts: &mut Counts,
    ) -> Option<Fresh> {
        let Some((newest, heard_ms)) = self.newest else {
            return Some(self.accept(header, now_ms, true, counts));
        };
        let ((steps, since_ms), waited_ms) = (header.since(newest), now_ms - heard_ms);
        if header.follows(newest, waited_ms) {
            let [kept, skipped] =
                [self.missing, u64::MAX].map(|bits| bits.unbounded_shl(steps as u32));
            (self.missing, self.time_ms) = (kept | !skipped & !1, self.time_ms + since_ms);
            counts.lost += steps as u64 - 1;
            return Some(self.accept(header, now_ms, false, counts));
        }
        let is_late =
            (-MOST_BEHIND..=0).contains(&steps) && (-MOST_BEHIND_MS..=0.0).contains(&since_ms);
        let is_second = !is_late
            && self.stranger.replace(header).is_some_and(|first| header.follows(first, waited_ms));
        if is_second || waited_ms > SILENCE_MS && steps != 0 {
            // The stranger was not out of order after all.
            (counts.restarts, counts.reordered) =
                (counts.restarts + 1, counts.reordered - u64::from(is_second));
            return Some(self.accept(header, now_ms, true, counts));
        }
        let own = if is_late { self.missing & 1 << -steps } else { 0 };
        (self.missing, counts.lost, counts.reordered) =
            (self.missing & !own, counts.lost - u64::from(own != 0), counts.reordered + 1);
        None
    }
}
