//! The levers, switches and failures that belong to a piston engine as a whole.

use ironbird_world::config::KeyError;

use super::keys::PistonKeys;
use super::mixture::{MAX_AUTOMATIC_LEVER, recommended_lever};
use crate::load_models::context::LoadContext;
use crate::load_models::engine::names::EngineNames;
use crate::load_models::setup::LoadSetup;
use crate::signals::Signals;
use crate::values::{Memory, Output, Reading};

pub(super) struct Controls {
    /// The throttle's plate, which an actuator moves.
    pub(super) throttle: Reading,
    pub(super) propeller: Output,
    pub(super) mixture: Output,
    pub(super) auto_mixture: Output,
    /// Where the mixture's lever was a step ago. Any other position is someone's setting.
    last_mixture: Memory<1>,
    pub(super) cowl_flaps: Option<Output>,
    /// An engine with no name has only the vehicle's `failures.engine`.
    failed: Option<Output>,
    pub(super) governor_failed: Output,
}

impl Controls {
    pub(super) fn new(
        names: EngineNames<'_>,
        keys: &PistonKeys,
        setup: &mut LoadSetup<'_>,
    ) -> Result<Self, KeyError> {
        let last_mixture = setup.memory(&names.path("engine.last_mixture"))?;
        setup.values.initial_values_mut()[last_mixture] = [MAX_AUTOMATIC_LEVER];
        let mut systems = setup.values.systems();
        let mut throttle = Reading::new(Signals::HANDLES.engine_throttle);
        let mut failed = None;
        if let Some(name) = names.0 {
            let text =
                "This engine's throttle, from 0 to 1. It stays 0 unless a component moves it";
            throttle = systems.gauge(&names.path("engine.throttle"), "", text)?.into();
            let text = "A failure that stops this engine alone";
            failed = Some(systems.failure(&format!("{name}_engine"), text)?);
        }
        let mut cowl_flaps = None;
        if keys.cowl_flaps_m2.is_some() {
            let text = "Cowl flaps, from closed to open. They cool the engine, and add drag";
            cowl_flaps = Some(systems.lever(&names.path("controls.cowl_flaps"), text, 0.0)?);
        }
        let controls = Self {
            throttle,
            propeller: systems.lever(
                &names.path("controls.propeller"),
                "Propeller lever. Forward is 1, for the highest rpm. A fixed pitch ignores it",
                1.0,
            )?,
            mixture: systems.lever(
                &names.path("controls.mixture"),
                "Mixture lever, from idle cut-off to full rich. It is automatic until something sets it",
                MAX_AUTOMATIC_LEVER,
            )?,
            auto_mixture: systems.switch(
                &names.path("switches.auto_mixture"),
                "Whether the mixture is leaned automatically. Moving the lever switches this off",
                true,
            )?,
            last_mixture,
            cowl_flaps,
            failed,
            governor_failed: systems.switch(
                &names.path("failures.governor"),
                "A failure that lets the blades go to fine pitch, or feathers them if they can",
                false,
            )?,
        };
        setup.values.mark_as_trimmed(controls.mixture);
        setup.values.mark_as_trimmed(controls.auto_mixture);
        Ok(controls)
    }

    /// Whether neither a failure of the whole engine nor a lack of all fuel stops it.
    #[inline]
    pub(super) fn may_run(&self, context: &LoadContext<'_>) -> bool {
        let has_failed = self.failed.is_some_and(|failed| context.is_on(failed));
        context.signals().engine_running != 0.0 && !has_failed
    }

    /// Ends the automatic mixture if someone has moved the lever.
    #[inline]
    pub(super) fn notice_mixture(&self, context: &mut LoadContext<'_>) {
        if context.values[self.last_mixture] != [context.get(self.mixture)] {
            context.set(self.auto_mixture, 0.0);
        }
    }

    /// Where the mixture's lever belongs, at this airflow.
    #[inline]
    pub(super) fn mixture_lever(
        &self,
        context: &LoadContext<'_>,
        airflow: f64,
        root_density: f64,
    ) -> f64 {
        if context.is_on(self.auto_mixture) {
            recommended_lever(airflow, context.signals().on_ground != 0.0, root_density)
        } else {
            context.get(self.mixture)
        }
    }

    #[inline]
    pub(super) fn move_mixture(&self, context: &mut LoadContext<'_>, lever: f64) {
        context.set(self.mixture, lever);
        *context.memory(self.last_mixture) = [lever];
    }
}
