//! Fire and Detonation PDUs as messages, and back. A detonation is a shot with a result.

use glam::DVec3;
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Detonation, Fire, Packet};

use super::Config;
use super::content::Shot;

/// A munition of which nothing more is known.
const SOME_MUNITION: [u16; 7] = [2, 0, 0, 0, 0, 0, 0];
/// SISO-REF-010's plain detonation.
const USUAL_RESULT: u8 = 5;

/// By its name in the scenario, or by its numbers.
pub(super) fn munition(config: &Config, name: &str) -> Option<[u16; 7]> {
    let number =
        |(place, text): (usize, &str)| text.parse().ok().filter(|&own| own < 256 || place == 2);
    let numbers =
        || name.split(':').enumerate().map(number).collect::<Option<Vec<_>>>()?.try_into().ok();
    config.munitions.get(name).copied().or_else(numbers)
}

/// What both messages say, and a detonation's result.
pub(super) fn in_message(packet: &Packet<'_>) -> Option<(Fire, Option<u8>)> {
    let Ok(own) = packet.decode::<Detonation>() else { return Some((packet.decode().ok()?, None)) };
    let fire = Fire {
        entity: own.entity,
        target: own.target,
        munition: own.munition,
        quantity: own.quantity,
        velocity_ecef_mps: own.velocity_ecef_mps,
        position_ecef_m: Some(own.position_ecef_m),
        event: own.event,
    };
    Some((fire, own.result.or(Some(USUAL_RESULT))))
}

impl Shot {
    /// `event` is for one that has no number.
    pub(super) fn of(
        config: &Config,
        fire: &Fire,
        result: Option<u8>,
        position_ecef_m: DVec3,
        event: u16,
    ) -> Self {
        Self {
            event: fire.event.unwrap_or(event),
            munition: munition(config, fire.munition.as_str()).unwrap_or(SOME_MUNITION),
            quantity: fire.quantity.unwrap_or(1).try_into().unwrap_or(u16::MAX),
            position_ecef_m,
            velocity_ecef_mps: fire.velocity_ecef_mps.unwrap_or_default(),
            result,
        }
    }

    pub(super) fn fire(&self, config: &Config, entity: EntityId, target: Option<EntityId>) -> Fire {
        let named = config.munitions.iter().find(|own| *own.1 == self.munition);
        let numbers = || self.munition.map(|number| number.to_string()).join(":");
        Fire {
            entity,
            target,
            munition: Text::clipped(&named.map_or_else(numbers, |own| own.0.clone())),
            quantity: Some(self.quantity.into()),
            velocity_ecef_mps: Some(self.velocity_ecef_mps),
            position_ecef_m: Some(self.position_ecef_m),
            event: Some(self.event),
        }
    }

    /// If it is one; `fire` is [`Self::fire`]'s.
    pub(super) fn detonation(&self, fire: &Fire) -> Option<Detonation> {
        let Fire { entity, target, munition, quantity, velocity_ecef_mps, event, .. } = *fire;
        let Self { position_ecef_m, result, .. } = *self;
        result.map(|_| Detonation {
            entity,
            target,
            munition,
            quantity,
            velocity_ecef_mps,
            position_ecef_m,
            event,
            result,
        })
    }
}
