//! Taking a snapshot of the simulation, and restoring one.

use std::time::Duration;

use ironbird_world::Text;
use ironbird_world::message::{
    Message, Outcome, RestoreSnapshot, SnapshotMismatch, SnapshotPart, TakeSnapshot,
};
use ironbird_world::snapshot;
use serde_json::Value;

use crate::os::clock::after;
use crate::{Bulk, Client, Event, JournalReader, RequestError, SendError, monotonic_ns};

/// Half of what a part's text holds.
const PART_BYTES: usize = 960;

impl Client {
    fn insist<M: Message>(&self, message: &M, timeout: Duration) -> Result<(), RequestError> {
        match self.request(message, timeout)? {
            Outcome::Applied => Ok(()),
            outcome => Err(RequestError::Refused { what: M::NAME.into(), outcome }),
        }
    }

    /// The whole state of the simulation, as a JSON document. It is of the next frame, or in a run
    /// with swarms of one of their next two.
    pub fn snapshot(&self, timeout: Duration) -> Result<Value, RequestError> {
        let mut journal = self.journal()?;
        self.hold_journal(Some(&journal));
        let found = self
            .insist(&TakeSnapshot {}, timeout)
            .and_then(|()| Ok(self.await_snapshot(&mut journal, timeout)?));
        self.hold_journal(None);
        found
    }

    /// Waits while another client is sending a snapshot.
    fn begin_upload(&self, first: &SnapshotPart, timeout: Duration) -> Result<(), RequestError> {
        let until_ns = after(timeout);
        loop {
            match self.request(first, timeout)? {
                Outcome::NotOwner if monotonic_ns() < until_ns => {}
                outcome if outcome.refusal().is_none() => return Ok(()),
                outcome => {
                    return Err(RequestError::Refused {
                        what: RestoreSnapshot::NAME.into(),
                        outcome,
                    });
                }
            }
        }
    }

    fn await_snapshot(
        &self,
        journal: &mut JournalReader,
        timeout: Duration,
    ) -> Result<Value, SendError> {
        // A periodic one may come first, or the end of one.
        let (mut ours, mut cbor, mut drones) = (false, Vec::new(), None);
        let whole = self.each_frame(after(timeout), || {
            while let Some(entry) = journal.read() {
                match entry.event {
                    _ if ours && entry.lost > 0 => return Some(false),
                    Event::Consumed { sender, .. } => ours |= sender == self.id(),
                    Event::Annexed { of: Bulk::SwarmState, place } if ours => {
                        drones = Some(self.annexed(*place))
                    }
                    Event::Piece { of: Bulk::Snapshot, remaining, bytes } if ours => {
                        cbor.extend(bytes);
                        if remaining == 0 {
                            return Some(true);
                        }
                    }
                    _ => {}
                }
            }
            self.hold_journal(Some(journal));
            None
        })?;
        let mut document = snapshot::to_json(&cbor)
            .ok()
            .filter(|_| whole == Some(true) && drones != Some(None))
            .ok_or(SendError::NoAnswer)?;
        drones.flatten().inspect(|state| snapshot::add_drones(&mut document, state));
        Ok(document)
    }

    /// Restores a document from [`Self::snapshot`], of this run or of another of the same scenario.
    /// Time goes on, and it stays frozen or running as it is.
    pub fn restore(&self, document: &Value, timeout: Duration) -> Result<(), RequestError> {
        let cbor =
            snapshot::from_json(document).map_err(|why| RequestError::Invalid(why.to_string()))?;
        for (offset, bytes) in (0..).step_by(PART_BYTES).zip(cbor.chunks(PART_BYTES)) {
            let part = SnapshotPart { offset, hex: Text::clipped(&hex::encode(bytes)) };
            if offset == 0 {
                self.begin_upload(&part, timeout)?;
            } else {
                self.send_input(&part, monotonic_ns(), timeout)?;
            }
        }
        let journal_head = self.journal_head();
        let restored = self.insist(&RestoreSnapshot {}, timeout);
        // The loop has said why in the frame that refused it.
        if restored.is_err()
            && let Some(mismatch) =
                self.await_message(journal_head, 0, |_: &SnapshotMismatch| true)?
        {
            return Err(RequestError::Refused {
                what: format!("{}.{}", mismatch.owner, mismatch.field),
                outcome: Outcome::Mismatch,
            });
        }
        restored
    }
}
