//! One local entity, and its share of a frame.

use std::sync::Arc;

use ironbird_bus::ClientId;
use ironbird_flight::values::Layout;
use ironbird_flight::{
    FlightEnvironment, FlightPath, Halt, InitialConditions, Signals, StartError, Vehicle,
};
use ironbird_world::attitude::Euler;
use ironbird_world::entity::{Damage, EntityId, EntityState};
use ironbird_world::message::{ClientLeft, Detonation, EntityChanged, Handling, Message};
use ironbird_world::reckoning::Kinematics;
use ironbird_world::wgs84::Geodetic;

use super::damage::DamageModel;
use super::external_model::ExternalModel;
use crate::simulation::component::Component;
use crate::simulation::component::context::Context;
use crate::simulation::component::mounted::{FrameSchedule, Hook, MountedComponent};
use crate::simulation::component::others::Others;
use crate::simulation::incoming::Incoming;
use crate::simulation::outbox::Outbox;
use crate::simulation::properties::table::{Assignment, PropertyTable, TableMut};
use crate::simulation::services::Services;
use crate::timing::stopwatch::{Activity, FramePart};

/// Each entity draws its random numbers from its own stretch of the stream, which lasts for months.
const RANDOM_DRAWS_PER_ENTITY: f64 = (1_u64 << 36) as f64;
/// No list of properties has this number, so an object has none.
const OBJECT_SCHEMA: u32 = u32::MAX;

/// Where an entity comes from, and so where it goes when it is removed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// It has no type and no dynamics, and only the properties of its pose.
    Object,
    /// It is one of the scenario's `[entity.NAME]` sections, and is of the type with this index.
    Scenario { type_index: usize },
    /// It was created during the run, from the pool of the type with this index.
    Pool { type_index: usize },
}

/// Why a vehicle is started afresh.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    /// A flight begins. The gear and the autopilot's targets are set to suit the new position.
    Start,
    /// The vehicle is moved in the middle of a flight. Its failures, its levers and those targets stay.
    Reposition,
}

/// All that says how a vehicle is to be started afresh.
#[derive(Clone, Copy)]
pub(super) struct StartRequest<'a> {
    pub(super) conditions: &'a InitialConditions,
    pub(super) flight_path: FlightPath,
    /// These are made before the vehicle is trimmed, and again after.
    pub(super) assignments: &'a [Assignment],
    pub(super) occasion: Occasion,
}

impl<'a> StartRequest<'a> {
    /// The beginning of a level flight, with nothing assigned.
    pub(super) fn level(conditions: &'a InitialConditions) -> Self {
        Self {
            conditions,
            flight_path: FlightPath::Level,
            assignments: &[],
            occasion: Occasion::Start,
        }
    }

    fn assign(&self, values: &mut [f64]) {
        for assignment in self.assignments {
            values[assignment.handle] = assignment.value;
        }
    }
}

/// Whether a message goes no further after components have given it this `handling`. A client's
/// departure is a fact, which all must learn of, so it cannot be eaten.
pub(crate) fn is_consumed(message: Incoming<'_>, handling: Handling) -> bool {
    handling == Handling::Eaten && message.name() != ClientLeft::NAME
}

/// Brings the motion in a vehicle's record up to date with its values.
fn update_motion(state: &mut EntityState, values: &[f64], world: &FlightEnvironment) {
    let Signals { body, acceleration_ecef_mps2, .. } = Signals::of(values);
    state.position_ecef_m = world.earth.on_wgs84(body.position_ecef_m).into();
    state.velocity_ecef_mps = body.velocity_ecef_mps.into();
    state.acceleration_ecef_mps2 = (*acceleration_ecef_mps2).into();
    state.ecef_from_body = body.ecef_from_body.to_array();
    state.body_rates_radps = body.earth_rates_body_radps(world.earth).into();
}

pub(crate) struct Entity {
    /// The entity's record, as a frame holds it.
    pub(super) state: EntityState,
    pub(super) properties: PropertyTable,
    pub(super) components: Box<[MountedComponent]>,
    /// An object has no vehicle.
    pub(super) vehicle: Option<Box<Vehicle>>,
    /// An object has no damage model either.
    pub(super) damage_model: Option<Box<DamageModel>>,
    pub(super) origin: Origin,
    /// The outside model that moves the vehicle in place of its own dynamics, if there is one.
    pub(super) external: Option<ExternalModel>,
}

impl Entity {
    /// An entity that has only the properties of its pose. This does not allocate.
    pub(super) fn object(state: EntityState, empty_layout: &Arc<Layout>) -> Self {
        Self {
            state: EntityState { schema: OBJECT_SCHEMA, ..state },
            properties: PropertyTable::new(empty_layout.clone(), &[]),
            components: Box::new([]),
            vehicle: None,
            damage_model: None,
            origin: Origin::Object,
            external: None,
        }
    }

