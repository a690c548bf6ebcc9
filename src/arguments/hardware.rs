//! The arguments of the commands that open joysticks and serial boards.

use std::path::PathBuf;

use clap::Args;

pub(super) const DEFAULT_RIG_FILE: &str = "cockpit.toml";
const DEFAULT_BAUD: u32 = 115_200;

#[derive(Args)]
pub(crate) struct BindArguments {
    /// The rig file to write. Its comments and its other mappings are kept
    #[arg(default_value = DEFAULT_RIG_FILE, value_name = "FILE.toml")]
    pub(crate) file: PathBuf,
    /// Ask only for these properties. Give each by its whole path, or by its path below the flown entity [default: the flight controls]
    #[arg(long, value_name = "PROPERTY,...", value_delimiter = ',')]
    pub(crate) only: Vec<String>,
    #[command(flatten)]
    pub(crate) board: BoardArguments,
}

#[derive(Args)]
pub(crate) struct DevicesArguments {
    /// A rig file or a scenario. Its serial boards are opened, and each joystick is shown with its section's name
    #[arg(value_name = "RIG.toml")]
    pub(crate) rig: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) board: BoardArguments,
    /// Keep showing the values until Ctrl-C
    #[arg(long)]
    pub(crate) watch: bool,
    /// Light each output of the open boards in turn
    #[arg(long)]
    pub(crate) lamp_test: bool,
    /// Print a JSON object. With --watch, print one object on each line
    #[arg(long)]
    pub(crate) json: bool,
}

/// A serial board that is in no rig file.
#[derive(Args)]
pub(crate) struct BoardArguments {
    /// Also open the serial board on this port. Opening a port resets most boards
    #[arg(long, value_name = "PATH")]
    pub(crate) port: Option<String>,
    /// The protocol that the board on --port speaks
    #[arg(long, requires = "port", default_value = "lines", value_parser = ["lines", "mobiflight"])]
    protocol: String,
    /// The baud rate of the board on --port
    #[arg(long, requires = "port", default_value_t = DEFAULT_BAUD)]
    baud: u32,
}

impl BoardArguments {
    /// Returns the keys of a `[serial]` section for the board, if the user has named a port.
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
