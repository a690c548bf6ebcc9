//! The command line.

use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use ironbird_bus::BusName;
use ironbird_display::{Detail, Size};
use ironbird_io::cluster::{check_endpoint, check_name};
use ironbird_io::recording::Playback;

use crate::output_file::has_extension;

const REPORT: &str = "FILE.json|.html|.hlog";
const DEFAULT_BAUD: u32 = 115_200;
const DEFAULT_RIG: &str = "cockpit.toml";

/// A shared-memory real-time flight-simulation runtime.
#[derive(Parser)]
#[command(
    version,
    name = "ironbird",
    after_help = "Example: ironbird run --record flight.mcap\n\
        Exit status: 0 done, 1 failed, 2 bad arguments or input, 3 a budget or a limit was missed."
)]
pub(crate) struct Arguments {
    /// The bus to use; each running simulation has its own
    #[arg(
        long,
        global = true,
        env = "IRONBIRD_BUS",
        default_value = "default",
        value_name = "NAME"
    )]
    pub(crate) bus: BusName,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Fly a scenario, and report whether it held its real-time budget
    #[command(
        after_help = "Example: ironbird run --headless --duration 60 --set rate_hz=2000 --enforce"
    )]
    Run(RunArguments),
    /// Play a recording to displays, panels and DIS, or check it by simulating it again
    #[command(after_help = "Example: ironbird replay flight.mcap --from 120 --speed 0.5\n\
        While it plays, set sim.frozen, sim.step, or sim.replay.position_s, .speed, .loop or .take_over.")]
    Replay(ReplayArguments),
    /// Write a recording as CSV, as ACMI for Tacview, or as MCAP for Foxglove's map and 3D view
    #[command(after_help = "Example: ironbird export flight.mcap flight.csv")]
    Export {
        /// The recording
        file: PathBuf,
        /// Its ending chooses the format
        #[arg(value_name = "OUT.csv|OUT.acmi|OUT.mcap")]
        out: PathBuf,
        /// Overwrite a file that is not such an export
        #[arg(long)]
        force: bool,
    },
    /// Save the whole state of a running simulation, or bring it back
    #[command(subcommand, after_help = "Example: ironbird snapshot save final-approach.json")]
    Snapshot(SnapshotCommand),
    /// Show a channel of a running simulation
    #[command(after_help = "Example: ironbird display --size 1920x1080 --screenshot view.png")]
    Display(DisplayArguments),
    /// Open the operator's window on a run or a replay
    #[command(after_help = "Example: ironbird station --size 1600x1000")]
    Station(StationArguments),
    /// On another host: rebuild a backend's bus, and draw the channels that its scenario gives this host
    #[command(after_help = "Example: ironbird mirror tcp/10.0.0.1:7447 --host left-wall\n\
        It goes on until Ctrl-C, and joins again after a partition or a restart of the backend.")]
    Mirror(MirrorArguments),
    /// Check a scenario or a light show without flying it, print an entity type resolved, or run a DAVE-ML model's own check cases
    #[command(after_help = "Example: ironbird check show.zip --set show.limits.separation_m=3")]
    Check(CheckArguments),
    /// Fly one [node.NAME] of a scenario, for a hub that `ironbird run` is
    #[command(after_help = "Example: ironbird node nodes.toml one\n\
        Its own bus is the hub's name, a dash and its name, such as `default-one`.")]
    Node(NodeArguments),
    /// Watch a running simulation's rate, latencies, misses and clients
    #[command(
        after_help = "Example: ironbird top --once\nQ ends it, and the arrows scroll the clients."
    )]
    Top {
        /// Print it once, as is done for a file or a pipe
        #[arg(long)]
        once: bool,
        /// Print it once, as a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Say what of this host hinders real time, and the command that fixes each; it changes nothing
    #[command(after_help = "Example: ironbird doctor --enforce")]
    Doctor {
        /// Print a JSON object
        #[arg(long)]
        json: bool,
        /// Exit with status 3 if there is a problem
        #[arg(long)]
        enforce: bool,
    },
    /// Step pitch, roll and yaw, and time each step to every channel, panel and socket
    #[command(
        after_help = "Example: ironbird qualify my-cockpit.toml --limit-ms 60 --report rig.html\n\
    It exits with status 3 if any step is over the limit."
    )]
    Qualify(QualifyArguments),
    /// Write a commented rig file to start from
    #[command(after_help = "Example: ironbird init my-cockpit.toml")]
    Init {
        /// The rig file
        #[arg(default_value = DEFAULT_RIG, value_name = "FILE.toml")]
        file: PathBuf,
        /// Overwrite the file if it exists
        #[arg(long)]
        force: bool,
    },
    /// List joysticks and serial ports with their values, and say why one cannot be opened
    #[command(
        after_help = "Example: ironbird devices --port /dev/ttyACM0 --protocol mobiflight --watch\n\
        Opening a port resets most boards, so only the rig's and the one given are opened."
    )]
    Devices(DevicesArguments),
    /// Find and calibrate each control of a joystick or a serial board as you move it, and write it to a rig file
    #[command(
        after_help = "Example: ironbird bind cockpit.toml --only controls.throttle,controls.flaps"
    )]
    Bind(BindArguments),
    /// Show who is in a DIS exercise, and what was ignored and why
    #[command(
        after_help = "Example: ironbird dis --listen 239.1.2.3:3000 --interface eth0 --watch"
    )]
    Dis(DisArguments),
    /// Print properties once
    #[command(after_help = "Example: ironbird get 'ownship.controls.*' sim.time_s")]
    Get {
        #[command(flatten)]
        selection: Selection,
        /// Print type, unit, range and description instead of the value
        #[arg(long)]
        describe: bool,
    },
    /// Print properties over and over, one frame to a line
    #[command(after_help = "Example: ironbird watch '*.altitude_m' --hz 50 --json")]
    Watch {
        #[command(flatten)]
        selection: Selection,
        /// Lines a second
        #[arg(long, default_value = "10", value_name = "N", value_parser = positive)]
        hz: f64,
    },
    /// Write a property, and wait until the loop has applied or refused it
    #[command(after_help = "Example: ironbird set ownship.controls.throttle 0.8")]
    Set {
        /// A property, `NAME.data.KEY` or `attribute.KEY`
        path: String,
        /// As in TOML, or a bare word
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Send a message, and wait until the loop has taken or refused it
    #[command(
        after_help = "Example: ironbird send entity.set.location entity=ownship altitude_m=2000"
    )]
    Send {
        /// The message's name; leave it out to list the types and their fields
        #[arg(value_name = "TYPE")]
        name: Option<String>,
        /// Each value is as in TOML, or a bare word
        #[arg(value_name = "FIELD=VALUE")]
        fields: Vec<String>,
    },
    /// Print messages as the loop takes and sends them
    #[command(after_help = "Example: ironbird trace 'entity.*'")]
    Trace {
        /// Which names; `*` is any one level, or all that follows when it is last
        #[arg(default_value = "*")]
        pattern: String,
        /// Print one JSON object to a line
        #[arg(long)]
        json: bool,
    },
    /// Print the JSON Schema of scenarios and rig files, with which an editor completes and checks them
    #[command(after_help = "Example: ironbird schema > scenario.schema.json\n\
        A file's first line then names it: #:schema ./scenario.schema.json")]
    Schema {
        /// Of entity types' files instead
        #[arg(long)]
        types: bool,
    },
    /// Print the completions of this command for a shell
    #[command(after_help = "Example: ironbird completions bash > ironbird.bash")]
    Completions { shell: clap_complete::Shell },
    /// Write a manual page for each command
    #[command(hide = true, after_help = "Example: ironbird manual-pages man1")]
    ManualPages { folder: PathBuf },
}

