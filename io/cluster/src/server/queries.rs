//! Serves the keys that any Zenoh program can use, all in JSON: the handshake, the state, and
//! values by path.

use std::borrow::Cow;
use std::error::Error;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use glam::DVec3;
use ironbird_bus::{BusName, Client, monotonic_ns};
use ironbird_io::cluster::Config;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::property::{POSE, pose_values};
use serde_json::{Map, Value, json};
use zenoh::bytes::Encoding;
use zenoh::pubsub::Publisher;
use zenoh::qos::{CongestionControl, Priority};
use zenoh::query::{Query, Queryable};
use zenoh::sample::Locality;
use zenoh::{Session, Wait};

use super::hub::Hub;
use crate::sync::lock;
use crate::wire::handshake::{Hello, HelloReply, Release};
use crate::wire::key;
use crate::zenoh_session::error_text;

const MAX_QUEUED_QUERIES: usize = 128;
const MAX_QUERY_BYTES: usize = 4096;
const MAX_PATTERNS: usize = 64;
/// The longest that one poll waits, so that the thread can be stopped.
const MAX_WAIT: Duration = Duration::from_millis(100);

/// The keys that take queries.
#[derive(Clone, Copy)]
enum Topic {
    Hello,
    Values,
}

impl Topic {
    /// The last level of the key.
    fn name(self) -> &'static str {
        match self {
            Self::Hello => "hello",
            Self::Values => "values",
        }
    }
}

/// A query on its way from Zenoh's thread to the one that answers it.
struct QueuedQuery {
    topic: Topic,
    query: Query,
}

pub(super) struct QueryService {
    cluster: String,
    client: Client,
    hub: Arc<Mutex<Hub>>,
    queries: Receiver<QueuedQuery>,
    state_publisher: Publisher<'static>,
    state_period: Duration,
    state_due: Instant,
    _queryables: Vec<Queryable<()>>,
}

impl QueryService {
    pub(super) fn open(
        bus: &BusName,
        config: &Config,
        session: &Session,
        hub: Arc<Mutex<Hub>>,
    ) -> Result<Self, Box<dyn Error>> {
        let (queue, queries) = mpsc::sync_channel(MAX_QUEUED_QUERIES);
        let mut queryables = Vec::new();
        for topic in [Topic::Hello, Topic::Values] {
            queryables.push(declare_queryable(session, &config.name, topic, queue.clone(), &hub)?);
        }
        let state_publisher = session
            .declare_publisher(key(&config.name, "state"))
            // Without this, the server's own subscription would count as a reader.
            .allowed_destination(Locality::Remote)
            .encoding(Encoding::APPLICATION_JSON)
            .congestion_control(CongestionControl::Drop)
            .priority(Priority::DataLow)
            .wait()
            .map_err(|error| error_text(&error))?;
        let mut client = Client::attach(bus)?;
        client.introduce("cluster");
        Ok(Self {
            cluster: config.name.clone(),
            client,
            hub,
            queries,
            state_publisher,
            state_period: Duration::from_secs_f64(1.0 / config.state_hz),
            state_due: Instant::now(),
            _queryables: queryables,
        })
    }

    /// Waits for one query and answers it, and publishes the state if that is due.
    pub(super) fn poll(&mut self) {
        let timeout = self.state_due.saturating_duration_since(Instant::now()).min(MAX_WAIT);
        if let Ok(QueuedQuery { topic, query }) = self.queries.recv_timeout(timeout) {
            self.answer(topic, &query);
        }
        if Instant::now() >= self.state_due {
            self.state_due = Instant::now().max(self.state_due + self.state_period);
            self.publish_state();
        }
        self.client.let_go();
    }

    fn publish_state(&mut self) {
        let status = self.state_publisher.matching_status().wait();
        let has_subscribers = status.is_ok_and(|status| status.matching());
        if has_subscribers && let Some(state) = self.read_state() {
            // A state that is lost is made good by the next one.
            let _ = self.state_publisher.put(state.to_string()).wait();
        }
    }

