//! Dead reckoning: where a body will be if it goes on as it is.

use glam::{DQuat, DVec3};

use crate::entity::EntityState;

/// Where a body is and how it moves, relative to the Earth.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Kinematics {
    /// Of the centre of gravity.
    pub position_ecef_m: DVec3,
    /// Its velocity.
    pub velocity_ecef_mps: DVec3,
    /// Its acceleration.
    pub acceleration_ecef_mps2: DVec3,
    /// Its attitude.
    pub ecef_from_body: DQuat,
    /// Roll, pitch and yaw rates.
    pub body_rates_radps: DVec3,
}

/// As `DQuat::from_scaled_axis`. For a small angle a series is as exact, and needs no sine.
fn turn(angle_rad: DVec3) -> DQuat {
    let squared = angle_rad.length_squared() / 4.0;
    if squared > 0.01 {
        return DQuat::from_scaled_axis(angle_rad);
    }
    let series = |divisors: [f64; 4]| {
        divisors.iter().rfold(1.0, |rest, divisor| 1.0 - rest * squared * divisor.recip())
    };
    DQuat::from_vec4(
        (angle_rad / 2.0 * series([6.0, 20.0, 42.0, 72.0])).extend(series([2.0, 12.0, 30.0, 56.0])),
    )
}

impl Kinematics {
    /// As a frame has it.
    pub fn of(entity: &EntityState) -> Self {
        Self {
            position_ecef_m: entity.position(),
            velocity_ecef_mps: entity.velocity_ecef_mps.into(),
            acceleration_ecef_mps2: entity.acceleration_ecef_mps2.into(),
            ecef_from_body: entity.attitude(),
            body_rates_radps: entity.body_rates_radps.into(),
        }
    }

    /// Writes it into a record.
    pub fn put_in(&self, entity: &mut EntityState) {
        entity.position_ecef_m = self.position_ecef_m.into();
        entity.velocity_ecef_mps = self.velocity_ecef_mps.into();
        entity.acceleration_ecef_mps2 = self.acceleration_ecef_mps2.into();
        entity.ecef_from_body = self.ecef_from_body.into();
        entity.body_rates_radps = self.body_rates_radps.into();
    }

    /// Its fields in order.
    pub fn to_array(&self) -> [f64; 16] {
        let [a, b, c, e] = [
            self.position_ecef_m,
            self.velocity_ecef_mps,
            self.acceleration_ecef_mps2,
            self.body_rates_radps,
        ];
        let d = self.ecef_from_body;
        [a.x, a.y, a.z, b.x, b.y, b.z, c.x, c.y, c.z, d.x, d.y, d.z, d.w, e.x, e.y, e.z]
    }

    /// The reverse.
    pub fn from_array(all: [f64; 16]) -> Self {
        let [position_ecef_m, velocity_ecef_mps, acceleration_ecef_mps2, body_rates_radps] =
            [0, 3, 6, 13].map(|at| DVec3::from_slice(&all[at..]));
        let ecef_from_body = DQuat::from_slice(&all[9..]);
        Self {
            position_ecef_m,
            velocity_ecef_mps,
            acceleration_ecef_mps2,
            ecef_from_body,
            body_rates_radps,
        }
    }

    /// The same place and attitude, with no motion.
    #[must_use]
    pub fn at_rest(&self) -> Self {
        let Self { position_ecef_m, ecef_from_body, .. } = *self;
        Self { position_ecef_m, ecef_from_body, ..Self::default() }
    }

    /// Whether anything from the sea bed to beyond the geostationary orbit could be so. NaN is not.
    pub fn is_credible(&self) -> bool {
        (6.3e6..1e8).contains(&self.position_ecef_m.length())
            && self.velocity_ecef_mps.length() < 2e4
            && self.acceleration_ecef_mps2.length() < 1e5
            && self.ecef_from_body.is_normalized()
            && self.body_rates_radps.length() < 900.0
    }

    /// This much later, at a steady acceleration and steady rates.
    #[must_use]
    pub fn after(&self, time_s: f64) -> Self {
        let gained_mps = self.acceleration_ecef_mps2 * time_s;
        let turn = turn(self.body_rates_radps * time_s);
        Self {
            position_ecef_m: self.position_ecef_m
                + (self.velocity_ecef_mps + gained_mps / 2.0) * time_s,
            velocity_ecef_mps: self.velocity_ecef_mps + gained_mps,
            ecef_from_body: (self.ecef_from_body * turn).normalize(),
            ..*self
        }
    }

    /// As [`Self::after`], but the velocity and the acceleration are steady in axes that turn at
    /// `curl_ecef_radps`, so that the path is a helix. Its acceleration is without the centripetal part.
    #[must_use]
    pub(crate) fn curled(&self, curl_ecef_radps: DVec3, time_s: f64) -> Self {
        let (straight, (axis, rate_radps)) =
            (self.after(time_s), curl_ecef_radps.normalize_and_length());
        let angle_rad = rate_radps * time_s;
        // Below this the closed form is lost in rounding.
        if angle_rad.abs() < 1e-5 {
            return straight;
        }
        let (sin, cos) = libm::sincos(angle_rad);
        // The integral of a turning vector, less that of one which does not turn.
        let bend = |vector: DVec3, across: f64, sideways: f64| {
            vector.reject_from_normalized(axis) * across + axis.cross(vector) * sideways
        };
        let (per_rad, squared) = (1.0 / angle_rad, angle_rad * angle_rad);
        let by_velocity = bend(self.velocity_ecef_mps, sin * per_rad - 1.0, (1.0 - cos) * per_rad);
        let by_acceleration = bend(
            self.acceleration_ecef_mps2,
            (cos + angle_rad * sin - 1.0) / squared - 0.5,
            (sin - angle_rad * cos) / squared,
        );
        let turn = DQuat::from_axis_angle(axis, angle_rad);
        let velocity_ecef_mps = turn * straight.velocity_ecef_mps;
        Self {
            position_ecef_m: straight.position_ecef_m
                + (by_velocity + by_acceleration * time_s) * time_s,
            velocity_ecef_mps,
            acceleration_ecef_mps2: turn * self.acceleration_ecef_mps2
                + curl_ecef_radps.cross(velocity_ecef_mps),
            ..straight
        }
    }

    /// How far it is from another, and by what angle it is turned.
    pub fn apart(&self, other: &Self) -> [f64; 2] {
        [
            self.position_ecef_m.distance(other.position_ecef_m),
            self.ecef_from_body.angle_between(other.ecef_from_body),
        ]
    }
}
