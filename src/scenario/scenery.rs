//! Describes a loaded simulation to the displays: what its types look like, and where its ground is.

use ironbird_display::{FormationSummary, ModelConfig, Scenery, TypeAppearance};
use ironbird_engine::Simulation;
use ironbird_scenario::{LoadError, LoadedSimulation, LoadedType, ResolvedType, SimulationKeys};
use ironbird_world::config::{KeyError, parse_keys};
use ironbird_world::property::POSE;
use toml::{Table, Value};

pub(super) fn describe(
    loaded: &LoadedSimulation,
    keys: &SimulationKeys,
) -> Result<Scenery, LoadError> {
    let mut scenery = Scenery { tiles: loaded.tiles.clone(), ..Scenery::default() };
    for loaded_type in &loaded.types {
        scenery.types.push(appearance(loaded_type, &loaded.simulation)?);
    }
    for formation in loaded.simulation.formations() {
        scenery.formations.push(FormationSummary {
            name: formation.name.into(),
            section: formation.section.into(),
            patterns: formation.patterns.into_iter().map(String::from).collect(),
            type_name: keys.drone_type(formation.name).map(String::from),
        });
    }
    Ok(scenery)
}

/// Parses a type's `[model]`, which the simulation does not read.
pub(crate) fn visual_model(resolved: &ResolvedType) -> Result<ModelConfig, LoadError> {
    let parsed = match resolved.table().get("model") {
        None => parse_keys(Table::new(), &[]),
        Some(Value::Table(keys)) => parse_keys(keys.clone(), &[]),
        Some(_) => Err(KeyError::here("`model` is a table, such as { file = \"aircraft.glb\" }")),
    };
    parsed.map_err(|error| resolved.locate(error.within(&["model"])))
}

/// Checks each type's `[model]`, which may name that type's properties.
pub(super) fn check_models(loaded: &LoadedSimulation) -> Result<(), LoadError> {
    let simulation = &loaded.simulation;
    for LoadedType { index, resolved, .. } in &loaded.types {
        let schemas = simulation.schemas_of(*index).iter();
        let stored = schemas.flat_map(|&schema| simulation.catalogue().schema(schema));
        let mut properties: Vec<_> = stored.map(|info| info.name.as_str()).collect();
        properties.extend(POSE.map(|property| property.name));
        let checked = visual_model(resolved)?.check(&properties);
        checked.map_err(|error| resolved.locate(error.within(&["model"])))?;
    }
    Ok(())
}

fn appearance(loaded: &LoadedType, simulation: &Simulation) -> Result<TypeAppearance, LoadError> {
    let resolved = &loaded.resolved;
    let schemas = simulation.schemas_of(loaded.index).to_vec();
    let model = visual_model(resolved)?;
    let dis_type = resolved.table().get("dis_type").and_then(|value| value.clone().try_into().ok());
    Ok(TypeAppearance { name: loaded.name.clone(), schemas, model, dis_type })
}
