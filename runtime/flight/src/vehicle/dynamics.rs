//! Steps a vehicle, and moves it when something other than its own dynamics says where it is.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use glam::{DQuat, DVec3};
use ironbird_world::entity::EntityKind;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::wgs84::Vertical;

use super::derivative::StepContext;
use super::readings::{turbulence, update_readings};
use crate::balance::Balance;
use crate::environment::FlightEnvironment;
use crate::load_models::{EngineReadings, LoadModelSet};
use crate::resources::Resources;
use crate::rigid_body::RigidBody;
use crate::signals::Signals;
use crate::turbulence::{DRAWS_PER_STEP, DrydenState};
use crate::vehicle_type::VehicleType;

/// Near the ground a longer step is taken in parts, since tyres and struts are stiff.
const MAX_GROUND_STEP_S: f64 = 0.0025;
/// Turbulence is frozen into the air. A vehicle that hovers in a calm meets it as if at this speed.
const MIN_TURBULENCE_SPEED_MPS: f64 = 3.0;

/// Why a vehicle no longer moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Halt {
    /// It has hit the ground.
    Crashed,
    /// Its motion ran away.
    Diverged,
    /// One of its load models has panicked. It is held as one that has diverged.
    ModelPanicked,
}

/// The dynamics of one entity. All of the state is in that entity's values, so stepping a copy of
/// the values changes nothing.
pub struct Vehicle {
    pub(super) vehicle_type: Arc<VehicleType>,
    pub(super) resources: Resources,
    /// A vehicle that has neither tanks nor a payload has none.
    pub(super) balance: Option<Balance>,
    pub(super) load_models: LoadModelSet,
}

impl Vehicle {
    /// The longest step that [`Self::step`] should be given: in a dive a roll subsides in 30 ms.
    pub const MAX_STEP_S: f64 = 0.01;

    /// The type that the vehicle was made from.
    pub fn vehicle_type(&self) -> &VehicleType {
        &self.vehicle_type
    }

    /// Whether the dry mass is the type's own, and is not computed by a load model.
    pub fn has_fixed_mass(&self) -> bool {
        !self.load_models.characteristics().computes_mass
    }

    /// Whether any of the gear can be raised.
    pub fn has_retractable_gear(&self) -> bool {
        self.load_models.characteristics().has_retractable_gear
    }

    /// Whether any of the load models is not a built-in one.
    pub fn has_plug_in_model(&self) -> bool {
        self.load_models.has_plug_in_model
    }

    /// The share of its fuel or charge that the vehicle has left.
    pub fn energy_share_left(&self, values: &[f64]) -> f64 {
        self.resources.supply_share_left(values)
    }

    /// How many values the load models have written, since the last call, that a property could
    /// not hold.
    #[inline]
    pub fn take_refused_writes(&mut self) -> u64 {
        self.load_models.take_refused_writes()
    }

    /// Gives values from a snapshot the mass and the inertia that the type has now.
    pub fn apply_type_mass(&self, values: &mut [f64]) {
        if self.has_fixed_mass() {
            let signals = Signals::of_mut(values);
            signals.mass_kg += self.vehicle_type.mass_kg - signals.dry_mass_kg;
            signals.dry_mass_kg = self.vehicle_type.mass_kg;
            signals.inertia_kgm2 = self.vehicle_type.inertia_kgm2;
            signals.products_kgm2 = self.vehicle_type.products_kgm2;
        }
    }

    /// Moves the vehicle on, unless it has halted. Returns the reason if that was its last step.
    pub fn step(
        &mut self,
        values: &mut [f64],
        environment: &FlightEnvironment,
        step_s: f64,
    ) -> Option<Halt> {
        if Signals::of(values).is_halted() {
            return None;
        }
        // A plug-in's load model that panics must not take the other entities with it.
        let stepped =
            catch_unwind(AssertUnwindSafe(|| self.step_in_parts(values, environment, step_s)));
        let halt = stepped.unwrap_or(Err(Halt::ModelPanicked)).err()?;
        self.halt(values, environment, halt);
        Some(halt)
    }

    /// Puts the vehicle elsewhere, moving through the air as it did in its own axes.
    pub fn relocate(
        &self,
        values: &mut [f64],
        environment: &FlightEnvironment,
        position: Vertical,
        ecef_from_body: DQuat,
    ) {
        let signals = Signals::of_mut(values);
        let old_body = signals.body;
        let new_from_old = ecef_from_body * old_body.ecef_from_body.inverse();
        let relative_ecef_mps = old_body.velocity_ecef_mps - self.carrying_wind_ecef_mps(signals);
        signals.body = RigidBody {
            position_ecef_m: environment.earth.position_ecef_m(position),
            velocity_ecef_mps: new_from_old * relative_ecef_mps,
            ecef_from_body,
            ..old_body
        };
        signals.wind_ecef_mps = DVec3::ZERO;
        self.clear_location_state(values);
        self.adapt_to_wind(values, environment);
    }

