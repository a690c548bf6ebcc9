//! Pseudo-terminals, which stand in for the serial ports of boards.

use std::fs::File;

use anyhow::Result;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};

/// A pseudo-terminal in raw mode.
pub(crate) struct Terminal {
    /// The master side, on which the benchmark plays the board. It never blocks.
    pub(crate) board_end: File,
    /// The path of the other side, which a scenario gives as its serial port.
    pub(crate) port_path: String,
}

impl Terminal {
    pub(crate) fn open() -> Result<Self> {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        grantpt(&master)?;
        unlockpt(&master)?;
        rustix::io::ioctl_fionbio(&master, true)?;
        let mut settings = tcgetattr(&master)?;
        settings.make_raw();
        tcsetattr(&master, OptionalActions::Now, &settings)?;
        let port_path = ptsname(&master, Vec::new())?.into_string()?;
        Ok(Self { board_end: master.into(), port_path })
    }
}
