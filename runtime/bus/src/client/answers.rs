//! Waiting for the answer to a command that the loop does not carry out itself.

use std::sync::atomic::Ordering::Acquire;
use std::time::Duration;

use ironbird_world::message::{Answer, Message, Outcome, Packet};

use crate::layout::Standing;
use crate::os::clock::after;
use crate::protocol::log::Cursor;
use crate::{Client, Event, JournalReader, SendError};

/// Several pictures of a slow display.
const DISPLAY_TIMEOUT: Duration = Duration::from_secs(1);

impl Client {
    /// Where the journal ends now. Whatever follows from a message that is sent later comes after it.
    pub(super) fn journal_head(&self) -> u64 {
        self.now.segment.log().head.load(Acquire)
    }

    /// Gives what came of `command` in the end, if the loop's `outcome` leaves that open.
    pub(super) fn await_answer(
        &self,
        command: &[u8],
        outcome: Outcome,
        journal_head: u64,
        until_ns: u64,
    ) -> Result<Outcome, SendError> {
        let until_ns = match outcome {
            Outcome::Forwarded => until_ns,
            Outcome::Kept if self.may_have_a_display() => until_ns.min(after(DISPLAY_TIMEOUT)),
            _ => return Ok(outcome),
        };
        let hash = Answer::hash_of(command);
        let answer =
            self.await_message(journal_head, until_ns, |answer: &Answer| answer.command == hash)?;
        match answer {
            Some(answer) => Ok(answer.outcome),
            None if outcome == Outcome::Kept => Ok(outcome),
            None => Err(SendError::NotCarriedOut),
        }
    }

    /// The first `M` from `journal_head` on that `is_it` picks.
    pub(super) fn await_message<M: Message>(
        &self,
        journal_head: u64,
        until_ns: u64,
        is_it: impl Fn(&M) -> bool,
    ) -> Result<Option<M>, SendError> {
        let cursor = Cursor { position: journal_head, number: 0 };
        let mut journal = JournalReader::new(self.now.segment.clone(), cursor);
        let found = self.each_frame(until_ns, || {
            while let Some(entry) = journal.read() {
                let message = match entry.event {
                    Event::Consumed { message, .. } => message,
                    Event::Raised { to, message } if to.is_none_or(|to| to == self.id()) => message,
                    _ => continue,
                };
                let decoded = Packet::parse(message).and_then(|packet| packet.decode::<M>());
                if let Some(found) = decoded.ok().filter(&is_it) {
                    return Some(found);
                }
            }
            self.hold_journal(Some(&journal));
            None
        });
        self.hold_journal(None);
        found
    }

    /// Other hosts' displays have no seat here.
    fn may_have_a_display(&self) -> bool {
        let is_display = |name: &str| name.starts_with("channel.") || name.starts_with("cluster");
        self.now.segment.standing() != Standing::Original
            || self.peers().iter().any(|peer| is_display(peer.name.as_str()))
    }
}
