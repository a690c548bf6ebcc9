//! A report: what another simulator last said about one of its entities.

use glam::{DQuat, DVec3};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::articulation::{PARTS, PartRates, limit_to_travel};
use super::identity::Address;
use crate::attitude::Euler;
use crate::entity::{EntityKind, EntityState};
use crate::reckoning::Kinematics;
use crate::text::Text;

/// No part moves this fast. In degrees per second, it is over 270 turns.
const MAX_PART_RATE: f32 = 1e5;
/// No lifetime or smoothing time of a report is longer than this.
const MAX_DURATION_S: f32 = 3600.0;
/// The appearance has two bits of damage.
const DAMAGE_MASK: u32 = 0b11;

// These are SISO-REF-010's numbers for kinds of entity, for domains and for a category.
const PLATFORM: u16 = 1;
const MUNITION: u16 = 2;
const LAND: u16 = 1;
const AIR: u16 = 2;
const UNMANNED: u16 = 50;

/// The state of one remote entity. Recordings hold these very bytes, so the layout is fixed.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Report {
    /// Where the entity was.
    pub position_ecef_m: [f64; 3],
    /// The velocity in Earth-centred axes, or in body axes for algorithms 6 to 9.
    pub velocity_mps: [f32; 3],
    /// The acceleration, in the same axes as the velocity.
    pub acceleration_mps2: [f32; 3],
    /// The Euler angles psi, theta and phi, from Earth-centred axes.
    pub angles_rad: [f32; 3],
    /// The roll, pitch and yaw rates.
    pub rates_radps: [f32; 3],
    /// The values of [`PARTS`].
    pub parts: [f32; PARTS.len()],
    /// How long ago the entity was in this state.
    pub age_s: f32,
    /// The entity is removed if no other report comes for this long.
    pub lifetime_s: f32,
    /// How long the entity takes to move from the last report's trajectory to this one's.
    pub smoothing_s: f32,
    /// The appearance bits of SISO-REF-010.
    pub appearance: u32,
    /// The entity's address in the exercise.
    pub address: Address,
    /// The entity's kind, domain, country (two bytes, the high one first), category, subcategory,
    /// specific and extra.
    pub dis_type: [u8; 8],
    /// The entity's marking, in printable ASCII.
    pub marking: Text<12>,
    /// The dead-reckoning algorithm, from 1 to 9. With any other the entity stands still.
    pub algorithm: u8,
    /// The entity's side: 1 is friendly, 2 opposing and 3 neutral.
    pub force: u8,
}

const _: () = assert!(size_of::<Report>() == 144);

impl Report {
    /// No report is older than this. It is over a week, because an HLA federate need never repeat a
    /// state that is still true.
    pub const MAX_AGE_S: f32 = 1e6;
    /// The position of the two bits of damage in the appearance.
    pub const DAMAGE_SHIFT: u32 = 3;
    /// This appearance bit says that smoke rises from the entity.
    pub const SMOKING: u32 = 1 << 5;
    /// This appearance bit says that the entity is on fire.
    pub const FLAMING: u32 = 1 << 15;
    /// This appearance bit says that the entity is not being moved.
    pub const FROZEN: u32 = 1 << 21;
    /// This appearance bit says that the entity's engine runs.
    pub const POWERED: u32 = 1 << 22;
    /// This appearance bit says that the entity has left the exercise.
    pub const DEACTIVATED: u32 = 1 << 23;
    /// This appearance bit says that an aircraft's landing gear is down.
    pub const GEAR_DOWN: u32 = 1 << 25;

    /// Whether the entity's owner says that it is not being moved.
    #[inline]
    pub fn is_frozen(&self) -> bool {
        self.appearance & Self::FROZEN != 0
    }

    /// Returns the two bits of damage, which are the discriminant of a
    /// [`Damage`](crate::entity::Damage).
    #[inline]
    pub fn damage_bits(&self) -> u32 {
        (self.appearance >> Self::DAMAGE_SHIFT) & DAMAGE_MASK
    }

    /// Returns the reported motion. The velocity and the acceleration are still in the axes in
    /// which they came, which may be the body's.
    pub(super) fn reported_motion(&self) -> Kinematics {
        let [yaw_rad, pitch_rad, roll_rad] = self.angles_rad.map(f64::from);
        Kinematics {
            ecef_from_body: Euler { yaw_rad, pitch_rad, roll_rad }.reference_from_body(),
            ..self.motion_without_attitude()
        }
    }

    /// Leaves out the attitude, which costs trigonometry that a plausibility check does not need.
    fn motion_without_attitude(&self) -> Kinematics {
        let widen = |vector: [f32; 3]| DVec3::from(vector.map(f64::from));
        Kinematics {
            position_ecef_m: self.position_ecef_m.into(),
            velocity_ecef_mps: widen(self.velocity_mps),
            acceleration_ecef_mps2: widen(self.acceleration_mps2),
            ecef_from_body: DQuat::IDENTITY,
            body_rates_radps: widen(self.rates_radps),
        }
    }

    /// Whether a real entity could have all of the report's numbers.
    pub fn is_plausible(&self) -> bool {
        let durations_s = [self.lifetime_s, self.smoothing_s];
        self.motion_without_attitude().is_plausible()
            && self.parts.iter().chain(&self.angles_rad).all(|value| value.is_finite())
            && (0.0..=Self::MAX_AGE_S).contains(&self.age_s)
            && durations_s.iter().all(|duration_s| (0.0..=MAX_DURATION_S).contains(duration_s))
    }

