//! Watches the DIS traffic on a port without a run.

use std::net::SocketAddr;
use std::time::Duration;

use ironbird_bus::monotonic_ns;
use ironbird_world::remote::Protocol;

use super::config::Config;
use super::receiver::{RECEIVE_BUFFER_BYTES, Receiver, Role};
use super::status::ExerciseStatus;
use crate::exercise::EntitySummary;
use crate::udp::{self, Listener};

const MAX_ENTITIES: usize = 20_000;

/// Listens to every exercise on a port, and sends nothing.
pub struct Monitor {
    listener: Listener,
    receiver: Receiver,
}

impl Monitor {
    /// Starts to listen. The arguments mean what the keys `dis.listen` and `dis.interface` do.
    pub fn open(listen: &str, interface: Option<&str>) -> Result<Self, String> {
        let address = udp::resolve_address("listen", listen).map_err(|error| error.message)?;
        let listener = Listener::open(address, interface)
            .map_err(|why| format!("cannot listen on {address}: {why}"))?;
        let settings = Config::default().settings().into();
        Ok(Self { listener, receiver: Receiver::new(Role::Monitor, settings, MAX_ENTITIES) })
    }

    /// Receives whatever comes for this long.
    pub fn listen(&mut self, duration: Duration) {
        let deadline_ns = monotonic_ns() + duration.as_nanos() as u64;
        let mut buffer = vec![0; RECEIVE_BUFFER_BYTES];
        while let Some(remaining_ns) = deadline_ns.checked_sub(monotonic_ns()) {
            if self.listener.wait(Duration::from_nanos(remaining_ns)) {
                self.receiver.read_from(&self.listener, &mut buffer);
            }
        }
        self.receiver.inbox.entities.remove_timed_out(deadline_ns);
        self.receiver.count_overflows(&self.listener);
    }

    /// The entities that are present now, and the counts so far.
    pub fn status(&self) -> ExerciseStatus {
        let table = &self.receiver.inbox.entities;
        let name_of = |source: SocketAddr| Some(source.to_string());
        let entities = EntitySummary::all_of_table(table, Protocol::Dis, monotonic_ns(), name_of);
        ExerciseStatus { entities, ..ExerciseStatus::without_entities(&self.receiver) }
    }
}
