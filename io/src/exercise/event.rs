//! Whatever simulators exchange besides the states of entities, whether it is received or sent.

use ironbird_world::message::RadioTransmitter;
use ironbird_world::remote::Address;
use ironbird_world::store::{Datum, Key};

use super::radio::Signal;
use super::shot::Shot;

/// This address names no entity, as when a shot has no target.
pub(crate) const NO_ADDRESS: Address = Address::new(0, 0, 0);
pub(crate) const ALL_SIMULATORS: Address = Address::new(u16::MAX, u16::MAX, u16::MAX);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Event {
    pub(crate) sender: Address,
    /// The simulator or the entity that the event is for. For a shot, it is the target.
    pub(crate) recipient: Address,
    pub(crate) kind: EventKind,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum EventKind {
    /// A munition is fired, or detonates.
    Shot(Shot),
    /// The recipient is asked to start or to stop, at a time in nanoseconds since 1970.
    RunControl {
        request_id: u32,
        at_utc_ns: u64,
        command: RunCommand,
    },
    Comment(String),
    /// The sender has a radio in this state. The `entity` and the `from` in it mean nothing.
    Transmitter(RadioTransmitter),
    /// One of the sender's radios transmits this.
    Signal(Signal),
    /// The sender's entity has this extended data.
    Data {
        request_id: u32,
        items: Vec<DataItem>,
    },
    /// The recipient's entity is asked to take this extended data.
    SetData {
        request_id: u32,
        items: Vec<DataItem>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RunCommand {
    Start,
    /// The reason is a number of SISO-REF-010.
    Stop {
        reason: u8,
    },
}

/// One value of an entity's extended data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct DataItem {
    pub(crate) key: Key,
    /// With no value, the key is removed.
    pub(crate) value: Option<Datum>,
}

/// The answer to a start or a stop that will be obeyed.
pub(crate) struct Acknowledgement {
    pub(crate) sender: Address,
    pub(crate) recipient: Address,
    pub(crate) request_id: u32,
    pub(crate) command: RunCommand,
}
