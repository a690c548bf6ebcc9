//! The thread on which tiles are read.

use std::io;
use std::thread::{Builder, JoinHandle};

/// Starts a thread that runs `read`, with the priority and the processors of the calling thread.
pub(crate) fn start_reader(read: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    Builder::new().name("terrain".into()).spawn(read).map_err(|why| {
        io::Error::other(format!(
            "cannot start a thread to read the tiles: {why}; raise the limit on tasks or on memory"
        ))
    })
}
