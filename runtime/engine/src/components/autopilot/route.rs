//! The autopilot's route: a list of waypoints, and the great-circle legs between them.

use std::ops::RangeInclusive;

use glam::DVec3;
use ironbird_flight::LevelAxes;
use ironbird_flight::values::{Memory, Output};
use ironbird_world::config::KeyError;
use ironbird_world::message::{AddWaypoint, ClearRoute, Handling, Packet};
use ironbird_world::property::{Kind, PropertyInfo};
use ironbird_world::wgs84::{Geodetic, SEMI_MAJOR_AXIS_M};
use libm::atan2;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::simulation::component::{context::Context, setup::Setup};

pub(crate) const MAX_WAYPOINTS: usize = 64;
/// The altitudes and the airspeeds that the autopilot can be given.
pub(super) const ALTITUDES_M: RangeInclusive<f64> = -1000.0..=1e5;
pub(super) const AIRSPEEDS_MPS: RangeInclusive<f64> = 0.0..=1000.0;
/// This is stored for a waypoint that has no altitude or no airspeed. It is outside both ranges.
const UNSET: f64 = -1e9;
/// The aircraft aims to rejoin a leg this many turn radii ahead.
const LOOK_AHEAD_RADII: f64 = 1.5;
/// A turn starts no more than this many turn radii before its waypoint.
const MAX_LEAD_RADII: f64 = 2.0;

/// Whether a waypoint's values are in range.
pub(crate) fn is_in_range(waypoint: &AddWaypoint) -> bool {
    waypoint.latitude_deg.abs() <= 90.0
        && waypoint.longitude_deg.abs() <= 360.0
        && waypoint.altitude_msl_m.is_none_or(|altitude_m| ALTITUDES_M.contains(&altitude_m))
        && waypoint
            .calibrated_airspeed_mps
            .is_none_or(|airspeed_mps| AIRSPEEDS_MPS.contains(&airspeed_mps))
}

/// A waypoint, as the route's memory holds it.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Waypoint {
    up_ecef: DVec3,
    altitude_msl_m: f64,
    airspeed_mps: f64,
}

const WAYPOINT_VALUES: usize = size_of::<Waypoint>() / size_of::<f64>();

/// The leg that is being flown, as the route's memory holds it. With none, it is all zeros.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Leg {
    start_up_ecef: DVec3,
    /// The number of the waypoint that it leads to. This is negative for a leg that has been given
    /// its start, and is to begin in the next step.
    waypoint_number: f64,
}

const LEG_VALUES: usize = size_of::<Leg>() / size_of::<f64>();

/// What the route asks for now.
pub(super) struct RouteGuidance {
    pub(super) track_deg: f64,
    /// A leg's altitude and airspeed are given only in the step in which it begins.
    pub(super) altitude_m: Option<f64>,
    pub(super) airspeed_mps: Option<f64>,
}

pub(super) struct Route {
    /// The number of the waypoint that is being flown to, counted from 1.
    active_number: Output,
    count: Output,
    distance_m: Output,
    waypoints: Memory<{ MAX_WAYPOINTS * WAYPOINT_VALUES }>,
    leg: Memory<LEG_VALUES>,
}

impl Route {
    pub(super) fn new(setup: &mut Setup<'_>) -> Result<Self, KeyError> {
        setup.subscribe("route.*");
        let whole_number = |name, description| {
            PropertyInfo::new(name, Kind::Integer, "", description).never_negative()
        };
        let active_number = whole_number(
            "route.waypoint",
            "The waypoint that the autopilot flies to, counted from 1",
        );
        Ok(Self {
            active_number: setup
                .declare(active_number.writable(1.0, MAX_WAYPOINTS as f64 + 1.0), 1.0)?,
            count: setup
                .declare(whole_number("route.count", "How many waypoints the route has"), 0.0)?,
            distance_m: setup.declare_magnitude(
                "route.distance_m",
                "m",
                "The distance to the next waypoint, while the autopilot follows the route",
            )?,
            waypoints: setup.memory("route.waypoints")?,
            leg: setup.memory("route.leg")?,
        })
    }

