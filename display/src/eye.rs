//! Where each sort of camera puts the eye.

use glam::{DQuat, DVec2, DVec3};
use ironbird_world::attitude::Euler;
use ironbird_world::entity::EntityState;
use ironbird_world::settings::{Camera, View};
use ironbird_world::swarm::SwarmInfo;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::{Geodetic, Vertical};

use crate::airfield;

/// How far below the level a chase camera sees its entity, and how far below the level it looks.
const CHASE_ELEVATION_RAD: f64 = 0.17;
const CHASE_PITCH_RAD: f64 = -0.11;
/// A camera outside stays this far above the ground.
const CLEARANCE_M: f64 = 0.5;
/// The tower magnifies until its entity's radius takes this angle, within limits.
const TOWER_ANGLE_RAD: f64 = 0.09;
const TOWER_ZOOM: f64 = 30.0;

/// A camera's place. Its axes are forward, right and down.
pub(crate) struct Eye {
    pub(crate) ecef_m: DVec3,
    pub(crate) ecef_from_camera: DQuat,
    pub(crate) zoom: f64,
}

/// What a camera follows.
pub(crate) struct Subject {
    pub(crate) entity: EntityState,
    pub(crate) radius_m: f64,
    /// In its own axes, if it has a cockpit.
    pub(crate) eye_m: Option<DVec3>,
}

impl Subject {
    /// The corners of a swarm's box are mostly empty, so the camera may come nearer.
    pub(crate) fn of_swarm(info: &SwarmInfo) -> Self {
        let entity = EntityState {
            position_ecef_m: info.to_ecef(info.centre_ned_m.into()).into(),
            ecef_from_body: info.ecef_from_ned,
            ..EntityState::default()
        };
        Self { entity, radius_m: (0.62 * f64::from(info.radius_m)).max(2.0), eye_m: None }
    }
}

/// By yaw, pitch and roll.
pub(crate) fn turn(angles_deg: DVec3) -> DQuat {
    let [yaw_rad, pitch_rad, roll_rad] = angles_deg.to_array().map(f64::to_radians);
    Euler { yaw_rad, pitch_rad, roll_rad }.reference_from_body()
}

/// A camera that stands off: how far, when the user has not said, for an entity of this radius.
fn distance_m(camera: &Camera, radius_m: f64) -> f64 {
    match camera.view() {
        _ if camera.distance_m > 0.0 => camera.distance_m,
        View::TopDown => 14.0 * radius_m,
        View::Chase => 4.0 * radius_m,
        _ => 3.0 * radius_m,
    }
}

/// Turns an orbiting camera as a drag of this many pixels right and down would.
pub(crate) fn drag(camera: &mut Camera, [right_px, down_px]: [f64; 2]) {
    if camera.view() == View::Orbit {
        camera.azimuth_deg = (camera.azimuth_deg + 0.3 * right_px).rem_euclid(360.0);
        camera.elevation_deg = (camera.elevation_deg + 0.3 * down_px).clamp(-90.0, 90.0);
    }
}

/// Brings it nearer by some notches of a mouse's wheel.
pub(crate) fn approach(camera: &mut Camera, notches: f64, radius_m: f64) {
    camera.distance_m =
        (distance_m(camera, radius_m) * 0.85_f64.powf(notches)).clamp(0.5, Camera::FARTHEST_M);
}

impl Eye {
    fn level(place: &Geodetic, yaw_rad: f64, pitch_rad: f64) -> DQuat {
        place.ecef_from_ned() * Euler { yaw_rad, pitch_rad, roll_rad: 0.0 }.reference_from_body()
    }

    fn looking_at(ecef_m: DVec3, target_ecef_m: DVec3, zoom: f64) -> Self {
        let place = Geodetic::from_ecef(ecef_m);
        let ned_m = place.ecef_from_ned().inverse() * (target_ecef_m - ecef_m);
        let pitch_rad = (-ned_m.z).atan2(ned_m.truncate().length());
        Self {
            ecef_m,
            ecef_from_camera: Self::level(&place, ned_m.y.atan2(ned_m.x), pitch_rad),
            zoom,
        }
    }

    /// By an offset and a turn in its own axes.
    pub(crate) fn moved(self, (offset_m, turn): (DVec3, DQuat)) -> Self {
        Self {
            ecef_m: self.ecef_m + self.ecef_from_camera * offset_m,
            ecef_from_camera: self.ecef_from_camera * turn,
            ..self
        }
    }

    /// With no entity to follow, it looks along the runway from above.
    pub(crate) fn new(camera: &Camera, subject: Option<Subject>, terrain: &Terrain) -> Self {
        let Some(Subject { entity, radius_m, eye_m }) = subject else {
            let at =
                |along_m, height_m| airfield::point_ecef_m(terrain, DVec2::X * along_m, height_m);
            return Self::looking_at(at(-2500.0, 500.0), at(1000.0, 0.0), 1.0);
        };
        let (position, (place, attitude)) = (entity.position(), entity.pose());
        let standing_off = |yaw_rad, pitch_rad| {
            let ecef_from_camera = Self::level(&place, yaw_rad, pitch_rad);
            let ecef_m = position - ecef_from_camera * DVec3::X * distance_m(camera, radius_m);
            let vertical = Geodetic::from_ecef(ecef_m).vertical();
            match terrain.struck_at_m(vertical.up_ecef, vertical.altitude_m - CLEARANCE_M) {
                Some(ground_m) => {
                    let lifted = Vertical { altitude_m: ground_m + CLEARANCE_M, ..vertical };
                    Self::looking_at(lifted.to_ecef(), position, 1.0)
                }
                None => Self { ecef_m, ecef_from_camera, zoom: 1.0 },
            }
        };
        let is_outside = eye_m.is_none() && camera.view() == View::Cockpit;
        match if is_outside { View::Orbit } else { camera.view() } {
            View::Chase => {
                let eye = standing_off(attitude.yaw_rad, -CHASE_ELEVATION_RAD);
                let raised = DQuat::from_rotation_y(CHASE_ELEVATION_RAD + CHASE_PITCH_RAD);
                Self { ecef_from_camera: eye.ecef_from_camera * raised, ..eye }
            }
            View::TopDown => standing_off(0.0, -90_f64.to_radians()),
            View::Orbit => standing_off(
                (camera.azimuth_deg + 180.0).to_radians(),
                -camera.elevation_deg.to_radians(),
            ),
            View::Tower => {
                let tower_ecef_m = airfield::tower_eye_ecef_m(terrain);
                let zoom = TOWER_ANGLE_RAD * tower_ecef_m.distance(position) / radius_m;
                Self::looking_at(tower_ecef_m, position, zoom.clamp(1.0, TOWER_ZOOM))
            }
            _ => Self {
                ecef_m: position + entity.attitude() * eye_m.unwrap_or_default(),
                ecef_from_camera: entity.attitude(),
                zoom: 1.0,
            },
        }
    }
}
