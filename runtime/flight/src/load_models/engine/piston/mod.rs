//! A piston engine and its propeller, as a load model.
//!
//! The engine's speed and its propeller's pitch are integrated once in a step, and the thrust then holds
//! for that step's stages.

mod controls;
mod cycle;
mod fuel_supply;
mod ignition;
mod intake;
mod keys;
mod mixture;
mod oil;
mod powerplant;
mod temperatures;

use controls::Controls;
use cycle::{Breathing, Intake};
use fuel_supply::{Demand, FuelSupply};
use glam::DVec3;
use ignition::{Ignition, Spark};
use intake::AirIntake;
use ironbird_world::config::{KeyError, within};
pub(super) use keys::PistonKeys;
use oil::Oil;
use powerplant::{MIN_RUNNING_SPEED, Powerplant};
use temperatures::Heating;

use super::Keys;
use super::gauges::PistonGauges;
use super::names::EngineNames;
use super::propeller::{BladeLoads, GovernorInputs, Inflow, PropellerKeys, RADPS_PER_RPM, Shaft};
use crate::load_models::context::LoadContext;
use crate::load_models::loads::Loads;
use crate::load_models::model::LoadModel;
use crate::load_models::setup::LoadSetup;
use crate::signals::Signals;
use crate::values::Memory;

/// The magnetos give a spark from this share of the rated speed.
const MIN_FIRING_SPEED: f64 = 0.04;
/// The exhaust's temperature, for carburettor heat, while an engine is being settled.
const SETTLED_EXHAUST_DEGC: f64 = 700.0;

pub(super) struct PistonEngine {
    plant: Powerplant,
    position_m: DVec3,
    cowl_flaps_m2: f64,
    controls: Controls,
    gauges: PistonGauges,
    ignition: Ignition,
    fuel: FuelSupply,
    intake: AirIntake,
    oil: Oil,
    /// The engine's torque, the air's torque and the P-factor, which hold for one step.
    shaft: Memory<3>,
    /// Whether the engine has been settled, and whether a failure or a lack of fuel has stopped it.
    history: Memory<2>,
}

/// What happens in the cylinders during one step.
struct Combustion {
    breathing: Breathing,
    spark: Spark,
    richness: f64,
    fuel_flow_kgps: f64,
    is_running: bool,
}

impl PistonEngine {
    pub(super) fn new(
        keys: &Keys,
        piston: &PistonKeys,
        propeller: &PropellerKeys,
        setup: &mut LoadSetup<'_>,
    ) -> Result<Self, KeyError> {
        let Some(power_w) = keys.power_w else {
            return Err(KeyError::at("piston", "an engine that has `piston` needs `power_w` too"));
        };
        let plant = Powerplant::new(keys, power_w, piston, propeller)?;
        let names = EngineNames(keys.name.as_deref());
        let gauges = PistonGauges::new(names, setup).map_err(within(&["name"]))?;
        let mut systems = setup.values.systems();
        let text = "How many cylinders the engine has";
        systems.constant(&names.path("engine.cylinders"), text, piston.cylinders)?;
        let text = "How many blades the propeller has";
        systems.constant(&names.path("engine.propeller_blades"), text, propeller.blades)?;
        Ok(Self {
            plant,
            position_m: keys.position_m.into(),
            cowl_flaps_m2: piston.cowl_flaps_m2.unwrap_or(0.0),
            gauges,
            controls: Controls::new(names, piston, setup)?,
            ignition: Ignition::new(names, piston.cylinders, setup)?,
            fuel: FuelSupply::new(names, piston, power_w, setup).map_err(within(&["piston"]))?,
            intake: AirIntake::new(names, piston.induction, setup)?,
            oil: Oil::new(names, setup)?,
            shaft: setup.memory(&names.path("engine.shaft"))?,
            history: setup.memory(&names.path("engine.history"))?,
        })
    }

    #[inline]
    fn throttle(&self, context: &LoadContext<'_>) -> f64 {
        context.get(self.controls.throttle).clamp(0.0, 1.0)
    }

    #[inline]
    fn inflow(&self, context: &LoadContext<'_>) -> Inflow {
        let signals = context.signals();
        let body = &signals.body;
        let nose_ecef = body.ecef_from_body * DVec3::X;
        let forward_mps = nose_ecef.dot(body.velocity_ecef_mps - signals.wind_ecef_mps);
        Inflow {
            axial_mps: forward_mps + signals.air_rates_radps.cross(self.position_m).x,
            density_kgpm3: signals.density_kgpm3,
        }
    }

