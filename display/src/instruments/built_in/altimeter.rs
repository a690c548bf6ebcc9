//! The altimeter of the followed entity, which is set to the pressure at sea level.

use ironbird_world::units::METRES_PER_FOOT;

use crate::instruments::api::{Canvas, Dial, Instrument, Readings};

/// The long needle goes round in 1,000 ft, and there is a mark for each 20 ft.
const MARKS: u8 = 50;
const MARKS_PER_NUMBER: u8 = 5;
const DEG_PER_MARK: f64 = 7.2;
const LONG_NEEDLE_DEG_PER_FOOT: f64 = 0.36;
const SHORT_NEEDLE_DEG_PER_FOOT: f64 = 0.036;

pub(super) struct Altimeter;

impl Instrument for Altimeter {
    fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) {
        let mut dial = Dial::new(canvas);
        for mark in 0..MARKS {
            let angle_deg = f64::from(mark) * DEG_PER_MARK;
            if mark % MARKS_PER_NUMBER == 0 {
                dial.major_tick(angle_deg, &(mark / MARKS_PER_NUMBER).to_string());
            } else {
                dial.minor_tick(angle_deg);
            }
        }
        dial.caption("ALT FEET", 0.3);

        let sensed_m = readings.followed("indicated_altitude_m");
        let Some(altitude_m) = sensed_m.or(readings.followed("altitude_msl_m")) else {
            return dial.cross_out();
        };
        let altitude_ft = altitude_m / METRES_PER_FOOT;
        // Adding 0 turns -0 into 0.
        let rounded_ft = (altitude_ft / 10.0).round() * 10.0 + 0.0;
        dial.readout(&rounded_ft.to_string(), -0.36);
        dial.needle(altitude_ft * SHORT_NEEDLE_DEG_PER_FOOT, 0.52, 0.06);
        dial.needle(altitude_ft * LONG_NEEDLE_DEG_PER_FOOT, 0.86, 0.032);
    }
}
