//! Clients that live in the backend's process, each on its own thread.

use std::any::Any;
use std::collections::BTreeMap;
use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tracing::warn;

use crate::{BusName, Client};

/// Small, because all that is mapped when the loop starts is locked in memory.
const STACK_BYTES: usize = 512 << 10;
/// A connection that takes longer than this to start or to stop does not hold up the run.
const PATIENCE: Duration = Duration::from_secs(2);
/// The pause before a restart doubles from the first to the last while failures go on.
const PAUSES: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(5));
const QUEUED_FUNCTIONS: usize = 256;

/// How often each named thing has happened.
pub type Counts = BTreeMap<&'static str, u64>;

/// Makes a connection: once for the start, and again after each panic.
pub type Factory = Box<dyn FnMut() -> Result<Box<dyn Connection>, Box<dyn Error>> + Send>;

/// Ties something outside, such as a device or a socket, to the bus.
pub trait Connection: Any + Send {
    /// Runs before the loop's first frame: the place to subscribe and to send starting positions.
    fn start(&mut self, _link: &mut Link) {}

    /// One round of work, called over and over. It should wait for something, for 0.1 s at most.
    /// Queued functions and the client's handlers run between turns.
    fn turn(&mut self, link: &mut Link);

    /// Runs after the loop's last frame.
    fn stop(&mut self, _link: &mut Link) {}
}

/// Rides along with a connection, on its thread, without being part of it.
pub trait Accessory: Send {
    /// Runs each time the connection has started.
    fn start(&mut self, link: &mut Link);

    /// Runs each time the connection is about to stop, or has panicked.
    fn stop(&mut self, _link: &mut Link) {}
}

type Function = Box<dyn FnOnce(&mut dyn Any, &mut Link) + Send>;

/// Queues functions for a connection's thread, from any other. It outlasts restarts.
#[derive(Clone)]
pub struct Remote(mpsc::SyncSender<Function>);

/// A function was not queued.
#[derive(Debug, thiserror::Error)]
#[error("the connection has ended, or has {QUEUED_FUNCTIONS} functions waiting already")]
#[non_exhaustive]
pub struct QueueError;

impl Remote {
    /// Runs `function` after the present turn, in order. It is given the connection, to downcast.
    pub fn run(
        &self,
        function: impl FnOnce(&mut dyn Any, &mut Link) + Send + 'static,
    ) -> Result<(), QueueError> {
        self.0.try_send(Box::new(function)).map_err(|_| QueueError)
    }
}

/// What a connection works with.
pub struct Link {
    /// Its seat on the bus.
    pub client: Client,
    remote: Remote,
    counts: Counts,
    refusal: Arc<OnceLock<String>>,
    shortfalls: Shortfalls,
}

/// What a connection was asked to do and has not done, by what each is about.
type Shortfalls = Arc<Mutex<BTreeMap<String, String>>>;

impl Link {
    /// Says that something which the scenario asks for has not been done or heard, so that the run
    /// does not pass. `subject` is what it is about, and `sentence` is for the report.
    pub fn fall_short(&self, subject: &str, sentence: &str) {
        let mut shortfalls = self.shortfalls.lock().unwrap_or_else(PoisonError::into_inner);
        shortfalls.insert(subject.into(), sentence.into());
    }

    /// Takes back what [`Self::fall_short`] has said of `subject`.
    pub fn make_good(&self, subject: &str) {
        self.shortfalls.lock().unwrap_or_else(PoisonError::into_inner).remove(subject);
    }

    /// Ends the run as one whose input is bad. It is for a section that cannot be honoured, where
    /// that shows only once the connection has started.
    pub fn refuse_run(&self, cause: &str) {
        self.refusal.get_or_init(|| cause.into());
    }

    /// Counts one more of `what` for the run's report, and returns how many there have been.
    pub fn count(&mut self, what: &'static str) -> u64 {
        self.count_many(what, 1)
    }

    /// The same, for `more` at once.
    pub fn count_many(&mut self, what: &'static str, more: u64) -> u64 {
        let count = self.counts.entry(what).or_default();
        *count += more;
        *count
    }

    /// A handle that other threads can queue functions with.
    pub fn remote(&self) -> Remote {
        self.remote.clone()
    }
}

/// The thread of one connection.
pub struct Worker {
    name: String,
    stop: Arc<AtomicBool>,
    counts: Arc<Mutex<Counts>>,
    refusal: Arc<OnceLock<String>>,
    shortfalls: Shortfalls,
    thread: JoinHandle<Counts>,
}

