//! Recordings: MCAP files that are written from the journal, played back onto a bus, and exported.
//! `docs/recording.md` describes the format.

mod backlog;
mod cursor;
mod disk;
mod drones;
mod export;
mod format;
mod header;
mod player;
mod reader;
mod recorder;
mod reorder;
mod sample;
mod stored;
mod survey;
mod tape;

pub use cursor::{Cursor, Item, Lazy};
pub use drones::DroneSample;
pub use export::{FOXGLOVE_LIBRARY, to_acmi, to_csv, to_foxglove};
pub use format::{Frames, Gap, Letter};
pub use header::{Description, Header, WithheldType};
pub use player::{Ending, Playback, Player};
pub use reader::{ReadError, Recording};
pub use recorder::{Recorder, Written};
pub use sample::Sample;
