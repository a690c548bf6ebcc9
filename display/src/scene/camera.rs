//! Where each view of the camera puts the eye, and how the mouse moves the camera.

use glam::{DQuat, DVec2, DVec3};
use ironbird_world::attitude::Euler;
use ironbird_world::entity::EntityState;
use ironbird_world::settings::{Camera, View};
use ironbird_world::swarm::SwarmInfo;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::{Geodetic, Vertical};

use super::airfield;

/// How far below the level a chase camera sees its subject.
const CHASE_ELEVATION_RAD: f64 = 0.17;
/// The pitch of a chase camera, which looks a little above its subject.
const CHASE_PITCH_RAD: f64 = -0.11;
/// A camera outside its subject stays this far above the ground.
const GROUND_CLEARANCE_M: f64 = 0.5;
/// The tower camera zooms in until its subject's radius takes this angle.
const TOWER_SUBJECT_ANGLE_RAD: f64 = 0.09;
const MAX_TOWER_ZOOM: f64 = 30.0;

/// The corners of a swarm's bounding box are mostly empty, so the camera frames only this share of
/// it.
const SWARM_FRAMED_SHARE: f64 = 0.62;
const MIN_SWARM_RADIUS_M: f64 = 2.0;

const ORBIT_DEG_PER_PIXEL: f64 = 0.3;
const DISTANCE_FACTOR_PER_NOTCH: f64 = 0.85;
const MIN_DISTANCE_M: f64 = 0.5;

/// The pose of a camera. Its axes are forward, right and down.
pub(crate) struct Eye {
    pub(super) ecef_m: DVec3,
    pub(super) ecef_from_camera: DQuat,
    pub(super) zoom: f64,
}

/// A displacement of the eye from the camera, in the camera's axes.
#[derive(Clone, Copy, Default)]
pub(crate) struct EyeOffset {
    pub(super) translation_m: DVec3,
    pub(super) rotation: DQuat,
}

/// What a camera follows: an entity, a drone or a whole swarm.
pub(super) struct Subject {
    pub(super) entity: EntityState,
    pub(super) radius_m: f64,
    /// The pilot's eye in body axes. A swarm has none.
    pub(super) cockpit_eye_m: Option<DVec3>,
}

impl Subject {
    pub(super) fn of_swarm(info: &SwarmInfo) -> Self {
        let entity = EntityState {
            position_ecef_m: info.to_ecef(info.centre_ned_m.into()).into(),
            ecef_from_body: info.ecef_from_ned,
            ..EntityState::default()
        };
        let radius_m = (SWARM_FRAMED_SHARE * f64::from(info.radius_m)).max(MIN_SWARM_RADIUS_M);
        Self { entity, radius_m, cockpit_eye_m: None }
    }
}

/// Turns an orbiting camera for a drag of the mouse, in pixels right and down.
pub(crate) fn orbit_by_drag(camera: &mut Camera, drag_px: DVec2) {
    if camera.view() == View::Orbit {
        camera.azimuth_deg =
            (camera.azimuth_deg + ORBIT_DEG_PER_PIXEL * drag_px.x).rem_euclid(360.0);
        camera.elevation_deg =
            (camera.elevation_deg + ORBIT_DEG_PER_PIXEL * drag_px.y).clamp(-90.0, 90.0);
    }
}

/// Brings the camera nearer to its subject by some notches of a mouse's wheel.
pub(crate) fn dolly_by_wheel(camera: &mut Camera, notches: f64, subject_radius_m: f64) {
    let distance_m =
        standoff_distance_m(camera, subject_radius_m) * DISTANCE_FACTOR_PER_NOTCH.powf(notches);
    camera.distance_m = distance_m.clamp(MIN_DISTANCE_M, Camera::FARTHEST_M);
}

/// The distance from an outside camera to its subject: the user's, or else one that suits the view.
fn standoff_distance_m(camera: &Camera, subject_radius_m: f64) -> f64 {
    if camera.distance_m > 0.0 {
        return camera.distance_m;
    }
    let radii = match camera.view() {
        View::TopDown => 14.0,
        View::Chase => 4.0,
        _ => 3.0,
    };
    radii * subject_radius_m
}

/// The attitude of a camera at `location` that has no roll.
fn upright_attitude(location: &Geodetic, yaw_rad: f64, pitch_rad: f64) -> DQuat {
    location.ecef_from_ned() * Euler { yaw_rad, pitch_rad, roll_rad: 0.0 }.reference_from_body()
}

