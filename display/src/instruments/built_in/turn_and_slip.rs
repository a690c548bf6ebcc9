//! The turn and slip indicator of the followed entity.

use glam::{DVec2, DVec3, dvec2};
use ironbird_world::entity::EntityState;

use crate::instruments::api::{Align, Canvas, Colour, Dial, Instrument, Readings, polar};

const STANDARD_TURN_DPS: f64 = 3.0;
/// A standard turn tilts the little aeroplane by this angle, which puts its wing on a mark.
const STANDARD_TURN_TILT_DEG: f64 = 20.0;
const MAX_TILT_DEG: f64 = 35.0;
/// At this slip the ball is at the end of its travel.
const FULL_SCALE_SLIP_DEG: f64 = 10.0;
const TUBE_COLOUR: Colour = Colour::rgb(200, 200, 175);

pub(super) struct TurnAndSlip;

impl Instrument for TurnAndSlip {
    fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) {
        let mut dial = Dial::new(canvas);
        draw_turn_marks(&mut dial, -1.0, "L");
        draw_turn_marks(&mut dial, 1.0, "R");
        dial.caption("TURN AND SLIP", 0.5);
        dial.caption("2 MIN", -0.8);
        let tube: Vec<DVec2> = (-5..=5).map(|step| point_on_tube(f64::from(step) / 4.0)).collect();
        dial.line(&tube, 0.2, TUBE_COLOUR);

        let Some(entity) = readings.followed_entity() else { return dial.cross_out() };
        if let Some(slip_deg) = slip_deg(readings) {
            let travel = (slip_deg / FULL_SCALE_SLIP_DEG).clamp(-1.0, 1.0);
            dial.disc(point_on_tube(travel), 0.085, Dial::FACE);
        }
        for right in [-0.11, 0.11] {
            dial.line(&[[right, -0.4], [right, -0.6]], 0.016, Dial::FACE);
        }

        let turn_dps = readings.followed("gyros.turn_dps").unwrap_or_else(|| turn_rate_dps(entity));
        let tilt_deg = (turn_dps / STANDARD_TURN_DPS * STANDARD_TURN_TILT_DEG)
            .clamp(-MAX_TILT_DEG, MAX_TILT_DEG);
        let wing = [polar(tilt_deg + 90.0, 0.76), polar(tilt_deg - 90.0, 0.76)];
        let fin = [DVec2::ZERO, polar(tilt_deg, 0.26)];
        dial.line(&wing, 0.045, Dial::MARKINGS);
        dial.line(&fin, 0.035, Dial::MARKINGS);
        dial.disc(DVec2::ZERO, 0.11, Dial::MARKINGS);
    }
}

/// Draws the marks for level wings and for a standard turn, on the left for a `side` of -1.
fn draw_turn_marks(dial: &mut Dial<'_>, side: f64, letter: &str) {
    dial.major_tick(90.0 * side, "");
    dial.major_tick((90.0 + STANDARD_TURN_TILT_DEG) * side, "");
    dial.text(letter, polar(122.0 * side, 0.82), 0.11, Align::Centre, Dial::MARKINGS);
}

/// A point on the curved tube, along which the ball travels from -1 at the left to 1 at the right.
fn point_on_tube(travel: f64) -> DVec2 {
    dvec2(0.0, 1.5) + polar(180.0 - 12.0 * travel, 2.0)
}

/// The angle by which the ball hangs to the right. It lies against the push of the pilot's seat,
/// and so towards the side to which the nose should be brought. Without that force, sideslip stands
/// in.
fn slip_deg(readings: &Readings<'_>) -> Option<f64> {
    if let Some(right_mps2) = readings.followed("seat.specific_force_y_mps2")
        && let Some(down_mps2) = readings.followed("seat.specific_force_z_mps2")
    {
        // The limit keeps the ball from swinging wildly when the aircraft is weightless.
        return Some((-right_mps2).atan2((-down_mps2).max(1.0)).to_degrees());
    }
    readings.followed("beta_deg")
}

/// The rate of turn about the local vertical, which is positive to the right.
fn turn_rate_dps(entity: &EntityState) -> f64 {
    let (location, _) = entity.pose();
    let down_ecef = location.ecef_from_ned() * DVec3::Z;
    let rates_ecef_radps = entity.attitude() * DVec3::from(entity.body_rates_radps);
    rates_ecef_radps.dot(down_ecef).to_degrees()
}
