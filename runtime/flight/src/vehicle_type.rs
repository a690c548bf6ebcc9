//! The physical part of an entity type.

use std::borrow::Cow;

use glam::DVec3;
use indexmap::IndexMap;
use ironbird_world::config::{KeyError, parse_keys, require, require_positive};
use ironbird_world::entity::EntityKind;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use toml::Table;

use crate::balance::StationKeys;
use crate::daveml::{Library, Model, ModelKeys};
use crate::load_models::{
    BUILT_IN, Characteristics, KindRestriction, LoadModelRegistry, LoadModelSet, LoadSetup,
    Sections, TypeFile, count_engines, list_schema,
};
use crate::resources::{ConsumptionKeys, ResourceConfig, ResourceKeys, Resources};
use crate::rigid_body::is_physical_inertia;
use crate::signals::Signals;
use crate::values::LayoutBuilder;

const MAX_LISTED_LOADS: usize = 64;

/// The keys of [`Keys`] that not every kind has. Each load model lists its own.
const RESTRICTIONS: [KindRestriction; 2] = {
    use EntityKind::{FixedWing, GroundVehicle, Multirotor};
    [
        KindRestriction { key: &["cruise_mps"], kinds: &[FixedWing] },
        KindRestriction { key: &["consumption"], kinds: &[FixedWing, Multirotor, GroundVehicle] },
    ]
};

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum VehicleKind {
    FixedWing,
    Multirotor,
    GroundVehicle,
    Ballistic,
}

// These are the keys that belong to no load model.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Keys {
    /// The kind of vehicle, which decides what other keys the type may have. A type keeps the kind
    /// of its parent.
    kind: VehicleKind,
    /// The type that DIS sends for the entity, as the seven numbers of SISO-REF-010.
    #[serde(default)]
    dis_type: [u16; 7],
    /// The vehicle's mass with its usual payload, and without its resources, such as fuel.
    mass_kg: Option<f64>,
    /// The moments of inertia about the x, y and z axes, which point forward, right and down.
    inertia_kgm2: Option<[f64; 3]>,
    /// The products of inertia in the planes xy, yz and zx.
    #[serde(default)]
    products_kgm2: [f64; 3],
    /// The airspeed at which a fixed wing starts, unless its entity gives another.
    #[serde(default)]
    cruise_mps: f64,
    /// The fuel, batteries and stores that the vehicle carries, each under a name of your choice.
    #[serde(default)]
    resource: IndexMap<String, ResourceKeys>,
    /// What the engine uses up. The engine stops when all those resources are empty. Without this
    /// section it needs nothing.
    consumption: Option<ConsumptionKeys>,
    /// Up to 32 seats and holds, each under a name of your choice. Their loads can be changed in
    /// flight.
    #[serde(default)]
    payload: IndexMap<String, StationKeys>,
    /// DAVE-ML models, by name. Those named `aerodynamics`, `propulsion` and `inertia` take the
    /// place of the type's own parameters. Any other is a control law.
    #[serde(default)]
    daveml: IndexMap<String, ModelKeys>,
    /// Up to 64 more load models, whose forces are added to those of the type's sections. The list
    /// is inherited whole or replaced whole.
    #[serde(default)]
    #[schemars(schema_with = "list_schema")]
    loads: Vec<Table>,
}

/// What all vehicles of one type have in common.
#[derive(Debug)]
pub struct VehicleType {
    /// The kind decides which parameters and properties there are.
    pub kind: EntityKind,
    /// SISO-REF-010 kind, domain, country, category, subcategory, specific and extra.
    pub dis_type: [u16; 7],
    /// The airspeed at which a vehicle starts, if it is given none.
    pub cruise_mps: f64,
    /// The type's DAVE-ML files, which its load models and its control laws use.
    pub daveml: Library,
    /// The mass without resources. It is 0 if a load model computes the mass.
    pub(crate) mass_kg: f64,
    pub(crate) inertia_kgm2: DVec3,
    pub(crate) products_kgm2: DVec3,
    pub(crate) resources: ResourceConfig,
    pub(crate) payload: IndexMap<String, StationKeys>,
    /// How many engines the sections and `[[loads]]` have, among which `[consumption]` is shared.
    engine_count: usize,
    /// What the file says of each built-in load model.
    sections: Vec<Box<dyn Sections>>,
    /// The entries of `[[loads]]`.
    listed_loads: Vec<Table>,
}

