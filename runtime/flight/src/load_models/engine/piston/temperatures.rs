//! The temperatures of the exhaust, the cylinder heads and the oil.
//!
//! Each follows its steady value with a lag. The figures are estimates that keep a Lycoming within
//! its green arcs.

use super::mixture::PEAK;
use crate::load_models::context::LoadContext;
use crate::load_models::engine::gauges::PistonGauges;

/// The exhaust's peak temperature with next to no load, and what the rated airflow adds.
const PEAK_EXHAUST_DEGC: [f64; 2] = [610.0, 280.0];
/// How fast the exhaust cools with richness, on each side of the peak.
const RICH_SLOPE_K: f64 = 310.0;
const LEAN_SLOPE_K: f64 = 450.0;
/// With one plug, the charge is still burning when the valve opens.
const SINGLE_MAGNETO_K: f64 = 45.0;
/// How far the heads are above the air with next to no load, and what the rated airflow adds.
const CYLINDER_RISE_K: [f64; 2] = [105.0, 135.0];
/// The heads are this much cooler for each kelvin that the exhaust is below its peak.
const MIXTURE_COOLING: f64 = 0.3;
/// The share of the heads' rise that open cowl flaps take away, and that cruise speed does.
const COWL_FLAP_COOLING: f64 = 0.12;
const RAM_COOLING: f64 = 0.16;
const CRUISE_PRESSURE_PA: f64 = 2500.0;
/// A thermostat holds the oil here, unless the heads are cool. The oil then has this share of their rise.
const THERMOSTAT_DEGC: f64 = 82.0;
const OIL_RISE_SHARE: f64 = 0.55;
/// Past the thermostat's temperature, the cooler leaves this share of any further rise.
const COOLER_SHARE: f64 = 0.3;
/// What the loss of all its oil adds to the temperature of the oil's sensor.
const DRY_OIL_K: f64 = 70.0;

const EXHAUST_LAG_S: f64 = 2.5;
const CYLINDER_LAG_S: f64 = 80.0;
const OIL_LAG_S: f64 = 150.0;
/// An engine that has stopped cools this many times more slowly, since no air is blown through it.
const STOPPED_SLOWING: f64 = 8.0;

/// What heats and cools a running engine.
pub(super) struct Heating {
    pub(super) is_running: bool,
    pub(super) airflow: f64,
    pub(super) richness: f64,
    pub(super) is_on_one_magneto: bool,
    /// How far the cowl flaps are open. An engine without any is cooled as if they were half open.
    pub(super) cowl_flaps: f64,
    /// The share of the oil that has been lost.
    pub(super) oil_lost: f64,
}

struct Steady {
    exhaust_degc: f64,
    cylinder_degc: f64,
    oil_degc: f64,
}

impl Heating {
    #[inline]
    fn steady(&self, context: &LoadContext<'_>) -> Steady {
        let air_degc = context.signals().air_temperature_degc();
        if !self.is_running {
            return Steady { exhaust_degc: air_degc, cylinder_degc: air_degc, oil_degc: air_degc };
        }
        let off_peak = self.richness - PEAK;
        let below_peak_k = (RICH_SLOPE_K * off_peak).max(-LEAN_SLOPE_K * off_peak);
        let peak_degc = PEAK_EXHAUST_DEGC[0] + PEAK_EXHAUST_DEGC[1] * self.airflow;
        let ram = (context.dynamic_pressure_pa() * (1.0 / CRUISE_PRESSURE_PA)).min(2.0);
        let cooling = 1.0 - COWL_FLAP_COOLING * self.cowl_flaps - RAM_COOLING * ram;
        let heating_k = CYLINDER_RISE_K[0] + CYLINDER_RISE_K[1] * self.airflow;
        let rise_k = (heating_k - MIXTURE_COOLING * below_peak_k * self.airflow.min(1.0)) * cooling;
        let uncooled_degc = air_degc + OIL_RISE_SHARE * rise_k;
        let cooled_k = (1.0 - COOLER_SHARE) * (uncooled_degc - THERMOSTAT_DEGC).max(0.0);
        Steady {
            exhaust_degc: peak_degc - below_peak_k
                + SINGLE_MAGNETO_K * f64::from(self.is_on_one_magneto),
            cylinder_degc: air_degc + rise_k,
            oil_degc: uncooled_degc - cooled_k + DRY_OIL_K * self.oil_lost,
        }
    }

    pub(super) fn settle(&self, gauges: &PistonGauges, context: &mut LoadContext<'_>) {
        let steady = self.steady(context);
        context.set(gauges.exhaust_degc, steady.exhaust_degc);
        context.set(gauges.cylinder_degc, steady.cylinder_degc);
        context.set(gauges.oil_degc, steady.oil_degc);
    }

    #[inline]
    pub(super) fn advance(&self, gauges: &PistonGauges, context: &mut LoadContext<'_>) {
        let steady = self.steady(context);
        let step_s = context.step_s;
        let slow_step_s = if self.airflow > 0.0 { step_s } else { step_s / STOPPED_SLOWING };
        for (gauge, steady_degc, share) in [
            (gauges.exhaust_degc, steady.exhaust_degc, step_s * (1.0 / EXHAUST_LAG_S)),
            (gauges.cylinder_degc, steady.cylinder_degc, slow_step_s * (1.0 / CYLINDER_LAG_S)),
            (gauges.oil_degc, steady.oil_degc, slow_step_s * (1.0 / OIL_LAG_S)),
        ] {
            let present_degc = context.get(gauge);
            context.set(gauge, present_degc + (steady_degc - present_degc) * share);
        }
    }
}
