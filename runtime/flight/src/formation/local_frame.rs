//! The local axes in which a formation is flown.

use glam::{DQuat, DVec3};
use ironbird_world::attitude::Euler;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::wgs84::Geodetic;

use super::aim::Aim;

/// North, east and down from one point.
#[derive(Clone, Copy, Debug)]
pub struct LocalFrame {
    /// The point that positions are measured from.
    pub origin_ecef_m: DVec3,
    /// The rotation from Earth-centred axes to the frame's own.
    pub ned_from_ecef: DQuat,
}

impl LocalFrame {
    /// The frame that has this origin.
    pub fn at(origin_ecef_m: DVec3) -> Self {
        let ned_from_ecef = Geodetic::from_ecef(origin_ecef_m).ecef_from_ned().inverse();
        Self { origin_ecef_m, ned_from_ecef }
    }

    /// A body's position, velocity and acceleration in this frame.
    pub fn aim_of(&self, body: &Kinematics) -> Aim {
        let in_ecef_axes = Aim {
            position_m: body.position_ecef_m - self.origin_ecef_m,
            velocity_mps: body.velocity_ecef_mps,
            acceleration_mps2: body.acceleration_ecef_mps2,
        };
        in_ecef_axes.map(|vector| self.ned_from_ecef * vector)
    }

    /// Which way a body's nose points in this frame.
    pub fn heading_rad(&self, body: &Kinematics) -> f64 {
        Euler::of(self.ned_from_ecef * body.ecef_from_body).yaw_rad
    }
}

/// The same body with its heading and its rate of turn, and with no pitch or roll.
pub fn levelled(body: &Kinematics) -> Kinematics {
    let frame = LocalFrame::at(body.position_ecef_m);
    let rates_ned_radps = frame.ned_from_ecef * body.ecef_from_body * body.body_rates_radps;
    let ned_from_body = DQuat::from_rotation_z(frame.heading_rad(body));
    Kinematics {
        ecef_from_body: frame.ned_from_ecef.inverse() * ned_from_body,
        body_rates_radps: DVec3::Z * rates_ned_radps.z,
        ..*body
    }
}
