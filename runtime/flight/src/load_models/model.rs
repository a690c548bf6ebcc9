//! The trait that every load model implements.

use ironbird_world::config::KeyError;

use super::characteristics::{Characteristics, GroundSurvey};
use super::context::LoadContext;
use super::engine::gauges::PistonGauges;
use super::loads::Loads;
use crate::signals::Signals;
use crate::values::LayoutBuilder;

/// Something that puts a force and a moment on a vehicle, such as a wing, an engine or a rotor.
///
/// A model holds its parameters and handles. Whatever changes in flight belongs in a property or a
/// memory that it has declared through its set-up object: resets, snapshots and replays then need
/// no code. A model keeps the loop's rules, so it does not allocate, wait, or touch a clock or a
/// device. For the same bits on every processor, it takes sines and the like from the `libm` crate.
/// If a model panics, its vehicle is held as one that has diverged, and the run does not pass.
///
/// ```
/// # use ironbird_flight::values::{Output, Reading};
/// # use ironbird_flight::{LoadContext, LoadModel, LoadModelRegistry, LoadSetup, Loads};
/// # use ironbird_world::config::KeyError;
/// # use ironbird_world::property::{Kind, PropertyInfo};
/// # use glam::DVec3;
/// /// A fan in the nose that pushes upward, and takes a second to spool up.
/// struct LiftFan {
///     max_thrust_n: f64,
///     throttle: Reading,
///     speed: Output,
/// }
///
/// #[derive(serde::Deserialize)]
/// struct Keys {
///     max_thrust_n: f64,
/// }
///
/// fn build(keys: Keys, setup: &mut LoadSetup<'_>) -> Result<LiftFan, KeyError> {
///     let speed = PropertyInfo::new("fan.speed", Kind::Float, "", "From 0 to 1");
///     Ok(LiftFan {
///         max_thrust_n: keys.max_thrust_n,
///         throttle: setup.reading("controls.throttle")?,
///         speed: setup.declare(speed, 0.0)?,
///     })
/// }
///
/// impl LoadModel for LiftFan {
///     fn loads(&mut self, context: &mut LoadContext<'_>) -> Loads {
///         let thrust_n = self.max_thrust_n * context.get(self.speed);
///         Loads::at(DVec3::X * 2.0, DVec3::NEG_Z * thrust_n)
///     }
///
///     fn advance(&mut self, context: &mut LoadContext<'_>) {
///         let speed = context.get(self.speed);
///         let change = (context.get(self.throttle) - speed) * context.step_s;
///         context.set(self.speed, speed + change);
///     }
///
///     fn settle(&mut self, context: &mut LoadContext<'_>) {
///         context.set(self.speed, context.get(self.throttle));
///     }
/// }
/// # LoadModelRegistry::default().add("lift_fan", build);
/// ```
pub trait LoadModel: Send {
    /// Gives the force and the moment for the motion in `context`. It is called for each stage of
    /// the integration, which is two or four times in a step, so it must not integrate anything.
    fn loads(&mut self, context: &mut LoadContext<'_>) -> Loads;

    /// Integrates the model's own state over `context.step_s`. It is called once before each step,
    /// after the components have moved their outputs.
    fn advance(&mut self, _context: &mut LoadContext<'_>) {}

    /// Puts the model's state where it would be after a long time with its present inputs. It is
    /// called in place of [`Self::advance`] while the vehicle is being trimmed or placed.
    fn settle(&mut self, _context: &mut LoadContext<'_>) {}

    /// Is called once when the vehicle has crashed or diverged. No step follows until a reset.
    fn stop(&mut self, _context: &mut LoadContext<'_>) {}

    /// For an engine, the share of its greatest power that it now gives, from 0 to 1. The type's
    /// `[consumption]` follows the mean over the models that answer, or else `engine.throttle`.
    fn power_share(&self, _context: &LoadContext<'_>) -> Option<f64> {
        None
    }

    /// Finds properties whose descriptions the model needs, once all have been declared.
    #[doc(hidden)]
    fn link(&mut self, _values: &LayoutBuilder) -> Result<(), KeyError> {
        Ok(())
    }

    /// Fills in the facts of the vehicle that the model knows.
    #[doc(hidden)]
    fn describe(&self, _characteristics: &mut Characteristics) {}

    /// Writes the dry mass and the inertia, if the model has said that it computes them.
    #[doc(hidden)]
    fn update_mass(&mut self, _values: &mut [f64]) {}

    /// For a piston engine, the properties that show its state.
    #[doc(hidden)]
    fn piston_gauges(&self) -> Option<PistonGauges> {
        None
    }

    /// For a wing, the span over which turbulence rolls the vehicle.
    #[doc(hidden)]
    fn span_m(&self, _values: &[f64]) -> Option<f64> {
        None
    }

    /// For a wing, the true airspeed at which it stalls in level flight, as it is now configured.
    #[doc(hidden)]
    fn stalling_speed_mps(&self, _signals: &Signals) -> Option<f64> {
        None
    }

    /// Whether the model has no loads away from the ground. [`Self::loads`] is then called only in a
    /// step for which the ground has been surveyed.
    #[doc(hidden)]
    fn acts_only_near_ground(&self) -> bool {
        false
    }

    /// Looks up the ground beneath the vehicle. It is called before each step near the ground.
    #[doc(hidden)]
    fn survey_ground(&mut self, _context: &LoadContext<'_>) -> Option<GroundSurvey> {
        None
    }

    /// Brings the contacts up to date after a step near the ground. Says whether any bears weight.
    #[doc(hidden)]
    fn update_contacts(&mut self, _context: &mut LoadContext<'_>) -> bool {
        false
    }

    /// Lets go of the ground, because the vehicle is about to be put elsewhere.
    #[doc(hidden)]
    fn release_contacts(&self, _values: &mut [f64]) {}
}
