//! What another simulator last said of one of its entities, in the terms of IEEE 1278.1.

use std::io::Write;

use glam::DVec3;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::Text;
use crate::attitude::Euler;
use crate::entity::{EntityKind, EntityName, EntityState};
use crate::message::{Field, FieldType, Reader, WireError, Writer};
use crate::reckoning::Kinematics;

/// Site, application and entity.
pub type Address = [u16; 3];

/// The properties that travel as articulated parts, each with its unit.
pub const PARTS: [(&str, &str); 7] = [
    ("gear.extension", ""),
    ("surfaces.aileron_deg", "deg"),
    ("surfaces.elevator_deg", "deg"),
    ("surfaces.rudder_deg", "deg"),
    ("surfaces.flaps_deg", "deg"),
    ("turret.azimuth_deg", "deg"),
    ("turret.gun_deg", "deg"),
];

/// The gear's place in [`PARTS`].
pub const GEAR: usize = 0;
const TURRET: usize = 5;
/// In degrees a second, this is over 270 turns.
const MAX_PART_RATE: f32 = 1e5;

/// One report. Recordings hold these very bytes, so the layout is fixed.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Report {
    /// Where it was.
    pub position_ecef_m: [f64; 3],
    /// In Earth-centred axes; for algorithms 6 to 9, in its own.
    pub velocity_mps: [f32; 3],
    /// In the same axes.
    pub acceleration_mps2: [f32; 3],
    /// Psi, theta and phi, from Earth-centred axes.
    pub angles_rad: [f32; 3],
    /// Roll, pitch and yaw rates.
    pub rates_radps: [f32; 3],
    /// The values of [`PARTS`].
    pub parts: [f32; PARTS.len()],
    /// How long ago that was.
    pub age_s: f32,
    /// It is removed if no other report comes for this long.
    pub lifetime_s: f32,
    /// How long the move from the last report's path to this one's takes.
    pub smoothing_s: f32,
    /// SISO-REF-010's bits.
    pub appearance: u32,
    /// Who it is.
    pub address: Address,
    /// Kind, domain, country as two bytes with the high one first, category, subcategory, specific and extra.
    pub dis_type: [u8; 8],
    /// Printable ASCII.
    pub marking: Text<12>,
    /// Of dead reckoning, 1 to 9. Any other stands still.
    pub algorithm: u8,
    /// 1 is friendly, 2 opposing and 3 neutral.
    pub force: u8,
}

const _: () = assert!(size_of::<Report>() == 144);

/// How fast each of [`PARTS`] moves, in its own unit a second.
pub type PartRates = [f32; PARTS.len()];

/// A report of an entity whose parts are moving. Recordings hold these very bytes too.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct ArticulatedReport {
    /// All the rest.
    pub report: Report,
    /// As of the same moment.
    pub part_rates: PartRates,
    padding: u32,
}

const _: () = assert!(size_of::<ArticulatedReport>() == 176);

impl ArticulatedReport {
    /// Joins a report and its rates.
    pub fn new(report: Report, part_rates: PartRates) -> Self {
        Self { report, part_rates, padding: 0 }
    }

    /// Whether any part has a rate.
    pub fn has_moving_parts(&self) -> bool {
        self.part_rates != PartRates::default()
    }

    /// Whether all its numbers are such as can be.
    pub fn is_credible(&self) -> bool {
        self.report.is_credible() && self.part_rates.iter().all(|rate| rate.abs() < MAX_PART_RATE)
    }

    /// The values of [`PARTS`], this long after the report was true.
    pub fn parts_at(&self, time_s: f64) -> [f64; PARTS.len()] {
        let is_frozen = self.report.appearance & Report::FROZEN != 0;
        std::array::from_fn(|part| {
            let reported = f64::from(self.report.parts[part]);
            let rate = f64::from(self.part_rates[part]);
            if rate == 0.0 || is_frozen {
                return reported;
            }
            let reckoned = reported + rate * time_s;
            match part {
                GEAR => reckoned.clamp(0.0, 1.0),
                // Senders count a turn either from 0° or from -180°.
                TURRET if reported > 180.0 => reckoned.rem_euclid(360.0),
                TURRET => (reckoned + 180.0).rem_euclid(360.0) - 180.0,
                _ => reckoned.clamp(reported.min(-90.0), reported.max(90.0)),
            }
        })
    }
}

/// Whether SISO-REF-010 has this type as a helicopter or an autogyro.
pub fn is_helicopter(type_numbers: &[u16; 8]) -> bool {
    matches!(type_numbers, [1, 2, _, 20..=26 | 90..=93, ..])
}

/// A path from a report on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Path {
    start: Kinematics,
    curl_ecef_radps: DVec3,
}

impl Path {
    /// This long after the report was true.
    pub fn at(&self, time_s: f64) -> Kinematics {
        if self.curl_ecef_radps == DVec3::ZERO {
            self.start.after(time_s)
        } else {
            self.start.curled(self.curl_ecef_radps, time_s)
        }
    }

