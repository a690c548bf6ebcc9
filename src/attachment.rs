//! What the commands that are clients have in common.

use std::time::Duration;

use ironbird_bus::{AttachError, BusName, Client, Health};
use serde_json::Value;
use tracing::{info, warn};

use crate::arguments::typed_value;
use crate::failure::Failure;

/// Long enough for a backend that was started at the same moment.
pub(crate) const PATIENCE: Duration = Duration::from_secs(2);

/// Joins a bus whose frames are arriving.
pub(crate) fn attach(bus: &BusName) -> Result<Client, Failure> {
    let mut client = Client::attach_within(bus, PATIENCE)?;
    // The first wait ends at once, with the frame that is already there.
    let live = client.health() == Health::Live || (0..2).all(|_| client.wait(PATIENCE));
    live.then_some(client)
        .ok_or_else(|| Failure::failed(format!("the backend of bus `{bus}` is not publishing")))
}

/// A value as it is typed, for the bus.
pub(crate) fn json_value(text: &str) -> Result<Value, Failure> {
    if text == "null" {
        return Ok(Value::Null);
    }
    // JSON would turn NaN into null, which means "remove".
    let value = serde_json::to_value(typed_value(text)).ok().filter(|value| !value.is_null());
    value.ok_or_else(|| {
        Failure::BadInput(format!("`{}` is not a finite number", text.escape_debug()))
    })
}

/// A client that outlasts its backend, and tells the user why nothing is coming.
pub(crate) struct Follower {
    pub(crate) client: Client,
    bus: BusName,
}

impl Follower {
    pub(crate) fn new(bus: &BusName, rate_hz: f64) -> Result<Self, Failure> {
        let mut client = attach(bus)?;
        client.set_rate(rate_hz);
        Ok(Self { client, bus: bus.clone() })
    }

    pub(crate) fn wait(&mut self) -> Result<(), Failure> {
        let (bus, mut told) = (&self.bus, Health::Live);
        while !self.client.wait(Duration::from_millis(200)) {
            match self.client.health() {
                health if std::mem::replace(&mut told, health) == health => {}
                Health::Live => {}
                Health::Stale => warn!("the backend of bus `{bus}` is not publishing"),
                Health::Gone => info!("the backend of bus `{bus}` has ended; waiting for another"),
            }
            if let Err(error @ AttachError::Version { .. }) = self.client.reattach() {
                return Err(error.into());
            }
        }
        Ok(())
    }
}
