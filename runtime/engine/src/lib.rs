//! The real-time loop, and the simulation that it runs.
//!
//! A [`Simulation`] is the deterministic part, which knows only frames and messages. An [`Engine`]
//! paces it, connects it to the bus and times it, and an [`OfflineEngine`] steps it with no bus. A
//! [`TimingMonitor`] gathers the loop's times on another thread, and a [`Budget`] judges them.
//!
//! This crate is internal: only what `ironbird` re-exports is promised.

mod budget;
mod components;
mod engine;
mod helper_thread;
mod monitor;
mod offline;
#[allow(unsafe_code, reason = "the operating-system module")]
mod os;
mod realtime;
mod recording;
mod registry;
mod simulation;
mod timing;

pub use budget::verdict::{Allowance, BudgetVerdict, JudgedSeries, Limit};
pub use budget::{Budget, OnMiss};
pub use engine::{Engine, Pacing};
pub use ironbird_flight::values::{Memory, Output, Reading};
pub use monitor::cause::Cause;
pub use monitor::misses::{FrameTiming, Miss, MissExcerpt, Misses};
pub use monitor::{ClientTiming, Hang, PartTiming, TimingMonitor};
pub use offline::OfflineEngine;
pub use realtime::processors::{default_cpu, fastest_cpus, parse_cpu_list};
pub use realtime::{Grants, RealtimeConfig, set_thread_priority};
pub use recording::config::RecordConfig;
pub use recording::control::{RecordingOrder, RecordingOrders, RecordingStart};
pub use registry::Registry;
pub use simulation::Simulation;
pub use simulation::cockpit::config::CockpitConfig;
pub use simulation::component::Component;
pub use simulation::component::context::{AirState, Context};
pub use simulation::component::others::{OtherEntity, Others};
pub use simulation::component::setup::Setup;
pub use simulation::digest::Digest;
pub use simulation::entities::config::EntityConfig;
pub use simulation::entities::entity_type::EntityType;
pub use simulation::entities::pool::TypeIndex;
pub use simulation::environment::atmosphere::AtmosphereConfig;
pub use simulation::environment::config::WorldConfig;
pub use simulation::environment::sky::SkyConfig;
pub use simulation::events::EventRecord;
pub use simulation::events::config::EventConfig;
pub use simulation::formations::config::{FormationConfig, ShowConfig};
pub use simulation::formations::flight_log::Crash;
pub use simulation::formations::follower_setup::NodeRole;
pub use simulation::formations::report::{FormationReport, FormationSummary, ShowReport};
pub use simulation::formations::tracking::Tracking;
pub use simulation::nodes::NodeReport;
pub use simulation::outbox::Faults;
pub use simulation::properties::declarations::{DeclarationOwner, Declarations};
pub use simulation::recording_requests::RecordingRequest;
pub use simulation::snapshot::read::RestoreScope;
pub use timing::{Series, Timing};
