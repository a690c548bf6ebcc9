//! Where a message asks for an entity to be, and the moving of one that is already there.

use glam::DVec2;
use ironbird_flight::{FlightPath, Signals, Speed, Start, StartError, VehicleType, World, slot};
use ironbird_world::attitude::Euler;
use ironbird_world::entity::{Damage, EntityKind};
use ironbird_world::message::{CreateEntity, Outcome, SetApproach, SetLocation};
use ironbird_world::wgs84::{Geodetic, Vertical};

use super::Simulation;
use super::config::{FASTEST_MPS, can_trim, speed_of};
use super::entity::record;

/// The tangent of 3°.
const APPROACH_GRADIENT: f64 = 0.052_407_779_283_041_2;
/// Three nautical miles.
const FINAL_M: f64 = 5556.0;
/// The approach speed of a type that does not say where it stalls, as a share of its cruise.
const APPROACH_SHARE: f64 = 0.6;
/// The controls that a trim sets. A reposition leaves all others as they are.
const TRIMMED: [usize; 5] =
    [slot!(stick_roll), slot!(stick_pitch), slot!(pedals), slot!(throttle), slot!(pitch_trim)];

/// Why a vehicle is put elsewhere.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    /// Before the run. Its gear and its autopilot's targets then suit its new place.
    Start,
    /// During the run. Its failures, its levers and those targets stay.
    Reposition,
}

pub(super) struct Placement {
    pub(super) place: Geodetic,
    on_ground: bool,
    /// Heading, pitch and roll.
    angles_deg: [Option<f64>; 3],
    airspeed_mps: Option<f64>,
    trim: Option<bool>,
}

/// With no altitude, it is on the ground.
fn place(
    latitude_deg: f64,
    longitude_deg: f64,
    altitude_m: Option<f64>,
    world: &World,
) -> Result<Geodetic, Outcome> {
    let fits = latitude_deg.abs() <= 90.0
        && longitude_deg.abs() <= 360.0
        && (-12_000.0..=1e6).contains(&altitude_m.unwrap_or(0.0));
    let place = Geodetic::from_degrees(latitude_deg, longitude_deg, 0.0);
    let ground_m = || world.terrain.height_m(place.vertical().up_ecef);
    fits.then(|| Geodetic { altitude_m: altitude_m.unwrap_or_else(ground_m), ..place })
        .ok_or(Outcome::OutOfRange)
}

pub(super) fn refusal(why: StartError) -> Outcome {
    match why {
        StartError::TooSlow => Outcome::TooSlow,
        StartError::TooLittlePower | StartError::NoThrust => Outcome::TooLittlePower,
        StartError::NoFooting | StartError::Collapses => Outcome::CannotStand,
        _ => Outcome::CannotTrim,
    }
}

impl Placement {
    pub(super) fn of_new(request: &CreateEntity, world: &World) -> Result<Self, Outcome> {
        Ok(Self {
            place: place(request.latitude_deg, request.longitude_deg, request.altitude_m, world)?,
            on_ground: request.altitude_m.is_none(),
            angles_deg: [request.heading_deg, request.pitch_deg, request.roll_deg],
            airspeed_mps: request.airspeed_mps,
            trim: request.trim,
        })
    }

    /// Its angles, with those of `or` where it has none.
    pub(super) fn attitude(&self, or: Euler) -> Euler {
        let [yaw, pitch, roll] = self.angles_deg.map(|degrees| degrees.map(f64::to_radians));
        Euler {
            yaw_rad: yaw.unwrap_or(or.yaw_rad),
            pitch_rad: pitch.unwrap_or(or.pitch_rad),
            roll_rad: roll.unwrap_or(or.roll_rad),
        }
    }

    pub(super) fn start(&self, kind: &VehicleType, world: &World) -> Result<Start, Outcome> {
        let (place, trim) = (self.place, self.trim.unwrap_or(can_trim(kind)));
        let [heading_rad, pitch_rad, roll_rad] =
            self.angles_deg.map(|degrees| degrees.map(f64::to_radians));
        if !(0.0..=FASTEST_MPS).contains(&self.airspeed_mps.unwrap_or(0.0)) {
            return Err(Outcome::OutOfRange);
        } else if trim && !can_trim(kind) {
            return Err(Outcome::CannotTrim);
        } else if world.terrain.struck_at_m(place.vertical().up_ecef, place.altitude_m).is_some() {
            return Err(Outcome::Underground);
        }
        let (on_ground, speed) =
            (self.on_ground, speed_of(kind, self.airspeed_mps, self.on_ground));
        Ok(Start {
            place,
            on_ground,
            heading_rad,
            pitch_rad,
            roll_rad,
            speed,
            rates_radps: None,
            trim,
        })
    }
}

