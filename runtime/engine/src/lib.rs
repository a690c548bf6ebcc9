//! The loop. A [`Simulation`] is the deterministic part, which knows only frames and messages. An
//! [`Engine`] paces it, connects it to the bus and times it. A [`Review`] gathers those times on
//! another thread, and a [`Budget`] judges them.
//!
//! This crate is internal: only what `ironbird` re-exports is promised.

mod budget;
mod components;
mod engine;
mod margin;
#[allow(unsafe_code, reason = "the operating-system module")]
mod os;
mod pacer;
mod processors;
mod realtime;
mod record;
mod review;
mod simulation;
mod stopwatch;
mod swarm_thread;
mod timing;
mod trace;

pub use budget::{Budget, Judged, Limit, OnMiss, Verdict};
pub use components::Registry;
pub use engine::{Engine, Pacing};
pub use processors::{default_cpu, fastest_cpus, parse_cpu_list};
pub use realtime::{Grants, RealtimeConfig, hurry};
pub use record::{RecordConfig, RecordingOrder, RecordingOrders, RecordingRequest};
pub use review::{Cause, Excerpt, FrameFigures, Hang, Miss, Misses, Outlet, Review};
pub use simulation::{
    CockpitConfig, Component, Context, Crash, Declarations, Digest, EntityConfig, EntityType,
    EventConfig, EventRecord, Findings, FormationConfig, Memory, Output, Part, Reading, Rerun,
    Restoring, Setup, ShowConfig, ShowFindings, Simulation, SkyConfig, Stocked, Tracking,
    WorldConfig,
};
pub use timing::{Series, Timing};
