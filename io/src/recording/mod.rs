//! Recordings: MCAP files that are written from the journal, played back onto a bus, and exported.
//!
//! The files beside this one define the format, which `docs/formats.md` describes. `writer` and
//! `reader` write and read it, and `player` and `export` are built on `reader`.

mod clock;
mod drones;
mod export;
mod header;
mod player;
mod reader;
mod records;
mod sample;
mod stored;
mod topic;
mod writer;

pub use drones::DroneSample;
pub use export::{FOXGLOVE_LIBRARY, to_acmi, to_csv, to_foxglove, to_wav};
pub use header::{Description, Header, WithheldType};
pub use player::{Playback, Player, ReplayEnd};
pub use reader::{Cursor, Item, Lazy, ReadError, Recording};
pub use records::{FrameBatch, FrameDigest, Gap, RecordedMessage};
pub use sample::Sample;
pub use writer::{Recorder, RecordingSummary};
