//! Euler angles, for people and protocols. The simulation itself holds quaternions.

use glam::{DQuat, DVec3, EulerRot};

/// With the nose straight up or down, the rates of roll and yaw have no bound. This cuts them off.
const MIN_COS_PITCH: f64 = 1e-3;

/// Yaw, then pitch, then roll, from a reference frame to the body (x forward, y right, z down).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Euler {
    /// The rotation about z. It is the heading when the reference is north, east and down.
    pub yaw_rad: f64,
    /// The rotation about y, positive with the nose up.
    pub pitch_rad: f64,
    /// The rotation about x, positive with the right wing down.
    pub roll_rad: f64,
}

impl Euler {
    /// Returns the angles of a rotation.
    pub fn of(reference_from_body: DQuat) -> Self {
        let (yaw_rad, pitch_rad, roll_rad) = reference_from_body.to_euler(EulerRot::ZYX);
        Self { yaw_rad, pitch_rad, roll_rad }
    }

    /// Returns the rotation that takes body axes into the reference frame.
    pub fn reference_from_body(&self) -> DQuat {
        DQuat::from_euler(EulerRot::ZYX, self.yaw_rad, self.pitch_rad, self.roll_rad)
    }

    /// Returns the yaw as a compass shows it: at least 0, and under 360.
    pub fn heading_deg(&self) -> f64 {
        // Adding a turn first sends a rounding error just west of north to 0, not to 360.
        (self.yaw_rad.to_degrees() + 360.0) % 360.0
    }

    /// Returns how fast the roll, pitch and yaw angles change when the body turns at `body_rates`
    /// about its own axes. The result has the same unit as `body_rates`.
    pub fn rates(&self, body_rates: DVec3) -> DVec3 {
        let [p, q, r] = body_rates.to_array();
        let (sin_roll, cos_roll) = libm::sincos(self.roll_rad);
        let (sin_pitch, cos_pitch) = libm::sincos(self.pitch_rad);
        let yaw_rate = (q * sin_roll + r * cos_roll) / cos_pitch.max(MIN_COS_PITCH);
        let pitch_rate = q * cos_roll - r * sin_roll;
        let roll_rate = p + yaw_rate * sin_pitch;
        DVec3::new(roll_rate, pitch_rate, yaw_rate)
    }

    /// Returns the body rates at which the roll, pitch and yaw angles change at `euler_rates`. This
    /// is the inverse of [`Self::rates`].
    pub fn body_rates(&self, euler_rates: DVec3) -> DVec3 {
        let [roll_rate, pitch_rate, yaw_rate] = euler_rates.to_array();
        let (sin_roll, cos_roll) = libm::sincos(self.roll_rad);
        let (sin_pitch, cos_pitch) = libm::sincos(self.pitch_rad);
        let p = roll_rate - yaw_rate * sin_pitch;
        let q = pitch_rate * cos_roll + yaw_rate * cos_pitch * sin_roll;
        let r = yaw_rate * cos_pitch * cos_roll - pitch_rate * sin_roll;
        DVec3::new(p, q, r)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_follow_aviation_convention() {
        let attitude = Euler { yaw_rad: -0.5, pitch_rad: 0.2, roll_rad: 0.3 };
        let ned_from_body = attitude.reference_from_body();
        let nose = ned_from_body * DVec3::X;
        let right_wing = ned_from_body * DVec3::Y;
        assert!(nose.y < 0.0 && nose.z < 0.0 && right_wing.z > 0.0);
        assert!((Euler::of(ned_from_body).heading_deg() - 331.352).abs() < 1e-3);
    }

    #[test]
    fn euler_rates_are_how_fast_the_angles_change() {
        let before = Euler { yaw_rad: 2.0, pitch_rad: 0.7, roll_rad: -1.1 };
        let body_rates_radps = DVec3::new(0.1, 0.2, -0.3);
        let step_s = 1e-6;
        let turn = DQuat::from_scaled_axis(body_rates_radps * step_s);
        let after = Euler::of(before.reference_from_body() * turn);
        let angles_rad = |euler: Euler| DVec3::new(euler.roll_rad, euler.pitch_rad, euler.yaw_rad);
        let measured_radps = (angles_rad(after) - angles_rad(before)) / step_s;
        assert!(before.rates(body_rates_radps).distance(measured_radps) < 1e-5);
        assert!(before.body_rates(measured_radps).distance(body_rates_radps) < 1e-5);
    }
}
