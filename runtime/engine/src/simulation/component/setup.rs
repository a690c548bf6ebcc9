//! Where a component says what it needs, before the run.

use ironbird_flight::VehicleType;
use ironbird_flight::values::{LayoutBuilder, Memory, Output, Reading};
use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityKind;
use ironbird_world::property::PropertyInfo;

/// Every component may ask for the ground this far from its entity. That much is always read in
/// time, because the vehicle's own dynamics need it.
pub(crate) const DEFAULT_TERRAIN_REACH_M: f64 = 200.0;
pub(crate) const MAX_TERRAIN_REACH_M: f64 = 100_000.0;

/// Where a component says what it needs, before the run. Names are paths below its entity.
pub struct Setup<'a> {
    pub(crate) values: &'a mut LayoutBuilder,
    pub(crate) vehicle_type: &'a VehicleType,
    pub(super) subscriptions: Vec<String>,
    pub(super) terrain_reach_m: f64,
    pub(super) observes_others: bool,
    pub(super) is_slow: bool,
}

impl<'a> Setup<'a> {
    pub(crate) fn new(values: &'a mut LayoutBuilder, vehicle_type: &'a VehicleType) -> Self {
        Self {
            values,
            vehicle_type,
            subscriptions: Vec::new(),
            terrain_reach_m: DEFAULT_TERRAIN_REACH_M,
            observes_others: false,
            is_slow: false,
        }
    }

    /// The kind of the component's entity.
    pub fn kind(&self) -> EntityKind {
        self.vehicle_type.kind
    }

    /// Finds a property that the component will read.
    pub fn reading(&self, name: &str) -> Result<Reading, KeyError> {
        self.values.reading(name)
    }

    /// Finds a property that the component will write: a control, a surface, or one that the type,
    /// the scenario, a load model or an earlier component has declared.
    pub fn output(&self, name: &str) -> Result<Output, KeyError> {
        self.values.output(name)
    }

    /// Gives the entity a new property.
    pub fn declare(&mut self, info: PropertyInfo, initial: f64) -> Result<Output, KeyError> {
        self.values.declare(info, initial)
    }

    /// Gives the component room for its own state, under a name that no other memory has.
    pub fn memory<const N: usize>(&mut self, name: &str) -> Result<Memory<N>, KeyError> {
        self.values.memory(name)
    }

    /// Asks for the messages whose names fit `pattern`.
    pub fn subscribe(&mut self, pattern: &str) {
        self.subscriptions.push(pattern.into());
    }

    /// Has the component's [`observe`](crate::Component::observe) called in each frame.
    pub fn observe_others(&mut self) {
        self.observes_others = true;
    }

    /// Has the component's `step` called only about [`SLOW_RATE_HZ`] times a second, with a longer step.
    ///
    /// [`SLOW_RATE_HZ`]: super::mounted::SLOW_RATE_HZ
    pub(crate) fn step_slowly(&mut self) {
        self.is_slow = true;
    }

    /// Lets the component ask for the [ground's height](crate::Context::ground_height_m) as far as
    /// `reach_m` from its entity, which may be up to 100 km. Without this it can ask within 200 m.
    /// The loop has elevation tiles read that far ahead, so that it never waits for them.
    pub fn request_terrain(&mut self, reach_m: f64) -> Result<(), KeyError> {
        if !(0.0..=MAX_TERRAIN_REACH_M).contains(&reach_m) {
            return Err(KeyError::here(format!(
                "a component can ask for terrain up to {MAX_TERRAIN_REACH_M} m from its entity"
            )));
        }
        self.terrain_reach_m = self.terrain_reach_m.max(reach_m);
        Ok(())
    }
}
