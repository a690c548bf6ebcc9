//! What the world of a run looks like: each type's model, the elevation tiles and the formations.

use ironbird_world::elevation::TileFolder;
use serde::{Deserialize, Serialize};

use super::model::ModelConfig;

/// The part of what displays show that belongs to the flight and not to the rig. A recording keeps
/// it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scenery {
    /// The appearance of each entity type.
    pub types: Vec<TypeAppearance>,
    /// The folder of real elevation tiles, if the run has one.
    pub tiles: Option<TileFolder>,
    /// Each formation and swarm, and the show.
    pub formations: Vec<FormationSummary>,
}

/// What a display knows of a formation, a swarm or the show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FormationSummary {
    /// The name by which messages address it.
    pub name: String,
    /// The path of its properties below `sim`.
    pub section: String,
    /// The names of its patterns, in the order of their numbers. The show has none.
    pub patterns: Vec<String>,
    /// The entity type of its drones, if they are not quadcopters.
    pub type_name: Option<String>,
}

/// How a display recognises the entities of one type, and how it draws them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TypeAppearance {
    /// The name of the type.
    pub name: String,
    /// The property schemas that entities of the type have.
    pub schemas: Vec<u32>,
    /// The type's `[model]` table.
    pub model: ModelConfig,
    /// A remote entity gets this type's model if its DIS type matches this one, in which 0 matches
    /// anything.
    #[serde(default)]
    pub dis_type: Option<[u16; 7]>,
}

impl TypeAppearance {
    /// Counts the fields by which this type matches a remote entity's DIS type, so that the most
    /// specific type can win. A type that does not match, or that names no model, gives `None`.
    pub(crate) fn matching_dis_fields(&self, remote_dis_type: &[u16]) -> Option<usize> {
        if !self.model.names_a_model() {
            return None;
        }
        let mut matching = 0;
        for (&wanted, &found) in self.dis_type.as_ref()?.iter().zip(remote_dis_type) {
            if wanted == 0 {
                continue;
            }
            if wanted != found {
                return None;
            }
            matching += 1;
        }
        if matching > 0 { Some(matching) } else { None }
    }
}
