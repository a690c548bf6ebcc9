//! Hosts in network namespaces of the test's own.

use super::{Process, Rig};

pub(crate) struct Host {
    pub(crate) rig: Rig,
    /// It keeps the namespace.
    keeper: Process,
}

const KEEP: [&str; 3] = ["sh", "-c", "echo ready; exec sleep 300"];

impl Host {
    /// The second is in the first's user namespace, so that one may wire them together.
    pub(crate) fn pair() -> [Self; 2] {
        let (first, second) = (Rig::new(), Rig::new());
        let first = Self {
            keeper: first.start_program("unshare", &[&["-Urn"], &KEEP[..]].concat()),
            rig: first,
        };
        first.keeper.prints("ready");
        let second =
            Self { keeper: first.start(&[&["unshare", "-n"], &KEEP[..]].concat()), rig: second };
        second.keeper.prints("ready");
        first.shell(&format!(
            "ip link add name wire type veth peer name wire netns {}",
            second.keeper.id()
        ));
        for (number, host) in [(1, &first), (2, &second)] {
            host.shell(&format!("ip address add 10.9.0.{number}/24 broadcast + dev wire; ip link set wire up; ip link set lo up"));
            host.shell("nft add table ip t; nft add chain ip t in '{ type filter hook input priority 0; }'");
        }
        [first, second]
    }

    pub(crate) fn start(&self, command: &[&str]) -> Process {
        let enter = ["-t", &self.keeper.id().to_string(), "-U", "-n", "--preserve-credentials"];
        self.rig.start_program("nsenter", &[&enter, command].concat())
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
