//! What the command line tells a display.

use ironbird_bus::BusName;

use crate::config::{Detail, Size};
use crate::plugins::DisplayPlugins;

/// What a display draws, and how large.
#[derive(Clone, Debug)]
pub struct Options {
    /// The bus to read.
    pub bus: BusName,
    /// The name of one of the scenario's channels. The default is the first.
    pub channel: Option<String>,
    /// The size of the window or the screenshot. The default is the channel's.
    pub size: Option<Size>,
    /// The level of detail. The default is the channel's.
    pub detail: Option<Detail>,
    /// Whether to say on standard output what is drawn, as lines of JSON.
    pub log: bool,
    /// The commands that the display obeys, and the instruments that it can draw.
    pub plugins: DisplayPlugins,
}
