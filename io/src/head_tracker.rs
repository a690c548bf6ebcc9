//! A head tracker that speaks opentrack's "UDP over network".
//!
//! A packet is six little-endian doubles: x, y and z in centimetres, and then yaw, pitch and roll
//! in degrees.

use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use ironbird_bus::{Connection, Link};
use ironbird_world::config::{KeyError, parse_keys, require};
use ironbird_world::settings::Head;
use schemars::SchemaGenerator;
use tracing::{info, warn};

use crate::descriptor::{Descriptor, ReplayPolicy, SectionLayout};

/// Describes the `[head_tracker]` section to the command.
pub(crate) const DESCRIPTOR: Descriptor = Descriptor {
    section: "head_tracker",
    layout: SectionLayout::Single,
    summary: "Lets the head tracker opentrack move the eye of every channel.",
    schema: SchemaGenerator::subschema_for::<Config>,
    in_replay: ReplayPolicy::KeepIfAddressed { address_keys: &["listen"] },
    connect: Some(|keys, _| Ok(Box::new(HeadTracker::new(parse_keys(keys, &[])?)?))),
    ..Descriptor::DEFAULT
};

/// After this long with no packet, the eye returns to its normal position.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(1);
/// The longest that one turn of the connection waits for a packet.
const POLL_PERIOD: Duration = Duration::from_millis(100);
/// The buffer is larger than a packet, so that an oversized packet is seen to be malformed.
const RECEIVE_BUFFER_BYTES: usize = 64;
const CENTIMETRES_PER_METRE: f64 = 100.0;

/// The scenario's `[head_tracker]` section.
#[derive(Clone, Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Config {
    /// The address and port to which opentrack's output "UDP over network" sends.
    listen: String,
    /// The factors by which x, y, z, yaw, pitch and roll are multiplied. A factor of -1 reverses
    /// that axis.
    gain: [f64; 6],
}

impl Default for Config {
    fn default() -> Self {
        Self { listen: "127.0.0.1:4242".into(), gain: [1.0; 6] }
    }
}

/// The connection that moves the eye of every display channel with the pilot's head.
struct HeadTracker {
    config: Config,
    socket: Option<UdpSocket>,
    /// When the last valid packet arrived. It is `None` while the tracker is silent.
    received_at: Option<Instant>,
}

/// Decodes a packet, unless it is malformed or its pose is out of a head's reach.
///
/// In opentrack's packet x is to the left, y is up and z is back. Its yaw is positive to the right,
/// its pitch upward, and its roll to the left. These signs follow from its output for FlightGear.
fn decode(packet: &[u8], gain: [f64; 6]) -> Option<Head> {
    let (words, []) = packet.as_chunks::<8>() else { return None };
    let words: &[_; 6] = words.try_into().ok()?;
    let axis = |index: usize| f64::from_le_bytes(words[index]) * gain[index];
    let left_cm = axis(0);
    let up_cm = axis(1);
    let back_cm = axis(2);
    let yaw_deg = axis(3);
    let pitch_deg = axis(4);
    let roll_left_deg = axis(5);
    let head = Head {
        offset_m: [-back_cm, -left_cm, -up_cm].map(|offset_cm| offset_cm / CENTIMETRES_PER_METRE),
        angles_deg: [yaw_deg, pitch_deg, -roll_left_deg],
    };
    head.is_sound().then_some(head)
}

fn open_socket(address: &str) -> std::io::Result<UdpSocket> {
    let socket = UdpSocket::bind(address)?;
    socket.set_read_timeout(Some(POLL_PERIOD))?;
    Ok(socket)
}

fn publish(head: &Head, link: &mut Link) {
    if link.client.write_setting(head).is_err() {
        link.count("unsent");
    }
}

impl HeadTracker {
    /// Checks the section. The socket is not opened until the run starts.
    fn new(config: Config) -> Result<Self, KeyError> {
        for gain in config.gain {
            require("gain", gain, -10.0..=10.0)?;
        }
        if config.listen.parse::<SocketAddr>().is_err() {
            return Err(KeyError::at("listen", "write it as \"127.0.0.1:4242\""));
        }
        Ok(Self { config, socket: None, received_at: None })
    }

    fn retry_listening(&mut self, link: &mut Link) {
        if let Ok(socket) = open_socket(&self.config.listen) {
            self.socket = Some(socket);
            link.make_good(&self.config.listen);
        }
    }

    /// Waits briefly for a packet, and returns its pose if it is valid.
    fn receive(&self, link: &mut Link) -> Option<Head> {
        let mut packet = [0; RECEIVE_BUFFER_BYTES];
        let length = self.socket.as_ref()?.recv(&mut packet).ok()?;
        let head = decode(&packet[..length], self.config.gain);
        if head.is_none() && link.count("malformed") == 1 {
            warn!(
                "the head tracker sent a packet that is not six plausible numbers. Such packets are ignored and counted; choose opentrack's output \"UDP over network\""
            );
        }
        head
    }
}

impl Connection for HeadTracker {
    fn start(&mut self, link: &mut Link) {
        let listen = &self.config.listen;
        match open_socket(listen) {
            Ok(socket) => self.socket = Some(socket),
            Err(error) => {
                warn!("the head tracker cannot listen on {listen} yet: {error}");
                let reason = format!("the head tracker could not listen on {listen}: {error}");
                link.fall_short(listen, &reason);
            }
        }
    }

    fn turn(&mut self, link: &mut Link) {
        if self.socket.is_none() {
            self.retry_listening(link);
            std::thread::sleep(POLL_PERIOD);
            return;
        }
        if let Some(head) = self.receive(link) {
            if self.received_at.is_none() {
                info!("the head tracker's packets are arriving");
            }
            self.received_at = Some(Instant::now());
            publish(&head, link);
        } else if self.received_at.is_some_and(|time| time.elapsed() > SILENCE_TIMEOUT) {
            self.received_at = None;
            warn!("the head tracker is silent, so the eye is back in its usual place");
            publish(&Head::default(), link);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packet(pose: [f64; 6]) -> Vec<u8> {
        pose.map(f64::to_le_bytes).concat()
    }

    #[test]
    fn opentrack_x_and_roll_are_positive_to_the_left() {
        let pose = packet([10.0, 20.0, 30.0, 40.0, 50.0, 60.0]);
        let head = decode(&pose, Config::default().gain).unwrap();
        let [forward_m, right_m, down_m] = head.offset_m;
        assert_eq!(right_m, -0.1);
        assert_eq!(down_m, -0.2);
        assert_eq!(forward_m, -0.3);
        assert_eq!(head.angles_deg, [40.0, 50.0, -60.0]);
    }

    #[test]
    fn each_gain_scales_the_matching_axis_of_the_packet() {
        let pose = packet([10.0; 6]);
        let head = decode(&pose, [-1.0, 2.0, 3.0, 4.0, 5.0, -6.0]).unwrap();
        assert_eq!(head.offset_m, [-0.3, 0.1, -0.2]);
        assert_eq!(head.angles_deg, [40.0, 50.0, 60.0]);
    }
}
