//! An entity type's `[model]` table.

use std::path::PathBuf;

use glam::DVec3;
use indexmap::IndexMap;
use ironbird_world::config::{KeyError, require, unknown, within};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The built-in models.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Shape {
    Trainer,
    Twin,
    Jet,
    Quadcopter,
    Truck,
    Ball,
    Helicopter,
    Ship,
}

impl Shape {
    pub(crate) const ALL: [Self; 8] = [
        Self::Trainer,
        Self::Twin,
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
    /// A built-in shape to draw. By default the type's `kind` and `dis_type` choose one.
    pub(crate) shape: Option<Shape>,
    /// A glTF 2.0 file to draw, `.gltf` or `.glb`. Its x axis must point left, its y axis up and
    /// its z axis forward.
    pub(crate) file: Option<PathBuf>,
    /// The factor by which the model is enlarged. The default is 1.
    pub(crate) scale: Option<f64>,
    /// The angle by which the model is turned about its vertical axis.
    pub(crate) yaw_deg: f64,
    /// How far the model is moved forward, right and down, to put it on the centre of gravity.
    pub(crate) offset_m: [f64; 3],
    /// The place of the cockpit camera: forward, right and down from the centre of gravity. The
    /// default is that of the built-in shape. The cockpit view does not draw its own aircraft.
    pub(crate) eye_m: Option<[f64; 3]>,
    /// The nodes of the model that properties turn, by their names in the file. A node turns by
    /// `gain` × (the property − `zero`) degrees.
    pub(crate) nodes: IndexMap<String, NodeConfig>,
}

/// Turns a node by `gain` × (value − `zero`) degrees about an axis of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NodeConfig {
    /// The property that turns the node, as a path below the entity.
    pub(crate) from: String,
    /// The axis about which the node turns, in the node's own coordinates.
    pub(crate) axis: [f64; 3],
    /// The degrees by which the node turns for each unit of the property.
    #[serde(default = "default_gain")]
    pub(crate) gain: f64,
    /// The value of the property at which the node is not turned.
    #[serde(default)]
    pub(crate) zero: f64,
    /// Whether the node spins, so that the angle is turned through again in each second.
    #[serde(default)]
    pub(crate) spin: bool,
}

fn default_gain() -> f64 {
    1.0
}

impl ModelConfig {
    /// Checks the table against the names of the `properties` that the type's entities have.
    pub fn check(&self, properties: &[&str]) -> Result<(), KeyError> {
        require("scale", self.scale.unwrap_or(1.0), 1e-4..=1e4)?;
        require("yaw_deg", self.yaw_deg, -360.0..=360.0)?;
        check_point("offset_m", self.offset_m)?;
        check_point("eye_m", self.eye_m.unwrap_or_default())?;
        for (name, node) in &self.nodes {
            node.check(properties).map_err(within(&["nodes", name]))?;
        }
        Ok(())
    }

    /// Whether the table names a file or a shape. Otherwise each entity's kind chooses its shape.
    pub(crate) fn names_a_model(&self) -> bool {
        self.file.is_some() || self.shape.is_some()
    }
}

fn check_point(key: &str, point_m: [f64; 3]) -> Result<(), KeyError> {
    for coordinate_m in point_m {
        require(key, coordinate_m, -1000.0..=1000.0)?;
    }
    Ok(())
}

impl NodeConfig {
    fn check(&self, properties: &[&str]) -> Result<(), KeyError> {
        if !properties.contains(&self.from.as_str()) {
            return Err(KeyError::at(
                "from",
                unknown("property", &self.from, properties.iter().copied()),
            ));
        }
        if DVec3::from(self.axis).try_normalize().is_none() {
            return Err(KeyError::at("axis", "an axis needs a direction, such as [1, 0, 0]"));
        }
        Ok(())
    }
}
