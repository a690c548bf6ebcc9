//! The HLA connection of a run: the order of its work in each turn, and what it does with each notice.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use ironbird_bus::{Client, Connection, Delivery, Link, monotonic_ns};
use ironbird_world::Text;
use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    AchievePoint, Handling, Message, Packet, PointAnnounced, PointSynchronised, RegisterPoint,
    SetProperty,
};
use ironbird_world::remote::{Address, Protocol};
use ironbird_world::stage::Stage;
use tracing::{info, warn};

use super::bridge::{BridgeProgram, Membership, Notice};
use super::config::{Config, needed};
use super::fom_modules;
use super::logical_time::LogicalTime;
use super::points::Points;
use super::receiver::Receiver;
use super::sender::Sender;
use super::session::{Traffic, describe_exception};
use super::status::FederationStatus;
use super::supervisor::Supervisor;
use crate::descriptor::ConnectionSetup;
use crate::exercise::{AttributePublisher, Participant};

/// The first frame waits this long for the join, so that the scenario's first events are sent.
const FIRST_JOIN_TIMEOUT: Duration = Duration::from_millis(1500);
const MAX_WAIT: Duration = Duration::from_millis(20);
/// While the loop has no room for what has been received, it is offered that this often.
const BACKLOG_WAIT: Duration = Duration::from_micros(500);
const HOUSEKEEPING_PERIOD_NS: u64 = 200_000_000;
const SEND_TIMEOUT: Duration = Duration::from_millis(50);
/// Only this many refusals by the RTI get a warning, and as many stalls of time. All are counted.
const MAX_WARNINGS: u64 = 3;
/// The federation's time has stalled if it is this far behind the flight, beyond the time between two requests.
const STALL_S: f64 = 1.0;
/// The subject under which a run reports that it has not started.
const START_SUBJECT: &str = "start";

/// The connection by which a run takes part in an HLA federation.
pub(super) struct Federate {
    config: Config,
    participant: Participant,
    supervisor: Supervisor,
    sender: Sender,
    receiver: Receiver,
    points: Points,
    /// The client's handlers put the messages for points here.
    point_messages: Option<mpsc::Receiver<Vec<u8>>>,
    /// The point at which the flight starts, until the federation is synchronised there.
    awaited_point: Option<String>,
    logical_time: Option<LogicalTime>,
    is_time_stalled: bool,
    status: AttributePublisher,
    publish_period_ns: u64,
    /// This is 0 until the run's first frame.
    next_publish_ns: u64,
    next_housekeeping_ns: u64,
}

fn set_frozen(client: &Client, is_frozen: bool) {
    let property = Text::clipped("frozen");
    let message = SetProperty { entity: EntityId::SIM, property, value: is_frozen.into() };
    tell_loop(client, &message);
}

/// This fails only if the loop has stopped taking messages.
fn tell_loop(client: &Client, message: &impl Message) {
    let _ = client.send_input(message, monotonic_ns(), SEND_TIMEOUT);
}

impl Federate {
    /// Checks the `[hla]` section, and compiles the bridge if that has not been done for its RTI.
    pub(super) fn new(config: Config, setup: &ConnectionSetup) -> Result<Self, KeyError> {
        config.check()?;
        let rti = setup.path("rti", needed("rti", &config.rti)?);
        let address = needed("address", &config.address)?.clone();
        let federation = needed("federation", &config.federation)?.clone();
        let paths: Vec<_> = config.fom.iter().map(|path| setup.path("fom", path)).collect();
        let membership = Membership {
            address,
            federation,
            federate: config.federate_name(),
            time_policy: config.time_policy(),
            modules: fom_modules::in_loading_order(&paths)
                .map_err(|why| KeyError::at("fom", why))?,
        };
        let program = BridgeProgram::for_rti(&rti).map_err(|why| KeyError::at("rti", why))?;

        let wiring = &setup.wiring;
        let traffic = if wiring.is_replay { Traffic::Outgoing } else { Traffic::Both };
        let settings = Arc::new(config.settings());
        Ok(Self {
            participant: Participant::new(settings.clone(), wiring),
            supervisor: Supervisor::new(program, membership, traffic),
            sender: Sender::new(settings.clone()),
            receiver: Receiver::new(settings, wiring.remote_entities as usize),
            points: Points::new(&config.held_points),
            point_messages: None,
            awaited_point: config.start_point.clone().filter(|_| !wiring.is_replay),
            logical_time: None,
            is_time_stalled: false,
            status: AttributePublisher::new(Protocol::Hla),
            publish_period_ns: (1e9 / config.rate_hz) as u64,
            next_publish_ns: 0,
            next_housekeeping_ns: 0,
            config,
        })
    }

