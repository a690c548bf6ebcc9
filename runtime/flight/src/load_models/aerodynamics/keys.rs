//! What a type file says of a fixed wing's aerodynamics.

use ironbird_world::config::{KeyError, require, require_positive, within};
use schemars::JsonSchema;
use serde::Deserialize;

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

/// How a wing stalls.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct StallKeys {
    /// The buffet begins this far below the stall's angle of attack.
    pub(super) buffet_deg: f64,
    /// How far the full buffet shakes the lift coefficient to each side.
    pub(super) buffet_lift: f64,
    /// How much earlier the left half of the wing stalls than the right, which makes it drop. No
    /// real wing is quite even.
    pub(super) asymmetry_deg: f64,
    /// What the stalled wing adds to the pitching-moment coefficient. A negative value drops the
    /// nose.
    pub(super) pitch: f64,
    /// The damping that the stalled aeroplane's fuselage adds about the body's own yaw axis, in the
    /// measure of `yaw.r`. A more negative value makes a spin slower, steeper and easier to end.
    pub(super) yaw_r: f64,
}

impl StallKeys {
    fn check(&self) -> Result<(), KeyError> {
        require("buffet_deg", self.buffet_deg, 0.1..=20.0)?;
        require("buffet_lift", self.buffet_lift, 0.0..=1.0)?;
        require("asymmetry_deg", self.asymmetry_deg, -5.0..=5.0)?;
        require("pitch", self.pitch, -2.0..=2.0)?;
        require("yaw_r", self.yaw_r, -2.0..=0.0)
    }
}

/// The slipstream's pressure is each propeller's thrust over the area of its disc, summed over the
/// propellers.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Slipstream {
    /// The share of the slipstream's pressure that the wing gains.
    pub(super) wing: f64,
    /// The share of the slipstream's pressure that the elevator gains.
    pub(super) elevator: f64,
    /// The share of the slipstream's pressure that the rudder gains.
    pub(super) rudder: f64,
    /// The pitching-moment coefficient of the slipstream's pressure, at speed. It is positive where
    /// power raises the nose.
    pub(super) pitch: f64,
}

impl Slipstream {
    fn check(&self) -> Result<(), KeyError> {
        require("wing", self.wing, 0.0..=1.0)?;
        require("elevator", self.elevator, 0.0..=1.0)?;
        require("rudder", self.rudder, 0.0..=1.0)?;
        require("pitch", self.pitch, -1.0..=1.0)
    }
}
