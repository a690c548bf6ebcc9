//! DIS between two hosts on one wire.

use crate::support::hosts::Host;
use crate::support::{IRONBIRD, Process, wait_until};

impl Host {
    /// Starts a backend with this DIS application number, and more `keys` of its `[dis]` section.
    fn fly(&self, application: u16, keys: &str) -> Process {
        let dis = format!(
            "application = {application}\n\
             heartbeat_s = 0.05\n\
             timeout_s = 2\n\
             {keys}"
        );
        self.rig.write(
            "s.toml",
            format!(
                "include = ['circuit']\n\
                 rate_hz = 200\n\
                 bus.remote_entities = 8\n\
                 [dis]\n\
                 {dis}"
            ),
        );
        let backend = self.start(&[IRONBIRD, "run", "s.toml", "--headless"]);
        backend.wait_for_stderr("Ctrl-C ends the run");
        backend
    }

    /// Waits until the run has this many entities besides its own.
    fn wait_for_remote_entities(&self, others: f64) {
        self.rig.becomes("sim.entity_count", |count| count == 1.0 + others);
    }
}

/// Freezes the run on `sender`, and waits until `receiver` has its ownship, as `name`, at the same
/// longitude.
fn wait_until_seen(receiver: &Host, sender: &Host, name: &str) {
    receiver.wait_for_remote_entities(1.0);
    sender.rig.succeed("set sim.frozen true");
    let true_deg = sender.rig.get("ownship.longitude_deg");
    receiver
        .rig
        .becomes(&format!("{name}.longitude_deg"), |seen_deg| (seen_deg - true_deg).abs() < 1e-9);
    sender.rig.succeed("set sim.frozen false");
}

#[test]
#[ignore = "needs user namespaces"]
fn two_backends_see_each_other_by_multicast_with_loss_and_after_a_partition_in_namespaces() {
    const ONE_IN_TWENTY: &str = "numgen inc mod 20 == 0";
    const ALL: &str = "";

    let [first, second] = Host::pair();
    let both_drop = |datagrams: &str| {
        first.drop_datagrams(datagrams);
        second.drop_datagrams(datagrams);
    };
    let wait_until_both_agree = || {
        wait_until_seen(&first, &second, "dis-1-2-1");
        wait_until_seen(&second, &first, "dis-1-1-1");
    };

    both_drop(ONE_IN_TWENTY);
    let group = "listen = '239.1.2.3:3000'\nsend = '239.1.2.3:3000'";
    let _first_backend = first.fly(1, &format!("{group}\ninterface = 'wire'"));
    let _second_backend = second.fly(2, &format!("{group}\ninterface = '10.9.0.2'"));
    wait_until("some loss", || !second.shell("nft list chain ip t in").contains("packets 0 "));
    wait_until_both_agree();

    both_drop(ALL);
    first.wait_for_remote_entities(0.0);
    second.wait_for_remote_entities(0.0);

    both_drop(ONE_IN_TWENTY);
    wait_until_both_agree();
}

#[test]
#[ignore = "needs user namespaces"]
fn broadcast_reaches_two_programs_on_one_port_and_a_missing_interface_is_named_in_namespaces() {
    let [first, second] = Host::pair();
    let keys = "listen = '0.0.0.0:3000'\nsend = '10.9.0.255:3000'";
    let _first_backend = first.fly(1, keys);
    let second_backend = second.fly(2, &format!("{keys}\ninterface = 'eth7'"));
    second_backend.wait_for_stderr("no interface `eth7` has an address; these do: lo (127.0.0.1)");
    second.shell("ip link set wire down; ip link set wire name eth7; ip link set eth7 up");
    first.wait_for_remote_entities(1.0);
    second.wait_for_remote_entities(1.0);
    let monitor = first.start(&[IRONBIRD, "dis", "--listen", "0.0.0.0:3000", "--watch"]);
    monitor.wait_for_stdout("dis-1-1-1");
    monitor.wait_for_stdout("dis-1-2-1");
}

#[test]
#[ignore = "needs user namespaces"]
fn run_goes_on_receiving_unicast_beside_a_second_listener_in_namespaces() {
    let [first, second] = Host::pair();
    let _listener = first.fly(1, "listen = '0.0.0.0:3000'");
    let monitor = first.start(&[IRONBIRD, "dis", "--listen", "0.0.0.0:3000", "--watch"]);
    monitor.wait_for_stderr("keeps its unicast packets");
    let _sender = second.fly(2, "send = '10.9.0.1:3000'");
    first.wait_for_remote_entities(1.0);
}
