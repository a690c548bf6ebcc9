//! The `engines` component lets one set of levers, switches and gauges stand for several engines.

use ironbird_flight::EngineNames;
use ironbird_flight::values::{Memory, Output};
use ironbird_world::config::KeyError;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::simulation::component::{Component, context::Context, setup::Setup};

const THROTTLE: &str = "controls.throttle";
const MIXTURE: &str = "controls.mixture";
/// The controls that get a common one, where every engine has them.
const COMMON_CONTROLS: [&str; 10] = [
    "controls.propeller",
    MIXTURE,
    "controls.cowl_flaps",
    "controls.carburettor_heat",
    "switches.magnetos",
    "switches.starter",
    "switches.fuel_selector",
    "switches.fuel_pump",
    "switches.primer",
    "switches.alternator",
];

/// This component gives each named piston engine a throttle lever, `controls.NAME.throttle`. It also
/// gives the levers, switches and main gauges that a single engine would have, and these stand for
/// all engines. List it after the autopilot and before the throttles' actuators.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys {}

/// A common control moves every engine's own. When those are moved, it shows their mean.
struct Gang {
    common: Output,
    own: Vec<Output>,
    /// The common control and the mean of the others, as the last step left them.
    last: Memory<2>,
}

/// A gauge that shows the sum of the engines' own, times a factor.
struct Total {
    gauge: Output,
    own: Vec<Output>,
    factor: f64,
}

pub(crate) struct Engines {
    throttle: Gang,
    others: Vec<Gang>,
    totals: Vec<Total>,
}

fn sum(context: &Context<'_>, properties: &[Output]) -> f64 {
    properties.iter().map(|&property| context.get(property)).sum()
}

impl Gang {
    fn new(
        name: &str,
        common: Output,
        own: Vec<Output>,
        setup: &mut Setup<'_>,
    ) -> Result<Self, KeyError> {
        let last = setup.memory(&format!("engines.{name}"))?;
        let values = setup.values.initial_values_mut();
        values[last] = [values[common]; 2];
        Ok(Self { common, own, last })
    }

    /// Returns whether an engine's own control has been moved.
    #[inline]
    fn update(&self, context: &mut Context<'_>) -> bool {
        let [last_common, last_mean] = *context.memory(self.last);
        let common = context.get(self.common);
        let mean = sum(context, &self.own) / self.own.len() as f64;
        let has_own_moved = mean != last_mean;
        if has_own_moved && self.common.admits(mean) {
            context.set(self.common, mean);
        }
        // A hand on one lever wins over an autopilot that is moving the common one.
        if common != last_common && !(has_own_moved && context.has(self.common)) {
            context.set(self.common, common);
            for &own in &self.own {
                context.set(own, common);
            }
        }
        let mean = sum(context, &self.own) / self.own.len() as f64;
        *context.memory(self.last) = [context.get(self.common), mean];
        has_own_moved
    }
}

pub(crate) fn build(_: Keys, setup: &mut Setup<'_>) -> Result<Engines, KeyError> {
    let names: Vec<String> =
        setup.values.systems().piston_engines().into_iter().flatten().collect();
    if names.is_empty() {
        let message = "this component needs engines that have a `name` and `piston`";
        return Err(KeyError::at("type", message));
    }
    let paths = |plain: &str| -> Vec<String> {
        names.iter().map(|name| EngineNames(Some(name)).path(plain)).collect()
    };
    let find_all = |setup: &mut Setup<'_>, plain: &str| -> Option<Vec<Output>> {
        let systems = setup.values.systems();
        paths(plain).iter().map(|path| systems.find(path)).collect()
    };

    let mut throttles = Vec::new();
    for path in paths(THROTTLE) {
        let throttle = setup.values.systems().lever(&path, "This engine's throttle lever", 0.0)?;
        setup.values.mark_as_trimmed(throttle);
        throttles.push(throttle);
    }
    let throttle = Gang::new(THROTTLE, setup.output(THROTTLE)?, throttles, setup)?;

    let mut others = Vec::new();
    for name in COMMON_CONTROLS {
        let Some(own) = find_all(setup, name) else { continue };
        let text = "Moves this control of every engine";
        let common = setup.values.systems().declare_like(own[0], name, text)?;
        if name == MIXTURE {
            setup.values.mark_as_trimmed(common);
        }
        others.push(Gang::new(name, common, own, setup)?);
    }

    let mean = 1.0 / names.len() as f64;
    let mut totals = Vec::new();
    for (name, unit, text, factor) in [
        ("engine.rpm", "rpm", "The mean speed of the engines", mean),
        ("engine.manifold_pressure_pa", "pa", "The engines' mean manifold pressure", mean),
        ("engine.fuel_flow_kgps", "kgps", "The fuel that all the engines take together", 1.0),
    ] {
        let Some(own) = find_all(setup, name) else { continue };
        totals.push(Total { gauge: setup.values.systems().gauge(name, unit, text)?, own, factor });
    }
    Ok(Engines { throttle, others, totals })
}

impl Component for Engines {
    fn control(&mut self, context: &mut Context<'_>) {
        if self.throttle.update(context) {
            // A hand on one throttle ends the autopilot's hold on them all.
            context.release(self.throttle.common);
        }
        for gang in &self.others {
            gang.update(context);
        }
    }

    fn sense(&mut self, context: &mut Context<'_>) {
        for Total { gauge, own, factor } in &self.totals {
            context.set(*gauge, factor * sum(context, own));
        }
    }

    fn settle(&mut self, context: &mut Context<'_>) {
        self.control(context);
        self.sense(context);
    }
}
