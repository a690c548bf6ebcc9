//! An `ironbird` command with a simple helicopter: a load model for its rotors, a component that
//! steadies it, and a rotor tachometer.
//!
//! `cargo run --release --example helicopter -- run examples/helicopter.toml`
//!
//! The rotor follows blade-element and momentum theory with a uniform inflow. It has no flapping
//! dynamics, blade stall, vortex-ring state or ground effect, and it is validated against no aircraft.

use std::f64::consts::{PI, TAU};

use ironbird::instrument::{
    Canvas, Colour, Dial, Instrument, InstrumentSetup, Readings, Scale, Source,
};
use ironbird::world::DVec3;
use ironbird::world::config::{KeyError, require_positive};
use ironbird::world::property::{Kind, PropertyInfo};
use ironbird::{
    Component, Context, LoadContext, LoadModel, LoadSetup, Loads, Memory, Output, Plugins, Reading,
    Setup,
};
use serde::Deserialize;

fn main() -> std::process::ExitCode {
    let plugins = Plugins::default()
        .load_model("helicopter_rotors", Rotors::new)
        .component("hover_assist", HoverAssist::new)
        .instrument("rotor_tachometer", Tachometer::new);
    ironbird::main_with(&plugins)
}

// The load model.

/// The slope of a blade's lift coefficient, per radian.
const LIFT_SLOPE: f64 = 5.7;
const BLADE_DRAG_COEFFICIENT: f64 = 0.011;

/// The governor corrects an error in the rotor's speed at this rate, as far as the engine can.
const GOVERNOR_PS: f64 = 2.0;

/// The keys of `type = "helicopter_rotors"` in a type's `[[loads]]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RotorKeys {
    radius_m: f64,
    /// The share of the disc that the blades cover.
    solidity: f64,
    /// The speed that the governor holds.
    speed_rpm: f64,
    inertia_kgm2: f64,
    engine_power_w: f64,
    /// The height of the hub above the centre of gravity.
    hub_height_m: f64,
    /// The pitch of the blades at full collective.
    collective_deg: f64,
    /// The tilt of the disc at full cyclic.
    cyclic_deg: f64,
    /// The distance of the tail rotor behind the centre of gravity.
    tail_arm_m: f64,
    /// The thrust that full pedal adds to the tail rotor's.
    pedal_thrust_n: f64,
}

/// A main rotor with its engine, and a tail rotor.
///
/// All that changes in flight is in `speed_rpm` and `inflow_mps`, which lie among the entity's values.
/// So the model needs no code for resets, snapshots or recordings.
struct Rotors {
    keys: RotorKeys,
    collective: Reading,
    cyclic_roll: Reading,
    cyclic_pitch: Reading,
    pedals: Reading,
    engine_running: Reading,
    speed_rpm: Output,
    /// The speed that the rotor adds to the air that goes down through it.
    inflow_mps: Memory<1>,
}

/// What the air does to the main rotor.
struct RotorLoads {
    thrust_n: f64,
    /// The torque that slows the rotor. It is negative when the air drives the rotor, as in autorotation.
    drag_torque_nm: f64,
}

impl Rotors {
    fn new(keys: RotorKeys, setup: &mut LoadSetup<'_>) -> Result<Self, KeyError> {
        // The model divides by these.
        require_positive("radius_m", keys.radius_m)?;
        require_positive("speed_rpm", keys.speed_rpm)?;
        require_positive("inertia_kgm2", keys.inertia_kgm2)?;
        require_positive("tail_arm_m", keys.tail_arm_m)?;
        let speed = PropertyInfo::new("rotor.speed_rpm", Kind::Float, "rpm", "Main rotor speed");
        Ok(Self {
            // A multirotor's trim searches for `engine.throttle`, so the collective is taken from that.
            collective: setup.reading("engine.throttle")?,
            cyclic_roll: setup.reading("rotors.roll")?,
            cyclic_pitch: setup.reading("rotors.pitch")?,
            pedals: setup.reading("rotors.yaw")?,
            engine_running: setup.reading("engine.running")?,
            speed_rpm: setup.declare(speed, keys.speed_rpm)?,
            inflow_mps: setup.memory("rotor.inflow_mps")?,
            keys,
        })
    }