#[derive(Subcommand)]
pub(crate) enum SnapshotCommand {
    /// Write the state of the next frame to a file
    #[command(after_help = "Example: ironbird snapshot save final-approach.json")]
    Save {
        /// The snapshot
        #[arg(value_name = "FILE.json")]
        file: PathBuf,
        /// Overwrite the file if it exists
        #[arg(long)]
        force: bool,
    },
    /// Bring back a state that was saved from the same scenario
    #[command(after_help = "Example: ironbird snapshot restore final-approach.json")]
    Restore {
        /// The snapshot
        #[arg(value_name = "FILE.json")]
        file: PathBuf,
    },
}

#[derive(Args)]
pub(crate) struct CheckArguments {
    /// A scenario, a type, a model whose name ends in .dml or .xml, or a show's zip or folder
    pub(crate) file: PathBuf,
    /// Print this type of the scenario, with the file and line of each value
    #[arg(long = "type", value_name = "NAME")]
    pub(crate) type_name: Option<String>,
    /// Override a key of the scenario, or set a show's limit
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub(crate) overrides: Vec<String>,
    /// Print the result as a JSON object
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct NodeArguments {
    /// The same file as the hub has
    pub(crate) scenario: PathBuf,
    /// Which of its nodes this is
    pub(crate) name: String,
    /// End after this much simulation time
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    pub(crate) duration: Option<f64>,
    /// Override a scenario key by its dotted path; the value is as in TOML, or a bare word
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub(crate) overrides: Vec<String>,
    /// Also write the closing report: as JSON, a page or an HdrHistogram log. It can be repeated
    #[arg(long, value_name = REPORT)]
    pub(crate) report: Vec<PathBuf>,
    /// Overwrite a file that is not a report with one
    #[arg(long)]
    pub(crate) force: bool,
    /// Exit with status 3 if the budget or a limit is missed
    #[arg(long)]
    pub(crate) enforce: bool,
}

#[derive(Args)]
pub(crate) struct MirrorArguments {
    /// tcp/HOST:PORT or tls/HOST:PORT, of the backend or of a Zenoh router; or `scout`
    #[arg(value_parser = endpoint)]
    pub(crate) endpoint: String,
    /// What the scenario calls this host [default: its own name]
    #[arg(long, value_name = "NAME", value_parser = cluster_name)]
    pub(crate) host: Option<String>,
    /// The scenario's `cluster.name`
    #[arg(long, default_value = "default", value_parser = cluster_name)]
    pub(crate) name: String,
    /// Start no displays
    #[arg(long)]
    pub(crate) headless: bool,
    /// The real-time priority of the threads that take frames in; 0 asks for none
    #[arg(long, default_value = "0", value_name = "N", value_parser = clap::value_parser!(u8).range(0..=99))]
    pub(crate) priority: u8,
    /// Open this file's joysticks, panels and head tracker on this host
    #[arg(long, value_name = "FILE.toml")]
    pub(crate) rig: Option<PathBuf>,
    /// For tls/: the certificate of whoever has signed the backend's
    #[arg(long, value_name = "FILE.pem")]
    pub(crate) authority: Option<PathBuf>,
    /// This host's certificate
    #[arg(long, value_name = "FILE.pem", requires_all = ["authority", "key"])]
    pub(crate) certificate: Option<PathBuf>,
    /// That certificate's private key
    #[arg(long, value_name = "FILE.pem", requires = "certificate")]
    pub(crate) key: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct DisArguments {
    /// Listen here to every exercise [default: show what the running simulation hears]
    #[arg(long, value_name = "ADDRESS:PORT")]
    pub(crate) listen: Option<String>,
    /// Only on this interface, by name or address
    #[arg(long, requires = "listen")]
    pub(crate) interface: Option<String>,
    /// Go on for this long [default: 6 with --listen]
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    pub(crate) duration: Option<f64>,
    /// Show it again each second, until Ctrl-C
    #[arg(long)]
    pub(crate) watch: bool,
    /// Print a JSON object
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct ReplayArguments {
    /// The recording
    pub(crate) file: PathBuf,
    /// Simulate it again from its inputs, and compare every frame
    #[arg(long, conflicts_with_all = ["from", "speed", "looping", "paused", "stay", "rig"])]
    pub(crate) verify: bool,
    /// Start no displays
    #[arg(long)]
    pub(crate) headless: bool,
    /// Start this far into the recording
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = not_negative)]
    pub(crate) from: f64,
    /// From 0.1 to 100
    #[arg(long, value_name = "TIMES", default_value = "1", value_parser = speed)]
    pub(crate) speed: f64,
    /// Start again at the end
    #[arg(long = "loop")]
    pub(crate) looping: bool,
    /// Pause at the end, rather than exit
    #[arg(long)]
    pub(crate) stay: bool,
    /// Start paused, and stay at the end
    #[arg(long)]
    pub(crate) paused: bool,
    /// Use this file's devices, channels and network, and not the recording's
    #[arg(long, value_name = "FILE.toml")]
    pub(crate) rig: Option<PathBuf>,
    /// Override a key of the recording's scenario
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub(crate) overrides: Vec<String>,
}

#[derive(Args, Default)]
pub(crate) struct RunArguments {
    /// A TOML file, the name of a built-in scenario, a show's zip or folder, or a recording to fly on from
    #[arg(default_value = "builtin:circuit")]
    pub(crate) scenario: PathBuf,
    /// Start no displays
    #[arg(long)]
    pub(crate) headless: bool,
    /// End after this much simulation time
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    pub(crate) duration: Option<f64>,
    /// Run as fast as possible, with the same results
    #[arg(long)]
    pub(crate) unpaced: bool,
    /// Override a scenario key by its dotted path; the value is as in TOML, or a bare word
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub(crate) overrides: Vec<String>,
    /// Record the run to this file
    #[arg(long, value_name = "FILE.mcap")]
    pub(crate) record: Option<PathBuf>,
    /// Overwrite the recording if it exists, and a file that is not a report with one
    #[arg(long)]
    pub(crate) force: bool,
    /// Start from this snapshot of the scenario
    #[arg(long, value_name = "FILE.json")]
    pub(crate) restore: Option<PathBuf>,
    /// For a recording: fly on from this moment of it [default: its end]
    #[arg(long, value_name = "SECONDS", value_parser = not_negative)]
    pub(crate) from: Option<f64>,
    /// For a recording: use this file's devices, channels and network
    #[arg(long, value_name = "FILE.toml")]
    pub(crate) rig: Option<PathBuf>,
    /// Also write the closing report: as JSON, a page or an HdrHistogram log. It can be repeated
    #[arg(long, value_name = REPORT)]
    pub(crate) report: Vec<PathBuf>,
    /// Exit with status 3 if the run has not passed: if a budget or a limit is missed, or something is not done
    #[arg(long)]
    pub(crate) enforce: bool,
}

#[derive(Args)]
pub(crate) struct QualifyArguments {
    /// A TOML file, or the name of a built-in scenario. Its aircraft must start in flight
    #[arg(default_value = "builtin:circuit")]
    pub(crate) scenario: PathBuf,
    /// The longest that a step may take to any output
    #[arg(long, default_value = "100", value_name = "MS", value_parser = limit)]
    pub(crate) limit_ms: f64,
    /// In each axis, by day and again by night
    #[arg(long, default_value = "20", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub(crate) steps: u32,
    /// Start no displays, and leave this host's channels out
    #[arg(long)]
    pub(crate) headless: bool,
    /// Flash a corner of a channel, for a board on this port that sends `light=1` and `light=0`
    #[arg(long, value_name = "PORT")]
    pub(crate) photodiode: Option<PathBuf>,
    /// The channel that it looks at [default: the first]
    #[arg(long, value_name = "NAME", requires = "photodiode")]
    pub(crate) channel: Option<String>,
    /// Override a scenario key by its dotted path; the value is as in TOML, or a bare word
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub(crate) overrides: Vec<String>,
    /// Also write the closing report: as JSON, a page or an HdrHistogram log. It can be repeated
    #[arg(long, value_name = REPORT)]
    pub(crate) report: Vec<PathBuf>,
    /// Overwrite a file that is not a report with one
    #[arg(long)]
    pub(crate) force: bool,
    /// Exit with status 3 if the run's own budget is missed too
    #[arg(long)]
    pub(crate) enforce: bool,
}

/// A serial board that is in no rig file.
#[derive(Args)]
pub(crate) struct BoardArguments {
    /// Open this serial port too
    #[arg(long, value_name = "PATH")]
    pub(crate) port: Option<String>,
    /// What the board on --port speaks
    #[arg(long, requires = "port", default_value = "lines", value_parser = ["lines", "mobiflight"])]
    protocol: String,
    /// The speed of --port
    #[arg(long, requires = "port", default_value_t = DEFAULT_BAUD)]
    baud: u32,
}

impl BoardArguments {
    /// The keys of its `[serial]` section, if one is given.
    pub(crate) fn section(&self) -> Option<toml_edit::InlineTable> {
        let mut keys = toml_edit::InlineTable::new();
        keys.insert("port", self.port.as_deref()?.into());
        keys.insert("protocol", self.protocol.as_str().into());
        if self.baud != DEFAULT_BAUD {
            keys.insert("baud", i64::from(self.baud).into());
        }
        Some(keys)
    }
}

#[derive(Args)]
pub(crate) struct BindArguments {
    /// Its comments and its other mappings are kept
    #[arg(default_value = DEFAULT_RIG, value_name = "FILE.toml")]
    pub(crate) file: PathBuf,
    /// Ask for these properties, by path or below the flown entity [default: the flight controls]
    #[arg(long, value_name = "PROPERTY,...", value_delimiter = ',')]
    pub(crate) only: Vec<String>,
    #[command(flatten)]
    pub(crate) board: BoardArguments,
}

#[derive(Args)]
pub(crate) struct DevicesArguments {
    /// A rig file or a scenario: its boards are opened, and its joysticks named
    #[arg(value_name = "RIG.toml")]
    pub(crate) rig: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) board: BoardArguments,
    /// Go on showing the values until Ctrl-C
    #[arg(long)]
    pub(crate) watch: bool,
    /// Light each output of the open boards in turn
    #[arg(long)]
    pub(crate) lamp_test: bool,
    /// Print a JSON object; with --watch, one to a line
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct DisplayArguments {
    /// One of the scenario's channels [default: the first]
    #[arg(long, value_name = "NAME")]
    pub(crate) channel: Option<String>,
    /// In pixels [default: the channel's own, or 1280x720]
    #[arg(long, value_name = "WxH")]
    pub(crate) size: Option<Size>,
    /// How much to draw [default: light in software, full on a GPU]
    #[arg(long, value_name = "light|full")]
    pub(crate) detail: Option<Detail>,
    /// Print a line of JSON for each picture, with its frame and its times
    #[arg(long)]
    pub(crate) log: bool,
    /// Follow the run for this long before the screenshot, so that it has trails
    #[arg(long, value_name = "SECONDS", requires = "screenshot", value_parser = positive)]
    pub(crate) delay: Option<f64>,
    /// Save one picture instead of opening a window; this needs no X server
    #[arg(long, value_name = "FILE.png", value_parser = PathBufValueParser::new().try_map(png))]
    pub(crate) screenshot: Option<PathBuf>,
    /// Overwrite a file that is not a PNG picture with the screenshot
    #[arg(long, requires = "screenshot")]
    pub(crate) force: bool,
    /// End when standard input does. This is how `run` takes its displays with it, however it ends.
    #[arg(long, hide = true)]
    pub(crate) until_stdin_closes: bool,
}

#[derive(Args)]
pub(crate) struct StationArguments {
    /// In pixels [default: 1400x900]
    #[arg(long, value_name = "WxH")]
    pub(crate) size: Option<Size>,
    /// How much to draw [default: light in software, full on a GPU]
    #[arg(long, value_name = "light|full")]
    pub(crate) detail: Option<Detail>,
    /// Print each text and its place as JSON whenever they change, for a script that clicks
    #[arg(long, hide = true)]
    pub(crate) log: bool,
}

#[derive(Args)]
pub(crate) struct Selection {
    /// Dotted paths; `*` is any one level, or all that follows when it is last
    #[arg(required = true, value_name = "PATTERN")]
    pub(crate) patterns: Vec<String>,
    /// Print a flat JSON object from path to value
    #[arg(long)]
    pub(crate) json: bool,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0);
    number.ok_or("it must be a number above 0")
}

