//! The DIS connection of a run: its sockets, and the order of its work in each turn.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use ironbird_bus::{Connection, Link, monotonic_ns};
use ironbird_world::config::KeyError;
use ironbird_world::remote::Protocol;
use ironbird_world::stage::Stage;

use super::application::Application;
use super::config::Config;
use super::receiver::{MAX_READS_PER_TURN, RECEIVE_BUFFER_BYTES, Receiver, Role};
use super::sender::Sender;
use super::status::ExerciseStatus;
use crate::Wiring;
use crate::exercise::{AttributePublisher, Participant};
use crate::udp::{Listener, RetryingSocket};

/// While there is traffic, reads are this far apart. Being woken for each datagram would cost more
/// than reading it.
const BATCHING_PAUSE: Duration = Duration::from_micros(500);
const MAX_WAIT_NS: u64 = 20_000_000;
const FIRST_FRAME_POLL_PERIOD: Duration = Duration::from_millis(100);
const HOUSEKEEPING_PERIOD_NS: u64 = 200_000_000;

/// The connection by which a run takes part in a DIS exercise.
pub struct Exercise {
    participant: Participant,
    application: Application,
    sender: Sender,
    receiver: Receiver,
    listen_address: Option<SocketAddr>,
    interface: Option<String>,
    listener: RetryingSocket<Listener>,
    receive_buffer: Vec<u8>,
    status: AttributePublisher,
    publish_period_ns: u64,
    /// This is 0 until the run's first frame.
    next_publish_ns: u64,
    next_housekeeping_ns: u64,
}

impl Exercise {
    /// Checks the `[dis]` section. The sockets are opened when the run starts.
    pub fn new(config: Config, wiring: &Wiring) -> Result<Self, KeyError> {
        config.check()?;
        let listen_address = config.listen_address()?;
        let settings = Arc::new(config.settings());
        let role = Role::Participant { exercise: config.exercise };
        Ok(Self {
            participant: Participant::new(settings.clone(), wiring),
            application: wiring.dis.clone(),
            sender: Sender::new(&config)?,
            receiver: Receiver::new(role, settings, wiring.remote_entities as usize),
            listen_address: if wiring.is_replay { None } else { listen_address },
            interface: config.interface,
            listener: RetryingSocket::default(),
            receive_buffer: vec![0; RECEIVE_BUFFER_BYTES],
            status: AttributePublisher::new(Protocol::Dis),
            publish_period_ns: (1e9 / config.rate_hz) as u64,
            next_publish_ns: 0,
            next_housekeeping_ns: 0,
        })
    }

    fn open_sockets(&mut self, link: &Link) {
        if let Some(address) = self.listen_address {
            self.listener.ensure_listening("DIS", address, self.interface.as_deref());
            self.listener.report_to(link);
        }
        self.sender.open_sockets(&self.application, link);
        self.receiver.own_ports = self.application.sending_ports();
    }

    fn do_housekeeping(&mut self, link: &mut Link, now_ns: u64) {
        self.open_sockets(link);
        let client = &mut link.client;
        self.participant.publish_data(client, &mut self.sender, now_ns);
        if let Some(listener) = self.listener.get() {
            self.receiver.count_overflows(listener);
            let status = ExerciseStatus::without_entities(&self.receiver);
            self.status.publish(status.to_attributes(), client);
        }
        if self.listen_address.is_some() {
            self.participant.reconcile(&mut self.receiver.inbox, client, now_ns);
        }
    }

    /// Waits until there is a datagram or it is time to publish, and reads what has come.
    fn wait_and_read(&mut self) {
        let until_publish_ns = self.next_publish_ns.saturating_sub(monotonic_ns());
        let idle_timeout = Duration::from_nanos(until_publish_ns.min(MAX_WAIT_NS));
        let Some(listener) = self.listener.get() else {
            std::thread::sleep(idle_timeout);
            return;
        };
        let timeout =
            if self.receiver.inbox.has_undelivered() { BATCHING_PAUSE } else { idle_timeout };
        if listener.wait(timeout) {
            self.receiver.read_from(listener, &mut self.receive_buffer);
        }
    }

    fn receive_and_deliver(&mut self, link: &Link) {
        let accepted_before = self.receiver.inbox.counts.accepted;
        self.wait_and_read();
        let newly_accepted = self.receiver.inbox.counts.accepted - accepted_before;
        self.participant.deliver(
            &mut self.receiver.inbox,
            &link.client,
            &mut self.sender,
            monotonic_ns(),
        );
        // After a full batch more datagrams are waiting, so there is no pause.
        if (1..MAX_READS_PER_TURN as u64).contains(&newly_accepted) {
            std::thread::sleep(BATCHING_PAUSE);
        }
    }
}

impl Connection for Exercise {
    fn start(&mut self, link: &mut Link) {
        self.participant.subscribe(&mut link.client);
        self.do_housekeeping(link, monotonic_ns());
    }

    fn turn(&mut self, link: &mut Link) {
        // Nothing is sent before the first frame, in which the cockpit's switches are right.
        if self.next_publish_ns == 0 && !link.client.wait(FIRST_FRAME_POLL_PERIOD) {
            return;
        }
        let now_ns = monotonic_ns();
        if now_ns >= self.next_publish_ns {
            self.next_publish_ns = (self.next_publish_ns + self.publish_period_ns).max(now_ns + 1);
            self.participant.publish_entities(&mut link.client, &mut self.sender);
            if self.sender.has_open_socket() {
                link.client.shown(Stage::InputToPacket);
            }
        }
        self.participant.process_messages(&mut link.client, &mut self.sender);
        link.client.let_go();

        if now_ns >= self.next_housekeeping_ns {
            self.next_housekeeping_ns = now_ns + HOUSEKEEPING_PERIOD_NS;
            self.do_housekeeping(link, now_ns);
            self.participant.report_counts(link, &self.receiver.inbox, self.sender.unsent);
        }
        self.receive_and_deliver(link);
    }

    fn stop(&mut self, link: &mut Link) {
        self.participant.process_messages(&mut link.client, &mut self.sender);
        self.participant.withdraw_entities(&mut link.client, &mut self.sender);
        if let Some(listener) = self.listener.get() {
            self.receiver.count_overflows(listener);
        }
        self.participant.report_counts(link, &self.receiver.inbox, self.sender.unsent);
    }
}
