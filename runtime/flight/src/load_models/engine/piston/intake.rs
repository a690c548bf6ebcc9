//! The air on its way to the throttle: its ram, and a carburettor's ice and heat.

use ironbird_world::config::KeyError;

use super::cycle::Intake;
use super::keys::Induction;
use crate::atmosphere::{SEA_LEVEL_TEMPERATURE_K, ZERO_CELSIUS_K};
use crate::load_models::context::LoadContext;
use crate::load_models::engine::names::EngineNames;
use crate::load_models::setup::LoadSetup;
use crate::values::Output;

/// The share of the dynamic pressure that the intake recovers.
const RAM_RECOVERY: f64 = 0.9;
/// What full carburettor heat adds to the air's temperature, while the exhaust is hot.
const HEAT_K: f64 = 50.0;
const HOT_EXHAUST_DEGC: f64 = 400.0;
/// Ice forms fastest in air of this temperature, since the venturi and the fuel cool it below
/// freezing. None forms in air that is this much warmer or colder.
const WORST_ICING_DEGC: f64 = 10.0;
const ICING_SPREAD_K: f64 = 22.0;
const MIN_ICING_HUMIDITY: f64 = 0.5;
/// In saturated air and with the throttle closed, the ice is complete after this time.
const ICING_S: f64 = 240.0;
/// An open throttle cools the air less, and ices at this share of the rate.
const OPEN_ICING_SHARE: f64 = 0.25;
/// Dry air that is 1 K above the worst temperature would melt all the ice in this time.
const MELTING_S: f64 = 800.0;
/// The share of the passage that complete ice blocks.
const MAX_BLOCKAGE: f64 = 0.9;

#[derive(Clone, Copy)]
struct Carburettor {
    heat: Output,
    ice: Output,
}

pub(super) struct AirIntake {
    carburettor: Option<Carburettor>,
}

impl AirIntake {
    pub(super) fn new(
        names: EngineNames<'_>,
        induction: Induction,
        setup: &mut LoadSetup<'_>,
    ) -> Result<Self, KeyError> {
        if induction == Induction::Injection {
            return Ok(Self { carburettor: None });
        }
        let mut systems = setup.values.systems();
        let carburettor = Carburettor {
            heat: systems.lever(
                &names.path("controls.carburettor_heat"),
                "Carburettor heat, from cold to hot. It melts ice, and costs some power",
                0.0,
            )?,
            ice: systems.lever(
                &names.path("engine.carburettor_ice"),
                "The ice in the carburettor, from 0 to 1. An instructor may write it",
                0.0,
            )?,
        };
        Ok(Self { carburettor: Some(carburettor) })
    }

    /// Grows or melts the ice over one step, and returns the air before the throttle.
    #[inline]
    pub(super) fn advance(
        &self,
        context: &mut LoadContext<'_>,
        opening: f64,
        is_turning: bool,
        exhaust_degc: f64,
    ) -> Intake {
        let mut air_degc = context.signals().air_temperature_degc();
        let mut clear_share = 1.0;
        if let Some(Carburettor { heat, ice }) = self.carburettor {
            let exhaust_share = (exhaust_degc / HOT_EXHAUST_DEGC).clamp(0.0, 1.0);
            let heating_k = HEAT_K * context.get(heat) * exhaust_share;
            air_degc += heating_k;
            let humidity = context.environment.weather.atmosphere.day().humidity;
            let growth_ps = if is_turning { icing_ps(air_degc, humidity, opening) } else { 0.0 };
            // Heated air is dry, so it melts ice at a temperature at which moist air would make it.
            let is_melting = growth_ps == 0.0 || heating_k > HEAT_K / 2.0;
            let melting_ps = (air_degc - WORST_ICING_DEGC).max(0.0) / MELTING_S;
            let change_ps = if is_melting { -melting_ps } else { growth_ps };
            context.set(ice, (context.get(ice) + change_ps * context.step_s).clamp(0.0, 1.0));
            clear_share -= MAX_BLOCKAGE * context.get(ice);
        }
        let signals = context.signals();
        Intake {
            pressure_pa: signals.pressure_pa + RAM_RECOVERY * signals.dynamic_pressure_pa,
            ambient_pa: signals.pressure_pa,
            coolness: (SEA_LEVEL_TEMPERATURE_K / (air_degc + ZERO_CELSIUS_K)).sqrt(),
            clear_share,
        }
    }
}

/// The share of the complete ice that forms in a second.
fn icing_ps(air_degc: f64, humidity: f64, opening: f64) -> f64 {
    let moisture = (humidity - MIN_ICING_HUMIDITY) / (1.0 - MIN_ICING_HUMIDITY);
    let chill = 1.0 - (air_degc - WORST_ICING_DEGC).abs() / ICING_SPREAD_K;
    let throttling = 1.0 - (1.0 - OPEN_ICING_SHARE) * opening;
    moisture.max(0.0) * chill.max(0.0) * throttling / ICING_S
}
