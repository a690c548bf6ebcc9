//! Encodes an entity as a native-fdm packet.

use glam::DVec3;
use ironbird_world::entity::EntityState;
use ironbird_world::units::{
    KILOGRAMS_PER_GALLON, METRES_PER_FOOT, MPS_PER_KNOT, PASCALS_PER_INHG, PASCALS_PER_PSI,
};

use super::config::Travel;
use super::layout::{self, ENGINE_RUNNING, MAX_WHEELS, WORD_BYTES};

const STANDARD_GRAVITY_MPS2: f64 = 9.806_65;
/// A receiver that gets this height works the height out for itself.
const UNKNOWN_HEIGHT_M: f64 = -9999.0;
/// Ironbird's engines have no speed, but FlightGear's propellers and sounds need one.
const IDLE_RPM: f64 = 700.0;
const FULL_THROTTLE_RPM: f64 = 2500.0;

/// Looks up one of the entity's properties, or with `sim.` before its name, one of the
/// simulation's.
type Properties<'a> = &'a dyn Fn(&str) -> Option<f64>;

#[derive(Clone, Copy, Debug)]
pub(super) struct Encoder {
    pub(super) version: u32,
    pub(super) geoid_height_m: f64,
    pub(super) travel_deg: Travel,
}

/// A packet that is being filled in. Its fields are zero until they are written.
struct PacketWriter {
    bytes: Vec<u8>,
    version: u32,
}

impl PacketWriter {
    fn put_bytes(&mut self, field: usize, bytes: &[u8]) {
        let offset = layout::offset_in(self.version, field);
        self.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    fn put_words(&mut self, field: usize, words: &[u32]) {
        for (index, word) in words.iter().enumerate() {
            self.put_bytes(field + WORD_BYTES * index, &word.to_be_bytes());
        }
    }

    fn put_float(&mut self, field: usize, value: f64) {
        self.put_bytes(field, &(value as f32).to_be_bytes());
    }

    fn put_vector(&mut self, field: usize, vector: DVec3) {
        for (index, value) in vector.to_array().into_iter().enumerate() {
            self.put_float(field + WORD_BYTES * index, value);
        }
    }
}

/// FlightGear's slip ball, from the specific force at the pilot. Despite its name in the packet it
/// is not an angle, and it is positive when the ball is to the left.
fn slip_ball(force_fps2: DVec3) -> f64 {
    10.0 * force_fps2.y / (-force_fps2.z).max(1.0)
}

impl Encoder {
    pub(super) fn encode(
        &self,
        entity: &EntityState,
        property: Properties<'_>,
        unix_s: u32,
    ) -> Vec<u8> {
        let mut packet = PacketWriter {
            bytes: vec![0; layout::packet_bytes(self.version)],
            version: self.version,
        };
        packet.put_words(layout::VERSION, &[self.version]);
        packet.put_words(layout::TIME, &[unix_s]);
        packet.put_float(layout::VISIBILITY, property("sim.sky.visibility_m").unwrap_or(0.0));
        self.put_motion(&mut packet, entity, property);
        put_air_data(&mut packet, property);
        put_engine(&mut packet, property);
        put_gear(&mut packet, property);
        self.put_surfaces(&mut packet, property);
        packet.bytes
    }

    fn put_motion(
        &self,
        packet: &mut PacketWriter,
        entity: &EntityState,
        property: Properties<'_>,
    ) {
        let (position, attitude) = entity.pose();
        let altitude_msl_m = position.altitude_m - self.geoid_height_m;
        let coordinates = [position.longitude_rad, position.latitude_rad, altitude_msl_m];
        packet.put_bytes(layout::POSITION, coordinates.map(f64::to_be_bytes).as_flattened());
        packet.put_float(layout::HEIGHT, property("height_m").unwrap_or(UNKNOWN_HEIGHT_M));
        let heading_rad = attitude.heading_deg().to_radians();
        packet.put_vector(
            layout::ATTITUDE,
            DVec3::new(attitude.roll_rad, attitude.pitch_rad, heading_rad),
        );

        // A halted entity keeps its rates in its record, but must be shown as standing still.
        let rate_scale = if entity.flags & EntityState::HALTED == 0 { 1.0 } else { 0.0 };
        let body_rates_radps = DVec3::from(entity.body_rates_radps) * rate_scale;
        packet.put_vector(layout::EULER_RATES, attitude.rates(body_rates_radps));

        let body_from_ecef = entity.attitude().inverse();
        let velocity_ecef_mps = DVec3::from(entity.velocity_ecef_mps) * rate_scale;
        let velocity_ned_mps = position.ecef_from_ned().inverse() * velocity_ecef_mps;
        packet.put_float(layout::CLIMB_RATE, -velocity_ned_mps.z / METRES_PER_FOOT);
        packet.put_vector(layout::VELOCITY_NED, velocity_ned_mps / METRES_PER_FOOT);
        packet.put_vector(
            layout::VELOCITY_BODY,
            body_from_ecef * velocity_ecef_mps / METRES_PER_FOOT,
        );

        let force_ecef_mps2 = DVec3::from(entity.acceleration_ecef_mps2) * rate_scale
            + position.vertical().up_ecef * STANDARD_GRAVITY_MPS2;
        let force_at_centre_mps2 = body_from_ecef * force_ecef_mps2;
        let force_at_pilot_mps2 = DVec3::new(
            property("seat.specific_force_x_mps2").unwrap_or(force_at_centre_mps2.x),
            property("seat.specific_force_y_mps2").unwrap_or(force_at_centre_mps2.y),
            property("seat.specific_force_z_mps2").unwrap_or(force_at_centre_mps2.z),
        );
        let force_at_pilot_fps2 = force_at_pilot_mps2 / METRES_PER_FOOT;
        packet.put_vector(layout::SPECIFIC_FORCE, force_at_pilot_fps2);
        packet.put_float(layout::SLIP_BALL, slip_ball(force_at_pilot_fps2));
    }

