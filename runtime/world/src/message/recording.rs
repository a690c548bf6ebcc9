//! The built-in messages of snapshots and recordings.

use super::builtin::builtin;
use crate::text::Text;

builtin! {
    /// Asks the loop to put a snapshot of this frame in the journal.
    pub struct TakeSnapshot = "snapshot.take" {}

    /// Carries one piece of a snapshot that is to be restored. The pieces must come in order.
    pub struct SnapshotPart = "snapshot.part" {
        /// How many bytes of the snapshot have come before this piece. 0 starts a new snapshot.
        offset: u32,
        /// The piece's bytes, in hexadecimal.
        hex: Text<1920>,
    }

    /// Restores the snapshot whose pieces the sender has sent. If any part does not fit, nothing is
    /// restored.
    pub struct RestoreSnapshot = "snapshot.restore" {}

    /// Asks the backend to record from this frame on. It overwrites no file.
    pub struct StartRecording = "recording.start" {
        /// The file to write, whose name must end in `.mcap`. A relative path starts from the
        /// backend's working folder.
        file: Text<1024>,
    }

    /// Asks the backend to close its recording with this frame, and to fly on.
    pub struct StopRecording = "recording.stop" {}
}
