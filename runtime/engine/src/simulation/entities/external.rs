//! The messages with which an outside model takes a vehicle over and moves it.

use ironbird_bus::ClientId;
use ironbird_flight::{EngineReadings, ExternalAirData, FlightEnvironment, Signals};
use ironbird_world::attitude::Euler;
use ironbird_world::entity::Damage;
use ironbird_world::message::{
    EntityCrashed, Message, Outcome, SetAirData, SetEngine, SetExternal, SetState,
};
use ironbird_world::reckoning::Kinematics;
use ironbird_world::wgs84::Geodetic;

use super::Entities;
use super::external_model::{ExternalModel, TIMEOUT_S};
use super::placement::MIN_ALTITUDE_M;
use crate::simulation::clock::Clock;
use crate::simulation::incoming::{Handled, Incoming, Reply, refuse};
use crate::simulation::properties::table::PropertyTable;
use crate::simulation::remote_entities::RemoteEntities;
use crate::simulation::services::Services;

/// The motion that a model's state gives, in Earth-centred axes.
fn motion_of(state: &SetState, world: &FlightEnvironment) -> Reply<Kinematics> {
    let position =
        Geodetic::from_degrees(state.latitude_deg, state.longitude_deg, state.altitude_m);
    let attitude = Euler {
        yaw_rad: state.heading_deg.to_radians(),
        pitch_rad: state.pitch_deg.to_radians(),
        roll_rad: state.roll_deg.to_radians(),
    };
    let ecef_from_ned = position.ecef_from_ned();
    let position_ecef_m = position.to_ecef();
    let ecef_from_body = ecef_from_ned * attitude.reference_from_body();
    let velocity_ecef_mps = ecef_from_ned * state.velocity_ned_mps.unwrap_or_default();
    let acceleration_ecef_mps2 = if let Some(acceleration_ned_mps2) = state.acceleration_ned_mps2 {
        ecef_from_ned * acceleration_ned_mps2
    } else if let Some(specific_force_mps2) = state.specific_force_mps2 {
        ecef_from_body * specific_force_mps2
            + world.earth.free_fall_ecef_mps2(position_ecef_m, velocity_ecef_mps)
    } else {
        Default::default()
    };
    let body_rates_radps = state.body_rates_dps.unwrap_or_default().map(f64::to_radians);
    let motion = Kinematics {
        position_ecef_m,
        velocity_ecef_mps,
        acceleration_ecef_mps2,
        ecef_from_body,
        body_rates_radps,
    };
    let is_in_range = state.latitude_deg.abs() <= 90.0
        && state.altitude_m > MIN_ALTITUDE_M
        && motion.is_plausible();
    if is_in_range { Ok(motion) } else { refuse(Outcome::OutOfRange) }
}

/// The first client that moves a vehicle owns it, and any other is refused.
fn claim(external: &mut Option<ExternalModel>, sender: ClientId) -> Reply<&mut ExternalModel> {
    let external = external.get_or_insert(ExternalModel::AWAITED);
    if *external.owner.get_or_insert(sender) == sender {
        Ok(external)
    } else {
        refuse(Outcome::NotOwner)
    }
}

impl Entities {
    pub(crate) fn handle_external_model(
        &mut self,
        message: Incoming<'_>,
        clock: &Clock,
        sim: &PropertyTable,
        remotes: &RemoteEntities,
        services: &mut Services<'_>,
    ) -> Handled {
        match message.name() {
            SetState::NAME => {
                let state: SetState = message.decode()?;
                let index = self.target_vehicle(state.entity, remotes)?;
                self.set_state(index, message.sender, &state, clock, sim, services)?;
                Ok(Some(Outcome::Tracked))
            }
            SetAirData::NAME => {
                let request: SetAirData = message.decode()?;
                let index = self.target_vehicle(request.entity, remotes)?;
                self.set_air_data(index, message.sender, &request)?;
                Ok(Some(Outcome::Tracked))
            }
            SetEngine::NAME => {
                let request: SetEngine = message.decode()?;
                let index = self.target_vehicle(request.entity, remotes)?;
                self.set_engine(index, message.sender, &request)?;
                Ok(Some(Outcome::Tracked))
            }
            SetExternal::NAME => {
                let request: SetExternal = message.decode()?;
                let index = self.target_vehicle(request.entity, remotes)?;
                let entity = &mut self.active[index];
                entity.external = if request.external {
                    entity.external.or(Some(ExternalModel::AWAITED))
                } else {
                    None
                };
                entity.publish_external_status();
                Ok(Some(Outcome::Applied))
            }
            _ => Ok(None),
        }
    }