    /// At its start.
    pub fn speed_mps(&self) -> f64 {
        self.start.velocity_ecef_mps.length()
    }
}

impl Report {
    /// Where the two bits of damage are in the appearance.
    pub const DAMAGE_SHIFT: u32 = 3;
    /// In the appearance: it is not being moved.
    pub const FROZEN: u32 = 1 << 21;
    /// In the appearance: its engine runs.
    pub const POWERED: u32 = 1 << 22;
    /// In the appearance: it has left the exercise.
    pub const DEACTIVATED: u32 = 1 << 23;
    /// In an aircraft's appearance.
    pub const GEAR_DOWN: u32 = 1 << 25;

    /// All that it says, with the two vectors still in the axes in which they came.
    fn as_told(&self) -> Kinematics {
        let [yaw_rad, pitch_rad, roll_rad] = self.angles_rad.map(f64::from);
        Kinematics {
            ecef_from_body: Euler { yaw_rad, pitch_rad, roll_rad }.reference_from_body(),
            ..self.unturned()
        }
    }

    fn unturned(&self) -> Kinematics {
        let vector = |parts: [f32; 3]| DVec3::from(parts.map(f64::from));
        Kinematics {
            position_ecef_m: self.position_ecef_m.into(),
            velocity_ecef_mps: vector(self.velocity_mps),
            acceleration_ecef_mps2: vector(self.acceleration_mps2),
            ecef_from_body: Default::default(),
            body_rates_radps: vector(self.rates_radps),
        }
    }

    /// Whether all its numbers are such as can be.
    pub fn is_credible(&self) -> bool {
        self.unturned().is_credible()
            && self.parts.iter().chain(&self.angles_rad).all(|part| part.is_finite())
            && [self.age_s, self.lifetime_s, self.smoothing_s]
                .iter()
                .all(|s| (0.0..=3600.0).contains(s))
    }

    /// Where its algorithm takes it.
    pub fn path(&self) -> Path {
        let told = self.as_told();
        if self.appearance & Self::FROZEN != 0 || !(2..=9).contains(&self.algorithm) {
            return Path { start: told.at_rest(), ..Path::default() };
        }
        let used =
            |vector, by: [u8; 4]| if by.contains(&self.algorithm) { vector } else { DVec3::ZERO };
        let axes = if self.algorithm >= 6 { told.ecef_from_body } else { Default::default() };
        let start = Kinematics {
            velocity_ecef_mps: axes * told.velocity_ecef_mps,
            acceleration_ecef_mps2: axes * used(told.acceleration_ecef_mps2, [4, 5, 8, 9]),
            body_rates_radps: used(told.body_rates_radps, [3, 4, 7, 8]),
            ..told
        };
        Path { start, curl_ecef_radps: axes * used(told.body_rates_radps, [6, 7, 8, 9]) }
    }

    /// The seven numbers of its type, and a zero.
    pub fn type_numbers(&self) -> [u16; 8] {
        let [kind, domain, high, low, category, subcategory, specific, extra] =
            self.dis_type.map(u16::from);
        [kind, domain, high << 8 | low, category, subcategory, specific, extra, 0]
    }

    /// Writes all but the name and the motion into a record.
    pub fn describe(&self, entity: &mut EntityState) {
        let kind = match self.dis_type {
            _ if is_helicopter(&self.type_numbers()) => EntityKind::Multirotor,
            // A drone of which no more is said.
            [1, 2, _, _, 50, 0, ..] => EntityKind::Multirotor,
            [1, 2, ..] => EntityKind::FixedWing,
            [1, 1, ..] => EntityKind::GroundVehicle,
            [2, ..] => EntityKind::Ballistic,
            _ => EntityKind::Object,
        };
        let marking = Some(self.marking.as_str())
            .filter(|text| !text.is_empty() && !text.contains(char::is_control));
        entity.display_name = marking.map_or(entity.name, Text::clipped);
        (entity.kind, entity.dis_type) = (kind as u16, self.type_numbers());
        entity.damage = (self.appearance >> Self::DAMAGE_SHIFT & 3) as u16;
        entity.flags = if self.appearance & Self::FROZEN != 0 { EntityState::HALTED } else { 0 };
    }
}

/// `dis-SITE-APPLICATION-ENTITY`. This does not allocate.
pub fn name_of([site, application, entity]: Address) -> EntityName {
    let mut bytes = [0; 24];
    let _ = write!(&mut bytes[..], "dis-{site}-{application}-{entity}");
    Text::clipped(str::from_utf8(&bytes).unwrap_or_default())
}

/// The address in such a name.
pub fn address_in(name: &str) -> Option<Address> {
    let mut numbers = name.strip_prefix("dis-")?.split('-').map(|number| number.parse().ok());
    Some([numbers.next()??, numbers.next()??, numbers.next()??])
        .filter(|_| numbers.next().is_none())
}

