//! The registry of what a scenario can name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ironbird_bus::{Accessory, Connection};
use ironbird_display::{Commands, Staging};
use ironbird_engine::{Component, Registry, Setup};
use ironbird_flight::formation::Guidance;
use ironbird_io::flightgear::NativeFdm;
use ironbird_io::head_tracker::HeadTracker;
use ironbird_io::{Wiring, dis, jsbsim};
use ironbird_world::config::{KeyError, parse_keys};
use ironbird_world::message::{DISPLAY_COMMANDS, Message, MessageType, builtin_types};
use ironbird_world::pattern::matches;
use ironbird_world::property::Directory;
use serde::de::DeserializeOwned;
use toml::Table;

use crate::scenario::{joysticks, panel};

type MakeConnection =
    dyn Fn(Table, &ConnectionSetup) -> Result<Box<dyn Connection>, KeyError> + Send + Sync;
type MakeAccessory = dyn Fn() -> Box<dyn Accessory>;

/// Components, guidance laws, connections, commands to displays and types of message, by name. The
/// default has the built-in ones, and a later one of the same name takes an earlier one's place.
/// Accessories have no names, and add up.
pub struct Plugins {
    pub(crate) components: Registry,
    pub(crate) connections: BTreeMap<String, Arc<MakeConnection>>,
    accessories: Vec<(String, Box<MakeAccessory>)>,
    pub(crate) types: Vec<MessageType>,
    pub(crate) commands: Commands,
}

/// What a connection may want to know when it is made.
pub struct ConnectionSetup {
    pub(crate) label: String,
    pub(crate) wiring: Arc<Wiring>,
    /// For each of its keys, the folder of the file that has it.
    pub(crate) folders: BTreeMap<String, PathBuf>,
}

impl ConnectionSetup {
    /// The last level of the name of its section: `motion` for `[connection.motion]`.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Every property of the scenario.
    pub fn directory(&self) -> &Directory {
        &self.wiring.directory
    }

    /// `path`, the value of its key `key`, as seen from the file that names it. `key` is at the top
    /// level of its section; for any other, `path` is given back as it is.
    pub fn path(&self, key: &str, path: &Path) -> PathBuf {
        self.folders.get(key).map_or(path.into(), |folder| folder.join(path))
    }
}

fn bridge(mut config: jsbsim::Config, setup: &ConnectionSetup) -> Result<jsbsim::Bridge, KeyError> {
    config.root = config.root.map(|root| setup.path("root", &root));
    // A bare name is looked for as a shell would.
    let placed =
        |path: PathBuf| if path.iter().count() > 1 { setup.path("python", &path) } else { path };
    config.python = config.python.map(placed);
    jsbsim::Bridge::new(config, &setup.wiring)
}

impl Default for Plugins {
    fn default() -> Self {
        let none = Self {
            components: Registry::default(),
            connections: BTreeMap::new(),
            accessories: Vec::new(),
            types: builtin_types(),
            commands: Commands::default(),
        };
        none.connection("joystick", |sections, setup| joysticks(&sections, setup))
            .connection("dis", |config, setup| dis::Exercise::new(config, &setup.wiring))
            .connection("flightgear", |config, setup| {
                NativeFdm::new(setup.label(), config, &setup.wiring)
            })
            .connection("jsbsim", bridge)
            .connection("head_tracker", |config, _| HeadTracker::new(config))
            .connection("serial", panel)
    }
}

impl Plugins {
    /// Adds a type of component. `make` gets the keys that stand beside its `type` in the `components`
    /// of a type or an entity. For a type it is also called for each spare, before the run.
    #[must_use]
    pub fn component<Keys: DeserializeOwned, C: Component + 'static>(
        mut self,
        name: &str,
        make: impl Fn(Keys, &mut Setup<'_>) -> Result<C, KeyError> + 'static,
    ) -> Self {
        self.components.add(name, make);
        self
    }

    /// Adds a guidance law. `make` gets the keys that stand beside its `type` in the `guidance` of a
    /// formation or a swarm.
    #[must_use]
    pub fn guidance<Keys: DeserializeOwned, G: Guidance + 'static>(
        mut self,
        name: &str,
        make: impl Fn(Keys) -> Result<G, KeyError> + 'static,
    ) -> Self {
        self.components.add_law(name, make);
        self
    }

    /// Adds a type of connection. `make` gets the keys that stand beside its `type` in a
    /// `[connection.NAME]`. It is called before the run, and again after each panic.
    #[must_use]
    pub fn connection<Keys: DeserializeOwned, C: Connection>(
        mut self,
        name: &str,
        make: impl Fn(Keys, &ConnectionSetup) -> Result<C, KeyError> + Send + Sync + 'static,
    ) -> Self {
        let shared: Arc<MakeConnection> =
            Arc::new(move |keys, setup| Ok(Box::new(make(parse_keys(keys, &[])?, setup)?)));
        self.connections.insert(name.into(), shared);
        self
    }

    /// Hangs an accessory on each connection whose section fits `pattern`, such as `dis`,
    /// `serial.*` or `connection.motion`.
    #[must_use]
    pub fn accessory<A: Accessory + 'static>(
        mut self,
        pattern: &str,
        make: impl Fn() -> A + 'static,
    ) -> Self {
        self.accessories.push((pattern.into(), Box::new(move || Box::new(make()))));
        self
    }

    /// Describes a type of message to clients, so that `ironbird send` lists and checks it.
    #[must_use]
    pub fn message<M: Message>(mut self) -> Self {
        self.types.retain(|known| known.name != M::NAME);
        self.types.push(M::describe());
        self
    }

    /// Adds a command to displays. The loop keeps it, and `obey` is called for each picture of each
    /// channel that it is for.
    ///
    /// # Panics
    /// If its name does not start with `display.`.
    #[must_use]
    pub fn display_command<M: Message>(
        mut self,
        obey: impl Fn(M, &mut Staging) + Send + Sync + 'static,
    ) -> Self {
        assert!(
            M::NAME.starts_with(DISPLAY_COMMANDS),
            "the name of a command to displays starts with `{DISPLAY_COMMANDS}`"
        );
        self.commands.add(obey);
        self.message::<M>()
    }

    pub(crate) fn accessories_for(&self, section: &str) -> Vec<Box<dyn Accessory>> {
        self.accessories
            .iter()
            .filter(|(pattern, _)| matches(pattern, section))
            .map(|(_, make)| make())
            .collect()
    }
}
