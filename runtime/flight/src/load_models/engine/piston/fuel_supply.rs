//! The fuel's way to the cylinders: the selector, the pumps, the lines, and what lies wet in the intake.
//!
//! A flow of fuel is given as the share of the rated airflow that it would just use up.

use ironbird_world::config::KeyError;

use super::keys::{Induction, PistonKeys};
use super::mixture::FULL_RICH;
use crate::load_models::context::LoadContext;
use crate::load_models::engine::names::EngineNames;
use crate::load_models::setup::LoadSetup;
use crate::tanks::Feed;
use crate::values::{Memory, Output};

/// With no `[consumption]`, an engine burns this much for its power, at full rich.
const DEFAULT_CONSUMPTION_KGPJ: f64 = 9.4e-8;
/// The lines hold what a flow of 1 takes in this time.
const LINES_S: f64 = 4.0;
/// The pressure fades once the lines are less full than this.
const LOW_LINES: f64 = 0.25;
/// How long the engine's pump at the rated speed, the electric pump and gravity take to fill the lines.
const ENGINE_PUMP_FILL_S: f64 = 2.5;
const ELECTRIC_PUMP_FILL_S: f64 = 2.5;
const GRAVITY_FILL_S: f64 = 2.5;
/// What the electric pump injects into an engine at rest. For the Cessna it is 4 US gal/h.
const PRIMING_FLOW: f64 = 0.25;
/// What a stroke of the hand primer adds to the richness of the intake.
const PRIMER_STROKE: f64 = 0.35;
/// With no air flowing, a wet intake dries with this time constant.
const DRYING_S: f64 = 300.0;
const MAX_WETNESS: f64 = 5.0;
/// While a cold engine is cranked, only this share of the metered fuel evaporates in time. All of it
/// does once the cylinders are warm, or the engine is fast.
const COLD_VAPOUR_SHARE: f64 = 0.3;
const WARM_CYLINDER_DEGC: f64 = 60.0;
const VAPORISING_SPEED: f64 = 0.18;

pub(super) struct FuelSupply {
    /// What each position of the selector draws on, from position 1.
    feeds: Vec<Feed>,
    kgps_per_flow: f64,
    has_gravity_feed: bool,
    selector: Output,
    pump_switch: Output,
    pump_powered: Output,
    engine_pump_failed: Output,
    /// Only a carburettor has a hand primer.
    primer: Option<Output>,
    /// How empty the lines are, the richness that the wet intake gives, and whether the primer was in.
    state: Memory<3>,
}

/// What the engine asks of its fuel supply.
pub(super) struct Demand {
    pub(super) speed: f64,
    pub(super) airflow: f64,
    /// The richness that the metering gives under full pressure.
    pub(super) richness: f64,
    /// The share of the full-rich fuel that the mixture's lever lets pass.
    pub(super) metered_share: f64,
    pub(super) cylinder_degc: f64,
    pub(super) is_running: bool,
}

pub(super) struct Delivery {
    /// The richness in the cylinders.
    pub(super) richness: f64,
    pub(super) flow_kgps: f64,
}

impl FuelSupply {
    pub(super) fn new(
        names: EngineNames<'_>,
        keys: &PistonKeys,
        power_w: f64,
        setup: &mut LoadSetup<'_>,
    ) -> Result<Self, KeyError> {
        let feeds: Result<Vec<Feed>, String> = match &keys.selector {
            Some(positions) => {
                positions.iter().map(|tanks| setup.resources.feed(Some(tanks))).collect()
            }
            None => setup.resources.feed(None).map(|feed| vec![feed]),
        };
        let feeds = feeds.map_err(|why| KeyError::at("selector", why))?;
        let rated_kgps = match setup.resources.full_rate_ps() {
            Some(total_kgps) => total_kgps / setup.engine_count.max(1) as f64,
            None => DEFAULT_CONSUMPTION_KGPJ * power_w,
        };
        let mut selector_text = String::from("The fuel selector: 0 is off");
        match &keys.selector {
            Some(positions) => {
                for (position, tanks) in (1..).zip(positions) {
                    selector_text += &format!(", {position} {}", tanks.join(" and "));
                }
            }
            None => selector_text += ", 1 on",
        }

        let state = setup.memory(&names.path("engine.fuel_supply"))?;
        let mut systems = setup.values.systems();
        let mut primer = None;
        if keys.induction == Induction::Carburettor {
            let text = "The hand primer. Each time that it is switched on is one stroke";
            primer = Some(systems.switch(&names.path("switches.primer"), text, false)?);
        }
        let selector_name = names.path("switches.fuel_selector");
        Ok(Self {
            selector: systems.selector(&selector_name, &selector_text, feeds.len(), 1)?,
            feeds,
            kgps_per_flow: rated_kgps / FULL_RICH,
            has_gravity_feed: keys.gravity_feed,
            pump_switch: systems.switch(
                &names.path("switches.fuel_pump"),
                "The electric fuel pump, which primes an injected engine and stands in for its own pump",
                false,
            )?,
            pump_powered: systems.flag(
                &names.path("engine.pump_powered"),
                "Whether the electric fuel pump has current. It stays true unless a circuit supplies it",
                true,
            )?,
            engine_pump_failed: systems.switch(
                &names.path("failures.engine_fuel_pump"),
                "A failure of the fuel pump that the engine drives",
                false,
            )?,
            primer,
            state,
        })
    }

