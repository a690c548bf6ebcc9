//! Whether a vehicle's values, as a snapshot gives them, are such as a flight can have left.

use glam::DMat3;
use libm::{atan2, hypot};

use crate::atmosphere::{Air, SEA_LEVEL_DENSITY_KGPM3, density_kgpm3, temperature_k};
use crate::balance::MIN_UNLOADED_SHARE;
use crate::earth::LevelAxes;
use crate::environment::FlightEnvironment;
use crate::rigid_body::is_physical_inertia;
use crate::signals::Signals;
use crate::values::{Handle, Layout};

/// This is far above rounding, and far below any edit that a person would make.
const TOLERANCE: f64 = 1e-3;
/// Below this speed, the angles of a velocity mean nothing.
const MIN_MOVING_MPS: f64 = 0.1;
/// No day is further than this from the standard's temperature.
const MAX_WARMING_K: f64 = 80.0;
/// No air has as much pressure as this, even 5 km under the sea.
const MAX_PRESSURE_PA: f64 = 300_000.0;
const MAX_DENSITY_LAPSE_PM: f64 = 1e-3;

/// The result of checking signals: the handle of the first that is implausible.
type Check = Result<(), Handle>;

/// The name of the first of a vehicle's values that cannot be as it is. A reading must agree with
/// the state that it is derived from, since the flight goes on from the state.
pub fn implausible_value<'a>(
    layout: &'a Layout,
    values: &[f64],
    environment: &FlightEnvironment,
) -> Option<&'a str> {
    let signals = Signals::of(values);
    if let Err(handle) = check_ranges(signals) {
        return layout.name_of(handle);
    }
    for inner in &layout.inner {
        if let Some(range) = &inner.plausible_range
            && !values[inner.indices.clone()].iter().all(|value| range.contains(value))
        {
            return Some(&inner.name);
        }
    }
    // An external model gives readings of its own.
    if signals.external != 0.0 {
        return None;
    }
    layout.name_of(check_readings(signals, environment).err()?)
}

fn ensure(handle: Handle, is_plausible: bool) -> Check {
    if is_plausible { Ok(()) } else { Err(handle) }
}

fn check_ranges(signals: &Signals) -> Check {
    let handles = &Signals::HANDLES;
    let is_flag = |value: f64| value == 0.0 || value == 1.0;
    ensure(handles.body, signals.body.is_credible())?;
    ensure(handles.dry_mass_kg, signals.dry_mass_kg > 0.0)?;
    let min_mass_kg = MIN_UNLOADED_SHARE * signals.dry_mass_kg;
    ensure(handles.mass_kg, signals.mass_kg + TOLERANCE >= min_mass_kg)?;
    ensure(handles.inertia_kgm2, is_physical_inertia(signals.inertia_kgm2, signals.products_kgm2))?;
    ensure(handles.placement, signals.placement >= 0.0)?;
    ensure(handles.random_draws, signals.random_draws >= 0.0)?;
    ensure(handles.gear_extension, signals.gear_extension >= 0.0)?;
    ensure(handles.engine_throttle, signals.engine_throttle >= -1.0)?;
    ensure(handles.crashed, is_flag(signals.crashed))?;
    ensure(handles.on_ground, is_flag(signals.on_ground))?;
    ensure(handles.is_guided, is_flag(signals.is_guided))?;
    ensure(handles.is_saturated, is_flag(signals.is_saturated))
}

fn check_equal(handle: Handle, stored: f64, derived: f64) -> Check {
    let differs = (stored - derived).abs() > TOLERANCE;
    ensure(handle, !differs)
}

/// Checks that two angles point the same way. `weight` is 0 where the angle means nothing.
fn check_angle(handle: Handle, stored_deg: f64, derived_rad: f64, weight: f64) -> Check {
    let error_deg = (stored_deg - derived_rad.to_degrees() + 180.0).rem_euclid(360.0) - 180.0;
    let differs = stored_deg.abs() > 360.0 || error_deg.abs() * weight.min(1.0) > TOLERANCE;
    ensure(handle, !differs)
}

/// The weight of an angle of a velocity that has this speed.
fn direction_weight(speed_mps: f64) -> f64 {
    (speed_mps - MIN_MOVING_MPS).max(0.0)
}

