//! The command line. clap shows the doc comments in this folder to users as the help.

mod hardware;
mod network;
mod numbers;
mod runs;
mod windows;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use hardware::DEFAULT_RIG_FILE;
pub(crate) use hardware::{BindArguments, BoardArguments, DevicesArguments};
use ironbird_bus::BusName;
#[cfg(feature = "cluster")]
pub(crate) use network::SCOUT;
pub(crate) use network::{DisArguments, MirrorArguments};
use numbers::parse_positive;
pub(crate) use runs::{
    CheckArguments, NodeArguments, QualifyArguments, ReplayArguments, RunArguments,
};
pub(crate) use windows::{DisplayArguments, StationArguments};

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
        #[arg(default_value = DEFAULT_RIG_FILE, value_name = "FILE.toml")]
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
        #[arg(long, default_value = "10", value_name = "N", value_parser = parse_positive)]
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
pub(crate) struct Selection {
    /// Dotted paths; `*` is any one level, or all that follows when it is last
    #[arg(required = true, value_name = "PATTERN")]
    pub(crate) patterns: Vec<String>,
    /// Print a flat JSON object from path to value
    #[arg(long)]
    pub(crate) json: bool,
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    fn check_example(command: &clap::Command, path: &str) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let example = help.lines().find_map(|line| line.strip_prefix("Example: ")).expect(path);
        let words = example.split(' ').take_while(|&word| word != ">");
        assert!(example.starts_with(path), "{example}");
        assert!(Arguments::try_parse_from(words).is_ok(), "{example}");
        for subcommand in command.get_subcommands() {
            check_example(subcommand, &format!("{path} {}", subcommand.get_name()));
        }
    }

    #[test]
    fn every_help_has_an_example_of_its_own_command_that_parses() {
        check_example(&Arguments::command(), "ironbird");
    }
}
