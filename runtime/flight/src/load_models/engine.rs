//! A simple engine that pushes along the nose: a jet, or a piston engine with its propeller.

use glam::DVec3;
use ironbird_world::Text;
use ironbird_world::config::{KeyError, require, require_positive, within};
use ironbird_world::entity::EntityKind::FixedWing;
use ironbird_world::property::{Kind, PropertyInfo};
use schemars::JsonSchema;
use serde::Deserialize;

use super::context::LoadContext;
use super::descriptor::{Descriptor, KindRestriction, Sections, TypeFile};
use super::loads::Loads;
use super::model::LoadModel;
use super::setup::LoadSetup;
use crate::atmosphere::SEA_LEVEL_DENSITY_KGPM3;
use crate::signals::Signals;
use crate::values::{Output, Reading};

const DEFAULT_PROPELLER_EFFICIENCY: f64 = 0.8;
const MAX_NAME_BYTES: usize = 24;

pub(super) const DESCRIPTOR: Descriptor = Descriptor {
    name: "engine",
    register: |registry, name| registry.add(name, EntryKeys::build),
    entry_schema: EntryKeys::json_schema,
    section_keys: &["engine"],
    sections_schema: EngineSections::json_schema,
    restrictions: &[KindRestriction { key: &["engine"], kinds: &[FixedWing] }],
    read_sections: |file| Ok(Box::new(file.parse::<EngineSections>(&["engine"])?)),
};

#[derive(Debug, Deserialize, JsonSchema)]
struct EngineSections {
    /// The engine of a fixed wing. With `power_w` it is a piston engine, and otherwise it is a jet.
    engine: Option<Rating>,
}

/// With `power_w` it is a normally aspirated piston engine and a constant-speed propeller. Without,
/// it is a jet.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Rating {
    /// The thrust at rest, at sea level and full throttle.
    static_thrust_n: f64,
    /// A piston engine's power at sea level and full throttle.
    power_w: Option<f64>,
    /// The share of a piston engine's power that its propeller turns into thrust. The default is
    /// 0.8.
    propeller_efficiency: Option<f64>,
    /// The share of its thrust that the engine gives with the throttle closed.
    #[serde(default)]
    idle: f64,
}

/// This load model is one of several engines. With `power_w` it is a piston engine, and otherwise
/// it is a jet.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct EntryKeys {
    /// The engine's name, of up to 24 bytes without `.` or `*`. A named engine has its own
    /// `engine.NAME.throttle`, `engine.NAME.running` and `failures.NAME_engine`. An engine with no
    /// name follows `engine.throttle`.
    name: Option<String>,
    /// The place at which the thrust acts: forward, right and down from the centre of gravity.
    #[serde(default)]
    position_m: [f64; 3],
    /// The thrust at rest, at sea level and full throttle.
    static_thrust_n: f64,
    /// A piston engine's power at sea level and full throttle.
    power_w: Option<f64>,
    /// The share of a piston engine's power that its propeller turns into thrust. The default is
    /// 0.8.
    propeller_efficiency: Option<f64>,
    /// The share of its thrust that the engine gives with the throttle closed.
    #[serde(default)]
    idle: f64,
}

/// A propeller's thrust blends from the static thrust at rest to power over speed.
#[derive(Clone, Copy)]
struct Propeller {
    useful_power_w: f64,
    /// The fourth power of the speed at which those two would be equal.
    crossover_m4ps4: f64,
}

struct Engine {
    rating: Rating,
    /// A jet has no propeller.
    propeller: Option<Propeller>,
    position_m: DVec3,
    throttle: Reading,
    running: Reading,
    /// An engine with no name has no status of its own, and follows the vehicle's.
    status: Option<Status>,
}

/// The properties by which a named engine fails apart from the others.
#[derive(Clone, Copy)]
struct Status {
    running: Output,
    failed: Output,
}

impl Sections for EngineSections {
    fn check(&self, _file: &TypeFile<'_>) -> Result<(), KeyError> {
        let Some(rating) = &self.engine else { return Ok(()) };
        rating.check().map_err(within(&["engine"]))
    }

    fn build(&self, _setup: &mut LoadSetup<'_>) -> Result<Option<Box<dyn LoadModel>>, KeyError> {
        let Some(rating) = self.engine else { return Ok(None) };
        Ok(Some(Box::new(Engine::unnamed(rating, DVec3::ZERO))))
    }
}

impl EntryKeys {
    fn build(self, setup: &mut LoadSetup<'_>) -> Result<Engine, KeyError> {
        let Self { name, position_m, static_thrust_n, power_w, propeller_efficiency, idle } = self;
        let rating = Rating { static_thrust_n, power_w, propeller_efficiency, idle };
        rating.check()?;
        for coordinate_m in position_m {
            require("position_m", coordinate_m, -1e3..=1e3)?;
        }
        match name {
            Some(name) => {
                Engine::named(&name, rating, position_m.into(), setup).map_err(within(&["name"]))
            }
            None => Ok(Engine::unnamed(rating, position_m.into())),
        }
    }
}