    /// Gives the vehicle a motion that was worked out elsewhere, on WGS-84.
    pub fn follow(&self, values: &mut [f64], environment: &FlightEnvironment, motion: &Kinematics) {
        let &Kinematics { velocity_ecef_mps, acceleration_ecef_mps2, ecef_from_body, .. } = motion;
        let earth = environment.earth;
        let position_ecef_m = earth.position_ecef_m(Vertical::through(motion.position_ecef_m));
        let free_fall_mps2 = earth.free_fall_ecef_mps2(position_ecef_m, velocity_ecef_mps);
        let signals = Signals::of_mut(values);
        signals.body = RigidBody::new(earth, position_ecef_m, velocity_ecef_mps, ecef_from_body);
        signals.body.inertial_rates_body_radps += motion.body_rates_radps;
        signals.specific_force_mps2 =
            ecef_from_body.inverse() * (acceleration_ecef_mps2 - free_fall_mps2);
        signals.acceleration_ecef_mps2 = acceleration_ecef_mps2;
        signals.angular_acceleration_radps2 = DVec3::ZERO;
        signals.dryden_state = DrydenState::default();
        self.update_readings(values, environment);
    }

    /// Shows an outside model's readings on the gauges of the piston engine with this index, which
    /// counts from 0.
    pub fn show_engine(&self, values: &mut [f64], index: usize, readings: &EngineReadings) {
        if let Some(gauges) = self.load_models.piston_engines().get(index) {
            gauges.show(values, readings);
        }
    }

    /// How many of the vehicle's engines have the table `piston`.
    pub fn piston_engine_count(&self) -> usize {
        self.load_models.piston_engines().len()
    }

    /// Brings values from another moment into the present wind. An aeroplane keeps its airspeed.
    pub fn adapt_to_wind(&self, values: &mut [f64], environment: &FlightEnvironment) {
        let old_wind_mps = self.carrying_wind_ecef_mps(Signals::of(values));
        self.update_readings(values, environment);
        let signals = Signals::of_mut(values);
        signals.body.velocity_ecef_mps += self.carrying_wind_ecef_mps(signals) - old_wind_mps;
        self.update_readings(values, environment);
    }

    /// The wind that carries the vehicle along. An aeroplane in flight goes with the air, and all
    /// else goes by the ground.
    fn carrying_wind_ecef_mps(&self, signals: &Signals) -> DVec3 {
        let is_flying = self.vehicle_type.kind == EntityKind::FixedWing && signals.on_ground == 0.0;
        if is_flying { signals.wind_ecef_mps } else { DVec3::ZERO }
    }

    /// Clears what belongs to the vehicle's old location, before it is put elsewhere.
    pub(super) fn clear_location_state(&self, values: &mut [f64]) {
        let signals = Signals::of_mut(values);
        signals.crashed = 0.0;
        signals.diverged = 0.0;
        signals.on_ground = 0.0;
        signals.terrain_lookup_ecef_m = DVec3::ZERO;
        self.load_models.release_contacts(values);
    }

    pub(super) fn update_readings(&self, values: &mut [f64], environment: &FlightEnvironment) {
        let span_m = self.load_models.turbulence_span_m(values, environment);
        update_readings(Signals::of_mut(values), environment, span_m);
    }

    pub(super) fn update_mass(&mut self, values: &mut [f64]) {
        self.load_models.update_mass(values);
        let fuel_moment_kgm = self.resources.reconcile_tanks(values);
        let resources_kg = self.resources.mass_kg(values);
        let signals = Signals::of_mut(values);
        signals.mass_kg = signals.dry_mass_kg + resources_kg;
        if let Some(balance) = &self.balance {
            balance.update(values, fuel_moment_kgm);
        }
    }

    /// Brings the load models to rest with their present inputs.
    pub(super) fn settle_load_models(
        &mut self,
        values: &mut [f64],
        environment: &FlightEnvironment,
    ) {
        self.resources.reconcile_tanks(values);
        self.update_engine_running(values);
        self.load_models.settle(values, environment);
        self.update_mass(values);
    }

    /// Writes `engine.running` as failures and fuel allow it, and returns it.
    fn update_engine_running(&self, values: &mut [f64]) -> bool {
        let is_starved = self.resources.is_supply_exhausted(values);
        let signals = Signals::of_mut(values);
        let is_running = signals.engine_failed == 0.0 && !is_starved;
        signals.engine_running = is_running.into();
        is_running
    }

