//! How points in the world land on a channel's screen.
//!
//! Everything is drawn relative to the eye. The subtraction is done here in f64, so that the f32
//! of OpenGL never has to hold an Earth-centred position.

use glam::{DMat3, DMat4, DVec2, DVec3, DVec4};
use ironbird_world::settings::{Channel, Head};
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::{Geodetic, Vertical};

use super::camera::Eye;
use super::rotation::rotation_from_degrees;
use crate::config::Size;
use crate::config::screen::is_physical_screen;

const EARTH_MEAN_RADIUS_M: f64 = 6_371_000.0;
/// A head that leans through a screen is taken to stop this short of it.
const MIN_SCREEN_DISTANCE_M: f64 = 0.02;
/// A channel looks ahead if the camera's axis is within this share of the way to its edges.
const AHEAD_SHARE: f64 = 0.7;
/// A direction is not projected if the cosine of its angle from the screen's normal is less than
/// this.
const MIN_PROJECTED_COSINE: f64 = 0.05;

/// The distances of the near and far clipping planes from the eye.
#[derive(Clone, Copy)]
pub(crate) struct DepthRange {
    pub(crate) near_m: f64,
    pub(crate) far_m: f64,
}

/// The part of the world that one channel shows in one rendered frame.
pub(crate) struct Frustum {
    pub(crate) eye_ecef_m: DVec3,
    pub(crate) eye_geodetic: Geodetic,
    pub(crate) eye_vertical: Vertical,
    /// Whether the camera's axis is well within this channel's screen.
    pub(crate) looks_ahead: bool,
    /// The focal length, which is how many pixels a radian takes square on to the screen.
    pub(crate) focal_px: f64,
    /// The width of the image in those pixels.
    width_px: u32,
    /// Takes a vector from the eye to (x, y, 1) times its depth, with x and y from -1 to 1 on the
    /// screen.
    screen_from_ecef: DMat3,
    /// The inward normals of the frustum's four sides.
    side_normals: [DVec3; 4],
}

/// Gives three columns in the camera's axes: from the screen's centre to its right edge, from its
/// centre to its top edge, and from the eye to its centre.
fn camera_from_screen(channel: &Channel, head: &Head, size: Size) -> DMat3 {
    if is_physical_screen(channel) {
        // A physical screen stays where it is when the head turns.
        let [lower_left, lower_right, upper_left] = channel.corners_m.map(DVec3::from);
        let right = (lower_right - lower_left) / 2.0;
        let up = (upper_left - lower_left) / 2.0;
        let centre = lower_left + right + up - DVec3::from(head.offset_m);
        let away = up.cross(right).normalize();
        let shortfall_m = (MIN_SCREEN_DISTANCE_M - centre.dot(away)).max(0.0);
        return DMat3::from_cols(right, up, centre + away * shortfall_m);
    }
    let channel_angles_deg = DVec3::new(channel.yaw_deg, channel.pitch_deg, 0.0);
    let axes =
        rotation_from_degrees(head.angles_deg.into()) * rotation_from_degrees(channel_angles_deg);
    let half_width = (channel.fov_deg.to_radians() / 2.0).tan();
    let half_height = half_width * f64::from(size.height) / f64::from(size.width);
    DMat3::from_cols(axes * DVec3::Y * half_width, axes * -DVec3::Z * half_height, axes * DVec3::X)
}

