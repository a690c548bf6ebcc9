//! Serves a bus to mirrors. It is a client like any other, so the loop never waits for it.

mod barrier;
mod desk;
mod guest;
mod hub;
mod outbox;

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use desk::Desk;
use hub::Hub;
use ironbird_bus::{BusName, Connection, Link};
use ironbird_io::Wiring;
use ironbird_io::cluster::{Config, Roster};
use zenoh::Wait;
use zenoh::pubsub::Subscriber;
use zenoh::sample::Locality;

use super::session::{Open, reason};
use super::{lock, wire};

/// How late a host can be dropped from the barrier, if frames are rarer than this.
const TURN: Duration = Duration::from_millis(10);

/// What a thread does over and over.
type Chore = Box<dyn FnMut() + Send>;

/// The connection of `[cluster]`.
pub struct Server {
    hub: Arc<Mutex<Hub>>,
    rate_hz: f64,
    stop: Arc<AtomicBool>,
    threads: Vec<JoinHandle<()>>,
    _subscriber: Subscriber<()>,
    _session: Open,
}

impl Server {
    /// Starts to listen. `bus` must be running.
    pub fn open(
        bus: &BusName,
        config: &Config,
        wiring: &Wiring,
        roster: &Roster,
    ) -> Result<Self, Box<dyn Error>> {
        let session = Open::for_server(config)?;
        let (hub, mut bell) = Hub::new(bus, (config, wiring), roster.clone())?;
        let (hub, stop) = (Arc::new(Mutex::new(hub)), Arc::new(AtomicBool::new(false)));
        let hearing = Arc::downgrade(&hub);
        let subscriber = session
            .0
            .declare_subscriber(wire::key(&config.name, "up/*"))
            .allowed_origin(Locality::Remote)
            .callback(move |sample| {
                let token =
                    sample.key_expr().rsplit_once("/up/").and_then(|(_, token)| token.parse().ok());
                hearing
                    .upgrade()
                    .inspect(|hub| lock(hub).hear(token, &sample.payload().to_bytes()));
            });
        let subscriber = subscriber.wait().map_err(|why| reason(&why))?;
        let mut desk = Desk::open(bus, config, &session.0, hub.clone())?;
        let ushered = hub.clone();
        let chores: [(&str, Chore); 2] = [
            ("cluster desk", Box::new(move || desk.turn())),
            (
                "cluster usher",
                Box::new(move || {
                    bell.wait(10 * TURN);
                    lock(&ushered).answer_own_channels();
                }),
            ),
        ];
        let mut server = Self {
            hub,
            rate_hz: config.rate_hz,
            stop,
            threads: Vec::new(),
            _subscriber: subscriber,
            _session: session,
        };
        for (name, mut chore) in chores {
            let stop = server.stop.clone();
            server.threads.push(thread::Builder::new().name(name.into()).spawn(move || {
                while !stop.load(Relaxed) {
                    chore();
                }
            })?);
        }
        Ok(server)
    }

    fn hand_in_counts(&self, link: &mut Link) {
        std::mem::take(&mut lock(&self.hub).counts)
            .into_iter()
            .for_each(|(what, more)| _ = link.count_many(what, more));
    }
}

impl Connection for Server {
    fn start(&mut self, link: &mut Link) {
        link.client.set_rate(self.rate_hz);
    }

    fn turn(&mut self, link: &mut Link) {
        // With no mirror, the loop is spared the wakes.
        let is_watched = lock(&self.hub).has_guests();

        if is_watched {
            let is_new = link.client.wait(TURN);
            lock(&self.hub).turn(is_new.then_some(&link.client));
        } else {
            link.client.let_go();
            thread::sleep(TURN);
        }
        self.hand_in_counts(link);
    }

    fn stop(&mut self, link: &mut Link) {
        lock(&self.hub).close(&link.client);
        self.hand_in_counts(link);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}
