//! What the loop keeps of an outside model that moves a vehicle. The vehicle keeps its controls and
//! its components, and coasts from each of the model's states to the next.

use ironbird_bus::ClientId;
use ironbird_flight::values::Handle;
use ironbird_flight::{ExternalAirData, Signals};
use ironbird_world::message::SetState;

use crate::simulation::properties::table::Assignment;

/// A model that has sent no state for this long is stale, and its vehicle stands still.
pub(super) const TIMEOUT_S: f64 = 0.5;
const MAX_DEFLECTION_DEG: f64 = 180.0;
/// The effectors that a model may move in place of the type's actuators.
const EFFECTORS: [Handle; 5] = [
    Signals::HANDLES.aileron_deg,
    Signals::HANDLES.elevator_deg,
    Signals::HANDLES.rudder_deg,
    Signals::HANDLES.flaps_deg,
    Signals::HANDLES.gear_extension,
];

/// This outlasts a reset and a restore of the world, since it belongs to the present clients.
#[derive(Clone, Copy)]
pub(super) struct ExternalModel {
    pub(super) owner: Option<ClientId>,
    /// Counts the times that the loop has put the vehicle elsewhere.
    pub(super) placement: u32,
    /// The time since the model's last state.
    pub(super) silent_s: f64,
    /// A bit for each of [`EFFECTORS`] that the model moves.
    pub(super) effector_bits: u8,
    /// The model's own air data, if it gives any.
    pub(super) air_data: Option<ExternalAirData>,
}

impl ExternalModel {
    /// A model that has not yet sent a state.
    pub(super) const AWAITED: Self =
        Self { owner: None, placement: 0, silent_s: TIMEOUT_S, effector_bits: 0, air_data: None };

    pub(super) fn is_stale(&self) -> bool {
        self.silent_s >= TIMEOUT_S
    }

    /// The present value of each effector that the model moves.
    pub(super) fn driven_effectors(&self, values: &[f64]) -> [Option<Assignment>; EFFECTORS.len()] {
        std::array::from_fn(|bit| {
            let handle = EFFECTORS[bit];
            if self.effector_bits >> bit & 1 == 0 {
                None
            } else {
                Some(Assignment { handle, value: values[handle] })
            }
        })
    }

    /// Moves the effectors that `state` gives, and leaves the others to the actuators.
    pub(super) fn drive_effectors(&mut self, state: &SetState, values: &mut [f64]) {
        let given = [
            state.aileron_deg,
            state.elevator_deg,
            state.rudder_deg,
            state.flaps_deg,
            state.gear_extension,
        ];
        self.effector_bits = 0;
        for (bit, value) in given.into_iter().enumerate() {
            if let Some(value) = value {
                self.effector_bits |= 1 << bit;
                values[EFFECTORS[bit]] = value.clamp(-MAX_DEFLECTION_DEG, MAX_DEFLECTION_DEG);
            }
        }
    }
}
