//! The registries through which a display is extended.

use crate::instruments::built_in;
use crate::instruments::registry::Instruments;
use crate::output::stages::{self, MakeStage};
use crate::scene::Commands;

/// All that plug-ins can give to a display. The default has the built-in ones.
#[derive(Clone, Debug)]
pub struct DisplayPlugins {
    /// The commands that a display obeys.
    pub commands: Commands,
    /// The types of instrument that a scenario can put on a channel.
    pub instruments: Instruments,
    pub(crate) stages: Vec<MakeStage>,
}

impl Default for DisplayPlugins {
    fn default() -> Self {
        Self {
            commands: Commands::default(),
            instruments: built_in::registry(),
            stages: stages::BUILT_IN.to_vec(),
        }
    }
}
