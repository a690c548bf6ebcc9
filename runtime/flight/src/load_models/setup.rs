//! Where a load model declares and finds its values, before the run.

use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityKind;
use ironbird_world::property::PropertyInfo;

use crate::daveml::Library;
use crate::resources::Resources;
use crate::values::{LayoutBuilder, Memory, Output, Reading};

/// Where a load model says what it needs, before the run. Names are paths below its entity.
///
/// Load models are built before components, so a component can read and write what they declare.
pub struct LoadSetup<'a> {
    pub(crate) kind: EntityKind,
    pub(crate) values: &'a mut LayoutBuilder,
    /// The type's DAVE-ML files.
    pub(crate) daveml: &'a Library,
    pub(crate) resources: &'a Resources,
    /// How many engines share the type's `[consumption]`.
    pub(crate) engine_count: usize,
    /// The key of the model's entry in the type file, for an error that is found later.
    pub(crate) key: &'a [String],
}

impl LoadSetup<'_> {
    /// The kind of the model's entity.
    pub fn kind(&self) -> EntityKind {
        self.kind
    }

    /// Finds a property. It may be one that the type, a component or a later load model has still
    /// to declare. If nothing declares it, the type is refused.
    pub fn reading(&mut self, name: &str) -> Result<Reading, KeyError> {
        Ok(self.values.forward_reading(name, self.key))
    }

    /// Finds a control, a surface, a resource, or a property of an earlier load model, in order to
    /// write it.
    pub fn output(&self, name: &str) -> Result<Output, KeyError> {
        self.values.output(name)
    }

    /// Gives the entity a new property.
    pub fn declare(&mut self, info: PropertyInfo, initial: f64) -> Result<Output, KeyError> {
        self.values.declare(info, initial)
    }

    /// Gives the model room for state that is not published, under a name that no other has.
    pub fn memory<const N: usize>(&mut self, name: &str) -> Result<Memory<N>, KeyError> {
        self.values.memory(name)
    }
}
