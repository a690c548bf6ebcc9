//! Keeps a client attached to a bus whose backend may be restarted.

use ironbird_bus::{AttachError, BusName, Client, Health};

/// Gives the client in `cache`, and first attaches if there is none or its backend has gone.
pub(crate) fn attached_client<'a>(
    cache: &'a mut Option<Client>,
    bus: &BusName,
) -> Result<&'a mut Client, AttachError> {
    cache.take_if(|client| client.health() == Health::Gone);
    match cache {
        Some(client) => Ok(client),
        None => Ok(cache.insert(Client::attach(bus)?)),
    }
}
