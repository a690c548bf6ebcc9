//! A head tracker that speaks opentrack's "UDP over network": six little-endian doubles, which are
//! x, y and z in centimetres and yaw, pitch and roll in degrees.

use std::net::UdpSocket;
use std::time::{Duration, Instant};

use ironbird_bus::{Connection, Link};
use ironbird_world::config::{KeyError, require};
use ironbird_world::settings::Head;
use tracing::{info, warn};

/// After this long with no packet the eye goes back to its seat.
const SILENCE: Duration = Duration::from_secs(1);
const TURN: Duration = Duration::from_millis(100);

/// The scenario's `[head_tracker]` section.
#[derive(Clone, Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Where opentrack's "UDP over network" sends to.
    listen: String,
    /// For x, y, z, yaw, pitch and roll; -1 reverses one.
    gain: [f64; 6],
}

impl Default for Config {
    fn default() -> Self {
        Self { listen: "127.0.0.1:4242".into(), gain: [1.0; 6] }
    }
}

/// Moves the eye of every channel.
pub struct HeadTracker {
    config: Config,
    socket: Option<UdpSocket>,
    heard: Option<Instant>,
}

/// In opentrack's packet x is to the left, y is up and z is back. Its yaw is positive to the right,
/// its pitch upward, and its roll to the left. These signs follow from its output for FlightGear.
fn decode(packet: &[u8], gain: [f64; 6]) -> Option<Head> {
    let (words, []) = packet.as_chunks::<8>() else { return None };
    let words: &[_; 6] = words.try_into().ok()?;
    let [x, y, z, yaw, pitch, roll] =
        std::array::from_fn(|at| f64::from_le_bytes(words[at]) * gain[at]);
    let offset_m = [-z, -x, -y].map(|offset_cm| offset_cm / 100.0);
    let head = Head { offset_m, angles_deg: [yaw, pitch, -roll] };
    head.is_sound().then_some(head)
}

fn open(address: &str) -> std::io::Result<UdpSocket> {
    let socket = UdpSocket::bind(address)?;
    socket.set_read_timeout(Some(TURN)).map(|()| socket)
}

impl HeadTracker {
    /// Checks the section. The port is opened when the run starts.
    pub fn new(config: Config) -> Result<Self, KeyError> {
        config.gain.iter().try_for_each(|&gain| require("gain", gain, -10.0..=10.0))?;
        let unfit = |_| KeyError::at("listen", "write it as \"127.0.0.1:4242\"");
        config.listen.parse::<std::net::SocketAddr>().map_err(unfit)?;
        Ok(Self { config, socket: None, heard: None })
    }
}

impl Connection for HeadTracker {
    fn start(&mut self, link: &mut Link) {
        let listen = &self.config.listen;
        match open(listen) {
            Ok(socket) => self.socket = Some(socket),
            Err(why) => {
                warn!("the head tracker cannot listen on {listen} yet: {why}");
                link.fall_short(
                    listen,
                    &format!("the head tracker could not listen on {listen}: {why}"),
                );
            }
        }
    }

    fn turn(&mut self, link: &mut Link) {
        let Some(socket) = &self.socket else {
            self.socket = open(&self.config.listen).ok();
            if self.socket.is_some() {
                link.make_good(&self.config.listen);
            }
            return std::thread::sleep(TURN);
        };
        let mut packet = [0; 64];
        let head = match socket
            .recv(&mut packet)
            .map(|size| decode(&packet[..size], self.config.gain))
        {
            Ok(Some(head)) => {
                if self.heard.replace(Instant::now()).is_none() {
                    info!("the head tracker is heard");
                }
                Some(head)
            }
            Ok(None) => {
                if link.count("malformed") == 1 {
                    warn!(
                        "the head tracker's packet is not six doubles within reach; such are counted"
                    );
                }
                None
            }
            Err(_) => None,
        };
        let lost = self.heard.take_if(|heard| heard.elapsed() > SILENCE).map(|_| {
            warn!("the head tracker is silent; the eye is back in its seat");
            Head::default()
        });
        if head.or(lost).is_some_and(|head| link.client.write_setting(&head).is_err()) {
            link.count("unsent");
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
    fn each_gain_scales_its_own_axis_of_the_packet() {
        let pose = packet([10.0; 6]);
        let head = decode(&pose, [-1.0, 2.0, 3.0, 4.0, 5.0, -6.0]).unwrap();
        assert_eq!(head.offset_m, [-0.3, 0.1, -0.2]);
        assert_eq!(head.angles_deg, [40.0, 50.0, 60.0]);
    }
}
