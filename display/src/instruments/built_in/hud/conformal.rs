//! The HUD's conformal symbols, each of which lies on the direction in the world that it stands
//! for: the pitch ladder, the horizon, the waterline and the flight-path marker.

use std::f64::consts::FRAC_PI_8;

use glam::{DQuat, DVec2, DVec3, dvec2};
use ironbird_world::attitude::Euler;
use ironbird_world::entity::EntityState;

use super::pen::HudPen;
use crate::instruments::api::{Align, Readings};

/// The ladder stays within this distance of the nose, clear of the tapes.
const LADDER_RADIUS: f64 = 0.6;
const HORIZON_RADIUS: f64 = 0.8;
/// The unit in which rungs are measured, in units of the canvas. So they take the same room on any
/// screen.
const RUNG_UNIT: f64 = 2.3;
const RUNG_HOOK_LENGTH: f64 = 0.012;
/// At a lower speed than this, the flight path has no steady direction.
const MIN_PATH_SPEED_MPS: f64 = 1.0;

pub(super) fn draw(pen: &mut HudPen<'_, '_>, readings: &Readings<'_>, entity: &EntityState) {
    let (location, attitude) = entity.pose();
    let ladder = Ladder {
        readings,
        ecef_from_ned: location.ecef_from_ned(),
        yaw_rad: attitude.yaw_rad,
        nose: readings.project(entity.attitude() * DVec3::X).unwrap_or_default(),
        rung_unit_rad: RUNG_UNIT * readings.radians_per_unit(),
    };
    for pitch_deg in (-90..=90).step_by(5) {
        ladder.draw_rung(pen, pitch_deg);
    }
    ladder.draw_horizon(pen);
    draw_waterline(pen, ladder.nose);

    let velocity_ecef_mps = DVec3::from(entity.velocity_ecef_mps);
    if velocity_ecef_mps.length() > MIN_PATH_SPEED_MPS
        && let Some(centre) = readings.project(velocity_ecef_mps)
    {
        draw_flight_path_marker(pen, centre);
    }
}

struct Ladder<'a> {
    readings: &'a Readings<'a>,
    ecef_from_ned: DQuat,
    yaw_rad: f64,
    /// The point on the canvas at which the entity's nose points.
    nose: DVec2,
    rung_unit_rad: f64,
}

impl Ladder<'_> {
    /// The axes that look along the entity's heading at a pitch, with no roll.
    fn ecef_from_rung(&self, pitch_rad: f64) -> DQuat {
        self.ecef_from_ned
            * Euler { yaw_rad: self.yaw_rad, pitch_rad, roll_rad: 0.0 }.reference_from_body()
    }

    fn draw_rung(&self, pen: &mut HudPen<'_, '_>, pitch_deg: i32) {
        let ecef_from_rung = self.ecef_from_rung(f64::from(pitch_deg).to_radians());
        // A point of a rung is given to the right of its middle, and below it.
        let project = |point: DVec2| {
            let offset_rad = point * self.rung_unit_rad;
            self.readings.project(ecef_from_rung * DVec3::new(1.0, offset_rad.x, offset_rad.y))
        };
        let is_near_nose =
            project(DVec2::ZERO).is_some_and(|middle| middle.distance(self.nose) < LADDER_RADIUS);
        if !is_near_nose {
            return;
        }

        // Each rung's hook points to the horizon, and the rungs below the horizon are dashed.
        let hook = [dvec2(0.1, 0.0), dvec2(0.1, RUNG_HOOK_LENGTH * f64::from(pitch_deg).signum())];
        let bar = |from: f64, to: f64| [dvec2(from, 0.0), dvec2(to, 0.0)];
        let strokes: &[[DVec2; 2]] = match pitch_deg {
            0 => &[bar(0.035, 0.24)],
            1.. => &[bar(0.035, 0.1), hook],
            _ => &[bar(0.035, 0.06), bar(0.075, 0.1), hook],
        };
        for side in [-1.0, 1.0] {
            for stroke in strokes {
                let ends: Vec<DVec2> =
                    stroke.iter().filter_map(|end| project(dvec2(end.x * side, end.y))).collect();
                pen.line(&ends);
            }
            if pitch_deg != 0
                && let Some(anchor) = project(dvec2(0.128 * side, 0.0))
            {
                pen.small_text(&pitch_deg.to_string(), anchor, Align::Centre);
            }
        }
    }

    /// From a height, the edge of the Earth lies below the level rung. Dots on each side mark it.
    fn draw_horizon(&self, pen: &mut HudPen<'_, '_>) {
        let ecef_from_level = self.ecef_from_rung(0.0);
        let down = self.readings.horizon_dip_rad().tan();
        for dot in (-12..=-7).chain(7..=12) {
            let direction =
                DVec2::from_angle(f64::from(dot) * 0.02 * self.rung_unit_rad).extend(down);
            if let Some(point) = self.readings.project(ecef_from_level * direction)
                && point.distance(self.nose) < HORIZON_RADIUS
            {
                pen.dot(point);
            }
        }
    }
}

fn draw_waterline(pen: &mut HudPen<'_, '_>, nose: DVec2) {
    let outline = [
        dvec2(-4.0, 0.0),
        dvec2(-2.0, 0.0),
        dvec2(-1.0, -1.4),
        dvec2(0.0, 0.0),
        dvec2(1.0, -1.4),
        dvec2(2.0, 0.0),
        dvec2(4.0, 0.0),
    ];
    pen.line(&outline.map(|point| nose + point * 0.014));
}

/// Draws a circle with two wings and a fin.
fn draw_flight_path_marker(pen: &mut HudPen<'_, '_>, centre: DVec2) {
    const RADIUS: f64 = 0.02;
    const WING_TIP_RADIUS: f64 = 0.048;

    // An angle is in sixteenths of a turn, anticlockwise from the right.
    let point = |sixteenths: u8, radius: f64| {
        centre + DVec2::from_angle(f64::from(sixteenths) * FRAC_PI_8) * radius
    };
    let circle: Vec<DVec2> = (0..=16).map(|sixteenths| point(sixteenths, RADIUS)).collect();
    pen.line(&circle);
    for sixteenths in [0, 4, 8] {
        pen.line(&[point(sixteenths, RADIUS), point(sixteenths, WING_TIP_RADIUS)]);
    }
}
