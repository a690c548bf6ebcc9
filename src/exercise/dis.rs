//! The command `ironbird dis`, which shows who is in an exercise, and what was ignored and why.

use std::collections::BTreeMap;
use std::time::Duration;

use ironbird_bus::{BusName, Client};
use ironbird_io::dis::{ExerciseStatus, Monitor};
use tracing::info;

use super::table::{clash_lines, entity_table, ignored_lines};
use super::{Source, show};
use crate::arguments::DisArguments;
use crate::attach::attach;
use crate::failure::Failure;

/// This is one second more than the usual heartbeat, so that every entity has been received.
const DEFAULT_LISTENING_S: f64 = 6.0;

const LISTEN_ADVICE: &str = "`ironbird dis --listen 0.0.0.0:3000` listens without one";

enum DisSource {
    /// A running simulation, which has been listening all along.
    Run(Box<Client>),
    /// A socket of this command's own.
    Socket(Box<Monitor>),
}

pub(crate) fn dis(bus: &BusName, arguments: &DisArguments) -> Result<(), Failure> {
    show(&mut DisSource::open(bus, arguments)?, &arguments.view)
}

impl DisSource {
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
}

impl Source for DisSource {
    type Status = ExerciseStatus;

    fn default_duration_s(&self) -> f64 {
        match self {
            Self::Run(_) => 0.0,
            Self::Socket(_) => DEFAULT_LISTENING_S,
        }
    }

    fn wait(&mut self, duration: Duration) -> Result<(), Failure> {
        match self {
            Self::Run(_) => std::thread::sleep(duration),
            Self::Socket(monitor) => monitor.listen(duration),
        }
        Ok(())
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

    fn to_lines(status: &ExerciseStatus) -> Vec<String> {
        let counts = &status.counts;
        let mut lines = entity_table(&status.entities);
        lines.push(format!(
            "entities: {}; PDUs used: {}; ignored: {}",
            status.entities.len(),
            counts.accepted,
            counts.ignored.values().sum::<u64>()
        ));
        lines.extend(ignored_lines(&counts.ignored, |reason| match reason {
            "unknown_type" => list_counts(&counts.unknown_types),
            "other_exercise" => list_counts(&counts.other_exercises),
            _ => String::new(),
        }));
        lines.extend(clash_lines(&status.clashes));
        lines
    }
}

fn list_counts(counts: &BTreeMap<u8, u64>) -> String {
    let items: Vec<_> =
        counts.iter().map(|(number, count)| format!("{count} of {number}")).collect();
    format!(" ({})", items.join(", "))
}
