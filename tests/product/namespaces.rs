//! DIS between two hosts on one wire.

use crate::support::hosts::Host;
use crate::support::{IRONBIRD, Process, wait_until};

impl Host {
    fn fly(&self, application: u16, keys: &str) -> Process {
        let dis = format!("application = {application}\nheartbeat_s = 0.05\ntimeout_s = 2\n{keys}");
        self.rig.write(
            "s.toml",
            format!("include = ['circuit']\nrate_hz = 200\nbus.remote_entities = 8\n[dis]\n{dis}"),
        );
        let backend = self.start(&[IRONBIRD, "run", "s.toml", "--headless"]);
        backend.expect("Ctrl-C ends the run");
        backend
    }

    fn sees(&self, others: f64) {
        self.rig.becomes("sim.entity_count", |count| count == 1.0 + others);
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn two_backends_see_each_other_by_multicast_with_loss_and_after_a_partition_in_namespaces() {
    let hosts = Host::pair();
    hosts.iter().for_each(|host| host.lose("numgen inc mod 20 == 0"));
    let group = "listen = '239.1.2.3:3000'\nsend = '239.1.2.3:3000'";
    let _backends = [
        hosts[0].fly(1, &format!("{group}\ninterface = 'wire'")),
        hosts[1].fly(2, &format!("{group}\ninterface = '10.9.0.2'")),
    ];
    let agree = || {
        for (host, other, name) in
            [(&hosts[0], &hosts[1], "dis-1-2-1"), (&hosts[1], &hosts[0], "dis-1-1-1")]
        {
            host.sees(1.0);
            other.rig.succeed("set sim.frozen true");
            let there = other.rig.get("ownship.longitude_deg");
            host.rig.becomes(&format!("{name}.longitude_deg"), |seen| (seen - there).abs() < 1e-9);
            other.rig.succeed("set sim.frozen false");
        }
    };
    wait_until("some loss", || !hosts[1].shell("nft list chain ip t in").contains("packets 0 "));
    agree();
    hosts.iter().for_each(|host| host.lose(""));
    hosts.iter().for_each(|host| host.sees(0.0));
    hosts.iter().for_each(|host| host.lose("numgen inc mod 20 == 0"));
    agree();
}

#[test]
#[ignore = "needs user namespaces"]
fn broadcast_reaches_two_programs_on_one_port_and_a_missing_interface_is_named_in_namespaces() {
    let [first, second] = Host::pair();
    let keys = "listen = '0.0.0.0:3000'\nsend = '10.9.0.255:3000'";
    let backends = [first.fly(1, keys), second.fly(2, &format!("{keys}\ninterface = 'eth7'"))];
    backends[1].expect("no interface `eth7` has an address; these do: lo (127.0.0.1)");
    second.shell("ip link set wire down; ip link set wire name eth7; ip link set eth7 up");
    [&first, &second].iter().for_each(|host| host.sees(1.0));
    let surveyor = first.start(&[IRONBIRD, "dis", "--listen", "0.0.0.0:3000", "--watch"]);
    ["dis-1-1-1", "dis-1-2-1"].iter().for_each(|name| surveyor.prints(name));
}

#[test]
#[ignore = "needs user namespaces"]
fn run_goes_on_hearing_unicast_beside_a_second_listener_in_namespaces() {
    let [first, second] = Host::pair();
    let _listener = first.fly(1, "listen = '0.0.0.0:3000'");
    let surveyor = first.start(&[IRONBIRD, "dis", "--listen", "0.0.0.0:3000", "--watch"]);
    surveyor.expect("keeps its unicast packets");
    let _sender = second.fly(2, "send = '10.9.0.1:3000'");
    first.sees(1.0);
}
