//! The sounds of an airframe: the airflow, the buffet, the wheels, the horns and the motors.

use std::f32::consts::TAU;

use super::listener::Soundscape;
use super::signal::{LowPass, Oscillator};

const SMOOTHING_HZ: f32 = 12.0;
/// The airflow has its usual loudness at this speed.
const CRUISE_MPS: f32 = 65.0;
const STALL_HORN_HZ: f32 = 1650.0;
const GEAR_HORN_HZ: f32 = 800.0;
const GEAR_HORN_BEEPS_HZ: f32 = 2.0;
const FLAP_MOTOR_HZ: f32 = 430.0;
const GEAR_MOTOR_HZ: f32 = 290.0;
const BUFFET_HZ: f32 = 9.0;
const THUMP_HZ: f32 = 55.0;
const TYRE_HZ: f32 = 1150.0;
/// A wheel that touches at this speed squeals fully.
const SQUEALING_MPS: f32 = 25.0;

/// A horn or a motor, which fades in and out so that it does not click.
#[derive(Default)]
struct Buzzer {
    level: LowPass,
    tone: Oscillator,
}

impl Buzzer {
    fn next(&mut self, is_on: bool, frequency_hz: f32, step_s: f32) -> f32 {
        let level = self.level.next(is_on.into(), 2.0 * SMOOTHING_HZ, step_s);
        if level == 0.0 {
            return 0.0;
        }
        let angle_rad = TAU * self.tone.next_phase(frequency_hz, step_s);
        level * (angle_rad.sin() + 0.35 * (2.0 * angle_rad).sin() + 0.25 * (3.0 * angle_rad).sin())
    }
}

#[derive(Default)]
pub(super) struct AirframeVoice {
    airspeed: LowPass,
    hiss: [LowPass; 2],
    rumble: [LowPass; 2],
    rumble_level: LowPass,
    buffet: Oscillator,
    stall_horn: Buzzer,
    gear_horn: Buzzer,
    gear_beeps: Oscillator,
    flap_motor: Buzzer,
    gear_motor: Buzzer,
    impact_count: u32,
    thump_level: LowPass,
    squeal_level: LowPass,
    thump: Oscillator,
    squeal: Oscillator,
}

impl AirframeVoice {
    pub(super) fn next(&mut self, scape: &Soundscape, noise: f32, step_s: f32) -> f32 {
        let rumble =
            self.rumble.iter_mut().fold(noise, |wave, stage| stage.next(wave, 120.0, step_s));
        let shaking = scape.buffet * (1.0 + self.buffet.next_sine(BUFFET_HZ, step_s));
        let rolling = (scape.rolling_mps / SQUEALING_MPS).min(1.5);
        let rumble_level = self.rumble_level.next(1.5 * shaking + 0.7 * rolling, 30.0, step_s);
        rumble * rumble_level
            + self.airflow(scape, noise, step_s)
            + self.horns_and_motors(scape, step_s)
            + self.impact(scape, rumble, noise, step_s)
    }

    fn airflow(&mut self, scape: &Soundscape, noise: f32, step_s: f32) -> f32 {
        let speed =
            self.airspeed.next(scape.airspeed_mps / CRUISE_MPS, SMOOTHING_HZ, step_s).min(2.0);
        let corner_hz = 300.0 + 1200.0 * speed;
        let hiss =
            self.hiss.iter_mut().fold(noise, |wave, stage| stage.next(wave, corner_hz, step_s));
        0.22 * speed * speed.min(1.3) * hiss
    }

    fn horns_and_motors(&mut self, scape: &Soundscape, step_s: f32) -> f32 {
        let is_beeping = self.gear_beeps.next_phase(GEAR_HORN_BEEPS_HZ, step_s) < 0.6;
        0.16 * self.stall_horn.next(scape.has_stall_horn, STALL_HORN_HZ, step_s)
            + 0.14 * self.gear_horn.next(scape.has_gear_horn && is_beeping, GEAR_HORN_HZ, step_s)
            + 0.04 * self.flap_motor.next(scape.are_flaps_moving, FLAP_MOTOR_HZ, step_s)
            + 0.04 * self.gear_motor.next(scape.is_gear_moving, GEAR_MOTOR_HZ, step_s)
    }

    /// The struts' thump, and the squeal of tyres that are spun up.
    fn impact(&mut self, scape: &Soundscape, rumble: f32, noise: f32, step_s: f32) -> f32 {
        if scape.impact_count != self.impact_count {
            self.impact_count = scape.impact_count;
            self.thump_level.set(scape.impact);
            self.squeal_level.set((scape.rolling_mps / SQUEALING_MPS).min(1.0));
        }
        let thump_level = self.thump_level.next(0.0, 1.0, step_s);
        let squeal_level = self.squeal_level.next(0.0, 1.5, step_s);
        let thump = 0.5 * self.thump.next_sine(THUMP_HZ, step_s) + 5.0 * rumble;
        let squeal = 0.2 * self.squeal.next_sine(TYRE_HZ * (1.0 + 0.4 * noise), step_s);
        thump_level * thump + squeal_level * squeal
    }
}