impl From<VehicleKind> for EntityKind {
    fn from(kind: VehicleKind) -> Self {
        match kind {
            VehicleKind::FixedWing => Self::FixedWing,
            VehicleKind::Multirotor => Self::Multirotor,
            VehicleKind::GroundVehicle => Self::GroundVehicle,
            VehicleKind::Ballistic => Self::Ballistic,
        }
    }
}

/// Refuses a key that the type's kind does not have. Of several, the one that the fewest kinds have
/// is reported, since it says best which kind was meant.
fn check_restrictions(file: &TypeFile<'_>) -> Result<(), KeyError> {
    let of_sections = BUILT_IN.iter().flat_map(|descriptor| descriptor.restrictions);
    let mut restrictions: Vec<_> = of_sections.chain(&RESTRICTIONS).collect();
    restrictions.sort_by_key(|restriction| restriction.kinds.len());
    for restriction in restrictions {
        restriction.check(file)?;
    }
    Ok(())
}

impl Keys {
    /// Reads the keys of `table` that are in no load model's sections.
    fn parse(table: &Table, other_keys: &[&str]) -> Result<Self, KeyError> {
        if !table.contains_key("kind") {
            return Err(KeyError::here(
                "a type needs a `parent` to inherit from, or a `kind`: fixed_wing, multirotor, \
                 ground_vehicle or ballistic",
            ));
        }
        let section_keys: Vec<&str> =
            BUILT_IN.iter().flat_map(|descriptor| descriptor.section_keys).copied().collect();
        let mut rest = table.clone();
        rest.retain(|key, _| !section_keys.contains(&key));
        parse_keys(rest, &[&section_keys, other_keys].concat())
    }

    /// Refuses a type that lacks something that its kind needs.
    fn check_complete(
        &self,
        file: &TypeFile<'_>,
        sections: &[Box<dyn Sections>],
    ) -> Result<(), KeyError> {
        let states_mass = self.mass_kg.is_some() && self.inertia_kgm2.is_some();
        let missing = if states_mass || sections.iter().any(|section| section.computes_mass()) {
            sections.iter().find_map(|section| section.missing(file))
        } else {
            Some("`mass_kg` and `inertia_kgm2`, or [daveml.inertia]")
        };
        let Some(missing) = missing else { return Ok(()) };
        Err(KeyError::at(
            "kind",
            format!("a type of the kind {} needs {missing}", file.kind.name()),
        ))
    }

    fn check_values(&self) -> Result<(), KeyError> {
        if let Some(mass_kg) = self.mass_kg {
            require_positive("mass_kg", mass_kg)?;
        }
        if let Some(moments_kgm2) = self.inertia_kgm2 {
            for moment_kgm2 in moments_kgm2 {
                require_positive("inertia_kgm2", moment_kgm2)?;
            }
            if !is_physical_inertia(moments_kgm2.into(), self.products_kgm2.into()) {
                let message = "these products of inertia are too large for the moments in `inertia_kgm2`; no body has both";
                return Err(KeyError::at("products_kgm2", message));
            }
        }
        if self.loads.len() > MAX_LISTED_LOADS {
            return Err(KeyError::at(
                "loads",
                format!("a list may have at most {MAX_LISTED_LOADS} load models"),
            ));
        }
        require("cruise_mps", self.cruise_mps, 0.0..=10_000.0)
    }
}

