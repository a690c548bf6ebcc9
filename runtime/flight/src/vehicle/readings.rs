//! The signals that follow from where a vehicle is and how it moves.

use glam::{DMat3, DVec2, DVec3};
use libm::atan2;

use crate::atmosphere::equivalent_airspeed_mps;
use crate::earth::LevelAxes;
use crate::environment::FlightEnvironment;
use crate::signals::Signals;
use crate::turbulence::Dryden;

/// The terrain's height is looked up again after a move of this share of the height above it.
const TERRAIN_LOOKUP_SHARE: f64 = 0.005;
/// Below this speed, the angles of a velocity would be those of rounding errors.
const AT_REST_MPS: f64 = 0.01;

/// The direction of a level vector, whose x is north and whose y is east: at least 0, and under 360.
fn bearing_deg(direction: DVec2) -> f64 {
    // Adding a turn first sends a rounding error just west of north to 0, and not to 360.
    let degrees = atan2(direction.y, direction.x).to_degrees() + 360.0;
    if degrees >= 360.0 { degrees - 360.0 } else { degrees }
}

/// The turbulence at a vehicle's height, if there is any.
pub(super) fn turbulence(
    signals: &Signals,
    environment: &FlightEnvironment,
    span_m: f64,
) -> Option<Dryden> {
    let rms_mps = environment.weather.settings().turbulence_mps;
    if rms_mps > 0.0 { Some(Dryden::new(rms_mps, signals.height_m, span_m)) } else { None }
}

/// Writes the air data, from the velocity through the air and the rates relative to the Earth.
pub(super) fn update_air_data(
    signals: &mut Signals,
    velocity_body_mps: DVec3,
    earth_rates_body_radps: DVec3,
) {
    let DVec3 { x: forward_mps, y: right_mps, z: down_mps } = velocity_body_mps;
    let chordwise_m2ps2 = forward_mps * forward_mps + down_mps * down_mps;
    let squared_m2ps2 = chordwise_m2ps2 + right_mps * right_mps;
    signals.airspeed_mps = squared_m2ps2.sqrt();
    signals.dynamic_pressure_pa = 0.5 * signals.density_kgpm3 * squared_m2ps2;
    signals.mach = signals.airspeed_mps / signals.sound_mps;
    let angle_scale = if signals.airspeed_mps < AT_REST_MPS { 0.0 } else { 1.0_f64.to_degrees() };
    signals.alpha_deg = atan2(down_mps, forward_mps) * angle_scale;
    signals.beta_deg = atan2(right_mps, chordwise_m2ps2.sqrt()) * angle_scale;
    signals.air_rates_radps = earth_rates_body_radps - DVec3::X * signals.air_roll_rate_radps;
}

/// Writes every signal that follows from `signals.body`. Turbulence rolls a wing of `span_m`.
pub(super) fn update_readings(signals: &mut Signals, environment: &FlightEnvironment, span_m: f64) {
    let body = signals.body;
    let body_from_ecef = DMat3::from_quat(body.ecef_from_body).transpose();
    let axes = update_position(signals, environment);
    update_attitude_and_track(signals, &body_from_ecef, axes);
    update_atmosphere(signals, environment);
    update_wind(signals, environment, body_from_ecef.row(0), axes, span_m);

    let velocity_body_mps = body_from_ecef * (body.velocity_ecef_mps - signals.wind_ecef_mps);
    let earth_rates_body_radps =
        body.inertial_rates_body_radps - body_from_ecef * environment.earth.rate_ecef_radps();
    update_air_data(signals, velocity_body_mps, earth_rates_body_radps);
    signals.equivalent_airspeed_mps = equivalent_airspeed_mps(signals.dynamic_pressure_pa);
}

/// Writes the latitude, the longitude and the heights. Returns north and east at the vehicle.
fn update_position(signals: &mut Signals, environment: &FlightEnvironment) -> LevelAxes {
    let position_ecef_m = signals.body.position_ecef_m;
    let vertical = environment.earth.vertical(position_ecef_m);
    let axes = LevelAxes::at(vertical.up_ecef);
    signals.up_ecef = vertical.up_ecef;
    signals.altitude_m = vertical.altitude_m;
    signals.altitude_msl_m = vertical.altitude_m - environment.geoid_height_m;
    signals.latitude_deg = atan2(vertical.up_ecef.z, axes.north.z).to_degrees();
    signals.longitude_deg = atan2(-axes.east.x, axes.east.y).to_degrees();

    let moved_m2 = position_ecef_m.distance_squared(signals.terrain_lookup_ecef_m);
    let allowed_m = TERRAIN_LOOKUP_SHARE * (vertical.altitude_m - signals.terrain_height_m);
    if moved_m2 > allowed_m * allowed_m {
        signals.terrain_lookup_ecef_m = position_ecef_m;
        signals.terrain_height_m = environment.terrain.height_m(vertical.up_ecef);
    }
    signals.height_m = vertical.altitude_m - signals.terrain_height_m;
    axes
}

fn update_attitude_and_track(signals: &mut Signals, body_from_ecef: &DMat3, axes: LevelAxes) {
    let level_part = |vector: DVec3| DVec2::new(vector.dot(axes.north), vector.dot(axes.east));
    let level_nose = level_part(body_from_ecef.row(0));
    let down_body = *body_from_ecef * -signals.up_ecef;
    signals.heading_deg = bearing_deg(level_nose);
    signals.pitch_deg = atan2(-down_body.x, level_nose.length()).to_degrees();
    signals.roll_deg = atan2(down_body.y, down_body.z).to_degrees();

    let level_mps = level_part(signals.body.velocity_ecef_mps);
    signals.ground_speed_mps = level_mps.length();
    let is_moving = signals.ground_speed_mps >= AT_REST_MPS;
    signals.track_deg = if is_moving { bearing_deg(level_mps) } else { signals.heading_deg };
    signals.vertical_speed_mps = signals.body.velocity_ecef_mps.dot(signals.up_ecef);
}

fn update_atmosphere(signals: &mut Signals, environment: &FlightEnvironment) {
    let air = environment.weather.atmosphere.at(signals.altitude_msl_m);
    signals.pressure_pa = air.pressure_pa;
    signals.density_kgpm3 = air.density_kgpm3;
    signals.sound_mps = air.sound_mps;
    signals.density_lapse_pm = air.density_lapse_pm;
}

fn update_wind(
    signals: &mut Signals,
    environment: &FlightEnvironment,
    nose_ecef: DVec3,
    axes: LevelAxes,
    span_m: f64,
) {
    signals.wind_ecef_mps = environment.wind_ecef_mps(signals.altitude_m, axes);
    signals.air_roll_rate_radps = 0.0;
    if let Some(dryden) = turbulence(signals, environment, span_m) {
        // The axes of the turbulence follow the nose, which unlike north has a meaning at the poles.
        let up = signals.up_ecef;
        let along = nose_ecef.reject_from_normalized(up).normalize_or(axes.north);
        let ecef_from_path = DMat3::from_cols(along, along.cross(up), -up);
        signals.wind_ecef_mps += ecef_from_path * dryden.velocity_mps(&signals.dryden_state);
        signals.air_roll_rate_radps = dryden.roll_rate_radps(&signals.dryden_state);
    }
}
