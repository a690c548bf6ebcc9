//! The heading indicator of the followed entity, whose card turns under a fixed aeroplane.

use crate::instruments::api::{Canvas, Colour, Dial, Instrument, Readings};

/// The labels of the card, at every 30° from north.
const CARD_LABELS: [&str; 12] = ["N", "3", "6", "E", "12", "15", "S", "21", "24", "W", "30", "33"];

pub(super) struct Heading;

impl Instrument for Heading {
    fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) {
        let mut dial = Dial::new(canvas);
        let Some(entity) = readings.followed_entity() else { return dial.cross_out() };
        let (_, attitude) = entity.pose();
        let heading_deg = readings.followed("gyros.heading_deg").unwrap_or(attitude.heading_deg());

        for mark_deg in (0..360).step_by(5) {
            let angle_deg = mark_deg as f64 - heading_deg;
            if mark_deg % 30 == 0 {
                dial.major_tick(angle_deg, CARD_LABELS[mark_deg / 30]);
            } else if mark_deg % 10 == 0 {
                dial.major_tick(angle_deg, "");
            } else {
                dial.minor_tick(angle_deg);
            }
        }

        let lubber_mark = [[0.0, 0.84], [-0.06, 1.04], [0.06, 1.04]];
        dial.polygon(&lubber_mark, Colour::AMBER);
        let fuselage = [[0.0, 0.42], [0.0, -0.2]];
        let wing = [[-0.3, 0.16], [0.3, 0.16]];
        let tailplane = [[-0.12, -0.16], [0.12, -0.16]];
        for stroke in [fuselage, wing, tailplane] {
            dial.line(&stroke, 0.04, Colour::AMBER);
        }
        dial.readout(&format!("{:03}", heading_deg.round() as i64 % 360), -0.38);
    }
}
