//! Attaches the commands that are clients, such as `get` and `trace`, to a running backend.

use std::time::Duration;

use ironbird_bus::{AttachError, BusName, Client, Health};
use tracing::{info, warn};

use crate::failure::Failure;

/// How long a command waits for the backend. It is enough for one that was started at the same moment.
pub(crate) const BACKEND_TIMEOUT: Duration = Duration::from_secs(2);

const HEALTH_CHECK_PERIOD: Duration = Duration::from_millis(200);

/// Attaches to a bus, and fails unless its backend is publishing frames.
pub(crate) fn attach(bus: &BusName) -> Result<Client, Failure> {
    let mut client = Client::attach_within(bus, BACKEND_TIMEOUT)?;
    if client.health() == Health::Live {
        return Ok(client);
    }
    // The first wait ends at once with the frame that is already there, so only the second proves anything.
    if client.wait(BACKEND_TIMEOUT) && client.wait(BACKEND_TIMEOUT) {
        return Ok(client);
    }
    Err(Failure::failed(format!("the backend of bus `{bus}` is not publishing")))
}

/// A client that goes on to the next backend when its own ends, and tells the user why no frames come.
pub(crate) struct ReconnectingClient {
    pub(crate) client: Client,
    bus: BusName,
}

impl ReconnectingClient {
    pub(crate) fn new(bus: &BusName, rate_hz: f64) -> Result<Self, Failure> {
        let mut client = attach(bus)?;
        client.set_rate(rate_hz);
        Ok(Self { client, bus: bus.clone() })
    }

    /// Waits for the next frame that is due, for as long as that takes.
    pub(crate) fn wait(&mut self) -> Result<(), Failure> {
        let mut logged_health = Health::Live;
        while !self.client.wait(HEALTH_CHECK_PERIOD) {
            let health = self.client.health();
            if health != logged_health {
                self.log_health(health);
                logged_health = health;
            }
            if let Err(error @ AttachError::Version { .. }) = self.client.reattach() {
                return Err(error.into());
            }
        }
        Ok(())
    }

    fn log_health(&self, health: Health) {
        let bus = &self.bus;
        match health {
            Health::Live => {}
            Health::Stale => warn!("the backend of bus `{bus}` is not publishing"),
            Health::Gone => info!("the backend of bus `{bus}` has ended; waiting for another"),
        }
    }
}
