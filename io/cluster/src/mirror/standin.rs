//! Stands in for the loop on a mirror's bus: it publishes what comes, and passes on what is sent.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ironbird_bus::replica::{Bell, Image, Outgoing, Replica, Usher};
use ironbird_bus::{
    AttachError, Bulk, BusName, ClientId, Counts, CreateError, Event, Steward, monotonic_ns,
};
use ironbird_world::message::Outcome;

use super::Ending;
use super::uplink::{Uplink, is_departure};
use crate::clock::Clock;
use crate::delta;
use crate::wire::{Down, Frame, News, Up, Welcome};

/// Channels stop waiting for the backend's host when it has been silent for this long.
const CONDUCTING: Duration = Duration::from_millis(250);
const HOUSEKEEPING_NS: u64 = 15_000_000;
/// Messages refused in one turn, so that an endless sender does not hold up the frames.
const MOST_REFUSALS: usize = 256;

pub(super) struct StandIn {
    /// It needs a frame to attach. Its seats go before the bus does.
    usher: Option<Usher>,
    replica: Replica,
    steward: Steward,
    uplink: Uplink,
    image: Image,
    has_control: bool,
    timeout_ns: u64,
    heard_ns: u64,
    kept_house_ns: u64,
    settings_sent: u64,
    /// The numbers of the last pictures, for each group of channels.
    pictures: [u64; 2],
    ending: Option<Ending>,
    counts: Counts,
}

impl StandIn {
    pub(super) fn new(
        bus: &BusName,
        welcome: &Welcome,
        uplink: Uplink,
    ) -> Result<Self, CreateError> {
        let Welcome { has_control, timeout_ns, .. } = *welcome;
        let (replica, steward) = Replica::create(bus, &welcome.blueprint, has_control)?;
        let (image, pictures, counts) = Default::default();
        let heard_ns = monotonic_ns();
        Ok(Self {
            usher: None,
            replica,
            steward,
            uplink,
            image,
            has_control,
            timeout_ns,
            heard_ns,
            kept_house_ns: 0,
            settings_sent: 0,
            pictures,
            ending: None,
            counts,
        })
    }

    /// Call it after the first frame.
    pub(super) fn usher_in(&mut self, bus: &BusName) -> Result<Bell, AttachError> {
        Ok(self.usher.insert(Usher::attach(bus)?).bell())
    }

    pub(super) fn ending(&self) -> Option<Ending> {
        self.ending.clone()
    }

    pub(super) fn take_counts(&mut self) -> Counts {
        std::mem::take(&mut self.counts)
    }

    pub(super) fn lose(&mut self, why: &str) {
        self.ending.get_or_insert_with(|| Ending::Lost(why.into()));
        self.usher.iter().for_each(|usher| usher.conduct(Duration::ZERO));
    }

    pub(super) fn leave(mut self) {
        if self.ending.is_none() {
            self.uplink.items.push(Up::Farewell);
            self.uplink.flush();
        }
    }

    /// Takes one packet of the backend's.
    pub(super) fn hear(&mut self, items: Vec<Down>, heard_ns: u64) {
        self.heard_ns = self.heard_ns.max(heard_ns);
        for item in items {
            match item {
                _ if self.ending.is_some() => return,
                Down::Frame(frame) => {
                    if self.show(frame).is_none() {
                        self.lose("it sent a frame that does not fit its own bus");
                    }
                }
                Down::Pong { asked_ns, heard_ns: theirs_ns, answered_ns } => {
                    self.uplink
                        .clock
                        .refine(Clock::measured([asked_ns, heard_ns], [theirs_ns, answered_ns]));
                }
                Down::Release { meeting, dropped } => {
                    self.usher.iter().for_each(|usher| usher.release(meeting, dropped))
                }
                Down::Farewell(None) => self.ending = Some(Ending::Over),
                Down::Farewell(Some(why)) => {
                    self.lose(&format!("it has let this mirror go: {}", why.escape_debug()))
                }
                Down::Welcome(_) => {
                    self.lose("two backends have answered; give each a `cluster.name` of its own")
                }
            }
        }
        if self.ending.is_none() {
            self.usher.iter().for_each(|usher| usher.conduct(CONDUCTING));
            self.take_messages();
            self.uplink.flush();
        }
    }