impl Worker {
    /// Takes a seat, starts the thread, and returns once the connection has started.
    pub fn spawn(
        name: &str,
        bus: &BusName,
        factory: Factory,
        accessories: Vec<Box<dyn Accessory>>,
    ) -> Result<Self, Box<dyn Error>> {
        let (sender, functions) = mpsc::sync_channel(QUEUED_FUNCTIONS);
        let (started, has_started) = mpsc::channel();
        let (name, stop) = (name.escape_debug().to_string(), Arc::new(AtomicBool::new(false)));
        let counts = Arc::<Mutex<Counts>>::default();
        let refusal = Arc::<OnceLock<String>>::default();
        let shortfalls = Shortfalls::default();
        let supervisor = Supervisor {
            shown_counts: counts.clone(),
            name: name.clone(),
            bus: bus.clone(),
            link: Link {
                client: Client::attach(bus)?,
                remote: Remote(sender),
                counts: Counts::new(),
                refusal: refusal.clone(),
                shortfalls: shortfalls.clone(),
            },
            factory,
            accessories,
            running_accessories: 0,
            functions,
            started: Some(started),
            stop: stop.clone(),
        };
        let builder = thread::Builder::new().name(name.clone()).stack_size(STACK_BYTES);
        let thread = builder.spawn(|| supervisor.run())?;
        let _ = has_started.recv_timeout(PATIENCE);
        Ok(Self { name, stop, counts, refusal, shortfalls, thread })
    }

    /// What the connection had counted after a recent turn.
    pub fn counts(&self) -> Counts {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Why the connection has refused the run, if it has.
    pub fn refusal(&self) -> Option<&str> {
        self.refusal.get().map(String::as_str)
    }

    /// What the connection has not done of what the scenario asks, a sentence each.
    pub fn shortfalls(&self) -> Vec<String> {
        self.shortfalls.lock().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }

    /// Asks the connection to stop after its present turn, without waiting for that.
    pub fn request_stop(&self) {
        self.stop.store(true, Relaxed);
        self.thread.thread().unpark();
    }

    /// Stops the connection, and gives its counts. One that is hung is left behind.
    pub fn finish(self) -> Counts {
        self.request_stop();
        let asked = Instant::now();
        while !self.thread.is_finished() {
            if asked.elapsed() > PATIENCE {
                warn!("connection `{}` did not stop", self.name);
                return Counts::from([("hung", 1)]);
            }
            thread::sleep(Duration::from_millis(1));
        }
        self.thread.join().unwrap_or_default()
    }
}

/// Keeps one connection running.
struct Supervisor {
    name: String,
    bus: BusName,
    link: Link,
    factory: Factory,
    accessories: Vec<Box<dyn Accessory>>,
    running_accessories: usize,
    shown_counts: Arc<Mutex<Counts>>,
    functions: mpsc::Receiver<Function>,
    /// Dropped once the first start is over.
    started: Option<mpsc::Sender<()>>,
    stop: Arc<AtomicBool>,
}

impl Supervisor {
    fn run(mut self) -> Counts {
        let mut pause = PAUSES.0;
        loop {
            let began = Instant::now();
            let why = match catch_unwind(AssertUnwindSafe(|| self.serve())) {
                Ok(Ok(())) => return self.link.counts,
                Ok(Err(error)) => format!("could not start: {error}"),
                Err(_) => "panicked".into(),
            };
            while catch_unwind(AssertUnwindSafe(|| self.stop_accessories())).is_err() {}
            self.started = None;
            self.link.count("failures");
            // A new seat: the loop lets go of the old one's controls, and its handlers go with it.
            if let Ok(client) = Client::attach(&self.bus) {
                self.link.client = client;
            }
            if began.elapsed() > PAUSES.1 {
                pause = PAUSES.0;
            }
            warn!("connection `{}` {why}; restarting it in {pause:?}", self.name);
            thread::park_timeout(pause);
            pause = PAUSES.1.min(pause * 2);
            if self.stop.load(Relaxed) {
                return self.link.counts;
            }
        }
    }

    /// One life of the connection.
    fn serve(&mut self) -> Result<(), Box<dyn Error>> {
        self.link.client.introduce(&self.name);
        let mut connection = (self.factory)()?;
        connection.start(&mut self.link);
        for accessory in &mut self.accessories {
            accessory.start(&mut self.link);
            self.running_accessories += 1;
        }
        self.started = None;
        while !self.stop.load(Relaxed) {
            connection.turn(&mut self.link);
            for function in self.functions.try_iter().take(QUEUED_FUNCTIONS) {
                function(&mut *connection, &mut self.link);
            }
            if self.link.client.dispatch().is_ok_and(|lost| lost > 0) {
                self.link.count("journal_gaps");
            }
            // A device's thread outranks whoever looks at these, and must not wait for it.
            if let Ok(mut shown) = self.shown_counts.try_lock()
                && *shown != self.link.counts
            {
                shown.clone_from(&self.link.counts);
            }
        }
        self.stop_accessories();
        connection.stop(&mut self.link);
        Ok(())
    }

    fn stop_accessories(&mut self) {
        while self.running_accessories > 0 {
            self.running_accessories -= 1;
            self.accessories[self.running_accessories].stop(&mut self.link);
        }
    }
}
