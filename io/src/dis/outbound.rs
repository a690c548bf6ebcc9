//! Sends the run's own entities, their extended data, and its clients' messages.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use glam::DVec3;
use ironbird_bus::{Client, Link, monotonic_ns};
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Comment, Fire, Packet, SetData, Start, Stop};
use ironbird_world::remote::{Address, address_in};
use ironbird_world::store::{Datum, Key};
use tracing::warn;

use super::clock::utc_ns;
use super::content::{Event, Happening, Shot};
use super::herald::Herald;
use super::{Application, Config, encode, shots};
use crate::udp::{self, Port};

/// A bundle fits an Ethernet frame, with room for a tunnel's headers.
const BUNDLE_BYTES: usize = 1400;
const DOUBTS_TOLD: u64 = 3;
const EVERYONE: Address = [u16::MAX; 3];

struct Destination {
    address: SocketAddr,
    port: Port,
    has_failed: bool,
}

#[derive(Default)]
pub(super) struct Outbound {
    destinations: Vec<Destination>,
    pub(super) herald: Herald,
    pub(super) unsent: u64,
    /// Shots that lacked a type or a place.
    pub(super) doubtful: u64,
    /// Extended data as others have it, and when they were last given all of it.
    data: (BTreeMap<(EntityId, Key), Datum>, u64),
    /// The last number given to a shot or a request.
    serial: u16,
}

impl Outbound {
    pub(super) fn new(to: impl IntoIterator<Item = SocketAddr>, application: Application) -> Self {
        let destination =
            |address| Destination { address, port: Port::default(), has_failed: false };
        Self {
            destinations: to.into_iter().map(destination).collect(),
            herald: Herald::new(application),
            ..Self::default()
        }
    }

