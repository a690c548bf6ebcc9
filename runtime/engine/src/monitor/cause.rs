//! Works out why a frame ended late.

use ironbird_world::entity::EntityId;
use serde::{Deserialize, Serialize};

use crate::timing::stopwatch::{Activity, FramePart};
use crate::timing::trace::FrameTrace;

/// The most that a page fault is taken to cost, unless it went to a disk.
const MAX_MINOR_FAULT_NS: u64 = 50_000;

/// What cost a frame its deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The kernel, or the host of a virtual machine, ended the loop's sleep late.
    WokeLate,
    /// The loop was awake, and another thread, an interrupt or the host had its processor.
    Preempted,
    /// A part of the frame touched memory that was not resident.
    PageFault,
    /// A part of the frame computed or waited for too long.
    RanLong,
    /// The thread of a rate group, such as the swarms, had not finished its job.
    SwarmsLate,
    /// The ground under an entity had not been read yet, so the deadline got no frame.
    TerrainLate,
    /// The backend's main thread was held up, so the frame's trace found no room in its queue.
    Unknown,
}

impl Cause {
    /// What the cause is called beside a count or in a legend.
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

    /// The cause in words, with the part of the frame and the entity that are to blame.
    pub fn describe(self, part: Option<&str>, entity: Option<&str>) -> String {
        let of_entity = entity.map_or(String::new(), |name| format!(" of `{name}`"));
        let culprit = format!("{}{of_entity}", part.unwrap_or("the frame"));
        match self {
            Self::WokeLate => "the loop woke late".into(),
            Self::Unknown => format!("the cause is {}", self.label()),
            Self::Preempted => "the loop was preempted".into(),
            Self::PageFault => format!("{culprit} took a page fault"),
            Self::RanLong => format!("{culprit} ran long"),
            Self::SwarmsLate => "the swarms were late".into(),
            Self::TerrainLate => "an elevation tile was still being read".into(),
        }
    }
}

/// A cause, with the activity of the loop that is to blame, if one is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Blame {
    pub(super) cause: Cause,
    pub(super) activity: Option<Activity>,
}

impl Blame {
    /// A cause for which no part of the frame is to blame.
    pub(super) fn external(cause: Cause) -> Self {
        Self { cause, activity: None }
    }

    pub(super) fn on(activity: Activity, cause: Cause) -> Self {
        Self { cause, activity: Some(activity) }
    }

    /// The blame for a frame whose work took longer than its waking.
    fn for_slow_work(trace: &FrameTrace) -> Self {
        let usage = trace.usage.unwrap_or_default();
        let half_of_work_ns = trace.work_ns() / 2;
        let off_processor_ns = match trace.usage {
            Some(usage) => (trace.end_ns - trace.start.woke_ns).saturating_sub(usage.running_ns),
            None => 0,
        };
        let was_mostly_off_processor = off_processor_ns > half_of_work_ns;
        let faulting_ns = u64::from(usage.minor_faults) * MAX_MINOR_FAULT_NS;
        let slowest = trace.laps.slowest();
        if usage.major_faults > 0 {
            Self::on(slowest, Cause::PageFault)
        } else if was_mostly_off_processor && usage.waits == 0 {
            Self::external(Cause::Preempted)
        } else if !was_mostly_off_processor && faulting_ns > half_of_work_ns {
            Self::on(slowest, Cause::PageFault)
        } else {
            Self::on(slowest, Cause::RanLong)
        }
    }
}

/// What [`CauseFinder`] makes of one frame.
#[derive(Debug, PartialEq)]
pub(super) struct Diagnosis {
    pub(super) blame: Blame,
    /// Whether the frame is late only because it is catching up after an earlier one.
    pub(super) is_catching_up: bool,
}

/// Sees every frame in order, because a late frame may only be making up for another.
#[derive(Default)]
pub(super) struct CauseFinder {
    /// The blame for the last frame that lost half a period by itself, or that had no backlog.
    last_blame: Option<Blame>,
}

