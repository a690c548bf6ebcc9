//! Loopback sockets and addresses that belong to one test, and mirrors of a cluster.

use std::net::{TcpListener, UdpSocket};

use super::process::Process;
use super::rig::Rig;
use super::wait::wait_for;

/// Room for a jumbo frame, which is more than any datagram that the product sends.
const MAX_DATAGRAM_BYTES: usize = 9000;

/// A UDP socket on a free loopback port, which stands in for another program on the network.
pub(crate) struct UdpPeer(UdpSocket);

impl UdpPeer {
    pub(crate) fn new() -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_nonblocking(true).unwrap();
        Self(socket)
    }

    pub(crate) fn address(&self) -> String {
        self.0.local_addr().unwrap().to_string()
    }

    #[track_caller]
    pub(crate) fn send_to(&self, datagram: &[u8], address: &str) {
        self.0.send_to(datagram, address).unwrap();
    }

    /// Waits for the next datagram that is wanted, and discards those that come before it.
    #[track_caller]
    pub(crate) fn receive(&self, is_wanted: impl Fn(&[u8]) -> bool) -> Vec<u8> {
        let mut buffer = [0; MAX_DATAGRAM_BYTES];
        wait_for("a datagram", || {
            while let Ok(length) = self.0.recv(&mut buffer) {
                if is_wanted(&buffer[..length]) {
                    return Some(buffer[..length].to_vec());
                }
            }
            None
        })
    }
}

/// Returns a loopback address on which nothing listens for datagrams.
pub(crate) fn spare_address() -> String {
    UdpPeer::new().address()
}

/// Returns a cluster's endpoint on loopback, on which nothing listens.
pub(crate) fn spare_endpoint() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    format!("tcp/{}", listener.local_addr().unwrap())
}

/// Returns a packet of the compact protocol of nodes. `poses` has six numbers for each UAV: north,
/// east and down in metres, and then heading, pitch and roll in radians.
pub(crate) fn compact_packet(sequence: u16, time_ms: u32, poses: &[f32]) -> Vec<u8> {
    let mut packet = Vec::new();
    packet.extend(sequence.to_le_bytes());
    packet.extend(time_ms.to_le_bytes());
    for number in poses {
        packet.extend(number.to_le_bytes());
    }
    packet
}

/// Starts `ironbird mirror`, and returns once it has joined its backend.
pub(crate) fn start_mirror(rig: &Rig, arguments: &str) -> Process {
    let mirror = rig.start(&format!("mirror {arguments}"));
    mirror.wait_for_stderr("Ctrl-C ends the mirror");
    mirror
}
