//! How points land on a channel's screen.
//!
//! Everything is drawn relative to the eye. The subtraction is done here in f64, so that the f32
//! of OpenGL never has to hold an Earth-centred position.

use glam::{DMat3, DMat4, DVec2, DVec3, DVec4};
use ironbird_world::settings::{Channel, Head};
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::{Geodetic, Vertical};

use crate::Size;
use crate::eye::{Eye, turn};

const MEAN_RADIUS_M: f64 = 6_371_000.0;
/// A head that leans through a screen is taken to stop this short of it.
const NEAREST_SCREEN_M: f64 = 0.02;

pub(crate) struct View {
    pub(crate) eye_ecef_m: DVec3,
    pub(crate) place: Geodetic,
    pub(crate) vertical: Vertical,
    /// Whether the camera's axis is well within this channel's screen.
    pub(crate) is_ahead: bool,
    /// How many pixels a radian takes, square on to the screen.
    pub(crate) focal_px: f64,
    /// Takes a vector from the eye to (x, y, 1) times its depth, with x and y from -1 to 1 on the screen.
    screen_from_ecef: DMat3,
    /// The inward normals of the four sides of what is seen.
    sides: [DVec3; 4],
}

/// In the camera's axes: from the picture's centre to its right edge, the same to its top edge, and
/// from the eye to its centre.
fn picture(channel: &Channel, head: &Head, Size(width, height): Size) -> DMat3 {
    if channel.fov_deg == 0.0 {
        let [lower_left, lower_right, upper_left] = channel.corners_m.map(DVec3::from);
        let (right, up) = ((lower_right - lower_left) / 2.0, (upper_left - lower_left) / 2.0);
        let (centre, away) =
            (lower_left + right + up - DVec3::from(head.offset_m), up.cross(right).normalize());
        return DMat3::from_cols(
            right,
            up,
            centre + away * (NEAREST_SCREEN_M - centre.dot(away)).max(0.0),
        );
    }
    let axes =
        turn(head.angles_deg.into()) * turn(DVec3::new(channel.yaw_deg, channel.pitch_deg, 0.0));
    let across = (channel.fov_deg.to_radians() / 2.0).tan();
    let up = across * f64::from(height) / f64::from(width);
    DMat3::from_cols(axes * DVec3::Y * across, axes * -DVec3::Z * up, axes * DVec3::X)
}

impl View {
    pub(crate) fn new(eye: &Eye, head: &Head, channel: &Channel, size: Size) -> Self {
        let head = if head.is_sound() { head } else { &Head::default() };
        // About the camera's axis, so that neighbouring channels still meet.
        let zoom = DMat3::from_diagonal(DVec3::new(eye.zoom, 1.0, 1.0));
        let rays = DMat3::from_quat(eye.ecef_from_camera) * zoom * picture(channel, head, size);
        let distance = rays.y_axis.cross(rays.x_axis).normalize().dot(rays.z_axis);
        let screen_from_ecef = rays.inverse() * distance;
        let [x, y, depth] = [0, 1, 2].map(|row| screen_from_ecef.row(row));
        let ahead = screen_from_ecef * (eye.ecef_from_camera * DVec3::X);
        let eye_ecef_m = eye.ecef_m + eye.ecef_from_camera * DVec3::from(head.offset_m);
        let place = Geodetic::from_ecef(eye_ecef_m);
        Self {
            eye_ecef_m,
            place,
            vertical: place.vertical(),
            is_ahead: ahead.truncate().abs().max_element() < 0.7 * ahead.z,
            focal_px: f64::from(size.0) / 2.0 * distance / rays.x_axis.length(),
            screen_from_ecef,
            sides: [depth + x, depth - x, depth + y, depth - y].map(DVec3::normalize),
        }
    }

    /// Takes Earth-centred axes with the eye at their origin to OpenGL's clip space.
    pub(crate) fn clip_from_eye(&self, [near_m, far_m]: [f64; 2]) -> [[f32; 4]; 4] {
        let depth_m = far_m - near_m;
        let projection = DMat4::from_cols(
            DVec4::X,
            DVec4::Y,
            DVec4::new(0.0, 0.0, (far_m + near_m) / depth_m, 1.0),
            DVec4::Z * (-2.0 * far_m * near_m / depth_m),
        );
        (projection * DMat4::from_mat3(self.screen_from_ecef)).as_mat4().to_cols_array_2d()
    }

    /// Where a direction lands, with the screen from -1 to 1 each way; `None` if it is not ahead.
    pub(crate) fn project(&self, direction_ecef: DVec3) -> Option<DVec2> {
        let point = self.screen_from_ecef * direction_ecef;
        (point.z > 0.05 * direction_ecef.length()).then(|| point.truncate() / point.z)
    }

    /// Whether a direction is on the screen.
    pub(crate) fn faces(&self, direction_ecef: DVec3) -> bool {
        self.sides.iter().all(|side| side.dot(direction_ecef) > 0.0)
    }

    /// How far a point is beyond the plane through the eye that is parallel to the screen.
    pub(crate) fn depth_m(&self, point_ecef_m: DVec3) -> f64 {
        self.screen_from_ecef.row(2).dot(point_ecef_m - self.eye_ecef_m)
    }

    /// Whether any of a sphere may be on the screen.
    pub(crate) fn sees(&self, centre_ecef_m: DVec3, radius_m: f64) -> bool {
        self.sides.iter().all(|side| side.dot(centre_ecef_m - self.eye_ecef_m) > -radius_m)
    }

    /// How far the edge of the Earth, at its lowest ground, lies below the level.
    pub(crate) fn dip_rad(&self, terrain: &Terrain) -> f64 {
        let height_m = (self.vertical.altitude_m - terrain.range_m()[0]).max(0.0);
        (MEAN_RADIUS_M / (MEAN_RADIUS_M + height_m)).acos()
    }

    pub(crate) fn offset_m(&self, point_ecef_m: DVec3) -> [f32; 3] {
        (point_ecef_m - self.eye_ecef_m).as_vec3().into()
    }
}
