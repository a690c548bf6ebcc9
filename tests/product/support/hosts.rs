//! Hosts in network namespaces of the test's own.

use super::{Process, Rig};

pub(crate) struct Host {
    pub(crate) rig: Rig,
    /// It keeps the namespace.
    keeper: Process,
}

const KEEP: [&str; 3] = ["sh", "-c", "echo ready; exec sleep 300"];

impl Host {
    /// `more` are namespaces besides its user's and its network's.
    fn kept_by(keeper: Process, mut rig: Rig, more: &[String]) -> Self {
        keeper.prints("ready");
        let enter =
            ["nsenter", "-t", &keeper.id().to_string(), "-U", "-n", "--preserve-credentials"];
        rig.within = [&enter.map(String::from), more].concat();
        let host = Self { rig, keeper };
        host.shell("ip link set lo up; nft add table ip t; nft add chain ip t in '{ type filter hook input priority 0; }'");
        host
    }

    /// At 10.9.0.1, once it has a neighbour.
    pub(crate) fn first() -> Self {
        let rig = Rig::new();
        Self::kept_by(rig.start_program("unshare", &[&["-Urn"], &KEEP[..]].concat()), rig, &[])
    }

    /// At 10.9.`number`.2, on a wire of its own to this one. Its monotonic clock is `ahead_s` ahead.
    pub(crate) fn neighbour(&self, number: u8, ahead_s: u32) -> Self {
        let ahead = format!("--monotonic={ahead_s}");
        let clock = if ahead_s > 0 { &["--time", &ahead][..] } else { &[] };
        let keeper = self.start(&[&["unshare", "-n"], clock, &KEEP].concat());
        let time =
            (ahead_s > 0).then(|| format!("--time=/proc/{}/ns/time_for_children", keeper.id()));
        let mut other = Self::kept_by(keeper, Rig::new(), time.as_slice());
        other.rig.screen.clone_from(&self.rig.screen);
        let near = if number == 0 { "wire".into() } else { format!("wire{number}") };
        self.shell(&format!(
            "ip link add name {near} type veth peer name wire netns {}",
            other.keeper.id()
        ));
        for (end, wire, host) in [(1, &*near, self), (2, "wire", &other)] {
            host.shell(&format!("ip address add 10.9.{number}.{end}/24 broadcast + dev {wire}; ip link set {wire} up"));
        }
        if number > 0 {
            other.shell(&format!("ip route add 10.9.0.1 via 10.9.{number}.1"));
        }
        other
    }

    pub(crate) fn pair() -> [Self; 2] {
        let first = Self::first();
        let second = first.neighbour(0, 0);
        [first, second]
    }

    pub(crate) fn start(&self, command: &[&str]) -> Process {
        let enter = self.rig.within[1..].iter().map(String::as_str);
        self.rig.start_program("nsenter", &enter.chain(command.iter().copied()).collect::<Vec<_>>())
    }

    /// Drops all that comes to it, with no word to either side; or stops doing so.
    pub(crate) fn cut_off(&self, is_cut: bool) {
        self.shell(if is_cut {
            "nft add rule ip t in iifname wire drop"
        } else {
            "nft flush chain ip t in"
        });
    }

    #[track_caller]
    pub(crate) fn shell(&self, script: &str) -> String {
        let ended =
            self.start(&["sh", "-ec", &format!("PATH=$PATH:/usr/sbin:/sbin; {script}")]).end();
        assert_eq!(ended.code, Some(0), "{ended:?}");
        ended.out
    }

    pub(crate) fn lose(&self, which: &str) {
        self.shell(&format!("nft flush chain ip t in; nft add rule ip t in iifname wire ip protocol udp {which} counter drop"));
    }
}
