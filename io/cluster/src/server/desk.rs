//! The keys that any Zenoh program can use, all in JSON: the greeting, the state, and values by path.

use std::error::Error;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ironbird_bus::{BusName, Client, monotonic_ns};
use ironbird_io::cluster::Config;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::property::{POSE, pose_values};
use serde_json::{Value, json};
use zenoh::bytes::Encoding;
use zenoh::pubsub::Publisher;
use zenoh::qos::{CongestionControl, Priority};
use zenoh::query::{Query, Queryable};
use zenoh::sample::Locality;
use zenoh::{Session, Wait};

use super::hub::Hub;
use crate::lock;
use crate::session::reason;
use crate::wire::{self, Edition, Greeting, Hello};

const QUEUED_QUERIES: usize = 128;
const MOST_QUERY_BYTES: usize = 4096;
const MOST_PATTERNS: usize = 64;
const LONGEST_TURN: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
enum Asked {
    Hello,
    Values,
}

pub(super) struct Desk {
    name: String,
    client: Client,
    hub: Arc<Mutex<Hub>>,
    queries: Receiver<(Asked, Query)>,
    state: Publisher<'static>,
    period: Duration,
    due: Instant,
    _queryables: Vec<Queryable<()>>,
}

fn describe(entity: &EntityState) -> Value {
    let mut own = json!({ "id": entity.id.0, "kind": entity.kind().name() });
    POSE.iter().zip(pose_values(entity)).for_each(|((name, ..), value)| own[name] = value.into());
    own["velocity_ned_mps"] = json!(
        (entity.pose().0.ecef_from_ned().inverse() * glam::DVec3::from(entity.velocity_ecef_mps))
            .to_array()
    );
    own
}

impl Desk {
    pub(super) fn open(
        bus: &BusName,
        config: &Config,
        session: &Session,
        hub: Arc<Mutex<Hub>>,
    ) -> Result<Self, Box<dyn Error>> {
        let (sender, queries) = mpsc::sync_channel(QUEUED_QUERIES);
        let declare = |(what, asked)| {
            let (sender, hub) = (sender.clone(), Arc::downgrade(&hub));
            session
                .declare_queryable(wire::key(&config.name, what))
                .callback(move |query| {
                    if sender.try_send((asked, query)).is_err() {
                        hub.upgrade().inspect(|hub| lock(hub).count("queries_dropped"));
                    }
                })
                .wait()
        };
        let queryables = [("hello", Asked::Hello), ("values", Asked::Values)]
            .into_iter()
            .map(declare)
            .collect::<Result<_, _>>();
        let state = session
            .declare_publisher(wire::key(&config.name, "state"))
            // Or the server's own subscription would count as a reader.
            .allowed_destination(Locality::Remote)
            .encoding(Encoding::APPLICATION_JSON);
        let state =
            state.congestion_control(CongestionControl::Drop).priority(Priority::DataLow).wait();
        let mut client = Client::attach(bus)?;
        client.introduce("cluster");
        Ok(Self {
            name: config.name.clone(),
            client,
            hub,
            queries,
            state: state.map_err(|why| reason(&why))?,
            period: Duration::from_secs_f64(1.0 / config.state_hz),
            due: Instant::now(),
            _queryables: queryables.map_err(|why| reason(&why))?,
        })
    }

    pub(super) fn turn(&mut self) {
        if let Ok((asked, query)) = self
            .queries
            .recv_timeout(self.due.saturating_duration_since(Instant::now()).min(LONGEST_TURN))
        {
            self.reply(asked, &query);
        }
        if Instant::now() >= self.due {
            self.due = Instant::now().max(self.due + self.period);
            if self.state.matching_status().wait().is_ok_and(|status| status.matching()) {
                self.state().map(|state| self.state.put(state.to_string()).wait());
            }
        }
        self.client.let_go();
    }

    fn state(&mut self) -> Option<Value> {
        let (directory, frame) = (self.client.directory().ok()?, self.client.frame().ok()?);
        let entities: serde_json::Map<_, _> = frame
            .entities
            .iter()
            .map(|entity| (entity.name.to_string(), describe(entity)))
            .collect();
        let [number, time_s, frozen] = ["frame", "time_s", "frozen"].map(|name| {
            let property = directory.of(EntityId::SIM, name)?;
            Some(property.info.to_json(frame.value(property)?))
        });
        Some(json!({ "frame": number, "time_s": time_s, "frozen": frozen, "entities": entities }))
    }

    fn reply(&mut self, asked: Asked, query: &Query) {
        let question = query.payload().map_or(Some("".into()), |own| {
            (own.len() <= MOST_QUERY_BYTES).then(|| own.try_to_string().ok())?
        });
        let (what, answer) = match asked {
            Asked::Hello => ("hello", question.and_then(|text| self.greet(&text, query))),
            Asked::Values => ("values", question.and_then(|text| self.values(&text))),
        };
        let _ = match answer {
            Some(answer) => query
                .reply(wire::key(&self.name, what), answer.to_string())
                .encoding(Encoding::APPLICATION_JSON)
                .wait(),
            None => {
                lock(&self.hub).count("rubbish");
                query.reply_err(format!("that is no question for `{what}`")).wait()
            }
        };
    }

    fn greet(&self, text: &str, query: &Query) -> Option<Value> {
        let hello: Option<Hello> = Some(text)
            .filter(|text| !text.is_empty())
            .map(serde_json::from_str)
            .transpose()
            .ok()?;
        let mut greeting =
            Greeting { edition: Edition::ours(), refused: None, holder_heard_ns: None, now_ns: 0 };
        if let Some(hello) = hello {
            let mut hub = lock(&self.hub);
            greeting.refused = hub.greet(&hello, query).err();
            greeting.holder_heard_ns = hub.holder_heard_ns(&hello);
        }
        greeting.now_ns = monotonic_ns();
        serde_json::to_value(greeting).ok()
    }

    fn values(&self, text: &str) -> Option<Value> {
        let patterns: Vec<_> = text.split_whitespace().collect();
        let patterns = if patterns.is_empty() { &["sim.*"][..] } else { &patterns };
        (patterns.len() <= MOST_PATTERNS)
            .then(|| self.client.values(patterns).ok().map(Value::from))?
    }
}