    /// Gives the bridge what is to be sent, waits for up to `timeout`, and takes what has come.
    fn exchange(&mut self, link: &mut Link, timeout: Duration) {
        let mut commands = std::mem::take(&mut self.sender.commands);
        commands.append(&mut self.receiver.requests);
        if self.sender.is_member() {
            commands.append(&mut self.points.take_commands());
        }
        let Some(notices) = self.supervisor.exchange(commands, timeout, link) else {
            self.sender.end_session();
            self.receiver.end_session();
            self.points.end_session();
            self.logical_time = None;
            return;
        };
        let now_ns = monotonic_ns();
        for notice in notices {
            self.take_notice(notice, link, now_ns);
        }
    }

    fn take_notice(&mut self, notice: Notice, link: &mut Link, now_ns: u64) {
        match notice {
            Notice::Joined { time_s } => {
                self.logical_time = LogicalTime::new(self.config.time_policy(), time_s);
            }
            Notice::Declared => {
                self.sender.begin_session(self.supervisor.unknown_classes());
                self.participant.request_entities(|_| true);
            }
            Notice::Registered { number, object } => {
                let address = Address::new(self.config.site, self.config.application, number);
                self.receiver.objects.add_local(object, address);
            }
            Notice::Wanted { number } => {
                self.sender.forget(number);
                self.participant.request_entities(|address| address.entity == number);
            }
            Notice::Refused { step, exception, text } => {
                if link.count("refused") <= MAX_WARNINGS {
                    warn!(
                        "HLA: the RTI refuses `{step}` ({})",
                        describe_exception(&exception, &text)
                    );
                }
                if let Some(time) = &mut self.logical_time
                    && step == "advance_time"
                {
                    time.take_refusal();
                }
            }
            Notice::PointAnnounced { label } => {
                self.points.take_announcement(&label);
                tell_loop(&link.client, &PointAnnounced { label: Text::clipped(&label) });
            }
            Notice::PointSynchronised { label } => self.take_synchronisation(&label, link),
            Notice::TimeGranted { time_s } => {
                if let Some(time) = &mut self.logical_time {
                    time.take_grant(time_s);
                }
            }
            other => self.receiver.take(other, now_ns),
        }
    }

    fn take_synchronisation(&mut self, label: &str, link: &Link) {
        self.points.take_synchronisation(label);
        tell_loop(&link.client, &PointSynchronised { label: Text::clipped(label) });
        if self.awaited_point.take_if(|awaited| awaited == label).is_some() {
            info!("HLA: the federation is synchronised, and the flight starts");
            set_frozen(&link.client, false);
            link.make_good(START_SUBJECT);
        }
    }

