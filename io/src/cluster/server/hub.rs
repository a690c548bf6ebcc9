//! All that the server's threads share: the mirrors, and what they are sent. Nothing here waits.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::{Duration, Instant};

use ironbird_bus::replica::{Bell, Call, Tap, Usher};
use ironbird_bus::{BusName, Client, ClientId, ClientName, Counts, Sample, monotonic_ns};
use ironbird_world::message::Outcome;
use ironbird_world::stage::Stage;
use tracing::{info, warn};
use zenoh::Session;

use super::Roster;
use super::barrier::Barrier;
use super::guest::{Guest, Proxies};
use super::outbox::Outbox;
use crate::Wiring;
use crate::cluster::wire::{self, Down, Edition, Frame, Hello, News, Stream, Unfit, Up, Welcome};
use crate::cluster::{Config, check_name};

const MOST_GUESTS: usize = 64;
/// Of messages that a mirror has not taken. It has room for a snapshot of the largest swarm.
const MOST_BACKLOG_BYTES: usize = 64 << 20;
/// For a new mirror to build its bus in.
const GRACE_NS: u64 = 10_000_000_000;
/// This host's channels keep step through the hub for this long after a mirror's have called.
const CONDUCTING: Duration = Duration::from_secs(1);
const FAREWELLS: Duration = Duration::from_millis(300);
/// The backend's own host, at the barrier. No mirror has this token.
const HOME: u64 = 0;
/// The report counts them all.
const REFUSALS_SHOWN: u32 = 20;

pub(super) struct Hub {
    config: Config,
    bus: BusName,
    session: Session,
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
    pub(super) counts: Counts,
}

