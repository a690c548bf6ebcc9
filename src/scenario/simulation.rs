//! Builds the simulation: its types, its entities, their roles and the events.

use ironbird_display::{Scenery, TypeLook};
use ironbird_engine::{Declarations, Simulation, Stocked};
use ironbird_flight::Weather;
use ironbird_flight::daveml::Model;
use ironbird_world::config::{KeyError, require, within};
use ironbird_world::property::POSE;
use ironbird_world::role::{Role, RoleName, Roles};
use ironbird_world::terrain::Terrain;
use schemars::JsonSchema;
use serde::Deserialize;

use super::builtin::TYPES;
use super::recorded::is_withheld;
use super::types::{Home, Types, is_file_name};
use super::{Keys, Plot, Resolved, Standalone};
use crate::failure::Failure;
use crate::{Plugins, model_file};

const MAX_ENTITIES: usize = 1000;
const MAX_TYPES: usize = 64;

/// One `[role.NAME]` section.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RoleKeys {
    /// The one that it crews.
    entity: String,
    /// First levels below the entity, such as `controls`, that take input only from this role's devices.
    groups: Vec<String>,
}

impl Plot {
    /// The simulation, the scenario as a recording of it would hold it, and what it looks like.
    pub(crate) fn simulation(
        &self,
        plugins: &Plugins,
    ) -> Result<(Simulation, Standalone, Scenery), Failure> {
        let (keys, document) = (&self.keys, &self.document);
        let fault = |error| document.fault(&error);
        let types = Types::new(document.clone(), keys.types.clone(), self.models.is_some());
        let mut declared = Declarations::new(&keys.property).map_err(fault)?;
        let folder = document.folder(&["world", "terrain"]);
        let terrain = keys.world.terrain(keys.entity.values().next(), &folder);
        let terrain = terrain.map_err(within(&["world"])).map_err(fault)?;
        let mut scenery = Scenery { tiles: keys.world.tile_folder(&folder), ..Scenery::default() };
        let mut simulation = keys.empty(terrain, &mut declared).map_err(fault)?;
        if self.models.is_some() {
            simulation.tolerate_starts_underground();
        }
        let homes = keys.entity.iter().map(|(name, config)| {
            let key = ["entity", name, "type"];
            let home = types.find(&config.type_name, &document.folder(&key));
            home.map_err(|why| fault(KeyError::here(why).within(&key)))
        });
        let homes = homes.collect::<Result<Vec<_>, _>>()?;

        let (mut stocked, mut standalone) =
            (Vec::<(Home, String, Stocked, Resolved)>::new(), Standalone::of(document));
        keys.bus.remote_entities.inspect(|&most| standalone.set_remote_entities(most));
        if let Some(tiles) = &scenery.tiles {
            standalone.set_terrain(&tiles.path).map_err(fault)?;
        }
        for (number, home) in homes.iter().cloned().chain(types.named()).enumerate() {
            if stocked.iter().any(|(known, ..)| known.is(&home)) {
                continue;
            } else if stocked.len() == MAX_TYPES {
                return Err(fault(KeyError::at("type", format!("there can be {MAX_TYPES} types"))));
            }
            // Files may share a name. Those in use come first, and so keep theirs.
            let mut name = home.name();
            while stocked.iter().any(|(_, known, ..)| *known == name) || is_file_name(&name) {
                name.push('+');
            }
            if self.models.is_some()
                && number >= homes.len()
                && keys.types.get(&name).is_some_and(is_withheld)
            {
                simulation.skip_type();
                standalone.add_missing_type(&name);
                continue;
            }
            let resolved = types.resolve(home.clone())?;
            let stock = resolved.build(|file| self.model(file, &mut standalone)).and_then(|kind| {
                simulation
                    .stock(&name, kind, &plugins.components)
                    .map_err(|error| resolved.fault(error))
            });
            if stock.is_ok() || number < homes.len() || !types.is_inherited(&name) {
                let stock = stock?;
                standalone.add_type(&name, resolved.table.clone());
                let is_public = TYPES.iter().any(|(known, _)| *known == name)
                    && !resolved.table.contains_key("daveml");
                let is_used = number < homes.len()
                    || keys.is_flown_by_drones(&name)
                    || keys.event.values().any(|event| event.creates(&name));
                if !is_used && !is_public {
                    standalone.withhold(&name, simulation.schemas_of(stock));
                }
                stocked.push((home, name, stock, resolved));
            }
        }
        for ((name, config), home) in keys.entity.iter().zip(&homes) {
            let found = stocked.iter().find(|(known, ..)| known.is(home));
            let (_, type_name, stock, _) = found.expect("it is stocked");
            let own = declared.take(name);
            simulation
                .add_entity(name, config, *stock, &own, &plugins.components)
                .map_err(fault)?;
            standalone.set_type(name, type_name).map_err(fault)?;
        }
        standalone.show = self.show()?;
        scenery.formations = keys
            .add_formations(&mut simulation, standalone.show.clone(), self.node.as_deref(), plugins)
            .map_err(fault)?;
        keys.relate(&mut simulation, plugins).map_err(fault)?;
        for name in simulation.shadowed_properties() {
            tracing::warn!(
                "{}: `sim.{name}` is the name of a built-in property, which this one hides; give it another name",
                document.place(&["property".into(), "sim".into()])
            );
        }
        for (_, name, stock, resolved) in stocked {
            let schemas = simulation.schemas_of(stock).to_vec();
            let stored = schemas.iter().flat_map(|&schema| simulation.catalogue().schema(schema));
            let properties: Vec<_> =
                stored.map(|info| info.name.as_str()).chain(POSE.map(|pose| pose.0)).collect();
            let model = resolved.model()?;
            let dis_type =
                resolved.table.get("dis_type").and_then(|own| own.clone().try_into().ok());
            model.check(&properties).map_err(|error| resolved.fault(error.within(&["model"])))?;
            scenery.types.push(TypeLook { name, schemas, model, dis_type });
        }
        if let Some(why) = simulation.terrain().read_errors().pop() {
            return Err(fault(KeyError::at("terrain", why).within(&["world"])));
        }
        Ok((simulation, standalone, scenery))
    }

