//! Translates between shots and the bus's `Fire` and `Detonation` messages.

use glam::DVec3;
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Detonation, Fire, Packet};
use ironbird_world::reckoning::Kinematics;

use super::counts::IgnoreReason;
use super::settings::{MunitionType, Settings};

/// The type of a munition of which nothing more is known.
pub(crate) const GENERIC_MUNITION: MunitionType = [2, 0, 0, 0, 0, 0, 0];
/// The country is the only number of a type that does not have to fit in a byte.
const COUNTRY_INDEX: usize = 2;
/// This is SISO-REF-010's plain detonation.
pub(crate) const DEFAULT_DETONATION_RESULT: u8 = 5;

/// The firing of a munition, or its detonation.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Shot {
    /// A firing and its detonation have the same number.
    pub(crate) event_number: u16,
    pub(crate) munition: MunitionType,
    pub(crate) quantity: u16,
    pub(crate) position_ecef_m: DVec3,
    pub(crate) velocity_ecef_mps: DVec3,
    /// Only a detonation has a result.
    pub(crate) detonation_result: Option<u8>,
}

/// A shot as the bus has it: the fields that both of its messages have, and a detonation's result.
pub(super) struct ShotMessage {
    pub(super) fire: Fire,
    pub(super) detonation_result: Option<u8>,
}

/// Finds a munition's type from its name in the scenario, or from its numbers joined by colons.
pub(super) fn munition_type(settings: &Settings, name: &str) -> Option<MunitionType> {
    if let Some(&munition) = settings.munitions.get(name) {
        return Some(munition);
    }
    let mut numbers = Vec::new();
    for (index, text) in name.split(':').enumerate() {
        let number: u16 = text.parse().ok()?;
        if index != COUNTRY_INDEX && number > u8::MAX.into() {
            return None;
        }
        numbers.push(number);
    }
    numbers.try_into().ok()
}

/// The inverse of [`munition_type`].
fn munition_name(settings: &Settings, munition: MunitionType) -> String {
    match settings.munitions.iter().find(|&(_, &named)| named == munition) {
        Some((name, _)) => name.clone(),
        None => munition.map(|number| number.to_string()).join(":"),
    }
}

impl ShotMessage {
    /// Returns `None` unless the packet is a `Fire` or a `Detonation`.
    pub(super) fn decode(packet: &Packet<'_>) -> Option<Self> {
        let Ok(detonation) = packet.decode::<Detonation>() else {
            return Some(Self { fire: packet.decode().ok()?, detonation_result: None });
        };
        let fire = Fire {
            entity: detonation.entity,
            target: detonation.target,
            munition: detonation.munition,
            quantity: detonation.quantity,
            velocity_ecef_mps: detonation.velocity_ecef_mps,
            position_ecef_m: Some(detonation.position_ecef_m),
            event: detonation.event,
        };
        let result = detonation.result.unwrap_or(DEFAULT_DETONATION_RESULT);
        Some(Self { fire, detonation_result: Some(result) })
    }

    /// Makes the shot. `default_event_number` is used if the message has no number of its own.
    pub(super) fn to_shot(
        &self,
        munition: MunitionType,
        position_ecef_m: DVec3,
        default_event_number: u16,
    ) -> Shot {
        Shot {
            event_number: self.fire.event.unwrap_or(default_event_number),
            munition,
            quantity: self.fire.quantity.unwrap_or(1).try_into().unwrap_or(u16::MAX),
            position_ecef_m,
            velocity_ecef_mps: self.fire.velocity_ecef_mps.unwrap_or_default(),
            detonation_result: self.detonation_result,
        }
    }
}

impl Shot {
    /// Refuses a shot whose place or speed is impossible.
    pub(crate) fn check(&self) -> Result<(), IgnoreReason> {
        let Self { position_ecef_m, velocity_ecef_mps, .. } = *self;
        if !position_ecef_m.is_finite() || !velocity_ecef_mps.is_finite() {
            return Err(IgnoreReason::NotFinite);
        }
        let motion = Kinematics { position_ecef_m, velocity_ecef_mps, ..Kinematics::default() };
        if !motion.is_plausible() {
            return Err(IgnoreReason::Absurd);
        }
        Ok(())
    }

    pub(super) fn to_fire(
        &self,
        settings: &Settings,
        entity: EntityId,
        target: Option<EntityId>,
    ) -> Fire {
        Fire {
            entity,
            target,
            munition: Text::clipped(&munition_name(settings, self.munition)),
            quantity: Some(self.quantity.into()),
            velocity_ecef_mps: Some(self.velocity_ecef_mps),
            position_ecef_m: Some(self.position_ecef_m),
            event: Some(self.event_number),
        }
    }

    pub(super) fn to_detonation(
        &self,
        settings: &Settings,
        entity: EntityId,
        target: Option<EntityId>,
    ) -> Detonation {
        let fire = self.to_fire(settings, entity, target);
        Detonation {
            entity,
            target,
            munition: fire.munition,
            quantity: fire.quantity,
            velocity_ecef_mps: fire.velocity_ecef_mps,
            position_ecef_m: self.position_ecef_m,
            event: fire.event,
            result: self.detonation_result,
        }
    }
}
