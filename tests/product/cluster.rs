//! A backend and its mirrors, each on a host of its own.

use crate::support::certificates::make_certificates;
use crate::support::channels::{start_channel, wait_until_in_step};
use crate::support::hosts::Host;
use crate::support::network::start_mirror;
use crate::support::serial_board::Board;
use crate::support::{Process, Rig, Signal, number_at, wait_until, xvfb};

/// Five channels behind one swap barrier: one on the backend's host, and one on each of four
/// others.
const WALLS: &str = "
include = ['circuit']
rate_hz = 500
world.terrain = 'none'
sky.cloud_cover = 0
camera.hud = false
cluster = { listen = 'tcp/0.0.0.0:7447', timeout_s = 3 }
channel.floor = { position_px = [0, 0], barrier = true, pitch_deg = -80 }
channel.left = { position_px = [100, 0], barrier = true, yaw_deg = -75, host = 'left' }
channel.front = { position_px = [200, 0], barrier = true, host = 'front' }
channel.right = { position_px = [300, 0], barrier = true, yaw_deg = 75, host = 'right' }
channel.back = { position_px = [400, 0], barrier = true, yaw_deg = 180, host = 'back' }
";

/// Scouting is by multicast, for which a new host has no route.
const ROUTE_MULTICAST: &str = "ip route add 224.0.0.0/4 dev wire";

/// The mirror and the display on the host of one wall.
struct Wall {
    mirror: Process,
    display: Process,
}

