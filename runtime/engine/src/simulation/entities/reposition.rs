//! Moves an entity that is already there: to a given location, or onto the final approach.

use glam::DVec2;
use ironbird_flight::values::Handle;
use ironbird_flight::{FlightPath, InitialConditions, InitialSpeed, Signals};
use ironbird_world::entity::{Damage, EntityId, EntityKind};
use ironbird_world::message::{Message, Outcome, SetApproach, SetLocation};
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::{Geodetic, Vertical};

use super::Entities;
use super::entity::{Occasion, StartRequest};
use super::placement::{Placement, checked_position, start_refusal};
use crate::simulation::incoming::{Incoming, Reply, refuse};
use crate::simulation::properties::table::Assignment;
use crate::simulation::remote_entities::RemoteEntities;
use crate::simulation::services::Services;

/// The gradient of the glide slope, which is the tangent of 3°.
const GLIDE_SLOPE: f64 = 0.052_407_779_283_041_2;
/// An aeroplane that descends more steeply than this times the glide slope cannot hold the slope.
const GLIDE_SLOPE_TOLERANCE: f64 = 1.05;
/// By default a final approach is three nautical miles long.
const DEFAULT_FINAL_M: f64 = 5556.0;
/// The approach speed of a type that does not say where it stalls, as a share of its cruise speed.
const APPROACH_SPEED_SHARE: f64 = 0.6;
/// The signals that a trim sets. A reposition leaves the other controls as they are, but for
/// those that the layout has marked as trimmed.
const TRIMMED_CONTROLS: [Handle; 7] = [
    Signals::HANDLES.stick_roll,
    Signals::HANDLES.stick_pitch,
    Signals::HANDLES.pedals,
    Signals::HANDLES.throttle,
    Signals::HANDLES.pitch_trim,
    Signals::HANDLES.roll_trim,
    Signals::HANDLES.yaw_trim,
];

/// How an entity was moved.
pub(crate) enum Repositioned {
    /// It was carried over as it was.
    Carried,
    /// It was started afresh, so its controls may now differ from the cockpit's levers.
    Restarted(EntityId),
}

/// The point on the extended centreline from which a descent at `gradient` meets the aiming point.
fn approach_conditions(
    terrain: &Terrain,
    distance_m: f64,
    gradient: f64,
    airspeed_mps: f64,
) -> InitialConditions {
    let altitude_m = terrain.airfield_height_m() + distance_m * gradient;
    InitialConditions {
        position: Geodetic::from_ecef(
            Vertical { up_ecef: up_on_final(terrain, distance_m), altitude_m }.to_ecef(),
        ),
        on_ground: false,
        heading_rad: Some(terrain.site().runway.heading_deg.to_radians()),
        pitch_rad: None,
        roll_rad: None,
        speed: InitialSpeed::Air(airspeed_mps),
        rates_radps: None,
        trim: true,
    }
}

/// The vertical on the extended centreline, `distance_m` short of the aiming point.
fn up_on_final(terrain: &Terrain, distance_m: f64) -> glam::DVec3 {
    let runway = terrain.site().runway;
    let along_m = runway.aiming_point_m() - runway.length_m / 2.0 - distance_m;
    terrain.up_at_runway_offset(DVec2::X * along_m)
}

impl Entities {
    /// Returns `Ok(None)` if the message is not one that moves an entity.
    pub(crate) fn handle_reposition(
        &mut self,
        message: Incoming<'_>,
        remotes: &RemoteEntities,
        services: &mut Services<'_>,
    ) -> Reply<Option<Repositioned>> {
        match message.name() {
            SetLocation::NAME => {
                let request: SetLocation = message.decode()?;
                let index = self.target(request.entity, remotes)?;
                self.set_location(index, &request, Occasion::Reposition, services).map(Some)
            }
            SetApproach::NAME => {
                let request: SetApproach = message.decode()?;
                let index = self.target_vehicle(request.entity, remotes)?;
                self.put_on_approach(
                    index,
                    request.distance_m.unwrap_or(DEFAULT_FINAL_M),
                    services,
                )?;
                Ok(Some(Repositioned::Restarted(request.entity)))
            }
            _ => Ok(None),
        }
    }

    /// Before the run: moves an entity, and makes that the start which a reset brings back.
    pub(crate) fn move_start(
        &mut self,
        request: &SetLocation,
        services: &mut Services<'_>,
    ) -> Reply<()> {
        let index = self.index_of(request.entity).ok_or(Outcome::NoSuchTarget)?;
        self.set_location(index, request, Occasion::Start, services)?;
        self.active[index].properties.keep_as_initial();
        Ok(())
    }

