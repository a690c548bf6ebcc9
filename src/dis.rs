//! The command `ironbird dis`, which shows who is in an exercise, and what was ignored and why.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use console::Term;
use ironbird_bus::{BusName, Client};
use ironbird_io::dis::{EntitySummary, ExerciseStatus, Monitor, PduCounts, ignore_reasons};
use tracing::info;

use crate::arguments::DisArguments;
use crate::attach::attach;
use crate::failure::Failure;
use crate::process::stop_on_signals;
use crate::terminal::print;

const POLL_PERIOD: Duration = Duration::from_millis(100);
const REDRAW_PERIOD: Duration = Duration::from_secs(1);

/// This is one second more than the usual heartbeat, so that every entity has been received.
const DEFAULT_LISTENING_S: f64 = 6.0;

const LISTEN_ADVICE: &str = "`ironbird dis --listen 0.0.0.0:3000` listens without one";

/// Where the state of the exercise comes from.
enum Source {
    /// A running simulation, which has been listening all along.
    Run(Box<Client>),
    /// A socket of this command's own.
    Socket(Box<Monitor>),
}

/// The cells of one line of the table of entities.
struct Row<'a> {
    name: &'a str,
    marking: &'a str,
    force: &'a str,
    entity_type: &'a str,
    /// The latitude, the longitude, the altitude, the heading and the speed.
    motion: [String; 5],
    source: &'a str,
}

pub(crate) fn dis(bus: &BusName, arguments: &DisArguments) -> Result<(), Failure> {
    let mut source = Source::open(bus, arguments)?;
    let duration_s = match (arguments.duration, &source) {
        (Some(duration_s), _) => duration_s,
        _ if arguments.watch => f64::INFINITY,
        (None, Source::Run(_)) => 0.0,
        (None, Source::Socket(_)) => DEFAULT_LISTENING_S,
    };
    let stop = stop_on_signals()?;
    let started = Instant::now();
    let mut last_printed = started;
    while started.elapsed().as_secs_f64() < duration_s && !stop.load(Relaxed) {
        source.wait(POLL_PERIOD);
        if arguments.watch && last_printed.elapsed() >= REDRAW_PERIOD {
            last_printed = Instant::now();
            print_status(&source.status()?, arguments)?;
        }
    }
    print_status(&source.status()?, arguments)
}

impl Source {
    fn open(bus: &BusName, arguments: &DisArguments) -> Result<Self, Failure> {
        let Some(address) = &arguments.listen else {
            let client =
                attach(bus).map_err(|why| Failure::failed(format!("{why}; {LISTEN_ADVICE}")))?;
            return Ok(Self::Run(Box::new(client)));
        };
        let monitor = Monitor::open(address, arguments.interface.as_deref());
        let monitor = monitor.map_err(Failure::BadInput)?;
        info!("listening on {}; Ctrl-C ends that early", address.escape_debug());
        Ok(Self::Socket(Box::new(monitor)))
    }

    fn wait(&mut self, duration: Duration) {
        match self {
            Self::Run(_) => std::thread::sleep(duration),
            Self::Socket(monitor) => monitor.listen(duration),
        }
    }

    fn status(&mut self) -> Result<ExerciseStatus, Failure> {
        match self {
            Self::Run(client) => ExerciseStatus::of_run(client)?.ok_or_else(|| {
                Failure::failed(format!(
                    "the run on bus `{}` is not listening to DIS; it needs `dis.listen`, or {LISTEN_ADVICE}",
                    client.bus()
                ))
            }),
            Self::Socket(monitor) => Ok(monitor.status()),
        }
    }
}

fn print_status(status: &ExerciseStatus, arguments: &DisArguments) -> Result<(), Failure> {
    if arguments.json {
        return print(serde_json::json!(status));
    }
    let terminal = Term::stdout();
    if arguments.watch && terminal.is_term() {
        terminal.clear_screen().map_err(Failure::failed)?;
    }
    let mut lines = entity_table(&status.entities);
    lines.extend(count_lines(status.entities.len(), &status.counts));
    lines.extend(status.clashes.iter().map(|clash| format!("clash: {}", clash.escape_debug())));
    print(lines.join("\n"))
}

fn entity_table(entities: &[EntitySummary]) -> Vec<String> {
    if entities.is_empty() {
        return Vec::new();
    }
    let header = Row {
        name: "entity",
        marking: "marking",
        force: "force",
        entity_type: "type",
        motion: ["latitude", "longitude", "alt m", "heading", "m/s"].map(String::from),
        source: "",
    };
    let mut lines = vec![header.to_line()];
    lines.extend(entities.iter().map(entity_line));
    lines.push(String::new());
    lines
}

fn entity_line(entity: &EntitySummary) -> String {
    let type_numbers: Vec<_> = entity.dis_type.iter().map(u16::to_string).collect();
    let row = Row {
        name: &entity.name,
        marking: &entity.marking,
        force: force_name(entity.force),
        entity_type: &type_numbers.join(":"),
        motion: [
            format!("{:.5}", entity.latitude_deg),
            format!("{:.5}", entity.longitude_deg),
            format!("{:.0}", entity.altitude_m),
            format!("{:.0}", entity.heading_deg),
            format!("{:.1}", entity.speed_mps),
        ],
        source: entity.source.as_deref().unwrap_or(""),
    };
    row.to_line()
}

/// After 0, SISO-REF-010's force ids go round the three sides: 4 is a second friendly force, and so on.
fn force_name(force: u8) -> &'static str {
    match force {
        0 => "other",
        _ => ["friendly", "opposing", "neutral"][usize::from((force - 1) % 3)],
    }
}

impl Row<'_> {
    fn to_line(&self) -> String {
        let Self { name, marking, force, entity_type, motion, source } = self;
        let motion: String = motion.iter().map(|cell| format!("{cell:>11}")).collect();
        let line = format!("{name:<22}{marking:<12}{force:<9}{entity_type:<22}{motion}  {source}");
        line.trim_end().into()
    }
}

fn count_lines(entity_count: usize, counts: &PduCounts) -> Vec<String> {
    let used = counts.accepted;
    let ignored: u64 = counts.ignored.values().sum();
    let mut lines =
        vec![format!("entities: {entity_count}; PDUs used: {used}; ignored: {ignored}")];
    for reason in ignore_reasons() {
        let Some(count) = counts.ignored.get(reason.name) else { continue };
        let details = match reason.name {
            "unknown_type" => list_counts(&counts.unknown_types),
            "other_exercise" => list_counts(&counts.other_exercises),
            _ => String::new(),
        };
        lines.push(format!("{count:>10}  {:<15} {}{details}", reason.name, reason.description));
    }
    lines
}

fn list_counts(counts: &BTreeMap<u8, u64>) -> String {
    let items: Vec<_> =
        counts.iter().map(|(number, count)| format!("{count} of {number}")).collect();
    format!(" ({})", items.join(", "))
}
