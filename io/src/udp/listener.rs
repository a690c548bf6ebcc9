//! Receives at an address without taking packets away from a program that was there first.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use tracing::warn;

use super::socket::{Sharing, bind_receiver, broadcast_addresses, open_receiver};
use super::socket_table::SocketTable;
use crate::readiness::is_readable;

/// A datagram that has been read into the caller's buffer.
pub(crate) struct Datagram<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) source: SocketAddr,
}

/// The sockets that receive at one address.
///
/// Of the sockets that share `0.0.0.0:PORT`, all get the broadcasts, but only the newest gets the
/// unicast packets. So a listener that comes second binds to the broadcast addresses alone.
pub(crate) struct Listener {
    sockets: Vec<UdpSocket>,
    /// The broadcast addresses that are listened at, if unicast has been left to another program.
    broadcast_only: Option<BTreeSet<IpAddr>>,
}

impl Listener {
    pub(crate) fn open(address: SocketAddr, interface: Option<&str>) -> io::Result<Self> {
        if !address.ip().is_unspecified() {
            return open_receiver(address, interface).map(Self::with_one_socket);
        }
        match bind_receiver(address, interface, Sharing::Exclusive) {
            Ok(socket) => {
                // Now that this socket is known to be the first, others may share the port.
                socket.set_reuse_address(true)?;
                Ok(Self::with_one_socket(socket.into()))
            }
            Err(error) if error.kind() != io::ErrorKind::AddrInUse => Err(error),
            // The other sockets are bound to particular addresses, whose packets they keep.
            Err(_) if !SocketTable::read().has_wildcard_listener(address.port()) => {
                let socket = bind_receiver(address, interface, Sharing::Shared)?;
                Ok(Self::with_one_socket(socket.into()))
            }
            Err(error) if address.is_ipv6() => Err(error),
            Err(_) => Self::open_for_broadcasts(address.port(), interface),
        }
    }

    fn with_one_socket(socket: UdpSocket) -> Self {
        Self { sockets: vec![socket], broadcast_only: None }
    }

    fn open_for_broadcasts(port: u16, interface: Option<&str>) -> io::Result<Self> {
        let addresses = broadcast_addresses();
        let mut sockets = Vec::new();
        for &address in &addresses {
            match bind_receiver(SocketAddr::new(address, port), interface, Sharing::Shared) {
                Ok(socket) => sockets.push(socket.into()),
                // The interface that has this address is down.
                Err(error) if error.kind() == io::ErrorKind::AddrNotAvailable => {}
                Err(error) => return Err(error),
            }
        }
        warn!(
            "another program listens on UDP port {port} and keeps its unicast packets; only broadcasts arrive here"
        );
        Ok(Self { sockets, broadcast_only: Some(addresses) })
    }

    /// Whether the listener would receive more if it were opened again.
    pub(super) fn should_reopen(&self, port: u16) -> bool {
        let Some(addresses) = &self.broadcast_only else { return false };
        !SocketTable::read().has_wildcard_listener(port) || *addresses != broadcast_addresses()
    }

    /// Waits for a datagram, and returns whether one came within `timeout`.
    pub(crate) fn wait(&self, timeout: Duration) -> bool {
        if let [socket] = &self.sockets[..] {
            return is_readable(socket, timeout);
        }
        let mut polled: Vec<_> =
            self.sockets.iter().map(|socket| PollFd::new(socket, PollFlags::IN)).collect();
        let timeout = timeout.try_into().unwrap_or_default();
        poll(&mut polled, Some(&timeout)).is_ok_and(|ready| ready > 0)
    }

    /// Reads a datagram into `buffer`, if one is waiting.
    pub(crate) fn receive<'a>(&self, buffer: &'a mut [u8]) -> Option<Datagram<'a>> {
        let (length, source) =
            self.sockets.iter().find_map(|socket| socket.recv_from(buffer).ok())?;
        Some(Datagram { bytes: &buffer[..length], source })
    }

    /// How many datagrams the kernel has dropped because a receive buffer was full.
    pub(crate) fn dropped_datagrams(&self) -> u64 {
        let table = SocketTable::read();
        self.sockets.iter().filter_map(|socket| table.dropped_datagrams(socket)).sum()
    }

    #[cfg(test)]
    pub(super) fn local_address(&self) -> SocketAddr {
        self.sockets[0].local_addr().unwrap()
    }
}