    fn put_surfaces(&self, packet: &mut PacketWriter, property: Properties<'_>) {
        let fraction =
            |name, travel_deg: f64| (property(name).unwrap_or(0.0) / travel_deg).clamp(-1.0, 1.0);
        let elevator = fraction("surfaces.elevator_deg", self.travel_deg.elevator);
        let flaps = fraction("surfaces.flaps_deg", self.travel_deg.flaps);
        let aileron = fraction("surfaces.aileron_deg", self.travel_deg.aileron);
        let rudder = fraction("surfaces.rudder_deg", self.travel_deg.rudder);
        packet.put_float(layout::ELEVATOR, elevator);
        packet.put_float(layout::ELEVATOR_TRIM, -property("controls.pitch_trim").unwrap_or(0.0));
        packet.put_float(layout::LEFT_FLAP, flaps);
        packet.put_float(layout::RIGHT_FLAP, flaps);
        packet.put_float(layout::LEFT_AILERON, -aileron);
        packet.put_float(layout::RIGHT_AILERON, aileron);
        // FlightGear's rudder is positive to the right, and Ironbird's to the left.
        packet.put_float(layout::RUDDER, -rudder);
    }
}

fn put_air_data(packet: &mut PacketWriter, property: Properties<'_>) {
    let airspeed_mps = property("calibrated_airspeed_mps").or_else(|| property("airspeed_mps"));
    packet.put_float(layout::CALIBRATED_AIRSPEED, airspeed_mps.unwrap_or(0.0) / MPS_PER_KNOT);
    packet.put_float(layout::ANGLE_OF_ATTACK, property("alpha_deg").unwrap_or(0.0).to_radians());
    packet.put_float(layout::SIDESLIP, property("beta_deg").unwrap_or(0.0).to_radians());
    packet.put_float(layout::STALL_WARNING, property("stall_warning").unwrap_or(0.0));
}

fn put_engine(packet: &mut PacketWriter, property: Properties<'_>) {
    let Some(running) = property("engine.running") else { return };
    let engine_count = 1;
    packet.put_words(layout::ENGINES, &[engine_count, ENGINE_RUNNING * running as u32]);
    let throttle = property("engine.throttle").unwrap_or(0.0);
    let rpm = IDLE_RPM + (FULL_THROTTLE_RPM - IDLE_RPM) * throttle;
    packet.put_float(layout::RPM, property("engine.rpm").unwrap_or(running * rpm));
    for (field, name, unit) in [
        (layout::FUEL_FLOW, "engine.fuel_flow_kgps", KILOGRAMS_PER_GALLON / 3600.0),
        (layout::MANIFOLD_PRESSURE, "engine.manifold_pressure_pa", PASCALS_PER_INHG),
        (layout::OIL_PRESSURE, "engine.oil_pressure_pa", PASCALS_PER_PSI),
    ] {
        packet.put_float(field, property(name).unwrap_or(0.0) / unit);
    }
    for (field, name) in [
        (layout::EXHAUST_TEMPERATURE, "engine.exhaust_degc"),
        (layout::CYLINDER_TEMPERATURE, "engine.cylinder_degc"),
        (layout::OIL_TEMPERATURE, "engine.oil_degc"),
    ] {
        packet.put_float(field, property(name).map_or(0.0, |degc| 1.8 * degc + 32.0));
    }
}

fn put_gear(packet: &mut PacketWriter, property: Properties<'_>) {
    let on_ground = property("on_ground").unwrap_or(0.0) as u32;
    packet.put_words(layout::WHEELS, &[MAX_WHEELS, on_ground, on_ground, on_ground]);
    let extension = property("gear.extension").unwrap_or(1.0);
    packet.put_vector(layout::GEAR_EXTENSION, DVec3::splat(extension));
    let steering = property("controls.yaw").unwrap_or(0.0);
    packet.put_float(layout::STEERING, steering);
    packet.put_float(layout::NOSE_WHEEL, steering);
}
