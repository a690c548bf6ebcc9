//! The registry of everything that a scenario can name.

use std::collections::BTreeMap;
use std::sync::Arc;

use ironbird_bus::{Accessory, Connection};
use ironbird_display::instrument::{Instrument, InstrumentSetup};
use ironbird_display::{DisplayPlugins, Staging};
use ironbird_engine::{Component, Registry, Setup};
use ironbird_flight::formation::Guidance;
use ironbird_flight::{LoadModel, LoadSetup};
use ironbird_io::CONNECTION_KINDS;
use ironbird_io::descriptor::ConnectionSetup;
use ironbird_world::config::{KeyError, parse_keys};
use ironbird_world::message::{DISPLAY_COMMANDS, Message, MessageType, builtin_types};
use ironbird_world::pattern::matches;
use serde::de::DeserializeOwned;
use toml::Table;

type MakeConnection =
    dyn Fn(Table, &ConnectionSetup) -> Result<Box<dyn Connection>, KeyError> + Send + Sync;

/// The load models, components, guidance laws, connections, instruments, commands to displays and types
/// of message that a scenario can name.
///
/// The default has the built-in ones. One that is added under the name of an earlier one replaces it.
/// Accessories have no names, so they add up.
pub struct Plugins {
    /// What runs inside the frame.
    pub(crate) registry: Registry,
    /// What runs in a display's process.
    pub(crate) display: DisplayPlugins,
    pub(crate) connections: BTreeMap<String, Arc<MakeConnection>>,
    accessories: Vec<AccessoryRule>,
    pub(crate) message_types: Vec<MessageType>,
}

struct AccessoryRule {
    /// The accessory goes on each connection whose section fits this.
    pattern: String,
    make: Box<dyn Fn() -> Box<dyn Accessory>>,
}

impl Default for Plugins {
    fn default() -> Self {
        let mut connections = BTreeMap::<_, Arc<MakeConnection>>::new();
        for kind in CONNECTION_KINDS {
            if let Some(connect) = kind.connect {
                connections.insert(kind.section.into(), Arc::new(connect));
            }
        }
        Self {
            registry: Registry::default(),
            display: DisplayPlugins::default(),
            connections,
            accessories: Vec::new(),
            message_types: builtin_types(),
        }
    }
}

impl Plugins {
    /// Adds a load model, which is a source of force and moment on a vehicle. `make` gets the keys that
    /// stand beside its `type` in the `[[loads]]` of an entity type. It is called before the run, for
    /// each entity of that type and for each spare.
    #[must_use]
    pub fn load_model<Keys: DeserializeOwned, M: LoadModel + 'static>(
        mut self,
        name: &str,
        make: impl Fn(Keys, &mut LoadSetup<'_>) -> Result<M, KeyError> + 'static,
    ) -> Self {
        self.registry.add_load_model(name, make);
        self
    }

    /// Adds a type of component. `make` gets the keys that stand beside its `type` in the `components`
    /// of a type or an entity. For a type it is also called for each spare, before the run.
    #[must_use]
    pub fn component<Keys: DeserializeOwned, C: Component + 'static>(
        mut self,
        name: &str,
        make: impl Fn(Keys, &mut Setup<'_>) -> Result<C, KeyError> + 'static,
    ) -> Self {
        self.registry.add_component(name, make);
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
        self.registry.add_guidance_law(name, make);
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
        let make_from_table: Arc<MakeConnection> = Arc::new(move |table, setup| {
            let keys = parse_keys(table, &[])?;
            Ok(Box::new(make(keys, setup)?))
        });
        self.connections.insert(name.into(), make_from_table);
        self
    }

    /// Adds an accessory to each connection whose section fits `pattern`, such as `dis`, `serial.*` or
    /// `connection.motion`.
    #[must_use]
    pub fn accessory<A: Accessory + 'static>(
        mut self,
        pattern: &str,
        make: impl Fn() -> A + 'static,
    ) -> Self {
        let make = Box::new(move || Box::new(make()) as Box<dyn Accessory>);
        self.accessories.push(AccessoryRule { pattern: pattern.into(), make });
        self
    }

    /// Adds a type of instrument. `make` gets the keys that stand beside its `type` in a channel's
    /// `instrument.NAME`. It is called when the scenario is loaded, to check those keys, and in each
    /// display whenever the run's entities change.
    #[must_use]
    pub fn instrument<Keys: DeserializeOwned, I: Instrument + 'static>(
        mut self,
        name: &str,
        make: impl Fn(Keys, &InstrumentSetup<'_>) -> Result<I, KeyError> + Send + Sync + 'static,
    ) -> Self {
        self.display.instruments.add(name, make);
        self
    }

    /// Describes a type of message to clients, so that `ironbird send` lists and checks it.
    #[must_use]
    pub fn message<M: Message>(mut self) -> Self {
        self.message_types.retain(|known| known.name != M::NAME);
        self.message_types.push(M::describe());
        self
    }

    /// Adds a command to displays. The loop keeps the command, and `obey` is called for each rendered
    /// frame of each channel that the command is for.
    ///
    /// # Panics
    /// If the message's name does not start with `display.`.
    #[must_use]
    pub fn display_command<M: Message>(
        mut self,
        obey: impl Fn(M, &mut Staging) + Send + Sync + 'static,
    ) -> Self {
        assert!(
            M::NAME.starts_with(DISPLAY_COMMANDS),
            "the name of a command to displays starts with `{DISPLAY_COMMANDS}`"
        );
        self.display.commands.add(obey);
        self.message::<M>()
    }

    pub(crate) fn make_accessories(&self, section: &str) -> Vec<Box<dyn Accessory>> {
        let rules = self.accessories.iter().filter(|rule| matches(&rule.pattern, section));
        rules.map(|rule| (rule.make)()).collect()
    }
}
