//! The things that a run can hold.

use super::peers::{self, Peer, PeerContext};
use crate::support::bridge::HLA_KEYS;

/// One kind of thing that a run can hold, and how a test brings it into a run.
pub(super) struct Holding {
    pub(super) name: &'static str,
    /// The keys that the holding adds to the scenario. `{dis}`, `{hub}` and `{node}` stand for
    /// spare addresses.
    pub(super) keys: &'static str,
    /// The name of an entity or a drone that shows the holding, in frames and in exports.
    pub(super) entity: &'static str,
    /// The commands that bring the holding into a run that has started.
    pub(super) commands: &'static [&'static str],
    /// Starts what moves the holding from outside the backend. Such a peer does not keep the run's
    /// time.
    pub(super) peer: Option<fn(&PeerContext) -> Peer>,
    pub(super) refusals: &'static [Refusal],
    /// The entity's properties, beside its pose, that must freeze, restore and mirror with it.
    pub(super) watched: &'static [&'static str],
}

/// A command that a holding refuses.
pub(super) struct Refusal {
    /// The start of the command's arguments.
    pub(super) command: &'static str,
    /// Words that the refusal must contain.
    pub(super) words: &'static str,
}

impl Holding {
    const fn new(name: &'static str, entity: &'static str, keys: &'static str) -> Self {
        Self { name, keys, entity, commands: &[], peer: None, refusals: &[], watched: &[] }
    }

    const fn after(self, commands: &'static [&'static str]) -> Self {
        Self { commands, ..self }
    }

    const fn moved_by(self, peer: fn(&PeerContext) -> Peer) -> Self {
        Self { peer: Some(peer), ..self }
    }

    const fn watching(self, watched: &'static [&'static str]) -> Self {
        Self { watched, ..self }
    }

    const fn refusing(self, refusals: &'static [Refusal]) -> Self {
        Self { refusals, ..self }
    }
}

const DRONE_IS_NOT_MOVED: &[Refusal] =
    &[Refusal { command: "send entity.set.location", words: "a drone" }];

pub(super) const HOLDINGS: &[Holding] = &[
    Holding::new(
        "vehicles",
        "jet",
        "entity.jet = { type = 'jet', trim = true, altitude_m = 3000 }",
    ),
    Holding::new("created entities", "made", "").after(&[
        "send entity.create name=made type=trainer latitude_deg=47.2 longitude_deg=11.3 \
         altitude_m=3000",
    ]),
    Holding::new("DIS entities", "dis-5-6-7", "dis.listen = '{dis}'")
        .moved_by(peers::dis_simulator)
        .refusing(&[Refusal { command: "send entity.set.location", words: "another simulator's" }]),
    Holding::new("HLA entities", "hla-5-6-7", HLA_KEYS)
        .moved_by(peers::hla_federation)
        .refusing(&[Refusal { command: "send entity.set.location", words: "another simulator's" }]),
    Holding::new(
        "sensors",
        "scout",
        "entity.scout = { type = 'trainer', trim = true, altitude_m = 2500, components = [{ type = \
         'sensor', range_m = 1e6, fov_deg = 360, scan_hz = 20 }] }\n\
         entity.quarry = { type = 'trainer', trim = true, altitude_m = 2700 }",
    )
    .after(&["set scout.sensor.azimuth_deg 30"])
    .watching(&["sensor.*"]),
    Holding::new(
        "damage",
        "victim",
        "entity.victim = { type = 'trainer', trim = true, altitude_m = 4000 }",
    )
    .after(&["send simulation.detonation entity=sim target=victim result=1 munition=shell \
         position_ecef_m=[6400000,0,0]"])
    .watching(&["damage", "failures.*"]),
    Holding::new("loaded files", "carrier", "entity.carrier.type = 'truck'").after(&[
        "send display.load entity=carrier file=models/placard.gltf",
        r#"send display.sequence entity=carrier nodes=["placard","board"] step_s=0.5"#,
    ]),
    Holding::new(
        "outside models",
        "guest",
        "entity.guest = { type = 'trainer', altitude_m = 3000 }",
    )
    .moved_by(peers::outside_model),
    Holding::new(
        "formations",
        "wing",
        "entity.lead = { type = 'quadcopter', altitude_m = 300, trim = true }\n\
         entity.wing.type = 'quadcopter'\n\
         formation.pair = { leader = 'lead', followers = ['wing'] }",
    ),
    Holding::new(
        "swarms",
        "stars-2",
        "swarm.stars = { count = 4, altitude_m = 100, speed_mps = 3 }",
    )
    .refusing(DRONE_IS_NOT_MOVED),
    Holding::new("shows", "show-1", "show.file = 'show'").refusing(DRONE_IS_NOT_MOVED),
    Holding::new(
        "nodes",
        "uav",
        "entity.uav = { type = 'quadcopter', altitude_m = 200, trim = true }\n\
         hub.address = '{hub}'\n\
         node.one = { address = '{node}', uavs = ['uav'] }",
    )
    .moved_by(peers::node)
    .refusing(&[Refusal { command: "snapshot restore", words: "cannot restore a node" }]),
    Holding::new("stored values", "van", "entity.van.type = 'truck'")
        .after(&["set van.data.load 3", "set attribute.page map"]),
    Holding::new(
        "plug-ins",
        "banker",
        "entity.banker = { type = 'trainer', trim = true, components = [{ type = 'bank_holder', \
         gain_per_deg = 0.03 }] }",
    )
    .after(&["send autopilot.bank bank_deg=20"]),
];
