//! A recorded run that holds some things, and serves a mirror.

use std::cell::Cell;
use std::net::TcpListener;

use ironbird_bus::Client;
use serde_json::{Map, Value};

use super::holdings::Holding;
use super::operations::Operation;
use super::peers::Peer;
use crate::support::{Process, Rig, Signal, spare_address, wait_until};

const SCENARIO: &str = "rate_hz = 100\nrecord = { snapshot_s = 0.5 }\nworld.terrain = 'flat'\n\
    wind = { speed_mps = 3, turbulence_mps = 0.3 }\ncluster = { listen = '{cluster}', timeout_s = 30 }\n";

/// It lasts longer than any test.
const DRONE: &str = "Time [msec],x [m],y [m],z [m]\n0,0,0,0\n20000,0,0,20\n600000,50,0,20\n";

pub(super) struct Run {
    peers: Vec<Peer>,
    backend: Option<Process>,
    pub(super) rig: Rig,
    pub(super) holdings: Vec<&'static Holding>,
    pub(super) dis_address: String,
    pub(super) cluster_endpoint: String,
    names_given: Cell<u32>,
}

impl Run {
    pub(super) const RECORDING: &str = "whole.mcap";

    pub(super) fn start(holdings: Vec<&'static Holding>) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut run = Self {
            peers: Vec::new(),
            backend: None,
            rig: Rig::new(),
            holdings,
            dis_address: spare_address(),
            cluster_endpoint: format!("tcp/{port}"),
            names_given: Cell::new(0),
        };
        run.write_scenario();
        let backend =
            run.start_command(&format!("run seams.toml --headless --record {}", Self::RECORDING));
        backend.expect("Ctrl-C ends the run");
        run.backend = Some(backend);
        for holding in run.holdings.clone() {
            holding.commands.iter().for_each(|command| _ = run.rig.succeed(command));
            let peer = holding.peer.map(|start| start(&run));
            run.peers.extend(peer);
        }
        run.await_entities();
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
    }

    /// With the command that has the example's plug-ins.
    pub(super) fn start_command(&self, arguments: &str) -> Process {
        self.rig.start_example("plugins", arguments)
    }

    pub(super) fn undergo(&self, operation: &Operation) {
        let names: Vec<_> = self.holdings.iter().map(|holding| holding.name).collect();
        eprintln!("{}, with {}", operation.name, names.join(", "));
        (operation.carry_out)(self);
        if self.backend.is_some() {
            self.await_entities();
        }
    }

    pub(super) fn end(&mut self) {
        let ended = self.backend.take().unwrap().end_by(Signal::INT);
        assert_eq!(ended.code, Some(0), "{ended:?}");
        self.peers.clear();
    }

    /// False if one of `holdings` has refused it, as that one says it does.
    #[track_caller]
    pub(super) fn attempt(&self, command: &str, holdings: &[&Holding]) -> bool {
        let mut refusals = holdings.iter().flat_map(|holding| holding.refusals);
        match refusals.find(|(refused, _)| command.starts_with(refused)) {
            Some((_, words)) => {
                self.rig.refuse(command, words);
                false
            }
            None => {
                self.rig.succeed(command);
                true
            }
        }
    }

    /// A file's name that has not been given yet.
    pub(super) fn new_name(&self, extension: &str) -> String {
        self.names_given.set(self.names_given.get() + 1);
        format!("file-{}.{extension}", self.names_given.get())
    }

    fn await_entities(&self) {
        let client = Client::attach(&self.rig.bus).unwrap();
        for holding in &self.holdings {
            let path = format!("{}.altitude_m", holding.entity);
            wait_until(&path, || client.number(&path).is_ok());
        }
    }

    pub(super) fn fly_a_while(&self) {
        let time_s = self.rig.get("sim.time_s");
        self.rig.becomes("sim.time_s", |later_s| later_s > time_s + 0.1);
    }

    /// Does something while the run is frozen, and then flies on.
    pub(super) fn while_frozen<T>(&self, act: impl FnOnce() -> T) -> T {
        self.rig.succeed("set sim.frozen true");
        self.await_swarms();
        let result = act();
        self.await_swarms();
        self.rig.succeed("set sim.frozen false");
        self.fly_a_while();
        result
    }

    /// A snapshot is taken only in a frame that shows all that the swarms have been asked to do.
    pub(super) fn await_swarms(&self) {
        Client::attach(&self.rig.bus).unwrap().snapshot(crate::support::PATIENCE).unwrap();
    }

    /// As `rig` has them: the places and stored values of all that the run moves by itself.
    pub(super) fn own_state(&self, rig: &Rig) -> Map<String, Value> {
        let own = self.holdings.iter().filter(|holding| holding.peer.is_none());
        let of_entity = |holding: &&Holding| {
            ["latitude_deg", "longitude_deg", "altitude_m", "roll_deg", "data.*"]
                .map(|name| format!("{}.{name}", holding.entity))
        };
        let patterns: Vec<_> = own.flat_map(of_entity).chain(["attribute.page".into()]).collect();
        Client::attach(&rig.bus).unwrap().values(&patterns).unwrap()
    }
}