impl VehicleType {
    /// Reads a type whose inheritance has been resolved. The caller has taken `other_keys` out of
    /// the table, and they are offered for a key that is mistyped. `read_daveml` gives the model in
    /// the `file` of a `[daveml.NAME]`.
    pub fn new(
        table: Table,
        other_keys: &[&str],
        read_daveml: impl FnMut(&str) -> Result<Model, String>,
    ) -> Result<Self, KeyError> {
        let keys = Keys::parse(&table, other_keys)?;
        let kind = keys.kind.into();
        let file = TypeFile { table: &table, kind, lists_loads: !keys.loads.is_empty() };
        let mut sections = Vec::new();
        for descriptor in BUILT_IN {
            sections.push((descriptor.read_sections)(&file)?);
        }
        check_restrictions(&file)?;
        keys.check_complete(&file, &sections)?;
        for section in &sections {
            section.check(&file)?;
        }
        keys.check_values()?;
        let engine_count = count_engines(&file, &keys.loads);
        Ok(Self {
            kind,
            dis_type: keys.dis_type,
            cruise_mps: keys.cruise_mps,
            mass_kg: keys.mass_kg.unwrap_or(0.0),
            inertia_kgm2: keys.inertia_kgm2.unwrap_or_default().into(),
            products_kgm2: keys.products_kgm2.into(),
            resources: ResourceConfig::new(&keys.resource, keys.consumption.as_ref())?,
            daveml: Library::load(keys.daveml, &keys.loads, read_daveml)?,
            payload: keys.payload,
            engine_count,
            sections,
            listed_loads: keys.loads,
        })
    }

    /// Makes the load models for one vehicle: first those of the sections, and then the listed ones.
    pub(crate) fn build_load_models(
        &self,
        registry: &LoadModelRegistry,
        values: &mut LayoutBuilder,
        resources: &Resources,
    ) -> Result<LoadModelSet, KeyError> {
        let mut models = self.build_section_models(&mut self.setup(values, resources))?;
        for (index, entry) in self.listed_loads.iter().enumerate() {
            let key = ["loads".to_owned(), format!("[{index}]")];
            let mut setup = LoadSetup { key: &key, ..self.setup(values, resources) };
            registry
                .build_into(&mut models, entry.clone(), &mut setup)
                .map_err(|error| error.within(&[&key[0], &key[1]]))?;
        }
        Ok(models)
    }

    pub(crate) fn lists_loads(&self) -> bool {
        !self.listed_loads.is_empty()
    }

    /// The facts that the load models of the sections offer. Those of `[[loads]]` are left out.
    pub(crate) fn section_characteristics(&self) -> Result<Characteristics, KeyError> {
        let mut values = Signals::declare(self.kind);
        let resources = self.resources.declare(&mut values)?;
        let models = self.build_section_models(&mut self.setup(&mut values, &resources))?;
        Ok(*models.characteristics())
    }

    fn setup<'a>(
        &'a self,
        values: &'a mut LayoutBuilder,
        resources: &'a Resources,
    ) -> LoadSetup<'a> {
        LoadSetup {
            kind: self.kind,
            values,
            daveml: &self.daveml,
            resources,
            engine_count: self.engine_count,
            key: &[],
        }
    }

    fn build_section_models(&self, setup: &mut LoadSetup<'_>) -> Result<LoadModelSet, KeyError> {
        let mut models = LoadModelSet::default();
        for section in &self.sections {
            if let Some(model) = section.build(setup)? {
                models.push(model);
            }
        }
        Ok(models)
    }
}

impl JsonSchema for VehicleType {
    fn schema_name() -> Cow<'static, str> {
        "VehicleType".into()
    }

    /// The schema has the type's own keys, and then the sections of each built-in load model.
    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = Keys::json_schema(generator);
        for descriptor in BUILT_IN {
            let sections = (descriptor.sections_schema)(generator).to_value();
            if let Some(all_keys) = schema.get_mut("properties") {
                for &key in descriptor.section_keys {
                    all_keys[key] = sections["properties"][key].clone();
                }
            }
        }
        schema
    }
}
