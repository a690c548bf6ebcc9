//! The bridge: the process that calls the user's RTI.
//!
//! An RTI's calls block, allocate and may crash, and some start a Java runtime. So they are kept out
//! of the backend. The run and the bridge share a socket, and nothing here ever waits to write to it.

mod installation;
mod program;
mod wire;

use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::time::{Duration, Instant};

pub(super) use program::BridgeProgram;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
pub(super) use wire::{Command, Membership, Notice, Outgoing, TimePolicy, Values};

/// No more is read at once, so that a flood does not keep the local entities from being sent.
const READ_BYTES: usize = 128 << 10;
/// A bridge that is this far behind with the run's commands is not going to catch up.
const MAX_UNSENT_BYTES: usize = 8 << 20;
const EXIT_POLL_PERIOD: Duration = Duration::from_millis(2);
/// A bridge that has closed its socket is given this long to end, so that its status can be shown.
const EXIT_TIMEOUT: Duration = Duration::from_millis(50);

pub(super) struct Bridge {
    /// This is `None` once the process has been left to end by itself.
    process: Option<Child>,
    socket: UnixStream,
    unsent: Vec<u8>,
    /// The start of a notice whose end has yet to arrive.
    unparsed: Vec<u8>,
    read_buffer: Vec<u8>,
}

impl Bridge {
    pub(super) fn start(program: &BridgeProgram) -> io::Result<Self> {
        let (socket, bridges_end) = UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        let mut command = program.command();
        // RTIs log to standard output, which is for the run's results. The bridge is out of the
        // terminal's reach, so that it is still there to resign after Ctrl-C.
        command.stdin(OwnedFd::from(bridges_end)).stdout(io::stderr()).process_group(0);
        Ok(Self {
            process: Some(command.spawn()?),
            socket,
            unsent: Vec::new(),
            unparsed: Vec::new(),
            read_buffer: vec![0; READ_BYTES],
        })
    }

    /// Queues a command, which goes with the next [`Self::flush`].
    pub(super) fn queue(&mut self, command: &Command) {
        command.append_to(&mut self.unsent);
    }

    /// Writes as much as the socket takes. A bridge that has ended is noticed by [`Self::receive`],
    /// once its last words have been read.
    pub(super) fn flush(&mut self) -> Result<(), String> {
        if !self.unsent.is_empty()
            && let Ok(written) = self.socket.write(&self.unsent)
        {
            self.unsent.drain(..written);
        }
        if self.unsent.len() > MAX_UNSENT_BYTES {
            return Err("the RTI does not keep up with this run's updates".into());
        }
        Ok(())
    }

    /// Waits for notices for up to `timeout`, and gives those that have come.
    pub(super) fn receive(&mut self, timeout: Duration) -> Result<Vec<Notice>, String> {
        let mut events = PollFlags::IN;
        events.set(PollFlags::OUT, !self.unsent.is_empty());
        let timeout = Timespec::try_from(timeout).ok();
        // Whatever has ended the wait, the read below finds out.
        let _ = poll(&mut [PollFd::new(&self.socket, events)], timeout.as_ref());
        match self.socket.read(&mut self.read_buffer) {
            Ok(length @ 1..) => self.unparsed.extend(&self.read_buffer[..length]),
            Err(why) if matches!(why.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Ok(0) | Err(_) => return Err(self.describe_end()),
        }
        let mut notices = Vec::new();
        let mut stream = &self.unparsed[..];
        while let Some(notice) = Notice::take_from(&mut stream)
            .map_err(|_| "the bridge to the RTI has sent a malformed packet")?
        {
            notices.push(notice);
        }
        self.unparsed.drain(..self.unparsed.len() - stream.len());
        Ok(notices)
    }

    fn describe_end(&mut self) -> String {
        match self.wait_for_exit(Instant::now() + EXIT_TIMEOUT) {
            Some(status) => format!("the bridge to the RTI has ended ({status})"),
            None => "the bridge to the RTI has closed its socket".into(),
        }
    }

    /// Notices are discarded meanwhile, so that the bridge is not kept waiting to write them.
    fn wait_for_exit(&mut self, deadline: Instant) -> Option<std::process::ExitStatus> {
        loop {
            let status = self.process.as_mut()?.try_wait().ok()?;
            if status.is_some() || Instant::now() > deadline {
                return status;
            }
            if !matches!(self.socket.read(&mut self.read_buffer), Ok(1..)) {
                std::thread::sleep(EXIT_POLL_PERIOD);
            }
        }
    }

    /// Sends the last commands and has the bridge resign. A bridge that takes longer than `timeout`
    /// is left to finish, and ends itself if the RTI never lets it.
    pub(super) fn resign(mut self, timeout: Duration) {
        let deadline = Instant::now() + timeout;
        while !self.unsent.is_empty() && Instant::now() < deadline {
            if self.flush().and_then(|()| self.receive(EXIT_POLL_PERIOD)).is_err() {
                break;
            }
        }
        // This fails only if the bridge has gone already.
        let _ = self.socket.shutdown(Shutdown::Write);
        self.wait_for_exit(deadline);
        self.process = None;
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            // These fail only if the process has ended already.
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}
