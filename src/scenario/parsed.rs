//! Opens a scenario in each of the ways that the commands need, and builds what a run needs from it.

use std::path::Path;
use std::sync::Arc;

use ironbird_display::Scenery;
use ironbird_engine::{Budget, RealtimeConfig, RecordConfig, Simulation};
use ironbird_io::recording::Header;
use ironbird_scenario::{
    Document, Extensions, LoadedSimulation, ParsedSimulation, RecordedFiles, ShowSource,
    StandaloneScenario, refuse_starting_values,
};
use ironbird_world::config::KeyError;
use ironbird_world::property::Directory;
use ironbird_world::remote::MAX_REMOTE_ENTITIES;
use ironbird_world::show::Show;
use tracing::{info, warn};

use super::{sanitise, scenery};
use crate::failure::Failure;
use crate::plugins::Plugins;
use crate::progress::Progress;
use crate::rig::{self, Rig, RigKeys, RunMode};

/// A scenario whose keys have been read, and of which nothing has been built.
pub(crate) struct ParsedScenario {
    pub(crate) simulation: ParsedSimulation,
    pub(crate) rig: RigKeys,
    /// A sentence for each thing that has been taken out of a recording's scenario.
    omissions: Vec<String>,
}

/// A scenario that is built and ready to run.
pub(crate) struct Scenario {
    pub(crate) simulation: Simulation,
    pub(crate) standalone: StandaloneScenario,
    pub(crate) show: Option<Arc<Show>>,
    pub(crate) scenery: Scenery,
    pub(crate) rig: Rig,
    pub(crate) budget: Budget,
    pub(crate) realtime: RealtimeConfig,
    pub(crate) record: RecordConfig,
}

impl ParsedScenario {
    pub(crate) fn new(document: Document) -> Result<Self, Failure> {
        let document = document.with_rig_sections(rig::section_names());
        let rig = RigKeys::parse(&document)?;
        let mut simulation = ParsedSimulation::new(document)?;
        if rig.receives_entities() {
            simulation.keys.bus.remote_entities.get_or_insert(MAX_REMOTE_ENTITIES);
        }
        Ok(Self { simulation, rig, omissions: Vec::new() })
    }

    /// Opens a scenario's file, a built-in scenario or a show.
    pub(crate) fn open(name: &Path, overrides: &[String]) -> Result<Self, Failure> {
        let mut parsed = Self::new(Document::open_scenario(name, overrides)?)?;
        parsed.rig.add_hub_for_nodes(parsed.simulation.document());
        let keys = &parsed.simulation.keys;
        if keys.entity.is_empty() && keys.swarm_names().next().is_none() {
            warn!(
                "{} has no [entity.NAME] section: there is nothing to fly. To get an aircraft, put include = [\"circuit\"] on its first line",
                name.display()
            );
        }
        Ok(parsed)
    }

    /// Does what [`Self::open`] does, but lays a file that has only devices over the default scenario.
    pub(crate) fn open_scenario_or_rig(name: &Path, overrides: &[String]) -> Result<Self, Failure> {
        match Document::open(name, overrides) {
            Ok(document) if is_rig_file(&document) => {
                info!(
                    "{} has no entity, so it is taken with `circuit`. To fly it, put include = [\"circuit\"] on its first line",
                    name.display()
                );
                Self::new(document.over_default_scenario()?)
            }
            _ => Self::open(name, overrides),
        }
    }

    /// Opens the scenario of the recording at `path`. Its rig is replaced by that of `rig_file`, or else
    /// is sanitised.
    pub(crate) fn of_recording(
        path: &Path,
        header: &Header,
        rig_file: Option<&Path>,
        overrides: &[String],
    ) -> Result<Self, Failure> {
        let files = RecordedFiles { texts: header.models.clone(), show: header.show.clone() };
        let label = format!("{}: scenario.toml", path.display());
        let mut document = files.open_scenario(label, &header.scenario)?;
        refuse_starting_values(overrides, "recording")?;

        let mut omissions = sanitise::events(&mut document.table);
        if let Some(rig_file) = rig_file {
            document.replace_sections(Document::open(rig_file, &[])?, &rig::section_names());
        } else {
            let requested = Document::default().with_overrides(overrides)?.table;
            omissions.extend(sanitise::connections(&mut document.table, &requested));
        }

        let mut parsed = Self::new(document.with_overrides(overrides)?)?;
        parsed.simulation.use_recorded_files(files);
        parsed.omissions = omissions;
        Ok(parsed)
    }

