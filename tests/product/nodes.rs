//! UAVs on nodes of their own, and a hub that gathers them.

use crate::support::hosts::Host;
use crate::support::network::{UdpPeer, compact_packet, spare_address};
use crate::support::{Rig, Signal, assert_near, assert_within, number_at, wait_until};

const NODES: [&str; 3] = ["one", "two", "three"];

/// Flies `examples/nodes.toml` over one protocol, with the hub on one host and the nodes on
/// another. Each host loses one packet in a hundred, from any sender.
fn three_nodes_change_pattern_with_loss_and_outlive_one(protocol: &str) {
    let example = include_str!("../../examples/nodes.toml")
        .replace("127.0.0.1:14600", "10.9.0.1:14600")
        .replace("127.0.0.1", "10.9.0.2")
        .replace("\"compact\"", &format!("'{protocol}'"));
    let scenario = format!("rate_hz = 200\n{example}");
    let [hub, field] = Host::pair();
    for host in [&hub, &field] {
        host.shell("nft add rule ip t in ip protocol udp numgen random mod 100 == 0 drop");
        host.rig.write("s.toml", &scenario);
    }
    let rig = &hub.rig;
    let backend = rig.start("run s.toml --headless --record s.mcap --report r.json");
    backend.wait_for_stderr("Ctrl-C ends the run");
    let [_one, two, _three] = NODES.map(|name| field.rig.start(&format!("node s.toml {name}")));
    for name in NODES {
        rig.becomes(&format!("sim.node.{name}.live"), |live| live == 1.0);
    }
    assert_near(rig.offset_neu_m("ownship", "uav-3"), [0.0, 8.0, 0.0], 0.2);

    rig.succeed("send formation.set pattern=circle");
    let is_on_circle = |name| {
        let [north_m, east_m, up_m] = rig.offset_neu_m("ownship", name);
        (north_m.hypot(east_m) - 4.0).abs() < 0.2
            && up_m.abs() < 0.2
            && rig.get(&format!("{name}.formation.error_m")) < 0.2
    };
    rig.becomes("sim.formation.flight.changing", |changing| changing == 0.0);
    wait_until("a circle", || ["uav-1", "uav-2", "uav-3"].into_iter().all(is_on_circle));
    assert!(rig.get("sim.formation.flight.closest_m") > 2.5);
    // A node receives its neighbour's packets directly.
    let ask_node_one = format!("get --bus {}-one sim.node.three.live", field.rig.bus);
    assert!(field.rig.succeed(&ask_node_one).contains("true"));

    two.end_by(Signal::KILL);
    rig.becomes("uav-2.external.stale", |stale| stale == 1.0);
    rig.succeed("set ownship.controls.throttle 0.7");
    rig.becomes("ownship.altitude_m", |altitude_m| altitude_m > 29.0);
    rig.succeed("set ownship.controls.throttle 0.5");
    wait_until("the other two, in place", || ["uav-1", "uav-3"].into_iter().all(is_on_circle));
    let _two = field.rig.start("node s.toml two");
    wait_until("the third, back in place", || is_on_circle("uav-2"));
    rig.becomes("uav-3.resources.battery_wh", |left_wh| left_wh < 75.0);
    rig.becomes("sim.node.one.lost", |lost| lost > 0.0);

    backend.end_by(Signal::INT).assert_status(0);
    let report = rig.json("r.json");
    assert!(NODES.iter().all(|name| report["node"][name]["errors"] == 0), "{:#}", report["node"]);
    assert!(rig.succeed("replay s.mcap --verify").contains("VERIFIED"));
}

#[test]
#[ignore = "needs user namespaces"]
fn three_nodes_fly_over_compact_packets_in_namespaces() {
    three_nodes_change_pattern_with_loss_and_outlive_one("compact");
}

#[test]
#[ignore = "needs user namespaces"]
fn three_nodes_fly_over_dis_in_namespaces() {
    three_nodes_change_pattern_with_loss_and_outlive_one("dis");
}

#[test]
fn packets_of_a_flight_computer_move_its_uavs_and_malformed_ones_are_counted() {
    let rig = Rig::new();
    let flight_computer = UdpPeer::new();
    let hub = spare_address();
    let scenario = format!(
        "entity = {{ a.type = 'quadcopter', b.type = 'trainer' }}\n\
         world.terrain = 'none'\n\
         hub.address = '{hub}'\n\
         node.px4 = {{ address = '127.0.0.1', uavs = ['a', 'b'] }}"
    );
    rig.write("s.toml", scenario);
    let backend = rig.fly("run s.toml --headless --report r.json");
    let send = |sequence: u16, poses: &[f32]| {
        // The sender's time keeps rising where its sequence wraps.
        let time_ms = u32::from(sequence.wrapping_add(9)) * 20;
        flight_computer.send_to(&compact_packet(sequence, time_ms, poses), &hub);
    };

    let pose_of_a = [0.0, 0.0, -50.0, 0.0, 0.0, 0.0];
    let pose_of_b = [30.0, -40.0, -60.0, std::f32::consts::FRAC_PI_2, 0.1, -0.2];
    // The sequence wraps, packet 2 is lost, and packet 0 comes late.
    for sequence in [65534, 65535, 1, 3, 0] {
        send(sequence, &[pose_of_a, pose_of_b].concat());
    }
    send(4, &[f32::NAN; 12]);
    send(5, &pose_of_a);

    rig.becomes("sim.node.px4.errors", |errors| errors == 2.0);
    rig.becomes("b.external.stale", |stale| stale == 1.0);
    assert_near(rig.offset_neu_m("a", "b"), [30.0, -40.0, 10.0], 0.01);
    assert_within(rig.get("a.altitude_m"), 50.0, 0.01);
    assert_within(rig.get("b.heading_deg"), 90.0, 0.01);
    assert_within(rig.get("b.roll_deg"), -11.46, 0.01);

    let ended = backend.end_by(Signal::INT);
    let report = rig.json("r.json");
    assert_eq!(number_at(&report, "/node/px4/received"), 5.0);
    assert_eq!(number_at(&report, "/node/px4/lost"), 1.0);
    assert_eq!(number_at(&report, "/node/px4/reordered"), 1.0);
    ended.assert_stdout_contains("node `px4`: 5 received, 1 lost, 1 reordered, 2 errors");
}
