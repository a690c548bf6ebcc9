//! Delivers what has been received to the loop, as the bus's messages.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use ironbird_bus::Client;
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    Comment, Message, RadioTransmitter, RemoteArticulatedReports, RemoteReports, SetData,
    SetProperty, Start, Stop,
};
use ironbird_world::remote::{Address, ArticulatedReport, ArticulatedReports, Reports};

use super::admission::Admission;
use super::counts::IgnoreReason;
use super::event::{Acknowledgement, DataItem, Event, EventKind, RunCommand};
use super::inbox::{Inbox, ReceivedEvent};
use super::local_entities::LocalEntities;
use super::outbound::DataKey;
use super::radio::radio_source;
use super::remote_table::RemoteTable;
use super::settings::Settings;
use super::timestamp::utc_now_ns;
use super::transport::Transport;

/// An event waits this long for an entity whose first report is still on its way through the loop.
const ENTITY_TIMEOUT_NS: u64 = 100_000_000;
const SEND_TIMEOUT: Duration = Duration::from_millis(50);
/// Other simulators can fill this many of the store's `bus.entries`.
const MAX_FOREIGN_VALUES: usize = 128;
/// A command for a time further off than this is from a clock that is wrong, and is obeyed at once.
const MAX_COMMAND_LEAD_NS: u64 = 600_000_000_000;
/// A longer comment is delivered as several messages.
const MAX_COMMENT_BYTES: usize = 1024;

struct ScheduledCommand {
    at_utc_ns: u64,
    command: RunCommand,
}

pub(super) struct Inbound {
    settings: Arc<Settings>,
    pub(super) admission: Admission,
    /// The values that other simulators have put into the store.
    foreign_values: BTreeSet<DataKey>,
    /// The start or the stop that the run is to obey next.
    scheduled: Option<ScheduledCommand>,
}

/// Sends the loop messages that carry the time at which their event was received.
#[derive(Clone, Copy)]
struct LoopSender<'a> {
    client: &'a Client,
    received_ns: u64,
}

impl LoopSender<'_> {
    fn send(self, message: &impl Message) -> Result<(), IgnoreReason> {
        self.client
            .send_input(message, self.received_ns, SEND_TIMEOUT)
            .map_err(|_| IgnoreReason::NoRoom)
    }

    fn send_comment(self, text: &str, sender: Address) -> Result<(), IgnoreReason> {
        let from = Some(Text::clipped(&simulator_name(sender)));
        let mut rest = text;
        loop {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(MAX_COMMENT_BYTES));
            self.send(&Comment { text: Text::clipped(piece), from })?;
            if after.is_empty() {
                return Ok(());
            }
            rest = after;
        }
    }

    fn send_command(self, command: RunCommand, sender: Address) -> Result<(), IgnoreReason> {
        let from = Some(Text::clipped(&simulator_name(sender)));
        match command {
            RunCommand::Start => self.send(&Start { from }),
            RunCommand::Stop { reason } => self.send(&Stop { from, reason: Some(reason) }),
        }
    }
}

/// What the `from` of a message calls the simulator that has this address.
fn simulator_name(address: Address) -> String {
    format!("{}:{}", address.site, address.application)
}

impl Inbound {
    /// `max_entities` is how many remote entities the loop has room for.
    pub(super) fn new(settings: Arc<Settings>, max_entities: usize) -> Self {
        Self {
            admission: Admission::new(settings.protocol, max_entities),
            settings,
            foreign_values: BTreeSet::new(),
            scheduled: None,
        }
    }

    pub(super) fn entity_removed(&mut self, entity: EntityId) {
        self.admission.entity_removed(entity);
        self.foreign_values.retain(|value| value.entity != entity);
    }

    /// Makes `command` the one that the run obeys next, as soon as it can.
    pub(super) fn schedule_now(&mut self, command: RunCommand) {
        self.scheduled = Some(ScheduledCommand { at_utc_ns: 0, command });
    }

    /// Freezes or unfreezes the run, if the time of a stop or a start has come.
    pub(super) fn obey_due_command(&mut self, client: &Client) {
        let Some(due) = self
            .scheduled
            .take_if(|scheduled| scheduled.at_utc_ns <= utc_now_ns() && client.has_room())
        else {
            return;
        };
        let is_frozen = matches!(due.command, RunCommand::Stop { .. });
        let _ = client.send(&SetProperty {
            entity: EntityId::SIM,
            property: Text::clipped("frozen"),
            value: is_frozen.into(),
        });
    }

    /// Delivers as many events as the client slot's ring has room for, in order.
    pub(super) fn deliver_events<Source: Copy + PartialEq>(
        &mut self,
        inbox: &mut Inbox<Source>,
        local_entities: &LocalEntities,
        client: &Client,
        transport: &mut dyn Transport,
        now_ns: u64,
    ) {
        while let Some(ReceivedEvent { event, received_ns }) = inbox.events.pop_front_if(|next| {
            client.has_room() && !self.waits_for_entity(next, &inbox.entities, now_ns)
        }) {
            let to_loop = LoopSender { client, received_ns };
            if let Err(reason) = self.deliver_event(event, local_entities, to_loop, transport) {
                inbox.counts.accepted -= 1;
                inbox.count_ignored(reason, 1);
            }
        }
    }

