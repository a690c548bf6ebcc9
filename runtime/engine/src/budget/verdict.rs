//! How a run's timing compares with its budget.

use ironbird_world::stage::Stage;
use serde::Serialize;

use crate::timing::Series;

/// While the run goes on, a percentile is not called broken for this few samples over its limit.
const MAX_OUTLIERS: u64 = 10;

/// A limit of the form "this percentile of a stage is at most this long".
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Limit {
    /// The percentile, up to 100, which is the maximum.
    pub percentile: f64,
    /// The longest that the percentile may be.
    pub limit_us: f64,
}

/// One series of durations, compared with its limit.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct JudgedSeries<'a> {
    /// The name of the stage, of the part of the frame, or of the client.
    pub name: &'a str,
    /// For a client's series, the stage that the client has measured.
    pub stage: Option<Stage>,
    /// The durations.
    pub series: &'a Series,
    /// The limit that the series had to hold, if it had one.
    pub limit: Option<Limit>,
    /// Whether the limit held; `None` if there are no samples or there is no limit.
    pub held: Option<bool>,
}

impl<'a> JudgedSeries<'a> {
    pub(super) fn new(name: &'a str, series: &'a Series, limit: Option<Limit>) -> Self {
        let held = match limit {
            Some(limit) if series.count() > 0 => {
                Some(series.percentile_us(limit.percentile) <= limit.limit_us)
            }
            _ => None,
        };
        Self { name, stage: None, series, limit, held }
    }

    /// The series' name, followed by its stage if it is a client's.
    pub fn title(&self) -> String {
        match self.stage {
            Some(stage) => format!("{} {}", self.name, stage.name()),
            None => self.name.into(),
        }
    }

    /// Whether the limit is broken by more than the few slow samples that a run's start can give.
    pub fn is_surely_broken(&self) -> bool {
        let Some(limit) = self.limit else { return false };
        self.held == Some(false)
            && (limit.percentile == 100.0 || self.series.count_over(limit.limit_us) > MAX_OUTLIERS)
    }
}

/// A figure that was measured, beside the most that the budget allows.
#[derive(Clone, Copy, Debug)]
pub struct Allowance<T> {
    /// What the run had.
    pub measured: T,
    /// The most that it was allowed.
    pub allowed: T,
}

impl<T: PartialOrd> Allowance<T> {
    /// Whether the run kept within the allowance.
    pub fn held(&self) -> bool {
        self.measured <= self.allowed
    }
}

/// A whole run, compared with its budget.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BudgetVerdict<'a> {
    /// Every stage.
    pub stages: Vec<JudgedSeries<'a>>,
    /// Each part of the frame that has run.
    pub parts: Vec<JudgedSeries<'a>>,
    /// Each stage that each client has measured.
    pub clients: Vec<JudgedSeries<'a>>,
    /// The share of deadlines that were missed.
    pub missed_percent: Allowance<f64>,
    /// The most deadlines that were missed in a row.
    pub consecutive: Allowance<u64>,
    pub(super) is_hung: bool,
}

impl<'a> BudgetVerdict<'a> {
    /// The series of the stages, then of the parts, and then of the clients.
    pub fn all(&self) -> impl Iterator<Item = &JudgedSeries<'a>> {
        self.stages.iter().chain(&self.parts).chain(&self.clients)
    }

    /// The series of the parts, then of the clients, and then of the stages that no client has
    /// measured under its own name. So each sample is covered once.
    pub fn most_specific_first(&self) -> impl Iterator<Item = &JudgedSeries<'a>> {
        let stages = self.stages.iter().filter(|stage| !self.is_measured_by_clients(stage.name));
        self.parts.iter().chain(&self.clients).chain(stages)
    }

    fn is_measured_by_clients(&self, stage_name: &str) -> bool {
        self.clients.iter().any(|client| client.stage.map(Stage::name) == Some(stage_name))
    }

    /// Whether all that was measured held.
    pub fn passed(&self) -> bool {
        !self.is_hung
            && self.missed_percent.held()
            && self.consecutive.held()
            && self.all().all(|judged| judged.held != Some(false))
    }
}