impl Frustum {
    pub(super) fn new(eye: &Eye, head: &Head, channel: &Channel, size: Size) -> Self {
        let head = if head.is_sound() { head } else { &Head::default() };
        // The zoom is along the camera's axis and not the channel's, so that neighbouring channels
        // still meet.
        let zoom = DMat3::from_diagonal(DVec3::new(eye.zoom, 1.0, 1.0));
        let ecef_from_screen =
            DMat3::from_quat(eye.ecef_from_camera) * zoom * camera_from_screen(channel, head, size);
        let screen_normal = ecef_from_screen.y_axis.cross(ecef_from_screen.x_axis).normalize();
        let screen_distance = screen_normal.dot(ecef_from_screen.z_axis);
        let screen_from_ecef = ecef_from_screen.inverse() * screen_distance;

        let right = screen_from_ecef.row(0);
        let up = screen_from_ecef.row(1);
        let depth = screen_from_ecef.row(2);
        let camera_axis = screen_from_ecef * (eye.ecef_from_camera * DVec3::X);
        let eye_ecef_m = eye.ecef_m + eye.ecef_from_camera * DVec3::from(head.offset_m);
        let eye_geodetic = Geodetic::from_ecef(eye_ecef_m);
        Self {
            eye_ecef_m,
            eye_geodetic,
            eye_vertical: eye_geodetic.vertical(),
            looks_ahead: camera_axis.truncate().abs().max_element() < AHEAD_SHARE * camera_axis.z,
            width_px: size.width,
            focal_px: f64::from(size.width) / 2.0 * screen_distance
                / ecef_from_screen.x_axis.length(),
            screen_from_ecef,
            side_normals: [depth + right, depth - right, depth + up, depth - up]
                .map(DVec3::normalize),
        }
    }

    /// How many pixels a target of this size has for each of the image's, along a side.
    pub(crate) fn resolution_of(&self, target: Size) -> f64 {
        f64::from(target.width) / f64::from(self.width_px)
    }

    /// The matrix that takes Earth-centred axes, with the eye at their origin, to OpenGL's clip
    /// space.
    pub(crate) fn clip_from_eye(&self, range: DepthRange) -> [[f32; 4]; 4] {
        let DepthRange { near_m, far_m } = range;
        let depth_m = far_m - near_m;
        let projection = DMat4::from_cols(
            DVec4::X,
            DVec4::Y,
            DVec4::new(0.0, 0.0, (far_m + near_m) / depth_m, 1.0),
            DVec4::Z * (-2.0 * far_m * near_m / depth_m),
        );
        (projection * DMat4::from_mat3(self.screen_from_ecef)).as_mat4().to_cols_array_2d()
    }

    /// Where a direction lands on the plane of the screen, whose edges are at -1 and 1. Gives
    /// `None` if the direction points away from that plane, or nearly along it.
    pub(crate) fn project(&self, direction_ecef: DVec3) -> Option<DVec2> {
        let point = self.screen_from_ecef * direction_ecef;
        let is_in_front = point.z > MIN_PROJECTED_COSINE * direction_ecef.length();
        if is_in_front { Some(point.truncate() / point.z) } else { None }
    }

    pub(crate) fn contains_direction(&self, direction_ecef: DVec3) -> bool {
        self.side_normals.iter().all(|normal| normal.dot(direction_ecef) > 0.0)
    }

    /// Whether any of a sphere may be on the screen.
    pub(crate) fn intersects_sphere(&self, centre_ecef_m: DVec3, radius_m: f64) -> bool {
        self.side_normals
            .iter()
            .all(|normal| normal.dot(centre_ecef_m - self.eye_ecef_m) > -radius_m)
    }

    /// How far a point is beyond the plane through the eye that is parallel to the screen.
    pub(crate) fn depth_m(&self, point_ecef_m: DVec3) -> f64 {
        self.screen_from_ecef.row(2).dot(point_ecef_m - self.eye_ecef_m)
    }

    /// How far the edge of the Earth, at its lowest ground, lies below the level.
    pub(crate) fn horizon_dip_rad(&self, terrain: &Terrain) -> f64 {
        let lowest_m = terrain.range_m().min_m;
        let height_m = (self.eye_vertical.altitude_m - lowest_m).max(0.0);
        (EARTH_MEAN_RADIUS_M / (EARTH_MEAN_RADIUS_M + height_m)).acos()
    }

    /// The vector from the eye to a point, in the precision that OpenGL takes.
    pub(crate) fn offset_from_eye_m(&self, point_ecef_m: DVec3) -> [f32; 3] {
        (point_ecef_m - self.eye_ecef_m).as_vec3().into()
    }
}
