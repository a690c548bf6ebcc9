//! What the DIS connections of one run share, so that peers meet a single application.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The run as an application in a DIS exercise. Its clones are the same application.
#[derive(Clone, Debug, Default)]
pub struct Application {
    /// The UDP ports that the run sends from, by which it recognises its own packets.
    sending_ports: Arc<Mutex<Vec<u16>>>,
}

impl Application {
    fn lock_ports(&self) -> MutexGuard<'_, Vec<u16>> {
        self.sending_ports.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn add_sending_port(&self, port: u16) {
        let mut ports = self.lock_ports();
        if !ports.contains(&port) {
            ports.push(port);
        }
    }

    pub(super) fn sending_ports(&self) -> Vec<u16> {
        self.lock_ports().clone()
    }
}
