//! The connection that owns the sockets of one native-fdm stream.

use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use ironbird_bus::{Connection, Link, monotonic_ns};
use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityId;
use ironbird_world::message::SetExternal;
use ironbird_world::settings::Site;
use ironbird_world::stage::Stage;
use tracing::warn;

use super::config::Config;
use super::decode::{Decoder, Sample};
use super::encode::Encoder;
use super::layout::DEFAULT_VERSION;
use crate::Wiring;
use crate::udp::{self, Listener, RetryingSocket};

/// Of the datagrams that are read in one turn, only the last good one is used.
const MAX_READS_PER_TURN: usize = 256;
const MAX_WAIT_NS: u64 = 100_000_000;
const RECEIVE_BUFFER_BYTES: usize = 2048;
const MULTICAST_TTL: u8 = 1;

/// The native-fdm stream of one entity, in either direction or both.
pub(super) struct NativeFdm {
    /// What messages to the user call this connection.
    title: String,
    entity: EntityId,
    encoder: Encoder,
    decoder: Decoder,
    interface: Option<String>,
    send_address: Option<SocketAddr>,
    sender: RetryingSocket,
    listen_address: Option<SocketAddr>,
    listener: RetryingSocket<Listener>,
    period_ns: u64,
    next_send_ns: u64,
}

impl NativeFdm {
    /// Checks the section `[flightgear.NAME]`. The sockets are opened when the run starts.
    pub(super) fn new(name: &str, config: Config, wiring: &Wiring) -> Result<Self, KeyError> {
        config.check()?;
        let resolve =
            |key, text: Option<&str>| text.map(|text| udp::resolve_address(key, text)).transpose();
        let listen_address = resolve("listen", config.listen.as_deref())?;
        let entity = wiring.entity(config.entity.as_deref())?;
        let send_address = resolve("send", config.send.as_deref())?;
        let Config { version, travel_deg, .. } = config;
        Ok(Self {
            title: format!("flightgear `{}`", name.escape_debug()),
            entity,
            encoder: Encoder {
                version: version.unwrap_or(DEFAULT_VERSION),
                geoid_height_m: 0.0,
                travel_deg,
            },
            decoder: Decoder { required_version: version, geoid_height_m: 0.0, travel_deg },
            send_address,
            sender: RetryingSocket::default(),
            listen_address: if wiring.is_replay { None } else { listen_address },
            listener: RetryingSocket::default(),
            period_ns: (1e9 / config.rate_hz()) as u64,
            next_send_ns: 0,
            interface: config.interface,
        })
    }

    fn open_sockets(&mut self, link: &Link) {
        let title = &self.title;
        let interface = self.interface.as_deref();
        if let Some(address) = self.send_address {
            self.sender.ensure_open(
                || format!("{title}: sending to {address}"),
                || udp::open_sender(address, interface, MULTICAST_TTL),
            );
            self.sender.report_to(link);
        }
        if let Some(address) = self.listen_address {
            self.listener.ensure_listening(title, address, interface);
            self.listener.report_to(link);
        }
    }

    fn send_newest_frame(&self, link: &mut Link) {
        let Some(address) = self.send_address else { return };
        let Some(socket) = self.sender.get() else { return };
        let Ok(directory) = link.client.directory() else { return };
        let Ok(frame) = link.client.frame() else { return };
        let Some(entity) = frame.entity(self.entity) else { return };
        let property = |name: &str| match name.strip_prefix("sim.") {
            Some(sim_name) => frame.value(directory.of(EntityId::SIM, sim_name)?),
            None => frame.value(directory.of(self.entity, name)?),
        };
        let unix_s = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as u32;
        let packet = self.encoder.encode(entity, &property, unix_s);
        match socket.send_to(&packet, address) {
            Ok(_) => link.client.shown(Stage::InputToPacket),
            Err(error) => {
                if link.count("unsent") == 1 {
                    warn!("{} cannot send to {address}: {error}; flying on", self.title);
                }
            }
        }
        link.client.let_go();
    }

    /// Waits up to `timeout` for packets, and gives the newest to the loop.
    fn receive(&self, link: &mut Link, timeout: Duration) {
        let Some(listener) = self.listener.get() else {
            std::thread::sleep(timeout);
            return;
        };
        if !listener.wait(timeout) {
            return;
        }
        let mut buffer = [0; RECEIVE_BUFFER_BYTES];
        let mut newest = None;
        for _ in 0..MAX_READS_PER_TURN {
            let Some(datagram) = listener.receive(&mut buffer) else { break };
            match self.decoder.decode(datagram.bytes, self.entity) {
                Ok(sample) => newest = Some(sample),
                Err(error) => {
                    if link.count(error.count_name()) == 1 {
                        let source = datagram.source;
                        warn!("{}: a packet from {source} is ignored: {error}", self.title);
                    }
                }
            }
        }
        let Some(Sample { state, air_data }) = newest else { return };
        // The air data goes first, so that no frame has the state without it.
        if link.client.send(&air_data).is_err() || link.client.send(&state).is_err() {
            link.count("no_room");
        }
    }
}

impl Connection for NativeFdm {
    fn start(&mut self, link: &mut Link) {
        let geoid_height_m = link.client.setting::<Site>().geoid_height_m;
        self.encoder.geoid_height_m = geoid_height_m;
        self.decoder.geoid_height_m = geoid_height_m;
        self.open_sockets(link);
        if self.listen_address.is_some() {
            let _ = link.client.send(&SetExternal { entity: self.entity, external: true });
        }
    }

    fn turn(&mut self, link: &mut Link) {
        let now_ns = monotonic_ns();
        if now_ns >= self.next_send_ns {
            // After a delay, packets are not sent in a burst to catch up.
            self.next_send_ns =
                (self.next_send_ns + self.period_ns).max(now_ns + self.period_ns / 2);
            self.open_sockets(link);
            self.send_newest_frame(link);
        }
        let until_send_ns = self.next_send_ns.saturating_sub(monotonic_ns());
        self.receive(link, Duration::from_nanos(until_send_ns.min(MAX_WAIT_NS)));
    }
}
