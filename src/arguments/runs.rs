//! The arguments of the commands that load a scenario or a recording.

use std::path::PathBuf;

use clap::Args;
use ironbird_io::recording::Playback;

use super::numbers::{parse_not_negative, parse_positive};

const REPORT_FILE: &str = "FILE.json|.html|.hlog";

#[derive(Args, Default)]
pub(crate) struct RunArguments {
    /// A TOML file, the name of a built-in scenario, a show's zip or folder, or a recording to fly on from
    #[arg(default_value = "builtin:circuit")]
    pub(crate) scenario: PathBuf,
    /// Start no displays
    #[arg(long)]
    pub(crate) headless: bool,
    /// End after this much simulation time
    #[arg(long, value_name = "SECONDS", value_parser = parse_positive)]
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
    #[arg(long, value_name = "SECONDS", value_parser = parse_not_negative)]
    pub(crate) from: Option<f64>,
    /// For a recording: use this file's devices, channels and network
    #[arg(long, value_name = "FILE.toml")]
    pub(crate) rig: Option<PathBuf>,
    /// Also write the closing report: as JSON, a page or an HdrHistogram log. It can be repeated
    #[arg(long, value_name = REPORT_FILE)]
    pub(crate) report: Vec<PathBuf>,
    /// Exit with status 3 if the run has not passed: if a budget or a limit is missed, or something is not done
    #[arg(long)]
    pub(crate) enforce: bool,
}

#[derive(Args)]
pub(crate) struct NodeArguments {
    /// The same file as the hub has
    pub(crate) scenario: PathBuf,
    /// Which of its nodes this is
    pub(crate) name: String,
    /// End after this much simulation time
    #[arg(long, value_name = "SECONDS", value_parser = parse_positive)]
    pub(crate) duration: Option<f64>,
    /// Override a scenario key by its dotted path; the value is as in TOML, or a bare word
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub(crate) overrides: Vec<String>,
    /// Also write the closing report: as JSON, a page or an HdrHistogram log. It can be repeated
    #[arg(long, value_name = REPORT_FILE)]
    pub(crate) report: Vec<PathBuf>,
    /// Overwrite a file that is not a report with one
    #[arg(long)]
    pub(crate) force: bool,
    /// Exit with status 3 if the budget or a limit is missed
    #[arg(long)]
    pub(crate) enforce: bool,
}

#[derive(Args)]
pub(crate) struct QualifyArguments {
    /// A TOML file, or the name of a built-in scenario. Its aircraft must start in flight
    #[arg(default_value = "builtin:circuit")]
    pub(crate) scenario: PathBuf,
    /// The longest that a step may take to any output
    #[arg(long, default_value = "100", value_name = "MS", value_parser = parse_limit_ms)]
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
    #[arg(long, value_name = REPORT_FILE)]
    pub(crate) report: Vec<PathBuf>,
    /// Overwrite a file that is not a report with one
    #[arg(long)]
    pub(crate) force: bool,
    /// Exit with status 3 if the run's own budget is missed too
    #[arg(long)]
    pub(crate) enforce: bool,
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
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = parse_not_negative)]
    pub(crate) from: f64,
    /// From 0.1 to 100
    #[arg(long, value_name = "TIMES", default_value = "1", value_parser = parse_speed)]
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
