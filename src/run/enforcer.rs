//! Does what the scenario says is to be done on a miss, while the run goes on.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use ironbird_engine::{Budget, OnMiss};
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::SetProperty;
use tracing::{info, warn};

use super::monitor::Monitor;
use crate::report::{describe_hang, spoken};

const JUDGING_PERIOD: Duration = Duration::from_secs(1);
/// Between warnings of missed deadlines. Each gives the count so far.
const QUIET: Duration = Duration::from_secs(10);

pub(super) struct Enforcer {
    pub(super) budget: Budget,
    /// Why the run must end.
    pub(super) stopped: Option<String>,
    rate_hz: u32,
    is_paced: bool,
    was_hung: bool,
    judged: Instant,
    warned: Option<Instant>,
    /// The limits that have been acted on. Each is acted on once.
    broken: BTreeSet<String>,
}

impl Enforcer {
    pub(super) fn new(budget: Budget, rate_hz: u32, is_paced: bool) -> Self {
        Self {
            budget,
            stopped: None,
            rate_hz,
            is_paced,
            was_hung: false,
            judged: Instant::now(),
            warned: None,
            broken: BTreeSet::new(),
        }
    }

    pub(super) fn round(&mut self, monitor: &mut Monitor) {
        let hang = monitor.review.hang.as_ref();
        match (std::mem::replace(&mut self.was_hung, hang.is_some()), hang) {
            (false, Some(hang)) => self.act(describe_hang(hang), monitor),
            (true, None) => info!("the frame has ended"),
            _ => {}
        }
        self.follow_deadlines(monitor);
        if self.is_paced && self.judged.elapsed() >= JUDGING_PERIOD {
            self.judged = Instant::now();
            self.follow_limits(monitor);
        }
    }

    fn follow_deadlines(&mut self, monitor: &mut Monitor) {
        let consecutive = monitor.review.misses.take_consecutive();
        let Some(miss) = monitor.review.misses.timeline.back().filter(|_| consecutive > 0) else {
            return;
        };
        let (frame, late, why, all) =
            (miss.frame, spoken(miss.late_us), miss.why(), monitor.review.timing.missed);
        let news = format!(
            "frame {frame} ended {late} after its deadline: {why}; {consecutive} missed in a row, {all} in all"
        );
        if self.budget.on_miss != OnMiss::Warn
            && consecutive > self.budget.consecutive_misses(self.rate_hz)
        {
            self.act(news, monitor);
        } else if self.warned.is_none_or(|warned| warned.elapsed() > QUIET) {
            self.warned = Some(Instant::now());
            warn!("{news}");
        }
    }

    fn follow_limits(&mut self, monitor: &Monitor) {
        let verdict = self.budget.judge(&monitor.review);
        for judged in verdict.each_once().filter(|own| own.is_surely_broken()) {
            if let Some(limit) = judged.limit
                && self.broken.insert(judged.title())
            {
                let (title, figure) =
                    (judged.title(), spoken(judged.series.percentile_us(limit.percentile)));
                self.act(
                    format!(
                        "{} is {figure} at p{}, over its budget of {}",
                        title.escape_debug(),
                        limit.percentile,
                        spoken(limit.limit_us)
                    ),
                    monitor,
                );
            }
        }
    }

    fn act(&mut self, news: String, monitor: &Monitor) {
        match self.budget.on_miss {
            OnMiss::Warn => warn!("{news}"),
            OnMiss::Freeze
                if monitor.client.number("sim.frozen").is_ok_and(|frozen| frozen == 1.0) => {}
            OnMiss::Freeze => {
                warn!(
                    "{news}. It is frozen; P in a display, or `ironbird set sim.frozen false`, goes on"
                );
                let _ = monitor.client.send(&SetProperty {
                    entity: EntityId::SIM,
                    property: Text::clipped("frozen"),
                    value: 1.0,
                });
            }
            OnMiss::Stop if self.stopped.is_some() => {}
            OnMiss::Stop => {
                warn!("{news}. The run stops");
                self.stopped = Some(news);
            }
        }
    }
}
