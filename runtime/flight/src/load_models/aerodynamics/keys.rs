//! What a type file says of a fixed wing's aerodynamics.

use ironbird_world::config::{KeyError, require, require_positive, within};
use schemars::JsonSchema;
use serde::Deserialize;

use super::slipstream::Slipstream;
use super::stall::StallKeys;

/// The aerodynamics of a fixed wing, as linear derivatives in stability axes.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Aerodynamics {
    /// The wing's reference area.
    pub(super) wing_area_m2: f64,
    /// The wing's span.
    pub(super) span_m: f64,
    /// The wing's mean aerodynamic chord.
    pub(super) chord_m: f64,
    /// The angle of attack at which the wing stalls.
    pub(super) stall_alpha_deg: f64,
    /// The negative angle of attack at which the wing stalls.
    pub(super) negative_stall_alpha_deg: f64,
    /// The derivatives of the lift coefficient.
    pub(super) lift: LiftDerivatives,
    /// The terms of the drag coefficient.
    pub(super) drag: DragPolar,
    /// The derivatives of the pitching-moment coefficient.
    pub(super) pitch: PitchDerivatives,
    /// The derivatives of the side-force coefficient.
    pub(super) side: LateralDerivatives,
    /// The derivatives of the rolling-moment coefficient.
    pub(super) roll: LateralDerivatives,
    /// The derivatives of the yawing-moment coefficient.
    pub(super) yaw: LateralDerivatives,
    /// With this table the wing buffets, each half of it stalls by itself, and it can spin.
    pub(super) stall: Option<StallKeys>,
    /// What the propellers' slipstream does to the wing and the tail. By default it does nothing.
    pub(super) slipstream: Option<Slipstream>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LiftDerivatives {
    /// The lift coefficient at an angle of attack of 0.
    pub(super) zero: f64,
    /// The change of the lift coefficient with the angle of attack.
    pub(super) alpha: f64,
    /// The change of the lift coefficient with the pitch rate.
    pub(super) q: f64,
    /// The change of the lift coefficient with the elevator's deflection.
    pub(super) elevator: f64,
    /// The change of the lift coefficient with the flaps' deflection.
    #[serde(default)]
    pub(super) flaps: f64,
    /// The factor by which the square of the flaps' deflection, in radians, adds to the lift
    /// coefficient. It is negative for flaps whose last degrees give little lift.
    #[serde(default)]
    pub(super) flaps_squared: f64,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DragPolar {
    /// The drag coefficient with no lift.
    pub(super) zero: f64,
    /// The factor by which the square of the lift coefficient adds to the drag coefficient.
    pub(super) induced: f64,
    /// The factor by which the square of the flaps' deflection, in radians, adds to the drag
    /// coefficient.
    #[serde(default)]
    pub(super) flaps: f64,
    /// The factor by which the square of the rudder's deflection, in radians, adds to the drag
    /// coefficient.
    #[serde(default)]
    pub(super) rudder: f64,
    /// What the extended gear adds to the drag coefficient.
    #[serde(default)]
    pub(super) gear: f64,
    /// The Mach number above which shock waves add to the drag. By default they add nothing.
    pub(super) critical_mach: Option<f64>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PitchDerivatives {
    /// The pitching-moment coefficient at an angle of attack of 0.
    pub(super) zero: f64,
    /// The change of the pitching-moment coefficient with the angle of attack.
    pub(super) alpha: f64,
    /// The change of the pitching-moment coefficient with the rate of the angle of attack.
    pub(super) alpha_dot: f64,
    /// The change of the pitching-moment coefficient with the pitch rate.
    pub(super) q: f64,
    /// The change of the pitching-moment coefficient with the elevator's deflection.
    pub(super) elevator: f64,
    /// The change of the pitching-moment coefficient with the flaps' deflection.
    #[serde(default)]
    pub(super) flaps: f64,
    /// What the extended gear adds to the pitching-moment coefficient.
    #[serde(default)]
    pub(super) gear: f64,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LateralDerivatives {
    /// The change of the coefficient with the angle of sideslip.
    pub(super) beta: f64,
    /// The change of the coefficient with the roll rate.
    pub(super) p: f64,
    /// The change of the coefficient with the yaw rate.
    pub(super) r: f64,
    /// What the derivative `p` grows by, for each unit of the lift coefficient.
    #[serde(default)]
    pub(super) p_lift: f64,
    /// What the derivative `r` grows by, for each unit of the lift coefficient.
    #[serde(default)]
    pub(super) r_lift: f64,
    /// The change of the coefficient with the ailerons' deflection.
    pub(super) aileron: f64,
    /// The change of the coefficient with the rudder's deflection.
    pub(super) rudder: f64,
}

impl Aerodynamics {
    pub(super) fn check(&self) -> Result<(), KeyError> {
        require_positive("wing_area_m2", self.wing_area_m2)?;
        require_positive("span_m", self.span_m)?;
        require_positive("chord_m", self.chord_m)?;
        require("stall_alpha_deg", self.stall_alpha_deg, 1.0..=60.0)?;
        require("negative_stall_alpha_deg", self.negative_stall_alpha_deg, -60.0..=-1.0)?;
        if let Some(stall) = &self.stall {
            stall.check().map_err(within(&["stall"]))?;
        }
        if let Some(slipstream) = &self.slipstream {
            slipstream.check().map_err(within(&["slipstream"]))?;
        }
        Ok(())
    }
}
