//! What the transport-delay test has found.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

use super::AXES;

pub(super) const STATE: &str = "state";
pub(super) const PHOTODIODE: &str = "photodiode";

/// The links of the chain from a step to an output, in words and as keys.
pub(crate) const LINKS: [&str; 5] = [
    "to the frame",
    "in the model",
    "to the output's turn",
    "drawing and swap",
    "monitor and sensor",
];
const KEYS: [&str; LINKS.len()] = ["frame", "model", "turn", "picture", "beyond"];
/// In milliseconds.
pub(super) type Links = [f64; LINKS.len()];

pub(super) struct Step {
    /// Its place in [`AXES`].
    pub(super) axis: usize,
    pub(super) sky: &'static str,
    /// `None` for an output that did not answer.
    pub(super) delays: BTreeMap<String, Option<Links>>,
}

pub(crate) struct TransportDelay {
    pub(super) entity: String,
    pub(crate) limit_ms: f64,
    pub(super) steps: Vec<Step>,
    pub(super) is_complete: bool,
    pub(super) untested: Vec<String>,
    pub(super) watched: Option<String>,
}

/// Of some steps at one output. The times are of those that it answered.
#[derive(Serialize)]
pub(crate) struct Figures {
    steps: usize,
    unanswered: usize,
    min_ms: Option<f64>,
    mean_ms: Option<f64>,
    pub(crate) max_ms: Option<f64>,
    /// Their means.
    #[serde(skip)]
    pub(crate) links_ms: Option<Links>,
}

/// One output, by day or by night.
pub(crate) struct Row {
    output: String,
    sky: &'static str,
    pub(crate) all: Figures,
    axes: [Figures; AXES.len()],
    pub(crate) passed: bool,
}

fn rounded(time_ms: f64) -> f64 {
    (time_ms * 1e3).round() / 1e3
}

impl Figures {
    fn of<'a>(delays: impl Iterator<Item = &'a Option<Links>>) -> Self {
        let (answered, unanswered): (Vec<&Option<Links>>, Vec<_>) =
            delays.partition(|own| own.is_some());
        let (count, all) = (answered.len(), || answered.iter().copied().flatten());
        let wholes_ms = || all().map(|links| rounded(links.iter().sum()));
        let links_ms: Option<Links> = (count > 0).then(|| {
            std::array::from_fn(|link| {
                rounded(all().map(|own| own[link]).sum::<f64>() / count as f64)
            })
        });
        Self {
            steps: count + unanswered.len(),
            unanswered: unanswered.len(),
            min_ms: wholes_ms().reduce(f64::min),
            mean_ms: links_ms.map(|links| rounded(links.iter().sum())),
            max_ms: wholes_ms().reduce(f64::max),
            links_ms,
        }
    }
}

impl Row {
    pub(crate) fn title(&self) -> String {
        format!("{}, {}", self.output.escape_debug(), self.sky)
    }

    /// Its steps, their least and mean times, and the longest in each axis.
    pub(crate) fn cells(&self) -> impl Iterator<Item = String> {
        let times_ms = [self.all.min_ms, self.all.mean_ms]
            .into_iter()
            .chain(self.axes.iter().map(|own| own.max_ms));
        [self.all.steps.to_string()]
            .into_iter()
            .chain(times_ms.map(|own| own.map_or("-".into(), |time_ms| format!("{time_ms:.1}"))))
    }

    pub(crate) fn word(&self) -> String {
        match self.all.unanswered {
            0 => if self.passed { "passed" } else { "FAILED" }.into(),
            count => format!("FAILED: {count} not answered"),
        }
    }
}

impl TransportDelay {
    /// The state first, and the photodiode last.
    pub(crate) fn rows(&self) -> Vec<Row> {
        let keys = self.steps.iter().flat_map(|step| {
            step.delays.keys().map(|name| (name != STATE, name == PHOTODIODE, name, step.sky))
        });
        let row = |(_, _, output, sky): (bool, bool, &String, &'static str)| {
            let of = |axis: Option<usize>| {
                let steps = self
                    .steps
                    .iter()
                    .filter(|step| step.sky == sky && axis.is_none_or(|axis| axis == step.axis));
                Figures::of(steps.filter_map(|step| step.delays.get(output)))
            };
            let all = of(None);
            let passed =
                all.unanswered == 0 && all.max_ms.is_some_and(|max_ms| max_ms <= self.limit_ms);
            Row {
                output: output.clone(),
                sky,
                all,
                axes: std::array::from_fn(|axis| of(Some(axis))),
                passed,
            }
        };
        keys.collect::<BTreeSet<_>>().into_iter().map(row).collect()
    }

