//! Reads the kernel's table of the UDP sockets in this network namespace.

use std::net::UdpSocket;

const LOCAL_ADDRESS_COLUMN: usize = 1;
const INODE_COLUMN: usize = 9;

/// The text of the tables for IPv4 and for IPv6, with a line for each socket.
pub(super) struct SocketTable(String);

impl SocketTable {
    pub(super) fn read() -> Self {
        let read = |table| std::fs::read_to_string(format!("/proc/thread-self/net/{table}"));
        Self(["udp", "udp6"].into_iter().flat_map(read).collect())
    }

    /// Whether some socket listens on `port` at every address of the host.
    pub(super) fn has_wildcard_listener(&self, port: u16) -> bool {
        let port_suffix = format!(":{port:04X}");
        self.0
            .lines()
            .filter_map(|line| column(line, LOCAL_ADDRESS_COLUMN)?.strip_suffix(&port_suffix))
            .any(|ip_digits| ip_digits.bytes().all(|digit| digit == b'0'))
    }

    /// How many datagrams the kernel has dropped because the buffer of `socket` was full.
    pub(super) fn dropped_datagrams(&self, socket: &UdpSocket) -> Option<u64> {
        let inode = rustix::fs::fstat(socket).ok()?.st_ino.to_string();
        let line = self.0.lines().find(|line| column(line, INODE_COLUMN) == Some(&inode))?;
        line.split_whitespace().last()?.parse().ok()
    }
}

fn column(line: &str, index: usize) -> Option<&str> {
    line.split_whitespace().nth(index)
}