    fn read_state(&mut self) -> Option<Value> {
        let directory = self.client.directory().ok()?;
        let frame = self.client.frame().ok()?;
        let entities: Map<_, _> = frame
            .present_entities()
            .map(|entity| (entity.name.to_string(), entity_json(entity)))
            .collect();
        let sim_value = |name| {
            let property = directory.of(EntityId::SIM, name)?;
            Some(property.info.to_json(frame.value(property)?))
        };
        Some(json!({
            "frame": sim_value("frame"),
            "time_s": sim_value("time_s"),
            "frozen": sim_value("frozen"),
            "entities": entities,
        }))
    }

    fn answer(&self, topic: Topic, query: &Query) {
        let answer = payload_text(query).and_then(|text| match topic {
            Topic::Hello => self.answer_hello(&text, query),
            Topic::Values => self.answer_values(&text),
        });
        // If the reply cannot be sent, there is nobody left to tell.
        let _ = match answer {
            Some(answer) => query
                .reply(key(&self.cluster, topic.name()), answer.to_string())
                .encoding(Encoding::APPLICATION_JSON)
                .wait(),
            None => {
                lock(&self.hub).count_malformed();
                query.reply_err(format!("that is no question for `{}`", topic.name())).wait()
            }
        };
    }

    /// Admits the mirror that `text` is the hello of. An empty query asks only for the release.
    fn answer_hello(&self, text: &str, query: &Query) -> Option<Value> {
        let mut reply = HelloReply {
            release: Release::ours(),
            refusal: None,
            name_holder_seen_ns: None,
            now_ns: 0,
        };
        if !text.is_empty() {
            let hello: Hello = serde_json::from_str(text).ok()?;
            let mut hub = lock(&self.hub);
            reply.refusal = hub.admit(&hello, query).err();
            reply.name_holder_seen_ns = hub.name_holder_seen_ns(&hello);
        }
        reply.now_ns = monotonic_ns();
        serde_json::to_value(reply).ok()
    }

    /// Gives the values that match the patterns in `text`, which are separated by white space.
    fn answer_values(&self, text: &str) -> Option<Value> {
        let mut patterns: Vec<_> = text.split_whitespace().collect();
        if patterns.len() > MAX_PATTERNS {
            return None;
        }
        if patterns.is_empty() {
            patterns.push("sim.*");
        }
        self.client.values(&patterns).ok().map(Value::from)
    }
}

/// Has Zenoh put the queries for `topic` in `queue`. Those that find it full are counted.
fn declare_queryable(
    session: &Session,
    cluster: &str,
    topic: Topic,
    queue: SyncSender<QueuedQuery>,
    hub: &Arc<Mutex<Hub>>,
) -> Result<Queryable<()>, String> {
    let weak_hub = Arc::downgrade(hub);
    session
        .declare_queryable(key(cluster, topic.name()))
        .callback(move |query| {
            if queue.try_send(QueuedQuery { topic, query }).is_err()
                && let Some(hub) = weak_hub.upgrade()
            {
                lock(&hub).count("queries_dropped");
            }
        })
        .wait()
        .map_err(|error| error_text(&error))
}

/// The text of a query, which is empty if it has no payload. Returns `None` if the payload is too
/// long or is not UTF-8.
fn payload_text(query: &Query) -> Option<Cow<'_, str>> {
    let Some(payload) = query.payload() else { return Some("".into()) };
    if payload.len() > MAX_QUERY_BYTES {
        return None;
    }
    payload.try_to_string().ok()
}

/// An entity as the state shows it: its id, kind, pose and velocity.
fn entity_json(entity: &EntityState) -> Value {
    let mut fields = json!({ "id": entity.id.0, "kind": entity.kind().name() });
    for (property, value) in POSE.iter().zip(pose_values(entity)) {
        fields[property.name] = value.into();
    }
    let (position, _attitude) = entity.pose();
    let ned_from_ecef = position.ecef_from_ned().inverse();
    let velocity_ned_mps = ned_from_ecef * DVec3::from(entity.velocity_ecef_mps);
    fields["velocity_ned_mps"] = json!(velocity_ned_mps.to_array());
    fields
}
