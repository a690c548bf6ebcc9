//! Shows a sensor's contacts from above, with its entity in the middle and that entity's nose up.

use glam::{DVec2, dvec2};
use ironbird_world::config::KeyError;

use super::{ContactSlots, SensorKeys, range_text};
use crate::instruments::api::{
    Align, Canvas, Colour, Dial, Instrument, InstrumentSetup, Readings, Source, polar,
};

/// The sensor's range reaches to this radius on the face.
const RANGE_RADIUS: f64 = 0.86;
const RING_COLOUR: Colour = Colour::grey(75);
const FIELD_COLOUR: Colour = Colour::rgb(40, 135, 60);
const LINE_WIDTH: f64 = 0.012;
const TEXT_HEIGHT: f64 = 0.075;
const CONTACT_RADIUS: f64 = 0.032;

pub(crate) struct PlanView {
    slots: ContactSlots,
    heading_deg: Source,
    switch: Source,
    azimuth_deg: Source,
    fov_deg: Source,
    range: Source,
}

/// How the sensor is set in the frame that is being drawn.
struct Pointing {
    heading_deg: f64,
    is_on: bool,
    azimuth_deg: f64,
    fov_deg: f64,
    range: f64,
}

impl PlanView {
    pub(in crate::instruments::built_in) fn new(
        keys: SensorKeys,
        setup: &InstrumentSetup<'_>,
    ) -> Result<Self, KeyError> {
        let slots = ContactSlots::find(&keys, setup)?;
        let (entity, _) = keys.sensor.split_once('.').unwrap_or_default();
        Ok(Self {
            slots,
            heading_deg: setup.source("sensor", &format!("{entity}.heading_deg"))?,
            switch: keys.source("on", setup)?,
            azimuth_deg: keys.source("azimuth_deg", setup)?,
            fov_deg: keys.source("fov_deg", setup)?,
            range: keys.source("range_m", setup)?.in_unit("unit", &keys.unit)?,
        })
    }

    fn pointing(&self, readings: &Readings<'_>) -> Option<Pointing> {
        Some(Pointing {
            heading_deg: readings.get(&self.heading_deg)?,
            is_on: readings.get(&self.switch)? != 0.0,
            azimuth_deg: readings.get(&self.azimuth_deg)?,
            fov_deg: readings.get(&self.fov_deg)?,
            range: readings.get(&self.range)?,
        })
    }
}

fn draw_field(dial: &mut Dial<'_>, pointing: &Pointing) {
    let left_deg = pointing.azimuth_deg - pointing.fov_deg / 2.0;
    let right_deg = pointing.azimuth_deg + pointing.fov_deg / 2.0;
    dial.arc(DVec2::ZERO, RANGE_RADIUS, left_deg..right_deg, 2.0 * LINE_WIDTH, FIELD_COLOUR);
    if pointing.fov_deg < 360.0 {
        let edges = [polar(left_deg, RANGE_RADIUS), DVec2::ZERO, polar(right_deg, RANGE_RADIUS)];
        dial.line(&edges, LINE_WIDTH, FIELD_COLOUR);
    }
}

impl Instrument for PlanView {
    fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) {
        let mut dial = Dial::new(canvas);
        let Some(pointing) = self.pointing(readings) else { return dial.cross_out() };
        for radius in [RANGE_RADIUS / 2.0, RANGE_RADIUS] {
            dial.arc(DVec2::ZERO, radius, 0.0..360.0, LINE_WIDTH, RING_COLOUR);
        }
        let north = polar(-pointing.heading_deg, 0.93);
        dial.text("N", north, TEXT_HEIGHT, Align::Centre, Dial::MARKINGS);
        if pointing.is_on {
            draw_field(&mut dial, &pointing);
            let unit = self.range.unit().to_uppercase();
            dial.caption(&format!("{} {unit}", range_text(pointing.range)), -0.64);
        } else {
            dial.caption("OFF", -0.64);
        }
        dial.polygon(&[[0.0, 0.06], [0.04, -0.05], [-0.04, -0.05]], Dial::MARKINGS);

        // A contact that is beyond a range which has just been shortened is lost in the next scan.
        for contact in
            self.slots.contacts(readings).filter(|contact| contact.range < pointing.range)
        {
            let radius = contact.range / pointing.range * RANGE_RADIUS;
            let centre = polar(contact.bearing_deg - pointing.heading_deg, radius);
            dial.disc(centre, CONTACT_RADIUS, Colour::AMBER);
            let beside = centre + dvec2(1.6 * CONTACT_RADIUS, 0.0);
            dial.text(&contact.number.to_string(), beside, TEXT_HEIGHT, Align::Left, Colour::AMBER);
        }
    }
}
