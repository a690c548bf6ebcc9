//! Clients on a mirror's bus, over loopback.

use std::net::TcpListener;
use std::sync::mpsc;
use std::time::Duration;

use ironbird_bus::{Client, monotonic_ns};
use ironbird_world::message::Handling;

use crate::cluster::mirror;
use crate::support::{Process, Rig, Signal, wait_until, xvfb};

const PATIENCE: Duration = Duration::from_secs(60);

ironbird_world::message! {
    struct Count = "test.count" { from_mirror: bool, number: u32 }
}

/// An endpoint of this test's own, and the arguments that serve it.
fn served(control: &str) -> (String, String) {
    let endpoint =
        format!("tcp/{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let keys = format!(
        "--headless --set cluster.listen={endpoint} --set cluster.timeout_s=30 --set cluster.control={control}"
    );
    (endpoint, keys)
}

#[test]
fn threads_that_carry_frames_get_their_priority_and_those_that_start_displays_do_not() {
    let (home, away, (endpoint, keys)) = (Rig::new(), Rig::new(), served("false"));
    let backend = home.fly(&format!("run {keys} --set realtime.cluster_priority=10"));
    let mirror = away.start(&format!("mirror {endpoint} --host wall --priority 10"));
    mirror.expect("Ctrl-C ends the mirror");
    let priority = |process: &Process, thread: &str| {
        let stat = process.threads().into_iter().find(|stat| stat.contains(thread))?;
        stat.rsplit(") ").next()?.split(' ').nth(37)?.parse::<u8>().ok()
    };
    let wanted = if mirror.err().contains("--priority was refused") { 0 } else { 10 };
    for (process, thread) in [
        (&backend, "(cluster sender)"),
        (&backend, "(tx-"),
        (&mirror, "(rx-"),
        (&mirror, "(mirror)"),
    ] {
        wait_until(thread, || priority(process, thread) == Some(wanted));
    }
    for process in [&backend, &mirror] {
        assert_eq!(priority(process, &format!("{} (", process.id())), Some(0));
    }
}

#[test]
fn whole_bus_is_the_same_on_a_mirror_which_outlives_its_backend() {
    let (home, away, (endpoint, keys)) = (Rig::new(), Rig::new(), served("true"));
    let early = away.start(&format!("mirror {endpoint} --host desk"));
    early.expect("trying again");
    let backend = home.fly(&format!("run {keys} --set swarm.s.count=20 --set cluster.timeout_s=5"));
    early.expect("Ctrl-C ends the mirror");
    for command in [
        "send entity.create name=van type=truck latitude_deg=47.26 longitude_deg=11.34",
        "set van.data.load 3",
        "set attribute.page map",
        "set sim.camera.view orbit",
        "set sim.head.right_m 0.25",
        "set ownship.controls.flaps 1",
        "set sim.frozen true",
    ] {
        away.succeed(command);
    }
    let is_same = || home.get_all("*") == away.get_all("*");
    wait_until("the same values", is_same);
    assert_eq!(
        home.get_all("sim.camera.view van.data.*"),
        serde_json::json!({ "sim.camera.view": "orbit", "van.data.load": 3 })
    );
    assert!(
        away.get("s-20.battery") < 1.0 && away.run("set ownship.airspeed_mps 1").code == Some(2)
    );
    assert_eq!(away.succeed("send"), home.succeed("send"));
    away.succeed("snapshot save s.json");
    home.succeed("send entity.remove entity=van");
    home.succeed("set sim.camera.view tower");
    wait_until("the same values again", is_same);
    away.succeed("snapshot restore s.json");
    assert_eq!(home.get("van.data.load"), 3.0);

    let watcher = away.start("watch --json sim.entity_count");
    watcher.prints(":22}");
    backend.end_by(Signal::KILL);
    let _backend = home.fly(&format!("run {keys}"));
    watcher.prints(":1}");
    assert!(early.end_by(Signal::INT).out.contains("joins: 2"));
    assert!(away.leftovers().is_empty());
}

