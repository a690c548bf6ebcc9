//! The colour of each member of a formation.

use glam::{DVec3, Vec3};
use ironbird_world::message::Lights;

use crate::branchless;

/// The period of an effect, which is about the time that it takes to cross the formation.
const PERIOD_S: f64 = 6.0;
/// How much of an effect's cycle lies between the leader and the outermost slot.
const CYCLES_PER_RADIUS: f64 = 0.45;
/// Adding 1.5 × 2²³ to an `f32` rounds it to a whole number, in one vector instruction.
const ROUNDING_BIAS: f32 = 12_582_912.0;

/// The lights at one moment. Every effect is one formula with no branch, so that it vectorises.
#[derive(Clone, Copy, Debug)]
pub struct Palette {
    /// The colour between pulses.
    base: Vec3,
    /// How much a pulse adds to red, green and blue.
    amplitude: Vec3,
    /// Where red, green and blue are in their cycles at the leader, in turns.
    phases: Vec3,
    cycles_pm: f32,
}

impl Palette {
    /// The lights of a formation whose slots reach `radius_m` from the leader.
    pub fn new(lights: Lights, colour: DVec3, radius_m: f64, time_s: f64) -> Self {
        let palette = |base: DVec3, amplitude: DVec3, phases: DVec3| Self {
            base: base.as_vec3(),
            amplitude: amplitude.as_vec3(),
            phases: (phases + time_s / PERIOD_S).fract_gl().as_vec3(),
            cycles_pm: (CYCLES_PER_RADIUS / radius_m.max(1.0)) as f32,
        };
        match lights {
            Lights::Solid => palette(colour, DVec3::ZERO, DVec3::ZERO),
            Lights::Wave => palette(colour * 0.12, colour * 0.88, DVec3::ZERO),
            Lights::Rainbow => palette(DVec3::ZERO, DVec3::ONE, DVec3::new(0.0, 2.0, 1.0) / 3.0),
            _ => palette(DVec3::ZERO, DVec3::ZERO, DVec3::ZERO),
        }
    }

    /// Red, green and blue from 0 to 1, for a member that is this far to the leader's right.
    #[inline(always)]
    pub fn colour(&self, right_m: f32) -> Vec3 {
        let pulse = |phase: f32| {
            let turns = phase - right_m * self.cycles_pm;
            let turns_from_peak = (turns - ((turns + ROUNDING_BIAS) - ROUNDING_BIAS)).abs();
            branchless::clamp(2.0 - 6.0 * turns_from_peak, 0.0, 1.0)
        };
        let pulses = Vec3::new(pulse(self.phases.x), pulse(self.phases.y), pulse(self.phases.z));
        self.base + self.amplitude * pulses
    }
}
