//! The simulation's clock: a count of frames, which can be frozen, stepped and reset.
//!
//! Clients work the clock through its properties. `sim` in this module, as in every part, is the
//! simulation's own property table.

use ironbird_flight::values::{Handle, LayoutBuilder};
use ironbird_world::property::{Kind, PropertyInfo};

use super::properties::table::PropertyTable;
use super::properties::typed_handle::TypedHandle;
use super::snapshot::read::{MAX_EXACT_COUNT, ReadResult, RestoreScope, ensure};

const MAX_STEPS: f64 = 1e9;

/// The properties that tell the time. They are declared apart from the clock's commands, because
/// frames publish `sim.entity_count` between the two.
pub(crate) struct TimeProperties {
    frame: TypedHandle<f64>,
    time_s: TypedHandle<f64>,
    frozen: TypedHandle<bool>,
}

impl TimeProperties {
    pub(crate) fn declare(builder: &mut LayoutBuilder) -> Self {
        let frame = PropertyInfo::new(
            "frame",
            Kind::Integer,
            "",
            "How many frames have been simulated. The count stands still while the run is frozen",
        );
        let time_s = PropertyInfo::new(
            "time_s",
            Kind::Float,
            "s",
            "Simulation time, which is `sim.frame` divided by the rate",
        );
        Self {
            frame: TypedHandle::declare(builder, frame, 0.0),
            time_s: TypedHandle::declare(builder, time_s.never_negative(), 0.0),
            frozen: TypedHandle::declare_switch(
                builder,
                "frozen",
                "Whether simulation time stands still. Controls still move, and frames are still published",
            ),
        }
    }
}

/// What a snapshot holds of the clock.
#[derive(Clone, Copy)]
pub(crate) struct ClockState {
    pub(crate) rate_hz: u32,
    /// The frames simulated in the whole run.
    pub(crate) frame: u64,
    /// The frames simulated since the start or the last reset.
    pub(crate) elapsed_frames: u64,
}

pub(crate) struct Clock {
    state: ClockState,
    time: TimeProperties,
    reset: TypedHandle<bool>,
    steps_left: TypedHandle<f64>,
}

impl Clock {
    pub(crate) fn new(rate_hz: u32, time: TimeProperties, builder: &mut LayoutBuilder) -> Self {
        let step = PropertyInfo::new(
            "step",
            Kind::Integer,
            "",
            "Set this to simulate so many frames and then freeze. It counts down to 0",
        );
        Self {
            state: ClockState { rate_hz, frame: 0, elapsed_frames: 0 },
            time,
            reset: TypedHandle::declare_switch(
                builder,
                "reset",
                "Set this to put every entity back at its start. It clears itself",
            ),
            steps_left: TypedHandle::declare(builder, step.writable(0.0, MAX_STEPS), 0.0),
        }
    }

    pub(crate) fn rate_hz(&self) -> u32 {
        self.state.rate_hz
    }

    /// The length of one frame.
    pub(crate) fn step_s(&self) -> f64 {
        1.0 / f64::from(self.state.rate_hz)
    }

    /// The frames simulated in the whole run. A reset does not set this back.
    pub(crate) fn frame(&self) -> u64 {
        self.state.frame
    }

    /// The value of `sim.time_s`.
    pub(crate) fn run_time_s(&self) -> f64 {
        self.state.frame as f64 / f64::from(self.state.rate_hz)
    }

    /// The frames simulated since the start or the last reset.
    pub(crate) fn elapsed_frames(&self) -> u64 {
        self.state.elapsed_frames
    }

    /// The time since the start or the last reset.
    pub(crate) fn elapsed_s(&self) -> f64 {
        self.state.elapsed_frames as f64 * self.step_s()
    }

    /// How many frames make up one period of a job that runs about `rate_hz` times a second.
    pub(crate) fn frames_per_period(&self, rate_hz: u32) -> u32 {
        (self.state.rate_hz / rate_hz).max(1)
    }

