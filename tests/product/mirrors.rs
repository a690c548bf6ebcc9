//! Clients on a mirror's bus, over loopback.

use std::sync::mpsc;

use ironbird_bus::{Client, monotonic_ns};
use ironbird_world::message::Handling;
use serde_json::json;

use crate::support::network::{spare_endpoint, start_mirror};
use crate::support::{Process, Rig, Signal, TIMEOUT, wait_until, xvfb};

ironbird_world::message! {
    struct Count = "test.count" { from_mirror: bool, number: u32 }
}

/// Returns the options with which a backend serves a cluster at `endpoint`. `control` is the value
/// of the key that says which hosts may control the run.
fn serve_options(endpoint: &str, control: &str) -> String {
    format!(
        "--headless --set cluster.listen={endpoint} --set cluster.timeout_s=30 \
         --set cluster.control={control}"
    )
}

/// A client that checks the order of the [`Count`] messages that it receives.
struct Listener {
    client: Client,
    received: mpsc::Receiver<Count>,
    next_from_backend: u32,
    next_from_mirror: u32,
}

impl Listener {
    fn attach(rig: &Rig) -> Self {
        let client = Client::attach(&rig.bus).unwrap();
        let (sender, received) = mpsc::channel();
        client
            .on(move |_, count: Count| match sender.send(count) {
                Ok(()) => Handling::Handled,
                Err(_) => Handling::Ignored,
            })
            .unwrap();
        Self { client, received, next_from_backend: 0, next_from_mirror: 0 }
    }

    /// Takes the messages that wait on the bus, of which none may have been lost.
    fn dispatch(&self) {
        assert_eq!(self.client.dispatch().unwrap(), 0);
    }

    /// Waits until `total` messages have come from each sender, in order and once each.
    fn wait_for_all(mut self, total: u32) {
        wait_until("every message", || {
            self.dispatch();
            for Count { from_mirror, number } in self.received.try_iter() {
                let next = if from_mirror {
                    &mut self.next_from_mirror
                } else {
                    &mut self.next_from_backend
                };
                assert_eq!(number, *next);
                *next += 1;
            }
            self.next_from_backend == total && self.next_from_mirror == total
        });
    }
}

#[test]
fn threads_that_carry_frames_get_their_priority_and_those_that_start_displays_do_not() {
    let home = Rig::new();
    let away = Rig::new();
    let endpoint = spare_endpoint();
    let options = serve_options(&endpoint, "false");
    let backend = home.fly(&format!("run {options} --set realtime.cluster_priority=10"));
    let mirror = away.start(&format!("mirror {endpoint} --host wall --priority 10"));
    mirror.wait_for_stderr("Ctrl-C ends the mirror");
    let priority =
        |process: &Process, thread: &str| process.find_thread(thread)?.real_time_priority();
    let wanted = if mirror.stderr().contains("--priority was refused") { 0 } else { 10 };
    for (process, thread) in [
        (&backend, "(cluster sender)"),
        (&backend, "(tx-"),
        (&mirror, "(rx-"),
        (&mirror, "(mirror)"),
    ] {
        wait_until(thread, || priority(process, thread) == Some(wanted));
    }
    // A main thread has the id of its process.
    for process in [&backend, &mirror] {
        assert_eq!(priority(process, &format!("{} (", process.id())), Some(0));
    }
}

#[test]
fn whole_bus_is_the_same_on_a_mirror_which_outlives_its_backend() {
    let home = Rig::new();
    let away = Rig::new();
    let endpoint = spare_endpoint();
    let options = serve_options(&endpoint, "true");
    let early = away.start(&format!("mirror {endpoint} --host desk"));
    early.wait_for_stderr("trying again");
    let backend =
        home.fly(&format!("run {options} --set swarm.s.count=20 --set cluster.timeout_s=5"));
    early.wait_for_stderr("Ctrl-C ends the mirror");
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
        json!({ "sim.camera.view": "orbit", "van.data.load": 3 })
    );
    assert!(away.get("s-20.battery") < 1.0);
    away.run("set ownship.airspeed_mps 1").assert_status(2);
    assert_eq!(away.succeed("send"), home.succeed("send"));
    away.succeed("snapshot save s.json");
    home.succeed("send entity.remove entity=van");
    home.succeed("set sim.camera.view tower");
    wait_until("the same values again", is_same);
    away.succeed("snapshot restore s.json");
    assert_eq!(home.get("van.data.load"), 3.0);

    let watcher = away.start("watch --json sim.entity_count");
    watcher.wait_for_stdout(":22}");
    backend.end_by(Signal::KILL);
    let _backend = home.fly(&format!("run {options}"));
    watcher.wait_for_stdout(":1}");
    early.end_by(Signal::INT).assert_stdout_contains("joins: 2");
    assert!(away.bus_files().is_empty());
}