    fn disc_area_m2(&self) -> f64 {
        PI * self.keys.radius_m * self.keys.radius_m
    }

    /// Averages the lift and the drag of the blades over one turn.
    fn rotor_loads(&self, context: &mut LoadContext<'_>) -> RotorLoads {
        let keys = &self.keys;
        let air_mps = context.air_velocity_body_mps();
        let tip_mps = to_radps(context.get(self.speed_rpm)) * keys.radius_m;
        let edgewise_squared = air_mps.truncate().length_squared();
        let through_mps = context.memory(self.inflow_mps)[0] - air_mps.z;
        let pitch_rad = context.get(self.collective) * keys.collective_deg.to_radians();
        let blade_mass_kgpm = context.density_kgpm3() * self.disc_area_m2() * keys.solidity;

        let lift_mps = LIFT_SLOPE / 2.0 * (pitch_rad * tip_mps / 3.0 - through_mps / 2.0);
        let forward_flight_lift = LIFT_SLOPE / 4.0 * pitch_rad * edgewise_squared;
        let profile_drag = BLADE_DRAG_COEFFICIENT / 8.0 * (tip_mps * tip_mps + edgewise_squared);
        RotorLoads {
            thrust_n: blade_mass_kgpm * (lift_mps * tip_mps + forward_flight_lift),
            drag_torque_nm: blade_mass_kgpm
                * keys.radius_m
                * (lift_mps * through_mps + profile_drag),
        }
    }

    fn engine_torque_nm(&self, context: &LoadContext<'_>, drag_torque_nm: f64) -> f64 {
        if !context.is_on(self.engine_running) {
            return 0.0;
        }
        let keys = &self.keys;
        let error_radps = to_radps(keys.speed_rpm - context.get(self.speed_rpm));
        let wanted_nm = drag_torque_nm + GOVERNOR_PS * keys.inertia_kgm2 * error_radps;
        wanted_nm.min(keys.engine_power_w / to_radps(keys.speed_rpm)).max(0.0)
    }

    /// The part of the thrust that the flow through the disc does not yet carry away accelerates the air.
    fn advance_inflow(&self, context: &mut LoadContext<'_>, step_s: f64) {
        let thrust_n = self.rotor_loads(context).thrust_n;
        let density_kgpm3 = context.density_kgpm3();
        let [inflow_mps] = *context.memory(self.inflow_mps);
        let flow_mps = (context.air_velocity_body_mps() - DVec3::Z * inflow_mps).length();
        let momentum_n = 2.0 * density_kgpm3 * self.disc_area_m2() * flow_mps * inflow_mps;
        // This is the apparent mass of the air that a disc carries with it.
        let radius_m = self.keys.radius_m;
        let air_mass_kg = 8.0 / 3.0 * density_kgpm3 * radius_m * radius_m * radius_m;
        context.memory(self.inflow_mps)[0] += (thrust_n - momentum_n) / air_mass_kg * step_s;
    }
}

impl LoadModel for Rotors {
    fn loads(&mut self, context: &mut LoadContext<'_>) -> Loads {
        let keys = &self.keys;
        let rotor = self.rotor_loads(context);
        let cyclic_rad = keys.cyclic_deg.to_radians();
        let forward_tilt = -context.get(self.cyclic_pitch) * cyclic_rad;
        let right_tilt = context.get(self.cyclic_roll) * cyclic_rad;
        let thrust_direction = DVec3::new(forward_tilt, right_tilt, -1.0).normalize();
        let main_rotor =
            Loads::at(DVec3::NEG_Z * keys.hub_height_m, thrust_direction * rotor.thrust_n);

        // The engine turns the fuselage to the right, and the tail rotor is rigged to cancel that.
        let torque_nm = self.engine_torque_nm(context, rotor.drag_torque_nm);
        let engine = Loads::new(DVec3::ZERO, DVec3::Z * torque_nm);
        let tail_n = torque_nm / keys.tail_arm_m - context.get(self.pedals) * keys.pedal_thrust_n;
        let tail_rotor = Loads::at(DVec3::NEG_X * keys.tail_arm_m, DVec3::Y * tail_n);

        main_rotor + engine + tail_rotor
    }

