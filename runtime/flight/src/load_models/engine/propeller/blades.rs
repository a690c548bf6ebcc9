//! A propeller's thrust and torque, by blade-element and momentum theory at one radius.
//!
//! The same equations serve from rest to a dive, and for a propeller that windmills, has stopped or
//! is feathered.

use glam::DVec2;

/// The section at this share of the radius stands for the whole blade.
const SECTION_STATION: f64 = 0.72;
/// The share of the radius that is blade, and not hub.
const BLADE_SHARE: f64 = 0.8;
/// The share of the disc that moves air, after the losses at the hub and the tips.
const DISC_SHARE: f64 = 0.9;
const LIFT_SLOPE: f64 = 5.7;
const MAX_LIFT: f64 = 1.2;
/// A cambered section stalls sooner when the air drives it.
const MAX_WINDMILLING_LIFT: f64 = 0.7;
const PROFILE_DRAG: f64 = 0.007;
const DRAG_PER_LIFT_SQUARED: f64 = 0.004;
/// The drag coefficient grows by these times the sine of the angle past the stall, and its square.
const STALLED_DRAG: [f64; 2] = [0.5, 1.2];
/// The blades are twisted for cruise, so at rest their roots are stalled and this share of the thrust
/// is lost. The loss ends where the sine of the air's angle to the disc has the second value. Both
/// were fitted to the Cessna 182T's take-off and climb.
const STATIC_TWIST_LOSS: f64 = 0.366;
const DESIGN_FLOW_SINE: f64 = 0.268;

/// The air that a propeller works in.
#[derive(Clone, Copy)]
pub(crate) struct Inflow {
    /// The speed along the shaft.
    pub(crate) axial_mps: f64,
    pub(crate) density_kgpm3: f64,
}

/// What the air does to a propeller.
#[derive(Clone, Copy, Default)]
pub(crate) struct BladeLoads {
    pub(crate) thrust_n: f64,
    /// The torque that resists the turning. It is negative where the air drives the propeller.
    pub(crate) torque_nm: f64,
    /// The moment across the shaft for each m/s of air across the disc, because the blade that meets
    /// that air pulls harder. This is the P-factor.
    pub(crate) crossflow_nmspm: f64,
}

pub(super) struct Blades {
    section_radius_m: f64,
    area_m2: f64,
    /// A quarter of the blades' area over the disc's.
    quarter_solidity: f64,
    /// The factors by which a type has scaled the thrust at rest and in cruise.
    pub(super) static_scale: f64,
    pub(super) cruise_scale: f64,
}

impl Blades {
    pub(super) fn new(diameter_m: f64, count: u32, chord_m: f64) -> Self {
        let radius_m = diameter_m / 2.0;
        let area_m2 = f64::from(count) * chord_m * radius_m * BLADE_SHARE;
        let disc_m2 = std::f64::consts::PI * radius_m * radius_m * DISC_SHARE;
        Self {
            section_radius_m: SECTION_STATION * radius_m,
            area_m2,
            quarter_solidity: area_m2 / (4.0 * disc_m2),
            static_scale: 1.0,
            cruise_scale: 1.0,
        }
    }

    /// `pitch` has the cosine and the sine of the angle between the disc and the line of no lift.
    #[inline]
    pub(super) fn loads(&self, pitch: DVec2, speed_radps: f64, inflow: Inflow) -> BladeLoads {
        let tangential_mps = speed_radps * self.section_radius_m;
        let velocity_mps = DVec2::new(tangential_mps, inflow.axial_mps);
        let section_mps = velocity_mps.length();
        if section_mps < 1e-3 {
            return BladeLoads::default();
        }
        let DVec2 { x: cos_flow, y: sin_flow } = velocity_mps * (1.0 / section_mps);
        let sin_attack = pitch.y * cos_flow - pitch.x * sin_flow;
        let attack = sin_attack.abs();

        // The lift must equal the momentum that the disc gives the air. That is a quadratic in the
        // angle by which the air is turned.
        let through = sin_flow.abs();
        let turning = |lift: f64, relief: f64| {
            let linear = through + self.quarter_solidity * relief;
            let load = self.quarter_solidity * lift;
            2.0 * load / (linear + (linear * linear + 4.0 * cos_flow * load).sqrt())
        };
        let mut induced_rad = turning(LIFT_SLOPE * attack, LIFT_SLOPE);
        let mut lift = LIFT_SLOPE * (attack - induced_rad);
        let mut drag = PROFILE_DRAG;
        let max_lift = if sin_attack > 0.0 { MAX_LIFT } else { MAX_WINDMILLING_LIFT };
        if lift > max_lift {
            induced_rad = turning(max_lift, 0.0);
            let past_stall = attack - induced_rad - max_lift / LIFT_SLOPE;
            lift = max_lift;
            drag += (STALLED_DRAG[0] + STALLED_DRAG[1] * past_stall) * past_stall;
        }
        drag += lift * (DRAG_PER_LIFT_SQUARED * lift + induced_rad);
        lift = lift.copysign(sin_attack);

        let half_mass_flow_kgps = 0.5 * inflow.density_kgpm3 * self.area_m2 * section_mps;
        let pressure_area_n = half_mass_flow_kgps * section_mps;
        let mut thrust_n = pressure_area_n * (lift * cos_flow - drag * sin_flow);
        if thrust_n > 0.0 {
            let flow_ratio = sin_flow * (1.0 / DESIGN_FLOW_SINE);
            let off_design = (1.0 - flow_ratio * flow_ratio).max(0.0);
            let scale = self.cruise_scale + (self.static_scale - self.cruise_scale) * off_design;
            thrust_n *= (1.0 - STATIC_TWIST_LOSS * off_design) * scale;
        }
        let thrust_slope_kgps = half_mass_flow_kgps * cos_flow * (LIFT_SLOPE * pitch.y + lift);
        BladeLoads {
            thrust_n,
            torque_nm: pressure_area_n
                * (lift * sin_flow + drag * cos_flow)
                * self.section_radius_m,
            crossflow_nmspm: 0.5 * self.section_radius_m * thrust_slope_kgps,
        }
    }
}
