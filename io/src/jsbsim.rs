//! Runs the Python package's bridge to JSBSim for as long as the run lasts.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use ironbird_bus::{Connection, Link};
use ironbird_world::config::{KeyError, parse_keys, require};
use ironbird_world::entity::EntityId;
use ironbird_world::message::SetExternal;
use schemars::SchemaGenerator;
use toml::Table;
use tracing::warn;

use crate::descriptor::{ConnectionSetup, Descriptor, ReplayPolicy, SectionLayout};
use crate::wiring::Wiring;

/// Describes the `[jsbsim]` section to the command.
pub(crate) const DESCRIPTOR: Descriptor = Descriptor {
    section: "jsbsim",
    layout: SectionLayout::Single,
    summary: "Lets one of JSBSim's aircraft fly an entity, in place of the entity's own dynamics.",
    schema: SchemaGenerator::subschema_for::<Config>,
    // The bridge steps JSBSim by the wall clock.
    needs_pacing: |_| true,
    // The section names a program to run.
    in_replay: ReplayPolicy::Remove {
        notice: "the recorded run had a JSBSim aircraft. To fly on with it, give [jsbsim] with --rig or --set",
    },
    runs_on_mirror: false,
    connect: Some(connect),
    ..Descriptor::DEFAULT
};

/// A bridge that ends sooner than this cannot work, and is not started again.
const MIN_WORKING_UPTIME: Duration = Duration::from_secs(10);
/// A bridge that a signal ends sooner than that is started again this many times all the same.
const MAX_EARLY_KILLS: u64 = 3;
/// The bridge's exit status for an error that a second attempt would meet too.
const EXIT_REFUSED: i32 = 2;
const POLL_PERIOD: Duration = Duration::from_millis(50);
const DEFAULT_RATE_HZ: f64 = 250.0;

/// The scenario's `[jsbsim]` section.
#[derive(Clone, Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Config {
    /// The aircraft, by the name that JSBSim gives it. A name such as `737` may be written as a
    /// number.
    #[schemars(with = "serde_json::Value")]
    aircraft: toml::Value,
    /// The entity that JSBSim flies. The default is the entity that the camera follows.
    entity: Option<String>,
    /// A folder that holds the folders `aircraft`, `engine` and `systems`. The default is JSBSim's
    /// own.
    root: Option<PathBuf>,
    /// The Python interpreter that has the `ironbird` package. The default is `python3`.
    python: Option<PathBuf>,
    /// How many steps JSBSim takes in a second. The default is 250.
    rate_hz: Option<f64>,
}

struct BridgeProcess {
    child: Child,
    started: Instant,
}

/// The connection that hands an entity over to the bridge, and keeps the bridge's process running.
struct Bridge {
    config: Config,
    entity: EntityId,
    entity_name: String,
    /// A replay starts no bridge, since nothing from outside can move its entities.
    is_replay: bool,
    /// Until the bridge has moved the entity, a refusal by the bridge refuses the whole run.
    has_flown: bool,
    process: Option<BridgeProcess>,
}

fn connect(keys: Table, setup: &ConnectionSetup) -> Result<Box<dyn Connection>, KeyError> {
    let mut config: Config = parse_keys(keys, &[])?;
    if let Some(root) = &mut config.root {
        *root = setup.path("root", root);
    }
    // A bare name stays as it is, so that it is looked for as a shell would look for it.
    if let Some(python) = &mut config.python
        && python.iter().count() > 1
    {
        *python = setup.path("python", python);
    }
    Ok(Box::new(Bridge::new(config, &setup.wiring)?))
}

impl Bridge {
    /// Checks the section. The aircraft is looked for when the bridge starts.
    fn new(config: Config, wiring: &Wiring) -> Result<Self, KeyError> {
        require("rate_hz", config.rate_hz.unwrap_or(DEFAULT_RATE_HZ), 60.0..=2000.0)?;
        let entity = wiring.entity(config.entity.as_deref())?;
        let entity_name =
            wiring.directory.names().find(|&(id, _)| id == entity).map(|(_, name)| name.into());
        Ok(Self {
            config,
            entity,
            entity_name: entity_name.unwrap_or_default(),
            is_replay: wiring.is_replay,
            has_flown: false,
            process: None,
        })
    }

