//! A recorded run that holds some things, and serves a mirror.

use std::cell::Cell;
use std::sync::Arc;

use ironbird_bus::Client;
use serde_json::{Map, Value};

use super::holdings::Holding;
use super::peers::{Peer, PeerContext};
use crate::support::bridge::BridgeListener;
use crate::support::network::{spare_address, spare_endpoint};
use crate::support::{Process, Rig, Signal, TIMEOUT, wait_until};

const SCENARIO: &str = "rate_hz = 100\n\
    record = { snapshot_s = 0.5 }\n\
    bus.remote_entities = 8\n\
    world.terrain = 'flat'\n\
    wind = { speed_mps = 3, turbulence_mps = 0.3 }\n\
    cluster = { listen = '{cluster}', timeout_s = 30 }\n";

/// The file of a show's one drone, whose flight lasts longer than any test.
const DRONE: &str = "Time [msec],x [m],y [m],z [m]\n0,0,0,0\n20000,0,0,20\n600000,50,0,20\n";

pub(super) struct Run {
    peers: Vec<Peer>,
    backend: Option<Process>,
    pub(super) rig: Rig,
    pub(super) holdings: Vec<&'static Holding>,
    dis_address: String,
    pub(super) cluster_endpoint: String,
    names_given: Cell<u32>,
}

impl Run {
    pub(super) const RECORDING: &str = "whole.mcap";

    pub(super) fn start(holdings: Vec<&'static Holding>) -> Self {
        let mut rig = Rig::new();
        let bridges = Arc::new(BridgeListener::install(&mut rig));
        let mut run = Self {
            peers: Vec::new(),
            backend: None,
            rig,
            holdings,
            dis_address: spare_address(),
            cluster_endpoint: spare_endpoint(),
            names_given: Cell::new(0),
        };
        run.write_scenario();
        let backend =
            run.start_command(&format!("run seams.toml --headless --record {}", Self::RECORDING));
        backend.wait_for_stderr("Ctrl-C ends the run");
        run.backend = Some(backend);
        for holding in &run.holdings {
            for command in holding.commands {
                run.rig.succeed(command);
            }
            if let Some(start_peer) = holding.peer {
                run.peers.push(start_peer(&PeerContext {
                    rig: &run.rig,
                    dis_address: &run.dis_address,
                    bridges: &bridges,
                }));
            }
        }
        run.wait_for_entities();
        run.fly_a_while();
        run
    }

    fn write_scenario(&self) {
        let keys: Vec<_> = self.holdings.iter().map(|holding| holding.keys).collect();
        let scenario = format!("{SCENARIO}{}", keys.join("\n"))
            .replace("{cluster}", &self.cluster_endpoint)
            .replace("{dis}", &self.dis_address)
            .replace("{hub}", &spare_address())
            .replace("{node}", &spare_address());
        self.rig.write("seams.toml", scenario);
        self.rig.write("show/a.csv", DRONE);
        self.rig.write_placard();
    }

    /// Starts the command that has the example's plug-ins.
    pub(super) fn start_command(&self, arguments: &str) -> Process {
        self.rig.start_example("plugins", arguments)
    }

    /// Waits until the run has the entity of every holding.
    pub(super) fn wait_for_entities(&self) {
        let client = Client::attach(&self.rig.bus).unwrap();
        for holding in &self.holdings {
            let path = format!("{}.altitude_m", holding.entity);
            wait_until(&path, || client.number(&path).is_ok());
        }
    }

    pub(super) fn end(&mut self) {
        let ended = self.backend.take().unwrap().end_by(Signal::INT);
        ended.assert_status(0);
        self.peers.clear();
    }

    /// Runs a command, which must succeed unless one of `holdings` is declared to refuse it.
    /// Returns whether it succeeded.
    #[track_caller]
    pub(super) fn attempt(&self, command: &str, holdings: &[&Holding]) -> bool {
        let mut refusals = holdings.iter().flat_map(|holding| holding.refusals);
        match refusals.find(|refusal| command.starts_with(refusal.command)) {
            Some(refusal) => {
                self.rig.refuse(command, refusal.words);
                false
            }
            None => {
                self.rig.succeed(command);
                true
            }
        }
    }

    /// Returns a name for a file that has not been given before.
    pub(super) fn new_name(&self, extension: &str) -> String {
        self.names_given.set(self.names_given.get() + 1);
        format!("file-{}.{extension}", self.names_given.get())
    }

    pub(super) fn fly_a_while(&self) {
        let time_s = self.rig.get("sim.time_s");
        self.rig.becomes("sim.time_s", |later_s| later_s > time_s + 0.1);
    }

    /// Does something while the run is frozen, and then flies on.
    pub(super) fn while_frozen<T>(&self, act: impl FnOnce() -> T) -> T {
        self.rig.succeed("set sim.frozen true");
        self.wait_for_swarms();
        let result = act();
        self.wait_for_swarms();
        self.rig.succeed("set sim.frozen false");
        self.fly_a_while();
        result
    }

    /// Waits until the swarms have done all that they have been asked to do. A snapshot is taken
    /// only in such a frame, so this takes one.
    pub(super) fn wait_for_swarms(&self) {
        Client::attach(&self.rig.bus).unwrap().snapshot(TIMEOUT).unwrap();
    }

    /// Reads the poses and the stored values of all that the run moves by itself, from the bus of
    /// `rig`.
    pub(super) fn local_state(&self, rig: &Rig) -> Map<String, Value> {
        let mut patterns = Vec::new();
        for holding in self.holdings.iter().filter(|holding| holding.peer.is_none()) {
            let common = ["latitude_deg", "longitude_deg", "altitude_m", "roll_deg", "data.*"];
            for name in common.iter().chain(holding.watched) {
                patterns.push(format!("{}.{name}", holding.entity));
            }
        }
        patterns.extend(["attribute.page".into(), "attribute.display.*".into()]);
        Client::attach(&rig.bus).unwrap().values(&patterns).unwrap()
    }
}