    /// Whether an event names an entity that has been received, but that the loop does not have
    /// yet.
    fn waits_for_entity<Source: Copy + PartialEq>(
        &self,
        received: &ReceivedEvent,
        table: &RemoteTable<Source>,
        now_ns: u64,
    ) -> bool {
        let is_on_its_way =
            |address| table.get(address).is_some() && self.admission.id_of(address).is_none();
        let has_timed_out = now_ns.saturating_sub(received.received_ns) > ENTITY_TIMEOUT_NS;
        !has_timed_out
            && (is_on_its_way(received.event.sender) || is_on_its_way(received.event.recipient))
    }

    /// Delivers as many reports as the client slot's ring has room for. The rest wait, and newer
    /// reports replace older ones meanwhile.
    pub(super) fn deliver_reports<Source: Copy + PartialEq>(
        &mut self,
        table: &mut RemoteTable<Source>,
        client: &Client,
        now_ns: u64,
    ) {
        let protocol = Some(self.settings.protocol);
        table.retry_waiting(self.admission.room());
        while table.has_pending() && client.has_room() {
            // A report with the rates of its parts is longer, so fewer fit in a message.
            let capacity = if table.has_moving_parts {
                ArticulatedReports::CAPACITY
            } else {
                Reports::CAPACITY
            };
            let mut batch = Vec::with_capacity(capacity);
            while batch.len() < capacity
                && let Some(report) =
                    table.next_pending(now_ns, |address| self.admission.admit(address, now_ns))
            {
                batch.push(report);
            }
            if batch.iter().any(ArticulatedReport::has_moving_parts) {
                let reports = batch.into_iter().collect();
                let _ = client.send(&RemoteArticulatedReports { reports, protocol });
            } else if !batch.is_empty() {
                let reports = batch.iter().map(|articulated| articulated.report).collect();
                let _ = client.send(&RemoteReports { reports, protocol });
            }
        }
    }

    fn deliver_event(
        &mut self,
        event: Event,
        local_entities: &LocalEntities,
        to_loop: LoopSender<'_>,
        transport: &mut dyn Transport,
    ) -> Result<(), IgnoreReason> {
        let Event { sender, recipient, kind } = event;
        let id_of = |address| {
            if self.settings.is_local(address) {
                local_entities.id_of(address)
            } else {
                self.admission.id_of(address)
            }
        };
        let sender_id = id_of(sender);
        let recipient_id = id_of(recipient);
        match kind {
            EventKind::Shot(shot) => {
                let shooter = sender_id.unwrap_or(EntityId::SIM);
                if shot.detonation_result.is_some() {
                    to_loop.send(&shot.to_detonation(&self.settings, shooter, recipient_id))
                } else {
                    to_loop.send(&shot.to_fire(&self.settings, shooter, recipient_id))
                }
            }
            EventKind::RunControl { request_id, at_utc_ns, command } => {
                if self.settings.obey {
                    if at_utc_ns > utc_now_ns() + MAX_COMMAND_LEAD_NS {
                        self.schedule_now(command);
                    } else {
                        self.scheduled = Some(ScheduledCommand { at_utc_ns, command });
                    }
                    let answer = Acknowledgement {
                        sender: self.settings.run_address(),
                        recipient: sender,
                        request_id,
                        command,
                    };
                    transport.send_acknowledgement(&answer, to_loop.received_ns);
                }
                to_loop.send_command(command, sender)
            }
            EventKind::Transmitter(transmitter) => to_loop.send(&RadioTransmitter {
                entity: sender_id.unwrap_or(EntityId::SIM),
                from: radio_source(sender),
                ..transmitter
            }),
            EventKind::Signal(signal) => {
                for piece in signal.to_messages(sender_id.unwrap_or(EntityId::SIM), sender) {
                    to_loop.send(&piece)?;
                }
                Ok(())
            }
            EventKind::Comment(text) => to_loop.send_comment(&text, sender),
            EventKind::Data { items, .. } => {
                self.store(sender_id.ok_or(IgnoreReason::NoEntity)?, &items, to_loop)
            }
            EventKind::SetData { request_id, items } => {
                let local_id = recipient_id.filter(|id| !id.is_remote());
                self.store(local_id.ok_or(IgnoreReason::NoEntity)?, &items, to_loop)?;
                let answer = EventKind::Data { request_id, items };
                transport.send_event(&Event { sender: recipient, recipient: sender, kind: answer });
                Ok(())
            }
        }
    }

    /// Sets an entity's extended data, unless that would take more of the store than others may
    /// have.
    fn store(
        &mut self,
        entity: EntityId,
        items: &[DataItem],
        to_loop: LoopSender<'_>,
    ) -> Result<(), IgnoreReason> {
        let is_new = |item: &&DataItem| {
            item.value.is_some()
                && !self.foreign_values.contains(&DataKey { entity, key: item.key })
        };
        if self.foreign_values.len() + items.iter().filter(is_new).count() > MAX_FOREIGN_VALUES {
            return Err(IgnoreReason::NoRoom);
        }
        for &DataItem { key, value } in items {
            if value.is_some() {
                self.foreign_values.insert(DataKey { entity, key });
            } else {
                self.foreign_values.remove(&DataKey { entity, key });
            }
            to_loop.send(&SetData { entity, key, value })?;
        }
        Ok(())
    }
}
