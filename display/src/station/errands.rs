//! Does what the operator asks on a thread of its own, so that the window never waits for the loop.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use ironbird_bus::{BusName, Client, Health};
use serde_json::Value;

const PATIENCE: Duration = Duration::from_secs(2);
const MAX_WAITING: usize = 32;

/// Saves the state of a bus to a file or restores it, or says why not.
type FileErrand = fn(&BusName, &Path) -> Result<(), String>;

/// How snapshots go to files and come back.
#[derive(Clone, Copy)]
pub struct SnapshotFiles {
    /// It overwrites nothing.
    pub save: FileErrand,
    /// From such a file.
    pub restore: FileErrand,
}

/// It gives what to tell the operator, if anything.
type Errand = Box<dyn FnOnce(&Client) -> Result<String, String> + Send>;

pub(super) struct Errands {
    bus: BusName,
    files: SnapshotFiles,
    queue: SyncSender<Errand>,
    answers: Receiver<Result<String, String>>,
    last: Result<String, String>,
}

impl Errands {
    pub(super) fn new(bus: &BusName, files: SnapshotFiles) -> Self {
        let ((queue, errands), (answer, answers)) =
            (mpsc::sync_channel::<Errand>(MAX_WAITING), mpsc::channel());
        let name = bus.clone();
        std::thread::spawn(move || {
            let mut kept = None::<Client>;
            errands.into_iter().try_for_each(|errand| {
                let client = kept
                    .take()
                    .filter(|client| client.health() != Health::Gone)
                    .map_or_else(|| Client::attach(&name), Ok);
                answer
                    .send(
                        client
                            .map_err(|why| why.to_string())
                            .and_then(|client| errand(kept.insert(client))),
                    )
                    .ok()
            })
        });
        Self { bus: bus.clone(), files, queue, answers, last: Ok(String::new()) }
    }

    pub(super) fn run(
        &mut self,
        errand: impl FnOnce(&Client) -> Result<String, String> + Send + 'static,
    ) {
        if self.queue.try_send(Box::new(errand)).is_err() {
            self.last = Err("the backend is not answering, so that was not sent".into());
        }
    }

    pub(super) fn set(&mut self, path: &str, value: impl Into<Value>) {
        let (path, value) = (path.to_string(), value.into());
        self.run(move |client| {
            client
                .set(&path, value, PATIENCE)
                .map(|()| String::new())
                .map_err(|why| why.to_string())
        });
    }

    /// `fields` is an object.
    pub(super) fn send(&mut self, name: &'static str, fields: Value) {
        let fields = fields.as_object().cloned().unwrap_or_default();
        self.run(move |client| {
            client
                .request_json(name, fields, PATIENCE)
                .map(|_| String::new())
                .map_err(|why| why.to_string())
        });
    }

    pub(super) fn snapshot(&mut self, file: &str, save: bool) {
        let (bus, file) = (self.bus.clone(), file.trim().to_string());
        let (errand, done) =
            if save { (self.files.save, "saved") } else { (self.files.restore, "restored") };
        self.run(move |_| errand(&bus, file.as_ref()).map(|()| format!("{done} {file}")));
    }

    /// What came of the last one.
    pub(super) fn outcome(&mut self) -> &Result<String, String> {
        self.answers.try_iter().for_each(|answer| self.last = answer);
        &self.last
    }
}
