//! FlightGear's native-fdm over UDP: out to a viewer, and in from a model that then moves an entity.

mod packet;

use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use ironbird_bus::{Connection, Link, monotonic_ns};
use ironbird_world::config::{KeyError, require, require_positive, within};
use ironbird_world::entity::EntityId;
use ironbird_world::message::SetExternal;
use ironbird_world::settings::Site;
use ironbird_world::stage::Stage;
use packet::{Codec, Sample, Travel};
use tracing::warn;

use crate::Wiring;
use crate::udp::{self, Listener, Port};

/// Datagrams read in one turn, of which the last good one counts.
const MOST_READS: usize = 256;
const LONGEST_WAIT_NS: u64 = 100_000_000;

/// A `[flightgear.NAME]` section.
#[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Where FlightGear listens for native-fdm packets.
    send: Option<String>,
    /// Packets that come here move the entity.
    listen: Option<String>,
    /// Its name or its address; by default as routed.
    interface: Option<String>,
    /// By default the one flown.
    entity: Option<String>,
    /// 24 or 25. By default 24 is sent, and both are taken.
    version: Option<u32>,
    /// Of what is sent; by default 60.
    rate_hz: Option<f64>,
    /// What the packet's 1 stands for.
    travel_deg: Travel,
}

/// One entity's stream, in either direction or both.
pub struct NativeFdm {
    label: String,
    entity: EntityId,
    codec: Codec,
    interface: Option<String>,
    outlet: (Option<SocketAddr>, Port),
    inlet: (Option<SocketAddr>, Port<Listener>),
    period_ns: u64,
    due_ns: u64,
}

impl NativeFdm {
    /// Checks the section. The sockets are opened when the run starts.
    pub fn new(label: &str, config: Config, wiring: &Wiring) -> Result<Self, KeyError> {
        let Config { send, listen, interface, entity, version, rate_hz, travel_deg } = config;
        let (rate_hz, Travel { aileron, elevator, rudder, flaps }) =
            (rate_hz.unwrap_or(60.0), travel_deg);
        require("version", version.unwrap_or(24), 24..=25)?;
        require("rate_hz", rate_hz, 0.2..=1000.0)?;
        let travels =
            [("aileron", aileron), ("elevator", elevator), ("rudder", rudder), ("flaps", flaps)];
        travels
            .into_iter()
            .try_for_each(|(key, travel)| require_positive(key, travel))
            .map_err(within(&["travel_deg"]))?;
        if send.is_none() && listen.is_none() {
            return Err(KeyError::here(
                "it needs `send = \"127.0.0.1:5550\"` for a viewer, or `listen` for a model",
            ));
        }
        let address =
            |key, text: Option<String>| text.map(|text| udp::address(key, &text)).transpose();
        let listen = address("listen", listen)?.filter(|_| !wiring.is_replay);
        Ok(Self {
            label: format!("flightgear `{}`", label.escape_debug()),
            entity: wiring.entity(entity.as_deref())?,
            codec: Codec { version, geoid_height_m: 0.0, travel_deg },
            interface,
            outlet: (address("send", send)?, Port::default()),
            inlet: (listen, Port::default()),
            period_ns: (1e9 / rate_hz) as u64,
            due_ns: 0,
        })
    }

    fn open(&mut self, link: &Link) {
        let (label, on) = (&self.label, self.interface.as_deref());
        if let (Some(to), port) = &mut self.outlet {
            port.tend(|| format!("{label}: sending to {to}"), || udp::sender(*to, on, 1));
            port.report_to(link);
        }
        if let (Some(at), port) = &mut self.inlet {
            port.listen(label, *at, on);
            port.report_to(link);
        }
    }

    fn send(&self, link: &mut Link) -> Option<()> {
        let (to, socket) = (self.outlet.0?, self.outlet.1.socket.as_ref()?);
        let (directory, frame) = (link.client.directory().ok()?, link.client.frame().ok()?);
        let value = |name: &str| {
            let (owner, name) =
                name.strip_prefix("sim.").map_or((self.entity, name), |name| (EntityId::SIM, name));
            frame.value(directory.of(owner, name)?)
        };
        let unix_s = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as u32;
        match socket.send_to(&self.codec.encode(frame.entity(self.entity)?, value, unix_s), to) {
            Ok(_) => link.client.shown(Stage::InputToPacket),
            Err(error) if link.count("unsent") == 1 => {
                warn!("{} cannot send to {to}: {error}; flying on", self.label)
            }
            Err(_) => {}
        }
        link.client.let_go();
        Some(())
    }

    fn receive(&self, link: &mut Link, timeout: Duration) {
        let Some(listener) = &self.inlet.1.socket else { return std::thread::sleep(timeout) };
        let (mut buffer, mut newest) = ([0; 2048], None);
        for _ in 0..MOST_READS * usize::from(listener.wait(timeout)) {
            let Some((length, source)) = listener.receive(&mut buffer) else { break };
            match self.codec.decode(&buffer[..length], self.entity) {
                Ok(sample) => newest = Some(sample),
                Err(fault) if link.count(fault.name()) == 1 => {
                    warn!("{}: a packet from {source} is ignored: {fault}", self.label)
                }
                Err(_) => {}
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
        self.codec.geoid_height_m = link.client.setting::<Site>().geoid_height_m;
        self.open(link);
        if self.inlet.0.is_some() {
            let _ = link.client.send(&SetExternal { entity: self.entity, external: true });
        }
    }

    fn turn(&mut self, link: &mut Link) {
        let now_ns = monotonic_ns();
        if now_ns >= self.due_ns {
            self.due_ns = (self.due_ns + self.period_ns).max(now_ns + self.period_ns / 2);
            self.open(link);
            self.send(link);
        }
        self.receive(
            link,
            Duration::from_nanos(self.due_ns.saturating_sub(monotonic_ns()).min(LONGEST_WAIT_NS)),
        );
    }
}
