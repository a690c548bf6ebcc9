//! Builds the formations, the swarms, the show, and the link between the hub and its nodes.

use std::path::Path;
use std::sync::Arc;

use ironbird_bus::Factory;
use ironbird_display::FormationLook;
use ironbird_engine::{FormationConfig, Part, Simulation};
use ironbird_io::Wiring;
use ironbird_io::formation::Mesh;
use ironbird_world::config::{KeyError, within};
use ironbird_world::entity::EntityId;
use ironbird_world::show::Show;

use super::{Keys, Plot};
use crate::Plugins;
use crate::failure::Failure;
use crate::output_file::has_extension;
use crate::progress::Progress;

/// Whether a name on the command line is a show's, rather than a scenario's.
pub(super) fn is_show(name: &Path) -> bool {
    ["zip", "csv", "skyc"].into_iter().any(|extension| has_extension(name, extension))
        || name.is_dir()
}

impl Plot {
    /// The show of a recording, of a file, or else the built-in one.
    pub(super) fn show(&self) -> Result<Option<Arc<Show>>, Failure> {
        let Some(config) = &self.keys.show else { return Ok(None) };
        let show = match (&self.recorded_show, &config.file) {
            (Some(zip), _) => ironbird_io::show::from_zip(zip)
                .map_err(|why| format!("the recording's show: {why}")),
            (None, Some(file)) => {
                let mut progress = Progress::new("reading the show", 1000);
                ironbird_io::show::read(
                    &self.document.folder(&["show", "file"]).join(file),
                    &mut |share| progress.reach((share * 1000.0) as u64),
                )
            }
            (None, None) => Ok(ironbird_flight::swarm::design::firebird()),
        };
        show.map(|show| Some(show.into())).map_err(Failure::BadInput)
    }
}

impl Keys {
    /// Fits each follower to follow.
    pub(super) fn enlist(&mut self) -> Result<(), KeyError> {
        for (name, follower) in self
            .formation
            .iter()
            .flat_map(|(name, own)| own.followers.iter().map(move |follower| (name, follower)))
        {
            if self.entity.get_mut(follower).is_some_and(|entity| !entity.follow()) {
                return Err(KeyError::at(
                    "followers",
                    format!("`{follower}` is a follower already"),
                )
                .within(&["formation", name]));
            }
        }
        Ok(())
    }

    /// In the order of their blocks.
    pub(super) fn swarm_names(&self) -> impl Iterator<Item = &str> {
        self.show.iter().map(|_| "show").chain(self.swarm.keys().map(String::as_str))
    }

    /// `node` is the one that this process is.
    pub(super) fn add_formations(
        &self,
        simulation: &mut Simulation,
        show: Option<Arc<Show>>,
        node: Option<&str>,
        plugins: &Plugins,
    ) -> Result<Vec<FormationLook>, KeyError> {
        let on_nodes: Vec<EntityId> = self
            .node
            .values()
            .flat_map(|own| &own.uavs)
            .flat_map(|name| self.id_of(name))
            .collect();
        let part = if node.is_some() { Part::Node } else { Part::Hub(&on_nodes) };
        for (name, config) in &self.formation {
            let added = simulation.add_formation(
                name,
                config,
                |follower| self.entity[follower].has_place(),
                part,
                &plugins.components,
            );
            added.map_err(within(&["formation", name]))?;
        }
        for (name, config) in &self.node {
            let uavs =
                config.uavs.iter().filter(|_| node.is_none()).flat_map(|uav| self.id_of(uav));
            simulation.add_node(name, uavs.collect()).map_err(within(&["node", name]))?;
        }
        if let Some((config, show)) = self.show.as_ref().zip(show) {
            simulation.add_show(config, show).map_err(within(&["show"]))?;
        }
        for (name, config) in &self.swarm {
            simulation
                .add_swarm(name, config, &plugins.components)
                .map_err(within(&["swarm", name]))?;
        }
        simulation.limit_vectors(self.realtime.vector_bits);
        let look = |(name, section, patterns): (&str, &str, Vec<&str>)| {
            let type_name = self
                .swarm
                .get(name)
                .map_or(self.show.as_ref().and_then(|show| show.type_name.clone()), |swarm| {
                    swarm.type_name.clone()
                });
            FormationLook {
                name: name.into(),
                section: section.into(),
                patterns: patterns.into_iter().map(String::from).collect(),
                type_name,
            }
        };
        Ok(simulation.formations().map(look).collect())
    }

    /// The connection of the hub, or of the node called `node`.
    pub(super) fn mesh(
        &self,
        node: Option<&str>,
        wiring: Arc<Wiring>,
    ) -> Result<Option<(String, Factory)>, KeyError> {
        let Some(hub) = self.hub.clone().filter(|_| !wiring.is_replay) else { return Ok(None) };
        let is_member = |name: &String| {
            self.formation
                .values()
                .any(|own| own.leader.iter().chain(&own.followers).any(|member| member == name))
        };
        let is_at_hub = |name: &&String| {
            is_member(name) && !self.node.values().any(|own| own.uavs.contains(name))
        };
        let (at_hub, nodes, own): (Vec<_>, _, _) = (
            self.entity.keys().filter(is_at_hub).cloned().collect(),
            self.node.clone(),
            node.map(String::from),
        );
        let followers = |config: &FormationConfig| {
            config.followers.iter().flat_map(|name| self.id_of(name)).collect()
        };
        let formations: Vec<_> =
            self.formation.iter().map(|(name, config)| (name.clone(), followers(config))).collect();
        let make = move || {
            Mesh::new(
                own.as_deref(),
                (&hub, &at_hub.iter().map(String::as_str).collect::<Vec<_>>()),
                &nodes,
                &formations,
                &wiring,
            )
        };
        make()?;
        Ok(Some((
            if node.is_some() { "node" } else { "hub" }.into(),
            Box::new(move || Ok(Box::new(make()?))),
        )))
    }
}
