//! The algorithms of the bus. Each is a view over atomic words that lie elsewhere.
//!
//! They reach atomics, locks and the futex only through `sync`, so that a model checker can run
//! these same files. None of them trusts a word that another process can write.

pub(crate) mod barrier;
pub(crate) mod log;
pub(crate) mod pool;
pub(crate) mod ring;
pub(crate) mod settings;
pub(crate) mod signal;
mod sync;
#[cfg(test)]
mod tests;
mod words;
