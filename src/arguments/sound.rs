//! The arguments of `ironbird sound`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};
use ironbird_world::text_file::has_extension;

use super::numbers::parse_positive;

#[derive(Args)]
pub(crate) struct SoundArguments {
    /// Write the sound to this file instead of playing it. This needs no sound device
    #[arg(long, value_name = "FILE.wav", value_parser = PathBufValueParser::new().try_map(check_wav_name))]
    pub(crate) wav: Option<PathBuf>,
    /// End the file after this much simulation time [default: at Ctrl-C, or when the run ends]
    #[arg(long, value_name = "SECONDS", requires = "wav", value_parser = parse_positive)]
    pub(crate) duration: Option<f64>,
    /// Let --wav overwrite a file
    #[arg(long, requires = "wav")]
    pub(crate) force: bool,
    /// The loudness, from 0 to 1
    #[arg(long, value_name = "SHARE", default_value = "1", value_parser = parse_volume)]
    pub(crate) volume: f32,
    /// End when standard input does. This is how `run` takes its sound with it, however it ends.
    #[arg(long, hide = true, conflicts_with = "wav")]
    pub(crate) until_stdin_closes: bool,
}

fn check_wav_name(path: PathBuf) -> Result<PathBuf, &'static str> {
    if has_extension(&path, "wav") { Ok(path) } else { Err("its name must end in .wav") }
}

fn parse_volume(text: &str) -> Result<f32, &'static str> {
    let volume = text.parse().ok().filter(|volume| (0.0..=1.0).contains(volume));
    volume.ok_or("it must be a number from 0 to 1")
}
