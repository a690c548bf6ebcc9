//! What moves entities from outside the backend.

use std::net::UdpSocket;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use ironbird_bus::Client;
use serde_json::json;

use super::run::Run;
use crate::support::Process;
use crate::support::dis::entity_state;

const PERIOD: Duration = Duration::from_millis(20);

/// It goes on until it is dropped.
pub(super) enum Peer {
    Thread { _until_dropped: Sender<()> },
    Process { _until_dropped: Process },
}

/// `prepare` gives what is done in each period.
fn repeat<Step: FnMut()>(prepare: impl FnOnce() -> Step + Send + 'static) -> Peer {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut step = prepare();
        while receiver.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
            step();
        }
    });
    Peer::Thread { _until_dropped: sender }
}

pub(super) fn dis_simulator(run: &Run) -> Peer {
    let address = run.dis_address.clone();
    repeat(|| {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        move || _ = socket.send_to(&entity_state(7, 0, b"BANDIT"), &address)
    })
}

/// It flies east, at the height at which it was last placed.
pub(super) fn outside_model(run: &Run) -> Peer {
    let bus = run.rig.bus.clone();
    let peer = repeat(move || {
        let client = Client::attach(&bus).unwrap();
        move || {
            let Ok(now) = client.values(&["guest.*"]) else { return };
            let state = json!({
                "entity": "guest",
                "placement": now["guest.external.placement"],
                "latitude_deg": now["guest.latitude_deg"],
                "longitude_deg": now["guest.longitude_deg"],
                "altitude_m": now["guest.altitude_m"],
                "heading_deg": 90,
                "pitch_deg": 0,
                "roll_deg": 0,
                "velocity_ned_mps": [0, 50, 0],
            });
            // It fails only when the run has ended.
            let _ = client.send_json("entity.set.state", state.as_object().unwrap().clone());
        }
    });
    run.rig.becomes("guest.external.driven", |driven| driven == 1.0);
    peer
}

pub(super) fn node(run: &Run) -> Peer {
    let process = run.start_command("node seams.toml one");
    run.rig.becomes("sim.node.one.live", |live| live == 1.0);
    Peer::Process { _until_dropped: process }
}
