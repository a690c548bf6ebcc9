//! Why a frame ended late.

use ironbird_world::entity::EntityId;
use serde::{Deserialize, Serialize};

use crate::stopwatch::Doing;
use crate::trace::Trace;

/// The most that a page fault is taken to cost, unless it went to a disk.
const FAULT_NS: u64 = 50_000;

/// What cost a frame its deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The kernel, or the host of a virtual machine, ended the loop's sleep late.
    WokeLate,
    /// The loop was awake, and another thread, an interrupt or the host had its processor.
    Preempted,
    /// A part of the frame touched memory that was not there.
    PageFault,
    /// A part of the frame computed or waited for too long.
    RanLong,
    /// The swarms' thread had not finished.
    SwarmsLate,
    /// The ground under an entity had not been read yet, so the deadline got no frame.
    TerrainLate,
    /// The backend's main thread was held up, and the frame's trace found no room.
    Unknown,
}

/// A cause, and the part of the frame if one is to blame.
pub(super) type Blame = (Cause, Option<Doing>);

fn of_work(trace: &Trace) -> Blame {
    let (usage, half_ns) = (trace.usage.unwrap_or_default(), trace.work_ns() / 2);
    let absent_ns = trace
        .usage
        .map_or(0, |own| (trace.end_ns - trace.tick.woke_ns).saturating_sub(own.running_ns));
    let culprit = Some(trace.laps.culprit());
    if usage.major_faults > 0 {
        (Cause::PageFault, culprit)
    } else if absent_ns > half_ns && usage.waits == 0 {
        (Cause::Preempted, None)
    } else if absent_ns <= half_ns && u64::from(usage.minor_faults) * FAULT_NS > half_ns {
        (Cause::PageFault, culprit)
    } else {
        (Cause::RanLong, culprit)
    }
}

/// Follows the frames, since one that is late may only be making up for another.
#[derive(Default)]
pub(super) struct Detective {
    /// Of the last frame that lost half a period by itself.
    last: Option<Blame>,
}

impl Detective {
    /// The largest of the stretches between the frame's deadline and its end is to blame. With
    /// whether that is the frame's own doing.
    pub(super) fn blame(&mut self, trace: &Trace, period_ns: u64) -> (Blame, bool) {
        let (tick, due_ns) = (trace.tick, trace.due_ns(period_ns));
        let backlog_ns = tick.alarm_ns.saturating_sub(due_ns);
        let overslept_ns = tick.woke_ns.saturating_sub(tick.alarm_ns.max(due_ns));
        let unspun_ns = tick.start_ns.saturating_sub(tick.woke_ns.max(due_ns));
        let most_ns = overslept_ns.max(unspun_ns).max(trace.work_ns());
        let own = match most_ns {
            _ if most_ns == trace.work_ns() => of_work(trace),
            _ if most_ns == overslept_ns => (Cause::WokeLate, None),
            _ => (Cause::Preempted, None),
        };
        if most_ns > period_ns / 2 || backlog_ns == 0 {
            self.last = Some(own);
        }
        let is_own = most_ns > period_ns / 2 || most_ns >= backlog_ns;
        (self.last.filter(|_| !is_own).unwrap_or(own), is_own)
    }
}

impl Cause {
    /// What it is called beside a count or in a legend.
    pub fn label(self) -> &'static str {
        match self {
            Self::WokeLate => "woke late",
            Self::Preempted => "preempted",
            Self::PageFault => "page fault",
            Self::RanLong => "ran long",
            Self::SwarmsLate => "swarms late",
            Self::TerrainLate => "terrain late",
            Self::Unknown => "not known, since the backend's main thread was held up",
        }
    }

    /// In words, with the part and the entity that are to blame.
    pub fn describe(self, part: Option<&str>, entity: Option<&str>) -> String {
        let of = entity.map_or(String::new(), |name| format!(" of `{name}`"));
        let culprit = format!("{}{of}", part.unwrap_or("the frame"));
        match self {
            Self::WokeLate | Self::Unknown => self.label().into(),
            Self::Preempted => "was preempted".into(),
            Self::PageFault => format!("{culprit} took a page fault"),
            Self::RanLong => format!("{culprit} ran long"),
            Self::SwarmsLate => "the swarms were late".into(),
            Self::TerrainLate => "an elevation tile was still being read".into(),
        }
    }
}

/// The entity of a blame, unless it is the simulation as a whole.
pub(super) fn entity_of(doing: Option<Doing>) -> Option<EntityId> {
    doing.map(|own| own.1).filter(|&entity| entity != EntityId::SIM)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::Usage;
    use crate::pacer::Tick;
    use crate::stopwatch::FramePart;

    const SLOW: Doing = (FramePart(9), EntityId(2));

    /// Its alarm, waking, start and end in µs, with the deadline at 1,000.
    fn frame(times_us: [u64; 4], usage: Usage) -> Trace {
        let [alarm_ns, woke_ns, start_ns, end_ns] = times_us.map(|time_us| time_us * 1000);
        let tick = Tick { deadline_ns: 1_000_000, alarm_ns, woke_ns, start_ns, skipped: 0 };
        let mut trace = Trace { tick, end_ns, usage: Some(usage), ..Trace::default() };
        trace.laps.add((FramePart::PUBLISH, EntityId::SIM), 2000);
        trace.laps.add(SLOW, end_ns - start_ns - 2000);
        trace
    }

    #[test]
    fn each_way_of_being_late_gets_its_own_cause_and_catching_up_inherits_it() {
        let (idle, busy) = (Usage::default(), Usage { running_ns: 3_000_000, ..Usage::default() });
        let long = [900, 920, 1000, 4000];
        for (times_us, usage, wanted) in [
            ([900, 4000, 4001, 4010], idle, (Cause::WokeLate, None)),
            ([900, 920, 4000, 4010], idle, (Cause::Preempted, None)),
            (long, Usage { preemptions: 1, ..idle }, (Cause::Preempted, None)),
            (long, busy, (Cause::RanLong, Some(SLOW))),
            (long, Usage { minor_faults: 1, preemptions: 1, ..busy }, (Cause::RanLong, Some(SLOW))),
            (long, Usage { waits: 1, ..idle }, (Cause::RanLong, Some(SLOW))),
            (long, Usage { minor_faults: 900, ..busy }, (Cause::PageFault, Some(SLOW))),
            (long, Usage { major_faults: 1, waits: 1, ..idle }, (Cause::PageFault, Some(SLOW))),
        ] {
            let mut detective = Detective::default();
            assert_eq!(detective.blame(&frame(times_us, usage), 1_000_000), (wanted, true));
            assert_eq!(
                detective.blame(&frame([3020, 3030, 3031, 3040], idle), 1_000_000),
                (wanted, false)
            );
        }
    }
}
