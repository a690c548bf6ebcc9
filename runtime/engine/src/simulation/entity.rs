//! One entity, and its part of a frame.

use std::sync::Arc;

use ironbird_bus::ClientId;
use ironbird_flight::{FlightPath, Halt, Signals, Start, StartError, Vehicle, World};
use ironbird_world::attitude::Euler;
use ironbird_world::entity::EntityState;
use ironbird_world::message::{ClientLeft, Handling, Message, Packet};
use ironbird_world::wgs84::Geodetic;

use super::board::Board;
use super::component::Mounted;
use super::external::External;
use super::properties::Layout;
use super::{Component, Context, Shared};
use crate::stopwatch::FramePart;

/// Each entity draws its random numbers from its own stretch of the stream: months of them.
const DRAWS_EACH: f64 = (1_u64 << 36) as f64;

pub(super) struct Entity {
    pub(super) state: EntityState,
    pub(super) board: Board,
    pub(super) components: Box<[Mounted]>,
    /// `None` for an object.
    pub(super) vehicle: Option<Box<Vehicle>>,
    /// The stock that it goes back to when it is removed, unless it is the scenario's own.
    pub(super) stock: Option<usize>,
    /// The stock of its type, if it is a vehicle.
    pub(super) of_type: Option<usize>,
    pub(super) external: Option<External>,
}

impl Entity {
    /// It has only the properties of its pose. This does not allocate.
    pub(super) fn object(state: EntityState, empty: &Arc<Layout>) -> Self {
        let board = Board::new(empty.clone(), &[]);
        // No list of properties has this number.
        let state = EntityState { schema: u32::MAX, ..state };
        Self {
            state,
            board,
            components: Box::new([]),
            vehicle: None,
            stock: None,
            of_type: None,
            external: None,
        }
    }

    pub(super) fn is_halted(&self) -> bool {
        self.vehicle.is_some() && Signals::of(&self.board.values).is_halted()
    }

