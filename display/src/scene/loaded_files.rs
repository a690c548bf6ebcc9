//! The models of the files that `display.load` names. They are read on a thread of their own, one at a
//! time, so that a large file holds up no rendered frame.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::thread::{self, JoinHandle};

use ironbird_world::message::LoadFile;
use tracing::warn;

use super::models::{Model, load_model};
use crate::config::{ModelConfig, Shape};

/// A file that cannot be drawn gets a placeholder of this shape's size.
const PLACEHOLDER_SHAPE: Shape = Shape::Truck;

struct Reading {
    file: String,
    thread: JoinHandle<Model>,
}

#[derive(Default)]
pub(crate) struct LoadedFiles {
    /// The models by their files.
    models: BTreeMap<String, Rc<Model>>,
    reading: Option<Reading>,
}

fn read(file: &str) -> Model {
    load_model(
        &ModelConfig { file: Some(file.into()), ..ModelConfig::default() },
        PLACEHOLDER_SHAPE,
    )
}

impl LoadedFiles {
    /// Returns `None` until the file has been read. A file that cannot be drawn gives a placeholder.
    pub(crate) fn get(&self, load: &LoadFile) -> Option<&Rc<Model>> {
        self.models.get(load.file.as_str())
    }

    /// Has a file read again, since it may have changed.
    pub(super) fn forget(&mut self, load: &LoadFile) {
        self.models.remove(load.file.as_str());
    }

    pub(super) fn is_reading(&self) -> bool {
        self.reading.is_some()
    }

    /// Takes a model that has been read, starts on the next, and drops those that `loads` do not name.
    pub(super) fn follow(&mut self, loads: &[LoadFile]) {
        if let Some(Reading { file, thread }) =
            self.reading.take_if(|reading| reading.thread.is_finished())
        {
            // The reader catches the panics that a damaged file can cause.
            self.add(file, thread.join().unwrap_or_default());
        }
        self.models.retain(|file, _| loads.iter().any(|load| load.file.as_str() == file));
        if self.reading.is_none()
            && let Some(load) = loads.iter().find(|load| self.get(load).is_none())
        {
            let file = load.file.to_string();
            let to_read = file.clone();
            match thread::Builder::new().name("model".into()).spawn(move || read(&to_read)) {
                Ok(thread) => self.reading = Some(Reading { file, thread }),
                Err(_) => self.add(file.clone(), read(&file)),
            }
        }
    }

    fn add(&mut self, file: String, model: Model) {
        if let Some(why) = &model.load_error {
            warn!("{}; a placeholder is drawn", why.escape_debug());
        }
        self.models.insert(file, Rc::new(model));
    }
}
