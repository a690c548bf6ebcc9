//! Every missed deadline by its cause, the latest in order, and the frames around the worst.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::Names;
use super::cause::{Blame, Cause, Detective, entity_of};
use crate::trace::Trace;

const MOST_IN_TIMELINE: usize = 10_000;
const MOST_WORST: usize = 8;
/// Frames kept on each side of one of the worst.
const AROUND: usize = 10;

/// Deadlines that were missed in a row for one cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Miss {
    /// Of the first, on the clock since the run's first deadline.
    pub time_s: f64,
    /// `sim.frame` of the first.
    pub frame: u64,
    /// How many.
    pub deadlines: u64,
    /// The longest time from one of them to the end of its frame.
    pub late_us: f64,
    /// Why.
    pub cause: Cause,
    /// Of the frame, if one is to blame.
    pub part: Option<String>,
    /// That the part was run for, if it was mostly one.
    pub entity: Option<String>,
}

/// One frame, in full.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FrameFigures {
    /// `sim.frame`.
    pub frame: u64,
    /// From the first deadline that it was for.
    pub wake_us: f64,
    /// From its start to its end.
    pub work_us: f64,
    /// Its own deadline, and those skipped before it.
    pub missed: u64,
    /// Counted only for a frame that ended in the second half of its period or later.
    pub page_faults: Option<u32>,
    /// The same.
    pub preemptions: Option<u32>,
    /// Where its work went.
    pub parts_us: BTreeMap<String, f64>,
}

/// One of the worst misses, among its neighbours.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Excerpt {
    /// Of its own frame alone.
    pub miss: Miss,
    /// In order.
    pub frames: Vec<FrameFigures>,
    #[serde(skip)]
    to_come: usize,
    /// Which run of misses it is from. Each has one excerpt at most.
    #[serde(skip)]
    run: u64,
}

/// All that is known of a run's missed deadlines.
#[derive(Default, Serialize)]
#[non_exhaustive]
pub struct Misses {
    /// How many deadlines each cause has cost.
    pub by_cause: BTreeMap<Cause, u64>,
    /// How many of them each part of the frame is to blame for.
    pub by_part: BTreeMap<String, u64>,
    /// The most that were missed in a row.
    pub most_consecutive: u64,
    /// The latest 10,000, in order.
    pub timeline: VecDeque<Miss>,
    /// The worst first.
    pub worst: Vec<Excerpt>,
    #[serde(skip)]
    trail: Trail,
}

#[derive(Default)]
struct Trail {
    detective: Detective,
    recent: VecDeque<Trace>,
    origin_ns: Option<u64>,
    runs: u64,
    consecutive: u64,
    /// The most in a row, since [`Misses::take_consecutive`].
    lately: u64,
}

impl Miss {
    /// Its cause, in words.
    pub fn why(&self) -> String {
        self.cause.describe(self.part.as_deref(), self.entity.as_deref())
    }
}

fn figures(trace: &Trace, period_ns: u64, parts: &[String]) -> FrameFigures {
    let spent = parts.iter().zip(trace.laps.spent_ns).filter(|own| own.1 > 0);
    FrameFigures {
        frame: trace.frame,
        wake_us: (trace.tick.start_ns - trace.due_ns(period_ns)) as f64 / 1e3,
        work_us: trace.work_ns() as f64 / 1e3,
        missed: trace.tick.missed(trace.end_ns, period_ns),
        page_faults: trace.usage.map(|own| own.minor_faults.saturating_add(own.major_faults)),
        preemptions: trace.usage.map(|own| own.preemptions),
        parts_us: spent.map(|(name, spent_ns)| (name.clone(), f64::from(spent_ns) / 1e3)).collect(),
    }
}

impl Misses {
    /// The most deadlines in a row that have been missed, of the runs that have grown since the last call.
    pub fn take_consecutive(&mut self) -> u64 {
        std::mem::take(&mut self.trail.lately)
    }

