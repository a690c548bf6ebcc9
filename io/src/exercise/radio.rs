//! Translates between the radios of an exercise and the bus's messages for them.

use std::collections::BTreeMap;

use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{RadioSignal, RadioTransmitter, SignalDigits, TransmitState};
use ironbird_world::remote::Address;

const BYTES_PER_MESSAGE: usize = size_of::<SignalDigits>() / 2;
/// A Signal PDU of the greatest length has room for this much.
const MAX_SIGNAL_BYTES: usize = 8160;
/// Only this many local radios are repeated, and only this many can have a signal in pieces.
const MAX_RADIOS: usize = 256;

// These are numbers of SISO-REF-010.
const AUDIO: u8 = 0;
const MAX_ENCODING_CLASS: u8 = 3;
const MU_LAW: u16 = 1;
const PCM_8_BIT: u16 = 5;
const PCM_16_BIT: u16 = 4;
const PCM_16_BIT_LITTLE_ENDIAN: u16 = 100;
const DEFAULT_SAMPLE_RATE_HZ: u32 = 8000;

/// One packet of what a radio transmits.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Signal {
    pub(crate) radio: u16,
    pub(crate) encoding_class: u8,
    pub(crate) encoding: u16,
    pub(crate) data_link: u16,
    pub(crate) sample_rate_hz: u32,
    pub(crate) samples: u16,
    pub(crate) bits: u16,
    pub(crate) data: Vec<u8>,
}

/// What the `from` of a radio's message calls the entity that has this address.
pub(super) fn radio_source(address: Address) -> Option<Text<24>> {
    let Address { site, application, entity } = address;
    Some(Text::clipped(&format!("{site}:{application}:{entity}")))
}

impl Signal {
    /// The messages that carry the signal of a remote radio. There is always at least one.
    pub(super) fn to_messages(&self, entity: EntityId, sender: Address) -> Vec<RadioSignal> {
        let mut messages = Vec::new();
        let mut rest = &self.data[..];
        loop {
            let (piece, after) = rest.split_at(rest.len().min(BYTES_PER_MESSAGE));
            messages.push(RadioSignal {
                entity,
                radio: self.radio,
                data: Text::clipped(&hex::encode(piece)),
                more: Some(!after.is_empty()),
                bits: Some(self.bits),
                encoding_class: Some(self.encoding_class),
                encoding: Some(self.encoding),
                data_link: Some(self.data_link),
                sample_rate_hz: Some(self.sample_rate_hz),
                samples: Some(self.samples),
                from: radio_source(sender),
            });
            if after.is_empty() {
                return messages;
            }
            rest = after;
        }
    }

    /// Makes the signal whose last piece is `message`, and whose whole data is `data`.
    fn of(message: &RadioSignal, data: Vec<u8>) -> Result<Self, &'static str> {
        let encoding_class = message.encoding_class.unwrap_or(AUDIO);
        if encoding_class > MAX_ENCODING_CLASS {
            return Err("its `encoding_class` is over 3");
        }
        let bits = message.bits.unwrap_or(8 * data.len() as u16);
        if usize::from(bits).div_ceil(8) != data.len() {
            return Err("its `bits` do not fit its `data`");
        }
        let encoding = message.encoding.unwrap_or(MU_LAW);
        let implied_samples = match (encoding_class, encoding) {
            (AUDIO, MU_LAW | PCM_8_BIT) => bits / 8,
            (AUDIO, PCM_16_BIT | PCM_16_BIT_LITTLE_ENDIAN) => bits / 16,
            _ => 0,
        };
        Ok(Self {
            radio: message.radio,
            encoding_class,
            encoding,
            data_link: message.data_link.unwrap_or(0),
            sample_rate_hz: message.sample_rate_hz.unwrap_or(DEFAULT_SAMPLE_RATE_HZ),
            samples: message.samples.unwrap_or(implied_samples),
            bits,
            data,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RadioId {
    entity: EntityId,
    radio: u16,
}

/// The radios that clients have given to local entities.
#[derive(Default)]
pub(super) struct LocalRadios {
    /// The last state of each radio that is not off.
    transmitters: BTreeMap<RadioId, RadioTransmitter>,
    /// The data of each signal whose last piece has yet to come.
    unfinished: BTreeMap<RadioId, Vec<u8>>,
}

impl LocalRadios {
    /// Keeps a radio's state, to be repeated.
    pub(super) fn keep(&mut self, transmitter: &RadioTransmitter) -> Result<(), &'static str> {
        let id = RadioId { entity: transmitter.entity, radio: transmitter.radio };
        self.transmitters.remove(&id);
        if transmitter.state != TransmitState::Off {
            if self.transmitters.len() == MAX_RADIOS {
                return Err("256 radios are on already");
            }
            self.transmitters.insert(id, transmitter.clone());
        }
        Ok(())
    }

    pub(super) fn transmitters(&self) -> impl Iterator<Item = &RadioTransmitter> {
        self.transmitters.values()
    }

    /// Forgets the radios of the entities that are gone, and returns their last states, switched off.
    pub(super) fn switch_off(
        &mut self,
        is_gone: impl Fn(EntityId) -> bool,
    ) -> Vec<RadioTransmitter> {
        self.unfinished.retain(|id, _| !is_gone(id.entity));
        let removed = self.transmitters.extract_if(.., |id, _| is_gone(id.entity));
        removed.map(|(_, last)| RadioTransmitter { state: TransmitState::Off, ..last }).collect()
    }

    /// Takes one piece of a signal, and returns the signal if that piece is its last.
    pub(super) fn add_piece(
        &mut self,
        piece: &RadioSignal,
    ) -> Result<Option<Signal>, &'static str> {
        let id = RadioId { entity: piece.entity, radio: piece.radio };
        let mut data = self.unfinished.remove(&id).unwrap_or_default();
        let bytes = hex::decode(piece.data.as_str());
        data.extend(bytes.map_err(|_| "its `data` is not pairs of hexadecimal digits")?);
        if data.len() > MAX_SIGNAL_BYTES {
            return Err("its pieces have over 8,160 bytes");
        }
        if piece.more != Some(true) {
            return Signal::of(piece, data).map(Some);
        }
        if self.unfinished.len() == MAX_RADIOS {
            return Err("256 radios have unfinished signals already");
        }
        self.unfinished.insert(id, data);
        Ok(None)
    }
}
