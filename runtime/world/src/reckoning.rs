//! Dead reckoning: where a body will be if it goes on moving as it does now.

use std::ops::Range;

use glam::{DQuat, DVec3};

use crate::entity::EntityState;

/// Plausible distances from the Earth's centre run from the sea bed to beyond geostationary orbit.
const PLAUSIBLE_RADIUS_M: Range<f64> = 6.3e6..1e8;
const MAX_SPEED_MPS: f64 = 2e4;
const MAX_ACCELERATION_MPS2: f64 = 1e5;
const MAX_BODY_RATE_RADPS: f64 = 900.0;

/// In a turn through a smaller angle than this, the closed form of a helix is lost in rounding.
const MIN_HELIX_ANGLE_RAD: f64 = 1e-5;

/// Up to this square of half an angle, the series below are as exact as a sine and a cosine.
const MAX_SERIES_SQUARE_RAD2: f64 = 0.01;
/// Each term of the Taylor series of sin(x) / x is the one before, times -x² over one of these.
const SINC_DIVISORS: [f64; 4] = [6.0, 20.0, 42.0, 72.0];
/// Each term of the Taylor series of cos(x) is the one before, times -x² over one of these.
const COSINE_DIVISORS: [f64; 4] = [2.0, 12.0, 30.0, 56.0];

/// Where a body is and how it moves, relative to the Earth.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Kinematics {
    /// The position of the centre of gravity.
    pub position_ecef_m: DVec3,
    /// The velocity of the centre of gravity.
    pub velocity_ecef_mps: DVec3,
    /// The acceleration of the centre of gravity.
    pub acceleration_ecef_mps2: DVec3,
    /// The body's attitude.
    pub ecef_from_body: DQuat,
    /// The roll, pitch and yaw rates.
    pub body_rates_radps: DVec3,
}

/// How far apart two poses are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Separation {
    /// The distance between the two positions.
    pub distance_m: f64,
    /// The angle of the rotation from one attitude to the other.
    pub angle_rad: f64,
}

impl Kinematics {
    /// Reads the motion of an entity of a frame.
    pub fn of(entity: &EntityState) -> Self {
        Self {
            position_ecef_m: entity.position(),
            velocity_ecef_mps: entity.velocity_ecef_mps.into(),
            acceleration_ecef_mps2: entity.acceleration_ecef_mps2.into(),
            ecef_from_body: entity.attitude(),
            body_rates_radps: entity.body_rates_radps.into(),
        }
    }

    /// Writes the motion into an entity's record.
    pub fn write_to(&self, entity: &mut EntityState) {
        entity.position_ecef_m = self.position_ecef_m.into();
        entity.velocity_ecef_mps = self.velocity_ecef_mps.into();
        entity.acceleration_ecef_mps2 = self.acceleration_ecef_mps2.into();
        entity.ecef_from_body = self.ecef_from_body.into();
        entity.body_rates_radps = self.body_rates_radps.into();
    }

    /// Returns the components of all the fields, in their order.
    #[rustfmt::skip]
    pub fn to_array(&self) -> [f64; 16] {
        let position = self.position_ecef_m;
        let velocity = self.velocity_ecef_mps;
        let acceleration = self.acceleration_ecef_mps2;
        let attitude = self.ecef_from_body;
        let rates = self.body_rates_radps;
        [
            position.x, position.y, position.z,
            velocity.x, velocity.y, velocity.z,
            acceleration.x, acceleration.y, acceleration.z,
            attitude.x, attitude.y, attitude.z, attitude.w,
            rates.x, rates.y, rates.z,
        ]
    }

    /// Reads the components that [`Self::to_array`] gives.
    pub fn from_array(components: [f64; 16]) -> Self {
        Self {
            position_ecef_m: DVec3::from_slice(&components[0..3]),
            velocity_ecef_mps: DVec3::from_slice(&components[3..6]),
            acceleration_ecef_mps2: DVec3::from_slice(&components[6..9]),
            ecef_from_body: DQuat::from_slice(&components[9..13]),
            body_rates_radps: DVec3::from_slice(&components[13..16]),
        }
    }

    /// Returns the same position and attitude, with no motion.
    #[must_use]
    pub fn at_rest(&self) -> Self {
        let Self { position_ecef_m, ecef_from_body, .. } = *self;
        Self { position_ecef_m, ecef_from_body, ..Self::default() }
    }

    /// Whether a real body could be there and move like that. NaN is never plausible.
    pub fn is_plausible(&self) -> bool {
        PLAUSIBLE_RADIUS_M.contains(&self.position_ecef_m.length())
            && self.velocity_ecef_mps.length() < MAX_SPEED_MPS
            && self.acceleration_ecef_mps2.length() < MAX_ACCELERATION_MPS2
            && self.ecef_from_body.is_normalized()
            && self.body_rates_radps.length() < MAX_BODY_RATE_RADPS
    }

