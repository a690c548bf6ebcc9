//! A vehicle that an outside model moves. It keeps its controls and its components, and coasts
//! from one state to the next.

use glam::DVec3;
use ironbird_bus::ClientId;
use ironbird_flight::{OutsideAirData, Signals, World, slot};
use ironbird_world::attitude::Euler;
use ironbird_world::entity::{Damage, EntityId};
use ironbird_world::message::{EntityCrashed, Outcome, SetAirData, SetExternal, SetState};
use ironbird_world::reckoning::Kinematics;
use ironbird_world::wgs84::Geodetic;

use super::entity::{Entity, record};
use super::{Shared, Simulation};

/// With no state for this long, it is stale and stands still.
const PATIENCE_S: f64 = 0.5;
/// What a model may move in place of the type's actuators.
const EFFECTORS: [usize; 5] = [
    slot!(aileron_deg),
    slot!(elevator_deg),
    slot!(rudder_deg),
    slot!(flaps_deg),
    slot!(gear_extension),
];

/// It outlasts resets and snapshots, since it belongs to the present clients.
#[derive(Clone, Copy)]
pub(super) struct External {
    pub(super) owner: Option<ClientId>,
    /// Counts the times that the loop has put the vehicle elsewhere.
    pub(super) placement: u32,
    pub(super) silent_s: f64,
    /// A bit for each of [`EFFECTORS`] that the model moves.
    pub(super) effectors: u8,
    /// If the model gives its own.
    pub(super) air_data: Option<OutsideAirData>,
}

const AWAITED: External =
    External { owner: None, placement: 0, silent_s: PATIENCE_S, effectors: 0, air_data: None };

impl Entity {
    pub(super) fn is_stale(&self) -> bool {
        self.external.is_some_and(|external| external.silent_s >= PATIENCE_S)
    }

    /// Tells an outside model that it must start again from where the vehicle now is.
    pub(super) fn note_placement(&mut self) {
        if let Some(external) = &mut self.external {
            external.placement = external.placement.wrapping_add(1);
            external.air_data = None;
        }
    }

    /// The first client that moves a vehicle owns it.
    fn claim(&mut self, sender: ClientId) -> Result<&mut External, Outcome> {
        let external = self.external.get_or_insert(AWAITED);
        if *external.owner.get_or_insert(sender) != sender {
            return Err(Outcome::NotOwner);
        }
        Ok(external)
    }

    pub(super) fn show_external(&mut self) {
        let is_stale = self.is_stale();
        if self.vehicle.is_some() {
            let signals = Signals::of_mut(&mut self.board.values);
            (signals.external, signals.stale) = (self.external.is_some().into(), is_stale.into());
            signals.placement = self.external.map_or(0, |own| own.placement).into();
        }
    }

    fn follow(&mut self, world: &World, motion: &Kinematics) {
        let Some(vehicle) = &self.vehicle else { return };
        vehicle.follow(&mut self.board.values, world, motion);
        let signals = Signals::of_mut(&mut self.board.values);
        if let Some(air_data) = self.external.and_then(|external| external.air_data)
            && !signals.is_halted()
        {
            air_data.show(signals);
        }
        record(&mut self.state, &self.board.values, world);
    }

    /// A frame, in place of [`Self::fly`].
    pub(super) fn coast(&mut self, world: &World, shared: &mut Shared, step_s: f64) {
        let is_still = self.is_stale() || self.is_halted();
        let Some(external) = self.external.as_mut().filter(|_| !is_still) else { return };
        external.silent_s += step_s;
        let (told, effectors) = (EFFECTORS.map(|slot| self.board.values[slot]), external.effectors);
        self.call_each(shared, step_s, |component, context| component.control(context));
        for bit in (0..EFFECTORS.len()).filter(|bit| effectors >> bit & 1 != 0) {
            self.board.values[EFFECTORS[bit]] = told[bit];
        }
        self.follow(world, &Kinematics::of(&self.state).after(step_s));
        self.call_each(shared, step_s, |component, context| component.sense(context));
    }
}

