//! Finds from a sender's packet headers what was lost, what is out of order, when the sender has
//! restarted, and how late each packet is.

use super::packet_counts::PacketCounts;
use crate::exercise::Timestamp;

/// A sender with no good packet for this long is lost, and whatever it sends next is believed.
pub(super) const SILENCE_TIMEOUT_MS: f64 = 300.0;
/// A packet that is no further behind the newest than these two limits is merely late.
const MAX_LATE_PACKETS: i64 = 63;
const MAX_LATE_MS: f64 = 1500.0;
/// A sequence that has advanced faster than this, plus the margin, has not been counting packets.
const MAX_PACKETS_PER_MS: f64 = 0.25;
const PACKET_MARGIN: f64 = 16.0;
/// A sender's clock may advance by this much more than ours between two packets.
const CLOCK_MARGIN_MS: f64 = 2000.0;
/// The minimum delay is that of the last one or two such epochs, so that the two clocks may drift.
const EPOCH_MS: f64 = 30_000.0;

/// What a packet says of its position in its sender's stream.
#[derive(Clone, Copy, Debug)]
pub(super) enum Header {
    Compact {
        sequence: u16,
        time_ms: u32,
    },
    /// DIS has no sequence number, so the timestamps and the scenario's rate stand for one.
    Dis {
        timestamp: Timestamp,
        period_ms: f64,
    },
}

/// How far one header is after another. Both figures are negative for a header that is before it.
struct Advance {
    packets: i64,
    time_ms: f64,
}

impl Header {
    /// The sequence number and the time may both have wrapped since `earlier`.
    fn advance_since(self, earlier: Self) -> Advance {
        match (earlier, self) {
            (
                Self::Compact { sequence: earlier_sequence, time_ms: earlier_ms },
                Self::Compact { sequence, time_ms },
            ) => Advance {
                packets: (sequence.wrapping_sub(earlier_sequence) as i16).into(),
                time_ms: (time_ms.wrapping_sub(earlier_ms) as i32).into(),
            },
            (
                Self::Dis { timestamp: earlier_timestamp, .. },
                Self::Dis { timestamp, period_ms },
            ) => {
                let time_ms = timestamp.seconds_since(earlier_timestamp) * 1000.0;
                let periods = (time_ms / period_ms).round() as i64;
                let packets = if time_ms > 0.0 { periods.max(1) } else { periods };
                Advance { packets, time_ms }
            }
            _ => Advance { packets: i64::MIN, time_ms: 0.0 },
        }
    }
}

impl Advance {
    /// Whether a sender can have advanced this far while we waited for `waited_ms`.
    fn is_plausible(&self, waited_ms: f64) -> bool {
        let max_packets = PACKET_MARGIN + self.time_ms * MAX_PACKETS_PER_MS;
        (1.0..max_packets).contains(&(self.packets as f64))
            && (0.0..waited_ms + CLOCK_MARGIN_MS).contains(&self.time_ms)
    }

    fn is_late_packet(&self) -> bool {
        (-MAX_LATE_PACKETS..=0).contains(&self.packets)
            && (-MAX_LATE_MS..=0.0).contains(&self.time_ms)
    }
}

/// The timing of a packet that is its sender's newest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct PacketTiming {
    /// The time by the sender's clock, from its first packet.
    pub(super) sender_time_ms: f64,
    /// How much longer the packet took than the quickest.
    pub(super) delay_ms: f64,
    /// The sender is new, or has restarted.
    pub(super) is_first: bool,
}

#[derive(Clone, Copy)]
struct Arrival {
    header: Header,
    time_ms: f64,
}

/// Follows one stream of packets.
#[derive(Default)]
pub(super) struct SequenceTracker {
    newest: Option<Arrival>,
    /// A header that follows from nothing before it, and may be the first after a restart.
    possible_restart: Option<Header>,
    /// Bit N is set if the packet that is N before the newest has not come.
    missing: u64,
    sender_time_ms: f64,
    /// The minimum of our clock less the sender's, in this epoch and in the one before.
    min_offset_ms: f64,
    previous_min_offset_ms: f64,
    epoch_start_ms: f64,
}

impl SequenceTracker {
    /// Counts a packet, and returns its timing unless its state is not to be used.
    pub(super) fn receive(
        &mut self,
        header: Header,
        now_ms: f64,
        counts: &mut PacketCounts,
    ) -> Option<PacketTiming> {
        let Some(newest) = self.newest else {
            return Some(self.restart(header, now_ms, counts));
        };
        let advance = header.advance_since(newest.header);
        let waited_ms = now_ms - newest.time_ms;
        if advance.is_plausible(waited_ms) {
            let shift = advance.packets as u32;
            let skipped = !u64::MAX.unbounded_shl(shift) & !1;
            self.missing = self.missing.unbounded_shl(shift) | skipped;
            self.sender_time_ms += advance.time_ms;
            counts.lost += advance.packets as u64 - 1;
            return Some(self.accept(header, now_ms, counts));
        }

        let is_late = advance.is_late_packet();
        let mut confirms_restart = false;
        if !is_late && let Some(first) = self.possible_restart.replace(header) {
            confirms_restart = header.advance_since(first).is_plausible(waited_ms);
        }
        let ends_silence = waited_ms > SILENCE_TIMEOUT_MS && advance.packets != 0;
        if confirms_restart || ends_silence {
            counts.restarts += 1;
            if confirms_restart {
                // The packet before this one was not out of order after all.
                counts.reordered -= 1;
            }
            return Some(self.restart(header, now_ms, counts));
        }

        if is_late {
            let bit = 1 << -advance.packets;
            if self.missing & bit != 0 {
                self.missing &= !bit;
                counts.lost -= 1;
            }
        }
        counts.reordered += 1;
        None
    }

    /// Forgets the stream so far, and accepts `header` as the first of a new one.
    fn restart(&mut self, header: Header, now_ms: f64, counts: &mut PacketCounts) -> PacketTiming {
        *self = Self {
            min_offset_ms: f64::MAX,
            previous_min_offset_ms: f64::MAX,
            epoch_start_ms: now_ms,
            ..Self::default()
        };
        PacketTiming { is_first: true, ..self.accept(header, now_ms, counts) }
    }

    /// Makes `header` the newest, and measures its delay.
    fn accept(&mut self, header: Header, now_ms: f64, counts: &mut PacketCounts) -> PacketTiming {
        if now_ms - self.epoch_start_ms > EPOCH_MS {
            self.previous_min_offset_ms = self.min_offset_ms;
            self.min_offset_ms = f64::MAX;
            self.epoch_start_ms = now_ms;
        }
        self.newest = Some(Arrival { header, time_ms: now_ms });
        self.possible_restart = None;
        let offset_ms = now_ms - self.sender_time_ms;
        self.min_offset_ms = self.min_offset_ms.min(offset_ms);
        let delay_ms = offset_ms - self.previous_min_offset_ms.min(self.min_offset_ms);
        counts.record_delay(delay_ms);
        PacketTiming { sender_time_ms: self.sender_time_ms, delay_ms, is_first: false }
    }
}