impl Hub {
    pub(super) fn new(
        bus: &BusName,
        (config, wiring): (&Config, &Wiring),
        session: Session,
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
                session,
                roster,
                welcome,
                tap: None,
                usher,
                barrier,
                pictures,
                guests,
                refusals: 0,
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

    /// Takes in a mirror, or says why not.
    pub(super) fn greet(&mut self, hello: &Hello) -> Result<(), String> {
        self.admit(hello).inspect_err(|why| {
            self.count("refused");
            self.refusals = self.refusals.saturating_add(1);
            if self.refusals <= REFUSALS_SHOWN {
                warn!(
                    "mirror `{}` is refused: {why}",
                    ClientName::clipped(&hello.host).as_str().escape_debug()
                );
            }
        })
    }

    fn admit(&mut self, Hello { edition, host, token, mark }: &Hello) -> Result<(), String> {
        if *edition != Edition::ours() {
            return Err(format!("it is {edition}, and the backend is {}", Edition::ours()));
        } else if self.guests.len() >= MOST_GUESTS {
            return Err(format!("the backend has {MOST_GUESTS} mirrors already"));
        } else if *token == HOME || self.guests.contains_key(token) || check_name(host).is_err() {
            return Err("its token or its host's name is not valid".into());
        } else if self.tap.is_none() {
            self.tap = Some(Tap::new(self.usher.client(false)).map_err(|why| why.to_string())?);
        }
        let (has_control, stream) = (self.config.grants_control(host), Stream::new(*mark));
        let key = wire::key(&self.config.name, format_args!("down/{token}"));
        let (outbox, sender) =
            Outbox::open(self.session.clone(), key, stream).map_err(|why| why.to_string())?;
        outbox.remark(Down::Welcome(Box::new(Welcome { has_control, ..self.welcome.clone() })));
        let expires_ns = monotonic_ns() + self.welcome.timeout_ns + GRACE_NS;
        let guest = Guest {
            host: host.clone(),
            has_control,
            stream,
            outbox,
            sender,
            expires_ns,
            news: Vec::new(),
            settings_taken: 0,
            proxies: Proxies::default(),
        };
        self.guests.insert(*token, guest);
        self.roster.note(host, |own| {
            (own.present, own.control, own.joins) = (true, has_control, own.joins + 1)
        });
        info!(
            "mirror `{host}` has joined, {}",
            if has_control { "with control" } else { "to watch" }
        );
        Ok(())
    }

    /// `why` is for one that has not left of its own accord. Its seats go, and with them its controls.
    fn dismiss(&mut self, token: u64, why: Option<&str>) {
        let Some(Guest { host, outbox, .. }) = self.guests.remove(&token) else { return };
        let (is_present, [frames, bytes]) =
            (self.guests.values().any(|own| own.host == host), outbox.take_sent());
        self.roster.note(&host, |own| {
            (own.present, own.losses) = (is_present, own.losses + u64::from(why.is_some()));
            (own.frames, own.bytes) = (own.frames + frames, own.bytes + bytes);
        });
        why.map_or_else(
            || info!("mirror `{host}` has left"),
            |why| warn!("mirror `{host}` is lost: {why}"),
        );
        outbox.close(Some(why.unwrap_or_default().into()));
        self.barrier.forget(token);
        self.tap.take_if(|_| self.guests.is_empty());
    }

    /// Gives every mirror the newest frame, as `reader` finds it; with none, as that group's next picture.
    fn feed(&mut self, reader: Result<&Client, bool>) {
        let Self { tap: Some(tap), usher, guests, pictures, .. } = self else { return };
        let (mut is_lapped, mut cues) = (false, [None; 2]);
        let client = reader.unwrap_or_else(|is_held| usher.client(is_held));
        let image = tap.image(client, |entry| {
            is_lapped |= entry.lost > 0;
            guests.values_mut().for_each(|guest| {
                guest
                    .news
                    .extend(guest.proxies.news(&entry, client).map(|news| (entry.frame, news)))
            });
        });
        let Ok(image) = image else { return };
        if let Err(is_held) = reader {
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
        reader.inspect(|reader| self.feed(Ok(reader)));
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
                self.feed(Err(is_held))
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

    /// Something has been published on one of the cluster's keys. `token` is in a mirror's.
    pub(super) fn hear(&mut self, token: Option<u64>, packet: &[u8]) {
        let heard_ns = monotonic_ns();
        let Some((token, guest)) =
            token.and_then(|token| Some((token, self.guests.get_mut(&token)?)))
        else {
            return self.count("rubbish");
        };
        match guest.stream.unpack(packet) {
            Ok(items) => {
                guest.expires_ns = heard_ns + self.welcome.timeout_ns;
                items.into_iter().for_each(|item| self.obey(token, item, heard_ns));
            }
            Err(Unfit::Rubbish) => self.count("rubbish"),
            Err(Unfit::Broken) => self.dismiss(token, Some("part of what it sent is missing")),
        }
    }

    fn obey(&mut self, token: u64, item: Up, heard_ns: u64) {
        let Some(guest) = self.guests.get_mut(&token) else { return };
        let titled = |name: &str| {
            ClientName::clipped(&format!(
                "{}@{}",
                &name[..name.floor_char_boundary(size_of::<ClientName>() - 1 - guest.host.len())],
                guest.host
            ))
        };
        match item {
            Up::Taken => guest.outbox.acknowledged(),
            Up::Message { number, sender, name, read_ns, message } => {
                let (own, read_ns) =
                    ((ClientId::from_bits(sender), titled(&name)), read_ns.min(heard_ns));
                let relayed = match guest.has_control {
                    true => guest.proxies.relay(
                        &self.bus,
                        (own.0, own.1.as_str()),
                        number,
                        read_ns,
                        &message,
                    ),
                    false => Err(Outcome::WatchOnly),
                };
                if let Err(refusal) = relayed {
                    guest.news.push((
                        0,
                        News::Consumed {
                            sender,
                            read_ns,
                            outcome: refusal as u8,
                            message,
                            number: Some(number),
                        },
                    ));
                    self.count(refusal.name());
                }
            }
            Up::Left(sender) => guest.proxies.leave(ClientId::from_bits(sender)),
            Up::Setting(block, value) => {
                guest.settings_taken += 1;
                if !(guest.has_control
                    && Tap::relay_setting(self.usher.client(false), block, &value))
                {
                    self.count("settings_refused");
                }
            }
            Up::Ping { asked_ns, clock } => {
                guest.outbox.remark(Down::Pong { asked_ns, heard_ns, answered_ns: 0 });
                let [frames, bytes] = guest.outbox.take_sent();
                self.roster.note(&guest.host, |own| {
                    (own.clock_offset_us, own.clock_uncertainty_us) =
                        (clock.offset_ns as f64 / 1e3, clock.uncertainty_ns as f64 / 1e3);
                    (own.frames, own.bytes) = (own.frames + frames, own.bytes + bytes);
                });
            }
            Up::Call(call, seen) => {
                self.usher.conduct(CONDUCTING);
                self.answer(token, call, seen);
            }
            Up::Samples { client, stage, times_ns, uncertainty_ns } => {
                // A mirror times its outputs, and has no say in the loop's own figures.
                let Some(&stage) = Stage::ALL.get(stage).filter(|own| !own.is_timed_by_loop())
                else {
                    return self.count("rubbish");
                };
                let (name, clerk) = (titled(&client), self.usher.client(false));
                for [began_ns, duration_ns] in times_ns {
                    Tap::relay_sample(
                        clerk,
                        Sample::new(name.as_str(), stage, began_ns, duration_ns),
                    );
                }
                self.roster.note(&guest.host, |own| {
                    own.latency_uncertainty_us =
                        own.latency_uncertainty_us.max(uncertainty_ns as f64 / 1e3)
                });
            }
            Up::Farewell => self.dismiss(token, None),
        }
    }

    /// Sends the last frame, and tells the mirrors that the run is over.
    pub(super) fn close(&mut self, reader: &Client) {
        self.feed(Ok(reader));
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
