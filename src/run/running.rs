//! The parts of a run that is in progress, which its three phases hand on.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::{Instant, SystemTime};

use ironbird_display::Inhibitor;
use ironbird_engine::{Engine, Grants, RecordingOrders};

use super::enforcer::Enforcer;
use super::monitor::Monitor;
use super::recording_control::RecordingControl;
use crate::failure::Failure;
use crate::report::TransportDelay;
use crate::rig::{Displays, Rig, Workers};

pub(super) struct Running {
    /// The thread owns the engine until it ends, so that a run whose loop has hung can still report.
    pub(super) loop_thread: JoinHandle<Engine>,
    /// Setting this ends the loop after its present frame.
    pub(super) stop: Arc<AtomicBool>,
    /// The loop's thread sets this once it has asked the kernel for real time. An unpaced one never does.
    pub(super) grants: Arc<OnceLock<Grants>>,
    pub(super) schedule: Schedule,
    pub(super) rig: Rig,
    pub(super) workers: Workers,
    pub(super) displays: Displays,
    /// This keeps the host from going to sleep.
    pub(super) sleep_inhibitor: Inhibitor,
    pub(super) monitor: Monitor,
    pub(super) enforcer: Enforcer,
    pub(super) recordings: RecordingControl,
    /// The loop's orders to start and to end recordings.
    pub(super) recording_orders: RecordingOrders,
    /// The thread of `ironbird qualify`. The run ends when it does.
    pub(super) delay_test: Option<JoinHandle<Result<TransportDelay, Failure>>>,
    pub(super) start_time: SystemTime,
    pub(super) started: Instant,
}

/// How fast and how far the simulation is to go.
#[derive(Clone, Copy)]
pub(super) struct Schedule {
    pub(super) rate_hz: u32,
    /// The number of frames to simulate. With `None`, the run goes on until it is ended.
    pub(super) frame_count: Option<u64>,
    /// The simulation's frame after which the loop ends.
    pub(super) last_frame: u64,
}