#[test]
fn messages_arrive_in_order_and_once_both_ways_and_a_stopped_mirror_holds_up_no_other() {
    const MESSAGES: u32 = 5000;
    let ([home, away, slow], (endpoint, keys)) = ([(); 3].map(|()| Rig::new()), served("true"));
    let _backend = home.fly(&format!("run {keys}"));
    let mirrors = [(&away, "away"), (&slow, "slow")]
        .map(|(rig, host)| mirror(rig, &format!("{endpoint} --host {host}")));
    let listeners = [&home, &away, &slow].map(|rig| {
        let (client, (sender, heard)) = (Client::attach(&rig.bus).unwrap(), mpsc::channel());
        client
            .on(move |_, count: Count| {
                sender.send(count).map_or(Handling::Ignored, |()| Handling::Handled)
            })
            .unwrap();
        (client, heard, [0; 2])
    });
    mirrors[1].signal(Signal::STOP);
    let senders = [&home, &away].map(|rig| Client::attach(&rig.bus).unwrap());
    for number in 0..MESSAGES {
        for (from_mirror, sender) in [false, true].into_iter().zip(&senders) {
            sender.send_input(&Count { from_mirror, number }, monotonic_ns(), PATIENCE).unwrap();
        }
        listeners[..2].iter().for_each(|own| assert_eq!(own.0.dispatch().unwrap(), 0));
    }
    for (place, (client, heard, mut next)) in listeners.into_iter().enumerate() {
        (place == 2).then(|| mirrors[1].signal(Signal::CONT));
        wait_until("every message", || {
            assert_eq!(client.dispatch().unwrap(), 0);
            for Count { from_mirror, number } in heard.try_iter() {
                assert_eq!(number, next[usize::from(from_mirror)]);
                next[usize::from(from_mirror)] += 1;
            }
            next == [MESSAGES; 2]
        });
    }
}

#[test]
fn watcher_draws_its_own_channels_and_is_refused_everything_else() {
    let (home, mut away, (endpoint, keys)) = (Rig::new(), Rig::new(), served("['desk']"));
    let _server = xvfb::start(&mut away);
    let channels = "--set channel.a.host=wall --set channel.b.host=wall --set channel.c.host=other --set world.terrain=none";
    let _backend = home.fly(&format!("run {keys} {channels}"));
    let mirror = mirror(&away, &format!("{endpoint} --host wall"));
    assert!(mirror.err().contains("to watch; it is to draw a, b;") && mirror.children().len() == 2);
    for command in
        ["set ownship.controls.flaps 1", "set sim.camera.view tower", "send display.reset"]
    {
        let refused = away.run(command);
        assert!(refused.code == Some(1) && refused.err.contains("may only watch"), "{refused:?}");
    }
    assert_eq!(
        home.get_all("ownship.controls.flaps sim.camera.view"),
        serde_json::json!({ "ownship.controls.flaps": 0.0, "sim.camera.view": "cockpit" })
    );
    let taken = home.run(&format!("mirror {endpoint} --host wall"));
    assert!(taken.code == Some(1) && taken.err.contains("choose another with --bus"), "{taken:?}");
}

#[test]
fn control_from_an_open_network_is_refused_at_its_line() {
    let rig = Rig::new();
    rig.write(
        "s.toml",
        "include = ['circuit']\n[cluster]\nlisten = 'tcp/0.0.0.0:7447'\ncontrol = true",
    );
    let refused = rig.run("check s.toml");
    assert!(
        refused.code == Some(2) && refused.err.contains("s.toml:4: this grants control"),
        "{refused:?}"
    );
    rig.succeed("check s.toml --set cluster.trusted_network=true");
}

#[test]
fn second_mirror_of_one_host_is_refused_until_the_first_is_dead() {
    let [home, away, other] = [(); 3].map(|()| Rig::new());
    let (endpoint, keys) = served("false");
    let backend = home.fly(&format!("run {keys} --set cluster.timeout_s=5"));
    let arguments = format!("{endpoint} --headless --host wall");
    let first = mirror(&away, &arguments);
    let refused = other.run(&format!("mirror {arguments}"));
    assert!(refused.code == Some(1) && refused.err.contains("--host of its own"), "{refused:?}");
    away.frames_advance();
    assert!(!backend.err().contains("is lost"));
    first.end_by(Signal::KILL);
    let _restarted = mirror(&away, &arguments);
    away.frames_advance();
}
