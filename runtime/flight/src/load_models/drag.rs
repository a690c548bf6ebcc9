//! The drag of a body that has no lift, such as a ball, a truck or a multirotor.

use glam::DVec3;
use ironbird_world::config::{KeyError, require};
use ironbird_world::entity::EntityKind::{Ballistic, GroundVehicle, Multirotor};
use schemars::JsonSchema;
use serde::Deserialize;

use super::characteristics::Characteristics;
use super::context::LoadContext;
use super::descriptor::{Descriptor, KindRestriction, Sections, TypeFile};
use super::loads::Loads;
use super::model::LoadModel;
use super::setup::LoadSetup;

const MAX_AREA_M2: f64 = 1e6;

pub(super) const DESCRIPTOR: Descriptor = Descriptor {
    name: "drag",
    register: |registry, name| registry.add(name, Drag::build),
    entry_schema: Drag::json_schema,
    section_keys: &["drag_area_m2"],
    sections_schema: DragSections::json_schema,
    restrictions: &[KindRestriction {
        key: &["drag_area_m2"],
        kinds: &[Multirotor, GroundVehicle, Ballistic],
    }],
    read_sections: DragSections::read,
};

#[derive(Debug, Deserialize, JsonSchema)]
struct DragSections {
    /// The reference area times the drag coefficient, which is the same from every side. A fixed
    /// wing does not have this key.
    #[serde(default)]
    drag_area_m2: f64,
    /// Whether the type has a fuller model of its aerodynamics, which includes drag.
    #[serde(skip)]
    is_replaced: bool,
}

/// This load model gives a drag that is the same from every side.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Drag {
    /// The reference area times the drag coefficient.
    area_m2: f64,
}

impl DragSections {
    fn read(file: &TypeFile<'_>) -> Result<Box<dyn Sections>, KeyError> {
        let is_replaced = file.has(&["aerodynamics"]) || file.has(&["daveml", "aerodynamics"]);
        Ok(Box::new(Self { is_replaced, ..file.parse(DESCRIPTOR.section_keys)? }))
    }
}

impl Sections for DragSections {
    fn check(&self, _file: &TypeFile<'_>) -> Result<(), KeyError> {
        require("drag_area_m2", self.drag_area_m2, 0.0..=MAX_AREA_M2)
    }

    fn build(&self, _setup: &mut LoadSetup<'_>) -> Result<Option<Box<dyn LoadModel>>, KeyError> {
        if self.is_replaced {
            return Ok(None);
        }
        Ok(Some(Box::new(Drag { area_m2: self.drag_area_m2 })))
    }
}

impl Drag {
    fn build(self, _setup: &mut LoadSetup<'_>) -> Result<Self, KeyError> {
        require("area_m2", self.area_m2, 0.0..=MAX_AREA_M2)?;
        Ok(self)
    }
}

impl LoadModel for Drag {
    fn loads(&mut self, context: &mut LoadContext<'_>) -> Loads {
        let signals = context.signals();
        let drag_nspm = 0.5 * signals.density_kgpm3 * signals.airspeed_mps * self.area_m2;
        Loads::new(-context.air_velocity_body_mps() * drag_nspm, DVec3::ZERO).with_positive_zeros()
    }

    fn describe(&self, characteristics: &mut Characteristics) {
        characteristics.drag_area_m2 += self.area_m2;
    }
}
