//! A list of waypoints, and the great-circle legs between them.

use glam::DVec3;
use ironbird_flight::{Signals, north_and_east};
use ironbird_world::config::KeyError;
use ironbird_world::message::{AddWaypoint, ClearRoute, Handling, Packet};
use ironbird_world::property::{Kind, PropertyInfo};
use ironbird_world::wgs84::{Geodetic, SEMI_MAJOR_AXIS_M};
use libm::atan2;

use crate::{Context, Memory, Output, Setup};

pub(crate) const MOST_WAYPOINTS: usize = 64;
/// A waypoint is its vertical, its altitude and its speed.
const WORDS: usize = 5;
/// The altitude or speed of a waypoint that has none. No waypoint can have this one.
const UNSET: f64 = -1e9;
/// It aims to rejoin a leg this many turn radii ahead.
const LOOK_AHEAD: f64 = 1.5;

/// Whether a waypoint's values are in range.
pub(crate) fn is_flyable(waypoint: &AddWaypoint) -> bool {
    waypoint.latitude_deg.abs() <= 90.0
        && waypoint.longitude_deg.abs() <= 360.0
        && waypoint.altitude_msl_m.is_none_or(|altitude_m| (-1000.0..=1e5).contains(&altitude_m))
        && waypoint
            .calibrated_airspeed_mps
            .is_none_or(|speed_mps| (0.0..=1000.0).contains(&speed_mps))
}

pub(super) struct Route {
    /// Counted from 1.
    active: Output,
    count: Output,
    distance_m: Output,
    waypoints: Memory<{ MOST_WAYPOINTS * WORDS }>,
    /// The vertical at which the present leg starts, and the waypoint that it leads to.
    leg: Memory<4>,
}

/// What the route asks for now.
pub(super) struct Guidance {
    pub(super) track_deg: f64,
    /// The new leg's altitude and speed, in the step in which it starts.
    pub(super) altitude_m: Option<f64>,
    pub(super) airspeed_mps: Option<f64>,
}

impl Route {
    pub(super) fn new(setup: &mut Setup<'_>) -> Result<Self, KeyError> {
        setup.subscribe("route.*");
        let count =
            |name, about| PropertyInfo::new(name, Kind::Integer, "", about).never_negative();
        let active = count("route.waypoint", "The waypoint that it flies to, counted from 1");
        Ok(Self {
            active: setup.declare(active.writable(1.0, MOST_WAYPOINTS as f64 + 1.0), 1.0)?,
            count: setup.declare(count("route.count", "How many waypoints there are"), 0.0)?,
            distance_m: setup.magnitude(
                "route.distance_m",
                "m",
                "To that waypoint, while it is flown",
            )?,
            waypoints: setup.memory("route.waypoints")?,
            leg: setup.memory("route.leg")?,
        })
    }

    pub(super) fn handle(&self, packet: &Packet<'_>, context: &mut Context<'_>) -> Handling {
        let (own, count) = (context.entity.id, context.get(self.count) as usize);
        if packet.decode() == Ok(ClearRoute { entity: own }) {
            context.set(self.count, 0.0);
            context.set(self.active, 1.0);
            self.leave(context);
        } else if let Ok(added) = packet.decode::<AddWaypoint>()
            && added.entity == own
            && count < MOST_WAYPOINTS
            && is_flyable(&added)
        {
            let up = Geodetic::from_degrees(added.latitude_deg, added.longitude_deg, 0.0)
                .vertical()
                .up_ecef;
            let [altitude_m, speed_mps] = [added.altitude_msl_m, added.calibrated_airspeed_mps]
                .map(|one| one.unwrap_or(UNSET));
            context.memory(self.waypoints).as_chunks_mut().0[count] =
                [up.x, up.y, up.z, altitude_m, speed_mps];
            context.set(self.count, count as f64 + 1.0);
        } else {
            return Handling::Ignored;
        }
        Handling::Handled
    }

    /// The next leg will start from wherever the aircraft then is.
    pub(super) fn leave(&self, context: &mut Context<'_>) {
        *context.memory(self.leg) = [0.0; 4];
    }

    fn waypoint(&self, context: &mut Context<'_>, number: f64) -> Option<[f64; WORDS]> {
        let count = (context.get(self.count) as usize).min(MOST_WAYPOINTS);
        context.memory(self.waypoints).as_chunks().0[..count].get(number as usize - 1).copied()
    }

    /// `None` once the last waypoint is behind.
    pub(super) fn guide(&self, context: &mut Context<'_>, turn_radius_m: f64) -> Option<Guidance> {
        let (active, here) = (context.get(self.active), context.signals().up_ecef);
        let [x, y, z, altitude_m, airspeed_mps] = self.waypoint(context, active)?;
        let end = DVec3::new(x, y, z);
        let leg = context.memory(self.leg);
        // A leg that follows another has been given its start already, under a negative number.
        let is_new = leg[3] != active;
        if is_new && leg[3] != -active {
            here.write_to_slice(leg);
        }
        leg[3] = active;
        let left = DVec3::from_slice(leg).cross(end).normalize_or(here.any_orthonormal_vector());
        let ahead = left.cross(here).normalize_or_zero();
        let to_go_m = atan2(end.dot(ahead), end.dot(here)) * SEMI_MAJOR_AXIS_M;
        context.set(
            self.distance_m,
            atan2(here.cross(end).length(), here.dot(end)) * SEMI_MAJOR_AXIS_M,
        );

        // It starts each turn early enough to roll out on the next leg.
        let next = self.waypoint(context, active + 1.0);
        let next_left = next.and_then(|next| end.cross(DVec3::from_slice(&next)).try_normalize());
        let bend = next_left.map_or(0.0, |next| left.cross(next).length() / (1.0 + left.dot(next)));
        if to_go_m <= turn_radius_m * bend.min(2.0) {
            *context.memory(self.leg) = [x, y, z, -active - 1.0];
            context.set(self.active, active + 1.0);
        }
        let aim = ahead * LOOK_AHEAD * turn_radius_m - left * left.dot(here) * SEMI_MAJOR_AXIS_M;
        let given = |value: f64| (is_new && value != UNSET).then_some(value);
        Some(Guidance {
            track_deg: bearing_deg(aim, context.signals()),
            altitude_m: given(altitude_m),
            airspeed_mps: given(airspeed_mps),
        })
    }
}

fn bearing_deg(direction_ecef: DVec3, signals: &Signals) -> f64 {
    let (north, east) = north_and_east(signals.up_ecef);
    atan2(direction_ecef.dot(east), direction_ecef.dot(north)).to_degrees()
}
