//! Writes a recording while a run goes on.
//!
//! The recorder's thread reads the journal and feeds the encoder, which writes MCAP to memory. The
//! bytes wait in the backlog, from which a second thread writes them to the disk.

mod backlog;
mod channels;
mod disk;
mod encoder;
mod memory_sink;
mod promise;
mod provisional;
mod recorder;

pub use recorder::{Recorder, RecordingSummary};