    fn spawn(&mut self, link: &mut Link) {
        let Config { aircraft, root, python, rate_hz, .. } = &self.config;
        let python = python.clone().unwrap_or("python3".into());
        let mut command = Command::new(&python);
        command.args(["-m", "ironbird.jsbsim", "--once"]);
        command.arg(format!("--bus={}", link.client.bus()));
        command.arg(format!("--entity={}", self.entity_name));
        if let Some(rate_hz) = rate_hz {
            command.arg(format!("--rate-hz={rate_hz}"));
        }
        if let Some(root) = root {
            command.arg("--root").arg(root);
        }
        let aircraft_name = aircraft.as_str().map_or_else(|| aircraft.to_string(), String::from);
        command.arg("--").arg(aircraft_name);
        // The bridge is out of the terminal's reach, as the displays are. It ends by itself when
        // the bus does.
        command.stdin(Stdio::null()).stdout(Stdio::null()).process_group(0);
        match command.spawn() {
            Ok(child) => self.process = Some(BridgeProcess { child, started: Instant::now() }),
            Err(why) => {
                self.give_up(link, &format!("cannot be run with {}: {why}", python.display()))
            }
        }
    }

    /// Whether states are arriving for the entity, or `None` if the bus cannot say.
    fn is_flying(&self, link: &mut Link) -> Option<bool> {
        let directory = link.client.directory().ok()?;
        let driven = directory.of(self.entity, "external.driven")?;
        let stale = directory.of(self.entity, "external.stale")?;
        let frame = link.client.frame().ok()?;
        let is_flying = frame.value(driven) == Some(1.0) && frame.value(stale) == Some(0.0);
        link.client.let_go();
        Some(is_flying)
    }

    /// Starts a bridge that has failed again, unless that could not help.
    fn handle_failure(&mut self, link: &mut Link, status: ExitStatus, uptime: Duration) {
        let has_refused = status.code() == Some(EXIT_REFUSED);
        let was_killed = status.code().is_none();
        if has_refused && !self.has_flown {
            link.refuse_run("the JSBSim bridge has refused the run, for the reason above");
        } else if has_refused {
            link.count("failures");
            warn!(
                "the JSBSim bridge has refused, for the reason above; `{}` is stale",
                self.entity_name
            );
        } else if uptime > MIN_WORKING_UPTIME
            || (was_killed && link.count("killed") <= MAX_EARLY_KILLS)
        {
            link.count("restarts");
            warn!("the JSBSim bridge has ended ({status}); starting it again");
            self.spawn(link);
        } else {
            self.give_up(link, &format!("has ended ({status})"));
        }
    }

    fn give_up(&self, link: &mut Link, why: &str) {
        link.count("failures");
        warn!(
            "the JSBSim bridge {why}; `{}` is stale. Install it with `pip install './python[jsbsim]'`. If that installs for another interpreter than python3, name it in `jsbsim.python`",
            self.entity_name
        );
    }
}

impl Connection for Bridge {
    fn start(&mut self, link: &mut Link) {
        if !self.is_replay {
            let _ = link.client.send(&SetExternal { entity: self.entity, external: true });
            self.spawn(link);
        }
    }

    fn turn(&mut self, link: &mut Link) {
        std::thread::sleep(POLL_PERIOD);
        if self.process.is_some() && !self.has_flown {
            self.has_flown = self.is_flying(link) == Some(true);
        }
        let Some(process) = &mut self.process else { return };
        let Ok(Some(status)) = process.child.try_wait() else { return };
        let uptime = process.started.elapsed();
        self.process = None;
        if !status.success() {
            self.handle_failure(link, status, uptime);
        }
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            // These fail only if the process has ended already.
            let _ = process.child.kill();
            let _ = process.child.wait();
        }
    }
}