    #[inline]
    fn is_pump_running(&self, context: &LoadContext<'_>) -> bool {
        context.is_on(self.pump_switch) && context.is_on(self.pump_powered)
    }

    /// The share of the lines that the pumps and gravity can fill in a second.
    #[inline]
    fn fill_rate_ps(&self, context: &LoadContext<'_>, speed: f64) -> f64 {
        let engine_pump = if context.is_on(self.engine_pump_failed) { 0.0 } else { speed };
        engine_pump * (1.0 / ENGINE_PUMP_FILL_S)
            + f64::from(self.is_pump_running(context)) * (1.0 / ELECTRIC_PUMP_FILL_S)
            + f64::from(self.has_gravity_feed) * (1.0 / GRAVITY_FILL_S)
    }

    /// Takes fuel through the selector. Returns whether there was any.
    #[inline]
    fn draw(&self, context: &mut LoadContext<'_>, wanted_kg: f64) -> bool {
        let position = context.get(self.selector) as usize;
        let feed = position.checked_sub(1).and_then(|index| self.feeds.get(index));
        feed.is_some_and(|feed| feed.draw(context.values, wanted_kg))
    }

    /// Fills the lines and dries the intake. Returns whether fuel would reach a turning engine.
    pub(super) fn settle(&self, context: &mut LoadContext<'_>) -> bool {
        *context.memory(self.state) = [0.0; 3];
        self.fill_rate_ps(context, 1.0) > 0.0 && self.draw(context, 0.0)
    }

    pub(super) fn flow_kgps(&self, richness: f64, airflow: f64) -> f64 {
        richness * airflow * self.kgps_per_flow
    }

    #[inline]
    pub(super) fn advance(&self, context: &mut LoadContext<'_>, demand: &Demand) -> Delivery {
        let step_s = context.step_s;
        let [emptiness, mut wetness, was_priming] = *context.memory(self.state);
        let pressure_share = ((1.0 - emptiness) * (1.0 / LOW_LINES)).min(1.0);
        let metered_richness = demand.richness * pressure_share;
        let mut flow = metered_richness * demand.airflow;
        if self.primer.is_none() && !demand.is_running && self.is_pump_running(context) {
            flow = flow.max(PRIMING_FLOW * demand.metered_share * pressure_share);
        }
        let flow_kgps = flow * self.kgps_per_flow;
        let has_fuel = self.draw(context, flow_kgps * step_s);
        let fill_ps = if has_fuel { self.fill_rate_ps(context, demand.speed) } else { 0.0 };
        let emptiness = (emptiness + (flow * (1.0 / LINES_S) - fill_ps) * step_s).clamp(0.0, 1.0);

        // Fuel that no running engine takes stays in the intake, until the air carries it off.
        let is_priming = self.primer.is_some_and(|primer| context.is_on(primer));
        if is_priming && was_priming == 0.0 && has_fuel {
            wetness += PRIMER_STROKE;
        }
        let wetting_ps = if demand.is_running { 0.0 } else { flow };
        let drying_ps = wetness * (demand.airflow + 1.0 / DRYING_S);
        wetness = (wetness + (wetting_ps - drying_ps) * step_s).min(MAX_WETNESS);
        // Left to fade for ever, the number would become so small that arithmetic on it is slow.
        if wetness < 1e-9 {
            wetness = 0.0;
        }
        *context.memory(self.state) = [emptiness, wetness, is_priming.into()];

        let is_cold = demand.speed < VAPORISING_SPEED && demand.cylinder_degc < WARM_CYLINDER_DEGC;
        let vapour_share = if is_cold { COLD_VAPOUR_SHARE } else { 1.0 };
        Delivery { richness: wetness.max(vapour_share * metered_richness), flow_kgps }
    }
}
