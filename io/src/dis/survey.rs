//! Who is out there and what was ignored: as a run has it, or as heard on a port without one.

use std::collections::BTreeMap;
use std::time::Duration;

use ironbird_bus::{Client, FrameError, monotonic_ns};
use ironbird_world::Text;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::SetAttribute;
use ironbird_world::remote::name_of;
use ironbird_world::store::Datum;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::receiver::Receiver;
use super::{Config, Tally, count_overflows, read};
use crate::udp::{self, Listener};

/// Of types and exercises, a run shows the commonest.
const MOST_NUMBERS: usize = 24;
const MOST_ENTITIES: usize = 20_000;

/// One remote entity.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Seen {
    /// `dis-SITE-APPLICATION-ENTITY`.
    pub name: String,
    /// Printable ASCII.
    pub marking: String,
    /// Kind, domain, country, category, subcategory, specific and extra.
    pub dis_type: Vec<u16>,
    /// 1 is friendly, 2 opposing and 3 neutral.
    pub force: u8,
    /// Geodetic.
    pub latitude_deg: f64,
    /// East is positive.
    pub longitude_deg: f64,
    /// Above the ellipsoid.
    pub altitude_m: f64,
    /// True.
    pub heading_deg: f64,
    /// Relative to the Earth.
    pub speed_mps: f64,
    /// Its sender's address, which a run does not keep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// The state of an exercise.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Survey {
    /// In the order of their ids on the bus, or else of their addresses.
    pub entities: Vec<Seen>,
    /// What became of the PDUs.
    #[serde(flatten)]
    pub tally: Tally,
    /// The first few clashes of ids, in words.
    pub clashes: Vec<String>,
}

impl Seen {
    fn of(entity: &EntityState, force: u8, source: Option<String>) -> Self {
        let (place, attitude) = entity.pose();
        Self {
            name: entity.name.to_string(),
            marking: if entity.display_name == entity.name {
                String::new()
            } else {
                entity.display_name.to_string()
            },
            dis_type: entity.dis_type[..7].into(),
            force,
            latitude_deg: place.latitude_rad.to_degrees(),
            longitude_deg: place.longitude_rad.to_degrees(),
            altitude_m: place.altitude_m,
            heading_deg: attitude.heading_deg(),
            speed_mps: glam::DVec3::from(entity.velocity_ecef_mps).length(),
            source,
        }
    }
}

impl Survey {
    pub(super) fn counts_of(receiver: &Receiver) -> Self {
        Self {
            entities: Vec::new(),
            tally: receiver.tally.clone(),
            clashes: receiver.clashes.clone(),
        }
    }

    fn attributes(&self) -> Vec<(String, Value)> {
        let commonest = |counts: &BTreeMap<u8, u64>| {
            let mut counts: Vec<_> = counts.iter().collect();
            counts.sort_by_key(|own| std::cmp::Reverse(own.1));
            json!(counts.into_iter().take(MOST_NUMBERS).collect::<BTreeMap<_, _>>())
        };
        let Tally { accepted, ignored, unknown_types, other_exercises } = &self.tally;
        let counts = [
            ("accepted", json!(accepted)),
            ("ignored", json!(ignored)),
            ("unknown_types", commonest(unknown_types)),
            ("other_exercises", commonest(other_exercises)),
        ];
        let clashes = (1..)
            .zip(&self.clashes)
            .map(|(number, text)| (format!("dis.clash.{number}"), json!(text)));
        counts
            .into_iter()
            .map(|(key, value)| (format!("dis.{key}"), value))
            .chain(clashes)
            .collect()
    }

    /// Sets those of the run's attributes that differ from `published`, which is `None` at first.
    pub(super) fn publish(self, published: &mut Option<Self>, client: &Client) {
        let before = published.as_ref().map(Self::attributes).unwrap_or_default();
        let send = |(key, value): &(String, Value)| {
            client.has_room()
                && client
                    .send(&SetAttribute {
                        key: Text::clipped(key),
                        value: Datum::from_json(value).ok(),
                    })
                    .is_ok()
        };
        if self.attributes().iter().filter(|own| !before.contains(own)).all(send) {
            *published = Some(self);
        }
    }

    /// Of the run that `client` is attached to; `None` if that does not listen to DIS.
    pub fn of_run(client: &mut Client) -> Result<Option<Self>, FrameError> {
        let own = client.entries().filter(|entry| entry.entity == EntityId::SIM);
        let own: Map<_, _> = own
            .filter_map(|entry| {
                Some((entry.key.as_str().strip_prefix("dis.")?.to_owned(), entry.value.to_json()))
            })
            .collect();
        let clashes = own
            .iter()
            .filter(|(key, _)| key.starts_with("clash."))
            .filter_map(|(_, text)| Some(text.as_str()?.into()))
            .collect();
        let (directory, frame) = (client.directory()?, client.frame()?);
        let seen = |entity: &EntityState| {
            let force = directory.of(entity.id, "dis.force").and_then(|force| frame.value(force));
            Seen::of(entity, force.unwrap_or(0.0) as u8, None)
        };
        let entities: Vec<_> =
            frame.entities.iter().filter(|entity| entity.id.is_remote()).map(seen).collect();
        let is_listening = own.contains_key("accepted") || !entities.is_empty();
        Ok(is_listening.then(|| Self {
            entities,
            tally: serde_json::from_value(own.into()).unwrap_or_default(),
            clashes,
        }))
    }
}

/// Listens to every exercise on a port, and sends nothing.
pub struct Surveyor {
    config: Config,
    listener: Listener,
    receiver: Receiver,
}

impl Surveyor {
    /// The arguments are as the keys `dis.listen` and `dis.interface`.
    pub fn open(listen: &str, interface: Option<&str>) -> Result<Self, String> {
        let at = udp::address("listen", listen).map_err(|error| error.message)?;
        let listener =
            Listener::open(at, interface).map_err(|why| format!("cannot listen on {at}: {why}"))?;
        Ok(Self {
            config: Config { exercise: 0, ..Config::default() },
            listener,
            receiver: Receiver::new(MOST_ENTITIES),
        })
    }

    /// Takes in what comes for this long.
    pub fn listen(&mut self, duration: Duration) {
        let (until_ns, mut buffer) =
            (monotonic_ns() + duration.as_nanos() as u64, vec![0; 1 << 16]);
        while let Some(left_ns) = until_ns.checked_sub(monotonic_ns()) {
            if self.listener.wait(Duration::from_nanos(left_ns)) {
                read(&self.listener, &mut buffer, &mut self.receiver, &self.config);
            }
        }
        self.receiver.roster.sweep(until_ns);
        count_overflows(&self.listener, &mut self.receiver);
    }

    /// As things stand.
    pub fn survey(&self) -> Survey {
        let present: BTreeMap<_, _> =
            self.receiver.roster.known.iter().filter(|(_, own)| !own.has_left()).collect();
        let seen = present.into_iter().map(|(&address, own)| {
            let mut entity = EntityState { name: name_of(address), ..EntityState::default() };
            own.report.describe(&mut entity);
            own.report.path().at(own.silent_s(monotonic_ns())).put_in(&mut entity);
            Seen::of(&entity, own.report.force, Some(own.source.to_string()))
        });
        Survey { entities: seen.collect(), ..Survey::counts_of(&self.receiver) }
    }
}