fn check_readings(signals: &Signals, environment: &FlightEnvironment) -> Check {
    let handles = &Signals::HANDLES;

    let vertical = environment.earth.vertical(signals.body.position_ecef_m);
    let up = vertical.up_ecef;
    let LevelAxes { north, east } = LevelAxes::at(up);
    let altitude_msl_m = vertical.altitude_m - environment.geoid_height_m;
    check_equal(handles.altitude_m, signals.altitude_m, vertical.altitude_m)?;
    check_angle(handles.latitude_deg, signals.latitude_deg, atan2(up.z, north.z), 1.0)?;
    check_angle(handles.longitude_deg, signals.longitude_deg, atan2(-east.x, east.y), north.z)?;
    check_equal(handles.altitude_msl_m, signals.altitude_msl_m, altitude_msl_m)?;
    let height_m = vertical.altitude_m - signals.terrain_height_m;
    check_equal(handles.height_m, signals.height_m, height_m)?;
    check_equal(handles.up_ecef, signals.up_ecef.distance(up), 0.0)?;

    let body_from_ecef = DMat3::from_quat(signals.body.ecef_from_body).transpose();
    let nose = body_from_ecef.row(0);
    let cos_pitch = hypot(nose.dot(north), nose.dot(east));
    let down_body = body_from_ecef * -up;
    let heading_rad = atan2(nose.dot(east), nose.dot(north));
    check_angle(handles.heading_deg, signals.heading_deg, heading_rad, cos_pitch)?;
    check_angle(handles.pitch_deg, signals.pitch_deg, atan2(-down_body.x, cos_pitch), 1.0)?;
    check_angle(handles.roll_deg, signals.roll_deg, atan2(down_body.y, down_body.z), cos_pitch)?;

    let velocity_mps = signals.body.velocity_ecef_mps;
    let ground_speed_mps = hypot(velocity_mps.dot(north), velocity_mps.dot(east));
    let track_rad = atan2(velocity_mps.dot(east), velocity_mps.dot(north));
    check_equal(handles.ground_speed_mps, signals.ground_speed_mps, ground_speed_mps)?;
    check_equal(handles.vertical_speed_mps, signals.vertical_speed_mps, velocity_mps.dot(up))?;
    let track_weight = direction_weight(ground_speed_mps);
    check_angle(handles.track_deg, signals.track_deg, track_rad, track_weight)?;

    check_air(signals, Air::at(altitude_msl_m))?;
    check_air_data(signals, body_from_ecef)
}

/// The air may be that of any day, since a wreck keeps the air of the day on which it fell.
fn check_air(signals: &Signals, standard: Air) -> Check {
    let handles = &Signals::HANDLES;
    let air_k = temperature_k(signals.sound_mps);
    let warming_k = air_k - temperature_k(standard.sound_mps);
    ensure(handles.sound_mps, signals.sound_mps > 0.0 && warming_k.abs() <= MAX_WARMING_K)?;
    ensure(handles.pressure_pa, (0.0..MAX_PRESSURE_PA).contains(&signals.pressure_pa))?;
    let derived_kgpm3 = density_kgpm3(signals.pressure_pa, air_k);
    check_equal(handles.density_kgpm3, signals.density_kgpm3, derived_kgpm3)?;
    let lapses_pm = 0.0..MAX_DENSITY_LAPSE_PM;
    ensure(handles.density_lapse_pm, lapses_pm.contains(&signals.density_lapse_pm))
}

fn check_air_data(signals: &Signals, body_from_ecef: DMat3) -> Check {
    let handles = &Signals::HANDLES;
    let velocity_mps = body_from_ecef * (signals.body.velocity_ecef_mps - signals.wind_ecef_mps);
    let airspeed_mps = velocity_mps.length();
    let chordwise_mps = hypot(velocity_mps.x, velocity_mps.z);
    let dynamic_pressure_pa = 0.5 * signals.density_kgpm3 * airspeed_mps * airspeed_mps;
    let equivalent_mps = (2.0 * dynamic_pressure_pa / SEA_LEVEL_DENSITY_KGPM3).sqrt();
    let alpha_rad = atan2(velocity_mps.z, velocity_mps.x);
    let beta_rad = atan2(velocity_mps.y, chordwise_mps);

    check_equal(handles.airspeed_mps, signals.airspeed_mps, airspeed_mps)?;
    check_equal(handles.equivalent_airspeed_mps, signals.equivalent_airspeed_mps, equivalent_mps)?;
    check_equal(handles.mach, signals.mach, airspeed_mps / signals.sound_mps)?;
    check_angle(handles.alpha_deg, signals.alpha_deg, alpha_rad, direction_weight(chordwise_mps))?;
    check_angle(handles.beta_deg, signals.beta_deg, beta_rad, direction_weight(airspeed_mps))?;
    check_equal(handles.dynamic_pressure_pa, signals.dynamic_pressure_pa, dynamic_pressure_pa)
}
