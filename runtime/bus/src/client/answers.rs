//! Waiting for the answer to a command that the loop does not carry out itself.
//!
//! The loop forwards such a command to the recorder or to a node, or keeps it for the displays.
//! Whoever carries it out sends an [`Answer`], which the sender then finds in the journal.

use std::sync::atomic::Ordering::Acquire;
use std::time::Duration;

use ironbird_world::message::{Answer, Message, Outcome, Packet};

use super::Client;
use crate::error::SendError;
use crate::journal::event::JournalEvent;
use crate::journal::reader::JournalReader;
use crate::layout::shared::BusRole;
use crate::os::clock::deadline_after;

/// How long a display has to answer. That is several rendered frames of a slow one.
const DISPLAY_TIMEOUT: Duration = Duration::from_secs(1);

impl Client {
    /// Where the journal ends now. Whatever follows from a message that is sent later comes after
    /// this position.
    pub(super) fn journal_head(&self) -> u64 {
        self.segment().journal().head.load(Acquire)
    }

    /// Returns the final outcome of `command`. That is `loop_outcome`, unless the loop has passed
    /// the command on, in which case this waits for an answer after `journal_start`.
    pub(super) fn await_answer(
        &self,
        command: &[u8],
        loop_outcome: Outcome,
        journal_start: u64,
        deadline_ns: u64,
    ) -> Result<Outcome, SendError> {
        let answer_deadline_ns = match loop_outcome {
            Outcome::Forwarded => deadline_ns,
            Outcome::Kept if self.may_have_a_display() => {
                deadline_ns.min(deadline_after(DISPLAY_TIMEOUT))
            }
            _ => return Ok(loop_outcome),
        };
        let hash = Answer::hash_of(command);
        let is_ours = |answer: &Answer| answer.command == hash;
        match self.await_message(journal_start, answer_deadline_ns, is_ours)? {
            Some(answer) => Ok(answer.outcome),
            None if loop_outcome == Outcome::Kept => Ok(loop_outcome),
            None => Err(SendError::NotCarriedOut),
        }
    }

    /// Waits for the first `M` after `journal_start` for which `is_wanted` is true. Returns `None`
    /// if there is none by `deadline_ns`.
    pub(super) fn await_message<M: Message>(
        &self,
        journal_start: u64,
        deadline_ns: u64,
        is_wanted: impl Fn(&M) -> bool,
    ) -> Result<Option<M>, SendError> {
        let mut journal =
            JournalReader::at_position(self.attachment.segment.clone(), journal_start);
        let found = self.retry_each_frame(deadline_ns, || {
            while let Some(entry) = journal.read() {
                let bytes = match entry.event {
                    JournalEvent::Consumed { message, .. } => message,
                    JournalEvent::Raised { to, message } if self.is_recipient(to) => message,
                    _ => continue,
                };
                if let Ok(message) = Packet::parse(bytes).and_then(|packet| packet.decode::<M>())
                    && is_wanted(&message)
                {
                    return Some(message);
                }
            }
            self.hold_journal(Some(&journal));
            None
        });
        self.hold_journal(None);
        found
    }

    /// Whether any display could answer. The displays of other hosts have no client slot here, so
    /// in a cluster there may always be one.
    fn may_have_a_display(&self) -> bool {
        let is_mirror = self.segment().header().role() != BusRole::Original;
        is_mirror
            || self.peers().iter().any(|peer| {
                let name = peer.name.as_str();
                name.starts_with("channel.") || name.starts_with("cluster")
            })
    }
}