impl Wall {
    /// Starts the wall whose host and channel are both called `name`.
    fn start(host: &Host, name: &str) -> Self {
        let mirror =
            start_mirror(&host.rig, &format!("tcp/10.9.0.1:7447 --headless --host {name}"));
        Self { mirror, display: start_channel(&host.rig, name) }
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn walls_draw_the_same_frames_while_one_joins_late_one_is_killed_and_one_is_cut_off_in_namespaces()
{
    let mut hub = Host::first();
    let _x_server = xvfb::start(&mut hub.rig);
    hub.rig.write("walls.toml", WALLS);
    let left_host = hub.neighbour(0, 0);
    let front_host = hub.neighbour(1, 0);
    let right_host = hub.neighbour(2, 0);
    // This host's clock is a day ahead of the others'.
    let back_host = hub.neighbour(3, 86_400);

    let backend = hub.rig.fly("run walls.toml --headless --report r.json");
    let left = Wall::start(&left_host, "left");
    let front = Wall::start(&front_host, "front");
    let right = Wall::start(&right_host, "right");
    let floor = start_channel(&hub.rig, "floor");
    wait_until_in_step(&[&left.display, &front.display, &right.display, &floor]);

    // One wall joins late.
    hub.rig.succeed("set attribute.page map");
    let back = Wall::start(&back_host, "back");
    assert_eq!(back_host.rig.succeed("get attribute.page"), hub.rig.succeed("get attribute.page"));
    wait_until_in_step(&[&back.display, &left.display, &front.display, &right.display, &floor]);
    hub.rig.succeed("set ownship.controls.flaps 0.5");

    // One wall's mirror is killed.
    left.mirror.end_by(Signal::KILL);
    wait_until_in_step(&[&front.display, &right.display, &back.display, &floor]);
    backend.wait_for_stderr("mirror `left` is lost");

    // One wall is cut off, and catches up when it returns.
    right_host.cut_off();
    wait_until_in_step(&[&front.display, &back.display, &floor]);
    right.mirror.wait_for_stderr("the backend is lost");
    backend.wait_for_stderr("mirror `right` is lost");
    wait_until("a stale wall", || right.display.json_lines().pop().unwrap()["live"] == false);
    hub.rig.succeed("set attribute.page engine");
    right_host.reconnect();
    wait_until_in_step(&[&right.display, &front.display, &back.display, &floor]);
    assert!(right_host.rig.succeed("get attribute.page").contains("engine"));

    let ended = backend.end_by(Signal::INT);
    let report = hub.rig.json("r.json");
    back.mirror.wait_for_stderr("the run has ended");
    assert_eq!(number_at(&report, "/cluster/right/joins"), 2.0);
    assert_eq!(number_at(&report, "/cluster/right/losses"), 1.0);
    let offset_us = number_at(&report, "/cluster/back/clock_offset_us");
    let uncertainty_us = number_at(&report, "/cluster/back/clock_uncertainty_us");
    assert!((offset_us + 86_400e6).abs() <= uncertainty_us, "{offset_us} {uncertainty_us}");
    // With no allowance for the host's clock this would be an hour, which is the most that is
    // recorded.
    let max_latency_us = number_at(&report, "/outputs/channel.back@back/input_to_display/max");
    assert!((1.0..60e6).contains(&max_latency_us), "{report:#}");
    assert!(number_at(&report, "/outputs/channel.back@back/uncertainty_us") > 0.0);
    ended.assert_stdout_contains("channel.back@back input_to_display");
}

#[test]
#[ignore = "needs user namespaces"]
fn board_on_a_certified_host_flies_until_that_is_lost_and_strangers_are_refused_in_namespaces() {
    let [hub, cockpit] = Host::pair();
    make_certificates(&hub.rig, "ours", &["backend", "desk"], "10.9.0.1");
    make_certificates(&hub.rig, "theirs", &["stranger"], "10.9.0.1");
    hub.rig.write(
        "s.toml",
        "include = ['circuit']\n\
         [cluster]\n\
         listen = 'tls/10.9.0.1:7447'\n\
         control = ['desk']\n\
         timeout_s = 3\n\
         tls = { authority = 'ours.pem', certificate = 'backend.pem', key = 'backend.key' }",
    );
    let backend = hub.rig.fly("run s.toml --headless");
    let path_of = |name: &str| hub.rig.path(name).display().to_string();
    let anonymous =
        format!("tls/10.9.0.1:7447 --headless --host desk --authority {}", path_of("ours.pem"));
    let certified =
        |name| format!("{anonymous} --certificate {0}.pem --key {0}.key", path_of(name));
    for (arguments, cause) in [
        (anonymous.clone(), "the backend wants a certificate from this host"),
        (certified("stranger"), "this host's certificate is not signed by the backend's"),
        (certified("desk").replace("ours.pem", "theirs.pem"), "not signed by --authority"),
        (certified("desk").replace("desk.key", "backend.key"), "not the key of --certificate"),
        (certified("desk").replace("desk.pem", "desk.key"), "holds no certificate"),
        (certified("desk").replace(":7447", ":7448"), "no backend or router answers"),
    ] {
        cockpit.rig.start(&format!("mirror {arguments}")).wait_for_stderr(cause);
    }
    cockpit.rig.start("mirror tcp/10.9.0.1:7447").wait_for_stderr("no backend or router answers");
    assert!(!backend.stderr().contains("has joined"));

    cockpit.rig.write(
        "rig.toml",
        "[serial.yoke]\n\
         port = 'board'\n\
         inputs.roll = { to = 'ownship.controls.roll', range = [0, 1000] }\n\
         inputs.flaps = { to = 'ownship.controls.flaps', range = [0, 100] }\n\
         outputs.gear = { from = 'ownship.controls.gear_down' }",
    );
    let mut board = Board::plug_in(&cockpit.rig.path("board"));
    let mirror = start_mirror(&cockpit.rig, &format!("{} --rig rig.toml", certified("desk")));
    board.wait_for_value("gear", |down| down == "1");
    board.send("roll=550\nflaps=50\n");
    hub.rig.becomes("ownship.controls.roll", |roll| (roll - 0.1).abs() < 1e-9);
    mirror.wait_for_stderr("`flaps` disagrees");
    hub.cut_off();
    cockpit.cut_off();
    hub.rig.becomes("ownship.controls.roll", |roll| roll == 0.0);
    hub.reconnect();
    cockpit.reconnect();
    wait_until("the yoke again", || {
        board.send("roll=400\n");
        (hub.rig.get("ownship.controls.roll") + 0.2).abs() < 1e-9
    });
}

#[test]
#[ignore = "needs user namespaces"]
fn backend_is_found_by_scouting_only_if_it_is_asked_to_be_in_namespaces() {
    let [hub, wall] = Host::pair();
    for host in [&hub, &wall] {
        host.shell(ROUTE_MULTICAST);
    }
    let run = "run --headless --set cluster.listen=tcp/10.9.0.1:7447";
    let quiet = hub.rig.fly(run);
    let scout = wall.rig.start("mirror scout --headless --host wall");
    scout.wait_for_stderr("scouting has found no backend");
    assert_eq!(hub.shell("ss -Hua"), "");
    drop(quiet);
    let _backend = hub.rig.fly(&format!("{run} --set cluster.scouting=true"));
    scout.wait_for_stderr("Ctrl-C ends the mirror");
    wall.rig.wait_for_frames();
}

#[test]
#[ignore = "needs user namespaces"]
fn scout_joins_the_cluster_that_it_names_and_backends_dial_nobody_in_namespaces() {
    let [first, second] = Host::pair();
    let serve = |host: &Host, name: &str, address: &str| {
        host.shell(ROUTE_MULTICAST);
        let keys = format!("{{listen='tcp/{address}:7447',name='{name}',scouting=true}}");
        let backend = host.rig.fly(&format!("run --headless --set cluster={keys}"));
        host.rig.succeed(&format!("set attribute.cluster {name}"));
        backend
    };
    let _backends = [serve(&first, "alpha", "10.9.0.1"), serve(&second, "bravo", "10.9.0.2")];
    let spare = Rig::new();
    let scout = format!("mirror scout --headless --host wall --bus {} --name", spare.bus);
    first.rig.start(&format!("{scout} charlie")).wait_for_stderr("no backend of `charlie`");
    wait_until("no connection", || first.shell("ss -Htn state established").is_empty());
    for name in ["alpha", "bravo"] {
        let joined = first.rig.start(&format!("{scout} {name}"));
        joined.wait_for_stderr("Ctrl-C ends the mirror");
        assert!(spare.succeed("get attribute.cluster").contains(name));
    }
}
