//! An aeroplane's engine. Three numbers describe a simple one. With the tables `piston` and
//! `propeller` it has levers, switches and gauges, and must be started, leaned and fed.

pub(super) mod gauges;
mod names;
mod piston;
mod propeller;
mod root;
mod simple;

use ironbird_world::Text;
use ironbird_world::config::{KeyError, require, require_positive, within};
use ironbird_world::entity::EntityKind::FixedWing;
pub use names::EngineNames;
use piston::{PistonEngine, PistonKeys};
use propeller::PropellerKeys;
use schemars::JsonSchema;
use serde::Deserialize;
use simple::SimpleEngine;
use toml::Table;

use super::descriptor::{Descriptor, KindRestriction, Sections, TypeFile};
use super::model::LoadModel;
use super::setup::LoadSetup;
use crate::balance::require_position;

const MAX_NAME_BYTES: usize = 24;
/// A piston engine's properties have longer names, which leave less room for its own.
const MAX_PISTON_NAME_BYTES: usize = 12;

pub(super) const DESCRIPTOR: Descriptor = Descriptor {
    name: "engine",
    register: |registry, name| registry.add_boxed(name, |keys: Keys, setup| keys.build(setup)),
    entry_schema: Keys::json_schema,
    section_keys: &["engine"],
    sections_schema: EngineSections::json_schema,
    restrictions: &[KindRestriction { key: &["engine"], kinds: &[FixedWing] }],
    read_sections: |file| Ok(Box::new(file.parse::<EngineSections>(&["engine"])?)),
};

#[derive(Debug, Deserialize, JsonSchema)]
struct EngineSections {
    /// The engine of a fixed wing. With `power_w` it turns a propeller, and otherwise it is a jet.
    engine: Option<Keys>,
}

/// This load model is an engine. With `power_w` it turns a propeller, and otherwise it is a jet.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Keys {
    /// The name of one of several engines, of up to 24 bytes without `.` or `*`, or 12 with `piston`.
    /// A named engine has its own `engine.NAME.throttle`, `engine.NAME.running` and
    /// `failures.NAME_engine`. An engine with no name follows `engine.throttle`.
    name: Option<String>,
    /// The place at which the thrust acts: forward, right and down from the centre of gravity.
    #[serde(default)]
    position_m: [f64; 3],
    /// The thrust at rest, at sea level and full throttle. With `propeller` it may be left out, and
    /// otherwise the blades' thrust is scaled to it.
    static_thrust_n: Option<f64>,
    /// A piston engine's power at sea level and full throttle.
    power_w: Option<f64>,
    /// The share of a piston engine's power that its propeller turns into thrust. The default is
    /// 0.8. With `propeller` the blades give about 0.88 in cruise, and are scaled to any other value.
    propeller_efficiency: Option<f64>,
    /// The share of its thrust that the engine gives with the throttle closed. With `piston` it is
    /// how far the throttle then stays open beyond its idle stop.
    #[serde(default)]
    idle: f64,
    /// With this table the engine has a mixture, magnetos, a starter, a fuel selector and gauges.
    piston: Option<PistonKeys>,
    /// The propeller of an engine that has `piston`.
    propeller: Option<PropellerKeys>,
}

/// How many engines a type has, in its section and in its list of `loads`.
pub(crate) fn count_engines(file: &TypeFile<'_>, loads: &[Table]) -> usize {
    let is_engine = |entry: &&Table| entry.get("type") == Some(&DESCRIPTOR.name.into());
    usize::from(file.has(DESCRIPTOR.section_keys)) + loads.iter().filter(is_engine).count()
}

impl Sections for EngineSections {
    fn check(&self, _file: &TypeFile<'_>) -> Result<(), KeyError> {
        let Some(keys) = &self.engine else { return Ok(()) };
        keys.check().map_err(within(&["engine"]))
    }

    fn build(&self, setup: &mut LoadSetup<'_>) -> Result<Option<Box<dyn LoadModel>>, KeyError> {
        let Some(keys) = &self.engine else { return Ok(None) };
        keys.build(setup).map(Some).map_err(within(&["engine"]))
    }
}

impl Keys {
    fn check(&self) -> Result<(), KeyError> {
        require_positive("static_thrust_n", self.static_thrust_n.unwrap_or(1.0))?;
        require_positive("power_w", self.power_w.unwrap_or(1.0))?;
        require("propeller_efficiency", self.propeller_efficiency.unwrap_or(1.0), 0.01..=1.0)?;
        require("idle", self.idle, 0.0..=0.5)?;
        require_position(self.position_m)?;
        let Some(name) = &self.name else { return Ok(()) };
        let max_bytes = if self.piston.is_some() { MAX_PISTON_NAME_BYTES } else { MAX_NAME_BYTES };
        let fits = name.len() <= max_bytes && Text::<MAX_NAME_BYTES>::new(name).is_ok();
        if name.is_empty() || name.contains(['.', '*']) || !fits {
            let message = format!("an engine's name is 1 to {max_bytes} bytes, without `.` or `*`");
            return Err(KeyError::at("name", message));
        }
        Ok(())
    }

    fn build(&self, setup: &mut LoadSetup<'_>) -> Result<Box<dyn LoadModel>, KeyError> {
        self.check()?;
        match (&self.piston, &self.propeller, self.static_thrust_n) {
            (Some(piston), Some(propeller), _) => {
                Ok(Box::new(PistonEngine::new(self, piston, propeller, setup)?))
            }
            (Some(_), None, _) => {
                Err(KeyError::at("piston", "an engine that has `piston` needs a `propeller` too"))
            }
            (None, Some(_), _) => Err(KeyError::at(
                "propeller",
                "a `propeller` needs `piston`; for a simple engine, write `propeller = false`",
            )),
            (None, None, Some(thrust_n)) => Ok(Box::new(SimpleEngine::new(self, thrust_n, setup)?)),
            (None, None, None) => Err(KeyError::here(
                "an engine needs `static_thrust_n`, or the tables `piston` and `propeller`",
            )),
        }
    }
}
