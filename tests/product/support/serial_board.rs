//! A real pseudo-terminal that stands in for a serial board.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use super::wait::wait_for;

/// Opens a pseudo-terminal and returns its master. `link` is made to lead to the other end, as
/// udev's by-id links lead to a port.
pub(super) fn open_pseudo_terminal(link: &Path) -> File {
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    grantpt(&master).unwrap();
    unlockpt(&master).unwrap();
    fcntl_setfl(&master, OFlags::NONBLOCK).unwrap();
    let device = ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
    std::os::unix::fs::symlink(device, link).unwrap();
    master.into()
}

/// The board's end of a serial line. Dropping it unplugs the board.
pub(crate) struct Board {
    master: File,
    link: PathBuf,
    /// The text that the board has received and the test has not yet consumed.
    received: String,
}

impl Board {
    /// Makes a serial port appear at the path `link`.
    pub(crate) fn plug_in(link: &Path) -> Self {
        Self { master: open_pseudo_terminal(link), link: link.into(), received: String::new() }
    }

    /// Sends bytes from the board to the host.
    pub(crate) fn send(&mut self, bytes: impl AsRef<[u8]>) {
        let mut unsent = bytes.as_ref();
        while !unsent.is_empty() {
            let written = wait_for("room in the terminal", || self.master.write(unsent).ok());
            unsent = &unsent[written..];
        }
    }

    fn read_available(&mut self) {
        // The read never waits, so it always ends in an error, and keeps what it had read by then.
        let _ = self.master.read_to_string(&mut self.received);
    }

    /// Consumes and returns all that the board has received.
    pub(crate) fn take_received(&mut self) -> String {
        self.read_available();
        std::mem::take(&mut self.received)
    }

    /// Waits until the board has received `text`, and consumes everything up to its end.
    #[track_caller]
    pub(crate) fn wait_for_text(&mut self, text: &str) {
        let start = wait_for(text, || {
            self.read_available();
            self.received.find(text)
        });
        self.received.drain(..start + text.len());
    }

    /// Waits until the board receives a line `name=VALUE` with a wanted value, and returns that
    /// value.
    #[track_caller]
    pub(crate) fn wait_for_value(
        &mut self,
        name: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> String {
        wait_for(name, || {
            self.read_available();
            let last_newline = self.received.rfind('\n')?;
            let whole_lines: String = self.received.drain(..=last_newline).collect();
            let mut values =
                whole_lines.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix('='));
            values.find(|value| is_wanted(value)).map(String::from)
        })
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.link);
    }
}
