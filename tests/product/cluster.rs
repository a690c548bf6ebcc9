//! A backend and its mirrors, each on a host of its own.

use crate::channels::{keep_step, start};
use crate::support::hosts::Host;
use crate::support::pty::Board;
use crate::support::{Process, Rig, Signal, figure, wait_until, xvfb};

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

pub(crate) fn mirror(rig: &Rig, arguments: &str) -> Process {
    let mirror = rig.start(&format!("mirror {arguments}"));
    mirror.expect("Ctrl-C ends the mirror");
    mirror
}

#[test]
#[ignore = "needs user namespaces"]
fn walls_draw_the_same_frames_while_one_joins_late_one_is_killed_and_one_is_cut_off_in_namespaces()
{
    let mut hub = Host::first();
    let _server = xvfb::start(&mut hub.rig);
    hub.rig.write("walls.toml", WALLS);
    // The late one's clock is a day ahead of the others'.
    let hosts = [(0, 0), (1, 0), (2, 0), (3, 86_400)]
        .map(|(number, ahead_s)| hub.neighbour(number, ahead_s));
    let backend = hub.rig.fly("run walls.toml --headless --report r.json");
    let wall = |host: &Host, name| {
        (
            mirror(&host.rig, &format!("tcp/10.9.0.1:7447 --headless --host {name}")),
            start(&host.rig, name),
        )
    };
    let [left, front, right] =
        [(0, "left"), (1, "front"), (2, "right")].map(|(number, name)| wall(&hosts[number], name));
    let floor = start(&hub.rig, "floor");
    keep_step(&[&left.1, &front.1, &right.1, &floor]);

    hub.rig.succeed("set attribute.page map");
    let back = wall(&hosts[3], "back");
    assert_eq!(hosts[3].rig.succeed("get attribute.page"), hub.rig.succeed("get attribute.page"));
    keep_step(&[&back.1, &left.1, &front.1, &right.1, &floor]);
    hub.rig.succeed("set ownship.controls.flaps 0.5");

    left.0.end_by(Signal::KILL);
    keep_step(&[&front.1, &right.1, &back.1, &floor]);
    backend.expect("mirror `left` is lost");

    hosts[2].cut_off(true);
    keep_step(&[&front.1, &back.1, &floor]);
    right.0.expect("the backend is lost");
    backend.expect("mirror `right` is lost");
    wait_until("a stale wall", || right.1.lines().pop().unwrap()["live"] == false);
    hub.rig.succeed("set attribute.page engine");
    hosts[2].cut_off(false);
    keep_step(&[&right.1, &front.1, &back.1, &floor]);
    assert!(hosts[2].rig.succeed("get attribute.page").contains("engine"));

    let (ended, report) = (backend.end_by(Signal::INT), hub.rig.json("r.json"));
    back.0.expect("the run has ended");
    assert_eq!(
        ["joins", "losses"].map(|what| figure(&report, &format!("/cluster/right/{what}"))),
        [2.0, 1.0]
    );
    let [offset_us, bound_us] = ["offset", "uncertainty"]
        .map(|what| figure(&report, &format!("/cluster/back/clock_{what}_us")));
    assert!((offset_us + 86_400e6).abs() <= bound_us, "{offset_us} {bound_us}");
    // With no allowance for its clock, this would be an hour: the most that is recorded.
    assert!(
        (1.0..60e6).contains(&figure(&report, "/outputs/channel.back@back/input_to_display/max")),
        "{report:#}"
    );
    assert!(figure(&report, "/outputs/channel.back@back/uncertainty_us") > 0.0);
    assert!(ended.out.contains("channel.back@back input_to_display"), "{ended:?}");
}

