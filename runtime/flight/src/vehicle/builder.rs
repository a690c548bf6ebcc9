//! Makes one vehicle of a type, in two stages.

use std::sync::Arc;

use ironbird_world::config::KeyError;

use super::dynamics::Vehicle;
use crate::balance::Balance;
use crate::load_models::{LoadModelRegistry, LoadModelSet};
use crate::resources::Resources;
use crate::signals::Signals;
use crate::values::{DeclaredValues, Layout, LayoutBuilder};
use crate::vehicle_type::VehicleType;

/// A vehicle whose load models have declared their values, and may still refer to other properties.
///
/// The caller declares the entity's own properties and builds its components between
/// [`Self::new`] and [`Self::finish`], so that models and components can each read the others.
pub struct VehicleBuilder {
    /// The entity's values so far: its signals, its resources, and those of its load models.
    pub values: LayoutBuilder,
    vehicle_type: Arc<VehicleType>,
    resources: Resources,
    balance: Option<Balance>,
    load_models: LoadModelSet,
}

/// A vehicle that has not been placed yet, with the values of its entity.
pub struct BuiltVehicle {
    /// The dynamics.
    pub vehicle: Vehicle,
    /// What each value is.
    pub layout: Layout,
    /// The array that the entity starts with.
    pub initial_values: Vec<f64>,
}

impl VehicleBuilder {
    /// Declares the signals and the resources, and builds the load models.
    pub fn new(
        vehicle_type: &Arc<VehicleType>,
        registry: &LoadModelRegistry,
    ) -> Result<Self, KeyError> {
        let mut values = Signals::declare(vehicle_type.kind);
        let resources = vehicle_type.resources.declare(&mut values)?;
        let mut balance = None;
        if resources.has_tanks() || !vehicle_type.payload.is_empty() {
            balance = Some(Balance::declare(&vehicle_type.payload, &mut values)?);
        }
        let load_models = vehicle_type.build_load_models(registry, &mut values, &resources)?;
        Ok(Self { values, vehicle_type: vehicle_type.clone(), resources, balance, load_models })
    }

    /// Links the load models to the properties that they read, and sets the values that do not
    /// start at zero.
    pub fn finish(self) -> Result<BuiltVehicle, KeyError> {
        let Self { mut values, vehicle_type, resources, balance, mut load_models } = self;
        let signals = Signals::of_mut(values.initial_values_mut());
        signals.gear_down = 1.0;
        signals.gear_extension = 1.0;
        if !load_models.characteristics().computes_mass {
            signals.dry_mass_kg = vehicle_type.mass_kg;
            signals.inertia_kgm2 = vehicle_type.inertia_kgm2;
            signals.products_kgm2 = vehicle_type.products_kgm2;
        }
        values.check_forward_references()?;
        load_models.link(&values)?;
        let DeclaredValues { layout, mut initial_values } = values.finish();
        let mut vehicle = Vehicle { vehicle_type, resources, balance, load_models };
        vehicle.update_mass(&mut initial_values);
        Ok(BuiltVehicle { vehicle, layout, initial_values })
    }
}
