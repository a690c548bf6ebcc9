//! The two magnetos and the starter.

use ironbird_world::config::KeyError;

use crate::load_models::context::LoadContext;
use crate::load_models::engine::names::EngineNames;
use crate::load_models::setup::LoadSetup;
use crate::values::Output;

// The positions of the key, in their order on a Cessna's switch. Off is 0.
const RIGHT: usize = 1;
const LEFT: usize = 2;
const BOTH: usize = 3;
const START: usize = 4;

/// With one plug the flame is slower, and a charge gives this share of its power.
const LEFT_ALONE: f64 = 0.895;
const RIGHT_ALONE: f64 = 0.88;
/// The starter's torque at rest, and the speed at which it has none left, as shares of the rated ones.
const STARTER_TORQUE: f64 = 0.45;
const STARTER_SPEED: f64 = 0.11;

pub(super) struct Ignition {
    key: Output,
    button: Output,
    starter_engaged: Output,
    starter_powered: Output,
    left_failed: Output,
    right_failed: Output,
    cylinder_failed: Output,
    /// The share of the cylinders that is left when one has failed.
    other_cylinders: f64,
}

/// How well the plugs fire.
#[derive(Clone, Copy)]
pub(super) struct Spark {
    /// The share of its power that a charge gives.
    pub(super) strength: f64,
    pub(super) is_single: bool,
}

impl Ignition {
    pub(super) fn new(
        names: EngineNames<'_>,
        cylinders: u32,
        setup: &mut LoadSetup<'_>,
    ) -> Result<Self, KeyError> {
        let mut systems = setup.values.systems();
        Ok(Self {
            key: systems.selector(
                &names.path("switches.magnetos"),
                "The magneto key: 0 is off, 1 right, 2 left, 3 both and 4 start",
                START,
                BOTH,
            )?,
            button: systems.switch(
                &names.path("switches.starter"),
                "A button for the starter, for a cockpit whose magneto switch has no start",
                false,
            )?,
            starter_engaged: systems.flag(
                &names.path("engine.starter_engaged"),
                "Whether the key or the button asks for the starter",
                false,
            )?,
            starter_powered: systems.flag(
                &names.path("engine.starter_powered"),
                "Whether the starter has current. It stays true unless a circuit supplies it",
                true,
            )?,
            left_failed: systems.switch(
                &names.path("failures.left_magneto"),
                "A failure of the left magneto",
                false,
            )?,
            right_failed: systems.switch(
                &names.path("failures.right_magneto"),
                "A failure of the right magneto",
                false,
            )?,
            cylinder_failed: systems.switch(
                &names.path("failures.cylinder"),
                "A failure of one cylinder, which takes away its share of the power",
                false,
            )?,
            other_cylinders: 1.0 - 1.0 / f64::from(cylinders),
        })
    }

    #[inline]
    pub(super) fn spark(&self, context: &LoadContext<'_>) -> Spark {
        let key = context.get(self.key) as usize;
        let has_left = key >= LEFT && !context.is_on(self.left_failed);
        let has_right = (key == RIGHT || key >= BOTH) && !context.is_on(self.right_failed);
        let mut strength = match (has_left, has_right) {
            (true, true) => 1.0,
            (true, false) => LEFT_ALONE,
            (false, true) => RIGHT_ALONE,
            (false, false) => 0.0,
        };
        if context.is_on(self.cylinder_failed) {
            strength *= self.other_cylinders;
        }
        Spark { strength, is_single: has_left != has_right }
    }

    /// Works the starter. Returns its torque at this speed, both as shares of the rated ones.
    #[inline]
    pub(super) fn crank(&self, context: &mut LoadContext<'_>, speed: f64) -> f64 {
        let is_engaged = context.get(self.key) as usize == START || context.is_on(self.button);
        context.set(self.starter_engaged, is_engaged.into());
        if is_engaged && context.is_on(self.starter_powered) {
            STARTER_TORQUE * (1.0 - speed / STARTER_SPEED).max(0.0)
        } else {
            0.0
        }
    }
}
