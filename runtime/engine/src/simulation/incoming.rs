//! A message as the parts of the simulation see it, and the forms of their replies.

use ironbird_bus::ClientId;
use ironbird_world::message::{Message, Outcome, Packet};

/// The outcome of a message that was refused.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Refusal(Outcome);

impl Refusal {
    pub(crate) fn outcome(self) -> Outcome {
        self.0
    }

    /// The reason in words, for an error in a scenario.
    pub(crate) fn reason(self) -> &'static str {
        self.0.refusal().unwrap_or_default()
    }
}

impl From<Outcome> for Refusal {
    fn from(outcome: Outcome) -> Self {
        Self(outcome)
    }
}

/// The result of acting on a message, or of a step towards that.
pub(crate) type Reply<T = Outcome> = Result<T, Refusal>;

/// What a part makes of a message. It is `Ok(None)` if the message is not for that part.
pub(crate) type Handled = Reply<Option<Outcome>>;

pub(crate) fn refuse<T>(outcome: Outcome) -> Reply<T> {
    Err(Refusal(outcome))
}

/// A message, with its sender.
#[derive(Clone, Copy)]
pub(crate) struct Incoming<'a> {
    /// This is [`ClientId::LOOP`] for a message from an event, a component or the loop itself.
    pub(crate) sender: ClientId,
    pub(crate) packet: &'a Packet<'a>,
}

impl Incoming<'_> {
    pub(crate) fn name(&self) -> &str {
        self.packet.name()
    }

    /// The message's fields. One that cannot be decoded is refused as malformed.
    pub(crate) fn decode<M: Message>(&self) -> Reply<M> {
        self.packet.decode().map_err(|_| Refusal(Outcome::Malformed))
    }
}

/// The bit that stands for a client in a set of client slots.
pub(crate) fn client_slot_bit(client: ClientId) -> u64 {
    1_u64.wrapping_shl(client.seat().into())
}
