//! The object classes of entities, and their attributes.

use ironbird_world::entity::Damage;
use ironbird_world::remote::{GEAR, Report};
use zerocopy::byteorder::big_endian::{F32, U16, U32};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::records::{decode_address, encode_address, read};
use super::spatial;
use crate::exercise::{
    IgnoreReason, OutgoingState, PartReadings, PartRecord, check_address, marking,
};
use crate::hla::bridge::Values;

/// Every platform, munition and life form is one of these.
pub(in crate::hla) const PHYSICAL_ENTITY: &str = "HLAobjectRoot.BaseEntity.PhysicalEntity";
const MUNITION: &str = "HLAobjectRoot.BaseEntity.PhysicalEntity.Munition";
const GROUND_VEHICLE: &str = "HLAobjectRoot.BaseEntity.PhysicalEntity.Platform.GroundVehicle";
const AIRCRAFT: &str = "HLAobjectRoot.BaseEntity.PhysicalEntity.Platform.Aircraft";
const SURFACE_VESSEL: &str = "HLAobjectRoot.BaseEntity.PhysicalEntity.Platform.SurfaceVessel";
const SUBMERSIBLE: &str = "HLAobjectRoot.BaseEntity.PhysicalEntity.Platform.SubmersibleVessel";
const SPACECRAFT: &str = "HLAobjectRoot.BaseEntity.PhysicalEntity.Platform.Spacecraft";
pub(in crate::hla) const PUBLISHED_CLASSES: [&str; 7] =
    [PHYSICAL_ENTITY, MUNITION, GROUND_VEHICLE, AIRCRAFT, SURFACE_VESSEL, SUBMERSIBLE, SPACECRAFT];
/// The FOM's other classes of physical entity. By the standard, a subscription to a class covers those
/// below it. But OpenRTI passes a subscription on only to the publishers of that very class.
const UNPUBLISHED_CLASSES: [&str; 11] = [
    "HLAobjectRoot.BaseEntity.PhysicalEntity.Platform",
    "HLAobjectRoot.BaseEntity.PhysicalEntity.Platform.AmphibiousVehicle",
    "HLAobjectRoot.BaseEntity.PhysicalEntity.Platform.MultiDomainPlatform",
    "HLAobjectRoot.BaseEntity.PhysicalEntity.Lifeform",
    "HLAobjectRoot.BaseEntity.PhysicalEntity.Lifeform.Human",
    "HLAobjectRoot.BaseEntity.PhysicalEntity.Lifeform.NonHuman",
    "HLAobjectRoot.BaseEntity.PhysicalEntity.CulturalFeature",
    "HLAobjectRoot.BaseEntity.PhysicalEntity.Expendables",
    "HLAobjectRoot.BaseEntity.PhysicalEntity.Radio",
    "HLAobjectRoot.BaseEntity.PhysicalEntity.Sensor",
    "HLAobjectRoot.BaseEntity.PhysicalEntity.Supplies",
];

pub(in crate::hla) fn subscribed_classes() -> impl Iterator<Item = &'static str> {
    PUBLISHED_CLASSES.into_iter().chain(UNPUBLISHED_CLASSES)
}

pub(in crate::hla) const IDENTIFIER: &str = "EntityIdentifier";
pub(in crate::hla) const SPATIAL: &str = "Spatial";
pub(in crate::hla) const PARTS: &str = "ArticulatedParametersArray";
const TYPE: &str = "EntityType";
const MARKING: &str = "Marking";
const FORCE: &str = "ForceIdentifier";
const DAMAGE: &str = "DamageState";
const POWER: &str = "PowerPlantOn";
const SMOKE: &str = "SmokePlumePresent";
const FLAMES: &str = "FlamesPresent";
pub(in crate::hla) const ATTRIBUTES: &[&str] =
    &[IDENTIFIER, SPATIAL, PARTS, TYPE, MARKING, FORCE, DAMAGE, POWER, SMOKE, FLAMES];

const ASCII_ENCODING: u8 = 1;
/// This is the variant of an articulated part. The other one is an attached part, of the same length.
const ARTICULATED_VARIANT: u32 = 0;

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
struct ArticulatedParameter {
    change_count: u8,
    padding: u8,
    attached_to: U16,
    variant: U32,
    class: U32,
    metric: U32,
    value: F32,
}

/// The class follows from the kind and the domain of SISO-REF-010 with which a type starts.
pub(in crate::hla) fn class_of(report: &Report) -> &'static str {
    match report.dis_type {
        [1, 1, ..] => GROUND_VEHICLE,
        [1, 2, ..] => AIRCRAFT,
        [1, 3, ..] => SURFACE_VESSEL,
        [1, 4, ..] => SUBMERSIBLE,
        [1, 5, ..] => SPACECRAFT,
        [2, ..] => MUNITION,
        _ => PHYSICAL_ENTITY,
    }
}

