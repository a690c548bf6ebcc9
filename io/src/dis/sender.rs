//! Sends PDUs over UDP to each of a connection's destinations.

use std::net::SocketAddr;

use ironbird_bus::{Link, monotonic_ns};
use ironbird_world::config::KeyError;
use tracing::warn;

use super::application::Application;
use super::config::Config;
use super::encode::Encoder;
use crate::exercise::{Acknowledgement, Event, OutgoingState, Transport};
use crate::udp::{self, RetryingSocket};

/// A bundle of this size fits in an Ethernet frame, with room for a tunnel's headers.
const MAX_BUNDLE_BYTES: usize = 1400;

struct Destination {
    address: SocketAddr,
    socket: RetryingSocket,
    /// Only the first failure to send gets a warning.
    has_warned: bool,
}

pub(super) struct Sender {
    encoder: Encoder,
    destinations: Vec<Destination>,
    interface: Option<String>,
    multicast_ttl: u8,
    /// Whether Entity State PDUs share datagrams.
    bundles: bool,
    /// How often a datagram could not be sent to a destination.
    pub(super) unsent: u64,
}

impl Sender {
    pub(super) fn new(config: &Config) -> Result<Self, KeyError> {
        let destination =
            |address| Destination { address, socket: RetryingSocket::default(), has_warned: false };
        Ok(Self {
            encoder: config.encoder(),
            destinations: config.destinations()?.into_iter().map(destination).collect(),
            interface: config.interface.clone(),
            multicast_ttl: config.ttl,
            bundles: config.bundle,
            unsent: 0,
        })
    }

    /// Opens the sockets that are not open yet, and tells `application` their ports.
    pub(super) fn open_sockets(&mut self, application: &Application, link: &Link) {
        for destination in &mut self.destinations {
            let address = destination.address;
            let open = || {
                let socket =
                    udp::open_sender(address, self.interface.as_deref(), self.multicast_ttl)?;
                application.add_sending_port(socket.local_addr()?.port());
                Ok(socket)
            };
            destination.socket.ensure_open(|| format!("DIS: sending to {address}"), open);
            destination.socket.report_to(link);
        }
    }

    pub(super) fn has_open_socket(&self) -> bool {
        self.destinations.iter().any(|destination| destination.socket.get().is_some())
    }

    fn send_datagram(&mut self, datagram: &[u8]) {
        for destination in &mut self.destinations {
            let Some(socket) = destination.socket.get() else {
                self.unsent += 1;
                continue;
            };
            if let Err(error) = socket.send_to(datagram, destination.address) {
                self.unsent += 1;
                if !destination.has_warned {
                    warn!("DIS cannot send to {}: {error}; flying on", destination.address);
                    destination.has_warned = true;
                }
            }
        }
    }
}

impl Transport for Sender {
    fn send_states(&mut self, states: &[OutgoingState], time_ns: u64) {
        let mut datagram = Vec::new();
        for state in states {
            let pdu = self.encoder.encode_state(state, time_ns);
            let joins_datagram = self.bundles && datagram.len() + pdu.len() <= MAX_BUNDLE_BYTES;
            if !joins_datagram && !datagram.is_empty() {
                self.send_datagram(&datagram);
                datagram.clear();
            }
            datagram.extend_from_slice(&pdu);
        }
        if !datagram.is_empty() {
            self.send_datagram(&datagram);
        }
    }

    fn send_event(&mut self, event: &Event) {
        self.send_datagram(&self.encoder.encode_event(event, monotonic_ns()));
    }

    fn send_acknowledgement(&mut self, acknowledgement: &Acknowledgement, time_ns: u64) {
        self.send_datagram(&self.encoder.encode_acknowledgement(acknowledgement, time_ns));
    }
}