    /// Works out what holds for a whole step, and surveys the ground if it is near.
    pub(super) fn step_context<'a>(
        &mut self,
        values: &mut [f64],
        environment: &'a FlightEnvironment,
        step_s: f64,
    ) -> StepContext<'a> {
        let mut ground = None;
        if self.is_near_ground(Signals::of(values), environment) {
            ground = self.load_models.survey_ground(values, environment);
        }
        StepContext::new(Signals::of(values), environment, step_s, ground)
    }

    fn is_near_ground(&self, signals: &Signals, environment: &FlightEnvironment) -> bool {
        environment.terrain.is_solid()
            && signals.height_m < self.load_models.characteristics().ground_reach_m
    }

    fn step_in_parts(
        &mut self,
        values: &mut [f64],
        environment: &FlightEnvironment,
        step_s: f64,
    ) -> Result<(), Halt> {
        let is_near_ground = self.is_near_ground(Signals::of(values), environment);
        let parts = if is_near_ground { (step_s / MAX_GROUND_STEP_S).ceil() } else { 1.0 };
        for _ in 0..parts as u32 {
            self.advance(values, environment, step_s / parts)?;
        }
        Ok(())
    }

    fn advance(
        &mut self,
        values: &mut [f64],
        environment: &FlightEnvironment,
        step_s: f64,
    ) -> Result<(), Halt> {
        self.advance_load_models(values, environment, step_s);
        self.update_mass(values);
        self.integrate_motion(values, environment, step_s)?;
        let span_m = self.load_models.turbulence_span_m(values, environment);
        let signals = Signals::of_mut(values);
        advance_turbulence(signals, environment, span_m, step_s);
        update_readings(signals, environment, span_m);
        Ok(())
    }

    /// Advances the load models' own states, and uses the fuel or charge that the engines need.
    fn advance_load_models(
        &mut self,
        values: &mut [f64],
        environment: &FlightEnvironment,
        step_s: f64,
    ) {
        let is_running = self.update_engine_running(values);
        let power_share = self.load_models.advance(values, environment, step_s);
        let draws_own_fuel = self.load_models.characteristics().has_piston_engine;
        if is_running && (power_share.is_some() || !draws_own_fuel) {
            let throttle = Signals::of(values).engine_throttle.clamp(0.0, 1.0);
            self.resources.consume(values, power_share.unwrap_or(throttle), step_s);
        }
    }

    fn integrate_motion(
        &mut self,
        values: &mut [f64],
        environment: &FlightEnvironment,
        step_s: f64,
    ) -> Result<(), Halt> {
        let context = self.step_context(values, environment, step_s);
        if context.ground.is_some_and(|ground| ground.is_struck) {
            return Err(Halt::Crashed);
        }
        let mut body = Signals::of(values).body;
        let last_derivative = body
            .integrate(step_s, |stage| context.derivative(&mut self.load_models, values, stage));
        let signals = Signals::of_mut(values);
        if !body.is_credible() || signals.mass_kg <= 0.0 {
            return Err(Halt::Diverged);
        }
        signals.body = body;
        signals.acceleration_ecef_mps2 = last_derivative.acceleration_ecef_mps2;
        let is_on_ground = context.ground.is_some()
            && self.load_models.update_contacts(values, environment, step_s);
        Signals::of_mut(values).on_ground = is_on_ground.into();
        Ok(())
    }

    /// Holds the vehicle at rest, at its last good position and attitude.
    fn halt(&mut self, values: &mut [f64], environment: &FlightEnvironment, halt: Halt) {
        // A model that has panicked in the step may panic here too, and the vehicle stops anyway.
        let stopped = catch_unwind(AssertUnwindSafe(|| {
            self.load_models
                .call_each(values, environment, 0.0, |model, context| model.stop(context));
        }));
        drop(stopped);
        for value in values.iter_mut() {
            if !value.is_finite() {
                *value = 0.0;
            }
        }
        let signals = Signals::of_mut(values);
        let RigidBody { mut position_ecef_m, ecef_from_body, .. } = signals.body;
        match halt {
            Halt::Crashed => {
                signals.crashed = 1.0;
                // A wreck lies on the ground, and not under it.
                position_ecef_m -= signals.up_ecef * signals.height_m.min(0.0);
            }
            Halt::Diverged | Halt::ModelPanicked => signals.diverged = 1.0,
        }
        let earth = environment.earth;
        signals.body = RigidBody::new(earth, position_ecef_m, DVec3::ZERO, ecef_from_body);
        signals.engine_running = 0.0;
        // A motion platform must come to rest, and not hold the last jolt.
        signals.acceleration_ecef_mps2 = DVec3::ZERO;
        signals.angular_acceleration_radps2 = DVec3::ZERO;
        signals.specific_force_mps2 =
            ecef_from_body.inverse() * -earth.free_fall_ecef_mps2(position_ecef_m, DVec3::ZERO);
        self.update_readings(values, environment);
    }
}

fn advance_turbulence(
    signals: &mut Signals,
    environment: &FlightEnvironment,
    span_m: f64,
    step_s: f64,
) {
    let Some(dryden) = turbulence(signals, environment, span_m) else { return };
    let distance_m = signals.airspeed_mps.max(MIN_TURBULENCE_SPEED_MPS) * step_s;
    let seed = environment.weather.seed;
    dryden.advance(&mut signals.dryden_state, distance_m, seed, signals.random_draws as u64);
    signals.random_draws += DRAWS_PER_STEP;
}
