//! UAVs on nodes of their own, and a hub that gathers them.

use std::net::UdpSocket;

use crate::support::hosts::Host;
use crate::support::{IRONBIRD, Rig, Signal, figure, is_near, wait_until};

const NODES: [&str; 3] = ["one", "two", "three"];

/// The hub is on one host and the nodes on another. Each host loses one packet in a hundred, from anyone.
fn three_nodes_change_pattern_with_loss_and_outlive_one(protocol: &str) {
    let [hub, field] = Host::pair();
    for host in [&hub, &field] {
        host.shell("nft add rule ip t in ip protocol udp numgen random mod 100 == 0 drop");
        let scenario = include_str!("../../examples/nodes.toml")
            .replace("127.0.0.1:14600", "10.9.0.1:14600")
            .replace("127.0.0.1", "10.9.0.2");
        host.rig.write(
            "s.toml",
            format!("rate_hz = 200\n{}", scenario.replace("\"compact\"", &format!("'{protocol}'"))),
        );
    }
    let (rig, backend) = (
        &hub.rig,
        hub.start(&[
            IRONBIRD,
            "run",
            "s.toml",
            "--headless",
            "--record",
            "s.mcap",
            "--report",
            "r.json",
        ]),
    );
    backend.expect("Ctrl-C ends the run");
    let [_one, two, _three] = NODES.map(|name| field.start(&[IRONBIRD, "node", "s.toml", name]));
    NODES.iter().for_each(|name| rig.becomes(&format!("sim.node.{name}.live"), |live| live == 1.0));
    assert!(is_near(rig.apart_m("ownship", "uav-3"), [0.0, 8.0, 0.0], 0.2));

    rig.succeed("send formation.set pattern=circle");
    let is_on_circle = |name| {
        let [north_m, east_m, up_m] = rig.apart_m("ownship", name);
        (north_m.hypot(east_m) - 4.0).abs() < 0.2
            && up_m.abs() < 0.2
            && rig.get(&format!("{name}.formation.error_m")) < 0.2
    };
    rig.becomes("sim.formation.flight.changing", |changing| changing == 0.0);
    wait_until("a circle", || ["uav-1", "uav-2", "uav-3"].into_iter().all(is_on_circle));
    assert!(rig.get("sim.formation.flight.closest_m") > 2.5);
    // A node hears its neighbour by itself.
    assert!(
        field
            .rig
            .succeed(&format!("get --bus {}-one sim.node.three.live", field.rig.bus))
            .contains("true")
    );

    two.end_by(Signal::KILL);
    rig.becomes("uav-2.external.stale", |stale| stale == 1.0);
    rig.succeed("set ownship.controls.throttle 0.7");
    rig.becomes("ownship.altitude_m", |altitude_m| altitude_m > 29.0);
    rig.succeed("set ownship.controls.throttle 0.5");
    wait_until("the other two, in place", || ["uav-1", "uav-3"].into_iter().all(is_on_circle));
    let _two = field.start(&[IRONBIRD, "node", "s.toml", "two"]);
    wait_until("the third, back in place", || is_on_circle("uav-2"));
    rig.becomes("uav-3.resources.battery_wh", |left_wh| left_wh < 75.0);
    rig.becomes("sim.node.one.lost", |lost| lost > 0.0);

    assert_eq!(backend.end_by(Signal::INT).code, Some(0));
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
fn flight_computer_s_packets_move_its_uavs_and_its_bad_ones_are_counted() {
    let (rig, socket) = (Rig::new(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let hub = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    rig.write(
        "s.toml",
        format!(
            "entity = {{ a.type = 'quadcopter', b.type = 'trainer' }}\n\
             world.terrain = 'none'\nhub.address = '{hub}'\nnode.px4 = {{ address = '127.0.0.1', uavs = ['a', 'b'] }}"
        ),
    );
    let backend = rig.fly("run s.toml --headless --report r.json");
    let send = |sequence: u16, numbers: &[f32]| {
        let header = [
            &sequence.to_le_bytes()[..],
            &(u32::from(sequence.wrapping_add(9)) * 20).to_le_bytes(),
        ]
        .concat();
        socket
            .send_to(
                &[header, numbers.iter().flat_map(|number| number.to_le_bytes()).collect()]
                    .concat(),
                hub,
            )
            .unwrap();
    };
    let good = [
        0.0,
        0.0,
        -50.0,
        0.0,
        0.0,
        0.0,
        30.0,
        -40.0,
        -60.0,
        std::f32::consts::FRAC_PI_2,
        0.1,
        -0.2,
    ];
    [65534, 65535, 1, 3, 0].into_iter().for_each(|sequence| send(sequence, &good));
    send(4, &good.map(|_| f32::NAN));
    send(5, &good[..6]);
    rig.becomes("sim.node.px4.errors", |errors| errors == 2.0);
    rig.becomes("b.external.stale", |stale| stale == 1.0);
    assert!(is_near(rig.apart_m("a", "b"), [30.0, -40.0, 10.0], 0.01));
    assert!(is_near(
        ["a.altitude_m", "b.heading_deg", "b.roll_deg"].map(|path| rig.get(path)),
        [50.0, 90.0, -11.46],
        0.01
    ));
    let (ended, report) = (backend.end_by(Signal::INT), rig.json("r.json"));
    assert_eq!(
        ["received", "lost", "reordered"]
            .map(|key| figure(&report["node"]["px4"], &format!("/{key}"))),
        [5.0, 1.0, 1.0]
    );
    assert!(ended.out.contains("node px4: 5 received, 1 lost, 1 reordered, 2 errors"), "{ended:?}");
}
