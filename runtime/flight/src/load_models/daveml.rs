//! Aerodynamics, propulsion and inertia that are computed by a type's DAVE-ML files.

use std::sync::Arc;

use glam::DVec3;
use ironbird_world::config::{KeyError, within};
use ironbird_world::entity::EntityKind::FixedWing;
use schemars::{JsonSchema, json_schema};
use serde::Deserialize;

use super::characteristics::Characteristics;
use super::context::LoadContext;
use super::descriptor::{Descriptor, KindRestriction, Sections, TypeFile};
use super::loads::Loads;
use super::model::LoadModel;
use super::setup::LoadSetup;
use crate::daveml::{BoundModel, LoadResult, ModelSection, REPLACEMENTS, Role};
use crate::rigid_body::is_physical_inertia;
use crate::signals::Signals;
use crate::values::{Handle, LayoutBuilder, Memory};

/// The key `daveml` is not this model's alone, since it also holds the files of control laws.
pub(super) const DESCRIPTOR: Descriptor = Descriptor {
    name: "daveml",
    register: |registry, name| registry.add(name, EntryKeys::build),
    entry_schema: EntryKeys::json_schema,
    section_keys: &[],
    sections_schema: |_| json_schema!({}),
    restrictions: &[KindRestriction { key: &["daveml", "propulsion"], kinds: &[FixedWing] }],
    read_sections: |file| {
        Ok(Box::new(DavemlSections { has_inertia: file.has(&["daveml", "inertia"]) }))
    },
};

/// The sections `[daveml.aerodynamics]`, `[daveml.propulsion]` and `[daveml.inertia]`.
#[derive(Debug)]
struct DavemlSections {
    has_inertia: bool,
}

/// This load model takes further forces from DAVE-ML files. Give one of its keys, or both.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct EntryKeys {
    /// The NAME of a `[daveml.NAME]` section that gives coefficients of force and moment.
    aerodynamics: Option<String>,
    /// The NAME of a `[daveml.NAME]` section that gives thrust.
    propulsion: Option<String>,
}

/// The load model. Its files are bound when it is linked, since they may read any property.
struct DavemlModel {
    files: Files,
    results: Results,
    aerodynamics: Option<BoundModel>,
    propulsion: Option<BoundModel>,
    inertia: Option<BoundModel>,
}

struct Files {
    aerodynamics: Option<Arc<ModelSection>>,
    propulsion: Option<Arc<ModelSection>>,
    inertia: Option<Arc<ModelSection>>,
}

/// Where the files write their results. Vectors are in body axes.
struct Results {
    reference_area_m2: Memory<1>,
    reference_span_m: Memory<1>,
    reference_chord_m: Memory<1>,
    force_coefficients: Memory<3>,
    lift_coefficient: Memory<1>,
    drag_coefficient: Memory<1>,
    moment_coefficients: Memory<3>,
    thrust_n: Memory<3>,
    thrust_moment_nm: Memory<3>,
}

impl Sections for DavemlSections {
    fn computes_mass(&self) -> bool {
        self.has_inertia
    }

    fn check(&self, file: &TypeFile<'_>) -> Result<(), KeyError> {
        for replacement in REPLACEMENTS {
            let model = replacement.model;
            if file.has(&["daveml", model])
                && let Some(key) = replacement.keys.iter().find(|&&key| file.has(&[key]))
            {
                let message = format!(
                    "`{key}` has no effect beside [daveml.{model}]; `set` the model's variable"
                );
                return Err(KeyError::at(key, message));
            }
        }
        Ok(())
    }

    fn build(&self, setup: &mut LoadSetup<'_>) -> Result<Option<Box<dyn LoadModel>>, KeyError> {
        let files = Files {
            aerodynamics: setup.daveml.get("aerodynamics").cloned(),
            propulsion: setup.daveml.get("propulsion").cloned(),
            inertia: setup.daveml.get("inertia").cloned(),
        };
        if files.aerodynamics.is_none() && files.propulsion.is_none() && files.inertia.is_none() {
            return Ok(None);
        }
        Ok(Some(Box::new(DavemlModel::new(files, setup))))
    }
}

impl EntryKeys {
    fn build(self, setup: &mut LoadSetup<'_>) -> Result<DavemlModel, KeyError> {
        if self.aerodynamics.is_none() && self.propulsion.is_none() {
            return Err(KeyError::here("give `aerodynamics`, `propulsion`, or both"));
        }
        let find = |name: Option<String>| name.map(|name| setup.daveml.listed(&name)).transpose();
        let files = Files {
            aerodynamics: find(self.aerodynamics).map_err(within(&["aerodynamics"]))?,
            propulsion: find(self.propulsion).map_err(within(&["propulsion"]))?,
            inertia: None,
        };
        Ok(DavemlModel::new(files, setup))
    }
}

impl Results {
    fn declare(values: &mut LayoutBuilder) -> Self {
        let results = Self {
            reference_area_m2: values.unique_memory("state.reference_area_m2"),
            reference_span_m: values.unique_memory("state.reference_span_m"),
            reference_chord_m: values.unique_memory("state.reference_chord_m"),
            force_coefficients: values.unique_memory("state.force_coefficients"),
            lift_coefficient: values.unique_memory("state.lift_coefficient"),
            drag_coefficient: values.unique_memory("state.drag_coefficient"),
            moment_coefficients: values.unique_memory("state.moment_coefficients"),
            thrust_n: values.unique_memory("state.thrust_n"),
            thrust_moment_nm: values.unique_memory("state.thrust_moment_nm"),
        };
        for size in [results.reference_area_m2, results.reference_span_m, results.reference_chord_m]
        {
            values.set_plausible_range(size, 0.0..=f64::INFINITY);
        }
        results
    }

