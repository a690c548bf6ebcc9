//! The closing report: a table for the terminal, JSON for programs, a page, and HdrHistogram logs.

mod ending;
mod json;
mod judgement;
mod log;
mod page;
mod plots;
mod table;

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

pub(crate) use ending::Ending;
use ending::assess;
use ironbird_engine::{Budget, Cause, Grants, Hang, Limit, Review, Series, Verdict};
use ironbird_io::cluster::HostFigures;

use crate::failure::Failure;
use crate::output_file::{self, FileKind, Replace, has_extension};
use crate::qualify::TransportDelay;

pub(crate) const COLUMNS: [(&str, f64); 4] =
    [("p50", 50.0), ("p99", 99.0), ("p99.9", 99.9), ("max", 100.0)];

type Format = fn(&Report) -> io::Result<Vec<u8>>;
const FORMATS: [(&str, Format); 3] = [
    ("json", |report| Ok(format!("{:#}\n", report.to_json()).into())),
    ("html", |report| Ok(report.to_page().into())),
    ("hlog", Report::to_log),
];

const REPORT: FileKind = FileKind {
    name: "a report",
    marks: &["\n  \"breaches\": [", "<title>Ironbird: ", "#Ironbird: values in nanoseconds"],
};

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
    /// What devices, nodes, displays and the recorder were to do and have not, a sentence each.
    pub(crate) not_done: Vec<String>,
    /// What the verdict does not cover.
    pub(crate) remarks: Vec<String>,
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
pub(crate) fn check_path(path: &Path, force: bool) -> Result<(), Failure> {
    format_of(path)?;
    output_file::check(path, Replace::SameKind(REPORT).unless_forced(force))
}

impl Report {
    pub(crate) fn save(&self, path: &Path, force: bool) -> Result<(), Failure> {
        let format = format_of(path)?;
        let replace = Replace::SameKind(REPORT).unless_forced(force);
        output_file::write(path, replace, |out| out.write_all(&format(self)?))
    }

    fn verdict(&self) -> Verdict<'_> {
        self.budget.judge(&self.review)
    }

    /// How far an output's latency can be wrong for its host's clock.
    fn uncertainty_us(&self, output: &str) -> f64 {
        output
            .rsplit_once('@')
            .and_then(|(_, host)| self.hosts.get(host))
            .map_or(0.0, |host| host.latency_uncertainty_us)
    }
}