    /// If a job that runs about `rate_hz` times a second is due in this frame, the length of its period.
    pub(crate) fn period_if_due_s(&self, rate_hz: u32) -> Option<f64> {
        let frames = self.frames_per_period(rate_hz);
        if !self.state.elapsed_frames.is_multiple_of(frames.into()) {
            return None;
        }
        Some(f64::from(frames) / f64::from(self.state.rate_hz))
    }

    /// The handle of `sim.frozen`, for the cockpit, which freezes the run while it waits.
    pub(crate) fn frozen(&self) -> TypedHandle<bool> {
        self.time.frozen
    }

    pub(crate) fn is_frozen(&self, sim: &PropertyTable) -> bool {
        sim.get(self.time.frozen)
    }

    /// Whether the next frame will simulate nothing.
    pub(crate) fn is_idle(&self, sim: &PropertyTable) -> bool {
        self.is_frozen(sim) && sim.get(self.steps_left) == 0.0
    }

    /// Stops time, or lets it go on. Either ends a count of steps.
    pub(crate) fn set_frozen(&self, sim: &mut PropertyTable, is_frozen: bool) {
        sim.set(self.time.frozen, is_frozen);
        self.cancel_steps(sim);
    }

    pub(crate) fn cancel_steps(&self, sim: &mut PropertyTable) {
        sim.set(self.steps_left, 0.0);
    }

    /// Counts `sim.step` down. Returns whether this frame is one of those steps, and so runs
    /// although the simulation is frozen.
    pub(crate) fn take_single_step(&self, sim: &mut PropertyTable) -> bool {
        let steps_left = sim.get(self.steps_left);
        if steps_left > 0.0 {
            sim.set(self.steps_left, steps_left - 1.0);
            sim.set(self.time.frozen, true);
        }
        steps_left > 0.0
    }

    /// Clears `sim.reset`, and returns whether it was set.
    pub(crate) fn take_reset_request(&self, sim: &mut PropertyTable) -> bool {
        let is_requested = sim.get(self.reset);
        sim.set(self.reset, false);
        is_requested
    }

    /// Whether this property says how the run goes, and so is no part of the flight.
    pub(crate) fn is_run_command(&self, handle: Handle) -> bool {
        [self.time.frozen.untyped(), self.reset.untyped(), self.steps_left.untyped()]
            .contains(&handle)
    }

    /// The properties that keep their present values when the world is restored.
    pub(crate) fn handles_kept_by_restore(&self) -> impl Iterator<Item = Handle> + use<> {
        [self.time.frozen.untyped(), self.steps_left.untyped()].into_iter()
    }

    /// Counts one simulated frame.
    pub(crate) fn advance(&mut self, sim: &mut PropertyTable) {
        self.state.elapsed_frames += 1;
        self.state.frame += 1;
        self.publish_time(sim);
    }

    fn publish_time(&self, sim: &mut PropertyTable) {
        sim.set(self.time.frame, self.state.frame as f64);
        sim.set(self.time.time_s, self.run_time_s());
    }

    pub(crate) fn reset(&mut self) {
        self.state.elapsed_frames = 0;
    }

    pub(crate) fn snapshot(&self) -> ClockState {
        self.state
    }

    pub(crate) fn check_snapshot(&self, saved: ClockState) -> ReadResult {
        ensure("rate_hz", saved.rate_hz == self.state.rate_hz)?;
        ensure("frame", saved.frame.max(saved.elapsed_frames) < MAX_EXACT_COUNT)
    }

    /// Call this once `sim` has been restored. In the scope of the world, the run's time goes on.
    pub(crate) fn restore(
        &mut self,
        saved: ClockState,
        scope: RestoreScope,
        sim: &mut PropertyTable,
    ) {
        self.state.elapsed_frames = saved.elapsed_frames;
        if scope == RestoreScope::Everything {
            self.state.frame = saved.frame;
        }
        sim.set(self.reset, false);
        self.publish_time(sim);
    }
}