    fn waypoints<'a>(&self, context: &'a mut Context<'_>) -> &'a mut [Waypoint; MAX_WAYPOINTS] {
        zerocopy::transmute_mut!(context.memory(self.waypoints))
    }

    fn leg<'a>(&self, context: &'a mut Context<'_>) -> &'a mut Leg {
        zerocopy::transmute_mut!(context.memory(self.leg))
    }

    pub(super) fn handle(&self, packet: &Packet<'_>, context: &mut Context<'_>) -> Handling {
        let entity = context.entity.id;
        let count = context.get(self.count) as usize;
        if packet.decode() == Ok(ClearRoute { entity }) {
            context.set(self.count, 0.0);
            context.set(self.active_number, 1.0);
            self.leave_leg(context);
            Handling::Handled
        } else if let Ok(added) = packet.decode::<AddWaypoint>()
            && added.entity == entity
            && count < MAX_WAYPOINTS
            && is_in_range(&added)
        {
            self.waypoints(context)[count] = Waypoint {
                up_ecef: Geodetic::from_degrees(added.latitude_deg, added.longitude_deg, 0.0)
                    .vertical()
                    .up_ecef,
                altitude_msl_m: added.altitude_msl_m.unwrap_or(UNSET),
                airspeed_mps: added.calibrated_airspeed_mps.unwrap_or(UNSET),
            };
            context.set(self.count, count as f64 + 1.0);
            Handling::Handled
        } else {
            Handling::Ignored
        }
    }

    /// The next leg will start from wherever the aircraft then is.
    pub(super) fn leave_leg(&self, context: &mut Context<'_>) {
        *self.leg(context) = Leg::default();
    }

    fn waypoint(&self, context: &mut Context<'_>, number: f64) -> Option<Waypoint> {
        let count = (context.get(self.count) as usize).min(MAX_WAYPOINTS);
        self.waypoints(context)[..count].get(number as usize - 1).copied()
    }

    /// Follows the present leg for one step. Returns `None` once the last waypoint is behind.
    pub(super) fn guide(
        &self,
        context: &mut Context<'_>,
        turn_radius_m: f64,
    ) -> Option<RouteGuidance> {
        let number = context.get(self.active_number);
        let waypoint = self.waypoint(context, number)?;
        // These are verticals, so cross products give the normals of great circles.
        let here = context.signals().up_ecef;
        let end = waypoint.up_ecef;

        let leg = self.leg(context);
        let is_new_leg = leg.waypoint_number != number;
        if is_new_leg && leg.waypoint_number != -number {
            leg.start_up_ecef = here;
        }
        leg.waypoint_number = number;
        let left = leg.start_up_ecef.cross(end).normalize_or(here.any_orthonormal_vector());
        let ahead = left.cross(here).normalize_or_zero();
        let to_go_m = atan2(end.dot(ahead), end.dot(here)) * SEMI_MAJOR_AXIS_M;
        context.set(
            self.distance_m,
            atan2(here.cross(end).length(), here.dot(end)) * SEMI_MAJOR_AXIS_M,
        );

        // Each turn starts early enough to roll out on the next leg.
        let next_left = self
            .waypoint(context, number + 1.0)
            .and_then(|next| end.cross(next.up_ecef).try_normalize());
        let tan_half_turn = next_left
            .map_or(0.0, |next_left| left.cross(next_left).length() / (1.0 + left.dot(next_left)));
        if to_go_m <= turn_radius_m * tan_half_turn.min(MAX_LEAD_RADII) {
            *self.leg(context) = Leg { start_up_ecef: end, waypoint_number: -number - 1.0 };
            context.set(self.active_number, number + 1.0);
        }

        let aim_m =
            ahead * LOOK_AHEAD_RADII * turn_radius_m - left * left.dot(here) * SEMI_MAJOR_AXIS_M;
        let axes = LevelAxes::at(here);
        let new_target = |value: f64| if is_new_leg && value != UNSET { Some(value) } else { None };
        Some(RouteGuidance {
            track_deg: atan2(aim_m.dot(axes.east), aim_m.dot(axes.north)).to_degrees(),
            altitude_m: new_target(waypoint.altitude_msl_m),
            airspeed_mps: new_target(waypoint.airspeed_mps),
        })
    }
}
