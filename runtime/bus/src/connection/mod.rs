//! Connections: clients that live in the backend's process, each on a thread of its own.
//!
//! A plug-in implements [`Connection`] and works through a [`Link`]. A `Worker` is the backend's
//! handle on the thread, and a `Supervisor` runs on the thread and restarts what panics.

pub(crate) mod link;
mod supervisor;
pub(crate) mod worker;

use std::any::Any;
use std::error::Error;

use link::Link;

/// Makes a connection: once for the start, and again after each panic.
pub type Factory = Box<dyn FnMut() -> Result<Box<dyn Connection>, Box<dyn Error>> + Send>;

/// Ties something outside, such as a device or a socket, to the bus.
pub trait Connection: Any + Send {
    /// Runs before the loop's first frame. Subscribe here, and send the controls' starting positions.
    fn start(&mut self, _link: &mut Link) {}

    /// Does one round of work, and is called over and over. It should wait for something, but for
    /// 0.1 s at most. Queued functions and the client's handlers run between turns.
    fn turn(&mut self, link: &mut Link);

    /// Runs after the loop's last frame.
    fn stop(&mut self, _link: &mut Link) {}
}

/// Code that is added to a connection from outside. It runs on the connection's thread, and is
/// started and stopped with it.
pub trait Accessory: Send {
    /// Runs each time the connection has started.
    fn start(&mut self, link: &mut Link);

    /// Runs each time the connection is about to stop, or has panicked.
    fn stop(&mut self, _link: &mut Link) {}
}
