//! What the world looks like: each type's `[model]`, and where the elevation tiles are.

use std::path::PathBuf;

use glam::DVec3;
use indexmap::IndexMap;
use ironbird_world::config::{KeyError, require, unknown, within};
use ironbird_world::elevation::TileFolder;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Model;

/// The part of the picture that belongs to the flight and not to the rig. A recording keeps it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scenery {
    /// Each entity type.
    pub types: Vec<TypeLook>,
    /// The real elevation, if there is any.
    pub tiles: Option<TileFolder>,
    /// Each formation and swarm, and the show.
    pub formations: Vec<FormationLook>,
}

/// What a display knows of a formation, a swarm or the show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FormationLook {
    /// As messages give it.
    pub name: String,
    /// The path of its properties below `sim`.
    pub section: String,
    /// In the order of their numbers. The show has none.
    pub patterns: Vec<String>,
    /// Of its drones, if they are not quadcopters.
    pub type_name: Option<String>,
}

/// How the entities of one type are known, and drawn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TypeLook {
    /// The type's.
    pub name: String,
    /// Those of its entities.
    pub schemas: Vec<u32>,
    /// Its `[model]`.
    pub model: ModelConfig,
    /// Remote entities get its model if they fit this, where 0 fits anything.
    #[serde(default)]
    pub dis_type: Option<[u16; 7]>,
}

impl TypeLook {
    /// How closely, if it has a model of its own and that is one for `dis_type`.
    pub(crate) fn fit(&self, dis_type: &[u16]) -> Option<usize> {
        let numbers = self
            .dis_type
            .as_ref()
            .filter(|_| self.model.file.is_some() || self.model.shape.is_some())?;
        let named = || numbers.iter().zip(dis_type).filter(|pair| *pair.0 != 0);
        Some(named().count()).filter(|&count| count > 0 && named().all(|(own, other)| own == other))
    }
}

/// The built-in models.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Shape {
    Trainer,
    Jet,
    Quadcopter,
    Truck,
    Ball,
    Helicopter,
    Ship,
}

impl Shape {
    pub(crate) const ALL: [Self; 7] = [
        Self::Trainer,
        Self::Jet,
        Self::Quadcopter,
        Self::Truck,
        Self::Ball,
        Self::Helicopter,
        Self::Ship,
    ];
}

/// A type's `[model]` table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModelConfig {
    /// A built-in one; by default the kind and `dis_type` choose.
    pub(crate) shape: Option<Shape>,
    /// glTF 2.0, with x to the left, y up and z forward.
    pub(crate) file: Option<PathBuf>,
    pub(crate) scale: Option<f64>,
    pub(crate) yaw_deg: f64,
    /// Forward, right and down, to put it on the centre of gravity.
    pub(crate) offset_m: [f64; 3],
    /// The cockpit camera's place, in the same axes.
    pub(crate) eye_m: Option<[f64; 3]>,
    /// Those that properties turn, by name.
    pub(crate) nodes: IndexMap<String, NodeConfig>,
}

/// Turns a node by `gain` × (value − `zero`) degrees about an axis of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NodeConfig {
    /// A property below the entity.
    pub(crate) from: String,
    /// The node's own.
    pub(crate) axis: [f64; 3],
    /// Degrees for each unit of the property.
    #[serde(default = "one")]
    pub(crate) gain: f64,
    /// The value at which it is not turned.
    #[serde(default)]
    pub(crate) zero: f64,
    /// That many degrees each second.
    #[serde(default)]
    pub(crate) spin: bool,
}

fn one() -> f64 {
    1.0
}

impl ModelConfig {
    /// `properties` are those that the type's entities have.
    pub fn check(&self, properties: &[&str]) -> Result<(), KeyError> {
        require("scale", self.scale.unwrap_or(1.0), 1e-4..=1e4)?;
        require("yaw_deg", self.yaw_deg, -360.0..=360.0)?;
        for (key, point_m) in
            [("offset_m", self.offset_m), ("eye_m", self.eye_m.unwrap_or_default())]
        {
            point_m.into_iter().try_for_each(|along_m| require(key, along_m, -1000.0..=1000.0))?;
        }
        self.nodes.iter().try_for_each(|(name, node)| {
            let fault = if !properties.contains(&&*node.from) {
                KeyError::at("from", unknown("property", &node.from, properties.iter().copied()))
            } else if DVec3::from(node.axis).try_normalize().is_none() {
                KeyError::at("axis", "an axis needs a direction, such as [1, 0, 0]")
            } else {
                return Ok(());
            };
            Err(within(&["nodes", name])(fault))
        })
    }

    /// What is amiss with it: that its file cannot be drawn, lacks a node, or has one that cannot move.
    pub fn doubts(&self) -> Vec<String> {
        // Which built-in shape it has may depend on its kind, so any one's nodes will do.
        let shapes = if self.file.is_some() { &[Shape::Trainer][..] } else { &Shape::ALL };
        let mut nodes = Vec::new();
        let mut doubts = Vec::new();
        for model in shapes.iter().map(|&shape| Model::of(self, shape)) {
            if let Some(why) = model.trouble {
                return vec![why + "; a placeholder is drawn"];
            }
            nodes.extend(model.nodes);
            doubts.extend(model.unhinged.iter().map(|name| {
                format!("the node `{name}` does not move, since its origin is not at its mesh; put the origin on its hinge")
            }));
        }
        let lacking = self.nodes.keys().filter(|name| !nodes.contains(name));
        doubts.extend(lacking.map(|name| unknown("node", name, nodes.iter().map(String::as_str))));
        doubts
    }
}
