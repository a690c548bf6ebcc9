//! The arguments of the commands that draw.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};
use ironbird_display::{Detail, Size};
use ironbird_world::text_file::has_extension;

use super::numbers::parse_positive;

#[derive(Args)]
pub(crate) struct DisplayArguments {
    /// The channel to show [default: the first]
    #[arg(long, value_name = "NAME")]
    pub(crate) channel: Option<String>,
    /// The width and height in pixels [default: the channel's own, or 1280x720]
    #[arg(long, value_name = "WxH")]
    pub(crate) size: Option<Size>,
    /// How much to draw [default: light in software, full on a GPU]
    #[arg(long, value_name = "light|full")]
    pub(crate) detail: Option<Detail>,
    /// Print a line of JSON for each rendered frame, with its simulation frame and its times
    #[arg(long)]
    pub(crate) log: bool,
    /// Follow the run for this long before the screenshot, so that it has trails
    #[arg(long, value_name = "SECONDS", requires = "screenshot", value_parser = parse_positive)]
    pub(crate) delay: Option<f64>,
    /// Save one screenshot instead of opening a window. This needs no X server
    #[arg(long, value_name = "FILE.png", value_parser = PathBufValueParser::new().try_map(check_png_name))]
    pub(crate) screenshot: Option<PathBuf>,
    /// Let --screenshot overwrite a file that is not a PNG image
    #[arg(long, requires = "screenshot")]
    pub(crate) force: bool,
    /// End when standard input does. This is how `run` takes its displays with it, however it ends.
    #[arg(long, hide = true)]
    pub(crate) until_stdin_closes: bool,
}

#[derive(Args)]
pub(crate) struct StationArguments {
    /// The window's width and height in pixels [default: 1400x900]
    #[arg(long, value_name = "WxH")]
    pub(crate) size: Option<Size>,
    /// How much to draw [default: light in software, full on a GPU]
    #[arg(long, value_name = "light|full")]
    pub(crate) detail: Option<Detail>,
    /// Print each text and its place as JSON whenever they change, for a script that clicks
    #[arg(long, hide = true)]
    pub(crate) log: bool,
}

fn check_png_name(path: PathBuf) -> Result<PathBuf, &'static str> {
    if has_extension(&path, "png") { Ok(path) } else { Err("its name must end in .png") }
}
