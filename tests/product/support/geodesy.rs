//! Geodesy worked from the textbook, so that the product's own maths is not its own judge.

const EQUATORIAL_RADIUS_M: f64 = 6_378_137.0;
const ECCENTRICITY_SQUARED: f64 = 0.006_694_379_990_14;

pub(crate) type Vector = [f64; 3];

pub(crate) fn difference(a: Vector, b: Vector) -> Vector {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

pub(crate) fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(crate) fn cross(a: Vector, b: Vector) -> Vector {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// A position on WGS-84.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub(crate) latitude_deg: f64,
    pub(crate) longitude_deg: f64,
    pub(crate) altitude_m: f64,
}

impl Position {
    pub(crate) const fn new(latitude_deg: f64, longitude_deg: f64, altitude_m: f64) -> Self {
        Self { latitude_deg, longitude_deg, altitude_m }
    }

    pub(crate) fn ecef_m(self) -> Vector {
        let (sin_lat, cos_lat) = self.latitude_deg.to_radians().sin_cos();
        let (sin_lon, cos_lon) = self.longitude_deg.to_radians().sin_cos();
        let normal_radius_m =
            EQUATORIAL_RADIUS_M / f64::sqrt(1.0 - ECCENTRICITY_SQUARED * sin_lat * sin_lat);
        let from_axis_m = (normal_radius_m + self.altitude_m) * cos_lat;
        let along_axis_m =
            (normal_radius_m * (1.0 - ECCENTRICITY_SQUARED) + self.altitude_m) * sin_lat;
        [from_axis_m * cos_lon, from_axis_m * sin_lon, along_axis_m]
    }

    /// Rotates a direction from north, east and down at this position into Earth-centred axes.
    pub(crate) fn ecef_from_ned(self, direction_ned: Vector) -> Vector {
        let (sin_lat, cos_lat) = self.latitude_deg.to_radians().sin_cos();
        let (sin_lon, cos_lon) = self.longitude_deg.to_radians().sin_cos();
        let [north, east, down] = direction_ned;
        [
            -sin_lat * cos_lon * north - sin_lon * east - cos_lat * cos_lon * down,
            -sin_lat * sin_lon * north + cos_lon * east - cos_lat * sin_lon * down,
            cos_lat * north - sin_lat * down,
        ]
    }
}

/// An attitude against north, east and down.
#[derive(Clone, Copy)]
pub(crate) struct Attitude {
    pub(crate) heading_deg: f64,
    pub(crate) pitch_deg: f64,
    pub(crate) roll_deg: f64,
}

impl Attitude {
    pub(crate) const fn new(heading_deg: f64, pitch_deg: f64, roll_deg: f64) -> Self {
        Self { heading_deg, pitch_deg, roll_deg }
    }

    pub(crate) fn axes_ned(self) -> BodyAxes {
        BodyAxes::from_euler(
            self.heading_deg.to_radians(),
            self.pitch_deg.to_radians(),
            self.roll_deg.to_radians(),
        )
    }
}

/// The directions of an aircraft's nose and right wing. Unlike Euler angles, they have no
/// singularity.
pub(crate) struct BodyAxes {
    pub(crate) nose: Vector,
    pub(crate) right_wing: Vector,
}

impl BodyAxes {
    /// Returns the axes in the frame from which the three angles are measured.
    pub(crate) fn from_euler(yaw_rad: f64, pitch_rad: f64, roll_rad: f64) -> Self {
        let (sin_yaw, cos_yaw) = yaw_rad.sin_cos();
        let (sin_pitch, cos_pitch) = pitch_rad.sin_cos();
        let (sin_roll, cos_roll) = roll_rad.sin_cos();
        Self {
            nose: [cos_pitch * cos_yaw, cos_pitch * sin_yaw, -sin_pitch],
            right_wing: [
                sin_roll * sin_pitch * cos_yaw - cos_roll * sin_yaw,
                sin_roll * sin_pitch * sin_yaw + cos_roll * cos_yaw,
                sin_roll * cos_pitch,
            ],
        }
    }
}