/// Encodes every one of [`ATTRIBUTES`], except the parts of an entity that has none.
pub(in crate::hla) fn encode(state: &OutgoingState) -> Values {
    let report = &state.report;
    let flag = |bit: u32| vec![u8::from(report.appearance & bit != 0)];
    let mut values = Values::new();
    values.insert(IDENTIFIER.into(), encode_address(report.address));
    values.insert(SPATIAL.into(), spatial::encode(report));
    values.insert(TYPE.into(), report.dis_type.into());
    let marking_bytes = format!("{:\0<11}", report.marking).into_bytes();
    values.insert(MARKING.into(), [&[ASCII_ENCODING], &marking_bytes[..]].concat());
    values.insert(FORCE.into(), vec![report.force]);
    values.insert(DAMAGE.into(), report.damage_bits().to_be_bytes().into());
    values.insert(POWER.into(), flag(Report::POWERED));
    values.insert(SMOKE.into(), flag(Report::SMOKING));
    values.insert(FLAMES.into(), flag(Report::FLAMING));
    let parts: Vec<_> = PartRecord::all_of(&state.parts).map(encode_part).collect();
    if !parts.is_empty() {
        values.insert(PARTS.into(), parts.as_bytes().into());
    }
    values
}

fn encode_part(record: PartRecord) -> ArticulatedParameter {
    ArticulatedParameter {
        change_count: record.change_count,
        variant: ARTICULATED_VARIANT.into(),
        class: record.class.into(),
        metric: record.metric.into(),
        value: record.value.into(),
        ..ArticulatedParameter::new_zeroed()
    }
}

fn decode_parts(bytes: &[u8]) -> Result<PartReadings, IgnoreReason> {
    let parameters =
        <[ArticulatedParameter]>::ref_from_bytes(bytes).map_err(|_| IgnoreReason::WrongLength)?;
    let parts: PartReadings = parameters
        .iter()
        .filter(|parameter| parameter.variant == ARTICULATED_VARIANT)
        .map(|parameter| PartRecord {
            class: parameter.class.get(),
            metric: parameter.metric.get(),
            value: parameter.value.get(),
            change_count: parameter.change_count,
        })
        .collect();
    parts.check()?;
    Ok(parts)
}

/// All that a remote object's attributes have said of it so far.
#[derive(Clone, Default)]
pub(in crate::hla) struct Attributes {
    pub(in crate::hla) report: Report,
    pub(in crate::hla) parts: PartReadings,
}

impl Attributes {
    /// Takes one attribute. If that is refused, nothing changes.
    pub(in crate::hla) fn take(&mut self, name: &str, bytes: &[u8]) -> Result<(), IgnoreReason> {
        match name {
            SPATIAL => self.report = spatial::decode(bytes, &self.report)?,
            PARTS => {
                self.parts = decode_parts(bytes)?;
                // The RPR FOM has no attribute for this bit of DIS's appearance.
                let is_gear_down = self.parts.values[GEAR].is_some_and(|extension| extension > 0.5);
                self.set_flag(Report::GEAR_DOWN, is_gear_down);
            }
            IDENTIFIER => {
                let address = decode_address(bytes)?;
                check_address(address)?;
                self.report.address = address;
            }
            TYPE => self.report.dis_type = read(bytes)?,
            MARKING => {
                let [_encoding, characters @ ..] = read::<[u8; 12]>(bytes)?;
                self.report.marking = marking(characters.into_iter().map(char::from));
            }
            FORCE => self.report.force = read(bytes)?,
            DAMAGE => {
                let damage = read::<U32>(bytes)?.get();
                if damage > Damage::Destroyed as u32 {
                    return Err(IgnoreReason::Absurd);
                }
                self.report.appearance ^=
                    (self.report.damage_bits() ^ damage) << Report::DAMAGE_SHIFT;
            }
            POWER => self.set_flag(Report::POWERED, read::<u8>(bytes)? != 0),
            SMOKE => self.set_flag(Report::SMOKING, read::<u8>(bytes)? != 0),
            FLAMES => self.set_flag(Report::FLAMING, read::<u8>(bytes)? != 0),
            _ => return Err(IgnoreReason::UnknownType),
        }
        Ok(())
    }

    fn set_flag(&mut self, bit: u32, is_on: bool) {
        self.report.appearance &= !bit;
        if is_on {
            self.report.appearance |= bit;
        }
    }
}