    /// A vehicle in flight is carried over as it is, unless the request gives it a speed or a trim. In
    /// any other case it is started afresh.
    fn set_location(
        &mut self,
        index: usize,
        request: &SetLocation,
        occasion: Occasion,
        services: &mut Services<'_>,
    ) -> Reply<Repositioned> {
        let entity = &mut self.active[index];
        let (old_position, old_attitude) = entity.state.pose();
        let was_on_ground =
            entity.signals().is_some_and(|signals| signals.on_ground + signals.crashed != 0.0);
        let on_ground = request.on_ground.unwrap_or(was_on_ground && request.altitude_m.is_none());
        // This is `None` unless the vehicle was flying and is to go on flying.
        let flying_airspeed_mps = match entity.signals() {
            Some(signals) if !was_on_ground && !on_ground && !signals.is_halted() => {
                Some(signals.airspeed_mps)
            }
            _ => None,
        };
        let latitude_deg = request.latitude_deg.unwrap_or(old_position.latitude_rad.to_degrees());
        let longitude_deg =
            request.longitude_deg.unwrap_or(old_position.longitude_rad.to_degrees());
        let altitude_m =
            if on_ground { None } else { request.altitude_m.or(Some(old_position.altitude_m)) };
        let placement = Placement {
            position: checked_position(latitude_deg, longitude_deg, altitude_m, services.world)?,
            on_ground,
            heading_deg: request.heading_deg.or(Some(old_attitude.heading_deg())),
            pitch_deg: request.pitch_deg,
            roll_deg: request.roll_deg,
            airspeed_mps: request.airspeed_mps.or(flying_airspeed_mps),
            trim: request.trim,
        };

        if let Some(vehicle) = entity.vehicle() {
            // The conditions are checked even for a vehicle that is only carried over.
            let conditions =
                placement.initial_conditions(vehicle.vehicle_type(), services.world)?;
            let is_carried = flying_airspeed_mps.is_some()
                && request.airspeed_mps.is_none()
                && request.trim != Some(true);
            if !is_carried {
                let is_gear_down =
                    on_ground || Signals::of(entity.properties.values()).gear_down != 0.0;
                let gear_lever =
                    [Assignment { handle: Signals::HANDLES.gear_down, value: is_gear_down.into() }];
                let assignments: &[_] =
                    if occasion == Occasion::Reposition { &gear_lever } else { &[] };
                self.restart(
                    index,
                    StartRequest { assignments, occasion, ..StartRequest::level(&conditions) },
                    services,
                )?;
                return Ok(Repositioned::Restarted(request.entity));
            }
        }
        entity.relocate(&placement.position, placement.attitude_or(old_attitude), services);
        Ok(Repositioned::Carried)
    }

    /// Puts an aeroplane on the centreline, at the height from which its descent meets the aiming point.
    fn put_on_approach(
        &mut self,
        index: usize,
        distance_m: f64,
        services: &mut Services<'_>,
    ) -> Reply<()> {
        let entity = &self.active[index];
        let vehicle_type = entity.vehicle().ok_or(Outcome::NoSuchTarget)?.vehicle_type();
        if vehicle_type.kind != EntityKind::FixedWing {
            return refuse(Outcome::NotAnAeroplane);
        }
        if !(100.0..=50_000.0).contains(&distance_m) {
            return refuse(Outcome::OutOfRange);
        }
        let terrain = &services.world.terrain;
        let airspeed_mps = APPROACH_SPEED_SHARE * vehicle_type.cruise_mps;
        let on_slope = approach_conditions(terrain, distance_m, GLIDE_SLOPE, airspeed_mps);
        if terrain
            .impact_height_m(up_on_final(terrain, distance_m), on_slope.position.altitude_m)
            .is_some()
        {
            return refuse(Outcome::Underground);
        }

        // A pilot with no engine keeps the flaps for when the field is made.
        let signals = Signals::of(entity.properties.values());
        let flaps = if signals.engine_failed == 0.0 { 1.0 } else { signals.flap_lever };
        let levers = [
            Assignment { handle: Signals::HANDLES.gear_down, value: 1.0 },
            Assignment { handle: Signals::HANDLES.flap_lever, value: flaps },
        ];
        let request = StartRequest {
            conditions: &on_slope,
            flight_path: FlightPath::Approach(GLIDE_SLOPE),
            assignments: &levers,
            occasion: Occasion::Reposition,
        };
        self.restart(index, request, services)?;

        // One that cannot hold the slope starts higher, so that it still reaches the runway.
        let signals = Signals::of(self.active[index].properties.values());
        let flown_gradient = -signals.vertical_speed_mps / signals.ground_speed_mps.max(1.0);
        if flown_gradient > GLIDE_SLOPE_TOLERANCE * GLIDE_SLOPE {
            let higher = approach_conditions(terrain, distance_m, flown_gradient, airspeed_mps);
            self.restart(index, StartRequest { conditions: &higher, ..request }, services)?;
        }
        Ok(())
    }

    /// Starts a vehicle afresh. If that is refused, the vehicle stays as it was.
    fn restart(
        &mut self,
        index: usize,
        request: StartRequest<'_>,
        services: &mut Services<'_>,
    ) -> Reply<()> {
        let entity = &mut self.active[index];
        let was_wrecked = entity.is_halted();
        let old_values = &mut self.scratch[..entity.properties.values().len()];
        old_values.copy_from_slice(entity.properties.values());
        if was_wrecked {
            entity.set_failures_of(Damage::None);
        }

        let signals = Signals::of_mut(entity.properties.values_mut());
        signals.stick_roll = 0.0;
        signals.stick_pitch = 0.0;
        signals.pedals = 0.0;
        if request.conditions.on_ground {
            signals.throttle = 0.0;
        }
        if let Err(why) = entity.start(request, services) {
            entity.properties.values_mut().copy_from_slice(old_values);
            entity.update_motion(services.world);
            return Err(start_refusal(why));
        }

        if request.occasion == Occasion::Reposition {
            if was_wrecked && let Some(model) = &entity.damage_model {
                model.set_failures(Damage::None, old_values);
            }
            let layout = entity.properties.layout().clone();
            let table = entity.properties.split_mut();
            for handle in table.controls.iter().map(|control| control.handle) {
                let is_assigned =
                    request.assignments.iter().any(|assignment| assignment.handle == handle);
                let is_trimmed =
                    TRIMMED_CONTROLS.contains(&handle) || layout.trimmed_controls.contains(&handle);
                if !is_assigned && !is_trimmed {
                    table.values[handle] = old_values[handle];
                }
            }
        }
        if was_wrecked {
            entity.set_damage(Damage::None, services.outbox);
        }
        Ok(())
    }
}
