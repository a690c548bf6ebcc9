//! Builds a simulation from its keys: the world, the types, the entities, the formations and the events.

use std::sync::Arc;

use ironbird_engine::{Declarations, Simulation};
use ironbird_flight::Weather;
use ironbird_world::config::{KeyError, require, within};
use ironbird_world::elevation::TileFolder;
use ironbird_world::entity::EntityId;
use ironbird_world::show::Show;
use ironbird_world::terrain::Terrain;

use crate::error::LoadError;
use crate::extensions::Extensions;
use crate::formations;
use crate::keys::SimulationKeys;
use crate::parsed::ParsedSimulation;
use crate::standalone::StandaloneScenario;
use crate::type_loader::{LoadedType, LoadedTypes, TypeLoader};

const DEFAULT_RATE_HZ: u32 = 1000;
const MAX_ENTITIES: usize = 1000;

/// A simulation at its first frame, and what a recorder and a display need to know about it.
pub struct LoadedSimulation {
    /// The simulation itself.
    pub simulation: Simulation,
    /// The scenario as a recording of it would hold it.
    pub standalone: StandaloneScenario,
    /// Every type of which an entity can be created.
    pub types: Vec<LoadedType>,
    /// The folder of real elevation tiles, if the scenario names one.
    pub tiles: Option<TileFolder>,
    /// The light show, if the scenario has one.
    pub show: Option<Arc<Show>>,
}

impl ParsedSimulation {
    /// Builds the simulation. Every mistake in the scenario is found here, before anything runs.
    pub fn load(&self, extensions: &Extensions<'_>) -> Result<LoadedSimulation, LoadError> {
        let keys = &self.keys;
        let locate = |error| self.document.locate(&error);
        let mut standalone = StandaloneScenario::new(&self.document);
        let mut declarations = Declarations::new(&keys.property).map_err(locate)?;

        let terrain_folder = self.document.folder_of(&["world", "terrain"]);
        let terrain = keys.world.terrain(keys.entity.values().next(), &terrain_folder);
        let terrain = terrain.map_err(within(&["world"])).map_err(locate)?;
        let mut simulation = empty_simulation(keys, terrain, &mut declarations).map_err(locate)?;
        if self.is_recorded() {
            // The ground may have been corrected since the recording was made.
            simulation.allow_underground_starts();
        }
        if let Some(capacity) = keys.bus.remote_entities {
            standalone.set_remote_entity_capacity(capacity);
        }
        let tiles = keys.world.tile_folder(&terrain_folder);
        if let Some(tiles) = &tiles {
            standalone.set_terrain_folder(&tiles.path).map_err(locate)?;
        }

        let types = TypeLoader::new(self, extensions, &mut simulation, &mut standalone).load()?;
        add_entities(keys, &types, declarations, &mut simulation, extensions).map_err(locate)?;
        for (name, entity_type) in keys.entity.keys().zip(types.of_entities()) {
            standalone.set_entity_type(name, &entity_type.name).map_err(locate)?;
        }
        let show = formations::read_show(self, extensions)?;
        formations::add_all(self, show.clone(), &mut simulation, extensions).map_err(locate)?;
        add_references(keys, &mut simulation, extensions).map_err(locate)?;

        self.warn_of_shadowed_properties(&simulation);
        if let Some(reason) = simulation.terrain().read_errors().pop() {
            return Err(locate(KeyError::at("terrain", reason).within(&["world"])));
        }
        Ok(LoadedSimulation { simulation, standalone, types: types.all, tiles, show })
    }

    fn warn_of_shadowed_properties(&self, simulation: &Simulation) {
        for name in simulation.shadowed_properties() {
            let location = self.document.location(&["property".into(), "sim".into()]);
            tracing::warn!(
                "{location}: `sim.{name}` is the name of a built-in property, which this one hides; give it another name"
            );
        }
        for (id, entity) in (1..).zip(self.keys.entity.keys()) {
            for name in simulation.shadowed_properties_of(EntityId(id)) {
                let location = self.document.location(&["property".into(), entity.clone()]);
                tracing::warn!(
                    "{location}: `{entity}.{name}` hides the built-in property of that name; remove its declaration to use the built-in one"
                );
            }
        }
    }
}

/// Makes a simulation with no types and no entities. It takes the properties below `sim` out of
/// `declarations`.
fn empty_simulation(
    keys: &SimulationKeys,
    terrain: Terrain,
    declarations: &mut Declarations,
) -> Result<Simulation, KeyError> {
    let rate_hz = keys.rate_hz.unwrap_or(DEFAULT_RATE_HZ);
    require("rate_hz", rate_hz, 10..=10_000)?;
    if keys.entity.len() > MAX_ENTITIES {
        let message = format!("there can be at most {MAX_ENTITIES} entities");
        return Err(KeyError::at("entity", message));
    }
    let sim_declarations = declarations.take("sim");
    for owner in declarations.owners() {
        keys.entity_id(owner.name).map_err(|error| KeyError { key: owner.key.into(), ..error })?;
    }
    let weather = Weather::new(&keys.wind).map_err(within(&["wind"]))?;
    let earth = keys.world.earth;
    let mut simulation =
        Simulation::new(rate_hz, terrain, earth, weather, &keys.bus, &sim_declarations)?;
    simulation.configure_sky(&keys.sky).map_err(within(&["sky"]))?;
    simulation.configure_atmosphere(&keys.atmosphere).map_err(within(&["atmosphere"]))?;
    Ok(simulation)
}

fn add_entities(
    keys: &SimulationKeys,
    types: &LoadedTypes,
    mut declarations: Declarations,
    simulation: &mut Simulation,
    extensions: &Extensions<'_>,
) -> Result<(), KeyError> {
    for ((name, config), entity_type) in keys.entity.iter().zip(types.of_entities()) {
        let properties = declarations.take(name);
        simulation.add_entity(name, config, entity_type.index, &properties, extensions.registry)?;
    }
    Ok(())
}

/// Adds what can refer to any entity, and so must come after them all: parents, roles and events.
fn add_references(
    keys: &SimulationKeys,
    simulation: &mut Simulation,
    extensions: &Extensions<'_>,
) -> Result<(), KeyError> {
    for (name, config) in &keys.entity {
        let Some(parent) = &config.parent else { continue };
        let key = ["entity", name, "parent"];
        let parent_id = keys.entity_id(parent).map_err(within(&key))?;
        if !simulation.set_parent(keys.entity_id(name)?, parent_id) {
            return Err(KeyError::here(format!("`{name}` would be its own ancestor")).within(&key));
        }
    }
    simulation.set_roles(keys.roles()?);
    simulation.configure_cockpit(keys.cockpit);
    for (name, event) in &keys.event {
        let added = simulation.add_event(name, event, &extensions.message_types);
        added.map_err(within(&["event", name]))?;
    }
    Ok(())
}
