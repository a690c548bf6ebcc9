//! The hub's commands on their way to its nodes. Each node gets one at a time, in order, again and
//! again until it has answered. Time is a parameter.

use std::collections::VecDeque;

use ironbird_world::Text;
use ironbird_world::message::Outcome;

use super::notes::{COMMAND_DIGITS, NodeAnswer, NodeCommand};

const REPEAT_NS: u64 = 50_000_000;
/// Less than a client waits for its answer.
const TIMEOUT_NS: u64 = 1_500_000_000;
const MAX_WAITING: usize = 256;

/// Why the hub sends a command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    /// A client has asked it for one UAV. The hub's loop gets it too, once the node has carried it out.
    ForUav,
    /// A client has asked it for the whole run.
    ForAll,
    /// The hub has changed in a way that no client is waiting to hear about.
    KeepingUp,
}

struct Pending {
    number: u64,
    wire: Vec<u8>,
    purpose: Purpose,
    /// The ranks of the peers that have not answered.
    awaited: Vec<usize>,
    /// The first refusal.
    outcome: Outcome,
    until_ns: u64,
    /// For each peer that it has been sent to: when it is sent again.
    repeats_ns: Vec<(usize, u64)>,
}

/// A command that all its nodes have answered, or that has timed out.
pub(super) struct Settled {
    pub(super) wire: Vec<u8>,
    pub(super) purpose: Purpose,
    pub(super) outcome: Outcome,
}

#[derive(Default)]
pub(super) struct Commands {
    pending: VecDeque<Pending>,
    last_number: u64,
}

impl Commands {
    pub(super) fn add(&mut self, wire: &[u8], purpose: Purpose, peers: Vec<usize>, now_ns: u64) {
        self.last_number = now_ns.max(self.last_number + 1);
        let fits = self.pending.len() < MAX_WAITING && 2 * wire.len() <= COMMAND_DIGITS;
        self.pending.push_back(Pending {
            number: self.last_number,
            wire: wire.into(),
            purpose,
            awaited: if fits { peers } else { Vec::new() },
            outcome: if fits { Outcome::Applied } else { Outcome::NodeSilent },
            until_ns: now_ns + TIMEOUT_NS,
            repeats_ns: Vec::new(),
        });
    }

    /// What is to be sent now, each with the rank of its peer.
    pub(super) fn due(&mut self, now_ns: u64) -> Vec<(usize, NodeCommand)> {
        let mut busy = Vec::new();
        let mut due = Vec::new();
        for pending in &mut self.pending {
            pending.repeats_ns.retain(|&(_, repeat_ns)| now_ns < repeat_ns);
            for &peer in &pending.awaited {
                if !busy.contains(&peer)
                    && pending.repeats_ns.iter().all(|&(sent_to, _)| sent_to != peer)
                {
                    let hex = Text::clipped(&hex::encode(&pending.wire));
                    due.push((peer, NodeCommand { number: pending.number, hex }));
                    pending.repeats_ns.push((peer, now_ns + REPEAT_NS));
                }
                busy.push(peer);
            }
        }
        due
    }

    pub(super) fn take_answer(&mut self, peer: usize, NodeAnswer { number, outcome }: NodeAnswer) {
        let Some(pending) = self.pending.iter_mut().find(|pending| pending.number == number) else {
            return;
        };
        pending.awaited.retain(|&awaited| awaited != peer);
        if pending.outcome.refusal().is_none() && outcome.refusal().is_some() {
            pending.outcome = outcome;
        }
    }

    pub(super) fn settled(&mut self, now_ns: u64) -> Vec<Settled> {
        let mut settled = Vec::new();
        self.pending.retain_mut(|pending| {
            if !pending.awaited.is_empty() && now_ns < pending.until_ns {
                return true;
            }
            let outcome =
                if pending.awaited.is_empty() { pending.outcome } else { Outcome::NodeSilent };
            settled.push(Settled {
                wire: std::mem::take(&mut pending.wire),
                purpose: pending.purpose,
                outcome,
            });
            false
        });
        settled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn peers_due(commands: &mut Commands, now_ns: u64) -> Vec<(usize, u64)> {
        commands.due(now_ns).iter().map(|(peer, command)| (*peer, command.number)).collect()
    }

    #[test]
    fn command_is_repeated_until_it_is_answered_and_the_next_waits_for_that() {
        let mut commands = Commands::default();
        commands.add(b"first", Purpose::ForAll, vec![0, 1], 1);
        commands.add(b"second", Purpose::ForUav, vec![1], 1);
        assert_eq!(peers_due(&mut commands, 1), [(0, 1), (1, 1)]);
        assert_eq!(peers_due(&mut commands, 2), []);

        commands.take_answer(1, NodeAnswer { number: 1, outcome: Outcome::Applied });
        assert_eq!(peers_due(&mut commands, 1 + REPEAT_NS), [(0, 1), (1, 2)]);
        commands.take_answer(1, NodeAnswer { number: 2, outcome: Outcome::Underground });
        let outcomes =
            |settled: Vec<Settled>| settled.iter().map(|own| own.outcome).collect::<Vec<_>>();
        assert_eq!(outcomes(commands.settled(2 * REPEAT_NS)), [Outcome::Underground]);
        assert_eq!(outcomes(commands.settled(1 + TIMEOUT_NS)), [Outcome::NodeSilent]);
    }
}
