//! The vertical speed indicator of the followed entity.

use ironbird_world::units::METRES_PER_FOOT;

use crate::config::Shape;
use crate::instruments::api::{Canvas, Dial, Instrument, Readings};
use crate::scene::models::default_shape;

/// Level flight is at the left of the dial.
const LEVEL_DEG: f64 = -90.0;
const FULL_SCALE_DEG: f64 = 174.0;
/// The scale has this many marks for a climb, and as many for a descent.
const MARKS: i32 = 20;
const DEG_PER_MARK: f64 = 8.7;
const MARKS_PER_NUMBER: i32 = 5;

pub(super) struct VerticalSpeed;

impl Instrument for VerticalSpeed {
    fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) {
        let is_jet = readings.followed_entity().map(default_shape) == Some(Shape::Jet);
        let full_scale_fpm = if is_jet { 6000 } else { 2000 };

        let mut dial = Dial::new(canvas);
        for mark in -MARKS..=MARKS {
            let angle_deg = f64::from(mark) * DEG_PER_MARK + LEVEL_DEG;
            if mark == -MARKS {
                // The two ends of the scale are so close that they share one number.
                dial.major_tick(angle_deg, "");
            } else if mark % MARKS_PER_NUMBER == 0 {
                let hundreds_fpm = mark.abs() * full_scale_fpm / (MARKS * 100);
                dial.major_tick(angle_deg, &hundreds_fpm.to_string());
            } else {
                dial.minor_tick(angle_deg);
            }
        }
        dial.caption("CLIMB 100 FPM", 0.3);

        let sensed_mps = readings.followed("indicated_climb_mps");
        let Some(climb_mps) = sensed_mps.or(readings.followed("vertical_speed_mps")) else {
            return dial.cross_out();
        };
        let climb_fpm = climb_mps / METRES_PER_FOOT * 60.0;
        // Adding 0 turns -0 into 0.
        let rounded_fpm = (climb_fpm / 10.0).round() * 10.0 + 0.0;
        dial.readout(&format!("{rounded_fpm:+}"), -0.36);
        let share = (climb_fpm / f64::from(full_scale_fpm)).clamp(-1.0, 1.0);
        dial.needle(share * FULL_SCALE_DEG + LEVEL_DEG, 0.86, 0.035);
    }
}