    /// Those of [`LINKS`] that were measured. The last needs a photodiode.
    pub(crate) fn links(&self) -> &'static [&'static str] {
        &LINKS[..LINKS.len() - usize::from(self.watched.is_none())]
    }

    pub(crate) fn failure(&self) -> Option<&'static str> {
        let rows = self.rows();
        if !self.is_complete {
            Some("the transport-delay test was cut short")
        } else if rows.iter().any(|row| row.all.unanswered > 0) {
            Some("an output did not answer every step")
        } else {
            rows.iter().any(|row| !row.passed).then_some("the transport delay is over its limit")
        }
    }

    /// Whether it has passed, and that in words.
    pub(crate) fn conclusion(&self) -> (bool, String) {
        let (rows, limit_ms) = (self.rows(), self.limit_ms);
        let longest = rows
            .iter()
            .filter_map(|row| Some((row.all.max_ms?, row)))
            .max_by(|one, other| one.0.total_cmp(&other.0));
        let longest = longest.map_or(String::new(), |(max_ms, row)| {
            format!(". The longest was {max_ms:.1} ms against {limit_ms}, at {}", row.title())
        });
        let scope = if self.untested.is_empty() { "" } else { ", without the channels" };
        match self.failure() {
            None => {
                (true, format!("PASSED: the transport delay is within its limit{scope}{longest}"))
            }
            Some(why) => {
                let silent = rows.iter().filter(|row| row.all.unanswered > 0);
                let silent: BTreeSet<_> =
                    silent.map(|row| format!(" ({})", row.output.escape_debug())).collect();
                (false, format!("FAILED: {why}{}{longest}", String::from_iter(silent)))
            }
        }
    }

    pub(crate) fn method(&self) -> String {
        format!(
            "{} steps of the pitch, roll and yaw controls of `{}`, at random times. Every one must be within {} ms.",
            self.steps.len(),
            self.entity,
            self.limit_ms
        )
    }

    /// What has not been measured.
    pub(crate) fn caveats(&self) -> Vec<String> {
        let before = "Software cannot see a control's firmware or its USB polling, which come before these times";
        let after = match &self.watched {
            None => format!(
                "{before}, nor the monitor, which comes after. --photodiode measures the monitor."
            ),
            Some(name) => format!(
                "{before}. The photodiode's times take in the monitor of `{name}`, and its own board and link."
            ),
        };
        let untested = (!self.untested.is_empty())
            .then(|| format!("These channels were not opened: {}.", self.untested.join(", ")));
        let outside = "A panel's and a packet's times end when they are written. This is a measurement, and no certification.";
        untested.into_iter().chain([after, outside.into()]).collect()
    }

    pub(crate) fn to_json(&self) -> Value {
        let mut all = json!({
            "passed": self.failure().is_none(), "complete": self.is_complete, "limit_ms": self.limit_ms, "entity": self.entity,
            "steps": self.steps.len(), "untested": self.untested, "outputs": {},
        });
        for row in self.rows() {
            let own = &mut all["outputs"][&row.output][row.sky];
            *own = json!(row.all);
            own["passed"] = row.passed.into();
            let keys = &KEYS[..KEYS.len() - usize::from(row.output != PHOTODIODE)];
            own["chain_ms"] = row
                .all
                .links_ms
                .map(|links| keys.iter().copied().zip(links).collect::<Value>())
                .into();
            AXES.iter().zip(&row.axes).for_each(|(axis, figures)| own[axis] = json!(figures));
        }
        all
    }
}

impl fmt::Display for TransportDelay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows();
        let width = rows.iter().map(|row| row.title().chars().count()).fold(20, usize::max);
        write!(f, "{}\n{:<width$}", self.method(), "transport delay (ms)")?;
        ["steps", "least", "mean"].iter().try_for_each(|column| write!(f, " {column:>9}"))?;
        AXES.iter().try_for_each(|axis| write!(f, " {:>9}", format!("{axis} max")))?;
        for row in &rows {
            write!(f, "\n{:<width$}", row.title())?;
            row.cells().try_for_each(|cell| write!(f, " {cell:>9}"))?;
            write!(f, "   {}", row.word())?;
        }
        write!(f, "\n{}\n{}", self.caveats().join("\n"), self.conclusion().1)
    }
}
