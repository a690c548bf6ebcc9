//! The command `ironbird hla`, which shows who is in a federation, and what was ignored and why.

use std::time::Duration;

use ironbird_bus::{BusName, Client};
use ironbird_io::hla::{FederationStatus, Monitor};

use super::table::{clash_lines, entity_table, ignored_lines};
use super::{POLL_PERIOD, Source, show};
use crate::arguments::HlaArguments;
use crate::attach::attach;
use crate::failure::Failure;

/// Federates answer a request for their objects' state at their next update.
const DEFAULT_LISTENING_S: f64 = 2.0;

const JOIN_ADVICE: &str =
    "`ironbird hla --rti FOLDER --address ADDRESS --federation NAME` joins without one";

enum HlaSource {
    /// A running simulation, which has been a federate all along.
    Run(Box<Client>),
    /// A federate of this command's own.
    Federate(Box<Monitor>),
}

pub(crate) fn hla(bus: &BusName, arguments: &HlaArguments) -> Result<(), Failure> {
    show(&mut HlaSource::open(bus, arguments)?, &arguments.view)
}

impl HlaSource {
    fn open(bus: &BusName, arguments: &HlaArguments) -> Result<Self, Failure> {
        let HlaArguments {
            rti: Some(rti),
            address: Some(address),
            federation: Some(federation),
            ..
        } = arguments
        else {
            let client =
                attach(bus).map_err(|why| Failure::failed(format!("{why}; {JOIN_ADVICE}")))?;
            return Ok(Self::Run(Box::new(client)));
        };
        let mut monitor = Monitor::open(rti, address, federation).map_err(Failure::BadInput)?;
        while !monitor.is_member() {
            monitor.listen(POLL_PERIOD).map_err(|why| {
                Failure::failed(format!("cannot join `{}`: {why}", federation.escape_debug()))
            })?;
        }
        Ok(Self::Federate(Box::new(monitor)))
    }
}

/// Names come from other federates, so they may hold anything.
fn list(names: &[String]) -> String {
    let escaped: Vec<_> = names.iter().map(|name| name.escape_debug().to_string()).collect();
    escaped.join(", ")
}

impl Source for HlaSource {
    type Status = FederationStatus;

    fn default_duration_s(&self) -> f64 {
        match self {
            Self::Run(_) => 0.0,
            Self::Federate(_) => DEFAULT_LISTENING_S,
        }
    }

    fn wait(&mut self, duration: Duration) -> Result<(), Failure> {
        match self {
            Self::Run(_) => std::thread::sleep(duration),
            Self::Federate(monitor) => monitor.listen(duration).map_err(Failure::failed)?,
        }
        Ok(())
    }

    fn status(&mut self) -> Result<FederationStatus, Failure> {
        match self {
            Self::Run(client) => FederationStatus::of_run(client)?.ok_or_else(|| {
                Failure::failed(format!(
                    "the run on bus `{}` is in no HLA federation; it needs [hla], or {JOIN_ADVICE}",
                    client.bus()
                ))
            }),
            Self::Federate(monitor) => Ok(monitor.status()),
        }
    }

    fn to_lines(status: &FederationStatus) -> Vec<String> {
        let federation = status.federation.escape_debug();
        let federate = status.federate.escape_debug();
        let mut lines = vec![match &status.failure {
            _ if status.joined => format!("federation `{federation}`: joined as `{federate}`"),
            Some(why) => {
                format!(
                    "federation `{federation}`: not joined: {}",
                    why.replace(char::is_control, "?")
                )
            }
            None => format!("federation `{federation}`: joining"),
        }];
        if !status.federates.is_empty() {
            lines.push(format!("other federates: {}", list(&status.federates)));
        }
        if !status.points.is_empty() {
            lines.push(format!("waiting to synchronise at: {}", list(&status.points)));
        }
        if let Some(time_s) = status.logical_time_s {
            let behind_s = status.behind_s.unwrap_or(0.0);
            lines.push(format!(
                "logical time: {time_s:.2} s, which is {behind_s:.2} s behind the flight"
            ));
        }
        lines.push(String::new());
        lines.extend(entity_table(&status.entities));
        lines.push(format!(
            "entities: {}; updates and interactions used: {}; ignored: {}",
            status.entities.len(),
            status.accepted,
            status.ignored.values().sum::<u64>()
        ));
        lines.extend(ignored_lines(&status.ignored, |_| String::new()));
        lines.extend(clash_lines(&status.clashes));
        lines
    }
}