    /// While the mixture is automatic, nobody is working the engine. It then runs again by itself once
    /// its failure has been cleared, or it has been refuelled.
    #[inline]
    fn restart_if_repaired(&self, context: &mut LoadContext<'_>, may_run: bool, spark: Spark) {
        let [_, was_stopped] = *context.memory(self.history);
        *context.memory(self.history) = [1.0, f64::from(!may_run)];
        let is_repaired = may_run && was_stopped != 0.0;
        if is_repaired && spark.strength > 0.0 && context.is_on(self.controls.auto_mixture) {
            self.fuel.settle(context);
            context.set(self.gauges.rpm, context.get(self.gauges.rpm).max(self.plant.idle_rpm));
        }
    }

    /// Turns the shaft and the blades on by one step, under the engine's torque.
    #[inline]
    fn turn(&self, context: &mut LoadContext<'_>, torque_nm: f64, has_oil: bool) {
        let Self { plant, gauges, controls, .. } = self;
        let rpm = context.get(gauges.rpm);
        let pitch_deg = context.get(gauges.pitch_deg);
        let air = plant.propeller.loads(pitch_deg, rpm, self.inflow(context));
        let rpm_per_s =
            (torque_nm - air.torque_nm) / (plant.propeller.inertia_kgm2 * RADPS_PER_RPM);
        let [_, max_rpm] = plant.rpms();
        let next_rpm = (rpm + rpm_per_s * context.step_s).clamp(0.0, max_rpm);
        let inputs = GovernorInputs {
            lever: context.get(controls.propeller),
            rpm,
            rpm_per_s,
            has_oil: has_oil && !context.is_on(controls.governor_failed),
        };
        let next_pitch_deg = plant.propeller.next_pitch_deg(pitch_deg, &inputs, context.step_s);
        context.set(gauges.pitch_deg, next_pitch_deg);
        // An engine at rest resists only as much as the air turns it.
        let torque_nm = if next_rpm == 0.0 { air.torque_nm } else { torque_nm };
        self.show_shaft(context, next_rpm, torque_nm, air);
    }

    #[inline]
    fn show_shaft(&self, context: &mut LoadContext<'_>, rpm: f64, torque_nm: f64, air: BladeLoads) {
        context.set(self.gauges.rpm, rpm);
        context.set(self.gauges.power_w, torque_nm * rpm * RADPS_PER_RPM);
        context.set(self.gauges.thrust_n, air.thrust_n);
        *context.memory(self.shaft) = [torque_nm, air.torque_nm, air.crossflow_nmspm];
        let slipstream_pa = air.thrust_n.max(0.0) / self.plant.propeller.disc_m2();
        Signals::of_mut(context.values).slipstream_pa += slipstream_pa;
    }

    /// Shows the combustion on the gauges, and returns how it heats the engine.
    #[inline]
    fn show_combustion(&self, context: &mut LoadContext<'_>, combustion: &Combustion) -> Heating {
        context.values[self.gauges.running] = combustion.is_running.into();
        context.set(self.gauges.manifold_pressure_pa, combustion.breathing.manifold_pa);
        context.set(self.gauges.fuel_flow_kgps, combustion.fuel_flow_kgps);
        Heating {
            is_running: combustion.is_running,
            airflow: combustion.breathing.airflow,
            richness: combustion.richness,
            is_on_one_magneto: combustion.spark.is_single,
            cowl_flaps: self.controls.cowl_flaps.map_or(0.5, |lever| context.get(lever)),
            oil_lost: 0.0,
        }
    }

    /// The richness that the mixture's lever gives in a steady state.
    fn steady_richness(&self, context: &LoadContext<'_>, airflow: f64, intake: &Intake) -> f64 {
        let root_density = intake.root_density();
        mixture::richness(self.controls.mixture_lever(context, airflow, root_density), root_density)
    }
}

impl LoadModel for PistonEngine {
    fn loads(&mut self, context: &mut LoadContext<'_>) -> Loads {
        let [torque_nm, air_torque_nm, crossflow_nmspm] = context.values[self.shaft];
        let shaft =
            Shaft { rpm: context.get(self.gauges.rpm), torque_nm, air_torque_nm, crossflow_nmspm };
        let dynamic_pressure_pa = context.dynamic_pressure_pa();
        let cowl_flaps = self.controls.cowl_flaps.map_or(0.0, |lever| context.get(lever));
        let drag_n = cowl_flaps * self.cowl_flaps_m2 * dynamic_pressure_pa;
        let thrust_n = context.get(self.gauges.thrust_n) - drag_n;
        let mut loads = Loads::at(self.position_m, DVec3::X * thrust_n);
        loads.moment_body_nm += self.plant.propeller.moment_nm(
            &shaft,
            context.air_velocity_body_mps(),
            context.air_rates_body_radps(),
            dynamic_pressure_pa,
        );
        loads
    }

