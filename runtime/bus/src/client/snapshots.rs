//! Taking a snapshot of the simulation, and restoring one.
//!
//! A snapshot is too large for one message. It comes from the loop in chunks of the journal, and
//! goes back to the loop in parts, each of which is a message.

use std::time::Duration;

use ironbird_world::Text;
use ironbird_world::message::{
    Message, Outcome, RestoreSnapshot, SnapshotMismatch, SnapshotPart, TakeSnapshot,
};
use ironbird_world::snapshot;
use serde_json::Value;

use super::Client;
use crate::error::{RequestError, SendError};
use crate::journal::event::{BulkKind, JournalEvent};
use crate::journal::reader::JournalReader;
use crate::os::clock::{NO_WAIT, deadline_after, monotonic_ns};

/// How many bytes one part carries. As hexadecimal digits, they fill the part's text.
const PART_BYTES: usize = 960;

/// What has been read so far of the snapshot that this client has asked for.
#[derive(Default)]
struct Download {
    /// The frame that took this client's request, once the journal has reached that. A snapshot of
    /// an earlier frame may still be coming.
    request_frame: Option<u64>,
    cbor: Vec<u8>,
    swarm_state: Option<Vec<u8>>,
    /// Whether the state of the swarms was overwritten before it could be read.
    is_swarm_state_lost: bool,
}

/// How a download has ended.
#[derive(PartialEq)]
enum DownloadEnd {
    Complete,
    /// Part of the journal was overwritten before it could be read.
    Gap,
}

impl Client {
    /// The whole state of the simulation, as a JSON document. It is the state of one of the next
    /// frames. Other simulators' entities are not part of it.
    pub fn snapshot(&self, timeout: Duration) -> Result<Value, RequestError> {
        let mut journal = self.journal()?;
        self.hold_journal(Some(&journal));
        let document = self.request_and_download(&mut journal, timeout);
        self.hold_journal(None);
        document
    }

    fn request_and_download(
        &self,
        journal: &mut JournalReader,
        timeout: Duration,
    ) -> Result<Value, RequestError> {
        self.request_applied(&TakeSnapshot {}, timeout)?;
        let mut download = Download::default();
        let end = self.retry_each_frame(deadline_after(timeout), || {
            self.continue_download(&mut download, journal)
        })?;
        if end != Some(DownloadEnd::Complete) || download.is_swarm_state_lost {
            return Err(SendError::NoAnswer.into());
        }
        let mut document = snapshot::to_json(&download.cbor).map_err(|_| SendError::NoAnswer)?;
        if let Some(state) = &download.swarm_state {
            snapshot::add_drones(&mut document, state);
        }
        Ok(document)
    }

    /// Reads the journal as far as it goes. Returns `None` if more of the snapshot is to come.
    fn continue_download(
        &self,
        download: &mut Download,
        journal: &mut JournalReader,
    ) -> Option<DownloadEnd> {
        while let Some(entry) = journal.read() {
            let Some(request_frame) = download.request_frame else {
                if matches!(entry.event, JournalEvent::Consumed { sender, .. } if sender == self.id())
                {
                    download.request_frame = Some(entry.frame);
                }
                continue;
            };
            if entry.lost > 0 {
                return Some(DownloadEnd::Gap);
            }
            if entry.frame < request_frame {
                continue;
            }
            match entry.event {
                JournalEvent::BulkLogged { kind: BulkKind::SwarmState, range } => {
                    download.swarm_state = self.read_bulk_log(*range);
                    download.is_swarm_state_lost = download.swarm_state.is_none();
                }
                JournalEvent::Chunk { kind: BulkKind::Snapshot, is_last, bytes } => {
                    download.cbor.extend(bytes);
                    if is_last {
                        return Some(DownloadEnd::Complete);
                    }
                }
                _ => {}
            }
        }
        self.hold_journal(Some(journal));
        None
    }

    /// Restores a document from [`Self::snapshot`], which may be of this run or of another run of
    /// the same scenario. Time goes on from where it is, and a frozen simulation stays frozen.
    pub fn restore(&self, document: &Value, timeout: Duration) -> Result<(), RequestError> {
        let cbor = snapshot::from_json(document)
            .map_err(|error| RequestError::Invalid(error.to_string()))?;
        for (offset, bytes) in (0..).step_by(PART_BYTES).zip(cbor.chunks(PART_BYTES)) {
            let part = SnapshotPart { offset, hex: Text::clipped(&hex::encode(bytes)) };
            if offset == 0 {
                self.begin_upload(&part, timeout)?;
            } else {
                self.send_input(&part, monotonic_ns(), timeout)?;
            }
        }

        let journal_start = self.journal_head();
        let Err(error) = self.request_applied(&RestoreSnapshot {}, timeout) else { return Ok(()) };
        // If the snapshot does not fit the scenario, the loop has said where in the frame that
        // refused it.
        match self.await_message(journal_start, NO_WAIT, |_: &SnapshotMismatch| true)? {
            Some(mismatch) => Err(RequestError::Refused {
                what: format!("{}.{}", mismatch.owner, mismatch.field),
                outcome: Outcome::Mismatch,
            }),
            None => Err(error),
        }
    }

    /// Sends the first part of a snapshot, and tries again while another client is sending one.
    fn begin_upload(
        &self,
        first_part: &SnapshotPart,
        timeout: Duration,
    ) -> Result<(), RequestError> {
        let deadline_ns = deadline_after(timeout);
        loop {
            let outcome = self.request(first_part, timeout)?;
            if outcome == Outcome::NotOwner && monotonic_ns() < deadline_ns {
                continue;
            }
            if outcome.refusal().is_some() {
                return Err(RequestError::Refused { what: RestoreSnapshot::NAME.into(), outcome });
            }
            return Ok(());
        }
    }

    /// Sends a request. Any outcome other than [`Outcome::Applied`] is an error.
    fn request_applied<M: Message>(
        &self,
        message: &M,
        timeout: Duration,
    ) -> Result<(), RequestError> {
        match self.request(message, timeout)? {
            Outcome::Applied => Ok(()),
            outcome => Err(RequestError::Refused { what: M::NAME.into(), outcome }),
        }
    }
}
