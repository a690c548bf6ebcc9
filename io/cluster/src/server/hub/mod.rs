//! All that the server's threads share: the mirrors, and what they are sent. Nothing here waits,
//! but for the farewells at the end of the run.

mod admission;
mod hearing;

use std::collections::BTreeMap;
use std::error::Error;
use std::time::{Duration, Instant};

use ironbird_bus::replica::{Bell, Call, Tap, Usher};
use ironbird_bus::{BusName, Client, Counts, monotonic_ns};
use ironbird_io::Wiring;
use ironbird_io::cluster::{Config, Roster};

use super::barrier::Barrier;
use super::guest::Guest;
use crate::wire::{Down, Frame, Welcome};

/// Of messages that a mirror has not taken. It has room for a snapshot of the largest swarm.
const MOST_BACKLOG_BYTES: usize = 64 << 20;
const FAREWELLS: Duration = Duration::from_millis(300);
/// The backend's own host, at the barrier. No mirror has this token.
const HOME: u64 = 0;

/// Why the mirrors are given a frame.
#[derive(Clone, Copy)]
enum Occasion<'a> {
    /// This client has been woken for it.
    Frame(&'a Client),
    /// It is the next picture of one group of channels.
    Picture { is_held: bool },
}

pub(super) struct Hub {
    config: Config,
    bus: BusName,
    roster: Roster,
    welcome: Welcome,
    /// Only while there are guests.
    tap: Option<Tap>,
    usher: Usher,
    barrier: Barrier,
    /// How many pictures have been begun, for each group of channels.
    pictures: [u64; 2],
    /// By their tokens.
    guests: BTreeMap<u64, Guest>,
    refusals: u32,
    /// The run is over. A mirror that has heard so calls again at once, for the next.
    is_closed: bool,
    pub(super) counts: Counts,
}

impl Hub {
    pub(super) fn new(
        bus: &BusName,
        (config, wiring): (&Config, &Wiring),
        roster: Roster,
    ) -> Result<(Self, Bell), Box<dyn Error>> {
        let mut usher = Usher::attach(bus)?;
        let welcome = Welcome {
            blueprint: Tap::blueprint(usher.client(false)),
            has_control: false,
            timeout_ns: (config.timeout_s * 1e9) as u64,
            roles: wiring
                .roles
                .0
                .iter()
                .map(|role| (role.name.to_string(), role.entity.0, role.groups.clone()))
                .collect(),
            flown: wiring.flown.map(|entity| entity.0),
        };
        let ((barrier, pictures, guests, counts), bell) = (Default::default(), usher.bell());
        let (config, bus) = (config.clone(), bus.clone());
        Ok((
            Self {
                config,
                bus,
                roster,
                welcome,
                tap: None,
                usher,
                barrier,
                pictures,
                guests,
                refusals: 0,
                is_closed: false,
                counts,
            },
            bell,
        ))
    }

    pub(super) fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    pub(super) fn has_guests(&self) -> bool {
        !self.guests.is_empty()
    }

    /// Gives every mirror the newest frame.
    fn feed(&mut self, occasion: Occasion<'_>) {
        let Self { tap: Some(tap), usher, guests, pictures, .. } = self else { return };
        let (mut is_lapped, mut cues) = (false, [None; 2]);
        let client: &Client = match occasion {
            Occasion::Frame(reader) => reader,
            Occasion::Picture { is_held } => &*usher.client(is_held),
        };
        let image = tap.image(client, |entry| {
            is_lapped |= entry.lost > 0;
            guests.values_mut().for_each(|guest| {
                guest
                    .news
                    .extend(guest.proxies.news(&entry, client).map(|news| (entry.frame, news)))
            });
        });
        let Ok(image) = image else { return };
        if let Occasion::Picture { is_held } = occasion {
            let (group, now_ns) = (usize::from(is_held), monotonic_ns());
            pictures[group] += 1;
            cues[group] = Some((pictures[group], now_ns));
            usher.cue(is_held, now_ns);
        }
        // To go on after a gap would break the promise that messages come in order and once.
        let behind = guests.iter_mut().filter_map(|(&token, guest)| {
            let frame = Frame {
                news: std::mem::take(&mut guest.news),
                settings_taken: guest.settings_taken,
                cues,
                ..Frame::default()
            };
            (is_lapped || guest.outbox.frame(image.clone(), frame) > MOST_BACKLOG_BYTES)
                .then_some(token)
        });
        for token in behind.collect::<Vec<_>>() {
            self.dismiss(token, Some("messages came faster than they could be passed on"));
        }
    }

    /// `reader` is given if there is a frame to send.
    pub(super) fn turn(&mut self, reader: Option<&Client>) {
        if let Some(reader) = reader {
            self.feed(Occasion::Frame(reader));
        }
        let now_ns = monotonic_ns();
        while let Some((&token, _)) = self.guests.iter().find(|own| own.1.expires_ns < now_ns) {
            self.dismiss(
                token,
                Some(&format!("nothing was heard of it for {} s", self.config.timeout_s)),
            );
        }
        self.close_meeting();
    }

    fn close_meeting(&mut self) {
        for (host, meeting, dropped) in self.barrier.close(monotonic_ns()) {
            match self.guests.get(&host) {
                Some(guest) => guest.outbox.remark(Down::Release { meeting, dropped }),
                None => self.usher.release(meeting, dropped),
            }
        }
    }

    /// `seen` are the numbers of the last pictures that `host` has had.
    fn answer(&mut self, host: u64, call: Call, seen: [u64; 2]) {
        match call {
            // If it has not had the last one, that is on its way; unless it has only just joined.
            Call::Picture { is_held }
                if [0, self.pictures[usize::from(is_held)]]
                    .contains(&seen[usize::from(is_held)]) =>
            {
                self.feed(Occasion::Picture { is_held })
            }
            Call::Picture { .. } => {}
            Call::Swap { meeting, took_us } => {
                self.barrier.arrive(host, meeting, took_us, monotonic_ns());
                self.close_meeting();
            }
        }
    }

    pub(super) fn answer_own_channels(&mut self) {
        self.usher.calls().for_each(|call| self.answer(HOME, call, self.pictures));
        if !self.has_guests() {
            self.usher.conduct(Duration::ZERO);
        }
    }

    /// Sends the last frame, and tells the mirrors that the run is over.
    pub(super) fn close(&mut self, reader: &Client) {
        self.is_closed = true;
        self.feed(Occasion::Frame(reader));
        self.guests.values().for_each(|guest| guest.outbox.close(None));
        let began = Instant::now();
        while began.elapsed() < FAREWELLS
            && self.guests.values().any(|guest| !guest.sender.is_finished())
        {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.usher.conduct(Duration::ZERO);
    }
}
