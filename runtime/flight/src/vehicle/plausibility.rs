//! Whether a vehicle's values, as a snapshot gives them, are such as a flight can have left.

use glam::{DMat3, DVec3};

use super::World;
use crate::atmosphere::{Air, SEA_LEVEL_DENSITY_KGPM3};
use crate::earth::north_and_east;
use crate::vehicle_type::is_physical;
use crate::{Signals, slot};

/// Far above rounding, and far below any edit that a person would make.
const TOLERANCE: f64 = 1e-3;

fn differs(stored: f64, derived: f64) -> bool {
    (stored - derived).abs() > TOLERANCE
}

/// Whether two angles in degrees point different ways. `weight` is 0 where the angle means nothing.
fn turned(stored_deg: f64, derived_rad: f64, weight: f64) -> bool {
    let apart_deg = (stored_deg - derived_rad.to_degrees() + 180.0).rem_euclid(360.0) - 180.0;
    stored_deg.abs() > 360.0 || apart_deg.abs() * weight.min(1.0) > TOLERANCE
}

impl Signals {
    /// The name of the first signal that cannot be as it is. A reading must agree with the state
    /// that it is read from, since it is the state that is flown on from.
    pub fn implausible(&self, world: &World) -> Option<&'static str> {
        // An outside model gives readings of its own.
        let inconsistent = || self.first_inconsistent(world).filter(|_| self.external == 0.0);
        let slot = self.first_out_of_range().or_else(inconsistent)?;
        let mut first_slots = Self::ALL.iter().scan(0, |next, signal| {
            let first = *next;
            *next += signal.width;
            Some((first, signal.name))
        });
        first_slots.find(|(first, _)| *first == slot).map(|(_, name)| name)
    }

    /// Its mass without its resources.
    pub fn dry_mass_kg(&self) -> f64 {
        self.dry_mass_kg
    }

    fn first_out_of_range(&self) -> Option<usize> {
        let is_share = |value: f64| (0.0..=1.0).contains(&value);
        let is_switch = |value: f64| value == 0.0 || value == 1.0;
        let checks = [
            (slot!(body), self.body.is_credible()),
            (slot!(dry_mass_kg), self.dry_mass_kg > 0.0),
            (slot!(mass_kg), self.mass_kg + TOLERANCE >= self.dry_mass_kg),
            (slot!(inertia_kgm2), is_physical(self.inertia_kgm2, self.products_kgm2)),
            (slot!(placement), self.placement >= 0.0),
            (slot!(draws), self.draws >= 0.0),
            (slot!(rotor_thrusts), self.rotor_thrusts.into_iter().all(is_share)),
            (slot!(reference_area_m2), self.reference_area_m2 >= 0.0),
            (slot!(reference_span_m), self.reference_span_m >= 0.0),
            (slot!(reference_chord_m), self.reference_chord_m >= 0.0),
            (slot!(gear_extension), self.gear_extension >= 0.0),
            (slot!(engine_throttle), self.engine_throttle >= -1.0),
            (slot!(crashed), is_switch(self.crashed)),
            (slot!(on_ground), is_switch(self.on_ground)),
            (slot!(is_guided), is_switch(self.is_guided)),
            (slot!(is_saturated), is_switch(self.is_saturated)),
        ];
        checks.into_iter().find(|(_, holds)| !holds).map(|(slot, _)| slot)
    }

    fn first_inconsistent(&self, world: &World) -> Option<usize> {
        let place = world.earth.vertical(self.body.position_ecef_m);
        let up = place.up_ecef;
        let (north, east) = north_and_east(up);
        let body_from_ecef = DMat3::from_quat(self.body.ecef_from_body).transpose();
        let nose = body_from_ecef.row(0);
        let level_nose = libm::hypot(nose.dot(north), nose.dot(east));
        let down = body_from_ecef * -up;

        let velocity = self.body.velocity_ecef_mps;
        let ground_speed_mps = libm::hypot(velocity.dot(north), velocity.dot(east));
        let through_air: DVec3 = body_from_ecef * (velocity - self.wind_ecef_mps);
        let airspeed_mps = through_air.length();
        let chordwise_mps = libm::hypot(through_air.x, through_air.z);
        let air = Air::at(place.altitude_m - world.geoid_height_m);
        let pressure_pa = 0.5 * air.density_kgpm3 * airspeed_mps * airspeed_mps;
        let equivalent_mps = (2.0 * pressure_pa / SEA_LEVEL_DENSITY_KGPM3).sqrt();
        // Below a walking pace the readings give no direction.
        let moving = |speed_mps: f64| (speed_mps - 0.1).max(0.0);

        let atan2 = libm::atan2;
        let faults = [
            (slot!(altitude_m), differs(self.altitude_m, place.altitude_m)),
            (slot!(latitude_deg), turned(self.latitude_deg, atan2(up.z, north.z), 1.0)),
            (slot!(longitude_deg), turned(self.longitude_deg, atan2(-east.x, east.y), north.z)),
            (
                slot!(altitude_msl_m),
                differs(self.altitude_msl_m, place.altitude_m - world.geoid_height_m),
            ),
            (slot!(height_m), differs(self.height_m, place.altitude_m - self.ground_m)),
            (slot!(up_ecef), differs(self.up_ecef.distance(up), 0.0)),
            (
                slot!(heading_deg),
                turned(self.heading_deg, atan2(nose.dot(east), nose.dot(north)), level_nose),
            ),
            (slot!(pitch_deg), turned(self.pitch_deg, atan2(-down.x, level_nose), 1.0)),
            (slot!(roll_deg), turned(self.roll_deg, atan2(down.y, down.z), level_nose)),
            (slot!(ground_speed_mps), differs(self.ground_speed_mps, ground_speed_mps)),
            (slot!(vertical_speed_mps), differs(self.vertical_speed_mps, velocity.dot(up))),
            (
                slot!(track_deg),
                turned(
                    self.track_deg,
                    atan2(velocity.dot(east), velocity.dot(north)),
                    moving(ground_speed_mps),
                ),
            ),
            (slot!(airspeed_mps), differs(self.airspeed_mps, airspeed_mps)),
            (slot!(equivalent_airspeed_mps), differs(self.equivalent_airspeed_mps, equivalent_mps)),
            (slot!(mach), differs(self.mach, airspeed_mps / air.sound_mps)),
            (
                slot!(alpha_deg),
                turned(self.alpha_deg, atan2(through_air.z, through_air.x), moving(chordwise_mps)),
            ),
            (
                slot!(beta_deg),
                turned(self.beta_deg, atan2(through_air.y, chordwise_mps), moving(airspeed_mps)),
            ),
            (slot!(pressure_pa), differs(self.pressure_pa, air.pressure_pa)),
            (slot!(density_kgpm3), differs(self.density_kgpm3, air.density_kgpm3)),
            (slot!(sound_mps), differs(self.sound_mps, air.sound_mps)),
            (slot!(thinning_pm), differs(self.thinning_pm, air.thinning_pm)),
            (slot!(dynamic_pressure_pa), differs(self.dynamic_pressure_pa, pressure_pa)),
        ];
        faults.into_iter().find(|(_, is_faulty)| *is_faulty).map(|(slot, _)| slot)
    }
}