    /// Tells the user what has been taken out of a recording's scenario.
    pub(crate) fn log_omissions(&self) {
        for omission in &self.omissions {
            info!("{omission}");
        }
    }

    /// Builds the simulation alone.
    pub(crate) fn load_simulation(&self, plugins: &Plugins) -> Result<LoadedSimulation, Failure> {
        let extensions = Extensions {
            registry: &plugins.registry,
            message_types: plugins.message_types.clone(),
            read_show,
        };
        let mut loaded = self.simulation.load(&extensions)?;
        scenery::check_models(&loaded)?;
        loaded.simulation.limit_vector_width(self.rig.fixed.realtime.vector_bits);
        Ok(loaded)
    }

    /// Builds the rig alone. `directory` lists the properties that it can name.
    pub(crate) fn load_rig(
        &self,
        directory: Directory,
        mode: RunMode<'_>,
        plugins: &Plugins,
    ) -> Result<Rig, Failure> {
        let rig = Rig::new(&self.rig, &self.simulation, directory, mode, plugins);
        rig.map_err(|error| self.locate(&error))
    }

    /// Builds all that a run needs.
    pub(crate) fn load(&self, plugins: &Plugins) -> Result<Scenario, Failure> {
        let loaded = self.load_simulation(plugins)?;
        let scenery = scenery::describe(&loaded, &self.simulation.keys)?;
        let LoadedSimulation { simulation, mut standalone, show, .. } = loaded;
        self.make_connection_paths_absolute(&mut standalone);

        let mode = self.simulation.node().map_or(RunMode::Live, RunMode::Node);
        let rig = self.load_rig(simulation.directory(), mode, plugins)?;
        // A recording may be flown on with other channels than those that its budget names.
        if !self.simulation.is_recorded() {
            self.check_budget_names(&rig, plugins)?;
        }
        Ok(Scenario {
            simulation,
            standalone,
            show,
            scenery,
            rig,
            budget: self.rig.fixed.budget.clone(),
            realtime: self.rig.fixed.realtime.clone(),
            record: self.simulation.keys.record,
        })
    }

    /// A replay may run in another folder than the recorded run did.
    fn make_connection_paths_absolute(&self, standalone: &mut StandaloneScenario) {
        for connection in &self.rig.connections {
            let header: Vec<_> = connection.section.header.iter().map(String::as_str).collect();
            // A replay never uses a `[connection.NAME]`, so its paths stay as the user wrote them.
            if header[0] != connection.kind.section {
                continue;
            }
            for &key in connection.kind.path_keys {
                let key = [&header[..], &[key]].concat();
                standalone.make_path_absolute(self.simulation.document(), &key);
            }
        }
    }

    fn check_budget_names(&self, rig: &Rig, plugins: &Plugins) -> Result<(), Failure> {
        let channels: Vec<_> = rig.channels.hosts().map(|placement| placement.channel).collect();
        let checked = self.rig.fixed.budget.check_names(&plugins.registry, &channels);
        checked.map_err(|error| self.locate(&error.within(&["budget"])))
    }

    /// Turns an error about a key into one that gives the key's file and line.
    pub(crate) fn locate(&self, error: &KeyError) -> Failure {
        self.simulation.document().locate(error).into()
    }
}

/// A rig file has cockpit hardware, and nothing to fly.
fn is_rig_file(document: &Document) -> bool {
    let has = |section: &str| document.table.contains_key(section);
    let mut kinds = ironbird_io::CONNECTION_KINDS.iter();
    let has_hardware = kinds.any(|kind| kind.is_cockpit_hardware() && has(kind.section));
    has_hardware && !has("entity") && !has("swarm") && !has("show")
}

fn read_show(source: ShowSource<'_>) -> Result<Show, String> {
    match source {
        ShowSource::Recorded(zip) => {
            ironbird_io::show::from_zip(zip).map_err(|why| format!("the recording's show: {why}"))
        }
        ShowSource::Path(path) => {
            const STEPS: u64 = 1000;
            let mut progress = Progress::new("reading the show", STEPS);
            let mut on_progress = |share: f64| progress.update((share * STEPS as f64) as u64);
            ironbird_io::show::read(&path, &mut on_progress)
        }
    }
}