    fn handle(&self, result: LoadResult) -> Handle {
        match result {
            LoadResult::ReferenceArea => self.reference_area_m2.handle(),
            LoadResult::ReferenceSpan => self.reference_span_m.handle(),
            LoadResult::ReferenceChord => self.reference_chord_m.handle(),
            LoadResult::ForceCoefficient(axis) => self.force_coefficients.handle().part(axis),
            LoadResult::LiftCoefficient => self.lift_coefficient.handle(),
            LoadResult::DragCoefficient => self.drag_coefficient.handle(),
            LoadResult::MomentCoefficient(axis) => self.moment_coefficients.handle().part(axis),
            LoadResult::Thrust(axis) => self.thrust_n.handle().part(axis),
            LoadResult::ThrustMoment(axis) => self.thrust_moment_nm.handle().part(axis),
        }
    }

    /// The loads that the coefficients give, about the file's own moment reference point.
    fn aerodynamic_loads(&self, context: &LoadContext<'_>) -> Loads {
        let values = &*context.values;
        let [area_m2] = values[self.reference_area_m2];
        let pressure_area_n = context.dynamic_pressure_pa() * area_m2;
        // With no airspeed, a file that divides by it gives NaN where there is no force at all.
        if pressure_area_n == 0.0 {
            return Loads::new(DVec3::ZERO, DVec3::ZERO);
        }
        let mut force_coefficients = DVec3::from(values[self.force_coefficients]);
        let [lift] = values[self.lift_coefficient];
        let [drag] = values[self.drag_coefficient];
        if lift != 0.0 || drag != 0.0 {
            let velocity_mps = context.air_velocity_body_mps();
            let lift_axis = DVec3::new(velocity_mps.z, 0.0, -velocity_mps.x).normalize_or_zero();
            force_coefficients += lift_axis * lift - velocity_mps.normalize_or_zero() * drag;
        }
        let [span_m] = values[self.reference_span_m];
        let [chord_m] = values[self.reference_chord_m];
        let moment_arms_m =
            DVec3::from(values[self.moment_coefficients]) * DVec3::new(span_m, chord_m, span_m);
        Loads::new(force_coefficients * pressure_area_n, moment_arms_m * pressure_area_n)
    }

    fn propulsive_loads(&self, context: &LoadContext<'_>) -> Loads {
        let running = context.signals().engine_running;
        Loads::new(
            DVec3::from(context.values[self.thrust_n]) * running,
            DVec3::from(context.values[self.thrust_moment_nm]) * running,
        )
    }
}

impl DavemlModel {
    fn new(files: Files, setup: &mut LoadSetup<'_>) -> Self {
        let results = Results::declare(setup.values);
        Self { files, results, aerodynamics: None, propulsion: None, inertia: None }
    }

    fn bind(
        &self,
        file: Option<&ModelSection>,
        role: Role,
        values: &LayoutBuilder,
    ) -> Result<Option<BoundModel>, KeyError> {
        let Some(file) = file else { return Ok(None) };
        file.bind(role, values, &|result| self.results.handle(result)).map(Some)
    }
}

/// Refuses an inertia model whose results at the start are those of no real body.
fn check_inertia(inertia: &mut BoundModel, initial_values: &[f64]) -> Result<(), KeyError> {
    let mut values = initial_values.to_vec();
    inertia.run(&mut values);
    let signals = Signals::of(&values);
    if signals.dry_mass_kg > 0.0 && is_physical_inertia(signals.inertia_kgm2, signals.products_kgm2)
    {
        return Ok(());
    }
    let message = "no body has the mass and inertia that this model gives";
    Err(KeyError::at("file", message).within(&["daveml", "inertia"]))
}

impl LoadModel for DavemlModel {
    fn loads(&mut self, context: &mut LoadContext<'_>) -> Loads {
        let mut loads = Loads::new(DVec3::ZERO, DVec3::ZERO);
        if let Some(aerodynamics) = &mut self.aerodynamics {
            aerodynamics.run(context.values);
            loads = self.results.aerodynamic_loads(context);
        }
        if let Some(propulsion) = &mut self.propulsion {
            propulsion.run(context.values);
            loads += self.results.propulsive_loads(context);
        }
        // The files give their moments about a reference point, and not the centre of gravity.
        loads.moment_body_nm -= context.signals().mass_centre_m.cross(loads.force_body_n);
        loads
    }

    fn link(&mut self, values: &LayoutBuilder) -> Result<(), KeyError> {
        self.aerodynamics =
            self.bind(self.files.aerodynamics.as_deref(), Role::Aerodynamics, values)?;
        self.propulsion = self.bind(self.files.propulsion.as_deref(), Role::Propulsion, values)?;
        self.inertia = self.bind(self.files.inertia.as_deref(), Role::Inertia, values)?;
        match &mut self.inertia {
            Some(inertia) => check_inertia(inertia, values.initial_values()),
            None => Ok(()),
        }
    }

    fn describe(&self, characteristics: &mut Characteristics) {
        characteristics.computes_mass |= self.files.inertia.is_some();
    }

    fn update_mass(&mut self, values: &mut [f64]) {
        if let Some(inertia) = &mut self.inertia {
            inertia.run(values);
        }
    }

    fn span_m(&self, values: &[f64]) -> Option<f64> {
        self.aerodynamics.as_ref()?;
        let [span_m] = values[self.results.reference_span_m];
        Some(span_m)
    }
}
