//! The air data of an external model, which flies in air of its own.

use glam::DVec3;
use libm::sincos;

use super::readings::update_air_data;
use crate::atmosphere::{Air, calibrated_airspeed_mps, equivalent_airspeed_mps, pitot_ratio};
use crate::signals::Signals;

const MAX_AIRSPEED_MPS: f64 = 2e4;
/// This floor on the static pressure keeps the true airspeed finite in a vacuum.
const MIN_PRESSURE_PA: f64 = 1e-3;

/// What an external model's own instruments show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ExternalAirData {
    calibrated_airspeed_mps: f64,
    alpha_deg: f64,
    beta_deg: f64,
}

impl ExternalAirData {
    /// Takes the airspeed, the angle of attack and the sideslip, unless one is out of range.
    pub fn new(calibrated_airspeed_mps: f64, alpha_deg: f64, beta_deg: f64) -> Option<Self> {
        let is_credible = (0.0..MAX_AIRSPEED_MPS).contains(&calibrated_airspeed_mps)
            && alpha_deg.abs() <= 360.0
            && beta_deg.abs() <= 360.0;
        is_credible.then_some(Self { calibrated_airspeed_mps, alpha_deg, beta_deg })
    }

    /// The three numbers, in the order in which [`Self::new`] takes them.
    pub fn to_array(self) -> [f64; 3] {
        [self.calibrated_airspeed_mps, self.alpha_deg, self.beta_deg]
    }

    /// Puts this air data in place of that which followed from the run's wind.
    pub fn apply(self, signals: &mut Signals) {
        let (sin_alpha, cos_alpha) = sincos(self.alpha_deg.to_radians());
        let (sin_beta, cos_beta) = sincos(self.beta_deg.to_radians());
        let direction = DVec3::new(cos_alpha * cos_beta, sin_beta, sin_alpha * cos_beta);
        let velocity_body_mps = direction * self.true_airspeed_mps(signals);
        signals.wind_ecef_mps =
            signals.body.velocity_ecef_mps - signals.body.ecef_from_body * velocity_body_mps;
        update_air_data(signals, velocity_body_mps, signals.air_rates_radps);
        signals.equivalent_airspeed_mps = equivalent_airspeed_mps(signals.dynamic_pressure_pa);
    }

    /// The true airspeed at which the vehicle's own indicator shows this calibrated airspeed.
    fn true_airspeed_mps(self, signals: &Signals) -> f64 {
        let sea_level = Air::at(0.0);
        let impact_ratio = pitot_ratio(self.calibrated_airspeed_mps / sea_level.sound_mps) - 1.0;
        // The Mach number follows from the impact pressure over the static pressure alone, so the
        // impact pressure is scaled to what that Mach number would give at sea level.
        let pressure_ratio = sea_level.pressure_pa / signals.pressure_pa.max(MIN_PRESSURE_PA);
        let scaled_impact_pa = impact_ratio * sea_level.pressure_pa * pressure_ratio;
        let mach = calibrated_airspeed_mps(scaled_impact_pa) / sea_level.sound_mps;
        mach * signals.sound_mps
    }
}
