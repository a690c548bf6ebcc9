//! The airspeed indicator of the followed entity.

use ironbird_world::units::MPS_PER_KNOT;

use crate::config::Shape;
use crate::instruments::api::{Canvas, Dial, Instrument, Readings, Scale};
use crate::scene::models::default_shape;

pub(super) struct Airspeed;

impl Instrument for Airspeed {
    fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) {
        let max_kt = match readings.followed_entity().map(default_shape) {
            Some(Shape::Jet | Shape::Ball) => 500.0,
            Some(Shape::Quadcopter | Shape::Truck) => 80.0,
            _ => 200.0,
        };
        let speed_mps = readings
            .followed("calibrated_airspeed_mps")
            .or_else(|| readings.followed("airspeed_mps"));
        let speed_kt = speed_mps.map(|speed_mps| speed_mps / MPS_PER_KNOT);
        Dial::new(canvas).gauge("AIRSPEED", "KNOTS", Scale { low: 0.0, high: max_kt }, speed_kt);
    }
}
