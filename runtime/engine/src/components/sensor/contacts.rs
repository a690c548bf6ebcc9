//! A sensor's contacts. They are kept in its properties, so snapshots, recordings and mirrors have them.

use ironbird_flight::values::Output;
use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{ContactGained, ContactLost, ContactUpdated, SensorName};
use ironbird_world::property::{Kind, PropertyInfo};

use super::coverage::Measurement;
use super::keys::Keys;
use crate::simulation::component::{context::Context, setup::Setup};

/// When every slot is taken, an entity must be nearer than this share of the furthest contact's range
/// to replace it. Two entities at much the same range then do not take turns.
const REPLACEMENT_RANGE_SHARE: f64 = 0.9;

/// The properties of one contact. A contact keeps its slot until it is lost.
struct Slot {
    /// The contact's id, or that of `sim` if the slot is free.
    entity: Output,
    bearing_deg: Output,
    elevation_deg: Output,
    range_m: Output,
    closure_mps: Output,
}

impl Slot {
    fn declare(prefix: &str, setup: &mut Setup<'_>) -> Result<Self, KeyError> {
        let path = |name: &str| format!("{prefix}.{name}");
        let entity = PropertyInfo::new(
            &path("entity"),
            Kind::Integer,
            "",
            "The id of the entity that is this contact, or 0 if there is none",
        );
        Ok(Self {
            entity: setup.declare(entity.never_negative(), 0.0)?,
            bearing_deg: setup.declare_gauge(
                &path("bearing_deg"),
                "deg",
                "The true bearing from the sensor to the contact",
            )?,
            elevation_deg: setup.declare_gauge(
                &path("elevation_deg"),
                "deg",
                "The angle of the contact above the sensor's level",
            )?,
            range_m: setup.declare_magnitude(
                &path("range_m"),
                "m",
                "The straight distance from the sensor to the contact",
            )?,
            closure_mps: setup.declare_gauge(
                &path("closure_mps"),
                "mps",
                "How fast the contact's range is falling",
            )?,
        })
    }

    fn entity(&self, context: &Context<'_>) -> EntityId {
        EntityId(context.get(self.entity) as u32)
    }

    fn is_taken(&self, context: &Context<'_>) -> bool {
        self.entity(context) != EntityId::SIM
    }

    fn write(&self, context: &mut Context<'_>, entity: EntityId, measurement: Measurement) {
        let EntityId(id) = entity;
        context.set(self.entity, id.into());
        context.set(self.bearing_deg, measurement.bearing_deg);
        context.set(self.elevation_deg, measurement.elevation_deg);
        context.set(self.range_m, measurement.range_m);
        context.set(self.closure_mps, measurement.closure_mps);
    }
}

pub(super) struct Contacts {
    sensor: SensorName,
    count: Output,
    slots: Vec<Slot>,
}

impl Contacts {
    pub(super) fn declare(keys: &Keys, setup: &mut Setup<'_>) -> Result<Self, KeyError> {
        let count = PropertyInfo::new(
            &format!("{}.contact_count", keys.name),
            Kind::Integer,
            "",
            "How many contacts the sensor has",
        );
        let count = setup.declare(count.never_negative(), 0.0)?;
        let mut slots = Vec::new();
        for number in 1..=keys.max_contacts {
            slots.push(Slot::declare(&format!("{}.contact.{number}", keys.name), setup)?);
        }
        Ok(Self { sensor: SensorName::clipped(&keys.name), count, slots })
    }

    fn slot_of(&self, context: &Context<'_>, entity: EntityId) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.entity(context) == entity)
    }

    /// A free slot, or else that of the furthest contact.
    fn slot_for_newcomer(&self, context: &Context<'_>) -> Option<&Slot> {
        let range_m = |slot: &Slot| context.get(slot.range_m);
        self.slot_of(context, EntityId::SIM)
            .or_else(|| self.slots.iter().max_by(|a, b| range_m(a).total_cmp(&range_m(b))))
    }

    /// An entity that is not a contact can become one only within this range.
    pub(super) fn newcomer_range_m(&self, context: &Context<'_>) -> f64 {
        match self.slot_for_newcomer(context) {
            Some(slot) if slot.is_taken(context) => {
                context.get(slot.range_m) * REPLACEMENT_RANGE_SHARE
            }
            _ => f64::INFINITY,
        }
    }

    /// The contact with the lowest id that is at least `first`.
    pub(super) fn first_from(&self, context: &Context<'_>, first: EntityId) -> Option<EntityId> {
        let ids = self.slots.iter().map(|slot| slot.entity(context));
        ids.filter(|&id| id >= first && id != EntityId::SIM).min()
    }

    /// Gains or updates a contact. If every slot is taken, the furthest contact is lost.
    pub(super) fn report(
        &self,
        context: &mut Context<'_>,
        contact: EntityId,
        measurement: Measurement,
    ) {
        if let Some(slot) = self.slot_of(context, contact) {
            slot.write(context, contact, measurement);
            let Measurement { bearing_deg, elevation_deg, range_m, closure_mps } = measurement;
            context.send(&ContactUpdated {
                entity: context.entity.id,
                sensor: self.sensor,
                contact,
                bearing_deg,
                elevation_deg,
                range_m,
                closure_mps,
            });
        } else if let Some(slot) = self.slot_for_newcomer(context) {
            self.free(context, slot);
            slot.write(context, contact, measurement);
            self.announce_gained(context, slot);
            self.update_count(context);
        }
    }

    /// Loses a contact. Returns false if the entity was none.
    pub(super) fn lose(&self, context: &mut Context<'_>, contact: EntityId) -> bool {
        let Some(slot) = self.slot_of(context, contact) else { return false };
        self.free(context, slot);
        true
    }

    pub(super) fn lose_all(&self, context: &mut Context<'_>) {
        for slot in &self.slots {
            self.free(context, slot);
        }
    }

    /// Tells clients of every contact, as if it had just been gained.
    pub(super) fn announce_all(&self, context: &mut Context<'_>) {
        for slot in &self.slots {
            if slot.is_taken(context) {
                self.announce_gained(context, slot);
            }
        }
    }

    fn announce_gained(&self, context: &mut Context<'_>, slot: &Slot) {
        context.send(&ContactGained {
            entity: context.entity.id,
            sensor: self.sensor,
            contact: slot.entity(context),
            bearing_deg: context.get(slot.bearing_deg),
            elevation_deg: context.get(slot.elevation_deg),
            range_m: context.get(slot.range_m),
            closure_mps: context.get(slot.closure_mps),
        });
    }

    fn free(&self, context: &mut Context<'_>, slot: &Slot) {
        if !slot.is_taken(context) {
            return;
        }
        let contact = slot.entity(context);
        slot.write(context, EntityId::SIM, Measurement::default());
        context.send(&ContactLost { entity: context.entity.id, sensor: self.sensor, contact });
        self.update_count(context);
    }

    fn update_count(&self, context: &mut Context<'_>) {
        let count = self.slots.iter().filter(|slot| slot.is_taken(context)).count();
        context.set(self.count, count as f64);
    }
}