impl Simulation {
    /// A vehicle in flight is carried over as it is. In any other case it is placed afresh.
    pub(super) fn relocate(
        &mut self,
        request: &SetLocation,
        occasion: Occasion,
    ) -> Result<(), Outcome> {
        let index = self.target(request.entity)?;
        let (entity, world) = (&mut self.entities[index], &self.world);
        let (was, lay) = entity.state.pose();
        let signals = entity.vehicle.as_ref().map(|_| Signals::of(&entity.board.values));
        let grounded = signals.is_some_and(|signals| signals.on_ground + signals.crashed != 0.0);
        let flying = signals.filter(|signals| !grounded && !signals.is_halted());
        let on_ground = request.on_ground.unwrap_or(grounded && request.altitude_m.is_none());
        let carried = flying.is_some()
            && !on_ground
            && request.airspeed_mps.is_none()
            && request.trim != Some(true);
        let placement = Placement {
            place: place(
                request.latitude_deg.unwrap_or(was.latitude_rad.to_degrees()),
                request.longitude_deg.unwrap_or(was.longitude_rad.to_degrees()),
                request.altitude_m.or(Some(was.altitude_m)).filter(|_| !on_ground),
                world,
            )?,
            on_ground,
            angles_deg: [
                request.heading_deg.or(Some(lay.heading_deg())),
                request.pitch_deg,
                request.roll_deg,
            ],
            airspeed_mps: request
                .airspeed_mps
                .or(flying.filter(|_| !on_ground).map(|signals| signals.airspeed_mps)),
            trim: request.trim,
        };
        let start = entity.vehicle.as_ref().map(|vehicle| placement.start(vehicle.kind(), world));
        let Some(start) = start.transpose()?.filter(|_| !carried) else {
            entity.relocate(world, &mut self.shared, &placement.place, placement.attitude(lay));
            return Ok(());
        };
        let is_gear_down = on_ground || Signals::of(&entity.board.values).gear_down != 0.0;
        let levers: &[_] = match occasion {
            Occasion::Start => &[],
            Occasion::Reposition => &[(slot!(gear_down), is_gear_down.into())],
        };
        self.start_again(index, &start, FlightPath::Level, levers, occasion)?;
        self.meet_levers(index);
        Ok(())
    }

    /// Puts an aeroplane on the centreline, at the height from which its descent meets the aiming point.
    pub(super) fn put_on_approach(&mut self, request: &SetApproach) -> Result<(), Outcome> {
        let index = self.vehicle(request.entity)?;
        let distance_m = request.distance_m.unwrap_or(FINAL_M);
        let entity = &self.entities[index];
        let kind = entity.vehicle.as_ref().ok_or(Outcome::NoSuchTarget)?.kind();
        if kind.kind != EntityKind::FixedWing {
            return Err(Outcome::NotAnAeroplane);
        } else if !(100.0..=50_000.0).contains(&distance_m) {
            return Err(Outcome::OutOfRange);
        }

        let runway = self.world.terrain.site().runway;
        let along_m = runway.aiming_point_m() - runway.length_m / 2.0 - distance_m;
        let up_ecef = self.world.terrain.by_runway(DVec2::X * along_m);
        let floor_m = self.world.terrain.floor_m();
        let speed = Speed::Air(APPROACH_SHARE * kind.cruise_mps);
        let start_at = |gradient: f64| Start {
            place: Geodetic::from_ecef(
                Vertical { up_ecef, altitude_m: floor_m + distance_m * gradient }.to_ecef(),
            ),
            on_ground: false,
            heading_rad: Some(runway.heading_deg.to_radians()),
            pitch_rad: None,
            roll_rad: None,
            speed,
            rates_radps: None,
            trim: true,
        };
        let on_slope = start_at(APPROACH_GRADIENT);
        if self.world.terrain.struck_at_m(up_ecef, on_slope.place.altitude_m).is_some() {
            return Err(Outcome::Underground);
        }

        // A pilot with no engine keeps the flaps for when the field is made.
        let signals = Signals::of(&entity.board.values);
        let flaps = if signals.engine_failed == 0.0 { 1.0 } else { signals.flap_lever };
        let levers = [(slot!(gear_down), 1.0), (slot!(flap_lever), flaps)];
        let path = FlightPath::Approach(APPROACH_GRADIENT);
        self.start_again(index, &on_slope, path, &levers, Occasion::Reposition)?;

        let signals = Signals::of(&self.entities[index].board.values);
        let flown_gradient = -signals.vertical_speed_mps / signals.ground_speed_mps.max(1.0);
        if flown_gradient > 1.05 * APPROACH_GRADIENT {
            self.start_again(
                index,
                &start_at(flown_gradient),
                path,
                &levers,
                Occasion::Reposition,
            )?;
        }
        self.meet_levers(index);
        Ok(())
    }

    /// Places a vehicle afresh, with `levers` set. If that is refused, it is as it was.
    fn start_again(
        &mut self,
        index: usize,
        start: &Start,
        flight_path: FlightPath,
        levers: &[(usize, f64)],
        occasion: Occasion,
    ) -> Result<(), Outcome> {
        let entity = &mut self.entities[index];
        let was_wrecked = entity.is_halted();
        let before = &mut self.scratch[..entity.board.values.len()];
        before.copy_from_slice(&entity.board.values);
        let signals = Signals::of_mut(&mut entity.board.values);
        (signals.stick_roll, signals.stick_pitch, signals.pedals) = (0.0, 0.0, 0.0);
        if start.on_ground {
            signals.throttle = 0.0;
        }

        self.shared.is_repositioning = occasion == Occasion::Reposition;
        let started = entity.start(&self.world, &mut self.shared, start, flight_path, levers);
        self.shared.is_repositioning = false;
        if let Err(why) = started {
            entity.board.values.copy_from_slice(before);
            record(&mut entity.state, before, &self.world);
            return Err(refusal(why));
        }

        if occasion == Occasion::Reposition {
            let is_set =
                |slot: usize| TRIMMED.contains(&slot) || levers.iter().any(|lever| lever.0 == slot);
            for slot in entity
                .board
                .controls
                .iter()
                .map(|control| control.slot)
                .filter(|&slot| !is_set(slot))
            {
                entity.board.values[slot] = before[slot];
            }
        }
        if was_wrecked {
            self.set_damage(index, Damage::None);
        }
        Ok(())
    }
}