    fn set_state(
        &mut self,
        index: usize,
        sender: ClientId,
        state: &SetState,
        clock: &Clock,
        sim: &PropertyTable,
        services: &mut Services<'_>,
    ) -> Reply<()> {
        let motion = motion_of(state, services.world)?;
        let entity = &mut self.active[index];
        let is_wreck = entity.is_halted();
        let external = claim(&mut entity.external, sender)?;
        let is_first_state = external.is_stale();
        external.silent_s = 0.0;
        // A model that does not count placements is taken to be outdated while time stands still.
        let is_outdated = match state.placement {
            Some(placement) => placement != external.placement,
            None => clock.is_idle(sim) && !is_first_state,
        };
        if is_outdated || is_wreck {
            return Ok(());
        }
        if state.lost == Some(true) {
            external.silent_s = TIMEOUT_S;
        }

        let is_crashed = state.crashed == Some(true);
        external.drive_effectors(state, entity.properties.values_mut());
        let signals = Signals::of_mut(entity.properties.values_mut());
        signals.on_ground = state.on_ground.unwrap_or(false).into();
        signals.engine_running = state.engine_running.unwrap_or(true).into();
        signals.crashed = is_crashed.into();
        if is_crashed {
            entity.follow_external(services.world, &motion.at_rest());
            services.outbox.send(&EntityCrashed { entity: state.entity });
            entity.set_damage(Damage::Destroyed, services.outbox);
        } else {
            let now_s = clock.frame() as f64 * clock.step_s();
            let age_s =
                state.time_s.map_or(0.0, |time_s| (now_s - time_s).clamp(-TIMEOUT_S, TIMEOUT_S));
            entity.follow_external(services.world, &motion.after(age_s));
        }
        self.answered_sequence = self.answered_sequence.max(state.sequence);
        Ok(())
    }

    fn set_air_data(&mut self, index: usize, sender: ClientId, request: &SetAirData) -> Reply<()> {
        let mut air_data = None;
        if let Some(airspeed_mps) = request.calibrated_airspeed_mps {
            let checked = ExternalAirData::new(
                airspeed_mps,
                request.alpha_deg.unwrap_or(0.0),
                request.beta_deg.unwrap_or(0.0),
            );
            air_data = Some(checked.ok_or(Outcome::OutOfRange)?);
        }
        claim(&mut self.active[index].external, sender)?.air_data = air_data;
        Ok(())
    }

    fn set_engine(&mut self, index: usize, sender: ClientId, request: &SetEngine) -> Reply<()> {
        let readings = EngineReadings {
            is_running: request.running,
            rpm: request.rpm,
            manifold_pressure_pa: request.manifold_pressure_pa,
            fuel_flow_kgps: request.fuel_flow_kgps,
            exhaust_degc: request.exhaust_degc,
            cylinder_degc: request.cylinder_degc,
            oil_degc: request.oil_degc,
            oil_pressure_pa: request.oil_pressure_pa,
            power_w: request.power_w,
        };
        if !readings.is_plausible() {
            return refuse(Outcome::OutOfRange);
        }
        let entity = &mut self.active[index];
        let vehicle = entity.vehicle.as_ref().ok_or(Outcome::NoSuchTarget)?;
        let engine = request.index.unwrap_or(0) as usize;
        if engine >= vehicle.piston_engine_count() {
            return refuse(Outcome::NoSuchTarget);
        }
        claim(&mut entity.external, sender)?;
        vehicle.show_engine(entity.properties.values_mut(), engine, &readings);
        Ok(())
    }

    /// Brings each vehicle's `external.*` properties up to date.
    pub(crate) fn publish_external_status(&mut self) {
        for entity in &mut self.active {
            entity.publish_external_status();
        }
    }

    /// Whether an outside model is flying a vehicle now.
    pub(crate) fn has_live_model(&self) -> bool {
        self.active.iter().any(|entity| entity.is_external() && !entity.is_stale())
    }

    /// The sequence of the newest frame that an outside model has answered since the last call.
    pub(crate) fn take_answered_sequence(&mut self) -> Option<u64> {
        self.answered_sequence.take()
    }

    /// Ends the state streams of a client that has left. Its vehicles are stale until another client
    /// moves them.
    pub(crate) fn forget_client(&mut self, client: ClientId) {
        self.streams.retain(|stream| stream.recipient != client);
        for external in self.active.iter_mut().filter_map(|entity| entity.external.as_mut()) {
            if external.owner == Some(client) {
                *external =
                    ExternalModel { placement: external.placement, ..ExternalModel::AWAITED };
            }
        }
    }

    /// Ends every state stream, and gives every vehicle back to its own dynamics.
    pub(crate) fn forget_all_clients(&mut self) {
        self.streams.clear();
        for entity in &mut self.active {
            entity.external = None;
        }
    }
}
