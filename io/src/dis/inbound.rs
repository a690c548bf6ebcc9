//! Hands what has been heard to the loop, as messages.

use std::collections::BTreeSet;
use std::time::Duration;

use ironbird_bus::Client;
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    Comment, Message, RemoteArticulatedReports, RemoteReports, SetData, Start, Stop,
};
use ironbird_world::remote::{Address, ArticulatedReport, ArticulatedReports, Reports};
use ironbird_world::store::Key;

use super::cause::Cause;
use super::clock::utc_ns;
use super::content::{Event, Happening};
use super::datums::Values;
use super::outbound::Outbound;
use super::presence::Presence;
use super::receiver::Receiver;
use super::roster::Roster;
use super::{Config, encode};

/// An event waits this long for an entity whose first PDU is still on its way through the loop.
const PATIENCE_NS: u64 = 100_000_000;
/// Of `bus.entries`, others can fill this many.
const MOST_FOREIGN_VALUES: usize = 128;
/// An order for a time further off than this is from a clock that is wrong, and is obeyed at once.
const FURTHEST_ORDER_NS: u64 = 600_000_000_000;

pub(super) struct Inbound {
    pub(super) presence: Presence,
    foreign: BTreeSet<(EntityId, Key)>,
    /// When to freeze or unfreeze, in UTC.
    pub(super) order: Option<(u64, bool)>,
}

fn post(client: &Client, message: &impl Message, read_ns: u64) -> Result<(), Cause> {
    client.send_input(message, read_ns, Duration::from_millis(50)).map_err(|_| Cause::NoRoom)
}

impl Inbound {
    /// `capacity` is how many remote entities the loop has room for.
    pub(super) fn new(capacity: usize) -> Self {
        Self { presence: Presence::new(capacity), foreign: BTreeSet::new(), order: None }
    }

    pub(super) fn forget(&mut self, entity: EntityId, address: Option<Address>) {
        if let Some(address) = address {
            self.presence.remove(address);
        }
        self.foreign.retain(|own| own.0 != entity);
    }

    /// As much as the seat's ring has room for. The rest waits, and newer reports take older ones' places.
    pub(super) fn deliver(
        &mut self,
        config: &Config,
        receiver: &mut Receiver,
        out: &mut Outbound,
        client: &Client,
        now_ns: u64,
    ) {
        while let Some((read_ns, event)) = receiver.events.pop_front_if(|(read_ns, event)| {
            let is_awaited = |address: &Address| {
                receiver.roster.known.contains_key(address)
                    && self.presence.id_of(*address).is_none()
            };
            client.has_room()
                && (now_ns.saturating_sub(*read_ns) > PATIENCE_NS
                    || ![&event.from, &event.to].into_iter().any(is_awaited))
        }) {
            if let Err(cause) = self.act(config, event, out, client, read_ns) {
                receiver.tally.accepted -= 1;
                receiver.ignore(cause, 1);
            }
        }
        receiver.roster.retry_waiting(self.presence.room());
        while receiver.roster.has_pending() && client.has_room() {
            self.send_reports(&mut receiver.roster, client, now_ns);
        }
    }

    /// Sends one message's worth. The longer form is for those that need it.
    fn send_reports(&mut self, roster: &mut Roster, client: &Client, now_ns: u64) {
        let count =
            if roster.has_moving_parts { ArticulatedReports::CAPACITY } else { Reports::CAPACITY };
        let pending = roster.take_pending(now_ns, |address| self.presence.admit(address, now_ns));
        let mut batch = Vec::with_capacity(count);
        batch.extend(pending.take(count));
        if batch.iter().any(ArticulatedReport::has_moving_parts) {
            let _ = client.send(&RemoteArticulatedReports { reports: batch.into_iter().collect() });
        } else if !batch.is_empty() {
            let reports = batch.iter().map(|own| own.report).collect();
            let _ = client.send(&RemoteReports { reports });
        }
    }

    fn act(
        &mut self,
        config: &Config,
        Event { from, to, what }: Event,
        out: &mut Outbound,
        client: &Client,
        read_ns: u64,
    ) -> Result<(), Cause> {
        let id_of = |address| {
            if config.is_own(address) {
                out.herald.id_of(address)
            } else {
                self.presence.id_of(address)
            }
        };
        let (sender, target) = (id_of(from), id_of(to));
        let words = Some(Text::clipped(&format!("{}:{}", from[0], from[1])));
        match what {
            Happening::Shot(shot) => {
                let fire = shot.fire(config, sender.unwrap_or(EntityId::SIM), target);
                match shot.detonation(&fire) {
                    Some(detonation) => post(client, &detonation, read_ns),
                    None => post(client, &fire, read_ns),
                }
            }
            Happening::Order { request, at_ns, stop } => {
                if config.obey {
                    let at_ns = if at_ns > utc_ns() + FURTHEST_ORDER_NS { 0 } else { at_ns };
                    self.order = Some((at_ns, stop.is_some()));
                    let ends = [config.own_address(), from];
                    out.send(&encode::acknowledgement(
                        config,
                        ends,
                        request,
                        stop.is_some(),
                        read_ns,
                    ));
                }
                match stop {
                    None => post(client, &Start { from: words }, read_ns),
                    reason => post(client, &Stop { from: words, reason }, read_ns),
                }
            }
            Happening::Comment(mut text) => loop {
                let (head, rest) = text.split_at(text.floor_char_boundary(1024));
                post(client, &Comment { text: Text::clipped(head), from: words }, read_ns)?;
                if rest.is_empty() {
                    break Ok(());
                }
                text = rest.into();
            },
            Happening::Data { values, is_set: false, .. } => {
                self.store(sender, &values, client, read_ns)
            }
            Happening::Data { request, values, .. } => {
                self.store(target.filter(|target| !target.is_remote()), &values, client, read_ns)?;
                out.tell(
                    config,
                    &Event {
                        from: to,
                        to: from,
                        what: Happening::Data { request, values, is_set: false },
                    },
                );
                Ok(())
            }
        }
    }

    fn store(
        &mut self,
        entity: Option<EntityId>,
        values: &Values,
        client: &Client,
        read_ns: u64,
    ) -> Result<(), Cause> {
        let entity = entity.ok_or(Cause::NoEntity)?;
        let new = values
            .iter()
            .filter(|(key, value)| value.is_some() && !self.foreign.contains(&(entity, *key)));
        if self.foreign.len() + new.count() > MOST_FOREIGN_VALUES {
            return Err(Cause::NoRoom);
        }
        values.iter().try_for_each(|&(key, value)| {
            _ = if value.is_some() {
                self.foreign.insert((entity, key))
            } else {
                self.foreign.remove(&(entity, key))
            };
            post(client, &SetData { entity, key, value }, read_ns)
        })
    }
}
