//! The air data of a model that flies in air of its own.

use glam::DVec3;
use libm::sincos;

use super::readings::air_data;
use crate::Signals;
use crate::atmosphere::{Air, SEA_LEVEL_DENSITY_KGPM3, calibrated_airspeed_mps, pitot_ratio};

/// What an outside model's own instruments show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OutsideAirData {
    calibrated_airspeed_mps: f64,
    alpha_deg: f64,
    beta_deg: f64,
}

impl OutsideAirData {
    /// From the calibrated airspeed, the angle of attack and the sideslip, if they can be so.
    pub fn new([calibrated_airspeed_mps, alpha_deg, beta_deg]: [f64; 3]) -> Option<Self> {
        let is_credible = (0.0..2e4).contains(&calibrated_airspeed_mps)
            && alpha_deg.abs() <= 360.0
            && beta_deg.abs() <= 360.0;
        is_credible.then_some(Self { calibrated_airspeed_mps, alpha_deg, beta_deg })
    }

    /// The numbers that it was made from.
    pub fn to_array(self) -> [f64; 3] {
        [self.calibrated_airspeed_mps, self.alpha_deg, self.beta_deg]
    }

    /// The true airspeed at which the vehicle's own indicator shows this calibrated airspeed.
    fn airspeed_mps(self, signals: &Signals) -> f64 {
        let sea = Air::at(0.0);
        let impact_share = pitot_ratio(self.calibrated_airspeed_mps / sea.sound_mps) - 1.0;
        // The Mach number follows from the impact pressure over the static pressure alone.
        let thinness = sea.pressure_pa / signals.pressure_pa.max(1e-3);
        let mach =
            calibrated_airspeed_mps(impact_share * sea.pressure_pa * thinness) / sea.sound_mps;
        mach * signals.sound_mps
    }

    /// Puts it in place of the air data that followed from the run's wind.
    pub fn show(self, signals: &mut Signals) {
        let (sin_alpha, cos_alpha) = sincos(self.alpha_deg.to_radians());
        let (sin_beta, cos_beta) = sincos(self.beta_deg.to_radians());
        let direction = DVec3::new(cos_alpha * cos_beta, sin_beta, sin_alpha * cos_beta);
        let velocity_body_mps = direction * self.airspeed_mps(signals);
        signals.wind_ecef_mps =
            signals.body.velocity_ecef_mps - signals.body.ecef_from_body * velocity_body_mps;
        air_data(signals, velocity_body_mps, signals.air_rates_radps);
        signals.equivalent_airspeed_mps =
            (signals.dynamic_pressure_pa * (2.0 / SEA_LEVEL_DENSITY_KGPM3)).sqrt();
    }
}
