//! The devices of a mirror's host.

use std::path::Path;
use std::sync::Arc;

use ironbird_io::Wiring;

use super::{Connections, Document, Keys, Plot};
use crate::Plugins;
use crate::failure::Failure;

/// The sections of a rig file that a mirror opens.
const DEVICES: [&str; 5] = ["joystick", "serial", "head_tracker", "flightgear", "connection"];

impl Plot {
    /// Of a rig file or a scenario, only what a mirror opens.
    pub(crate) fn of_devices(path: &Path) -> Result<Self, Failure> {
        let mut document = Document::load(path, &[])?;
        document.parse::<Keys>()?;
        document.table.retain(|key, _| DEVICES.contains(&key));
        Self::of(document)
    }

    pub(crate) fn devices(
        &self,
        wiring: Wiring,
        plugins: &Plugins,
    ) -> Result<Connections, Failure> {
        self.keys
            .connections(&Arc::new(wiring), &self.document, plugins)
            .map_err(|error| self.document.fault(&error))
    }
}
