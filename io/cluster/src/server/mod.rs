//! Serves a bus to mirrors. The server is a client like any other, so the loop never waits for it.
//!
//! These threads share the hub:
//! - The connection's thread queues frames for the mirrors, and checks the time-outs.
//! - Zenoh's threads deliver the uplinks.
//! - One thread answers queries, which include the mirrors' requests to join.
//! - One thread answers the display channels of the backend's host.
//!
//! Each mirror also has a thread that sends its downlink, and that needs only the mirror's outbox.

mod barrier;
mod hub;
mod outbox;
mod proxies;
mod queries;
mod session;

use std::error::Error;
use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use hub::Hub;
use ironbird_bus::{BusName, Connection, Link};
use ironbird_io::Wiring;
use ironbird_io::cluster::{Config, HostTable};
use queries::QueryService;
use zenoh::pubsub::Subscriber;
use zenoh::sample::Locality;
use zenoh::{Session, Wait};

use crate::sync::lock;
use crate::wire::key;
use crate::zenoh_session::{ZenohSession, error_text};

/// How often the time-outs are checked, if frames are rarer than this. A host can be dropped from
/// the barrier this much too late.
const POLL_PERIOD: Duration = Duration::from_millis(10);
/// The longest wait for this host's channels, so that their thread can be stopped.
const DOORBELL_TIMEOUT: Duration = Duration::from_millis(100);

/// The connection for a scenario's `[cluster]` section.
pub struct Server {
    hub: Arc<Mutex<Hub>>,
    /// How often the mirrors are sent a frame.
    rate_hz: f64,
    is_stop_requested: Arc<AtomicBool>,
    threads: Vec<JoinHandle<()>>,
    _uplink_subscriber: Subscriber<()>,
    _session: ZenohSession,
}

impl Server {
    /// Starts to listen for mirrors. `bus` must be running.
    pub fn open(
        bus: &BusName,
        config: &Config,
        wiring: &Wiring,
        hosts: &HostTable,
    ) -> Result<Self, Box<dyn Error>> {
        let session = ZenohSession::for_server(config)?;
        let hub = Arc::new(Mutex::new(Hub::new(bus, config, wiring, hosts.clone())?));
        let mut doorbell = lock(&hub).doorbell();
        let uplink_subscriber = subscribe_to_uplinks(&session.handle, &config.name, &hub)?;
        let mut queries = QueryService::open(bus, config, &session.handle, hub.clone())?;

        let mut server = Self {
            hub: hub.clone(),
            rate_hz: config.rate_hz,
            is_stop_requested: Arc::default(),
            threads: Vec::new(),
            _uplink_subscriber: uplink_subscriber,
            _session: session,
        };
        server.spawn_repeating("cluster hub", move || queries.poll())?;
        server.spawn_repeating("cluster swaps", move || {
            doorbell.wait(DOORBELL_TIMEOUT);
            lock(&hub).answer_local_channels();
        })?;
        Ok(server)
    }

    /// Starts a thread that runs `step` over and over, until the server is dropped.
    fn spawn_repeating(
        &mut self,
        name: &str,
        mut step: impl FnMut() + Send + 'static,
    ) -> io::Result<()> {
        let is_stop_requested = self.is_stop_requested.clone();
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            while !is_stop_requested.load(Relaxed) {
                step();
            }
        })?;
        self.threads.push(thread);
        Ok(())
    }

    /// Moves what the hub has counted to the run's report.
    fn report_counts(&self, link: &mut Link) {
        let counts = lock(&self.hub).take_counts();
        for (name, amount) in counts {
            link.count_many(name, amount);
        }
    }
}

/// Has Zenoh hand the hub every packet that is published under `up/`.
fn subscribe_to_uplinks(
    session: &Session,
    cluster: &str,
    hub: &Arc<Mutex<Hub>>,
) -> Result<Subscriber<()>, String> {
    let weak_hub = Arc::downgrade(hub);
    session
        .declare_subscriber(key(cluster, "up/*"))
        .allowed_origin(Locality::Remote)
        .callback(move |sample| {
            let Some(hub) = weak_hub.upgrade() else { return };
            let key_parts = sample.key_expr().rsplit_once("/up/");
            let token = key_parts.and_then(|(_, token)| token.parse().ok());
            lock(&hub).receive(token, &sample.payload().to_bytes());
        })
        .wait()
        .map_err(|error| error_text(&error))
}

impl Connection for Server {
    fn start(&mut self, link: &mut Link) {
        link.client.set_rate(self.rate_hz);
    }

    fn turn(&mut self, link: &mut Link) {
        let has_mirrors = lock(&self.hub).has_sessions();
        if has_mirrors {
            let is_frame_due = link.client.wait(POLL_PERIOD);
            let mut hub = lock(&self.hub);
            if is_frame_due {
                hub.send_due_frame(&link.client);
            }
            hub.check_timeouts();
        } else {
            // With no mirror, the server does not wait for frames, which spares the loop the wakes.
            link.client.let_go();
            thread::sleep(POLL_PERIOD);
        }
        self.report_counts(link);
    }

    fn stop(&mut self, link: &mut Link) {
        lock(&self.hub).close(&link.client);
        self.report_counts(link);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_stop_requested.store(true, Relaxed);
        for thread in self.threads.drain(..) {
            // If a thread has panicked, it has said so already.
            let _ = thread.join();
        }
    }
}
