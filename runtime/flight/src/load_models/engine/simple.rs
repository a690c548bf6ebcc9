//! A simple engine that pushes along the nose: a jet, or a piston engine with its propeller.

use glam::DVec3;
use ironbird_world::config::{KeyError, within};
use ironbird_world::property::{Kind, PropertyInfo};

use super::Keys;
use crate::atmosphere::SEA_LEVEL_DENSITY_KGPM3;
use crate::load_models::context::LoadContext;
use crate::load_models::loads::Loads;
use crate::load_models::model::LoadModel;
use crate::load_models::setup::LoadSetup;
use crate::signals::Signals;
use crate::values::{Output, Reading};

const DEFAULT_PROPELLER_EFFICIENCY: f64 = 0.8;

/// With `power_w` it is a normally aspirated piston engine and a constant-speed propeller. Without,
/// it is a jet.
#[derive(Clone, Copy)]
struct Rating {
    static_thrust_n: f64,
    power_w: Option<f64>,
    propeller_efficiency: Option<f64>,
    idle: f64,
}

/// A propeller's thrust blends from the static thrust at rest to power over speed.
#[derive(Clone, Copy)]
struct Propeller {
    useful_power_w: f64,
    /// The fourth power of the speed at which those two would be equal.
    crossover_m4ps4: f64,
}

pub(super) struct SimpleEngine {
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

impl Rating {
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

impl SimpleEngine {
    pub(super) fn new(
        keys: &Keys,
        static_thrust_n: f64,
        setup: &mut LoadSetup<'_>,
    ) -> Result<Self, KeyError> {
        let &Keys { position_m, power_w, propeller_efficiency, idle, .. } = keys;
        let rating = Rating { static_thrust_n, power_w, propeller_efficiency, idle };
        match &keys.name {
            Some(name) => {
                Self::named(name, rating, position_m.into(), setup).map_err(within(&["name"]))
            }
            None => Ok(Self::unnamed(rating, position_m.into())),
        }
    }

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

impl LoadModel for SimpleEngine {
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
