//! What the faster air behind a propeller does to the wing and the tail.

use glam::DVec3;

use super::keys::{Aerodynamics, Slipstream};
use crate::load_models::loads::Loads;
use crate::signals::Signals;

impl Slipstream {
    /// `lift` is the wing's lift coefficient, as a vector in body axes.
    #[inline]
    pub(super) fn loads(&self, wing: &Aerodynamics, signals: &Signals, lift: DVec3) -> Loads {
        let pressure_area_n = signals.slipstream_pa * wing.wing_area_m2;
        // It is the wing's downwash that turns the slipstream onto the tail, and at rest there is none.
        let total_pa = signals.dynamic_pressure_pa + signals.slipstream_pa;
        let downwash_share = signals.dynamic_pressure_pa / total_pa.max(1.0);
        let pitch = self.pitch * downwash_share
            + self.elevator * wing.pitch.elevator * signals.elevator_deg.to_radians();
        let yaw = self.rudder * wing.yaw.rudder * signals.rudder_deg.to_radians();
        let moment_arms_m = DVec3::new(0.0, pitch * wing.chord_m, yaw * wing.span_m);
        Loads::new(lift * (self.wing * pressure_area_n), moment_arms_m * pressure_area_n)
    }
}