    pub(crate) fn id(&self) -> EntityId {
        self.state.id
    }

    pub(crate) fn state(&self) -> &EntityState {
        &self.state
    }

    pub(crate) fn properties(&self) -> &PropertyTable {
        &self.properties
    }

    pub(crate) fn properties_mut(&mut self) -> &mut PropertyTable {
        &mut self.properties
    }

    pub(crate) fn is_vehicle(&self) -> bool {
        self.vehicle.is_some()
    }

    pub(crate) fn vehicle(&self) -> Option<&Vehicle> {
        self.vehicle.as_deref()
    }

    /// The vehicle's signals. An object has none.
    pub(crate) fn signals(&self) -> Option<&Signals> {
        if self.is_vehicle() { Some(Signals::of(self.properties.values())) } else { None }
    }

    /// Whether the entity is one of the scenario's `[entity.NAME]` sections.
    pub(crate) fn is_from_scenario(&self) -> bool {
        matches!(self.origin, Origin::Scenario { .. })
    }

    pub(crate) fn has_component(&self, type_name: &str) -> bool {
        self.components.iter().any(|component| component.type_name() == type_name)
    }

    /// The furthest from the entity that any of its components may ask for the ground.
    pub(crate) fn terrain_reach_m(&self) -> f64 {
        self.components.iter().map(MountedComponent::terrain_reach_m).fold(0.0, f64::max)
    }

    pub(super) fn observes_others(&self) -> bool {
        self.components.iter().any(|component| component.observes_others)
    }

    /// Whether the vehicle has crashed or diverged.
    pub(crate) fn is_halted(&self) -> bool {
        self.signals().is_some_and(Signals::is_halted)
    }

    /// Whether an outside model is to move the vehicle, and has stopped or not yet started.
    pub(crate) fn is_stale(&self) -> bool {
        self.external.is_some_and(|external| external.is_stale())
    }

    /// Whether an outside model is to move the vehicle.
    pub(crate) fn is_external(&self) -> bool {
        self.external.is_some()
    }

    /// The client whose outside model moves the vehicle.
    pub(crate) fn external_owner(&self) -> Option<ClientId> {
        self.external?.owner
    }

    pub(super) fn update_motion(&mut self, world: &FlightEnvironment) {
        update_motion(&mut self.state, self.properties.values(), world);
    }

    /// Sets the failures of a damage state, and clears those that a worse state had set.
    pub(super) fn set_failures_of(&mut self, damage: Damage) {
        if let Some(model) = &self.damage_model {
            model.set_failures(damage, self.properties.values_mut());
        }
    }

    /// Makes the entity's damage worse, if a detonation is near enough. Returns whether it is.
    pub(super) fn take_damage(&mut self, detonation: &Detonation, outbox: &mut Outbox) -> bool {
        let Some(model) = &self.damage_model else { return false };
        let damage = model.damage_from(detonation, &self.state);
        let is_worse = damage > self.state.damage();
        if is_worse {
            self.set_failures_of(damage);
            self.set_damage(damage, outbox);
        }
        is_worse
    }

    /// Announces the damage if it has changed. This sets no failure, as a crash should not.
    pub(super) fn set_damage(&mut self, damage: Damage, outbox: &mut Outbox) {
        if self.state.damage != damage as u16 {
            self.state.damage = damage as u16;
            outbox.send(&EntityChanged::from(&self.state));
        }
    }

