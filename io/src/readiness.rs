//! Waits for a device or a socket to have something to read.

use std::os::fd::AsFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};

/// Waits until a read would not block, for `timeout` at most. A device that has been unplugged
/// counts as readable, so that the read which follows reports the error.
pub(crate) fn is_readable(device: &impl AsFd, timeout: Duration) -> bool {
    let timeout = timeout.try_into().unwrap_or_default();
    let mut watched = [PollFd::new(device, PollFlags::IN)];
    poll(&mut watched, Some(&timeout)).is_ok_and(|ready_count| ready_count > 0)
}