    fn model(&self, file: &str, standalone: &mut Standalone) -> Result<Model, String> {
        let read = || match &self.models {
            Some(recorded) => {
                recorded.get(file).cloned().ok_or(format!("the recording lacks {file}"))
            }
            None => model_file::read(file.as_ref()),
        };
        let text = standalone.model(file, read)?;
        match self.models {
            Some(_) => Model::compile_recorded(text).map_err(|error| format!("{file}:{error}")),
            None => model_file::compile(file.as_ref(), text),
        }
    }
}

impl Keys {
    /// The simulation with nothing in it. It takes its own properties from `declared`.
    fn empty(&self, terrain: Terrain, declared: &mut Declarations) -> Result<Simulation, KeyError> {
        let rate_hz = self.rate_hz.unwrap_or(1000);
        require("rate_hz", rate_hz, 10..=10_000)?;
        if self.entity.len() > MAX_ENTITIES {
            let message = format!("there can be at most {MAX_ENTITIES} entities");
            return Err(KeyError::at("entity", message));
        }
        let own = declared.take("sim");
        for (key, owner) in declared.owners() {
            self.id_of(owner).map_err(|error| KeyError { key: key.into(), ..error })?;
        }
        let weather = Weather::new(&self.wind).map_err(within(&["wind"]))?;
        let mut simulation =
            Simulation::new(rate_hz, (terrain, self.world.earth, weather), &self.bus, &own)?;
        simulation.configure_sky(&self.sky).map_err(within(&["sky"])).map(|()| simulation)
    }

    fn is_flown_by_drones(&self, type_name: &str) -> bool {
        let of_show = self.show.iter().map(|show| &show.type_name);
        let mut all = self.swarm.values().map(|swarm| &swarm.type_name).chain(of_show);
        all.any(|own| own.as_deref().unwrap_or("quadcopter") == type_name)
    }

    /// Adds all that refers to entities.
    fn relate(&self, simulation: &mut Simulation, plugins: &Plugins) -> Result<(), KeyError> {
        for (name, parent) in
            self.entity.iter().filter_map(|(name, config)| Some((name, config.parent.as_ref()?)))
        {
            let key = ["entity", name, "parent"];
            if !simulation.set_parent(self.id_of(name)?, self.id_of(parent).map_err(within(&key))?)
            {
                return Err(
                    KeyError::here(format!("`{name}` would be its own ancestor")).within(&key)
                );
            }
        }
        simulation.roles = self.roles()?;
        simulation.configure_cockpit(self.cockpit);
        self.event.iter().try_for_each(|(name, event)| {
            simulation.add_event(name, event, &plugins.types).map_err(within(&["event", name]))
        })
    }

    pub(super) fn roles(&self) -> Result<Roles, KeyError> {
        let roles = self
            .role
            .iter()
            .map(|(name, keys)| self.role(name, keys).map_err(within(&["role", name])));
        roles.collect::<Result<_, _>>().map(Roles)
    }

    fn role(&self, name: &str, keys: &RoleKeys) -> Result<Role, KeyError> {
        if keys.groups.iter().any(|group| group.contains(['.', '*'])) {
            return Err(KeyError::at(
                "groups",
                "a group is one level below the entity, such as \"controls\"",
            ));
        }
        Ok(Role {
            name: RoleName::new(name)
                .map_err(|why| KeyError::here(format!("its name is {why}")))?,
            entity: self.id_of(&keys.entity).map_err(within(&["entity"]))?,
            groups: keys.groups.clone(),
        })
    }
}