    /// Calls one method of each component, in order.
    pub(super) fn call_components(
        &mut self,
        step_s: f64,
        services: &mut Services<'_>,
        method: impl Fn(&mut dyn Component, &mut Context<'_>),
    ) {
        let callers_activity = services.stopwatch.activity();
        let mut context =
            Context::new(&self.state, self.properties.split_mut(), services.reborrow(), step_s);
        for component in &mut self.components {
            component.call(&mut context, &method);
        }
        services.stopwatch.switch_to(callers_activity);
    }

    /// Calls one hook of each component that has it, in order.
    #[inline]
    fn call_hook(&mut self, hook: Hook, step_s: f64, services: &mut Services<'_>) {
        let callers_activity = services.stopwatch.activity();
        let mut context =
            Context::new(&self.state, self.properties.split_mut(), services.reborrow(), step_s);
        for component in &mut self.components {
            component.call_hook(hook, &mut context);
        }
        services.stopwatch.switch_to(callers_activity);
    }

    /// Calls `step` of the components from the index `first` on. If the outbox holds messages to be
    /// handled after one of them, it stops and returns the index of the next.
    pub(super) fn step_components(
        &mut self,
        first: usize,
        schedule: FrameSchedule,
        services: &mut Services<'_>,
    ) -> Option<usize> {
        let mut context =
            Context::new(&self.state, self.properties.split_mut(), services.reborrow(), 0.0);
        for (index, component) in self.components.iter_mut().enumerate().skip(first) {
            let Some(step_s) = schedule.step_s_of(component) else { continue };
            context.step_s = step_s;
            component.call_hook(Hook::Step, &mut context);
            if context.services.outbox.has_undispatched() {
                return Some(index + 1);
            }
        }
        None
    }

    /// Calls `observe` of the components that have asked for that.
    pub(super) fn observe(
        &mut self,
        others: &Others<'_>,
        step_s: f64,
        services: &mut Services<'_>,
    ) {
        let mut context =
            Context::new(&self.state, self.properties.split_mut(), services.reborrow(), step_s);
        for component in self.components.iter_mut().filter(|component| component.observes_others) {
            component.call(&mut context, |component, context| component.observe(context, others));
        }
    }

    /// Hands a message to the components that have subscribed to it, until one eats it.
    pub(super) fn offer_to_components(
        &mut self,
        message: Incoming<'_>,
        step_s: f64,
        services: &mut Services<'_>,
    ) -> Handling {
        let callers_activity = services.stopwatch.activity();
        let mut context =
            Context::new(&self.state, self.properties.split_mut(), services.reborrow(), step_s);
        context.sender = message.sender;
        let mut handling = Handling::Ignored;
        for component in
            self.components.iter_mut().filter(|component| component.subscribes_to(message.name()))
        {
            let answer = component
                .call(&mut context, |component, context| component.handle(message.packet, context));
            handling = handling.max(answer.unwrap_or(Handling::Ignored));
            if is_consumed(message, handling) {
                break;
            }
        }
        services.stopwatch.switch_to(callers_activity);
        handling
    }

    /// Places a vehicle afresh, and trims it if the request says so.
    pub(super) fn start(
        &mut self,
        request: StartRequest<'_>,
        services: &mut Services<'_>,
    ) -> Result<(), StartError> {
        let Some(vehicle) = &mut self.vehicle else { return Ok(()) };
        let TableMut { values, controls } = self.properties.split_mut();
        let signals = Signals::of_mut(values);
        signals.random_draws =
            signals.random_draws.max(f64::from(self.state.id.0 as u16) * RANDOM_DRAWS_PER_ENTITY);
        signals.gear_down =
            f64::from(request.conditions.on_ground || !vehicle.has_retractable_gear());
        request.assign(values);

        let world = services.world;
        let callers_activity = services.stopwatch.activity();
        let started =
            vehicle.start(values, world, request.conditions, request.flight_path, &mut |values| {
                update_motion(&mut self.state, values, world);
                let mut context = Context::new(
                    &self.state,
                    TableMut { values, controls },
                    services.reborrow(),
                    0.0,
                );
                context.is_repositioning = request.occasion == Occasion::Reposition;
                for component in &mut self.components {
                    component.call(&mut context, |component, context| component.settle(context));
                }
                services.stopwatch.switch_to(callers_activity);
            });
        services.outbox.count_refused_writes(vehicle.take_refused_writes());
        started?;

        request.assign(values);
        self.count_placement();
        Ok(())
    }

    /// Makes a pool's spare into the entity that `state` names, with nothing left of its last use.
    pub(super) fn renew(
        &mut self,
        state: EntityState,
        blank_values: &[f64],
        services: &mut Services<'_>,
    ) {
        let EntityState { schema, kind, dis_type, .. } = self.state;
        self.state = EntityState { schema, kind, dis_type, ..state };
        self.properties.values_mut().copy_from_slice(blank_values);
        self.properties.keep_as_initial();
        self.properties.clear_controls();
        self.reset_components(services);
    }

    /// Puts a vehicle back at its start. An object stays as it is.
    pub(super) fn reset(&mut self, services: &mut Services<'_>) {
        self.call_components(0.0, services, |component, context| component.before_jump(context));
        let Some(vehicle) = &self.vehicle else { return };
        self.properties.reset();
        vehicle.adapt_to_wind(self.properties.values_mut(), services.world);
        self.update_motion(services.world);
        self.reset_components(services);
        self.count_placement();
        self.set_damage(Damage::None, services.outbox);
    }

    /// Resets every component. Those that have failed are run again.
    pub(super) fn reset_components(&mut self, services: &mut Services<'_>) {
        for component in &mut self.components {
            component.has_failed = false;
        }
        self.call_components(0.0, services, |component, _| component.reset());
    }

    /// Runs the controllers and actuators, then the dynamics, and then the sensors, in as many steps
    /// as the frame needs. Returns the reason if the vehicle has halted in this frame.
    pub(super) fn fly(&mut self, frame_s: f64, services: &mut Services<'_>) -> Option<Halt> {
        if !self.is_vehicle() || self.is_halted() {
            return None;
        }
        if self.is_external() {
            self.coast(frame_s, services);
            return None;
        }
        services.stopwatch.switch_to(Activity { part: FramePart::DYNAMICS, entity: self.id() });
        let steps = (frame_s / Vehicle::MAX_STEP_S).ceil();
        let step_s = frame_s / steps;
        let mut halt = None;
        for _ in 0..steps as u32 {
            self.call_hook(Hook::Control, step_s, services);
            let vehicle = self.vehicle.as_mut()?;
            halt = vehicle.step(self.properties.values_mut(), services.world, step_s);
            services.outbox.count_refused_writes(vehicle.take_refused_writes());
            self.call_hook(Hook::Sense, step_s, services);
            if halt.is_some() {
                break;
            }
        }
        self.update_motion(services.world);
        halt
    }

    /// Steps a copy of the vehicle's values in `scratch`, and returns the record that it would have.
    pub(super) fn fly_copy(
        &mut self,
        scratch: &mut [f64],
        world: &FlightEnvironment,
        frame_s: f64,
    ) -> Option<EntityState> {
        // A plug-in's model might keep state outside the values, and a step would then change it.
        let vehicle = self.vehicle.as_mut().filter(|vehicle| !vehicle.has_plug_in_model())?;
        let copy = &mut scratch[..self.properties.values().len()];
        copy.copy_from_slice(self.properties.values());
        vehicle.step(copy, world, frame_s.min(Vehicle::MAX_STEP_S));
        // What was refused in the copy is no fault of the flight.
        vehicle.take_refused_writes();
        let mut state = self.state;
        update_motion(&mut state, copy, world);
        Some(state)
    }

    /// One frame of a vehicle that an outside model moves. Its components run, and it is dead-reckoned
    /// from the model's last state.
    fn coast(&mut self, step_s: f64, services: &mut Services<'_>) {
        let Some(external) = &mut self.external else { return };
        if external.is_stale() {
            return;
        }
        external.silent_s += step_s;
        let effectors = external.driven_effectors(self.properties.values());
        self.call_hook(Hook::Control, step_s, services);
        for effector in effectors.into_iter().flatten() {
            self.properties.values_mut()[effector.handle] = effector.value;
        }
        self.follow_external(services.world, &Kinematics::of(&self.state).after(step_s));
        self.call_hook(Hook::Sense, step_s, services);
    }

    /// Gives the vehicle a motion that comes from its outside model.
    pub(super) fn follow_external(&mut self, world: &FlightEnvironment, motion: &Kinematics) {
        let Some(vehicle) = &self.vehicle else { return };
        vehicle.follow(self.properties.values_mut(), world, motion);
        let signals = Signals::of_mut(self.properties.values_mut());
        if let Some(air_data) = self.external.and_then(|external| external.air_data)
            && !signals.is_halted()
        {
            air_data.apply(signals);
        }
        self.update_motion(world);
    }

    /// Brings the vehicle's `external.*` properties up to date.
    pub(super) fn publish_external_status(&mut self) {
        if !self.is_vehicle() {
            return;
        }
        let is_stale = self.is_stale();
        let signals = Signals::of_mut(self.properties.values_mut());
        signals.external = self.external.is_some().into();
        signals.stale = is_stale.into();
        signals.placement = self.external.map_or(0, |external| external.placement).into();
    }

    /// Tells an outside model that it must start again from where the vehicle now is.
    pub(super) fn count_placement(&mut self) {
        if let Some(external) = &mut self.external {
            external.placement = external.placement.wrapping_add(1);
            external.air_data = None;
        }
    }

    /// Puts the entity elsewhere, moving as it did in its own axes.
    pub(super) fn relocate(
        &mut self,
        position: &Geodetic,
        attitude: Euler,
        services: &mut Services<'_>,
    ) {
        let ecef_from_body = position.ecef_from_ned() * attitude.reference_from_body();
        let Some(vehicle) = &self.vehicle else {
            self.state.position_ecef_m = position.to_ecef().into();
            self.state.ecef_from_body = ecef_from_body.to_array();
            return;
        };
        vehicle.relocate(
            self.properties.values_mut(),
            services.world,
            position.vertical(),
            ecef_from_body,
        );
        self.update_motion(services.world);
        self.call_hook(Hook::Sense, 0.0, services);
        self.count_placement();
    }
}
