//! Watches the budget while the run goes on, and on a miss does what `budget.on_miss` says.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use ironbird_bus::Client;
use ironbird_engine::{Budget, OnMiss};
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::SetProperty;
use tracing::{info, warn};

use super::monitor::Monitor;
use crate::timing_text::{describe_hang, format_time};

/// How often the latency percentiles are compared with their limits.
const JUDGING_PERIOD: Duration = Duration::from_secs(1);

/// The least time between two warnings of missed deadlines. Each warning gives the count so far.
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

pub(super) struct Enforcer {
    pub(super) budget: Budget,
    /// The miss for which the run must end.
    pub(super) stop_reason: Option<String>,
    rate_hz: u32,
    is_paced: bool,
    was_hung: bool,
    last_judged: Instant,
    last_warning: Option<Instant>,
    /// The titles of the limits that have been acted on. Each is acted on only once.
    breached_limits: BTreeSet<String>,
}

impl Enforcer {
    pub(super) fn new(budget: Budget, rate_hz: u32, is_paced: bool) -> Self {
        Self {
            budget,
            stop_reason: None,
            rate_hz,
            is_paced,
            was_hung: false,
            last_judged: Instant::now(),
            last_warning: None,
            breached_limits: BTreeSet::new(),
        }
    }

    /// Call this after each poll of the monitor.
    pub(super) fn enforce(&mut self, monitor: &mut Monitor) {
        self.check_for_hang(monitor);
        self.check_deadlines(monitor);
        if self.is_paced && self.last_judged.elapsed() >= JUDGING_PERIOD {
            self.last_judged = Instant::now();
            self.check_latency_limits(monitor);
        }
    }

    fn check_for_hang(&mut self, monitor: &Monitor) {
        match &monitor.timing.hang {
            Some(hang) if !self.was_hung => self.act_on_miss(describe_hang(hang), &monitor.client),
            None if self.was_hung => info!("the frame that hung has now ended"),
            _ => {}
        }
        self.was_hung = monitor.timing.hang.is_some();
    }

    fn check_deadlines(&mut self, monitor: &mut Monitor) {
        let consecutive = monitor.timing.misses.take_consecutive();
        if consecutive == 0 {
            return;
        }
        let Some(miss) = monitor.timing.misses.timeline.back() else { return };
        let description = format!(
            "frame {} ended {} after its deadline: {}. Deadlines missed: {consecutive} in a row, and {} in all",
            miss.frame,
            format_time(miss.late_us),
            miss.describe_cause(),
            monitor.timing.timing.missed
        );
        let is_over_budget = consecutive > self.budget.consecutive_misses(self.rate_hz);
        if is_over_budget && self.budget.on_miss != OnMiss::Warn {
            self.act_on_miss(description, &monitor.client);
        } else if self.last_warning.is_none_or(|time| time.elapsed() > WARNING_INTERVAL) {
            self.last_warning = Some(Instant::now());
            warn!("{description}");
        }
    }

    fn check_latency_limits(&mut self, monitor: &Monitor) {
        let verdict = self.budget.judge(&monitor.timing);
        for judged in verdict.most_specific_first() {
            let Some(limit) = judged.limit else { continue };
            if !judged.is_surely_broken() || !self.breached_limits.insert(judged.title()) {
                continue;
            }
            let description = format!(
                "{} is {} at p{}, over its budget of {}",
                judged.title().escape_debug(),
                format_time(judged.series.percentile_us(limit.percentile)),
                limit.percentile,
                format_time(limit.limit_us)
            );
            self.act_on_miss(description, &monitor.client);
        }
    }

    fn act_on_miss(&mut self, description: String, client: &Client) {
        match self.budget.on_miss {
            OnMiss::Warn => warn!("{description}"),
            OnMiss::Freeze => freeze(&description, client),
            OnMiss::Stop if self.stop_reason.is_some() => {}
            OnMiss::Stop => {
                warn!("{description}. The run stops");
                self.stop_reason = Some(description);
            }
        }
    }
}

/// The freeze goes in as an ordinary message, so that a recording of the run still verifies.
fn freeze(reason: &str, client: &Client) {
    if client.number("sim.frozen").is_ok_and(|frozen| frozen == 1.0) {
        return;
    }
    warn!(
        "{reason}. The run is frozen. To go on, press P in a display, or run `ironbird set sim.frozen false`"
    );
    let message =
        SetProperty { entity: EntityId::SIM, property: Text::clipped("frozen"), value: 1.0 };
    // The bus counts a message that it has no room for.
    let _ = client.send(&message);
}