    fn advance(&mut self, context: &mut LoadContext<'_>) {
        let drag_torque_nm = self.rotor_loads(context).drag_torque_nm;
        let net_torque_nm = self.engine_torque_nm(context, drag_torque_nm) - drag_torque_nm;
        let change_rpm = net_torque_nm / self.keys.inertia_kgm2 * context.step_s * 60.0 / TAU;
        context.set(self.speed_rpm, (context.get(self.speed_rpm) + change_rpm).max(0.0));
        self.advance_inflow(context, context.step_s);
    }

    /// The inflow settles within a second, so three seconds of it stand for the steady state.
    fn settle(&mut self, context: &mut LoadContext<'_>) {
        context.set(self.speed_rpm, self.keys.speed_rpm);
        *context.memory(self.inflow_mps) = [0.0];
        for _ in 0..300 {
            self.advance_inflow(context, 0.01);
        }
    }

    fn stop(&mut self, context: &mut LoadContext<'_>) {
        context.set(self.speed_rpm, 0.0);
    }
}

fn to_radps(speed_rpm: f64) -> f64 {
    speed_rpm * TAU / 60.0
}

// The component.

/// The tilt and the collective that answer an error of 1 m/s in the velocity.
const TILT_PER_MPS: f64 = 0.06;
const COLLECTIVE_PER_MPS: f64 = 0.08;

/// The integrators add this share of those answers in each second.
const INTEGRAL_PS: f64 = 0.15;
const MAX_TILT_RAD: f64 = 0.25;

/// The cyclic that answers an error of 1 rad in the attitude, and a rate of 1 rad/s.
const CYCLIC_PER_RAD: f64 = 3.5;
const CYCLIC_PER_RADPS: f64 = 2.6;
const PEDAL_PER_RADPS: f64 = 1.5;

/// The keys of `type = "hover_assist"`: what each control asks for at its full travel.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AssistKeys {
    speed_mps: f64,
    climb_mps: f64,
    turn_dps: f64,
}

/// Flies at the velocity that the stick and the throttle ask for. With both in the middle, it hovers.
struct HoverAssist {
    keys: AssistKeys,
    stick_roll: Reading,
    stick_pitch: Reading,
    pilot_pedals: Reading,
    throttle: Reading,
    pitch_deg: Reading,
    roll_deg: Reading,
    climb_mps: Reading,
    collective: Output,
    cyclic_roll: Output,
    cyclic_pitch: Output,
    pedals: Output,
    /// The forward tilt, the right tilt and the collective that hold the present velocity.
    integrators: Memory<3>,
}

impl HoverAssist {
    fn new(keys: AssistKeys, setup: &mut Setup<'_>) -> Result<Self, KeyError> {
        Ok(Self {
            keys,
            stick_roll: setup.reading("controls.roll")?,
            stick_pitch: setup.reading("controls.pitch")?,
            pilot_pedals: setup.reading("controls.yaw")?,
            throttle: setup.reading("controls.throttle")?,
            pitch_deg: setup.reading("pitch_deg")?,
            roll_deg: setup.reading("roll_deg")?,
            climb_mps: setup.reading("vertical_speed_mps")?,
            collective: setup.output("engine.throttle")?,
            cyclic_roll: setup.output("rotors.roll")?,
            cyclic_pitch: setup.output("rotors.pitch")?,
            pedals: setup.output("rotors.yaw")?,
            integrators: setup.memory("hover_assist.integrators")?,
        })
    }

    /// Returns how much faster the pilot wants to go: forward, to the right, and up.
    fn velocity_error_mps(&self, context: &Context<'_>) -> DVec3 {
        let entity = &context.entity;
        let body_mps = entity.attitude().inverse() * DVec3::from(entity.velocity_ecef_mps);
        let actual_mps = DVec3::new(body_mps.x, body_mps.y, context.get(self.climb_mps));
        let wanted_mps = DVec3::new(
            -context.get(self.stick_pitch) * self.keys.speed_mps,
            context.get(self.stick_roll) * self.keys.speed_mps,
            (2.0 * context.get(self.throttle) - 1.0) * self.keys.climb_mps,
        );
        wanted_mps - actual_mps
    }
}

