//! The peers that move entities from outside the backend.

use std::net::UdpSocket;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use ironbird_bus::Client;
use serde_json::json;

use crate::support::bridge::BridgeListener;
use crate::support::dis::entity_state;
use crate::support::{Process, Rig};

const PERIOD: Duration = Duration::from_millis(20);

/// What a peer needs to know of the run that it joins.
pub(super) struct PeerContext<'a> {
    pub(super) rig: &'a Rig,
    /// The address on which the run listens for DIS.
    pub(super) dis_address: &'a str,
    pub(super) bridges: &'a Arc<BridgeListener>,
}

/// A peer that goes on until it is dropped.
pub(super) enum Peer {
    Thread { _until_dropped: Sender<()> },
    Process { _until_dropped: Process },
}

/// Starts a thread that calls `prepare` once, and then calls the step that it returned in each
/// period.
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

/// Starts another simulator, which reports its entity 5:6:7 over DIS.
pub(super) fn dis_simulator(run: &PeerContext) -> Peer {
    let address = run.dis_address.to_owned();
    repeat(|| {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        move || {
            // A report that cannot be sent is followed by the next one.
            let _ = socket.send_to(&entity_state(7, 0, b"BANDIT"), &address);
        }
    })
}

/// Lets the run join a federation that has the entity 5:6:7. That entity is updated only once.
pub(super) fn hla_federation(run: &PeerContext) -> Peer {
    let bridges = run.bridges.clone();
    repeat(move || {
        let mut bridge = bridges.admit();
        bridge.add_bandit();
        move || bridge.discard_commands()
    })
}

/// Starts an outside model of the entity `guest`, which flies east at the height at which it was
/// last placed.
pub(super) fn outside_model(run: &PeerContext) -> Peer {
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
            // Sending fails only when the run has ended.
            let _ = client.send_json("entity.set.state", state.as_object().unwrap().clone());
        }
    });
    run.rig.becomes("guest.external.driven", |driven| driven == 1.0);
    peer
}

/// Starts the node `one`, and waits until the hub receives it.
pub(super) fn node(run: &PeerContext) -> Peer {
    let process = run.rig.start_example("plugins", "node seams.toml one");
    run.rig.becomes("sim.node.one.live", |live| live == 1.0);
    Peer::Process { _until_dropped: process }
}
