//! The loop. A [`Simulation`] is the deterministic part, which knows only frames and messages. An
//! [`Engine`] paces it, connects it to the bus and times it, and a [`Budget`] judges those times.

mod budget;
mod components;
mod engine;
#[allow(unsafe_code, reason = "the operating-system module")]
mod os;
mod pacer;
mod realtime;
mod record;
mod simulation;
mod swarm_thread;
mod timing;

pub use budget::{Budget, Limit, StageVerdict, Verdict};
pub use components::Registry;
pub use engine::{Engine, Pacing};
pub use realtime::{Grants, RealtimeConfig};
pub use record::{RecordConfig, TapeSwitch};
pub use simulation::{
    CockpitConfig, Component, Context, Declarations, Digest, EntityConfig, EntityType, EventConfig,
    Findings, FormationConfig, Memory, Output, Part, Reading, Rerun, Restoring, Setup, ShowConfig,
    Simulation, SkyConfig, Stocked, Tracking, WorldConfig,
};
pub use timing::{Series, Timing};
