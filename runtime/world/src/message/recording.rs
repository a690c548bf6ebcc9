//! The built-in messages of snapshots and recordings.

use super::builtin::builtin;
use crate::text::Text;

builtin! {
    /// Asks the loop to put a snapshot of this frame in the journal.
    pub struct TakeSnapshot = "snapshot.take" {}

    /// One piece of a snapshot that is to be restored. Pieces come in order.
    pub struct SnapshotPart = "snapshot.part" {
        /// How many bytes have come before; 0 starts a new one.
        offset: u32,
        /// The bytes, in hexadecimal.
        hex: Text<1920>,
    }

    /// Restores the snapshot whose pieces the sender has sent: all of it, or none.
    pub struct RestoreSnapshot = "snapshot.restore" {}

    /// Asks the backend to record from this frame on. It overwrites no file.
    pub struct StartRecording = "recording.start" {
        /// Its name ends in `.mcap`. A relative one is from the backend's working folder.
        file: Text<1024>,
    }

    /// Asks the backend to close its recording with this frame, and to fly on.
    pub struct StopRecording = "recording.stop" {}
}
