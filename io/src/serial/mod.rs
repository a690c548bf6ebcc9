//! Serial boards: the microcontrollers behind a cockpit's switches, levers, lamps and gauges.
//!
//! Each `[serial.NAME]` section is one [`SerialBoard`] connection, with a thread of its own. From
//! the bus down to the port, the layers are these:
//!
//! - `connection` and `event_handler` exchange inputs, outputs and warnings with the bus.
//! - `driver` finds the board's port, keeps it open, and knows nothing of the bus.
//! - `pacer` decides what is written and when, and `framer` cuts what is read into records.
//! - A `Protocol` is a pure codec. `registry` lists the protocols, and says how to add one.

mod config;
mod connection;
mod descriptor;
mod driver;
mod event;
mod event_handler;
mod finder;
mod flightgear;
mod framer;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod holders;
mod lamp_test;
mod lines;
mod mobiflight;
mod output;
mod output_keys;
mod pacer;
mod port;
mod probe;
mod protocol;
mod protocol_descriptor;
mod protocol_file;
mod rate_meter;
mod registry;
mod session;
mod terminals;
#[cfg(test)]
mod tests;
mod usb_port;

pub use config::Config;
pub use connection::SerialBoard;
pub use descriptor::{DESCRIPTOR, make};
pub use event::InputKind;
pub use lamp_test::LampTest;
pub use probe::{BoardStatus, InputSample, Probe};
pub use protocol_file::Definition;
pub use usb_port::UsbPort;