    fn show(
        &mut self,
        Frame { sequence, deadline_ns, deltas, news, settings_taken, cues }: Frame,
    ) -> Option<()> {
        for (section, delta) in &deltas {
            delta::apply(Arc::make_mut(self.image.sections.get_mut(*section)?), delta)?;
        }
        let clock = self.uplink.clock;
        (self.image.sequence, self.image.deadline_ns) =
            (sequence, clock.ours(deadline_ns).min(monotonic_ns()));
        let mut answers = Vec::new();
        for (frame, news) in news {
            // What never reached the loop has no frame of its own.
            let frame = if frame == 0 { sequence } else { frame };
            match news {
                News::Consumed { sender, read_ns, outcome, message, number } => {
                    let (sender, outcome) =
                        (ClientId::from_bits(sender), *Outcome::ALL.get(usize::from(outcome))?);
                    self.replica.journal(
                        frame,
                        Event::Consumed {
                            sender,
                            read_ns: clock.ours(read_ns),
                            outcome,
                            message: &message,
                        },
                    );
                    answers.extend(
                        number
                            .and_then(|number| self.uplink.answered(number))
                            .map(|ticket| (ticket, outcome)),
                    );
                }
                News::Raised { to, message } => self.replica.journal(
                    frame,
                    Event::Raised { to: to.map(ClientId::from_bits), message: &message },
                ),
                News::Snapshot { remaining, piece } => self
                    .replica
                    .journal(frame, Event::Piece { of: Bulk::Snapshot, remaining, bytes: &piece }),
                News::SwarmState(state) => self.replica.journal_swarm_state(frame, &state),
            }
        }
        // An image that lacks one of this host's own writes would undo it for a moment.
        if settings_taken == self.settings_sent {
            self.replica.show_settings(&self.image);
        }
        self.replica.show(&self.image, |section| deltas.iter().any(|own| own.0 == section))?;
        answers.into_iter().for_each(|(ticket, outcome)| self.replica.answer(ticket, outcome));
        self.replica.signal();
        for (is_held, cue) in [false, true].into_iter().zip(cues) {
            let Some(((number, begun_ns), usher)) = cue.zip(self.usher.as_mut()) else { continue };
            self.pictures[usize::from(is_held)] = number;
            if usher.client(is_held).frame().is_ok() {
                usher.cue(is_held, clock.ours(begun_ns));
            }
        }
        *self.counts.entry("frames").or_default() += 1;
        self.uplink.items.push(Up::Taken);
        Some(())
    }

    fn take_messages(&mut self) {
        let refusal = if self.ending.is_some() {
            Some(Outcome::CutOff)
        } else {
            (!self.has_control).then_some(Outcome::WatchOnly)
        };
        // Before the messages, which may have been sent on the strength of them.
        for (block, value) in
            self.replica.written_settings().into_iter().filter(|_| refusal.is_none())
        {
            self.settings_sent += 1;
            self.uplink.items.push(Up::Setting(block, value.into()));
        }
        let Some(outcome) = refusal else {
            while let Some(sent) = self.uplink.has_room().then(|| self.replica.take()).flatten() {
                self.uplink.forward(sent);
            }
            return;
        };
        for _ in 0..MOST_REFUSALS {
            let Some(sent) = self.replica.take() else { return };
            if !is_departure(&sent) {
                let Outgoing { sender, read_ns, ref message, ticket, .. } = sent;
                self.replica.journal(
                    self.replica.sequence() + 1,
                    Event::Consumed { sender, read_ns, outcome, message },
                );
                ticket.inspect(|&ticket| self.replica.answer(ticket, outcome));
                *self.counts.entry(outcome.name()).or_default() += 1;
            }
        }
    }

    /// Does what this host's clients have rung for, and what is due.
    pub(super) fn tend(&mut self) {
        let now_ns = monotonic_ns();
        if now_ns.saturating_sub(self.heard_ns) > self.timeout_ns {
            self.lose(&format!("nothing was heard of it for {} s", self.timeout_ns as f64 / 1e9));
        }
        self.take_messages();
        self.uplink.items.extend(
            self.usher.iter().flat_map(Usher::calls).map(|call| Up::Call(call, self.pictures)),
        );
        if now_ns >= self.kept_house_ns + HOUSEKEEPING_NS {
            self.kept_house_ns = now_ns;
            let (mut samples, uncertainty_ns) =
                (BTreeMap::<_, Vec<_>>::new(), self.uplink.clock.aged(now_ns).uncertainty_ns);
            self.steward.round(|own| {
                samples
                    .entry((own.client.to_owned(), own.stage as usize))
                    .or_default()
                    .push([self.uplink.clock.theirs(own.began_ns), own.duration_ns])
            });
            self.uplink.items.extend(samples.into_iter().map(|((client, stage), times_ns)| {
                Up::Samples { client, stage, times_ns, uncertainty_ns }
            }));
        }
        if self.ending.is_some() {
            return self.uplink.items.clear();
        }
        self.uplink.flush();
        self.uplink.ping(monotonic_ns());
    }
}
