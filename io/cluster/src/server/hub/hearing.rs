//! Acts on what the mirrors send.

use std::time::Duration;

use ironbird_bus::replica::Tap;
use ironbird_bus::{ClientId, ClientName, Sample, monotonic_ns};
use ironbird_world::message::Outcome;
use ironbird_world::stage::Stage;

use super::Hub;
use crate::wire::{Down, News, Unfit, Up};

/// This host's channels keep step through the hub for this long after a mirror's have called.
const CONDUCTING: Duration = Duration::from_secs(1);

impl Hub {
    /// Something has been published under `up/`. `token` is the rest of its key, if that is a number.
    pub(in crate::server) fn hear(&mut self, token: Option<u64>, packet: &[u8]) {
        let heard_ns = monotonic_ns();
        let Some((token, guest)) =
            token.and_then(|token| Some((token, self.guests.get_mut(&token)?)))
        else {
            return self.count("rubbish");
        };
        match guest.stream.unpack(packet) {
            Ok(items) => {
                guest.heard_ns = heard_ns;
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
}
