//! The command line. clap shows the doc comments in this folder to users as the help.

mod hardware;
mod network;
mod numbers;
mod runs;
mod sound;
mod windows;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use hardware::DEFAULT_RIG_FILE;
pub(crate) use hardware::{BindArguments, BoardArguments, DevicesArguments};
use ironbird_bus::BusName;
#[cfg(feature = "cluster")]
pub(crate) use network::SCOUT;
pub(crate) use network::{DisArguments, HlaArguments, MirrorArguments, ViewArguments};
use numbers::parse_positive;
pub(crate) use runs::{
    CheckArguments, NodeArguments, QualifyArguments, ReplayArguments, RunArguments,
};
pub(crate) use sound::SoundArguments;
pub(crate) use windows::{DisplayArguments, StationArguments};

/// Ironbird is a real-time flight simulator that measures its own latency.
#[derive(Parser)]
#[command(
    version,
    name = "ironbird",
    max_term_width = 100,
    after_help = "Example: ironbird run --record flight.mcap\n\n\
        The exit status is 0 when the command has done its work, and 1 when it has failed. It is 2 for bad arguments or input, and 3 when a budget or a limit was missed."
)]
pub(crate) struct Arguments {
    /// The name of the simulation to start or to attach to. Each running simulation has a bus of its own
    #[arg(
        long,
        global = true,
        env = "IRONBIRD_BUS",
        hide_env_values = true,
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
    /// Play a recording, or verify it by simulating it again
    #[command(after_help = "Example: ironbird replay flight.mcap --from 120 --speed 0.5\n\
        While it plays, control it with `ironbird set`. The controls are `sim.frozen`, `sim.step` and the properties under `sim.replay`.")]
    Replay(ReplayArguments),
    /// Convert a recording for a spreadsheet, for Tacview or for Foxglove, or into its sound
    #[command(after_help = "Example: ironbird export flight.mcap flight.csv")]
    Export {
        /// The recording to convert
        file: PathBuf,
        /// The file to write. Its ending chooses the format: .csv for a spreadsheet, .acmi for Tacview, .mcap for Foxglove and Lichtblick, or .wav for the sound
        #[arg(value_name = "OUT.csv|OUT.acmi|OUT.mcap|OUT.wav")]
        out: PathBuf,
        /// Overwrite the file even if it is not an earlier export in that format
        #[arg(long)]
        force: bool,
    },
    /// Save the whole state of a running simulation, or bring it back
    #[command(subcommand, after_help = "Example: ironbird snapshot save final-approach.json")]
    Snapshot(SnapshotCommand),
    /// Open a window on a running simulation, or save a screenshot of it
    #[command(after_help = "Example: ironbird display --size 1920x1080 --screenshot view.png")]
    Display(DisplayArguments),
    /// Play the sound of a running simulation, or write it to a WAV file
    #[command(after_help = "Example: ironbird sound --wav flight.wav --duration 30\n\
        A run that opens a window plays its sound by itself.")]
    Sound(SoundArguments),
    /// Open the operator's station, which controls a run or a replay
    #[command(after_help = "Example: ironbird station --size 1600x1000")]
    Station(StationArguments),
    /// Follow a simulation that runs on another host, and draw this host's channels
    #[command(after_help = "Example: ironbird mirror tcp/10.0.0.1:7447 --host left-wall\n\
        The mirror runs until Ctrl-C. It joins again by itself after a network failure or a restart of the backend.")]
    Mirror(MirrorArguments),
    /// Check a scenario, an entity type, a light show or a DAVE-ML model without flying it
    #[command(after_help = "Example: ironbird check show.zip --set show.limits.separation_m=3\n\
        A type is printed with all that it inherits. A DAVE-ML model is run through its own check cases.")]
    Check(CheckArguments),
    /// Fly one node of a formation, and send its state to the hub
    #[command(after_help = "Example: ironbird node nodes.toml one\n\
        Start the hub with `ironbird run`. The node has a bus of its own, which is named after the hub's bus and the node, as in `default-one`.")]
    Node(NodeArguments),
    /// Watch a running simulation's rate, latencies, missed deadlines and clients
    #[command(
        after_help = "Example: ironbird top --once\nPress Q to quit. The arrow keys scroll the list of clients."
    )]
    Top {
        /// Print the screen once, and exit. This is also done when the output is a file or a pipe
        #[arg(long)]
        once: bool,
        /// Print the figures once as a JSON object, and exit
        #[arg(long)]
        json: bool,
    },
    /// Find what hinders real time on this host, and print a command that fixes each problem
    #[command(
        after_help = "Example: ironbird doctor --enforce\nThe doctor changes nothing by itself."
    )]
    Doctor {
        /// Print a JSON object
        #[arg(long)]
        json: bool,
        /// Exit with status 3 if there is a problem
        #[arg(long)]
        enforce: bool,
    },
    /// Measure the delay from the flight controls to every channel, serial board and socket
    #[command(
        after_help = "Example: ironbird qualify my-cockpit.toml --limit-ms 60 --report rig.html\n\
    The test steps pitch, roll and yaw in turn. It exits with status 3 if any step takes longer than the limit."
    )]
    Qualify(QualifyArguments),
    /// Write a commented rig file to start from
    #[command(after_help = "Example: ironbird init my-cockpit.toml")]
    Init {
        /// The rig file to write
        #[arg(default_value = DEFAULT_RIG_FILE, value_name = "FILE.toml")]
        file: PathBuf,
        /// Overwrite the file if it exists
        #[arg(long)]
        force: bool,
    },
    /// List the joysticks and serial ports, with the present values of their controls
    #[command(
        after_help = "Example: ironbird devices --port /dev/ttyACM0 --protocol mobiflight --watch\n\
        If a device cannot be opened, the list says why. Opening a port resets most boards, so only the rig file's ports and the one in --port are opened."
    )]
    Devices(DevicesArguments),
    /// Calibrate each control as you move it, and write its mapping to a rig file
    #[command(
        after_help = "Example: ironbird bind cockpit.toml --only controls.throttle,controls.flaps"
    )]
    Bind(BindArguments),
    /// Show who is in a DIS exercise, and what was ignored and why
    #[command(
        after_help = "Example: ironbird dis --listen 239.1.2.3:3000 --interface eth0 --watch"
    )]
    Dis(DisArguments),

    /// Show who is in an HLA federation, and what was ignored and why
    #[command(
        after_help = "Example: ironbird hla --rti /opt/OpenRTI --address rti://127.0.0.1:14321 --federation exercise"
    )]
    Hla(HlaArguments),
    /// Print the present values of properties
    #[command(after_help = "Example: ironbird get 'ownship.controls.*' sim.time_s")]
    Get {
        #[command(flatten)]
        selection: Selection,
        /// Print each property's type, unit, range and description instead of its value
        #[arg(long)]
        describe: bool,
    },
    /// Print the values of properties continuously, with one frame on each line
    #[command(after_help = "Example: ironbird watch '*.altitude_m' --hz 50 --json\n\
        The command runs until Ctrl-C. It carries on when the simulation is restarted.")]
    Watch {
        #[command(flatten)]
        selection: Selection,
        /// How many lines to print in a second
        #[arg(long, default_value = "10", value_name = "N", value_parser = parse_positive)]
        hz: f64,
    },
    /// Write a property, and wait until the loop has applied or refused it
    #[command(after_help = "Example: ironbird set ownship.controls.throttle 0.8")]
    Set {
        /// The path of a property, or of a stored value such as `NAME.data.KEY` or `attribute.KEY`
        path: String,
        /// The new value, written as in TOML. A bare word is a string, and `null` removes a stored value
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Send a message, and print whether it was applied or refused
    #[command(
        after_help = "Example: ironbird send entity.set.location entity=ownship altitude_m=2000"
    )]
    Send {
        /// The message's name. Leave it out to list all messages with their fields
        #[arg(value_name = "TYPE")]
        name: Option<String>,
        /// The message's fields. Each value is written as in TOML, as a bare word, or as `null`
        #[arg(value_name = "FIELD=VALUE")]
        fields: Vec<String>,
    },
    /// Print each message that the loop takes or sends, with its frame, sender and outcome
    #[command(after_help = "Example: ironbird trace 'entity.*'")]
    Trace {
        /// The names of the messages to print. `*` matches one level, or all that follows when it stands last
        #[arg(default_value = "*")]
        pattern: String,
        /// Print one JSON object on each line
        #[arg(long)]
        json: bool,
    },
    /// Print the JSON Schema with which an editor completes and checks scenarios and rig files
    #[command(after_help = "Example: ironbird schema > scenario.schema.json\n\
        To use the schema, make this the first line of a scenario: `#:schema ./scenario.schema.json`")]
    Schema {
        /// Print the schema of entity types' files instead
        #[arg(long)]
        types: bool,
    },
    /// Print the completions of this command for a shell
    #[command(after_help = "Example: ironbird completions bash > ironbird.bash")]
    Completions {
        /// The shell that the completions are for
        shell: clap_complete::Shell,
    },
    /// Write a manual page for each command
    #[command(hide = true, after_help = "Example: ironbird manual-pages man1")]
    ManualPages { folder: PathBuf },
}

#[derive(Subcommand)]
pub(crate) enum SnapshotCommand {
    /// Write the state of the next frame to a file
    #[command(after_help = "Example: ironbird snapshot save final-approach.json")]
    Save {
        /// The file to write
        #[arg(value_name = "FILE.json")]
        file: PathBuf,
        /// Overwrite the file if it exists
        #[arg(long)]
        force: bool,
    },
    /// Bring back a state that was saved from the same scenario
    #[command(after_help = "Example: ironbird snapshot restore final-approach.json")]
    Restore {
        /// The snapshot to restore
        #[arg(value_name = "FILE.json")]
        file: PathBuf,
    },
}

#[derive(Args)]
pub(crate) struct Selection {
    /// The dotted paths of the properties. `*` matches one level, or all that follows when it stands last
    #[arg(required = true, value_name = "PATTERN")]
    pub(crate) patterns: Vec<String>,
    /// Print a flat JSON object that maps each path to its value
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
