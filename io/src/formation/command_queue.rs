//! The hub's commands on their way to its nodes.
//!
//! Each node gets one command at a time, in order, and gets it repeatedly until it has answered.
//! Time is a parameter.

use std::collections::VecDeque;

use ironbird_world::Text;
use ironbird_world::message::Outcome;

use super::control_messages::{MAX_COMMAND_DIGITS, NodeAnswer, NodeCommand};

const REPEAT_PERIOD_NS: u64 = 50_000_000;
/// This is less than a client waits for its answer.
const TIMEOUT_NS: u64 = 1_500_000_000;
const MAX_PENDING: usize = 256;

/// Why the hub sends a command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    /// A client has sent it for one UAV. The hub's loop gets it too, once the node has carried it
    /// out.
    UavRequest,
    /// A client has sent it for the whole run.
    RunRequest,
    /// It keeps the nodes in step with the hub, and no client is waiting for the answer.
    Synchronisation,
}

/// A command has been sent to this peer, and is not sent there again before this time.
struct Transmission {
    peer_index: usize,
    repeat_at_ns: u64,
}

struct PendingCommand {
    number: u64,
    wire: Vec<u8>,
    purpose: Purpose,
    /// The indices of the peers that have not answered.
    awaited_peers: Vec<usize>,
    /// The first refusal, or else `Applied`.
    outcome: Outcome,
    deadline_ns: u64,
    recent_transmissions: Vec<Transmission>,
}

/// A command that is to be sent to a peer now.
pub(super) struct DueCommand {
    pub(super) peer_index: usize,
    pub(super) command: NodeCommand,
}

/// A command that all its nodes have answered, or that has timed out.
pub(super) struct FinishedCommand {
    pub(super) wire: Vec<u8>,
    pub(super) purpose: Purpose,
    pub(super) outcome: Outcome,
}

#[derive(Default)]
pub(super) struct CommandQueue {
    pending: VecDeque<PendingCommand>,
    last_number: u64,
}

impl CommandQueue {
    /// Queues the message `wire` for the peers with these indices. If the queue is full or the
    /// message is too long, the command fails as if its nodes were silent.
    pub(super) fn push(&mut self, wire: &[u8], purpose: Purpose, peers: Vec<usize>, now_ns: u64) {
        // Numbers come from the clock, so that a hub that has started again does not repeat one.
        self.last_number = now_ns.max(self.last_number + 1);
        let can_send = self.pending.len() < MAX_PENDING && 2 * wire.len() <= MAX_COMMAND_DIGITS;
        self.pending.push_back(PendingCommand {
            number: self.last_number,
            wire: wire.into(),
            purpose,
            awaited_peers: if can_send { peers } else { Vec::new() },
            outcome: if can_send { Outcome::Applied } else { Outcome::NodeSilent },
            deadline_ns: now_ns + TIMEOUT_NS,
            recent_transmissions: Vec::new(),
        });
    }

    /// Returns the commands that are to be sent now, and notes that they have been.
    pub(super) fn take_due(&mut self, now_ns: u64) -> Vec<DueCommand> {
        let mut busy_peers = Vec::new();
        let mut due = Vec::new();
        for pending in &mut self.pending {
            let recent = &mut pending.recent_transmissions;
            recent.retain(|sent| now_ns < sent.repeat_at_ns);
            for &peer_index in &pending.awaited_peers {
                let was_just_sent = recent.iter().any(|sent| sent.peer_index == peer_index);
                if !busy_peers.contains(&peer_index) && !was_just_sent {
                    let hex = Text::clipped(&hex::encode(&pending.wire));
                    let command = NodeCommand { number: pending.number, hex };
                    due.push(DueCommand { peer_index, command });
                    recent
                        .push(Transmission { peer_index, repeat_at_ns: now_ns + REPEAT_PERIOD_NS });
                }
                busy_peers.push(peer_index);
            }
        }
        due
    }

    pub(super) fn receive_answer(&mut self, peer_index: usize, answer: NodeAnswer) {
        let Some(pending) = self.pending.iter_mut().find(|pending| pending.number == answer.number)
        else {
            return;
        };
        pending.awaited_peers.retain(|&awaited| awaited != peer_index);
        if pending.outcome.refusal().is_none() && answer.outcome.refusal().is_some() {
            pending.outcome = answer.outcome;
        }
    }

    /// Removes and returns the commands that have been answered or have timed out.
    pub(super) fn take_finished(&mut self, now_ns: u64) -> Vec<FinishedCommand> {
        let mut finished = Vec::new();
        self.pending.retain_mut(|pending| {
            let is_answered = pending.awaited_peers.is_empty();
            if !is_answered && now_ns < pending.deadline_ns {
                return true;
            }
            finished.push(FinishedCommand {
                wire: std::mem::take(&mut pending.wire),
                purpose: pending.purpose,
                outcome: if is_answered { pending.outcome } else { Outcome::NodeSilent },
            });
            false
        });
        finished
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe_due(queue: &mut CommandQueue, now_ns: u64) -> Vec<String> {
        let describe =
            |due: &DueCommand| format!("{} to peer {}", due.command.number, due.peer_index);
        queue.take_due(now_ns).iter().map(describe).collect()
    }

    fn finished_outcomes(queue: &mut CommandQueue, now_ns: u64) -> Vec<Outcome> {
        queue.take_finished(now_ns).iter().map(|finished| finished.outcome).collect()
    }

    #[test]
    fn command_is_repeated_until_it_is_answered_and_the_next_waits_for_that() {
        let mut queue = CommandQueue::default();
        queue.push(b"first", Purpose::RunRequest, vec![0, 1], 1);
        queue.push(b"second", Purpose::UavRequest, vec![1], 1);
        assert_eq!(describe_due(&mut queue, 1), ["1 to peer 0", "1 to peer 1"]);
        assert!(describe_due(&mut queue, 2).is_empty());

        queue.receive_answer(1, NodeAnswer { number: 1, outcome: Outcome::Applied });
        assert_eq!(describe_due(&mut queue, 1 + REPEAT_PERIOD_NS), ["1 to peer 0", "2 to peer 1"]);

        queue.receive_answer(1, NodeAnswer { number: 2, outcome: Outcome::Underground });
        assert_eq!(finished_outcomes(&mut queue, 2 * REPEAT_PERIOD_NS), [Outcome::Underground]);
        assert_eq!(finished_outcomes(&mut queue, 1 + TIMEOUT_NS), [Outcome::NodeSilent]);
    }
}
