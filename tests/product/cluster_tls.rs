//! A backend and its mirror over TLS, on loopback.

use std::net::TcpStream;

use crate::support::certificates::make_certificates;
use crate::support::network::{spare_endpoint, start_mirror};
use crate::support::{Process, Rig, Signal};

/// A backend's rig with certificates for `backend` and `desk`, and a scenario `s.toml` that uses
/// them.
struct CertifiedCluster {
    home: Rig,
    address: String,
    authority: &'static str,
}

impl CertifiedCluster {
    fn new(authority: &'static str) -> Self {
        let home = Rig::new();
        make_certificates(&home, "ours", &["backend", "desk"], "127.0.0.1");
        std::fs::rename(home.path("ours.pem"), home.path(authority)).unwrap();
        let address = spare_endpoint().replace("tcp/", "");
        home.write(
            "s.toml",
            format!(
                "include = ['circuit']\n\
                 [cluster]\n\
                 listen = 'tls/{address}'\n\
                 control = true\n\
                 rate_hz = 1000\n\
                 timeout_s = 30\n\
                 tls.authority = '{authority}'\n\
                 tls.certificate = 'backend.pem'\n\
                 tls.key = 'backend.key'"
            ),
        );
        Self { home, address, authority }
    }

    fn start_mirror(&self, away: &Rig) -> Process {
        let arguments = format!(
            "tls/{} --headless --host desk --authority {} --certificate {} --key {}",
            self.address,
            self.home.path(self.authority).display(),
            self.home.path("desk.pem").display(),
            self.home.path("desk.key").display(),
        );
        start_mirror(away, &arguments)
    }
}

/// Each frame is acknowledged, so both ends read and write at once, thousands of times.
#[test]
fn connection_holds_while_both_ends_send_at_once() {
    let cluster = CertifiedCluster::new("ours.pem");
    let away = Rig::new();
    let backend = cluster.home.fly("run s.toml --headless --report r.json");
    let _mirror = cluster.start_mirror(&away);

    let first_frame = away.get("sim.frame");
    away.becomes("sim.frame", |frame| frame > first_frame + 4000.0);
    away.succeed("set ownship.controls.flaps 0.5");
    assert_eq!(cluster.home.get("ownship.controls.flaps"), 0.5);

    backend.end_by(Signal::INT);
    let statistics = &cluster.home.json("r.json")["cluster"]["desk"];
    assert_eq!(statistics["losses"], 0);
    assert_eq!(statistics["joins"], 1);
}

#[test]
fn large_frames_cross_whole_beside_a_silent_peer_and_with_zenohs_signs_in_a_path() {
    let cluster = CertifiedCluster::new("a;b=c#d?.pem");
    let away = Rig::new();
    let _backend = cluster.home.fly("run s.toml --headless --set swarm.s.count=5000");
    let _silent_peer = TcpStream::connect(&cluster.address).unwrap();
    let _mirror = cluster.start_mirror(&away);

    away.succeed("set sim.frozen true");
    assert_eq!(away.get_all("s-5000.* ownship.*"), cluster.home.get_all("s-5000.* ownship.*"));
}

#[test]
fn backend_whose_key_is_not_its_certificates_says_so() {
    let cluster = CertifiedCluster::new("ours.pem");
    let backend = cluster.home.start("run s.toml --headless --set cluster.tls.key=desk.key");
    backend.wait_for_stderr("tls.key is not the key of tls.certificate");
}
