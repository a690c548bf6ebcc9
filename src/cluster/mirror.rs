//! The command `ironbird mirror`, which rebuilds a backend's bus on another host.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use ironbird_bus::{BusName, Client, CreateError};
use ironbird_cluster::{Disconnection, JoinError, JoinedBackend, Mirror};
use ironbird_display::{Channels, Inhibitor};
use ironbird_engine::set_thread_priority;
use ironbird_io::CONNECTION_KINDS;
use ironbird_io::cluster::{Destination, Tls, check_name};
use ironbird_scenario::Document;
use tracing::{info, warn};

use crate::arguments::{MirrorArguments, SCOUT};
use crate::failure::Failure;
use crate::plugins::Plugins;
use crate::process::stop_on_signals;
use crate::rig::{Displays, Workers, make_connections};
use crate::scenario::ParsedScenario;
use crate::terminal::print;

const POLL_PERIOD: Duration = Duration::from_millis(20);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// All that runs on a mirror's host.
struct MirrorHost<'a> {
    bus: &'a BusName,
    arguments: &'a MirrorArguments,
    plugins: &'a Plugins,
    destination: Destination,
    /// The devices of this host, from `--rig`.
    rig: Option<ParsedScenario>,
    stop: Arc<AtomicBool>,
    /// This is `None` until a backend has been joined.
    mirror: Option<Mirror>,
    workers: Workers,
    displays: Displays,
    /// The channels that `displays` draw. They stay open across a restart of the backend.
    channels: Option<Vec<String>>,
    /// The totals of all the backends that have been joined.
    counts: BTreeMap<String, u64>,
}

pub(crate) fn mirror(
    bus: &BusName,
    arguments: MirrorArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let destination = destination(&arguments)?;
    let stop = stop_on_signals()?;
    // A bus that is taken is refused now, before a backend has been troubled.
    if Client::attach(bus).is_ok() {
        return Err(Failure::failed(CreateError::Taken(bus.clone())));
    }
    let rig = arguments.rig.as_deref().map(open_rig).transpose()?;
    warn_if_priority_is_refused(arguments.priority);

    let mut host = MirrorHost {
        bus,
        arguments: &arguments,
        plugins,
        destination,
        rig,
        stop,
        mirror: None,
        workers: Workers::default(),
        displays: Displays::default(),
        channels: None,
        counts: BTreeMap::new(),
    };
    host.run()?;
    print("The mirror has ended. These were counted while it ran:")?;
    for (name, &count) in &host.counts {
        if count > 0 {
            print(format!("  {}: {count}", name.escape_debug()))?;
        }
    }
    Ok(())
}

impl MirrorHost<'_> {
    /// Mirrors one backend after another, until the user ends the command.
    fn run(&mut self) -> Result<(), Failure> {
        let mut sleep_inhibitor = Inhibitor::of_sleep();
        while let Some(backend) = self.find_backend()? {
            self.start_mirroring(backend)?;
            sleep_inhibitor.set_live(true);
            let disconnection = self.wait_for(|host| host.mirror.as_ref()?.disconnection());
            sleep_inhibitor.set_live(false);
            match disconnection {
                Some(Disconnection::RunEnded) => {
                    info!("the run has ended; waiting for another");
                    self.stop_mirroring();
                }
                // The bus stays, so that the displays flag its last frame as stale.
                Some(Disconnection::Lost(reason)) => warn!("the backend is lost: {reason}"),
                None => {}
            }
        }
        self.stop_mirroring();
        Ok(())
    }

    /// Keeps the displays going until `check` returns something, or the user ends the command.
    fn wait_for<T>(&mut self, check: impl Fn(&Self) -> Option<T>) -> Option<T> {
        while !self.stop.load(Relaxed) {
            if let Some(found) = check(self) {
                return Some(found);
            }
            thread::sleep(POLL_PERIOD);
            self.displays.supervise();
        }
        None
    }

    /// Tries until a backend answers. Returns `None` if the user ends the command first.
    fn find_backend(&mut self) -> Result<Option<JoinedBackend>, Failure> {
        let mut logged_error = None;
        while !self.stop.load(Relaxed) {
            let destination = self.destination.clone();
            let priority = self.arguments.priority;
            // Zenoh's threads inherit this thread's priority. The main thread has none, or the displays
            // would inherit it too.
            let attempt = thread::spawn(move || {
                raise_priority(priority);
                JoinedBackend::join(&destination)
            });
            if self.wait_for(|_| attempt.is_finished().then_some(())).is_none() {
                break;
            }
            match attempt.join().map_err(|_| Failure::failed("joining the cluster panicked"))? {
                Ok(backend) => return Ok(Some(backend)),
                Err(JoinError::Refused(reason)) => return Err(Failure::Failed(reason)),
                Err(error) if logged_error.as_ref() == Some(&error) => {}
                Err(error) => {
                    info!("{error}; trying again until Ctrl-C");
                    logged_error = Some(error);
                }
            }
            let failed = Instant::now();
            self.wait_for(|_| (failed.elapsed() > RETRY_PAUSE).then_some(()));
        }
        Ok(None)
    }

    /// Each backend gets a new bus, so that this host's clients start afresh, as after a restart.
    fn start_mirroring(&mut self, backend: JoinedBackend) -> Result<(), Failure> {
        self.stop_mirroring();
        let priority = self.arguments.priority;
        let mirror = Mirror::new(self.bus, backend, move || raise_priority(priority));
        let mirror = self.mirror.insert(mirror.map_err(Failure::failed)?);
        let has_control = mirror.has_control();
        let client = Client::attach(self.bus)?;
        let host_name = &self.destination.host;

        if let Some(rig) = &self.rig {
            let wiring = Arc::new(mirror.wiring(&client)?);
            let connections = make_connections(&rig.rig, &wiring, self.plugins);
            let connections = connections.map_err(|error| rig.locate(&error))?;
            if !has_control {
                warn!(
                    "the scenario's `cluster.control` does not name `{host_name}`, so its devices show but move nothing"
                );
            }
            self.workers = Workers::start(self.bus, connections, None, self.plugins)?;
        }

        let mut channels_by_host = Channels::by_host(&client);
        let channels = channels_by_host.remove(host_name).unwrap_or_default();
        let other_hosts: Vec<_> = channels_by_host.into_keys().collect();
        let drawn = describe_channels(&channels, &other_hosts);
        if self.channels.as_ref() != Some(&channels) {
            self.displays = Displays::start(self.bus, &channels, self.arguments.headless);
            self.channels = Some(channels);
        }
        *self.counts.entry("joins".into()).or_default() += 1;
        info!(
            "mirroring on bus `{}` as `{host_name}`, {}; this host draws {}; Ctrl-C ends the mirror",
            self.bus,
            if has_control { "with control" } else { "to watch only" },
            drawn.escape_debug()
        );
        Ok(())
    }

    fn stop_mirroring(&mut self) {
        for (name, count) in std::mem::take(&mut self.workers).finish() {
            *self.counts.entry(name).or_default() += count;
        }
        if let Some(mirror) = self.mirror.take() {
            for (name, count) in mirror.take_counts() {
                *self.counts.entry(name.into()).or_default() += count;
            }
        }
    }
}