    fn subscribe_to_points(&mut self, client: &mut Client) {
        let (sender, receiver) = mpsc::channel();
        self.point_messages = Some(receiver);
        for name in [RegisterPoint::NAME, AchievePoint::NAME] {
            let queue = sender.clone();
            let _ = client.subscribe(name, move |_: &Client, delivery: &Delivery<'_>| {
                let _ = queue.send(delivery.packet.bytes().to_vec());
                Handling::Ignored
            });
        }
    }

    fn process_point_messages(&mut self) {
        for wire in self.point_messages.iter().flat_map(mpsc::Receiver::try_iter) {
            let Ok(packet) = Packet::parse(&wire) else { continue };
            if let Ok(RegisterPoint { label }) = packet.decode()
                && !self.points.register(label.as_str())
            {
                self.sender.unsent += 1;
            }
            if let Ok(AchievePoint { label }) = packet.decode()
                && !self.points.release(label.as_str())
            {
                warn!(
                    "HLA: `{}` is not in `hla.held_points`, so it is achieved as soon as it is announced",
                    label.as_str().escape_debug()
                );
            }
        }
    }

    fn timestamp_s(&self) -> Option<f64> {
        self.logical_time.as_ref()?.timestamp_s(monotonic_ns())
    }

    fn publish(&mut self, client: &mut Client, now_ns: u64) {
        if !self.sender.is_member() {
            // An outage is counted as one, and not as the latency of the inputs during it.
            client.forget_unshown();
            return;
        }
        if let Some(time) = &mut self.logical_time
            && self.awaited_point.is_none()
        {
            self.sender.commands.extend(time.advance(now_ns));
        }
        let time_s = self.timestamp_s();
        let mut transport = self.sender.transport(&self.receiver.objects, time_s);
        self.participant.publish_entities(client, &mut transport);
        client.shown(Stage::InputToPacket);
    }

    fn watch_time(&mut self, link: &mut Link, now_ns: u64) {
        let behind_s = self.logical_time.as_ref().map_or(0.0, |time| time.behind_s(now_ns));
        let is_stalled = behind_s > STALL_S + 1.0 / self.config.rate_hz;
        if is_stalled && !self.is_time_stalled && link.count("time_stalls") <= MAX_WARNINGS {
            warn!("HLA: the federation's time has fallen behind the flight, which goes on");
        }
        self.is_time_stalled = is_stalled;
    }

    fn do_housekeeping(&mut self, link: &mut Link, now_ns: u64) {
        self.watch_time(link, now_ns);
        let client = &mut link.client;
        if self.sender.is_member() {
            let mut transport = self.sender.transport(&self.receiver.objects, None);
            self.participant.publish_data(client, &mut transport, now_ns);
        }
        if self.config.timeout_s.is_none() {
            self.receiver.keep_entities_alive(now_ns);
        }
        self.participant.reconcile(&mut self.receiver.inbox, client, now_ns);
        let time = self.logical_time.as_ref();
        let status = FederationStatus {
            joined: self.sender.is_member(),
            failure: self.supervisor.failure().map(String::from),
            points: self.points.pending().cloned().collect(),
            logical_time_s: time.map(LogicalTime::granted_s),
            behind_s: time.map(|time| time.behind_s(now_ns)),
            ..FederationStatus::of_receiver(self.supervisor.membership(), &self.receiver)
        };
        self.status.publish(status.to_attributes(), client);
        self.participant.report_counts(link, &self.receiver.inbox, self.sender.unsent);
    }

    fn process_messages(&mut self, client: &mut Client) {
        let time_s = self.timestamp_s();
        let mut transport = self.sender.transport(&self.receiver.objects, time_s);
        self.participant.process_messages(client, &mut transport);
        drop(transport);
        self.process_point_messages();
    }
}

impl Connection for Federate {
    fn start(&mut self, link: &mut Link) {
        self.participant.subscribe(&mut link.client);
        if self.supervisor.traffic() == Traffic::Both {
            self.subscribe_to_points(&mut link.client);
        }
        if let Some(label) = &self.awaited_point {
            let label = label.escape_debug();
            info!("HLA: the run is frozen until the federation is synchronised at `{label}`");
            link.fall_short(
                START_SUBJECT,
                &format!("HLA: the federation was never synchronised at `{label}`"),
            );
            set_frozen(&link.client, true);
        }
        let started = Instant::now();
        while !self.sender.is_member()
            && self.supervisor.failure().is_none()
            && started.elapsed() < FIRST_JOIN_TIMEOUT
        {
            self.exchange(link, MAX_WAIT);
        }
        self.do_housekeeping(link, monotonic_ns());
    }

    fn turn(&mut self, link: &mut Link) {
        // Nothing is sent before the first frame, in which the cockpit's switches are right.
        if self.next_publish_ns == 0 && !link.client.wait(MAX_WAIT) {
            self.exchange(link, Duration::ZERO);
            return;
        }
        let now_ns = monotonic_ns();
        if now_ns >= self.next_publish_ns {
            self.next_publish_ns = (self.next_publish_ns + self.publish_period_ns).max(now_ns + 1);
            self.publish(&mut link.client, now_ns);
        }
        self.process_messages(&mut link.client);
        link.client.let_go();
        if now_ns >= self.next_housekeeping_ns {
            self.next_housekeeping_ns = now_ns + HOUSEKEEPING_PERIOD_NS;
            self.do_housekeeping(link, now_ns);
        }

        let until_publish =
            Duration::from_nanos(self.next_publish_ns.saturating_sub(monotonic_ns()));
        let max_wait = if self.receiver.inbox.has_undelivered() { BACKLOG_WAIT } else { MAX_WAIT };
        self.exchange(link, until_publish.min(max_wait));
        let Receiver { inbox, objects, .. } = &mut self.receiver;
        let mut transport = self.sender.transport(objects, None);
        self.participant.deliver(inbox, &link.client, &mut transport, monotonic_ns());
    }

    fn stop(&mut self, link: &mut Link) {
        self.process_messages(&mut link.client);
        // Resigning deletes the run's objects.
        self.supervisor.resign(std::mem::take(&mut self.sender.commands));
        self.participant.report_counts(link, &self.receiver.inbox, self.sender.unsent);
    }
}