    pub(super) fn follow(&mut self, trace: &Trace, period_ns: u64, names: &mut Names<'_>) {
        let due_ns = trace.due_ns(period_ns);
        self.trail.origin_ns.get_or_insert(due_ns);
        for excerpt in self.worst.iter_mut().filter(|own| own.to_come > 0) {
            excerpt.frames.push(figures(trace, period_ns, names.parts));
            excerpt.to_come -= 1;
        }
        if self.trail.recent.len() > AROUND {
            self.trail.recent.pop_front();
        }
        self.trail.recent.push_back(*trace);

        let (blame, is_own) = self.trail.detective.blame(trace, period_ns);
        let missed = trace.tick.missed(trace.end_ns, period_ns);
        if missed > 0 {
            let miss = self.charge(blame, missed, (trace.frame, [due_ns, trace.end_ns]), names);
            is_own.then(|| self.consider(miss, period_ns, names.parts));
        }
        if trace.are_swarms_late {
            self.charge((Cause::SwarmsLate, None), 1, (trace.frame, [due_ns, trace.end_ns]), names);
        } else if trace.is_terrain_late {
            self.charge(
                (Cause::TerrainLate, None),
                1,
                (trace.frame, [due_ns, trace.end_ns]),
                names,
            );
        } else if missed == 0 {
            self.trail.consecutive = 0;
        }
    }

    pub(super) fn charge(
        &mut self,
        (cause, doing): Blame,
        deadlines: u64,
        (frame, [due_ns, end_ns]): (u64, [u64; 2]),
        names: &mut Names<'_>,
    ) -> Miss {
        let miss = Miss {
            time_s: due_ns.saturating_sub(self.trail.origin_ns.unwrap_or(due_ns)) as f64 / 1e9,
            frame,
            deadlines,
            late_us: (end_ns - due_ns) as f64 / 1e3,
            cause,
            part: doing.map(|own| names.part(own.0).into()),
            entity: entity_of(doing).map(&mut names.entity),
        };
        *self.by_cause.entry(cause).or_default() += deadlines;
        if let Some(part) = &miss.part {
            *self.by_part.entry(part.clone()).or_default() += deadlines;
        }
        let Trail { runs, consecutive, lately, .. } = &mut self.trail;
        match self.timeline.back_mut() {
            Some(last) if *consecutive > 0 && (last.cause, &last.part) == (cause, &miss.part) => {
                (last.deadlines, last.late_us) =
                    (last.deadlines + deadlines, last.late_us.max(miss.late_us));
            }
            _ => self.timeline.push_back(miss.clone()),
        }
        if self.timeline.len() > MOST_IN_TIMELINE {
            self.timeline.pop_front();
        }
        *runs += u64::from(*consecutive == 0);
        *consecutive += deadlines;
        (*lately, self.most_consecutive) =
            (*lately.max(consecutive), self.most_consecutive.max(*consecutive));
        miss
    }

    /// Keeps the frames around the newest, if its miss is among the worst.
    fn consider(&mut self, miss: Miss, period_ns: u64, parts: &[String]) {
        let run = self.trail.runs;
        let rival = self.worst.iter().position(|own| own.run == run);
        match rival.or((self.worst.len() == MOST_WORST).then_some(MOST_WORST - 1)) {
            Some(place) if self.worst[place].miss.late_us >= miss.late_us => return,
            Some(place) => drop(self.worst.remove(place)),
            None => {}
        }
        let frames =
            self.trail.recent.iter().map(|trace| figures(trace, period_ns, parts)).collect();
        let place = self.worst.partition_point(|own| own.miss.late_us >= miss.late_us);
        self.worst.insert(place, Excerpt { miss, frames, to_come: AROUND, run });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pacer::Tick;

    #[test]
    fn worst_misses_are_kept_among_their_neighbours_and_all_are_counted() {
        let mut misses = Misses::default();
        for frame in 1..=2000_u64 {
            let deadline_ns = frame * 1_000_000;
            // Two in a row in each hundred, the first of them later and later.
            let woke_ns = deadline_ns
                + [2_000_000 + frame * 1000, 1_500_000]
                    .get((frame + 50) as usize % 100)
                    .unwrap_or(&0);
            let tick =
                Tick { deadline_ns, alarm_ns: deadline_ns, woke_ns, start_ns: woke_ns, skipped: 0 };
            let trace = Trace { frame, tick, end_ns: woke_ns + 10_000, ..Trace::default() };
            misses.follow(
                &trace,
                1_000_000,
                &mut Names { parts: &[], entity: &mut |_| String::new() },
            );
        }
        assert_eq!(misses.by_cause, [(Cause::WokeLate, 40)].into());
        assert_eq!(
            (misses.timeline.len(), misses.take_consecutive(), misses.take_consecutive()),
            (20, 2, 0)
        );
        let worst: Vec<_> = misses.worst.iter().map(|own| own.miss.frame).collect();
        assert_eq!(worst, [1950, 1850, 1750, 1650, 1550, 1450, 1350, 1250]);
        assert!(misses.worst[0].frames.iter().map(|own| own.frame).eq(1940..=1960));
    }
}