/// An authority, and a certificate from it for each name. All are good for 10.9.0.1.
fn certify(host: &Host, authority: &str, names: &[&str]) {
    let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    host.shell(&format!(
        "{new} -subj /CN={authority} -keyout {authority}.key -out {authority}.pem"
    ));
    for name in names {
        host.shell(&format!(
            "{new} -subj /CN={name} -keyout {name}.key -out {name}.pem -CA {authority}.pem -CAkey {authority}.key \
             -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:10.9.0.1"
        ));
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn panel_on_a_certified_host_flies_until_that_is_lost_and_strangers_are_refused_in_namespaces() {
    let [hub, desk] = Host::pair();
    certify(&hub, "ours", &["backend", "desk"]);
    certify(&hub, "theirs", &["stranger"]);
    hub.rig.write(
        "s.toml",
        "include = ['circuit']\n[cluster]\nlisten = 'tls/10.9.0.1:7447'\ncontrol = ['desk']\ntimeout_s = 3\n\
         tls = { authority = 'ours.pem', certificate = 'backend.pem', key = 'backend.key' }",
    );
    let backend = hub.rig.fly("run s.toml --headless");
    let file = |name: &str| hub.rig.path(name).display().to_string();
    let anonymous =
        format!("tls/10.9.0.1:7447 --headless --host desk --authority {}", file("ours.pem"));
    let certified = |name| format!("{anonymous} --certificate {0}.pem --key {0}.key", file(name));
    for (arguments, cause) in [
        (anonymous.clone(), "the backend wants one from this host"),
        (certified("stranger"), "this host's is not signed by the backend's"),
        (certified("desk").replace("ours.pem", "theirs.pem"), "not signed by --authority"),
        (certified("desk").replace("desk.key", "backend.key"), "not the key of --certificate"),
        (certified("desk").replace("desk.pem", "desk.key"), "holds no certificate"),
        (certified("desk").replace(":7447", ":7448"), "no backend or router answers"),
    ] {
        desk.rig.start(&format!("mirror {arguments}")).expect(cause);
    }
    desk.rig.start("mirror tcp/10.9.0.1:7447").expect("no backend or router answers");
    assert!(!backend.err().contains("has joined"));

    desk.rig.write(
        "rig.toml",
        "[serial.yoke]\nport = 'board'\ninputs.roll = { to = 'ownship.controls.roll', range = [0, 1000] }\n\
         inputs.flaps = { to = 'ownship.controls.flaps', range = [0, 100] }\noutputs.gear = { from = 'ownship.controls.gear_down' }",
    );
    let mut board = Board::plug_in(&desk.rig.path("board"));
    let mirror = mirror(&desk.rig, &format!("{} --rig rig.toml", certified("desk")));
    board.hears("gear", |down| down == "1");
    board.say("roll=550\nflaps=50\n");
    hub.rig.becomes("ownship.controls.roll", |roll| (roll - 0.1).abs() < 1e-9);
    mirror.expect("`flaps` disagrees");
    [&hub, &desk].iter().for_each(|host| host.cut_off(true));
    hub.rig.becomes("ownship.controls.roll", |roll| roll == 0.0);
    [&hub, &desk].iter().for_each(|host| host.cut_off(false));
    wait_until("the yoke again", || {
        board.say("roll=400\n");
        (hub.rig.get("ownship.controls.roll") + 0.2).abs() < 1e-9
    });
}

#[test]
#[ignore = "needs user namespaces"]
fn backend_is_found_by_scouting_only_if_it_is_asked_to_be_in_namespaces() {
    let [hub, wall] = Host::pair();
    [&hub, &wall].iter().for_each(|host| _ = host.shell("ip route add 224.0.0.0/4 dev wire"));
    let run = "run --headless --set cluster.listen=tcp/10.9.0.1:7447";
    let quiet = hub.rig.fly(run);
    let scout = wall.rig.start("mirror scout --headless --host wall");
    scout.expect("scouting has found no backend");
    assert_eq!(hub.shell("ss -Hua"), "");
    drop(quiet);
    let _backend = hub.rig.fly(&format!("{run} --set cluster.scouting=true"));
    scout.expect("Ctrl-C ends the mirror");
    wall.rig.frames_advance();
}

#[test]
#[ignore = "needs user namespaces"]
fn scout_joins_the_cluster_that_it_names_and_backends_dial_nobody_in_namespaces() {
    let [first, second] = Host::pair();
    let serve = |host: &Host, name: &str, address: &str| {
        host.shell("ip route add 224.0.0.0/4 dev wire");
        let keys = format!("{{listen='tcp/{address}:7447',name='{name}',scouting=true}}");
        let backend = host.rig.fly(&format!("run --headless --set cluster={keys}"));
        host.rig.succeed(&format!("set attribute.cluster {name}"));
        backend
    };
    let _backends = [serve(&first, "alpha", "10.9.0.1"), serve(&second, "bravo", "10.9.0.2")];
    let spare = Rig::new();
    let scout = format!("mirror scout --headless --host wall --bus {} --name", spare.bus);
    first.rig.start(&format!("{scout} charlie")).expect("no backend of `charlie`");
    wait_until("no connection", || first.shell("ss -Htn state established").is_empty());
    for name in ["alpha", "bravo"] {
        let joined = first.rig.start(&format!("{scout} {name}"));
        joined.expect("Ctrl-C ends the mirror");
        assert!(spare.succeed("get attribute.cluster").contains(name));
    }
}