impl Rating {
    fn check(&self) -> Result<(), KeyError> {
        require_positive("static_thrust_n", self.static_thrust_n)?;
        require_positive("power_w", self.power_w.unwrap_or(1.0))?;
        require("propeller_efficiency", self.propeller_efficiency.unwrap_or(1.0), 0.01..=1.0)?;
        require("idle", self.idle, 0.0..=0.5)
    }

    /// The share of its greatest output at sea level that a running engine gives.
    fn output_share(&self, throttle: f64, density_kgpm3: f64) -> f64 {
        let density_ratio = density_kgpm3 / SEA_LEVEL_DENSITY_KGPM3;
        let lapse = if self.power_w.is_some() {
            // This is Gagg and Ferrar's lapse of a piston engine's power with density.
            (1.132 * density_ratio - 0.132).max(0.0)
        } else {
            // A jet's thrust goes as the density to the power 0.75.
            (density_ratio * density_ratio.sqrt()).sqrt()
        };
        (self.idle + (1.0 - self.idle) * throttle.clamp(0.0, 1.0)) * lapse
    }

    fn propeller(&self) -> Option<Propeller> {
        let efficiency = self.propeller_efficiency.unwrap_or(DEFAULT_PROPELLER_EFFICIENCY);
        let useful_power_w = self.power_w? * efficiency;
        let crossover_m4ps4 = fourth_power(useful_power_w / self.static_thrust_n);
        Some(Propeller { useful_power_w, crossover_m4ps4 })
    }
}

fn fourth_power(number: f64) -> f64 {
    number * number * number * number
}

impl Propeller {
    fn full_thrust_n(self, forward_mps: f64) -> f64 {
        self.useful_power_w / (fourth_power(forward_mps) + self.crossover_m4ps4).sqrt().sqrt()
    }
}

impl Engine {
    fn unnamed(rating: Rating, position_m: DVec3) -> Self {
        Self {
            rating,
            propeller: rating.propeller(),
            position_m,
            throttle: Reading::new(Signals::HANDLES.engine_throttle),
            running: Reading::new(Signals::HANDLES.engine_running),
            status: None,
        }
    }

    fn named(
        name: &str,
        rating: Rating,
        position_m: DVec3,
        setup: &mut LoadSetup<'_>,
    ) -> Result<Self, KeyError> {
        if name.is_empty()
            || name.contains(['.', '*'])
            || Text::<MAX_NAME_BYTES>::new(name).is_err()
        {
            return Err(KeyError::here(format!(
                "an engine's name is 1 to {MAX_NAME_BYTES} bytes, without `.` or `*`"
            )));
        }
        let throttle_info = PropertyInfo::new(
            &format!("engine.{name}.throttle"),
            Kind::Float,
            "",
            "This engine's throttle, from 0 to 1. It stays 0 unless a component moves it",
        );
        let running_info = PropertyInfo::new(
            &format!("engine.{name}.running"),
            Kind::Bool,
            "",
            "Whether this engine runs. It stops when it fails, or when no fuel is left",
        );
        let failed_info = PropertyInfo::new(
            &format!("failures.{name}_engine"),
            Kind::Bool,
            "",
            "A failure that stops this engine alone",
        );
        let throttle = setup.declare(throttle_info, 0.0)?;
        let running = setup.declare(running_info, 0.0)?;
        let failed = setup.declare(failed_info.writable(0.0, 1.0), 0.0)?;
        setup.values.make_read_only(running);
        Ok(Self {
            throttle: throttle.into(),
            running: running.into(),
            status: Some(Status { running, failed }),
            ..Self::unnamed(rating, position_m)
        })
    }

    #[inline]
    fn output_share(&self, context: &LoadContext<'_>) -> f64 {
        let throttle = context.get(self.throttle);
        self.rating.output_share(throttle, context.density_kgpm3()) * context.get(self.running)
    }
}

impl LoadModel for Engine {
    fn loads(&mut self, context: &mut LoadContext<'_>) -> Loads {
        let full_thrust_n = match self.propeller {
            Some(propeller) => propeller.full_thrust_n(context.air_velocity_body_mps().x),
            None => self.rating.static_thrust_n,
        };
        Loads::at(self.position_m, DVec3::X * (self.output_share(context) * full_thrust_n))
    }

    fn advance(&mut self, context: &mut LoadContext<'_>) {
        if let Some(status) = self.status {
            // `failures.engine` and empty tanks stop all of a vehicle's engines.
            let can_run = context.signals().engine_running != 0.0;
            context.set(status.running, f64::from(can_run && !context.is_on(status.failed)));
        }
    }

    fn settle(&mut self, context: &mut LoadContext<'_>) {
        self.advance(context);
    }

    fn stop(&mut self, context: &mut LoadContext<'_>) {
        if let Some(status) = self.status {
            context.set(status.running, 0.0);
        }
    }

    fn power_share(&self, context: &LoadContext<'_>) -> Option<f64> {
        Some(self.output_share(context))
    }
}
