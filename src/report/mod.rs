//! The closing report: a table for the terminal, JSON for programs, a page, and HdrHistogram logs.

mod ending;
mod json;
mod log;
mod page;
mod plots;
mod table;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

pub(crate) use ending::Ending;
use ending::assess;
use ironbird_engine::{Budget, Cause, Grants, Hang, Limit, Review, Series, Verdict};
use ironbird_io::cluster::HostFigures;

use crate::failure::Failure;
use crate::output_file::has_extension;
use crate::qualify::TransportDelay;

pub(crate) const COLUMNS: [(&str, f64); 4] =
    [("p50", 50.0), ("p99", 99.0), ("p99.9", 99.9), ("max", 100.0)];

type Format = fn(&Report) -> io::Result<Vec<u8>>;
const FORMATS: [(&str, Format); 3] = [
    ("json", |report| Ok(format!("{:#}\n", report.to_json()).into())),
    ("html", |report| Ok(report.to_page().into())),
    ("hlog", Report::to_log),
];

pub(crate) struct Report {
    pub(crate) scenario: String,
    /// Each `--set`.
    pub(crate) overrides: Vec<String>,
    /// The scenario's channels, panels and sockets.
    pub(crate) outputs: Vec<String>,
    pub(crate) began: SystemTime,
    pub(crate) length: Duration,
    pub(crate) rate_hz: u32,
    /// `None` if the run was unpaced.
    pub(crate) grants: Option<Grants>,
    pub(crate) review: Review,
    pub(crate) budget: Budget,
    /// The miss that ended the run.
    pub(crate) stopped: Option<String>,
    /// What was dropped, refused or skipped. None of these is zero.
    pub(crate) counts: BTreeMap<String, u64>,
    pub(crate) memory_mib: Option<f64>,
    pub(crate) ending: Ending,
    pub(crate) hosts: BTreeMap<String, HostFigures>,
    pub(crate) delay: Option<TransportDelay>,
}

pub(crate) fn percentiles_us(series: &Series) -> [f64; 4] {
    COLUMNS.map(|(_, percentile)| series.percentile_us(percentile))
}

/// A time to three digits, in the unit that suits it.
pub(crate) fn spoken(time_us: f64) -> String {
    let (figure, unit) = match time_us {
        ..999.5 => (time_us, "µs"),
        ..999_500.0 => (time_us / 1e3, "ms"),
        _ => (time_us / 1e6, "s"),
    };
    format!("{figure:.*} {unit}", [99.95, 9.995].iter().filter(|&&step| figure < step).count())
}

pub(crate) fn describe_limit(limit: Option<Limit>) -> String {
    limit.map_or(String::new(), |own| format!("p{} ≤ {}", own.percentile, spoken(own.limit_us)))
}

pub(crate) fn describe_held(held: Option<bool>) -> &'static str {
    held.map_or("", |held| if held { "held" } else { "MISSED" })
}

/// How many deadlines each cause has cost, and then each part that is to blame for some of them.
pub(crate) fn describe_causes<'a>(
    by_cause: &'a BTreeMap<Cause, u64>,
    by_part: &'a BTreeMap<String, u64>,
) -> impl Iterator<Item = (String, u64)> + 'a {
    let parts = by_part.iter().map(|(part, &count)| (format!("of these, in {part}"), count));
    by_cause.iter().map(|(cause, &count)| (cause.label().into(), count)).chain(parts)
}

pub(crate) fn describe_hang(Hang { part, entity, seconds, .. }: &Hang) -> String {
    let of = entity.as_ref().map_or(String::new(), |name| format!(" of `{name}`"));
    format!("a frame has not ended in {seconds:.1} s: it is in {part}{of}")
}

/// This process's proportional set size.
pub(crate) fn memory_mib() -> Option<f64> {
    let rollup = fs::read_to_string("/proc/self/smaps_rollup").ok()?;
    let kib = rollup.lines().find_map(|line| line.strip_prefix("Pss:")?.strip_suffix("kB"))?;
    Some((kib.trim().parse::<f64>().ok()? / 102.4).round() / 10.0)
}

fn format_of(path: &Path) -> Result<Format, Failure> {
    let found = FORMATS.iter().find(|own| has_extension(path, own.0)).map(|own| own.1);
    found.ok_or_else(|| {
        Failure::BadInput(format!(
            "--report {}: its name must end in .json, .html or .hlog",
            path.display()
        ))
    })
}