fn limit(text: &str) -> Result<f64, &'static str> {
    positive(text)
        .ok()
        .filter(|&limit_ms| limit_ms <= 10_000.0)
        .ok_or("it must be above 0, and at most 10000")
}

fn png(path: PathBuf) -> Result<PathBuf, &'static str> {
    Some(path).filter(|path| has_extension(path, "png")).ok_or("its name must end in .png")
}

fn endpoint(text: &str) -> Result<String, String> {
    if text == "scout" { Ok(()) } else { check_endpoint(text) }.map(|()| text.into())
}

fn cluster_name(text: &str) -> Result<String, String> {
    check_name(text).map(|()| text.into())
}

fn not_negative(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.ok_or("it must be a number that is not negative")
}

fn speed(text: &str) -> Result<f64, String> {
    let [slowest, fastest] = Playback::SPEEDS;
    let number = text.parse().ok().filter(|number| (slowest..=fastest).contains(number));
    number.ok_or(format!("it must be from {slowest} to {fastest}"))
}

/// A value as it is typed after `=`: as in TOML, and otherwise a string.
pub(crate) fn typed_value(text: &str) -> toml::Value {
    let parsed = text.trim().parse().ok().filter(|value: &toml::Value| !value.is_datetime());
    parsed.unwrap_or_else(|| text.into())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    fn check_example(command: &clap::Command, path: &str) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let example = help.lines().find_map(|line| line.strip_prefix("Example: ")).expect(path);
        let words = example.split(' ').take_while(|&word| word != ">");
        assert!(example.starts_with(path) && Arguments::try_parse_from(words).is_ok(), "{example}");
        for inner in command.get_subcommands() {
            check_example(inner, &format!("{path} {}", inner.get_name()));
        }
    }

    #[test]
    fn every_help_has_an_example_of_its_own_command_that_parses() {
        check_example(&Arguments::command(), "ironbird");
    }
}
