//! The messages for the radios of an exercise. Their numbers are those of SISO-REF-010.

use glam::DVec3;

use super::builtin::builtin;
use crate::entity::EntityId;
use crate::text::Text;

/// The hexadecimal digits of up to 900 bytes of a radio's signal.
pub type SignalDigits = Text<1800>;

crate::message_enum! {
    /// What a radio transmitter is doing.
    pub enum TransmitState {
        /// The radio is switched off.
        Off = "off",
        /// The radio is switched on, and is not transmitting.
        On = "on",
        /// The radio is transmitting.
        Transmitting = "transmitting",
    }
}

builtin! {
    /// Gives the state of a radio, as a DIS Transmitter PDU does. The DIS connection repeats the
    /// state of a local radio on the heartbeat, until that radio is off.
    pub struct RadioTransmitter = "radio.transmitter" {
        /// The entity that carries the radio, or `sim` if that is not known.
        entity: EntityId,
        /// The radio's number on its entity.
        radio: u16,
        /// Whether the radio is off, on or transmitting.
        state: TransmitState,
        /// The centre frequency.
        frequency_hz: u64,
        /// The bandwidth. The default is 0.
        bandwidth_hz: Option<f64>,
        /// The average power. The default is 0.
        power_dbm: Option<f64>,
        /// The place of the antenna, in Earth-centred axes. The default is the entity's position.
        position_ecef_m: Option<DVec3>,
        /// The flags for spread spectrum, of which 1 is frequency hopping. The default is 0.
        spread_spectrum: Option<u16>,
        /// The major kind of modulation: 1 is amplitude, and 3 is angle, as in FM. The default is 1.
        modulation: Option<u16>,
        /// The detail of the modulation. The default is 2, which for amplitude is plain AM.
        modulation_detail: Option<u16>,
        /// The radio system. The default is 1, a generic radio.
        system: Option<u16>,
        /// Who is speaking: 1 is the pilot, and 2 the co-pilot. The default is 0, for any other.
        input_source: Option<u8>,
        /// The system of encryption. The default is 0, for none.
        crypto_system: Option<u16>,
        /// The number of the encryption's key. The default is 0.
        crypto_key: Option<u16>,
        /// The site, application and entity that the message came from, if it came over DIS.
        from: Option<Text<24>>,
    }

    /// Carries what a radio is transmitting, as a DIS Signal PDU does.
    pub struct RadioSignal = "radio.signal" {
        /// The entity that carries the radio, or `sim` if that is not known.
        entity: EntityId,
        /// The radio's number on its entity.
        radio: u16,
        /// The data, as two hexadecimal digits for each of up to 900 bytes.
        data: SignalDigits,
        /// Whether the data goes on in this radio's next message. The pieces share one PDU.
        more: Option<bool>,
        /// The length of the PDU's data. The default is 8 bits for each byte.
        bits: Option<u16>,
        /// The class of the encoding: 0 is audio, and 1 is raw binary. The default is 0.
        encoding_class: Option<u8>,
        /// The encoding of audio: 1 is 8-bit mu-law, and 4 is 16-bit big-endian PCM. For other data
        /// it is the number of messages. The default is 1.
        encoding: Option<u16>,
        /// The type of tactical data link. The default is 0, for none.
        data_link: Option<u16>,
        /// The samples of audio in a second, or the bits of other data. The default is 8,000.
        sample_rate_hz: Option<u32>,
        /// How many samples the PDU has. By default that follows from the encoding, if it is mu-law
        /// or PCM.
        samples: Option<u16>,
        /// The site, application and entity that the message came from, if it came over DIS.
        from: Option<Text<24>>,
    }
}