#[test]
fn messages_arrive_in_order_and_once_both_ways_and_a_stopped_mirror_holds_up_no_other() {
    const MESSAGES: u32 = 5000;

    let home = Rig::new();
    let away = Rig::new();
    let slow = Rig::new();
    let endpoint = spare_endpoint();
    let _backend = home.fly(&format!("run {}", serve_options(&endpoint, "true")));
    let _away_mirror = start_mirror(&away, &format!("{endpoint} --host away"));
    let slow_mirror = start_mirror(&slow, &format!("{endpoint} --host slow"));
    let home_listener = Listener::attach(&home);
    let away_listener = Listener::attach(&away);
    let slow_listener = Listener::attach(&slow);

    slow_mirror.signal(Signal::STOP);
    let home_sender = Client::attach(&home.bus).unwrap();
    let away_sender = Client::attach(&away.bus).unwrap();
    for number in 0..MESSAGES {
        home_sender
            .send_input(&Count { from_mirror: false, number }, monotonic_ns(), TIMEOUT)
            .unwrap();
        away_sender
            .send_input(&Count { from_mirror: true, number }, monotonic_ns(), TIMEOUT)
            .unwrap();
        home_listener.dispatch();
        away_listener.dispatch();
    }
    home_listener.wait_for_all(MESSAGES);
    away_listener.wait_for_all(MESSAGES);

    slow_mirror.signal(Signal::CONT);
    slow_listener.wait_for_all(MESSAGES);
}

#[test]
fn watcher_draws_its_own_channels_and_is_refused_everything_else() {
    let home = Rig::new();
    let mut away = Rig::new();
    let endpoint = spare_endpoint();
    let options = serve_options(&endpoint, "['desk']");
    let _x_server = xvfb::start(&mut away);
    let channels = "--set channel.a.host=wall --set channel.b.host=wall --set channel.c.host=other \
        --set world.terrain=none";
    let _backend = home.fly(&format!("run {options} {channels}"));
    let mirror = start_mirror(&away, &format!("{endpoint} --host wall"));
    assert!(mirror.stderr().contains("to watch only; this host draws the channels a, b;"));
    assert_eq!(mirror.children().len(), 2);
    for command in
        ["set ownship.controls.flaps 1", "set sim.camera.view tower", "send display.reset"]
    {
        let refused = away.run(command);
        refused.assert_status(1);
        refused.assert_stderr_contains("may only watch");
    }
    assert_eq!(
        home.get_all("ownship.controls.flaps sim.camera.view"),
        json!({ "ownship.controls.flaps": 0.0, "sim.camera.view": "cockpit" })
    );
    let taken = home.run(&format!("mirror {endpoint} --host wall"));
    taken.assert_status(1);
    taken.assert_stderr_contains("choose another with --bus");
}

#[test]
fn control_from_an_open_network_is_refused_at_its_line() {
    let rig = Rig::new();
    rig.write(
        "s.toml",
        "include = ['circuit']\n\
         [cluster]\n\
         listen = 'tcp/0.0.0.0:7447'\n\
         control = true",
    );
    let refused = rig.run("check s.toml");
    refused.assert_status(2);
    refused.assert_stderr_contains("s.toml:4: this grants control");
    rig.succeed("check s.toml --set cluster.trusted_network=true");
}

#[test]
fn second_mirror_of_one_host_is_refused_until_the_first_is_dead() {
    let home = Rig::new();
    let away = Rig::new();
    let other = Rig::new();
    let endpoint = spare_endpoint();
    let options = serve_options(&endpoint, "false");
    let backend = home.fly(&format!("run {options} --set cluster.timeout_s=5"));
    let arguments = format!("{endpoint} --headless --host wall");
    let first = start_mirror(&away, &arguments);
    let refused = other.run(&format!("mirror {arguments}"));
    refused.assert_status(1);
    refused.assert_stderr_contains("--host of its own");
    away.wait_for_frames();
    assert!(!backend.stderr().contains("is lost"));
    first.end_by(Signal::KILL);
    let _restarted = start_mirror(&away, &arguments);
    away.wait_for_frames();
}
