//! Separate hosts, made of network namespaces that belong to one test.

use super::process::Process;
use super::rig::Rig;

/// A command that keeps a namespace alive, and says when it is running in it.
const HOLD_NAMESPACE: [&str; 3] = ["sh", "-c", "echo ready; exec sleep 300"];

/// A host with a network of its own. Its firewall has one chain for incoming packets, `ip t in`.
pub(crate) struct Host {
    /// The rig that runs `ironbird` on this host.
    pub(crate) rig: Rig,
    /// The namespaces last for as long as this process does.
    namespace_holder: Process,
}

impl Host {
    /// Sets a host up in the user and network namespaces of `namespace_holder`. `nsenter_options`
    /// name any more namespaces that its commands enter.
    fn set_up(namespace_holder: Process, mut rig: Rig, nsenter_options: &[String]) -> Self {
        namespace_holder.wait_for_stdout("ready");
        let pid = namespace_holder.id().to_string();
        let nsenter = ["nsenter", "-t", &pid, "-U", "-n", "--preserve-credentials"];
        rig.wrapper = [&nsenter.map(String::from), nsenter_options].concat();
        let host = Self { rig, namespace_holder };
        host.shell(
            "ip link set lo up; nft add table ip t; \
             nft add chain ip t in '{ type filter hook input priority 0; }'",
        );
        host
    }

    /// Makes the first host of a network. Its address is 10.9.0.1, once it has a neighbour.
    pub(crate) fn first() -> Self {
        let rig = Rig::new();
        let holder = rig.start_program("unshare", &[&["-Urn"], &HOLD_NAMESPACE[..]].concat());
        Self::set_up(holder, rig, &[])
    }

    /// Makes a host at 10.9.`subnet`.2, with a link of its own to this host. Its end of the link is
    /// the interface `wire`, and its monotonic clock is `clock_ahead_s` ahead.
    pub(crate) fn neighbour(&self, subnet: u8, clock_ahead_s: u32) -> Self {
        let clock_offset = format!("--monotonic={clock_ahead_s}");
        let mut unshare = vec!["unshare", "-n"];
        if clock_ahead_s > 0 {
            unshare.extend(["--time", &clock_offset]);
        }
        unshare.extend(HOLD_NAMESPACE);
        let holder = self.start(&unshare);

        let mut nsenter_options = Vec::new();
        if clock_ahead_s > 0 {
            nsenter_options.push(format!("--time=/proc/{}/ns/time_for_children", holder.id()));
        }
        let mut neighbour = Self::set_up(holder, Rig::new(), &nsenter_options);
        neighbour.rig.screen.clone_from(&self.rig.screen);

        let near_end = if subnet == 0 { "wire".into() } else { format!("wire{subnet}") };
        let far_namespace = neighbour.namespace_holder.id();
        self.shell(&format!(
            "ip link add name {near_end} type veth peer name wire netns {far_namespace}"
        ));
        self.bring_up(&near_end, &format!("10.9.{subnet}.1"));
        neighbour.bring_up("wire", &format!("10.9.{subnet}.2"));
        if subnet > 0 {
            neighbour.shell(&format!("ip route add 10.9.0.1 via 10.9.{subnet}.1"));
        }
        neighbour
    }

    fn bring_up(&self, interface: &str, address: &str) {
        self.shell(&format!(
            "ip address add {address}/24 broadcast + dev {interface}; ip link set {interface} up"
        ));
    }

    /// Makes two hosts on one link, at 10.9.0.1 and 10.9.0.2.
    pub(crate) fn pair() -> [Self; 2] {
        let first = Self::first();
        let second = first.neighbour(0, 0);
        [first, second]
    }

    /// Makes one more rig on this host, with a folder and a bus of its own.
    pub(crate) fn another_rig(&self) -> Rig {
        let mut rig = Rig::new();
        rig.wrapper.clone_from(&self.rig.wrapper);
        rig
    }

    /// Starts any command on this host.
    pub(crate) fn start(&self, command: &[&str]) -> Process {
        let mut words: Vec<_> = self.rig.wrapper.iter().map(String::as_str).collect();
        words.extend(command);
        self.rig.start_program(words[0], &words[1..])
    }

    /// Runs a script that must succeed on this host, and returns its standard output.
    #[track_caller]
    pub(crate) fn shell(&self, script: &str) -> String {
        let script = format!("PATH=$PATH:/usr/sbin:/sbin; {script}");
        let ended = self.start(&["sh", "-ec", &script]).end();
        ended.assert_status(0);
        ended.stdout
    }

    /// Drops every packet that comes over the link, with no word to either side.
    pub(crate) fn cut_off(&self) {
        self.shell("nft add rule ip t in iifname wire drop");
    }

    /// Stops dropping packets.
    pub(crate) fn reconnect(&self) {
        self.shell("nft flush chain ip t in");
    }

    /// Drops the UDP datagrams from the link that match an nftables expression, and no others. An
    /// empty expression matches them all.
    pub(crate) fn drop_datagrams(&self, expression: &str) {
        let rule = format!("iifname wire ip protocol udp {expression} counter drop");
        self.shell(&format!("nft flush chain ip t in; nft add rule ip t in {rule}"));
    }
}
