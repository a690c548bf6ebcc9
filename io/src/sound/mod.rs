//! The sounds of a flight, which are synthesised from one entity's properties.
//!
//! A [`Listener`] turns each frame into a [`Soundscape`]. A synthesiser makes samples of that, for a
//! [`Speaker`] or for a [`WavFile`].

mod airframe_voice;
mod engine_voice;
mod listener;
mod signal;
mod speaker;
mod synthesiser;
mod wav_file;

pub use listener::{Listener, Soundscape};
pub use speaker::Speaker;
pub use wav_file::WavFile;
