//! The things that a run can hold.

use super::peers::{self, Peer};
use super::run::Run;

pub(super) struct Holding {
    pub(super) name: &'static str,
    /// What it adds to the scenario. `{dis}`, `{hub}` and `{node}` are addresses of the test's own.
    pub(super) keys: &'static str,
    /// An entity or a drone that shows it, in frames and in exports.
    pub(super) entity: &'static str,
    /// What brings it into the run, once that has started.
    pub(super) commands: &'static [&'static str],
    /// What moves it from outside the backend, whose time is therefore not the run's.
    pub(super) peer: Option<fn(&Run) -> Peer>,
    /// Each command that it refuses, with words of the refusal.
    pub(super) refusals: &'static [(&'static str, &'static str)],
}

impl Holding {
    const fn new(name: &'static str, entity: &'static str, keys: &'static str) -> Self {
        Self { name, keys, entity, commands: &[], peer: None, refusals: &[] }
    }

    const fn after(self, commands: &'static [&'static str]) -> Self {
        Self { commands, ..self }
    }

    const fn moved_by(self, peer: fn(&Run) -> Peer) -> Self {
        Self { peer: Some(peer), ..self }
    }

    const fn refusing(self, refusals: &'static [(&'static str, &'static str)]) -> Self {
        Self { refusals, ..self }
    }
}

const DRONE_IS_NOT_MOVED: &[(&str, &str)] = &[("send entity.set.location", "a drone")];

#[rustfmt::skip]
pub(super) const HOLDINGS: &[Holding] = &[
    Holding::new("vehicles", "jet", "entity.jet = { type = 'jet', trim = true, altitude_m = 3000 }"),
    Holding::new("created entities", "made", "")
        .after(&["send entity.create name=made type=trainer latitude_deg=47.2 longitude_deg=11.3 altitude_m=3000"]),
    Holding::new("DIS entities", "dis-5-6-7", "dis.listen = '{dis}'\nbus.remote_entities = 8")
        .moved_by(peers::dis_simulator)
        .refusing(&[("send entity.set.location", "another simulator's")]),
    Holding::new("outside models", "guest", "entity.guest = { type = 'trainer', altitude_m = 3000 }")
        .moved_by(peers::outside_model),
    Holding::new("formations", "wing", "entity.lead = { type = 'quadcopter', altitude_m = 300, trim = true }\n\
                                        entity.wing.type = 'quadcopter'\n\
                                        formation.pair = { leader = 'lead', followers = ['wing'] }"),
    Holding::new("swarms", "stars-2", "swarm.stars = { count = 4, altitude_m = 100, speed_mps = 3 }")
        .refusing(DRONE_IS_NOT_MOVED),
    Holding::new("shows", "show-1", "show.file = 'show'").refusing(DRONE_IS_NOT_MOVED),
    Holding::new("nodes", "uav", "entity.uav = { type = 'quadcopter', altitude_m = 200, trim = true }\n\
                                  hub.address = '{hub}'\n\
                                  node.one = { address = '{node}', uavs = ['uav'] }")
        .moved_by(peers::node)
        .refusing(&[("snapshot restore", "cannot restore a node")]),
    Holding::new("stored values", "van", "entity.van.type = 'truck'")
        .after(&["set van.data.load 3", "set attribute.page map"]),
    Holding::new("plug-ins", "banker", "entity.banker = { type = 'trainer', trim = true, components = [{ type = 'bank_holder', gain_per_deg = 0.03 }] }")
        .after(&["send autopilot.bank bank_deg=20"]),
];
