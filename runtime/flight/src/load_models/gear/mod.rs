//! Wheels and feet on the terrain, the motor that drives the wheels, and the parts that must not
//! touch the ground.
//!
//! Every vehicle has this model, since even one with no contacts can hit the ground.

mod contacts;
mod drive;
mod keys;
mod model;

use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityKind;
use ironbird_world::entity::EntityKind::{FixedWing, GroundVehicle, Multirotor};
use keys::GearKeys;
use model::{Gear, MIN_CONTACTS_TO_STAND};
use schemars::JsonSchema;

use super::descriptor::{Descriptor, KindRestriction, Sections, TypeFile};
use super::model::LoadModel;
use super::setup::LoadSetup;

const SECTION_KEYS: &[&str] = &["drive", "contact", "strike", "friction"];
const KINDS_THAT_STAND: &[EntityKind] = &[FixedWing, Multirotor, GroundVehicle];

pub(super) const DESCRIPTOR: Descriptor = Descriptor {
    name: "gear",
    register: |registry, name| registry.add(name, build_listed),
    entry_schema: GearKeys::json_schema,
    section_keys: SECTION_KEYS,
    sections_schema: GearKeys::json_schema,
    restrictions: &[
        KindRestriction { key: &["drive"], kinds: &[GroundVehicle] },
        KindRestriction { key: &["contact"], kinds: KINDS_THAT_STAND },
        KindRestriction { key: &["friction"], kinds: KINDS_THAT_STAND },
    ],
    read_sections: |file| Ok(Box::new(file.parse::<GearKeys>(SECTION_KEYS)?)),
};

fn build_listed(keys: GearKeys, setup: &mut LoadSetup<'_>) -> Result<Gear, KeyError> {
    if keys.has_drive_without_wheels() {
        return Err(KeyError::at("drive", "a `drive` needs a contact that is `driven`"));
    }
    keys.check_values()?;
    Ok(Gear::new(&keys, setup))
}

impl Sections for GearKeys {
    fn missing(&self, file: &TypeFile<'_>) -> Option<&'static str> {
        let can_stand = self.contact.len() >= MIN_CONTACTS_TO_STAND;
        if file.kind == GroundVehicle && !can_stand && !file.lists_loads {
            return Some("at least three [contact.NAME]");
        }
        if self.has_drive_without_wheels() {
            return Some("a contact that is `driven`, for its [drive]");
        }
        None
    }

    fn check(&self, _file: &TypeFile<'_>) -> Result<(), KeyError> {
        self.check_values()
    }

    fn build(&self, setup: &mut LoadSetup<'_>) -> Result<Option<Box<dyn LoadModel>>, KeyError> {
        Ok(Some(Box::new(Gear::new(self, setup))))
    }
}
