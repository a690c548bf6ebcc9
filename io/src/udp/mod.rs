//! UDP by unicast, broadcast or multicast, on a chosen network interface.

mod listener;
mod retrying;
mod socket;
mod socket_table;

pub(crate) use listener::Listener;
pub(crate) use retrying::RetryingSocket;
pub(crate) use socket::{open_receiver, open_sender, resolve_address};
