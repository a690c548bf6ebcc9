//! An entity's state as it is received and as it is sent, whatever the protocol.

use ironbird_world::Text;
use ironbird_world::attitude::Euler;
use ironbird_world::entity::EntityState;
use ironbird_world::remote::{Address, ArticulatedReport, PARTS, Report};

use super::counts::IgnoreReason;
use super::event::NO_ADDRESS;
use super::timestamp::Timestamp;

/// This dead-reckoning algorithm uses velocity, acceleration and rotation, in Earth-centred axes.
const RVW_ALGORITHM: u8 = 4;
const MAX_MARKING_CHARACTERS: usize = 11;
/// The kind and the domain with which an aircraft's type starts.
pub(super) const AIR_PLATFORM: [u8; 2] = [1, 2];

/// What an update says of each of [`PARTS`].
#[derive(Clone, Debug, Default)]
pub(crate) struct PartReadings {
    pub(crate) values: [Option<f32>; PARTS.len()],
    pub(crate) rates: [Option<f32>; PARTS.len()],
}

impl PartReadings {
    /// Refuses numbers that no part can have.
    pub(crate) fn check(&self) -> Result<(), IgnoreReason> {
        if !self.values.iter().chain(&self.rates).flatten().all(|number| number.is_finite()) {
            return Err(IgnoreReason::NotFinite);
        }
        if !ArticulatedReport::are_plausible_rates(&self.rates.map(Option::unwrap_or_default)) {
            return Err(IgnoreReason::Absurd);
        }
        Ok(())
    }

    /// The readings as they are `time_s` later, or earlier if that is negative.
    pub(crate) fn after(&self, time_s: f64) -> Self {
        let value_of = |part: usize| {
            Some(self.values[part]? + self.rates[part].unwrap_or(0.0) * time_s as f32)
        };
        Self { values: std::array::from_fn(value_of), rates: self.rates }
    }
}

/// Refuses a report whose motion no entity can have.
pub(crate) fn check_motion(report: &Report) -> Result<(), IgnoreReason> {
    let vectors =
        [report.velocity_mps, report.acceleration_mps2, report.angles_rad, report.rates_radps];
    let is_finite = report.position_ecef_m.iter().all(|number| number.is_finite())
        && vectors.as_flattened().iter().all(|number| number.is_finite());
    if !is_finite {
        return Err(IgnoreReason::NotFinite);
    }
    if !report.is_plausible() {
        return Err(IgnoreReason::Absurd);
    }
    Ok(())
}

/// Refuses an address that does not name one entity. With 65535 in it, it stands for many.
pub(crate) fn check_address(address: Address) -> Result<(), IgnoreReason> {
    let numbers = [address.site, address.application, address.entity];
    if address == NO_ADDRESS || numbers.contains(&u16::MAX) {
        return Err(IgnoreReason::Absurd);
    }
    Ok(())
}

/// The state of a remote entity, as one packet has it.
#[derive(Clone, Debug)]
pub(crate) struct EntityUpdate {
    pub(crate) timestamp: Timestamp,
    pub(crate) report: Report,
    pub(crate) parts: PartReadings,
    /// A partial update's report has only the address, position, velocity, angles and appearance.
    pub(crate) is_partial: bool,
    /// The sender may send an entity at rest as seldom as once a minute.
    pub(crate) has_slow_heartbeat: bool,
}

/// One articulated part of a local entity.
#[derive(Clone, Copy)]
pub(crate) struct PartState {
    pub(crate) value: f32,
    /// How often the value that was published has changed. The count wraps.
    pub(crate) change_count: u8,
}

/// The state of each of [`PARTS`] that a local entity has.
pub(crate) type PartStates = [Option<PartState>; PARTS.len()];

/// The state of a local entity, as it is published.
#[derive(Clone, Copy)]
pub(crate) struct OutgoingState {
    pub(crate) report: Report,
    pub(crate) parts: PartStates,
}

/// Makes a marking of the characters before the first zero, with `?` for any that is not printable
/// ASCII.
pub(crate) fn marking(characters: impl Iterator<Item = char>) -> Text<12> {
    let text: String = characters
        .take(MAX_MARKING_CHARACTERS)
        .take_while(|&c| c != '\0')
        .map(|c| if c == ' ' || c.is_ascii_graphic() { c } else { '?' })
        .collect();
    Text::clipped(text.trim_end())
}

/// Reports an entity's motion and type. The caller adds its address, marking, force and appearance.
pub(crate) fn motion_report(entity: &EntityState) -> Report {
    let to_f32 = |vector: [f64; 3]| vector.map(|component| component as f32);
    let Euler { yaw_rad, pitch_rad, roll_rad } = Euler::of(entity.attitude());
    let [kind, domain, country, category, subcategory, specific, extra, _] = entity.dis_type;
    let [country_high, country_low] = country.to_be_bytes();
    Report {
        position_ecef_m: entity.position_ecef_m,
        velocity_mps: to_f32(entity.velocity_ecef_mps),
        acceleration_mps2: to_f32(entity.acceleration_ecef_mps2),
        angles_rad: to_f32([yaw_rad, pitch_rad, roll_rad]),
        rates_radps: to_f32(entity.body_rates_radps),
        dis_type: [
            kind as u8,
            domain as u8,
            country_high,
            country_low,
            category as u8,
            subcategory as u8,
            specific as u8,
            extra as u8,
        ],
        algorithm: RVW_ALGORITHM,
        ..Report::default()
    }
}
