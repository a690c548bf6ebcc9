use std::fs::File;

use anyhow::Result;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};

/// The board's end of a new raw pseudo-terminal, which never blocks, and the path of the other.
pub(crate) fn open() -> Result<(File, String)> {
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
    grantpt(&master).and(unlockpt(&master))?;
    rustix::io::ioctl_fionbio(&master, true)?;
    let mut settings = tcgetattr(&master)?;
    settings.make_raw();
    tcsetattr(&master, OptionalActions::Now, &settings)?;
    let path = ptsname(&master, Vec::new())?.into_string()?;
    Ok((master.into(), path))
}
