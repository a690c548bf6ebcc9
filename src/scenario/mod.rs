//! Reads a scenario, and builds from it all that a run needs. Every mistake is found here, before
//! the bus exists.

mod builtin;
mod cluster;
mod connections;
mod document;
mod formations;
mod hardware;
mod inheritance;
mod keys;
#[cfg(feature = "cluster")]
mod mirror_rig;
mod overrides;
mod positions;
mod recorded;
mod rig;
mod sanitise;
pub(crate) mod schema;
mod simulation;
mod types;

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

pub(crate) use builtin::{STARTER_RIG, without_prefix};
pub(crate) use cluster::Cluster;
pub(crate) use connections::Connections;
use document::Document;
pub(crate) use hardware::{Hardware, Included, joysticks, panel};
pub(crate) use inheritance::Resolved;
use ironbird_display::Scenery;
use ironbird_engine::{Budget, RealtimeConfig, RecordConfig, Simulation};
use ironbird_flight::safety::Limits;
use ironbird_io::formation::HubConfig;
use ironbird_io::recording::Header;
use ironbird_world::config::unknown;
use ironbird_world::property::Directory;
use keys::Keys;
pub(crate) use overrides::{refuse_rig_overrides, refuse_starting_values};
pub(crate) use recorded::Standalone;
pub(crate) use rig::Rig;
pub(crate) use types::{is_type, resolve_type};

use crate::Plugins;
use crate::failure::Failure;

/// Unless `bus.remote_entities` says otherwise, for a run that listens to DIS.
const REMOTE_ENTITIES: u32 = 10_000;

/// A scenario, checked and ready to run.
pub(crate) struct Scenario {
    pub(crate) simulation: Simulation,
    pub(crate) standalone: Standalone,
    pub(crate) rig: Rig,
    pub(crate) scenery: Scenery,
    pub(crate) budget: Budget,
    pub(crate) realtime: RealtimeConfig,
    pub(crate) record: RecordConfig,
}

/// A scenario that has been read, and of which nothing has been built.
pub(crate) struct Plot {
    document: Rc<Document>,
    keys: Keys,
    /// If it is a recording's, that recording's models.
    models: Option<BTreeMap<String, String>>,
    recorded_show: Option<Vec<u8>>,
    /// The node that this process is to be.
    node: Option<String>,
    remarks: Vec<String>,
}

impl Plot {
    fn of(document: Document) -> Result<Self, Failure> {
        let mut keys: Keys = document.parse()?;
        let listens = keys
            .sections()
            .any(|section| section.kind == "dis" && section.keys.contains_key("listen"));
        keys.bus.remote_entities = keys.bus.remote_entities.or(listens.then_some(REMOTE_ENTITIES));
        keys.check().and(keys.enlist()).map_err(|error| document.fault(&error))?;
        Ok(Self {
            document: document.into(),
            keys,
            models: None,
            recorded_show: None,
            node: None,
            remarks: Vec::new(),
        })
    }

    pub(crate) fn load(name: &Path, overrides: &[String]) -> Result<Self, Failure> {
        builtin::remark_if_hidden(name);
        let document = if formations::is_show(name) {
            Document::of_show(name)?.overridden(overrides)
        } else {
            Document::load(name, overrides)
        };
        let mut plot = Self::of(document?)?;
        plot.keys.hub =
            plot.keys.hub.take().or((!plot.keys.node.is_empty()).then(HubConfig::default));
        if plot.keys.entity.is_empty() && plot.keys.swarm_names().next().is_none() {
            tracing::warn!(
                "{} has no [entity.NAME] section: there is nothing to fly; include = [\"circuit\"] adds an aircraft",
                name.display()
            );
        }
        Ok(plot)
    }

    /// As [`Self::load`]; but a rig file by itself is taken with the default scenario.
    pub(crate) fn load_or_rig(name: &Path, overrides: &[String]) -> Result<Self, Failure> {
        let has = |document: &Document, keys: &[&str]| {
            keys.iter().any(|key| document.table.contains_key(*key))
        };
        let is_rig = |document: &Document| {
            has(document, &["joystick", "serial"]) && !has(document, &["entity", "swarm", "show"])
        };
        match Document::load(name, overrides).ok().filter(is_rig) {
            Some(document) => {
                tracing::info!(
                    "{} has no entity, so it is taken with `circuit`; to fly it, include that too",
                    name.display()
                );
                Self::of(document.with_an_entity()?)
            }
            None => Self::load(name, overrides),
        }
    }

    /// For the node called `name`, which has none of the hub's devices or network.
    pub(crate) fn on_node(mut self, name: &str) -> Result<Self, Failure> {
        if !self.keys.node.contains_key(name) {
            return Err(Failure::BadInput(unknown(
                "[node.NAME]",
                name,
                self.keys.node.keys().map(String::as_str),
            )));
        }
        // The hub records them all.
        self.keys.event.retain(|_, event| event.leave_out_recording());
        self.node = Some(name.into());
        Ok(self)
    }

    pub(crate) fn show_limits(&self) -> Option<&Limits> {
        self.keys.show.as_ref().map(|show| &show.limits)
    }

    /// The scenario of the recording at `path`, with the rig of the file `rig` if there is one.
    pub(crate) fn of_recording(
        path: &Path,
        header: &Header,
        rig: Option<&Path>,
        overrides: &[String],
    ) -> Result<Self, Failure> {
        let mut document =
            Document::embedded(format!("{}: scenario.toml", path.display()), &header.scenario)?;
        refuse_starting_values(overrides, "recording")?;
        recorded::bring_in_types(&mut document.table, &header.models);
        let mut remarks = sanitise::events(&mut document.table);
        match rig {
            Some(rig) => document.graft(Document::load(rig, &[])?, &recorded::RIG),
            None => {
                let asked = Document::default().overridden(overrides)?.table;
                remarks.extend(sanitise::rig(&mut document.table, &asked));
            }
        }
        Ok(Self {
            models: Some(header.models.clone()),
            recorded_show: header.show.clone(),
            remarks,
            ..Self::of(document.overridden(overrides)?)?
        })
    }

    /// What of a recording's rig has been left out, for the user.
    pub(crate) fn remarks(&self) -> &[String] {
        &self.remarks
    }

    pub(crate) fn has_dis(&self) -> bool {
        self.keys.sections().any(|section| section.kind == "dis")
    }

    pub(crate) fn seats(&self) -> u32 {
        self.keys.bus.seats
    }

    /// `directory` has the properties that devices can name.
    pub(crate) fn rig(
        &self,
        directory: Directory,
        is_replay: bool,
        plugins: &Plugins,
    ) -> Result<Rig, Failure> {
        self.keys
            .rig(directory, (is_replay, self.node.as_deref()), &self.document, plugins)
            .map_err(|error| self.document.fault(&error))
    }

    pub(crate) fn build(&self, plugins: &Plugins) -> Result<Scenario, Failure> {
        let (simulation, standalone, scenery) = self.simulation(plugins)?;
        let Keys { budget, realtime, record, .. } = &self.keys;
        let rig = self.rig(simulation.directory(), false, plugins)?;
        // A recording may be flown on with other channels than its budget knew.
        if self.models.is_none() {
            let channels: Vec<_> = rig.channels.hosts().map(|own| own.0).collect();
            budget
                .check_names(&plugins.components, &channels)
                .map_err(|error| self.document.fault(&error.within(&["budget"])))?;
        }
        Ok(Scenario {
            rig,
            simulation,
            standalone,
            scenery,
            budget: budget.clone(),
            realtime: realtime.clone(),
            record: *record,
        })
    }
}
