//! A socket that is tried again until it opens, as when a cable is plugged in or a port is freed.

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use ironbird_bus::Link;
use tracing::{info, warn};

use super::listener::Listener;

const RETRY_PERIOD: Duration = Duration::from_secs(1);

/// Why a socket is not open.
struct OpenFailure {
    purpose: String,
    reason: String,
}

/// A socket, or a [`Listener`], that may not have opened yet.
pub(crate) struct RetryingSocket<S = UdpSocket> {
    socket: Option<S>,
    last_attempt: Option<Instant>,
    failure: Option<OpenFailure>,
    /// The socket's purpose, while a failure or a recovery has yet to be reported to the run.
    unreported: Option<String>,
}

impl<S> Default for RetryingSocket<S> {
    fn default() -> Self {
        Self { socket: None, last_attempt: None, failure: None, unreported: None }
    }
}

impl<S> RetryingSocket<S> {
    /// The socket, if it is open.
    pub(crate) fn get(&self) -> Option<&S> {
        self.socket.as_ref()
    }

    fn is_attempt_due(&self) -> bool {
        self.last_attempt.is_none_or(|attempt| attempt.elapsed() >= RETRY_PERIOD)
    }

    /// Calls `open` if the socket is not open and another attempt is due. `purpose` gives words
    /// for messages, such as "DIS: listening on 127.0.0.1:3000".
    pub(crate) fn ensure_open(
        &mut self,
        purpose: impl FnOnce() -> String,
        open: impl FnOnce() -> io::Result<S>,
    ) {
        if self.socket.is_some() || !self.is_attempt_due() {
            return;
        }
        self.last_attempt = Some(Instant::now());
        match open() {
            Ok(socket) => {
                if let Some(failure) = self.failure.take() {
                    info!("{} works now", failure.purpose);
                    self.unreported = Some(failure.purpose);
                }
                self.socket = Some(socket);
            }
            Err(_) if self.failure.is_some() => {}
            Err(why) => {
                let purpose = purpose();
                warn!("{purpose} fails: {why}; flying on, and trying again each second");
                self.unreported = Some(purpose.clone());
                self.failure = Some(OpenFailure { purpose, reason: why.to_string() });
            }
        }
    }

    /// Keeps the run from passing for as long as the socket cannot be opened.
    pub(crate) fn report_to(&mut self, link: &Link) {
        let Some(purpose) = self.unreported.take() else { return };
        match &self.failure {
            Some(failure) => {
                link.fall_short(&purpose, &format!("{purpose} failed: {}", failure.reason))
            }
            None => link.make_good(&purpose),
        }
    }
}

impl RetryingSocket<Listener> {
    /// Opens the listener as [`Self::ensure_open`] does. A listener that gets only broadcasts is
    /// opened again once the other program has freed the port. Messages begin with `title`.
    pub(crate) fn ensure_listening(
        &mut self,
        title: &str,
        address: SocketAddr,
        interface: Option<&str>,
    ) {
        if self.is_attempt_due()
            && let Some(listener) = &self.socket
        {
            if listener.should_reopen(address.port()) {
                self.socket = None;
            } else {
                self.last_attempt = Some(Instant::now());
            }
        }
        self.ensure_open(
            || format!("{title}: listening on {address}"),
            || Listener::open(address, interface),
        );
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(60);

    fn receives(listener: &Listener) -> bool {
        listener.wait(TIMEOUT) && listener.receive(&mut [0; 8]).is_some()
    }

    /// The sockets are bound to the loopback interface, so nothing else can reach them.
    #[test]
    fn first_listener_keeps_unicast_and_the_second_gets_it_afterwards() {
        let sender = UdpSocket::bind("127.0.0.1:0").unwrap();
        let first = Listener::open((Ipv4Addr::UNSPECIFIED, 0).into(), Some("lo")).unwrap();
        let address = first.local_address();
        let destination = SocketAddr::new(Ipv4Addr::LOCALHOST.into(), address.port());
        let mut second = RetryingSocket::default();
        second.ensure_listening("test", address, Some("lo"));
        sender.send_to(b"1", destination).unwrap();
        assert!(receives(&first));
        assert!(second.get().unwrap().receive(&mut [0; 8]).is_none());

        drop(first);
        second.last_attempt = None;
        second.ensure_listening("test", address, Some("lo"));
        sender.send_to(b"2", destination).unwrap();
        assert!(receives(second.get().unwrap()));
    }
}