/// As many records as fit in a message. They travel as one string of bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch<T, const MAX: usize> {
    count: usize,
    all: [T; MAX],
}

/// The reports of one message.
pub type Reports = Batch<Report, 13>;
/// The same, with the rates of their parts.
pub type ArticulatedReports = Batch<ArticulatedReport, 11>;

impl<T, const MAX: usize> Batch<T, MAX> {
    /// How many there is room for.
    pub const CAPACITY: usize = MAX;

    /// Those that it has.
    pub fn as_slice(&self) -> &[T] {
        &self.all[..self.count]
    }
}

/// It takes the first [`Batch::CAPACITY`].
impl<T: Copy + Default, const MAX: usize> FromIterator<T> for Batch<T, MAX> {
    fn from_iter<I: IntoIterator<Item = T>>(records: I) -> Self {
        let mut batch = Self { count: 0, all: [T::default(); MAX] };
        for record in records.into_iter().take(MAX) {
            batch.all[batch.count] = record;
            batch.count += 1;
        }
        batch
    }
}

impl<T, const MAX: usize> Field for Batch<T, MAX>
where
    T: Copy + Default + FromBytes + IntoBytes + Immutable,
{
    fn field_type() -> FieldType {
        FieldType::Bytes
    }

    fn write(&self, writer: &mut Writer<'_>) -> Result<(), WireError> {
        Ok(writer.0.bytes(self.as_slice().as_bytes()).map(drop)?)
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
        let bytes = reader.0.bytes()?;
        let batch: Self = bytes.chunks(size_of::<T>()).flat_map(T::read_from_bytes).collect();
        (size_of_val(batch.as_slice()) == bytes.len()).then_some(batch).ok_or(WireError::Malformed)
    }
}

#[cfg(test)]
mod tests {
    use glam::DQuat;

    use super::*;

    /// Against 20,000 small steps of what each algorithm's three letters say.
    #[test]
    fn each_algorithm_agrees_with_stepping_its_definition() {
        let names = ["FPW", "RPW", "RVW", "FVW", "FPB", "RPB", "RVB", "FVB"];
        for (algorithm, name) in (2..).zip(names) {
            let report = Report {
                position_ecef_m: [4e6, 1e6, -4.9e6],
                velocity_mps: [80.0, -5.0, 9.0],
                acceleration_mps2: [2.0, 3.0, -1.0],
                angles_rad: [2.0, -0.7, 0.4],
                rates_radps: [0.3, -0.1, 0.2],
                algorithm,
                ..Report::default()
            };
            let (told, step_s) = (report.as_told(), 4.0 / 20_000.0);
            let turned = |time_s| {
                told.ecef_from_body * DQuat::from_scaled_axis(told.body_rates_radps * time_s)
            };
            let velocity = |time_s: f64| {
                let own = told.velocity_ecef_mps
                    + told.acceleration_ecef_mps2 * time_s * f64::from(name.contains('V'));
                if name.ends_with('B') { turned(time_s) * own } else { own }
            };
            let moved: DVec3 =
                (0..20_000).map(|step| velocity((f64::from(step) + 0.5) * step_s) * step_s).sum();
            let found = report.path().at(4.0);
            assert!(found.position_ecef_m.distance(told.position_ecef_m + moved) < 1e-5, "{name}");
            assert!(found.velocity_ecef_mps.distance(velocity(4.0)) < 1e-9, "{name}");
            let acceleration = (velocity(4.0 + 1e-5) - velocity(4.0 - 1e-5)) / 2e-5;
            assert!(found.acceleration_ecef_mps2.distance(acceleration) < 1e-5, "{name}");
            let attitude = turned(if name.starts_with('R') { 4.0 } else { 0.0 });
            assert!(found.ecef_from_body.abs_diff_eq(attitude, 1e-12), "{name}");
            for still in
                [Report { algorithm: 1, ..report }, Report { appearance: Report::FROZEN, ..report }]
            {
                assert_eq!(still.path().at(4.0).position_ecef_m, told.position_ecef_m);
            }
        }
    }

    /// The numbers are those of SISO-REF-010's list "Platform-Air Category".
    #[test]
    fn every_category_of_helicopter_is_a_rotorcraft() {
        let is_rotorcraft = |&category: &u8| {
            let mut entity = EntityState::default();
            let dis_type = [1, 2, 0, 225, category, 1, 0, 0];
            Report { dis_type, ..Report::default() }.describe(&mut entity);
            entity.kind() == EntityKind::Multirotor
        };
        let found: Vec<_> = (0..=u8::MAX).filter(is_rotorcraft).collect();
        assert_eq!(found, [20, 21, 22, 23, 24, 25, 26, 90, 91, 92, 93]);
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

    #[test]
    fn name_and_address_go_both_ways() {
        assert_eq!(address_in(name_of([65535, 1, 65535]).as_str()), Some([65535, 1, 65535]));
        assert_eq!(["dis-1-2", "dis-1-2-3-4", "dis-1-2-x"].map(address_in), [None; 3]);
    }
}
