//! Keeps a run's missed deadlines: their counts by cause, the latest in order, and the frames around
//! the worst.

use std::collections::{BTreeMap, VecDeque};

use ironbird_world::entity::EntityId;
use serde::{Deserialize, Serialize};

use super::cause::{Blame, Cause, CauseFinder};
use crate::timing::stopwatch::{Activity, FramePart};
use crate::timing::trace::FrameTrace;

const MAX_TIMELINE_LENGTH: usize = 10_000;
const MAX_EXCERPTS: usize = 8;
/// An excerpt has this many frames on each side of its miss.
const NEIGHBOUR_FRAMES: usize = 10;

/// Gives the names of the parts of a frame, and of entities.
pub(super) struct Names<'a> {
    pub(super) parts: &'a [String],
    pub(super) entity: &'a mut dyn FnMut(EntityId) -> String,
}

impl Names<'_> {
    fn part(&self, part: FramePart) -> &str {
        self.parts.get(part.index()).map_or("the frame", String::as_str)
    }
}

/// A frame that has missed deadlines.
#[derive(Clone, Copy)]
pub(super) struct LateFrame {
    pub(super) frame: u64,
    /// The first deadline that the frame was for.
    pub(super) due_ns: u64,
    pub(super) end_ns: u64,
}

/// Deadlines that were missed in a row for one cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Miss {
    /// The wall-clock time from the run's first deadline to the first of these.
    pub time_s: f64,
    /// The value of `sim.frame` at the first of these deadlines.
    pub frame: u64,
    /// How many deadlines were missed.
    pub deadlines: u64,
    /// The longest time from one of the deadlines to the end of its frame.
    pub late_us: f64,
    /// Why they were missed.
    pub cause: Cause,
    /// The part of the frame that is to blame, if one is.
    pub part: Option<String>,
    /// The entity that the part was run for, if it was mostly one.
    pub entity: Option<String>,
}

impl Miss {
    /// The cause of the miss, in words.
    pub fn describe_cause(&self) -> String {
        self.cause.describe(self.part.as_deref(), self.entity.as_deref())
    }
}

/// The timing of one frame, in full.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FrameTiming {
    /// The value of `sim.frame`.
    pub frame: u64,
    /// The time from the first deadline that the frame was for to its start.
    pub wake_us: f64,
    /// The time from the frame's start to its end.
    pub work_us: f64,
    /// How many deadlines it missed: its own, and those skipped before it.
    pub missed: u64,
    /// Page faults are counted only for a frame that ended in the second half of its period or later.
    pub page_faults: Option<u32>,
    /// Preemptions are counted for the same frames as page faults.
    pub preemptions: Option<u32>,
    /// The time that each part of the frame took.
    pub parts_us: BTreeMap<String, f64>,
}

impl FrameTiming {
    fn new(trace: &FrameTrace, period_ns: u64, part_names: &[String]) -> Self {
        let parts =
            part_names.iter().zip(trace.laps.spent_ns).filter(|&(_, spent_ns)| spent_ns > 0);
        Self {
            frame: trace.frame,
            wake_us: (trace.start.start_ns - trace.due_ns(period_ns)) as f64 / 1e3,
            work_us: trace.work_ns() as f64 / 1e3,
            missed: trace.start.missed(trace.end_ns, period_ns),
            page_faults: trace
                .usage
                .map(|usage| usage.minor_faults.saturating_add(usage.major_faults)),
            preemptions: trace.usage.map(|usage| usage.preemptions),
            parts_us: parts
                .map(|(name, spent_ns)| (name.clone(), f64::from(spent_ns) / 1e3))
                .collect(),
        }
    }
}

/// One of the worst misses, with the frames around it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MissExcerpt {
    /// The miss, which counts only the deadlines of its own frame.
    pub miss: Miss,
    /// The frames before and after it, in order.
    pub frames: Vec<FrameTiming>,
    #[serde(skip)]
    frames_to_come: usize,
    /// The streak of consecutive misses that it is from. A streak has one excerpt at most.
    #[serde(skip)]
    streak: u64,
}

/// All that is known of a run's missed deadlines.
#[derive(Default, Serialize)]
#[non_exhaustive]
pub struct Misses {
    /// How many deadlines each cause has cost.
    pub by_cause: BTreeMap<Cause, u64>,
    /// How many deadlines each part of the frame is to blame for.
    pub by_part: BTreeMap<String, u64>,
    /// The most deadlines that were missed in a row.
    #[serde(rename = "most_consecutive")]
    pub max_consecutive: u64,
    /// The latest 10,000 misses, in order.
    pub timeline: VecDeque<Miss>,
    /// The worst misses, with the very worst first.
    pub worst: Vec<MissExcerpt>,
    #[serde(skip)]
    history: History,
}

/// What is remembered from one frame to the next.
#[derive(Default)]
struct History {
    cause_finder: CauseFinder,
    recent_frames: VecDeque<FrameTrace>,
    first_deadline_ns: Option<u64>,
    /// How many streaks of consecutive misses there have been.
    streaks: u64,
    /// The length of the present streak.
    consecutive: u64,
    /// The longest streak since [`Misses::take_consecutive`] was last called.
    recent_max_consecutive: u64,
}

impl Misses {
    /// The length of the longest streak of missed deadlines that has grown since the last call.
    pub fn take_consecutive(&mut self) -> u64 {
        std::mem::take(&mut self.history.recent_max_consecutive)
    }

