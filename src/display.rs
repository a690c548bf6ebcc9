//! `ironbird display` and `ironbird station`.

use std::io;
use std::time::Duration;

use ironbird_bus::BusName;
use ironbird_display::{
    DisplayError, Options, SnapshotFiles, screenshot, show_station, show_window,
};

use crate::arguments::{DisplayArguments, StationArguments};
use crate::failure::Failure;
use crate::output_file::{self, FileKind, Replace};
use crate::{Plugins, snapshots};

const PNG: FileKind = FileKind { name: "a PNG picture", marks: &["PNG\r\n\u{1a}\n"] };

pub(crate) fn display(
    bus: BusName,
    arguments: DisplayArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let DisplayArguments { channel, size, detail, log, delay, force, .. } = arguments;
    let options = Options { bus, channel, size, detail, log, commands: plugins.commands.clone() };
    let shown = match arguments.screenshot {
        Some(path) => {
            let replace = Replace::SameKind(PNG).unless_forced(force);
            output_file::check(&path, replace)?;
            let delay = Duration::from_secs_f64(delay.unwrap_or(0.0).min(3600.0));
            match screenshot(&options, delay) {
                Ok(png) => return output_file::write(&path, replace, |out| out.write_all(&png)),
                Err(error) => Err(error),
            }
        }
        None if arguments.until_stdin_closes => {
            show_window(&options, || _ = io::copy(&mut io::stdin(), &mut io::sink()))
        }
        None => show_window(&options, || {
            loop {
                std::thread::park();
            }
        }),
    };
    shown.map_err(|error| match error {
        DisplayError::Channel(why) => Failure::BadInput(why),
        other => Failure::failed(other),
    })
}

pub(crate) fn station(
    bus: BusName,
    StationArguments { size, detail, log }: StationArguments,
    plugins: &Plugins,
) -> Result<(), Failure> {
    let files = SnapshotFiles {
        save: |bus, path| match path.exists() {
            true => Err(format!("{} exists; give another name", path.display())),
            false => snapshots::save(bus, path, false).map_err(|why| why.to_string()),
        },
        restore: |bus, path| snapshots::restore(bus, path).map_err(|why| why.to_string()),
    };
    show_station(
        &Options { bus, channel: None, size, detail, log, commands: plugins.commands.clone() },
        files,
    )
    .map_err(Failure::failed)
}
