//! Carries out the operator's requests on a thread of its own, so that the window never waits for
//! the loop.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::time::Duration;

use ironbird_bus::{BusName, Client};
use ironbird_world::settings::Camera;
use serde_json::Value;

use crate::scene::attached_client;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_QUEUED_REQUESTS: usize = 32;

/// A function that saves the state of a bus to a file or restores it, or says why it could not.
type SnapshotFunction = fn(&BusName, &Path) -> Result<(), String>;

/// The functions with which the station saves snapshots to files and restores them.
#[derive(Clone, Copy)]
pub struct SnapshotFiles {
    /// Saves a snapshot. It must not overwrite a file.
    pub save: SnapshotFunction,
    /// Restores a snapshot that was saved.
    pub restore: SnapshotFunction,
}

/// What the operator is told of a request. The text of a success is often empty.
type Outcome = Result<String, String>;
type Request = Box<dyn FnOnce(&Client) -> Outcome + Send>;

pub(super) struct Requests {
    bus: BusName,
    files: SnapshotFiles,
    queue: SyncSender<Request>,
    outcomes: Receiver<Outcome>,
    last_outcome: Outcome,
}

impl Requests {
    pub(super) fn new(bus: &BusName, files: SnapshotFiles) -> Self {
        let (queue, queued_requests) = mpsc::sync_channel(MAX_QUEUED_REQUESTS);
        let (outcome_sender, outcomes) = mpsc::channel();
        let thread_bus = bus.clone();
        std::thread::spawn(move || serve(&thread_bus, queued_requests, &outcome_sender));
        Self { bus: bus.clone(), files, queue, outcomes, last_outcome: Ok(String::new()) }
    }

    /// Writes the property at `path`.
    pub(super) fn set(&mut self, path: &str, value: impl Into<Value>) {
        let path = path.to_string();
        let value = value.into();
        self.enqueue(move |client| quiet_outcome(client.set(&path, value, ANSWER_TIMEOUT)));
    }

    /// Sends a message, whose `fields` are a JSON object.
    pub(super) fn send(&mut self, name: &'static str, fields: Value) {
        let fields = fields.as_object().cloned().unwrap_or_default();
        self.enqueue(move |client| {
            quiet_outcome(client.request_json(name, fields, ANSWER_TIMEOUT))
        });
    }

    /// Changes the camera of the channels.
    pub(super) fn write_camera(&mut self, camera: Camera) {
        self.enqueue(move |client| quiet_outcome(client.write_setting(&camera)));
    }

    pub(super) fn save_snapshot(&mut self, file: &str) {
        self.enqueue_snapshot(self.files.save, file, "saved");
    }

    pub(super) fn restore_snapshot(&mut self, file: &str) {
        self.enqueue_snapshot(self.files.restore, file, "restored");
    }

    /// What came of the last request that has ended.
    pub(super) fn last_outcome(&mut self) -> &Outcome {
        if let Some(outcome) = self.outcomes.try_iter().last() {
            self.last_outcome = outcome;
        }
        &self.last_outcome
    }

    fn enqueue_snapshot(
        &mut self,
        function: SnapshotFunction,
        file: &str,
        past_tense: &'static str,
    ) {
        let bus = self.bus.clone();
        let file = file.trim().to_string();
        self.enqueue(move |_| {
            function(&bus, Path::new(&file))?;
            Ok(format!("{past_tense} {file}"))
        });
    }

    fn enqueue(&mut self, request: impl FnOnce(&Client) -> Outcome + Send + 'static) {
        if self.queue.try_send(Box::new(request)).is_err() {
            self.last_outcome = Err("the backend is not answering, so that was not sent".into());
        }
    }
}

/// The outcome of a request whose success needs no words, since the controls then show it.
fn quiet_outcome<T>(result: Result<T, impl ToString>) -> Outcome {
    match result {
        Ok(_) => Ok(String::new()),
        Err(why) => Err(why.to_string()),
    }
}

fn serve(bus: &BusName, requests: Receiver<Request>, outcomes: &Sender<Outcome>) {
    let mut client = None;
    for request in requests {
        let outcome = match attached_client(&mut client, bus) {
            Ok(client) => request(client),
            Err(why) => Err(why.to_string()),
        };
        if outcomes.send(outcome).is_err() {
            return;
        }
    }
}