    pub(super) fn crew<'a>(
        &'a mut self,
        shared: &'a mut Shared,
        step_s: f64,
    ) -> (&'a mut [Mounted], Context<'a>) {
        let Board { layout, values, controls, .. } = &mut self.board;
        let (entity, sender) = (&self.state, ClientId::LOOP);
        (&mut self.components, Context { entity, step_s, sender, layout, values, controls, shared })
    }

    pub(super) fn call_each(
        &mut self,
        shared: &mut Shared,
        step_s: f64,
        call: impl Fn(&mut dyn Component, &mut Context<'_>),
    ) {
        let outer = shared.stopwatch.doing();
        let (components, mut context) = self.crew(shared, step_s);
        components.iter_mut().for_each(|mounted| _ = mounted.call(&mut context, &call));
        shared.stopwatch.switch(outer);
    }

    /// Hands a message to those of its components that have asked for it, until one eats it.
    pub(super) fn offer(
        &mut self,
        shared: &mut Shared,
        step_s: f64,
        sender: ClientId,
        packet: &Packet<'_>,
    ) -> Handling {
        let outer = shared.stopwatch.doing();
        let (components, context) = self.crew(shared, step_s);
        let (mut context, mut handling) = (Context { sender, ..context }, Handling::Ignored);
        for mounted in components.iter_mut().filter(|mounted| mounted.wants(packet.name())) {
            let answer = mounted.call(&mut context, |component, at| component.handle(packet, at));
            handling = handling.max(answer.unwrap_or(Handling::Ignored));
            if handling == Handling::Eaten && packet.name() != ClientLeft::NAME {
                break;
            }
        }
        shared.stopwatch.switch(outer);
        handling
    }

    /// Places a vehicle afresh, with `settings` made before it is trimmed and again after.
    pub(super) fn start(
        &mut self,
        world: &World,
        shared: &mut Shared,
        start: &Start,
        flight_path: FlightPath,
        settings: &[(usize, f64)],
    ) -> Result<(), StartError> {
        let Some(vehicle) = &mut self.vehicle else { return Ok(()) };
        let Board { layout, values, controls, .. } = &mut self.board;
        let signals = Signals::of_mut(values);
        signals.draws = signals.draws.max(f64::from(self.state.id.0 as u16) * DRAWS_EACH);
        signals.gear_down = f64::from(start.on_ground || !vehicle.kind().retracts());
        let set =
            |values: &mut [f64]| settings.iter().for_each(|&(slot, value)| values[slot] = value);
        set(values);
        let outer = shared.stopwatch.doing();
        vehicle.start(values, world, start, flight_path, &mut |values| {
            record(&mut self.state, values, world);
            let (entity, step_s, sender) = (&self.state, 0.0, ClientId::LOOP);
            let mut context = Context { entity, step_s, sender, layout, values, controls, shared };
            for mounted in &mut self.components {
                mounted.call(&mut context, |component, context| component.settle(context));
            }
            shared.stopwatch.switch(outer);
        })?;
        set(values);
        self.note_placement();
        Ok(())
    }

    /// Makes a spare into the entity that `state` names, with nothing left of its last life.
    pub(super) fn renew(&mut self, state: EntityState, blank: &[f64], shared: &mut Shared) {
        let EntityState { schema, kind, dis_type, .. } = self.state;
        self.state = EntityState { schema, kind, dis_type, ..state };
        self.board.values.copy_from_slice(blank);
        self.board.initial.copy_from_slice(blank);
        self.board.controls.iter_mut().for_each(|control| control.clear());

        self.reset_components(shared);
    }

    /// Makes its present state the one that a reset brings back.
    pub(super) fn keep_start(&mut self) {
        self.board.initial.copy_from_slice(&self.board.values);
    }

    pub(super) fn reset(&mut self, world: &World, shared: &mut Shared) {
        if let Some(vehicle) = &self.vehicle {
            self.board.reset(0);
            vehicle.meet_wind(&mut self.board.values, world);
            record(&mut self.state, &self.board.values, world);
            self.reset_components(shared);
            self.note_placement();
        }
    }

    /// Those that have failed are run again.
    pub(super) fn reset_components(&mut self, shared: &mut Shared) {
        self.components.iter_mut().for_each(|mounted| mounted.failed = false);
        self.call_each(shared, 0.0, |component, _| component.reset());
    }

    /// Controllers and actuators, then the dynamics, then sensors. Returns the reason if this
    /// frame was its last.
    pub(super) fn fly(&mut self, world: &World, shared: &mut Shared, frame_s: f64) -> Option<Halt> {
        if self.vehicle.is_none() || self.is_halted() {
            return None;
        } else if self.external.is_some() {
            self.coast(world, shared, frame_s);
            return None;
        }
        shared.stopwatch.switch((FramePart::DYNAMICS, self.state.id));
        let steps = (frame_s / Vehicle::LONGEST_STEP_S).ceil();
        let step_s = frame_s / steps;
        let halt = (0..steps as u32).find_map(|_| {
            self.call_each(shared, step_s, |component, context| component.control(context));
            let halt = self.vehicle.as_mut()?.step(&mut self.board.values, world, step_s);
            self.call_each(shared, step_s, |component, context| component.sense(context));
            halt
        });
        record(&mut self.state, &self.board.values, world);
        halt
    }

    /// Puts it elsewhere, moving as it did in its own axes.
    pub(super) fn relocate(
        &mut self,
        world: &World,
        shared: &mut Shared,
        place: &Geodetic,
        attitude: Euler,
    ) {
        let ecef_from_body = place.ecef_from_ned() * attitude.reference_from_body();
        let Some(vehicle) = &self.vehicle else {
            self.state.position_ecef_m = place.to_ecef().into();
            self.state.ecef_from_body = ecef_from_body.to_array();
            return;
        };
        vehicle.relocate(&mut self.board.values, world, place.vertical(), ecef_from_body);
        record(&mut self.state, &self.board.values, world);
        self.call_each(shared, 0.0, |component, context| component.sense(context));
        self.note_placement();
    }
}

/// Brings the motion in a vehicle's record up to date.
pub(super) fn record(state: &mut EntityState, values: &[f64], world: &World) {
    let Signals { body, acceleration_ecef_mps2, .. } = Signals::of(values);
    state.position_ecef_m = world.earth.on_wgs84(body.position_ecef_m).into();
    state.velocity_ecef_mps = body.velocity_ecef_mps.into();
    state.acceleration_ecef_mps2 = (*acceleration_ecef_mps2).into();
    state.ecef_from_body = body.ecef_from_body.to_array();
    state.body_rates_radps = body.earth_rates_body_radps(world.earth).into();
}
