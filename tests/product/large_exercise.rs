//! Exercises with so many entities that their memory, their samples and their keyframes are spread
//! over many frames.

use std::ops::Range;

use crate::support::dis::{departure, entity_state};
use crate::support::network::{UdpPeer, spare_address};
use crate::support::{IRONBIRD, Rig, Signal, wait_until};

/// A test build of the recorder is too slow for the default rate of samples.
const SPARING_OPTIONS: &str =
    "--set rate_hz=100 --set record.state_hz=0.5 --set dis.timeout_s=3600";

/// Sends a PDU for each of these entities. A full socket may drop some, so callers send them again.
fn send_each(address: &str, numbers: Range<u16>, pdu_of: impl Fn(u16) -> Vec<u8>) {
    let peer = UdpPeer::new();
    let pdus: Vec<_> = numbers.map(pdu_of).collect();
    for bundle in pdus.chunks(100) {
        peer.send_to(&bundle.concat(), address);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

fn arrival(number: u16) -> Vec<u8> {
    entity_state(number, 2, b"x")
}

#[test]
fn entity_leaves_and_returns_among_thousands_in_a_recording_that_verifies() {
    let rig = Rig::new();
    let listen = spare_address();
    let backend = rig.fly(&format!(
        "run --headless --record r.mcap {SPARING_OPTIONS} --set record.snapshot_s=2 \
         --set dis.listen={listen}"
    ));
    let send_until_count = |numbers: Range<u16>, pdu_of: fn(u16) -> Vec<u8>, count: f64| {
        wait_until("the count", || {
            send_each(&listen, numbers.clone(), pdu_of);
            rig.get("sim.entity_count") == count
        });
    };

    send_until_count(1..2501, arrival, 2501.0);
    send_until_count(1..11, |number| departure(number, 4), 2491.0);
    rig.run("get dis-5-6-1.altitude_m").assert_status(2);
    send_until_count(1..2, |number| entity_state(number, 6, b"back"), 2492.0);
    assert!(rig.get("dis-5-6-1.altitude_m") >= 999.0);
    backend.end_by(Signal::INT).assert_status(0);
    rig.succeed("replay r.mcap --verify");
}

/// The run has a mount namespace of its own, where `/dev/shm` has room for only some of the entities.
#[test]
#[ignore = "needs user namespaces"]
fn run_flies_on_and_verifies_when_entities_fill_dev_shm_in_namespaces() {
    let rig = Rig::new();
    let listen = spare_address();
    let script = format!(
        "mount -t tmpfs -o size=32m none /dev/shm && \
         exec \"$0\" run --headless --record r.mcap {SPARING_OPTIONS} --set dis.listen={listen}"
    );
    let backend = rig.start_program("unshare", &["-rm", "sh", "-c", &script, IRONBIRD]);
    backend.wait_for_stderr("Ctrl-C");
    wait_until("the warning", || {
        send_each(&listen, 1..5000, arrival);
        backend.stderr().contains("there is no room in /dev/shm for")
    });
    send_each(&listen, 1..5000, arrival);
    backend.end_by(Signal::INT).assert_status(0);
    rig.succeed("replay r.mcap --verify");
}