fn motion_in(state: &SetState, world: &World) -> Result<Kinematics, Outcome> {
    let place = Geodetic::from_degrees(state.latitude_deg, state.longitude_deg, state.altitude_m);
    let [yaw_rad, pitch_rad, roll_rad] =
        [state.heading_deg, state.pitch_deg, state.roll_deg].map(f64::to_radians);
    let (ecef_from_ned, position_ecef_m) = (place.ecef_from_ned(), place.to_ecef());
    let ecef_from_body =
        ecef_from_ned * Euler { yaw_rad, pitch_rad, roll_rad }.reference_from_body();
    let velocity_ecef_mps = ecef_from_ned * state.velocity_ned_mps.unwrap_or_default();
    let felt = |force: DVec3| {
        ecef_from_body * force + world.earth.free_fall_ecef_mps2(position_ecef_m, velocity_ecef_mps)
    };
    let acceleration = state
        .acceleration_ned_mps2
        .map(|ned| ecef_from_ned * ned)
        .or(state.specific_force_mps2.map(felt));
    let motion = Kinematics {
        position_ecef_m,
        velocity_ecef_mps,
        acceleration_ecef_mps2: acceleration.unwrap_or_default(),
        ecef_from_body,
        body_rates_radps: state.body_rates_dps.unwrap_or_default().map(f64::to_radians),
    };
    let fits =
        state.latitude_deg.abs() <= 90.0 && state.altitude_m > -12_000.0 && motion.is_credible();
    fits.then_some(motion).ok_or(Outcome::OutOfRange)
}

impl Simulation {
    pub(super) fn vehicle(&self, entity: EntityId) -> Result<usize, Outcome> {
        let index = self.target(entity)?;
        self.entities[index].vehicle.as_ref().map(|_| index).ok_or(Outcome::NoSuchTarget)
    }

    pub(super) fn set_external(&mut self, request: &SetExternal) -> Result<(), Outcome> {
        let index = self.vehicle(request.entity)?;
        let entity = &mut self.entities[index];
        entity.external = request.external.then_some(entity.external.unwrap_or(AWAITED));
        entity.show_external();
        Ok(())
    }

    pub(super) fn set_state(
        &mut self,
        sender: ClientId,
        state: &SetState,
    ) -> Result<Outcome, Outcome> {
        let (index, motion) = (self.vehicle(state.entity)?, motion_in(state, &self.world)?);
        let (is_idle, now_s) = (self.is_idle(), self.frame as f64 * self.step_s());
        let entity = &mut self.entities[index];
        let is_wreck = entity.is_halted();
        let external = entity.claim(sender)?;
        let is_first = std::mem::take(&mut external.silent_s) >= PATIENCE_S;
        let is_outdated =
            state.placement.map_or(is_idle && !is_first, |own| own != external.placement);
        if is_outdated || is_wreck {
            return Ok(Outcome::Tracked);
        }
        let told = [
            state.aileron_deg,
            state.elevator_deg,
            state.rudder_deg,
            state.flaps_deg,
            state.gear_extension,
        ];
        external.effectors =
            told.iter().rfold(0, |bits, value| bits << 1 | u8::from(value.is_some()));
        for (slot, value) in EFFECTORS.into_iter().zip(told) {
            value.inspect(|&value| entity.board.values[slot] = value.clamp(-180.0, 180.0));
        }
        let signals = Signals::of_mut(&mut entity.board.values);
        signals.on_ground = state.on_ground.unwrap_or(false).into();
        signals.engine_running = state.engine_running.unwrap_or(true).into();
        signals.crashed = state.crashed.unwrap_or(false).into();
        let late_s =
            state.time_s.map_or(0.0, |time_s| (now_s - time_s).clamp(-PATIENCE_S, PATIENCE_S));
        let is_crashed = state.crashed == Some(true);
        entity
            .follow(&self.world, &if is_crashed { motion.at_rest() } else { motion.after(late_s) });
        if is_crashed {
            self.shared.outbox.send(&EntityCrashed { entity: state.entity });
            self.set_damage(index, Damage::Destroyed);
        }
        if state.lost == Some(true) {
            self.entities[index].external.iter_mut().for_each(|own| own.silent_s = PATIENCE_S);
        }
        self.answered = self.answered.max(state.sequence);
        Ok(Outcome::Tracked)
    }

    pub(super) fn set_air_data(
        &mut self,
        sender: ClientId,
        request: &SetAirData,
    ) -> Result<Outcome, Outcome> {
        let index = self.vehicle(request.entity)?;
        let alpha_deg = request.alpha_deg.unwrap_or(0.0);
        let beta_deg = request.beta_deg.unwrap_or(0.0);
        let air_data = request.calibrated_airspeed_mps.map(|airspeed_mps| {
            OutsideAirData::new([airspeed_mps, alpha_deg, beta_deg]).ok_or(Outcome::OutOfRange)
        });
        let air_data = air_data.transpose()?;
        self.entities[index].claim(sender)?.air_data = air_data;
        Ok(Outcome::Tracked)
    }

    /// Their vehicles are stale until another client moves them.
    pub(super) fn disown(&mut self, client: ClientId) {
        let externals = self.entities.iter_mut().filter_map(|entity| entity.external.as_mut());
        for own in externals.filter(|own| own.owner == Some(client)) {
            *own = External { placement: own.placement, ..AWAITED };
        }
    }
}