    /// Returns the entity's type as [`EntityState::dis_type`] has it: seven numbers and a zero.
    pub fn type_numbers(&self) -> [u16; 8] {
        let [kind, domain, country_high, country_low, category, subcategory, specific, extra] =
            self.dis_type.map(u16::from);
        let country = (country_high << 8) | country_low;
        [kind, domain, country, category, subcategory, specific, extra, 0]
    }

    /// Writes the display name, kind, type, damage and flags into `entity`. Its name must already
    /// be set, because that is the display name of an entity with no usable marking.
    pub fn describe(&self, entity: &mut EntityState) {
        let marking = self.marking.as_str();
        let is_marking_usable = !marking.is_empty() && !marking.contains(char::is_control);
        entity.display_name = if is_marking_usable { Text::clipped(marking) } else { entity.name };
        entity.dis_type = self.type_numbers();
        entity.kind = entity_kind(&entity.dis_type) as u16;
        entity.damage = self.damage_bits() as u16;
        entity.flags = if self.is_frozen() { EntityState::HALTED } else { 0 };
    }
}

/// Whether SISO-REF-010 has this type as a helicopter or an autogyro.
pub fn is_helicopter(type_numbers: &[u16; 8]) -> bool {
    matches!(type_numbers, [PLATFORM, AIR, _, 20..=26 | 90..=93, ..])
}

/// Returns the kind of entity that is nearest to a type of SISO-REF-010.
fn entity_kind(type_numbers: &[u16; 8]) -> EntityKind {
    match type_numbers {
        _ if is_helicopter(type_numbers) => EntityKind::Multirotor,
        // An unmanned aircraft with no subcategory is taken to be a multirotor.
        [PLATFORM, AIR, _, UNMANNED, 0, ..] => EntityKind::Multirotor,
        [PLATFORM, AIR, ..] => EntityKind::FixedWing,
        [PLATFORM, LAND, ..] => EntityKind::GroundVehicle,
        [MUNITION, ..] => EntityKind::Ballistic,
        _ => EntityKind::Object,
    }
}

/// A report of an entity whose parts are moving. Recordings hold these very bytes too.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct ArticulatedReport {
    /// The entity's state, with the positions of its parts.
    pub report: Report,
    /// How fast the parts were moving at the moment of the report.
    pub part_rates: PartRates,
    padding: u32,
}

const _: () = assert!(size_of::<ArticulatedReport>() == 176);

impl ArticulatedReport {
    /// Joins a report and the rates of its parts.
    pub fn new(report: Report, part_rates: PartRates) -> Self {
        Self { report, part_rates, padding: 0 }
    }

    /// Whether any part has a rate.
    pub fn has_moving_parts(&self) -> bool {
        self.part_rates != PartRates::default()
    }

    /// Whether a real entity could have all of the report's numbers and rates.
    pub fn is_plausible(&self) -> bool {
        self.report.is_plausible() && Self::are_plausible_rates(&self.part_rates)
    }

    /// Whether real parts could move at these rates.
    pub fn are_plausible_rates(part_rates: &PartRates) -> bool {
        part_rates.iter().all(|rate| rate.abs() < MAX_PART_RATE)
    }

    /// Returns the values of [`PARTS`], `time_s` after the report was true.
    pub fn parts_at(&self, time_s: f64) -> [f64; PARTS.len()] {
        let is_frozen = self.report.is_frozen();
        std::array::from_fn(|index| {
            let reported = f64::from(self.report.parts[index]);
            let rate = f64::from(self.part_rates[index]);
            if rate == 0.0 || is_frozen {
                return reported;
            }
            limit_to_travel(index, reported, reported + rate * time_s)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind_of_air_platform(category: u8) -> EntityKind {
        let mut entity = EntityState::default();
        let dis_type = [1, 2, 0, 225, category, 1, 0, 0];
        Report { dis_type, ..Report::default() }.describe(&mut entity);
        entity.kind()
    }

    /// The numbers are those of SISO-REF-010's list "Platform-Air Category".
    #[test]
    fn every_category_of_helicopter_is_a_rotorcraft() {
        let rotorcraft: Vec<_> = (0..=u8::MAX)
            .filter(|&category| kind_of_air_platform(category) == EntityKind::Multirotor)
            .collect();
        assert_eq!(rotorcraft, [20, 21, 22, 23, 24, 25, 26, 90, 91, 92, 93]);
    }

    #[test]
    fn parts_stop_at_their_ends_and_a_turret_goes_round() {
        let report = Report { parts: [0.5, 0.0, 0.0, 0.0, 7.0, 170.0, 80.0], ..Report::default() };
        let rates = [0.25, 0.0, -2.0, 0.0, 0.0, 10.0, 5.0];
        let moving = ArticulatedReport::new(report, rates);
        assert_eq!(moving.parts_at(0.5), [0.625, 0.0, -1.0, 0.0, 7.0, 175.0, 82.5]);
        assert_eq!(moving.parts_at(4.0), [1.0, 0.0, -8.0, 0.0, 7.0, -150.0, 90.0]);
        let frozen = ArticulatedReport::new(Report { appearance: Report::FROZEN, ..report }, rates);
        assert_eq!(frozen.parts_at(4.0), report.parts.map(f64::from));
    }
}
