//! One vehicle's dynamics: resources, then loads, then motion, then readings.

mod loads;
mod outside_air;
mod plausibility;
mod readings;
mod start;

use std::sync::Arc;

use glam::{DQuat, DVec3};
use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityKind;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Vertical;
pub use outside_air::OutsideAirData;
pub use start::{FlightPath, Speed, Start, StartError};

use crate::daveml::{BoundModel, Find, Role};
use crate::turbulence::{DRAWS, Dryden};
use crate::vehicle_type::is_physical;
use crate::{Earth, RigidBody, Signals, VehicleType, Weather};

/// Near the ground a longer step is taken in parts, since tyres and struts are stiff.
const LONGEST_GROUND_STEP_S: f64 = 0.0025;
/// Turbulence is frozen into the air. What hovers in a calm meets it as if at this speed.
const LEAST_DRIFT_MPS: f64 = 3.0;

/// What all vehicles move in.
#[derive(Clone, Debug)]
pub struct World {
    /// Its shape, turning and pull.
    pub earth: Earth,
    /// The ground.
    pub terrain: Terrain,
    /// Sea level above the ellipsoid.
    pub geoid_height_m: f64,
    /// The wind.
    pub weather: Weather,
}

/// Why a vehicle no longer moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Halt {
    /// It has hit the ground.
    Crashed,
    /// Its motion ran away.
    Diverged,
}

/// A type, with its models bound for one entity. The state is all in that entity's values.
#[derive(Debug)]
pub struct Vehicle {
    kind: Arc<VehicleType>,
    aerodynamics: Option<BoundModel>,
    propulsion: Option<BoundModel>,
    inertia: Option<BoundModel>,
}

impl Vehicle {
    /// The longest step that [`Self::step`] should be given: in a dive a roll subsides in 30 ms.
    pub const LONGEST_STEP_S: f64 = 0.01;

    /// Binds the type's models, and puts into `values` what does not start at zero.
    pub fn new(
        kind: &Arc<VehicleType>,
        find: Find<'_>,
        values: &mut [f64],
    ) -> Result<Self, KeyError> {
        let bind = |name, role| kind.model(name).map(|model| model.bind(role, find)).transpose();
        let mut vehicle = Self {
            kind: kind.clone(),
            aerodynamics: bind("aerodynamics", Role::Aerodynamics)?,
            propulsion: bind("propulsion", Role::Propulsion)?,
            inertia: bind("inertia", Role::Inertia)?,
        };
        let signals = Signals::of_mut(values);
        (signals.gear_down, signals.gear_extension) = (1.0, 1.0);
        if vehicle.inertia.is_none() {
            (signals.dry_mass_kg, signals.inertia_kgm2) = (kind.mass_kg, kind.inertia_kgm2);
            signals.products_kgm2 = kind.products_kgm2;
        }
        vehicle.weigh(values);
        let signals = Signals::of(values);
        if !(signals.dry_mass_kg > 0.0 && is_physical(signals.inertia_kgm2, signals.products_kgm2))
        {
            let refusal =
                KeyError::at("file", "no body has the mass and inertia that this model gives");
            return Err(refusal.within(&["daveml", "inertia"]));
        }
        Ok(vehicle)
    }

    /// Whether its dry mass is its type's own, and no model's.
    pub fn has_fixed_mass(&self) -> bool {
        self.inertia.is_none()
    }

    /// For values from a snapshot: gives them this type's mass and inertia.
    pub fn adopt_mass(&self, values: &mut [f64]) {
        let signals = Signals::of_mut(values);
        if self.has_fixed_mass() {
            signals.mass_kg += self.kind.mass_kg - signals.dry_mass_kg;
            signals.dry_mass_kg = self.kind.mass_kg;
            signals.inertia_kgm2 = self.kind.inertia_kgm2;
            signals.products_kgm2 = self.kind.products_kgm2;
        }
    }

    /// Its type.
    pub fn kind(&self) -> &VehicleType {
        &self.kind
    }

    /// Moves it on, unless it has halted. Returns the reason if that was its last step.
    pub fn step(&mut self, values: &mut [f64], world: &World, step_s: f64) -> Option<Halt> {
        let signals = Signals::of(values);
        if signals.is_halted() {
            return None;
        }
        let near = self.is_near_ground(signals, world);
        let parts = if near { (step_s / LONGEST_GROUND_STEP_S).ceil() } else { 1.0 };
        let halt =
            (0..parts as u32).find_map(|_| self.advance(values, world, step_s / parts).err())?;
        self.halt(values, world, halt);
        Some(halt)
    }

    fn is_near_ground(&self, signals: &Signals, world: &World) -> bool {
        world.terrain.is_solid() && signals.height_m < self.kind.undercarriage.reach_m
    }

    fn advance(&mut self, values: &mut [f64], world: &World, step_s: f64) -> Result<(), Halt> {
        self.run_engine(values, step_s);
        let setting = self.setting(values, world);
        if setting.patches.as_ref().is_some_and(|patches| patches.struck) {
            return Err(Halt::Crashed);
        }
        let mut body = Signals::of(values).body;
        let end = body.step(step_s, |body| self.slope(values, world, &setting, body));
        if !body.is_credible() || Signals::of(values).mass_kg <= 0.0 {
            return Err(Halt::Diverged);
        }
        let signals = Signals::of_mut(values);
        (signals.body, signals.acceleration_ecef_mps2) = (body, end.acceleration_ecef_mps2);
        match &setting.patches {
            Some(patches) => self.kind.undercarriage.roll(patches, world, signals, step_s),
            None => signals.on_ground = 0.0,
        }
        if let Some(dryden) = self.turbulence(signals, world) {
            let distance_m = signals.airspeed_mps.max(LEAST_DRIFT_MPS) * step_s;
            dryden.advance(
                &mut signals.eddies,
                distance_m,
                world.weather.seed,
                signals.draws as u64,
            );
            signals.draws += DRAWS;
        }
        self.read_out(signals, world);
        Ok(())
    }

