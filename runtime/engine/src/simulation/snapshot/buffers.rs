//! The loop's memory for snapshots: the one that it writes, and the one that a client is uploading.

use ironbird_bus::ClientId;
use ironbird_world::message::{Message, Outcome, SnapshotPart, TakeSnapshot};

use crate::simulation::incoming::{Handled, Incoming, Reply, refuse};

/// A client that has sent no piece for this long no longer keeps others from uploading.
const UPLOAD_TIMEOUT_S: f64 = 2.0;

/// A snapshot that a client is sending in pieces.
#[derive(Clone, Copy, PartialEq)]
struct Upload {
    sender: ClientId,
    /// How many bytes have come.
    length: usize,
}

#[derive(Default)]
pub(crate) struct SnapshotBuffers {
    /// Whether a client has asked for a snapshot.
    is_requested: bool,
    /// Whether a recording is owed a keyframe.
    is_keyframe_due: bool,
    outgoing: Vec<u8>,
    incoming: Vec<u8>,
    upload: Option<Upload>,
    /// The time since the last piece of an upload came.
    upload_age_s: f64,
    /// Room for a copy of the simulation's own values, while a snapshot is checked or restored.
    scratch: Vec<f64>,
}

impl SnapshotBuffers {
    /// Takes the memory, before the run.
    pub(crate) fn allocate(
        &mut self,
        outgoing_bytes: usize,
        incoming_bytes: usize,
        sim_value_count: usize,
    ) {
        self.scratch.reserve(sim_value_count);
        self.outgoing.resize(outgoing_bytes, 0);
        self.incoming.resize(incoming_bytes, 0);
    }

    /// How long a whole snapshot can be, with the rate groups' state in it.
    pub(crate) fn max_whole_bytes(&self) -> usize {
        self.incoming.len()
    }

    /// A copy of the simulation's own values, which may be overwritten.
    pub(crate) fn scratch_copy(&mut self, sim_values: &[f64]) -> &mut [f64] {
        self.scratch.clear();
        self.scratch.extend_from_slice(sim_values);
        &mut self.scratch
    }

    pub(crate) fn handle(&mut self, message: Incoming<'_>) -> Handled {
        match message.name() {
            TakeSnapshot::NAME => {
                self.is_requested = true;
                Ok(Some(Outcome::Applied))
            }
            SnapshotPart::NAME => self.receive_piece(message.sender, &message.decode()?).map(Some),
            _ => Ok(None),
        }
    }

    /// Only one client uploads at a time, and its pieces must come in order.
    fn receive_piece(&mut self, sender: ClientId, piece: &SnapshotPart) -> Reply {
        let offset = piece.offset as usize;
        let digits = piece.hex.as_str();
        let is_another_uploading = self.upload.is_some_and(|upload| upload.sender != sender);
        if is_another_uploading && self.upload_age_s < UPLOAD_TIMEOUT_S {
            return refuse(Outcome::NotOwner);
        }
        if offset != 0 && self.upload != Some(Upload { sender, length: offset }) {
            return refuse(Outcome::OutOfRange);
        }
        self.upload_age_s = 0.0;
        self.upload = None;
        let length = offset + digits.len() / 2;
        let room = self.incoming.get_mut(offset..length).ok_or(Outcome::NoRoom)?;
        hex::decode_to_slice(digits, room).map_err(|_| Outcome::Malformed)?;
        self.upload = Some(Upload { sender, length });
        Ok(Outcome::Relayed)
    }

    /// Call this once a frame.
    pub(crate) fn age_upload(&mut self, step_s: f64) {
        self.upload_age_s += step_s;
    }

    /// Forgets an upload whose sender `is_lost`.
    pub(crate) fn abandon_upload(&mut self, is_lost: impl Fn(ClientId) -> bool) {
        self.upload.take_if(|upload| is_lost(upload.sender));
    }

    /// What has been uploaded so far.
    pub(crate) fn uploaded(&self) -> Option<&[u8]> {
        Some(&self.incoming[..self.upload?.length])
    }

    /// Ends the upload of `sender`, and lends it out, so that it can be read while the simulation
    /// is changed. Give it back with [`Self::return_upload`].
    pub(crate) fn take_upload(&mut self, sender: ClientId) -> Option<LentUpload> {
        let upload = self.upload.take_if(|upload| upload.sender == sender)?;
        Some(LentUpload { buffer: std::mem::take(&mut self.incoming), length: upload.length })
    }

    pub(crate) fn return_upload(&mut self, upload: LentUpload) {
        self.incoming = upload.buffer;
    }

    pub(crate) fn request_keyframe(&mut self) {
        self.is_keyframe_due = true;
    }

    pub(crate) fn cancel_request(&mut self) {
        self.is_requested = false;
    }

    /// Whether a snapshot should be written. A keyframe waits for the end of an upload, since it
    /// would not hold the pieces that have come.
    pub(crate) fn is_wanted(&self) -> bool {
        self.is_requested || self.is_keyframe_due && self.upload.is_none()
    }

    /// Lends out the memory for the snapshot that is wanted, which is then no longer wanted. Give it
    /// back with [`Self::return_outgoing`].
    pub(crate) fn take_outgoing(&mut self) -> Vec<u8> {
        self.is_requested = false;
        self.is_keyframe_due = false;
        std::mem::take(&mut self.outgoing)
    }

    pub(crate) fn return_outgoing(&mut self, buffer: Vec<u8>) {
        self.outgoing = buffer;
    }
}

/// An uploaded snapshot, in the memory of the [`SnapshotBuffers`].
pub(crate) struct LentUpload {
    buffer: Vec<u8>,
    length: usize,
}

impl LentUpload {
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }
}