    /// Takes in the next frame, whether it missed a deadline or not.
    pub(super) fn add_frame(&mut self, trace: &FrameTrace, period_ns: u64, names: &mut Names<'_>) {
        let late =
            LateFrame { frame: trace.frame, due_ns: trace.due_ns(period_ns), end_ns: trace.end_ns };
        self.history.first_deadline_ns.get_or_insert(late.due_ns);
        for excerpt in self.worst.iter_mut().filter(|excerpt| excerpt.frames_to_come > 0) {
            excerpt.frames.push(FrameTiming::new(trace, period_ns, names.parts));
            excerpt.frames_to_come -= 1;
        }
        if self.history.recent_frames.len() > NEIGHBOUR_FRAMES {
            self.history.recent_frames.pop_front();
        }
        self.history.recent_frames.push_back(*trace);

        let diagnosis = self.history.cause_finder.diagnose(trace, period_ns);
        let missed = trace.start.missed(trace.end_ns, period_ns);
        if missed > 0 {
            let miss = self.add_miss(diagnosis.blame, missed, late, names);
            if !diagnosis.is_catching_up {
                self.keep_if_among_worst(miss, period_ns, names.parts);
            }
        }
        if trace.is_rate_group_late {
            self.add_miss(Blame::external(Cause::SwarmsLate), 1, late, names);
        } else if trace.is_terrain_late {
            self.add_miss(Blame::external(Cause::TerrainLate), 1, late, names);
        } else if missed == 0 {
            self.history.consecutive = 0;
        }
    }

    /// Counts the `deadlines` that one frame has missed, and puts them in the timeline.
    pub(super) fn add_miss(
        &mut self,
        blame: Blame,
        deadlines: u64,
        late: LateFrame,
        names: &mut Names<'_>,
    ) -> Miss {
        let first_deadline_ns = self.history.first_deadline_ns.unwrap_or(late.due_ns);
        let miss = Miss {
            time_s: late.due_ns.saturating_sub(first_deadline_ns) as f64 / 1e9,
            frame: late.frame,
            deadlines,
            late_us: (late.end_ns - late.due_ns) as f64 / 1e3,
            cause: blame.cause,
            part: blame.activity.map(|activity| names.part(activity.part).into()),
            entity: blame.activity.and_then(Activity::single_entity).map(&mut names.entity),
        };
        *self.by_cause.entry(miss.cause).or_default() += deadlines;
        if let Some(part) = &miss.part {
            *self.by_part.entry(part.clone()).or_default() += deadlines;
        }
        self.extend_timeline(&miss);

        let history = &mut self.history;
        if history.consecutive == 0 {
            history.streaks += 1;
        }
        history.consecutive += deadlines;
        history.recent_max_consecutive = history.recent_max_consecutive.max(history.consecutive);
        self.max_consecutive = self.max_consecutive.max(history.consecutive);
        miss
    }

    /// A miss that continues a streak with the same cause is merged into the last entry.
    fn extend_timeline(&mut self, miss: &Miss) {
        if self.history.consecutive > 0
            && let Some(last) = self.timeline.back_mut()
            && last.cause == miss.cause
            && last.part == miss.part
        {
            last.deadlines += miss.deadlines;
            last.late_us = last.late_us.max(miss.late_us);
            return;
        }
        self.timeline.push_back(miss.clone());
        if self.timeline.len() > MAX_TIMELINE_LENGTH {
            self.timeline.pop_front();
        }
    }

    /// Keeps the frames around the newest one, if its miss is among the worst.
    fn keep_if_among_worst(&mut self, miss: Miss, period_ns: u64, part_names: &[String]) {
        let streak = self.history.streaks;
        let mut rival = self.worst.iter().position(|excerpt| excerpt.streak == streak);
        if rival.is_none() && self.worst.len() == MAX_EXCERPTS {
            rival = Some(MAX_EXCERPTS - 1);
        }
        if let Some(index) = rival {
            if self.worst[index].miss.late_us >= miss.late_us {
                return;
            }
            self.worst.remove(index);
        }
        let recent = self.history.recent_frames.iter();
        let frames = recent.map(|trace| FrameTiming::new(trace, period_ns, part_names)).collect();
        let index = self.worst.partition_point(|excerpt| excerpt.miss.late_us >= miss.late_us);
        self.worst
            .insert(index, MissExcerpt { miss, frames, frames_to_come: NEIGHBOUR_FRAMES, streak });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timing::frame_start::FrameStart;

    #[test]
    fn worst_misses_are_kept_among_their_neighbours_and_all_are_counted() {
        let mut misses = Misses::default();
        for frame in 1..=2000_u64 {
            let deadline_ns = frame * 1_000_000;
            // Two frames in each hundred wake late, and the first of the two does so later each time.
            let late_ns = match frame % 100 {
                50 => 2_000_000 + frame * 1000,
                51 => 1_500_000,
                _ => 0,
            };
            let woke_ns = deadline_ns + late_ns;
            let start = FrameStart {
                deadline_ns,
                alarm_ns: deadline_ns,
                woke_ns,
                start_ns: woke_ns,
                skipped: 0,
            };
            let trace =
                FrameTrace { frame, start, end_ns: woke_ns + 10_000, ..FrameTrace::default() };
            let mut names = Names { parts: &[], entity: &mut |_| String::new() };
            misses.add_frame(&trace, 1_000_000, &mut names);
        }
        assert_eq!(misses.by_cause, [(Cause::WokeLate, 40)].into());
        assert_eq!(misses.timeline.len(), 20);
        assert_eq!(misses.take_consecutive(), 2);
        assert_eq!(misses.take_consecutive(), 0);
        let worst: Vec<_> = misses.worst.iter().map(|excerpt| excerpt.miss.frame).collect();
        assert_eq!(worst, [1950, 1850, 1750, 1650, 1550, 1450, 1350, 1250]);
        assert!(misses.worst[0].frames.iter().map(|timing| timing.frame).eq(1940..=1960));
    }
}