/// Fails now rather than after the flight, and leaves the place as it was.
pub(crate) fn check_path(path: &Path) -> Result<(), Failure> {
    format_of(path)?;
    let probe = match File::options().write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            File::create_new(path).and_then(|_| fs::remove_file(path))
        }
        opened => opened.map(drop),
    };
    probe.map_err(|error| Failure::BadInput(format!("--report {}: {error}", path.display())))
}

impl Report {
    pub(crate) fn save(&self, path: &Path) -> Result<(), Failure> {
        let written = format_of(path)?(self).and_then(|bytes| fs::write(path, bytes));
        written
            .map_err(|error| Failure::failed(format!("cannot write {}: {error}", path.display())))
    }

    fn verdict(&self) -> Verdict<'_> {
        self.budget.judge(&self.review)
    }

    /// Why the run itself has not passed.
    fn failure(&self) -> Option<&'static str> {
        let is_flown_well = self.ending.findings.iter().all(|findings| assess(findings).passed());
        match (self.verdict().passed() && self.stopped.is_none(), is_flown_well) {
            (true, true) => None,
            (false, true) => Some("the run missed its real-time budget"),
            (true, false) => Some("what was flown broke a limit, or crashed"),
            (false, false) => Some(
                "the run missed its real-time budget, and what was flown broke a limit or crashed",
            ),
        }
    }

    /// Why the command is to exit with status 3. A run that was cut short does so unasked.
    pub(crate) fn refusal(&self, enforce: bool) -> Option<&'static str> {
        let is_binding = enforce || self.stopped.is_some() || self.review.hang.is_some();
        self.delay
            .as_ref()
            .and_then(TransportDelay::failure)
            .or(self.failure().filter(|_| is_binding))
    }

    /// The limits that were broken, by name.
    fn breaches(&self) -> Vec<String> {
        let verdict = self.verdict();
        let deadlines = ["missed_percent", "consecutive_misses"]
            .into_iter()
            .zip(verdict.deadlines_held())
            .filter(|own| !own.1)
            .map(|own| own.0.to_owned());
        let times = verdict.each_once().filter(|own| own.held == Some(false));
        let flown = self.ending.findings.iter().flat_map(|findings| {
            assess(findings).breaches().into_iter().map(|key| format!("{} {key}", findings.section))
        });
        let times = times.map(|own| own.title().escape_debug().to_string());
        deadlines.chain(times).chain(flown).collect()
    }

    /// Whether the run has passed, and that in words.
    fn conclusion(&self) -> (bool, String) {
        let words = match (self.failure(), self.grants.is_some()) {
            (None, true) => "PASSED: the run held its real-time budget".into(),
            (None, false) => {
                "PASSED what an unpaced run can show, which is not that it is real-time".into()
            }
            (Some(why), _) => match &self.breaches()[..] {
                [] => format!("FAILED: {why}"),
                breaches => format!("FAILED: {why}: {}", breaches.join(", ")),
            },
        };
        (self.failure().is_none(), words)
    }

    /// The outputs to which no input was timed, so that their limits held for want of samples.
    fn unmeasured(&self) -> Vec<&str> {
        let is_timed = |output: &str| {
            self.review.outlets.iter().any(|(name, own)| {
                (name == output || name.rsplit_once('@').is_some_and(|own| own.0 == output))
                    && own.series.keys().any(|stage| stage.is_output())
            })
        };
        self.outputs.iter().map(String::as_str).filter(|output| !is_timed(output)).collect()
    }

    /// What the conclusion does not cover.
    fn caveats(&self) -> Vec<String> {
        let unmeasured = self.unmeasured();
        let unmeasured = (self.grants.is_some() && !unmeasured.is_empty()).then(|| {
            format!("not measured: no input reached {}", unmeasured.join(", ").escape_debug())
        });
        let part = self.ending.show_s.filter(|[flown_s, whole_s]| flown_s < whole_s);
        let part = part.map(|[flown_s, whole_s]| {
            format!("not flown: the run ended {flown_s:.1} s into a show of {whole_s} s")
        });
        unmeasured.into_iter().chain(part).collect()
    }

    /// How far an output's latency can be wrong for its host's clock.
    fn uncertainty_us(&self, output: &str) -> f64 {
        output
            .rsplit_once('@')
            .and_then(|(_, host)| self.hosts.get(host))
            .map_or(0.0, |host| host.latency_uncertainty_us)
    }
}