    /// It keeps its last good place and attitude.
    fn halt(&self, values: &mut [f64], world: &World, halt: Halt) {
        values.iter_mut().filter(|value| !value.is_finite()).for_each(|value| *value = 0.0);
        let signals = Signals::of_mut(values);
        *match halt {
            Halt::Crashed => &mut signals.crashed,
            Halt::Diverged => &mut signals.diverged,
        } = 1.0;
        let RigidBody { mut position_ecef_m, ecef_from_body, .. } = signals.body;
        if halt == Halt::Crashed {
            position_ecef_m -= signals.up_ecef * signals.height_m.min(0.0);
        }
        signals.body = RigidBody::new(world.earth, position_ecef_m, DVec3::ZERO, ecef_from_body);
        (signals.acceleration_ecef_mps2, signals.engine_running) = (DVec3::ZERO, 0.0);
        // A motion platform must come to rest, and not hold the last jolt.
        signals.angular_acceleration_radps2 = DVec3::ZERO;
        signals.specific_force_mps2 = ecef_from_body.inverse()
            * -world.earth.free_fall_ecef_mps2(position_ecef_m, DVec3::ZERO);
        self.read_out(signals, world);
    }

    fn weigh(&mut self, values: &mut [f64]) {
        self.inertia.iter_mut().for_each(|model| model.run(values));
        let resources_kg = self.kind.resources.mass_kg(values);
        let signals = Signals::of_mut(values);
        signals.mass_kg = signals.dry_mass_kg + resources_kg;
    }

    /// Spools the rotors, and uses fuel or charge.
    fn run_engine(&mut self, values: &mut [f64], step_s: f64) {
        let VehicleType { engine, rotors, resources, .. } = &*self.kind;
        let starved = resources.are_gone(values);
        let signals = Signals::of_mut(values);
        let running = signals.engine_failed == 0.0 && !starved;
        signals.engine_running = running.into();
        let output = match (engine, rotors) {
            (Some(engine), _) => engine.output(signals.engine_throttle, signals.density_kgpm3),
            (_, Some(rotors)) => {
                rotors.spool(signals, step_s);
                rotors.output(signals)
            }
            _ => signals.engine_throttle.clamp(0.0, 1.0),
        };
        if running && step_s.is_finite() {
            resources.draw(values, output, step_s);
        }
        self.weigh(values);
    }

    fn turbulence(&self, signals: &Signals, world: &World) -> Option<Dryden> {
        let span_m =
            self.kind.aerodynamics.as_ref().map_or(signals.reference_span_m, |wing| wing.span_m);
        let intensity_mps = world.weather.settings().turbulence_mps;
        (intensity_mps > 0.0).then(|| Dryden::new(intensity_mps, signals.height_m, span_m))
    }

    /// Puts it elsewhere, moving through the air as it did in its own axes.
    pub fn relocate(
        &self,
        values: &mut [f64],
        world: &World,
        place: Vertical,
        ecef_from_body: DQuat,
    ) {
        let signals = Signals::of_mut(values);
        let (was, carried) = (signals.body, self.carrying_wind_mps(signals));
        let turn = ecef_from_body * was.ecef_from_body.inverse();
        let position_ecef_m = world.earth.position_ecef_m(place);
        let velocity_ecef_mps = turn * (was.velocity_ecef_mps - carried);
        signals.body = RigidBody { position_ecef_m, velocity_ecef_mps, ecef_from_body, ..was };
        signals.forget_place();
        signals.wind_ecef_mps = DVec3::ZERO;
        self.meet_wind(values, world);
    }

    /// Gives it a motion that was worked out elsewhere, on WGS-84.
    pub fn follow(&self, values: &mut [f64], world: &World, motion: &Kinematics) {
        let &Kinematics { velocity_ecef_mps, acceleration_ecef_mps2, ecef_from_body, .. } = motion;
        let position_ecef_m =
            world.earth.position_ecef_m(Vertical::through(motion.position_ecef_m));
        let signals = Signals::of_mut(values);
        signals.body =
            RigidBody::new(world.earth, position_ecef_m, velocity_ecef_mps, ecef_from_body);
        signals.body.inertial_rates_body_radps += motion.body_rates_radps;
        let falling = world.earth.free_fall_ecef_mps2(position_ecef_m, velocity_ecef_mps);
        signals.specific_force_mps2 = ecef_from_body.inverse() * (acceleration_ecef_mps2 - falling);
        signals.acceleration_ecef_mps2 = acceleration_ecef_mps2;
        (signals.angular_acceleration_radps2, signals.eddies) = Default::default();
        self.read_out(signals, world);
    }

    /// An aeroplane in flight goes with the air. All else goes by the ground.
    fn carrying_wind_mps(&self, signals: &Signals) -> DVec3 {
        let flying = self.kind.kind == EntityKind::FixedWing && signals.on_ground == 0.0;
        if flying { signals.wind_ecef_mps } else { DVec3::ZERO }
    }

    /// For values from another moment: an aeroplane keeps its airspeed in the present wind.
    pub fn meet_wind(&self, values: &mut [f64], world: &World) {
        let signals = Signals::of_mut(values);
        let before = self.carrying_wind_mps(signals);
        self.read_out(signals, world);
        signals.body.velocity_ecef_mps += self.carrying_wind_mps(signals) - before;
        self.read_out(signals, world);
    }
}