    /// Opens the sockets that are not open yet, and tells `application` their ports.
    pub(super) fn open(&mut self, config: &Config, application: &Application, link: &Link) {
        for Destination { address, port, .. } in &mut self.destinations {
            let open = || {
                let socket = udp::sender(*address, config.interface.as_deref(), config.ttl)?;
                application.add_port(socket.local_addr()?.port());
                Ok(socket)
            };
            port.tend(|| format!("DIS: sending to {address}"), open);
            port.report_to(link);
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.destinations.iter().any(|destination| destination.port.socket.is_some())
    }

    pub(super) fn send(&mut self, datagram: &[u8]) {
        if datagram.is_empty() {
            return;
        }
        for Destination { address, port, has_failed } in &mut self.destinations {
            match port.socket.as_ref().map(|socket| socket.send_to(datagram, *address)) {
                Some(Ok(_)) => continue,
                Some(Err(error)) if !*has_failed => {
                    warn!("DIS cannot send to {address}: {error}; flying on");
                    *has_failed = true;
                }
                _ => {}
            }
            self.unsent += 1;
        }
    }

    pub(super) fn tell(&mut self, config: &Config, event: &Event) {
        self.send(&encode::event(config, event, monotonic_ns()));
    }

    /// Sends what the newest frame calls for. After the run's last, all its entities leave.
    pub(super) fn look(&mut self, config: &Config, client: &mut Client, is_over: bool) {
        let (Ok(directory), Ok(frame)) = (client.directory(), client.frame()) else { return };
        // The frame before the first has no time.
        let time_ns = Some(frame.info.deadline_ns)
            .filter(|&time_ns| time_ns > 0)
            .unwrap_or_else(monotonic_ns);
        let mut pdus = Vec::new();
        for entity in frame.entities.iter().take_while(|entity| !entity.id.is_remote() && !is_over)
        {
            let value = |name: &str| frame.value(directory.of(entity.id, name)?);
            let told = self.herald.look(config, entity, value, time_ns);
            pdus.extend(told.map(|told| encode::state(config, &told.report, &told.parts, time_ns)));
        }
        let gone = self.herald.dismiss(|id| is_over || frame.entity(id).is_none(), time_ns);
        pdus.extend(
            gone.iter().map(|told| encode::state(config, &told.report, &told.parts, time_ns)),
        );
        let mut bundle = Vec::new();
        for pdu in pdus {
            if !config.bundle || bundle.len() + pdu.len() > BUNDLE_BYTES {
                self.send(&std::mem::take(&mut bundle));
            }
            bundle.extend(pdu);
        }
        self.send(&bundle);
    }

    /// Sends the values that have changed; and at each heartbeat all, for those who came late or lost one.
    pub(super) fn share_data(&mut self, config: &Config, client: &Client, now_ns: u64) {
        let own = client
            .entries()
            .filter(|entry| entry.entity != EntityId::SIM && !entry.entity.is_remote());
        let now: BTreeMap<_, _> =
            own.map(|entry| ((entry.entity, entry.key), entry.value)).collect();
        let (before, all_ns) = std::mem::take(&mut self.data);
        let is_heartbeat = (now_ns - all_ns) as f64 / 1e9 >= config.heartbeat_s;
        let changed =
            now.iter().filter(|&(key, value)| is_heartbeat || before.get(key) != Some(value));
        let removed = before.keys().filter(|key| !now.contains_key(key));
        for (&(entity, key), value) in
            changed.map(|(key, value)| (key, Some(*value))).chain(removed.map(|key| (key, None)))
        {
            if let Some(from) = self.herald.sent_address(entity) {
                let what =
                    Happening::Data { request: 0, values: vec![(key, value)], is_set: false };
                self.tell(config, &Event { from, to: EVERYONE, what });
            }
        }
        self.data = (now, if is_heartbeat { now_ns } else { all_ns });
    }

    /// Where a shot is. The user is told of the first few that lack that, or a type.
    fn place_of(&mut self, config: &Config, fire: &Fire) -> Option<DVec3> {
        let place = fire
            .position_ecef_m
            .or_else(|| self.herald.position_ecef_m(fire.entity, monotonic_ns()));
        let name = fire.munition.as_str();
        let doubt = match (place, shots::munition(config, name)) {
            (None, _) => "cannot send a shot that has neither an entity nor a position".into(),
            (_, None) => format!(
                "sends `{}` as a munition of no particular type; give it one in `dis.munitions`",
                name.escape_debug()
            ),
            _ => return place,
        };
        self.doubtful += 1;
        if self.doubtful <= DOUBTS_TOLD {
            warn!("DIS {doubt}");
        }
        place
    }

    /// The PDU that another client's message calls for.
    pub(super) fn event_for(
        &mut self,
        config: &Config,
        packet: &Packet<'_>,
        client: &mut Client,
    ) -> Option<Event> {
        let frame = client.frame().ok()?;
        let run = config.own_address();
        let address = |id: EntityId| {
            if id.is_remote() {
                address_in(frame.entity(id)?.name.as_str())
            } else {
                self.herald.address_of(config, id)
            }
        };
        let serial = self.serial.checked_add(1).unwrap_or(1);
        let order = |stop| Event {
            from: run,
            to: EVERYONE,
            what: Happening::Order { request: serial.into(), at_ns: utc_ns(), stop },
        };
        // What has a `from` came over DIS, and is met again in a replay.
        let event = if let Some((fire, result)) = shots::in_message(packet) {
            let from = address(fire.entity).filter(|&from| config.is_own(from))?;
            let to = fire.target.and_then(address).unwrap_or_default();
            let shot = Shot::of(config, &fire, result, self.place_of(config, &fire)?, serial);
            Event { from, to, what: Happening::Shot(shot) }
        } else if let Ok(Start { from: None }) = packet.decode() {
            order(None)
        } else if let Ok(Stop { from: None, reason }) = packet.decode() {
            order(reason.or(Some(1)))
        } else if let Ok(Comment { from: None, text }) = packet.decode() {
            Event { from: run, to: EVERYONE, what: Happening::Comment(text.to_string()) }
        } else {
            let SetData { entity, key, value } =
                packet.decode().ok().filter(|data: &SetData| data.entity.is_remote())?;
            Event {
                from: run,
                to: address(entity)?,
                what: Happening::Data {
                    request: serial.into(),
                    values: vec![(key, value)],
                    is_set: true,
                },
            }
        };
        self.serial = serial;
        Some(event)
    }
}