    /// Extrapolates by `time_s`, at a steady acceleration and steady body rates.
    #[must_use]
    pub fn after(&self, time_s: f64) -> Self {
        let velocity_change_mps = self.acceleration_ecef_mps2 * time_s;
        let mean_velocity_mps = self.velocity_ecef_mps + velocity_change_mps / 2.0;
        let rotation = rotation_by(self.body_rates_radps * time_s);
        Self {
            position_ecef_m: self.position_ecef_m + mean_velocity_mps * time_s,
            velocity_ecef_mps: self.velocity_ecef_mps + velocity_change_mps,
            ecef_from_body: (self.ecef_from_body * rotation).normalize(),
            ..*self
        }
    }

    /// Extrapolates as [`Self::after`] does, but with the velocity and the acceleration steady in
    /// axes that turn at `turn_rate_ecef_radps`, so that the path is a helix. The acceleration of
    /// `self` is without the centripetal part, and that of the result includes it.
    #[must_use]
    pub(crate) fn after_turning(&self, turn_rate_ecef_radps: DVec3, time_s: f64) -> Self {
        let straight = self.after(time_s);
        let (axis, rate_radps) = turn_rate_ecef_radps.normalize_and_length();
        let angle_rad = rate_radps * time_s;
        if angle_rad.abs() < MIN_HELIX_ANGLE_RAD {
            return straight;
        }
        let (sin, cos) = libm::sincos(angle_rad);
        let per_rad = 1.0 / angle_rad;
        let angle_squared = angle_rad * angle_rad;
        // Each correction is the integral of a turning vector, less that of one which does not
        // turn.
        let velocity_correction_mps =
            in_turn_plane(axis, self.velocity_ecef_mps, sin * per_rad - 1.0, (1.0 - cos) * per_rad);
        let acceleration_correction_mps2 = in_turn_plane(
            axis,
            self.acceleration_ecef_mps2,
            (cos + angle_rad * sin - 1.0) / angle_squared - 0.5,
            (sin - angle_rad * cos) / angle_squared,
        );
        let position_correction_m =
            (velocity_correction_mps + acceleration_correction_mps2 * time_s) * time_s;

        let rotation = DQuat::from_axis_angle(axis, angle_rad);
        let velocity_ecef_mps = rotation * straight.velocity_ecef_mps;
        let centripetal_mps2 = turn_rate_ecef_radps.cross(velocity_ecef_mps);
        Self {
            position_ecef_m: straight.position_ecef_m + position_correction_m,
            velocity_ecef_mps,
            acceleration_ecef_mps2: rotation * self.acceleration_ecef_mps2 + centripetal_mps2,
            ..straight
        }
    }

    /// Returns how far this pose is from `other`.
    pub fn separation_from(&self, other: &Self) -> Separation {
        Separation {
            distance_m: self.position_ecef_m.distance(other.position_ecef_m),
            angle_rad: self.ecef_from_body.angle_between(other.ecef_from_body),
        }
    }
}

/// Projects `vector` on the plane of a turn about `axis`. Returns `along` times that projection,
/// plus `sideways` times the projection turned by a right angle.
#[inline]
fn in_turn_plane(axis: DVec3, vector: DVec3, along: f64, sideways: f64) -> DVec3 {
    vector.reject_from_normalized(axis) * along + axis.cross(vector) * sideways
}

/// Returns what `DQuat::from_scaled_axis` does, but needs no sine for a small angle.
fn rotation_by(scaled_axis_rad: DVec3) -> DQuat {
    let half_angle_squared = scaled_axis_rad.length_squared() / 4.0;
    if half_angle_squared > MAX_SERIES_SQUARE_RAD2 {
        return DQuat::from_scaled_axis(scaled_axis_rad);
    }
    let vector_part = scaled_axis_rad / 2.0 * taylor_series(half_angle_squared, SINC_DIVISORS);
    let scalar_part = taylor_series(half_angle_squared, COSINE_DIVISORS);
    DQuat::from_vec4(vector_part.extend(scalar_part))
}

/// Sums an alternating series in `x_squared` by Horner's rule. It is inlined so that the
/// reciprocals of the divisors become constants.
#[inline(always)]
fn taylor_series(x_squared: f64, divisors: [f64; 4]) -> f64 {
    divisors.iter().rfold(1.0, |rest, divisor| 1.0 - rest * x_squared * divisor.recip())
}