impl Eye {
    pub(super) fn new(camera: &Camera, subject: Option<Subject>, terrain: &Terrain) -> Self {
        let Some(subject) = subject else { return Self::above_runway(terrain) };
        let entity = &subject.entity;
        let view = match camera.view() {
            View::Cockpit if subject.cockpit_eye_m.is_none() => View::Orbit,
            view => view,
        };
        let distance_m = standoff_distance_m(camera, subject.radius_m);
        match view {
            View::Chase => {
                let (_, attitude) = entity.pose();
                let eye = Self::outside(
                    entity,
                    attitude.yaw_rad,
                    -CHASE_ELEVATION_RAD,
                    distance_m,
                    terrain,
                );
                let tilt_up = DQuat::from_rotation_y(CHASE_ELEVATION_RAD + CHASE_PITCH_RAD);
                Self { ecef_from_camera: eye.ecef_from_camera * tilt_up, ..eye }
            }
            View::TopDown => Self::outside(entity, 0.0, -90_f64.to_radians(), distance_m, terrain),
            View::Orbit => {
                let yaw_rad = (camera.azimuth_deg + 180.0).to_radians();
                let pitch_rad = -camera.elevation_deg.to_radians();
                Self::outside(entity, yaw_rad, pitch_rad, distance_m, terrain)
            }
            View::Tower => {
                let tower_ecef_m = airfield::tower_eye_ecef_m(terrain);
                let zoom = TOWER_SUBJECT_ANGLE_RAD * tower_ecef_m.distance(entity.position())
                    / subject.radius_m;
                Self {
                    zoom: zoom.clamp(1.0, MAX_TOWER_ZOOM),
                    ..Self::looking_at(tower_ecef_m, entity.position())
                }
            }
            _ => Self {
                ecef_m: entity.position()
                    + entity.attitude() * subject.cockpit_eye_m.unwrap_or_default(),
                ecef_from_camera: entity.attitude(),
                zoom: 1.0,
            },
        }
    }

    pub(super) fn displaced(self, offset: EyeOffset) -> Self {
        Self {
            ecef_m: self.ecef_m + self.ecef_from_camera * offset.translation_m,
            ecef_from_camera: self.ecef_from_camera * offset.rotation,
            ..self
        }
    }

    /// The eye of a camera that has nothing to follow. It looks along the runway from above.
    fn above_runway(terrain: &Terrain) -> Self {
        let eye_ecef_m = airfield::point_ecef_m(terrain, DVec2::X * -2500.0, 500.0);
        let target_ecef_m = airfield::point_ecef_m(terrain, DVec2::X * 1000.0, 0.0);
        Self::looking_at(eye_ecef_m, target_ecef_m)
    }

    /// An eye that looks at `entity` in the given direction. It is lifted if it would be
    /// underground.
    fn outside(
        entity: &EntityState,
        yaw_rad: f64,
        pitch_rad: f64,
        distance_m: f64,
        terrain: &Terrain,
    ) -> Self {
        let (location, _) = entity.pose();
        let ecef_from_camera = upright_attitude(&location, yaw_rad, pitch_rad);
        let ecef_m = entity.position() - ecef_from_camera * DVec3::X * distance_m;
        let vertical = Geodetic::from_ecef(ecef_m).vertical();
        match terrain.impact_height_m(vertical.up_ecef, vertical.altitude_m - GROUND_CLEARANCE_M) {
            Some(ground_m) => {
                let lifted = Vertical { altitude_m: ground_m + GROUND_CLEARANCE_M, ..vertical };
                Self::looking_at(lifted.to_ecef(), entity.position())
            }
            None => Self { ecef_m, ecef_from_camera, zoom: 1.0 },
        }
    }

    fn looking_at(ecef_m: DVec3, target_ecef_m: DVec3) -> Self {
        let location = Geodetic::from_ecef(ecef_m);
        let target_ned_m = location.ecef_from_ned().inverse() * (target_ecef_m - ecef_m);
        let yaw_rad = target_ned_m.y.atan2(target_ned_m.x);
        let pitch_rad = (-target_ned_m.z).atan2(target_ned_m.truncate().length());
        Self {
            ecef_m,
            ecef_from_camera: upright_attitude(&location, yaw_rad, pitch_rad),
            zoom: 1.0,
        }
    }
}