    fn advance(&mut self, context: &mut LoadContext<'_>) {
        // A snapshot may lack the engine's state, if it was taken with a simple engine.
        if let [0.0, _] = *context.memory(self.history) {
            return self.settle(context);
        }
        let Self { plant, controls, gauges, .. } = &*self;
        let may_run = controls.may_run(context);
        let spark = self.ignition.spark(context);
        controls.notice_mixture(context);
        self.restart_if_repaired(context, may_run, spark);

        let rpm = context.get(gauges.rpm);
        let speed = rpm / plant.rated_rpm;
        let throttle = self.throttle(context);
        let exhaust_degc = context.get(gauges.exhaust_degc);
        let intake = self.intake.advance(context, throttle, rpm > 0.0, exhaust_degc);
        let breathing = plant.breathing(throttle, rpm, &intake);
        let root_density = intake.root_density();
        let lever = controls.mixture_lever(context, breathing.airflow, root_density);
        controls.move_mixture(context, lever);

        // A failed engine takes no fuel, so it is not found flooded when the failure is cleared.
        let lever = if may_run { lever } else { 0.0 };
        let demand = Demand {
            speed,
            airflow: breathing.airflow,
            richness: mixture::richness(lever, root_density),
            metered_share: mixture::metered_share(lever),
            cylinder_degc: context.get(gauges.cylinder_degc),
            is_running: gauges.is_running(context.values),
        };
        let delivery = self.fuel.advance(context, &demand);
        let can_fire = may_run && speed > MIN_FIRING_SPEED;
        let burn = if can_fire { spark.strength * mixture::burn(delivery.richness) } else { 0.0 };
        let oil = self.oil.advance(context, speed, context.get(gauges.oil_degc));
        context.set(gauges.oil_pressure_pa, oil.pressure_pa);

        let torque = breathing.torque(burn) - oil.friction + self.ignition.crank(context, speed);
        self.turn(context, torque * plant.rated_nm, oil.feeds_governor());
        let combustion = Combustion {
            breathing,
            spark,
            richness: delivery.richness,
            fuel_flow_kgps: delivery.flow_kgps,
            is_running: burn > 0.0 && speed > MIN_RUNNING_SPEED,
        };
        let heating = Heating { oil_lost: oil.lost, ..self.show_combustion(context, &combustion) };
        heating.advance(gauges, context);
    }

    /// An engine that could run is found running, and warm.
    fn settle(&mut self, context: &mut LoadContext<'_>) {
        let Self { plant, controls, gauges, .. } = &*self;
        let may_run = controls.may_run(context);
        *context.memory(self.history) = [1.0, f64::from(!may_run)];
        controls.notice_mixture(context);
        self.oil.refill(context);
        let has_fuel = self.fuel.settle(context) && may_run;
        let spark = self.ignition.spark(context);
        let throttle = self.throttle(context);
        let intake = self.intake.advance(context, throttle, false, SETTLED_EXHAUST_DEGC);
        let inflow = self.inflow(context);

        let richness =
            |airflow| f64::from(has_fuel) * self.steady_richness(context, airflow, &intake);
        let burn = |airflow| spark.strength * mixture::burn(richness(airflow));
        let torque_nm = |rpm| {
            let breathing = plant.breathing(throttle, rpm, &intake);
            breathing.torque(burn(breathing.airflow)) * plant.rated_nm
        };
        let has_governor = !context.is_on(controls.governor_failed);
        let lever = has_governor.then(|| context.get(controls.propeller));
        let steady = plant.propeller.equilibrium(lever, plant.rpms(), inflow, torque_nm);
        let [min_rpm, _] = plant.rpms();
        let rpm = if steady.rpm > min_rpm { steady.rpm } else { 0.0 };
        let breathing = plant.breathing(throttle, rpm, &intake);
        let combustion = Combustion {
            breathing,
            spark,
            richness: richness(breathing.airflow),
            fuel_flow_kgps: self.fuel.flow_kgps(richness(breathing.airflow), breathing.airflow),
            is_running: rpm > 0.0 && burn(breathing.airflow) > 0.0,
        };

        let mixture = controls.mixture_lever(context, breathing.airflow, intake.root_density());
        controls.move_mixture(context, mixture);
        context.set(gauges.pitch_deg, steady.pitch_deg);
        let air = plant.propeller.loads(steady.pitch_deg, rpm, inflow);
        self.show_shaft(context, rpm, air.torque_nm, air);
        self.show_combustion(context, &combustion).settle(gauges, context);
        let oil = self.oil.advance(context, rpm / plant.rated_rpm, context.get(gauges.oil_degc));
        context.set(gauges.oil_pressure_pa, oil.pressure_pa);
    }

    fn stop(&mut self, context: &mut LoadContext<'_>) {
        self.show_shaft(context, 0.0, 0.0, BladeLoads::default());
        context.values[self.gauges.running] = 0.0;
        context.set(self.gauges.manifold_pressure_pa, context.signals().pressure_pa);
        context.set(self.gauges.fuel_flow_kgps, 0.0);
        context.set(self.gauges.oil_pressure_pa, 0.0);
    }

    fn piston_gauges(&self) -> Option<PistonGauges> {
        Some(self.gauges)
    }
}
