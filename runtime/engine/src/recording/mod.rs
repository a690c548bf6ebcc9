//! The loop's side of recording. The loop decides in which frames a recording starts and ends, and
//! puts its samples and keyframes in the journal. Another thread writes the file from there.

pub(crate) mod config;
pub(crate) mod control;
pub(crate) mod journal_writer;