impl CauseFinder {
    /// Blames the longest of the stretches between the frame's deadline and its end.
    pub(super) fn diagnose(&mut self, trace: &FrameTrace, period_ns: u64) -> Diagnosis {
        let start = trace.start;
        let due_ns = trace.due_ns(period_ns);
        let backlog_ns = start.alarm_ns.saturating_sub(due_ns);
        let overslept_ns = start.woke_ns.saturating_sub(start.alarm_ns.max(due_ns));
        let lost_in_spin_ns = start.start_ns.saturating_sub(start.woke_ns.max(due_ns));
        let background_overrun_ns = backlog_ns.min(trace.background.duration_ns);
        let longest_ns =
            overslept_ns.max(lost_in_spin_ns).max(background_overrun_ns).max(trace.work_ns());
        let mut blame = if longest_ns == trace.work_ns() {
            Blame::for_slow_work(trace)
        } else if longest_ns == overslept_ns {
            Blame::external(Cause::WokeLate)
        } else if longest_ns == lost_in_spin_ns
            || trace.background.off_processor_ns > background_overrun_ns / 2
        {
            Blame::external(Cause::Preempted)
        } else {
            Blame::on(
                Activity { part: FramePart::BACKGROUND, entity: EntityId::SIM },
                Cause::RanLong,
            )
        };
        let lost_half_a_period = longest_ns > period_ns / 2;
        if lost_half_a_period || backlog_ns == 0 {
            self.last_blame = Some(blame);
        }
        let is_catching_up = !lost_half_a_period && longest_ns < backlog_ns;
        if is_catching_up && let Some(earlier) = self.last_blame {
            blame = earlier;
        }
        Diagnosis { blame, is_catching_up }
    }
}

#[cfg(test)]
mod tests {
    use ironbird_world::entity::EntityId;

    use super::*;
    use crate::os::ThreadUsage;
    use crate::timing::frame_start::FrameStart;
    use crate::timing::stopwatch::FramePart;

    const PERIOD_NS: u64 = 1_000_000;

    fn slow_component() -> Activity {
        Activity { part: FramePart::of_component(2), entity: EntityId(2) }
    }

    /// A frame whose deadline is at 1,000 µs.
    fn frame(
        alarm_us: u64,
        woke_us: u64,
        start_us: u64,
        end_us: u64,
        usage: ThreadUsage,
    ) -> FrameTrace {
        let start = FrameStart {
            deadline_ns: 1_000_000,
            alarm_ns: alarm_us * 1000,
            woke_ns: woke_us * 1000,
            start_ns: start_us * 1000,
            skipped: 0,
        };
        let mut trace = FrameTrace {
            start,
            end_ns: end_us * 1000,
            usage: Some(usage),
            ..FrameTrace::default()
        };
        trace.laps.add(Activity { part: FramePart::PUBLISH, entity: EntityId::SIM }, 2000);
        trace.laps.add(slow_component(), trace.work_ns() - 2000);
        trace
    }

    #[test]
    fn each_way_of_being_late_gets_its_own_cause_and_catching_up_inherits_it() {
        let idle = ThreadUsage::default();
        let busy = ThreadUsage { running_ns: 3_000_000, ..idle };
        let long_frame = |usage| frame(900, 920, 1000, 4000, usage);
        let ran_long = Blame::on(slow_component(), Cause::RanLong);
        let page_fault = Blame::on(slow_component(), Cause::PageFault);
        let preempted = Blame::external(Cause::Preempted);
        for (trace, blame) in [
            (frame(900, 4000, 4001, 4010, idle), Blame::external(Cause::WokeLate)),
            (frame(900, 920, 4000, 4010, idle), preempted),
            (long_frame(ThreadUsage { preemptions: 1, ..idle }), preempted),
            (long_frame(busy), ran_long),
            (long_frame(ThreadUsage { minor_faults: 1, preemptions: 1, ..busy }), ran_long),
            (long_frame(ThreadUsage { waits: 1, ..idle }), ran_long),
            (long_frame(ThreadUsage { minor_faults: 900, ..busy }), page_fault),
            (long_frame(ThreadUsage { major_faults: 1, waits: 1, ..idle }), page_fault),
        ] {
            let mut finder = CauseFinder::default();
            assert_eq!(
                finder.diagnose(&trace, PERIOD_NS),
                Diagnosis { blame, is_catching_up: false }
            );
            let next = frame(3020, 3030, 3031, 3040, idle);
            assert_eq!(
                finder.diagnose(&next, PERIOD_NS),
                Diagnosis { blame, is_catching_up: true }
            );
        }
    }
}
