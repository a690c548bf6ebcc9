//! The load models of one vehicle, taken together.

use ironbird_world::config::KeyError;

use super::characteristics::{Characteristics, GroundSurvey};
use super::context::{LoadContext, Motion};
use super::engine::gauges::PistonGauges;
use super::loads::Loads;
use super::model::LoadModel;
use crate::environment::FlightEnvironment;
use crate::signals::Signals;
use crate::values::LayoutBuilder;

/// A vehicle's load models, in the order in which their loads are summed.
#[derive(Default)]
pub(crate) struct LoadModelSet {
    entries: Vec<Entry>,
    characteristics: Characteristics,
    piston_engines: Vec<PistonGauges>,
    pub(crate) has_plug_in_model: bool,
    /// How many values the models have written that a property could not hold.
    refused_writes: u64,
}

struct Entry {
    model: Box<dyn LoadModel>,
    /// The model's answer is kept here, to spare a call at each stage of a step in the air.
    acts_only_near_ground: bool,
}

impl LoadModelSet {
    pub(crate) fn push(&mut self, model: Box<dyn LoadModel>) {
        model.describe(&mut self.characteristics);
        self.piston_engines.extend(model.piston_gauges());
        self.characteristics.has_piston_engine = !self.piston_engines.is_empty();
        let acts_only_near_ground = model.acts_only_near_ground();
        self.entries.push(Entry { model, acts_only_near_ground });
    }

    pub(crate) fn link(&mut self, values: &LayoutBuilder) -> Result<(), KeyError> {
        for Entry { model, .. } in &mut self.entries {
            model.link(values)?;
        }
        Ok(())
    }

    pub(crate) fn characteristics(&self) -> &Characteristics {
        &self.characteristics
    }

    pub(crate) fn take_refused_writes(&mut self) -> u64 {
        std::mem::take(&mut self.refused_writes)
    }

    /// Calls `hook` for each model, outside the stages of the integration.
    #[inline]
    pub(crate) fn call_each(
        &mut self,
        values: &mut [f64],
        environment: &FlightEnvironment,
        step_s: f64,
        mut hook: impl FnMut(&mut dyn LoadModel, &mut LoadContext<'_>),
    ) {
        let mut context = LoadContext {
            step_s,
            values,
            environment,
            stage: None,

            refused_writes: &mut self.refused_writes,
        };
        for Entry { model, .. } in &mut self.entries {
            hook(&mut **model, &mut context);
        }
    }

    /// The sum of the models' loads at one stage of the integration.
    #[inline]
    pub(crate) fn total_loads(
        &mut self,
        values: &mut [f64],
        environment: &FlightEnvironment,
        step_s: f64,
        stage: &Motion<'_>,
        is_near_ground: bool,
    ) -> Loads {
        let mut context = LoadContext {
            step_s,
            values,
            environment,
            stage: Some(stage),
            refused_writes: &mut self.refused_writes,
        };
        let mut total = Loads::NONE;
        for Entry { model, acts_only_near_ground } in &mut self.entries {
            if is_near_ground || !*acts_only_near_ground {
                total += model.loads(&mut context);
            }
        }
        total
    }

    /// Advances each model's own state. Returns the mean share of their power that the engines
    /// then give, if any model is an engine.
    #[inline]
    pub(crate) fn advance(
        &mut self,
        values: &mut [f64],
        environment: &FlightEnvironment,
        step_s: f64,
    ) -> Option<f64> {
        let mut total_share = 0.0;
        let mut engine_count = 0;
        Signals::of_mut(values).slipstream_pa = 0.0;
        self.call_each(values, environment, step_s, |model, context| {
            model.advance(context);
            if let Some(share) = model.power_share(context) {
                // A plug-in's NaN or negative share must not reach the tanks.
                total_share += share.max(0.0);
                engine_count += 1;
            }
        });
        self.report_piston_engines(values);
        if engine_count == 0 { None } else { Some(total_share / f64::from(engine_count)) }
    }

    /// Puts each model's own state where it would be after a long time.
    pub(crate) fn settle(&mut self, values: &mut [f64], environment: &FlightEnvironment) {
        Signals::of_mut(values).slipstream_pa = 0.0;
        self.call_each(values, environment, 0.0, |model, context| model.settle(context));
        self.report_piston_engines(values);
    }

    /// Until this is called, `engine.running` says only whether the engines are able to run.
    #[inline]
    fn report_piston_engines(&self, values: &mut [f64]) {
        if self.characteristics.has_piston_engine {
            let is_any_running = self.piston_engines.iter().any(|engine| engine.is_running(values));
            Signals::of_mut(values).engine_running = is_any_running.into();
        }
    }

    pub(crate) fn piston_engines(&self) -> &[PistonGauges] {
        &self.piston_engines
    }

    /// Looks up the ground beneath the vehicle. It is `None` if no model can touch the ground.
    pub(crate) fn survey_ground(
        &mut self,
        values: &mut [f64],
        environment: &FlightEnvironment,
    ) -> Option<GroundSurvey> {
        let mut combined: Option<GroundSurvey> = None;
        self.call_each(values, environment, 0.0, |model, context| {
            if let Some(survey) = model.survey_ground(context) {
                combined.get_or_insert(survey).is_struck |= survey.is_struck;
            }
        });
        combined
    }

    /// Brings the contacts up to date after a step near the ground. Says whether any bears weight.
    pub(crate) fn update_contacts(
        &mut self,
        values: &mut [f64],
        environment: &FlightEnvironment,
        step_s: f64,
    ) -> bool {
        let mut bears_weight = false;
        self.call_each(values, environment, step_s, |model, context| {
            bears_weight |= model.update_contacts(context);
        });
        bears_weight
    }

    pub(crate) fn release_contacts(&self, values: &mut [f64]) {
        for Entry { model, .. } in &self.entries {
            model.release_contacts(values);
        }
    }

    #[inline]
    pub(crate) fn update_mass(&mut self, values: &mut [f64]) {
        if self.characteristics.computes_mass {
            for Entry { model, .. } in &mut self.entries {
                model.update_mass(values);
            }
        }
    }

    /// The span over which turbulence rolls the vehicle, which is that of its first wing. It is 0 if
    /// there is no wing. In smooth air it is not needed, so the models are not asked.
    #[inline]
    pub(crate) fn turbulence_span_m(&self, values: &[f64], environment: &FlightEnvironment) -> f64 {
        if environment.weather.settings().turbulence_mps == 0.0 {
            return 0.0;
        }
        self.entries.iter().find_map(|entry| entry.model.span_m(values)).unwrap_or(0.0)
    }

    pub(crate) fn stalling_speed_mps(&self, signals: &Signals) -> Option<f64> {
        self.entries.iter().find_map(|entry| entry.model.stalling_speed_mps(signals))
    }
}