fn destination(arguments: &MirrorArguments) -> Result<Destination, Failure> {
    let host = arguments.host.clone().unwrap_or_else(short_host_name);
    check_name(&host).map_err(|reason| {
        Failure::BadInput(format!("this host's name {reason}; give another with --host"))
    })?;
    let tls = arguments.authority.clone().map(|authority| Tls {
        authority,
        certificate: arguments.certificate.clone(),
        key: arguments.key.clone(),
    });
    if let Some(tls) = &tls {
        // The keys of `[cluster.tls]` have the same names as the flags.
        tls.check()
            .map_err(|error| Failure::BadInput(format!("--{}: {error}", error.key.concat())))?;
    }
    let endpoint = Some(arguments.endpoint.clone()).filter(|endpoint| endpoint != SCOUT);
    if endpoint.as_ref().is_some_and(|endpoint| endpoint.starts_with("tls/") != tls.is_some()) {
        return Err(Failure::bad_input(
            "a tls/ endpoint needs --authority, --certificate and --key, and a tcp/ one has no use for them",
        ));
    }
    Ok(Destination { endpoint, name: arguments.name.clone(), host, tls })
}

fn short_host_name() -> String {
    let system = rustix::system::uname();
    let full_name = system.nodename().to_string_lossy();
    full_name.split('.').next().unwrap_or_default().into()
}

/// Opens a rig file or a scenario, and keeps only the connections that can run on a mirror.
fn open_rig(path: &Path) -> Result<ParsedScenario, Failure> {
    let mut parsed = ParsedScenario::new(Document::open(path, &[])?)?;
    parsed.rig.connections.retain(|connection| {
        let mut kinds = CONNECTION_KINDS.iter();
        kinds.any(|kind| kind.section == connection.section.header[0] && kind.runs_on_mirror)
    });
    Ok(parsed)
}

/// The request is tried on a thread of its own, so that the main thread keeps its ordinary priority.
fn warn_if_priority_is_refused(priority: u8) {
    if let Ok(Err(error)) = thread::spawn(move || set_thread_priority(priority)).join() {
        warn!("--priority was refused ({error}); `ironbird doctor` says how to allow it");
    }
}

fn raise_priority(priority: u8) {
    // The user has been warned of a refusal once, at the start.
    let _ = set_thread_priority(priority);
}

fn describe_channels(channels: &[String], other_hosts: &[String]) -> String {
    if let [only] = channels {
        format!("the channel {only}")
    } else if !channels.is_empty() {
        format!("the channels {}", channels.join(", "))
    } else if other_hosts.is_empty() {
        "no channel".into()
    } else {
        format!("no channel, since they are for --host {}", other_hosts.join(", "))
    }
}