/// Keeps a forward tilt, a right tilt and a collective within what they may be.
fn limited(demand: DVec3) -> DVec3 {
    let min = DVec3::new(-MAX_TILT_RAD, -MAX_TILT_RAD, 0.0);
    let max = DVec3::new(MAX_TILT_RAD, MAX_TILT_RAD, 1.0);
    demand.clamp(min, max)
}

fn cyclic(attitude_error_rad: f64, rate_radps: f64) -> f64 {
    (CYCLIC_PER_RAD * attitude_error_rad - CYCLIC_PER_RADPS * rate_radps).clamp(-1.0, 1.0)
}

impl Component for HoverAssist {
    fn control(&mut self, context: &mut Context<'_>) {
        let gains = DVec3::new(TILT_PER_MPS, TILT_PER_MPS, COLLECTIVE_PER_MPS);
        let correction = self.velocity_error_mps(context) * gains;
        let integrators = DVec3::from(*context.memory(self.integrators));
        let demand = limited(integrators + correction);
        // The integrators stand still while a demand is at its limit, so that they do not wind up.
        if demand == integrators + correction {
            let change = correction * INTEGRAL_PS * context.step_s;
            *context.memory(self.integrators) = limited(integrators + change).into();
        }

        let [roll_radps, pitch_radps, yaw_radps] = context.entity.body_rates_radps;
        let pitch_error_rad = -demand.x - context.get(self.pitch_deg).to_radians();
        let roll_error_rad = demand.y - context.get(self.roll_deg).to_radians();
        let turn_radps = context.get(self.pilot_pedals) * self.keys.turn_dps.to_radians();
        context.set(self.cyclic_pitch, cyclic(pitch_error_rad, pitch_radps));
        context.set(self.cyclic_roll, cyclic(roll_error_rad, roll_radps));
        context.set(self.pedals, (PEDAL_PER_RADPS * (turn_radps - yaw_radps)).clamp(-1.0, 1.0));
        context.set(self.collective, demand.z);
    }

    /// The integrators start at what the trim has found, so that the flight starts without a jolt.
    fn settle(&mut self, context: &mut Context<'_>) {
        let forward_tilt_rad = -context.get(self.pitch_deg).to_radians();
        let right_tilt_rad = context.get(self.roll_deg).to_radians();
        let collective = context.get(self.collective);
        *context.memory(self.integrators) = [forward_tilt_rad, right_tilt_rad, collective];
    }
}

// The instrument.

/// The keys of `type = "rotor_tachometer"` in a channel's `instrument.NAME`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TachometerKeys {
    /// The property that holds the rotor's speed.
    from: String,
    /// The speed that reads as 100 %.
    normal_rpm: f64,
}

/// Shows the rotor's speed in per cent, with its safe range in green between two red lines.
struct Tachometer {
    speed_rpm: Source,
    normal_rpm: f64,
}

impl Tachometer {
    fn new(keys: TachometerKeys, setup: &InstrumentSetup<'_>) -> Result<Self, KeyError> {
        require_positive("normal_rpm", keys.normal_rpm)?;
        Ok(Self { speed_rpm: setup.source("from", &keys.from)?, normal_rpm: keys.normal_rpm })
    }
}

impl Instrument for Tachometer {
    fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) {
        let scale = Scale { low: 0.0, high: 120.0 };
        let mut dial = Dial::new(canvas);
        let mut band = |from_percent: f64, to_percent: f64, colour: Colour| {
            let angles_deg = scale.angle_deg(from_percent)..scale.angle_deg(to_percent);
            dial.arc([0.0, 0.0], 0.93, angles_deg, 0.08, colour);
        };
        band(88.0, 90.0, Colour::RED);
        band(90.0, 110.0, Colour::GREEN);
        band(110.0, 112.0, Colour::RED);

        // There is no value while the frames are stale, and the dial is then crossed out.
        let percent = readings.get(&self.speed_rpm).map(|rpm| 100.0 * rpm / self.normal_rpm);
        dial.gauge("ROTOR", "%", scale, percent);
    }
}
