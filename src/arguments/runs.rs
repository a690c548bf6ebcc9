//! The arguments of the commands that load a scenario or a recording.

use std::path::PathBuf;

use clap::Args;
use ironbird_io::recording::Playback;

use super::numbers::{parse_not_negative, parse_positive};

const REPORT_FILE: &str = "FILE.json|.html|.hlog";

#[derive(Args, Default)]
pub(crate) struct RunArguments {
    /// A TOML file, a show's zip or folder, a recording to fly on from, or a built-in scenario: `circuit`, `runway`, `three-screens`, `formation` or `show`
    #[arg(default_value = "builtin:circuit")]
    pub(crate) scenario: PathBuf,
    /// Start no displays
    #[arg(long)]
    pub(crate) headless: bool,
    /// End after this much simulation time
    #[arg(long, value_name = "SECONDS", value_parser = parse_positive)]
    pub(crate) duration: Option<f64>,
    /// Run as fast as possible, with the same results. Timing is then not measured
    #[arg(long)]
    pub(crate) unpaced: bool,
    /// Override a scenario key by its dotted path. The value is written as in TOML, and a bare word is a string
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub(crate) overrides: Vec<String>,
    /// Record the run to this file
    #[arg(long, value_name = "FILE.mcap")]
    pub(crate) record: Option<PathBuf>,
    /// Let --record overwrite an existing file, and let --report overwrite a file that is not a report
    #[arg(long)]
    pub(crate) force: bool,
    /// Start from this snapshot of the scenario
    #[arg(long, value_name = "FILE.json")]
    pub(crate) restore: Option<PathBuf>,
    /// When SCENARIO is a recording, fly on from this moment of it [default: its end]
    #[arg(long, value_name = "SECONDS", value_parser = parse_not_negative)]
    pub(crate) from: Option<f64>,
    /// When SCENARIO is a recording, use the devices, channels and network of this rig file
    #[arg(long, value_name = "FILE.toml")]
    pub(crate) rig: Option<PathBuf>,
    /// Also save the closing report, as JSON, a web page or an HdrHistogram log. This option can be repeated
    #[arg(long, value_name = REPORT_FILE)]
    pub(crate) report: Vec<PathBuf>,
    /// Exit with status 3 unless the run has PASSED
    #[arg(long)]
    pub(crate) enforce: bool,
}

#[derive(Args)]
pub(crate) struct NodeArguments {
    /// The scenario, which must be the same as the hub's
    pub(crate) scenario: PathBuf,
    /// The NAME of the scenario's `[node.NAME]` section that this process flies
    pub(crate) name: String,
    /// End after this much simulation time
    #[arg(long, value_name = "SECONDS", value_parser = parse_positive)]
    pub(crate) duration: Option<f64>,
    /// Override a scenario key by its dotted path. The value is written as in TOML, and a bare word is a string
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub(crate) overrides: Vec<String>,
    /// Also save the closing report, as JSON, a web page or an HdrHistogram log. This option can be repeated
    #[arg(long, value_name = REPORT_FILE)]
    pub(crate) report: Vec<PathBuf>,
    /// Let --report overwrite a file that is not a report
    #[arg(long)]
    pub(crate) force: bool,
    /// Exit with status 3 unless the node's run has PASSED
    #[arg(long)]
    pub(crate) enforce: bool,
}

#[derive(Args)]
pub(crate) struct QualifyArguments {
    /// A TOML file, or the name of a built-in scenario. Its aircraft must start in flight
    #[arg(default_value = "builtin:circuit")]
    pub(crate) scenario: PathBuf,
    /// The longest that a step may take to reach any output. 14 CFR Part 60 allows 100 ms for helicopter simulators of levels C and D
    #[arg(long, default_value = "100", value_name = "MS", value_parser = parse_limit_ms)]
    pub(crate) limit_ms: f64,
    /// How many steps to make in each axis. They are made by day, and again by night
    #[arg(long, default_value = "20", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub(crate) steps: u32,
    /// Start no displays, and leave this host's channels out of the test
    #[arg(long)]
    pub(crate) headless: bool,
    /// Also measure the monitor. A corner of one channel flashes, and a board on this port answers with `light=1` and `light=0`
    #[arg(long, value_name = "PORT")]
    pub(crate) photodiode: Option<PathBuf>,
    /// The channel that the photodiode looks at [default: the first]
    #[arg(long, value_name = "NAME", requires = "photodiode")]
    pub(crate) channel: Option<String>,
    /// Override a scenario key by its dotted path. The value is written as in TOML, and a bare word is a string
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub(crate) overrides: Vec<String>,
    /// Also save the closing report, as JSON, a web page or an HdrHistogram log. This option can be repeated
    #[arg(long, value_name = REPORT_FILE)]
    pub(crate) report: Vec<PathBuf>,
    /// Let --report overwrite a file that is not a report
    #[arg(long)]
    pub(crate) force: bool,
    /// Also exit with status 3 if the run itself has not PASSED
    #[arg(long)]
    pub(crate) enforce: bool,
}

#[derive(Args)]
pub(crate) struct ReplayArguments {
    /// The recording to play or to verify
    pub(crate) file: PathBuf,
    /// Simulate the run again from its recorded inputs, and compare every frame
    #[arg(long, conflicts_with_all = ["from", "speed", "looping", "paused", "stay", "rig"])]
    pub(crate) verify: bool,
    /// Start no displays
    #[arg(long)]
    pub(crate) headless: bool,
    /// Start this far into the recording
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = parse_not_negative)]
    pub(crate) from: f64,
    /// Play this many times as fast as real time, from 0.1 to 100
    #[arg(long, value_name = "TIMES", default_value = "1", value_parser = parse_speed)]
    pub(crate) speed: f64,
    /// Start again at the end
    #[arg(long = "loop")]
    pub(crate) looping: bool,
    /// Pause at the end instead of exiting
    #[arg(long)]
    pub(crate) stay: bool,
    /// Start paused, and stay at the end
    #[arg(long)]
    pub(crate) paused: bool,
    /// Use the devices, channels and network of this rig file instead of the recording's
    #[arg(long, value_name = "FILE.toml")]
    pub(crate) rig: Option<PathBuf>,
    /// Override a key of the recording's scenario
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub(crate) overrides: Vec<String>,
}

#[derive(Args)]
pub(crate) struct CheckArguments {
    /// A scenario, an entity type, a show's zip or folder, or a DAVE-ML model whose name ends in .dml or .xml
    pub(crate) file: PathBuf,
    /// Print this entity type of the scenario, with the file and line of each value
    #[arg(long = "type", value_name = "NAME")]
    pub(crate) type_name: Option<String>,
    /// Override a key of the scenario, or set a show's limit
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub(crate) overrides: Vec<String>,
    /// Print the result as a JSON object
    #[arg(long)]
    pub(crate) json: bool,
}

fn parse_limit_ms(text: &str) -> Result<f64, &'static str> {
    match parse_positive(text) {
        Ok(limit_ms) if limit_ms <= 10_000.0 => Ok(limit_ms),
        _ => Err("it must be above 0, and at most 10000"),
    }
}

fn parse_speed(text: &str) -> Result<f64, String> {
    let speeds = Playback::MIN_SPEED..=Playback::MAX_SPEED;
    match text.parse() {
        Ok(speed) if speeds.contains(&speed) => Ok(speed),
        _ => Err(format!("it must be from {} to {}", speeds.start(), speeds.end())),
    }
}
