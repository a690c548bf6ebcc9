//! The commands `ironbird display` and `ironbird station`.

use std::io;
use std::path::Path;
use std::time::Duration;

use ironbird_bus::BusName;
use ironbird_display::{
    DisplayError, Options, SnapshotFiles, screenshot, show_station, show_window,
};

use crate::arguments::{DisplayArguments, StationArguments};
use crate::failure::Failure;
use crate::output_file::{self, FileKind, Replace};
use crate::plugins::Plugins;
use crate::snapshots;

const PNG: FileKind = FileKind { name: "a PNG image", signatures: &["PNG\r\n\u{1a}\n"] };
const MAX_DELAY_S: f64 = 3600.0;

pub(crate) fn display(
    bus: BusName,
    arguments: DisplayArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let DisplayArguments { channel, size, detail, log, .. } = arguments;
    let options = Options { bus, channel, size, detail, log, plugins: plugins.display.clone() };
    if let Some(path) = &arguments.screenshot {
        let replace = Replace::SameKind(PNG).unless_forced(arguments.force);
        output_file::check(path, replace)?;
        let delay = Duration::from_secs_f64(arguments.delay.unwrap_or(0.0).min(MAX_DELAY_S));
        let png = screenshot(&options, delay).map_err(to_failure)?;
        return output_file::write(path, replace, |out| out.write_all(&png));
    }
    let wait_for_end = if arguments.until_stdin_closes { wait_for_stdin } else { wait_for_ever };
    show_window(&options, wait_for_end).map_err(to_failure)
}

pub(crate) fn station(
    bus: BusName,
    arguments: StationArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let StationArguments { size, detail, log } = arguments;
    let options =
        Options { bus, channel: None, size, detail, log, plugins: plugins.display.clone() };
    let files = SnapshotFiles { save: save_snapshot, restore: restore_snapshot };
    show_station(&options, files).map_err(Failure::failed)
}

fn wait_for_stdin() {
    // An error ends the input just as its closing does.
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
}

fn wait_for_ever() {
    loop {
        std::thread::park();
    }
}

fn to_failure(error: DisplayError) -> Failure {
    match error {
        DisplayError::Channel(reason) => Failure::BadInput(reason),
        error => Failure::failed(error),
    }
}

fn save_snapshot(bus: &BusName, path: &Path) -> Result<(), String> {
    // The usual message would advise `--force`, which the station does not have.
    if path.exists() {
        return Err(format!("{} exists; give another name", path.display()));
    }
    snapshots::save(bus, path, false).map_err(|failure| failure.to_string())
}

fn restore_snapshot(bus: &BusName, path: &Path) -> Result<(), String> {
    snapshots::restore(bus, path).map_err(|failure| failure.to_string())
}
